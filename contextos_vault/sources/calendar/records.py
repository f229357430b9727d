"""Cut an .ics file into event records without parsing them.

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
from contextos_vault.sources.decoding import TextStream, wide_to_utf8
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
    """Holds what one VCALENDAR says about all its events."""

    file: str = ""
    zones: dict[str, list[str]] = field(default_factory=dict)
    default_zone: str = ""
    cancels: bool = False
    lists_people: bool = False
    complete: bool = False


@dataclass(eq=False)
class EventRecord:
    """Holds one VEVENT: its unfolded lines by property name, without those of its alarms."""

    header: CalendarHeader
    lines: dict[str, list[str]] = field(default_factory=dict)
    complete: bool = False

    def token(self, name: str) -> str:
        """Return the value of a property that holds a keyword, a number or a time."""
        return line_token(self.lines[name][0]) if name in self.lines else ""

    def text(self, name: str) -> str:
        """Return the value of a text property, on one line."""
        return split_line(self.lines[name][0])[1] if name in self.lines else ""

    @property
    def uid(self) -> str:
        """Return the UID, or a digest of the start and title if there is none."""
        if "UID" in self.lines and (uid := self.lines["UID"][0].partition(":")[2].strip()):
            return uid
        return sha256(f"{self.token('DTSTART')} {self.text('SUMMARY')}".encode()).hexdigest()[:16]

    @property
    def revision(self) -> tuple[int, datetime, datetime]:
        """Return a key that orders the versions of one event, oldest first."""
        sequence = self.token("SEQUENCE")[:18]
        modified, exported = (
            _naive_time_or_min(self.token(n)) for n in ("LAST-MODIFIED", "DTSTAMP")
        )
        return int(sequence) if sequence.isdecimal() else 0, modified, exported

    @property
    def private(self) -> bool:
        return self.token("CLASS") in ("PRIVATE", "CONFIDENTIAL")

    @property
    def cancelled(self) -> bool:
        return self.header.cancels or self.token("STATUS") == "CANCELLED"

    @property
    def affects_later_instances(self) -> bool:
        """Return whether this change applies to all later instances of the series too."""
        return "THISANDFUTURE" in "".join(self.lines.get("RECURRENCE-ID", ())).upper()


def line_token(line: str) -> str:
    """Return the value of a line in upper case, for a keyword, a number or a time."""
    # From the right: Outlook leaves zone names such as "(UTC+01:00) Berlin" unquoted.
    return line.rpartition(":")[2].strip().upper()


def split_line(line: str) -> tuple[dict[str, str], str]:
    """Return the parameters and the value of a line, as plain text."""
    for attempt in (line, line.replace('"', "")):  # Some programs leave quotes in names bare.
        with suppress(ValueError):
            _, params, value = Contentline(attempt).parts()  # type: ignore[no-untyped-call]
            joined = {k: ", ".join(v) if isinstance(v, list) else v for k, v in params.items()}
            return {k: _one_line(v) for k, v in joined.items()}, _one_line(value)
    return {}, _one_line(line.partition(":")[2])


def parse_duration(text: str) -> timedelta:
    """Parse an iCalendar duration such as `PT30M`."""
    return vDuration.from_ical(text)  # type: ignore[no-untyped-call, no-any-return]


def _one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub(" ", text).split())


def require_size(size: int) -> None:
    """Raise if a calendar of that many bytes is too large to read."""
    if size > MAX_CALENDAR_BYTES:
        cause = f"The calendar is larger than {MAX_CALENDAR_BYTES // 10**6} MB."
        raise InputError("source-unreadable", f"{cause} Export a shorter range of dates.")


def starts_as_calendar(head: bytes) -> bool:
    """Return whether the data is a calendar from its very start. Mail holds invitations too."""
    return _unfold(head[:1024]).upper().startswith(b"BEGIN:VCALENDAR")


def split_records(data: bytes, file: str, reading: Reading) -> tuple[list[EventRecord], bool]:
    """Return every event in a file, and whether the file is complete."""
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
    """Return the calendar with each property on one line, and `\\n` between lines."""
    # Folds are undone before decoding, because one can fall inside a multi-byte character.
    data = wide_to_utf8(data).replace(codecs.BOM_UTF8, b"")
    data = re.sub(rb"\n\n+", b"\n", data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).lstrip()
    data = data.replace(b"\n ", b"").replace(b"\n\t", b"")
    # Files joined with `cat`, the first having no final newline.
    return data.replace(b"END:VCALENDARBEGIN:", b"END:VCALENDAR\nBEGIN:")


def _events(header: CalendarHeader, lines: list[str]) -> Iterator[EventRecord]:
    """Yield the events of one VCALENDAR, and fill in its header."""
    for kind, body, complete in _components(lines):
        record = EventRecord(header, _lines_by_property(body), complete)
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
    """Yield each component's kind, its own lines, and whether it has its END line."""
    stack: list[tuple[str, list[str]]] = [("VCALENDAR", [])]
    for line in lines:
        if not line[:7].upper().startswith(("BEGIN:V", "END:V")):
            if stack:
                stack[-1][1].append(line)
            continue
        kind = line_token(line)
        # These never nest in their own kind, so a second BEGIN means an END went missing.
        while any(kind == open_kind for open_kind, _ in stack):
            closed, body = stack.pop()
            yield closed, body, closed == kind and line[0] in "Ee"
        if line[0] in "Bb" and kind in ("VEVENT", "VTIMEZONE", "VALARM", "VTODO", "VLOCATION"):
            stack.append((kind, []))
    for kind, body in stack:
        yield kind, body, False


