"""Finding the note of a meeting, or starting one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import add_bullets, with_section
from contextos_vault.editing.templates import compose_properties, from_template
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import escape, numbered, unescaped
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.content.meetings import meetings_on, series_before
from contextos_vault.vault.content.people import people, person_called
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class NewMeeting:
    title: str
    day: date
    time: str = ""  # HH:MM
    attendees: tuple[tuple[str, str], ...] = ()  # name and address


def notes_of(snapshot: Snapshot, meetings: Sequence[NewMeeting]) -> list[str | None]:
    """The path of each meeting's note, if it has one."""
    days = {meeting.day for meeting in meetings}
    candidates = meetings_on(snapshot, min(days), max(days)) if days else []
    paths: dict[int, str] = {}
    # By the time of day first, so that a second "Interview" does not take the first one's note.
    for by_time in (True, False):
        for index, meeting in enumerate(meetings):
            for held in (h for h in candidates if h.day == meeting.day):
                fits = held.is_called(meeting.title) and (not by_time or held.time == meeting.time)
                if fits and held.note.path not in paths.values():
                    paths.setdefault(index, held.note.path)
    return [paths.get(index) for index in range(len(meetings))]


def start_note(draft: Draft, meeting: NewMeeting) -> str:
    """A new note, with its people and, where the title or last time's note tells it, its domain."""
    snapshot, day = draft.snapshot, meeting.day
    name = legal_name(meeting.title)
    options = numbered(f"{snapshot.layout.meetings}/{day} {name}", ".md")
    path = snapshot.spelled(next(path for path in options if not draft.is_taken(path)))
    router = Router(snapshot)
    last = next(series_before(snapshot, meeting.title, day), None)
    owners = router.named_in(meeting.title) | (router.of_note(last.note) if last else set())
    domains = [domain for domain in router.domains if domain in owners]
    properties: dict[str, str | list[str]] = {
        "date": str(day),
        "title": meeting.title,
        **({"start": meeting.time} if meeting.time else {}),
        "attendees": attendee_links(snapshot, meeting.attendees),
        **({"domain": domains[0].name} if len(domains) == 1 else {}),
    }
    draft.write(path, from_template(snapshot, "Meeting-Note", day, name, properties))
    return path


def attendee_links(snapshot: Snapshot, attendees: Sequence[tuple[str, str]]) -> list[str]:
    known = people(snapshot)
    found = ((name, person_called(known, name, email)) for name, email in attendees)
    return [snapshot.resolver.link_to(p.path) if p else legal_name(name) for name, p in found]


_TURN = re.compile(r"> (?:\*\*(?P<speaker>.*?)\*\* )?(?:\((?P<time>[0-9:]+)\) )?— (?P<text>.*)")


@dataclass(frozen=True)
class Turn:
    speaker: str
    time: str
    text: str

    @property
    def line(self) -> str:
        """Quoted, so that nothing takes it for the owner's own words."""
        speaker = f"**{escape(self.speaker)}** " if self.speaker else ""
        return f"> {speaker}{f'({self.time}) ' if self.time else ''}— {escape(self.text)}"


def store_transcript(draft: Draft, meeting: str, code: str, turns: Sequence[Turn]) -> str:
    """The meeting's note links to the transcript, and never holds it."""
    snapshot, note = draft.snapshot, draft.open(meeting)
    options = numbered(f"{snapshot.layout.transcripts}/{note.name} transcript", ".md")
    path = snapshot.spelled(next(path for path in options if not draft.is_taken(path)))
    link = snapshot.resolver.link_to(note.path)
    head = compose_properties({"tags": ["type/transcript"], "transcript-id": code, "meeting": link})
    draft.write(path, head + "\n".join(f"{turn.line}\n" for turn in turns))
    note, section = with_section(note, snapshot.settings.vocabulary, "raw_transcript")
    text = add_bullets(note, section, [draft.snapshot.resolver.link_to(path)])
    draft.write(meeting, set_property(text, "transcript-status", "unprocessed"))
    return path


def stored_transcripts(snapshot: Snapshot) -> dict[str, str]:
    """The path of each, by its code."""
    folder = f"{snapshot.spelled(snapshot.layout.transcripts)}/"
    notes = (
        snapshot.note_including_private(p)
        for p in snapshot.paths_of(Kind.OTHER)
        if p.startswith(folder)
    )
    return {note.properties.text("transcript-id"): note.path for note in notes if note}


def turns_in(lines: Sequence[str]) -> list[Turn]:
    """A line that the person has added, or whose form they changed, is a turn of nobody's."""
    turns = []
    for line in filter(str.strip, lines):
        match = _TURN.fullmatch(line)
        parts = match.groups("") if match else ("", "", line.lstrip("> "))
        turns.append(Turn(*map(unescaped, parts)))
    return turns


def transcript_links(snapshot: Snapshot, meeting: Note) -> list[str]:
    """The files that stand under the note's "Raw Transcript", newest last."""
    section = snapshot.settings.vocabulary.find(meeting, "raw_transcript")
    links = (link for link in meeting.links if section and link.line in section.lines)
    return list(filter(None, (snapshot.resolver.resolve(x.target, meeting.path) for x in links)))
