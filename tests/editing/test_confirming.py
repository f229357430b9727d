import pytest
from support import CONTEXT, LOG, TODAY


def settle(folder, verb, words):
    (item,) = (item for item in folder.json("confirm")["items"] if words in item["text"])
    return folder.run("confirm", verb, item["id"])


@pytest.fixture
def doubted(folder):
    folder.domain("sales", updated="2026-03-11")
    folder.write(CONTEXT, folder.read(CONTEXT).replace("Ines", "Ines [confirm] (source: a guess)"))
    folder.meeting(10, "Price: 12\n")
    folder.distill()
    return folder


def test_accepting(doubted):
    for words in ("may be", "Ines"):
        assert settle(doubted, "accept", words).exit_code == 0
    context = doubted.read(CONTEXT)
    assert "- Price: 12 (source: [[2026-03-10 Sync]])\n- Lead: Ines (source: a guess)\n" in context
    assert f"updated: {TODAY}\n---\n# sales\n\n## What" in context
    assert doubted.json("confirm", "list")["items"] == []
    assert doubted.distill()["sales"]["status"] == "no-change"


def test_rejecting_keeps_the_line_in_the_log(doubted):
    settle(doubted, "reject", "may be")
    settle(doubted, "reject", "Ines")
    assert "## Key Facts\n\n- Price: 10\n\n## Open" in doubted.read(CONTEXT)
    assert "- Rejected: Lead: Ines [confirm] (source: a guess)" in doubted.read(LOG)


def test_outside_a_context_a_rejected_line_is_archived(folder):
    folder.write(
        "Ada.md", "- Likes tea [confirm]\n- Stays\n\nA long story [confirm] that\ngoes on.\n"
    )
    folder.write("Hidden.md", "---\nprivate: true\n---\n- Secret [confirm]\n")
    assert len(folder.json("confirm")["items"]) == 2
    settle(folder, "reject", "tea")
    assert folder.read("Ada.md").startswith("- Stays\n")
    assert "from [[Ada]]: Likes tea" in folder.read("z_contextos/x_archive/Rejected.md")
    assert settle(folder, "reject", "story").exit_code == 1


@pytest.mark.parametrize(
    ("before", "after", "rejected"),
    [
        ("One. Two [confirm]. Three.", "One. Three.", "Two [confirm]."),
        ("One [confirm]. Two. ^id", "Two. ^id", "One [confirm]."),
        ("One. Two. [confirm] (source: Jo) ^id", "One. ^id", "Two. [confirm] (source: Jo)"),
        ("One. [confirm: ask Jo] Two.", "Two.", "One. [confirm: ask Jo]"),
        ("A [confirm]. Bb. Cc [confirm]", "Bb.", "A [confirm]. Cc [confirm]"),
        ("- One. Two [confirm].\n  - Under", "- One.\n  - Under", "Two [confirm]."),
        ("> One. Two is\n> so [confirm].\n> Three.", "> One.\n> Three.", "Two is so [confirm]."),
        ("Rent\nVan [confirm]\nTill", "Rent\nTill", "Van [confirm]"),
        ("One.\nTwo. [confirm]", "One.", "Two. [confirm]"),
        ("Run `a. b` [confirm]. Two.", "Two.", "Run `a. b` [confirm]."),
        ("**One. Two** [confirm]. Three.", "Three.", "**One. Two** [confirm]."),
        ("Note: one. Two [confirm]. Three.", "Note: one. Three.", "Two [confirm]."),
        ("- One. Two. [confirm] (source: Jo)\n- Stays", "- Stays", "One. Two. [confirm]"),
    ],
)
def test_rejecting_takes_only_what_is_marked(folder, before, after, rejected):
    folder.domain("sales", f"{before}\n")
    settle(folder, "reject", "confirm")
    assert folder.read(CONTEXT).endswith(f"# sales\n\n{after}\n")
    assert f"- Rejected: {rejected}" in folder.read(LOG)


def test_a_rejected_item_keeps_its_shape_and_what_would_break_is_refused(folder):
    nested = "\n  - a\n    - b\n"
    table = "| head [confirm] |\n|---|\n| 1 |\n"
    folder.domain("sales", f"- Deal [confirm]{nested}- Linked [confirm] ^x\n\n{table}\n[[#^x]]\n")
    assert [settle(folder, "reject", w).exit_code for w in ("Deal", "Linked", "head")] == [0, 1, 1]
    assert f"- Rejected: Deal [confirm]{nested}" in folder.read(LOG)


def test_the_past_shows_what_was_unconfirmed_then(folder):
    folder.domain(
        "sales", "## Key Facts\n\n- A: 1 [confirm]\n\n| K | V |\n|-|-|\n| B | 2 [confirm] |\n"
    )
    settle(folder, "accept", "A: 1")
    settle(folder, "reject", "| B")
    then, now = (
        folder.open().context(domains="sales", as_of=day).text for day in ("2026-03-10", TODAY)
    )
    assert "## Key Facts\n- A: 1 [confirm]\n- B: 2 [confirm]\n\n" in then
    assert "## Key Facts\n- A: 1\n\n" in now
    assert [v["status"] for v in folder.json("why", "sales", "B")["values"]] == ["removed"]
