"""Read the staleness thresholds that the original convention keeps in `_context-registry.md`."""

from collections.abc import Iterator
from typing import NamedTuple

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import plain, words

REGISTRY = "system/_context-registry.md"

# The `stale_days` entry for a row, by the first of these words that its subject has.
_SUBJECTS = ("transcript", "project", "index", "context")
_PERIOD = lazy_pattern(r"(?i)\b([1-9][0-9]{0,2})\+? *(day|week|month)s?\b")
_DAYS = {"day": 1, "week": 7, "month": 30}


class Threshold(NamedTuple):
    """Holds one row of the table. `name` is "" for a row that no setting can express."""

    subject: str
    name: str
    days: int


def thresholds_in(note: Note) -> Iterator[Threshold]:
    """Yield the rows that give a period. Only the first row for each kind of note has a name."""
    unused = set(_SUBJECTS)
    for number in sorted(note.table_lines):
        titles = " ".join(words(section.title) for section in note.sections_around(number))
        subject, _, rest = note.lines[number].strip(" |").partition("|")
        period = _PERIOD.search(rest)
        if not period or not ("stale" in titles or "threshold" in titles):
            continue
        name = next((name for name in _SUBJECTS if name in subject.lower()), "")
        days = int(period[1]) * _DAYS[period[2].lower()]
        yield Threshold(plain(subject), name if name in unused else "", days)
        unused.discard(name)
