"""Read calendars: an .ics file, or a folder or zip of them."""

from datetime import UTC

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.sources.calendar.events import FIRST_DAY, LAST_DAY, add_events
from contextos_vault.sources.calendar.records import (
    EventRecord,
    require_size,
    split_records,
    starts_as_calendar,
)
from contextos_vault.sources.export import READ_ERRORS, Export, ExportFile
from contextos_vault.sources.items import Reading

_EXTENSIONS = (".ics", ".ical", ".icalendar")


def detect(export: Export) -> str | None:
    """Return "ics" if any file of the export is a calendar."""
    return "ics" if any(map(_is_calendar, _candidates(export))) else None


def read(export: Export, reading: Reading) -> None:
    """Add the events of the requested days, from all the calendar files together."""
    members = _candidates(export)
    require_size(sum(member.size for member in members))
    records: list[EventRecord] = []
    for member in members:
        try:
            with member.open() as stream:
                records += read_records(stream.read(member.size), member.name, reading)
        except InputError as error:
            reading.skip(error.message)
        except READ_ERRORS:
            reading.skip(f"{member.name} is damaged or may not be read. Export it again.")
    if others := len(export.members) - len(members):
        reading.note(f"Not read, being no .ics: {counted(others, 'file')}.")
    add_events(records, reading)


def read_records(data: bytes, name: str, reading: Reading) -> list[EventRecord]:
    """Return a file's event records, and tell `reading` its age and if it is cut short."""
    records, is_complete = split_records(data, name, reading)
    if not is_complete:
        reading.skip(f"{name} is cut short, so events may be missing. Export it again.")
    for modified in {modified for record in records for modified in record.revision[1:]}:
        if FIRST_DAY < modified.date() < LAST_DAY:
            reading.update_newest(modified.replace(tzinfo=UTC))
    return records


def _candidates(export: Export) -> list[ExportFile]:
    """Return the only file, or those named as calendars: opening all would take too long."""
    alone = len(export.members) == 1
    return [member for member in export.members if alone or _has_calendar_extension(member)]


def _has_calendar_extension(member: ExportFile) -> bool:
    return member.name.lower().endswith(_EXTENSIONS)


def _is_calendar(member: ExportFile) -> bool:
    head = member.head()
    has_preamble = _has_calendar_extension(member) and b"\nBEGIN:VCALENDAR" in head
    return has_preamble or starts_as_calendar(head)
