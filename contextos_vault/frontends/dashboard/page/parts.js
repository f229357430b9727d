// The small pieces that the views share.

import { h, redraw } from "./dom.js";
import { call, events } from "./server.js";
import { viewState } from "./state.js";

const PRESSED_MS = 50;

export const vault = { name: "", root: "", repos: [] };

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dayText = (day, options = { day: "numeric", month: "short" }) =>
  new Date(`${day}T12:00`).toLocaleDateString("en-GB", options);

/** Return a link that opens a note in Obsidian. A note's text can give rise to no other kind of link. */
export function noteLink(path, ...label) {
  const href = `obsidian://open?path=${encodeURIComponent(`${vault.root}/${path}`.toWellFormed())}`;
  return h("a", { href, title: `Open ${path} in Obsidian` }, label.length ? label : shortName(path));
}

/** Return a passage's note and line. Code is no note, so it has no link. */
export function sourceLocation({ path, line, symbol, category }, isCode) {
  if (!path) return "";
  return isCode && category !== "history" ? `${path}:${line} ${symbol}` : [noteLink(path), ` line ${line}`];
}

/** Return a choice between the vault and its repositories, if it has any. Its value is "" for the vault. */
export function sourceChoice(onchange) {
  const select = h("select", { onchange }, h("option", { value: "" }, "The vault"), vault.repos.map((name) => h("option", { value: name }, `The code of ${name}`)));
  return { select, element: vault.repos.length > 0 && h("label.source", h("span", "Look at"), select) };
}

/** Return a note's name. One such as `_context`, which every domain has, keeps its folder. */
export function shortName(path) {
  const parts = path.replace(/\.md$/, "").split("/");
  return parts.slice(parts.at(-1).startsWith("_") ? -2 : -1).join("/");
}

/** Return a button that makes a `call` with `values`, or `opens` a place or a form. `buttons.js` handles its press. */
export function pageButton(spec, attributes = {}) {
  const onclick = (event) => events.dispatchEvent(new CustomEvent("press", { detail: { button: event.currentTarget, event, spec } }));
  return h("button", { type: "button", onclick, ...attributes }, spec.label);
}

export function renderLines(rows) {
  return h("ul.brief", rows.map((row) => h(row.is_item ? "li" : "li.bare", { class: row.is_detail && "under" }, renderSpans(row.spans))));
}

export function renderSpans(spans) {
  return spans.map(({ text, bold, code, path, button }) => {
    if (button) return pageButton(button, { class: "inline" });
    const piece = code ? h("code", text) : path ? noteLink(path, text) : text;
    return bold ? h("b", piece) : piece;
  });
}

/** Return a message's pieces, with each command in backticks as a code element. */
export const withCodeSpans = (text) => text.split(/`([^`]+)`/).map((piece, n) => (n % 2 ? h("code", piece) : piece));

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const empty = (title, advice = "", button = null) => h("div.empty", h("b", title), h("p", withCodeSpans(advice)), button);
export const addDomain = (isSetUp) => pageButton(isSetUp ? { label: "Add a domain", opens: "new-domain" } : { label: "Set up", opens: "set-up" });
export const card = (title, aside, ...body) =>
  h("section.card", h("header", h("h2", title), aside), body);
/** Name an element as a place that a button can open, and return it. */
export const place = (name, element) => Object.assign(element, { id: name, tabIndex: -1 });
export const heading = (title, lead) => h("header.lead", h("h1", { tabindex: -1 }, title), h("p", lead));

/** Return a details element whose body is made when it is first opened. It stays as the person left it. */
export function disclosure(key, summary, body, open = false) {
  const state = viewState(`disclosure ${key}`, { open });
  const details = h("details", { "data-key": key, open: state.open }, h("summary", summary), state.open && body());
  details.addEventListener("toggle", () => {
    state.open = details.open;
    if (details.open && details.children.length === 1) details.append(body());
  });
  return details;
}

/** Return a region that shows a call's result. Calls never overlap, and the latest request is the one shown. */
export function liveRegion(name, draw, values = () => ({})) {
  const element = h("div.region", { "aria-busy": true }, h("p.loading", "Reading the vault…"));
  let shown, lastValues, running, isRequested;
  async function run() {
    while (isRequested) {
      isRequested = false;
      const asked = values();
      // Show the region as busy only for a new question, and not for a refresh after an edit.
      if (lastValues !== (lastValues = JSON.stringify(asked))) element.ariaBusy = "true";
      try {
        const data = await call(typeof name === "function" ? name() : name, asked);
        const text = JSON.stringify(data);
        // A redraw under a pressed mouse button would swallow the click, or end the drag.
        while (element.matches(":active")) await new Promise((resolve) => setTimeout(resolve, PRESSED_MS));
        if (text !== shown) redraw(element, draw(data, asked));
        shown = text;
      } catch (error) {
        if (error.message !== shown) redraw(element, failure(error, refresh));
        shown = error.message;
      }
    }
    running = null;
    element.removeAttribute("aria-busy");
  }
  function refresh() {
    isRequested = true;
    return (running ??= run());
  }
  return { element, refresh };
}

export function failure(error, retry) {
  return h("div.failure", { role: "alert" },
    h("b", "This cannot be shown"),
    h("p", withCodeSpans(error.message)),
    retry && h("button", { type: "button", onclick: retry }, "Try again"));
}
