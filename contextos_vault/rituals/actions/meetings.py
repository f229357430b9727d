"""Report the calendar, find the meeting that a ritual is about, and prepare meeting notes."""

from datetime import date, datetime, timedelta

from contextos_vault.editing.meetings import NewMeeting, create_meeting_note, transcript_links
from contextos_vault.editing.tasks import TaskList
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import clipped, counted, escape, words
from contextos_vault.rituals.days import DAY, short_weekday, sunday_of
from contextos_vault.rituals.events import event_text, event_warnings, events_between
from contextos_vault.rituals.meeting_background import known_lines, write_background
from contextos_vault.rituals.meeting_lookup import (
    MEETING_KEY,
    MeetingCandidate,
    candidates_between,
    first_unambiguous,
    labels_of,
    matching_meetings,
    meeting_note,
    meetings_with,
    people_in_phrase,
    select_meeting,
    significant_words,
    split_day_and_time,
    subjects_in,
)
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.vault.content.meetings import transcript_status

_SEARCH_RANGE = 14 * DAY
_MAX_TITLE = 80
_WARNED_TITLE = "Meetings to look at first"
_MEETINGS_TITLE = "Meetings"
_LIMIT = 12


def find_next_meeting(run: Run) -> ActionResult:
    """Select the coming meeting that the input names, or else the next one."""
    return _find_meeting(run, ahead=True)


def find_last_meeting(run: Run) -> ActionResult:
    """Select the past meeting that the input names, or else the last one."""
    return _find_meeting(run, ahead=False)


def add_background(run: Run) -> ActionResult:
    """Write what the vault knows about the selected meeting into its note."""
    path = meeting_note(run).path
    return ActionResult(path, write_background(run, path))


def add_transcript_task(run: Run) -> ActionResult:
    """Add a task to import the selected meeting's transcript, unless it has one."""
    note = meeting_note(run)
    if transcript_status(note) in ("processed", "unprocessed") or transcript_links(
        run.snapshot, note
    ):
        raise SkippedError("the meeting has its transcript")
    tasks = TaskList(run.draft)
    text = f"Add the transcript of {run.link_to(note.path)}, if there is one"
    is_new = tasks.add_new(text, run.day - _SEARCH_RANGE)
    tasks.save()
    return ActionResult(
        "task added" if is_new else "task there already", remarks=[f"Task: {text}."]
    )


def _find_meeting(run: Run, *, ahead: bool) -> ActionResult:
    """Select a meeting within two weeks, or on the chosen day, unless an earlier step did."""
    if MEETING_KEY in run.record.memo:
        return ActionResult(meeting_note(run).path)
    span = timedelta() if run.is_dated else _SEARCH_RANGE
    if ahead:
        candidates = candidates_between(run, run.day, run.day + span)
    else:
        candidates = candidates_between(run, run.day - span, run.day)[::-1]
    chosen: MeetingCandidate | None
    if phrase := run.record.input:
        chosen = _named_meeting(run, candidates, phrase, ahead=ahead)
    else:
        chosen = _nearest_meeting(run, candidates, ahead=ahead)
    if chosen is None:
        return _ask_which_meeting(run, candidates, phrase)
    path = select_meeting(run, chosen)
    line = f"- {run.link_to(path)} {chosen.meeting.time}".rstrip()
    return ActionResult(path, [OutputSection("Meeting", [line])])


def _nearest_meeting(
    run: Run, candidates: list[MeetingCandidate], *, ahead: bool
) -> MeetingCandidate:
    """Return the first public candidate that is still to come if `ahead`, or else has begun."""
    now = datetime.now(run.snapshot.settings.zone)
    clock = f"{now:%H:%M}" if now.date() == run.day else ""
    for candidate in (c for c in candidates if not (c.note and run.snapshot.is_private(c.note))):
        time = candidate.meeting.time if candidate.meeting.day == run.day else ""
        if not (time and clock) or (time >= clock) == ahead:
            return candidate
    when = "coming" if ahead else "last"
    message = (
        f"No meeting is known in the {when} two weeks. Give its title after the ritual's name."
    )
    raise InputError("unknown-meeting", message)


