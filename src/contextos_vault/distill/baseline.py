"""What the journals already held when the vault was first distilled.

Text from before a domain's first window is not evidence, but a line added to an old note is. This
record tells the two apart, and lets an old note that has not changed go unparsed.
"""

from collections.abc import Iterable
from datetime import date

from contextos_vault.distill.items import Item
from contextos_vault.distill.ledger import Ledger
from contextos_vault.edits.draft import Draft
from contextos_vault.notes.note import Note
from contextos_vault.vault.fingerprints import digest


class Baseline:
    def __init__(self, draft: Draft) -> None:
        self._ledger = Ledger(draft, "before", draft.snapshot.today)
        self._added: dict[Note, set[int]] = {}

    def record_once(self, sources: Iterable[tuple[Note, date]]) -> None:
        if self._ledger.is_new:
            for note, day in sources:
                self._ledger.take_lines(note, day, _filled(note), mark=_mark(note))
            self._ledger.save()

    def is_unchanged(self, note: Note) -> bool:
        return self._ledger.has_mark(note, _mark(note))

    def inside(self, item: Item, since: date) -> Item | None:
        """As much of `item` as is evidence for a window that opens on `since`."""
        if item.day >= since and item.is_dated:
            return item
        if self._ledger.is_new:
            return None
        if item.note not in self._added:
            numbers = _filled(item.note)
            self._added[item.note] = self._ledger.unknown_lines(item.note, item.day, numbers)
        return item.part(self._added[item.note])


def _filled(note: Note) -> list[int]:
    return [n for n in range(note.properties.end, len(note.lines)) if note.lines[n].strip()]


def _mark(note: Note) -> str:
    return "=" + digest("\n".join(note.lines), 8)
