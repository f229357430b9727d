"""The shared index's tables: their version, their creation and the lock that writers take."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from contextos_vault.search.index.postgres_connection import Connection, unavailable

VERSION = 1
HNSW_DIMENSIONS = 2000  # the most that pgvector can index
NEAREST = 1000  # the most passages that one HNSW scan can give
_LOCK = int.from_bytes(b"ctxvault")
_TABLES = f"""
CREATE TABLE contextos.version AS SELECT {VERSION} AS version;
CREATE TABLE contextos.notes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    note text COLLATE "C" NOT NULL UNIQUE,
    synced timestamptz NOT NULL DEFAULT now());
CREATE TABLE contextos.passages (
    id bigint NOT NULL REFERENCES contextos.notes ON DELETE CASCADE,
    key text COLLATE "C" NOT NULL,
    length integer NOT NULL,
    terms text[] COLLATE "C" NOT NULL);
CREATE INDEX passages_by_note ON contextos.passages (id) INCLUDE (length);
CREATE INDEX passages_by_key ON contextos.passages (key);
CREATE INDEX passages_by_term ON contextos.passages USING gin (terms);
CREATE TABLE contextos.vectors (
    model text NOT NULL,
    key text COLLATE "C" NOT NULL,
    embedding vector NOT NULL,
    PRIMARY KEY (model, key));
"""
# The time-outs keep a laptop that is closed in mid-write from holding up the team.
_SETTINGS = f"""
SET lock_timeout = '30s'; SET idle_in_transaction_session_timeout = '20s';
SET jit = off; SET hnsw.ef_search = {NEAREST}"""


@contextmanager
def writing(db: Connection) -> Iterator[None]:
    """One short transaction. Writers take turns, so they cannot deadlock; readers never wait."""
    with db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
        yield


def prepare(db: Connection) -> None:
    db.execute(_SETTINGS)
    if _version(db) is None:
        with writing(db):
            if _version(db) is None:
                _create(db)
    version = _version(db)
    if version != VERSION:
        raise unavailable(
            f"has format {version}, and this contextos-vault knows only format {VERSION}. "
            "Upgrade contextos-vault, or point `index.url` at another database."
        )
    _set_search_path(db)


def index_vectors(db: Connection, model: str, dimensions: int) -> None:
    """Call this while `writing`."""
    from psycopg import sql

    name = f"nearest_{hashlib.sha256(model.encode()).hexdigest()[:24]}_{dimensions}"
    if dimensions > HNSW_DIMENSIONS or _exists(db, name):
        return
    statement = sql.SQL("""
        CREATE INDEX {0} ON vectors USING hnsw ((embedding::vector({1})) vector_ip_ops)
        WHERE model = {2} AND vector_dims(embedding) = {1}""")
    db.execute(statement.format(sql.Identifier(name), dimensions, model))


def _exists(db: Connection, name: str) -> bool:
    # Not to_regclass, whose cache may not know what was created while we waited for the lock.
    query = """
        SELECT 1 FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = 'contextos' AND relname = %s"""
    return bool(db.execute(query, [name]).fetchall())


def _version(db: Connection) -> int | None:
    if not _exists(db, "version"):
        return None
    [(version,)] = db.execute("SELECT coalesce(max(version), 0) FROM contextos.version")
    return int(version)


def _create(db: Connection) -> None:
    from psycopg import errors

    if not db.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchall():
        raise unavailable("needs pgvector. Ask the server's administrator to install it.")
    try:
        db.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except errors.InsufficientPrivilege:
        raise unavailable(
            "needs pgvector, which this user may not switch on. Ask the server's administrator "
            "to run `CREATE EXTENSION vector` in this database."
        ) from None
    db.execute("CREATE SCHEMA IF NOT EXISTS contextos")
    _set_search_path(db)
    db.execute(_TABLES)


def _set_search_path(db: Connection) -> None:
    # Hosted servers keep extensions in a schema of their choosing.
    db.execute("""
        SELECT set_config('search_path', 'contextos, ' || extnamespace::regnamespace, false)
        FROM pg_extension WHERE extname = 'vector'""")
