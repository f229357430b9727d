"""A large backlog: the first answer does not wait for it, and a server works it off."""

import subprocess
import sys
import time

import pytest
from filelock import FileLock

from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.retrieve import Strategy
from contextos_vault.search.context.search import search
from contextos_vault.search.index import background, search_index
from contextos_vault.search.index.background import BackgroundIndexer
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.user_dirs import cache_folder, config_path
from contextos_vault.vault.snapshot import Snapshot

IN_BACKGROUND = "The rest follows in the background."


@pytest.fixture
def large(empty, monkeypatch):
    """Nine notes, on a computer that has time to index two of them."""
    monkeypatch.setattr(search_index, "_ALWAYS_INDEXED", 4)
    monkeypatch.setattr(search_index, "_INDEXING_SECONDS", -1)
    monkeypatch.setattr(search_index, "_MIN_INDEXED", 2)
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text("embeddings: off\n")
    for day in range(1, 9):
        empty.write(f"2026-03-0{day}.md", f"Walked {day} miles.\n")
    empty.write("2001-01-01.md", "The puppies were born.\n")
    return empty


@pytest.fixture
def children(monkeypatch):
    """The child processes that are started."""
    started, start = [], background._start_child

    def record(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(background, "_start_child", record)
    monkeypatch.setattr(background, "_START_SECONDS", 600)
    return started


def add_backlog(folder):
    folder.write("2026-03-02.md", "".join(f"Shelf {n} holds tea.\n\n" for n in range(70)))
    folder.write("2019-01-01.md", "Our car broke down and is at the garage for repairs.\n")


def test_a_first_question_is_answered_from_the_likeliest_notes_and_says_so(large):
    vault = large.open()
    first = vault.search("puppy")
    assert [hit.path for hit in first.results] == ["2001-01-01.md"]
    assert "only 2 of 9 notes" in first.notices[0] and "vault index" in first.notices[0]
    second = vault.search("walked")
    assert sorted(hit.path for hit in second.results) == [f"2026-03-0{n}.md" for n in (6, 7, 8)]
    assert "only 6 of 9 notes" in vault.context("walked").notices[0]
    last = vault.search("walked")
    assert (len(last.results), last.notices) == (8, [])


def test_no_note_is_left_for_later_if_that_would_go_unsaid_or_never_come(large, monkeypatch):
    waiting = Strategy(waits_for_index=True)
    assert len(search(Snapshot.load(large.root), "walked", 9, Filters(), waiting).results) == 8
    monkeypatch.setenv("CONTEXTOS_CACHE_DIR", str(config_path() / "cache"))
    assert len(large.open().search("walked").results) == 8


def test_a_server_finishes_the_index_by_itself(large, children):
    with BackgroundIndexer(large.root, for_assistant=True):
        assert large.open().search("puppy").notices[0].endswith(IN_BACKGROUND)
        assert children[0].wait() == 0
        assert large.open().search("walked").notices == []


def test_two_servers_embed_a_backlog_without_being_asked(empty, models, children, monkeypatch):
    add_backlog(empty)
    before = empty.contents()
    monkeypatch.setattr(background, "_START_SECONDS", 0)
    with BackgroundIndexer(empty.root), BackgroundIndexer(empty.root, for_assistant=True):
        while len(children) < 2:
            time.sleep(0.01)
        assert [child.wait() for child in children] == [0, 0]
    assert empty.open().index().embedded == 0
    assert empty.contents() == before


def test_a_child_is_stopped_with_its_server_and_ends_if_that_is_killed(large, children):
    with FileLock(cache_folder() / "locks" / f"{vault_key(large.root)}-indexing"):
        with BackgroundIndexer(large.root) as indexer:
            assert indexer.start() and indexer.start()
        [stopped] = children
        assert stopped.poll() is not None and not indexer.start()
        orphan = background._start_child(large.root, confined=False)
        orphan.communicate()  # closes its input, as the end of its parent would
    assert large.open().index().added == 9


def test_after_a_child_fails_searches_do_the_work_and_name_no_command(empty, models, monkeypatch):
    add_backlog(empty)
    failed = subprocess.Popen([sys.executable, "-c", "exit(1)"])
    failed.wait()
    monkeypatch.setattr(background, "_start_child", lambda *_, **__: failed)
    with BackgroundIndexer(empty.root, for_assistant=True) as indexer:
        indexer.start()
        assert empty.open().search("garage").notices[0].endswith("Each search adds more.")
        assert empty.open().search("garage").notices == []
