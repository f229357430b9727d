// Show a ritual's question, with a form laid out from its JSON Schema.

import { dialog, showResult, toast } from "../actions.js";
import { h } from "../dom.js";
import { followWhileOpen, KeptForm, problemNotice } from "../form.js";
import { disclosure, withCodeSpans } from "../parts.js";
import { announceChange, call } from "../server.js";

const NOT_WAITING = "This question no longer waits: it was answered or skipped, or what it asked about has changed.";

/** Open a question's form. `key` is given for typed text that was kept, which is shown even if its question is gone. */
export async function openQuestion({ run, step, title, key = null }) {
  let question;
  try {
    question = await call("form", { run, step, key });
    if (!question && !key) throw new Error(NOT_WAITING);
  } catch (error) {
    return toast(h("p", withCodeSpans(error.message)), { isWarning: true });
  }
  const form = new KeptForm(key ?? question.key, { title, question: { run, step } });
  const body = h("div");
  const problem = problemNotice();
  const save = h("button.primary", { type: "submit", "data-key": "save" }, "Save the answer");
  let fields;
  let clashes = new Map();

  /** Draw the form for the question as it is now, with the note's edits merged into what was typed. */
  async function show(latest) {
    clashes = latest ? await mergeEdits(form, latest.schema) : new Map();
    question = latest;
    draw();
  }

  function draw() {
    form.draw(body, () => {
      if (!question) return h("p.notice", { role: "alert" }, NOT_WAITING);
      fields = group(question.schema, { form, clashes, draw, path: "", within: "" });
      return [
        h("p", withCodeSpans(withLabels(question.prompt, question.schema))),
        disclosure("material", "What to go by", () => h("pre.text", { tabindex: 0, "data-key": "material text" }, renderContext(question.context)), true),
        h("form", { onsubmit, onkeydown }, fields.element, problem.element, h("div.buttons", save)),
      ];
    });
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaDisabled) return;
    if (clashes.size) return problem.show("First choose between your text and the note's, above. Nothing was written.");
    const { schema } = question;
    const values = { run: question.run, step: question.step, answer: fields.value() ?? {} };
    const discardSaved = form.prepareDiscard();
    save.ariaDisabled = "true";
    problem.show("");
    try {
      showResult(await following.inTurn(() => call("answer", values)));
      discardSaved();
      box.close();
      announceChange();
    } catch (error) {
      problem.show(withLabels(error.message, schema, values.answer));
      following.refresh();
    }
    save.ariaDisabled = null;
  }

  try {
    await show(question);
  } catch (error) {
    return toast(h("p", withCodeSpans(error.message)), { isWarning: true });
  }
  const box = dialog(question?.title ?? title, body);
  const following = followWhileOpen(box, async () => {
    const latest = await call("form", { run, step, key: form.key });
    if (form.isOutdated || JSON.stringify(latest) !== JSON.stringify(question)) await show(latest);
  });
  const first = box.querySelector("form :is(textarea, input, select)");
  first?.focus({ preventScroll: true });
  if (first?.matches("textarea")) first.selectionStart = first.value.length;
}

