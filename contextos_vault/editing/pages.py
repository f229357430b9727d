"""Keep the generated blocks on people's pages, dashboards and project pages current."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import (
    ensure_section,
    set_generated_block,
    unclosed_block_error,
)
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.conflicts import merge_conflicts
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.vault.content.domains import projects, public_domains
from contextos_vault.vault.content.nicknames import people_directory
from contextos_vault.vault.content.summaries import Summaries, SummaryPart, summary_lines
from contextos_vault.vault.generated import block_named, generated_blocks
from contextos_vault.vault.snapshot import Snapshot

T = TypeVar("T")

_SUMMARY = "summary"  # the name of the one block in a person's note, or in a note of the owner's
_SECTIONS = ("current_state", "threads", "stakeholders", "log")  # in the order of a page
_NOTHING = "Nothing at present."


def refreshing_pages(plan: Callable[[Draft], T]) -> Callable[[Draft], T]:
    """Return a plan that runs `plan`, and then refreshes the pages if that changed any note."""

    def plan_and_refresh(draft: Draft) -> T:
        result = plan(draft)
        if not all(path.startswith(BOOKKEEPING) for path in draft.edited_paths()):
            refresh_pages(draft)
        return result

    return plan_and_refresh


def refresh_pages(draft: Draft) -> None:
    """Bring the blocks of every public page up to date.

    A page that cannot take its block is left as it is, so that it never stops the write itself.
    """
    snapshot = draft.snapshot
    if not snapshot.layout.is_contextos:
        return
    for path, parts in _summaries(draft):
        if not _can_be_changed(snapshot, path):
            continue
        try:
            draft.write(path, _with_blocks(snapshot, draft.open(path), parts).text)
        except RefusedError:
            continue


def _summaries(draft: Draft) -> Iterator[tuple[str, list[SummaryPart]]]:
    """Yield the path and the summary of each page. A project that is over keeps what it has."""
    snapshot = draft.snapshot
    for person in people_directory(snapshot).people:
        yield person.path, Summaries(snapshot, person.path).of_person(person)
    for domain in public_domains(snapshot):
        summaries = Summaries(snapshot, domain.dashboard)
        dashboard = snapshot.note(domain.dashboard)
        is_started = dashboard and generated_blocks(dashboard)
        is_edited = draft.has_changed(domain.context, draft.original)
        # Until something is filed in a domain, its dashboard would only repeat its context.
        if is_started or is_edited or summaries.has_filed(domain):
            yield domain.dashboard, summaries.of_domain(domain)
    for project in projects(snapshot):
        if project.status != "shipped" and not project.is_filed_complete:
            yield project.home, Summaries(snapshot, project.home).of_project(project)


def _can_be_changed(snapshot: Snapshot, path: str) -> bool:
    """Return False for a page that is private, read-only, linked in, or has a merge conflict."""
    file = snapshot.root / path
    if snapshot.note(path) is None or fold(os.path.realpath(file)) != fold(str(file)):
        return False
    return path in snapshot.edited or os.access(file, os.W_OK)


def _with_blocks(snapshot: Snapshot, note: Note, parts: Sequence[SummaryPart]) -> Note:
    """Return a page with its blocks set. A note of the owner's gets one block and no heading."""
    if merge_conflicts(note):
        return note
    if snapshot.layout.is_owners(note.path) or not parts[0].section:
        return _with_block(snapshot, note, _SUMMARY, summary_lines(parts))
    for kind in _SECTIONS:
        lines = summary_lines(part for part in parts if part.section == kind)
        note = _with_block(snapshot, note, kind, lines)
    return note


def _with_block(snapshot: Snapshot, note: Note, kind: str, lines: list[str]) -> Note:
    """Return the note with one block set. No block is started while there is nothing to say."""
    name = kind if kind == _SUMMARY else f"{_SUMMARY}-{kind.replace('_', '-')}"
    if block_named(note, name):
        return Note(note.path, set_generated_block(note, None, name, lines or [_NOTHING]))
    # A begin mark whose end mark was deleted would take in all the text below it.
    if not lines or f"%% contextos:begin {name} %%" in note.text:
        return note
    section = None
    if kind != _SUMMARY:
        later = _SECTIONS[_SECTIONS.index(kind) + 1 :]
        note, section = ensure_section(note, snapshot.settings.vocabulary, kind, later)
    edited = Note(note.path, set_generated_block(note, section, name, lines))
    block = block_named(edited, name)
    if block is None or not edited.item_at(block.lines[-3]):
        raise unclosed_block_error(note)
    return edited
