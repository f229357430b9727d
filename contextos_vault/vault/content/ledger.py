"""Record which lines of evidence have been taken, in notes, so that every synced copy knows.

There is one ledger for each domain and project, and one for what fits none. Two more hold the
passages that have been read, and the lines that a reader has filed. Each row links to a source, so
that Obsidian updates it when the source is renamed, and lists the codes of the lines taken from it.
A line whose result was lost, by its receipt in `receipts.py`, does not count as taken.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from itertools import groupby

from contextos_vault.errors import require_known_format
from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.fingerprints import (
    lines_code,
)
from contextos_vault.markdown.links import targets_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.content.items import Item
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.receipts import (
    Receipt,
    day_of_receipt,
    lost_results,
    oldest_kept,
    receipts_in,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 2

_DISTILLATION_LEDGER = re.compile(r".*/_taken-((?:domain|project)-.+|unrouted)\.md")
_WITH_RECEIPTS = re.compile(r"/_taken-(?:domain-|project-|unrouted|read)")
_ROW = re.compile(r"- ([0-9-]{10}) (.+?) `([\w .=]*)`\s*")
_QUESTION_ID = re.compile(r"^- \[.+ %% (\w+) %%\s*$", re.M)
_HEADER = """\
---
format: {format}
since: {since}
---
Fingerprints of what has been dealt with already. Leave this note as it is.

