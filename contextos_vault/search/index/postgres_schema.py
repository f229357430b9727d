"""Create the shared index's tables, check their version, and lock them for writing."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from contextos_vault.search.index.postgres_connection import Connection, unavailable

VERSION = 1
HNSW_MAX_DIMENSIONS = 2000  # the most that pgvector can index
HNSW_MAX_RESULTS = 1000  # the most passages that one HNSW scan can give
_LOCK_ID = int.from_bytes(b"ctxvault")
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
SET jit = off; SET hnsw.ef_search = {HNSW_MAX_RESULTS}"""


@contextmanager
def write_transaction(db: Connection) -> Iterator[None]:
    """Run one short transaction under the writers' lock.

    Writers take turns, so they cannot deadlock. Readers never wait.
    """
    with db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK_ID])
        yield


def prepare(db: Connection) -> None:
    """Set up the session, create missing tables, and raise if they have another version."""
    db.execute(_SETTINGS)
    if _stored_version(db) is None:
        with write_transaction(db):
            if _stored_version(db) is None:
                _create_tables(db)
    version = _stored_version(db)
    if version != VERSION:
        raise unavailable(
            f"has format {version}, and this contextos-vault knows only format {VERSION}. "
            "Upgrade contextos-vault, or point `index.url` at another database."
        )
    _set_search_path(db)


def create_vector_index(db: Connection, model: str, dimensions: int) -> None:
    """Create the HNSW index for a model's vectors, unless it exists or they are too long.

    Call this inside `write_transaction`.
    """
    from psycopg import sql

    name = f"nearest_{hashlib.sha256(model.encode()).hexdigest()[:24]}_{dimensions}"
    if dimensions > HNSW_MAX_DIMENSIONS or _relation_exists(db, name):
        return
    statement = sql.SQL("""
        CREATE INDEX {0} ON vectors USING hnsw ((embedding::vector({1})) vector_ip_ops)
        WHERE model = {2} AND vector_dims(embedding) = {1}""")
    db.execute(statement.format(sql.Identifier(name), dimensions, model))


def _relation_exists(db: Connection, name: str) -> bool:
    # to_regclass has a cache, which may not know what was created while we waited for the lock.
    query = """
        SELECT 1 FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = 'contextos' AND relname = %s"""
    return bool(db.execute(query, [name]).fetchall())


def _stored_version(db: Connection) -> int | None:
    if not _relation_exists(db, "version"):
        return None
    [(version,)] = db.execute("SELECT coalesce(max(version), 0) FROM contextos.version")
    return int(version)


def _create_tables(db: Connection) -> None:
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
    """Search our schema and pgvector's, which a hosted server may have put anywhere."""
    db.execute("""
        SELECT set_config('search_path', 'contextos, ' || extnamespace::regnamespace, false)
        FROM pg_extension WHERE extname = 'vector'""")
