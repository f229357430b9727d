"""Reads JSON one record at a time, in whatever encoding it was saved."""

import json
import re
from collections.abc import Iterator
from typing import Any

from contextos_vault.sources.decoding import TextStream, whole_characters
from contextos_vault.sources.export import READ_ERRORS, Member
from contextos_vault.sources.items import Reading

JsonObject = dict[str, Any]

MAX_RECORD = 128_000_000  # characters

_CHUNK = 1 << 20
_LONGEST_TOKEN = 16
_BETWEEN = re.compile(r"[\s,]*")
# Not ijson: half an emoji, which chat exports do hold, makes it give up on the file.
_DECODER = json.JSONDecoder(strict=False)


def array_records(member: Member, reading: Reading) -> Iterator[tuple[str, JsonObject]]:
    """The objects of a JSON array, each with its place. Anything else is counted as skipped."""
    count = 0
    try:
        with member.open() as stream:
            for count, value in enumerate(
                _values(TextStream(stream, member.name, reading, "\n")), 1
            ):
                if isinstance(value, dict):
                    yield f"Record {count} of {member.name}", value
                else:
                    reading.skip(f"Record {count} of {member.name} is not a JSON object.")
    except (ValueError, *READ_ERRORS):
        lost = f"nothing after record {count} was read" if count else "none of it was read"
        reading.skip(f"{member.name} is cut short, damaged or cannot be opened: {lost}.")


def line_records(member: Member, reading: Reading) -> Iterator[tuple[str, JsonObject]]:
    """The same for a file with an object on each line."""
    try:
        with member.open() as stream:
            for number, line in enumerate(
                _lines(TextStream(stream, member.name, reading, "\n")), 1
            ):
                place = f"Line {number} of {member.name}"
                if (record := _object(line)) is not None:
                    yield place, record
                elif line.strip():
                    reading.skip(f"{place} is cut short or is not a JSON object.")
    except READ_ERRORS:
        reading.skip(f"{member.name} is damaged or cannot be opened: it was not read to its end.")


def string(value: object) -> str:
    return whole_characters(value) if isinstance(value, str) else ""


def record(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def records(value: object) -> list[JsonObject]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _values(text: TextStream) -> Iterator[object]:
    buffer, at = text.read(_CHUNK).lstrip(), 1
    if not buffer.startswith("["):
        raise ValueError("not an array")
    while True:
        at = gap.end() if (gap := _BETWEEN.match(buffer, at)) else at
        if buffer.startswith("]", at):
            if (buffer[at + 1 :] + text.read(_CHUNK)).strip():
                raise ValueError("text after the array")
            return
        try:
            value, at = _DECODER.raw_decode(buffer, at)
        except json.JSONDecodeError as error:
            held = len(buffer) - at
            ran_out = "Unterminated" in error.msg or len(buffer) - error.pos < _LONGEST_TOKEN
            if not ran_out or held > MAX_RECORD or not (more := text.read(max(_CHUNK, held))):
                raise
            buffer, at = buffer[at:] + more, 0
        else:
            yield value


def _lines(text: TextStream) -> Iterator[str]:
    """Of a line that is too long, only the start."""
    while line := text.readline(MAX_RECORD):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(_CHUNK)


def _object(line: str) -> JsonObject | None:
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
