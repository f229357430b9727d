"""Open a vault's search index, and bring it up to date with the notes on disk."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from contextos_vault.config import Config, load_config
from contextos_vault.errors import VaultError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.note import Note
from contextos_vault.models.embeddings.loading import (
    Embedder,
    load_embedder,
    load_reranker,
    model_label,
)
from contextos_vault.models.errors import ModelError
from contextos_vault.search.index import vector_store
from contextos_vault.search.index.backend import (
    Backend,
    Frequencies,
    IndexUnavailableError,
    NoteEntry,
    SyncTarget,
)
from contextos_vault.search.index.background import indexer_for
from contextos_vault.search.index.indexed_note import IndexedNote
from contextos_vault.search.index.order import likeliest_first, newest_first
from contextos_vault.search.index.record import IndexRecord, build_record, note_key
from contextos_vault.search.index.sqlite import FORMAT, SqliteBackend
from contextos_vault.storage import host_settings
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.cache import UnbuiltMetadataCache, digest_of
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.paths import is_excluded
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import MaskedNote, is_kept_by_toolkit

T = TypeVar("T")
Progress = Callable[[int, int], None]  # is given the passages embedded so far, and their total

_UNSEARCHED_KINDS = {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.INSTRUCTIONS, Kind.RITUAL}
_EMBEDDING_BATCH = 128  # passages
_ALWAYS_INDEXED = 1000  # a question waits for this many new notes, and for more only this long:
_INDEXING_SECONDS = 1.0
_MIN_INDEXED = 100  # notes, however slow the computer is
_SYNCING = threading.Lock()  # or each of the server's threads would index the same notes


class IndexedPaths:
    """Maps the paths of the public, searchable notes to their note keys, and back."""

    def __init__(self, snapshot: Snapshot) -> None:
        never_store, excluded = snapshot.settings.never_store, snapshot.layout.excluded
        metadata, private = snapshot.metadata, snapshot.private_paths
        searched = snapshot.paths_of(*set(Kind) - _UNSEARCHED_KINDS)
        public = [path for path in searched if path not in private]
        self._masked_texts = _masked_texts(snapshot, public)
        known_keys = snapshot.index.cached(_known_keys, never_store)
        self.unreadable: list[str] = []
        self.key_by_path: dict[str, str] = {}
        self.paths_by_key: dict[str, list[str]] = {}  # exact copies of a note share a key
        for path in public:
            digest = metadata[path].digest
            if not digest:
                self.unreadable.append(path)
            elif not (excluded and is_excluded(excluded, path)):
                if path in self._masked_texts:
                    digest = digest_of(self._masked_texts[path])
                known_digest, key = known_keys.get(path, ("", ""))
                if known_digest != digest:
                    key = note_key(path, digest, never_store)
                    known_keys[path] = digest, key
                self.key_by_path[path] = key
                self.paths_by_key.setdefault(key, []).append(path)
        once_public = (path for path in private if not metadata[path].session)  # or possibly so
        self.sync_target = SyncTarget(
            note_keys=self.paths_by_key,
            digest=digest_of("".join(self.paths_by_key)),
            privacy_digest=digest_of(ascii([sorted(once_public), never_store, excluded])),
        )

    def read_entries(self, snapshot: Snapshot, keys: Sequence[str]) -> Iterator[NoteEntry]:
        """Parse the notes that have these keys, and yield what a back end stores for each."""
        unmasked = []
        for key in keys:
            path = self.paths_by_key[key][0]
            if path in self._masked_texts:  # the text is the one that `snapshot.note` gave
                note = Note(path, self._masked_texts[path], snapshot.layout.task_statuses)
                yield build_record(PublicNote(note), snapshot.settings.never_store).to_entry(key)
            else:
                unmasked.append((key, path, snapshot.metadata[path].digest))
        # The metadata stays behind, or each worker process would hold a copy of it.
        has_edits = snapshot.edited or snapshot.origins
        metadata_cache = snapshot.metadata_cache if has_edits else UnbuiltMetadataCache()
        for_workers = replace(snapshot, metadata_cache=metadata_cache, bypass_cache=True)
        yield from parallel_map(_build_entries, for_workers, unmasked)


def indexed_paths(snapshot: Snapshot) -> IndexedPaths:
    """Return the snapshot's `IndexedPaths`, computed once."""
    return snapshot.cached(IndexedPaths)


