// Buttons that change the vault, and the toasts that show their results.

import { h } from "./dom.js";
import { renderLines, renderSpans, withCodeSpans } from "./parts.js";
import { announceChange, call } from "./server.js";

const SHOWN_MS = 12_000;

/** Show a message. A warning stays until it is closed; any other gives way to the next. */
export function toast(content, { isWarning = false, extra = null } = {}) {
  const list = document.getElementById("toasts");
  const close = h("button.quiet", { type: "button", "aria-label": "Close", onclick: () => box.remove() }, "×");
  const box = h(`div.toast.${isWarning ? "warning" : "news"}`, { role: isWarning && "alert" }, h("div", content), extra, close);
  list.querySelector(".news")?.remove();
  list.append(box);
  if (!isWarning) setTimeout(() => box.matches(":hover, :focus-within") || box.remove(), SHOWN_MS);
}

/** Show what a call did: in a toast, or with its `output` in a dialog. */
export function showResult(result) {
  const undo = result.change && action("Undo", "undo", { number: result.change });
  const said = result.said.map((line) => h("p", renderSpans(line)));
  if (!result.output?.length) return toast(said, { isWarning: result.is_warning, extra: undo || null });
  const box = dialog(result.title, h("div.asking", h(result.is_warning ? "div.notice" : "div", said), undo || null), renderLines(result.output));
  if (undo) undo.addEventListener("click", () => box.close());
}

export async function perform(name, values) {
  try {
    showResult(await call(name, values));
  } catch (error) {
    toast(h("p", withCodeSpans(error.message)), { isWarning: true });
  }
  announceChange();
}

/** Make a button's call, unless it is under way. The button is not `disabled` meanwhile, since that would drop the keyboard's focus. */
export async function performOnce(button, event, name, values) {
  // A double click's second half could land on the next row's button, once this row is gone.
  if (button.ariaDisabled || event.detail > 1) return;
  button.ariaDisabled = "true";
  await perform(name, values);
  button.ariaDisabled = null;
}

/** Return a button that makes a call. */
export function action(label, name, values = {}, attributes = {}) {
  const onclick = (event) => performOnce(event.currentTarget, event, name, values);
  return h("button", { type: "button", "data-key": `${name} ${JSON.stringify(values)}`, onclick, ...attributes }, label);
}

/** Say what a call will do, and make it only if the person agrees. */
export function confirmFirst(label, about, name, values) {
  const box = dialog(label, h("div.steps", h("p", about), h("div.buttons",
    h("button.primary", { type: "button", onclick: () => (box.close(), perform(name, values)) }, label),
    h("button.quiet", { type: "button", onclick: () => box.close() }, "Cancel"))));
}

export function dialog(title, ...body) {
  const close = h("button.quiet", { type: "button", "aria-label": "Close", onclick: () => box.close() }, "×");
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h("header", h("h2", title), close), body);
  document.body.append(box);
  box.showModal();
  return box;
}
