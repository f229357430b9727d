"""File the inbox items and marked lines that need no judgement, and report what is unread."""

import re

from contextos_vault.editing.distill.recovery import return_lost_inbox_items
from contextos_vault.editing.distill.run import distill
from contextos_vault.editing.inbox import (
    WEB_ADDRESS,
    archive_items,
    copy_to_link_note,
    copy_to_tasks,
)
from contextos_vault.editing.unread import migrate_review_lists
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tasks import task_in
from contextos_vault.markdown.text import counted, fold
from contextos_vault.rituals.journals import copy_to_journal, is_journal_private
from contextos_vault.rituals.propagate import (
    domains_among,
    propagating,
    public_domains_and_projects,
    summarize_distillation,
)
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.inbox import InboxItem, inbox_items, why_no_inbox
from contextos_vault.vault.content.items import ItemKind
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.templates import placeholders
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.secrets import secrets_in

_STRUCK = re.compile(r"~~[^~]+~~\W*(?:done\W*)?", re.I)
_MAX_ITEMS = 200  # in one run
_MAX_QUESTIONS = 3


def sort_inbox(run: Run) -> ActionResult:
    """Move each inbox item whose form says where it goes, and archive it.

    A checkbox becomes a task, a web address becomes a link note, and a line with a marker such as
    "Decision:" goes to the one domain that it names.
    """
    return_lost_inbox_items(run.draft)
    items = _require_inbox(run)
    router = Router(run.snapshot)
    destinations = [(item, _destination_of(run, router, item)) for item in items[:_MAX_ITEMS]]
    touched = list(
        dict.fromkeys(
            destination for _, destination in destinations if isinstance(destination, Domain)
        )
    )
    with propagating(run, touched, [], just_said=False):
        moves = [
            (item, _copy_item(run, item, destination))
            for item, destination in destinations
            if destination
        ]
        archive_items(run.draft, [(item.code, path) for item, path in moves])
    detail = f"{counted(len(moves), 'item')} routed, {len(items) - len(moves)} left"
    if run.invocation.ritual != "inbox":
        return ActionResult(detail, remarks=[f"Inbox: {detail}."] if moves else [])
    remarks = (
        f"- {run.excerpt(item.first_line, 60)} → {run.link_to(path) if path else 'the archive'}"
        for item, path in moves
    )
    return ActionResult(detail, remarks=[f"Inbox: {detail}.", *remarks])


def archive_finished_items(run: Run) -> ActionResult:
    """Archive the inbox items that are ticked or struck through."""
    finished = [(item.code, "") for item in _require_inbox(run) if _is_finished(item)]
    archive_items(run.draft, finished)
    detail = f"{counted(len(finished), 'processed note')} archived"
    return ActionResult(detail, remarks=[f"{detail}."] if finished else [])


def _require_inbox(run: Run) -> list[InboxItem]:
    """Return the inbox's items, or raise SkippedError if the inbox cannot be used."""
    if reason := why_no_inbox(run.snapshot):
        raise SkippedError(reason)
    return inbox_items(run.snapshot)


def _destination_of(run: Run, router: Router, item: InboxItem) -> Domain | str | None:
    """Return a domain, "task", "link" or "archive", or None if the item needs a judgement."""
    if _is_finished(item):
        return "archive"
    if not _may_be_copied(run, item):
        return None
    note = item.note
    number = item.lines.start
    text = fold(item.first_line)
    if task_in(note.lines[number], note.visible[number]) or "#type/task" in text:
        return "task"
    if WEB_ADDRESS.match(text.lstrip("<")) or (WEB_ADDRESS.search(text) and "#type/link" in text):
        return "link"
    is_marked = ":" in text and run.snapshot.settings.vocabulary.marker(text.partition(":")[0])
    if not is_marked or is_journal_private(run):
        return None
    domains = domains_among(run.snapshot, router.route(note, [number]))
    return domains[0] if len(domains) == 1 else None


def _copy_item(run: Run, item: InboxItem, destination: Domain | str) -> str:
    """Copy an item to its destination and return that note's path, or "" for the archive."""
    if isinstance(destination, Domain):
        return copy_to_journal(run, item, destination)
    copy = {"task": copy_to_tasks, "link": copy_to_link_note}.get(destination)
    return copy(run.draft, item) if copy else ""


def _is_finished(item: InboxItem) -> bool:
    """Return whether an item is ticked or struck through, with no open task under it."""
    tasks = [task for task in item.note.tasks if task.line in item.lines]
    is_ticked = bool(tasks) and tasks[0].line == item.lines.start
    return (is_ticked or bool(_STRUCK.fullmatch(item.first_line))) and not any(
        t.is_open for t in tasks
    )


def _may_be_copied(run: Run, item: InboxItem) -> bool:
    """Return False if an item has a secret or a placeholder, which a copy would repeat."""
    never_store = run.snapshot.settings.never_store
    has_secret = any(any(secrets_in(line, never_store)) for line in item.user_lines)
    return not has_secret and not any(placeholders(Note("", "\n".join(["", *item.user_lines]))))


def distill_marked_lines(run: Run) -> ActionResult:
    """Distill the domains and projects that have marked lines waiting, which need no reader."""
    migrate_review_lists(run.draft)
    marked = (p for p in unread_queue(run.snapshot).passages if p.kind is not ItemKind.PROSE)
    homes = {home for passage in marked for home in passage.homes}
    owners = [owner for owner in public_domains_and_projects(run.snapshot) if owner.home in homes]
    changes = []
    if owners:
        report = distill(run.draft, owners)
        changes = summarize_distillation(report)
        outcomes = (*report.domains, *report.projects)
        run.notices += [text for o in outcomes if not o.skipped for text in o.alerts]
    remarks = [f"Filed by their markers: {'; '.join(changes)}."] if changes else []
    return ActionResult(
        ", ".join(owner.name for owner in owners) or "none waiting", remarks=remarks
    )


def report_unread(run: Run) -> ActionResult:
    """Report how many passages are unread, and the questions asked about them."""
    queue = unread_queue(run.snapshot)
    lines = [f"- {queue.summary}." if queue.passages else "- Nothing is unread."]
    lines += [f"- {problem}" for problem in queue.problems[:_MAX_QUESTIONS]]
    if queue.backlog:
        older = counted(len(queue.backlog), "passage")
        lines.append(
            Message(
                f"- From before the vault was set up: {older}. ", Hint.FILE_BACKLOG, " for those."
            )
        )
    asked = [p for p in queue.passages if p.id in queue.questions]
    questions = [f"{run.link_to(p.path)}: {queue.questions[p.id]}" for p in asked]
    parts = [
        OutputSection("Unread", lines),
        OutputSection.listing("Questions for you", questions, _MAX_QUESTIONS),
    ]
    return ActionResult(counted(len(queue.passages), "passage"), parts)
