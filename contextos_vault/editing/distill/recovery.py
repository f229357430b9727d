"""Find the results that a sync has lost, so that they are taken again or the owner is told."""

from collections import Counter
from collections.abc import Iterable

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.receipts import drop_receipts, stored_receipts
from contextos_vault.editing.sections import ensure_section
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import counted, words
from contextos_vault.vault.content.inbox import InboxItem, inbox_items
from contextos_vault.vault.content.items import Item, ItemKind
from contextos_vault.vault.content.ledger import Ledger, ledger_at, notes_with_receipts
from contextos_vault.vault.content.receipts import (
    Receipt,
    lines_citing,
    lost_results,
    missing_results,
    statement_of,
)
from contextos_vault.vault.content.source_passages import passages_in
from contextos_vault.vault.snapshot import Snapshot

_MAX_NAMED = 3  # sources in one sentence


def notes_from_elsewhere(snapshot: Snapshot, home: str, new_items: Iterable[Item]) -> set[str]:
    """Return which of a context and the task list hold the result of an item that is still new.

    Such a note comes from another computer than the ledger does, so what it lacks was lost in a
    sync rather than removed by the owner.
    """
    found = set()
    for item in new_items:
        if item.kind not in (ItemKind.ACTION, ItemKind.QUESTION) and not item.fact:
            continue
        note = snapshot.note(snapshot.layout.tasks if item.kind is ItemKind.ACTION else home)
        if note and note.path not in found:
            text = words(f"{item.fact.key} {item.fact.value}" if item.fact else item.text)
            lines = lines_citing(snapshot, note, item.note.path)
            if any(words(statement_of(line)) == text for line in lines):
                found.add(note.path)
    return found


def give_up_missing(snapshot: Snapshot, ledger: Ledger, destinations: set[str]) -> None:
    """Make a ledger's lines new again, if their results are missing from one of these notes."""
    receipts = (receipt for receipt in ledger.receipts if receipt.destination in destinations)
    ledger.give_up(missing_results(snapshot, receipts))


def return_lost_inbox_items(draft: Draft) -> None:
    """Move each filed inbox item whose result was lost from the archive back to "To Process"."""
    snapshot = draft.snapshot
    public = snapshot.note(snapshot.layout.inbox)
    receipts = [r for r in stored_receipts(snapshot) if public and r.source == public.path]
    lost = lost_results(snapshot, receipts)
    archive = snapshot.settings.vocabulary.find(public, "archive") if public and lost else None
    if public is None or archive is None:
        return
    wanted = {code for receipt in lost for code in receipt.codes}
    waiting = {item.code for item in inbox_items(snapshot)}
    spans = (range(b.start, public.content_end(b.start, b.end)) for b in public.top_blocks)
    items = (InboxItem(public, lines) for lines in spans if lines.start in archive.lines)
    found = {item.code: item for item in items if item.code in wanted - waiting}
    if found:
        inbox = draft.open(snapshot.layout.inbox)
        splice = Splice(inbox.text)
        splice.remove_blocks(number for item in found.values() for number in item.lines)
        note, section = ensure_section(
            Note(inbox.path, splice.text()), snapshot.settings.vocabulary, "to_process", ["archive"]
        )
        splice = Splice(note.text)
        for item in found.values():
            splice.insert_block(section.body, [inbox.lines[number] for number in item.lines])
        draft.write(inbox.path, splice.text())
    back = waiting.union(found)
    if returned := {receipt for receipt in lost if not back.isdisjoint(receipt.codes)}:
        drop_receipts(draft, lambda receipt: receipt in returned)


def report_missing(draft: Draft) -> list[str]:
    """Return a sentence on the missing results that will not come back, and drop their receipts.

    The owner may have removed such a line, or its source has been lost as well.
    """
    return_lost_inbox_items(draft)
    snapshot = draft.snapshot
    missing = missing_results(snapshot, stored_receipts(snapshot))
    lost = lost_results(snapshot, missing)
    sourceless = {receipt for receipt in lost if not _is_still_written(snapshot, receipt)}
    gone = (missing - lost) | sourceless
    if not gone:
        return []
    for note in notes_with_receipts(snapshot):
        if ledger := ledger_at(draft.snapshot, note.path):
            ledger.give_up(ledger.lost & sourceless)  # it is taken again if it ever comes back
            draft.write(ledger.path, ledger.text())
    if draft.edited_paths():  # a run with nothing to do writes nothing, and so says it again
        drop_receipts(draft, lambda receipt: receipt in gone)
    results = {(r.destination, r.source, r.result) for r in gone if _is_public(snapshot, r)}
    sentences = []
    for path, count in sorted(Counter(destination for destination, _, _ in results).items()):
        sources = sorted({source for destination, source, _ in results if destination == path})
        links = ", ".join(map(snapshot.resolver.link_to, sources[:_MAX_NAMED]))
        more = " and other notes" if len(sources) > _MAX_NAMED else ""
        sentences.append(
            f"No longer in {snapshot.resolver.link_to(path)} as written: {counted(count, 'line')} "
            f"from {links}{more}. If you did not change that yourself, a sync lost it."
        )
    return sentences


def _is_public(snapshot: Snapshot, receipt: Receipt) -> bool:
    return not snapshot.is_private(receipt.source) and not snapshot.is_private(receipt.destination)


def _is_still_written(snapshot: Snapshot, receipt: Receipt) -> bool:
    """Return whether the receipt's source still has the passage that it is for."""
    codes = (passage.code.partition(".")[0] for passage in passages_in(snapshot, receipt.source))
    return any(code in receipt.codes for code in codes)
