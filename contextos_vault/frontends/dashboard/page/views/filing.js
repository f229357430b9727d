// File unread passages one at a time. Every step has a key.

import { action, dialog, showResult, toast } from "../actions.js";
import { h } from "../dom.js";
import { badge, card, counted, dayText, disclosure, empty, noteLink, number, withCodeSpans } from "../parts.js";
import { announceChange, call } from "../server.js";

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

function hiddenText({ places, notes, seen }) {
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

export async function openFiling({ backlog = false } = {}) {
  const putOff = [];
  const body = h("div.filing", { tabindex: -1 });
  const box = dialog("File my notes", body);
  box.addEventListener("close", announceChange);

  async function showNext() {
    let passage;
    try {
      passage = await call("next_passage", { put_off: putOff, backlog });
    } catch (error) {
      toast(h("p", withCodeSpans(error.message)), { isWarning: true });
    }
    if (!passage) return box.close();
    const later = () => (putOff.push(passage.id), showNext());
    const { element, onkeydown } = passageForm(passage, showNext, later);
    body.replaceChildren(element);
    body.onkeydown = onkeydown;
    body.focus();
  }
  await showNext();
}

function passageForm(passage, next, later) {
  const entries = [];
  const list = h("div.fields");
  const problem = h("p.notice", { role: "alert", hidden: true });
  const save = h("button.primary", { type: "submit" });
  const relabel = () => save.replaceChildren(entries.length ? "Save" : "Nothing to file", " ", h("kbd", "Enter"));
  const choices = passage.forms.map((form) => h("button", { type: "button", onclick: () => add(form) }, h("kbd", form.key), " ", form.label));
  relabel();

  function add(form) {
    const inputs = form.parts.map(input);
    const entry = { op: form.op, inputs };
    const remove = h("button.quiet", { type: "button", "aria-label": `Remove: ${form.label}` }, "Remove");
    const element = h("fieldset", h("legend", form.label), h("div.fields", inputs.map((field) => field.element)), remove);
    remove.onclick = () => {
      entries.splice(entries.indexOf(entry), 1);
      element.remove();
      relabel();
      save.focus();
    };
    entries.push(entry);
    list.append(element);
    relabel();
    (inputs.find((field) => !field.control.value && field.control.required) ?? inputs.find((field) => field.name === "text") ?? inputs[0]).control.focus();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaDisabled) return;
    save.ariaDisabled = "true";
    const operations = entries.map(({ op, inputs }) =>
      Object.fromEntries([["op", op], ...inputs.map(({ name, control }) => [name, control.value.trim()]).filter(([, value]) => value)]));
    try {
      showResult(await call("file_passage", { passage: passage.id, operations }));
      await next();
    } catch (error) {
      problem.replaceChildren(...withCodeSpans(error.message));
      problem.hidden = false;
      save.ariaDisabled = null;
    }
  }

  const form = h("form", { onsubmit }, h("div.buttons.choices", choices), list, problem,
    h("div.buttons", h("button.quiet", { type: "button", onclick: later }, h("kbd", "l"), " Later"), save));

  /** Handle the shortcut keys. In a field a letter is text, so there it chooses an operation only with Alt. */
  function onkeydown(event) {
    const isTyping = event.target.matches("input, select");
    if (event.ctrlKey || event.metaKey || event.repeat || event.isComposing) return;
    const key = event.altKey ? event.code.replace("Key", "").toLowerCase() : event.key.toLowerCase();
    const chosen = passage.forms.find((option) => option.key === key);
    if (key === "enter" && !event.target.matches("button, a")) form.requestSubmit();
    else if (isTyping && !event.altKey) return;
    else if (chosen) add(chosen);
    else if (key === "l") later();
    else return;
    event.preventDefault();
  }

  const element = h("div",
    h("p.muted", `${dayText(passage.date)} · `, noteLink(passage.path), ` · ${number(passage.left)} left`),
    h("pre.text", passage.text),
    passage.question && h("p.notice", `Question for you: ${passage.question}`),
    form,
    h("p.muted", "Press a letter to file it as that. While you type, Alt and a letter adds another."));
  return { element, onkeydown };
}

let lists = 0;

function input({ name, label, required, options, hints, default: value = "" }) {
  const list = hints?.length > 0 && h("datalist", { id: `hints-${++lists}` }, hints.map((hint) => h("option", hint)));
  const control = options
    ? h("select", { required }, h("option", ""), options.map((option) => h("option", { value: option }, option)))
    : h("input", { type: name === "due" ? "date" : "text", required, list: list && list.id });
  control.value = value;
  return { name, control, element: h("label", h("span", label.replace(", as YYYY-MM-DD", "")), control, list) };
}