"""


def _codes_of_lines(
    index: PathIndex, notes: list[tuple[str, list[str]]]
) -> list[tuple[str, list[str]]]:
    """Return each path with the codes of its lines. This may run in a worker process."""
    codes = LineCodes(index)
    return [(path, [codes.of_line(path, line) for line in lines]) for path, lines in notes]


# A row as it is written: its day, its codes, and its line number (None in a conflict copy).
# It is a plain tuple because a ledger has thousands, and is read many times in one command.
_RawRow = tuple[str, str, int | None]


@dataclass
class _Row:
    """Holds the codes recorded for one source."""

    day: date | None
    codes: Counter[str] = field(default_factory=Counter)
    lines: list[int] = field(default_factory=list)  # in the ledger; a sync can leave several


class Ledger:
    """Records, for each source note, the lines that have been taken from it.

    Changes stay in memory until the caller writes `text()` to `path`. `since` is the first day that
    the ledger covers.
    """

    def __init__(self, snapshot: Snapshot, name: str, first_day: date) -> None:
        stem = f"{snapshot.layout.data}/Distilled/_taken-{name}"
        self._snapshot = snapshot
        self._resolver = snapshot.resolver
        self._codes = LineCodes(snapshot.index)
        self.path = snapshot.spelled(f"{stem}.md")
        blank = Note(self.path, _HEADER.format(format=FORMAT, since=first_day))
        self._note = snapshot.note_including_private(self.path) or blank
        version = self._note.properties.values.get("format")
        if isinstance(version, int):
            require_known_format(version, FORMAT, self._note.path)
        self.is_new = not snapshot.exists(self._note.path)
        self.since = self._note.properties.date("since") or first_day
        self._rows: dict[str, list[_RawRow]] = {}
        self._orphans: dict[str, list[_RawRow]] = {}  # rows whose link leads nowhere
        self._updates: dict[str, _Row] = {}
        self._needs_saving = False
        self.receipts: set[Receipt] = set()  # but for the lost ones
        self.lost: set[Receipt] = set()
        self._receipt_lines: dict[int, Receipt] = {}  # in the ledger's own note
        self._read_rows(self._note)
        for copy in snapshot.notes_including_private(Kind.CONFLICT):  # made by a sync tool
            if snapshot.index.copies[copy.path] == self.path:
                self._read_rows(copy)

    def take(self, items: Sequence[Item]) -> list[Item]:
        """Record these items, and return those of them, or those parts, that are new."""
        new_items: list[Item] = []
        by_source = sorted(items, key=lambda item: (item.note.path, item.day))
        for path, group in groupby(by_source, key=lambda item: item.note.path):
            note_items = list(group)
            codes = {
                number: item.code or self._codes.of(item.note, number)
                for item in note_items
                for number in item.lines
            }
            untaken = self.take_codes(path, note_items[0].day, codes)
            new_items += filter(None, (item.restricted_to(untaken) for item in note_items))
        return sorted(new_items, key=lambda item: (item.day, item.note.path, item.lines[0]))

    def take_codes(
        self, path: str, day: date, codes: Mapping[int, str], mark: str = ""
    ) -> set[int]:
        """Record a source's lines by their codes, and return the keys of the new ones.

        Among equal lines, the last count as new. `mark` is an extra word to store in the row.
        """
        row = self._row_of(path, day, codes.values())
        untaken, unmatched = self._codes.match(codes, row.codes)
        current = Counter(codes.values())
        if mark:
            current[mark] += 1
        current.update(unmatched)
        if path not in self._rows or current != row.codes:
            self._updates[path] = _Row(row.day, current, row.lines)
        if untaken:
            self._needs_saving = True
        return untaken

    def unknown_lines(self, note: Note, day: date, numbers: Iterable[int]) -> set[int]:
        """Return which of these lines of a note are new, without recording them."""
        codes = {number: self._codes.of(note, number) for number in numbers}
        return self.unknown_codes(note.path, day, codes)

    def unknown_codes(self, path: str, day: date, codes: Mapping[int, str]) -> set[int]:
        """Return the keys of the codes that the source's row lacks."""
        return self._codes.match(codes, self._row_of(path, day, codes.values()).codes)[0]

    def add_codes(self, path: str, day: date, codes: Mapping[int, str], keys: set[int]) -> None:
        """Record the codes with these keys. `codes` has all those of the source."""
        left_out = self.unknown_codes(path, day, codes) - keys
        self.take_codes(path, day, {key: codes[key] for key in codes if key not in left_out})

    def remove_codes(self, path: str, day: date, codes: Collection[str]) -> None:
        """Make the lines with these codes new again."""
        row = self._row_of(path, day, codes)
        kept = Counter({code: count for code, count in row.codes.items() if code not in codes})
        if kept != row.codes:
            self._updates[path] = _Row(row.day, kept, row.lines)
            self._needs_saving = True

    def add_lines(self, note: Note, day: date, numbers: set[int]) -> None:
        """Record only these lines of a note."""
        non_blank = (number for number, line in enumerate(note.lines) if line.strip())
        self.add_codes(note.path, day, {n: self._codes.of(note, n) for n in non_blank}, numbers)

    def has_taken(self, path: str, day: date, codes: str) -> bool:
        """Return whether a source's row surely has all these codes, which are joined by spaces.

        This is a quick test. False means only that the codes must be compared one by one.
        """
        raw_rows = self._rows.get(path, [])
        if len(raw_rows) == 1:
            [(_, stored_codes, _)] = raw_rows
            if stored_codes == codes and day >= self.since:
                return True
        seen = _merge_rows(raw_rows).codes if raw_rows else Counter()
        # Lines that differ only in where they link could be paired either way.
        is_unambiguous = len({code.partition(".")[0] for code in seen}) == len(seen)
        return is_unambiguous and Counter(codes.split()) <= seen

    def add_receipts(self, receipts: Iterable[Receipt]) -> None:
        """Record which lines the taken ones have led to."""
        if new := set(receipts) - self.receipts:
            self.receipts |= new
            self.lost -= new
            self._needs_saving = True

    def give_up(self, receipts: Collection[Receipt]) -> None:
        """Treat these receipts' results as lost, so that their lines are new again."""
        self.receipts.difference_update(receipts)
        self.lost.update(receipts)
        for receipt in receipts:
            rows = self._rows.get(receipt.source, [])
            rows[:] = [_without_codes(row, [receipt]) for row in rows]
            if rows:
                self._updates[receipt.source] = _merge_rows(rows)
                self._needs_saving = True

    def absorb_copies(self) -> None:
        """Have `text()` include all that only a conflict copy of the ledger holds."""
        for path, rows in self._rows.items():
            if any(line is None for _, _, line in rows):
                self._updates.setdefault(path, _merge_rows(rows))
                self._needs_saving = True

    def has_mark(self, path: str, mark: str) -> bool:
        """Return whether a source's row was stored with this mark."""
        return any(f" {mark} " in f" {codes} " for _, codes, _ in self._rows.get(path, ()))

    def text(self) -> str:
        """Return the text of the ledger's note, with all that has been recorded."""
        if not self._needs_saving:
            return self._note.text
        splice = Splice(self._note.text)
        for path, row in self._updates.items():
            link = self._resolver.short_link_to(path)
            text = f"- {row.day} {link} `{' '.join(row.codes.elements())}`"
            splice.remove(row.lines)
            if row.codes:
                splice.insert(row.lines[0] if row.lines else len(self._note.lines), [text])
        self._write_receipts(splice)
        return splice.text()

    def _write_receipts(self, splice: Splice) -> None:
        """Add the new receipts, and remove the old ones.

        A lost one stays until its source's row is written again, since it voids a code there.
        """
        oldest = oldest_kept(self._snapshot.today)
        for number, line in enumerate(self._note.lines):
            receipt = self._receipt_lines.get(number)
            if receipt and receipt in self.lost:
                if receipt.source in self._updates:
                    splice.remove([number])
            elif (day := day_of_receipt(line)) and day < oldest:
                splice.remove([number])
        new = sorted(self.receipts.difference(self._receipt_lines.values()))
        if lines := [receipt.line(self._snapshot) for receipt in new if receipt.day >= oldest]:
            splice.insert(len(self._note.lines), lines)

    def _read_rows(self, ledger: Note) -> None:
        """Load the rows of the ledger's note, or of a conflict copy of it."""
        is_original = ledger is self._note
        receipts = receipts_in(self._snapshot, ledger)
        lost = lost_results(self._snapshot, receipts.values())
        self.lost |= lost
        self.receipts |= set(receipts.values()) - lost
        if is_original:
            self._receipt_lines = receipts
        for number, line in enumerate(ledger.lines):
            if row := _parse_row(line):
                day, target, codes = row
                path = self._resolver.resolve(target, ledger.path)
                rows = self._rows if path else self._orphans
                raw_row = day, codes, number if is_original else None
                if lost:
                    raw_row = _without_codes(raw_row, [r for r in lost if r.source == path])
                rows.setdefault(path or target, []).append(raw_row)

    def _row_of(self, path: str, day: date, codes: Iterable[str]) -> _Row:
        """Return a source's row, or else an empty one.

        If the source was renamed without updating links, its row is recognised by its codes.
        """
        if path in self._rows:
            return _merge_rows(self._rows[path])
        present = set(codes)
        for row in self._orphan_rows:
            shared = len(present & set(row.codes))
            if 2 * shared >= len(row.codes) and shared >= (1 if row.day == day else 2):
                return row
        return _Row(day)

    @cached_property
    def _orphan_rows(self) -> list[_Row]:
        return list(map(_merge_rows, self._orphans.values()))


