// The small pieces that the views share.

import { h, redraw } from "./dom.js";
import { call } from "./server.js";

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

export function renderSpans(spans) {
  return spans.map(({ text, bold, code, path }) => {
    const piece = code ? h("code", text) : path ? noteLink(path, text) : text;
    return bold ? h("b", piece) : piece;
  });
}

/** Return a message's pieces, with each command in backticks as a code element. */
export const withCodeSpans = (text) => text.split(/`([^`]+)`/).map((piece, n) => (n % 2 ? h("code", piece) : piece));

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const empty = (title, advice = "") => h("div.empty", h("b", title), h("p", withCodeSpans(advice)));
export const card = (title, aside, ...body) =>
  h("section.card", h("header", h("h2", title), aside), body);
export const heading = (title, lead) => h("header.lead", h("h1", { tabindex: -1 }, title), h("p", lead));

/** Return a details element whose body is made when it is first opened. */
export function disclosure(key, summary, body, open = false) {
  const details = h("details", { "data-key": key, open }, h("summary", summary));
  const fill = () => details.open && details.children.length === 1 && details.append(body());
  details.addEventListener("toggle", fill);
  queueMicrotask(fill); // `redraw` may open it, and the page must not jump meanwhile
  return details;
}

/** Return a region that shows a call's result. Calls never overlap, and the latest request is the one shown. */
export function liveRegion(name, draw, values = () => ({})) {
  const element = h("div.region", { "aria-busy": true }, h("p.loading", "Reading the vault…"));
  let shown, lastValues, isRunning, isRequested;
  async function refresh() {
    isRequested = true;
    if (isRunning) return;
    isRunning = true;
    while (isRequested) {
      isRequested = false;
      // Show the region as busy only for a new question, and not for a refresh after an edit.
      if (lastValues !== (lastValues = JSON.stringify(values()))) element.ariaBusy = "true";
      try {
        const data = await call(typeof name === "function" ? name() : name, values());
        const text = JSON.stringify(data);
        if (text !== shown) redraw(element, draw(data));
        shown = text;
      } catch (error) {
        if (error.message !== shown) redraw(element, failure(error, refresh));
        shown = error.message;
      }
    }
    isRunning = false;
    element.removeAttribute("aria-busy");
  }
  return { element, refresh };
}

export function failure(error, retry) {
  return h("div.failure", { role: "alert" },
    h("b", "This cannot be shown"),
    h("p", withCodeSpans(error.message)),
    retry && h("button", { type: "button", onclick: retry }, "Try again"));
}
