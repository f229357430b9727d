import json
from math import log2

import pytest

from contextos_vault.vault.tokens import count_tokens

CLAMS, SWIMS, GOAT = "The walrus eats clams.", "The walrus swims far.", "We milk a goat."


@pytest.fixture
def zoo(empty):
    for name, text in zip("ABC", (CLAMS, SWIMS, GOAT), strict=True):
        empty.write(f"{name}.md", f"{text}\n")
    return empty


@pytest.fixture
def ask(tmp_path):
    def ask(*pairs):
        rows = [{"q": query, "evidence": evidence} for query, evidence in pairs]
        (tmp_path / "q.json").write_text(json.dumps({"questions": rows}))
        return str(tmp_path / "q.json")

    return ask


def test_the_figures_are_those_worked_out_by_hand(zoo, ask):
    questions = ask(
        ("goat", ["milk  a\ngoat"]),  # first; white space does not count
        ("walrus clams oysters", ["swims far"]),  # second
        ("clams", ["eats clams", "milk a goat"]),  # one first, and one not found
        ("penguin", ["in no note"]),
    )
    result = zoo.json("eval", questions, "--budget", "500")
    assert (result["questions"], result["budget"]) == (4, 500)
    assert [row["strategy"] for row in result["strategies"]] == ["top-k", "keyword"]
    second = 1 / log2(3)
    for row in result["strategies"]:
        assert row["candidate_recall"] == row["packed_recall"] == (1 + 1 + 0.5 + 0) / 4
        assert row["mrr"] == (1 + 0.5 + 1 + 0) / 4
        assert row["ndcg"] == round((1 + second + 1 / (1 + second) + 0) / 4, 3)
    packed = (GOAT, f"{CLAMS}\n\n{SWIMS}", CLAMS, "")
    assert result["strategies"][0]["tokens"] == round(sum(map(count_tokens, packed)) / 4)
    assert "Pieces of evidence that are in no searched note: 1." in result["notices"]


def test_stale_and_absent_questions_are_scored_apart(zoo, tmp_path):
    rows = [
        {"q": "walrus", "evidence": ["EATS clams"], "stale": ["swims far"]},  # both are served
        {"q": "swims far", "evidence": ["milk a goat"], "stale": ["swims far"]},  # misled
        {"q": "goat", "evidence": ["milk a goat"], "stale": [], "kind": "steady"},
        {"q": "which ferry sails from Oslo with a goat", "evidence": []},
    ]
    file = tmp_path / "key.json"
    file.write_text(json.dumps({"owner": "Jo", "questions": rows}))
    result = zoo.json("eval", str(file), "--budget", "500")
    top_k, keyword = result["strategies"]
    sizes = [zoo.json("context", row["q"])["tokens"] for row in rows]
    assert (result["questions"], result["stale"], result["absent"]) == (4, 2, 1)
    assert (top_k["misled"], keyword["misled"], top_k["tokens_when_absent"]) == (0.5, 0.5, None)
    assert keyword["packed_recall"] == keyword["recall_no_budget"] == 0.667
    assert keyword["tokens_no_budget"] == sorted(sizes[:3])[1]
    assert keyword["tokens_when_absent"] == sizes[3]
    assert (keyword["weak_when_absent"], keyword["weak_when_answerable"]) == (1, 0)

    file.write_text(json.dumps({"questions": rows[3:]}))
    assert zoo.run("eval", str(file)).stdout.splitlines()[3].split()[:3] == ["keyword", "-", "-"]


def test_evidence_too_long_for_the_budget_is_a_candidate_but_not_packed(zoo, ask):
    zoo.write("D.md", "A penguin dives. " * 60)
    result = zoo.run("eval", ask(("penguin", ["penguin dives"])), "--budget", "100")
    rows = [line.split()[:5] for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert rows[1:4] == [
        ["Strategy", "Candidates", "Packed", "MRR", "NDCG"],
        ["top-k", "1.000", "0.000", "1.000", "1.000"],
        ["keyword", "1.000", "0.000", "1.000", "1.000"],
    ]


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"\xff\x00\xfe",
        b"[]",
        b"null",
        b'{"questions": []}',
        b'{"questions": ["goat"]}',
        b'{"questions": [{"q": "goat"}]}',
        b'{"questions": [{"q": 7, "evidence": ["goat"]}]}',
        b'{"questions": [{"q": "goat", "evidence": "goat"}]}',
        b'{"questions": [{"q": "goat", "evidence": [], "stale": "goat"}]}',
        b'{"questions": [{"q": "goat", "evidence": [" "]}]}',
    ],
)
def test_a_bad_question_file_is_refused_by_name(zoo, tmp_path, content):
    file = tmp_path / "mine.json"
    if content is not None:
        file.write_bytes(content)
    error = zoo.json("eval", str(file))["error"]
    assert error["code"] == "bad-questions"
    assert "mine.json" in error["message"]
