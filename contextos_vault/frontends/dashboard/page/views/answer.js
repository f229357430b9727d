// Show a ritual's question, with a form laid out from its JSON Schema.

import { dialog, showResult, toast } from "../actions.js";
import { h } from "../dom.js";
import { disclosure, withCodeSpans } from "../parts.js";
import { announceChange, call } from "../server.js";

const drafts = new Map(); // what was typed outlives a dialog that is closed by mistake

export async function openQuestion({ run, step, title }) {
  let question;
  try {
    question = await call("question", { run, step });
  } catch (error) {
    return toast(h("p", withCodeSpans(error.message)), { isWarning: true });
  }
  const key = JSON.stringify([run, step, question.schema]);
  if (!drafts.has(key)) drafts.set(key, group(question.schema));
  const fields = drafts.get(key);
  const problem = h("p.notice", { role: "alert", hidden: true });
  const save = h("button.primary", { type: "submit" }, "Save the answer");
  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaDisabled) return;
    save.ariaDisabled = "true";
    try {
      showResult(await call("answer", { run, step, answer: fields.value() ?? {} }));
      drafts.delete(key);
      box.close();
      announceChange();
    } catch (error) {
      problem.replaceChildren(...withCodeSpans(withLabels(error.message, question.schema)));
      problem.hidden = false;
      problem.scrollIntoView({ block: "nearest" });
    }
    save.ariaDisabled = null;
  }
  const box = dialog(title,
    h("p", withCodeSpans(question.prompt)),
    disclosure("material", "What to go by", () => h("pre.text", { tabindex: 0 }, renderContext(question.context)), true),
    h("form", { onsubmit, onkeydown }, fields.element, problem, h("div.buttons", save)));
  const first = box.querySelector("form :is(textarea, input, select)");
  first?.focus({ preventScroll: true });
  if (first?.matches("textarea")) first.selectionStart = first.value.length;
}

/** Keep Enter from sending the whole answer while its later parts are still empty. */
function onkeydown(event) {
  if (event.key === "Enter" && event.target.matches("input, select") && !event.isComposing) event.preventDefault();
}

/** Return a question's context without the marks that are there for a model. */
function renderContext(text) {
  return text.split(/(?<=\n)/).map((line) =>
    line.startsWith("=== ") ? h("b", line.slice(4).replace(/ \(quoted material.*\)/, "")) : line.replace(/^> /, ""));
}

/** Return a refusal with the form's labels in place of the schema's keys. */
function withLabels(message, schema) {
  return message.replace(/; add a list of [^.]*/, "").replace(/`([\w.]+)`/g, (written, path) => {
    const part = path.split(".").reduce((outer, key) => outer?.items ?? outer?.properties?.[key], schema);
    if (part?.rows) return "A choice for one row or more";
    return part?.description ? `“${part.description.split(/[.,] /)[0]}”` : written;
  });
}

// Each builder gives an element, and a function for its value: undefined if nothing is filled in.
const field = (schema) => (schema.readOnly ? leftToObsidian : schema.rows ? rows : schema.items ? list : schema.properties ? group : single)(schema);

const leftToObsidian = () => ({
  element: h("p.notice", "The note's text has tables, tasks or other parts that this form could spoil. Edit it in Obsidian."),
  value: () => undefined,
});

function group(schema) {
  const parts = Object.entries(schema.properties).map(([name, partSchema]) => ({ name, partSchema, ...field(partSchema) }));
  const valueOf = (name) => parts.find((part) => part.name === name).value();
  const applies = ({ partSchema }) => Object.entries(partSchema.onlyIf ?? {}).every(([other, allowed]) => allowed.includes(valueOf(other)));
  const showWhatApplies = () => parts.forEach((part) => (part.element.hidden = !applies(part)));
  showWhatApplies();
  return {
    element: h("div.fields", { onchange: showWhatApplies }, parts.map((part) => part.element)),
    value() {
      const given = parts.filter(applies).map((part) => [part.name, part.value()]).filter(([, value]) => value !== undefined);
      const lists = parts.filter((part) => part.partSchema.items && schema.required.includes(part.name));
      return given.length ? Object.fromEntries([...lists.map((part) => [part.name, []]), ...given]) : undefined;
    },
  };
}

/** Build a list whose entries are known. An entry that is left alone is no part of the answer. */
function rows(schema) {
  const parts = schema.rows.map(({ title, given }) => {
    const properties = Object.fromEntries(Object.entries(schema.items.properties).filter(([name]) => !(name in given)));
    return { title, given, ...group({ ...schema.items, properties }) };
  });
  return {
    element: h("div.fields", parts.map((part) => h("fieldset", h("legend", part.title), part.element))),
    value() {
      const answered = parts.filter((part) => part.value()).map((part) => ({ ...part.given, ...part.value() }));
      return answered.length ? answered : undefined;
    },
  };
}

function list(schema) {
  const items = [];
  const add = h("button.quiet", { type: "button", "aria-label": `Add: ${schema.description}` }, "+ Add");
  const element = h("fieldset", h("legend", schema.description), add);
  function grow() {
    items.push(field({ description: schema.description, ...schema.items }));
    add.before(items.at(-1).element);
    add.hidden = items.length >= schema.maxItems;
    return items.at(-1).element;
  }
  add.addEventListener("click", () => grow().querySelector("textarea, input, select").focus());
  if (schema.minItems || !schema.items.properties) grow();
  return {
    element,
    value() {
      const given = items.map((item) => item.value()).filter((value) => value !== undefined);
      return given.length ? given : undefined;
    },
  };
}

function single(schema) {
  const options = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  const label = (option) => (typeof option === "boolean" ? (option ? "Yes" : "No") : String(option));
  const input = options
    ? h("select", h("option", ""), options.map((option) => h("option", label(option))))
    : schema.maxLength > 500 ? h("textarea", { rows: schema.default ? 9 : 4 }, schema.default) : h("input", { type: schema.format === "date" ? "date" : "text" });
  return {
    element: h("label", h("span", schema.description), input),
    value: () => (options ? options[input.selectedIndex - 1] : (input.value !== input.defaultValue && input.value.trim()) || undefined),
  };
}
