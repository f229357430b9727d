// List the open tasks, with buttons to tick them or call them off.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { badge, card, counted, dayText, disclosure, noteLink, number, renderSpans } from "../parts.js";

const SHOWN = 6;

export function tasksCard({ path, count, due_count, rows }, today) {
  const list = (tasks) => h("ul.rows", tasks.map((task) => row(task, today)));
  const shown = Math.min(due_count, SHOWN);
  return card("Tasks", due_count > 0 && badge(`${number(due_count)} due`, "warn"),
    h("p.muted", `${counted(count, "open task")}. Change a date in `, noteLink(path, "the task list"), "."),
    shown > 0 && list(rows.slice(0, shown)),
    rows.length > shown && h("div.folds", disclosure("tasks", `${number(rows.length - shown)} ${shown ? "more" : "not due yet"}`, () => list(rows.slice(shown)))),
    count > rows.length && h("p.muted", `And ${number(count - rows.length)} more in the task list.`));
}

function row({ line, text, spans, due, has_unclear_date }, today) {
  const when = has_unclear_date ? "Its date is not understood" : due && `${due < today ? "Was due" : "Due"} ${due === today ? "today" : dayText(due, { dateStyle: "medium" })}`;
  const close = (label, is_done, attributes) =>
    action(label, "close_task", { line, text, is_done }, { "data-key": `${label} ${text}`, "aria-label": `${label}: ${text}`, ...attributes });
  return h("li", h("div", h("p", renderSpans(spans)), when && h("p.muted", when)),
    h("div.buttons", close("Done", true), close("Call off", false, { class: "quiet" })));
}
