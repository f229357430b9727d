// File unread passages one at a time. Every step has a key.

import { action, dialog, showResult, toast } from "../actions.js";
import { h } from "../dom.js";
import { followWhileOpen, KeptForm, problemNotice } from "../form.js";
import { badge, card, counted, dayText, disclosure, empty, noteLink, number, shortName, withCodeSpans } from "../parts.js";
import { announceChange, call } from "../server.js";
import { allKept, keep, kept } from "../typed.js";

const SHOWN_CHANGES = 5;

export function unreadCard({ summary, count, backlog, filed, hidden }) {
  const open = (label, values, attributes) => h("button", { type: "button", "data-key": label, onclick: () => openFiling(values), ...attributes }, label);
  const rows = (changes) => h("ul.rows", changes.map(({ id, day, text }) => h("li",
    h("div", h("p", text), h("p.muted", dayText(day))),
    h("div.buttons", action("Take back", "take_back", { change: id }, { class: "quiet", "aria-label": `Take back: ${text}` })))));
  return card("Unread", count > 0 && badge(number(count), "warn"),
    count > 0
      ? [h("p", `The contexts may be outdated: ${summary}.`), h("div.buttons", open("File my notes", {}, { class: "primary" }))]
      : empty("Nothing is unread", "What you write in a journal, a meeting note or the inbox waits here until it is filed."),
    backlog > 0 && h("p.muted", `From before the vault was set up: ${counted(backlog, "passage")}. `, open("File the backlog", { backlog: true }, { class: "quiet" })),
    hidden && hiddenText(hidden),
    filed.length > 0 && [h("h3", "What filing changed"), rows(filed.slice(0, SHOWN_CHANGES))],
    filed.length > SHOWN_CHANGES && disclosure("filed", `${filed.length - SHOWN_CHANGES} earlier`, () => rows(filed.slice(SHOWN_CHANGES))));
}

export function hiddenText({ places, notes, seen }) {
  const rows = places.map(({ path, line, text, is_own }) =>
    h("li", h("div", h("p", text || "(private)"), h("p.muted", noteLink(path), ` line ${line}${is_own ? ", your own note" : ""}`))));
  return [
    h("h3", "Hidden by an assistant"),
    h("ul.rows", rows),
    h("p.muted", `Forgetting cannot be undone. ${notes.join(" ")}`),
    h("div.buttons",
      action("Forget for good", "forget_hidden", { seen, own_notes: false }),
      places.some((place) => place.is_own) && action("Forget, in my own notes too", "forget_hidden", { seen, own_notes: true }),
      action("Bring it back", "show_hidden_again", {}, { class: "quiet" })),
  ];
}

const keyOf = (passage) => `filing ${passage.id}`;
const passageNow = ({ id, path, text }) => call("passage_now", { passage: id, path, text });

/** Open the filing form. `first` is a passage to begin with, whose typed text was kept. */
export async function openFiling({ backlog = false, first = null } = {}) {
  const putOff = [];
  const body = h("div.filing", { tabindex: -1 });
  const box = dialog("File my notes", body);
  const problem = problemNotice();
  const following = followWhileOpen(box, follow);
  box.addEventListener("close", announceChange);
  let passage, form, left, isSaving;

  /** Show a passage. One that is no longer unread has no `forms`. */
  function show(latest) {
    const { id, path, text, date } = (passage = latest);
    form = new KeptForm(keyOf(passage), { title: `File a passage of ${shortName(path)}`, passage: { id, path, text, date } });
    draw();
  }

  function draw(focusOn) {
    form.draw(body, () => {
      const { element, onkeydown } = passageForm(passage, form, { left, problem, draw, save, later });
      body.onkeydown = onkeydown;
      return element;
    });
    if (focusOn) queueMicrotask(() => focusOn(body).focus());
  }

  async function follow() {
    if (!passage) return;
    let latest = await passageNow(passage);
    if (latest && latest.id !== passage.id && !moveTyped(passage, latest)) latest = null;
    latest ??= { ...passage, forms: undefined };
    if (!form || form.isOutdated || describe(latest) !== describe(passage)) show(latest);
  }

  async function showNext() {
    let next;
    try {
      next = await call("next_passage", { put_off: putOff, backlog });
      if (next) await findTyped(next);
    } catch (error) {
      toast(h("p", withCodeSpans(error.message)), { isWarning: true });
    }
    if (!next) return box.close();
    left = next.left;
    problem.show("");
    show(next);
    body.focus();
  }

  function later() {
    putOff.push(passage.id);
    following.inTurn(showNext);
  }

  async function save(operations) {
    if (isSaving) return;
    isSaving = true;
    const values = { passage: passage.id, operations };
    const discardSaved = form.prepareDiscard();
    await following.inTurn(async () => {
      try {
        showResult(await call("file_passage", values));
      } catch (error) {
        problem.show(error.message);
        return following.refresh();
      }
      discardSaved();
      await showNext();
    });
    isSaving = false;
  }

  if (!first) return following.inTurn(showNext);
  passage = first;
  await following.inTurn(follow).catch((error) => body.append(h("p.notice", withCodeSpans(error.message))));
  body.focus();
}

const describe = ({ id, text, question, forms }) => JSON.stringify([id, text, question, forms]);

