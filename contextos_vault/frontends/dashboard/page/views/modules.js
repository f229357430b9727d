// Draw a repository: each folder as a line, each module as a stop, and each import as an arc.

import { h, redraw, svg } from "../dom.js";
import { counted, empty } from "../parts.js";
import { viewState } from "../state.js";

const ROW = 30;

/** Return the map of the last folder in `trail`. `open` shows another, and is told which one was left. */
export function moduleMap({ modules, trail, colours, unread }, repo, open) {
  if (!modules.length) return h("div.card", empty("No modules", "There is no Python, JavaScript or TypeScript in this repository."));
  const rows = new Map(modules.map((module, row) => [module.path, row]));
  const reach = Math.min(Math.max(innerWidth / 3, 100), 60 + modules.length * 12, 400);
  const y = (path) => (rows.get(path) + 0.5) * ROW;
  const arcs = modules.flatMap(({ path, imports }) => imports.map((other) => {
    const bulge = 10 + ((reach - 14) * Math.abs(rows.get(path) - rows.get(other))) / modules.length;
    const d = `M${reach} ${y(path)}C${reach - bulge * 1.33} ${y(path)} ${reach - bulge * 1.33} ${y(other)} ${reach} ${y(other)}`;
    return { from: path, to: other, element: svg("path.arc", { d }) };
  }));
  const here = trail.at(-1);
  const folders = [...new Set(modules.map((module) => module.folder))].map((folder, n) => {
    const inFolder = modules.filter((module) => module.folder === folder);
    return svg("g", { style: { "--line": colours[n % colours.length] } },
      svg("path.track", { d: `M${reach} ${y(inFolder[0].path)}V${y(inFolder.at(-1).path)}` }),
      inFolder.map((module) => svg("circle.stop", { cx: reach, cy: y(module.path), r: 6 })));
  });
  const chosen = h("div.chosen", { "aria-live": "polite" });
  const importers = (path) => arcs.filter((arc) => arc.to === path).map((arc) => arc.from);
  const state = viewState("modules", { path: null }, `${repo} ${here}`);
  function choose(path) {
    state.path = path;
    const module = modules[rows.get(path)];
    const isOn = module !== undefined;
    buttons.forEach((button, row) => (button.ariaPressed = String(modules[row] === module)));
    drawing.classList.toggle("has-choice", isOn);
    for (const { from, to, element } of arcs) {
      element.classList.toggle("imports", isOn && from === module.path);
      element.classList.toggle("imported", isOn && to === module.path);
    }
    const pathList = (title, paths) => h("p", h("b", title), " ", paths.join(", ") || "none");
    redraw(chosen, isOn && h("div", pathList("Imports (solid):", module.imports), pathList("Imported by (dashed):", importers(module.path))));
  }
  const buttons = modules.map((module) => {
    const size = module.path.endsWith("/") ? `${counted(module.modules, "module")}, ` : "";
    const attributes = { type: "button", "aria-pressed": "false", "data-key": module.path, onclick: () => choose(state.path === module.path ? null : module.path) };
    const counts = `imports ${module.imports.length}, imported by ${importers(module.path).length}`;
    return h("button.quiet", attributes, module.is_outside ? module.path : module.path.slice(here.length), h("span", ` ${size}${counts}${module.is_outside ? " here" : ""}`));
  });
  const stops = modules.map(({ path, is_outside }, row) => h("div.stop-row", { "data-path": path, class: is_outside && "outside" }, buttons[row],
    path.endsWith("/") && h("button.quiet.open", { type: "button", "aria-label": `Open ${path}`, onclick: () => open(path) }, "Open")));
  const steps = trail.map((path, n) => {
    const name = n ? path.slice(trail[n - 1].length, -1) : repo;
    if (path === here) return h("b", { "aria-current": "location", tabindex: -1, "data-key": "open folder" }, name);
    return [h("button.quiet", { type: "button", onclick: () => open(path, here) }, name), h("span.muted", { "aria-hidden": "true" }, "/")];
  });
  function onkeydown(event) {
    if (event.key === "Escape" && here) open(trail.at(-2), here);
  }
  const drawing = h("div.scroll.modules", { "data-key": "modules" },
    svg("svg", { width: reach + 12, height: modules.length * ROW, "aria-hidden": "true" }, arcs.map((arc) => arc.element), folders),
    h("div", stops));
  choose(state.path);
  const hasOutside = modules.some((module) => module.is_outside);
  return h("section.card", { onkeydown },
    h("div.trail", { role: "navigation", "aria-label": "Folders" }, steps),
    h("p.muted", "Each folder is a line, and each import an arc. Choose a module to see its own.",
      hasOutside && " Stops in italics are outside this folder.", here !== "" && " Escape goes up.", unread > 0 && ` Not read: ${counted(unread, "file")}.`),
    drawing, chosen);
}
