"""Keep the index in PostgreSQL with pgvector, shared by any number of vaults and machines."""

import hashlib
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from contextos_vault.search.index import postgres_schema as schema
from contextos_vault.search.index.backend import EntryReader, Frequencies, PassageEntry, SyncTarget
from contextos_vault.search.index.postgres_connection import PostgresConnection

# With fewer notes than this, comparing every vector is quick, and exact.
HNSW_FROM_NOTES = 500
_BATCH_SIZE = 200
_MAX_TERM_LENGTH = 200  # a GIN key must fit in a third of a page
_IN_SCOPE = "id = ANY(%(ids)s::bigint[])"
_BEST_NOTES = """
    SELECT note FROM ({}) scored JOIN notes USING (id)
    GROUP BY note ORDER BY max(score) DESC, note LIMIT %(limit)s"""
# This is BM25 with the constants of SQLite's FTS5, so that both back ends rank alike.
BY_KEYWORD = _BEST_NOTES.format(f"""
    SELECT id, (
        SELECT sum(weight * (2.2 * (1 - damping / (
            cardinality(array_positions(terms, term)) + damping))))
        FROM unnest(%(terms)s::text[], %(weights)s::float8[]) queried (term, weight),
            (SELECT 1.2 * (0.25 + 0.75 * length / %(mean)s::float8)) norm (damping)) AS score
    FROM passages WHERE terms && %(terms)s::text[] AND {_IN_SCOPE} OFFSET 0""")
_BY_EVERY_VECTOR = _BEST_NOTES.format(f"""
    SELECT id, -(embedding <#> %(vector)s::vector) AS score
    FROM passages JOIN vectors USING (key) WHERE model = %(model)s AND {_IN_SCOPE}""")


def nearest_vectors_query(dimensions: int) -> str:
    """Return the SQL that finds the nearest notes through the approximate HNSW index."""
    return _BEST_NOTES.format(f"""
        SELECT id, -distance AS score FROM passages JOIN (
            SELECT key, embedding::vector({dimensions}) <#> %(vector)s::vector AS distance
            FROM vectors WHERE model = %(model)s AND vector_dims(embedding) = {dimensions}
            ORDER BY distance LIMIT {schema.HNSW_MAX_RESULTS}) nearest USING (key)
        WHERE {_IN_SCOPE}""")


