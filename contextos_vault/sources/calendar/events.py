"""Turn calendar records into the events of a range of days, with their people and text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from contextos_vault.markdown.text import words
from contextos_vault.sources.calendar.records import (
    DAY,
    MAX_UTC_OFFSET,
    EventRecord,
    may_overlap,
    split_line,
)
from contextos_vault.sources.calendar.times import (
    BadTimingError,
    EventTiming,
    Occurrence,
    expand_series,
    original_start,
    read_timing,
)
from contextos_vault.sources.html_text import html_to_text
from contextos_vault.sources.items import (
    Contact,
    Reading,
    ReadRequest,
    SourceItem,
    given_name_first,
)

# Days outside these are not searched: arithmetic near the ends of `date` overflows.
FIRST_DAY = date(1000, 1, 1)
LAST_DAY = date(9000, 1, 1)

_NAME_AND_PARAMETERS = re.compile(r'(?:[^:"]|"[^"]*")*+:')
# Tags are listed by name, since Outlook's plain text has <https://…> and <mira@example.com> in it.
_TAG = re.compile(r"(?i)</?(?:a|b|i|u|p|br|strong|span|div|[ou]l|table|html|html-blob)[\s/>]")


class _EventFinder:
    """Finds the occurrences in the window, and reports the records that cannot be used."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.request = reading.request
        self.zone = reading.request.zone
        self.first = _utc_time(min(max(self.request.since, FIRST_DAY), LAST_DAY), self.zone)
        self.last = _utc_time(min(max(self.request.until, FIRST_DAY), LAST_DAY) + DAY, self.zone)
        self._skipped: set[EventRecord] = set()

    def events(self, group: list[EventRecord]) -> Iterator[SourceItem]:
        """Yield the events of the records that share a UID."""
        if not any(may_overlap(record, self.first, self.last) for record in group):
            return
        for record in group:
            if not record.complete:  # Taken for private, as its CLASS line may be what is missing.
                self._skip(record, "its record is cut short", private=True)
        private = is_private_series(group)
        for master, changes in _current_versions(group):
            if master and master.cancelled:
                continue
            for occurrence in self._occurrences(master, changes, private):
                with self._skip_on_error(occurrence.timing.record, private):
                    yield from self._visible_event(occurrence, master, private)

    def _occurrences(
        self, master: EventRecord | None, changes: list[EventRecord], private: bool
    ) -> list[Occurrence]:
        """Return a series' occurrences near the window, with its changed instances applied."""
        timings: dict[EventRecord, EventTiming] = {}
        for record in filter(None, [master, *changes]):
            with self._skip_on_error(record, private):
                timings[record] = read_timing(record, self.zone)
        series = timings.get(master) if master else None
        moved: dict[date, EventTiming | None] = {}
        for record in changes:
            if basis := series or timings.get(record):
                with self._skip_on_error(record, private):
                    moved[original_start(record, basis)] = timings.get(record)
        if series:
            with self._skip_on_error(series.record, private):
                return expand_series(series, moved, self.first - 3 * DAY, self.last + 3 * DAY)
        return [
            Occurrence(timing, original, timing.start, timing.end)
            for original, timing in moved.items()
            if timing
        ]

    @contextmanager
    def _skip_on_error(self, record: EventRecord, private: bool) -> Iterator[None]:
        """Report the record as skipped if the block fails on its times, and carry on."""
        try:
            yield
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            # A third-party message could quote a private line.
            why = str(error) if isinstance(error, BadTimingError) else "its times could not be read"
            self._skip(record, why, private)

    def _skip(self, record: EventRecord, why: str, private: bool) -> None:
        """Report a record as skipped, once, unless it would not have been shown anyway."""
        matters = may_overlap(record, self.first, self.last) and not self._is_hidden(record)
        if matters and record not in self._skipped:
            self._skipped.add(record)
            self.reading.skip(f"{_label(record, private)} was skipped: {why}.")

    def _visible_event(
        self, occurrence: Occurrence, master: EventRecord | None, private: bool
    ) -> Iterator[SourceItem]:
        """Yield the occurrence as an item if it is in the window. Warn of an undefined zone."""
        record = occurrence.timing.record
        undefined_zone = occurrence.timing.undefined_zone
        start, end = _utc_time(occurrence.start, self.zone), _utc_time(occurrence.end, self.zone)
        margin = 2 * MAX_UTC_OFFSET if undefined_zone else timedelta()
        if end < self.first - margin or start >= self.last + margin or self._is_hidden(record):
            return
        if undefined_zone:
            self.reading.note(
                f"{_label(record, private)} may be at the wrong time or day: the file does not "
                f'define its time zone "{undefined_zone}", '
                f"so it was read as {occurrence.timing.home} time."
            )
        if start < self.last and (end > self.first or start == self.first):
            yield self._event_item(occurrence, master, private or record.private)

    def _is_hidden(self, record: EventRecord) -> bool:
        return record.cancelled or is_declined(record, self.request)

    def _event_item(
        self, occurrence: Occurrence, master: EventRecord | None, private: bool
    ) -> SourceItem:
        """Return an occurrence as an item. A private one keeps nothing but its times."""
        record = occurrence.timing.record
        # Outlook leaves the title out of a moved instance when it has not changed.
        title = record.text("SUMMARY") or (master and master.text("SUMMARY")) or "(no title)"
        busy = record.token("X-MICROSOFT-CDO-BUSYSTATUS")
        return SourceItem(
            kind="event",
            title="personal appointment" if private else title,
            start=_local_time(occurrence.start, self.zone),
            end=_local_time(occurrence.end, self.zone),  # exclusive
            people=() if private else attendees(record, self.request),
            text="" if private else description(record),
            id=f"{record.uid}/{occurrence.original.isoformat()}",
            details={
                "private": private,
                "free": record.token("TRANSP") == "TRANSPARENT" or busy == "FREE",
                "location": "" if private else record.text("LOCATION"),
                "lists_people": record.header.lists_people,
            },
        )


