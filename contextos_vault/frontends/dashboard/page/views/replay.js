// Replay the planner's decisions, one at a time, in the order in which it made them.

import { h } from "../dom.js";
import { badge, card, counted, number, sourceLocation } from "../parts.js";
import { viewState } from "../state.js";
import { budgetBar, swatch } from "./budget-bar.js";

const PLAY_MS = 650;

/** Return the replay. It keeps its step, and keeps playing, for as long as what was `asked` stays the same. */
export function replay({ candidates, replay: order, budget, tokens, headroom }, isCode, asked) {
  const steps = order.map((index) => candidates[index]);
  const state = viewState("replay", { step: 0, timer: null }, JSON.stringify(asked));
  // The text's own remarks take room before any passage does.
  const remarks = Math.max(tokens - steps.reduce((sum, step) => sum + step.paid, 0), 0);
  const slider = h("input", { type: "range", min: 0, max: steps.length, value: 0, "aria-label": "Step of the replay", "data-key": "step" });
  const [bar, counter, stepText] = [h("div"), h("span.muted"), h("div.step", { "aria-live": "polite" })];
  const button = (label, onclick) => h("button", { type: "button", "data-key": label, onclick }, label);
  const play = button("Play", () => (state.timer ? pause() : start()));

  function show(position) {
    slider.value = position;
    const at = slider.valueAsNumber;
    state.step = at;
    const shares = {};
    for (const { category, paid } of steps.slice(0, at)) shares[category] = (shares[category] ?? 0) + paid;
    const spent = steps.slice(0, at).reduce((sum, step) => sum + step.paid, remarks);
    bar.replaceChildren(budgetBar(shares, spent, budget, headroom));
    counter.textContent = `Step ${at} of ${steps.length} · about ${number(spent)} tokens spent`;
    stepText.replaceChildren(...(at ? decision(steps[at - 1], isCode) : opening(candidates.length, steps.length)));
  }
  function start() {
    if (slider.valueAsNumber === steps.length) show(0);
    play.textContent = "Pause";
    clearInterval(state.timer);
    state.timer = setInterval(() => (slider.isConnected && state.step < steps.length ? show(state.step + 1) : pause()), PLAY_MS);
  }
  function pause() {
    clearInterval(state.timer);
    state.timer = null;
    play.textContent = "Play";
  }
  function move(by) {
    pause();
    show(slider.valueAsNumber + by);
  }
  slider.addEventListener("input", () => move(0));
  show(state.step);
  if (state.timer && state.step < steps.length) start();
  else pause();
  return card("Replay the planner", counter, bar,
    h("div.transport", h("div.buttons", button("Back", () => move(-1)), play, button("Next", () => move(1))), slider), stepText);
}

function opening(all, considered) {
  return [
    h("p", h("b", `${counted(all, "passage")} weighed; ${number(all - considered)} too weak to consider.`)),
    h("p.muted", "Each category first spends its own share on its strongest passages. What is left goes to the best of the rest, and then to what is wanted even without a match."),
  ];
}

function decision(step, isCode) {
  const { text, category, reason, included, paid, tokens } = step;
  const cost = paid > tokens ? `${number(paid)} tokens with its headings` : counted(paid || tokens, "token");
  return [
    h("p", badge(included ? "in" : "out", included ? "good" : "plain"), " ", h("b", reason[0].toUpperCase() + reason.slice(1)), included && ` · ${cost}`),
    h("p", text),
    h("p.muted", swatch(category), " ", sourceLocation(step, isCode)),
  ];
}
