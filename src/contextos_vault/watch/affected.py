"""Which notes' findings a change can alter. A rule that reads other notes must be covered here."""

from collections.abc import Collection, Set
from posixpath import basename

from contextos_vault.contracts.registry import CHECKED_KINDS
from contextos_vault.contracts.validate import Finding
from contextos_vault.notes.text import fold
from contextos_vault.vault.domains import domains
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# These are few, and their rules read other notes, the seals or git.
_ALWAYS = (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD, Kind.PROJECT, Kind.RITUAL)
_TAG_LIST = "_rules-tagging.md"


def affects_all(old: Snapshot, new: Snapshot, changed: Set[str]) -> bool:
    """Any note may be judged by the day, the settings, the domains, the tags or a schema."""
    return (
        (old.today, old.settings, old.layout) != (new.today, new.settings, new.layout)
        or domains(old) != domains(new)
        or any(fold(basename(path)) == _TAG_LIST for path in changed)
        or _schemas(old) != _schemas(new)
    )


def affected(
    old: Snapshot, new: Snapshot, changed: Set[str], findings: Collection[Finding]
) -> set[str]:
    paths = {*changed, *new.paths_of(*_ALWAYS)}
    # A log is private when its context is, and that alters what is said of links to it.
    logs = new.paths_of(Kind.LOG) if Kind.CONTEXT in map(new.kind, changed) else []
    if changed:
        moved = old.index.known ^ new.index.known
        paths |= _linking_to(new, moved, {*changed, *logs})
    if any(_known_as(old, path) != _known_as(new, path) for path in changed):
        # What a faulty link is advised to say comes from the names of all notes.
        paths |= {finding.path for finding in findings if finding.rule.startswith("link-")}
    return paths


def _schemas(snapshot: Snapshot) -> list[str | None]:
    files = map(snapshot.note, snapshot.settings.schemas.values())
    return [file.text if file else None for file in files]


def _linking_to(snapshot: Snapshot, moved: Set[str], edited: Set[str]) -> set[str]:
    """Only a link to a heading or block cares what a note says."""
    moved_names, edited_names = set(map(_name, moved)), set(map(_name, edited))
    return {
        note.path
        for note in snapshot.notes_of(*CHECKED_KINDS)
        for link in note.links
        if (moved_names and _name(link.target) in moved_names)
        or (link.anchor and _name(link.target) in edited_names)
    }


def _name(target: str) -> str:
    return fold(basename(target)).removesuffix(".md")


def _known_as(snapshot: Snapshot, path: str) -> tuple[bool, list[str] | None]:
    note = snapshot.shareable(path) if path in snapshot.index.kinds else None
    return path in snapshot.index.known, list(note.properties.texts("aliases")) if note else None
