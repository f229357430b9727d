"""Open the files of an export as text, and report those that cannot be read."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from contextos_vault.errors import InputError
from contextos_vault.sources.export import READ_ERRORS, ExportFile
from contextos_vault.sources.items import Reading
from contextos_vault.storage.encoding import (
    WINDOWS_ENCODING,
    UnreadableError,
    decode_export,
    export_encoding,
)

MAX_LINE_CHARACTERS = 10_000_000

_BLOCK_BYTES = 65_536
_WIDE_SAMPLE_BYTES = 4096
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# How a PDF, a calendar or vCard, RTF, HTML, XML or JSON begins.
_NOT_PROSE = re.compile(
    r"""\s*(?: %PDF- | BEGIN:V | \{\\rtf | <(?!v[ .])[!?A-Za-z] | \{\s*["}]
        | \[[\s\[]* (?: [{"\]] | (?:-?[0-9.]+|true|false|null) \s* (?:,|\]\s*\Z) ) )""",
    re.X,
)


class TextStream:
    """Reads a file of an export as text, and adds a note if its letters may be wrong."""

    def __init__(
        self, stream: IO[bytes], name: str, reading: Reading, newline: str | None = None
    ) -> None:
        sample = _encoding_sample(stream)
        encoding = export_encoding(sample)
        if encoding == WINDOWS_ENCODING and not sample.isascii():
            reading.note(
                f"{name} is not UTF-8 and was read as Windows-1252. "
                "If letters look wrong, save it again as UTF-8."
            )
        self._text = io.TextIOWrapper(stream, encoding, "replace", newline)
        self._name = name
        self._reading = reading

    def read(self, size: int = -1) -> str:
        """Return up to `size` characters, by default all that are left."""
        return self._checked(self._text.read(size))

    def readline(self, size: int) -> str:
        """Return the next line, or its first `size` characters."""
        return self._checked(self._text.readline(size))

    def _checked(self, text: str) -> str:
        """Note any damaged letters, and return the text without a leading byte-order mark."""
        if "\ufffd" in text:
            self._reading.note(f"{self._name} has damaged letters, shown as \ufffd.")
        return text.lstrip("\ufeff")


def _encoding_sample(stream: IO[bytes]) -> bytes:
    """Return a file's first block and its first one that is not ASCII, and rewind the file.

    The first accent, which is what tells encodings apart, may come late in a long file.
    """
    first = block = b""
    with suppress(*READ_ERRORS):  # The reader reports the damage when it gets there.
        first = block = stream.read(_BLOCK_BYTES)
        while block and block.isascii():
            block = stream.read(_BLOCK_BYTES)
    stream.seek(0)
    return first if block is first else first + block


def is_wide(data: bytes) -> bool:
    """Return whether the data is UTF-16 or UTF-32."""
    if b"\0" not in data[:8]:  # This spares a guess for each of a Maildir's many files.
        return False
    return export_encoding(data[:_WIDE_SAMPLE_BYTES]).startswith(("utf-16", "utf-32"))


def wide_to_utf8(data: bytes) -> bytes:
    """Return UTF-16 and UTF-32 as UTF-8, for the formats that are taken apart as bytes."""
    if not is_wide(data):
        return data
    return data.decode(export_encoding(data[:_WIDE_SAMPLE_BYTES]), "replace").encode()


def replace_surrogates(text: str) -> str:
    """Replace each half of a surrogate pair with U+FFFD, since a note could not hold it."""
    return _SURROGATE.sub("\ufffd", text)


def opening_text(member: ExportFile) -> str:
    """Return the start of a file as text, whatever the file holds."""
    return decode_export(member.head())


def opening_plain_text(member: ExportFile) -> str:
    """Return the start of a file as text, or nothing if it is binary, JSON, HTML or the like."""
    text = opening_text(member)
    return text if is_plain_text(text) else ""


def is_plain_text(text: str) -> bool:
    """Return whether the text is neither binary nor in a format such as JSON or HTML."""
    return len(_CONTROL.findall(text)) <= 1 + len(text) // 100 and not _NOT_PROSE.match(text)


def text_lines(member: ExportFile, reading: Reading, limit: int) -> Iterator[str]:
    """Yield each line of a file. Raise if the file has more than `limit` bytes."""
    with open_member(member, limit) as stream:
        text = TextStream(stream, member.name, reading)
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise UnreadableError(
                    f"it has a line of over {MAX_LINE_CHARACTERS:,} characters. Export it again"
                )
            yield line.replace("\x00", "")


@contextmanager
def open_member(member: ExportFile, limit: int) -> Iterator[IO[bytes]]:
    """Open a file of at most `limit` bytes, and turn any failure into `UnreadableError`."""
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


def read_each(
    members: Sequence[ExportFile], reading: Reading, read: Callable[[ExportFile], None]
) -> None:
    """Call `read` on each file, and count those that fail as skipped. Raise if all fail."""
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


def note_left_out(members: Sequence[ExportFile], why: str, reading: Reading) -> None:
    """Add a note that these files were not read, naming the first three."""
    if members:
        names = ", ".join(member.name for member in members[:3])
        more = f" and {len(members) - 3:,} more" if members[3:] else ""
        reading.note(f"Left out, as {why}: {names}{more}.")
