"""Works out when calendar records happen: zones, repeat rules and moved instances."""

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
    parse_duration,
    token,
)

MAX_REPEATS_A_DAY = 24
MAX_RULE_STEPS = 100_000

_TZID = re.compile(r';TZID=(?:"([^"]*)"|([^;]*))', re.IGNORECASE)
_ZONE_LINE = re.compile(r"(BEGIN|END|DTSTART|RRULE|RDATE|TZOFFSETFROM|TZOFFSETTO)[;:]", re.I)


class BadTimingError(ValueError):
    """A record cannot be used. The message says why and quotes nothing private."""


@dataclass(frozen=True)
class Timing:
    """A record's first start and end, and the zone it repeats in."""

    record: EventRecord
    start: date
    end: date
    home: tzinfo
    undefined_zone: str


class Occurrence(NamedTuple):
    timing: Timing
    original: date
    start: date
    end: date


def find_zone(name: str, header: CalendarHeader) -> tzinfo | None:
    """The zone by its IANA name, else as this calendar defines it, else by its Windows name."""
    found = _iana_zone(name) or _defined_zone(tuple(header.zones.get(name, ())))
    # Some programs put their own prefix first: /mozilla.org/20050126_1/Europe/Berlin.
    parts = name.split("/")
    aliases = [WINDOWS_TO_OLSON.get(name, ""), "/".join(parts[-3:]), "/".join(parts[-2:])]
    return found or next(filter(None, map(_iana_zone, aliases)), None)


@lru_cache(maxsize=256)
def _iana_zone(name: str) -> tzinfo | None:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


@lru_cache(maxsize=64)
def _defined_zone(lines: tuple[str, ...]) -> tzinfo | None:
    kept = [f"{match[1].upper()}:{token(ln)}" for ln in lines if (match := _ZONE_LINE.match(ln))]
    text = "\n".join(["BEGIN:VTIMEZONE", "TZID:defined", *kept, "END:VTIMEZONE"])
    with suppress(ValueError, TypeError, OverflowError):
        for rule in (token(line) for line in kept if line.startswith("RRULE")):
            endless = _parse_rule(re.sub(r"UNTIL=\w*", "", rule))
            _check_rule(endless, datetime(1601, 1, 1), datetime(2100, 1, 1))
        zone: tzinfo | None = tzical(io.StringIO(text.replace(";\n", "\n"))).get()
        return zone
    return None


def read_timing(record: EventRecord, zone: tzinfo) -> Timing:
    """Floating times are in the calendar's X-WR-TIMEZONE if it has one, else in `zone`."""
    if not record.token("DTSTART"):
        raise BadTimingError("it has no start time")
    default = find_zone(record.header.default_zone, record.header)
    start = _value(record, "DTSTART")
    end = _value(record, "DTEND") if record.token("DTEND") else None
    if not isinstance(start, datetime) or _is_outlook_day(record, start):
        day, last = _day(start, zone), _day(end or start + _duration(record), zone)
        if last < day:
            raise BadTimingError("it ends before it starts")
        return Timing(record, day, max(last, day + DAY), zone, "")
    undefined = _undefined_zone(record, start)
    start = start if start.tzinfo else start.replace(tzinfo=default or zone)
    own = start.tzinfo or zone
    end = _timed_end(start, end, _duration(record), own)
    return Timing(record, start, end, default if default and own is UTC else own, undefined)


def _is_outlook_day(record: EventRecord, start: datetime) -> bool:
    return record.token("X-MICROSOFT-CDO-ALLDAYEVENT") == "TRUE" and start.time() == time()


def _undefined_zone(record: EventRecord, start: datetime) -> str:
    lines = [*record.lines["DTSTART"], *record.lines.get("DTEND", ())]
    names = [_zone_name(line) for line in lines if not token(line).endswith("Z")]
    if start.tzinfo is None:
        names.append(record.header.default_zone)
    return next((name for name in names if name and not find_zone(name, record.header)), "")


def _timed_end(start: datetime, end: date | None, length: timedelta, own: tzinfo) -> datetime:
    if end is None:
        # Days in a duration follow the clock; hours are exact.
        end = (start + length.days * DAY).astimezone(UTC) + length % DAY
    if not isinstance(end, datetime):
        end = max(datetime.combine(end, time(), own), start)
    end = end if end.tzinfo else end.replace(tzinfo=own)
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


def _values(record: EventRecord, name: str) -> Iterator[Any]:
    """The dates, times or periods of a property. A time in no known zone is naive."""
    for line in record.lines.get(name, ()):
        zone = find_zone(_zone_name(line), record.header)
        for text in filter(None, map(str.strip, token(line).split(","))):
            first, _, second = text.partition("/")
            value = _parse_time(first, zone, name)
            if not second or name != "RDATE":
                yield value
            elif second.startswith("P"):
                yield value, value + parse_duration(second)
            else:
                yield value, _parse_time(second, zone, name)


def _value(record: EventRecord, name: str) -> date:
    value: date | None = next(_values(record, name), None)
    if value is None:
        raise BadTimingError(f"its {name} is empty")
    return value


def _parse_time(text: str, zone: tzinfo | None, name: str) -> date:
    with suppress(ValueError):
        if re.fullmatch(r"\d{8}Z?", text):
            return date.fromisoformat(text[:8])
        if re.fullmatch(r"\d{8}T\d{4}(\d\d)?Z?", text):
            value = datetime.fromisoformat(text)
            return value.replace(tzinfo=UTC if value.tzinfo else zone)
    raise BadTimingError(f"its {name} is not a valid date or time")


