"""Reads the mails of one mbox that fall on a range of days, going straight to each."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import IO

from contextos_vault.sources.export import READ_ERRORS, Member
from contextos_vault.sources.items import Reading, Request
from contextos_vault.sources.mail.headers import header_block
from contextos_vault.sources.mail.mbox_index import SEPARATOR, UNDATED, Cache, Index, scan, seconds
from contextos_vault.sources.mail.message import Box, Mail, Raw, needed_bytes, read_mail

_CACHED_FROM_BYTES = 1_000_000  # a smaller file is scanned as fast as an index is checked
_DAY = 86_400
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")


class _StaleIndexError(Exception):
    pass


def read_mbox(member: Member, file: Path, box: Box, reading: Reading) -> list[Mail | str]:
    """Each mail, or why it was not read. `file` holds the member: itself, or a zip."""
    cache = Cache(file, "" if member.path else member.name) if _is_large(member) else None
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


def _read(member: Member, index: Index, box: Box, reading: Reading) -> list[Mail | str]:
    found: list[Mail | str] = []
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


def _wanted(index: Index, request: Request) -> Iterator[int]:
    """Mail with no date is wanted too, to be counted as skipped."""
    early, late = _midnight(request.since) - _DAY, _midnight(request.until) + 2 * _DAY
    for number, time in enumerate(index.times):
        if time == UNDATED or (early <= time < late and request.holds(_moment(time))):
            yield number


def _message(stream: IO[bytes], index: Index, number: int, box: Box, body: bool) -> Raw:
    start = index.offsets[number]
    end = index.offsets[number + 1] if number + 1 < len(index.offsets) else index.size
    stream.seek(start)
    data = needed_bytes(stream, end - start, body=body)
    if not SEPARATOR.match(data) or seconds(header_block(data)) != index.times[number]:
        raise _StaleIndexError
    place = f"Message {number + 1} of {box.name}"
    return Raw(_ESCAPED_FROM.sub(rb"\n\1", data), end - start, place, box)


def _tell_age(index: Index, reading: Reading) -> None:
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
