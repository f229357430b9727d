"""Reads the events of an iCalendar (.ics) export that fall on a range of days."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from contextos_vault.sources.calendar_records import (
    DAY,
    MAX_UTC_OFFSET,
    Record,
    may_touch,
    split_line,
    split_records,
)
from contextos_vault.sources.calendar_times import (
    Occurrence,
    Timing,
    UnreadableError,
    expand,
    original_start,
    read_timing,
)

# Days outside these are not searched: arithmetic near the ends of `date` overflows.
FIRST_DAY, LAST_DAY = date(1000, 1, 1), date(9000, 1, 1)

_SURNAME_FIRST = re.compile(r"([^,(@]+), ?([^,(@]+?)( \(.*\))?")
_SUFFIX = re.compile(r"(?i)(jr|sr|ii|iii|iv|ph\.?d|m\.?d|mba|cpa|esq|inc|llc|ltd|gmbh)\.?")


@dataclass(frozen=True)
class Attendee:
    name: str
    email: str


@dataclass(frozen=True)
class Event:
    """One occurrence. `end` is exclusive; an all-day event has dates, any other aware times."""

    uid: str
    title: str
    start: datetime | date
    end: datetime | date
    people: tuple[Attendee, ...]
    location: str
    private: bool
    free: bool

    @property
    def all_day(self) -> bool:
        return not isinstance(self.start, datetime)


@dataclass(frozen=True)
class Calendar:
    """The events asked for, and a sentence for each record that was unreadable or in doubt."""

    events: tuple[Event, ...]
    skipped: tuple[str, ...]
    exported: date | None
    lists_people: bool


def read_calendar(
    data: bytes, *, since: date, until: date, zone: tzinfo, my_emails: Collection[str] = ()
) -> Calendar:
    """The events from `since` to `until`, both included, less those cancelled or declined."""
    records, whole = split_records(data)
    first = _instant(min(max(since, FIRST_DAY), LAST_DAY), zone)
    last = _instant(min(max(until, FIRST_DAY), LAST_DAY) + DAY, zone)
    reader = _Reader(first, last, zone, {email.strip().lower() for email in my_emails} - {""})
    by_uid: dict[str, list[Record]] = {}
    for record in records:
        by_uid.setdefault(record.uid, []).append(record)
    events = [event for group in by_uid.values() for event in reader.events(group)]
    events.sort(key=lambda e: (not e.all_day, _instant(e.start, zone), e.title, e.uid))
    notes = list(reader.notes.values())
    if not whole:
        notes.append("The calendar file is cut short, so events may be missing.")
    people = any("ATTENDEE" in record.lines for record in records)
    return Calendar(tuple(events), tuple(notes), _exported(records, zone), people)


class _Reader:
    def __init__(self, first: datetime, last: datetime, zone: tzinfo, mine: set[str]) -> None:
        self.first, self.last, self.zone, self.mine = first, last, zone, mine
        self.notes: dict[Record, str] = {}

    def events(self, group: list[Record]) -> Iterator[Event]:
        """The events of the records that share a UID."""
        if not any(may_touch(record, self.first, self.last) for record in group):
            return
        for record in (record for record in group if not record.complete):
            with self._skipping(record, private=True):  # Its CLASS line may be what is missing.
                raise UnreadableError("its record is cut short")
        for master, changes in _current_versions(group):
            if master and master.cancelled:
                continue
            private = bool(master and master.private)
            for occurrence in self._occurrences(master, changes, private):
                with self._skipping(occurrence.timing.record, private):
                    yield from self._shown(occurrence, master, private)

    def _occurrences(
        self, master: Record | None, changes: list[Record], private: bool
    ) -> list[Occurrence]:
        timings: dict[Record, Timing] = {}
        for record in filter(None, [master, *changes]):
            with self._skipping(record, private):
                timings[record] = read_timing(record, self.zone)
        series = timings.get(master) if master else None
        moved: dict[date, Timing | None] = {}
        for record in changes:
            if basis := series or timings.get(record):
                with self._skipping(record, private):
                    moved[original_start(record, basis)] = timings.get(record)
        if series:
            with self._skipping(series.record, private):
                return expand(series, moved, self.first - 3 * DAY, self.last + 3 * DAY)
        return [Occurrence(t, original, t.start, t.end) for original, t in moved.items() if t]

    @contextmanager
    def _skipping(self, record: Record, private: bool) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            # A library's message could quote a private line.
            why = error if isinstance(error, UnreadableError) else "its times could not be read"
            if may_touch(record, self.first, self.last) and not self._hidden(record):
                self.notes.setdefault(record, f"{_label(record, private)} was skipped: {why}.")

    def _shown(self, found: Occurrence, master: Record | None, private: bool) -> Iterator[Event]:
        record, unknown = found.timing.record, found.timing.undefined_zone
        start, end = _instant(found.start, self.zone), _instant(found.end, self.zone)
        doubt = 2 * MAX_UTC_OFFSET if unknown else timedelta()
        if end < self.first - doubt or start >= self.last + doubt or self._hidden(record):
            return
        if unknown:
            self.notes[record] = (
                f"{_label(record, private)} may be at the wrong time or day: the file does not "
                f'define its time zone "{unknown}", so it was read as {found.timing.home} time.'
            )
        if start < self.last and (end > self.first or start == self.first):
            yield self._event(found, master, private or record.private)

    def _hidden(self, record: Record) -> bool:
        guests = _guests(record) if self.mine else ()
        replies = {params.get("PARTSTAT") for who, params in guests if who.email in self.mine}
        return record.cancelled or ("DECLINED" in replies and "ACCEPTED" not in replies)

    def _event(self, found: Occurrence, master: Record | None, private: bool) -> Event:
        record = found.timing.record
        # Outlook leaves the title out of a moved instance when it has not changed.
        title = record.text("SUMMARY") or (master and master.text("SUMMARY")) or "(no title)"
        busy = record.token("X-MICROSOFT-CDO-BUSYSTATUS")
        return Event(
            uid=f"{record.uid}/{found.original.isoformat()}",
            title="personal appointment" if private else title,
            start=_local(found.start, self.zone),
            end=_local(found.end, self.zone),
            people=() if private else _people(record, self.mine),
            location="" if private else record.text("LOCATION"),
            private=private,
            free=record.token("TRANSP") == "TRANSPARENT" or busy == "FREE",
        )


def _current_versions(group: list[Record]) -> list[tuple[Record | None, list[Record]]]:
    """For the records of one UID: the newest series, and its changed instances oldest first."""
    whole = sorted((r for r in group if r.complete), key=lambda record: record.revision)
    changes = [record for record in whole if record.token("RECURRENCE-ID")]
    masters = [record for record in whole if not record.token("RECURRENCE-ID")]
    # Some programs reuse a UID: records that nothing orders are separate events.
    newest = {r.token("DTSTART"): r for r in masters if r.revision == masters[-1].revision}
    if not newest:
        return [(None, changes)]
    main, *others = newest.values()
    return [(main, changes), *((other, []) for other in others)]


def _label(record: Record, private: bool) -> str:
    title = "" if private or record.private else record.text("SUMMARY")
    day = re.match(r"(\d{4})(\d\d)(\d\d)", record.token("DTSTART"))
    name = f'The event "{title}"' if title else "An event"
    return f"{name} starting {'-'.join(day.groups())}" if day else name


def _guests(record: Record) -> Iterator[tuple[Attendee, dict[str, str]]]:
    for line in [*record.lines.get("ORGANIZER", ()), *record.lines.get("ATTENDEE", ())]:
        params, value = split_line(line)
        addresses = [value.lower().removeprefix("mailto:").strip(), params.get("EMAIL", "").lower()]
        email = next((address for address in addresses if "@" in address), "")
        name = _given_name_first(params.get("CN", "").strip("'\" "))
        yield Attendee(name or email, email), {k: v.upper() for k, v in params.items()}


def _given_name_first(name: str) -> str:
    match = _SURNAME_FIRST.fullmatch(name)
    if not match or _SUFFIX.fullmatch(match[2]):
        return name
    return f"{match[2]} {match[1].strip()}{match[3] or ''}"


def _people(record: Record, mine: set[str]) -> tuple[Attendee, ...]:
    people: dict[str, Attendee] = {}
    absent = {"", *mine}
    for who, params in _guests(record):
        key = who.email or who.name
        # Google gives rooms and shared calendars addresses of their own.
        thing = params.get("CUTYPE") in ("ROOM", "RESOURCE") or key.endswith(".calendar.google.com")
        if thing or params.get("PARTSTAT") == "DECLINED":
            absent.add(key)
        if key not in people or people[key].name == who.email:
            people[key] = who
    return tuple(who for key, who in people.items() if key not in absent)


def _exported(records: list[Record], zone: tzinfo) -> date | None:
    stamps = (stamp for record in records for stamp in record.revision[1:])
    newest = max((stamp for stamp in stamps if FIRST_DAY < stamp.date() < LAST_DAY), default=None)
    return newest.replace(tzinfo=UTC).astimezone(zone).date() if newest else None


def _instant(value: date, zone: tzinfo) -> datetime:
    aware = value if isinstance(value, datetime) else datetime.combine(value, time(), zone)
    return aware.astimezone(UTC)


def _local(value: date, zone: tzinfo) -> date:
    # By way of UTC, so that a time the clocks skipped becomes one that exists.
    return value.astimezone(UTC).astimezone(zone) if isinstance(value, datetime) else value
