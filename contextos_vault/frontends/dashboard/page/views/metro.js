// Draw the map. The toolkit gives each station its cells; this only turns them into pixels.

import { h, svg } from "../dom.js";

const ROW = 84;
const TRACK = 60; // from the top of a row; labels stand above it
const LABEL_CELLS = 5;
const [LEAST_CELL, MOST_CELL] = [22, 34];
const TRACK_WIDTH = 940; // pixels, on a wide screen
const BEND = ROW / 2 - 7; // two neighbouring lines come this far towards each other

export const stationKey = ({ kind, name, lines }) => `${kind} ${name} ${lines.toSorted()}`;

/** Return the map. `state.line` is the name of the line that is being followed. */
export function metro({ lines, stations }, colour, choose, state) {
  const drawn = stations.filter((station) => station.place);
  const columns = Math.max(8, ...drawn.map((station) => station.place.column + 3));
  const cell = Math.min(Math.max(Math.floor(TRACK_WIDTH / (columns + 1)), LEAST_CELL), MOST_CELL);
  const [width, height] = [(columns + 1) * cell + 24, lines.length * ROW];
  const x = ({ place }) => (place.column + 1) * cell;
  const y = (row) => row * ROW + TRACK;
  const isBend = ({ place: { rows } }) => rows.length === 2 && rows[1] - rows[0] === 1;
  const stopY = (station, row) => y(row) + (isBend(station) ? (row === station.place.rows[0] ? BEND : -BEND) : 0);

  function track({ name }, row) {
    const onLine = drawn.filter((station) => station.place.rows.includes(row)).sort((a, b) => x(a) - x(b));
    const bends = onLine.filter(isBend).map((station) => {
      const [at, level] = [x(station), stopY(station, row)];
      return `H${at - BEND - 14}L${at - 14} ${level}H${at + 14}L${at + BEND + 14} ${y(row)}`;
    });
    const end = Math.max(cell * 3, ...onLine.map((station) => x(station) + cell * 2.5));
    const undrawn = stations.filter((station) => !station.place && station.lines.includes(name)).length;
    return svg("g", { style: { "--line": colour(name) }, "data-rows": row },
      svg("path.track", { d: `M0 ${y(row)}${bends.join("")}H${end}m0 -7v14` }),
      undrawn > 0 && svg("text", { x: end + 7, y: y(row) + 4 }, `+${undrawn}`));
  }

  function stop(station) {
    const { rows } = station.place;
    const [top, bottom] = [stopY(station, rows[0]), stopY(station, rows.at(-1))];
    const shapes = rows.length === 1 ? sign(station.kind, x(station), top)
      : isBend(station) ? svg("rect.interchange", { x: x(station) - 9, y: top - 9, width: 18, height: bottom - top + 18, rx: 9 })
      : [svg("path.passage", { d: `M${x(station)} ${top}V${bottom}` }), rows.map((row) => sign("interchange", x(station), y(row)))];
    return svg("g", { style: { "--line": colour(station.lines[0]) }, "data-rows": rows.join(" "), onclick: () => choose(station) }, shapes);
  }

  function label(station) {
    const { rows } = station.place;
    const style = {
      left: `${x(station)}px`,
      bottom: `${height - y(rows[0]) + (isBend(station) ? -4 : 12)}px`,
      width: `${LABEL_CELLS * cell - (isBend(station) ? 22 : 8)}px`,
    };
    const attributes = { type: "button", style, title: station.name, "data-rows": rows.join(" "), "data-key": stationKey(station), onclick: () => choose(station) };
    return h(`button.station.${station.kind}${station.is_over ? ".is-over" : ""}`, { ...attributes, "aria-label": `${station.kind} ${station.name}, on ${station.lines.join(", ")}` }, h("span", station.label));
  }

  function name(line, row) {
    const onclick = () => follow(state.line === line.name ? null : line.name);
    const button = h("button.chip", { type: "button", title: line.name, style: { "--line": colour(line.name) }, "data-key": `line ${line.name}`, onclick }, line.name);
    return h("div", { style: { top: `${y(row)}px` } }, button);
  }

  function follow(lineName) {
    state.line = lineName;
    const row = lines.findIndex((line) => line.name === lineName);
    element.querySelectorAll("button.chip").forEach((button, n) => (button.ariaPressed = String(n === row)));
    for (const part of element.querySelectorAll("[data-rows]")) {
      part.classList.toggle("dimmed", row >= 0 && !part.dataset.rows.split(" ").includes(String(row)));
    }
  }

  const inReadingOrder = drawn.toSorted((a, b) => a.place.rows[0] - b.place.rows[0] || x(a) - x(b));
  const element = h("div.scroll.metro", { "data-key": "metro" },
    h("div.line-names", { style: { height: `${height}px` } }, lines.map(name)),
    h("div.tracks", svg("svg", { width, height, "aria-hidden": "true" }, lines.map(track), drawn.map(stop)), inReadingOrder.map(label)));
  follow(state.line);
  return element;
}

function sign(kind, x, y) {
  if (kind === "project") return svg("rect.stop", { x: x - 6.5, y: y - 6.5, width: 13, height: 13, rx: 2 });
  if (kind === "decision") return svg("path.stop", { d: `M${x} ${y - 8}l8 8-8 8-8-8z` });
  return svg(kind === "person" ? "circle.stop" : "circle.interchange", { cx: x, cy: y, r: kind === "person" ? 6.5 : 8 });
}

export const stationSign = (kind) => svg("svg.sign", { width: 20, height: 20, "aria-hidden": "true" }, sign(kind, 10, 10));
