"""Keeping a transcript as a note of its own, and tying a meeting's note to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import add_bullets, with_section
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import escape, numbered, unescaped
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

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
    head = set_property("---\ntags: [type/transcript]\n---\n", "transcript-id", code)
    head = set_property(head, "meeting", snapshot.resolver.link_to(note.path))
    draft.write(path, head + "\n".join(f"{turn.line}\n" for turn in turns))
    note, section = with_section(note, snapshot.settings.vocabulary, "raw_transcript")
    text = add_bullets(note, section, [draft.snapshot.resolver.link_to(path)])
    draft.write(meeting, set_property(text, "transcript-status", "unprocessed"))
    return path


def stored_transcripts(snapshot: Snapshot) -> dict[str, str]:
    """The path of each, by its code."""
    folder = f"{snapshot.spelled(snapshot.layout.transcripts)}/"
    notes = (snapshot.note(p) for p in snapshot.paths_of(Kind.OTHER) if p.startswith(folder))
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
