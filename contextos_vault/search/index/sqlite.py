"""The default back end: SQLite with FTS5, one file for each vault, in the user's cache folder."""

import heapq
import json
import math
import re
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from contextos_vault.search.index.backend import (
    Frequencies,
    Indexed,
    IndexUnavailableError,
    Reader,
    Wanted,
)
from contextos_vault.storage import disk

# The notes with the best passages by FTS5's BM25, scoring as few passages as will do.
# Scoring takes time for each passage that has a term. So the rare terms are asked for first, and a
# common one only if it could still lift a passage among the best. The result is that of asking for
# all at once.


NOTE_SHIFT = 24  # a passage's row is its note's id in the high bits, and its number in the low
ROWS_AT_FIRST = 1500
_MOST = 2.2  # times its weight: what BM25 gives a term however often it stands


def best_notes(
    db: sqlite3.Connection,
    terms: Sequence[str],
    frequencies: Frequencies,
    limit: int,
    among: Collection[int] | None,
) -> dict[int, float]:
    """By id: the best `limit`, all that tie with the last of them, and perhaps some more."""
    holding = frequencies.holding
    rest = sorted((term for term in terms if term in holding), key=lambda t: (holding[t], t))
    best: dict[int, float] = {}
    asked: list[str] = []
    count = max(_within([holding[term] for term in rest], ROWS_AT_FIRST), 1)
    while rest and count and limit:
        now, rest = rest[:count], rest[count:]
        seen: set[int] = set()
        bar = -math.inf
        for score, row in _rows(db, now, rest, asked):
            if score < bar:
                break
            if among is None or row >> NOTE_SHIFT in among:
                seen.add(note := row >> NOTE_SHIFT)
                best[note] = max(score, best.get(note, 0.0))
                bar = score if len(seen) == limit and bar < 0 else bar
        asked += now
        bar = heapq.nlargest(limit, best.values())[-1] if len(best) >= limit else 0.0
        count = len(rest) - _within([_most(frequencies, term) for term in reversed(rest)], bar)
    return best


def _rows(
    db: sqlite3.Connection, now: list[str], later: list[str], asked: list[str]
) -> Iterator[tuple[float, int]]:
    """Best first: those with a term of `now` and none that was `asked`, scored by all terms."""
    matches = [f"{_any(now)} {joint} {_any(later)}" for joint in ("AND", "NOT") if later]
    tail = f" NOT {_any(asked)}" if asked else ""
    matches = [f"({match}){tail}" for match in matches or [_any(now)]]
    one = "SELECT -bm25(terms), rowid FROM terms WHERE terms MATCH ?"
    return db.execute(f"{' UNION ALL '.join([one] * len(matches))} ORDER BY 1 DESC", matches)


def _any(terms: list[str]) -> str:
    # Each term is quoted and holds only letters and digits, so a query is never FTS syntax.
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"


def _most(frequencies: Frequencies, term: str) -> float:
    holding = frequencies.holding[term]
    return _MOST * max(math.log((frequencies.passages - holding + 0.5) / (holding + 0.5)), 1e-6)


def _within(sizes: Sequence[float], room: float) -> int:
    """How many of them, from the first, stay below `room`."""
    for number, size in enumerate(sizes):
        if (room := room - size) <= 0:
            return number
    return len(sizes)


# In the file's name, so that two versions of the toolkit do not rebuild each other's.
FORMAT = 1
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY, note TEXT UNIQUE, passages INTEGER, length INTEGER);
CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, record BLOB);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, key TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(body, tokenize='ascii');
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(terms, 'row');
CREATE TABLE IF NOT EXISTS vectors (model TEXT, key TEXT, data BLOB, PRIMARY KEY (model, key));
CREATE TABLE IF NOT EXISTS whole AS
    SELECT '' AS state, '' AS secrecy, 0 AS has_traces, 0 AS passages, 0 AS length;
