"""Parse transcripts that are lines of "Name: words", or prose with no names at all."""

import re
from collections.abc import Iterator, Sequence

from contextos_vault.sources.items import Contact
from contextos_vault.sources.transcript.speakers import is_name_like, speaker_name, split_speakers
from contextos_vault.sources.transcript.titles import MAX_HEADING_LENGTH, is_date_line
from contextos_vault.sources.transcript.turns import (
    CLOCK,
    SpeakerTurn,
    Transcript,
    clock_seconds,
    merge_turns,
)

BULLET = re.compile(r"(?:[-*+•●☐]|[0-9]{1,2}[.)])\s+(?:\[[ xX]?\]\s+)?|\[[ xX]?\]\s+")
MAIL_LINK = re.compile(r"\[([^\[\]]{0,200})\]\(mailto:([^()\s]{1,200})\)")

_HEADING = re.compile(r"#{1,6}\s+")
_BOLD = re.compile(r"\*\*(?=\S)([^*]{1,500})\*\*")
_ESCAPE = re.compile(r"\\([-_*#+.!\[\]()<>~`&=|$\\])")
_ANCHOR = re.compile(r" ?\{#[^{}]{0,100}\}$")
_TIMESTAMP_FIRST = re.compile(
    rf"[\[(]({CLOCK})(?:\.[0-9]+)?[\])]\s*|({CLOCK})\s+(?:- )?(?=[^:]{{1,60}}:\s)"
)
_TIMESTAMP_AFTER_NAME = re.compile(rf"([^:]{{1,80}}) [\[(]({CLOCK})[\])]:?(?=\s|$)")
_FIELD = re.compile(r"(title|subject|date|attendees|participants): *(.+)", re.I)
_DIVIDER = re.compile(r"[-=_*]{3,}|```\w*")
_OPENING_LINES = 12


def without_markup(line: str) -> str:
    """Remove heading marks, bold and Markdown's escapes. Other stars may have been said."""
    if heading := _HEADING.match(line):
        line = _ANCHOR.sub("", line[heading.end() :])
    return _ESCAPE.sub(r"\1", _BOLD.sub(r"\1", line)).strip()


def without_bullet(line: str) -> str:
    """Return the line without its list marker or checkbox."""
    bullet = BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def parse_plain_text(lines: Sequence[str]) -> Transcript:
    """Parse plain text, taking the title, date and attendees from its opening lines."""
    transcript = Transcript()
    body = list(lines)
    filled = [at for at, line in enumerate(body) if line and not _DIVIDER.fullmatch(line)]
    for at in filled[:_OPENING_LINES]:
        line = without_markup(body[at])
        if len(line) > MAX_HEADING_LENGTH:
            break
        is_title = at == filled[0] and _HEADING.match(body[at])
        if is_title or (at in filled[:2] and is_date_line(line)):
            transcript.headings.append(line)
            body[at] = ""
        elif (field := _FIELD.fullmatch(line)) and _store_field(
            field[1].lower(), field[2], transcript
        ):
            body[at] = ""
    transcript.turns = list(merge_turns(spoken_turns(body)))
    return transcript


def spoken_turns(lines: Sequence[str]) -> Iterator[SpeakerTurn]:
    """Yield the turns in lines of text.

    A line with no label continues the one above it. After a gap, it has no speaker.
    """
    timed = [
        _split_timestamp("" if _DIVIDER.fullmatch(line) else without_markup(line)) for line in lines
    ]
    labelled = split_speakers([text for _, text in timed], may_be_prose=True)
    speaker = ""
    start = None
    words: list[str] = []
    for line, (timestamp, _), (label, text) in zip(lines, timed, labelled, strict=True):
        stands_apart = not text or _HEADING.match(line) or (not speaker and BULLET.match(line))
        if label or timestamp is not None or (stands_apart and any(words)):
            yield SpeakerTurn(speaker, " ".join(words), start)
            speaker = label
            start = timestamp
            words = []
        words.append(text)
    yield SpeakerTurn(speaker, " ".join(words), start)


def parse_people(text: str) -> list[Contact] | None:
    """Parse mail links, or names between commas. Return None if they cannot be told apart."""
    if links := MAIL_LINK.findall(text):
        return [Contact(speaker_name(name) or mail, mail.lower()) for name, mail in links]
    parts = [part.strip() for part in re.split(";" if ";" in text else ",| and ", text)]
    people = [_parse_person(part) for part in parts if part]
    return [person for person in people if person] if all(people) else None


def _parse_person(text: str) -> Contact | None:
    """Parse a name, an address or both. Return None for anything else."""
    name, _, last = text.rpartition(" ")
    if "@" in last and "@" not in name:
        email = last.strip("<>()").lower()
        return Contact(speaker_name(name) or email, email)
    return Contact(speaker_name(text)) if is_name_like(text) and len(text.split()) < 4 else None


def _store_field(name: str, value: str, transcript: Transcript) -> bool:
    """Store an opening line such as "Date: ..." in the transcript. Return whether it was one."""
    if name in ("attendees", "participants"):
        people = parse_people(value)
        transcript.invited += people or []
        return bool(people)
    is_date = is_date_line(value)
    already_given = any(is_date_line(heading) == is_date for heading in transcript.headings)
    if is_date != (name == "date") or already_given:
        return False
    transcript.headings.append(value.strip("\"'"))
    return True


def _split_timestamp(line: str) -> tuple[int | None, str]:
    """Return a line's timestamp in seconds, if it has one, and the line without it."""
    if match := _TIMESTAMP_FIRST.match(line):
        return clock_seconds(match[1] or match[2]), line[match.end() :]
    if (match := _TIMESTAMP_AFTER_NAME.match(line)) and is_name_like(match[1]):
        return clock_seconds(match[2]), f"{match[1]}:{line[match.end() :]}"
    return None, line
