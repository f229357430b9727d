"""Import a transcript into the vault, and report the transcripts that wait."""

from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from contextos_vault.editing.meetings import (
    NewMeeting,
    TranscriptTurn,
    attendee_links,
    store_transcript,
    stored_transcripts,
    transcript_links,
)
from contextos_vault.editing.sections import add_bullets, ensure_section
from contextos_vault.editing.unread import never_queued
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import counted, escape, words
from contextos_vault.rituals.days import DAY, date_part
from contextos_vault.rituals.judgements.digest import can_be_digested
from contextos_vault.rituals.meeting_lookup import (
    MEETING_KEY,
    MeetingCandidate,
    candidates_between,
    select_meeting,
)
from contextos_vault.rituals.run import ActionResult, OutputSection, Run, SkippedError
from contextos_vault.rituals.work_done import has_transcript
from contextos_vault.sources.export import open_export
from contextos_vault.sources.formats import (
    build_request,
    identify_format,
    read_as,
    read_export,
    read_pasted,
)
from contextos_vault.sources.items import Reading, ReadRequest, SourceItem, SourceKind
from contextos_vault.vault.access import path_in_vault, require_readable, sources_holding
from contextos_vault.vault.content.meetings import meetings_including_private, unprocessed_meetings
from contextos_vault.vault.snapshot import Snapshot

_LOOK_BACK = 30 * DAY
_NEAR_MINUTES = 30  # minutes between a recording's start and its meeting's
_LIMIT = 5
_ENDINGS = (".vtt", ".srt", ".txt", ".docx", ".gdoc")
_CAPTION_FORMATS = ("vtt", "srt", "zoom-captions")
_UNDATED = "[confirm] The transcript gives no date, so the day of this note is a guess."


def import_transcript(run: Run) -> ActionResult:
    """Import the transcript given as a file or as text, and select its meeting.

    With no input, take the transcript that has waited longest.
    """
    given = run.record.input
    run.record.input = ""  # the transcript gets a note, so the record need not hold it
    with never_queued(run.draft):
        path = _file_transcript(run, _read_transcript(run, given)) if given else _next_waiting(run)
    run.record.memo[MEETING_KEY] = (
        path  # even if empty, so that no later step picks another meeting
    )
    if not path:
        raise SkippedError("no transcript is waiting; name a file to add one")
    stored = transcript_links(run.snapshot, run.draft.open(path))[-1:]
    lines = [f"- Note: {run.link_to(path)}", *(f"- Transcript: {run.link_to(p)}" for p in stored)]
    return ActionResult(path, [OutputSection("Meeting", lines)])


def report_waiting_transcripts(run: Run) -> ActionResult:
    """Report the transcripts that are unprocessed or not yet imported."""
    texts = [run.link_to(meeting.note.path) for meeting in unprocessed_meetings(run.snapshot)]
    texts += [f"{escape(item.details['file'])}, not yet added" for item in _not_imported(run)]
    title = Message("Transcripts waiting (", Hint.RUN_TRANSCRIPT, ")")
    part = OutputSection.listing(title, texts, _LIMIT)
    return ActionResult(counted(len(texts), "transcript"), [part])


def _next_waiting(run: Run) -> str:
    """Return the path of the next meeting whose transcript waits, or "" if there is none.

    One that was skipped or cannot be read comes last, so that it does not block the others.
    """
    unprocessed = [meeting.note.path for meeting in unprocessed_meetings(run.snapshot)]
    if ready := [path for path in unprocessed if can_be_digested(run, path)]:
        return ready[0]
    new = _not_imported(run)
    return _file_transcript(run, new[0]) if new else next(iter(unprocessed), "")


def _not_imported(run: Run) -> list[SourceItem]:
    """Return the last month's transcripts from the sources that the vault does not have yet."""
    found = run.sources.read(SourceKind.TRANSCRIPT, run.day - _LOOK_BACK, run.day, optional=True)
    known = stored_transcripts(run.snapshot)
    return [sourced.item for sourced in found or () if _transcript_code(sourced.item) not in known]


def _read_transcript(run: Run, given: str) -> SourceItem:
    """Parse the input: as a pasted transcript if it has several lines, and otherwise as a path."""
    snapshot = run.snapshot
    settings = snapshot.settings
    request = build_request(settings, snapshot.today, date(1970, 1, 2), date(2999, 1, 1))
    if "\n" in given:
        reading = read_pasted(given, request, settings.never_store)
    elif snapshot.confined:
        reading = _read_for_assistant(snapshot, given, request)
    else:
        file = _file_named(run, given)
        reading = read_export(file, request, settings.never_store, only=SourceKind.TRANSCRIPT)
    run.notices += map(escape, [*reading.notes, *reading.skipped[:_LIMIT]])
    if len(reading.items) != 1:
        count = counted(len(reading.items), "transcript")
        raise InputError("source-unreadable", f"That holds {count}. Name one transcript's file.")
    return reading.items[0]


