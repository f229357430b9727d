"""Check that a log's entries are dated, in order, and unchanged after their day."""

from collections.abc import Iterator
from itertools import pairwise

from contextos_vault.hints import Hint
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.logs import ENTRY_LEVEL, entry_date, log_entries
from contextos_vault.vault.content.seals import (
    broken_seals,
    finished_entries,
    stored_seals,
    unmatched_seals,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Severity, Violation, note_rule


@note_rule("log-undated-entry", Severity.ERROR, Kind.LOG)
def log_undated_entry(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A `##` heading in a log does not open with a date, or a dated heading is not a `##`."""
    for number, line in enumerate(note.visible):
        if line.startswith("##\u00a0"):  # a no-break space
            yield Violation(note.path, number, "This is no heading: retype the space after `##`.")
    for section in note.sections:
        if entry_date(section) and all(outer.level != ENTRY_LEVEL for outer in section.lineage):
            message = "This is not read as an entry. Give its heading exactly two marks: `##`."
            yield Violation(note.path, section.start, message)
    for entry in log_entries(note):
        if not entry.day:
            message = "This entry has no clear date. Open its heading with one: `## YYYY-MM-DD`."
            yield Violation(note.path, entry.section.start, message)


@note_rule("log-order", Severity.ERROR, Kind.LOG)
def log_order(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A log entry stands below an older one."""
    dated = [(entry.day, entry.section.start) for entry in log_entries(note) if entry.day]
    for (above, _), (day, line) in pairwise(dated):
        if day > above:
            yield Violation(
                note.path, line, f"{day} stands below {above}. Move it up: newest first."
            )


@note_rule("log-rewritten", Severity.ERROR, Kind.LOG, hints=[Hint.SEAL])
def log_rewritten(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A log entry was changed or removed after its day."""
    advice = f"Put it back and add a new entry instead, or accept the edit with {Hint.SEAL}."
    broken = broken_seals(snapshot, note)
    if not broken:
        return
    current = finished_entries(snapshot, note)
    unsealed = unmatched_seals(snapshot, current, stored_seals(snapshot, note.path) or ())
    for day in {seal.day for seal in broken}:
        lines = [current[seal] for seal in unsealed if seal.day == day]
        what = "changed" if lines else "removed"
        yield Violation(note.path, min(lines, default=0), f"An entry of {day} was {what}. {advice}")
