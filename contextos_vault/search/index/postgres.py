"""The team's back end: PostgreSQL with pgvector, shared by any number of vaults and machines."""

import hashlib
import math
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from contextos_vault.search.index import postgres_schema as schema
from contextos_vault.search.index.backend import Entry, Frequencies, Reader, Wanted
from contextos_vault.search.index.postgres_connection import Server

# With fewer notes than this, comparing every vector is quick, and exact.
HNSW_FROM_NOTES = 500
_BATCH = 200
_LONGEST_TERM = 200  # a GIN key must fit in a third of a page
_OURS = "id = ANY(%(ids)s::bigint[])"
_BEST_NOTES = """
    SELECT note FROM ({}) scored JOIN notes USING (id)
    GROUP BY note ORDER BY max(score) DESC, note LIMIT %(limit)s"""
# BM25 with the constants of SQLite's FTS5, so that both back ends rank alike.
BY_KEYWORD = _BEST_NOTES.format(f"""
    SELECT id, (
        SELECT sum(weight * (2.2 * (1 - damping / (
            cardinality(array_positions(terms, term)) + damping))))
        FROM unnest(%(terms)s::text[], %(weights)s::float8[]) asked (term, weight),
            (SELECT 1.2 * (0.25 + 0.75 * length / %(mean)s::float8)) own (damping)) AS score
    FROM passages WHERE terms && %(terms)s::text[] AND {_OURS} OFFSET 0""")
_BY_EVERY_VECTOR = _BEST_NOTES.format(f"""
    SELECT id, -(embedding <#> %(vector)s::vector) AS score
    FROM passages JOIN vectors USING (key) WHERE model = %(model)s AND {_OURS}""")


def by_nearest_vectors(dimensions: int) -> str:
    return _BEST_NOTES.format(f"""
        SELECT id, -distance AS score FROM passages JOIN (
            SELECT key, embedding::vector({dimensions}) <#> %(vector)s::vector AS distance
            FROM vectors WHERE model = %(model)s AND vector_dims(embedding) = {dimensions}
            ORDER BY distance LIMIT {schema.NEAREST}) nearest USING (key)
        WHERE {_OURS}""")


