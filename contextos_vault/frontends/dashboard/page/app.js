// Start the page: choose the view, set the theme, and follow changes on disk.

import { toast } from "./actions.js";
import { press } from "./buttons.js";
import { h } from "./dom.js";
import { vault, withCodeSpans } from "./parts.js";
import { call, events, follow } from "./server.js";
import { changesView } from "./views/changes.js";
import { contextView } from "./views/context.js";
import { healthView } from "./views/health.js";
import { mapView } from "./views/map.js";
import { settingsView } from "./views/settings.js";
import { todayView } from "./views/today.js";

const VIEWS = { today: todayView, health: healthView, context: contextView, map: mapView, changes: changesView, settings: settingsView };
const openedViews = new Map(); // kept, so that a typed question survives a switch of views
let current;

function show() {
  const name = Object.keys(VIEWS).find((known) => location.hash === `#${known}`) ?? "today";
  if (!openedViews.has(name)) openedViews.set(name, VIEWS[name]());
  // The browser forgets how far an element was scrolled once it leaves the page.
  if (current) current.scrolled = [...current.element.querySelectorAll("[data-key]")].map((part) => [part, part.scrollLeft, part.scrollTop]);
  current = openedViews.get(name);
  document.getElementById("view").replaceChildren(current.element);
  for (const [part, left, top] of current.scrolled ?? []) if (left || top) part.scrollTo(left, top);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · ${vault.name} · ContextOS`;
  }
}

/** Show a view, and move to a place in it once that is drawn. */
async function goTo(view, place) {
  if (current !== openedViews.get(view)) {
    history.pushState(null, "", `#${view}`);
    show();
  }
  await current.refresh();
  document.getElementById(place)?.focus({ preventScroll: true });
  document.getElementById(place)?.scrollIntoView();
}

function setUpTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = JSON.parse(localStorage.getItem("dark"));
  const isDark = () => chosen ?? system.matches;
  const apply = () => {
    document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
    button.textContent = isDark() ? "Light" : "Dark";
    button.ariaLabel = `Switch to the ${button.textContent.toLowerCase()} theme`;
  };
  button.addEventListener("click", () => {
    chosen = !isDark();
    localStorage.setItem("dark", chosen);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

setUpTheme();
events.addEventListener("notice", ({ detail }) => toast(h("p", withCodeSpans(detail)), { isWarning: true }));
events.addEventListener("connection", ({ detail }) => (document.getElementById("offline").hidden = detail));
events.addEventListener("change", () => current.refresh());
events.addEventListener("press", ({ detail }) => press(detail, goTo));
Object.assign(vault, await call("about"));
document.getElementById("vault-name").textContent = vault.name;
addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  current.element.querySelector("h1").focus({ preventScroll: true });
  current.refresh();
});
show();
follow(); // its first pulse fills the view
