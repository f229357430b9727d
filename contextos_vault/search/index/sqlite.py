"""Keep the index in SQLite with FTS5: one file for each vault, in the user's cache folder."""

import heapq
import json
import math
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from contextos_vault.search.index import vector_store
from contextos_vault.search.index.backend import (
    EntryReader,
    Frequencies,
    IndexUnavailableError,
    NoteEntry,
    SyncTarget,
)
from contextos_vault.storage import disk

# This is in the file's name, so that two versions of the toolkit do not rebuild each other's index.
FORMAT = 2
FIRST_ROUND_ROWS = 1500  # about how many passages the first round of a keyword search scores

_NOTE_SHIFT = 24  # a passage's row id has its note's id in the high bits, and its number in the low
# `whole` has one row. `state` and `secrecy` are the two digests of the last `SyncTarget`, and
# `has_traces` says that FTS5 still keeps terms of deleted notes.
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY, note TEXT UNIQUE, passages INTEGER, length INTEGER);
CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, record BLOB);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, key TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(body, tokenize='ascii');
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(terms, 'row');
CREATE TABLE IF NOT EXISTS whole AS
    SELECT '' AS state, '' AS secrecy, 0 AS has_traces, 0 AS passages, 0 AS length;
PRAGMA user_version = 1;
COMMIT;
"""
_PRAGMAS = "PRAGMA secure_delete=ON; PRAGMA synchronous=OFF; PRAGMA cache_size=-16000"
_PASSAGES_WITH_NOTES = f"passages JOIN notes ON notes.id = passages.id >> {_NOTE_SHIFT}"
_IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"
_LOCK_WAIT_SECONDS = 30
_NOTES_PER_TRANSACTION = 500
_VECTORS_AT_ONCE = 256  # these stay in the processor's cache
_MAX_CACHED_COUNTS = 50_000
_MAX_TERM_FACTOR = 2.2  # BM25 gives a term at most this times its IDF, however often it occurs


class SqliteBackend:
    """Implements `Backend` on SQLite. What is given no file is kept in memory."""

    name = "sqlite"

    def __init__(
        self, file: Path | None, vector_file: Path | None = None, old_index: Path | None = None
    ) -> None:
        """Open the index and its vectors, and take over those of `old_index` if that exists."""
        self.is_lasting = file is not None
        self._file = file
        self._vector_file = vector_file
        with self._translating_errors():
            if file and not file.parent.is_dir():
                disk.make_folder(file.parent, mode=0o700)
            self._db = sqlite3.connect(file or ":memory:", timeout=_LOCK_WAIT_SECONDS)
            self._db.executescript(_PRAGMAS)
            if self._db.execute("PRAGMA user_version").fetchone() == (0,):
                self._db.executescript(_SCHEMA)
            vector_store.attach(self._db, vector_file)
            if old_index and old_index.exists():
                vector_store.take_over(self._db, old_index)
                with self._db:  # the next sync then deletes any that are not this vault's now
                    self._db.execute("UPDATE whole SET secrecy = ''")

    def sync(self, target: SyncTarget, read: EntryReader) -> int:
        """Store the target's new notes, delete all others, and return how many were stored."""
        with self._translating_errors():
            last_synced = self._db.execute("SELECT state, secrecy FROM whole").fetchone()
            if target.digest and last_synced == (target.digest, target.privacy_digest):
                return 0
            stored = self._stored_keys()
            missing = [key for key in target.note_keys if key not in stored]
            entries = iter(read(missing) if missing else ())
            added = 0
            while True:
                # Parse a batch before taking the lock, which other processes may be waiting for.
                batch = list(islice(entries, _NOTES_PER_TRANSACTION))
                with self._write_transaction():
                    added += self._add_notes(batch)
                    if len(batch) < _NOTES_PER_TRANSACTION:
                        self._finish_sync(target, read, added)
                        return added

    def records(self, note_keys: Collection[str]) -> dict[str, bytes]:
        """Return the packed record of each of these notes that is stored."""
        query = f"SELECT note, record FROM notes JOIN records USING (id) WHERE note {_IN_JSON_LIST}"
        with self._translating_errors():
            return dict(self._db.execute(query, [_json_list(note_keys)]))

    def frequencies(self, terms: Sequence[str]) -> Frequencies:
        """Count all passages, and those that have each of the terms."""
        with self._translating_errors(), self._db:
            self._db.execute("BEGIN")
            return self._read_frequencies(terms)

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Return the keys of notes that have any of the terms, ordered by their best passage."""
        with self._translating_errors(), self._db:
            self._db.execute("BEGIN")
            ids = None if among is None else set(self._note_ids(among))
            frequencies = self._read_frequencies(terms)
            scores = _score_with_term_pruning(self._db, terms, frequencies, limit, ids)
            query = f"SELECT note, id FROM notes WHERE id {_IN_JSON_LIST}"
            rows = self._db.execute(query, [_json_list(scores)]).fetchall()
        # Scores are rounded, since a sum's last digit depends on the order of its parts.
        ranked = sorted((-round(scores[note_id], 12), key) for key, note_id in rows)
        return [key for _, key in ranked[:limit]]

    def unembedded(self, model: str) -> list[tuple[str, str]]:
        """Return a note key and the passage key for each distinct passage that has no vector.

        Vectors that another vault has for the same passages are copied first.
        """
        query = f"""
            SELECT key, min(note) FROM {_PASSAGES_WITH_NOTES}
            WHERE key NOT IN (SELECT key FROM vectors WHERE model = ?) GROUP BY key ORDER BY 2"""
        with self._translating_errors():
            missing = dict(self._db.execute(query, [model]))
            if missing and self._vector_file:
                for vectors in vector_store.in_other_vaults(self._vector_file, model, missing):
                    self.add_vectors(model, vectors)
                    missing = {key: note for key, note in missing.items() if key not in vectors}
        return [(note, key) for key, note in missing.items()]

    def add_vectors(self, model: str, vectors: Mapping[str, bytes]) -> None:
        """Store vectors by passage key, and commit at once."""
        query = f"SELECT DISTINCT key FROM passages WHERE key {_IN_JSON_LIST}"
        with self._translating_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            # A note may have become private while its vectors were being made.
            stored = self._db.execute(query, [_json_list(vectors)]).fetchall()
            rows = ((model, key, vectors[key]) for (key,) in stored)
            self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def vectors(self, model: str, keys: Collection[str]) -> dict[str, bytes]:
        """Return the vector of each of these passage keys that has one."""
        query = f"SELECT key, data FROM vectors WHERE model = ? AND key {_IN_JSON_LIST}"
        with self._translating_errors():
            return dict(self._db.execute(query, [model, _json_list(keys)]))

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Compare the vector with every passage's, and return the keys of the nearest notes."""
        import numpy

        query = f"""SELECT note, key FROM {_PASSAGES_WITH_NOTES}
            WHERE :among IS NULL OR note IN (SELECT value FROM json_each(:among))"""
        parameters = {"among": None if among is None else _json_list(among)}
        cosines: dict[str, float] = {}
        best: dict[str, float] = {}
        with self._translating_errors():
            # The plus makes SQLite read the table in order, which is quicker than by its index.
            rows = self._db.execute("SELECT key, data FROM vectors WHERE +model = ?", [model])
            while batch := rows.fetchmany(_VECTORS_AT_ONCE):
                keys, data = zip(*batch, strict=True)
                matrix = numpy.frombuffer(b"".join(data), "<f4").reshape(len(batch), -1)
                products = matrix @ numpy.frombuffer(vector, "<f4")
                cosines.update(zip(keys, products.tolist(), strict=True))
            for note, key in self._db.execute(query, parameters):
                if key in cosines and cosines[key] > best.get(note, -math.inf):
                    best[note] = cosines[key]
        return sorted(best, key=lambda key: (-best[key], key))[:limit]

    def tidy(self) -> None:
        """Delete the vectors and terms that no stored passage has any more."""
        with self._translating_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._purge_unused_vectors()
            if self._db.execute("SELECT has_traces FROM whole").fetchone() == (1,):
                self._purge_deleted_terms()

    def verify(self) -> None:
        """Raise if the integrity check of SQLite or of FTS5 fails."""
        with self._translating_errors(), self._db:
            if self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
            self._db.execute("INSERT INTO terms(terms) VALUES ('integrity-check')")

    def close(self) -> None:
        """Close the connection to the database."""
        self._db.close()

    def _read_frequencies(self, terms: Sequence[str]) -> Frequencies:
        totals = self._db.execute("SELECT state, passages, length FROM whole")
        state, passages, total_length = totals.fetchone()
        counts = _term_count_cache(state) if state else {}
        if len(counts) > _MAX_CACHED_COUNTS:
            counts = {}
        query = "SELECT doc FROM vocabulary WHERE term = ?"
        for term in terms:
            if term not in counts:
                row = self._db.execute(query, [term]).fetchone()
                counts[term] = row[0] if row else 0
        passages_with = {term: counts[term] for term in terms if counts[term]}
        return Frequencies(passages, total_length / passages if passages else 0.0, passages_with)

    def _stored_keys(self) -> set[str]:
        # One row with all keys takes a third of the time of a row for each.
        (keys,) = self._db.execute("SELECT json_group_array(note) FROM notes").fetchone()
        return set(json.loads(keys))

    def _note_ids(self, note_keys: Collection[str]) -> list[int]:
        query = f"SELECT id FROM notes WHERE note {_IN_JSON_LIST} ORDER BY id"
        return [note_id for (note_id,) in self._db.execute(query, [_json_list(note_keys)])]

    @contextmanager
    def _write_transaction(self) -> Iterator[None]:
        """Take the write lock, and mark the index as out of date until `_finish_sync` runs."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("UPDATE whole SET state = ''")
            yield

    def _finish_sync(self, target: SyncTarget, read: EntryReader, added: int) -> None:
        """Make the index hold exactly the target's notes, and record its digests and totals.

        Notes may be missing again, because another process may have synced to other notes.
        """
        stored = self._stored_keys()
        missing = [key for key in target.note_keys if key not in stored]
        is_complete = not missing or self._add_notes(read(missing)) == len(missing)
        removed = stored.difference(target.note_keys)
        self._remove_notes(removed)
        row = self._db.execute("SELECT secrecy, has_traces FROM whole").fetchone()
        privacy_digest, has_traces = row
        # A purge rewrites the whole index, so a mere edit does not cause one.
        if has_traces and (privacy_digest != target.privacy_digest or len(removed) > added):
            self._purge_deleted_terms()
        # While notes are missing, as in a rebuild, their vectors would seem to be unused.
        if is_complete and privacy_digest != target.privacy_digest:
            self._purge_unused_vectors()
        totals = "SELECT coalesce(sum(passages), 0), coalesce(sum(length), 0) FROM notes"
        self._db.execute(
            f"UPDATE whole SET state = ?, secrecy = ?, (passages, length) = ({totals})",
            [target.digest, target.privacy_digest] if is_complete else ["", ""],
        )

    def _add_notes(self, entries: Iterable[NoteEntry]) -> int:
        """Insert each note that is not stored yet, and return how many that was."""
        added = 0
        for entry in entries:
            length = sum(len(passage.terms.split()) for passage in entry.passages)
            cursor = self._db.execute(
                "INSERT OR IGNORE INTO notes VALUES (NULL, ?, ?, ?)",
                [entry.key, len(entry.passages), length],
            )
            if not cursor.rowcount or not cursor.lastrowid:
                continue
            self._db.execute("INSERT INTO records VALUES (?, ?)", [cursor.lastrowid, entry.record])
            rows = list(enumerate(entry.passages, cursor.lastrowid << _NOTE_SHIFT))
            keys = [(row_id, passage.key) for row_id, passage in rows]
            terms = [(row_id, passage.terms) for row_id, passage in rows]
            self._db.executemany("INSERT INTO passages VALUES (?, ?)", keys)
            self._db.executemany("INSERT INTO terms(rowid, body) VALUES (?, ?)", terms)
            added += 1
        return added

    def _remove_notes(self, note_keys: Collection[str]) -> None:
        ids = self._note_ids(note_keys)
        row_ranges = [(note_id << _NOTE_SHIFT, (note_id + 1) << _NOTE_SHIFT) for note_id in ids]
        for table in ("terms", "passages"):
            self._db.executemany(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", row_ranges)
        for table in ("notes", "records"):
            self._db.executemany(f"DELETE FROM {table} WHERE id = ?", [(id_,) for id_ in ids])
        if ids:
            self._db.execute("UPDATE whole SET has_traces = 1")

    def _purge_unused_vectors(self) -> None:
        self._db.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM passages)")

    def _purge_deleted_terms(self) -> None:
        """Rewrite the FTS5 index, which until then keeps the terms of deleted notes."""
        self._db.execute("INSERT INTO terms(terms) VALUES ('optimize')")
        self._db.execute("UPDATE whole SET has_traces = 0")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Raise any failure as IndexUnavailableError, and delete the files that are damaged."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            has_other_schema = re.match("no such (table|column)|table .* has", str(error))
            if type(error) is sqlite3.DatabaseError or has_other_schema:
                state = "was damaged, and will be built again"
                if self._file:
                    with suppress(OSError, AttributeError):
                        self._db.close()
                        disk.remove(self._file)
                        if self._vector_file and vector_store.is_damaged(self._vector_file):
                            disk.remove(self._vector_file)
            else:
                state = f"cannot be used ({error})"
            raise IndexUnavailableError("index-unavailable", f"The search index {state}.") from None


def _score_with_term_pruning(
    db: sqlite3.Connection,
    terms: Sequence[str],
    frequencies: Frequencies,
    limit: int,
    among: Collection[int] | None,
) -> dict[int, float]:
    """Return the BM25 score of each note's best passage, by note id.

    The result has the best `limit` notes, all that tie with the last of them, and perhaps more.
    Scoring takes time for each passage that has a term. So the rare terms are looked up first, and
    a common one only if it could still lift a passage among the best. The best notes are the same
    as from looking up all terms at once.
    """
    # Without this pruning, a search through the MCP server takes 34% longer.
    counts = frequencies.passages_with
    pending = sorted((term for term in terms if term in counts), key=lambda t: (counts[t], t))
    done: list[str] = []
    scores: dict[int, float] = {}
    round_size = max(_count_below([counts[term] for term in pending], FIRST_ROUND_ROWS), 1)
    while pending and round_size and limit:
        current, pending = pending[:round_size], pending[round_size:]
        rows = _scored_rows(db, current, pending, done)
        for note_id, score in _top_notes(rows, limit, among).items():
            scores[note_id] = max(score, scores.get(note_id, 0.0))
        done += current
        # Skip the commonest terms if even all of them together cannot reach the last place.
        last_place = heapq.nlargest(limit, scores.values())[-1] if len(scores) >= limit else 0.0
        bounds = [_MAX_TERM_FACTOR * frequencies.fts5_idf(term) for term in reversed(pending)]
        round_size = len(pending) - _count_below(bounds, last_place)
    return scores


def _scored_rows(
    db: sqlite3.Connection, current: list[str], pending: list[str], done: list[str]
) -> Iterator[tuple[float, int]]:
    """Yield the score and row id of each passage with a `current` term and no `done` one.

    The best comes first. FTS5 scores only the terms of an expression, so the passages that also
    have a `pending` term are matched by an expression that names those too.
    """
    expressions = [_any_of(current)]
    if pending:
        expressions = [f"{_any_of(current)} {word} {_any_of(pending)}" for word in ("AND", "NOT")]
    if done:
        expressions = [f"({expression}) NOT {_any_of(done)}" for expression in expressions]
    selects = ["SELECT -bm25(terms), rowid FROM terms WHERE terms MATCH ?"] * len(expressions)
    return db.execute(f"{' UNION ALL '.join(selects)} ORDER BY 1 DESC", expressions)


def _top_notes(
    rows: Iterable[tuple[float, int]], limit: int, among: Collection[int] | None
) -> dict[int, float]:
    """Return the best score of the first `limit` notes in sorted rows, and of any that tie."""
    scores: dict[int, float] = {}
    lowest_kept = -math.inf
    for score, row_id in rows:
        if score < lowest_kept:
            break
        note_id = row_id >> _NOTE_SHIFT
        if note_id not in scores and (among is None or note_id in among):
            scores[note_id] = score
            if len(scores) == limit:
                lowest_kept = score
    return scores


def _any_of(terms: list[str]) -> str:
    """Return the FTS5 expression that matches any of the terms."""
    # Each term is quoted and holds only letters and digits, so a query is never FTS syntax.
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"


def _count_below(sizes: Sequence[float], limit: float) -> int:
    """Return how many of the sizes, from the first, add up to less than `limit`."""
    for count, size in enumerate(sizes):
        limit -= size
        if limit <= 0:
            return count
    return len(sizes)


@lru_cache(maxsize=1)
def _term_count_cache(state: str) -> dict[str, int]:
    """Return the cache of passage counts by term for one state of the index.

    Counting a term reads all of its passages, so it is done only once.
    """
    return {}


def _json_list(values: Iterable[object]) -> str:
    return json.dumps(list(values))
