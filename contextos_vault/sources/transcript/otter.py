"""Paragraphs under "Name  0:03" headers, as Otter writes them and Teams does in Word."""

import re
from collections.abc import Iterator, Sequence

from contextos_vault.markdown.text import fold
from contextos_vault.sources.transcript.plain_text import listed_people, without_markup
from contextos_vault.sources.transcript.speakers import is_name_like, speaker_name
from contextos_vault.sources.transcript.titles import LONGEST_HEADING, is_date_line
from contextos_vault.sources.transcript.turns import CLOCK, SpeakerTurn, Transcript, merged, seconds

_HEADER = re.compile(rf"(?:([^\s:][^:]{{0,80}}?)(\s{{1,20}}))?({CLOCK})")
_CREDIT = re.compile(r"transcribed by (?:https?://)?otter\.ai/?", re.I)
_EVENT = re.compile(r"(.{0,80}) ?(?:started|stopped) transcription")
_LENGTH = re.compile(r"(?:([0-9]{1,2})h ?)?(?:([0-9]{1,2})m ?)?(?:([0-9]{1,2})s)?")
_DATE_AND_LENGTH = re.compile(rf"(.{{1,80}}) [•·] ({CLOCK})")
_SECTIONS = {"summary": "summary", "overview": "summary", "action items": "steps"}
_SECTIONS |= {"outline": "notes", "summary keywords": "notes", "keywords": "notes"}
_SECTIONS |= {"speakers": "speakers", "transcript": ""}


def is_otter(lines: Sequence[str]) -> bool:
    headers = list(_headers(lines))
    if not headers:
        return False
    opens = not any(lines[: headers[0][0]])
    named = any(speaker for _, speaker, _ in headers)
    credited = any(_CREDIT.fullmatch(line) or _EVENT.fullmatch(line) for line in lines)
    # A line or two of bare times may be an agenda's.
    return opens or credited or len(headers) > (1 if named else 3)


def read_otter(lines: Sequence[str]) -> Transcript:
    document = Transcript()
    headers = list(_headers(lines))
    ends = [at for at, _, _ in headers[1:]] + [len(lines)]
    turns = list(_opening(lines[: headers[0][0]], document))
    for (at, speaker, start), end in zip(headers, ends, strict=True):
        said = list(_outside_sections(lines[at + 1 : end], document, may_open=end == len(lines)))
        turns.append(SpeakerTurn(speaker, " ".join(said), start))
    document.turns = list(merged(turns))
    return document


def _headers(lines: Sequence[str]) -> Iterator[tuple[int, str, int]]:
    """Each one's place, speaker and time."""
    previous = -2
    for at, line in enumerate(lines):
        match = _HEADER.fullmatch(without_markup(line)) if len(line) < 120 else None
        if not match or at == previous + 1 or _DATE_AND_LENGTH.fullmatch(line):
            continue
        name, gap = match[1] or "", match[2]
        # Pasting can leave one space of the two, and then "Tuesday at 10:30" must not count.
        if gap != " " or (not any(lines[max(0, at - 1) : at]) and _is_full_name(name)):
            previous = at
            yield at, speaker_name(name), seconds(match[3])


def _is_full_name(name: str) -> bool:
    return " " in name and is_name_like(name) and not is_date_line(name)


def _opening(lines: Sequence[str], document: Transcript) -> Iterator[SpeakerTurn]:
    for number, line in enumerate(_outside_sections(lines, document, may_open=True)):
        line = without_markup(line)
        if match := _DATE_AND_LENGTH.fullmatch(line):
            document.headings.append(match[1])
            document.length = seconds(match[2])
        elif match := _LENGTH.fullmatch(line):
            document.length = seconds(":".join(match.groups("0")))
        elif is_date_line(line) or (number == 0 and len(line) <= LONGEST_HEADING):
            document.headings.append(line)
        else:
            yield SpeakerTurn("", line)


def _outside_sections(lines: Sequence[str], document: Transcript, may_open: bool) -> Iterator[str]:
    """Otter's lists stand before the first turn or after the last, and go into `document`."""
    lists = {"summary": document.summary, "steps": document.steps, "notes": document.notes}
    section = ""
    for line in filter(None, lines):
        heading = fold(without_markup(line)).rstrip(":")
        event = _EVENT.fullmatch(line)
        if _CREDIT.fullmatch(line) or (event and (not event[1] or is_name_like(event[1]))):
            continue
        if may_open and heading in _SECTIONS:
            section = _SECTIONS[heading]
        elif section == "speakers" and (people := listed_people(line)):
            document.invited += people
        elif section in lists:
            lists[section].append(without_markup(line))
        else:
            yield line
