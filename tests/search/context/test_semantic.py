"""Search by meaning from end to end, with the real models."""

import json

import pytest

from contextos_vault.config import DEFAULT_RERANKER
from contextos_vault.storage.user_dirs import config_path

pytest.importorskip("tokenizers")

NEAREST = "Weak match: the notes may not answer this. These are only the nearest passages."
PARAPHRASE = "Which automobile needs fixing?"


@pytest.fixture
def models(downloads, private_state, monkeypatch):
    monkeypatch.setenv("CONTEXTOS_CACHE_DIR", str(downloads))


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
    before = vault.search(PARAPHRASE)
    assert before.results == []
    assert "keyword alone" in before.notices[0]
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
