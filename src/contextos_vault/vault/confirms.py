"""The lines marked `[confirm]`."""

from dataclasses import dataclass

from contextos_vault.notes.note import Note
from contextos_vault.notes.text import without_prefix
from contextos_vault.vault.facts import confirm_lines
from contextos_vault.vault.fingerprints import digest
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# Not logs, which are never changed, nor journals and meeting notes, which are records.
_KINDS = (Kind.CONTEXT, Kind.DASHBOARD, Kind.PROJECT, Kind.PERSON, Kind.OTHER)


@dataclass(frozen=True)
class Unconfirmed:
    id: str  # of the note and the words, so that settling one never renumbers another
    path: str
    line: int  # from 1
    text: str


def unconfirmed(snapshot: Snapshot) -> list[Unconfirmed]:
    marked = (path for path in snapshot.paths_of(*_KINDS) if snapshot.cards[path].has_confirm_mark)
    return [item for note in map(snapshot.shareable, marked) if note for item in _of(note)]


def _of(note: Note) -> list[Unconfirmed]:
    found: list[Unconfirmed] = []
    for number in sorted(set(confirm_lines(note)) - generated_lines(note)):
        text = without_prefix(note.lines[number])
        twins = sum(item.text == text for item in found)
        code = digest(f"{note.path}\n{text}\n{twins}", 6).lower()
        found.append(Unconfirmed(code, note.path, number + 1, text))
    return found
