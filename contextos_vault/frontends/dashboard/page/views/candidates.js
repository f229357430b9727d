// List every candidate, with its rank at each stage and why it is in or out.

import { h, redraw } from "../dom.js";
import { badge, card, number, sourceLocation } from "../parts.js";
import { viewState } from "../state.js";
import { swatch } from "./budget-bar.js";

const STAGES = { keyword: "Keyword", vector: "Vector", fused: "Fused", rerank: "Rerank" };
const FILTERS = { All: () => true, In: (candidate) => candidate.included, Out: (candidate) => !candidate.included };
const PAGE = 25;

export function candidates({ candidates: all }, plain, isCode) {
  const inTopK = new Set(plain.map(({ path, line }) => `${line}:${path}`));
  const unused = Object.keys(STAGES).filter((stage) => all.every((candidate) => candidate[stage] === null));
  const [buttons, body] = [h("div.buttons", { role: "group", "aria-label": "Show" }), h("div")];
  const state = viewState("candidates", { filter: "All", search: "", most: PAGE });
  const search = h("input.find", { type: "search", value: state.search, placeholder: "Find a candidate", "aria-label": "Find a candidate" });
  search.addEventListener("input", () => {
    state.search = search.value;
    show(PAGE);
  });
  function show(most) {
    state.most = most;
    const words = folded(state.search).split(/\s+/).filter(Boolean);
    const found = words.length ? all.filter((candidate) => hasWords(candidate, words)) : all;
    const chosen = found.filter(FILTERS[state.filter]);
    redraw(buttons, Object.entries(FILTERS).map(([name, test]) => {
      const onclick = () => ((state.filter = name), show(PAGE));
      return h("button.quiet", { type: "button", "data-key": name, "aria-pressed": String(name === state.filter), onclick }, `${name} ${number(found.filter(test).length)}`);
    }));
    const titles = ["Passage", ...Object.values(STAGES), "Tokens", "Top-k", "Our plan"];
    redraw(body,
      h("table.candidates", h("thead", h("tr", titles.map((title) => h("th", { scope: "col" }, title)))),
        h("tbody", chosen.slice(0, most).map((candidate) => row(candidate, inTopK.has(`${candidate.line}:${candidate.path}`), isCode)))),
      found.length === 0 && h("p.muted", "No candidate has these words. A passage that the search did not find is no candidate."),
      chosen.length > most && h("button", { type: "button", "data-key": "more", onclick: () => show(most * 4) }, `Show more (${number(chosen.length - most)} left)`));
  }
  show(state.most);
  const off = unused.length > 0 && ` Not in use here: ${unused.join(" and ")}.`;
  return card("Candidates", buttons, h("p.muted", "Best first, with each one's rank among them at each stage.", off), search, body);
}

const folded = (text) => text.normalize("NFD").replace(/\p{Diacritic}/gu, "").toLowerCase();

function hasWords({ whole_text, heading, path, symbol }, words) {
  const text = folded(`${whole_text} ${heading} ${path} ${symbol}`);
  return words.every((word) => text.includes(word));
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
