"""Date journals and meeting notes, and find the days and weeks that were missed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import Properties
from contextos_vault.markdown.text import counted, without_prefix, words
from contextos_vault.vault.cache import NoteMetadata
from contextos_vault.vault.content.templates import unwritten_lines, without_placeholders
from contextos_vault.vault.generated import (
    block_named,
    generated_blocks,
    generated_lines,
    lines_of_block,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

WEEK = timedelta(days=7)
# The name of a report on every domain. A report on some of them does not close the week.
FULL_REPORT = "distillation"
CLOSED_LATE = "Closed late"
# A report with one of these phrases in its first line does not close its week for good.
PARTIAL_REPORT = ", with these changes"
EARLY_REPORT = ", before the week's end"

_NO_METADATA = NoteMetadata()


@dataclass(frozen=True)
class Gaps:
    """Holds the working days without a journal, and the weeks that were never closed."""

    last_journal: date | None
    days_without_journal: int  # working days between that journal and today
    missed_weeks: tuple[date, ...]

    @property
    def journal_alarm(self) -> str | None:
        """Return a sentence about the missing journals, or None if none is missing."""
        if not self.days_without_journal:
            return None
        missed = counted(self.days_without_journal, "working day")
        return f"No journal for {missed}: the last is from {self.last_journal}."

    @property
    def week_alarm(self) -> str | None:
        """Return a sentence about the unclosed weeks, or None if there are none."""
        if not self.missed_weeks:
            return None
        first, last = self.missed_weeks[0], self.missed_weeks[-1]
        if first == last:
            return f"The week of {first} was never closed."
        return f"{len(self.missed_weeks)} weeks were never closed, from {first} to {last}."


def day_of(snapshot: Snapshot, path: str) -> date | None:
    """Return the day that a note is about. For a weekly journal, that is its Monday.

    A date in the properties is taken from the cached metadata, so the note is not read.
    """
    return _day(snapshot, path, lambda: snapshot.metadata.get(path, _NO_METADATA).properties)


def day_of_note(snapshot: Snapshot, note: Note) -> date | None:
    """Return the day that an already loaded note is about, without loading the vault's metadata."""
    return _day(snapshot, note.path, lambda: note.properties)


def days_of(snapshot: Snapshot, paths: Sequence[str]) -> dict[str, date | None]:
    """Return the day that each note is about, by path."""
    return {path: day_of(snapshot, path) for path in paths}


def _day(snapshot: Snapshot, path: str, properties: Callable[[], Properties]) -> date | None:
    """Return a note's day from its name or its properties, which are loaded only if needed."""
    kind = snapshot.kind(path)
    # A meeting can be moved, so its property wins. A journal's may be copied from yesterday's.
    if kind is Kind.MEETING:
        return properties().date("date") or snapshot.index.named_day(path)
    day = snapshot.index.named_day(path)
    day = day or properties().date("week_of" if kind is Kind.WEEKLY else "date")
    # A week that is named by a Sunday is the week that follows it.
    return monday_of(day + timedelta(days=1)) if day and kind is Kind.WEEKLY else day


def notes_by_day(snapshot: Snapshot, kind: Kind) -> dict[date, str]:
    """Return the path of each day's note of one kind, from the oldest up to today.

    Of several notes for one day, the one with the shortest path is taken. But a weekly journal in
    the toolkit's folder comes before the owner's note of that week, since it has the report.
    """
    paths = sorted(snapshot.paths_of(kind), key=len, reverse=True)
    if kind is Kind.WEEKLY:
        paths.sort(key=lambda path: path.startswith(f"{snapshot.layout.data}/"))
    days = {day: path for path, day in days_of(snapshot, paths).items() if day}
    return {day: days[day] for day in sorted(days) if day <= snapshot.today}


def last_closed_week(snapshot: Snapshot) -> date | None:
    """Return the Monday of the latest closed week. A private weekly journal counts too."""
    for monday, path in reversed(notes_by_day(snapshot, Kind.WEEKLY).items()):
        note = snapshot.note_including_private(path)
        if note and is_closed(snapshot, note):
            return monday
    return None


def first_reported_week(snapshot: Snapshot) -> date | None:
    """Return the Monday of the first week whose journal, private or not, has a full report."""
    for monday, path in notes_by_day(snapshot, Kind.WEEKLY).items():
        if block_named(snapshot.note_including_private(path), FULL_REPORT):
            return monday
    return None


