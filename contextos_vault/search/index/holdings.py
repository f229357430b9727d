"""Which notes are searched, and under what key. It goes by the cards, so few notes are read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from contextos_vault.markdown.note import Note
from contextos_vault.search.index.backend import Indexed, Wanted
from contextos_vault.search.index.record import note_key, record_of
from contextos_vault.storage.workers import spread
from contextos_vault.vault.cache import Unmade, digest_of
from contextos_vault.vault.layout import ROLLUP, Kind
from contextos_vault.vault.paths import is_excluded
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import MaskedNote, is_kept_by_toolkit

SEARCHED = set(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.INSTRUCTIONS, Kind.RITUAL}


class Holdings:
    def __init__(self, snapshot: Snapshot) -> None:
        never_store, excluded = snapshot.settings.never_store, snapshot.layout.excluded
        cards, private = snapshot.cards, snapshot.private_paths
        public = [path for path in snapshot.paths_of(*SEARCHED) if path not in private]
        self.unreadable = [path for path in public if not cards[path].digest]
        self._masked = _masked_texts(snapshot, public) if private else {}
        digests = {path: digest_of(text) for path, text in self._masked.items()}
        self.keys = {
            path: note_key(path, digests.get(path, digest), never_store)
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
        notes = []
        for key in keys:
            path = self.paths[key][0]
            if path in self._masked:
                note = Note(path, self._masked[path], snapshot.layout.task_statuses)
                record = record_of(note, snapshot.settings.never_store)
                yield Indexed(key, record.entries(), record.packed())
            else:
                notes.append((key, path, snapshot.cards[path].digest))
        # Without the cards, of which each process would otherwise hold a copy.
        catalog = snapshot.catalog if snapshot.edited or snapshot.origins else Unmade()
        yield from spread(_indexed, replace(snapshot, catalog=catalog, afresh=True), notes)


def holdings(snapshot: Snapshot) -> Holdings:
    return snapshot.derived("holdings", Holdings)


def _masked_texts(snapshot: Snapshot, paths: list[str]) -> dict[str, str]:
    """Return the text to index for each note that has withheld lines outside generated blocks."""
    cards, is_cited = snapshot.cards, bool(snapshot.private_text.citing)
    likely = [
        path for path in paths if is_cited and (cards[path].sources or is_kept_by_toolkit(path))
    ]
    likely += [ROLLUP] if ROLLUP in paths else []
    notes = map(snapshot.without_loaded_notes().shareable, likely)
    return {note.path: note.text for note in notes if isinstance(note, MaskedNote)}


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
