"""Build the Today view: the briefing, the waiting steps and the unread passages."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import VaultError
from contextos_vault.frontends.dashboard.inline_text import Json, spans
from contextos_vault.frontends.dashboard.ritual_calendar import (
    RITUAL_TITLES,
    ritual_calendar,
)
from contextos_vault.rituals.filing.service import FilingService
from contextos_vault.rituals.questions import current_record
from contextos_vault.rituals.records import RunRecord, recent_runs
from contextos_vault.rituals.run import OutputSection
from contextos_vault.rituals.runner import preview
from contextos_vault.rituals.work_done import has_ritual_block
from contextos_vault.vault.content.filed_changes import recent_changes
from contextos_vault.vault.content.hidden import hidden_fingerprints
from contextos_vault.vault.content.journals import notes_by_day
from contextos_vault.vault.content.ritual_specs import FILING, load_spec
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.generated import lines_of_block
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# The other actions report what they wrote, which would be false in a preview.
_PREVIEW_ACTIONS = ("calendar", "rollover", "tasks", "signals", "suggestion", "domains", "alarms")
_MAX_LISTED_CHANGES = 50
_JUDGEMENT_TITLES = {
    "focus": "Choose today's focus",
    "route": "Sort the inbox",
    "session": "Sum up a session",
    "priorities": "Choose tomorrow's priorities",
    "plan": "Plan the week",
    "review": "Review",
    "reflect": "Look back on the week",
    "wins": "Choose the wins to keep",
    "digest": "Digest a transcript",
    "prepare": "Prepare a meeting",
    "what-mattered": "Say what mattered in a meeting",
}


def today_view(snapshot: Snapshot) -> Json:
    """Return the briefing, the steps that wait or failed, and the calendar of rituals."""
    stored, problems = recent_runs(snapshot)
    records = [current_record(Draft(snapshot), record) for record in stored]
    return {
        "today": str(snapshot.today),
        "is_set_up": snapshot.layout.is_contextos,
        "briefing": _briefing(snapshot),
        "waiting": [step for record in records for step in _open_steps(snapshot, record)],
        "strip": ritual_calendar(snapshot, records),
        "problems": problems,
    }


def unread_view(snapshot: Snapshot, filing: FilingService) -> Json:
    """Return the counts of unread passages, what filing changed, and what an assistant hid."""
    queue = unread_queue(snapshot)
    hidden = None
    if fingerprints := hidden_fingerprints(snapshot):
        report = filing.preview_forgetting("")
        places = list(map(asdict, report.places))
        hidden = {"places": places, "notes": report.notes, "seen": fingerprints}
    return {
        "summary": queue.summary,
        "count": len(queue.passages),
        "backlog": len(queue.backlog),
        "filed": [
            {"id": change.id, "day": change.day, "text": change.summary}
            for change in recent_changes(snapshot)[:_MAX_LISTED_CHANGES]
        ],
        "hidden": hidden,
    }


def _briefing(snapshot: Snapshot) -> Json:
    """Return what the morning ritual would show now, after today's focus. Nothing is written."""
    path = notes_by_day(snapshot, Kind.DAILY).get(snapshot.today)
    journal = snapshot.note(path) if path else None
    try:
        spec = load_spec(snapshot, "morning")
        steps = tuple(step for step in spec.steps if step.action in _PREVIEW_ACTIONS)
        run = preview(snapshot, replace(spec, steps=steps))
        parts = list(run.parts.values())
        notices = [*run.sources.notices, *run.notices]
    except VaultError as error:
        parts = []
        notices = [error.message]
    if focus := lines_of_block(journal, "focus"):
        parts.insert(0, OutputSection(focus[0].replace("**", ""), focus[1:]))
    return {
        "journal": path if path and has_ritual_block(snapshot, path, "morning") else None,
        "notices": [spans(snapshot, notice) for notice in dict.fromkeys(notices)],
        "parts": [
            {
                "title": part.title,
                # With an overflow, the last line only counts it.
                "lines": _line_rows(snapshot, part.lines[:-1] if part.overflow else part.lines),
                "more": _line_rows(snapshot, part.overflow),
            }
            for part in parts
            if part.lines
        ],
    }


def _line_rows(snapshot: Snapshot, lines: Sequence[str]) -> list[Json]:
    return [
        {"is_item": line.startswith("- "), "spans": spans(snapshot, line.removeprefix("- "))}
        for line in lines
        if line.strip()
    ]


def _open_steps(snapshot: Snapshot, record: RunRecord) -> Iterator[Json]:
    """Yield each waiting or failed step of a run that is still unfinished."""
    if not record.unfinished(snapshot.today):
        return
    for step in record.steps:
        if step.status not in ("waiting", "failed"):
            continue
        if step.judgement == FILING and step.status == "waiting":
            continue  # the page shows the unread passages in a section of their own
        title = _JUDGEMENT_TITLES.get(step.judgement) or step.id.rpartition(".")[2]
        if step.topic and step.topic.name:
            title += f": {step.topic.name.replace('project-', 'project ', 1)}"
        invocation = record.scenes[step.scene]
        yield {
            "run": record.id,
            "step": step.id,
            "title": title,
            "ritual": RITUAL_TITLES.get(invocation.ritual, invocation.ritual),
            "day": str(invocation.day),
            "until": str(step.topic.until) if step.topic else None,
            "failure": step.detail if step.status == "failed" else None,
        }
