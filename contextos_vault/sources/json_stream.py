"""Read large JSON files one record at a time, and give safe access to their values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from contextos_vault.sources.decoding import TextStream, replace_surrogates
from contextos_vault.sources.export import READ_ERRORS, ExportFile
from contextos_vault.sources.items import Reading

JsonObject = dict[str, Any]

MAX_RECORD = 128_000_000  # characters

_CHUNK = 1 << 20
_LONGEST_TOKEN = 16  # an error this near the buffer's end may be only a token cut in two
_SEPARATORS = re.compile(r"[\s,]*")
# Not ijson: half an emoji, which chat exports do hold, makes it give up on the file.
_DECODER = json.JSONDecoder(strict=False)


def array_records(member: ExportFile, reading: Reading) -> Iterator[tuple[str, JsonObject]]:
    """Yield each object of a JSON array, after words for its place such as "Record 2 of x".

    Anything else in the array is counted as skipped.
    """
    count = 0
    try:
        with member.open() as stream:
            for count, value in enumerate(
                _array_values(TextStream(stream, member.name, reading, "\n")), 1
            ):
                if isinstance(value, dict):
                    yield f"Record {count} of {member.name}", value
                else:
                    reading.skip(f"Record {count} of {member.name} is not a JSON object.")
    except (ValueError, *READ_ERRORS):
        lost = f"nothing after record {count} was read" if count else "none of it was read"
        reading.skip(f"{member.name} is cut short, damaged or cannot be opened: {lost}.")


def line_records(member: ExportFile, reading: Reading) -> Iterator[tuple[str, JsonObject]]:
    """Yield each object of a JSON Lines file, after words for its place in the file."""
    try:
        with member.open() as stream:
            for number, line in enumerate(
                _bounded_lines(TextStream(stream, member.name, reading, "\n")), 1
            ):
                place = f"Line {number} of {member.name}"
                if (record := _parse_object(line)) is not None:
                    yield place, record
                elif line.strip():
                    reading.skip(f"{place} is cut short or is not a JSON object.")
    except READ_ERRORS:
        reading.skip(f"{member.name} is damaged or cannot be opened: it was not read to its end.")


def as_string(value: object) -> str:
    """Return the value if it is a string, or else an empty one."""
    return replace_surrogates(value) if isinstance(value, str) else ""


def as_object(value: object) -> JsonObject:
    """Return the value if it is a JSON object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[JsonObject]:
    """Return the JSON objects in a list, or none if the value is no list."""
    return (
        [element for element in value if isinstance(element, dict)]
        if isinstance(value, list)
        else []
    )


def _array_values(text: TextStream) -> Iterator[object]:
    """Yield each value of a JSON array, reading on whenever one runs past the buffer."""
    buffer = text.read(_CHUNK).lstrip()
    at = 1  # after the opening bracket
    if not buffer.startswith("["):
        raise ValueError("not an array")
    while True:
        if gap := _SEPARATORS.match(buffer, at):
            at = gap.end()
        if buffer.startswith("]", at):
            if (buffer[at + 1 :] + text.read(_CHUNK)).strip():
                raise ValueError("text after the array")
            return
        try:
            value, at = _DECODER.raw_decode(buffer, at)
        except json.JSONDecodeError as error:
            pending = len(buffer) - at
            ran_out = "Unterminated" in error.msg or len(buffer) - error.pos < _LONGEST_TOKEN
            if not ran_out or pending > MAX_RECORD:
                raise
            more = text.read(max(_CHUNK, pending))
            if not more:
                raise
            buffer, at = buffer[at:] + more, 0
        else:
            yield value


def _bounded_lines(text: TextStream) -> Iterator[str]:
    """Yield each line, or only the start of one that is too long."""
    while line := text.readline(MAX_RECORD):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(_CHUNK)


def _parse_object(line: str) -> JsonObject | None:
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