def _read_for_assistant(snapshot: Snapshot, given: str, request: ReadRequest) -> Reading:
    """Read a note, or another file of the vault if its content shows that it is a transcript.

    The reader takes any text for a transcript, so it alone would hand over every file.
    """
    from contextos_vault.sources.transcript.reader import is_speech

    path = path_in_vault(snapshot, given)
    if not snapshot.exists(path):
        raise _no_file_error(given)
    require_readable(snapshot, path, (*_ENDINGS, ".zip"))
    if snapshot.holds_private_text(path):
        raise _private_error(path)
    file, never_store = snapshot.root / path, snapshot.settings.never_store
    source_kinds = [source.kind for source in sources_holding(snapshot, path)]
    if path in snapshot.index.kinds or SourceKind.TRANSCRIPT in source_kinds:
        return read_export(file, request, never_store, only=SourceKind.TRANSCRIPT)
    with open_export(file) as export:
        members = tuple(m for m in export.members if m.name.lower().endswith(_ENDINGS))
        if members:
            export = replace(export, members=members)
            kind, name = identify_format(export, request)
            if kind is SourceKind.TRANSCRIPT:
                reading = read_as(export, kind, Reading(request, name), never_store)
                if name in _CAPTION_FORMATS or all(map(is_speech, reading.items)):
                    return reading
    raise InputError(
        "withheld",
        f"{path} is not read, since it does not look like people speaking. If it is a transcript, "
        "the owner can paste its text here or into a note. Nothing was written.",
    )


def _no_file_error(given: str) -> InputError:
    advice = Message("Check the path, or ", Hint.PASTE_TRANSCRIPT, ".")
    return InputError("no-such-path", Message(f'There is no file "{given[:100]}". ', advice))


def _private_error(name: str) -> InputError:
    return InputError("private", f"{name} is private, so it is not read. Nothing was written.")


def _file_named(run: Run, given: str) -> Path:
    """Return the file that the input names, or raise if it is missing or private."""
    root = run.snapshot.root
    paths: tuple[Path, ...] = () if len(given) > 1000 else (Path(given).expanduser(), root / given)
    file = next((candidate.resolve() for candidate in paths if _exists(candidate)), None)
    if file is None or file.is_dir():
        raise _no_file_error(given)
    if file.is_relative_to(root) and run.snapshot.holds_private_text(
        file.relative_to(root).as_posix()
    ):
        raise _private_error(file.name)
    return file


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False


def _transcript_code(item: SourceItem) -> str:
    return f"t{digest(item.id, 10)}"


def _file_transcript(run: Run, item: SourceItem) -> str:
    """Store a transcript with its meeting, unless it is stored already. Return the note's path."""
    snapshot = run.snapshot
    if stored := stored_transcripts(snapshot).get(_transcript_code(item)):
        for meeting in meetings_including_private(snapshot):
            if stored in transcript_links(snapshot, meeting.note):
                return select_meeting(
                    run, MeetingCandidate(NewMeeting(meeting.title, meeting.day), meeting.note.path)
                )
    speakers = tuple(
        (p.name, p.email) for p in item.people if words(p.name) != words(snapshot.settings.name)
    )
    day = date_part(item.start) if item.start else None
    if run.is_dated:
        day = run.day
    time = f"{item.start:%H:%M}" if isinstance(item.start, datetime) else ""
    details = NewMeeting(item.title, day or run.day, time, speakers)
    path = select_meeting(
        run,
        _matching_meeting(run, details)
        or MeetingCandidate(replace(details, title=details.title or "Meeting")),
    )
    note = run.draft.open(path)
    if speakers and note.properties.value("attendees") == []:
        name = note.properties.key("attendees")
        run.draft.write(path, set_property(note.text, name, attendee_links(snapshot, speakers)))
    if day is None:
        note, section = ensure_section(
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
    store_transcript(run.draft, path, _transcript_code(item), _turns(item))
    return path


def _matching_meeting(run: Run, details: NewMeeting) -> MeetingCandidate | None:
    """Return the one meeting of that day that fits a transcript's title, time or speakers."""
    speakers = MeetingCandidate(details).people

    def fits_title(candidate: MeetingCandidate) -> bool:
        title = words(candidate.meeting.title)
        return bool(title) and f" {title} " in f" {words(details.title)} "

    def fits_time(candidate: MeetingCandidate) -> bool:
        has_other_people = speakers and candidate.people and speakers.isdisjoint(candidate.people)
        return _is_near(candidate.meeting.time, details.time) and not has_other_people

    def fits_speakers(candidate: MeetingCandidate) -> bool:
        return bool(speakers) and speakers <= candidate.people

    candidates = candidates_between(run, details.day, details.day)
    if not details.title and not details.time:  # too little to say that it is a second part
        candidates = [
            c for c in candidates if not (c.note and has_transcript(run.snapshot, c.note))
        ]
    has_match = False
    for fits in (fits_title, fits_time, fits_speakers):
        if matches := [candidate for candidate in candidates if fits(candidate)]:
            candidates = matches
            has_match = True
    return candidates[0] if has_match and len(candidates) == 1 else None


def _is_near(time: str, other: str) -> bool:
    """Return whether two times, given as HH:MM, are within half an hour of each other."""
    try:
        first, second = (datetime.strptime(text, "%H:%M") for text in (time, other))
    except ValueError:
        return False
    return abs(first - second).total_seconds() <= _NEAR_MINUTES * 60


def _turns(item: SourceItem) -> list[TranscriptTurn]:
    """Return the recording service's own notes, followed by what each speaker said."""
    turns = [
        TranscriptTurn(t["speaker"], _format_offset(t["start"]), t["text"])
        for t in item.details["turns"]
    ]
    notes = [
        item.details["summary"],
        *(f"{s['who']}: {s['text']}".lstrip(": ") for s in item.details["next_steps"]),
    ]
    return [*(TranscriptTurn("", "", f"Automatic notes: {text}") for text in notes if text), *turns]


def _format_offset(seconds: float | None) -> str:
    """Return a position in a recording as M:SS or H:MM:SS."""
    if seconds is None:
        return ""
    minutes, second = divmod(int(seconds), 60)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{second:02}"
