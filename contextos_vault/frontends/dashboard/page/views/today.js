// Draw the Today view.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { badge, card, dayText, disclosure, empty, heading, liveRegion, noteLink, renderSpans, withCodeSpans } from "../parts.js";
import { openQuestion } from "./answer.js";
import { unreadCard } from "./filing.js";
import { strip } from "./strip.js";
import { unsavedCard } from "./unsaved.js";

export function todayView() {
  const lead = heading("Today", "\u00a0");
  const { element, refresh } = liveRegion("today", (data) => {
    lead.lastChild.textContent = dayText(data.today, { dateStyle: "full" });
    return [
      !data.is_set_up && h("p.notice", withCodeSpans("This is a plain Obsidian vault. Context and Health work as it is; `vault init` adds domains, and overwrites nothing.")),
      data.problems.map((problem) => h("p.notice", withCodeSpans(problem))),
      card("Rituals", h("span.muted", `${dayText(data.strip.days[0])} to ${dayText(data.strip.days.at(-1))}`), strip(data.strip, data.today)),
      h("div.columns", briefing(data.briefing), h("div.stack", data.is_set_up && unreadCard(data.unread), waiting(data.waiting))),
    ];
  });
  return { element: h("div", lead, unsavedCard(), element), refresh };
}

function briefing({ journal, notices, parts }) {
  const run = action(journal ? "Run again" : "Run the morning ritual", "run_briefing", {}, { class: !journal && "primary" });
  const state = journal
    ? ["As it stands now. The last run is in ", noteLink(journal, "today's journal"), "."]
    : "As it stands now; nothing is written yet. Running the ritual also catches up, sorts the inbox and starts meeting notes.";
  return card("Briefing", run,
    h("p.muted", state),
    notices.map((notice) => h("p.notice", renderSpans(notice))),
    parts.length ? parts.map(part) : empty("Nothing to report", "Meetings, tasks that are due and new mail show up here."));
}

function part({ title, lines, more }) {
  const list = (rows) => h("ul.brief", rows.map((row) => h(row.is_item ? "li" : "li.bare", renderSpans(row.spans))));
  return h("div.part", h("h3", title), h("div", list(lines), more.length > 0 && disclosure(title, `${more.length} more`, () => list(more))));
}

function waiting(steps) {
  const rows = steps.map((step) => {
    const { run, title, failure, until } = step;
    const about = `${step.ritual}, ${dayText(step.day)}${until && !failure ? ` · waits until ${dayText(until)}` : ""}`;
    const answer = { type: "button", "data-key": `${run} ${step.step}`, "aria-label": `Answer: ${title}`, onclick: () => openQuestion(step) };
    return h("li",
      h("div", h("b", title), failure && [" ", badge("failed", "bad"), h("p", withCodeSpans(failure))], h("p.muted", about)),
      h("div.buttons",
        !failure && h("button", answer, "Answer"),
        action("Skip", "skip", { run, step: step.step }, { class: "quiet", "aria-label": `Skip: ${title}` })));
  });
  return card("Waiting for you", steps.length > 0 && badge(steps.length),
    steps.length ? h("ul.rows", rows) : empty("No question is waiting", "When a ritual needs your judgement, its question shows up here."));
}
