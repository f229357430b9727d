"""Keep the generated blocks on people's pages, dashboards and project pages current."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.paths import is_linked, is_read_only
from contextos_vault.vault.content.decisions import is_decision
from contextos_vault.vault.content.domains import domain_tag, projects, public_domains
from contextos_vault.vault.content.nicknames import people_directory
from contextos_vault.vault.content.summaries import (
    Summaries,
    SummaryPart,
    has_any_name,
    project_names,
    summary_lines,
)
from contextos_vault.vault.generated import block_named, generated_blocks
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

T = TypeVar("T")

_SUMMARY = "summary"  # the name of the one block in a person's note, or in a note of the owner's
_SECTIONS = ("current_state", "threads", "stakeholders", "log")  # in the order of a page
_NOTHING = "Nothing at present."


def refreshing_pages(
    plan: Callable[[Draft], T], *, every_page: bool = False
) -> Callable[[Draft], T]:
    """Return a plan that runs `plan`, and then refreshes the pages that its edits bear on.

    With `every_page`, any edit refreshes all pages, which then also follow what was done by hand.
    """

    def plan_and_refresh(draft: Draft) -> T:
        result = plan(draft)
        edited = [path for path in draft.edited_paths() if not path.startswith(BOOKKEEPING)]
        if edited and draft.snapshot.layout.is_contextos:
            _refresh(
                draft, _Scope(set(edited), None if every_page else _changed_text(draft, edited))
            )
        return result

    return plan_and_refresh


@dataclass(frozen=True)
class _Scope:
    """Holds what a write changed, by which the pages to refresh are chosen."""

    paths: set[str]
    text: str | None  # the lines that came or went, or None to choose every page

    def covers(self, paths: Sequence[str], names: Sequence[str]) -> bool:
        """Return whether one of these notes changed, or a changed line has one of these names."""
        if self.text is None or not self.paths.isdisjoint(paths):
            return True
        return has_any_name(self.text, names)


def _changed_text(draft: Draft, paths: Sequence[str]) -> str:
    """Return the lines that a draft adds to these public notes or removes from them."""
    changed: set[str] = set()
    for path in paths:
        if draft.snapshot.kind(path) is not Kind.GENERATED:
            notes = (snapshot.note(path) for snapshot in (draft.original, draft.snapshot))
            before, after = (set(note.lines) if note else set() for note in notes)
            changed |= before ^ after
    return " .\n".join(sorted(changed))  # so that no name runs from one line into the next


def _refresh(draft: Draft, scope: _Scope) -> None:
    """Set the blocks of the pages. One that cannot take its block never stops the write itself."""
    snapshot = draft.snapshot
    for path, parts in list(_summaries(snapshot, scope)):
        if not _can_be_changed(snapshot, path):
            continue
        try:
            draft.write(path, _with_blocks(snapshot, draft.open(path), parts).text)
        except RefusedError:
            continue


def _summaries(snapshot: Snapshot, scope: _Scope) -> Iterator[tuple[str, list[SummaryPart]]]:
    """Yield the path and the summary of each page. A project that is over keeps what it has."""
    directory = people_directory(snapshot)
    named = directory.mentioned_in(scope.text or "")
    for person in directory.people:
        if person in named or scope.covers([person.path], []):
            yield person.path, Summaries(snapshot, person.path).of_person(person)
    # Of a log, a dashboard shows only the decisions and the people.
    vocabulary = snapshot.settings.vocabulary
    lines = (scope.text or "").splitlines()
    shows_log = named or any(is_decision(line, vocabulary) for line in lines)
    for domain in public_domains(snapshot):
        paths = [domain.context, domain.log] if shows_log else [domain.context]
        if not scope.covers(paths, [domain_tag(domain.name)]):
            continue
        summaries = Summaries(snapshot, domain.dashboard)
        dashboard = snapshot.note(domain.dashboard)
        is_started = dashboard and generated_blocks(dashboard)
        # Until something is filed in a domain, its dashboard would only repeat its context.
        if is_started or domain.context in scope.paths or summaries.has_filed(domain):
            yield domain.dashboard, summaries.of_domain(domain)
    for project in projects(snapshot):
        is_over = project.status == "shipped" or project.is_filed_complete
        if not is_over and scope.covers([project.home], project_names(snapshot, project)):
            yield project.home, Summaries(snapshot, project.home).of_project(project)


def _can_be_changed(snapshot: Snapshot, path: str) -> bool:
    """Return False for a page that is private, read-only, linked in, or has a merge conflict."""
    file = snapshot.root / path
    if snapshot.note(path) is None or is_linked(file):
        return False
    if path in snapshot.edited:
        return True
    return os.access(file, os.W_OK) and not is_read_only(file)


def _with_blocks(snapshot: Snapshot, note: Note, parts: Sequence[SummaryPart]) -> Note:
    """Return a page with its blocks set. A note of the owner's gets one block and no heading."""
    if merge_conflicts(note) or note.properties.is_plugins_file:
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
