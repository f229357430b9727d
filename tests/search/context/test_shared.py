"""Search from end to end on a real PostgreSQL server."""

import shutil

from postgres_server import free_port, run_sql
from support import Folder

from contextos_vault.storage.user_dirs import config_path

SECRET = "ghp_" + "7q3z" * 9


def use_index(url):
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text("embeddings: off\n" + (f"index:\n  url: {url}\n" if url else ""))


def test_the_results_are_those_of_the_local_index(folder, postgres_url):
    folder.meeting(4, "Ines raised the price for cafés.\n\n我们讨论预算。\n")
    folder.journal(12, "## Sales\n\nThe price of jute fell.\n\nWe may hire a driver.\n")
    vault = folder.open()

    def answers():
        queries = ("jute price", "cafe", "预算", 'NOT "hire', "What happened last week?")
        return [
            (vault.search(query), vault.search(query, since="2026-03-04"), vault.context(query))
            for query in queries
        ]

    use_index(None)
    local = answers()
    assert all(found.results for found, _, _ in local)
    use_index(postgres_url)
    assert vault.index().backend == "postgres"
    assert answers() == local


def test_copies_share_the_work_and_each_sees_its_own_disk(empty, postgres_url, tmp_path):
    use_index(postgres_url)
    empty.write("Farm.md", "We milk the goat.\n")
    empty.write("Zoo.md", "We feed the walrus.\n")
    other = Folder(shutil.copytree(empty.root, tmp_path / "other"))
    other.write("Zoo.md", "We feed the badger.\n")
    assert [copy.json("index")["added"] for copy in (empty, other, empty)] == [2, 1, 0]
    for copy, own, foreign in ((empty, "walrus", "badger"), (other, "badger", "walrus")):
        assert [hit.path for hit in copy.open().search(own).results] == ["Zoo.md"]
        assert copy.open().search(foreign).results == []


def test_private_notes_and_secrets_never_reach_the_database(empty, postgres_url):
    use_index(postgres_url)
    empty.write("Diary.md", "---\nprivate: true\n---\nThe walrus ate a quokka.\n")
    empty.write("Open.md", f"The walrus has {SECRET}.\n")
    assert [hit.path for hit in empty.open().search("walrus quokka").results] == ["Open.md"]
    tables = run_sql(postgres_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'contextos'")
    stored = str([run_sql(postgres_url, f"SELECT * FROM contextos.{name}") for (name,) in tables])
    assert "walrus" in stored
    assert [word for word in ("quokka", "diar", "7q3z") if word in stored.lower()] == []
    assert run_sql(postgres_url, "SELECT count(*) FROM contextos.notes") == [(1,)]


def test_a_server_that_is_down_gives_a_notice_and_local_results(empty):
    use_index(f"postgresql://postgres@127.0.0.1:{free_port()}/team")
    empty.write("Zoo.md", "We feed the walrus.\n")
    for command in ("search", "context"):
        result = empty.run(command, "walrus")
        assert result.exit_code == 0
        assert "We feed the walrus." in result.stdout
        [notice] = result.stderr.splitlines()
        assert notice.startswith("The shared index ")
        assert notice.endswith("The local index was used instead.")
    assert empty.run("index").exit_code == 1
