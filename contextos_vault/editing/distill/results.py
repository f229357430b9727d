"""Tell whether an item's result is in a note already, and make the receipts for new results."""

from collections.abc import Iterator

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.receipts import receipt_for, written_receipts
from contextos_vault.markdown.active_content import disarm_fragment
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.inbox import FROM_THE_INBOX
from contextos_vault.vault.content.items import Item
from contextos_vault.vault.content.ledger import Ledger
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.receipts import (
    Receipt,
    are_namesakes,
    is_correction,
    is_rewording,
    lines_citing,
    lines_from_inbox,
    statement_of,
    was_captured_again,
)
from contextos_vault.vault.content.source_passages import passage_codes
from contextos_vault.vault.snapshot import Snapshot


class Results:
    """Collects the lines that items lead to, for one ledger."""

    def __init__(self, draft: Draft, ledger: Ledger, read: Ledger) -> None:
        self._draft = draft
        self._start = draft.snapshot
        self._codes = LineCodes(draft.snapshot.index)
        self._results = {receipt.result for receipt in ledger.receipts}
        self._lost = {(r.destination, r.result) for r in ledger.lost}
        self._filed: dict[tuple[str, str], set[str]] = {}  # sources, by code and destination
        for receipt in read.receipts:
            for code in receipt.codes:
                self._filed.setdefault((code, receipt.destination), set()).add(receipt.source)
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
        return result in self._results

    def went_missing(self, item: Item, destination: str, line: str) -> bool:
        """Return whether such a line was written before, and is no longer in its note."""
        if not self._lost:
            return False
        receipt = receipt_for(self._start, item.note.path, (), destination, line)
        return (receipt.destination, receipt.result) in self._lost

    def was_filed(self, item: Item, destination: str) -> bool:
        """Return whether a reader has filed the item in that note, in whatever words."""
        codes = (code.partition(".")[0] for code in passage_codes(self._codes, item))
        sources = (path for code in codes for path in self._filed.get((code, destination), ()))
        return any(are_namesakes(path, item.note.path) for path in sources)

    def was_reworded(self, note: Note, item: Item, line: str) -> bool:
        """Return whether a note may have the item in other words, as the owner or a reader put it.

        That is so if a like line cites the same source, and stands for no other line there. If
        it has taken the place of the item's own line, the owner may have corrected an amount.
        """
        is_like = is_correction if self.went_missing(item, note.path, line) else is_rewording
        others = self._citing(note, item)
        if self._was_in_inbox(item):
            others += lines_citing(self._start, note, self._start.layout.inbox)
        for other in others:
            if is_like(line, other) and not self.is_accounted_for(item, note.path, other):
                written = (text.split("\n") for text in _with_copies(self._start, item.note))
                said = self._words(other).partition(" ")[2]
                rest = {t for lines in written for t in lines} - {item.note.lines[item.lines[0]]}
                if not any(f" {said} " in f" {words(text)} " for text in rest):
                    return True
        return False

    def came_through_inbox_twice(self, note: Note, item: Item, line: str) -> bool:
        """Return whether another computer has dealt with this item while it was in the inbox."""
        others = lines_from_inbox(self._start, note, item.day) if self._was_in_inbox(item) else []
        return self._words(line) in map(self._words, others)

    def _was_in_inbox(self, item: Item) -> bool:
        """Return whether an item came from the inbox, where it was written only once."""
        titles = (section.title for section in item.note.sections_around(item.lines[0]))
        line = item.note.lines[item.lines[0]]
        return FROM_THE_INBOX in titles and not was_captured_again(self._start, line)

    def _citing(self, note: Note, item: Item) -> list[str]:
        return lines_citing(self._start, note, item.note.path)

    def _words(self, line: str) -> str:
        return words(disarm_fragment(self._start.redact(statement_of(line))))

    def _code_of(self, item: Item) -> str:
        return self._codes.of(item.note, item.lines[0])


def _with_copies(snapshot: Snapshot, note: Note) -> Iterator[str]:
    """Yield the text of a note, and that of each of its conflict copies."""
    yield note.text
    for path, original in snapshot.index.copies.items():
        if original == note.path and (copy := snapshot.note(path)):
            yield copy.text