def ledger_notes(snapshot: Snapshot) -> dict[str, Note]:
    """Return the notes of the ledgers that distillation keeps, by name, private ones included."""
    notes = {}
    for path in snapshot.paths_of(Kind.GENERATED):
        match = _DISTILLATION_LEDGER.fullmatch(path)
        if match and (note := snapshot.note_including_private(path)):
            notes[match[1]] = note
    return notes


def ledger_at(snapshot: Snapshot, path: str) -> Ledger | None:
    """Return the ledger that is kept in the note at this path, if one is."""
    prefix = f"{snapshot.layout.data}/Distilled/_taken-"
    name = path.removeprefix(prefix).removesuffix(".md")
    return Ledger(snapshot, name, snapshot.today) if path.startswith(prefix) else None


def notes_with_receipts(snapshot: Snapshot) -> list[Note]:
    """Return the notes of the ledgers that hold receipts, and their conflict copies."""
    paths = snapshot.paths_of(Kind.GENERATED, Kind.CONFLICT)
    notes = (snapshot.note_including_private(path) for path in paths if _WITH_RECEIPTS.search(path))
    return [note for note in notes if note]


def ledger_start_days(snapshot: Snapshot) -> list[date]:
    """Return the `since` date of each of distillation's ledgers."""
    days = (note.properties.date("since") for note in ledger_notes(snapshot).values())
    return [day for day in days if day]


