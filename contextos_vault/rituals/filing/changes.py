"""Record what filing changed, and take back any single change."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.seals import reseal
from contextos_vault.editing.unread import replace_lines_keeping_read
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import without_block_id
from contextos_vault.vault.content.evidence import is_dated_note
from contextos_vault.vault.content.filed_changes import (
    FILED_CHANGES,
    FiledChange,
    Hunk,
    changes_text,
    recent_changes,
    stored_changes,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_MAX_CHANGES = 500  # older ones are dropped from the record


def hunks_between(before: Draft, after: Draft) -> list[Hunk]:
    """Return what changed in the notes, without the ledgers and without a context's dates."""
    hunks = []
    for path, note in after.snapshot.edited.items():
        old = before.open(path)
        if note is not old and after.snapshot.kind(path) is not Kind.GENERATED:
            hunks += _hunks_of(old, note, skip_properties=after.snapshot.kind(path) is Kind.CONTEXT)
    return hunks


def record_changes(draft: Draft, changes: Sequence[FiledChange]) -> list[FiledChange]:
    """Record each change that edited something under a new id, and return all the changes."""
    recorded = stored_changes(draft.snapshot)
    with_ids = []
    for change in changes:
        if change.hunks:
            taken = {other.id for other in recorded}
            ids = (digest(f"{change} {n}", 4).lower() for n in range(len(taken) + 99))
            change = replace(change, id=next(name for name in ids if name not in taken))
            recorded.append(change)
        with_ids.append(change)
    if any(change.id for change in with_ids):
        store_changes(draft, recorded[-_MAX_CHANGES:])
    return with_ids


def take_back(draft: Draft, ids: Sequence[str]) -> str:
    """Undo single changes, whatever has happened to other lines since."""
    before = draft.snapshot
    changes = recent_changes(before)
    requested = {name.strip().lower() for name in ids}
    if unknown := requested - {change.id for change in changes}:
        message = Message(f'No filed change has the id "{min(unknown)[:40]}".', Hint.LIST_FILED)
        raise InputError("unknown-id", message)
    chosen = [change for change in changes if change.id in requested]
    for change in chosen:
        for hunk in reversed(change.hunks):
            _revert_hunk(draft, change, hunk)
    reseal(draft, before, [hunk.path for change in chosen for hunk in change.hunks])
    store_changes(
        draft, [change for change in stored_changes(before) if change.id not in requested]
    )
    return "\n".join(f"Took back: {change.summary}" for change in chosen)


def store_changes(draft: Draft, changes: Sequence[FiledChange]) -> None:
    """Replace the record of filed changes with these, unless its file is unreadable."""
    if not draft.snapshot.why_unreadable(FILED_CHANGES):
        draft.write(FILED_CHANGES, changes_text(changes))


def _hunks_of(old: Note, new: Note, *, skip_properties: bool) -> list[Hunk]:
    """Return the differences between two versions of a note, without blank lines and headings."""

    def compared_lines(note: Note) -> list[int]:
        start = note.properties.end if skip_properties else 0
        # A heading that came with a line stays when the line goes, since others may have joined it.
        headings = {section.start for section in note.sections}
        return [
            n for n in range(start, len(note.lines)) if note.lines[n].strip() and n not in headings
        ]

    old_numbers = compared_lines(old)
    old_lines = [old.lines[number] for number in old_numbers]
    new_lines = [new.lines[number] for number in compared_lines(new)]
    matcher = SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    hunks = []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            removed = old_lines[old_start:old_end]
            above = _lines_above(old, old_numbers[old_start]) if removed else []
            hunks.append(Hunk(new.path, removed, new_lines[new_start:new_end], above))
    return hunks


def _lines_above(note: Note, number: int) -> list[str]:
    """Return the nearest text above a line and then its heading, to find its place again by."""
    end = note.content_end(0, number)
    lines = list(note.lines[max(end - 1, 0) : end])
    if section := note.section_at(number):
        lines.append(note.lines[section.start])
    return lines


def _revert_hunk(draft: Draft, change: FiledChange, hunk: Hunk) -> None:
    """Replace a hunk's new lines with its old ones, or refuse if they have changed since."""
    note = draft.open(hunk.path)
    splice = Splice(note.text)
    numbers = _find_lines(note, hunk.new)
    if numbers is None:
        raise RefusedError(
            "undo-conflict",
            f"{change.id} cannot be taken back: its line in {hunk.path} has been changed since. "
            "Take back the later change first, or edit the note. Nothing was written.",
        )
    if is_dated_note(draft.snapshot, note.path) and len(numbers) == len(hunk.old):
        replace_lines_keeping_read(draft, note, dict(zip(numbers, hunk.old, strict=True)))
        return
    if numbers and hunk.old:
        splice.remove(numbers)
        splice.insert(numbers[0], hunk.old)
    elif numbers:
        splice.remove_blocks([*numbers, *_emptied_entry(draft.snapshot, note, numbers)])
    else:
        _insert_again(splice, note, hunk)
    draft.write(note.path, splice.text())


def _find_lines(note: Note, lines: list[str]) -> list[int] | None:
    """Return where the lines follow each other in the note, or None if they do not."""
    filled = [number for number, line in enumerate(note.lines) if line.strip()]
    texts = [without_block_id(note.lines[number]) for number in filled]
    expected = list(map(without_block_id, lines))
    starts = (n for n in range(len(texts) + 1) if texts[n : n + len(expected)] == expected)
    start = next(starts, None)
    return None if start is None else filled[start : start + len(expected)]


def _emptied_entry(snapshot: Snapshot, note: Note, removed: list[int]) -> range:
    """Return the lines of a log's entry if it holds nothing else."""
    section = note.section_at(removed[0])
    if section is None or snapshot.kind(note.path) is not Kind.LOG:
        return range(0)
    others = (n for n in range(section.body, section.end) if n not in removed)
    return range(0) if any(note.lines[n].strip() for n in others) else section.lines


def _insert_again(splice: Splice, note: Note, hunk: Hunk) -> None:
    """Put removed lines back under the line that they followed, else under their heading."""
    above = next((note.lines.index(line) for line in hunk.above if line in note.lines), None)
    block = None if above is None else note.block_at(above)
    below = next((b for b in note.top_blocks if block and b.start >= block.end), None)
    is_bullet = Note("", "\n" + hunk.old[0]).item_at(1) is not None
    if block and (block.kind == "table" or (block.kind == "item" and is_bullet)):
        splice.insert(block.end, hunk.old)
    elif below and below.kind == "item" and is_bullet:
        splice.insert(below.start, hunk.old)
    else:
        splice.insert_block(block.end if block else len(note.lines), hunk.old)
