"""What the journals already held when the vault was first distilled.

Text from before a domain's first window is not evidence, but a line added to an old note is. This
record tells the two apart, and lets an old note that has not changed go unparsed.
"""

from collections.abc import Sequence
from datetime import date

from contextos_vault.markdown.fingerprints import lines_code
from contextos_vault.markdown.note import Note
from contextos_vault.storage.workers import spread
from contextos_vault.vault.content.ledger import Ledger
from contextos_vault.vault.content.line_codes import codes_of
from contextos_vault.vault.content.vault_items import Item
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


class Baseline:
    def __init__(self, snapshot: Snapshot) -> None:
        self.ledger = Ledger(snapshot, "before", snapshot.today)
        self._index = snapshot.index
        self._added: dict[Note, set[int]] = {}
        self.is_new = self.ledger.is_new

    def record_once(self, sources: Sequence[tuple[Note, date]]) -> None:
        if self.is_new:
            lines = [(note.path, [note.lines[n] for n in _filled(note)]) for note, _ in sources]
            codes = dict(spread(codes_of, self._index, lines))
            for note, day in sources:
                mark = f"={lines_code(note.lines)}"
                self.ledger.take_codes(note.path, day, dict(enumerate(codes[note.path])), mark)

    def is_unchanged(self, note: Note) -> bool:
        return self.holds(note.path, lines_code(note.lines))

    def holds(self, path: str, code_of_lines: str) -> bool:
        return self.ledger.has_mark(path, f"={code_of_lines}")

    def has_lines(self, snapshot: Snapshot, path: str, day: date, lines: Sequence[int]) -> bool:
        """Return whether these lines of an old note were there at the first distillation."""
        if self.is_new or self.holds(path, snapshot.cards[path].lines_code):
            return True
        if snapshot.kind(path) is Kind.OTHER:  # no distillation reads it, so none has recorded it
            return True
        note = snapshot.note(path)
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
