"""Search by meaning from end to end, with the real models."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import SETTINGS, Folder

from contextos_vault.config import DEFAULT_RERANKER
from contextos_vault.search.context import semantic
from contextos_vault.storage.user_dirs import cache_folder, config_path

pytest.importorskip("tokenizers")

NEAREST = "Weak match: the notes may not answer this. These are only the nearest passages."
PARAPHRASE = "Which automobile needs fixing?"


@pytest.fixture
def notes(empty):
    empty.write("A.md", "Our car broke down and is at the garage for repairs.\n")
    empty.write("B.md", "Lunch was lentil soup with bread.\n")
    return empty


def add_filler(folder, count):
    folder.write("Shelves.md", "".join(f"Shelf {n} holds tea.\n\n" for n in range(count)))


def test_a_search_downloads_no_model_and_says_what_to_run(notes):
    found = notes.open().search("garage")
    assert [hit.path for hit in found.results] == ["A.md"]
    [notice] = found.notices
    assert "keyword alone" in notice and "vault index" in notice


def test_a_paraphrase_is_found_once_the_vectors_are_built(notes, models):
    add_filler(notes, 100)
    vault = notes.open()
    assert notes.json("index")["embedded"] == 102
    for fusion in ("sum", "rrf"):
        after = vault.search(PARAPHRASE, fusion=fusion)
        assert (after.results[0].path, after.notices) == ("A.md", [NEAREST])
    context = vault.context(PARAPHRASE)
    best = context.trace.candidates[0]
    assert "Our car" in context.text
    assert (best.keyword, best.rerank) == (0, None)
    assert best.vector > 0 and best.fused > 0
    assert notes.json("index")["embedded"] == 0


def test_only_new_text_is_embedded_and_a_small_edit_needs_no_command(notes, models):
    vault = notes.open()
    assert vault.index().embedded == 2
    notes.append("B.md", "\nDinner was fish.\n")
    assert vault.index().embedded == 1
    notes.write("C.md", "The physician prescribed antibiotics.\n")
    found = vault.search("doctor medicine")
    assert (found.results[0].path, found.notices) == ("C.md", [NEAREST])


def test_each_search_adds_the_newest_of_a_backlog_and_says_how_far_it_is(empty, models):
    empty.write("2026-03-02.md", "Our car broke down and is at the garage for repairs.\n")
    empty.write("2019-01-01.md", "".join(f"Shelf {n} holds tea.\n\n" for n in range(159)))
    first, second, third = (empty.open().search(PARAPHRASE) for _ in range(3))
    assert first.results[0].path == "2026-03-02.md"
    assert "40% ready, so 96 passages" in first.notices[0] and "vault index" in first.notices[0]
    assert "80% ready" in second.notices[0]
    assert third.notices == [NEAREST]


@pytest.mark.parametrize("fusion", ["sum", "rrf"])
def test_a_passage_is_not_pushed_down_for_lacking_a_vector(empty, models, monkeypatch, fusion):
    empty.write("Known.md", "The ferry timetable hangs in the harbour office.\n")
    vault = empty.open()
    vault.index()
    empty.write("New.md", "Ferry timetable: winter.\n")
    monkeypatch.setattr(semantic, "_MAX_EMBEDDED_DURING_SEARCH", 0)
    monkeypatch.setattr(semantic, "_EMBEDDED_MATCHES", 0)
    context = vault.context("ferry timetable", fusion=fusion)
    new, known = context.trace.candidates
    assert (new.path, new.vector, new.fused, context.confidence) == ("New.md", None, 1, 1)
    assert known.vector > 0.3


def test_the_best_matches_get_their_vectors_out_of_turn(empty, models):
    empty.write("2019-01-01.md", "The ferry leaves at noon.\n")
    add_filler(empty, 100)
    assert empty.open().context("ferry").trace.candidates[0].vector > 0.3


def vector_files():
    return sorted((cache_folder() / "vectors").iterdir())


def stored_vectors(file):
    with closing(sqlite3.connect(file)) as db:
        return db.execute("SELECT model, key, data FROM vectors").fetchall()


def test_vectors_outlast_the_index_and_serve_a_copy_of_the_vault(notes, models, tmp_path):
    assert notes.open().index().embedded == 2
    [index] = (cache_folder() / "index").iterdir()
    index.write_bytes(b"?" * 5000)
    rebuilt = notes.open().index()
    assert (rebuilt.added, rebuilt.embedded) == (2, 0)
    copy = Folder(shutil.copytree(notes.root, tmp_path / "copy"))
    copy.write("C.md", "Only here.\n")
    assert copy.open().index().embedded == 1
    assert copy.open().search(PARAPHRASE).results[0].path == "A.md"


def test_damaged_vectors_are_made_again(notes, models):
    notes.open().index()
    vector_files()[0].write_bytes(b"?" * 5000)
    found = notes.open().search(PARAPHRASE)
    assert found.results[0].path == "A.md" and "was damaged" in found.notices[0]
    assert notes.open().search(PARAPHRASE).notices == [NEAREST]


def test_the_vectors_in_an_index_of_format_1_are_taken_over(notes, models):
    notes.open().index()
    [file] = vector_files()
    vectors = stored_vectors(file)
    old_index = file.rename(cache_folder() / "index" / file.name)  # it has the same table
    with closing(sqlite3.connect(old_index)) as db, db:
        db.execute("INSERT INTO vectors VALUES ('m', 'of a note that is private now', x'00')")
    assert notes.open().search("soup").results and not old_index.exists()
    assert stored_vectors(file) == vectors


@pytest.mark.parametrize("is_index_lost", [False, True])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("A.md", "---\nprivate: true\n---\nOur car broke down and is at the garage for repairs.\n"),
        (SETTINGS, "private: [A.md]\n"),
        (SETTINGS, "never_store: [garage]\n"),
    ],
)
def test_a_vector_leaves_the_disk_once_its_text_is_withheld(
    empty, models, path, text, is_index_lost
):
    empty.write("A.md", "Our car broke down and is at the garage for repairs.\n")
    empty.open().index()
    [file] = vector_files()
    [(_, _, vector)] = stored_vectors(file)
    assert vector in file.read_bytes()
    if is_index_lost:
        shutil.rmtree(cache_folder() / "index")
    empty.write(path, text)
    empty.open().search("anything")
    assert vector not in file.read_bytes()


@pytest.mark.skipif(not os.environ.get("CONTEXTOS_TEST_MULTILINGUAL"), reason="downloads 480 MB")
def test_the_multilingual_model_finds_across_languages(empty):
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text("embeddings: multilingual\n")
    empty.write("A.md", "Unser Auto ist kaputt und steht in der Werkstatt.\n")
    empty.write("B.md", "Le médecin a prescrit des antibiotiques.\n")
    empty.write("C.md", "The landlord is raising the rent in May.\n")
    vault = empty.open()
    assert vault.index().embedded == 3
    questions = (PARAPHRASE, "Welche Medikamente gab mir die Ärztin?", "Mon loyer augmente-t-il ?")
    assert [vault.search(q).results[0].path for q in questions] == ["A.md", "B.md", "C.md"]


def test_an_interrupted_build_resumes(notes, models):
    add_filler(notes, 150)
    vault, steps = notes.open(), []

    def interrupt(done, total):
        steps.append((done, total))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vault.index(interrupt)
    [(done, total)] = steps
    assert 0 < done < total == 152
    assert vault.index().embedded == total - done
    assert vault.search(PARAPHRASE).results[0].path == "A.md"


def test_the_reranker_prefers_the_answer_and_eval_measures_every_strategy(empty, models, tmp_path):
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text(f"reranker: {DEFAULT_RERANKER}\n")
    empty.write("A.md", "Berlin is well known for its museums.\n")
    empty.write("B.md", "Berlin has about 3.5 million inhabitants.\n")
    vault, question = empty.open(), "How many people live in Berlin?"
    assert DEFAULT_RERANKER in vault.index().reranker
    context = vault.context(question)
    answer, aside = context.trace.candidates
    assert (answer.path, context.notices) == ("B.md", ())
    assert answer.rerank > aside.rerank

    file = tmp_path / "q.json"
    file.write_text(json.dumps({"questions": [{"q": question, "evidence": ["3.5 million"]}]}))
    mrr = {row.strategy: row.mrr for row in vault.evaluate(file).strategies}
    assert list(mrr) == ["top-k", "keyword", "hybrid", "hybrid-rrf", "reranked"]
    assert mrr["reranked"] == 1


def test_the_shared_index_finds_by_meaning_what_the_local_one_does(notes, models, postgres_url):
    vault = notes.open()
    local = vault.search(PARAPHRASE)
    assert local.results[0].path == "A.md"
    config_path().parent.mkdir(exist_ok=True)
    config_path().write_text(f"index:\n  url: {postgres_url}\n")
    built = vault.index()
    assert (built.backend, built.embedded) == ("postgres", 2)
    assert vault.search(PARAPHRASE) == local
