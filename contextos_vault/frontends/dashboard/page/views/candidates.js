// Every candidate, with its rank at each stage and why it is in or out.

import { h, redraw } from "../dom.js";
import { badge, card, number, place } from "../parts.js";
import { swatch } from "./budget-bar.js";

const STAGES = { keyword: "Keyword", vector: "Vector", fused: "Fused", rerank: "Rerank" };
const FILTERS = { All: () => true, In: (one) => one.included, Out: (one) => !one.included };
const PAGE = 25;
let filter = "All"; // outlives a drag of the budget

export function candidates({ candidates: all }, plain, isCode) {
  const inTopK = new Set(plain.map(({ path, line }) => `${line}:${path}`));
  const unused = Object.keys(STAGES).filter((stage) => all.every((one) => one[stage] === null));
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
        h("tbody", chosen.slice(0, most).map((one) => row(one, inTopK.has(`${one.line}:${one.path}`), isCode)))),
      chosen.length > most && h("button", { type: "button", "data-key": "more", onclick: () => show(most * 4) }, `Show more (${number(chosen.length - most)} left)`));
  }
  show(PAGE);
  const off = unused.length > 0 && ` Not in use here: ${unused.join(" and ")}.`;
  return card("Candidates", buttons, h("p.muted", "Best first, with each one's rank among them at each stage.", off), body);
}

function row(one, isInTopK, isCode) {
  const ranks = Object.entries(STAGES).map(([stage, title]) =>
    h("td.figure-cell", { "data-label": title, title: one[stage] !== null && `Score ${one[stage]}` }, one.ranks[stage] ? `#${one.ranks[stage]}` : "–"));
  return h("tr",
    h("td", h("p", one.text), h("p.muted", swatch(one.category), " ", place(one, isCode))),
    ranks,
    h("td.figure-cell", { "data-label": "Tokens" }, number(one.tokens)),
    h("td.figure-cell", { "data-label": "Top-k" }, isInTopK ? "in" : "out"),
    h("td", badge(one.included ? "in" : "out", one.included ? "good" : "plain"), " ", h("span.muted", one.reason)));
}
