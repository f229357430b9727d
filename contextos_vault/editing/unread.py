"""Record which passages have been read, and which the owner has been asked about."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import without_prefix
from contextos_vault.vault.content.evidence import is_dated_note
from contextos_vault.vault.content.items import ItemKind
from contextos_vault.vault.content.ledger import FORMAT, Ledger
from contextos_vault.vault.content.receipts import Receipt
from contextos_vault.vault.content.review_lists import (
    NOTICE,
    ReviewLists,
    homes_with_notice,
    notice_lines,
    review_list_of,
)
from contextos_vault.vault.content.source_passages import SourcePassage, passages_in
from contextos_vault.vault.content.unread import (
    QUESTION_ROW,
    ledger_of_read_passages,
    unread_queue,
    unrecorded_passages,
)
from contextos_vault.vault.generated import block_named
from contextos_vault.vault.snapshot import Snapshot

_BLANK_QUESTIONS = """\
# Questions about your notes

A reader could not tell what these passages mean. Reword the passage, or say "file my notes".

"""
_OLD_INTRODUCTION = "These passages may hold a newer truth than "
_NO_LONGER_KEPT = (
    'This list is no longer kept, and may be deleted. Say "file my notes" to Claude for what waits.'
)


class UsedLines(NamedTuple):
    """Holds lines that need no reader, with the snapshot to which their numbers refer."""

    snapshot: Snapshot
    lines: set[tuple[str, int]]  # each a path and a line number


def mark_read(draft: Draft, passages: Iterable[SourcePassage], *, filed: bool = False) -> None:
    """Take passages out of the unread queue.

    `filed` says that a reader has dealt with them, so that no later distillation uses them again.
    """
    by_path: dict[str, list[SourcePassage]] = {}
    for passage in passages:
        by_path.setdefault(passage.path, []).append(passage)
    if not by_path:
        return
    read = ledger_of_read_passages(draft.snapshot)
    for path, of_note in by_path.items():
        all_passages = passages_in(draft.snapshot, path)
        ids = {passage.id for passage in of_note}
        codes = {index: passage.code for index, passage in enumerate(all_passages)}
        indexes = {index for index, passage in enumerate(all_passages) if passage.id in ids}
        read.add_codes(path, of_note[0].day, codes, indexes)
    draft.write(read.path, read.text())
    if filed:
        ledger = Ledger(draft.snapshot, "filed", read.since)
        for path, of_note in by_path.items():
            numbers = {number for passage in of_note for number in passage.lines}
            ledger.add_lines(draft.open(path), of_note[0].day, numbers)
        draft.write(ledger.path, ledger.text())


def mark_unread(draft: Draft, path: str, passages: Sequence[SourcePassage]) -> None:
    """Put passages of one note back into the queue."""
    read = ledger_of_read_passages(draft.snapshot)
    if passages and not read.is_new:
        read.remove_codes(path, passages[0].day, {passage.code for passage in passages})
        draft.write(read.path, read.text())


def mark_lines_read(
    draft: Draft, batches: Iterable[UsedLines], receipts: Iterable[Receipt] = ()
) -> None:
    """Take out of the queue each passage whose lines are all in one batch, in a single write."""
    passages: dict[str, list[SourcePassage]] = {}
    used_indexes: dict[str, list[int]] = {}
    for snapshot, lines in batches:
        for path in sorted({path for path, _ in lines}):
            if path not in passages:
                passages[path] = passages_in(snapshot, path)
            for index, passage in enumerate(passages[path]):
                if all((path, number) in lines for number in passage.lines):
                    used_indexes.setdefault(path, []).append(index)
    if not used_indexes:
        return
    read = ledger_of_read_passages(draft.snapshot)
    for path, indexes in used_indexes.items():
        codes = {index: passage.code for index, passage in enumerate(passages[path])}
        read.add_codes(path, passages[path][indexes[0]].day, codes, set(indexes))
    read.add_receipts(receipt for receipt in receipts if receipt.source in used_indexes)
    draft.write(read.path, read.text())


def add_filing_receipts(draft: Draft, receipts: Collection[Receipt]) -> None:
    """Record the lines that filed passages led to, so that a passage returns if one is lost."""
    if receipts:
        read = ledger_of_read_passages(draft.snapshot)
        read.add_receipts(receipts)
        draft.write(read.path, read.text())


@contextmanager
def never_queued(draft: Draft) -> Iterator[None]:
    """Mark as read the prose that is added to dated notes inside the `with` block.

    It is for the toolkit's own summaries, which nobody needs to file.
    """
    before = draft.snapshot
    yield
    added_prose = []
    for path in draft.snapshot.edited:
        is_public = is_dated_note(draft.snapshot, path) and not draft.snapshot.is_private(path)
        if is_public and draft.has_changed(path, before):
            old_ids = {passage.id for passage in passages_in(before, path)}
            new = (p for p in passages_in(draft.snapshot, path) if p.id not in old_ids)
            added_prose += [passage for passage in new if passage.kind is ItemKind.PROSE]
    mark_read(draft, added_prose)


def replace_lines_keeping_read(draft: Draft, note: Note, lines: Mapping[int, str]) -> None:
    """Replace lines by number, without putting a passage that was read back into the queue."""
    queue = unread_queue(draft.snapshot) if is_dated_note(draft.snapshot, note.path) else None
    splice = Splice(note.text)
    for number, line in lines.items():
        splice.set(number, line)
    draft.write(note.path, splice.text())
    if queue:
        waiting = (p for p in (*queue.passages, *queue.backlog) if p.path == note.path)
        unread = {number for passage in waiting for number in passage.lines}
        changed = (p for p in passages_in(draft.snapshot, note.path) if lines.keys() & {*p.lines})
        mark_read(draft, [p for p in changed if unread.isdisjoint(p.lines)], filed=True)


def update_questions(draft: Draft, asked: Iterable[tuple[SourcePassage, str]]) -> None:
    """Add these questions for the owner, and drop those whose passages are no longer unread."""
    snapshot = draft.snapshot
    new = {passage.id: (passage, text) for passage, text in asked}
    if not new and not snapshot.exists(snapshot.layout.questions):
        return
    kept_ids = unread_queue(snapshot).questions.keys() - new.keys()
    note = draft.open(snapshot.layout.questions, _BLANK_QUESTIONS)
    splice = Splice(note.text)
    for number, line in enumerate(note.lines):
        row = QUESTION_ROW.fullmatch(line)
        if row and row["id"] not in kept_ids:
            splice.remove([number])
    for passage, text in new.values():
        link = snapshot.resolver.link_to(passage.path)
        splice.insert(len(note.lines), [f"- {link}: {text} %% {passage.id} %%"])
    draft.write(note.path, splice.text())


def start_read_ledger(draft: Draft) -> None:
    """Create the ledger of read passages, if there is none.

    It stores the day on which filing began. That day is inferred from dates that later edits move.
    """
    ledger = ledger_of_read_passages(draft.snapshot)
    draft.create(ledger.path, ledger.text())


def migrate_review_lists(draft: Draft) -> None:
    """Bring the ledgers from format 1 to the present one. The queue stays exactly as it is."""
    snapshot = draft.snapshot
    lists = ReviewLists(draft.snapshot)
    if not lists.ledgers:
        return
    start_read_ledger(draft)
    passages = unrecorded_passages(snapshot, ledger_of_read_passages(snapshot))
    mark_read(draft, filter(lists.was_dealt_with, passages))
    for ledger in lists.ledgers.values():
        draft.write(
            ledger.path, draft.open(ledger.path).text.replace("format: 1", f"format: {FORMAT}", 1)
        )
    for home in homes_with_notice(snapshot):
        _remove_notice(draft, draft.open(home.path))
        path = review_list_of(home.path)
        if snapshot.exists(path) and not snapshot.why_unreadable(path):
            _empty_review_list(draft, draft.open(path))


def _remove_notice(draft: Draft, note: Note) -> None:
    """Remove the pointer to a review list that format 1 wrote into a context or project."""
    splice = Splice(note.text)
    for number in notice_lines(note):
        line = NOTICE.sub("", note.lines[number])
        if without_prefix(line):
            splice.set(number, line)
        else:
            splice.remove_blocks([number])
    draft.write(note.path, splice.text())


def _empty_review_list(draft: Draft, note: Note) -> None:
    """Empty a review list of format 1, but keep the lines that the user wrote in it."""
    splice = Splice(note.text)
    for number, line in enumerate(note.lines):
        if line.startswith(_OLD_INTRODUCTION):
            splice.set(number, _NO_LONGER_KEPT)
    if block := block_named(note, "review"):
        splice.remove_blocks(set(block.lines) - set(block.user_lines))
    draft.write(note.path, splice.text())
