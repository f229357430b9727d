// Chart a context's tokens over time, under the line of its limit.

import { h, svg } from "../dom.js";
import { dayText, number } from "../parts.js";

const [WIDTH, HEIGHT, PAD] = [200, 64, 5];
const DAY_MS = 86_400_000;

export function sizeChart(sizes, limit) {
  const top = Math.max(limit, ...sizes.map((size) => size.tokens));
  const y = (tokens) => HEIGHT - (tokens / top) * (HEIGHT - PAD);
  // Changes within one day share that day's width, in their order.
  const times = sizes.map((size) => {
    const sameDay = sizes.filter((other) => other.day === size.day);
    return Date.parse(size.day) / DAY_MS + sameDay.indexOf(size) / sameDay.length;
  });
  const span = times.at(-1) - times[0];
  const points = sizes.map((size, n) => [PAD + (span ? (times[n] - times[0]) / span : 1) * (WIDTH - 2 * PAD), y(size.tokens)]);
  const outline = span ? points : [[WIDTH - 2 * PAD, points[0][1]], [WIDTH, points[0][1]]]; // one size is a bar
  const labels = sizes.map((size) => `${dayText(size.day)}: ${number(size.tokens)}`);
  const [first, last] = [sizes[0].day, sizes.at(-1).day];
  return h("figure.sizes",
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT + 2}`, role: "img", "aria-label": `Tokens. ${labels.slice(-12).join("; ")}` },
      svg("path.axis", { d: `M0 ${HEIGHT}H${WIDTH}` }),
      svg("polygon.area", { points: [[outline[0][0], HEIGHT], ...outline, [outline.at(-1)[0], HEIGHT]].join(" ") }),
      svg("text", { x: 0, y: y(limit) + 10 }, "limit"),
      svg("path.limit", { d: `M0 ${y(limit)}H${WIDTH}` }),
      svg("polyline.trend", { points: points.join(" ") }),
      points.map(([cx, cy], n) => svg("circle", { cx, cy, r: points.length > 20 ? 1.5 : 3, class: sizes[n].tokens > limit && "over" }, svg("title", labels[n])))),
    h("figcaption", h("span", span ? dayText(first) : "No history yet"), h("span", first === last && span ? "now" : dayText(last))));
}