/** Move what was typed about a passage to its edited version. Return false if that has typed text of its own. */
function moveTyped(old, edited) {
  const typed = kept(keyOf(old));
  if (!typed) return true;
  if (kept(keyOf(edited))) return false;
  const { id, path, text, date } = edited;
  keep(keyOf(edited), { ...typed, passage: { id, path, text, date }, earlierText: typed.earlierText ?? old.text });
  keep(keyOf(old), null);
  return true;
}

/** Give a passage what was typed about it before it was edited. */
async function findTyped(passage) {
  for (const [, { passage: old }] of allKept()) {
    if (old?.path === passage.path && old.id !== passage.id && (await passageNow(old))?.id === passage.id) moveTyped(old, passage);
  }
}

/** Build a passage's form. Each operation is kept as a field with an `op`, and its parts under that field's path. */
function passageForm(passage, typed, { left, problem, draw, save, later }) {
  const { earlierText } = kept(typed.key) ?? {};
  typed.about.earlierText = earlierText;
  const forms = passage.forms ?? [];
  const entries = Object.entries(typed.fields).flatMap(([path, { op }]) => {
    const form = forms.find((option) => option.op === op);
    return form ? [{ path, form, inputs: form.parts.map((part) => input(part, typed, `${path}.${part.name}`, form)) }] : [];
  });
  const choices = forms.map((form) => h("button", { type: "button", "data-key": form.op, onclick: () => add(form) }, h("kbd", form.key), " ", form.label));

  function add(form) {
    const path = `operation ${crypto.randomUUID()}`;
    // What is suggested is kept too, so that an edit on disk cannot change a part that was accepted.
    const suggested = form.parts.filter((part) => part.default).map((part) => [`${path}.${part.name}`, { label: partLabel(form, part), value: part.default }]);
    typed.update({ [path]: { op: form.op, value: "" }, ...Object.fromEntries(suggested) });
    const part = form.parts.find((one) => one.required && !one.default) ?? form.parts.find((one) => one.name === "text") ?? form.parts[0];
    draw((body) => body.querySelector(`[data-key="${path}.${part.name}"]`));
  }

  function remove(path) {
    typed.update(Object.fromEntries(Object.keys(typed.fields).filter((own) => own.startsWith(path)).map((own) => [own, null])));
    draw((body) => body.querySelector("[type=submit]"));
  }

  function onsubmit(event) {
    event.preventDefault();
    if (!forms.length) return later();
    save(entries.map(({ form: { op }, inputs }) =>
      Object.fromEntries([["op", op], ...inputs.map(({ name, control }) => [name, control.value.trim()]).filter(([, value]) => value)])));
  }

  const list = h("div.fields", entries.map(({ path, form: { label }, inputs }) => h("fieldset",
    h("legend", label),
    h("div.fields", inputs.map((field) => field.element)),
    h("button.quiet", { type: "button", "aria-label": `Remove: ${label}`, onclick: () => remove(path) }, "Remove"))));
  const submitLabel = forms.length ? (entries.length ? "Save" : "Nothing to file") : "Next";
  const form = h("form", { onsubmit }, h("div.buttons.choices", choices), list, problem.element,
    h("div.buttons",
      forms.length > 0 && h("button.quiet", { type: "button", "data-key": "later", onclick: later }, h("kbd", "l"), " Later"),
      h("button.primary", { type: "submit", "data-key": "save" }, submitLabel, " ", h("kbd", "Enter"))));

  /** Handle the shortcut keys. In a field a letter is text, so there it chooses an operation only with Alt. */
  function onkeydown(event) {
    const isTyping = event.target.matches("input, select");
    if (event.ctrlKey || event.metaKey || event.repeat || event.isComposing) return;
    const key = event.altKey ? event.code.replace("Key", "").toLowerCase() : event.key.toLowerCase();
    const chosen = forms.find((option) => option.key === key);
    if (key === "enter" && !event.target.matches("button, a")) form.requestSubmit();
    else if (isTyping && !event.altKey) return;
    else if (chosen) add(chosen);
    else if (key === "l") later();
    else return;
    event.preventDefault();
  }

  const element = h("div",
    h("p.muted", `${dayText(passage.date)} · `, noteLink(passage.path), left > 0 && ` · ${number(left)} left`),
    h("pre.text", passage.text),
    !passage.forms && h("p.notice", { role: "status" }, "This passage has been filed, rewritten or deleted meanwhile."),
    earlierText && h("p.notice", { role: "status" }, `The passage was edited after you began. Check that what you typed still fits. It read: ${earlierText}`),
    passage.question && h("p.notice", `Question for you: ${passage.question}`),
    form,
    forms.length > 0 && h("p.muted", "Press a letter to file it as that. While you type, Alt and a letter adds another."));
  return { element, onkeydown };
}

let lists = 0;

const partLabel = (form, part) => `${form.label}: ${part.label}`;

function input(part, typed, path, form) {
  const { name, label, required, options, hints } = part;
  const list = hints?.length > 0 && h("datalist", { id: `hints-${++lists}` }, hints.map((hint) => h("option", hint)));
  const control = options
    ? h("select", { required }, h("option", ""), options.map((option) => h("option", { value: option }, option)))
    : h("input", { type: name === "due" ? "date" : "text", required, list: list && list.id });
  typed.bind(path, partLabel(form, part), control);
  return { name, control, element: h("label", h("span", label.replace(", as YYYY-MM-DD", "")), control, list) };
}
