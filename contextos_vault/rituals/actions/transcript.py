"""Bringing a transcript into the vault, and naming those that wait."""

from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from contextos_vault.editing.meetings import (
    NewMeeting,
    Turn,
    attendee_links,
    store_transcript,
    stored_transcripts,
    transcript_links,
)
from contextos_vault.editing.sections import add_bullets, with_section
from contextos_vault.editing.unread import never_queued
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import counted, escape, words
from contextos_vault.rituals.completion import has_transcript
from contextos_vault.rituals.days import DAY, day_in
from contextos_vault.rituals.judgements.digest import can_be_digested
from contextos_vault.rituals.meeting_lookup import MEETING, Candidate, candidates_between, settle_on
from contextos_vault.rituals.run import Done, Part, Run, SkippedError
from contextos_vault.sources.formats import read_export, read_pasted, request_for
from contextos_vault.sources.items import Item, SourceKind
from contextos_vault.vault.content.meetings import meetings_on, unprocessed_meetings

_LOOK_BACK = 30 * DAY
_NEAR = 30  # minutes between a recording's start and its meeting's
_LIMIT = 5
_UNDATED = "[confirm] The transcript gives no date, so the day of this note is a guess."


def import_transcript(run: Run) -> Done:
    """The one given as a file or as text; with no input, the one that has waited longest."""
    given, run.record.input = run.record.input, ""  # it has a note of its own
    with never_queued(run.draft):
        path = _filed(run, _read(run, given)) if given else _next_waiting(run)
    run.record.memo[MEETING] = path  # even if empty, so that no later step picks another meeting
    if not path:
        raise SkippedError("no transcript is waiting; name a file to add one")
    stored = transcript_links(run.snapshot, run.draft.open(path))[-1:]
    lines = [f"- Note: {run.link_to(path)}", *(f"- Transcript: {run.link_to(p)}" for p in stored)]
    return Done(path, [Part("Meeting", lines)])


def waiting_transcripts(run: Run) -> Done:
    texts = [run.link_to(held.note.path) for held in unprocessed_meetings(run.snapshot)]
    texts += [f"{escape(item.details['file'])}, not yet added" for item in _not_imported(run)]
    title = Message("Transcripts waiting (", Hint.RUN_TRANSCRIPT, ")")
    part = Part.listing(title, texts, _LIMIT)
    return Done(counted(len(texts), "transcript"), [part])


def _next_waiting(run: Run) -> str:
    """One that was given up, or that cannot be read, does not stand in the way of the others."""
    noted = [held.note.path for held in unprocessed_meetings(run.snapshot)]
    if ready := [path for path in noted if can_be_digested(run, path)]:
        return ready[0]
    new = _not_imported(run)
    return _filed(run, new[0]) if new else next(iter(noted), "")


def _not_imported(run: Run) -> list[Item]:
    found = run.feed.read(SourceKind.TRANSCRIPT, run.day - _LOOK_BACK, run.day, optional=True)
    known = stored_transcripts(run.snapshot)
    return [one.item for one in found or () if _code(one.item) not in known]


def _read(run: Run, given: str) -> Item:
    snapshot, settings = run.snapshot, run.snapshot.settings
    request = request_for(settings, snapshot.today, date(1970, 1, 2), date(2999, 1, 1))
    if "\n" in given:
        reading = read_pasted(given, request, settings.never_store)
    else:
        file = _file_named(run, given)
        reading = read_export(file, request, settings.never_store, only=SourceKind.TRANSCRIPT)
    run.notices += map(escape, [*reading.notes, *reading.skipped[:_LIMIT]])
    if len(reading.items) != 1:
        held = counted(len(reading.items), "transcript")
        raise InputError("source-unreadable", f"That holds {held}. Name one transcript's file.")
    return reading.items[0]


