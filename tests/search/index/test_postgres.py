"""What only the shared index does: many machines, versions, and a server that fails."""

import math
import random
import socket
import struct
import sys
import threading
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from index_support import sync_with
from postgres_server import free_port, run_sql

from contextos_vault.search.index import postgres
from contextos_vault.search.index.backend import IndexUnavailableError, PassageEntry
from contextos_vault.search.index.postgres import PostgresBackend
from contextos_vault.search.index.sqlite import SqliteBackend

PASSWORD = "s3cret-word"


def entries(note):
    chance = random.Random(note)
    words = [f"w{n}" for n in range(40)]
    weights = [1 / (n + 1) for n in range(40)]
    return [
        PassageEntry(
            f"{note}.{n}", " ".join(chance.choices(words, weights, k=chance.randint(1, 30)))
        )
        for n in range(3)
    ]


def vector(key):
    chance = random.Random(key)
    values = [chance.gauss(0, 1) for _ in range(8)]
    return struct.pack("<8f", *(value / math.hypot(*values) for value in values))


def fill(index, numbers):
    added = sync_with(index, [f"n{n}" for n in numbers], entries)
    index.add_vectors("m", {key: vector(key) for _, key in index.unembedded("m")})
    return added


def refusal(url, password=None):
    with pytest.raises(IndexUnavailableError) as caught:
        PostgresBackend(url, password)
    assert "s3cret" not in "".join(traceback.format_exception(caught.value, limit=0))
    return str(caught.value)


@pytest.fixture
def machine(postgres_url):
    with ExitStack() as stack:
        yield lambda url=postgres_url, password=None: stack.enter_context(
            closing(PostgresBackend(url, password))
        )


@pytest.fixture
def user(postgres_url):
    def create(options=""):
        name = f"user_{uuid.uuid4().hex}"
        run_sql(postgres_url, f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' {options}")
        return name, postgres_url.replace("postgres@", f"{name}@")

    return create


def test_a_second_machine_repeats_no_work(machine):
    fill(machine(), range(5))
    second = machine()
    assert sync_with(second, ["n1", "n2"], pytest.fail) == 0
    assert second.unembedded("m") == []


def test_diverging_copies_each_get_what_a_local_index_would_give(machine):
    copies = [(machine(), range(60)), (machine(), range(40, 90))]
    assert [fill(shared, numbers) for shared, numbers in copies] == [60, 30]
    for shared, numbers in copies:
        shared.tidy()
        with closing(SqliteBackend(None)) as local:
            fill(local, numbers)
            for terms in (["w30"], ["w0", "w9", "w25"], ["w12", "w12", "w20", "absent"]):
                assert shared.frequencies(terms) == local.frequencies(terms)
                assert shared.by_keyword(terms, 20) == local.by_keyword(terms, 20)
            assert shared.by_vector("m", vector("q"), 20) == local.by_vector("m", vector("q"), 20)


def test_machines_can_create_sync_and_embed_at_once(postgres_url):
    together = threading.Barrier(4, timeout=60)

    def work(_):
        together.wait()
        with closing(PostgresBackend(postgres_url, None)) as index:
            added = fill(index, range(250))
            index.tidy()
            assert (index.frequencies([]).passages, index.unembedded("m")) == (750, [])
            return added

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(4))) == 250


def test_a_note_is_never_half_stored(machine):
    with pytest.raises(IndexUnavailableError):
        sync_with(machine(), ["n1"], lambda note: [*entries(note), PassageEntry("no\0key", "w1")])
    assert sync_with(machine(), ["n1"], entries) == 1


def test_the_gin_and_hnsw_indexes_serve_the_searches(machine):
    index = machine()
    fill(index, range(600))

    def plan(query, **values):
        rows = index._fetch(f"EXPLAIN {query}", ids=index._scope(), limit=5, **values)
        return "\n".join(line for (line,) in rows)

    with index._connection.use() as db:
        # On tables this small, reading everything is cheaper.
        db.execute("VACUUM ANALYZE")
        db.execute("SET enable_seqscan = off; SET enable_sort = off")
    assert "passages_by_term" in plan(postgres.BY_KEYWORD, terms=["x"], weights=[1.0], mean=9.0)
    nearest = plan(postgres.nearest_vectors_query(8), model="m", vector="[1,0,0,0,0,0,0,0]")
    assert "Index Scan using nearest_" in nearest
    assert index.by_vector("m", vector("n77.1"), 5)[0] == "n77"


