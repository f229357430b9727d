"""Which notes are searched, and under what key. It goes by the cards, so no note is read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from contextos_vault.index.backend import Indexed, Wanted
from contextos_vault.index.record import note_key, record_of
from contextos_vault.store.workers import spread
from contextos_vault.vault.catalog import Unmade, digest_of
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.patterns import is_excluded
from contextos_vault.vault.snapshot import Snapshot

SEARCHED = set(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.INSTRUCTIONS, Kind.RITUAL}


class Holdings:
    def __init__(self, snapshot: Snapshot) -> None:
        never_store, excluded = snapshot.settings.never_store, snapshot.layout.excluded
        cards, private = snapshot.cards, snapshot.private_paths
        public = [path for path in snapshot.paths_of(*SEARCHED) if path not in private]
        self.unreadable = [path for path in public if not cards[path].digest]
        self.keys = {
            path: note_key(path, digest, never_store)
            for path in public
            if (digest := cards[path].digest) and not (excluded and is_excluded(excluded, path))
        }
        secrecy = ascii([sorted(private), never_store, excluded])
        self.wanted = Wanted(self.paths, digest_of("".join(self.paths)), digest_of(secrecy))

    @cached_property
    def paths(self) -> dict[str, list[str]]:
        """Those that have each key."""
        found: dict[str, list[str]] = {}
        for path, key in self.keys.items():
            found.setdefault(key, []).append(path)
        return found

    def read(self, snapshot: Snapshot, keys: Sequence[str]) -> Iterator[Indexed]:
        paths = ((key, self.paths[key][0]) for key in keys)
        notes = [(key, path, snapshot.cards[path].digest) for key, path in paths]
        # Without the cards, of which each process would otherwise hold a copy.
        catalog = snapshot.catalog if snapshot.edited or snapshot.origins else Unmade()
        return spread(_indexed, replace(snapshot, catalog=catalog, afresh=True), notes)


def holdings(snapshot: Snapshot) -> Holdings:
    return snapshot.derived("holdings", Holdings)


def _indexed(snapshot: Snapshot, notes: list[tuple[str, str, str]]) -> list[Indexed]:
    """One that was saved since its card was made is left for the next search."""
    snapshot, never_store, found = (
        snapshot.without_loaded_notes(),
        snapshot.settings.never_store,
        [],
    )
    for key, path, digest in notes:
        if (note := snapshot.note(path)) and digest_of(note.text) == digest:
            record = record_of(note, never_store)
            found.append(Indexed(key, record.entries(), record.packed()))
    return found
