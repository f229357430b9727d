"""Which lines of evidence have been taken, kept in a note so that every synced copy knows.

There is one ledger for each domain and project, and one for what fits none. Two more hold the
passages that have been read, and the lines that a reader has filed. Each row links to a source, so
Obsidian keeps it right through a rename, and lists the codes of the lines taken from it.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from itertools import groupby

from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.fingerprints import (
    fingerprint,
    lines_code,
    path_code,
    without_destinations,
)
from contextos_vault.markdown.links import targets_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.content.items import Item
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

# Telling whether a line is one seen before, even when Obsidian has renamed a link in it.
# A line's code is its fingerprint. If it links to notes, there follow, after dots, the fingerprint
# of the line without its links and a digest of each linked note's path.


class LineCodes:
    def __init__(self, index: PathIndex) -> None:
        self._index = index

    def of(self, note: Note, number: int) -> str:
        return self.of_line(note.path, note.lines[number])

    def of_line(self, source: str, line: str) -> str:
        if "[" not in line:
            return fingerprint(line)
        paths = (self._index.resolver.resolve(target, source) for target in targets_in(line))
        files = [path_code(path) for path in paths if path]
        shape = [fingerprint(without_destinations(line))] if files else []
        return ".".join([fingerprint(line), *shape, *files])

    def match(self, codes: Mapping[int, str], seen: Counter[str]) -> tuple[set[int], Counter[str]]:
        """The lines that no seen code accounts for, and the seen codes left over."""
        if not seen:
            return set(codes), Counter()
        new, left = dict.fromkeys(codes), seen.copy()

        def pair_off(part: int, eligible: Callable[[list[str]], bool]) -> None:
            waiting: dict[str, list[str]] = {}
            for code in left.elements():
                if eligible(parts := code.split(".")):
                    waiting.setdefault(parts[part], []).append(code)
            for number in list(new):
                parts = codes[number].split(".")
                if len(parts) > part and (same := waiting.get(parts[part])):
                    left[same.pop()] -= 1
                    del new[number]

        pair_off(0, lambda parts: True)
        # Another link in the same words is a rename only if the note first linked to is gone.
        if new:
            pair_off(1, lambda parts: len(parts) > 2 and not self._paths.issuperset(parts[2:]))
        return set(new), +left

    @cached_property
    def _paths(self) -> set[str]:
        return set(map(path_code, self._index.paths))


def codes_of(index: PathIndex, notes: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    """For each path and its lines, in a form that another process can run."""
    codes = LineCodes(index)
    return [(path, [codes.of_line(path, line) for line in lines]) for path, lines in notes]


FORMAT = 2
_OF_A_DISTILLATION = re.compile(r".*/_taken-((?:domain|project)-.+|unrouted)\.md")

_ROW = re.compile(r"- ([0-9-]{10}) (.+?) `([\w .=]*)`\s*")
_QUESTION_ID = re.compile(r"^- \[.+ %% (\w+) %%\s*$", re.M)
_HEADER = """\
---
format: {format}
since: {since}
---
Fingerprints of what has been dealt with already. Leave this note as it is.

