// Draw the Map view.

import { action } from "../actions.js";
import { h, redraw } from "../dom.js";
import { addDomain, card, counted, disclosure, empty, heading, liveRegion, noteLink, pageButton, sourceChoice, withCodeSpans } from "../parts.js";
import { viewState } from "../state.js";
import { metro, stationKey, stationSign } from "./metro.js";
import { moduleMap } from "./modules.js";

const KINDS = { project: "Project", person: "Person", decision: "Decision" };

export function mapView() {
  let folder = ""; // the one that is open in a repository
  const source = sourceChoice(() => {
    folder = "";
    refresh();
  });
  const repo = () => source.select.value;
  /** Show a folder, and move the focus to the stop that it was `left` by, or else to its name. */
  async function open(path, left) {
    folder = path;
    await refresh();
    const stop = left && [...element.querySelectorAll("[data-path]")].find((row) => row.dataset.path.startsWith(left));
    ((stop && stop.lastElementChild) || element.querySelector(".trail [aria-current]"))?.focus();
  }
  const { element, refresh } = liveRegion(() => (repo() ? "code_map" : "map"), (data, asked) => (data.modules ? moduleMap(data, asked.repo, open) : draw(data)), () => (repo() ? { repo: repo(), folder } : {}));
  return { element: h("div", heading("Map", "What there is, and what connects it."), source.element, element), refresh };
}

function draw(data) {
  if (!data.lines.length) {
    return h("div.card", empty("No lines yet", "Each domain becomes a line.", addDomain(data.is_set_up)));
  }
  const colour = (name) => data.colours[data.lines.findIndex((line) => line.name === name) % data.colours.length];
  const chip = (name) => h("span.chip", { style: { "--line": colour(name) } }, name);
  const about = (station) => [
    noteLink(station.path, station.name),
    h("span.muted", ` ${[KINDS[station.kind], station.detail].filter(Boolean).join(" · ")} `),
    station.lines.map(chip),
  ];
  const hint = data.stations.length
    ? "Each domain is a line. Choose a station to read it, or a line to follow it. A wide map scrolls sideways."
    : "No stations yet. Add a project, link a person from a context, or write `Decision: …` in your journal.";
  const chosen = h("div.chosen", { "aria-live": "polite" });
  const close = h("button.quiet", { type: "button", "aria-label": "Close", onclick: () => choose(null) }, "×");
  const state = viewState("map", { station: null, line: null });
  function choose(station) {
    state.station = station && stationKey(station);
    redraw(chosen, station && [h("p", about(station)), close]);
  }
  choose(data.stations.find((station) => stationKey(station) === state.station));
  const legend = h("ul.legend", Object.entries({ ...KINDS, interchange: "Interchange" }).map(([kind, title]) => h("li", stationSign(kind), title)));
  const exports = h("div.buttons", pageButton({ label: "Add a domain", opens: "new-domain" }, { class: "quiet" }),
    pageButton({ label: "Add a project", opens: "new-project" }, { class: "quiet" }), action("Save as Obsidian canvas", "save_canvas"));
  const undrawn = data.stations.filter((station) => !station.place).length;
  const lists = data.lines.map(({ name }) => {
    const onLine = data.stations.filter((station) => station.lines.includes(name));
    return onLine.length > 0 && disclosure(`stations ${name}`, [chip(name), h("span.count", counted(onLine.length, "station"))],
      () => h("ul.rows", onLine.map((station) => h("li", h("p", about(station))))));
  });
  return [
    h("section.card.map", h("header", legend, exports), h("p.muted", withCodeSpans(hint)),
      metro(data, colour, choose, state), chosen),
    data.stations.length > 0 && card("All stations", undrawn > 0 && h("span.muted", `${undrawn} not drawn, to keep the map legible`), h("div.folds", lists)),
  ];
}
