import pytest
from support import BODY, CONTEXT, DATA, LOG


@pytest.mark.parametrize(
    ("standing", "after"),
    [
        ("- Price: 10", "- Price: 12 (source: [[2026-03-10 Sync]])"),
        (
            "* **Price:** 10 [confirm] (source: Ines) ^p",
            "* **Price:** 12 (source: [[2026-03-10 Sync]]) ^p",
        ),
        ("price:: 10", "price:: 12 (source: [[2026-03-10 Sync]])"),
        (
            "| Key | Value |\n|---|---|\n| Price | 10 |",
            "| Price | 12 (source: [[2026-03-10 Sync]]) |",
        ),
        ("- Price: 10\n- Price: 11", "\n\n- Price: 12 (source: [[2026-03-10 Sync]])"),
    ],
)
@pytest.mark.parametrize(
    "evidence", ["Price: 12", "- **price**:: 12 #domain/sales", "FACT: Price: 12"]
)
def test_later_evidence_replaces_a_fact(folder, standing, after, evidence):
    folder.domain("sales", f"## Key Facts\n\n{standing}\n")
    folder.meeting(10, evidence)
    assert folder.distill()["sales"]["status"] == "changed"
    assert folder.read(CONTEXT).endswith(f"{after}\n")
    assert "updated: 2026-03-13" in folder.read(CONTEXT)
    assert "10" in folder.read(LOG).partition("in place of:\n")[2].splitlines()[0]


def test_evidence_that_is_not_later_stands_beside_the_fact_until_later_evidence_settles_it(folder):
    folder.domain("sales", updated="2026-03-10")
    folder.meeting(10, "Price: 12")
    folder.distill()
    assert (
        "- Price: 10\n  - [confirm] Price may be 12 (source: [[2026-03-10 Sync]])\n"
        in folder.read(CONTEXT)
    )
    assert "updated: 2026-03-10" in folder.read(CONTEXT)
    folder.meeting(12, "Price: 14")
    folder.distill()
    assert "- Price: 14 (source: [[2026-03-12 Sync]])\n- Lead" in folder.read(CONTEXT)
    assert "  - [confirm] Price may be 12" in folder.read(LOG)


def test_a_facts_own_source_dates_it(folder):
    folder.domain(
        "sales", "## Key Facts\n\n- A: 1 (source: 2026-03-02)\n- B: 1\n", updated="2026-03-12"
    )
    folder.meeting(10, "A: 2\nB: 2")
    assert folder.distill()["sales"]["done"] == ["1 fact changed", "1 fact to confirm"]


def test_the_latest_of_several_values_wins_and_the_log_keeps_each(folder):
    folder.meeting(11, "Price: 13\n\nPrice: 14")
    folder.meeting(10, "Price: 12")
    folder.distill()
    assert "- Price: 14 (source: [[2026-03-11 Sync]])\n- Lead" in folder.read(CONTEXT)
    assert all(f"Price: {price}" in folder.read(LOG) for price in (10, 12, 13, 14))


def test_an_unknown_key_needs_the_marker(folder):
    folder.meeting(10, "Tomorrow: vans\n\nFact: 1:1 day: Monday\n\nFact: it rained")
    assert folder.distill()["sales"]["done"] == ["1 fact added"]
    assert folder.unread() == ["Tomorrow: vans", "Fact: it rained"]
    assert "- Lead: Ines\n- 1:1 day: Monday (source" in folder.read(CONTEXT)


@pytest.mark.parametrize("frame", ["> {}", "## Raw Transcript\n{}"])
def test_imported_text_yields_only_what_is_to_be_confirmed(folder, frame):
    lines = ("Price: 99", "Fact: Rent: 5", "Decision: sell", "Resolved: Do we hire? No")
    folder.meeting(10, "\n\n".join(map(frame.format, lines)))
    folder.distill()
    context = folder.read(CONTEXT)
    kept = (
        "- Price: 10\n  - [confirm] Price may be 99",
        "Rent: 5 [confirm]",
        "- Do we hire?",
        "updated: 2026-03-08",
    )
    assert all(text in context for text in kept)
    assert "Decision: sell [confirm]" in folder.read(LOG)


def test_questions_open_once_and_close_when_repeated(folder):
    folder.meeting(
        10, "Question: Who pays?\nquestion: who pays\nResolved: do we HIRE — yes, in May."
    )
    assert folder.distill()["sales"]["status"] == "changed"
    assert folder.read(CONTEXT).endswith("Questions\n\n- Who pays? (source: [[2026-03-10 Sync]])\n")
    assert "Resolved: do we HIRE — yes, in May." in folder.read(LOG)
    assert "Closes: Do we hire?" in folder.read(LOG)


@pytest.mark.parametrize("answer", ["Should we take someone on? Yes", "Do we hire a van? Yes"])
def test_a_paraphrase_is_logged_and_waits_for_review(folder, answer):
    folder.meeting(10, f"Resolved: {answer}")
    assert folder.distill()["sales"]["status"] == "needs-review"
    assert folder.read(CONTEXT).endswith(BODY)
    assert answer in folder.read(LOG)