"""


# A row's day and codes as they are written, and its line unless it is in another laptop's copy.
_Written = tuple[str, str, int | None]


@dataclass
class _Row:
    day: date | None
    codes: Counter[str] = field(default_factory=Counter)
    lines: list[int] = field(default_factory=list)  # in the ledger; a merge can leave several


class Ledger:
    def __init__(self, snapshot: Snapshot, name: str, first_day: date) -> None:
        stem = f"{snapshot.layout.data}/Distilled/_taken-{name}"
        self._resolver = snapshot.resolver
        self._codes = LineCodes(snapshot.index)
        self.path = snapshot.spelled(f"{stem}.md")
        blank = Note(self.path, _HEADER.format(format=FORMAT, since=first_day))
        self._note = snapshot.note_including_private(self.path) or blank
        if isinstance(version := self._note.properties.values.get("format"), int):
            require_known_format(version, FORMAT, self._note.path)
        self.is_new = not snapshot.exists(self._note.path)
        self.since = self._note.properties.date("since") or first_day
        self._rows: dict[str, list[_Written]] = {}
        self._orphans: dict[str, list[_Written]] = {}  # renamed behind Obsidian's back
        self._updates: dict[str, _Row] = {}
        self._has_news = False
        self._read_rows(self._note)
        for copy in snapshot.notes_including_private(Kind.CONFLICT):  # what another laptop took
            if copy.path.startswith((f"{stem} ", f"{stem}.")):
                self._read_rows(copy)

    def take(self, items: Sequence[Item]) -> list[Item]:
        """The items, or parts of items, not taken before. From now on they count as taken."""
        fresh: list[Item] = []
        by_source = sorted(items, key=lambda item: (item.note.path, item.day))
        for path, group in groupby(by_source, key=lambda item: item.note.path):
            of_note = list(group)
            codes = {
                number: item.code or self._codes.of(item.note, number)
                for item in of_note
                for number in item.lines
            }
            untaken = self.take_codes(path, of_note[0].day, codes)
            fresh += filter(None, (item.part(untaken) for item in of_note))
        return sorted(fresh, key=lambda item: (item.day, item.note.path, item.lines[0]))

    def take_codes(
        self, path: str, day: date, codes: Mapping[int, str], mark: str = ""
    ) -> set[int]:
        """Record these lines, and return those that are new. Of equal lines, the last are."""
        row = self._row_of(path, day, codes.values())
        untaken, unmatched = self._codes.match(codes, row.codes)
        current = Counter([*codes.values(), *filter(None, [mark])])
        current.update(unmatched)
        if path not in self._rows or current != row.codes:
            self._updates[path] = _Row(row.day, current, row.lines)
        self._has_news |= bool(untaken)
        return untaken

    def unknown_lines(self, note: Note, day: date, numbers: Iterable[int]) -> set[int]:
        """Those that would be new, recording nothing."""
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
            self._updates[path], self._has_news = _Row(row.day, kept, row.lines), True

    def add_lines(self, note: Note, day: date, numbers: set[int]) -> None:
        filled = (number for number, line in enumerate(note.lines) if line.strip())
        self.add_codes(note.path, day, {n: self._codes.of(note, n) for n in filled}, numbers)

    def has_taken(self, path: str, day: date, codes: str) -> bool:
        """Whether taking the lines with these codes is sure to leave the source's row as it is."""
        written = self._rows.get(path, [])
        if len(written) == 1 and written[0][1] == codes and day >= self.since:
            return True
        seen = _merged(written).codes if written else Counter()
        # Lines that differ only in where they link may be paired off either way.
        is_clear = len({code.partition(".")[0] for code in seen}) == len(seen)
        return is_clear and Counter(codes.split()) <= seen

    def has_mark(self, path: str, mark: str) -> bool:
        return any(f" {mark} " in f" {codes} " for _, codes, _ in self._rows.get(path, ()))

    def text(self) -> str:
        """Return the ledger's note with all that has been recorded."""
        if not self._has_news:
            return self._note.text
        splice = Splice(self._note.text)
        for path, row in self._updates.items():
            link = self._resolver.link_to(path)
            text = f"- {row.day} {link} `{' '.join(row.codes.elements())}`"
            splice.remove(row.lines)
            if row.codes:
                splice.insert(row.lines[0] if row.lines else len(self._note.lines), [text])
        return splice.text()

    def _read_rows(self, ledger: Note) -> None:
        for number, line in enumerate(ledger.lines):
            if row := _parsed_row(line):
                day, target, codes = row
                path = self._resolver.resolve(target, ledger.path)
                rows = self._rows if path else self._orphans
                written = day, codes, number if ledger is self._note else None
                rows.setdefault(path or target, []).append(written)

    def _row_of(self, path: str, day: date, codes: Iterable[str]) -> _Row:
        if path in self._rows:
            return _merged(self._rows[path])
        present = set(codes)
        for row in self._orphan_rows:
            shared = len(present & set(row.codes))
            if 2 * shared >= len(row.codes) and shared >= (1 if row.day == day else 2):
                return row
        return _Row(day)

    @cached_property
    def _orphan_rows(self) -> list[_Row]:
        return list(map(_merged, self._orphans.values()))


