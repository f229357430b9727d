"""Which lines of evidence have been taken, kept in a note so that every synced copy knows.

There is one ledger for each domain and project, and one for what fits none. Each row links to a
source, so Obsidian keeps it right through a rename, and lists the fingerprints taken from it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import groupby

from contextos_vault.distill.items import Item, ItemKind
from contextos_vault.edits.draft import Draft
from contextos_vault.notes.dates import date_value
from contextos_vault.notes.links import links_in
from contextos_vault.notes.note import Note
from contextos_vault.notes.splice import Splice
from contextos_vault.vault.fingerprints import SHAPE_LENGTH, fingerprint
from contextos_vault.vault.settings import require_known_format

FORMAT = 1

_ROW = re.compile(r"- ([0-9-]{10}) (.+?) `([\w ]*)`\s*")
_HEADER = """\
---
format: {format}
since: {since}
---
Fingerprints of the lines that `vault distill` has already taken. Leave this note as it is.

"""


@dataclass
class _Row:
    day: date | None
    codes: Counter[str] = field(default_factory=Counter)
    lines: list[int] = field(default_factory=list)  # in the ledger; a merge can leave several


class Ledger:
    def __init__(self, draft: Draft, name: str, first_day: date) -> None:
        self._draft = draft
        path = f"{draft.snapshot.layout.data}/Distilled/_taken-{name}.md"
        self._note = draft.open(path, _HEADER.format(format=FORMAT, since=first_day))
        if isinstance(version := self._note.properties.values.get("format"), int):
            require_known_format(version, FORMAT, path)
        self.since = self._note.properties.date("since") or first_day
        self._rows: dict[str, _Row] = {}
        self._orphans: dict[str, _Row] = {}  # their source was renamed behind Obsidian's back
        self._updates: dict[str, _Row] = {}
        self._has_news = False
        self._read_rows()

    def take(self, items: Sequence[Item]) -> list[Item]:
        """The items, or parts of items, not taken before. From now on they count as taken."""
        fresh: list[Item] = []
        inside = sorted((i for i in items if i.day >= self.since), key=lambda i: i.note.path)
        for _, group in groupby(inside, key=lambda item: item.note.path):
            of_note = list(group)
            untaken = self._take_lines(of_note)
            fresh += filter(None, (_untaken_part(item, untaken) for item in of_note))
        self._has_news |= bool(fresh)
        return sorted(fresh, key=lambda item: (item.day, item.note.path, item.lines[0]))

    def save(self) -> None:
        splice = Splice(self._note.text)
        for path, row in self._updates.items() if self._has_news else ():
            link = self._draft.snapshot.resolver.link_to(path)
            text = f"- {row.day} {link} `{' '.join(row.codes.elements())}`"
            splice.remove(row.lines)
            splice.insert(row.lines[0] if row.lines else len(self._note.lines), [text])
        self._draft.write(self._note.path, splice.text())

    def _read_rows(self) -> None:
        for number, line in enumerate(self._note.lines):
            match = _ROW.fullmatch(line)
            if match and (link := next(links_in(match[2], match[2]), None)):
                path = self._draft.snapshot.resolver.resolve(link.target, self._note.path)
                rows = self._rows if path else self._orphans
                row = rows.setdefault(path or link.target, _Row(date_value(match[1])))
                row.codes |= Counter(match[3].split())
                row.lines.append(number)

    def _take_lines(self, items: list[Item]) -> set[int]:
        note = items[0].note
        codes = {n: _code(note, n, item) for item in items for n in item.lines}
        row = self._rows.get(note.path) or self._adopt(items[0].day, set(codes.values()))
        unmatched = row.codes.copy()
        untaken = set(codes)
        for length in (None, SHAPE_LENGTH):
            by_prefix: dict[str, list[str]] = {}
            for code in unmatched.elements():
                by_prefix.setdefault(code[:length], []).append(code)
            for number in sorted(untaken):
                if waiting := by_prefix.get(codes[number][:length]):
                    unmatched[waiting.pop()] -= 1
                    untaken.remove(number)
        current = Counter(codes[number] for number in sorted(codes)) + unmatched
        if current != row.codes or note.path not in self._rows:
            self._updates[note.path] = _Row(row.day, current, row.lines)
        return untaken

    def _adopt(self, day: date, codes: set[str]) -> _Row:
        for name, row in self._orphans.items():
            if row.day == day and 2 * len(codes & set(row.codes)) >= len(row.codes):
                return self._orphans.pop(name)
        return _Row(day)


def _code(note: Note, number: int, item: Item) -> str:
    # Ticking an action is news, though its words stay the same.
    return fingerprint(note.lines[number], "done" if item.kind is ItemKind.DONE else "")


def _untaken_part(item: Item, untaken: set[int]) -> Item | None:
    lines = tuple(number for number in item.lines if number in untaken)
    if not lines:
        return None
    if item.kind is ItemKind.PROSE or item.lines[0] not in untaken:
        # A sub-bullet added to a decision that is already in the log waits for a reader.
        return replace(item, kind=ItemKind.PROSE, lines=lines, details=())
    return item
