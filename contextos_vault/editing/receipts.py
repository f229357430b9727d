"""Make the receipts for lines that were written, and drop those of lines removed on purpose."""

from collections.abc import Callable, Iterable, Sequence

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.active_content import disarm_fragment
from contextos_vault.markdown.splice import Splice
from contextos_vault.vault.content.ledger import notes_with_receipts
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.receipts import (
    CITATION,
    Receipt,
    cited_lines,
    receipts_in,
    results_not_in,
    statement_of,
)
from contextos_vault.vault.snapshot import Snapshot


def receipt_for(
    snapshot: Snapshot, source: str, codes: Iterable[str], destination: str, line: str
) -> Receipt:
    """Return the receipt for a line that some lines of `source`, given by their codes, led to."""
    destination = snapshot.spelled(destination)
    result = LineCodes(snapshot.index).of_line(destination, statement_of(line))
    fingerprints = tuple(dict.fromkeys(code.partition(".")[0] for code in codes))
    return Receipt(str(snapshot.today), source, fingerprints, result, destination)


def written_receipts(
    draft: Draft, lines: Iterable[tuple[str, Sequence[str], str, str]]
) -> set[Receipt]:
    """Return the receipts of those lines that are really in their notes, disarmed or not.

    Each line is given by the last four arguments of `receipt_for`.
    """
    snapshot = draft.snapshot
    by_note: dict[str, set[Receipt]] = {}
    for source, codes, path, line in lines:
        for text in {line, disarm_fragment(line)}:
            by_note.setdefault(path, set()).add(receipt_for(snapshot, source, codes, path, text))
    found: set[Receipt] = set()
    for path, receipts in by_note.items():
        absent = results_not_in(snapshot, draft.open(path), {r.result for r in receipts})
        found.update(receipt for receipt in receipts if receipt.result not in absent)
    return found


def stored_receipts(snapshot: Snapshot) -> set[Receipt]:
    """Return the receipts of all the ledgers and their conflict copies."""
    notes = notes_with_receipts(snapshot)
    return {receipt for note in notes for receipt in receipts_in(snapshot, note).values()}


def drop_receipts(draft: Draft, is_dropped: Callable[[Receipt], bool]) -> None:
    """Remove these receipts from every ledger, so that what they stand for stays done."""
    for note in notes_with_receipts(draft.snapshot):
        receipts = receipts_in(draft.snapshot, note)
        if numbers := [number for number, receipt in receipts.items() if is_dropped(receipt)]:
            splice = Splice(note.text)
            splice.remove(numbers)
            draft.write(note.path, splice.text())


def drop_receipts_of_removed_lines(draft: Draft) -> None:
    """Drop the receipt of each line that this draft removes or rewords, by whatever command."""
    before = Draft(draft.original)
    snapshot = draft.snapshot
    codes = LineCodes(draft.original.index)
    removed: set[tuple[str, str]] = set()
    for path, note in snapshot.edited.items():
        old = before.open(snapshot.origins.get(path, path))
        if CITATION in old.text and (gone := set(cited_lines(old)).difference(note.lines)):
            results = {codes.of_line(old.path, statement_of(line)) for line in gone}
            absent = results_not_in(snapshot, note, results)
            removed.update((path, code.partition(".")[0]) for code in absent)
    if removed:
        drop_receipts(draft, lambda r: (r.destination, r.result.partition(".")[0]) in removed)
