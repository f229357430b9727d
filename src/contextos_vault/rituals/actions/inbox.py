"""The inbox items whose own form says where they go."""

import re
from collections.abc import Callable

from contextos_vault.edits.inbox import ADDRESS, archive_item, to_link_note, to_tasks
from contextos_vault.notes.tasks import task_in
from contextos_vault.notes.text import clipped, counted, escape, fold, plain
from contextos_vault.rituals.carrying import carried, domains_among
from contextos_vault.rituals.jottings import to_journal
from contextos_vault.rituals.run import Done, Run, SkippedError
from contextos_vault.vault.inbox import InboxItem, inbox_items, why_no_inbox
from contextos_vault.vault.routing import Router
from contextos_vault.vault.secrets import secrets_in
from contextos_vault.vault.templates import placeholders

_STRUCK = re.compile(r"~~.+~~(?:\W*\w+\W*)?")  # "done" may follow
_MAX_ITEMS = 200  # in one run


def sort_out(run: Run) -> Done:
    """Boxes become tasks, addresses links, and marked lines that name a domain go there."""
    items = _items(run)
    remarks = [said for item in items[:_MAX_ITEMS] if (said := _route(run, item))]
    left = len(items) - len(remarks)
    detail = f"{counted(len(remarks), 'item')} routed, {left} left"
    is_own = run.scene.ritual == "inbox"
    summary = [f"Inbox: {detail}."] if remarks or is_own else []
    return Done(detail, remarks=[*summary, *(remarks if is_own else ())])


def file_notes(run: Run) -> Done:
    finished = [item for item in _items(run) if _is_finished(item)]
    for item in finished:
        archive_item(run.draft, item.code)
    said = f"{counted(len(finished), 'processed note')} archived"
    return Done(said, remarks=[f"{said}."] if finished else [])


def _items(run: Run) -> list[InboxItem]:
    if reason := why_no_inbox(run.snapshot):
        raise SkippedError(reason)
    return inbox_items(run.snapshot)


def _route(run: Run, item: InboxItem) -> str | None:
    move = _move_for(run, item)
    if move is None:
        return None
    went_to = move()
    archive_item(run.draft, item.code, went_to)
    place = run.link_to(went_to) if went_to else "the archive"
    return f"- {escape(clipped(plain(item.first), 60))} → {place}"


def _move_for(run: Run, item: InboxItem) -> Callable[[], str] | None:
    if _is_finished(item):
        return lambda: ""
    if not _may_be_copied(run, item):
        return None
    note, number, text = item.note, item.lines.start, fold(item.first)
    if task_in(note.lines[number], note.visible[number]) or "#type/task" in text:
        return lambda: to_tasks(run.draft, item)
    if ADDRESS.match(text.lstrip("<")) or (ADDRESS.search(text) and "#type/link" in text):
        return lambda: to_link_note(run.draft, item)
    is_marked = ":" in text and run.snapshot.settings.vocabulary.marker(text.partition(":")[0])
    owners = Router(run.snapshot).route(note, [number]) if is_marked else ()
    touched = domains_among(run.snapshot, owners)

    def to_context() -> str:
        with carried(run, touched, [], now=False):
            return to_journal(run, item, touched[0])

    return to_context if len(touched) == 1 else None


def _is_finished(item: InboxItem) -> bool:
    tasks = [task for task in item.note.tasks if task.line in item.lines]
    is_ticked = bool(tasks) and tasks[0].line == item.lines.start
    return (is_ticked or bool(_STRUCK.fullmatch(item.first))) and not any(t.is_open for t in tasks)


def _may_be_copied(run: Run, item: InboxItem) -> bool:
    """A secret or a placeholder would be an error in two notes."""
    never_store = run.snapshot.settings.never_store
    has_secret = any(any(secrets_in(line, never_store)) for line in item.written)
    return not has_secret and not any(n in item.lines for n, _ in placeholders(item.note))
