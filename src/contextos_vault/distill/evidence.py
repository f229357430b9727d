"""Gathering evidence: what was written in journals and meeting notes, and the tasks finished."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from contextos_vault.distill.items import Item, ItemKind, ItemReader
from contextos_vault.notes.footnotes import definitions
from contextos_vault.notes.note import Note
from contextos_vault.vault.domains import Owner
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.journals import day_of
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.routing import Router
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.task_list import finished_on
from contextos_vault.vault.templates import template_lines

_TEMPLATES = {
    Kind.DAILY: "Daily-Journal",
    Kind.WEEKLY: "Weekly-Journal",
    Kind.MEETING: "Meeting-Note",
}


@dataclass
class Evidence:
    items: list[tuple[Item, set[Owner]]] = field(default_factory=list)  # oldest first
    skipped: list[str] = field(default_factory=list)


def gather_evidence(snapshot: Snapshot, router: Router, since: date) -> Evidence:
    evidence = Evidence()
    items = [item for item in _finished_tasks(snapshot) if since <= item.day <= snapshot.today]
    for path in snapshot.paths_of(*_TEMPLATES):
        day = day_of(snapshot, path)
        if snapshot.is_private(path) or (day and not since <= day <= snapshot.today):
            continue
        note = snapshot.note(path)
        if note is None:
            evidence.skipped.append(f"{path} cannot be read: {snapshot.why_unreadable(path)}.")
        elif day is None:
            evidence.skipped.append(f"{path} has no date, so it was not read. Give it a `date`.")
        else:
            skip = _not_evidence(snapshot, note)
            items += ItemReader(note, day, snapshot.settings.vocabulary, skip).items()
    if reason := snapshot.why_unreadable(TASKS):
        evidence.skipped.append(f"{TASKS} cannot be read: {reason}.")
    items.sort(key=lambda item: (item.day, item.note.path, item.lines[0]))
    evidence.items = [(item, _owners(router, item)) for item in items]
    return evidence


def _owners(router: Router, item: Item) -> set[Owner]:
    """A marked line with no bearing of its own belongs where its paragraph does."""
    own = [number for number in item.lines if number not in item.details]
    if found := router.route(item.note, own):
        return found
    block = item.note.block_at(item.lines[0])
    around = router.route(item.note, [*item.lines, *(block.lines if block else ())])
    return around if len(around) == 1 else set()


def _not_evidence(snapshot: Snapshot, note: Note) -> set[int]:
    hints = template_lines(snapshot, _TEMPLATES[snapshot.kind(note.path)])
    skip = generated_lines(note) | {n for n, line in enumerate(note.lines) if line.strip() in hints}
    # This section accounts for a distillation; it is no input to one.
    if report := snapshot.settings.vocabulary.find(note, "context_written"):
        skip.update(n for n in report.lines if note.section_at(n) is report)
    return skip.union(*(lines for label, lines in definitions(note).items() if label[0] != "^"))


def _finished_tasks(snapshot: Snapshot) -> Iterator[Item]:
    if note := snapshot.shareable(TASKS):
        for task in (task for task in note.tasks if task.is_done):
            day = finished_on(note, task) or snapshot.today
            yield Item(ItemKind.DONE, note, day, (task.line,), task.title, task=task)