def _named_meeting(
    run: Run, candidates: list[MeetingCandidate], phrase: str, *, ahead: bool
) -> MeetingCandidate | None:
    """Return the meeting that a phrase names, or None if the owner must be asked.

    A meeting that no candidate fits is new only if it is over, or if the owner said when it is.
    """
    # A title may hold a day's name, so the whole phrase is tried first.
    if exact := [c for c in candidates if words(c.meeting.title) == words(phrase)]:
        return first_unambiguous(run.snapshot, exact)
    rest, day, time = split_day_and_time(phrase, run.day, ahead=ahead)
    at_that_time = [
        c for c in candidates if day in (None, c.meeting.day) and time in ("", c.meeting.time)
    ]
    if matches := matching_meetings(run.snapshot, at_that_time, rest):
        return first_unambiguous(run.snapshot, matches)
    if not significant_words(rest):
        raise InputError("unknown-meeting", "No meeting is known then. Give its title.")
    if ahead and not (day or time or run.is_dated):
        return None
    return _new_meeting(run, " ".join(rest.split()), day or run.day, time)


def _ask_which_meeting(run: Run, candidates: list[MeetingCandidate], phrase: str) -> ActionResult:
    """Say that no meeting fits, list those that may be meant, and give what is known anyway."""
    snapshot = run.snapshot
    run.notices.append(
        f"No meeting in the coming two weeks fits “{run.excerpt(phrase, _MAX_TITLE)}”, so no note "
        "was started. Which one is it? Give its title, or add its day to start a note for it."
    )
    named, rest = people_in_phrase(snapshot, phrase)
    with_them = meetings_with(snapshot, candidates, " ".join(person.name for person in named))
    labels = [f"- {escape(label)}" for label in labels_of(snapshot, with_them or candidates)]
    title = "Meetings with them" if with_them else "Coming meetings"
    known = known_lines(snapshot, named, subjects_in(snapshot, " ".join(rest)))
    return ActionResult(
        "no meeting fits", [OutputSection(title, labels), OutputSection("Background", known)]
    )


def _new_meeting(run: Run, phrase: str, day: date, time: str) -> MeetingCandidate:
    """Return a meeting with the phrase as its title, or with the one person whom it names."""
    title = clipped(run.without_secrets([phrase])[0], _MAX_TITLE)
    named_people, rest = people_in_phrase(run.snapshot, phrase)
    attendees = ((named_people[0].name, ""),) if len(named_people) == 1 and not rest else ()
    run.notices.append(
        Message(
            f"No known meeting fits “{escape(title)}”, so a note was started for {day}. "
            "If you meant another, ",
            Hint.UNDO,
            " takes it back.",
        )
    )
    return MeetingCandidate(
        NewMeeting(
            f"Meeting with {named_people[0].name}" if attendees else title, day, time, attendees
        )
    )


def report_calendar(run: Run) -> ActionResult:
    """Report the day's events. Those with a warning come first."""
    events = events_between(run, run.day, run.day)
    warned = []
    rest = []
    for event in events:
        line = f"{event.times(run.day)} {event_text(run, event)}"
        if warnings := event_warnings(run, event, events):
            warned.append(f"{line}: {', '.join(warnings)}")
        else:
            rest.append(line)
    lines = [*warned, *rest] or ["None today."]
    return ActionResult(
        counted(len(events), "event"),
        [OutputSection.listing(_MEETINGS_TITLE, lines, _LIMIT, " in your calendar")],
    )


def create_meeting_notes(run: Run) -> ActionResult:
    """Create a note with its background for each of the day's meetings that has none."""
    events = [e for e in events_between(run, run.day, run.day) if e.meeting and e.day == run.day]
    if not events:
        raise SkippedError("no meetings today")
    new = [event.meeting for event in events if event.meeting and not event.note]
    for meeting in new:
        write_background(run, create_meeting_note(run.draft, meeting))
    detail = f"{counted(len(new), 'note')} prepared, {len(events) - len(new)} there already"
    return ActionResult(detail, report_calendar(run).parts if _MEETINGS_TITLE in run.parts else ())


def report_week_calendar(run: Run) -> ActionResult:
    """Report the rest of the week's events: those with a warning in full, the others by day."""
    events = events_between(run, run.day, sunday_of(run.day))
    warned = []
    by_day: dict[str, list[str]] = {}
    for event in events:
        day = max(event.day, run.day)
        start = event.times(day).partition("–")[0] if event.day == day else "from earlier:"
        if warnings := event_warnings(run, event, events):
            warned.append(
                f"{short_weekday(day)} {start} {event_text(run, event)}: {', '.join(warnings)}"
            )
        else:
            by_day.setdefault(short_weekday(day), []).append(f"{start} {escape(event.item.title)}")
    rest = [f"- {day}: {'; '.join(texts)}" for day, texts in by_day.items()]
    parts = [
        OutputSection.listing(_WARNED_TITLE, warned, 2 * _LIMIT, " in your calendar"),
        OutputSection(_MEETINGS_TITLE, rest if events else ["- None this week."]),
    ]
    return ActionResult(counted(len(events), "event"), parts)
