// List every candidate, with its rank at each stage and why it is in or out.

import { h, redraw } from "../dom.js";
import { badge, card, number, sourceLocation } from "../parts.js";
import { swatch } from "./budget-bar.js";

const STAGES = { keyword: "Keyword", vector: "Vector", fused: "Fused", rerank: "Rerank" };
const FILTERS = { All: () => true, In: (candidate) => candidate.included, Out: (candidate) => !candidate.included };
const PAGE = 25;
let filter = "All"; // outlives a drag of the budget

export function candidates({ candidates: all }, plain, isCode) {
  const inTopK = new Set(plain.map(({ path, line }) => `${line}:${path}`));
  const unused = Object.keys(STAGES).filter((stage) => all.every((candidate) => candidate[stage] === null));
  const [buttons, body] = [h("div.buttons", { role: "group", "aria-label": "Show" }), h("div")];
  function show(most) {
    const chosen = all.filter(FILTERS[filter]);
    redraw(buttons, Object.entries(FILTERS).map(([name, test]) => {
      const onclick = () => ((filter = name), show(PAGE));
      return h("button.quiet", { type: "button", "data-key": name, "aria-pressed": String(name === filter), onclick }, `${name} ${number(all.filter(test).length)}`);
    }));
    const titles = ["Passage", ...Object.values(STAGES), "Tokens", "Top-k", "Our plan"];
    redraw(body,
      h("table.candidates", h("thead", h("tr", titles.map((title) => h("th", { scope: "col" }, title)))),
        h("tbody", chosen.slice(0, most).map((candidate) => row(candidate, inTopK.has(`${candidate.line}:${candidate.path}`), isCode)))),
      chosen.length > most && h("button", { type: "button", "data-key": "more", onclick: () => show(most * 4) }, `Show more (${number(chosen.length - most)} left)`));
  }
  show(PAGE);
  const off = unused.length > 0 && ` Not in use here: ${unused.join(" and ")}.`;
  return card("Candidates", buttons, h("p.muted", "Best first, with each one's rank among them at each stage.", off), body);
}

function row(candidate, isInTopK, isCode) {
  const ranks = Object.entries(STAGES).map(([stage, title]) =>
    h("td.figure-cell", { "data-label": title, title: candidate[stage] !== null && `Score ${candidate[stage]}` }, candidate.ranks[stage] ? `#${candidate.ranks[stage]}` : "–"));
  return h("tr",
    h("td", h("p", candidate.text), h("p.muted", swatch(candidate.category), " ", sourceLocation(candidate, isCode))),
    ranks,
    h("td.figure-cell", { "data-label": "Tokens" }, number(candidate.tokens)),
    h("td.figure-cell", { "data-label": "Top-k" }, isInTopK ? "in" : "out"),
    h("td", badge(candidate.included ? "in" : "out", candidate.included ? "good" : "plain"), " ", h("span.muted", candidate.reason)));
}