def ledger_notes(snapshot: Snapshot) -> dict[str, Note]:
    """Return the ledgers that distillation takes evidence into, by name."""
    matches = map(_OF_A_DISTILLATION.fullmatch, snapshot.paths_of(Kind.GENERATED))
    return {m[1]: note for m in matches if m and (note := snapshot.note_including_private(m[0]))}


def ledger_start_days(snapshot: Snapshot) -> list[date]:
    """Return the `since` date of each of distillation's ledgers."""
    days = (note.properties.date("since") for note in ledger_notes(snapshot).values())
    return [day for day in days if day]


def asked_passage_ids(snapshot: Snapshot) -> list[str]:
    """Return the ids of the passages that the user has been asked about, even in private."""
    note = snapshot.note_including_private(snapshot.layout.questions)
    return _QUESTION_ID.findall("\n".join(note.lines)) if note else []


@lru_cache(maxsize=20_000)  # one change reads a ledger many times, with few rows changed
def _parsed_row(line: str) -> tuple[str, str, str] | None:
    """Return a row's day, link target and codes."""
    match = _ROW.fullmatch(line)
    targets = targets_in(match[2]) if match else None
    return (match[1], targets[0], match[3]) if match and targets else None


def _merged(written: Sequence[_Written]) -> _Row:
    row = _Row(date_value(written[0][0]))
    for _, codes, line in written:
        row.codes |= Counter(codes.split())
        row.lines += [] if line is None else [line]
    return row


# What the journals already held when the vault was first distilled.
# Text from before a domain's first window is not evidence, but a line added to an old note is. This
# record tells the two apart, and lets an old note that has not changed go unparsed.


class Baseline:
    def __init__(self, snapshot: Snapshot) -> None:
        self.ledger = Ledger(snapshot, "before", snapshot.today)
        self._index = snapshot.index
        self._added: dict[Note, set[int]] = {}
        self.is_new = self.ledger.is_new

    def record_once(self, sources: Sequence[tuple[Note, date]]) -> None:
        if self.is_new:
            lines = [(note.path, [note.lines[n] for n in _filled(note)]) for note, _ in sources]
            codes = dict(parallel_map(codes_of, self._index, lines))
            for note, day in sources:
                mark = f"={lines_code(note.lines)}"
                self.ledger.take_codes(note.path, day, dict(enumerate(codes[note.path])), mark)

    def is_unchanged(self, note: Note) -> bool:
        return self.holds(note.path, lines_code(note.lines))

    def holds(self, path: str, code_of_lines: str) -> bool:
        return self.ledger.has_mark(path, f"={code_of_lines}")

    def has_lines(self, snapshot: Snapshot, path: str, day: date, lines: Sequence[int]) -> bool:
        """Return whether these lines of an old note were there at the first distillation."""
        if self.is_new or self.holds(path, snapshot.metadata[path].lines_code):
            return True
        if snapshot.kind(path) is Kind.OTHER:  # no distillation reads it, so none has recorded it
            return True
        note = snapshot.note_including_private(path)
        return note is None or self._added_to(note, day).isdisjoint(lines)

    def inside(self, item: Item, since: date) -> Item | None:
        """As much of `item` as is evidence for a window that opens on `since`."""
        if item.day >= since and item.is_dated:
            return item
        if self.is_new:
            return None
        return item.part(self._added_to(item.note, item.day))

    def _added_to(self, note: Note, day: date) -> set[int]:
        if note not in self._added:
            self._added[note] = self.ledger.unknown_lines(note, day, _filled(note))
        return self._added[note]


def _filled(note: Note) -> list[int]:
    return [n for n in range(note.properties.end, len(note.lines)) if note.lines[n].strip()]
