"""Reads the mails of one mbox that fall on a range of days, going straight to each."""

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

from contextos_vault.sources.export import READ_ERRORS, Member
from contextos_vault.sources.items import Reading, Request
from contextos_vault.sources.mail.headers import MAX_HEADER_BYTES, header_block, sent_at
from contextos_vault.sources.mail.message import (
    Mailbox,
    ParsedMail,
    RawMail,
    needed_bytes,
    read_mail,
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
_SAMPLES, _SAMPLE_BYTES = 64, 4096
_CACHED_FROM_BYTES = 1_000_000  # a smaller file is scanned as fast as an index is checked
_DAY = 86_400
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")


@dataclass
class MboxIndex:
    """Numbers only: nothing that a mail says may reach the disk."""

    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    times: "array[int]" = field(default_factory=lambda: array("q"))
    size: int = 0
    cut_short: bool = False
    damaged: bool = False


def seconds(block: bytes) -> int:
    time = sent_at(block)
    return int(time.timestamp()) if time else UNDATED


def scan(stream: IO[bytes]) -> MboxIndex:
    index, buffer, start = MboxIndex(), b"\n", -1  # `start` is where the buffer lies in the file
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


def _chunks(stream: IO[bytes], index: MboxIndex) -> Iterator[bytes]:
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

    def keep(self, index: MboxIndex) -> None:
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


class _StaleIndexError(Exception):
    pass


def read_mbox(member: Member, file: Path, box: Mailbox, reading: Reading) -> list[ParsedMail | str]:
    """Each mail, or why it was not read. `file` holds the member: itself, or a zip."""
    cache = IndexCache(file, "" if member.path else member.name) if _is_large(member) else None
    if cache and (index := cache.load()):
        try:
            return _read(member, index, box, reading)
        except _StaleIndexError:
            pass
    with member.open() as stream:
        index = scan(stream)
    if cache:
        cache.keep(index)
    try:
        return _read(member, index, box, reading)
    except _StaleIndexError:
        return [f"{member.name} changed while it was being read, and was left out."]


def _is_large(member: Member) -> bool:
    return member.size >= _CACHED_FROM_BYTES


def _read(
    member: Member, index: MboxIndex, box: Mailbox, reading: Reading
) -> list[ParsedMail | str]:
    found: list[ParsedMail | str] = []
    damaged = index.damaged
    try:
        with member.open() as stream:
            for number in _wanted(index, reading.request):
                raw = _message(stream, index, number, box, reading.request.bodies)
                found.append(read_mail(raw, reading.request))
    except READ_ERRORS:
        damaged = True
    if damaged:
        found.append(f"{member.name} is damaged or cut short: it was not read to its end.")
    elif index.cut_short:
        reading.note(f"{member.name} ends in mid-line, so it may be cut short and lack some mail.")
    _tell_age(index, reading)
    return found


def _wanted(index: MboxIndex, request: Request) -> Iterator[int]:
    """Mail with no date is wanted too, to be counted as skipped."""
    early, late = _midnight(request.since) - _DAY, _midnight(request.until) + 2 * _DAY
    for number, time in enumerate(index.times):
        if time == UNDATED or (early <= time < late and request.holds(_moment(time))):
            yield number


def _message(stream: IO[bytes], index: MboxIndex, number: int, box: Mailbox, body: bool) -> RawMail:
    start = index.offsets[number]
    end = index.offsets[number + 1] if number + 1 < len(index.offsets) else index.size
    stream.seek(start)
    data = needed_bytes(stream, end - start, body=body)
    if not SEPARATOR.match(data) or seconds(header_block(data)) != index.times[number]:
        raise _StaleIndexError
    place = f"Message {number + 1} of {box.name}"
    return RawMail(_ESCAPED_FROM.sub(rb"\n\1", data), end - start, place, box)


def _tell_age(index: MboxIndex, reading: Reading) -> None:
    """Only the newest date that is surely past, and those around today, can matter."""
    today = _midnight(reading.request.today)
    past = max((time for time in index.times if time < today), default=UNDATED)
    for time in (past, *(time for time in index.times if today <= time < today + 2 * _DAY)):
        if time != UNDATED:
            reading.saw(_moment(time))


def _midnight(day: date) -> int:
    return (day - date(1970, 1, 1)).days * _DAY


def _moment(time: int) -> datetime:
    return datetime.fromtimestamp(time, UTC)
