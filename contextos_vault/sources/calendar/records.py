"""Cuts an .ics file into event records without parsing them.

Parsing a whole export with icalendar takes seconds, and it keeps zone definitions
process-wide by name, so one file's "Customized Time Zone" would shift the next file's events.
"""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256

from icalendar import vDuration
from icalendar.parser import Contentline

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import TextStream, narrowed
from contextos_vault.sources.items import Reading

MAX_CALENDAR_BYTES = 100_000_000  # all the files of one source together
MAX_UTC_OFFSET = timedelta(hours=14)
DAY = timedelta(days=1)
PERIODS = {
    "SECONDLY": timedelta(seconds=1),
    "MINUTELY": timedelta(minutes=1),
    "HOURLY": timedelta(hours=1),
    "DAILY": DAY,
    "WEEKLY": 7 * DAY,
    "MONTHLY": 31 * DAY,
    "YEARLY": 366 * DAY,
}

_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(eq=False)
class CalendarHeader:
    """What one VCALENDAR says about all its events."""

    file: str = ""
    zones: dict[str, list[str]] = field(default_factory=dict)
    default_zone: str = ""
    cancels: bool = False
    lists_people: bool = False
    complete: bool = False


@dataclass(eq=False)
class EventRecord:
    """One VEVENT: its unfolded lines by property name, without those of its alarms."""

    header: CalendarHeader
    lines: dict[str, list[str]] = field(default_factory=dict)
    complete: bool = False

    def token(self, name: str) -> str:
        """The value of a property that holds a keyword, a number or a time."""
        return token(self.lines[name][0]) if name in self.lines else ""

    def text(self, name: str) -> str:
        """The value of a text property, on one line."""
        return split_line(self.lines[name][0])[1] if name in self.lines else ""

    @property
    def uid(self) -> str:
        if "UID" in self.lines and (uid := self.lines["UID"][0].partition(":")[2].strip()):
            return uid
        return sha256(f"{self.token('DTSTART')} {self.text('SUMMARY')}".encode()).hexdigest()[:16]

    @property
    def revision(self) -> tuple[int, datetime, datetime]:
        """Orders the versions of one event, oldest first."""
        sequence = self.token("SEQUENCE")[:18]
        modified, stamped = (_clock_or_min(self.token(n)) for n in ("LAST-MODIFIED", "DTSTAMP"))
        return int(sequence) if sequence.isdecimal() else 0, modified, stamped

    @property
    def private(self) -> bool:
        return self.token("CLASS") in ("PRIVATE", "CONFIDENTIAL")

    @property
    def cancelled(self) -> bool:
        return self.header.cancels or self.token("STATUS") == "CANCELLED"

    @property
    def moves_later_ones(self) -> bool:
        return "THISANDFUTURE" in "".join(self.lines.get("RECURRENCE-ID", ())).upper()


def token(line: str) -> str:
    # From the right: Outlook leaves zone names such as "(UTC+01:00) Berlin" unquoted.
    return line.rpartition(":")[2].strip().upper()


def split_line(line: str) -> tuple[dict[str, str], str]:
    """The parameters and the value of a line, as plain text."""
    for attempt in (line, line.replace('"', "")):  # Some programs leave quotes in names bare.
        with suppress(ValueError):
            _, params, value = Contentline(attempt).parts()  # type: ignore[no-untyped-call]
            joined = {k: ", ".join(v) if isinstance(v, list) else v for k, v in params.items()}
            return {k: _one_line(v) for k, v in joined.items()}, _one_line(value)
    return {}, _one_line(line.partition(":")[2])


def parse_duration(text: str) -> timedelta:
    return vDuration.from_ical(text)  # type: ignore[no-untyped-call, no-any-return]


def _one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub(" ", text).split())


def require_size(size: int) -> None:
    if size > MAX_CALENDAR_BYTES:
        cause = f"The calendar is larger than {MAX_CALENDAR_BYTES // 10**6} MB."
        raise InputError("source-unreadable", f"{cause} Export a shorter range of dates.")


def opens_a_calendar(head: bytes) -> bool:
    """At its very start: mail holds invitations too."""
    return _unfold(head[:1024]).upper().startswith(b"BEGIN:VCALENDAR")


def split_records(data: bytes, file: str, reading: Reading) -> tuple[list[EventRecord], bool]:
    """Every event in the file, and whether the file is whole."""
    text = TextStream(io.BytesIO(_unfold(data)), file, reading).read()
    bodies = re.split(r"(?i)\nBEGIN:VCALENDAR *(?=\n|$)", "\n" + text)[1:]
    headers = [CalendarHeader(file) for _ in bodies]
    records: list[EventRecord] = []
    for header, body in zip(headers, bodies, strict=True):
        records += _events(header, body.split("\n"))
    if not headers:
        cause = "is not a calendar: it has no BEGIN:VCALENDAR line" if data.strip() else "is empty"
        message = f"{file} {cause}. Export it again as an .ics file."
        raise InputError("source-unreadable", message)
    return records, all(header.complete for header in headers)


