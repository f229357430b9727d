"""An export's files as text, whatever saved them."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from contextos_vault.errors import InputError
from contextos_vault.sources.export import READ_ERRORS, Member
from contextos_vault.sources.items import Reading
from contextos_vault.storage.encoding import UnreadableError

UTF8 = "utf-8-sig"
MAX_LINE_CHARACTERS = 10_000_000
# The error handler for bytes that are not UTF-8: most often Windows saved them.
OR_WINDOWS = "contextos-cp1252"

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
# What "surrogateescape" makes of each byte that is not UTF-8, and its letter in Windows-1252.
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_WINDOWS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_SURROGATE = re.compile("[\ud800-\udfff]")
_UTF16_START = re.compile(rb"(?:\0[\t-~]){2}|(?:[\t-~]\0){2}")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_PROSE = re.compile(
    r"""\s*(?: %PDF- | BEGIN:V | \{\\rtf | <(?!v[ .])[!?A-Za-z] | \{\s*["}]
        | \[[\s\[]* (?: [{"\]] | (?:-?[0-9.]+|true|false|null) \s* (?:,|\]\s*\Z) ) )""",
    re.X,
)


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(OR_WINDOWS, _as_windows)


def encoding_of(head: bytes) -> str:
    for marks, encoding in _MARKS:
        if head.startswith(marks):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    if _UTF16_START.match(head):
        return "utf-16-le" if head[0] else "utf-16-be"
    return UTF8


def narrowed(data: bytes) -> bytes:
    """UTF-16 and UTF-32 as UTF-8, for the formats that are taken apart as bytes."""
    encoding = encoding_of(data[:4096])
    return data if encoding == UTF8 else data.decode(encoding, "replace").encode()


def whole_characters(text: str) -> str:
    """Half a surrogate pair could not be written to a note."""
    return _SURROGATE.sub("\ufffd", text)


def opening_text(member: Member) -> str:
    head = member.head()
    return head.decode(encoding_of(head), OR_WINDOWS).lstrip("\ufeff")


def head_text(member: Member) -> str:
    """The start of a file. Empty if it is binary, JSON, HTML or XML."""
    text = opening_text(member)
    return text if is_plain_text(text) else ""


def is_plain_text(text: str) -> bool:
    return len(_CONTROL.findall(text)) <= 1 + len(text) // 100 and not _NOT_PROSE.match(text)


def text_lines(member: Member, reading: Reading, limit: int) -> Iterator[str]:
    """Each line with `\\n` for its end. `limit` is the most bytes that the file may have."""
    with stream_of(member, limit) as stream:
        encoding = encoding_of(member.head())
        errors = "surrogateescape" if encoding == UTF8 else "replace"
        text = io.TextIOWrapper(stream, encoding, errors)
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise UnreadableError(
                    f"it has a line of over {MAX_LINE_CHARACTERS:,} characters. Export it again"
                )
            if not line.isascii():
                line = _mended(line, member.name, reading)
            yield line.replace("\x00", "")


@contextmanager
def stream_of(member: Member, limit: int) -> Iterator[IO[bytes]]:
    if member.size > limit:
        raise UnreadableError(f"it is over the limit of {limit // 10**6} MB. Export less at a time")
    try:
        with member.open() as stream:
            yield stream
    except OSError as error:
        why = error.strerror or error
        raise UnreadableError(f"the system says: {why}. Check that it may be read") from None
    except READ_ERRORS:
        raise UnreadableError("it is damaged or has a password. Download it again") from None


def read_each(members: Sequence[Member], reading: Reading, read: Callable[[Member], None]) -> None:
    """A file that cannot be read is skipped and counted, unless none can."""
    failures = []
    for member in members:
        try:
            read(member)
        except UnreadableError as error:
            failures.append(f"{member.name} could not be read: {error}.")
    if failures and len(failures) == len(members):
        others = f" Nor could any other of the {len(members)} files." if failures[1:] else ""
        raise InputError("source-unreadable", failures[0] + others)
    for failure in failures:
        reading.skip(failure)


def note_left_out(members: Sequence[Member], why: str, reading: Reading) -> None:
    if members:
        names = ", ".join(member.name for member in members[:3])
        more = f" and {len(members) - 3:,} more" if members[3:] else ""
        reading.note(f"Left out, as {why}: {names}{more}.")


def _mended(line: str, name: str, reading: Reading) -> str:
    if _STRAY_BYTE.search(line):
        reading.note(
            f"{name} is not UTF-8 and was read as Windows-1252. "
            "If letters look wrong, save it again as UTF-8."
        )
        line = line.translate(_WINDOWS)
    if "\ufffd" in line:
        reading.note(f"{name} has damaged letters, shown as \ufffd.")
    return line.lstrip("\ufeff")
