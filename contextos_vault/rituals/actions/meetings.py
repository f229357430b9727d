"""The actions about one meeting, before it or after."""

from datetime import date, datetime

from contextos_vault.editing.meetings import Meeting
from contextos_vault.editing.tasks import TaskList
from contextos_vault.editing.transcripts import transcript_links
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import clipped, escape, words
from contextos_vault.rituals.background import write_background
from contextos_vault.rituals.days import DAY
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
        Meeting(f"Meeting with {met[0].name}" if attendees else title, day, time, attendees)
    )
