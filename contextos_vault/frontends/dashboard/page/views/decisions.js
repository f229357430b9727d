// Show what accepting a log's edits, upgrading or marking as private would do, and then do it.

import { dialog, perform } from "../actions.js";
import { h } from "../dom.js";
import { counted, dayText, disclosure, liveRegion, shortName, withCodeSpans } from "../parts.js";
import { diff, diffLines } from "./diff.js";

const SHOWN_MATCHES = 8;
const LONG_DAY = { day: "numeric", month: "long", year: "numeric" };

/** Open a dialog that shows a call's result. `draw` also gets a function that makes the confirming button. */
function openPreview(title, name, values, draw) {
  const confirm = (label, change, chosen) => h("div.buttons",
    h("button.primary", { type: "button", onclick: () => (box.close(), perform(change, chosen())) }, label),
    h("button.quiet", { type: "button", onclick: () => box.close() }, "Cancel"));
  const { element, refresh } = liveRegion(name, (data) => draw(data, confirm), () => values);
  const box = dialog(title, element);
  refresh();
}

export function openLogEdits(domain) {
  openPreview(`Edits to the log of ${domain}`, "log_edits", { domain }, ({ days, missing_count, seen }, confirm) => [
    days.map(({ day, is_known, is_removed, file }) => h("section.steps",
      h("h3", `${dayText(day, LONG_DAY)}: ${is_removed ? "removed" : "changed"}`),
      !is_known && h("p.muted", `This computer has no copy of the earlier text.${is_removed ? "" : " The entry now reads as follows."}`),
      (is_known || !is_removed) && diffLines(file))),
    missing_count > 0 && h("p", `Gone or reworded since ContextOS logged it: ${counted(missing_count, "line")}. Once you accept, it will not be brought back.`),
    days.length + missing_count > 0
      ? [h("p.muted", "Accepting leaves the log as it is now, and notes that in the change log. You can undo it."), confirm("Accept the edits", "seal", () => ({ domain, seen }))]
      : h("p", "This log has no edit to accept."),
  ]);
}

export function openUpgrade() {
  openPreview("Upgrade", "upgrade_preview", {}, ({ automatic, differing, problems }, confirm) => {
    const choices = differing.map(({ path }) => h("select", { "aria-label": `What to do with ${shortName(path)}` },
      h("option", { value: "" }, "Decide later, and put the new text in the archive"),
      h("option", { value: "keep" }, "Keep mine"),
      h("option", { value: "take" }, "Take the new text, and put mine in the archive")));
    const chosen = (value) => differing.filter((_, n) => choices[n].value === value).map(({ path }) => path);
    return [
      automatic.file_count > 0 && h("section.steps", h("h3", "Brought up to date, with your own edits kept"), diff(automatic, "upgrade", 0)),
      differing.length > 0 && h("section.steps", h("h3", "Yours differs, and the two cannot be merged"),
        differing.map((file, n) => h("div.folds",
          disclosure(`upgrade choice ${file.path}`, [h("b", shortName(file.path)), h("span.count", "− yours, + the new text")], () => diffLines(file)), choices[n]))),
      problems.map((problem) => h("p.notice", withCodeSpans(problem))),
      automatic.file_count + differing.length > 0
        ? [h("p.muted", "Nothing that you wrote is lost, and you can undo the upgrade."), confirm("Upgrade", "upgrade", () => ({ take: chosen("take"), keep: chosen("keep") }))]
        : h("p", "There is nothing to upgrade."),
    ];
  });
}

export function openMarkPrivate() {
  const { element, refresh } = liveRegion("markable", (paths) => {
    const list = h("div");
    const input = h("input", { type: "search", oninput: () => list.replaceChildren(...matchingRows(paths, input.value, choose)) });
    list.append(...matchingRows(paths, "", choose));
    queueMicrotask(() => input.focus());
    return [h("label", h("span", "Type part of the name of a note or a folder"), input), list];
  });
  const box = dialog("Mark as private", element);
  const choose = (path) => (box.close(), openPrivatePreview(path));
  refresh();
}

function matchingRows(paths, typed, choose) {
  const folded = (text) => text.normalize("NFC").toLowerCase();
  const words = folded(typed).split(/\s+/);
  const depth = (path) => path.replace(/\/$/, "").split("/").length;
  const found = paths.filter((path) => words.every((word) => folded(path).includes(word))).sort((a, b) => depth(a) - depth(b));
  return [
    h("ul.rows", found.slice(0, SHOWN_MATCHES).map((path) => h("li", h("p", path),
      h("div.buttons", h("button", { type: "button", "aria-label": `Choose: ${path}`, onclick: () => choose(path) }, path.endsWith("/") ? "Choose this folder" : "Choose this note"))))),
    h("p.muted", found.length > SHOWN_MATCHES ? `And ${found.length - SHOWN_MATCHES} more. Type more of the name.` : !found.length && "No note or folder has that name."),
  ];
}

function openPrivatePreview(path) {
  openPreview("Mark as private", "private_preview", { path }, ({ count, paths }, confirm) => [
    h("p", h("b", path), count ? `: ${counted(count, "file")} will become private.` : " is private already.", path.endsWith("/") && " Whatever you put in this folder later will be private too. If you rename or move the folder, mark it again."),
    count > 0 && h("pre.text", { tabindex: 0 }, paths.join("\n"), count > paths.length && `\nAnd ${count - paths.length} more`),
    h("p.muted", "ContextOS then keeps this from Claude, with the lines in other notes that name it as their source. What Claude has read in earlier conversations cannot be taken back."),
    confirm("Mark as private", "mark_private", () => ({ path })),
  ]);
}
