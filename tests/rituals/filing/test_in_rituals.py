"""Filing as a step of the rituals, and the whole path on the example vault."""

import runpy

import pytest
from support import DATA, JOURNAL, REPOSITORY, TASKS, question

WEEKLY = f"{DATA}/Weekly-Journals/Week of 2026-03-09.md"
PRICE = {"passage": 1, "op": "fact", "domain": "sales", "key": "Price", "text": "12"}
DONE = {"passage": 1, "op": "done", "old": "price list"}
replay = runpy.run_path(str(REPOSITORY / "scripts/replay_filing.py"))["main"]


@pytest.fixture
def busy(folder):
    folder.run("task", "add", "Print the price list", "--due", "2026-03-11")
    folder.journal(12, "it's 12 now, and I printed the list\n")
    return folder


def test_the_briefing_in_the_journal_includes_what_was_filed(busy):
    run = busy.ritual("morning")
    assert "1 unread passage" in busy.read(JOURNAL) and "price list" in busy.read(JOURNAL)
    result = busy.answer(run, "filing", {"operations": [PRICE, DONE]})
    assert "unread" not in busy.read(JOURNAL) and "price list" not in busy.read(JOURNAL)
    assert [pending["step"] for pending in result["pending"]] == ["focus"]


def test_the_week_is_reviewed_as_filing_leaves_it_and_each_change_can_be_taken_back(busy):
    run = busy.ritual("eow")
    assert "Nothing on" not in busy.read(WEEKLY) and "no-change" not in busy.read(WEEKLY)
    result = busy.answer(run, "filing", {"operations": [PRICE, DONE]})
    assert "nothing is unread.\n\n- **sales**: 1 change filed this week" in busy.read(WEEKLY)
    assert "- Changes filed: sales 1\n- Nothing on: green-buying" in busy.read(WEEKLY)
    assert "still open" not in question(result, "weekly-review.reflect")["context"]
    busy.run("filed", "undo", busy.json("filed")["changes"][0]["id"])
    assert [task["text"] for task in busy.json("task", "list")["tasks"]] == ["Print the price list"]
    assert "Completed" not in busy.read(TASKS).partition("price list")[0]


def test_a_domain_that_filing_changed_is_never_reported_as_unchanged(busy):
    busy.answer(busy.ritual("filing"), "filing", {"operations": [PRICE]})
    statuses = {row["name"]: row["status"] for row in busy.json("distill")["domains"]}
    assert statuses == {"green-buying": "no-change", "sales": "changed"}


def test_what_did_not_fit_one_question_is_asked_before_the_later_steps(folder):
    folder.journal(12, "".join(f"remark number {number}\n\n" for number in range(45)))
    result = folder.answer(folder.ritual("eow"), "filing", {"dismiss": list(range(1, 41))})
    assert [q["step"] for q in result["pending"]] == ["filing.2", "weekly-review.reflect"]


def test_a_models_recorded_answers_bring_the_example_up_to_date(empty):
    today = "2026-03-15"
    empty.run("init", "--example", "--yes", today=today)
    replay(str(empty.root), today)

    def loaded(domain):
        return empty.json("context", "--domain", domain, today=today)["text"]

    left = empty.json("unread", today=today)["passages"]
    assert [bool(passage["question"]) for passage in left] == [True, True]
    wholesale = empty.read(f"{DATA}/Domains/wholesale/_context.md")
    assert "We supply 85 café accounts" in wholesale and "84 café" not in wholesale
    assert "- Active accounts: 85 (source: [[2026-03-" in wholesale
    assert "Charge a €5 deposit on each returnable tub" in loaded("wholesale")
    assert "Spending limit without Henrik: €5,000" in loaded("personal-ops")
    assert "Yus" in empty.read(f"{DATA}/People/Yusuf Demir.md").partition("\n---")[0]
    tasks = [task["text"] for task in empty.json("task", "list", today=today)["tasks"]]
    assert any("cupping form" in task for task in tasks)
    assert not any("written offer" in task for task in tasks)
    changes = [
        change["text"]
        for change in empty.json("filed", "list", "--limit", "99", today=today)["changes"]
    ]
    assert len(changes) > 50 and not any("[confirm]" in change for change in changes)
    assert empty.run("validate", today=today).exit_code == 0
