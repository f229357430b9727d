"""Read an mbox through an index of where each message starts and when it was sent.

The standard `mailbox` module splits a message at an unescaped "From ", cannot read inside a zip,
and scans the whole file on every run.
"""

import codecs
import os
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from hashlib import sha256
from pathlib import Path
from typing import IO

from contextos_vault.sources.export import READ_ERRORS, ExportFile
from contextos_vault.sources.items import Reading, ReadRequest
from contextos_vault.sources.mail.headers import MAX_HEADER_BYTES, header_block, sent_at
from contextos_vault.sources.mail.message import (
    Mailbox,
    ParsedMail,
    RawMail,
    parse_mail,
    read_needed_bytes,
)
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
_SAMPLES = 64
_SAMPLE_BYTES = 4096
_CACHED_FROM_BYTES = 1_000_000  # a smaller file is scanned as fast as an index is checked
_DAY_SECONDS = 86_400
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")


@dataclass
class MboxIndex:
    """Holds each message's offset and time. It is cached, so it has nothing that a mail says."""

    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    times: "array[int]" = field(default_factory=lambda: array("q"))
    size: int = 0
    cut_short: bool = False
    damaged: bool = False


class IndexCache:
    """Stores the index of the mbox `name` in `file`, which is the mbox itself or a zip."""

    def __init__(self, file: Path, name: str) -> None:
        self._location = file.resolve() / name
        self._key = f"{self._location} {_fingerprint(file).hex()}"

    def load(self) -> MboxIndex | None:
        """Return the stored index, or None if there is none for the file as it is now."""
        stored = load_cached(self._location, "mbox", self._key)
        if stored is None:
            return None
        offsets, times, size, cut_short = stored
        return MboxIndex(array("q", offsets), array("q", times), size, cut_short)

    def save(self, index: MboxIndex) -> None:
        """Store the index, unless the file could not be read to its end."""
        if not index.damaged:
            value = (index.offsets.tobytes(), index.times.tobytes(), index.size, index.cut_short)
            save_cached(self._location, "mbox", self._key, value)


class _StaleIndexError(Exception):
    """Signals that a message is not where the index has it, or has another date."""


def read_mbox(
    member: ExportFile, file: Path, mailbox: Mailbox, reading: Reading
) -> list[ParsedMail | str]:
    """Return each mail of the requested days, or a sentence on why it was not read.

    `file` is the file on disk that holds the member: the mbox itself, or a zip.
    """
    cache = None
    if member.size >= _CACHED_FROM_BYTES:
        cache = IndexCache(file, "" if member.path else member.name)
    if cache and (index := cache.load()):
        try:
            return _read_indexed(member, index, mailbox, reading)
        except _StaleIndexError:
            pass
    with member.open() as stream:
        index = scan(stream)
    if cache:
        cache.save(index)
    try:
        return _read_indexed(member, index, mailbox, reading)
    except _StaleIndexError:
        return [f"{member.name} changed while it was being read, and was left out."]


def scan(stream: IO[bytes]) -> MboxIndex:
    """Read a whole mbox in chunks, and return its index."""
    index = MboxIndex()
    buffer = b"\n"  # so that the first separator follows a newline like the others
    start = -1  # where the buffer lies in the file
    for chunk in _chunks(stream, index):
        buffer += chunk
        if start < 0 and buffer.startswith(b"\n" + codecs.BOM_UTF8):
            buffer, start = b"\n" + buffer[4:], 2
        # A message is taken up only once all its headers can be in the buffer.
        limit = max(0, len(buffer) - MAX_HEADER_BYTES - 1) if chunk else len(buffer)
        for at in _separators(buffer, limit):
            index.offsets.append(start + at)
            index.times.append(_sent_seconds(header_block(buffer, at)))
        if not chunk:
            index.cut_short = not buffer.endswith(b"\n")
        buffer, start = buffer[limit:], start + limit
    return index


def _sent_seconds(block: bytes) -> int:
    """Return when a mail was sent, in seconds since 1970, or `UNDATED`."""
    time = sent_at(block)
    return int(time.timestamp()) if time else UNDATED


