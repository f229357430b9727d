"""Which lines of evidence have been taken, kept in a note so that every synced copy knows.

There is one ledger for each domain and project, and one for what fits none. Each row links to a
source, so Obsidian keeps it right through a rename, and lists the codes of the lines taken from it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

from contextos_vault.distill.items import Item
from contextos_vault.distill.line_codes import LineCodes
from contextos_vault.edits.draft import Draft
from contextos_vault.notes.dates import date_value
from contextos_vault.notes.links import links_in
from contextos_vault.notes.note import Note
from contextos_vault.notes.splice import Splice
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.settings import require_known_format

FORMAT = 1

_ROW = re.compile(r"- ([0-9-]{10}) (.+?) `([\w .=]*)`\s*")
_HEADER = """\
---
format: {format}
since: {since}
---
Fingerprints of the lines that `vault distill` has already seen. Leave this note as it is.

"""


@dataclass
class _Row:
    day: date | None
    codes: Counter[str] = field(default_factory=Counter)
    lines: list[int] = field(default_factory=list)  # in the ledger; a merge can leave several


class Ledger:
    def __init__(self, draft: Draft, name: str, first_day: date) -> None:
        snapshot = draft.snapshot
        stem = f"{snapshot.layout.data}/Distilled/_taken-{name}"
        self._draft = draft
        self._codes = LineCodes(snapshot)
        self._note = draft.open(f"{stem}.md", _HEADER.format(format=FORMAT, since=first_day))
        if isinstance(version := self._note.properties.values.get("format"), int):
            require_known_format(version, FORMAT, self._note.path)
        self.is_new = not snapshot.exists(self._note.path)
        self.since = self._note.properties.date("since") or first_day
        self._rows: dict[str, _Row] = {}
        self._orphans: dict[str, _Row] = {}  # their source was renamed behind Obsidian's back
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
        for _, group in groupby(by_source, key=lambda item: item.note.path):
            of_note = list(group)
            numbers = (number for item in of_note for number in item.lines)
            untaken = self.take_lines(of_note[0].note, of_note[0].day, numbers)
            fresh += filter(None, (item.part(untaken) for item in of_note))
        return sorted(fresh, key=lambda item: (item.day, item.note.path, item.lines[0]))

    def take_lines(self, note: Note, day: date, numbers: Iterable[int], mark: str = "") -> set[int]:
        """Record these lines, and return those that are new. Of equal lines, the last are."""
        codes = {number: self._codes.of(note, number) for number in numbers}
        row = self._row_of(note, day, codes.values())
        untaken, unmatched = self._codes.match(codes, row.codes)
        current = Counter([*codes.values(), *filter(None, [mark])]) + unmatched
        if current != row.codes or note.path not in self._rows:
            self._updates[note.path] = _Row(row.day, current, row.lines)
        self._has_news |= bool(untaken)
        return untaken

    def unknown_lines(self, note: Note, day: date, numbers: Iterable[int]) -> set[int]:
        """Like `take_lines`, but recording nothing."""
        codes = {number: self._codes.of(note, number) for number in numbers}
        return self._codes.match(codes, self._row_of(note, day, codes.values()).codes)[0]

    def has_mark(self, note: Note, mark: str) -> bool:
        return note.path in self._rows and mark in self._rows[note.path].codes

    def save(self) -> None:
        splice = Splice(self._note.text)
        for path, row in self._updates.items() if self._has_news else ():
            link = self._draft.snapshot.resolver.link_to(path)
            text = f"- {row.day} {link} `{' '.join(row.codes.elements())}`"
            splice.remove(row.lines)
            splice.insert(row.lines[0] if row.lines else len(self._note.lines), [text])
        self._draft.write(self._note.path, splice.text())

    def _read_rows(self, ledger: Note) -> None:
        for number, line in enumerate(ledger.lines):
            match = _ROW.fullmatch(line)
            if match and (link := next(links_in(match[2], match[2]), None)):
                path = self._draft.snapshot.resolver.resolve(link.target, ledger.path)
                rows = self._rows if path else self._orphans
                row = rows.setdefault(path or link.target, _Row(date_value(match[1])))
                row.codes |= Counter(match[3].split())
                row.lines += [number] if ledger is self._note else []

    def _row_of(self, note: Note, day: date, codes: Iterable[str]) -> _Row:
        if note.path in self._rows:
            return self._rows[note.path]
        present = set(codes)
        for row in self._orphans.values():
            shared = len(present & set(row.codes))
            if 2 * shared >= len(row.codes) and shared >= (1 if row.day == day else 2):
                return row
        return _Row(day)
