"""The entries of a domain's log."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from contextos_vault.notes.dates import date_value
from contextos_vault.notes.note import Note, Section
from contextos_vault.notes.text import plain
from contextos_vault.vault.outline import Heading, outline

ENTRY_LEVEL = 2


@dataclass(frozen=True)
class Entry:
    day: date | None
    section: Section


def log_entries(note: Note) -> list[Entry]:
    sections = (section for section in note.sections if section.level == ENTRY_LEVEL)
    return [Entry(entry_date(section), section) for section in sections]


def entry_headings(note: Note) -> list[tuple[date | None, Heading]]:
    """As `log_entries`, for whoever needs no blocks."""
    return [(day_in_title(h.title), h) for h in outline(note) if h.level == ENTRY_LEVEL]


def entry_date(section: Section) -> date | None:
    return day_in_title(section.title)


@lru_cache(maxsize=10_000)
def day_in_title(title: str) -> date | None:
    return date_value(plain(title).removeprefix("["))
