"""Tell whether work was done, even where the note that shows it is private.

A private week that was closed is still closed. So that nothing private gets out, each function
here returns only a boolean or a date, and never a note or its text.
"""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from contextos_vault.editing.meetings import transcript_links
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.journals import FULL_REPORT, is_closed, was_closed_late
from contextos_vault.vault.content.logs import MOVED_LABEL, is_housekeeping, log_entries
from contextos_vault.vault.content.meetings import is_prepared
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.generated import generated_lines, lines_of_block
from contextos_vault.vault.snapshot import Snapshot

_SESSION_HEADING = re.compile(r"session\W+([0-2]?[0-9]):([0-5][0-9])", re.I)
# A chat that is wrapped from inside goes on for a few more words.
_WRAP_MARGIN = timedelta(minutes=30)


def is_week_closed(snapshot: Snapshot, path: str) -> bool:
    """Return whether the weekly journal at `path` exists and shows that its week was closed."""
    note = snapshot.note_including_private(path)
    return note is not None and is_closed(snapshot, note)


def was_week_closed_late(snapshot: Snapshot, path: str) -> bool:
    """Return whether the weekly journal's report was written after its week was over."""
    note = snapshot.note_including_private(path)
    return note is not None and was_closed_late(note)


def has_distillation_report(snapshot: Snapshot, path: str) -> bool:
    """Return whether the weekly journal has a report on every domain."""
    return bool(lines_of_block(snapshot.note_including_private(path), FULL_REPORT))


def has_ritual_block(snapshot: Snapshot, path: str, ritual: str) -> bool:
    """Return whether a ritual has written its block into the journal at `path`."""
    name = "briefing" if ritual == "morning" else f"ritual-{ritual}"
    return bool(lines_of_block(snapshot.note_including_private(path), name))


def is_section_written(snapshot: Snapshot, path: str, kind: str, template: str) -> bool:
    """Return whether a journal's section of that kind holds more than its template's hints."""
    note = snapshot.note_including_private(path)
    section = snapshot.settings.vocabulary.find(note, kind) if note else None
    if note is None or section is None:
        return False
    hints = unwritten_lines(snapshot, note, template) - generated_lines(note)
    return any(words(note.lines[number]) for number in section.lines[1:] if number not in hints)


def is_meeting_prepared(snapshot: Snapshot, path: str) -> bool:
    """Return whether anybody has written in the meeting's note."""
    note = snapshot.note_including_private(path)
    return note is not None and is_prepared(snapshot, note)


def has_transcript(snapshot: Snapshot, path: str) -> bool:
    """Return whether the meeting's note links to a transcript."""
    note = snapshot.note_including_private(path)
    return note is not None and bool(transcript_links(snapshot, note))


def has_session_covering(snapshot: Snapshot, path: str, chat_end: datetime) -> bool:
    """Return whether the journal has a "Session" heading from about that time of day, or later."""
    note = snapshot.note_including_private(path)
    if note is None:
        return False
    earliest = timedelta(hours=chat_end.hour, minutes=chat_end.minute) - _WRAP_MARGIN
    for section in note.sections:
        match = _SESSION_HEADING.match(section.title)
        if match and timedelta(hours=int(match[1]), minutes=int(match[2])) >= earliest:
            return True
    return False


def cites_chat(snapshot: Snapshot, path: str, chat_code: str) -> bool:
    """Return whether the journal has the code that is written when a chat is caught up on."""
    note = snapshot.note_including_private(path)
    return note is not None and chat_code in note.text


def last_written(snapshot: Snapshot, paths: Iterable[str]) -> date | None:
    """Return the last day, up to today, on which one of these contexts or logs gained anything."""
    days: list[date | None] = []
    for path in paths:
        if note := snapshot.note_including_private(path):
            days.append(note.properties.date("updated"))
            # The entries that the end of the week writes about itself are no news.
            days += [
                entry.day
                for entry in log_entries(note)
                if not is_housekeeping(entry.section) and MOVED_LABEL not in entry.section.title
            ]
    return max((day for day in days if day and day <= snapshot.today), default=None)
