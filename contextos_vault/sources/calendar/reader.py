"""Calendars: an .ics file, or a folder or zip of them."""

from datetime import UTC

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.sources.calendar.events import FIRST_DAY, LAST_DAY, add_events
from contextos_vault.sources.calendar.records import (
    EventRecord,
    opens_a_calendar,
    require_size,
    split_records,
)
from contextos_vault.sources.export import READ_ERRORS, Export, Member
from contextos_vault.sources.items import Reading

_ENDINGS = (".ics", ".ical", ".icalendar")


def detect(export: Export) -> str | None:
    return "ics" if any(map(_is_calendar, _candidates(export))) else None


def read(export: Export, reading: Reading) -> None:
    members = _candidates(export)
    require_size(sum(member.size for member in members))
    records: list[EventRecord] = []
    for member in members:
        try:
            with member.open() as stream:
                records += records_in(stream.read(member.size), member.name, reading)
        except InputError as error:
            reading.skip(error.message)
        except READ_ERRORS:
            reading.skip(f"{member.name} is damaged or may not be read. Export it again.")
    if others := len(export.members) - len(members):
        reading.note(f"Not read, being no .ics: {counted(others, 'file')}.")
    add_events(records, reading)


def records_in(data: bytes, name: str, reading: Reading) -> list[EventRecord]:
    records, whole = split_records(data, name, reading)
    if not whole:
        reading.skip(f"{name} is cut short, so events may be missing. Export it again.")
    for stamp in {stamp for record in records for stamp in record.revision[1:]}:
        if FIRST_DAY < stamp.date() < LAST_DAY:
            reading.saw(stamp.replace(tzinfo=UTC))
    return records


def _candidates(export: Export) -> list[Member]:
    """Among many files, by name: opening each one of a Maildir would take too long."""
    alone = len(export.members) == 1
    return [member for member in export.members if alone or _is_named_so(member)]


def _is_named_so(member: Member) -> bool:
    return member.name.lower().endswith(_ENDINGS)


def _is_calendar(member: Member) -> bool:
    head = member.head()
    has_preamble = _is_named_so(member) and b"\nBEGIN:VCALENDAR" in head
    return has_preamble or opens_a_calendar(head)
