"""The index of one vault, brought up to the disk whenever it is opened."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from contextos_vault.config import Config, load_config
from contextos_vault.errors import VaultError
from contextos_vault.index.analysis import Analysed, analysed, note_key
from contextos_vault.index.backend import Backend, IndexUnavailableError
from contextos_vault.index.local import FORMAT, LocalIndex
from contextos_vault.models.meaning import Embedder
from contextos_vault.notes.note import Note
from contextos_vault.store.own_files import cache_folder
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.patterns import is_excluded
from contextos_vault.vault.snapshot import Snapshot

T = TypeVar("T")
Progress = Callable[[int, int], None]  # passages done, and in all

SEARCHED = set(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.INSTRUCTIONS, Kind.RITUAL}
_BATCH = 128


class Library:
    def __init__(
        self, snapshot: Snapshot, backend: Backend, config: Config, notices: list[str]
    ) -> None:
        self.snapshot, self.backend, self.config, self.notices = snapshot, backend, config, notices
        self._notes: dict[str, list[Note]] = {}
        never_store, excluded = snapshot.settings.never_store, snapshot.layout.excluded
        for note in snapshot.notes_of(*SEARCHED):
            if not is_excluded(excluded, note.path) and not snapshot.is_private(note.path):
                self._notes.setdefault(note_key(note, never_store), []).append(note)
        self._keys = {note: key for key, notes in self._notes.items() for note in notes}
        self.added = backend.sync(self._notes, lambda key: [a.entry for a in self._of(key)])

    @property
    def notes(self) -> Collection[Note]:
        return self._keys

    def passages(self, note: Note) -> list[Analysed]:
        return analysed(note, self.snapshot.settings.never_store)

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[Note] | None
    ) -> list[Note]:
        return self._found(self.backend.by_keyword(terms, limit, self._keys_of(among)), among)

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[Note] | None
    ) -> list[Note]:
        return self._found(
            self.backend.by_vector(model, vector, limit, self._keys_of(among)), among
        )

    def embed(
        self,
        embedder: Embedder,
        missing: Sequence[tuple[str, str]],
        progress: Progress | None = None,
    ) -> None:
        """Each batch is kept as it is made."""
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            keys = {key for _, key in batch}
            known = (
                one for note in dict.fromkeys(note for note, _ in batch) for one in self._of(note)
            )
            texts = {one.key: one.prose for one in known if one.key in keys}
            vectors = embedder.embed(list(texts.values()))
            self.backend.add_vectors(embedder.name, dict(zip(texts, vectors, strict=True)))
            if progress:
                progress(start + len(batch), len(missing))

    def _of(self, key: str) -> list[Analysed]:
        return self.passages(self._notes[key][0]) if key in self._notes else []

    def _keys_of(self, notes: Collection[Note] | None) -> set[str] | None:
        return None if notes is None else {self._keys[note] for note in notes}

    def _found(self, keys: list[str], among: Collection[Note] | None) -> list[Note]:
        notes = (note for key in keys for note in self._notes.get(key, ()))
        return [note for note in notes if among is None or note in among]


def with_library(snapshot: Snapshot, work: Callable[[Library], T]) -> T:
    """Do the work on the first back end that holds up. One in memory always does."""
    notices: list[str] = []
    try:
        config = load_config()
    except VaultError as error:
        config = Config()
        notices.append(f"Your config was not used for this search. {error.message}")
    for connect, then in _backends(snapshot, config):
        try:
            with closing(connect()) as backend:
                return work(Library(snapshot, backend, config, list(dict.fromkeys(notices))))
        except IndexUnavailableError as error:
            notices.append(f"{error.message} {then}".strip())
    with closing(LocalIndex(None)) as backend:
        return work(Library(snapshot, backend, config, list(dict.fromkeys(notices))))


def _backends(snapshot: Snapshot, config: Config) -> Iterator[tuple[Callable[[], Backend], str]]:
    if shared := config.index:
        from contextos_vault.index.postgres import SharedIndex

        password = os.environ.get(shared.password_env) if shared.password_env else None
        yield partial(SharedIndex, shared.url, password), "The local index was used instead."
    name = hashlib.sha256(os.fsencode(os.path.normcase(snapshot.root))).hexdigest()[:16]
    # Twice: a damaged file is removed by the first try.
    yield from [(partial(LocalIndex, cache_folder() / "index" / f"{name}-{FORMAT}.sqlite"), "")] * 2