class PostgresBackend:
    name = "postgres"

    def __init__(self, url: str, password: str | None) -> None:
        # Only this machine knows which notes are its own.
        self._ids: dict[str, int] = {}
        self._server = Server(url, password)
        try:
            with self._server.guarded() as db:
                schema.prepare(db)
        except BaseException:
            self.close()
            raise

    def sync(self, wanted: Wanted, read: Reader) -> int:
        # A note's date is renewed once a day at most, so an ordinary search writes nothing.
        fresh = """
            SELECT note, id FROM notes
            WHERE note = ANY(%(notes)s) AND synced > now() - interval '1 day'"""
        ids = dict(self._rows(fresh, notes=list(wanted.notes)))
        added = 0
        for batch in _batches(set(wanted.notes) - ids.keys()):
            with self._server.guarded() as db, schema.writing(db):
                ids |= self._renew(batch)
        # Parsed before the lock is taken, which other machines may be waiting for.
        missing = sorted(set(wanted.notes) - ids.keys())
        indexed = iter(read(missing) if missing else ())
        while ready := {one.note: one.entries for one in islice(indexed, _BATCH)}:
            added += self._add(ready, ids)
        if added >= _BATCH:
            with self._server.guarded() as db:
                db.execute("ANALYZE (SKIP_LOCKED) notes, passages")
        self._ids = ids
        return added

    def records(self, notes: Collection[str]) -> dict[str, bytes]:
        """None is kept: a record has the words in their order, which the server is not told."""
        return {}

    def frequencies(self, terms: Sequence[str]) -> Frequencies:
        totals = f"SELECT count(*), avg(length::float8) FROM passages WHERE {_OURS}"
        holders = f"""
            SELECT term, count(*) FROM passages, unnest(%(terms)s::text[]) term
            WHERE terms && %(terms)s::text[] AND term = ANY(terms) AND {_OURS} GROUP BY term"""
        asked = {_stored(term): term for term in terms}
        ids = self._scope()
        [(count, mean)] = self._rows(totals, ids=ids)
        held = self._rows(holders, ids=ids, terms=list(asked))
        return Frequencies(count, mean or 0.0, {asked[term]: n for term, n in held})

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        known = self.frequencies(terms)
        held = [term for term in terms if term in known.holding]
        if not held:
            return []
        counts = (known.holding[term] for term in held)
        rows = self._rows(
            BY_KEYWORD,
            terms=[_stored(term) for term in held],
            weights=[max(math.log((known.passages - n + 0.5) / (n + 0.5)), 1e-6) for n in counts],
            mean=known.mean_length,
            ids=self._scope(among),
            limit=limit,
        )
        return [note for (note,) in rows]

    def unembedded(self, model: str) -> list[tuple[str, str]]:
        query = f"""
            SELECT min(note), key FROM passages JOIN notes USING (id)
            WHERE {_OURS} AND NOT EXISTS (
                SELECT FROM vectors WHERE model = %(model)s AND vectors.key = passages.key)
            GROUP BY key ORDER BY 1, 2"""
        return self._rows(query, ids=self._scope(), model=model)

    def add_vectors(self, model: str, vectors: Mapping[str, bytes]) -> None:
        statement = """
            INSERT INTO vectors SELECT %s, key, embedding::vector
            FROM unnest(%s::text[], %s::text[]) given (key, embedding)
            ON CONFLICT (model, key) DO UPDATE SET embedding = excluded.embedding
            WHERE vectors.embedding::real[] <> excluded.embedding::real[]"""
        for keys in _batches(vectors):
            literals = [_literal(vectors[key]) for key in keys]
            with self._server.guarded() as db, schema.writing(db):
                for size in {len(vectors[key]) for key in keys}:
                    schema.index_vectors(db, model, size // 4)
                db.execute(statement, [model, keys, literals])

    def vectors(self, model: str, keys: Collection[str]) -> dict[str, bytes]:
        query = """
            SELECT key, vector_send(embedding) FROM vectors
            WHERE model = %(model)s AND key = ANY(%(keys)s)"""
        return {key: _bytes(sent) for key, sent in self._rows(query, model=model, keys=list(keys))}

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        dimensions = len(vector) // 4
        values = {"model": model, "vector": _literal(vector), "ids": self._scope(among)}
        is_large = len(self._ids if among is None else among) >= HNSW_FROM_NOTES
        rows = []
        if is_large and dimensions <= schema.HNSW_DIMENSIONS:
            rows = self._rows(by_nearest_vectors(dimensions), limit=limit, **values)
        # The nearest passages in the database may be mostly other people's.
        if len(rows) < limit:
            rows = self._rows(_BY_EVERY_VECTOR, limit=limit, **values)
        return [note for (note,) in rows]

    def tidy(self) -> None:
        with self._server.guarded() as db, schema.writing(db):
            # 30 days, and the one by which a note's date may lag.
            db.execute("DELETE FROM notes WHERE synced < now() - interval '31 days'")
            db.execute("""
                DELETE FROM vectors
                WHERE NOT EXISTS (SELECT FROM passages WHERE key = vectors.key)""")

    def verify(self) -> None:
        """The server looks after its own pages."""

    def close(self) -> None:
        self._server.close()

    def _renew(self, notes: list[str]) -> dict[str, int]:
        query = "UPDATE notes SET synced = now() WHERE note = ANY(%(notes)s) RETURNING note, id"
        return dict(self._rows(query, notes=notes))

    def _add(self, ready: Mapping[str, Sequence[Entry]], ids: dict[str, int]) -> int:
        insert = "INSERT INTO notes (note) SELECT unnest(%(notes)s::text[]) RETURNING note, id"
        with self._server.guarded() as db, schema.writing(db):
            ids |= self._renew(list(ready))  # Another machine may have been quicker.
            new = dict(self._rows(insert, notes=[note for note in ready if note not in ids]))
            with db.cursor().copy("COPY passages (id, key, length, terms) FROM STDIN") as copy:
                for note, number in new.items():
                    for entry in ready[note]:
                        # Ranking needs no word order, so the server is not told it.
                        terms = sorted(map(_stored, entry.terms.split()))
                        copy.write_row((number, entry.key, len(terms), terms))
        ids |= new
        return len(new)

    def _scope(self, among: Collection[str] | None = None) -> str:
        notes = self._ids.keys() if among is None else self._ids.keys() & among
        return "{" + ",".join(str(self._ids[note]) for note in notes) + "}"

    def _rows(self, query: str, **values: object) -> list[Any]:
        with self._server.guarded() as db:
            return db.execute(query, values).fetchall()


def _batches(names: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(names)
    return (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH))


def _stored(term: str) -> str:
    return term if len(term) <= _LONGEST_TERM else f"#{hashlib.sha256(term.encode()).hexdigest()}"


def _literal(vector: bytes) -> str:
    # Nine digits bring every float32 back unchanged.
    return "[" + ",".join(f"{x:.9g}" for (x,) in struct.iter_unpack("<f", vector)) + "]"


def _bytes(sent: bytes) -> bytes:
    count = len(sent) // 4 - 1  # pgvector sends a header, then big-endian floats
    return struct.pack(f"<{count}f", *struct.unpack_from(f">{count}f", sent, 4))
