"""What every back end promises."""

import struct
from contextlib import closing

import pytest
from index_support import sync_with

from contextos_vault.search.index.backend import Frequencies, PassageEntry
from contextos_vault.search.index.postgres import PostgresBackend
from contextos_vault.search.index.sqlite import SqliteBackend

NOTES = {
    "a": ["tide tide harbour", "crane"],
    "b": ["tide table for the whole long winter", "crane"],
    "c": ["budget", "invoice", "rent"],
    "empty": [],
}


def sync(index, notes):
    return sync_with(
        index, notes, lambda note: [PassageEntry(text[:50], text) for text in notes[note]]
    )


def vector(*values):
    return struct.pack(f"<{len(values)}f", *values)


@pytest.fixture(params=["sqlite", "postgres"])
def index(request, tmp_path):
    if request.param == "sqlite":
        opened = SqliteBackend(tmp_path / "index.db")
    else:
        opened = PostgresBackend(request.getfixturevalue("postgres_url"), None)
    with closing(opened):
        assert opened.name == request.param
        yield opened


def test_an_empty_index_answers(index):
    assert sync(index, {}) == 0
    assert index.frequencies(["tide"]) == Frequencies(0, 0.0, {})
    assert index.by_keyword(["tide"], 5) == index.by_vector("m", vector(1, 0), 5) == []
    assert index.unembedded("m") == []
    assert index.vectors("m", []) == {}
    index.add_vectors("m", {})
    index.tidy()


def test_only_new_notes_are_read(index):
    assert sync(index, NOTES) == 4
    assert sync_with(index, NOTES, pytest.fail) == 0
    assert sync(index, NOTES | {"d": ["new"]}) == 1


def test_a_note_that_cannot_be_read_is_not_stored(index):
    with pytest.raises(KeyError):
        sync_with(index, ["a"], lambda note: {}[note])
    assert sync(index, NOTES) == 4


def test_frequencies_count_passages(index):
    sync(index, NOTES)
    found = index.frequencies(["tide", "tide", "rent", "absent"])
    assert found == Frequencies(7, 15 / 7, {"tide": 2, "rent": 1})
    assert index.frequencies([]) == Frequencies(7, 15 / 7, {})


def test_keywords_rank_notes_by_their_best_passage(index):
    sync(index, NOTES)
    assert index.by_keyword(["tide"], 5) == index.by_keyword(["crane"], 5) == ["a", "b"]
    assert index.by_keyword(["crane", "rent", "absent"], 2) == ["c", "a"]
    assert index.by_keyword(["tide"], 1, among=["b", "unknown"]) == ["b"]
    assert index.by_keyword(["tide"], 5, among=[]) == []
    assert index.by_keyword([], 5) == index.by_keyword(["tide"], 0) == []


def test_terms_are_taken_as_they_are(index):
    terms = [
        "東京",
        "東",
        "café",
        "cafe",
        "or",
        "not",
        "near",
        "null",
        "running",
        "run",
        "007",
        "7",
    ]
    terms += ["1e5", "ß", "ss", "हिन्दी", "".join(map(chr, range(0x4E00, 0x5E00)))]
    sync(index, {f"n{n}": [term] for n, term in enumerate(terms)})
    assert [index.by_keyword([term], 5) for term in terms] == [[f"n{n}"] for n in range(len(terms))]
    assert index.frequencies(terms).passages_with == dict.fromkeys(terms, 1)


def test_a_note_that_is_gone_is_not_spoken_of(index):
    sync(index, NOTES)
    index.add_vectors("m", {"crane": vector(1, 0)})
    assert sync(index, {"b": NOTES["b"]}) == 0
    assert index.by_keyword(["tide"], 5, among=["a", "b"]) == ["b"]
    assert index.by_vector("m", vector(1, 0), 5) == ["b"]
    assert index.frequencies(["tide", "rent"]) == Frequencies(2, 4.0, {"tide": 1})
    assert index.unembedded("m") == [("b", NOTES["b"][0])]


def test_vectors_are_kept_exactly_for_each_model(index):
    sync(index, NOTES)
    assert [pair for pair in index.unembedded("m") if pair[1] == "crane"] == [("a", "crane")]
    given = {"crane": vector(0.6, -0.8, 1e-30), "rent": vector(1 / 3, 2 / 3, 2 / 3)}
    index.add_vectors("m", {"crane": vector(1, 0, 0)})
    index.add_vectors("m", given)
    index.add_vectors("it's 100%s {odd}", {"crane": vector(0, 1)})
    assert index.vectors("m", ["crane", "rent", "budget"]) == given
    assert [len(index.unembedded(model)) for model in ("m", "other")] == [4, 6]
    assert index.by_vector("it's 100%s {odd}", vector(0, 1), 5) == ["a", "b"]


@pytest.mark.parametrize("dimensions", [2, 3072])
def test_vectors_rank_notes_by_their_nearest_passage(index, dimensions):
    sync(index, NOTES)
    rest = [0] * (dimensions - 2)
    east, slant, west = vector(1, 0, *rest), vector(0.6, 0.8, *rest), vector(-1, 0, *rest)
    index.add_vectors("m", {"rent": east, "budget": west, "crane": west, NOTES["b"][0]: slant})
    assert index.by_vector("m", east, 5) == ["c", "b", "a"]
    assert index.by_vector("m", east, 1, among={"a", "b"}) == ["b"]
    assert index.by_vector("m", east, 5, among=[]) == []


def test_tidying_keeps_what_is_in_use(index):
    sync(index, NOTES)
    index.add_vectors("m", {"rent": vector(1, 0), "orphan": vector(0, 1)})
    index.tidy()
    assert list(index.vectors("m", ["rent", "orphan"])) == ["rent"]
    assert index.by_keyword(["rent"], 5) == ["c"]