def _unfold(data: bytes) -> bytes:
    # Folds are undone before decoding, because one can fall inside a multi-byte character.
    data = narrowed(data).replace(codecs.BOM_UTF8, b"")
    data = re.sub(rb"\n\n+", b"\n", data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).lstrip()
    data = data.replace(b"\n ", b"").replace(b"\n\t", b"")
    # Files joined with `cat`, the first having no final newline.
    return data.replace(b"END:VCALENDARBEGIN:", b"END:VCALENDAR\nBEGIN:")


def _events(header: CalendarHeader, lines: list[str]) -> Iterator[EventRecord]:
    """Yields the events of one VCALENDAR and fills in its header."""
    for kind, body, complete in _components(lines):
        record = EventRecord(header, _by_name(body), complete)
        if kind == "VEVENT":
            if "RECURRENCE-ID" in record.lines:  # A cancellation need not repeat the start.
                record.lines.setdefault("DTSTART", record.lines["RECURRENCE-ID"])
            header.lists_people |= "ATTENDEE" in record.lines
            yield record
        elif kind == "VTIMEZONE" and complete:
            header.zones[record.text("TZID")] = body
        elif kind == "VCALENDAR":
            header.default_zone = record.text("X-WR-TIMEZONE")
            header.cancels = record.token("METHOD") == "CANCEL"
            header.complete = complete


def _components(lines: list[str]) -> Iterator[tuple[str, list[str], bool]]:
    """Each component's kind, its own lines, and whether it has its END line."""
    stack: list[tuple[str, list[str]]] = [("VCALENDAR", [])]
    for line in lines:
        if not line[:7].upper().startswith(("BEGIN:V", "END:V")):
            if stack:
                stack[-1][1].append(line)
            continue
        kind = token(line)
        # These never nest in their own kind, so a second BEGIN means an END went missing.
        while any(kind == open_kind for open_kind, _ in stack):
            closed, body = stack.pop()
            yield closed, body, closed == kind and line[0] in "Ee"
        if line[0] in "Bb" and kind in ("VEVENT", "VTIMEZONE", "VALARM", "VTODO", "VLOCATION"):
            stack.append((kind, []))
    for kind, body in stack:
        yield kind, body, False


def _by_name(lines: list[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for line in lines:
        name = line.partition(":")[0].partition(";")[0]
        named.setdefault(name.upper(), []).append(line)
    return named


def may_touch(record: EventRecord, first: datetime, last: datetime) -> bool:
    """False when the record lies outside these UTC times, whatever zone it is in."""
    first, last = first.replace(tzinfo=None), last.replace(tzinfo=None)
    if record.moves_later_ones or "RDATE" in record.lines:
        return True
    try:
        start = _clock(record.token("DTSTART"))
    except ValueError:
        return _month_may_touch(record, first, last)
    earliest, latest = start, datetime.max
    with suppress(ValueError, OverflowError):
        end = _rough_end(record, start)
        earliest = min(start, end)
        starts = [_last_start(token(rule), start) for rule in record.lines.get("RRULE", ())]
        latest = max([start, *starts]) + max(end - start, timedelta())
    original = _clock_or_min(record.token("RECURRENCE-ID"))
    if first - MAX_UTC_OFFSET - DAY < original < last + MAX_UTC_OFFSET:
        return True
    return earliest - last < MAX_UTC_OFFSET and first - latest < MAX_UTC_OFFSET


def _month_may_touch(record: EventRecord, first: datetime, last: datetime) -> bool:
    """For a start such as 30 February, whose month at least can be believed."""
    start, end = record.token("DTSTART")[:6], record.token("DTEND")[:6]
    if not re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])", start) or "RRULE" in record.lines:
        return True
    return start <= f"{last + DAY:%Y%m}" and max(start, end) >= f"{first - DAY:%Y%m}"


def _rough_end(record: EventRecord, start: datetime) -> datetime:
    with suppress(ValueError):
        if value := record.token("DTEND"):
            return max(_clock(value), start + DAY) if len(value) == 8 else _clock(value)
        if value := record.token("DURATION"):
            return start + parse_duration(value)
    return start + DAY


def _last_start(rule: str, start: datetime) -> datetime:
    """A time by which the rule has ended. Raises ValueError when that is not plain to see."""
    parts = dict(part.partition("=")[::2] for part in rule.split(";") if part)
    if "UNTIL" in parts:
        return _clock(parts["UNTIL"]) + DAY
    frequency = parts.get("FREQ", "")
    plain = {"FREQ", "COUNT", "INTERVAL", "WKST", *(["BYDAY"] if frequency == "WEEKLY" else [])}
    periods = int(parts.get("COUNT", 0)) * int(parts.get("INTERVAL", 1))
    misses_months = frequency in ("MONTHLY", "YEARLY") and start.day > 28
    if periods < 1 or frequency not in PERIODS or misses_months or parts.keys() - plain:
        raise ValueError(rule)
    return start + (periods + 1) * PERIODS[frequency]


def _clock(value: str) -> datetime:
    return datetime.fromisoformat(value).replace(tzinfo=None)


def _clock_or_min(value: str) -> datetime:
    try:
        return _clock(value)
    except ValueError:
        return datetime.min