/** Merge each edit of a note into the text that was typed over it. Return, by path, the edits that clash. */
async function mergeEdits(form, schema) {
  const clashes = new Map();
  for (const [path, { default: current }] of Object.entries(schema.properties)) {
    let field;
    while ((field = form.fields[path])?.base !== undefined && current !== undefined && field.base !== current) {
      const { merged, edits } = await call("merge_typed", { base: field.base, typed: field.value, current });
      if (form.fields[path]?.value !== field.value) continue; // more was typed meanwhile
      if (merged === null) {
        clashes.set(path, edits);
        break;
      }
      form.update({ [path]: merged === current ? null : { ...field, base: current, value: merged, isMerged: true } });
    }
  }
  return clashes;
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

const shortLabel = (schema) => schema.description.split(/[.,] /)[0];

/** Return a message with the form's labels in place of the schema's keys. */
function withLabels(message, schema, answer) {
  return message.replace(/; add a list of [^.]*/, "").replace(/`([\w.]+)`/g, (written, path) => {
    let [part, value, label, row] = [schema, answer];
    for (const name of path.split(".")) {
      value = value?.[part?.items ? name - 1 : name];
      row = part?.rows?.find(({ given }) => Object.entries(given).every(([key, own]) => value?.[key] === own)) ?? row;
      part = part?.items ?? part?.properties?.[name];
      if (!part) return written;
      if (part.description) label = `“${shortLabel(part)}”`;
    }
    if (part.rows) return "A choice for one row or more";
    return row ? `${label} of “${row.title}”` : (label ?? written);
  });
}

// Each builder gives an element, and a function for its value: undefined if nothing is filled in.
// `place` has the form, and the path under which the field's text is kept.
function field(schema, place) {
  if (schema.hidden) return { element: h("span"), value: () => schema.default };
  if (schema.readOnly) return leftToObsidian();
  if (schema.rows) return rows(schema, place);
  if (schema.items) return list(schema, place);
  return schema.properties ? group(schema, place) : single(schema, place);
}

const under = (place, name) => ({ ...place, path: place.path ? `${place.path}.${name}` : name });

const leftToObsidian = () => ({
  element: h("p.notice", "The note's text has a secret or a hidden sentence, which this page does not show. Edit it in Obsidian."),
  value: () => undefined,
});

function group(schema, place) {
  const parts = Object.entries(schema.properties).map(([name, partSchema]) => ({ name, partSchema, ...field(partSchema, under(place, name)) }));
  const valueOf = (name) => parts.find((part) => part.name === name).value();
  const applies = ({ partSchema }) => Object.entries(partSchema.onlyIf ?? {}).every(([other, allowed]) => allowed.includes(valueOf(other)));
  const showWhatApplies = () => parts.forEach((part) => (part.element.hidden = part.partSchema.hidden || !applies(part)));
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
function rows(schema, place) {
  const parts = schema.rows.map(({ title, key, given }) => {
    const properties = Object.fromEntries(Object.entries(schema.items.properties).filter(([name]) => !(name in given)));
    return { title, given, ...group({ ...schema.items, properties }, { ...under(place, key), within: `${title}: ` }) };
  });
  return {
    element: h("div.fields", parts.map((part) => h("fieldset", h("legend", part.title), part.element))),
    value() {
      const answered = parts.filter((part) => part.value()).map((part) => ({ ...part.given, ...part.value() }));
      return answered.length ? answered : undefined;
    },
  };
}

function list(schema, place) {
  const items = [];
  const add = h("button.quiet", { type: "button", "data-key": `add ${place.path}`, "aria-label": `Add: ${schema.description}` }, "+ Add");
  const element = h("fieldset", h("legend", schema.description), add);
  function grow() {
    items.push(field({ description: schema.description, ...schema.items }, under(place, items.length)));
    add.before(items.at(-1).element);
    add.hidden = items.length >= schema.maxItems;
    return items.at(-1).element;
  }
  add.addEventListener("click", () => grow().querySelector("textarea, input, select").focus());
  const typedCounts = Object.keys(place.form.fields)
    .filter((path) => path.startsWith(`${place.path}.`))
    .map((path) => parseInt(path.slice(place.path.length + 1)) + 1);
  const count = Math.max(schema.minItems || !schema.items.properties ? 1 : 0, ...typedCounts);
  while (items.length < Math.min(count, schema.maxItems)) grow();
  return {
    element,
    value() {
      const given = items.map((item) => item.value()).filter((value) => value !== undefined);
      return given.length ? given : undefined;
    },
  };
}

function single(schema, place) {
  const options = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  const name = (option) => (typeof option === "boolean" ? (option ? "Yes" : "No") : String(option));
  const input = options
    ? h("select", h("option", ""), options.map((option, n) => h("option", { value: name(option) }, schema.labels?.[n] ?? name(option))))
    : schema.maxLength > 500 ? h("textarea", { rows: schema.default ? 9 : 4 }, schema.default) : h("input", { type: schema.format === "date" ? "date" : "text" });
  place.form.bind(place.path, place.within + shortLabel(schema), input, schema.default);
  return {
    element: h("div.field", editNotice(schema, place), h("label", h("span", schema.description), input)),
    value() {
      if (options) return options[input.selectedIndex - 1];
      if (input.value === input.defaultValue) return undefined;
      return schema.default ? input.value : input.value.trim() || undefined; // a note's text can be emptied
    },
  };
}

/** Return what to say about an edit to the note whose text is being typed over, if there was one. */
function editNotice(schema, { form, clashes, draw, path }) {
  if (!clashes.has(path)) {
    return form.fields[path]?.isMerged && h("p.muted", { role: "status" }, "The note was edited meanwhile. The text below has that edit and yours.");
  }
  function choose(changes) {
    form.update(changes);
    clashes.delete(path);
    draw();
  }
  const keepMine = () => choose({ [path]: form.fields[path] && { ...form.fields[path], base: schema.default, isMerged: false } });
  const takeTheNotes = () => choose({ [path]: null, [`set aside ${Date.now()}`]: form.fields[path] });
  const tags = { added: "ins", removed: "del", same: "span" };
  return h("div.notice.clash", { role: "alert" },
    h("p", h("b", "The note was edited where you were typing. "), "This is its text now, with the edit marked. Your own is in the field below."),
    h("pre.text", { tabindex: 0 }, clashes.get(path).map(({ kind, text }) => h(text ? tags[kind] : "span", `${text}\n`))),
    h("div.buttons",
      h("button", { type: "button", onclick: takeTheNotes }, "Use the note's text, and set mine aside"),
      h("button", { type: "button", onclick: keepMine }, "Use my text in its place")));
}