def _day(value: date, zone: tzinfo) -> date:
    """The day meant where a date belongs: Exchange writes some zone's midnight instead."""
    if not isinstance(value, datetime):
        return value
    if value.tzinfo is not UTC:
        return value.date()
    local = value.astimezone(zone)
    return local.date() if local.time() == time() else (value + DAY / 2).date()


def _on_clock(value: date, series: Timing) -> date:
    """A date or a naive time, as the series itself would write it."""
    if not isinstance(series.start, datetime):
        return _day(value, series.home)
    if not isinstance(value, datetime):
        return datetime.combine(value, series.start.astimezone(series.home).time())
    return value.astimezone(series.home).replace(tzinfo=None) if value.tzinfo else value


def _off_clock(value: date, series: Timing) -> date:
    if not isinstance(value, datetime):
        return value
    return value.replace(tzinfo=series.home).astimezone(UTC)


def original_start(record: EventRecord, series: Timing) -> date:
    """The date or UTC time of the instance that `record` replaces."""
    return _off_clock(_on_clock(_value(record, "RECURRENCE-ID"), series), series)


def expand(
    series: Timing, moved: dict[date, Timing | None], first: datetime, last: datetime
) -> list[Occurrence]:
    """Occurrences between two UTC times, give or take a day. None in `moved` removes one.

    The library is given naive times on the series' own clock. With aware ones it matches
    EXDATE and RECURRENCE-ID by clock time as well as by instant, and removes too much.
    """
    first, last = first.replace(tzinfo=None), last.replace(tzinfo=None)
    own = _off_clock(_on_clock(series.start, series), series)
    if not moved and series.record.lines.keys().isdisjoint(("RRULE", "RDATE", "EXDATE")):
        return [Occurrence(series, own, series.start, series.end)]
    calendar = icalendar.Calendar()
    calendar.add_component(master := _outline(series, series))
    _add_repeats(master, series, last)
    for original, timing in moved.items():
        if timing is None:
            master.add("EXDATE", _on_clock(original, series))
            continue
        calendar.add_component(change := _outline(timing, series))
        reach = {"RANGE": "THISANDFUTURE"} if timing.record.moves_later_ones else {}
        change.add("RECURRENCE-ID", _on_clock(original, series), reach)
    found = recurring_ical_events.of(calendar).between(first, last)
    return [_occurrence(event, series, moved) for event in found]


def _outline(timing: Timing, series: Timing) -> icalendar.Event:
    event = icalendar.Event(UID="series", TIMING=timing)
    event.add("DTSTART", _on_clock(timing.start, series))
    event.add("DTEND", _on_clock(timing.end, series))
    return event


def _occurrence(event: Any, series: Timing, moved: dict[date, Timing | None]) -> Occurrence:
    original, start, end = (
        _off_clock(event[name].dt, series) for name in ("RECURRENCE-ID", "DTSTART", "DTEND")
    )
    if timing := moved.get(original):
        return Occurrence(timing, original, timing.start, timing.end)
    return Occurrence(event["TIMING"], original, start, max(start, end))


def _add_repeats(event: icalendar.Event, series: Timing, last: datetime) -> None:
    start = _on_clock(series.start, series)
    start = start if isinstance(start, datetime) else datetime.combine(start, time())
    for text in filter(None, map(token, series.record.lines.get("RRULE", ()))):
        rule = _parse_rule(text)
        if "UNTIL" in rule:
            rule["UNTIL"] = [_until(rule["UNTIL"][0], series)]
        _check_rule(rule, start, last)
        event.add("RRULE", rule)
    for day in _values(series.record, "EXDATE"):
        event.add("EXDATE", _on_clock(day, series) if isinstance(day, datetime) else day)
    for extra in _values(series.record, "RDATE"):
        if isinstance(extra, tuple):
            event.add("RDATE", [tuple(_on_clock(edge, series) for edge in extra)])
        else:
            event.add("RDATE", _on_clock(extra, series))


def _until(value: date, series: Timing) -> datetime:
    if isinstance(value, datetime) and value.year < date.max.year:
        end_of_day = value.minute == 59 and value.tzinfo and not isinstance(series.start, datetime)
        value = value.replace(tzinfo=UTC) if value.tzinfo else value
        value = _on_clock(value, series) - (DAY if end_of_day else timedelta())
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return datetime.combine(value, time(23, 59, 59))


def _parse_rule(text: str) -> icalendar.vRecur:
    with suppress(ValueError):
        rule: icalendar.vRecur = icalendar.vRecur.from_ical(text.replace(" ", ""))
        if rule.get("COUNT", [1])[0] < 1:
            del rule["COUNT"]
        if rule.get("FREQ") and rule.get("INTERVAL", [1])[0] > 0:
            return rule
    raise BadTimingError("its repeat rule is not valid")


def _check_rule(rule: icalendar.vRecur, start: datetime, last: datetime) -> None:
    """Refuses rules that dateutil, which cannot be interrupted, would spend too long on."""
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
    # dateutil searches up to the year 9999, so try the rule from a like year shortly before it.
    shape = isleap(start.year), weekday(start.year, 1, 1)
    year = next(y for y in range(9970, 0, -1) if (isleap(y), weekday(y, 1, 1)) == shape)
    endless = icalendar.vRecur({k: v for k, v in rule.items() if k not in ("UNTIL", "COUNT")})
    text = endless.to_ical().decode()  # type: ignore[no-untyped-call]
    return any(rrulestr(text, dtstart=start.replace(year=year)))