def asked_passage_ids(snapshot: Snapshot) -> list[str]:
    """Return the ids of the passages that the user has been asked about, even in private."""
    note = snapshot.note_including_private(snapshot.layout.questions)
    return _QUESTION_ID.findall("\n".join(note.lines)) if note else []


@lru_cache(maxsize=20_000)  # one change reads a ledger many times, with few rows changed
def _parse_row(line: str) -> tuple[str, str, str] | None:
    """Return a row's day, link target and codes."""
    match = _ROW.fullmatch(line)
    targets = targets_in(match[2]) if match else None
    return (match[1], targets[0], match[3]) if match and targets else None


def _without_codes(row: _RawRow, receipts: Iterable[Receipt]) -> _RawRow:
    """Return a row without the codes of the lines that these receipts are for."""
    day, codes, line = row
    void = {code for receipt in receipts for code in receipt.codes}
    return day, " ".join(c for c in codes.split() if c.partition(".")[0] not in void), line


def _merge_rows(raw_rows: Sequence[_RawRow]) -> _Row:
    """Combine the rows of one source, of which a sync can leave several."""
    row = _Row(date_value(raw_rows[0][0]))
    for _, codes, line in raw_rows:
        row.codes |= Counter(codes.split())
        if line is not None:
            row.lines.append(line)
    return row


class Baseline:
    """Records what the journals and meeting notes held when the vault was first distilled.

    Text from before a domain's first window is not evidence, but a line added to an old note is.
    The baseline tells the two apart, and spares parsing an old note that has not changed.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.ledger = Ledger(snapshot, "before", snapshot.today)
        self._index = snapshot.index
        self._added: dict[Note, set[int]] = {}
        self.is_new = self.ledger.is_new

    def record_once(self, sources: Sequence[tuple[Note, date]]) -> None:
        """Record the lines of these notes, each with its day, unless a baseline exists already."""
        if not self.is_new:
            return
        lines = [(note.path, [note.lines[n] for n in _body_lines(note)]) for note, _ in sources]
        codes = dict(parallel_map(_codes_of_lines, self._index, lines))
        for note, day in sources:
            mark = f"={lines_code(note.lines)}"
            self.ledger.take_codes(note.path, day, dict(enumerate(codes[note.path])), mark)

    def is_unchanged(self, note: Note) -> bool:
        """Return whether a note has the same lines as at the first distillation."""
        return self.had_lines_code(note.path, lines_code(note.lines))

    def had_lines_code(self, path: str, code_of_lines: str) -> bool:
        """Return whether a note had this `lines_code` at the first distillation."""
        return self.ledger.has_mark(path, f"={code_of_lines}")

    def has_lines(self, snapshot: Snapshot, path: str, day: date, lines: Sequence[int]) -> bool:
        """Return whether these lines of an old note were there at the first distillation."""
        if self.is_new or self.had_lines_code(path, snapshot.metadata[path].lines_code):
            return True
        if snapshot.kind(path) is Kind.OTHER:  # no distillation reads it, so none has recorded it
            return True
        note = snapshot.note_including_private(path)
        return note is None or self._added_to(note, day).isdisjoint(lines)

    def part_in_window(self, item: Item, since: date) -> Item | None:
        """Return the part of an item that is evidence for a window that opens on `since`."""
        if item.day >= since and item.is_dated:
            return item
        if self.is_new:
            return None
        return item.restricted_to(self._added_to(item.note, item.day))

    def _added_to(self, note: Note, day: date) -> set[int]:
        """Return the lines of a note that were added after the first distillation."""
        if note not in self._added:
            self._added[note] = self.ledger.unknown_lines(note, day, _body_lines(note))
        return self._added[note]


def _body_lines(note: Note) -> list[int]:
    """Return the numbers of the non-blank lines below a note's properties."""
    return [n for n in range(note.properties.end, len(note.lines)) if note.lines[n].strip()]
