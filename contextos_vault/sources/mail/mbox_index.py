"""Where each message of an mbox starts and when it was sent, kept from one run to the next."""

import codecs
import os
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import IO

from contextos_vault.sources.export import READ_ERRORS
from contextos_vault.sources.mail.headers import MAX_HEADER_BYTES, header_block, sent_at
from contextos_vault.storage.cache import load_cached, save_cached

UNDATED = 0

# Not every "From " in a body is escaped, so the whole line must fit. Newer Thunderbirds write
# no date on it, and then a header must follow. Any line will do before a server's own header.
SEPARATOR = re.compile(
    rb"From (?:[^\n]{0,300}?(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) "
    rb"\d\d?:\d\d(?::\d\d)?(?: (?:[-+]\d{4}|[A-Z]{2,5}|\d{4})){0,3} *\r?\n"
    rb"|-? ?\r?\n(?=[A-Za-z][\w-]*:)"
    rb"|[^\n]{0,300}\n(?=(?:Return-Path|Delivered-To|X-GM-THRID|X-Mozilla-Status):))"
)
_CHUNK = 1 << 20
_SAMPLES, _SAMPLE_BYTES = 64, 4096


@dataclass
class Index:
    """Numbers only: nothing that a mail says may reach the disk."""

    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    times: "array[int]" = field(default_factory=lambda: array("q"))
    size: int = 0
    cut_short: bool = False
    damaged: bool = False


def seconds(block: bytes) -> int:
    time = sent_at(block)
    return int(time.timestamp()) if time else UNDATED


def scan(stream: IO[bytes]) -> Index:
    index, buffer, start = Index(), b"\n", -1  # `start` is where the buffer lies in the file
    for chunk in _chunks(stream, index):
        buffer += chunk
        if start < 0 and buffer.startswith(b"\n" + codecs.BOM_UTF8):
            buffer, start = b"\n" + buffer[4:], 2
        # A message is taken up only once all its headers can be in the buffer.
        limit = max(0, len(buffer) - MAX_HEADER_BYTES - 1) if chunk else len(buffer)
        for at in _separators(buffer, limit):
            index.offsets.append(start + at)
            index.times.append(seconds(header_block(buffer, at)))
        if not chunk:
            index.cut_short = not buffer.endswith(b"\n")
        buffer, start = buffer[limit:], start + limit
    return index


def _chunks(stream: IO[bytes], index: Index) -> Iterator[bytes]:
    """The last is empty."""
    try:
        while chunk := stream.read(_CHUNK):
            index.size += len(chunk)
            yield chunk
    except READ_ERRORS:
        index.damaged = True
    yield b""


def _separators(buffer: bytes, limit: int) -> Iterator[int]:
    at = 0
    while 0 < (at := buffer.find(b"\nFrom ", at) + 1) <= limit:
        if SEPARATOR.match(buffer, at):
            yield at


class Cache:
    """Stores the index of the mbox `name` in `file`, which is the mbox itself or a zip."""

    def __init__(self, file: Path, name: str) -> None:
        self._location = file.resolve() / name
        self._key = f"{self._location} {_fingerprint(file).hex()}"

    def load(self) -> Index | None:
        """Return the stored index, or None if there is none for the file as it is now."""
        stored = load_cached(self._location, "mbox", self._key)
        if stored is None:
            return None
        offsets, times, size, cut_short = stored
        return Index(array("q", offsets), array("q", times), size, cut_short)

    def keep(self, index: Index) -> None:
        """Store the index, unless the file could not be read to its end."""
        if not index.damaged:
            value = (index.offsets.tobytes(), index.times.tobytes(), index.size, index.cut_short)
            save_cached(self._location, "mbox", self._key, value)


def _fingerprint(file: Path) -> bytes:
    """Size and mtime can both survive an edit, so ctime and some of the bytes count too."""
    with file.open("rb") as stream:
        stat = os.fstat(stream.fileno())
        digest = sha256(f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}".encode())
        for number in range(_SAMPLES + 1):
            stream.seek(max(0, stat.st_size - _SAMPLE_BYTES) * number // _SAMPLES)
            digest.update(stream.read(_SAMPLE_BYTES))
    return digest.digest()
