// Draw the calendar of rituals. Each state has a sign as well as a colour.

import { h } from "../dom.js";
import { dayText, noteLink } from "../parts.js";

const STATES = {
  ran: ["✓", "ran"],
  late: ["↻", "caught up later"],
  "by-hand": ["•", "done by hand"],
  failed: ["!", "a step failed"],
  missed: ["×", "missed"],
  due: ["", "still to do"],
  none: ["", "not due"],
};

export function strip({ days, rows }, today) {
  const head = days.map((day, n) => h("th", { scope: "col", class: day === today ? "is-today" : null, "data-monday": n % 7 === 0 },
    h("small", dayText(day, { weekday: "narrow" })), dayText(day, { day: "numeric" })));
  const body = rows.map((row) => h("tr", h("th", { scope: "row" }, row.title), row.cells.map((entry, n) => cell(row, entry, n))));
  const used = new Set(rows.flatMap((row) => row.cells.map((entry) => entry.state)));
  const legend = Object.entries(STATES).filter(([state]) => state !== "none" && used.has(state))
    .map(([state, [sign, meaning]]) => h("li", h(`span.mark.${state}`, { "aria-hidden": "true" }, sign), meaning));
  const table = h("table.strip", h("thead", h("tr", h("td"), head)), h("tbody", body));
  return [
    h("div.scroll.from-end", { "data-key": "strip", tabindex: 0, role: "group", "aria-label": "Rituals by day" }, table),
    h("ul.legend", legend),
  ];
}

function cell(row, { day, state, path }, n) {
  const [sign, meaning] = STATES[state];
  const description = `${row.title}, ${row.span > 1 ? "week of " : ""}${dayText(day)}: ${meaning}`;
  const mark = h(`span.mark.${state}`, { role: "img", "aria-label": description, title: description }, sign);
  const link = path && state !== "none" && noteLink(path, mark);
  if (link) link.tabIndex = -1; // or the keyboard would have fifty stops before the briefing
  return h("td", { colspan: row.span, "data-monday": (n * row.span) % 7 === 0 }, link || mark);
}
