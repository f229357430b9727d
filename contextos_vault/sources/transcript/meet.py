"""Parse Google Meet's transcripts and Gemini's notes, saved as Markdown, text or Word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from contextos_vault.markdown.text import fold
from contextos_vault.sources.transcript.plain_text import (
    parse_people,
    spoken_turns,
    without_bullet,
    without_markup,
)
from contextos_vault.sources.transcript.speakers import split_speakers
from contextos_vault.sources.transcript.titles import MAX_HEADING_LENGTH, is_date_line
from contextos_vault.sources.transcript.turns import (
    CLOCK,
    SpeakerTurn,
    Transcript,
    clock_seconds,
    merge_turns,
)

_TIMESTAMP = re.compile(r"[0-9]{2}:[0-5][0-9]:[0-5][0-9]")
_ENDED = re.compile(rf"(?:transcription|meeting) ended after ({CLOCK})\W*", re.I)
_BOILERPLATE = re.compile(
    r"[*_]?(?:this editable transcript was computer|you should review gemini['’]s notes"
    r"|please provide feedback about using gemini|how is the quality of these specific notes"
    r"|no suggested next steps were found)",
    re.I,
)
_LINKS = re.compile(r"(?:Attachments|Meeting records)\b")
_INVITED = re.compile(r"(?:Invited|Attendees):?(?:\s+(.*))?")
_LINK = re.compile(r"\[([^\[\]]{0,200})\]\((?:\?tab=|#)[^()]{0,200}\)")
_SECTIONS = {"summary": "summary", "details": "notes", "decisions": "notes", "notes": "opening"}
_SECTIONS |= {"suggested next steps": "steps", "next steps": "steps", "transcript": "opening"}
_SECTIONS |= {"attendees": "invited", "invited": "invited"}


def is_meet(lines: Sequence[str]) -> bool:
    """Return whether the lines have Google's fixed phrases, or its timestamps before speakers."""
    plain = [without_markup(line) for line in lines if line]
    if any(_ENDED.fullmatch(line) or _BOILERPLATE.match(line) for line in plain):
        return True
    invited = any(line.startswith("Invited ") for line in plain[:10])
    if "Summary" in plain and (invited or any("Notes by Gemini" in line for line in plain[:3])):
        return True
    timestamps = [at for at, line in enumerate(plain) if _TIMESTAMP.fullmatch(line)]
    after_timestamps = [line for at in timestamps for line in plain[at + 1 : at + 2]]
    return any(speaker for speaker, _ in split_speakers(after_timestamps))


def parse_meet(lines: Sequence[str]) -> Transcript:
    """Parse a Meet document. If it has no transcript, Gemini's details stand in for one."""
    parser = _MeetParser()
    for line in lines:
        parser.add_line(line)
    transcript = parser.transcript
    transcript.turns = list(merge_turns(parser.turns()))
    if not transcript.turns:
        transcript.turns = [SpeakerTurn("", note) for note in transcript.notes]
    for line in parser.invited:
        _add_invitees(line, transcript)
    return transcript


class _MeetParser:
    """Sorts the lines of a Meet document into its sections."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self.invited: list[str] = []
        self._section = "opening"
        self._speech: list[str] = []

    def add_line(self, raw: str) -> None:
        """Take in the next line, which may start a new section."""
        line = _LINK.sub(r"\1", without_markup(raw))
        heading = fold(line).lstrip("📝📖✍️ ") if len(line) < 30 else ""
        if not line or _BOILERPLATE.match(line):
            return
        if ended := _ENDED.fullmatch(line):
            self.transcript.length = clock_seconds(ended[1])
        elif _TIMESTAMP.fullmatch(line):
            self._section = "speech"
            self._speech.append(line)
        elif heading in _SECTIONS:
            self._section = _SECTIONS[heading]
        elif self._section == "speech":
            self._speech.append(raw)
        elif self._section == "opening" or line.endswith("- Transcript") or is_date_line(line):
            self._add_opening_line(line, raw)
        else:
            self._add_to_section(line)

    def _add_opening_line(self, line: str, raw: str) -> None:
        """Store a line as the invitees or a heading, or else begin the speech with it."""
        if invited := _INVITED.fullmatch(line):
            self.invited.append(invited[1] or "")
        elif self._is_heading(line, raw):
            self.transcript.headings.append(line)
        elif not _LINKS.match(line):
            self._section = "speech"
            self._speech.append(raw)

    def _is_heading(self, line: str, raw: str) -> bool:
        """Return whether an opening line gives the meeting's title or date."""
        if len(line) > MAX_HEADING_LENGTH or _LINKS.match(line):
            return False
        if raw.startswith("#") or is_date_line(line) or line.endswith(("Transcript", "by Gemini")):
            return True
        titles = [heading for heading in self.transcript.headings[-3:] if not is_date_line(heading)]
        if titles:
            return any(line in title for title in titles)
        [(speaker, _)] = split_speakers([line])
        return not speaker

    def _add_to_section(self, line: str) -> None:
        if self._section == "invited":
            self.invited.append(line)
            self._section = "opening"
        elif self._section == "steps":
            self.transcript.steps.append(line)
        elif self._section == "summary":
            self.transcript.summary.append(line)
        else:
            self.transcript.notes.append(without_bullet(line))

    def turns(self) -> Iterator[SpeakerTurn]:
        """Yield the turns. They have no times of their own, so each gets that of its section."""
        start = None
        block: list[str] = []
        for line in [*self._speech, "00:00:00"]:  # The added timestamp ends the last section.
            if _TIMESTAMP.fullmatch(line):
                yield from (replace(turn, start=start) for turn in spoken_turns(block))
                start = clock_seconds(line)
                block = []
            else:
                block.append(line)


def _add_invitees(line: str, transcript: Transcript) -> None:
    """Add the people on a line to the invitees, or warn that they cannot be told apart."""
    people = parse_people(line)
    if people is None:
        # As plain text, the names have only spaces between them.
        rest = line
        for speaker in sorted({turn.speaker for turn in transcript.turns} - {""}, reverse=True):
            rest = re.sub(rf"(?<!\S){re.escape(speaker)}(?!\S)", ",", rest)
        people = parse_people(re.sub(r"(?<!\S)(\S+@\S+)", r",\1,", rest))
    if people is None:
        transcript.warnings.append("the invitees could not be told apart; download it as Markdown")
    transcript.invited += people or []
