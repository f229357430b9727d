"""Keeping the list of unreviewed prose, and the line that points to it."""

from collections.abc import Sequence
from dataclasses import replace

from contextos_vault.distill.outcome import Deed, Outcome
from contextos_vault.edits.draft import Draft
from contextos_vault.edits.sections import put_generated
from contextos_vault.notes.links import anchor_for
from contextos_vault.notes.note import Note
from contextos_vault.notes.splice import Splice
from contextos_vault.notes.text import counted, without_prefix
from contextos_vault.vault.domains import Owner
from contextos_vault.vault.fingerprints import fingerprint
from contextos_vault.vault.items import Item
from contextos_vault.vault.review import (
    NOTICE,
    Pending,
    item_line,
    listed_for_review,
    notice_lines,
    notice_text,
    pending_review,
)

_INTRODUCTION = (
    "# To review: {name}\n\n"
    "These passages may hold a newer truth than {home}, and only a reader can tell. Read them, "
    'bring that note up to date, then delete its "Not yet reviewed" line. '
    "The next distillation then empties this list.\n"
)


def update_review(draft: Draft, owner: Owner, new: Sequence[Pending], outcome: Outcome) -> None:
    snapshot = draft.snapshot
    listed = listed_for_review(snapshot, owner)
    waiting = pending_review(snapshot, owner)
    if listed and not waiting:
        done = counted(sum(item.count for item in listed), "passage")
        outcome.notes.append(f'The "Not yet reviewed" line was deleted, so {done} left the list.')
    for item in new:
        outcome.did(Deed.LISTED, item.day)
    items = _merged([*waiting, *new])
    if new or len(waiting) != len(listed):
        _write_list(draft, owner, items)
    # With no list here yet (a sync in progress), the line is the only sign of what is waiting.
    if draft.snapshot.exists(owner.review_list):
        _write_notice(draft, owner, items)
    outcome.unreviewed = sum(item.count for item in items)


def keep_for_review(draft: Draft, owner: Owner, left: Sequence[Pending]) -> None:
    """All but `left` has been reviewed."""
    items = _merged(left)
    if draft.snapshot.exists(owner.review_list):
        _write_list(draft, owner, items)
    _write_notice(draft, owner, items)


def pending_of(item: Item) -> Pending:
    section = item.entry or item.note.section_at(item.lines[0])
    code = fingerprint(item.note.lines[item.lines[0]])
    return Pending(
        item.day, item.note.path, item.note.path, section.title if section else "", (code,)
    )


def _merged(items: Sequence[Pending]) -> list[Pending]:
    merged: dict[tuple[str, str], Pending] = {}
    for item in items:
        item = replace(item, anchor=anchor_for(item.anchor))
        key = item.path or item.target, item.anchor
        earlier = merged.get(key)
        merged[key] = replace(item, codes=(*earlier.codes, *item.codes)) if earlier else item
    return sorted(merged.values(), key=lambda item: item.day, reverse=True)


def _write_list(draft: Draft, owner: Owner, items: list[Pending]) -> None:
    link_to = draft.snapshot.resolver.link_to
    introduction = _INTRODUCTION.format(name=owner.name, home=link_to(owner.home))
    note = draft.open(owner.review_list, introduction)
    # A source that was renamed or removed keeps its row, so that it is not forgotten unread.
    links = (
        link_to(item.path, item.anchor) if item.path else f"[[{item.target}]]" for item in items
    )
    lines = [item_line(item.day, link, item.codes) for item, link in zip(items, links, strict=True)]
    draft.write(note.path, put_generated(note, None, "review", lines or ["Nothing is waiting."]))


def _write_notice(draft: Draft, owner: Owner, items: list[Pending]) -> None:
    home = draft.open(owner.home)
    splice, old = Splice(home.text), notice_lines(home)
    link = draft.snapshot.resolver.link_to(draft.snapshot.spelled(owner.review_list))
    notice = notice_text(items, link) if items else ""
    if old and without_prefix(line := NOTICE.sub(lambda _: notice, home.lines[old[0]])):
        splice.set(old[0], line)
    elif old:
        splice.remove_blocks(old[:1])
    elif items:
        splice.insert_block(_below_title(home), [f"> {notice}"])
    draft.write(home.path, splice.text())


def _below_title(note: Note) -> int:
    first = next(iter(note.top_blocks), None)
    return first.end if first and first.level == 1 else note.properties.end