class SearchIndex:
    """Searches one vault through a back end, and gives notes by path rather than by key.

    Creating it brings the back end up to date with the snapshot. If it is given the terms of a
    question that waits, it leaves most of a large backlog for later, and its notices say so.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        backend: Backend,
        config: Config,
        notices: list[str],
        waiting_terms: Sequence[str] | None = None,
    ) -> None:
        self.snapshot = snapshot
        self.backend = backend
        self.config = config
        self.notices = notices  # for the user: what did not work, and what was done instead
        # A session's older turns are searched from memory, so no back end ever holds a turn.
        self.turns: IndexedNote | None = None
        self._paths = indexed_paths(snapshot)
        self._waiting_terms = waiting_terms if backend.is_lasting else None
        self._postponed: set[str] = set()  # the keys of the notes that were left for later
        self._background = indexer_for(snapshot.root) if backend.is_lasting else None
        with _SYNCING:
            self.added = backend.sync(self._paths.sync_target, self._read)  # how many notes
        if self._postponed:
            total = len(self._paths.paths_by_key)
            self.report_backlog(
                f"The index is still being built, so only {total - len(self._postponed):,} of "
                f"{total:,} notes were searched, by keyword: first those with the question's words."
            )

    @property
    def is_partial(self) -> bool:
        """Return whether some notes were left for later."""
        return bool(self._postponed)

    def continue_in_background(self) -> bool:
        """Have this server catch up in the background, and return whether it does."""
        return bool(self._background and self._background.start())

    def report_backlog(self, state: str) -> None:
        """Add a notice of how far the index is, and of how it will catch up."""
        indexer = indexer_for(self.snapshot.root)
        if self.continue_in_background():
            self.notices.append(f"{state} The rest follows in the background.")
        elif indexer and indexer.for_assistant:
            self.notices.append(f"{state} Each search adds more.")
        else:
            advice = Message("Each search adds more. To add all now, run ", Hint.INDEX, ".")
            self.notices.append(Message(f"{state} ", advice))

    def report_problem(self, effect: str, error: VaultError) -> None:
        """Add a notice that a model cannot be used. An assistant gets it once, to pass it on."""
        indexer = indexer_for(self.snapshot.root)
        if not indexer or not indexer.for_assistant:
            self.notices.append(Message(f"{effect} ", error.with_hints))
        elif error.code == "model-not-downloaded" and host_settings.downloads_model():
            return  # the server is downloading it, and has said so
        elif error.message not in indexer.reported:
            indexer.reported.add(error.message)
            self.notices.append(
                Message(
                    f'{effect} Only the owner can mend that, so tell them: "', error.with_hints, '"'
                )
            )

    @property
    def paths(self) -> Collection[str]:
        """Return the paths of all notes that are searched."""
        return self._paths.key_by_path

    def load_notes(
        self, paths: Iterable[str], snapshot: Snapshot | None = None
    ) -> list[IndexedNote]:
        """Return the public notes at these paths, each with its record if the index has it.

        A record is looked up by the text that was just read, so it cannot be out of date.
        """
        snapshot = snapshot or self.snapshot
        never_store = snapshot.settings.never_store
        notes = (snapshot.note(path) for path in paths)
        loaded = [note.cached(IndexedNote, never_store) for note in notes if note]
        keys = {
            indexed: note_key(indexed.note.path, digest_of(indexed.note.text), never_store)
            for indexed in loaded
            if not indexed.has_record
        }
        if keys and not snapshot.bypass_cache:
            records = self.backend.records(keys.values())
            for indexed, key in keys.items():
                if record := IndexRecord.unpack(records.get(key, b"")):
                    indexed.record = record
        return loaded

    def frequencies(self, terms: Sequence[str]) -> Frequencies:
        """Count all passages and those that have each of the terms, with a session's turns."""
        stored = self.backend.frequencies(terms)
        if not self.turns:
            return stored
        counts = dict(stored.passages_with)
        for term in self.turns.distinct_terms.intersection(terms):
            counts[term] = counts.get(term, 0) + len(set(self.turns.occurrences(term)))
        passages = stored.passages + len(self.turns)
        length = stored.passages * stored.mean_length + sum(self.turns.record.lengths)
        return Frequencies(passages, length / passages, {t: n for t, n in counts.items() if n})

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None
    ) -> list[str]:
        """Return the paths of the notes that match the terms best. `among` limits the paths."""
        keys = self.backend.by_keyword(terms, limit, self._keys_of(among))
        return self._paths_of(keys, limit, among)

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None
    ) -> list[str]:
        """Return the paths of the notes that are nearest to a vector. `among` limits the paths."""
        keys = self.backend.by_vector(model, vector, limit, self._keys_of(among))
        return self._paths_of(keys, limit, among)

    def newest_first(self, missing: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """Sort the passages that `Backend.unembedded` listed by the age of their notes."""
        paths_by_key = self._paths.paths_by_key
        keys = {paths_by_key[key][0]: key for key, _ in missing if key in paths_by_key}
        ranks = {keys[path]: rank for rank, path in enumerate(newest_first(self.snapshot, keys))}
        return sorted(missing, key=lambda passage: ranks.get(passage[0], len(ranks)))

    def embed(
        self,
        embedder: Embedder,
        missing: Sequence[tuple[str, str]],
        progress: Progress | None = None,
    ) -> int:
        """Make and store vectors for what `Backend.unembedded` listed, and return how many."""
        paths_by_key = self._paths.paths_by_key
        made = 0
        for start in range(0, len(missing), _EMBEDDING_BATCH):
            batch = missing[start : start + _EMBEDDING_BATCH]
            passage_keys = {passage_key for _, passage_key in batch}
            # Another process may be at the same work.
            passage_keys -= self.backend.vectors(embedder.name, passage_keys).keys()
            paths = {paths_by_key[key][0] for key, _ in batch if key in paths_by_key}
            texts = {
                passage.key: passage.embedding_text
                for note in self.load_notes(sorted(paths), self.snapshot.without_loaded_notes())
                for passage in note
                if passage.key in passage_keys
            }
            vectors = embedder.embed(list(texts.values()))
            self.backend.add_vectors(embedder.name, dict(zip(texts, vectors, strict=True)))
            made += len(vectors)
            if progress:
                progress(start + len(batch), len(missing))
        return made

    def embed_all(self) -> None:
        """Make every missing vector, if a model can be used. A search says why one cannot."""
        with suppress(ModelError):
            if embedder := load_embedder(self.config, download=False):
                self.embed(embedder, self.backend.unembedded(embedder.name))

    def _read(self, keys: Sequence[str]) -> Iterator[NoteEntry]:
        """Yield the entries of these notes, or of as many as a waiting question has time for."""
        if self._postponed:
            return
        if self._waiting_terms is None or len(keys) <= _ALWAYS_INDEXED:
            yield from self._paths.read_entries(self.snapshot, keys)
            return
        deadline = time.monotonic() + _INDEXING_SECONDS
        key_by_path = {self._paths.paths_by_key[key][0]: key for key in keys}
        paths = likeliest_first(self.snapshot, key_by_path, self._waiting_terms)
        left = [key_by_path[path] for path in paths]
        while left:  # in small parts, for which no worker process is started
            yield from self._paths.read_entries(self.snapshot, left[:_MIN_INDEXED])
            left = left[_MIN_INDEXED:]
            if time.monotonic() > deadline:
                break
        self._postponed = set(left)

    def _keys_of(self, paths: Collection[str] | None) -> set[str] | None:
        return None if paths is None else {self._paths.key_by_path[path] for path in paths}

    def _paths_of(self, keys: list[str], limit: int, among: Collection[str] | None) -> list[str]:
        """Return one path for each note key, then at most `limit` exact copies of those notes."""
        originals, copies = [], []
        for key in keys:
            paths = self._paths.paths_by_key.get(key, [])
            if among is not None:
                paths = [path for path in paths if path in among]
            originals += paths[:1]
            copies += paths[1:]
        return originals + copies[:limit]


def with_index(
    snapshot: Snapshot,
    work: Callable[[SearchIndex], T],
    waiting_terms: Sequence[str] | None = None,
) -> T:
    """Return `work(index)` from the first back end that does not fail. The last is in memory.

    A back end can fail in the middle of the work, which then starts again on the next one. That is
    why this takes a function: the body of a `with` statement cannot be run twice.
    """
    notices: list[str] = []
    try:
        config = load_config()
    except VaultError as error:
        config = Config()
        notices.append(f"Your config was not used for this search. {error.message}")

    def run_on(backend: Backend) -> T:
        with closing(backend):
            distinct = list(dict.fromkeys(notices))
            return work(SearchIndex(snapshot, backend, config, distinct, waiting_terms))

    for connect, fallback_notice in _stored_backends(snapshot, config):
        try:
            return run_on(connect())
        except IndexUnavailableError as error:
            notices.append(Message(error.with_hints, f" {fallback_notice}").rstrip())
    return run_on(SqliteBackend(None))


@dataclass(frozen=True)
class IndexReport:
    """Describes the search index after it was brought up to date.

    Attributes:
        backend: "sqlite" or "postgres".
        notes: How many notes are searched.
        passages: How many passages the index holds for them.
        added: How many notes were new or changed.
        model: The embedding model's name, or None if search goes by keyword alone.
        embedded: How many passages were given a vector in this run.
        reranker: The reranker's name, or None if none is set up.
        notices: What did not work, and what was done instead.
    """

    backend: str
    notes: int
    passages: int
    added: int
    model: str | None
    embedded: int
    reranker: str | None
    notices: list[str]


def build_index(snapshot: Snapshot, progress: Progress | None = None) -> IndexReport:
    """Update the index, download the models if need be, and embed each passage that lacks it."""

    def build(index: SearchIndex) -> IndexReport:
        embedder = load_embedder(index.config, download=True)
        reranker = load_reranker(index.config, download=True)
        made = 0
        if embedder:
            missing = index.newest_first(index.backend.unembedded(embedder.name))
            made = index.embed(embedder, missing, progress)
        index.backend.tidy()
        return IndexReport(
            backend=index.backend.name,
            notes=len(index.paths),
            passages=index.backend.frequencies([]).passages,
            added=index.added,
            model=model_label(index.config) if embedder else None,
            embedded=made,
            reranker=reranker.name if reranker else None,
            notices=index.notices,
        )

    return with_index(snapshot, build)


def _stored_backends(
    snapshot: Snapshot, config: Config
) -> Iterator[tuple[Callable[[], Backend], str]]:
    """Yield a function that opens each back end in turn, and what to tell the user if it fails."""
    if shared := config.index:
        from contextos_vault.search.index.postgres import PostgresBackend

        password = os.environ.get(shared.password_env) if shared.password_env else None
        yield partial(PostgresBackend, shared.url, password), "The local index was used instead."
    cache, name = cache_folder(), vault_key(snapshot.root)
    file = cache / "index" / f"{name}-{FORMAT}.sqlite"
    vector_file = cache / "vectors" / f"{name}-{vector_store.FORMAT}.sqlite"
    old_index = cache / "index" / f"{name}-1.sqlite"
    for _ in range(2):  # the first try deletes a damaged file, and the second builds a new one
        yield partial(SqliteBackend, file, vector_file, old_index), ""


def _known_keys(index: PathIndex, never_store: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """Return a table for the last digest and note key of each path, which outlasts a save.

    Making every key again would take a quarter of a search after one save.
    """
    return {}


def _masked_texts(snapshot: Snapshot, paths: list[str]) -> dict[str, str]:
    """Return the text to index for each note that has withheld lines or a merge conflict."""
    metadata = snapshot.metadata
    suspects = [path for path in paths if metadata[path].has_conflict_marker]
    if snapshot.private_paths and snapshot.layout.project_table in paths:
        suspects.append(snapshot.layout.project_table)
    if snapshot.private_text.citing:
        suspects += [path for path in paths if metadata[path].sources or is_kept_by_toolkit(path)]
    notes: Iterable[Note | None] = map(snapshot.without_loaded_notes().note, suspects)
    return {note.path: note.text for note in notes if isinstance(note, MaskedNote)}


def _build_entries(snapshot: Snapshot, notes: list[tuple[str, str, str]]) -> list[NoteEntry]:
    """Return the entries of notes given by key, path and digest. This runs in a worker process.

    A worker has no metadata, so it cannot call `snapshot.note`. It accepts only the very text that
    `IndexedPaths` found to be public, and leaves a note that was saved since for the next search.
    """
    snapshot = snapshot.without_loaded_notes()
    entries = []
    for key, path, digest in notes:
        note = snapshot.note_including_private(path)
        if note and digest_of(note.text) == digest:
            record = build_record(PublicNote(note), snapshot.settings.never_store)
            entries.append(record.to_entry(key))
    return entries
