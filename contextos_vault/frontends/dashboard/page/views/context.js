// Draw the Context view.

import { toast } from "../actions.js";
import { h } from "../dom.js";
import { card, counted, empty, heading, liveRegion, number, renderSpans, sourceChoice, withCodeSpans } from "../parts.js";
import { call } from "../server.js";
import { viewState } from "../state.js";
import { keep, keepInput, kept } from "../typed.js";
import { budgetBar, sharesLegend } from "./budget-bar.js";
import { candidates } from "./candidates.js";
import { replay } from "./replay.js";

const [LEAST, MOST, STEPS] = [100, 16_000, 200];
const TYPING_MS = 200;
const MARKED = 3;
const SIDES = { top_k: "Plain top-k", plan: "Our plan" };

// The slider is logarithmic, since a hundred tokens matter most where there are few.
const budgetAt = (position) => Number((LEAST * (MOST / LEAST) ** (position / STEPS)).toPrecision(2));
const positionOf = (budget) => (STEPS * Math.log(budget / LEAST)) / Math.log(MOST / LEAST);

export function contextView() {
  const query = keepInput("context question", h("input", { type: "search", id: "question", placeholder: "What did we decide about…?", autocomplete: "off" }));
  const slider = h("input", { type: "range", id: "budget", min: 0, max: STEPS, step: 1 });
  const exact = h("input", { type: "number", min: LEAST, step: 1, "aria-label": "Budget in tokens" });
  const file = keepInput("context file", h("input", { type: "text", placeholder: "src/cart.py", onchange: () => refresh() }));
  const source = sourceChoice(() => {
    keep("context source", source.select.value);
    fileField.hidden = !source.select.value;
    refresh();
  });
  source.select.selectedIndex = Math.max([...source.select.options].findIndex((option) => option.value === kept("context source")), 0);
  const fileField = h("label", { hidden: !source.select.value }, h("span", "The file that the task is in, if you know it"), file);
  let budget = Number(kept("context budget")) || null; // null is the vault's own setting
  function showBudget(value) {
    slider.value = positionOf(value);
    slider.ariaValueText = counted(value, "token");
    exact.value = value;
  }
  function setBudget(value) {
    budget = value;
    keep("context budget", value && String(value));
  }
  if (budget) showBudget(budget);
  const callName = () => (source.select.value ? "code_context" : "context");
  const values = () => ({ query: query.value, budget, ...(source.select.value && { repo: source.select.value, file: file.value }) });
  const { element, refresh } = liveRegion(callName, (data, asked) => {
    if (budget === null && document.activeElement !== exact) showBudget(data.plan.budget);
    return data.top_k ? results(data, asked, () => call(callName(), values())) : emptyState(data, ask);
  }, values);
  function ask(text) {
    query.value = text;
    keep("context question", text);
    query.focus();
    refresh();
  }
  let typing;
  function refreshSoon() {
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  }
  query.addEventListener("input", refreshSoon);
  slider.addEventListener("input", () => {
    setBudget(budgetAt(slider.value));
    exact.value = budget;
    slider.ariaValueText = counted(budget, "token");
    refresh();
  });
  exact.addEventListener("input", () => {
    setBudget(exact.value === "" ? null : Math.max(Math.round(Math.min(exact.valueAsNumber, 1e7)), LEAST));
    refreshSoon();
  });
  exact.addEventListener("change", () => budget && showBudget(budget));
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

/** Return the two sides, the replay and the candidates. `askAgain` gets the result for the inputs as they are then. */
function results({ plan, top_k }, asked, askAgain) {
  const isCode = "repo" in asked;
  const [piece, container] = isCode ? ["symbol", "file"] : ["paragraph", "note"];
  const notes = new Set(top_k.passages.map((passage) => passage.path)).size;
  const { unavailable } = plan;
  const side = (name, result, about) => sideCard(SIDES[name], result, plan.budget, about, asked, () => copy(name, askAgain()));
  return [
    plan.is_weak && h("p.notice", `Weak match (confidence ${plan.confidence.toFixed(2)} of 1): your notes may not answer this. Try other words.`),
    plan.notice_spans.map((notice) => h("p.notice", renderSpans(notice))),
    unavailable.length > 0 && h("p.notice", `Not loaded: ${unavailable.slice(0, 5).map((gap) => `${gap.path} (${gap.reason})`).join(", ")}${unavailable.length > 5 ? ` and ${unavailable.length - 5} more` : ""}.`),
    h("div.columns.even.sides",
      side("top_k", top_k, `${counted(top_k.passages.length, piece)} from ${counted(notes, container)}, by keyword alone, with no sources.`),
      side("plan", plan, `From ${counted(plan.included.length, container)}, named, with the best matches marked.${plan.domains.length ? ` Taken to be about ${plan.domains.join(" and ")}.` : ""}${sizeAndConfidence(plan, asked)}`)),
    plan.candidates.length > 0 && [replay(plan, isCode, asked), candidates(plan, top_k.passages, isCode)],
  ];
}

/** Return sentences on how sure the match is, and on why the plan may stop short of the budget. Code has neither. */
function sizeAndConfidence({ confidence }, { budget }) {
  if (confidence === null) return "";
  return ` Confidence: ${confidence.toFixed(2)} of 1.${budget ? "" : " Until you set a budget, it is only as long as the evidence needs."}`;
}

/** Mark the best passages in `lines` and return the first mark, which may stand far down in the plan. */
function markBest(lines, candidates) {
  const squeezed = (text) => text.replace(/\s+/g, " ").trim();
  const places = candidates.filter((candidate) => candidate.included && candidate.score > 0).slice(0, MARKED).map(({ text }) =>
    lines.findIndex((line) => typeof line === "string" && line.trim().length > 8 && `${squeezed(text)} `.startsWith(`${squeezed(line)} `.slice(0, 80))));
  const marks = [...new Set(places)].filter((place) => place >= 0).map((place) => (lines[place] = h("mark", lines[place])));
  return marks[0];
}

/** Copy one side of a result that is still on its way. What is on show may be for older inputs. */
async function copy(name, coming) {
  const result = coming.then((data) => {
    if (!data.top_k) throw new Error("Nothing was copied, since there is no question.");
    return data[name];
  });
  try {
    // Safari allows copying only during the click, so the clipboard is promised the text.
    const blob = result.then(({ text }) => new Blob([text], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    toast(h("p", `Copied ${counted((await result).tokens, "token")}.`));
  } catch {
    const problem = await result.then(() => "The browser does not allow copying. Select the text, and press Ctrl-C or ⌘C.", (error) => error.message);
    toast(h("p", withCodeSpans(problem)), { isWarning: true });
  }
}

function sideCard(title, { text, tokens, shares, headroom, candidates = [] }, budget, about, asked, onCopy) {
  const lines = text.split(/(?<=\n)/).map((line) => (title === "Our plan" && line.startsWith("=== ") ? h("b", line) : line));
  const best = markBest(lines, candidates);
  // Move to the best match only for a new question or budget, and not after an edit.
  const state = viewState(`scrolled ${title}`, { isDone: false }, JSON.stringify(asked));
  if (best && !state.isDone) requestAnimationFrame(() => shown.scrollTo(0, best.offsetTop - shown.clientHeight / 2.5));
  state.isDone = true;
  const shown = h("pre.text.result", { tabindex: 0, "data-key": `${title} ${JSON.stringify(asked)}`, role: "group", "aria-label": `Text of ${title}` }, lines);
  const button = { type: "button", "data-key": `copy ${title}`, "aria-label": `Copy ${title}`, class: title === "Our plan" && "primary", onclick: onCopy };
  return card(title, text !== "" && h("button", button, "Copy"),
    h("p.figure", h("b", number(tokens)), ` of ${number(budget)} tokens`),
    budgetBar(shares, tokens, budget, headroom),
    sharesLegend(shares, tokens, headroom),
    h("p.muted", Object.keys(shares).length > 0 && about),
    text ? shown : empty("Nothing found", "Nothing that fits has a word of the question."));
}
