"""Tell whether an item's result is in a note already, and make the receipts for new results."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.receipts import receipt_for, written_receipts
from contextos_vault.markdown.active_content import disarm_fragment
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.items import Item
from contextos_vault.vault.content.ledger import Ledger
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.receipts import (
    Receipt,
    lines_citing,
    statement_of,
)
from contextos_vault.vault.content.source_passages import passage_codes
from contextos_vault.vault.snapshot import Snapshot

_MIN_LIKENESS = 0.6  # of a line that the owner has reworded, to the line that it was


class Results:
    """Collects the lines that items lead to, for one ledger."""

    def __init__(self, draft: Draft, ledger: Ledger, read: Ledger) -> None:
        self._draft = draft
        self._start = draft.snapshot
        self._codes = LineCodes(draft.snapshot.index)
        self._receipts = ledger.receipts
        self._lost = {(r.source, code) for r in ledger.lost for code in r.codes}
        self._filed = {(r.source, code, r.destination) for r in read.receipts for code in r.codes}
        self._lines: list[tuple[Item, str, str]] = []

    def add(self, item: Item, destination: str, line: str) -> None:
        """Record that an item has led to a line of the note at `destination`."""
        if not item.moved:
            self._lines.append((item, destination, line))

    def keep_only(self, used_lines: set[tuple[str, int]]) -> None:
        """Drop the results of the items that stay unread, since a receipt says that all is done."""
        self._lines = [
            row for row in self._lines if (row[0].note.path, row[0].lines[0]) in used_lines
        ]

    def receipts(self) -> set[Receipt]:
        """Return a receipt for each line that is really in its note, as that is planned now."""
        lines = (
            (item.note.path, [self._code_of(item), *passage_codes(self._codes, item)], path, line)
            for item, path, line in self._lines
        )
        return written_receipts(self._draft, lines)

    def is_in(self, note: Note, item: Item, line: str) -> bool:
        """Return whether a note has this line from the item's source, as when a ledger was lost."""
        wanted = self._words(line)
        return any(self._words(other) == wanted for other in self._citing(note, item))

    def is_accounted_for(self, item: Item, destination: str, line: str) -> bool:
        """Return whether the ledger has a receipt for such a line, from an earlier item."""
        result = receipt_for(self._start, item.note.path, (), destination, line).result
        return any(receipt.result == result for receipt in self._receipts)

    def was_filed(self, item: Item, destination: str) -> bool:
        """Return whether a reader has filed the item in that note, in whatever words."""
        codes = (code.partition(".")[0] for code in passage_codes(self._codes, item))
        return any((item.note.path, code, destination) in self._filed for code in codes)

    def was_reworded(self, note: Note, item: Item, line: str) -> bool:
        """Return whether the item's line is missing only because the owner has corrected it.

        That is so if a like line cites the same source, and is no other line of that source.
        """
        if (item.note.path, self._code_of(item).partition(".")[0]) not in self._lost:
            return False
        wanted = self._words(line)
        written = words(" ".join(_with_copies(self._start, item.note)))
        for other in self._citing(note, item):
            text = self._words(other)
            if (
                SequenceMatcher(None, wanted, text).ratio() >= _MIN_LIKENESS
                and _numbers(text) == _numbers(wanted)
                and (text in wanted or f" {text.partition(' ')[2]} " not in f" {written} ")
                and not self.is_accounted_for(item, note.path, other)
            ):
                return True
        return False

    def _citing(self, note: Note, item: Item) -> list[str]:
        return lines_citing(self._start, note, item.note.path)

    def _words(self, line: str) -> str:
        return words(disarm_fragment(self._start.redact(statement_of(line))))

    def _code_of(self, item: Item) -> str:
        return self._codes.of(item.note, item.lines[0])


def _numbers(text: str) -> list[str]:
    return [character for character in text if character.isdigit()]


def _with_copies(snapshot: Snapshot, note: Note) -> Iterator[str]:
    """Yield the text of a note, and that of each of its conflict copies."""
    yield note.text
    for path, original in snapshot.index.copies.items():
        if original == note.path and (copy := snapshot.note(path)):
            yield copy.text
