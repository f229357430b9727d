"""Read the entries of a domain's log."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.outline import Heading, outline
from contextos_vault.markdown.text import plain

ENTRY_LEVEL = 2
MOVED_LABEL = "moved from the context"
REVIEW_LABEL = "review"
DASHBOARD_LABEL = "dashboard corrected from the context"
LABEL_OPENINGS = (f"*{MOVED_LABEL.capitalize()}", "Stood under")


@dataclass(frozen=True)
class LogEntry:
    """Holds one `##` section of a log, and the date in its heading if it has one."""

    day: date | None
    section: Section


def log_entries(note: Note) -> list[LogEntry]:
    """Return the entries of a log, in the note's order."""
    sections = (section for section in note.sections if section.level == ENTRY_LEVEL)
    return [LogEntry(entry_date(section), section) for section in sections]


def entry_headings(note: Note) -> list[tuple[date | None, Heading]]:
    """Return the day and heading of each entry, which is faster than parsing the log."""
    return [(day_in_title(h.title), h) for h in outline(note) if h.level == ENTRY_LEVEL]


def is_housekeeping(entry: Section) -> bool:
    """Return whether a review or a dashboard's correction wrote this entry, which is no news."""
    return any(f"— {label}" in entry.title for label in (REVIEW_LABEL, DASHBOARD_LABEL))


def is_moved_history(log: Note, entry: Section) -> bool:
    """Return whether distillation moved this entry here from the context."""
    return MOVED_LABEL in entry.title or bool(label_lines(log, entry))


def label_lines(log: Note, entry: Section) -> set[int]:
    """Return the line, if there is one, that says where a moved entry came from."""
    first = next((n for n in range(entry.body, entry.end) if log.lines[n].strip()), None)
    return {first} if first is not None and log.lines[first].startswith(LABEL_OPENINGS) else set()


def entry_date(section: Section) -> date | None:
    """Return the date that opens a section's heading, if any."""
    return day_in_title(section.title)


@lru_cache(maxsize=10_000)
def day_in_title(title: str) -> date | None:
    """Return the date that opens a heading's text, if any."""
    return date_value(plain(title).removeprefix("["))
