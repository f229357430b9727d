"""List the lines that are marked `[confirm]`."""

from dataclasses import dataclass, replace

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.text import without_prefix
from contextos_vault.vault.content.decisions import standing_decisions
from contextos_vault.vault.content.review_lists import notice_lines
from contextos_vault.vault.facts import confirm_lines
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot

# Journals and meeting notes are records of their day, so their marks are not listed.
_KINDS = (Kind.CONTEXT, Kind.DASHBOARD, Kind.PROJECT, Kind.PERSON, Kind.OTHER, Kind.LOG)


@dataclass(frozen=True)
class Unconfirmed:
    """Holds one line that waits for the user to confirm or reject it."""

    id: str  # a hash of the path and text, so that settling one line changes no other id
    path: str
    line: int  # from 1
    text: str  # with its secrets masked


def unconfirmed_lines(snapshot: Snapshot) -> list[Unconfirmed]:
    """Return the lines of public notes that wait for confirmation, except forgotten ones."""
    found = []
    for path in snapshot.paths_of(*_KINDS):
        if snapshot.metadata[path].has_confirm_mark and (note := snapshot.note(path)):
            found += _to_unconfirmed(note, _marked_lines(snapshot, note))
    return [
        replace(item, text=snapshot.redact(item.text))
        for item in found
        if not has_forgotten(item.text, snapshot.settings.never_store)
    ]


def _marked_lines(snapshot: Snapshot, note: PublicNote) -> set[int]:
    """Return the marked lines that can be settled. In a log, those are standing decisions."""
    if snapshot.kind(note.path) is Kind.LOG:
        decisions = standing_decisions(note, snapshot.settings.vocabulary)
        return {decision.line for decision in decisions if decision.unconfirmed}
    return set(confirm_lines(note)) - generated_lines(note) - set(notice_lines(note))


def _to_unconfirmed(note: PublicNote, lines: set[int]) -> list[Unconfirmed]:
    """Return an `Unconfirmed` for each of these lines. Equal lines get different ids."""
    found: list[Unconfirmed] = []
    for number in sorted(lines):
        text = without_prefix(note.lines[number])
        repeats = sum(item.text == text for item in found)
        code = digest(f"{note.path}\n{text}\n{repeats}", 6).lower()
        found.append(Unconfirmed(code, note.path, number + 1, text))
    return found