def _chunks(stream: IO[bytes], index: MboxIndex) -> Iterator[bytes]:
    """Yield the file in chunks and then an empty one. Record size and damage in `index`."""
    try:
        while chunk := stream.read(_CHUNK):
            index.size += len(chunk)
            yield chunk
    except READ_ERRORS:
        index.damaged = True
    yield b""


def _separators(buffer: bytes, limit: int) -> Iterator[int]:
    """Yield the offset of each line that starts a message, up to `limit`."""
    at = 0
    while True:
        at = buffer.find(b"\nFrom ", at) + 1
        if not 0 < at <= limit:
            return
        if SEPARATOR.match(buffer, at):
            yield at


def _fingerprint(file: Path) -> bytes:
    """Return a digest that changes when the file does.

    Size and mtime can both survive an edit, so ctime and some of the bytes count too.
    """
    with file.open("rb") as stream:
        stat = os.fstat(stream.fileno())
        digest = sha256(f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}".encode())
        for number in range(_SAMPLES + 1):
            stream.seek(max(0, stat.st_size - _SAMPLE_BYTES) * number // _SAMPLES)
            digest.update(stream.read(_SAMPLE_BYTES))
    return digest.digest()


def _read_indexed(
    member: ExportFile, index: MboxIndex, mailbox: Mailbox, reading: Reading
) -> list[ParsedMail | str]:
    """Read the messages that the index puts in the window. Raise if the index is stale."""
    mails: list[ParsedMail | str] = []
    damaged = index.damaged
    try:
        with member.open() as stream:
            for number in _numbers_in_window(index, reading.request):
                raw = _read_message(stream, index, number, mailbox, reading.request.bodies)
                mails.append(parse_mail(raw, reading.request))
    except READ_ERRORS:
        damaged = True
    if damaged:
        mails.append(f"{member.name} is damaged or cut short: it was not read to its end.")
    elif index.cut_short:
        reading.note(f"{member.name} ends in mid-line, so it may be cut short and lack some mail.")
    _update_newest_from(index, reading)
    return mails


def _numbers_in_window(index: MboxIndex, request: ReadRequest) -> Iterator[int]:
    """Yield the number of each message in the window, and of each undated one to report it."""
    early = _midnight(request.since) - _DAY_SECONDS
    late = _midnight(request.until) + 2 * _DAY_SECONDS
    for number, time in enumerate(index.times):
        if time == UNDATED or (early <= time < late and request.includes(_as_datetime(time))):
            yield number


def _read_message(
    stream: IO[bytes], index: MboxIndex, number: int, mailbox: Mailbox, body: bool
) -> RawMail:
    """Read one message at its offset. Raise if it is not the one that the index describes."""
    start = index.offsets[number]
    end = index.offsets[number + 1] if number + 1 < len(index.offsets) else index.size
    stream.seek(start)
    data = read_needed_bytes(stream, end - start, body=body)
    if not SEPARATOR.match(data) or _sent_seconds(header_block(data)) != index.times[number]:
        raise _StaleIndexError
    place = f"Message {number + 1} of {mailbox.name}"
    return RawMail(_ESCAPED_FROM.sub(rb"\n\1", data), end - start, place, mailbox)


def _update_newest_from(index: MboxIndex, reading: Reading) -> None:
    """Tell `reading` the date of the newest mail, without converting every message's time.

    Only the newest time that is surely past, and those around today, can matter.
    """
    today = _midnight(reading.request.today)
    past = max((time for time in index.times if time < today), default=UNDATED)
    for time in (past, *(time for time in index.times if today <= time < today + 2 * _DAY_SECONDS)):
        if time != UNDATED:
            reading.update_newest(_as_datetime(time))


def _midnight(day: date) -> int:
    """Return the start of a day in UTC, in seconds since 1970."""
    return (day - date(1970, 1, 1)).days * _DAY_SECONDS


def _as_datetime(time: int) -> datetime:
    return datetime.fromtimestamp(time, UTC)