def test_a_small_vault_in_a_large_database_gets_full_results(machine, monkeypatch):
    monkeypatch.setattr(postgres, "HNSW_FROM_NOTES", 0)
    fill(machine(), range(1000))
    small = machine()
    fill(small, range(1000, 1030))
    with closing(SqliteBackend(None)) as local:
        fill(local, range(1000, 1030))
        assert small.by_vector("m", vector("q"), 30) == local.by_vector("m", vector("q"), 30)


def test_only_what_nobody_has_synced_for_30_days_is_dropped(machine, postgres_url):
    index = machine()
    fill(index, range(3))
    run_sql(
        postgres_url,
        "UPDATE contextos.notes SET synced = now() - interval '1 day' * "
        "CASE note WHEN 'n0' THEN 30 ELSE 32 END",
    )
    sync_with(index, ["n1"], pytest.fail)
    index.tidy()
    assert run_sql(postgres_url, "SELECT note FROM contextos.notes ORDER BY 1") == [
        ("n0",),
        ("n1",),
    ]
    assert sorted(index.vectors("m", ["n0.0", "n1.0", "n2.0"])) == ["n0.0", "n1.0"]


def test_an_ordinary_search_writes_nothing(machine, postgres_url):
    fill(machine(), range(3))
    reader = machine(f"{postgres_url}?options=-cdefault_transaction_read_only%3Don")
    assert fill(reader, range(3)) == 0
    assert reader.by_keyword(["w0"], 1)


def test_a_newer_format_is_refused(machine, postgres_url):
    machine()
    run_sql(postgres_url, "UPDATE contextos.version SET version = 2")
    assert "format 2" in refusal(postgres_url)


def test_a_team_shares_one_role(machine, postgres_url, user):
    team, _ = user()
    database = postgres_url.rpartition("/")[2]
    run_sql(postgres_url, f"ALTER DATABASE {database} OWNER TO {team}")
    (ada, first), (bob, second) = user(f"IN ROLE {team}"), user(f"IN ROLE {team}")
    run_sql(postgres_url, f"ALTER ROLE {ada} SET role = {team}; ALTER ROLE {bob} SET role = {team}")
    assert "CREATE EXTENSION vector" in refusal(first, PASSWORD)
    run_sql(postgres_url, "CREATE EXTENSION vector")
    sync_with(machine(first, PASSWORD), ["n0"], entries)
    assert fill(machine(second, PASSWORD), range(3)) == 2
    assert "the role that owns" in refusal(user()[1], PASSWORD)


def test_pgvector_may_be_in_another_schema(machine, postgres_url):
    run_sql(postgres_url, 'CREATE SCHEMA "Add ons"; CREATE EXTENSION vector SCHEMA "Add ons"')
    index = machine()
    fill(index, [1])
    assert index.by_vector("m", vector("q"), 5) == ["n1"]


def test_a_wrong_password_or_database_is_explained(postgres_server, user):
    _, url = user()
    assert "index.password_env" in refusal(url, "s3cret-but-wrong")
    assert "index.password_env" in refusal(url.replace("@", ":s3cret-but-wrong@"))
    assert "Create the database" in refusal(postgres_server.url("absent"))


def test_a_lost_connection_is_explained(machine, postgres_url):
    index = machine()
    fill(index, [1])
    run_sql(
        postgres_url,
        "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name = 'contextos-vault'",
    )
    for call in (index.tidy, lambda: index.by_keyword(["w0"], 5), lambda: fill(index, [2])):
        with pytest.raises(IndexUnavailableError, match="server is running"):
            call()


def test_a_server_that_is_down_or_silent_is_explained():
    pytest.importorskip("psycopg")
    assert "server is running" in refusal(f"postgresql://u@127.0.0.1:{free_port()}/d", PASSWORD)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://u@127.0.0.1:{silent.getsockname()[1]}/d?connect_timeout=2"
        assert "timeout" in refusal(url, PASSWORD)


@pytest.mark.parametrize("password", ["s3cret%zz", "a@s3cret", "s3cret/a"])
def test_a_bad_url_is_not_quoted(password):
    pytest.importorskip("psycopg")
    assert "cannot be read" in refusal(f"postgresql://u:{password}@127.0.0.1:{free_port()}/d")


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert 'pip install ".[postgres]"' in refusal(f"postgresql://u@127.0.0.1:{free_port()}/d")
