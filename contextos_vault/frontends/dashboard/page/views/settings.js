// Draw the Settings view: what only the owner may change.

import { action, confirmFirst, dialog } from "../actions.js";
import { h } from "../dom.js";
import { badge, card, counted, heading, liveRegion, noteLink, number, pageButton, withCodeSpans } from "../parts.js";
import { hiddenText } from "./filing.js";

export function settingsView() {
  const { element, refresh } = liveRegion("settings", (data) => [
    decisions(data),
    h("div.columns.even", sources(data), privacy(data.private)),
    upkeep(data),
  ]);
  return { element: h("div", heading("Settings", "Sources, privacy, and what only you may decide."), element), refresh };
}

const row = (title, detail, ...buttons) => h("li", h("div", h("p", title), detail && h("p.muted", detail)), h("div.buttons", buttons));
const opener = (label, kind, name, onclick) => h(kind, { type: "button", "aria-label": `${label}: ${name}`, onclick }, label);

function decisions({ logs, hidden, upgrade, is_set_up }) {
  const rows = [
    ...logs.map(({ domain, path }) => row([noteLink(path), " was edited after it was written."], "A log is a record, so an edit is flagged until you accept it or put the text back.",
      pageButton({ label: "Accept the edits", opens: "log-edits", domain }, { "aria-label": `Accept the edits: ${domain}` }))),
    hidden && row("Claude has hidden text that you asked it to forget.", `It is still in your files, in ${counted(hidden.places.length, "place")}.`,
      h("button", { type: "button", onclick: () => openForgetting(hidden) }, "Finish forgetting")),
    upgrade.automatic + upgrade.differing > 0 && row("This version has newer templates or ritual notes.", upgradeCounts(upgrade), pageButton({ label: "Upgrade", opens: "upgrade" })),
    is_set_up && upgrade.problem && row("The vault cannot be upgraded.", withCodeSpans(upgrade.problem)),
  ].filter(Boolean);
  return card("For you to decide", rows.length > 0 && badge(number(rows.length), "warn"),
    rows.length ? h("ul.rows", rows) : h("p.muted", "No edited log, forgetting or upgrade is waiting."));
}

function upgradeCounts({ automatic, differing }) {
  return [automatic && `${counted(automatic, "file")} can be brought up to date.`, differing && `You must decide on ${counted(differing, "file")}.`].filter(Boolean).join(" ");
}

function openForgetting(hidden) {
  const body = h("div.steps", { onclick: ({ target }) => target.matches("button") && box.close() }, hiddenText(hidden));
  const box = dialog("Finish forgetting", body);
}

function sources({ sources, source_problems }) {
  const remove = (name, where) => confirmFirst("Remove", `The rituals will no longer read “${name}”. ${where} itself is not touched.`, "remove_source", { name });
  return card("Sources", pageButton({ label: "Add a source", opens: "add-source" }),
    h("p.muted", "A source is a calendar, or an export of mail, chat or a tracker. The rituals read it, and Claude sees what they report."),
    source_problems.map((problem) => h("p.notice", withCodeSpans(problem))),
    sources.length > 0 && h("ul.rows", sources.map(({ name, kind, where, in_vault, from_host }) =>
      row([h("b", name), " ", kind && kind !== name && badge(kind), " ", !in_vault && badge("this computer only")], where,
        from_host ? h("span.muted", "From the extension's or plugin's settings") : opener("Remove", "button.quiet", name, () => remove(name, where))))));
}

function privacy({ count, entries, notes, note_count }) {
  const unmark = (path, is_entry) => opener("Stop being private", "button.quiet", path,
    () => confirmFirst("Stop being private", `Claude will be able to read ${path}, unless something else keeps it private.`, "unmark_private", { path, is_entry }));
  return card("Private notes", pageButton({ label: "Mark as private", opens: "mark-private" }),
    h("p.muted", `ContextOS never gives a private note to Claude. This vault has ${counted(count, "private note")}, counting those that follow another, as a log follows its context.`),
    entries.length + notes.length > 0 && h("ul.rows",
      entries.map(({ entry, count, is_lost }) => row([h("b", entry), " ", is_lost && badge("not found", "warn")],
        is_lost ? "If you renamed or moved it, Claude can read it now. Mark it as private again. “Stop being private” then clears this old name." : `It covers ${counted(count, "file")}.`, unmark(entry, true))),
      notes.map((path) => row(noteLink(path), path, unmark(path, false)))),
    note_count > notes.length && h("p.muted", `And ${counted(note_count - notes.length, "more note")} with a mark of its own.`));
}

function upkeep({ is_set_up }) {
  return card("Upkeep", null, h("ul.rows",
    is_set_up
      ? [row("Bring back the toolkit's own notes that are missing.", "Nothing is overwritten.", pageButton({ label: "Add missing files", opens: "add-missing" })),
        row("Start a new area of your work.", null, pageButton({ label: "Add a domain", opens: "new-domain" }))]
      : row("This folder is not set up as a ContextOS vault.", "This keeps any folders of your own, and overwrites nothing. To choose how they are used, ask Claude to set it up instead.", pageButton({ label: "Set up", opens: "set-up" })),
    row("Prepare the search.", "If search by meaning is installed, this downloads its model the first time. It can take minutes.", action("Build the index", "build_index")),
    row("See what is wrong in your notes, and make the safe fixes.", null, pageButton({ label: "Findings", opens: "findings" })),
    row("Take back a past change.", null, pageButton({ label: "Changes", opens: "history" }))));
}
