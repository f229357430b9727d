"""An export's files as lines of text, whatever saved them."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from contextos_vault.errors import InputError
from contextos_vault.sources.export import Member
from contextos_vault.sources.items import Reading
from contextos_vault.store.reading import UnreadableError

MAX_LINE_CHARACTERS = 10_000_000

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
# What "surrogateescape" makes of each byte that is not UTF-8, and its letter in Windows-1252.
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_WINDOWS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_PROSE = re.compile(
    r"""\s*(?: %PDF- | \{\\rtf | <(?!v[ .])[!?A-Za-z] | \{\s*["}]
        | \[[\s\[]* (?: [{"\]] | (?:-?[0-9.]+|true|false|null) \s* (?:,|\]\s*\Z) ) )""",
    re.X,
)


def head_bytes(member: Member) -> bytes:
    try:
        return member.head
    except (zlib.error, EOFError):
        return b""


def head_text(member: Member) -> str:
    """The start of a file. Empty if it is binary, JSON, HTML or XML."""
    head = head_bytes(member)
    text = head.decode(*_codec(head)).translate(_WINDOWS).lstrip("\ufeff")
    return text if is_plain_text(text) else ""


def is_plain_text(text: str) -> bool:
    return len(_CONTROL.findall(text)) <= 1 + len(text) // 100 and not _NOT_PROSE.match(text)


def text_lines(member: Member, reading: Reading, limit: int) -> Iterator[str]:
    """Each line with `\\n` for its end. `limit` is the most bytes that the file may have."""
    with stream_of(member, limit) as stream:
        encoding, errors = _codec(head_bytes(member))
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
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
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


def _codec(head: bytes) -> tuple[str, str]:
    for marks, encoding in _MARKS:
        if head.startswith(marks):
            return encoding, "replace"
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le", "replace"
    return "utf-8", "surrogateescape"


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
