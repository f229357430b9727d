// Draw the Today view.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { badge, card, dayText, disclosure, empty, heading, liveRegion, noteLink, pageButton, place, renderLines, renderSpans, withCodeSpans } from "../parts.js";
import { openQuestion } from "./answer.js";
import { unreadCard } from "./filing.js";
import { ritualsCard } from "./rituals.js";
import { tasksCard } from "./tasks.js";
import { unsavedCard } from "./unsaved.js";

export function todayView() {
  const lead = heading("Today", "\u00a0");
  const { element, refresh } = liveRegion("today", (data) => {
    lead.lastChild.textContent = dayText(data.today, { dateStyle: "full" });
    return [
      !data.is_set_up && h("p.notice", "This is a plain Obsidian vault. Context and Health work as it is. ", pageButton({ label: "Set up", opens: "set-up" }, { class: "inline" }), " adds domains, and overwrites nothing."),
      data.problems.map((problem) => h("p.notice", withCodeSpans(problem))),
      ritualsCard(data),
      h("div.columns", briefing(data.briefing),
        h("div.stack", data.is_set_up && unreadCard(data.unread), place("waiting", waiting(data.waiting)), data.tasks.count > 0 && tasksCard(data.tasks, data.today))),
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
  return h("div.part", h("h3", title), h("div", renderLines(lines), more.length > 0 && disclosure(title, `${more.length} more`, () => renderLines(more))));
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
