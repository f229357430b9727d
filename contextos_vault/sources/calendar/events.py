"""Turns calendar records into the events of a range of days."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from contextos_vault.markdown.text import words
from contextos_vault.sources.calendar.records import (
    DAY,
    MAX_UTC_OFFSET,
    EventRecord,
    may_touch,
    split_line,
)
from contextos_vault.sources.calendar.times import (
    BadTimingError,
    Occurrence,
    Timing,
    expand,
    original_start,
    read_timing,
)
from contextos_vault.sources.html_text import html_to_text
from contextos_vault.sources.items import Contact, Item, Reading, Request, given_name_first

# Days outside these are not searched: arithmetic near the ends of `date` overflows.
FIRST_DAY, LAST_DAY = date(1000, 1, 1), date(9000, 1, 1)

_NAME_AND_PARAMETERS = re.compile(r'(?:[^:"]|"[^"]*")*+:')
# By name, since Outlook's plain text has <https://…> and <mira@example.com> in it.
_TAG = re.compile(r"(?i)</?(?:a|b|i|u|p|br|strong|span|div|[ou]l|table|html|html-blob)[\s/>]")


def is_declined(record: EventRecord, request: Request) -> bool:
    mine = _addresses(request)
    guests = _guests(record) if mine else ()
    replies = {params.get("PARTSTAT") for who, params in guests if who.email in mine}
    return "DECLINED" in replies and "ACCEPTED" not in replies


def people_at(record: EventRecord, request: Request) -> tuple[Contact, ...]:
    """The organiser first. Not the user, rooms, or those who declined."""
    people: dict[str, Contact] = {}
    absent, me = {"", *_addresses(request)}, words(request.my_name)
    for who, params in _guests(record):
        key = who.email or who.name
        # Google gives rooms and shared calendars addresses of their own.
        thing = params.get("CUTYPE") in ("ROOM", "RESOURCE") or key.endswith(".calendar.google.com")
        if thing or params.get("PARTSTAT") == "DECLINED" or (me and words(who.name) == me):
            absent.add(key)
        if key not in people or people[key].name == who.email:
            people[key] = who
    return tuple(who for key, who in people.items() if key not in absent)


def description(record: EventRecord) -> str:
    """As plain text. Google writes HTML."""
    line = record.lines.get("DESCRIPTION", [""])[0]
    start = _NAME_AND_PARAMETERS.match(line)
    escaped = line[start.end() :] if start else line.partition(":")[2]
    text = re.sub(r"\\([nN,;\\])", lambda m: "\n" if m[1] in "nN" else m[1], escaped)
    if _TAG.search(text):
        text = html_to_text(text.replace("\n", "<br>"))
    return text.strip()


def _addresses(request: Request) -> set[str]:
    return {email.strip().lower() for email in request.my_emails} - {""}


def _guests(record: EventRecord) -> Iterator[tuple[Contact, dict[str, str]]]:
    for line in [*record.lines.get("ORGANIZER", ()), *record.lines.get("ATTENDEE", ())]:
        params, value = split_line(line)
        addresses = [value.lower().removeprefix("mailto:").strip(), params.get("EMAIL", "").lower()]
        email = next((address for address in addresses if "@" in address), "")
        name = given_name_first(params.get("CN", "").strip("'\" "))
        yield Contact(name or email, email), {k: v.upper() for k, v in params.items()}


def add_events(records: list[EventRecord], reading: Reading) -> None:
    """Less those cancelled or declined. Of an event in several files, the newest version counts."""
    by_uid: dict[str, list[EventRecord]] = {}
    for record in records:
        by_uid.setdefault(record.uid, []).append(record)
    finder = _Finder(reading)
    first_seen_in: dict[object, str] = {}
    for group in by_uid.values():
        file = group[0].header.file
        for event in finder.events(group):
            if first_seen_in.setdefault(event.likeness, file) == file:
                reading.items.append(event)
    reading.items.sort(key=lambda event: (event.title, event.id))  # for those that start together


def is_private_series(group: list[EventRecord]) -> bool:
    """In any copy: another calendar's copy of the event may lack the mark."""
    return any(record.private and not record.token("RECURRENCE-ID") for record in group)


