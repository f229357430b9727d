"""Work out when calendar records happen: zones, repeat rules and moved instances."""

import io
import re
from calendar import isleap, weekday
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events
from dateutil.rrule import rrulestr
from dateutil.tz import tzical
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from contextos_vault.sources.calendar.records import (
    DAY,
    PERIODS,
    CalendarHeader,
    EventRecord,
    line_token,
    parse_duration,
)

MAX_REPEATS_A_DAY = 24
MAX_RULE_STEPS = 100_000

_TZID = re.compile(r';TZID=(?:"([^"]*)"|([^;]*))', re.IGNORECASE)
_ZONE_LINE = re.compile(r"(BEGIN|END|DTSTART|RRULE|RDATE|TZOFFSETFROM|TZOFFSETTO)[;:]", re.I)


class BadTimingError(ValueError):
    """Signals that a record cannot be used. The message says why and quotes nothing private."""


@dataclass(frozen=True)
class EventTiming:
    """Holds a record's first start and end, and the zone (`home`) in which it repeats."""

    record: EventRecord
    start: date
    end: date
    home: tzinfo
    undefined_zone: str  # the name of a zone that the record uses and nothing defines


class Occurrence(NamedTuple):
    """Holds the start and end of one instance of an event."""

    timing: EventTiming
    original: date  # where the series put it, before any move
    start: date
    end: date


def find_zone(name: str, header: CalendarHeader) -> tzinfo | None:
    """Find a zone by its IANA name, else as this calendar defines it, else by Windows' name."""
    found = _iana_zone(name) or _defined_zone(tuple(header.zones.get(name, ())))
    # Some programs put their own prefix first: /mozilla.org/20050126_1/Europe/Berlin.
    parts = name.split("/")
    aliases = [WINDOWS_TO_OLSON.get(name, ""), "/".join(parts[-3:]), "/".join(parts[-2:])]
    for alias in aliases:
        found = found or _iana_zone(alias)
    return found


@lru_cache(maxsize=256)
def _iana_zone(name: str) -> tzinfo | None:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


@lru_cache(maxsize=64)
def _defined_zone(lines: tuple[str, ...]) -> tzinfo | None:
    """Build a zone from the lines of a VTIMEZONE, or return None if they are unusable."""
    kept = [
        f"{match[1].upper()}:{line_token(line)}"
        for line in lines
        if (match := _ZONE_LINE.match(line))
    ]
    text = "\n".join(["BEGIN:VTIMEZONE", "TZID:defined", *kept, "END:VTIMEZONE"])
    with suppress(ValueError, TypeError, OverflowError):
        for rule in (line_token(line) for line in kept if line.startswith("RRULE")):
            endless = _parse_rule(re.sub(r"UNTIL=\w*", "", rule))
            _check_rule(endless, datetime(1601, 1, 1), datetime(2100, 1, 1))
        zone: tzinfo | None = tzical(io.StringIO(text.replace(";\n", "\n"))).get()
        return zone
    return None


def read_timing(record: EventRecord, zone: tzinfo) -> EventTiming:
    """Parse a record's start and end. Raise `BadTimingError` if they make no sense.

    Times with no zone are in the calendar's X-WR-TIMEZONE if it has one, else in `zone`.
    """
    if not record.token("DTSTART"):
        raise BadTimingError("it has no start time")
    default = find_zone(record.header.default_zone, record.header)
    start = _first_time_value(record, "DTSTART")
    end = _first_time_value(record, "DTEND") if record.token("DTEND") else None
    if not isinstance(start, datetime) or _is_outlook_day(record, start):
        day = _intended_day(start, zone)
        end_day = _intended_day(end or start + _duration(record), zone)
        if end_day < day:
            raise BadTimingError("it ends before it starts")
        return EventTiming(record, day, max(end_day, day + DAY), zone, "")
    undefined = _undefined_zone(record, start)
    start = start if start.tzinfo else start.replace(tzinfo=default or zone)
    start_zone = start.tzinfo or zone
    end = _timed_end(start, end, _duration(record), start_zone)
    return EventTiming(
        record, start, end, default if default and start_zone is UTC else start_zone, undefined
    )


def _is_outlook_day(record: EventRecord, start: datetime) -> bool:
    """Return whether this is an all-day event that Outlook wrote as starting at midnight."""
    return record.token("X-MICROSOFT-CDO-ALLDAYEVENT") == "TRUE" and start.time() == time()


def _undefined_zone(record: EventRecord, start: datetime) -> str:
    """Return the name of a zone that the record uses and nothing defines, or ""."""
    lines = [*record.lines["DTSTART"], *record.lines.get("DTEND", ())]
    names = [_zone_name(line) for line in lines if not line_token(line).endswith("Z")]
    if start.tzinfo is None:
        names.append(record.header.default_zone)
    return next((name for name in names if name and not find_zone(name, record.header)), "")