def _lines_by_property(lines: list[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for line in lines:
        name = line.partition(":")[0].partition(";")[0]
        named.setdefault(name.upper(), []).append(line)
    return named


def may_overlap(record: EventRecord, first: datetime, last: datetime) -> bool:
    """Return False only if the record lies outside these UTC times, whatever its zone."""
    first, last = first.replace(tzinfo=None), last.replace(tzinfo=None)
    if record.affects_later_instances or "RDATE" in record.lines:
        return True
    try:
        start = _naive_time(record.token("DTSTART"))
    except ValueError:
        return _month_may_overlap(record, first, last)
    earliest = start
    latest = datetime.max
    with suppress(ValueError, OverflowError):
        end = _rough_end(record, start)
        earliest = min(start, end)
        starts = [_last_start(line_token(rule), start) for rule in record.lines.get("RRULE", ())]
        latest = max([start, *starts]) + max(end - start, timedelta())
    original = _naive_time_or_min(record.token("RECURRENCE-ID"))
    if first - MAX_UTC_OFFSET - DAY < original < last + MAX_UTC_OFFSET:
        return True
    return earliest - last < MAX_UTC_OFFSET and first - latest < MAX_UTC_OFFSET


def _month_may_overlap(record: EventRecord, first: datetime, last: datetime) -> bool:
    """Judge by the month alone, for a start that is no date, such as 30 February."""
    start, end = record.token("DTSTART")[:6], record.token("DTEND")[:6]
    if not re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])", start) or "RRULE" in record.lines:
        return True
    return start <= f"{last + DAY:%Y%m}" and max(start, end) >= f"{first - DAY:%Y%m}"


def _rough_end(record: EventRecord, start: datetime) -> datetime:
    """Return the end of the first instance, ignoring zones, or a day later if unknown."""
    with suppress(ValueError):
        if value := record.token("DTEND"):
            return max(_naive_time(value), start + DAY) if len(value) == 8 else _naive_time(value)
        if value := record.token("DURATION"):
            return start + parse_duration(value)
    return start + DAY


def _last_start(rule: str, start: datetime) -> datetime:
    """Return a time by which a repeat rule has ended. Raise ValueError if that is unclear."""
    parts = dict(part.partition("=")[::2] for part in rule.split(";") if part)
    if "UNTIL" in parts:
        return _naive_time(parts["UNTIL"]) + DAY
    frequency = parts.get("FREQ", "")
    simple_parts = {"FREQ", "COUNT", "INTERVAL", "WKST"}
    if frequency == "WEEKLY":
        simple_parts.add("BYDAY")
    periods = int(parts.get("COUNT", 0)) * int(parts.get("INTERVAL", 1))
    misses_months = frequency in ("MONTHLY", "YEARLY") and start.day > 28
    if periods < 1 or frequency not in PERIODS or misses_months or parts.keys() - simple_parts:
        raise ValueError(rule)
    return start + (periods + 1) * PERIODS[frequency]


def _naive_time(value: str) -> datetime:
    return datetime.fromisoformat(value).replace(tzinfo=None)


def _naive_time_or_min(value: str) -> datetime:
    try:
        return _naive_time(value)
    except ValueError:
        return datetime.min
