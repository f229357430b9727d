// Settle a sync tool's conflict copy: choose which of its lines the original gets.

import { dialog, perform } from "../actions.js";
import { h } from "../dom.js";
import { counted, liveRegion, noteLink } from "../parts.js";

export function openConflict(path) {
  const { element, refresh } = liveRegion("conflict", (copy) => choices(copy, () => box.close()), () => ({ path }));
  const box = dialog("Settle a conflict copy", element);
  refresh();
}

function choices({ path, original, count, lines, repeats, seen }, close) {
  const boxes = Object.keys(lines).map((number) => h("input", { type: "checkbox", value: number, checked: !repeats.includes(Number(number)) }));
  const settle = (keep) => (close(), perform("settle_copy", { path, keep, seen }));
  const button = (label, kind, keep) => h(kind, { type: "button", onclick: () => settle(keep()) }, label);
  const ticked = () => boxes.filter((box) => box.checked).map((box) => Number(box.value));
  return [
    h("p", noteLink(path), " is a copy of ", noteLink(original), `. ${describe(count, boxes.length)}`),
    boxes.length > 0 && h("ul.rows", boxes.map((box) => h("li", h("label.tick", box, lines[box.value]),
      !box.checked && h("span.muted", "The original seems to say this in other words.")))),
    h("p.muted", "The copy is then moved to the archive, whole."),
    h("div.buttons",
      boxes.length > 0 && button("Add the ticked lines", "button.primary", ticked),
      boxes.length === 0 && count > 0 && button("Add its lines", "button.primary", () => null),
      button("Only archive the copy", "button", () => [])),
  ];
}

function describe(count, shown) {
  if (count === null) return "The two cannot be compared here, so look at both first.";
  if (count === 0) return "Its text has no line of its own.";
  return `It has ${counted(count, "line")} that the original lacks.${shown ? "" : " It is private, so its text is not shown."}`;
}