def _file_named(run: Run, given: str) -> Path:
    root = run.snapshot.root
    places: tuple[Path, ...] = () if len(given) > 1000 else (Path(given).expanduser(), root / given)
    if run.snapshot.confined:  # only what the vault lists, so nothing outside it or hidden
        path = run.snapshot.spelled(given.replace("\\", "/").removeprefix(f"{root.as_posix()}/"))
        places = (root / path,) if run.snapshot.exists(path) else ()
    file = next((place.resolve() for place in places if _exists(place)), None)
    if file is None or file.is_dir():
        raise InputError(
            "no-such-path",
            Message(
                f'There is no file "{given[:100]}". Check the path, or ', Hint.PASTE_TRANSCRIPT, "."
            ),
        )
    if file.is_relative_to(root) and run.snapshot.holds_private_text(
        file.relative_to(root).as_posix()
    ):
        raise InputError(
            "private", f"{file.name} is private, so it is not read. Nothing was written."
        )
    return file


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False


def _code(item: Item) -> str:
    return f"t{digest(item.id, 10)}"


def _filed(run: Run, item: Item) -> str:
    """The path of the meeting's note. A transcript that is there already is not added again."""
    snapshot = run.snapshot
    if stored := stored_transcripts(snapshot).get(_code(item)):
        for held in meetings_on(snapshot):
            if stored in transcript_links(snapshot, held.note):
                return settle_on(run, Candidate(NewMeeting(held.title, held.day), held.note.path))
    speakers = tuple(
        (p.name, p.email) for p in item.people if words(p.name) != words(snapshot.settings.name)
    )
    day = run.day if run.is_dated else day_in(item.start) if item.start else None
    time = f"{item.start:%H:%M}" if isinstance(item.start, datetime) else ""
    told = NewMeeting(item.title, day or run.day, time, speakers)
    path = settle_on(
        run, _match(run, told) or Candidate(replace(told, title=told.title or "Meeting"))
    )
    note = run.draft.open(path)
    if speakers and note.properties.values.get("attendees") == []:
        run.draft.write(
            path, set_property(note.text, "attendees", attendee_links(snapshot, speakers))
        )
    if day is None:
        note, section = with_section(
            run.draft.open(path), snapshot.settings.vocabulary, "raw_transcript"
        )
        run.draft.write(path, add_bullets(note, section, [_UNDATED]))
        run.notices.append(
            Message(
                "It gives no date, so it was filed under today. If that is wrong, run ",
                Hint.UNDO,
                " and add ",
                Hint.DATE_OPTION,
                ".",
            )
        )
    store_transcript(run.draft, path, _code(item), _turns(item))
    return path


def _match(run: Run, told: NewMeeting) -> Candidate | None:
    """That day's meeting that alone has its title, its time or all of its speakers."""
    speakers, title = Candidate(told).people, f" {words(told.title)} "
    tests = (
        lambda c: bool(words(c.meeting.title)) and f" {words(c.meeting.title)} " in title,
        lambda c: (
            _is_near(c.meeting.time, told.time)
            and bool(not speakers or speakers & c.people or not c.people)
        ),
        lambda c: bool(speakers) and speakers <= c.people,
    )
    left, is_narrowed = candidates_between(run, told.day, told.day), False
    if not told.title and not told.time:  # too little to say that it is a second part
        left = [c for c in left if not (c.note and has_transcript(run.snapshot, c.note))]
    for test in tests:
        if fitting := list(filter(test, left)):
            left, is_narrowed = fitting, True
    return left[0] if is_narrowed and len(left) == 1 else None


def _is_near(one: str, other: str) -> bool:
    try:
        first, second = (datetime.strptime(time, "%H:%M") for time in (one, other))
    except ValueError:
        return False
    return abs(first - second).total_seconds() <= _NEAR * 60


def _turns(item: Item) -> list[Turn]:
    turns = [Turn(t["speaker"], _clock(t["start"]), t["text"]) for t in item.details["turns"]]
    notes = [
        item.details["summary"],
        *(f"{s['who']}: {s['text']}".lstrip(": ") for s in item.details["next_steps"]),
    ]
    return [*(Turn("", "", f"Automatic notes: {text}") for text in notes if text), *turns]


def _clock(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, second = divmod(int(seconds), 60)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{second:02}"