def test_a_decision_alone_does_not_make_a_context_fresh(folder):
    folder.meeting(10, "Decision: carry on")
    before = folder.read(CONTEXT)
    assert folder.distill()["sales"]["status"] == "changed"
    assert folder.read(CONTEXT) == before


def test_broken_properties_are_left_as_they_are(folder):
    folder.domain("sales", extra="title: a: b\n")
    folder.meeting(10, "Price: 12")
    assert "`updated` was not moved" in folder.distill()["sales"]["notes"][0]
    assert folder.read(CONTEXT).startswith(
        "---\ndomain: sales\nupdated: 2026-03-08\ntitle: a: b\n---\n#"
    )


def test_wrapped_values_are_read_and_replaced_whole(folder):
    folder.domain(
        "sales", "## Key Facts\n\n- Address: 1 Long Road,\n  Berlin\n- Address: old\n- B: 1\n"
    )
    folder.meeting(10, "Address: 2 Short Street and\nthe yard behind it")
    folder.distill()
    new = "- Address: 2 Short Street and the yard behind it (source: [[2026-03-10 Sync]])"
    assert folder.read(CONTEXT).endswith(f"Facts\n\n{new}\n- B: 1\n")
    assert "  - Address: 1 Long Road,\n  - Berlin\n  - Address: old\n" in folder.read(LOG)


@pytest.mark.parametrize(
    ("facts", "evidence", "domains", "done"),
    [
        ("- Price: 5", "- Competitor\n  - Price: 99", "sales", "1 fact to confirm"),
        ("- Price: 5", "- Sales\n  - Price: 99", "sales", "1 fact changed"),
        ("- Acme\n  - Price: 5", "### Initech\nPrice: 99", "sales", "1 fact to confirm"),
        ("- Acme\n  - Price: 5", "### Acme\nPrice: 99", "sales", "1 fact changed"),
        ("- Price: 5", "Price: 99", "[sales, green-buying]", "1 fact to confirm"),
    ],
)
def test_a_key_that_may_mean_something_else_only_raises_a_doubt(
    folder, facts, evidence, domains, done
):
    folder.domain("sales", f"## Key Facts\n\n{facts}\n")
    folder.meeting(10, evidence, properties=f"domain: {domains}\n")
    assert folder.distill()["sales"]["done"][0] == done


def test_a_weekly_summary_is_later_than_the_weeks_journals(folder):
    folder.meeting(10, "Price: 6")
    summary = "## Weekly Summary\n\nPrice: 7 #domain/sales\n"
    folder.write(f"{DATA}/Weekly-Journals/Week of 2026-03-09.md", summary)
    folder.distill()
    assert "- Price: 7 (source" in folder.read(CONTEXT)


def test_an_open_task_outlives_the_question_above_it(folder):
    folder.append(CONTEXT, "  - [ ] Ask HR **due 2026-04-01**\n")
    folder.meeting(10, "Resolved: Do we hire? Yes")
    assert folder.distill()["sales"]["done"] == ["1 answer logged", "1 task added"]


def test_a_restyled_review_line_is_not_a_deleted_one(folder):
    folder.meeting(10, "Some prose.")
    folder.distill()
    folder.write(CONTEXT, folder.read(CONTEXT).replace("> [confirm]", "- [confirm]"))
    assert folder.distill()["sales"]["unreviewed"] == 1


@pytest.mark.parametrize(
    ("standing", "written", "is_same"),
    [
        ("Order cutoff", "order cut-off", True),
        ("Order cutoff", "The order cut off", True),
        ("Open roles", "Open role", True),
        ("Price (EUR)", "Price, EUR", True),
        ("Q1 target", "Q2 target", False),
        ("1.5 kg price", "15 kg price", False),
        ("Ana's rate", "Anna's rate", False),
        ("Margin", "Margin %", False),
        ("C rate", "C++ rate", False),
    ],
)
def test_a_near_identical_key_is_the_same_key(folder, standing, written, is_same):
    folder.domain("sales", f"## Key Facts\n\n- {standing}: old\n")
    folder.meeting(10, f"Fact: {written}: new\n")
    folder.distill()
    assert (f"- {standing}: old" not in folder.read(CONTEXT)) is is_same
    assert [v["value"] for v in folder.json("why", "sales", written)["values"]][-1] == "new"


def test_many_new_facts_and_questions_are_written_together(folder):
    lines = [f"Fact: Key {n}: v{n}\n\nQuestion: Who has {n}?\n" for n in range(40)]
    folder.meeting(10, "\n".join([*lines, "Resolved: Who has 3? Ines\n\nFact: Key 7: newer\n"]))
    done = folder.distill()["sales"]["done"]
    assert done == ["40 facts added", "1 fact changed", "40 questions opened", "1 answer logged"]
    context = folder.read(CONTEXT)
    assert ("Key 7: newer" in context, "Key 7: v7" in context) == (True, False)
    assert ("Who has 4?" in context, "Who has 3?" in context) == (True, False)
