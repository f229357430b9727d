// What every form shares: its fields are kept as they are typed, and it follows edits on disk.
//
// A form is drawn from what it asks and from its kept fields alone, so it can be drawn again at any time.
// A kept field is { label, value }, with `base` if it began as a note's text.

import { h, redraw } from "./dom.js";
import { withCodeSpans } from "./parts.js";
import { events } from "./server.js";
import { keep, kept, typedEvents, whyNotKept } from "./typed.js";

/** Holds the typed text of one form. `about` is kept with it, so that the form can be listed and opened again. */
export class KeptForm {
  #controls = new Map();
  #known = "";

  constructor(key, about) {
    Object.assign(this, { key, about });
  }

  get fields() {
    return kept(this.key)?.fields ?? {};
  }

  /** Return whether the kept fields differ from those on the screen, as after typing in another window. */
  get isOutdated() {
    return JSON.stringify(this.fields) !== this.#known;
  }

  /** Keep these fields. One that is null is discarded. */
  update(changes) {
    const fields = Object.fromEntries(Object.entries({ ...this.fields, ...changes }).filter(([, field]) => field));
    this.#known = JSON.stringify(fields);
    keep(this.key, Object.keys(fields).length ? { ...this.about, fields } : null);
  }

  /** Fill a control with what was typed at `path`, keep what is typed next, and return the control. */
  bind(path, label, control, base) {
    const untouched = control.value;
    const typed = this.fields[path]?.value;
    const isOffered = !control.options || [...control.options].some((option) => option.value === typed);
    if (typed !== undefined && isOffered) control.value = typed;
    if (typed === undefined || isOffered) this.#controls.set(path, control);
    control.dataset.key = path;
    control.addEventListener("input", () => {
      this.#controls.set(path, control);
      const field = { label, base, ...this.fields[path], value: control.value };
      this.update({ [path]: control.value === untouched ? null : field });
    });
    return control;
  }

  /** Draw the form into a region. `build` calls `bind`. The cursor stays where it was. */
  draw(region, build) {
    const { selectionStart, selectionEnd, value } = document.activeElement;
    const hadFocus = region.contains(document.activeElement);
    const box = region.closest("dialog");
    const scrollTop = box?.scrollTop;
    this.#controls.clear();
    this.#known = JSON.stringify(this.fields);
    redraw(region, build(), this.#leftovers());
    if (box) queueMicrotask(() => (box.scrollTop = scrollTop)); // once its disclosures are filled
    const control = document.activeElement;
    if (hadFocus && selectionStart != null && control.selectionStart != null) {
      // If the text before the cursor changed, the cursor keeps its distance from the end.
      const shift = control.value.startsWith(value.slice(0, selectionStart)) ? 0 : control.value.length - value.length;
      control.setSelectionRange(Math.max(0, selectionStart + shift), Math.max(0, selectionEnd + shift));
    }
  }

  /** Return a function that discards what the form holds now, for when that has been saved. */
  prepareDiscard() {
    // Text in a field that is hidden by now is no part of the answer, and so stays.
    const isSent = (control) => control && (control.options || !control.closest("[hidden]"));
    const sent = Object.entries(this.fields).filter(([path, { value }]) => !value || isSent(this.#controls.get(path)));
    return () => this.update(Object.fromEntries(sent.filter(([path, { value }]) => this.fields[path]?.value === value).map(([path]) => [path, null])));
  }

  /** Return the typed text that has no field any more, such as that of a deleted inbox item. */
  #leftovers() {
    const rows = Object.entries(this.fields).filter(([path, { value }]) => value && !this.#controls.has(path)).map(([path, { label, value }]) => {
      const discard = () => {
        this.update({ [path]: null });
        row.remove();
      };
      const row = h("li",
        h("div", h("p.muted", label), h("pre.text", { tabindex: 0 }, value)),
        h("div.buttons", h("button.quiet", { type: "button", "aria-label": `Discard: ${label}`, onclick: discard }, "Discard")));
      return row;
    });
    return rows.length > 0 && h("section.leftovers",
      h("h3", "Typed earlier, and not saved"),
      h("p.muted", "This has no field here now. It is kept for you to copy, until you discard it."),
      h("ul.rows", rows));
  }
}

/** Return a place for a form's problem, with a function that shows a message there or clears it. */
export function problemNotice() {
  const element = h("p.notice", { role: "alert", hidden: true });
  function show(message) {
    element.replaceChildren(...withCodeSpans(message));
    element.hidden = !message;
    if (message) element.scrollIntoView({ block: "nearest" });
  }
  return { element, show };
}

/**
 * Call `refresh` whenever the vault may have changed, until the dialog closes.
 *
 * Return that as `refresh`, and `inTurn`, which runs a task such as saving between two refreshes.
 */
export function followWhileOpen(box, refresh) {
  let last = Promise.resolve();
  let isQueued = false;
  const inTurn = (task) => (last = last.catch(() => {}).then(task));
  function request() {
    if (isQueued) return;
    isQueued = true;
    inTurn(async () => {
      isQueued = false;
      // If the vault cannot be read, the form stays as it is, and saving says why.
      if (box.open) await refresh().catch(() => {});
    });
  }
  const warning = h("p.notice", { role: "status", hidden: true });
  function warn() {
    warning.hidden = !whyNotKept();
    warning.replaceChildren(...withCodeSpans(`Your latest typing is only in this browser, so copy it to be safe. ${whyNotKept()}`));
  }
  const closed = new AbortController();
  events.addEventListener("change", request, closed);
  typedEvents.addEventListener("reload", request, closed);
  typedEvents.addEventListener("change", warn, closed);
  box.addEventListener("close", () => closed.abort());
  box.querySelector("header").after(warning);
  return { refresh: request, inTurn };
}
