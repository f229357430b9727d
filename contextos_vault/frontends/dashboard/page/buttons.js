// Do what a button made by `pageButton` stands for: make its call, or open its place or form.

import { dialog, performOnce, showResult } from "./actions.js";
import { h } from "./dom.js";
import { problemNotice } from "./form.js";
import { announceChange, call } from "./server.js";
import { keep, keepInput } from "./typed.js";
import { openAddSource } from "./views/add-source.js";
import { openConflict } from "./views/conflict.js";
import { openLogEdits, openMarkPrivate, openUpgrade } from "./views/decisions.js";
import { openFiling } from "./views/filing.js";

const VIEW_OF_PLACE = { waiting: "today", findings: "health", confirm: "health", distillation: "changes", history: "changes" };
const DIALOGS = {
  filing: () => openFiling(),
  conflict: ({ path }) => openConflict(path),
  "log-edits": ({ domain }) => openLogEdits(domain),
  "add-source": openAddSource,
  "mark-private": openMarkPrivate,
  upgrade: openUpgrade,
};
const FORMS = {
  "set-up": {
    title: "Set up", name: "set_up", fields: { domain: "A domain to add, if you like" },
    about: "This adds what a ContextOS vault lacks, and overwrites nothing. If you have notes here, your folders are kept and only one is added. A domain is an area of your work, such as sales.",
  },
  "new-domain": { title: "Add a domain", name: "new_domain", fields: { name: "Its name" }, about: "A domain is an area of your work, such as sales." },
  "new-project": { title: "Add a project", name: "new_project", fields: { name: "Its name", domain: "Its domain" }, about: "A project is a station on its domain's line." },
  "add-missing": {
    title: "Add missing files", name: "set_up", fields: { domain: "A domain to add, if you like" },
    about: "This adds the folders and notes that this vault lacks, even those that you deleted, and overwrites nothing.",
  },
};

export function press({ button, event, spec }, goTo) {
  if (spec.call) return performOnce(button, event, spec.call, spec.values);
  button.closest("dialog")?.close();
  if (spec.opens in DIALOGS) return DIALOGS[spec.opens](spec);
  if (spec.opens in FORMS) return openForm(FORMS[spec.opens]);
  return goTo(VIEW_OF_PLACE[spec.opens], spec.opens);
}

/** Ask for the `fields` of the call `name`, and make it with them and the `given` values. */
export function openForm({ title, about, name, fields, given = {}, isLong = false }) {
  const keyOf = (field) => `form ${title} ${field}`;
  const inputs = Object.keys(fields).map((field) => [field, keepInput(keyOf(field), isLong ? h("textarea", { rows: 4 }) : h("input", { type: "text" }))]);
  const problem = problemNotice();
  const save = h("button.primary", { type: "submit" }, title);
  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaDisabled) return;
    save.ariaDisabled = "true";
    try {
      const result = await call(name, { ...given, ...Object.fromEntries(inputs.map(([field, input]) => [field, input.value.trim()])) });
      box.close();
      showResult(result);
      // A ritual whose step failed may not have stored its text.
      if (!result.is_warning) for (const [field] of inputs) keep(keyOf(field), null);
      announceChange();
    } catch (error) {
      problem.show(error.message);
    }
    save.ariaDisabled = null;
  }
  const box = dialog(title, h("p", about),
    h("form", { onsubmit }, inputs.map(([field, input]) => h("label", h("span", fields[field]), input)), problem.element, h("div.buttons", save)));
  inputs[0][1].focus();
}
