// Draw the budget as a stacked bar.

import { h } from "../dom.js";
import { number } from "../parts.js";

const CATEGORIES = {
  current: "contexts and the task list",
  evidence: "journals, meetings and other notes",
  file: "whole symbols of the named file, or else of the best match's",
  dependencies: "whole symbols of other files",
  symbols: "whole symbols",
  summaries: "signatures",
  history: "logs and weekly journals, or a project's goal and decisions",
  orientation: "dashboards, projects and people",
  remarks: "what the text says of itself, such as what was left out",
  headroom: "kept free by the headroom setting",
};

function pieces(shares, tokens) {
  const spent = Object.values(shares).reduce((sum, share) => sum + share, 0);
  const all = { ...shares, remarks: tokens - spent };
  return Object.keys(CATEGORIES).filter((name) => all[name] > 0).map((name) => [name, all[name]]);
}

/** Return the bar. `headroom` is the end of the budget that the settings keep free. */
export function budgetBar(shares, tokens, budget, headroom = 0) {
  const piece = (name, share) => h("span", { "data-category": name, title: `${name}: ${number(share)}`, style: { width: `${(100 * share) / budget}%` } });
  return h("div.bar", { role: "img", "aria-label": `${number(tokens)} of ${number(budget)} tokens used` },
    pieces(shares, tokens).map(([name, share]) => piece(name, share)), headroom > 0 && piece("headroom", headroom));
}

export const swatch = (name) => h("span.swatch", { "data-category": name, title: `${name}: ${CATEGORIES[name]}` });

export function sharesLegend(shares, tokens, headroom = 0) {
  const all = headroom > 0 ? [...pieces(shares, tokens), ["headroom", headroom]] : pieces(shares, tokens);
  return h("ul.legend.shares", all.map(([name, share]) => h("li", { title: CATEGORIES[name] }, swatch(name), `${name} ${number(share)}`)));
}
