// Draw the Changes view.

import { action, dialog, perform } from "../actions.js";
import { h, redraw } from "../dom.js";
import { addDomain, badge, card, counted, disclosure, empty, heading, liveRegion, number, place, renderSpans, shortName } from "../parts.js";
import { viewState } from "../state.js";
import { diff } from "./diff.js";

const PAGE = 30;

export function changesView() {
  const regions = [liveRegion("pending", (data) => place("distillation", pending(data))), liveRegion("history", (data) => place("history", history(data)))];
  return {
    element: h("div", heading("Changes", "What is about to change, and a way back from what did."), h("div.columns", regions.map((region) => region.element))),
    refresh: () => Promise.all(regions.toReversed().map((region) => region.refresh())), // the quick one first
  };
}

function pending(data) {
  const title = "Pending distillation";
  if (!data.has_domains) {
    return card(title, null, empty("Nothing to distil into", "Distillation brings each domain's context up to date, and there is no domain yet.", addDomain(data.is_set_up)));
  }
  const report = () => h("ul.report", data.report.map((line) => h(line.is_detail ? "li.detail" : "li", renderSpans(line.spans))));
  if (!data.files.length) {
    return card(title, null, empty("All distilled", "Nothing new waits to reach a context or a log."), disclosure("standing", "How each domain stands", report));
  }
  return card(title, action("Apply", "distill", { seen: data.seen }, { class: "primary" }),
    h("p.muted", `Nothing is written until you apply it. It would change ${counted(data.file_count, "file")}, as one step that can be undone.`),
    h("div.folds", disclosure("report", h("b", "Summary"), report, true)), diff(data, "pending", 2));
}

function history({ changes }) {
  const list = h("div");
  const state = viewState("history", { most: PAGE });
  function show(most) {
    state.most = most;
    redraw(list,
      h("ul.rows", changes.slice(0, most).map(entry)),
      changes.length > most && h("button", { type: "button", "data-key": "earlier", onclick: () => show(most * 4) }, `Show earlier (${number(changes.length - most)} left)`));
  }
  show(state.most);
  return card("History", h("span.muted", "On this computer"),
    changes.length ? list : empty("No changes yet", "Each change that the toolkit makes is listed here for 90 days, with its diff and a way back."));
}

function entry(change) {
  const { id, title, paths, file_count, state, built_on_by, shared } = change;
  const when = new Date(change.time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const files = paths.map(shortName).join(", ") + (file_count > paths.length ? ` and ${number(file_count - paths.length)} more` : "");
  const button = (label, kind) => h(kind, { type: "button", "data-key": `${label} ${id}`, "aria-label": `${label} change ${id}, ${title}`, onclick: () => showChange(change, label === "Undo") }, label);
  return h("li", { class: state !== "stands" && "past" },
    h("div", h("p", h("span.muted", `#${id} `), h("b", title), " ", state === "undone" && badge("undone")),
      h("p.muted", `${when} · ${files || "only a ritual's record"}`),
      built_on_by && h("p.muted", `To undo it, first undo #${built_on_by}, which changed ${shared.endsWith(".md") ? shortName(shared) : "the same record"} too.`)),
    h("div.buttons", button("Diff", "button.quiet"), state === "stands" && !built_on_by && button("Undo", "button")));
}

function showChange({ id, title }, isToUndo) {
  const { element, refresh } = liveRegion("change", (data) => (data.files.length ? diff(data, `past ${id}`, 3) : empty("No note changed", "It changed only a ritual's record.")), () => ({ number: id }));
  const onclick = () => {
    box.close();
    perform("undo", { number: id });
  };
  const asking = isToUndo && h("div.asking", h("p", "Undoing takes back all that is shown below."), h("button.primary", { type: "button", onclick }, "Undo this change"));
  const box = dialog(`Change ${id}: ${title}`, asking, element);
  refresh();
}
