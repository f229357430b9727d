// Draw the calendar of rituals, with a button to run each ritual.

import { action } from "../actions.js";
import { openForm } from "../buttons.js";
import { h } from "../dom.js";
import { card, dayText, disclosure } from "../parts.js";
import { strip } from "./strip.js";

const BESIDE_THE_CALENDAR = ["eod", "sow", "eow"]; // the briefing has the morning's button

export function ritualsCard({ strip: calendar, today, other_rituals, is_set_up }) {
  const buttons = calendar.rows.filter((row) => BESIDE_THE_CALENDAR.includes(row.ritual)).map(({ ritual, title, cells }) => {
    const isDue = cells.some((cell) => cell.state === "due");
    return action(`Run “${title}”`, "run_ritual", { name: ritual, text: "" }, { class: !isDue && "quiet" });
  });
  return card("Rituals", h("span.muted", `${dayText(calendar.days[0])} to ${dayText(calendar.days.at(-1))}`),
    strip(calendar, today),
    is_set_up && h("div.buttons", buttons),
    h("div.folds", disclosure("other rituals", "Other rituals, such as preparing a meeting", () => h("ul.rows", other_rituals.map(otherRitual)))));
}

function otherRitual({ name, title, purpose }) {
  const fields = { text: "What it is about, if it needs that: a meeting's title, or a transcript's text or path" };
  const onclick = () => openForm({ title: `Run “${title}”`, about: purpose, name: "run_ritual", given: { name }, fields, isLong: true });
  return h("li", h("div", h("b", title), h("p.muted", purpose)),
    h("div.buttons", h("button", { type: "button", "aria-label": `Run: ${title}`, onclick }, "Run")));
}
