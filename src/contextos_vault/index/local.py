"""The default back end: SQLite with FTS5, one file for each vault, in the user's cache folder."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from contextos_vault.index.backend import Entry, Frequencies, IndexUnavailableError
from contextos_vault.store import disk

# In the file's name, so that two versions of the toolkit do not rebuild each other's.
FORMAT = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS notes (note TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, note TEXT, key TEXT, length INTEGER);
CREATE INDEX IF NOT EXISTS passages_by_note ON passages (note);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(body, tokenize='ascii');
CREATE VIRTUAL TABLE IF NOT EXISTS vocabulary USING fts5vocab(terms, 'row');
CREATE TABLE IF NOT EXISTS vectors (model TEXT, key TEXT, data BLOB, PRIMARY KEY (model, key));
"""
_AMONG = "(:among IS NULL OR note IN (SELECT value FROM json_each(:among)))"
_WAIT_SECONDS = 30


class LocalIndex:
    name = "sqlite"

    def __init__(self, file: Path | None) -> None:
        """With no file it lives in memory."""
        self._file = file
        with self._guarded():
            if file:
                disk.make_folder(file.parent, mode=0o700)
            self._db = sqlite3.connect(file or ":memory:", timeout=_WAIT_SECONDS)
            self._db.executescript(f"PRAGMA secure_delete=ON; PRAGMA synchronous=OFF; {_SCHEMA}")

    def sync(self, notes: Collection[str], entries_of: Callable[[str], Sequence[Entry]]) -> int:
        wanted = set(notes)
        with self._guarded():
            stored = self._stored()
            if stored == wanted:
                return 0
            # Parsed before the lock is taken, which other processes may be waiting for.
            ready = {note: entries_of(note) for note in wanted - stored}
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                stored = self._stored()
                self._remove(stored - wanted)
                for note in wanted - stored:
                    self._add(note, ready[note] if note in ready else entries_of(note))
        return len(ready)

    def frequencies(self, terms: Sequence[str]) -> Frequencies:
        with self._guarded():
            count, mean = self._db.execute("SELECT count(*), avg(length) FROM passages").fetchone()
            query = "SELECT term, doc FROM vocabulary WHERE term = ?"
            holding = dict(row for term in terms for row in self._db.execute(query, [term]))
        return Frequencies(count, mean or 0.0, holding)

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        # Each term is quoted and holds only letters and digits, so a query is never FTS syntax.
        match = " OR ".join(f'"{term}"' for term in terms)
        query = f"""
            SELECT note FROM terms JOIN passages ON id = terms.rowid
            WHERE terms MATCH :match AND {_AMONG} ORDER BY rank, note"""
        found: dict[str, None] = {}
        with self._guarded():
            for (note,) in (
                self._db.execute(query, {"match": match, "among": _json(among)}) if terms else ()
            ):
                if len(found) == limit:
                    break
                found[note] = None
        return list(found)

    def unembedded(self, model: str) -> list[tuple[str, str]]:
        query = """
            SELECT min(note), key FROM passages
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

        query = f"""SELECT note, data FROM passages JOIN vectors USING (key)
            WHERE model = :model AND {_AMONG}"""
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
        with self._guarded(), self._db:
            self._db.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM passages)")

    def close(self) -> None:
        self._db.close()

    def _stored(self) -> set[str]:
        return {note for (note,) in self._db.execute("SELECT note FROM notes")}

    def _add(self, note: str, entries: Sequence[Entry]) -> None:
        self._db.execute("INSERT INTO notes VALUES (?)", [note])
        for entry in entries:
            values = (note, entry.key, len(entry.terms))
            row = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", values).lastrowid
            self._db.execute(
                "INSERT INTO terms(rowid, body) VALUES (?, ?)", (row, " ".join(entry.terms))
            )

    def _remove(self, notes: Collection[str]) -> None:
        for statement in (
            "DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE note = ?)",
            "DELETE FROM passages WHERE note = ?",
            "DELETE FROM notes WHERE note = ?",
        ):
            self._db.executemany(statement, ([note] for note in notes))
        if notes:  # until then FTS5 keeps their words, and a note may have been made private
            self._db.execute("INSERT INTO terms(terms) VALUES ('optimize')")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            is_damaged = type(error) is sqlite3.DatabaseError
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


def _json(values: Collection[str] | None) -> str | None:
    return None if values is None else json.dumps(list(values))
