"""Read calendar events, and tell which are meetings, which overlap and which are unprepared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from contextos_vault.editing.meetings import NewMeeting, find_meeting_notes
from contextos_vault.markdown.tasks import Task
from contextos_vault.markdown.text import counted, escape, words
from contextos_vault.rituals.days import date_part
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.rituals.work_done import is_meeting_prepared
from contextos_vault.sources.items import SourceItem, SourceKind
from contextos_vault.vault.content.meetings import series_before
from contextos_vault.vault.content.nicknames import people_directory
from contextos_vault.vault.content.people import find_person, people
from contextos_vault.vault.content.tasks import open_tasks
from contextos_vault.vault.snapshot import Snapshot

_MAX_NAMES = 3
MEETING_WORDS = re.compile(
    r"\b(1 1|1 on 1|one on one|one to one|call|sync|meeting|review|stand ?up|weekly|interview"
    r"|check in|catch up|retro|kick ?off|planning|workshop)\b"
)
_SOLO_WORDS = re.compile(r"\b(lunch|break|focus|gym|dentist|doctor|commute|travel|hold|busy)\b")


@dataclass(frozen=True, eq=False)
class CalendarEvent:
    """Holds one event of the calendar, and the meeting that it stands for."""

    item: SourceItem
    start: date
    end: date
    others: tuple[tuple[str, str], ...]  # the name and address of each attendee but the user
    meeting: NewMeeting | None  # None for time spent alone
    note: str | None = None  # the path of the meeting's note, if it has one

    @property
    def day(self) -> date:
        return date_part(self.start)

    def overlaps(self, other: "CalendarEvent") -> bool:
        """Return whether two different events, both with a time and marked busy, overlap."""
        busy = all(
            isinstance(e.start, datetime) and not e.item.details["free"] for e in (self, other)
        )
        return busy and self is not other and self.start < other.end and other.start < self.end

    def times(self, day: date) -> str:
        """Return the start and end as shown on `day`. A time on another day has its date too."""
        if not isinstance(self.start, datetime) or not isinstance(self.end, datetime):
            return "All day:"
        start, end = (
            f"{moment:%H:%M}" if moment.date() == day else f"{moment:%Y-%m-%d %H:%M}"
            for moment in (self.start, self.end)
        )
        return start if start == end else f"{start}–{end}"


def events_between(run: Run, since: date, until: date) -> list[CalendarEvent]:
    """Return the events in the range by day: all-day events first, and the others by time.

    Raises SkippedError if no calendar could be read.
    """
    found = run.sources.read(SourceKind.CALENDAR, since, until)
    if found is None:
        raise SkippedError("no calendar was read")
    snapshot = run.snapshot
    first_names = {person.first_name for person in people(snapshot)}
    events = [_to_event(snapshot, sourced.item, first_names) for sourced in found]
    events.sort(key=lambda e: (e.day, isinstance(e.start, datetime), e.start.isoformat()))
    notes = iter(find_meeting_notes(snapshot, [event.meeting for event in events if event.meeting]))
    return [replace(e, note=next(notes)) if e.meeting else e for e in events]


def event_text(run: Run, event: CalendarEvent) -> str:
    """Return the event's title and attendees. A link to its note replaces a title that it holds."""
    text = escape(event.item.title)
    if event.note and run.snapshot.note(event.note):
        link = run.link_to(event.note)
        text = link if words(event.item.title) in words(link) else f"{text} ({link})"
    names = [escape(name) for name, _ in event.others]
    shown = names if len(names) <= _MAX_NAMES + 1 else names[:_MAX_NAMES]
    more = f" and {len(names) - len(shown)} more" if len(shown) < len(names) else ""
    return f"{text}, with {', '.join(shown)}{more}" if names else text


def event_warnings(run: Run, event: CalendarEvent, among: Sequence[CalendarEvent]) -> list[str]:
    """Return a warning if the event overlaps any of `among`, and one if it is unprepared."""
    clashes = dict.fromkeys(f"{other.start:%H:%M}" for other in among if event.overlaps(other))
    warnings = [f"**overlaps** the {' and the '.join(clashes)}"] if clashes else []
    if reason := _why_unprepared(run.snapshot, event):
        warnings.append(f"**not prepared** ({reason})")
    return warnings


def tasks_naming(snapshot: Snapshot, attendees: Sequence[tuple[str, str]]) -> list[Task]:
    """Return the open tasks that name an attendee who has a note."""
    directory = people_directory(snapshot)
    present = {find_person(directory.people, name, email) for name, email in attendees}
    return [t for t in open_tasks(snapshot) if present & set(directory.mentioned_in(t.title))]


def _why_unprepared(snapshot: Snapshot, event: CalendarEvent) -> str | None:
    """Return why a meeting still needs preparing, or None if it does not.

    A recurring meeting needs no preparation unless a task that names an attendee is due.
    """
    if not event.meeting or (event.note and is_meeting_prepared(snapshot, event.note)):
        return None
    if due := [t for t in tasks_naming(snapshot, event.others) if t.due and t.due <= event.day]:
        return f"{counted(len(due), 'task')} due for its people"
    return None if any(series_before(snapshot, event.item.title, event.day)) else "no earlier note"


def _to_event(snapshot: Snapshot, item: SourceItem, first_names: set[str]) -> CalendarEvent:
    assert item.start
    me = words(snapshot.settings.name)
    others = tuple((p.name, p.email) for p in item.people if not me or words(p.name) != me)
    meeting = None
    if isinstance(item.start, datetime) and _is_meeting(item, bool(others), first_names):
        meeting = NewMeeting(item.title, item.start.date(), f"{item.start:%H:%M}", others)
    return CalendarEvent(item, item.start, item.end or item.start, others, meeting)


def _is_meeting(item: SourceItem, has_others: bool, first_names: set[str]) -> bool:
    """Return whether an event is with other people, going by its attendees or else its title."""
    if item.details["private"]:
        return False
    if has_others:
        return True
    title = words(item.title)
    title_suggests_it = bool(MEETING_WORDS.search(title)) or not first_names.isdisjoint(
        title.split()
    )
    cannot_tell = not item.details["lists_people"] and not _SOLO_WORDS.search(title)
    return not item.details["free"] and (title_suggests_it or cannot_tell)
