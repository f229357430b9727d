"""The entries of a domain's log."""

from dataclasses import dataclass
from datetime import date

from contextos_vault.notes.dates import date_value
from contextos_vault.notes.note import Note, Section
from contextos_vault.notes.text import plain

ENTRY_LEVEL = 2


@dataclass(frozen=True)
class Entry:
    day: date | None
    section: Section


def log_entries(note: Note) -> list[Entry]:
    sections = (section for section in note.sections if section.level == ENTRY_LEVEL)
    return [Entry(entry_date(section), section) for section in sections]


def entry_date(section: Section) -> date | None:
    return date_value(plain(section.title).removeprefix("["))