class _Finder:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.request, self.zone = reading, reading.request, reading.request.zone
        self.first = _instant(min(max(self.request.since, FIRST_DAY), LAST_DAY), self.zone)
        self.last = _instant(min(max(self.request.until, FIRST_DAY), LAST_DAY) + DAY, self.zone)
        self._skipped: set[EventRecord] = set()

    def events(self, group: list[EventRecord]) -> Iterator[Item]:
        """The events of the records that share a UID."""
        if not any(may_touch(record, self.first, self.last) for record in group):
            return
        for record in (record for record in group if not record.complete):
            with self._skipping(record, private=True):  # Its CLASS line may be what is missing.
                raise BadTimingError("its record is cut short")
        private = is_private_series(group)
        for master, changes in _current_versions(group):
            if master and master.cancelled:
                continue
            for occurrence in self._occurrences(master, changes, private):
                with self._skipping(occurrence.timing.record, private):
                    yield from self._shown(occurrence, master, private)

    def _occurrences(
        self, master: EventRecord | None, changes: list[EventRecord], private: bool
    ) -> list[Occurrence]:
        timings: dict[EventRecord, Timing] = {}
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
    def _skipping(self, record: EventRecord, private: bool) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            # A library's message could quote a private line.
            why = error if isinstance(error, BadTimingError) else "its times could not be read"
            matters = may_touch(record, self.first, self.last) and not self._hidden(record)
            if matters and record not in self._skipped:
                self._skipped.add(record)
                self.reading.skip(f"{_label(record, private)} was skipped: {why}.")

    def _shown(
        self, found: Occurrence, master: EventRecord | None, private: bool
    ) -> Iterator[Item]:
        record, unknown = found.timing.record, found.timing.undefined_zone
        start, end = _instant(found.start, self.zone), _instant(found.end, self.zone)
        doubt = 2 * MAX_UTC_OFFSET if unknown else timedelta()
        if end < self.first - doubt or start >= self.last + doubt or self._hidden(record):
            return
        if unknown:
            self.reading.note(
                f"{_label(record, private)} may be at the wrong time or day: the file does not "
                f'define its time zone "{unknown}", so it was read as {found.timing.home} time.'
            )
        if start < self.last and (end > self.first or start == self.first):
            yield self._event(found, master, private or record.private)

    def _hidden(self, record: EventRecord) -> bool:
        return record.cancelled or is_declined(record, self.request)

    def _event(self, found: Occurrence, master: EventRecord | None, private: bool) -> Item:
        record = found.timing.record
        # Outlook leaves the title out of a moved instance when it has not changed.
        title = record.text("SUMMARY") or (master and master.text("SUMMARY")) or "(no title)"
        busy = record.token("X-MICROSOFT-CDO-BUSYSTATUS")
        return Item(
            kind="event",
            title="personal appointment" if private else title,
            start=_local(found.start, self.zone),
            end=_local(found.end, self.zone),  # exclusive
            people=() if private else people_at(record, self.request),
            text="" if private else description(record),
            id=f"{record.uid}/{found.original.isoformat()}",
            details={
                "private": private,
                "free": record.token("TRANSP") == "TRANSPARENT" or busy == "FREE",
                "location": "" if private else record.text("LOCATION"),
                "lists_people": record.header.lists_people,
            },
        )


def _current_versions(
    group: list[EventRecord],
) -> list[tuple[EventRecord | None, list[EventRecord]]]:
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


def _label(record: EventRecord, private: bool) -> str:
    title = "" if private or record.private else record.text("SUMMARY")
    day = re.match(r"(\d{4})(\d\d)(\d\d)", record.token("DTSTART"))
    name = f'The event "{title}"' if title else "An event"
    return f"{name} starting {'-'.join(day.groups())}" if day else name


def _instant(value: date, zone: tzinfo) -> datetime:
    aware = value if isinstance(value, datetime) else datetime.combine(value, time(), zone)
    return aware.astimezone(UTC)


def _local(value: date, zone: tzinfo) -> date:
    # By way of UTC, so that a time the clocks skipped becomes one that exists.
    return value.astimezone(UTC).astimezone(zone) if isinstance(value, datetime) else value
