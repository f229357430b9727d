"""What the journals already held when the vault was first distilled.

Text from before a domain's first window is not evidence, but a line added to an old note is. This
record tells the two apart, and lets an old note that has not changed go unparsed.
"""

from collections.abc import Sequence
from datetime import date

from contextos_vault.distill.items import Item
from contextos_vault.distill.ledger import Ledger
from contextos_vault.distill.line_codes import codes_of
from contextos_vault.edits.draft import Draft
from contextos_vault.notes.note import Note
from contextos_vault.store.workers import spread
from contextos_vault.vault.fingerprints import lines_code


class Baseline:
    def __init__(self, draft: Draft) -> None:
        self._ledger = Ledger(draft, "before", draft.snapshot.today)
        self._index = draft.snapshot.index
        self._added: dict[Note, set[int]] = {}
        self.is_new = self._ledger.is_new

    def record_once(self, sources: Sequence[tuple[Note, date]]) -> None:
        if self.is_new:
            lines = [(note.path, [note.lines[n] for n in _filled(note)]) for note, _ in sources]
            codes = dict(spread(codes_of, self._index, lines))
            for note, day in sources:
                mark = f"={lines_code(note.lines)}"
                self._ledger.take_codes(note.path, day, dict(enumerate(codes[note.path])), mark)
            self._ledger.save()

    def is_unchanged(self, note: Note) -> bool:
        return self.holds(note.path, lines_code(note.lines))

    def holds(self, path: str, code_of_lines: str) -> bool:
        return self._ledger.has_mark(path, f"={code_of_lines}")

    def inside(self, item: Item, since: date) -> Item | None:
        """As much of `item` as is evidence for a window that opens on `since`."""
        if item.day >= since and item.is_dated:
            return item
        if self.is_new:
            return None
        if item.note not in self._added:
            numbers = _filled(item.note)
            self._added[item.note] = self._ledger.unknown_lines(item.note, item.day, numbers)
        return item.part(self._added[item.note])


def _filled(note: Note) -> list[int]:
    return [n for n in range(note.properties.end, len(note.lines)) if note.lines[n].strip()]