def add_events(records: list[EventRecord], reading: Reading) -> None:
    """Add the events of the requested days, without those cancelled or declined.

    Of an event that is in several files, the newest version counts.
    """
    by_uid: dict[str, list[EventRecord]] = {}
    for record in records:
        by_uid.setdefault(record.uid, []).append(record)
    finder = _EventFinder(reading)
    first_seen_in: dict[object, str] = {}
    for group in by_uid.values():
        file = group[0].header.file
        for event in finder.events(group):
            if first_seen_in.setdefault(event.duplicate_key, file) == file:
                reading.items.append(event)
    reading.items.sort(key=lambda event: (event.title, event.id))  # for those that start together


def is_declined(record: EventRecord, request: ReadRequest) -> bool:
    """Return whether the user declined the event, and accepted it under no other address."""
    mine = request.my_addresses
    if not mine:
        return False
    replies = {params.get("PARTSTAT") for person, params in _guests(record) if person.email in mine}
    return "DECLINED" in replies and "ACCEPTED" not in replies


def attendees(record: EventRecord, request: ReadRequest) -> tuple[Contact, ...]:
    """Return the organiser and then the guests, but not the user, rooms or those who declined."""
    people: dict[str, Contact] = {}
    excluded = {"", *request.my_addresses}
    my_name = words(request.my_name)
    for person, params in _guests(record):
        key = person.email or person.name
        is_resource = params.get("CUTYPE") in ("ROOM", "RESOURCE")
        # Google gives rooms and shared calendars addresses of their own.
        is_calendar = key.endswith(".calendar.google.com")
        is_me = bool(my_name) and words(person.name) == my_name
        if is_resource or is_calendar or is_me or params.get("PARTSTAT") == "DECLINED":
            excluded.add(key)
        if key not in people or people[key].name == person.email:
            people[key] = person
    return tuple(person for key, person in people.items() if key not in excluded)


def description(record: EventRecord) -> str:
    """Return an event's description as plain text. Google writes it in HTML."""
    line = record.lines.get("DESCRIPTION", [""])[0]
    start = _NAME_AND_PARAMETERS.match(line)
    escaped = line[start.end() :] if start else line.partition(":")[2]
    text = re.sub(r"\\([nN,;\\])", lambda m: "\n" if m[1] in "nN" else m[1], escaped)
    if _TAG.search(text):
        text = html_to_text(text.replace("\n", "<br>"))
    return text.strip()


def is_private_series(group: list[EventRecord]) -> bool:
    """Return whether any copy of a series is marked private. Another copy may lack the mark."""
    return any(record.private and not record.token("RECURRENCE-ID") for record in group)


def _guests(record: EventRecord) -> Iterator[tuple[Contact, dict[str, str]]]:
    """Yield the organiser and each guest, with the parameters of their line in upper case."""
    for line in [*record.lines.get("ORGANIZER", ()), *record.lines.get("ATTENDEE", ())]:
        params, value = split_line(line)
        addresses = [value.lower().removeprefix("mailto:").strip(), params.get("EMAIL", "").lower()]
        email = next((address for address in addresses if "@" in address), "")
        name = given_name_first(params.get("CN", "").strip("'\" "))
        yield Contact(name or email, email), {k: v.upper() for k, v in params.items()}


def _current_versions(
    group: list[EventRecord],
) -> list[tuple[EventRecord | None, list[EventRecord]]]:
    """Return the newest version of a UID's series, paired with its changes, oldest first."""
    complete = sorted(
        (record for record in group if record.complete), key=lambda record: record.revision
    )
    changes = [record for record in complete if record.token("RECURRENCE-ID")]
    masters = [record for record in complete if not record.token("RECURRENCE-ID")]
    # Some programs reuse a UID: records that nothing orders are separate events.
    newest = {
        record.token("DTSTART"): record
        for record in masters
        if record.revision == masters[-1].revision
    }
    if not newest:
        return [(None, changes)]
    main, *others = newest.values()
    return [(main, changes), *((other, []) for other in others)]


def _label(record: EventRecord, private: bool) -> str:
    """Return words that name an event in a message, without its title if it is private."""
    title = "" if private or record.private else record.text("SUMMARY")
    day = re.match(r"(\d{4})(\d\d)(\d\d)", record.token("DTSTART"))
    name = f'The event "{title}"' if title else "An event"
    return f"{name} starting {'-'.join(day.groups())}" if day else name


def _utc_time(value: date, zone: tzinfo) -> datetime:
    """Return a time in UTC. A date stands for its midnight in `zone`."""
    aware = value if isinstance(value, datetime) else datetime.combine(value, time(), zone)
    return aware.astimezone(UTC)


def _local_time(value: date, zone: tzinfo) -> date:
    # By way of UTC, so that a time the clocks skipped becomes one that exists.
    return value.astimezone(UTC).astimezone(zone) if isinstance(value, datetime) else value
