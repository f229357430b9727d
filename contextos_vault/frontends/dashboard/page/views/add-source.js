// Add a source: find its file or paste its address, see how it is read, and then confirm.

import { dialog, showResult } from "../actions.js";
import { h } from "../dom.js";
import { problemNotice } from "../form.js";
import { dayText, liveRegion, number, withCodeSpans } from "../parts.js";
import { announceChange, call } from "../server.js";

const COLUMNS = { title: "the task's title", status: "its status", due: "its due date", assignee: "who does it", completed: "when it was finished" };

export function openAddSource() {
  const body = h("div");
  const box = dialog("Add a source", body);
  const check = (place) => body.replaceChildren(checking(place, () => body.replaceChildren(chooser), () => box.close()));
  const chooser = choosing(check);
  body.append(chooser);
}

function choosing(check) {
  // What is typed here is not kept, since a calendar's address is a secret.
  const input = h("input", { type: "text", autocomplete: "off", required: true });
  let folder = "";
  const open = (path) => ((folder = path), refresh());
  const { element, refresh } = liveRegion("exports", (data) => listing(data, open, check), () => ({ folder }));
  refresh();
  return h("div.steps",
    h("form", { onsubmit: (event) => (event.preventDefault(), check(input.value)) },
      h("label", h("span", "Paste a calendar's address, or an export's full path"), input),
      h("div.buttons", h("button", { type: "submit" }, "Next"))),
    h("h3", "Or choose an export on this computer"), element);
}

function listing({ folder, parent, places, files, count, problems }, open, check) {
  const button = (label, kind, name, onclick) => h(kind, { type: "button", "aria-label": name && `${label}: ${name}`, onclick }, label);
  const tab = ({ name, path }) => h("button.quiet", { type: "button", "aria-pressed": String(path === folder), onclick: () => open(path) }, name);
  return h("div.steps",
    h("div.buttons", [{ name: "Likely exports", path: "" }, ...places].map(tab)),
    folder && h("p.muted", folder, " ", parent !== folder && button("Up", "button.inline", null, () => open(parent))) || null,
    problems.map((problem) => h("p.notice", problem)),
    files.length
      ? h("ul.rows.found", files.map(({ name, path, within, is_folder, day }) => h("li",
        h("div", h("p", name), h("p.muted", `${is_folder ? "Folder, " : ""}${dayText(day, { dateStyle: "medium" })}${folder ? "" : `, in ${within}`}`)),
        h("div.buttons", is_folder && button("Open", "button.quiet", name, () => open(path)), button("Choose", "button", name, () => check(path))))))
      : h("p.muted", folder ? "Nothing here looks like an export." : "Nothing in Downloads, Desktop or Documents looks like an export. Open a folder above to look further."),
    count > files.length && h("p.muted", `And ${number(count - files.length)} older ones, not shown.`));
}

/** Return the step that reads the source on trial, again after each choice, and adds it. */
function checking(place, back, close) {
  const options = { bodies: false, columns: {}, done_statuses: "", date_order: "" };
  const choices = h("div.fields");
  const problem = problemNotice();
  const add = h("button.primary", { type: "button", hidden: true, onclick: save }, "Add this source");
  const { element, refresh } = liveRegion("source_preview", (data) => {
    if (!choices.children.length) choices.append(...choicesFor(data, options, refresh));
    add.hidden = Boolean(data.problem);
    return data.problem ? h("p.notice", { role: "alert" }, withCodeSpans(data.problem)) : h("div.steps", data.lines.map((line) => h("p", withCodeSpans(line))));
  }, () => ({ place, options }));
  async function save() {
    if (add.ariaDisabled) return;
    add.ariaDisabled = "true";
    try {
      const result = await call("add_source", { place, options });
      close();
      showResult(result);
      announceChange();
    } catch (error) {
      problem.show(error.message);
    }
    add.ariaDisabled = null;
  }
  refresh();
  return h("div.steps", element, choices, problem.element, h("div.buttons", add, h("button.quiet", { type: "button", onclick: back }, "Back")));
}

function choicesFor({ kind, headers }, options, refresh) {
  const setting = (values, key) => ({ target }) => ((values[key] = target.type === "checkbox" ? target.checked : target.value), refresh());
  const select = (label, onchange, entries) => h("label", h("span", label),
    h("select", { onchange, "aria-label": label }, h("option", { value: "" }, "Work it out"), entries.map(([value, text]) => h("option", { value }, text))));
  if (kind === "mail") return [h("label.tick", h("input", { type: "checkbox", onchange: setting(options, "bodies") }), "Read the text of each mail too, and not only its subject")];
  if (kind !== "tracker") return [];
  return [
    h("div.choices",
      Object.entries(COLUMNS).map(([field, meaning]) => select(`Column for ${meaning}`, setting(options.columns, field), headers.map((header) => [header, header]))),
      select("Order of dates", setting(options, "date_order"), [["dmy", "03/04 is 3 April"], ["mdy", "03/04 is March 4"]])),
    h("label", h("span", "Statuses that mean finished, with commas between them"), h("input", { type: "text", onchange: setting(options, "done_statuses") })),
  ];
}
