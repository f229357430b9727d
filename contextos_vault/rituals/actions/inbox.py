"""The inbox items whose own form says where they go."""

import re

from contextos_vault.editing.inbox import ADDRESS, archive_items, to_link_note, to_tasks
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tasks import task_in
from contextos_vault.markdown.text import counted, fold
from contextos_vault.rituals.journals import is_journal_private, to_journal
from contextos_vault.rituals.propagate import carried, domains_among
from contextos_vault.rituals.run import Done, Run, SkippedError
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.inbox import InboxItem, inbox_items, why_no_inbox
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.templates import placeholders
from contextos_vault.vault.secrets import secrets_in

_STRUCK = re.compile(r"~~[^~]+~~\W*(?:done\W*)?", re.I)
_MAX_ITEMS = 200  # in one run


def sort_out(run: Run) -> Done:
    """Boxes become tasks, addresses links, and marked lines that name a domain go there."""
    items, router = _items(run), Router(run.snapshot)
    places = [(item, _place_of(run, router, item)) for item in items[:_MAX_ITEMS]]
    touched = list(dict.fromkeys(place for _, place in places if isinstance(place, Domain)))
    with carried(run, touched, [], now=False):
        moves = [(item, _copy(run, item, place)) for item, place in places if place]
        archive_items(run.draft, [(item.code, went_to) for item, went_to in moves])
    detail = f"{counted(len(moves), 'item')} routed, {len(items) - len(moves)} left"
    if run.scene.ritual != "inbox":
        return Done(detail, remarks=[f"Inbox: {detail}."] if moves else [])
    remarks = (
        f"- {run.excerpt(item.first, 60)} → {run.link_to(went_to) if went_to else 'the archive'}"
        for item, went_to in moves
    )
    return Done(detail, remarks=[f"Inbox: {detail}.", *remarks])


def file_notes(run: Run) -> Done:
    finished = [(item.code, "") for item in _items(run) if _is_finished(item)]
    archive_items(run.draft, finished)
    said = f"{counted(len(finished), 'processed note')} archived"
    return Done(said, remarks=[f"{said}."] if finished else [])


def _items(run: Run) -> list[InboxItem]:
    if reason := why_no_inbox(run.snapshot):
        raise SkippedError(reason)
    return inbox_items(run.snapshot)


def _place_of(run: Run, router: Router, item: InboxItem) -> Domain | str | None:
    if _is_finished(item):
        return "archive"
    if not _may_be_copied(run, item):
        return None
    note, number, text = item.note, item.lines.start, fold(item.first)
    if task_in(note.lines[number], note.visible[number]) or "#type/task" in text:
        return "task"
    if ADDRESS.match(text.lstrip("<")) or (ADDRESS.search(text) and "#type/link" in text):
        return "link"
    is_marked = ":" in text and run.snapshot.settings.vocabulary.marker(text.partition(":")[0])
    if not is_marked or is_journal_private(run):
        return None
    domains = domains_among(run.snapshot, router.route(note, [number]))
    return domains[0] if len(domains) == 1 else None


def _copy(run: Run, item: InboxItem, place: Domain | str) -> str:
    if isinstance(place, Domain):
        return to_journal(run, item, place)
    copy = {"task": to_tasks, "link": to_link_note}.get(place)
    return copy(run.draft, item) if copy else ""


def _is_finished(item: InboxItem) -> bool:
    tasks = [task for task in item.note.tasks if task.line in item.lines]
    is_ticked = bool(tasks) and tasks[0].line == item.lines.start
    return (is_ticked or bool(_STRUCK.fullmatch(item.first))) and not any(t.is_open for t in tasks)


def _may_be_copied(run: Run, item: InboxItem) -> bool:
    """A secret or a placeholder would be an error in two notes."""
    never_store = run.snapshot.settings.never_store
    has_secret = any(any(secrets_in(line, never_store)) for line in item.written)
    return not has_secret and not any(placeholders(Note("", "\n".join(["", *item.written]))))