class PostgresBackend:
    """Implements `Backend` on a PostgreSQL server, where other vaults keep their notes too."""

    name = "postgres"
    is_lasting = True

    def __init__(self, url: str, password: str | None) -> None:
        # The row ids of this vault's notes, by note key. The server does not know whose a note is.
        self._ids: dict[str, int] = {}
        self._connection = PostgresConnection(url, password)
        try:
            with self._connection.use() as db:
                schema.prepare(db)
        except BaseException:
            self.close()
            raise

    def sync(self, target: SyncTarget, read: EntryReader) -> int:
        """Store the target's new notes, mark the rest as in use, and return how many were new."""
        # A note's date is renewed once a day at most, so an ordinary search writes nothing.
        recently_synced = """
            SELECT note, id FROM notes
            WHERE note = ANY(%(notes)s) AND synced > now() - interval '1 day'"""
        ids = dict(self._fetch(recently_synced, notes=list(target.note_keys)))
        for keys in _sorted_batches(set(target.note_keys) - ids.keys()):
            with self._connection.use() as db, schema.write_transaction(db):
                ids |= self._mark_synced(keys)
        missing = sorted(set(target.note_keys) - ids.keys())
        entries = iter(read(missing) if missing else ())
        added = 0
        # Parse a batch before taking the lock, which other machines may be waiting for.
        while batch := {entry.key: entry.passages for entry in islice(entries, _BATCH_SIZE)}:
            with self._connection.use() as db, schema.write_transaction(db):
                ids |= self._mark_synced(list(batch))  # another machine may have been quicker
                new_ids = self._insert_notes({key: batch[key] for key in batch if key not in ids})
            ids |= new_ids
            added += len(new_ids)
        if added >= _BATCH_SIZE:
            with self._connection.use() as db:
                db.execute("ANALYZE (SKIP_LOCKED) notes, passages")
        self._ids = ids
        return added

    def records(self, note_keys: Collection[str]) -> dict[str, bytes]:
        """Return no records: they have the words in order, which the server must not learn."""
        return {}

    def frequencies(self, terms: Sequence[str]) -> Frequencies:
        """Count this vault's passages, and those that have each of the terms."""
        totals_query = f"SELECT count(*), avg(length::float8) FROM passages WHERE {_IN_SCOPE}"
        counts_query = f"""
            SELECT term, count(*) FROM passages, unnest(%(terms)s::text[]) term
            WHERE terms && %(terms)s::text[] AND term = ANY(terms) AND {_IN_SCOPE} GROUP BY term"""
        term_by_stored = {_stored_term(term): term for term in terms}
        ids = self._scope()
        [(passages, mean_length)] = self._fetch(totals_query, ids=ids)
        counts = self._fetch(counts_query, ids=ids, terms=list(term_by_stored))
        passages_with = {term_by_stored[stored]: count for stored, count in counts}
        return Frequencies(passages, mean_length or 0.0, passages_with)

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Return the keys of notes that have any of the terms, ordered by their best passage."""
        frequencies = self.frequencies(terms)
        indexed_terms = [term for term in terms if term in frequencies.passages_with]
        if not indexed_terms:
            return []
        rows = self._fetch(
            BY_KEYWORD,
            terms=[_stored_term(term) for term in indexed_terms],
            weights=[frequencies.fts5_idf(term) for term in indexed_terms],
            mean=frequencies.mean_length,
            ids=self._scope(among),
            limit=limit,
        )
        return [key for (key,) in rows]

    def unembedded(self, model: str) -> list[tuple[str, str]]:
        """Return a note key and the passage key for each distinct passage that has no vector."""
        query = f"""
            SELECT min(note), key FROM passages JOIN notes USING (id)
            WHERE {_IN_SCOPE} AND NOT EXISTS (
                SELECT FROM vectors WHERE model = %(model)s AND vectors.key = passages.key)
            GROUP BY key ORDER BY 1, 2"""
        return self._fetch(query, ids=self._scope(), model=model)

    def add_vectors(self, model: str, vectors: Mapping[str, bytes]) -> None:
        """Store vectors by passage key, and commit each batch at once."""
        statement = """
            INSERT INTO vectors SELECT %s, key, embedding::vector
            FROM unnest(%s::text[], %s::text[]) given (key, embedding)
            ON CONFLICT (model, key) DO UPDATE SET embedding = excluded.embedding
            WHERE vectors.embedding::real[] <> excluded.embedding::real[]"""
        for keys in _sorted_batches(vectors):
            literals = [_vector_literal(vectors[key]) for key in keys]
            with self._connection.use() as db, schema.write_transaction(db):
                for dimensions in {len(vectors[key]) // 4 for key in keys}:
                    schema.create_vector_index(db, model, dimensions)
                db.execute(statement, [model, keys, literals])

    def vectors(self, model: str, keys: Collection[str]) -> dict[str, bytes]:
        """Return the vector of each of these passage keys that has one."""
        query = """
            SELECT key, vector_send(embedding) FROM vectors
            WHERE model = %(model)s AND key = ANY(%(keys)s)"""
        rows = self._fetch(query, model=model, keys=list(keys))
        return {key: _from_wire_format(data) for key, data in rows}

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Return the keys of the nearest notes. In a large vault, the search is approximate."""
        dimensions = len(vector) // 4
        parameters = {"model": model, "vector": _vector_literal(vector), "ids": self._scope(among)}
        is_large = len(self._ids if among is None else among) >= HNSW_FROM_NOTES
        rows = []
        if is_large and dimensions <= schema.HNSW_MAX_DIMENSIONS:
            rows = self._fetch(nearest_vectors_query(dimensions), limit=limit, **parameters)
        # The nearest passages in the database may be mostly other people's.
        if len(rows) < limit:
            rows = self._fetch(_BY_EVERY_VECTOR, limit=limit, **parameters)
        return [key for (key,) in rows]

    def tidy(self) -> None:
        """Delete the notes that no vault has synced for 30 days, and the vectors left unused."""
        with self._connection.use() as db, schema.write_transaction(db):
            # The extra day is the one by which a note's date may lag.
            db.execute("DELETE FROM notes WHERE synced < now() - interval '31 days'")
            db.execute("""
                DELETE FROM vectors
                WHERE NOT EXISTS (SELECT FROM passages WHERE key = vectors.key)""")

    def verify(self) -> None:
        """Do nothing, since the server checks its own storage."""

    def close(self) -> None:
        """Close the connection to the server."""
        self._connection.close()

    def _mark_synced(self, note_keys: list[str]) -> dict[str, int]:
        """Renew the date of each of these notes that is stored, and return their row ids."""
        query = "UPDATE notes SET synced = now() WHERE note = ANY(%(notes)s) RETURNING note, id"
        return dict(self._fetch(query, notes=note_keys))

    def _insert_notes(self, notes: Mapping[str, Sequence[PassageEntry]]) -> dict[str, int]:
        """Insert notes and their passages, and return their row ids. Call this in a transaction."""
        insert = "INSERT INTO notes (note) SELECT unnest(%(notes)s::text[]) RETURNING note, id"
        copy_passages = "COPY passages (id, key, length, terms) FROM STDIN"
        ids = dict(self._fetch(insert, notes=list(notes)))
        with self._connection.use() as db, db.cursor().copy(copy_passages) as copy:
            for key, note_id in ids.items():
                for passage in notes[key]:
                    # Ranking needs no word order, so sorting keeps it from the server.
                    terms = sorted(map(_stored_term, passage.terms.split()))
                    copy.write_row((note_id, passage.key, len(terms), terms))
        return ids

    def _scope(self, among: Collection[str] | None = None) -> str:
        """Return the row ids of this vault's notes, or of those `among` them, as an SQL array."""
        keys = self._ids.keys() if among is None else self._ids.keys() & among
        return "{" + ",".join(str(self._ids[key]) for key in keys) + "}"

    def _fetch(self, query: str, **parameters: object) -> list[Any]:
        with self._connection.use() as db:
            return db.execute(query, parameters).fetchall()


def _sorted_batches(keys: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(keys)
    return (ordered[start : start + _BATCH_SIZE] for start in range(0, len(ordered), _BATCH_SIZE))


def _stored_term(term: str) -> str:
    """Return the term, or its digest if it is too long for the server to index."""
    if len(term) <= _MAX_TERM_LENGTH:
        return term
    return f"#{hashlib.sha256(term.encode()).hexdigest()}"


def _vector_literal(vector: bytes) -> str:
    """Return a vector in pgvector's text form. Nine digits bring every float32 back unchanged."""
    return "[" + ",".join(f"{x:.9g}" for (x,) in struct.iter_unpack("<f", vector)) + "]"


def _from_wire_format(data: bytes) -> bytes:
    """Convert pgvector's binary form, a header and big-endian floats, to little-endian floats."""
    count = len(data) // 4 - 1
    return struct.pack(f"<{count}f", *struct.unpack_from(f">{count}f", data, 4))
