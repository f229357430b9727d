"""Google Meet's transcripts and Gemini's notes, downloaded as Markdown, text or Word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from contextos_vault.markdown.text import fold
from contextos_vault.sources.transcript.plain_text import (
    BULLET,
    listed_people,
    spoken_turns,
    without_markup,
)
from contextos_vault.sources.transcript.speakers import split_speakers
from contextos_vault.sources.transcript.titles import LONGEST_HEADING, is_date_line
from contextos_vault.sources.transcript.turns import CLOCK, SpeakerTurn, Transcript, merged, seconds

_STAMP = re.compile(r"[0-9]{2}:[0-5][0-9]:[0-5][0-9]")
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
    plain = [without_markup(line) for line in lines if line]
    if any(_ENDED.fullmatch(line) or _BOILERPLATE.match(line) for line in plain):
        return True
    invited = any(line.startswith("Invited ") for line in plain[:10])
    if "Summary" in plain and (invited or any("Notes by Gemini" in line for line in plain[:3])):
        return True
    stamps = [at for at, line in enumerate(plain) if _STAMP.fullmatch(line)]
    after_stamps = [line for at in stamps for line in plain[at + 1 : at + 2]]
    return any(speaker for speaker, _ in split_speakers(after_stamps))


def read_meet(lines: Sequence[str]) -> Transcript:
    reader = _Reader()
    for line in lines:
        reader.take(line)
    document = reader.document
    document.turns = list(merged(reader.turns()))
    if not document.turns:
        document.turns = [SpeakerTurn("", note) for note in document.notes]
    for line in reader.invited:
        _invite(line, document)
    return document


class _Reader:
    def __init__(self) -> None:
        self.document = Transcript()
        self.invited: list[str] = []
        self._section = "opening"
        self._speech: list[str] = []

    def take(self, raw: str) -> None:
        line = _LINK.sub(r"\1", without_markup(raw))
        heading = fold(line).lstrip("📝📖✍️ ") if len(line) < 30 else ""
        if not line or _BOILERPLATE.match(line):
            return
        if ended := _ENDED.fullmatch(line):
            self.document.length = seconds(ended[1])
        elif _STAMP.fullmatch(line):
            self._section = "speech"
            self._speech.append(line)
        elif heading in _SECTIONS:
            self._section = _SECTIONS[heading]
        elif self._section == "speech":
            self._speech.append(raw)
        elif self._section == "opening" or line.endswith("- Transcript") or is_date_line(line):
            self._open(line, raw)
        else:
            self._file(line)

    def _open(self, line: str, raw: str) -> None:
        if invited := _INVITED.fullmatch(line):
            self.invited.append(invited[1] or "")
        elif self._is_heading(line, raw):
            self.document.headings.append(line)
        elif not _LINKS.match(line):
            self._section = "speech"
            self._speech.append(raw)

    def _is_heading(self, line: str, raw: str) -> bool:
        if len(line) > LONGEST_HEADING or _LINKS.match(line):
            return False
        if raw.startswith("#") or is_date_line(line) or line.endswith(("Transcript", "by Gemini")):
            return True
        titles = [heading for heading in self.document.headings[-3:] if not is_date_line(heading)]
        return any(line in t for t in titles) or not (titles or split_speakers([line])[0][0])

    def _file(self, line: str) -> None:
        if self._section == "invited":
            self.invited.append(line)
            self._section = "opening"
        elif self._section == "steps":
            self.document.steps.append(line)
        elif self._section == "summary":
            self.document.summary.append(line)
        else:
            self.document.notes.append(line[m.end() :] if (m := BULLET.match(line)) else line)

    def turns(self) -> Iterator[SpeakerTurn]:
        """A turn has no time of its own, so it gets that of its section."""
        start, block = None, list[str]()
        for line in [*self._speech, "00:00:00"]:
            if _STAMP.fullmatch(line):
                yield from (replace(turn, start=start) for turn in spoken_turns(block))
                start, block = seconds(line), []
            else:
                block.append(line)


def _invite(line: str, document: Transcript) -> None:
    people = listed_people(line)
    if people is None:
        # As plain text, the names have only spaces between them.
        rest = line
        for speaker in sorted({turn.speaker for turn in document.turns} - {""}, reverse=True):
            rest = re.sub(rf"(?<!\S){re.escape(speaker)}(?!\S)", ",", rest)
        people = listed_people(re.sub(r"(?<!\S)(\S+@\S+)", r",\1,", rest))
    if people is None:
        document.doubts.append("the invitees could not be told apart; download it as Markdown")
    document.invited += people or []
