"""Which lines of evidence have been taken, kept in a note so that every synced copy knows.

There is one ledger for each domain and project, and one for what fits none. Two more hold the
passages that have been read, and the lines that a reader has filed. Each row links to a source, so
Obsidian keeps it right through a rename, and lists the codes of the lines taken from it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from itertools import groupby

from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.targets import targets_in
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.vault_items import Item
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 2
_OF_A_DISTILLATION = re.compile(r".*/_taken-((?:domain|project)-.+|unrouted)\.md")

_ROW = re.compile(r"- ([0-9-]{10}) (.+?) `([\w .=]*)`\s*")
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
        self._note = snapshot.note(self.path) or blank
        if isinstance(version := self._note.properties.values.get("format"), int):
            require_known_format(version, FORMAT, self._note.path)
        self.is_new = not snapshot.exists(self._note.path)
        self.since = self._note.properties.date("since") or first_day
        self._rows: dict[str, list[_Written]] = {}
        self._orphans: dict[str, list[_Written]] = {}  # renamed behind Obsidian's back
        self._updates: dict[str, _Row] = {}
        self._has_news = False
        self._read_rows(self._note)
        for copy in snapshot.notes_of(Kind.CONFLICT):  # what another laptop took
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
    return {m[1]: note for m in matches if m and (note := snapshot.note(m[0]))}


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
