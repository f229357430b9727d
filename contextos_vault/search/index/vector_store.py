"""Keep a vault's vectors in a SQLite file of their own, which outlasts its index.

Each vault has its own file, so what is private in a vault can be deleted from that file alone. A
vault takes the vectors that it lacks from the other vaults' files, wherever the text is the same.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from contextos_vault.storage import disk

FORMAT = 1  # this is in the file's name

_SCHEMA = """
PRAGMA store.synchronous=OFF;
CREATE TABLE IF NOT EXISTS store.vectors (
    model TEXT, key TEXT, data BLOB, PRIMARY KEY (model, key));
"""
_OTHER_FILE_WAIT_SECONDS = 1
_ROWS_AT_ONCE = 5000


def attach(db: sqlite3.Connection, file: Path | None) -> None:
    """Give a connection the table `vectors`, in this file or else in memory."""
    if file and not file.parent.is_dir():
        disk.make_folder(file.parent, mode=0o700)
    db.execute("ATTACH ? AS store", [str(file or ":memory:")])
    db.executescript(_SCHEMA)


def take_over(db: sqlite3.Connection, old_index: Path) -> None:
    """Copy the vectors from an index of format 1, which held them itself, and delete that index.

    Left in place, it would keep the words and vectors of notes that become private later.
    """
    with suppress(sqlite3.Error), closing(_open_to_read(old_index)) as old, db:
        rows = old.execute("SELECT model, key, data FROM vectors")
        db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
    with suppress(OSError):  # Windows refuses while an older server has it open
        disk.remove(old_index)


def in_other_vaults(file: Path, model: str, keys: Collection[str]) -> Iterator[dict[str, bytes]]:
    """Yield the vectors that the files beside `file` have for these passage keys, in batches."""
    query = """SELECT key, data FROM vectors
        WHERE model = ? AND key IN (SELECT value FROM json_each(?))"""
    wanted = set(keys)
    for other in sorted(file.parent.glob(f"*-{FORMAT}.sqlite")):
        if other == file or not wanted:
            continue
        # A file that is busy or damaged only means that its vectors are made again.
        with suppress(sqlite3.Error), closing(_open_to_read(other)) as db:
            held = db.execute("SELECT key FROM vectors WHERE model = ?", [model])
            shared = [key for (key,) in held if key in wanted]
            for start in range(0, len(shared), _ROWS_AT_ONCE):
                batch = json.dumps(shared[start : start + _ROWS_AT_ONCE])
                vectors = dict(db.execute(query, [model, batch]))
                wanted -= vectors.keys()
                yield vectors


def is_damaged(file: Path) -> bool:
    """Return whether a file of vectors is damaged, and not merely busy or absent."""
    try:
        with closing(_open_to_read(file)) as db:
            is_whole = db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            columns = [row[1] for row in db.execute("PRAGMA table_info(vectors)")]
    except sqlite3.Error as error:
        return type(error) is sqlite3.DatabaseError
    return not is_whole or columns != ["model", "key", "data"]


def _open_to_read(file: Path) -> sqlite3.Connection:
    uri = f"{file.absolute().as_uri()}?mode=ro"
    return sqlite3.connect(uri, uri=True, timeout=_OTHER_FILE_WAIT_SECONDS)