PRAGMA user_version = 1;
COMMIT;
"""
_SETTINGS = "PRAGMA secure_delete=ON; PRAGMA synchronous=OFF; PRAGMA cache_size=-16000"
_OF_NOTES = f"passages JOIN notes ON notes.id = passages.id >> {NOTE_SHIFT}"
_LISTED = "IN (SELECT value FROM json_each(?))"
_WAIT_SECONDS = 30
_BATCH = 500  # notes
_COUNTS_KEPT = 50_000


class SqliteBackend:
    name = "sqlite"

    def __init__(self, file: Path | None) -> None:
        """With no file it lives in memory."""
        self._file = file
        with self._guarded():
            if file and not file.parent.is_dir():
                disk.make_folder(file.parent, mode=0o700)
            self._db = sqlite3.connect(file or ":memory:", timeout=_WAIT_SECONDS)
            self._db.executescript(_SETTINGS)
            if self._db.execute("PRAGMA user_version").fetchone() == (0,):
                self._db.executescript(_SCHEMA)

    def sync(self, wanted: Wanted, read: Reader) -> int:
        with self._guarded():
            known = self._db.execute("SELECT state, secrecy FROM whole").fetchone()
            if wanted.state and known == (wanted.state, wanted.secrecy):
                return 0
            stored = self._stored()
            missing = [note for note in wanted.notes if note not in stored]
            # A batch is parsed before the lock is taken, which other processes may be waiting for.
            indexed, added = iter(read(missing) if missing else ()), 0
            while len(batch := list(islice(indexed, _BATCH))) == _BATCH:
                with self._writing():
                    added += sum(map(self._add, batch))
            with self._writing():
                added += sum(map(self._add, batch))
                self._settle(wanted, read, added)
        return added

    def records(self, notes: Collection[str]) -> dict[str, bytes]:
        query = f"SELECT note, record FROM notes JOIN records USING (id) WHERE note {_LISTED}"
        with self._guarded():
            return dict(self._db.execute(query, [_json(notes)]))

    def frequencies(self, terms: Sequence[str]) -> Frequencies:
        with self._guarded(), self._db:
            self._db.execute("BEGIN")
            return self._frequencies(terms)

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        with self._guarded(), self._db:
            self._db.execute("BEGIN")
            ids = None
            if among is not None:
                rows = self._db.execute(
                    f"SELECT id FROM notes WHERE note {_LISTED}", [_json(among)]
                )
                ids = {number for (number,) in rows}
            best = best_notes(self._db, terms, self._frequencies(terms), limit, ids)
            query = f"SELECT note, id FROM notes WHERE id {_LISTED}"
            named = self._db.execute(query, [json.dumps(list(best))]).fetchall()
        # Rounded, since a sum's last digit depends on the order of its parts.
        named.sort(key=lambda pair: (-round(best[pair[1]], 12), pair[0]))
        return [note for note, _ in named[:limit]]

    def unembedded(self, model: str) -> list[tuple[str, str]]:
        query = f"""
            SELECT min(note), key FROM {_OF_NOTES}
            WHERE key NOT IN (SELECT key FROM vectors WHERE model = ?) GROUP BY key ORDER BY 1"""
        with self._guarded():
            return self._db.execute(query, [model]).fetchall()

    def add_vectors(self, model: str, vectors: Mapping[str, bytes]) -> None:
        rows = ((model, key, data) for key, data in vectors.items())
        with self._guarded(), self._db:
            self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def vectors(self, model: str, keys: Collection[str]) -> dict[str, bytes]:
        query = """SELECT key, data FROM vectors
            WHERE model = ? AND key IN (SELECT value FROM json_each(?))"""
        with self._guarded():
            return dict(self._db.execute(query, [model, _json(keys)]))

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        import numpy

        query = f"""SELECT note, data FROM {_OF_NOTES} JOIN vectors USING (key)
            WHERE model = :model
            AND (:among IS NULL OR note IN (SELECT value FROM json_each(:among)))"""
        best: dict[str, float] = {}
        with self._guarded():
            rows = self._db.execute(query, {"model": model, "among": _json(among)})
            while batch := rows.fetchmany(10_000):
                matrix = numpy.frombuffer(b"".join(data for _, data in batch), "<f4")
                scores = matrix.reshape(len(batch), -1) @ numpy.frombuffer(vector, "<f4")
                for (note, _), score in zip(batch, scores.tolist(), strict=True):
                    best[note] = max(score, best.get(note, -1.0))
        return sorted(best, key=lambda note: (-best[note], note))[:limit]

    def tidy(self) -> None:
        query = "SELECT has_traces, EXISTS (SELECT 1 FROM vectors) FROM whole"
        with self._guarded(), self._db:
            has_traces, has_vectors = self._db.execute(query).fetchone()
            if has_vectors:
                self._db.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM passages)")
            if has_traces:
                self._purge()

    def verify(self) -> None:
        with self._guarded(), self._db:
            if self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
            self._db.execute("INSERT INTO terms(terms) VALUES ('integrity-check')")

    def close(self) -> None:
        self._db.close()

    def _frequencies(self, terms: Sequence[str]) -> Frequencies:
        state, count, length = self._db.execute(
            "SELECT state, passages, length FROM whole"
        ).fetchone()
        known = _counts_in(state) if state else {}
        if len(known) > _COUNTS_KEPT:
            known = {}
        for term in (term for term in terms if term not in known):
            row = self._db.execute("SELECT doc FROM vocabulary WHERE term = ?", [term]).fetchone()
            known[term] = row[0] if row else 0
        holding = {term: known[term] for term in terms if known[term]}
        return Frequencies(count, length / count if count else 0.0, holding)

    def _stored(self) -> set[str]:
        return {note for (note,) in self._db.execute("SELECT note FROM notes")}

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("UPDATE whole SET state = ''")
            yield

    def _settle(self, wanted: Wanted, read: Reader, added: int) -> None:
        """Another process may have synced to other notes meanwhile."""
        stored = self._stored()
        missing = [note for note in wanted.notes if note not in stored]
        is_whole = len(missing) == sum(map(self._add, read(missing) if missing else ()))
        gone = stored.difference(wanted.notes)
        self._remove(gone)
        secrecy, has_traces = self._db.execute("SELECT secrecy, has_traces FROM whole").fetchone()
        # That writes the whole index again, so not for a mere edit.
        if has_traces and (secrecy != wanted.secrecy or len(gone) > added):
            self._purge()
        totals = "SELECT coalesce(sum(passages), 0), coalesce(sum(length), 0) FROM notes"
        self._db.execute(
            f"UPDATE whole SET state = ?, secrecy = ?, (passages, length) = ({totals})",
            [wanted.state if is_whole else "", wanted.secrecy],
        )

    def _add(self, one: Indexed) -> bool:
        length = sum(len(entry.terms.split()) for entry in one.entries)
        added = self._db.execute(
            "INSERT OR IGNORE INTO notes VALUES (NULL, ?, ?, ?)",
            [one.note, len(one.entries), length],
        )
        if not added.rowcount or not added.lastrowid:
            return False
        rows = list(enumerate(one.entries, added.lastrowid << NOTE_SHIFT))
        self._db.execute("INSERT INTO records VALUES (?, ?)", [added.lastrowid, one.record])
        self._db.executemany("INSERT INTO passages VALUES (?, ?)", [(n, e.key) for n, e in rows])
        self._db.executemany(
            "INSERT INTO terms(rowid, body) VALUES (?, ?)", [(n, e.terms) for n, e in rows]
        )
        return True

    def _remove(self, notes: Collection[str]) -> None:
        query = f"SELECT id FROM notes WHERE note {_LISTED} ORDER BY id"
        ids = self._db.execute(query, [_json(notes)]).fetchall()
        spans = [(number << NOTE_SHIFT, (number + 1) << NOTE_SHIFT) for (number,) in ids]
        for table in ("terms", "passages"):
            self._db.executemany(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", spans)
        for table in ("notes", "records"):
            self._db.executemany(f"DELETE FROM {table} WHERE id = ?", ids)
        if ids:
            self._db.execute("UPDATE whole SET has_traces = 1")

    def _purge(self) -> None:
        """Until this, FTS5 keeps the words of what was removed."""
        self._db.execute("INSERT INTO terms(terms) VALUES ('optimize')")
        self._db.execute("UPDATE whole SET has_traces = 0")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            is_of_other_tables = bool(re.match("no such (table|column)|table .* has", str(error)))
            is_damaged = type(error) is sqlite3.DatabaseError or is_of_other_tables
            if self._file and is_damaged:
                with suppress(OSError, AttributeError):
                    self._db.close()
                    disk.remove(self._file)
            state = (
                "was damaged, and will be built again"
                if is_damaged
                else f"cannot be used ({error})"
            )
            raise IndexUnavailableError("index-unavailable", f"The search index {state}.") from None


@lru_cache(maxsize=1)
def _counts_in(state: str) -> dict[str, int]:
    """Of the terms asked for so far. Counting one reads all its passages."""
    return {}


def _json(values: Collection[str] | None) -> str | None:
    return None if values is None else json.dumps(list(values))
