"""Which rituals ran on which days. Run records can be lost, so the journals have a say too."""

from collections.abc import Sequence
from datetime import date, timedelta

from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.markdown.dates import monday_of
from contextos_vault.rituals.records import RunRecord
from contextos_vault.rituals.runner import is_written
from contextos_vault.vault.content.journals import WEEK, by_day, is_closed, was_closed_late
from contextos_vault.vault.generated import block_named
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

WEEKS = 4  # all within the month for which run records are read
_DAILY = {"morning": "Morning", "eod": "End of day"}
_WEEKLY = {"sow": "Start of week", "eow": "End of week"}
TITLES = _DAILY | _WEEKLY
_BY_WEIGHT = ("failed", "late", "ran")


def ritual_strip(snapshot: Snapshot, records: Sequence[RunRecord]) -> Json:
    """A cell's state is ran, late, failed, by-hand, missed, due, or none where none was due."""
    first = monday_of(snapshot.today) - WEEK * (WEEKS - 1)
    days = [first + timedelta(days=number) for number in range(7 * WEEKS)]
    calendar = _Calendar(snapshot, records)
    others = {ritual for ritual, day in calendar.runs if day in days} - {*_DAILY, *_WEEKLY}
    titles = TITLES | {ritual: ritual for ritual in sorted(others)}
    return {
        "days": list(map(str, days)),
        "rows": [
            {
                "ritual": ritual,
                "title": title,
                "span": 7 if ritual in _WEEKLY else 1,
                "cells": [calendar.cell(ritual, d) for d in days[:: 7 if ritual in _WEEKLY else 1]],
            }
            for ritual, title in titles.items()
        ],
    }


class _Calendar:
    def __init__(self, snapshot: Snapshot, records: Sequence[RunRecord]) -> None:
        self._snapshot = snapshot
        self._daily, self._weekly = by_day(snapshot, Kind.DAILY), by_day(snapshot, Kind.WEEKLY)
        self._begun = min(self._daily, default=snapshot.today)
        self.runs: dict[tuple[str, date], list[str]] = {}
        for record in records:
            failed = {step.scene for step in record.steps if step.status == "failed"}
            for name, scene in record.scenes.items():
                day = monday_of(scene.day) if scene.ritual in _WEEKLY else scene.day
                state = "failed" if name in failed else "late" if scene.late else "ran"
                self.runs.setdefault((scene.ritual, day), []).append(state)

    def cell(self, ritual: str, day: date) -> Json:
        path = (self._weekly if ritual in _WEEKLY else self._daily).get(day)
        ran = max(self.runs.get((ritual, day), ()), key=_BY_WEIGHT.index, default=None)
        state = ran or (path and self._by_the_journal(ritual, path)) or self._unrun(ritual, day)
        return {"day": str(day), "state": state, "path": path}

    def _by_the_journal(self, ritual: str, path: str) -> str | None:
        snapshot, note = self._snapshot, self._snapshot.note_including_private(path)
        if note is None:
            return None
        if block_named(note, "briefing" if ritual == "morning" else f"ritual-{ritual}"):
            return "ran"
        if ritual == "eow" and was_closed_late(note):
            return "late"
        is_over = path != self._weekly.get(monday_of(snapshot.today))
        is_done = (
            (ritual == "morning" and note.path != self._daily.get(snapshot.today))
            or (ritual == "eod" and is_written(snapshot, note, "end_of_day", "Daily-Journal"))
            or (ritual == "sow" and is_written(snapshot, note, "week_plan", "Weekly-Journal"))
            or (ritual == "eow" and is_over and is_closed(snapshot, note))
        )
        return "by-hand" if is_done else None

    def _unrun(self, ritual: str, day: date) -> str:
        snapshot, is_weekly = self._snapshot, ritual in _WEEKLY
        now, begun = (monday_of(d) if is_weekly else d for d in (snapshot.today, self._begun))
        is_expected = is_weekly or (
            ritual in _DAILY and day.weekday() in snapshot.settings.working_days
        )
        if not (snapshot.layout.is_contextos and is_expected and begun <= day <= now):
            return "none"
        if day == now:
            return "due"
        return "none" if ritual == "sow" and day < self._begun else "missed"
