// Draw the diff of a change.

import { h } from "../dom.js";
import { badge, counted, disclosure, shortName } from "../parts.js";

const KINDS = { "+": "ins", "-": "del", "@": "div.gap" };

/** Return each file's changed lines. The first `opened` files are unfolded. */
export function diff({ files, file_count }, key, opened) {
  const fold = (file, isOpen) => disclosure(`${key} ${file.path}`,
    [
      h("b", { title: file.path }, shortName(file.path)),
      file.kind !== "changed" && badge(file.kind),
      file.is_private ? badge("private") : h("span.count", h("span.added", `+${file.added}`), " ", h("span.removed", `−${file.removed}`)),
    ],
    () => diffLines(file), isOpen);
  const records = files.filter((file) => file.is_record);
  return h("div.folds",
    files.filter((file) => !file.is_record).map((file, n) => fold(file, n < opened)),
    records.length > 0 && disclosure(`${key} records`, h("span.muted", `${counted(records.length, "record")} of which lines have been distilled`),
      () => h("div.folds", records.map((file) => fold(file, false)))),
    file_count > files.length && h("p.muted", `And ${counted(file_count - files.length, "more file")}, not shown.`));
}

export function diffLines({ path, lines, line_count, is_private }) {
  if (is_private) return h("p.muted", "This note is private, so its text is not shown.");
  const rows = lines.map((line) => h(KINDS[line[0]] ?? "div", line[0] === "@" ? `line ${Math.max(line.match(/\+(\d+)/)[1], 1)}` : line));
  return h("div", h("p.muted", path), h("div.diff", { "data-key": "lines" }, rows), line_count > lines.length && h("p.muted", `And ${counted(line_count - lines.length, "more line")}, not shown.`));
}
