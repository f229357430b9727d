"""Parse paragraphs under "Name  0:03" headers, as Otter and Teams in Word write them."""

import re
from collections.abc import Iterator, Sequence

from contextos_vault.markdown.text import fold
from contextos_vault.sources.transcript.plain_text import parse_people, without_markup
from contextos_vault.sources.transcript.speakers import is_name_like, speaker_name
from contextos_vault.sources.transcript.titles import MAX_HEADING_LENGTH, is_date_line
from contextos_vault.sources.transcript.turns import (
    CLOCK,
    SpeakerTurn,
    Transcript,
    clock_seconds,
    merge_turns,
)

_HEADER = re.compile(rf"(?:([^\s:][^:]{{0,80}}?)(\s{{1,20}}))?({CLOCK})")
_CREDIT = re.compile(r"transcribed by (?:https?://)?otter\.ai/?", re.I)
_EVENT = re.compile(r"(.{0,80}) ?(?:started|stopped) transcription")
_LENGTH = re.compile(r"(?:([0-9]{1,2})h ?)?(?:([0-9]{1,2})m ?)?(?:([0-9]{1,2})s)?")
_DATE_AND_LENGTH = re.compile(rf"(.{{1,80}}) [•·] ({CLOCK})")
_SECTIONS = {"summary": "summary", "overview": "summary", "action items": "steps"}
_SECTIONS |= {"outline": "notes", "summary keywords": "notes", "keywords": "notes"}
_SECTIONS |= {"speakers": "speakers", "transcript": ""}


def is_otter(lines: Sequence[str]) -> bool:
    """Return whether the lines have enough speakers' headers to be in this format."""
    headers = list(_speaker_headers(lines))
    if not headers:
        return False
    opens = not any(lines[: headers[0][0]])
    named = any(speaker for _, speaker, _ in headers)
    credited = any(_CREDIT.fullmatch(line) or _EVENT.fullmatch(line) for line in lines)
    # A line or two of bare times may be an agenda's.
    return opens or credited or len(headers) > (1 if named else 3)


def parse_otter(lines: Sequence[str]) -> Transcript:
    """Parse a transcript in which each header begins a turn."""
    transcript = Transcript()
    headers = list(_speaker_headers(lines))
    ends = [at for at, _, _ in headers[1:]] + [len(lines)]
    turns = list(_parse_opening(lines[: headers[0][0]], transcript))
    for (at, speaker, start), end in zip(headers, ends, strict=True):
        spoken = list(
            _lines_outside_sections(
                lines[at + 1 : end], transcript, may_have_sections=end == len(lines)
            )
        )
        turns.append(SpeakerTurn(speaker, " ".join(spoken), start))
    transcript.turns = list(merge_turns(turns))
    return transcript


def _speaker_headers(lines: Sequence[str]) -> Iterator[tuple[int, str, int]]:
    """Yield each header's line index, speaker, and time in seconds."""
    previous = -2
    for at, line in enumerate(lines):
        match = _HEADER.fullmatch(without_markup(line)) if len(line) < 120 else None
        if not match or at == previous + 1 or _DATE_AND_LENGTH.fullmatch(line):
            continue
        name = match[1] or ""
        gap = match[2]
        # Pasting can leave one space of the two, and then "Tuesday at 10:30" must not count.
        follows_blank = at == 0 or not lines[at - 1]
        if gap != " " or (follows_blank and _is_full_name(name)):
            previous = at
            yield at, speaker_name(name), clock_seconds(match[3])


def _is_full_name(name: str) -> bool:
    return " " in name and is_name_like(name) and not is_date_line(name)


def _parse_opening(lines: Sequence[str], transcript: Transcript) -> Iterator[SpeakerTurn]:
    """Store the title, date and length from the lines before the first turn. Yield the rest."""
    for number, line in enumerate(
        _lines_outside_sections(lines, transcript, may_have_sections=True)
    ):
        line = without_markup(line)
        if match := _DATE_AND_LENGTH.fullmatch(line):
            transcript.headings.append(match[1])
            transcript.length = clock_seconds(match[2])
        elif match := _LENGTH.fullmatch(line):
            transcript.length = clock_seconds(":".join(match.groups("0")))
        elif is_date_line(line) or (number == 0 and len(line) <= MAX_HEADING_LENGTH):
            transcript.headings.append(line)
        else:
            yield SpeakerTurn("", line)


def _lines_outside_sections(
    lines: Sequence[str], transcript: Transcript, may_have_sections: bool
) -> Iterator[str]:
    """Yield the lines of speech, and store Otter's summary and other lists in `transcript`.

    The lists stand only before the first turn or after the last.
    """
    lists = {"summary": transcript.summary, "steps": transcript.steps, "notes": transcript.notes}
    section = ""
    for line in filter(None, lines):
        heading = fold(without_markup(line)).rstrip(":")
        event = _EVENT.fullmatch(line)
        if _CREDIT.fullmatch(line) or (event and (not event[1] or is_name_like(event[1]))):
            continue
        if may_have_sections and heading in _SECTIONS:
            section = _SECTIONS[heading]
        elif section == "speakers" and (people := parse_people(line)):
            transcript.invited += people
        elif section in lists:
            lists[section].append(without_markup(line))
        else:
            yield line