def _timed_end(start: datetime, end: date | None, length: timedelta, zone: tzinfo) -> datetime:
    """Return the end of an event that has a time of day, from its DTEND or else its length."""
    if end is None:
        # Days in a duration follow the clock; hours are exact.
        end = (start + length.days * DAY).astimezone(UTC) + length % DAY
    if not isinstance(end, datetime):
        end = max(datetime.combine(end, time(), zone), start)
    end = end if end.tzinfo else end.replace(tzinfo=zone)
    if end < start:
        raise BadTimingError("it ends before it starts")
    return max(end, start, key=datetime.timestamp)  # The start may be a time the clocks skip.


def _duration(record: EventRecord) -> timedelta:
    try:
        return parse_duration(record.token("DURATION") or "PT0S")
    except ValueError:
        raise BadTimingError("its DURATION is not a length of time") from None


def _zone_name(line: str) -> str:
    match = _TZID.search(line.rpartition(":")[0])
    return " ".join((match[1] or match[2] or "").replace("\\", "").split()) if match else ""


def _time_values(record: EventRecord, name: str) -> Iterator[Any]:
    """Yield the dates, times or periods of a property. A time in no known zone is naive."""
    for line in record.lines.get(name, ()):
        zone = find_zone(_zone_name(line), record.header)
        for text in line_token(line).split(","):
            if not text.strip():
                continue
            first, _, second = text.strip().partition("/")
            value = _parse_time(first, zone, name)
            if not second or name != "RDATE":
                yield value
            elif second.startswith("P"):
                yield value, value + parse_duration(second)
            else:
                yield value, _parse_time(second, zone, name)


def _first_time_value(record: EventRecord, name: str) -> date:
    value: date | None = next(_time_values(record, name), None)
    if value is None:
        raise BadTimingError(f"its {name} is empty")
    return value


def _parse_time(text: str, zone: tzinfo | None, name: str) -> date:
    """Parse a date or a time. `name` is the property, for the error's message."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{8}Z?", text):
            return date.fromisoformat(text[:8])
        if re.fullmatch(r"\d{8}T\d{4}(\d\d)?Z?", text):
            value = datetime.fromisoformat(text)
            return value.replace(tzinfo=UTC if value.tzinfo else zone)
    raise BadTimingError(f"its {name} is not a valid date or time")


def _intended_day(value: date, zone: tzinfo) -> date:
    """Return the day meant where a date belongs. Exchange writes some zone's midnight."""
    if not isinstance(value, datetime):
        return value
    if value.tzinfo is not UTC:
        return value.date()
    local = value.astimezone(zone)
    return local.date() if local.time() == time() else (value + DAY / 2).date()


def _to_series_time(value: date, series: EventTiming) -> date:
    """Convert to the form in which the series repeats: a date, or a naive time in its zone."""
    if not isinstance(series.start, datetime):
        return _intended_day(value, series.home)
    if not isinstance(value, datetime):
        return datetime.combine(value, series.start.astimezone(series.home).time())
    return value.astimezone(series.home).replace(tzinfo=None) if value.tzinfo else value


def _from_series_time(value: date, series: EventTiming) -> date:
    """Convert a naive time in the series' zone to UTC. A date stays as it is."""
    if not isinstance(value, datetime):
        return value
    return value.replace(tzinfo=series.home).astimezone(UTC)


def original_start(record: EventRecord, series: EventTiming) -> date:
    """Return the date or UTC time of the instance that `record` replaces."""
    return _from_series_time(
        _to_series_time(_first_time_value(record, "RECURRENCE-ID"), series), series
    )


def expand_series(
    series: EventTiming, moved: dict[date, EventTiming | None], first: datetime, last: datetime
) -> list[Occurrence]:
    """Return the occurrences between two UTC times, give or take a day.

    `moved` has the changed instances by their original start, and None removes one.
    recurring_ical_events is given naive times in the series' own zone. With aware ones it matches
    EXDATE and RECURRENCE-ID by clock time as well as by instant, and removes too much.
    """
    first, last = first.replace(tzinfo=None), last.replace(tzinfo=None)
    original_first = _from_series_time(_to_series_time(series.start, series), series)
    if not moved and series.record.lines.keys().isdisjoint(("RRULE", "RDATE", "EXDATE")):
        return [Occurrence(series, original_first, series.start, series.end)]
    calendar = icalendar.Calendar()
    master = _bare_event(series, series)
    calendar.add_component(master)
    _add_repeats(master, series, last)
    for original, timing in moved.items():
        if timing is None:
            master.add("EXDATE", _to_series_time(original, series))
            continue
        change = _bare_event(timing, series)
        calendar.add_component(change)
        parameters = {"RANGE": "THISANDFUTURE"} if timing.record.affects_later_instances else {}
        change.add("RECURRENCE-ID", _to_series_time(original, series), parameters)
    found = recurring_ical_events.of(calendar).between(first, last)
    return [_occurrence(event, series, moved) for event in found]


