// Buttons that change the vault, and the toasts that show their results.

import { h } from "./dom.js";
import { renderSpans, withCodeSpans } from "./parts.js";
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

export function showResult(result) {
  const undo = result.change && action("Undo", "undo", { number: result.change });
  toast(result.said.map((line) => h("p", renderSpans(line))), { isWarning: result.is_warning, extra: undo });
}

export async function perform(name, values) {
  try {
    showResult(await call(name, values));
  } catch (error) {
    toast(h("p", withCodeSpans(error.message)), { isWarning: true });
  }
  announceChange();
}

/** Return a button that makes a call. It is not `disabled` meanwhile, since that would drop the keyboard's focus. */
export function action(label, name, values = {}, attributes = {}) {
  const button = h("button", { type: "button", "data-key": `${name} ${JSON.stringify(values)}`, ...attributes }, label);
  button.addEventListener("click", async (event) => {
    // A double click's second half could land on the next row's button, once this row is gone.
    if (button.ariaDisabled || event.detail > 1) return;
    button.ariaDisabled = "true";
    await perform(name, values);
    button.ariaDisabled = null;
  });
  return button;
}

export function dialog(title, ...body) {
  const close = h("button.quiet", { type: "button", "aria-label": "Close", onclick: () => box.close() }, "×");
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h("header", h("h2", title), close), body);
  document.body.append(box);
  box.showModal();
  return box;
}