def set_up_day(snapshot: Snapshot) -> date:
    """Return the day from which the toolkit was in use. What is older was never its to keep up.

    The ledger of read passages records it. An older vault has no ledger, and no such limit.
    """
    if not snapshot.layout.is_contextos:
        return snapshot.today
    ledger = snapshot.note_including_private(f"{snapshot.layout.data}/Distilled/_taken-read.md")
    return (ledger.properties.date("since") if ledger else None) or date.min


def may_close_late(snapshot: Snapshot, day: date, note: Note) -> bool:
    """Return whether a past journal may be added to unasked. One from before set-up may not."""
    return day >= set_up_day(snapshot) or bool(generated_lines(note))


def find_gaps(snapshot: Snapshot, *, ignore_today: bool = False) -> Gaps:
    """Return the missed working days and unclosed weeks since the vault was set up.

    With `ignore_today`, a journal for today does not count.
    """
    today = snapshot.today
    days = [
        day for day in notes_by_day(snapshot, Kind.DAILY) if not (ignore_today and day == today)
    ]
    last_journal = days[-1] if days else None
    if not snapshot.layout.is_contextos:
        return Gaps(last_journal, 0, ())
    closed = last_closed_week(snapshot)
    start = set_up_day(snapshot)
    first_open = closed + WEEK if closed else monday_of(max(days[0], start) if days else today)
    weeks = tuple(first_open + WEEK * n for n in range((monday_of(today) - first_open) // WEEK))
    missed_days = _working_days_missed(snapshot, max(last_journal, start)) if last_journal else 0
    return Gaps(last_journal, missed_days, weeks)


def _working_days_missed(snapshot: Snapshot, last_journal: date) -> int:
    """Return the number of working days after the last journal and before today."""
    today = snapshot.today
    since = (last_journal + timedelta(days=n + 1) for n in range((today - last_journal).days))
    working = [day for day in since if day.weekday() in snapshot.settings.working_days]
    # One working day since the last journal is the usual state of a morning.
    return sum(day < today for day in working) if len(working) > 1 else 0


def is_closed(snapshot: Snapshot, note: Note) -> bool:
    """Return whether a weekly journal's week is closed.

    A week is closed by a distillation report, or by what the user wrote under "Context Written This
    Week".
    """
    if has_final_report(note) or _is_early_report_complete(snapshot, note):
        return True
    section = snapshot.settings.vocabulary.find(note, "context_written")
    if not section:
        return False
    unwritten = unwritten_lines(snapshot, note, "Weekly-Journal")
    unwritten |= {n for n in section.lines if without_placeholders(note.lines[n]) != note.lines[n]}
    unwritten |= {inner.start for inner in note.sections}
    # The original convention writes its report in a code fence.
    fenced = {n for block in note.top_blocks if block.kind == "code" for n in block.lines[1:-1]}
    return any(
        words(without_prefix(note.lines[number] if number in fenced else note.visible[number]))
        for number in range(section.body, section.end)
        if number not in unwritten
    )


def has_final_report(note: Note) -> bool:
    """Return whether a weekly journal has a report that is neither partial nor early."""
    return any(
        PARTIAL_REPORT not in line and EARLY_REPORT not in line
        for line in _report_first_lines(note)
    )


def was_closed_late(note: Note) -> bool:
    """Return whether a weekly journal has a report that says it was closed late."""
    return any(line.startswith(CLOSED_LATE) for line in _report_first_lines(note))


def _report_first_lines(note: Note) -> list[str]:
    """Return the first line of each report on all domains in a weekly journal."""
    names = (block.name for block in generated_blocks(note) if block.name.startswith(FULL_REPORT))
    return ["".join(lines_of_block(note, name)[:1]) for name in names]


def _is_early_report_complete(snapshot: Snapshot, note: Note) -> bool:
    """Return whether the week has an early report, and no journal or meeting after it."""
    early = (first_iso_date(line) for line in _report_first_lines(note) if EARLY_REPORT in line)
    last = max(filter(None, early), default=None)
    if last is None:
        return False
    days = (day for kind in (Kind.DAILY, Kind.MEETING) for day in notes_by_day(snapshot, kind))
    return not any(last < day < monday_of(last) + WEEK for day in days)
