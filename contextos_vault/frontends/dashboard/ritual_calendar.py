"""Build the calendar of which rituals ran on which days.

Run records can be lost, so the journals count too. A ritual that ran in a private journal was not
missed either.
"""

from collections.abc import Sequence
from datetime import date, timedelta

from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.frontends.dashboard.titles import ritual_title
from contextos_vault.markdown.dates import monday_of
from contextos_vault.rituals.records import RunRecord
from contextos_vault.rituals.work_done import (
    has_ritual_block,
    is_section_written,
    is_week_closed,
    was_week_closed_late,
)
from contextos_vault.vault.content.journals import WEEK, notes_by_day
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_DAILY = ("morning", "eod")
_WEEKLY = ("sow", "eow")
REGULAR_RITUALS = (*_DAILY, *_WEEKLY)

_WEEKS = 4  # all within the month for which run records are read
_WORST_TO_BEST = ("failed", "late", "ran")


def ritual_calendar(snapshot: Snapshot, records: Sequence[RunRecord]) -> Json:
    """Return a row for each ritual, with a cell for each day or week of the last four weeks.

    A cell's state is ran, late, failed, by-hand, missed, due, or none where no run was due.
    """
    first_day = monday_of(snapshot.today) - WEEK * (_WEEKS - 1)
    days = [first_day + timedelta(days=number) for number in range(7 * _WEEKS)]
    history = _RitualHistory(snapshot, records)
    others = {ritual for ritual, day in history.runs if day in days} - set(REGULAR_RITUALS)
    rows = []
    for ritual in (*REGULAR_RITUALS, *sorted(others)):
        span = 7 if ritual in _WEEKLY else 1
        cells = [history.cell(ritual, day) for day in days[::span]]
        title = ritual_title(ritual)
        rows.append({"ritual": ritual, "title": title, "span": span, "cells": cells})
    return {"days": list(map(str, days)), "rows": rows}


class _RitualHistory:
    """Tells the state of a ritual on a day. A weekly ritual goes by its week's Monday."""

    def __init__(self, snapshot: Snapshot, records: Sequence[RunRecord]) -> None:
        self._snapshot = snapshot
        self._daily = notes_by_day(snapshot, Kind.DAILY)
        self._weekly = notes_by_day(snapshot, Kind.WEEKLY)
        self._first_journal_day = min(self._daily, default=snapshot.today)
        self.runs: dict[tuple[str, date], list[str]] = {}  # the states, by ritual and day
        for record in records:
            failed = {step.scene for step in record.steps if step.status == "failed"}
            for name, invocation in record.scenes.items():
                day = monday_of(invocation.day) if invocation.ritual in _WEEKLY else invocation.day
                if name in failed:
                    state = "failed"
                elif invocation.late:
                    state = "late"
                else:
                    state = "ran"
                self.runs.setdefault((invocation.ritual, day), []).append(state)

    def cell(self, ritual: str, day: date) -> Json:
        """Return the state of the day's best run, or else what its journal shows."""
        journals = self._weekly if ritual in _WEEKLY else self._daily
        path = journals.get(day)
        state = max(self.runs.get((ritual, day), ()), key=_WORST_TO_BEST.index, default=None)
        if not state and path:
            state = self._state_in_journal(ritual, path)
        state = state or self._state_without_run(ritual, day)
        return {"day": str(day), "state": state, "path": path}

    def _state_in_journal(self, ritual: str, path: str) -> str | None:
        """Return the state that a journal shows, or None if it has no trace of the ritual."""
        if has_ritual_block(self._snapshot, path, ritual):
            return "ran"
        if ritual == "eow" and was_week_closed_late(self._snapshot, path):
            return "late"
        return "by-hand" if self._was_done_by_hand(ritual, path) else None

    def _was_done_by_hand(self, ritual: str, path: str) -> bool:
        snapshot = self._snapshot
        if ritual == "morning":  # any other day's journal shows that its day was begun
            return path != self._daily.get(snapshot.today)
        if ritual == "eod":
            return is_section_written(snapshot, path, "end_of_day", "Daily-Journal")
        if ritual == "sow":
            return is_section_written(snapshot, path, "week_plan", "Weekly-Journal")
        is_this_week = path == self._weekly.get(monday_of(snapshot.today))
        return ritual == "eow" and not is_this_week and is_week_closed(snapshot, path)

    def _state_without_run(self, ritual: str, day: date) -> str:
        """Return "due", "missed" or "none". Nothing is expected before the first journal."""
        snapshot = self._snapshot
        if ritual in _WEEKLY:
            is_expected = True
            first, now = monday_of(self._first_journal_day), monday_of(snapshot.today)
        else:
            is_expected = ritual in _DAILY and day.weekday() in snapshot.settings.working_days
            first, now = self._first_journal_day, snapshot.today
        if not (snapshot.layout.is_contextos and is_expected and first <= day <= now):
            return "none"
        if day == now:
            return "due"
        return "none" if ritual == "sow" and day < self._first_journal_day else "missed"
