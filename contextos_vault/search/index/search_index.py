"""The index of one vault, brought up to the disk whenever it is opened."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import TypeVar

from contextos_vault.config import Config, load_config
from contextos_vault.errors import VaultError
from contextos_vault.markdown.note import Note
from contextos_vault.models.embeddings.loading import (
    Embedder,
    load_embedder,
    load_reranker,
    model_label,
)
from contextos_vault.search.index.backend import Backend, Indexed, IndexUnavailableError, Wanted
from contextos_vault.search.index.indexed_note import IndexedNote
from contextos_vault.search.index.record import IndexRecord, note_key, record_of
from contextos_vault.search.index.sqlite import FORMAT, SqliteBackend
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.cache import Unmade, digest_of
from contextos_vault.vault.layout import ROLLUP, Kind
from contextos_vault.vault.paths import is_excluded
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import MaskedNote, is_kept_by_toolkit

SEARCHED = set(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.INSTRUCTIONS, Kind.RITUAL}


class IndexedPaths:
    def __init__(self, snapshot: Snapshot) -> None:
        never_store, excluded = snapshot.settings.never_store, snapshot.layout.excluded
        metadata, private = snapshot.metadata, snapshot.private_paths
        public = [path for path in snapshot.paths_of(*SEARCHED) if path not in private]
        self.unreadable = [path for path in public if not metadata[path].digest]
        self._masked = _masked_texts(snapshot, public) if private else {}
        digests = {path: digest_of(text) for path, text in self._masked.items()}
        self.keys = {
            path: note_key(path, digests.get(path, digest), never_store)
            for path in public
            if (digest := metadata[path].digest) and not (excluded and is_excluded(excluded, path))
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
                note = PublicNote(Note(path, self._masked[path], snapshot.layout.task_statuses))
                record = record_of(note, snapshot.settings.never_store)
                yield Indexed(key, record.entries(), record.packed())
            else:
                notes.append((key, path, snapshot.metadata[path].digest))
        # Without the cards, of which each process would otherwise hold a copy.
        metadata_cache = (
            snapshot.metadata_cache if snapshot.edited or snapshot.origins else Unmade()
        )
        yield from parallel_map(
            _indexed, replace(snapshot, metadata_cache=metadata_cache, bypass_cache=True), notes
        )


def holdings(snapshot: Snapshot) -> IndexedPaths:
    return snapshot.cached(IndexedPaths)


def _masked_texts(snapshot: Snapshot, paths: list[str]) -> dict[str, str]:
    """Return the text to index for each note that has withheld lines outside generated blocks."""
    metadata, is_cited = snapshot.metadata, bool(snapshot.private_text.citing)
    likely = [
        path for path in paths if is_cited and (metadata[path].sources or is_kept_by_toolkit(path))
    ]
    likely += [ROLLUP] if ROLLUP in paths else []
    notes: Iterable[Note | None] = map(snapshot.without_loaded_notes().note, likely)
    return {note.path: note.text for note in notes if isinstance(note, MaskedNote)}


def _indexed(snapshot: Snapshot, notes: list[tuple[str, str, str]]) -> list[Indexed]:
    """One that was saved since its card was made is left for the next search."""
    snapshot, never_store, found = (
        snapshot.without_loaded_notes(),
        snapshot.settings.never_store,
        [],
    )
    for key, path, digest in notes:
        if (note := snapshot.note_including_private(path)) and digest_of(note.text) == digest:
            record = record_of(PublicNote(note), never_store)
            found.append(Indexed(key, record.entries(), record.packed()))
    return found


T = TypeVar("T")
Progress = Callable[[int, int], None]  # passages done, and in all

_BATCH = 128


class SearchIndex:
    """Notes go by their paths."""

    def __init__(
        self, snapshot: Snapshot, backend: Backend, config: Config, notices: list[str]
    ) -> None:
        self.snapshot, self.backend, self.config, self.notices = snapshot, backend, config, notices
        self._held = holdings(snapshot)
        self.added = backend.sync(self._held.wanted, partial(self._held.read, snapshot))

    @property
    def notes(self) -> Collection[str]:
        return self._held.keys

    def analyses(self, paths: Iterable[str], snapshot: Snapshot | None = None) -> list[IndexedNote]:
        """Of the notes as they are on disk, whatever the index holds."""
        snapshot = snapshot or self.snapshot
        never_store = snapshot.settings.never_store
        notes = filter(None, map(snapshot.note, paths))
        found = [note.cached(IndexedNote, never_store) for note in notes]
        keys = {
            one: note_key(one.note.path, digest_of(one.note.text), never_store)
            for one in found
            if not one.has_record
        }
        records = self.backend.records(keys.values()) if keys and not snapshot.bypass_cache else {}
        for one, key in keys.items():
            if stored := IndexRecord.unpacked(records.get(key, b"")):
                one.record = stored
        return found

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None
    ) -> list[str]:
        keys = self.backend.by_keyword(terms, limit, self._keys_of(among))
        return self._found(keys, limit, among)

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None
    ) -> list[str]:
        keys = self.backend.by_vector(model, vector, limit, self._keys_of(among))
        return self._found(keys, limit, among)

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
            paths = {path for note, _ in batch for path in self._held.paths.get(note, ())[:1]}
            notes = self.analyses(sorted(paths), self.snapshot.without_loaded_notes())
            texts = {one.key: one.prose for note in notes for one in note if one.key in keys}
            vectors = embedder.embed(list(texts.values()))
            self.backend.add_vectors(embedder.name, dict(zip(texts, vectors, strict=True)))
            if progress:
                progress(start + len(batch), len(missing))

    def _keys_of(self, paths: Collection[str] | None) -> set[str] | None:
        return None if paths is None else {self._held.keys[path] for path in paths}

    def _found(self, keys: list[str], limit: int, among: Collection[str] | None) -> list[str]:
        """One note for each key, then at most `limit` of their exact copies."""
        alike = (self._held.paths.get(key, ()) for key in keys)
        groups = [[p for p in paths if among is None or p in among] for paths in alike]
        copies = (path for paths in groups for path in paths[1:])
        return [*(paths[0] for paths in groups if paths), *islice(copies, limit)]


def with_index(snapshot: Snapshot, work: Callable[[SearchIndex], T]) -> T:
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
                return work(SearchIndex(snapshot, backend, config, list(dict.fromkeys(notices))))
        except IndexUnavailableError as error:
            notices.append(f"{error.message} {then}".strip())
    with closing(SqliteBackend(None)) as backend:
        return work(SearchIndex(snapshot, backend, config, list(dict.fromkeys(notices))))


def _backends(snapshot: Snapshot, config: Config) -> Iterator[tuple[Callable[[], Backend], str]]:
    if shared := config.index:
        from contextos_vault.search.index.postgres import PostgresBackend

        password = os.environ.get(shared.password_env) if shared.password_env else None
        yield partial(PostgresBackend, shared.url, password), "The local index was used instead."
    name = vault_key(snapshot.root)
    # Twice: a damaged file is removed by the first try.
    yield from [
        (partial(SqliteBackend, cache_folder() / "index" / f"{name}-{FORMAT}.sqlite"), "")
    ] * 2


@dataclass(frozen=True)
class IndexReport:
    backend: str
    notes: int
    passages: int
    added: int  # notes that were new or changed
    model: str | None
    embedded: int  # passages that had no vector
    reranker: str | None
    notices: list[str]


def build_index(snapshot: Snapshot, progress: Progress | None = None) -> IndexReport:
    def build(library: SearchIndex) -> IndexReport:
        embedder = load_embedder(library.config, download=True)
        reranker = load_reranker(library.config, download=True)
        missing = library.backend.unembedded(embedder.name) if embedder else []
        if embedder:
            library.embed(embedder, missing, progress)
        library.backend.tidy()
        return IndexReport(
            backend=library.backend.name,
            notes=len(library.notes),
            passages=library.backend.frequencies([]).passages,
            added=library.added,
            model=model_label(library.config) if embedder else None,
            embedded=len(missing),
            reranker=reranker.name if reranker else None,
            notices=library.notices,
        )

    return with_index(snapshot, build)
