// Draw the Context view.

import { toast } from "../actions.js";
import { h } from "../dom.js";
import { card, counted, empty, heading, liveRegion, number, sourceChoice, withCodeSpans } from "../parts.js";
import { budgetBar, sharesLegend } from "./budget-bar.js";
import { candidates } from "./candidates.js";
import { replay } from "./replay.js";

const [LEAST, MOST, STEPS] = [100, 16_000, 200];
const TYPING_MS = 200;
const MARKED = 3;

// The slider is logarithmic, since a hundred tokens matter most where there are few.
const budgetAt = (position) => Number((LEAST * (MOST / LEAST) ** (position / STEPS)).toPrecision(2));
const positionOf = (budget) => (STEPS * Math.log(budget / LEAST)) / Math.log(MOST / LEAST);

export function contextView() {
  const query = h("input", { type: "search", id: "question", placeholder: "What did we decide about…?", autocomplete: "off" });
  const slider = h("input", { type: "range", id: "budget", min: 0, max: STEPS, step: 1 });
  const exact = h("input", { type: "number", min: LEAST, step: 1, "aria-label": "Budget in tokens" });
  const file = h("input", { type: "text", placeholder: "src/cart.py", onchange: () => refresh() });
  const fileField = h("label", { hidden: true }, h("span", "The file that the task is in, if you know it"), file);
  const source = sourceChoice(() => {
    fileField.hidden = !source.select.value;
    refresh();
  });
  let budget = null; // the vault's own setting, until the person chooses
  function showBudget(value) {
    slider.value = positionOf(value);
    slider.ariaValueText = counted(value, "token");
    exact.value = value;
  }
  const { element, refresh } = liveRegion(() => (source.select.value ? "code_context" : "context"), (data) => {
    if (budget === null) showBudget(data.plan.budget);
    return data.top_k ? results(data, source.select.value !== "") : emptyState(data, ask);
  }, () => ({ query: query.value, budget, ...(source.select.value && { repo: source.select.value, file: file.value }) }));
  function ask(text) {
    query.value = text;
    query.focus();
    refresh();
  }
  let typing;
  query.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  });
  slider.addEventListener("input", () => {
    budget = budgetAt(slider.value);
    exact.value = budget;
    slider.ariaValueText = counted(budget, "token");
    refresh();
  });
  exact.addEventListener("change", () => {
    budget = Math.max(Math.round(Math.min(exact.valueAsNumber, 1e7)) || LEAST, LEAST);
    showBudget(budget);
    refresh();
  });
  const controls = h("div.card.ask",
    h("label.question", h("span", "Question"), query),
    h("div.budget", h("label", { for: "budget" }, "Budget in tokens"), h("div", slider, exact)),
    source.element, fileField);
  return { element: h("div", heading("Context", "What a model would be given, and why."), controls, element), refresh };
}

function emptyState({ domains }, ask) {
  const examples = domains.slice(0, 4).map((name) => `What did we decide in ${name}?`);
  return h("div.card", empty("Ask something", "Plain search and the planner each fill the budget, side by side."),
    h("div.buttons.centred", examples.map((text) => h("button", { type: "button", onclick: () => ask(text) }, text))));
}

function results({ plan, top_k }, isCode) {
  const [piece, container] = isCode ? ["symbol", "file"] : ["paragraph", "note"];
  const notes = new Set(top_k.passages.map((passage) => passage.path)).size;
  const unavailable = plan.omitted.filter((gap) => !gap.reason.startsWith("did not fit"));
  return [
    plan.notices.map((notice) => h("p.notice", withCodeSpans(notice))),
    unavailable.length > 0 && h("p.notice", `Not loaded: ${unavailable.slice(0, 5).map((gap) => `${gap.path} (${gap.reason})`).join(", ")}${unavailable.length > 5 ? ` and ${unavailable.length - 5} more` : ""}.`),
    h("div.columns.even.sides",
      side("Plain top-k", top_k, plan.budget, `${counted(top_k.passages.length, piece)} from ${counted(notes, container)}, by keyword alone, with no sources.`),
      side("Our plan", plan, plan.budget, `From ${counted(plan.included.length, container)}, named, with the best matches marked.${plan.domains.length ? ` Taken to be about ${plan.domains.join(" and ")}.` : ""}`)),
    plan.candidates.length > 0 && [replay(plan, isCode), candidates(plan, top_k.passages, isCode)],
  ];
}

/** Mark the best passages in `lines` and return the first mark, which may stand far down in the plan. */
function markBest(lines, candidates) {
  const squeezed = (text) => text.replace(/\s+/g, " ").trim();
  const places = candidates.filter((candidate) => candidate.included && candidate.score > 0).slice(0, MARKED).map(({ text }) =>
    lines.findIndex((line) => typeof line === "string" && line.trim().length > 8 && `${squeezed(text)} `.startsWith(`${squeezed(line)} `.slice(0, 80))));
  const marks = [...new Set(places)].filter((place) => place >= 0).map((place) => (lines[place] = h("mark", lines[place])));
  return marks[0];
}

function side(title, { text, tokens, shares, candidates = [] }, budget, about) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      toast(h("p", `Copied ${counted(tokens, "token")}.`));
    } catch {
      getSelection().selectAllChildren(shown);
      toast(h("p", "The browser does not allow copying. The text is selected: press Ctrl-C or ⌘C."), { isWarning: true });
    }
  }
  const lines = text.split(/(?<=\n)/).map((line) => (title === "Our plan" && line.startsWith("=== ") ? h("b", line) : line));
  const best = markBest(lines, candidates);
  requestAnimationFrame(() => shown.scrollTop || (best && shown.scrollTo(0, best.offsetTop - shown.clientHeight / 2.5)));
  const shown = h("pre.text.result", { tabindex: 0, "data-key": `${title} ${text.length}`, role: "group", "aria-label": `Text of ${title}` }, lines);
  const button = { type: "button", "data-key": `copy ${title}`, "aria-label": `Copy ${title}`, class: title === "Our plan" && "primary", onclick: copy };
  return card(title, text !== "" && h("button", button, "Copy"),
    h("p.figure", h("b", number(tokens)), ` of ${number(budget)} tokens`),
    budgetBar(shares, tokens, budget),
    sharesLegend(shares, tokens),
    h("p.muted", Object.keys(shares).length > 0 && about),
    text ? shown : empty("Nothing found", "Nothing that fits has a word of the question."));
}
