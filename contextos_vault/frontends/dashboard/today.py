"""Build the Today view: the briefing, the waiting steps and the unread passages."""

from collections.abc import Iterator
from dataclasses import asdict, replace

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import VaultError
from contextos_vault.frontends.dashboard.inline_text import Json, line_rows, spans
from contextos_vault.frontends.dashboard.ritual_calendar import (
    REGULAR_RITUALS,
    ritual_calendar,
)
from contextos_vault.frontends.dashboard.titles import ritual_title
from contextos_vault.frontends.dashboard.wording import for_page
from contextos_vault.hints import restore_commands
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.filing.service import FilingService
from contextos_vault.rituals.questions import current_record
from contextos_vault.rituals.records import RunRecord, recent_runs
from contextos_vault.rituals.run import OutputSection
from contextos_vault.rituals.runner import preview
from contextos_vault.rituals.screen import ordered_sections
from contextos_vault.rituals.titles import step_title
from contextos_vault.rituals.work_done import has_ritual_block
from contextos_vault.vault.content.filed_changes import recent_changes
from contextos_vault.vault.content.hidden import hidden_fingerprints
from contextos_vault.vault.content.journals import notes_by_day
from contextos_vault.vault.content.ritual_specs import FILING, Spec, all_specs, load_spec
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.generated import lines_of_block
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# The other actions report what they wrote, which would be false in a preview.
_PREVIEW_ACTIONS = ("calendar", "rollover", "tasks", "signals", "suggestion", "domains", "alarms")
_MAX_LISTED_CHANGES = 50
_MAX_LISTED_TASKS = 200


def today_view(snapshot: Snapshot) -> Json:
    """Return the briefing, the steps that wait or failed, the rituals and the open tasks."""
    stored, problems = recent_runs(snapshot)
    records = [current_record(Draft(snapshot), record, Answerer.PERSON) for record in stored]
    return {
        "today": str(snapshot.today),
        "is_set_up": snapshot.layout.is_contextos,
        "briefing": _briefing(snapshot),
        "waiting": [step for record in records for step in _open_steps(snapshot, record)],
        "strip": ritual_calendar(snapshot, records),
        "other_rituals": _other_rituals(snapshot),
        "tasks": _tasks(snapshot),
        "problems": problems,
    }


def unread_view(snapshot: Snapshot, filing: FilingService) -> Json:
    """Return the counts of unread passages, what filing changed, and what an assistant hid."""
    queue = unread_queue(snapshot)
    return {
        "summary": queue.summary,
        "count": len(queue.passages),
        "backlog": len(queue.backlog),
        "filed": [
            {"id": change.id, "day": change.day, "text": change.summary}
            for change in recent_changes(snapshot)[:_MAX_LISTED_CHANGES]
        ],
        "hidden": hidden_view(snapshot, filing),
    }


def hidden_view(snapshot: Snapshot, filing: FilingService) -> Json | None:
    """Return where the text is that an assistant hid, or None if it hid nothing."""
    fingerprints = hidden_fingerprints(snapshot)
    if not fingerprints:
        return None
    report = filing.preview_forgetting("")
    notes = list(map(for_page, report.notes))
    return {"places": list(map(asdict, report.places)), "notes": notes, "seen": fingerprints}


def _briefing(snapshot: Snapshot) -> Json:
    """Return what the morning ritual would show now, after today's focus. Nothing is written."""
    path = notes_by_day(snapshot, Kind.DAILY).get(snapshot.today)
    journal = snapshot.note(path) if path else None
    try:
        spec = load_spec(snapshot, "morning")
        steps = tuple(step for step in spec.steps if step.action in _PREVIEW_ACTIONS)
        run = preview(snapshot, replace(spec, steps=steps))
        parts = ordered_sections(run)
        notices = run.all_notices()
    except VaultError as error:
        parts = []
        notices = [error.with_hints]
    if focus := lines_of_block(journal, "focus"):
        parts.insert(0, OutputSection(focus[0].replace("**", ""), focus[1:]))
    return {
        "journal": path if path and has_ritual_block(snapshot, path, "morning") else None,
        "notices": [spans(snapshot, notice) for notice in dict.fromkeys(notices)],
        "parts": [
            {
                "title": for_page(part.title),
                # With an overflow, the last line only counts it.
                "lines": line_rows(snapshot, part.lines[:-1] if part.overflow else part.lines),
                "more": line_rows(snapshot, part.overflow),
            }
            for part in parts
            if part.lines
        ],
    }


def _other_rituals(snapshot: Snapshot) -> list[Json]:
    """Return the rituals that are run when they are needed. Filing has a section of its own."""
    return [
        {"name": name, "title": ritual_title(name), "purpose": snapshot.redact(spec.purpose)}
        for name, spec in all_specs(snapshot).items()
        if isinstance(spec, Spec) and name not in (*REGULAR_RITUALS, FILING)
    ]


def _tasks(snapshot: Snapshot) -> Json:
    """Return the open tasks. Those due by today come first, and of them the latest."""
    tasks = open_tasks(snapshot)
    due = [task for task in tasks if task.due and task.due <= snapshot.today]
    ordered = [*reversed(due), *tasks[len(due) :]]
    path = snapshot.spelled(snapshot.layout.tasks)
    return {
        "path": path,
        "count": len(tasks),
        "due_count": len(due),
        "rows": [
            {
                "line": task.line + 1,
                "text": snapshot.redact(task.title),
                "spans": spans(snapshot, task.title, path),
                "due": str(task.due) if task.due else None,
                "has_unclear_date": task.unread_due,
            }
            for task in ordered[:_MAX_LISTED_TASKS]
        ],
    }


def _open_steps(snapshot: Snapshot, record: RunRecord) -> Iterator[Json]:
    """Yield each waiting or failed step of a run that is still unfinished."""
    if not record.unfinished(snapshot.today):
        return
    for step in record.steps:
        if step.status not in ("waiting", "failed"):
            continue
        if step.judgement == FILING and step.status == "waiting":
            continue  # the page shows the unread passages in a section of their own
        invocation = record.scenes[step.scene]
        yield {
            "run": record.id,
            "step": step.id,
            "title": step_title(snapshot, step),
            "ritual": ritual_title(invocation.ritual),
            "day": str(invocation.day),
            "until": str(step.topic.until) if step.topic else None,
            "failure": for_page(restore_commands(step.detail)) if step.status == "failed" else None,
        }
