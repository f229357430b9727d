"""Transcripts as lines of "Name: words", and prose with no names at all."""

import re
from collections.abc import Iterator, Sequence

from contextos_vault.sources.items import Contact
from contextos_vault.sources.transcript.speakers import is_name_like, speaker_name, split_speakers
from contextos_vault.sources.transcript.titles import LONGEST_HEADING, is_date_line
from contextos_vault.sources.transcript.turns import CLOCK, SpeakerTurn, Transcript, merged, seconds

BULLET = re.compile(r"(?:[-*+•●☐]|[0-9]{1,2}[.)])\s+(?:\[[ xX]?\]\s+)?|\[[ xX]?\]\s+")
MAIL_LINK = re.compile(r"\[([^\[\]]{0,200})\]\(mailto:([^()\s]{1,200})\)")

_HEADING = re.compile(r"#{1,6}\s+")
_BOLD = re.compile(r"\*\*(?=\S)([^*]{1,500})\*\*")
_ESCAPE = re.compile(r"\\([-_*#+.!\[\]()<>~`&=|$\\])")
_ANCHOR = re.compile(r" ?\{#[^{}]{0,100}\}$")
_STAMP_FIRST = re.compile(
    rf"[\[(]({CLOCK})(?:\.[0-9]+)?[\])]\s*|({CLOCK})\s+(?:- )?(?=[^:]{{1,60}}: )"
)
_STAMP_AFTER_NAME = re.compile(rf"([^:]{{1,80}}) [\[(]({CLOCK})[\])]:?(?=\s|$)")
_FIELD = re.compile(r"(title|subject|date|attendees|participants): *(.+)", re.I)
_RULE = re.compile(r"[-=_*]{3,}|```\w*")
_OPENING_LINES = 12


def without_markup(line: str) -> str:
    """Without heading marks, bold and Markdown's escapes. Other stars may have been said."""
    if heading := _HEADING.match(line):
        line = _ANCHOR.sub("", line[heading.end() :])
    return _ESCAPE.sub(r"\1", _BOLD.sub(r"\1", line)).strip()


def read_plain(lines: Sequence[str]) -> Transcript:
    document = Transcript()
    body = list(lines)
    filled = [at for at, line in enumerate(body) if line and not _RULE.fullmatch(line)]
    for at in filled[:_OPENING_LINES]:
        line = without_markup(body[at])
        if len(line) > LONGEST_HEADING:
            break
        is_title = at == filled[0] and _HEADING.match(body[at])
        if is_title or (at in filled[:2] and is_date_line(line)):
            document.headings.append(line)
            body[at] = ""
        elif field := _FIELD.fullmatch(line):
            body[at] = "" if _take_field(field[1].lower(), field[2], document) else body[at]
    document.turns = list(merged(spoken_turns(body)))
    return document


def spoken_turns(lines: Sequence[str]) -> Iterator[SpeakerTurn]:
    """A line with no label goes on from the one above it. After a gap, it is nobody's."""
    stamped = [_take_stamp("" if _RULE.fullmatch(x) else without_markup(x)) for x in lines]
    labelled = split_speakers([text for _, text in stamped], may_be_prose=True)
    speaker, start = "", None
    words: list[str] = []
    for line, (stamp, _), (label, text) in zip(lines, stamped, labelled, strict=True):
        stands_apart = not text or _HEADING.match(line) or (not speaker and BULLET.match(line))
        if label or stamp is not None or (stands_apart and any(words)):
            yield SpeakerTurn(speaker, " ".join(words), start)
            speaker, start, words = label, stamp, []
        words.append(text)
    yield SpeakerTurn(speaker, " ".join(words), start)


def listed_people(text: str) -> list[Contact] | None:
    """From mail links, or names between commas. None if they cannot be told apart."""
    if links := MAIL_LINK.findall(text):
        return [Contact(speaker_name(name) or mail, mail.lower()) for name, mail in links]
    parts = [part.strip() for part in re.split(";" if ";" in text else ",| and ", text)]
    people = [_person(part) for part in parts if part]
    return [person for person in people if person] if all(people) else None


def _person(text: str) -> Contact | None:
    name, _, last = text.rpartition(" ")
    if "@" in last and "@" not in name:
        email = last.strip("<>()").lower()
        return Contact(speaker_name(name) or email, email)
    return Contact(speaker_name(text)) if is_name_like(text) and len(text.split()) < 4 else None


def _take_field(name: str, value: str, document: Transcript) -> bool:
    if name in ("attendees", "participants"):
        people = listed_people(value)
        document.invited += people or []
        return bool(people)
    is_date = is_date_line(value)
    if is_date != (name == "date") or is_date in map(is_date_line, document.headings):
        return False
    document.headings.append(value.strip("\"'"))
    return True


def _take_stamp(line: str) -> tuple[int | None, str]:
    if match := _STAMP_FIRST.match(line):
        return seconds(match[1] or match[2]), line[match.end() :]
    if (match := _STAMP_AFTER_NAME.match(line)) and is_name_like(match[1]):
        return seconds(match[2]), f"{match[1]}:{line[match.end() :]}"
    return None, line
