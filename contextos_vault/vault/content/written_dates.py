"""Keep, for each recent note, the days that its text may name as deadlines.

So a briefing opens only the few notes that bear on its week. The cache holds numbers, and no text.
"""

from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from contextos_vault.markdown.dates import DateReader
from contextos_vault.markdown.due_dates import due_dates_in, order_votes
from contextos_vault.markdown.text import plain
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.content.evidence import dated_notes
from contextos_vault.vault.content.journals import days_of
from contextos_vault.vault.snapshot import Snapshot

LOOK_BACK = timedelta(days=366)

_CACHE = "deadlines"
_CLEAR_MAJORITY = 2


class _Row(NamedTuple):
    basis: str  # the note's digest and its day
    votes: int  # for the day before the month
    ordinals: tuple[int, ...]  # of its deadlines, in either order of day and month


def recent_notes(snapshot: Snapshot) -> dict[str, date]:
    """Return the day of each public dated note of the last year, by path, the oldest first."""
    return snapshot.cached(_recent_notes, snapshot.today)


def notes_with_deadlines(snapshot: Snapshot, first: date, last: date) -> list[str]:
    """Return the recent notes that may name a deadline in that range, the oldest first."""
    wanted = range(first.toordinal(), last.toordinal() + 1)
    rows = snapshot.cached(_rows, snapshot.today)
    return [path for path, row in rows.items() if any(day in wanted for day in row.ordinals)]


def date_reader(snapshot: Snapshot) -> DateReader:
    """Return the vault's reader of dates. With no `date_order` set, recent notes may show one."""
    reader = snapshot.settings.dates
    if reader.order:
        return reader
    votes = sum(row.votes for row in snapshot.cached(_rows, snapshot.today).values())
    if abs(votes) < _CLEAR_MAJORITY:
        return reader
    return replace(reader, order="dmy" if votes > 0 else "mdy")


def _recent_notes(snapshot: Snapshot, today: date) -> dict[str, date]:
    private = snapshot.private_paths
    days = days_of(snapshot, [path for path in dated_notes(snapshot) if path not in private])
    recent = [(day, path) for path, day in days.items() if day and day <= today <= day + LOOK_BACK]
    return {path: day for day, path in sorted(recent)}


def _rows(snapshot: Snapshot, _today: date) -> dict[str, _Row]:
    """Return the row of each recent note, and read only the notes that changed."""
    key = repr([snapshot.settings.dates.extra_months, sorted(snapshot.private_paths)])
    cached = load_cached(snapshot.root, _CACHE, key) or {}
    notes = recent_notes(snapshot)
    stale = [
        (path, day)
        for path, day in notes.items()
        if path not in cached or cached[path][0] != _basis(snapshot, path, day)
    ]
    cached |= dict(parallel_map(_read_notes, snapshot, stale))
    if stale:
        save_cached(snapshot.root, _CACHE, key, {path: tuple(cached[path]) for path in notes})
    return {path: _Row._make(cached[path]) for path in notes}


def _basis(snapshot: Snapshot, path: str, day: date) -> str:
    return f"{snapshot.metadata[path].digest} {day}"


def _read_notes(snapshot: Snapshot, notes: list[tuple[str, date]]) -> list[tuple[str, _Row]]:
    """Return each note's row. This may run in a worker process."""
    readers = [replace(snapshot.settings.dates, order=order) for order in ("dmy", "mdy")]
    found = []
    for path, day in notes:
        note = snapshot.note(path)
        lines = [plain(line) for line in note.lines] if note else []
        ordinals = {
            due.day.toordinal()
            for line in lines
            for reader in readers[: 2 if "/" in line else 1]
            for due in due_dates_in(line, day, reader)
        }
        votes = order_votes(" ".join(lines))
        basis = _basis(snapshot, path, day) if note else ""  # it may be readable next time
        found.append((path, _Row(basis, votes, tuple(ordinals))))
    return found
