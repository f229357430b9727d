// Buttons that change the vault, and telling what came of it.

import { h } from "./dom.js";
import { rich, worded } from "./parts.js";
import { announceChange, call } from "./server.js";

const SHOWN_MS = 12_000;

/** A warning stays until it is closed. Good news gives way to the next. */
export function toast(content, { isWarning = false, extra = null } = {}) {
  const list = document.getElementById("toasts");
  const close = h("button.quiet", { type: "button", "aria-label": "Close", onclick: () => box.remove() }, "×");
  const box = h(`div.toast.${isWarning ? "warning" : "news"}`, { role: isWarning && "alert" }, h("div", content), extra, close);
  list.querySelector(".news")?.remove();
  list.append(box);
  if (!isWarning) setTimeout(() => box.matches(":hover, :focus-within") || box.remove(), SHOWN_MS);
}

export function tell(done) {
  const undo = done.change && action("Undo", "undo", { number: done.change });
  toast(done.said.map((line) => h("p", rich(line))), { isWarning: done.is_warning, extra: undo });
}

export async function perform(name, values) {
  try {
    tell(await call(name, values));
  } catch (error) {
    toast(h("p", worded(error.message)), { isWarning: true });
  }
  announceChange();
}

/** It is not `disabled` while it works, since that would drop the keyboard's focus. */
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