def _bare_event(timing: EventTiming, series: EventTiming) -> icalendar.Event:
    """Return an event with nothing but its times, for recurring_ical_events to expand."""
    event = icalendar.Event(UID="series", TIMING=timing)
    event.add("DTSTART", _to_series_time(timing.start, series))
    event.add("DTEND", _to_series_time(timing.end, series))
    return event


def _occurrence(
    event: Any, series: EventTiming, moved: dict[date, EventTiming | None]
) -> Occurrence:
    """Convert an event that recurring_ical_events found into an occurrence."""
    original, start, end = (
        _from_series_time(event[name].dt, series) for name in ("RECURRENCE-ID", "DTSTART", "DTEND")
    )
    if timing := moved.get(original):
        return Occurrence(timing, original, timing.start, timing.end)
    return Occurrence(event["TIMING"], original, start, max(start, end))


def _add_repeats(event: icalendar.Event, series: EventTiming, last: datetime) -> None:
    """Copy the series' repeat rules, excluded dates and extra dates to `event`."""
    start = _to_series_time(series.start, series)
    start = start if isinstance(start, datetime) else datetime.combine(start, time())
    for line in series.record.lines.get("RRULE", ()):
        if not line_token(line):
            continue
        rule = _parse_rule(line_token(line))
        if "UNTIL" in rule:
            rule["UNTIL"] = [_until(rule["UNTIL"][0], series)]
        _check_rule(rule, start, last)
        event.add("RRULE", rule)
    for day in _time_values(series.record, "EXDATE"):
        event.add("EXDATE", _to_series_time(day, series) if isinstance(day, datetime) else day)
    for extra in _time_values(series.record, "RDATE"):
        if isinstance(extra, tuple):
            event.add("RDATE", [tuple(_to_series_time(edge, series) for edge in extra)])
        else:
            event.add("RDATE", _to_series_time(extra, series))


def _until(value: date, series: EventTiming) -> datetime:
    """Return a rule's UNTIL as a naive time in the series' zone. A date includes its day."""
    if isinstance(value, datetime) and value.year < date.max.year:
        # Some programs end an all-day series at 23:59 in their own zone, written in UTC.
        end_of_day = value.minute == 59 and value.tzinfo and not isinstance(series.start, datetime)
        value = value.replace(tzinfo=UTC) if value.tzinfo else value
        value = _to_series_time(value, series) - (DAY if end_of_day else timedelta())
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return datetime.combine(value, time(23, 59, 59))


def _parse_rule(text: str) -> icalendar.vRecur:
    """Parse a repeat rule, dropping a COUNT below 1. Raise if it is not valid."""
    with suppress(ValueError):
        rule: icalendar.vRecur = icalendar.vRecur.from_ical(text.replace(" ", ""))
        if rule.get("COUNT", [1])[0] < 1:
            del rule["COUNT"]
        if rule.get("FREQ") and rule.get("INTERVAL", [1])[0] > 0:
            return rule
    raise BadTimingError("its repeat rule is not valid")


def _check_rule(rule: icalendar.vRecur, start: datetime, last: datetime) -> None:
    """Raise if dateutil, which cannot be interrupted, would spend too long on a rule."""
    period = PERIODS[rule["FREQ"][0]]
    times = prod(len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    if times * max(1, DAY / period) > MAX_REPEATS_A_DAY:
        raise BadTimingError(f"its rule can repeat more than {MAX_REPEATS_A_DAY} times a day")
    periods = (min([last, *rule.get("UNTIL", [])]) - start) / period
    days = max(len(rule.get(part, [0])) for part in ("BYDAY", "BYMONTHDAY", "BYYEARDAY"))
    if min([periods * times * days, *rule.get("COUNT", [])]) > MAX_RULE_STEPS:
        raise BadTimingError(f"it repeats more than {MAX_RULE_STEPS:,} times")
    if any(part.startswith("BY") for part in rule) and not _ever_matches(rule, start):
        raise BadTimingError("its repeat rule matches no date")


def _ever_matches(rule: icalendar.vRecur, start: datetime) -> bool:
    """Return whether a rule matches any date at all, as 30 February never does."""
    # dateutil searches up to the year 9999, so try the rule from a like year shortly before it.
    shape = isleap(start.year), weekday(start.year, 1, 1)
    year = next(y for y in range(9970, 0, -1) if (isleap(y), weekday(y, 1, 1)) == shape)
    endless = icalendar.vRecur({k: v for k, v in rule.items() if k not in ("UNTIL", "COUNT")})
    text = endless.to_ical().decode()  # type: ignore[no-untyped-call]
    return any(rrulestr(text, dtstart=start.replace(year=year)))
