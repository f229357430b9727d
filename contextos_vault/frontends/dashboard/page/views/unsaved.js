// List the forms that were typed into and not saved.

import { toast } from "../actions.js";
import { h, redraw } from "../dom.js";
import { badge, card } from "../parts.js";
import { allKept, keep, kept, typedEvents } from "../typed.js";
import { openQuestion } from "./answer.js";
import { openFiling } from "./filing.js";

/** Return a card that keeps itself up to date, and is hidden while all is saved. */
export function unsavedCard() {
  const element = h("div");
  let shown;
  function refresh() {
    const forms = allKept().filter(([, value]) => value.fields);
    const titles = JSON.stringify(forms.map(([key, { title }]) => [key, title]));
    if (titles === shown) return;
    shown = titles;
    element.hidden = !forms.length;
    redraw(element, forms.length > 0 && card("Typed and not saved", badge(forms.length, "warn"), h("ul.rows", forms.map(row))));
  }
  typedEvents.addEventListener("change", refresh);
  refresh();
  return element;
}

function row([key, { title, question, passage }]) {
  const open = () => (question ? openQuestion({ ...question, title, key }) : openFiling({ first: passage }));
  return h("li", h("b", title), h("div.buttons",
    h("button", { type: "button", "data-key": key, "aria-label": `Continue: ${title}`, onclick: open }, "Continue"),
    h("button.quiet", { type: "button", "aria-label": `Discard: ${title}`, onclick: (event) => event.detail > 1 || discard(key) }, "Discard")));
}

function discard(key) {
  const value = kept(key);
  keep(key, null);
  toast(h("p", "The typed text was discarded."), { extra: h("button", { type: "button", onclick: () => kept(key) || keep(key, value) }, "Bring it back") });
}
