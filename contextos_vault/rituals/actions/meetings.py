"""The actions about one meeting, before it or after."""

from datetime import date, datetime

from contextos_vault.editing.meetings import NewMeeting, start_note, transcript_links
from contextos_vault.editing.tasks import TaskList
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import clipped, counted, escape, words
from contextos_vault.rituals.days import DAY, short_name, sunday_of
from contextos_vault.rituals.events import event_text, events_between, warnings_on
from contextos_vault.rituals.meeting_lookup import (
    MEETING,
    Candidate,
    called,
    candidates_between,
    meeting_note,
    settle_on,
    telling_words,
    the_one,
    when_in,
    write_background,
)
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.vault.content.meetings import transcript_status
from contextos_vault.vault.content.people import people

_REACH = 14 * DAY
_MAX_TITLE = 80


def next_meeting(run: Run) -> Done:
    return _find(run, ahead=True)


def last_meeting(run: Run) -> Done:
    return _find(run, ahead=False)


def background(run: Run) -> Done:
    path = meeting_note(run).path
    return Done(path, write_background(run, path))


def transcript_task(run: Run) -> Done:
    note = meeting_note(run)
    if transcript_status(note) in ("processed", "unprocessed") or transcript_links(
        run.snapshot, note
    ):
        raise SkippedError("the meeting has its transcript")
    tasks = TaskList(run.draft)
    text = f"Add the transcript of {run.link_to(note.path)}, if there is one"
    is_new = tasks.add_new(text, run.day - _REACH)
    tasks.save()
    return Done("task added" if is_new else "task there already", remarks=[f"Task: {text}."])


def _find(run: Run, *, ahead: bool) -> Done:
    if MEETING in run.record.memo:
        return Done(meeting_note(run).path)
    phrase, day = run.record.input, run.day
    reach = _REACH * (not run.is_dated)
    found = candidates_between(run, *((day, day + reach) if ahead else (day - reach, day)))
    found = found if ahead else found[::-1]
    chosen = (
        _named(run, found, phrase, ahead=ahead) if phrase else _nearest(run, found, ahead=ahead)
    )
    path = settle_on(run, chosen)
    return Done(path, [Part("Meeting", [f"- {run.link_to(path)} {chosen.meeting.time}".rstrip()])])


def _nearest(run: Run, found: list[Candidate], *, ahead: bool) -> Candidate:
    now = datetime.now(run.snapshot.settings.zone)
    clock = f"{now:%H:%M}" if now.date() == run.day else ""
    for candidate in (c for c in found if not (c.note and run.snapshot.is_private(c.note))):
        time = candidate.meeting.time if candidate.meeting.day == run.day else ""
        if not (time and clock) or (time >= clock) == ahead:
            return candidate
    when = "coming" if ahead else "last"
    message = (
        f"No meeting is known in the {when} two weeks. Give its title after the ritual's name."
    )
    raise InputError("unknown-meeting", message)


def _named(run: Run, found: list[Candidate], phrase: str, *, ahead: bool) -> Candidate:
    """A title may hold a day's name, so the whole phrase is tried first."""
    rest, day, time = when_in(phrase, run.day, ahead=ahead)
    then = [c for c in found if day in (None, c.meeting.day) and time in ("", c.meeting.time)]
    if fitting := [c for c in found if words(c.meeting.title) == words(phrase)] or called(
        then, rest
    ):
        return the_one(fitting)
    if not telling_words(rest):
        raise InputError("unknown-meeting", "No meeting is known then. Give its title.")
    return _new(run, " ".join(rest.split()), day or run.day, time)


def _new(run: Run, phrase: str, day: date, time: str) -> Candidate:
    title = clipped(run.without_secrets([phrase])[0], _MAX_TITLE)
    said = telling_words(phrase)
    met = [
        p for p in people(run.snapshot) if said in (p.first_name, *map(words, (p.name, *p.aliases)))
    ]
    attendees = ((met[0].name, ""),) if len(met) == 1 else ()
    run.notices.append(
        Message(
            f"No known meeting fits “{escape(title)}”, so a note was started for {day}. "
            "If you meant another, ",
            Hint.UNDO,
            " takes it back.",
        )
    )
    return Candidate(
        NewMeeting(f"Meeting with {met[0].name}" if attendees else title, day, time, attendees)
    )


_FIRST = "Meetings to look at first"
_REST = "Meetings"
_LIMIT = 12


def calendar(run: Run) -> Done:
    """Those with a warning come first."""
    events = events_between(run, run.day, run.day)
    first, rest = [], []
    for event in events:
        line = f"{event.times(run.day)} {event_text(run, event)}"
        if warnings := warnings_on(run, event, events):
            first.append(f"{line}: {', '.join(warnings)}")
        else:
            rest.append(line)
    lines = [*first, *rest] or ["None today."]
    return Done(
        counted(len(events), "event"), [Part.listing(_REST, lines, _LIMIT, " in your calendar")]
    )


def meeting_notes(run: Run) -> Done:
    """A note that exists is left as it is."""
    events = [e for e in events_between(run, run.day, run.day) if e.meeting and e.day == run.day]
    if not events:
        raise SkippedError("no meetings today")
    new = [event.meeting for event in events if event.meeting and not event.note]
    for meeting in new:
        write_background(run, start_note(run.draft, meeting))
    detail = f"{counted(len(new), 'note')} prepared, {len(events) - len(new)} there already"
    return Done(detail, calendar(run).parts if _REST in run.parts else ())


def week_calendar(run: Run) -> Done:
    events = events_between(run, run.day, sunday_of(run.day))
    first, by_day = [], dict[str, list[str]]()
    for event in events:
        day = max(event.day, run.day)
        start = event.times(day).partition("–")[0] if event.day == day else "from earlier:"
        if warnings := warnings_on(run, event, events):
            first.append(
                f"{short_name(day)} {start} {event_text(run, event)}: {', '.join(warnings)}"
            )
        else:
            by_day.setdefault(short_name(day), []).append(f"{start} {escape(event.item.title)}")
    rest = [f"- {day}: {'; '.join(texts)}" for day, texts in by_day.items()]
    parts = [
        Part.listing(_FIRST, first, 2 * _LIMIT, " in your calendar"),
        Part(_REST, rest if events else ["- None this week."]),
    ]
    return Done(counted(len(events), "event"), parts)
