"""Find or start the note of a meeting, and store its transcript."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.own_style import domain_value, meeting_stem, styled_note
from contextos_vault.editing.sections import add_bullets, ensure_section
from contextos_vault.editing.templates import compose_properties
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import escape, numbered, unescaped
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.content.meetings import meetings_including_private, series_before
from contextos_vault.vault.content.people import find_person, people
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_TURN = re.compile(r"> (?:\*\*(?P<speaker>.*?)\*\* )?(?:\((?P<time>[0-9:]+)\) )?— (?P<text>.*)")


@dataclass(frozen=True)
class NewMeeting:
    """Describes a meeting that may have no note yet."""

    title: str
    day: date
    time: str = ""  # HH:MM
    attendees: tuple[tuple[str, str], ...] = ()  # each a name and an email address


def find_meeting_notes(snapshot: Snapshot, meetings: Sequence[NewMeeting]) -> list[str | None]:
    """Return the path of each meeting's note, or None for a meeting that has no note."""
    days = {meeting.day for meeting in meetings}
    candidates = meetings_including_private(snapshot, min(days), max(days)) if days else []
    paths: dict[int, str] = {}
    # Match by the time of day first, so that a second "Interview" does not take the first's note.
    for must_match_time in (True, False):
        for index, meeting in enumerate(meetings):
            for candidate in candidates:
                if candidate.day != meeting.day or candidate.note.path in paths.values():
                    continue
                if must_match_time and candidate.time != meeting.time:
                    continue
                if candidate.has_title(meeting.title):
                    paths.setdefault(index, candidate.note.path)
    return [paths.get(index) for index in range(len(meetings))]


def create_meeting_note(draft: Draft, meeting: NewMeeting) -> str:
    """Create a meeting's note, and return its path.

    It gets a `domain` if the title and the last note of the same series point to exactly one.
    """
    snapshot = draft.snapshot
    day = meeting.day
    name = legal_name(meeting.title)
    options = numbered(meeting_stem(snapshot, day, name), ".md")
    path = snapshot.spelled(next(path for path in options if not draft.is_taken(path)))
    router = Router(snapshot)
    last = next(series_before(snapshot, meeting.title, day), None)
    owners = router.named_in(meeting.title) | (router.of_note(last.note) if last else set())
    domains = [domain for domain in router.domains if domain in owners]
    properties: dict[str, str | list[str]] = {"date": str(day), "title": meeting.title}
    if meeting.time:
        properties["start"] = meeting.time
    properties["attendees"] = attendee_links(snapshot, meeting.attendees)
    if len(domains) == 1:
        properties["domain"] = domain_value(snapshot, domains[0])
    draft.write(path, styled_note(snapshot, path, "Meeting-Note", day, name, properties))
    return path


def attendee_links(snapshot: Snapshot, attendees: Sequence[tuple[str, str]]) -> list[str]:
    """Return a link to each attendee's note, or just the name for someone who has no note."""
    known = people(snapshot)
    links = []
    for name, email in attendees:
        person = find_person(known, name, email)
        links.append(snapshot.resolver.short_link_to(person.path) if person else legal_name(name))
    return links


@dataclass(frozen=True)
class TranscriptTurn:
    """Holds one speaker's turn in a stored transcript."""

    speaker: str
    time: str
    text: str

    @property
    def line(self) -> str:
        """Return the turn as a quote, so that nothing takes it for the owner's own words."""
        speaker = f"**{escape(self.speaker)}** " if self.speaker else ""
        time = f"({self.time}) " if self.time else ""
        return f"> {speaker}{time}— {escape(self.text)}"


def store_transcript(draft: Draft, meeting: str, code: str, turns: Sequence[TranscriptTurn]) -> str:
    """Write a transcript to a note of its own, link the meeting's note to it, and return its path.

    `meeting` is the path of the meeting's note. `code` identifies the transcript in later imports.
    """
    snapshot = draft.snapshot
    note = draft.open(meeting)
    options = numbered(f"{snapshot.layout.transcripts}/{note.name} transcript", ".md")
    path = snapshot.spelled(next(path for path in options if not draft.is_taken(path)))
    link = snapshot.resolver.short_link_to(note.path)
    head = compose_properties({"tags": ["type/transcript"], "transcript-id": code, "meeting": link})
    draft.write(path, head + "\n".join(f"{turn.line}\n" for turn in turns))
    note, section = ensure_section(note, snapshot.settings.vocabulary, "raw_transcript")
    text = add_bullets(note, section, [draft.snapshot.resolver.link_to(path)])
    draft.write(meeting, set_property(text, "transcript-status", "unprocessed"))
    return path


def stored_transcripts(snapshot: Snapshot) -> dict[str, str]:
    """Return the path of each stored transcript by its code.

    Private ones count too. Otherwise they would be imported again, perhaps into a public note.
    """
    folder = f"{snapshot.spelled(snapshot.layout.transcripts)}/"
    paths = {}
    for path in snapshot.paths_of(Kind.OTHER):
        if path.startswith(folder) and (note := snapshot.note_including_private(path)):
            paths[note.properties.text("transcript-id")] = path
    return paths


def parse_turns(lines: Sequence[str]) -> list[TranscriptTurn]:
    """Parse a stored transcript. A line that the user added or reshaped has no speaker."""
    turns = []
    for line in filter(str.strip, lines):
        match = _TURN.fullmatch(line)
        parts = match.groups("") if match else ("", "", line.lstrip("> "))
        turns.append(TranscriptTurn(*map(unescaped, parts)))
    return turns


def transcript_links(snapshot: Snapshot, meeting: Note) -> list[str]:
    """Return the paths that are linked under a meeting note's "Raw Transcript", newest last."""
    section = snapshot.settings.vocabulary.find(meeting, "raw_transcript")
    if section is None:
        return []
    links = (link for link in meeting.links if link.line in section.lines)
    paths = (snapshot.resolver.resolve(link.target, meeting.path) for link in links)
    return [path for path in paths if path]
