"""Today: the briefing as it stands, and the steps that wait."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import VaultError
from contextos_vault.frontends.dashboard.inline_text import Json, spans
from contextos_vault.frontends.dashboard.ritual_calendar import TITLES, ritual_strip
from contextos_vault.rituals.filing.service import FilingService
from contextos_vault.rituals.questions import as_it_stands
from contextos_vault.rituals.records import RunRecord, recent_runs
from contextos_vault.rituals.run import Part
from contextos_vault.rituals.runner import preview
from contextos_vault.vault.content.filed_changes import recent_changes
from contextos_vault.vault.content.journals import by_day
from contextos_vault.vault.content.ritual_specs import FILING, load_spec
from contextos_vault.vault.content.status import hidden_fingerprints
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.generated import lines_of_block
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# The others tell of what they wrote, which would be false of a mere look.
_ONLY_LOOK = ("calendar", "rollover", "tasks", "signals", "suggestion", "domains", "alarms")
_LISTED_CHANGES = 50
_ASKS = {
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
    stored, problems = recent_runs(snapshot)
    records = [as_it_stands(Draft(snapshot), record) for record in stored]
    return {
        "today": str(snapshot.today),
        "is_set_up": snapshot.layout.is_contextos,
        "briefing": _briefing(snapshot),
        "waiting": [step for record in records for step in _open_steps(snapshot, record)],
        "strip": ritual_strip(snapshot, records),
        "problems": problems,
    }


def unread_view(snapshot: Snapshot, filing: FilingService) -> Json:
    queue, hidden = unread_queue(snapshot), None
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
            for change in recent_changes(snapshot)[:_LISTED_CHANGES]
        ],
        "hidden": hidden,
    }


def _briefing(snapshot: Snapshot) -> Json:
    path = by_day(snapshot, Kind.DAILY).get(snapshot.today)
    journal = snapshot.note(path) if path else None
    is_written = bool(path and lines_of_block(snapshot.note_including_private(path), "briefing"))
    try:
        spec = load_spec(snapshot, "morning")
        looking = tuple(step for step in spec.steps if step.action in _ONLY_LOOK)
        run = preview(snapshot, replace(spec, steps=looking))
        parts, notices = list(run.parts.values()), [*run.feed.notices, *run.notices]
    except VaultError as error:
        parts, notices = [], [error.message]
    if focus := lines_of_block(journal, "focus"):
        parts.insert(0, Part(focus[0].replace("**", ""), focus[1:]))
    return {
        "journal": path if is_written else None,
        "notices": [spans(snapshot, notice) for notice in dict.fromkeys(notices)],
        "parts": [
            {
                "title": part.title,
                # With an overflow, the last line only counts it.
                "lines": _lines(snapshot, part.lines[:-1] if part.overflow else part.lines),
                "more": _lines(snapshot, part.overflow),
            }
            for part in parts
            if part.lines
        ],
    }


def _lines(snapshot: Snapshot, lines: Sequence[str]) -> list[Json]:
    return [
        {"is_item": line.startswith("- "), "spans": spans(snapshot, line.removeprefix("- "))}
        for line in lines
        if line.strip()
    ]


def _open_steps(snapshot: Snapshot, record: RunRecord) -> Iterator[Json]:
    steps = record.steps if record.unfinished(snapshot.today) else []
    for step in (step for step in steps if step.status in ("waiting", "failed")):
        if step.judgement == FILING and step.status == "waiting":
            continue  # the unread passages have a card of their own
        topic, scene = step.topic, record.scenes[step.scene]
        asks = _ASKS.get(step.judgement) or step.id.rpartition(".")[2]
        name = topic.name.replace("project-", "project ", 1) if topic else ""
        yield {
            "run": record.id,
            "step": step.id,
            "title": f"{asks}: {name}" if name else asks,
            "ritual": TITLES.get(scene.ritual, scene.ritual),
            "day": str(scene.day),
            "until": str(topic.until) if topic else None,
            "failure": step.detail if step.status == "failed" else None,
        }
