"""When journals and meetings happened, and the gaps between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.markdown.dates import first_iso_date, monday_of
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import Properties
from contextos_vault.markdown.text import counted, without_prefix, words
from contextos_vault.vault.cache import NoteMetadata
from contextos_vault.vault.content.templates import placeholders, unwritten_lines
from contextos_vault.vault.generated import block_named, generated_blocks, lines_of_block
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

WEEK = timedelta(days=7)
MANY_NOTES = 100  # distillation reads fewer notes than this sooner than it loads its cache
# The name of a report on every domain. A report on some of them does not close the week.
FULL_REPORT = "distillation"
CLOSED_LATE = "Closed late"
# The first line of a report says so if it does not close its week for good.
IN_PART, EARLY = ", with these changes", ", before the week's end"

_NO_METADATA = NoteMetadata()


@dataclass(frozen=True)
class Gaps:
    last_journal: date | None
    days_without_journal: int  # working days between that journal and today
    missed_weeks: tuple[date, ...]

    @property
    def journal_alarm(self) -> str | None:
        if not self.days_without_journal:
            return None
        missed = counted(self.days_without_journal, "working day")
        return f"No journal for {missed}: the last is from {self.last_journal}."

    @property
    def week_alarm(self) -> str | None:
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


day_from_metadata = day_of


def _day(snapshot: Snapshot, path: str, properties: Callable[[], Properties]) -> date | None:
    kind = snapshot.kind(path)
    # A journal's name is surer than a property copied from yesterday; a meeting can be moved.
    if kind is Kind.MEETING:
        return properties().date("date") or snapshot.index.named_day(path)
    day = snapshot.index.named_day(path)
    day = day or properties().date("week_of" if kind is Kind.WEEKLY else "date")
    # Whoever names a week by its Sunday means the week that follows.
    return monday_of(day + timedelta(days=1)) if day and kind is Kind.WEEKLY else day


def by_day(snapshot: Snapshot, kind: Kind) -> dict[date, str]:
    """Journals of one kind up to today, oldest first. The plainest name stands for a day."""
    paths = sorted(snapshot.paths_of(kind), key=len, reverse=True)
    days = {day: path for path, day in days_of(snapshot, paths).items() if day}
    return {day: days[day] for day in sorted(days) if day <= snapshot.today}


def last_closed_week(snapshot: Snapshot) -> date | None:
    for monday, path in reversed(by_day(snapshot, Kind.WEEKLY).items()):
        if (note := snapshot.note_including_private(path)) and is_closed(snapshot, note):
            return monday
    return None


def first_reported_week(snapshot: Snapshot) -> date | None:
    """Return the Monday of the first week whose journal, private or not, has a full report."""
    for monday, path in by_day(snapshot, Kind.WEEKLY).items():
        if block_named(snapshot.note_including_private(path), FULL_REPORT):
            return monday
    return None


def find_gaps(snapshot: Snapshot, *, ignore_today: bool = False) -> Gaps:
    today = snapshot.today
    days = [day for day in by_day(snapshot, Kind.DAILY) if not (ignore_today and day == today)]
    closed = last_closed_week(snapshot)
    first = closed + WEEK if closed else monday_of(days[0] if days else today)
    weeks = tuple(first + WEEK * n for n in range((monday_of(today) - first).days // 7))
    if not days or not snapshot.layout.is_contextos:
        return Gaps(days[-1] if days else None, 0, weeks if snapshot.layout.is_contextos else ())
    since = (days[-1] + timedelta(days=n + 1) for n in range((today - days[-1]).days))
    working = [day for day in since if day.weekday() in snapshot.settings.working_days]
    # One working day since the last journal is the usual state of a morning.
    missed = sum(day < today for day in working) if len(working) > 1 else 0
    return Gaps(days[-1], missed, weeks)


def is_closed(snapshot: Snapshot, note: Note) -> bool:
    if has_final_report(note) or _nothing_followed_an_early_report(snapshot, note):
        return True
    section = snapshot.settings.vocabulary.find(note, "context_written")
    if not section:
        return False
    unwritten = unwritten_lines(snapshot, note, "Weekly-Journal")
    unwritten |= {number for number, _ in placeholders(note)}
    unwritten |= {inner.start for inner in note.sections}
    return any(
        words(without_prefix(note.visible[number]))
        for number in range(section.body, section.end)
        if number not in unwritten
    )


def has_final_report(note: Note) -> bool:
    return any(IN_PART not in line and EARLY not in line for line in _report_openings(note))


def was_closed_late(note: Note) -> bool:
    return any(line.startswith(CLOSED_LATE) for line in _report_openings(note))


def _report_openings(note: Note) -> list[str]:
    names = (block.name for block in generated_blocks(note) if block.name.startswith(FULL_REPORT))
    return ["".join(lines_of_block(note, name)[:1]) for name in names]


def _nothing_followed_an_early_report(snapshot: Snapshot, note: Note) -> bool:
    early = (first_iso_date(line) for line in _report_openings(note) if EARLY in line)
    last = max(filter(None, early), default=None)
    if last is None:
        return False
    days = (day for kind in (Kind.DAILY, Kind.MEETING) for day in by_day(snapshot, kind))
    return not any(last < day < monday_of(last) + WEEK for day in days)
