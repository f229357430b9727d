"""Today's calendar, and a prepared note for each meeting in it."""

import re
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from contextos_vault.edits.meetings import Meeting, prepare_meetings
from contextos_vault.errors import VaultError
from contextos_vault.notes.text import counted, escape, words
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.store.paths import confined
from contextos_vault.store.reading import UnreadableError, read_bytes
from contextos_vault.vault.people import people
from contextos_vault.vault.snapshot import Snapshot

if TYPE_CHECKING:
    from contextos_vault.sources.calendar import Attendee, Calendar, Event

MAX_CALENDAR_BYTES = 100_000_000

_TITLE = "Meetings"
_OLD_EXPORT = timedelta(days=7)
_MAX_NAMES = 4
_MEETING_WORDS = re.compile(
    r"\b(1 1|1 on 1|one on one|one to one|call|sync|meeting|review|stand ?up|weekly|interview"
    r"|check in|catch up|retro|kick ?off|planning|workshop)\b"
)
_SOLO_WORDS = re.compile(r"\b(lunch|break|focus|gym|dentist|doctor|commute|travel|hold|busy)\b")


def calendar(run: Run) -> str:
    snapshot = run.draft.snapshot
    if not snapshot.settings.sources:
        run.notices.append(
            f"No calendar is set up. To see meetings here, name an .ics export under `sources` "
            f"in {snapshot.layout.settings}."
        )
        raise SkippedError("no calendar is set up")
    calendars = [found for name in snapshot.settings.sources if (found := _read(run, name))]
    if not calendars:
        raise SkippedError("no calendar could be read")
    # Two exports often hold the same meeting.
    unique = {
        (e.title, e.start, e.end, frozenset(e.people)): e for c in calendars for e in c.events
    }
    run.meetings = sorted(unique.values(), key=lambda e: (not e.all_day, e.start.isoformat()))
    run.calendar_lists_people = all(found.lists_people for found in calendars)
    _show(run)
    return counted(len(run.meetings), "event")


def meeting_notes(run: Run) -> str:
    snapshot = run.draft.snapshot
    if run.meetings is None:
        raise SkippedError("no calendar was read")
    wanted = {
        event: Meeting(event.title, event.start, [(p.name, p.email) for p in _others(run, event)])
        for event in run.meetings
        if isinstance(event.start, datetime) and event.start.date() == snapshot.today
        if _is_meeting(run, event)
    }
    if not wanted:
        raise SkippedError("no meetings today")
    notes = dict(zip(wanted, prepare_meetings(run.draft, list(wanted.values())), strict=True))
    run.meeting_notes = notes
    _show(run)
    created = sum(not snapshot.exists(path) for path in notes.values())
    return f"{counted(created, 'note')} prepared, {len(notes) - created} there already"


def _read(run: Run, name: str) -> "Calendar | None":
    from contextos_vault.sources.calendar import read_calendar

    snapshot = run.draft.snapshot
    settings, today = snapshot.settings, snapshot.today
    path = snapshot.spelled(settings.sources[name].replace("\\", "/").removeprefix("./"))
    if snapshot.under_private_path(path):
        run.notices.append(
            f"The calendar {escape(name)} is under a private path, and was not read."
        )
        return None
    try:
        data = read_bytes(confined(snapshot.root, path), MAX_CALENDAR_BYTES)
        found = read_calendar(
            data, since=today, until=today, zone=settings.zone, my_emails=settings.emails
        )
    except (UnreadableError, VaultError) as error:
        run.notices.append(
            escape(f"The calendar {name} ({path}) could not be read: {error}").rstrip(".") + "."
        )
        return None
    run.notices += [escape(f"{name}: {sentence}") for sentence in found.skipped]
    if found.exported and today - found.exported > _OLD_EXPORT:
        run.notices.append(
            f"Nothing in {escape(name)} is newer than {found.exported}. Export it again?"
        )
    return found


def _is_meeting(run: Run, event: "Event") -> bool:
    """Time spent alone gets no note, as far as the calendar lets that be told."""
    if event.private or _others(run, event):
        return not event.private
    title = words(event.title)
    first_names = {words(person.name).partition(" ")[0] for person in people(run.draft.snapshot)}
    has_company = bool(_MEETING_WORDS.search(title)) or not first_names.isdisjoint(title.split())
    cannot_tell = not run.calendar_lists_people and not _SOLO_WORDS.search(title)
    return not event.free and (has_company or cannot_tell)


def _others(run: Run, event: "Event") -> "list[Attendee]":
    me = words(run.draft.snapshot.settings.name)
    return [person for person in event.people if not me or words(person.name) != me]


def _show(run: Run) -> None:
    run.parts[_TITLE] = [_line(run, event) for event in run.meetings or ()] or ["- None today."]


def _line(run: Run, event: "Event") -> str:
    snapshot = run.draft.snapshot
    line = f"- {_times(snapshot, event)} {escape(event.title)}"
    if names := [escape(person.name) for person in _others(run, event)]:
        more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
        line += f", with {', '.join(names[:_MAX_NAMES])}{more}"
    if clashes := [escape(other.title) for other in run.meetings or () if _overlap(event, other)]:
        line += f" (**overlaps** {', '.join(clashes[:_MAX_NAMES])})"
    path = run.meeting_notes.get(event)
    return (
        f"{line} · {snapshot.resolver.link_to(path)}"
        if path and not snapshot.is_private(path)
        else line
    )


def _times(snapshot: Snapshot, event: "Event") -> str:
    if not isinstance(event.start, datetime) or not isinstance(event.end, datetime):
        return "All day:"
    start, end = (
        f"{moment:%H:%M}" if moment.date() == snapshot.today else f"{moment:%Y-%m-%d %H:%M}"
        for moment in (event.start, event.end)
    )
    return start if start == end else f"{start}–{end}"


def _overlap(one: "Event", other: "Event") -> bool:
    if one is other or one.all_day or other.all_day or one.free or other.free:
        return False
    return one.start < other.end and other.start < one.end
