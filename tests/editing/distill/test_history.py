import pytest
from support import BODY, CONTEXT, LOG, TASKS


def distilled(folder, history):
    folder.domain("sales", BODY + history)
    return folder.distill()["sales"]


def test_history_moves_word_for_word_under_its_own_date(folder):
    history = (
        "\n## Feb 20 — audit\n\nAll *fine*.\n\n### Detail\n\nMore.\n\n## 2026-03-05 call\n\nHi.\n"
    )
    assert distilled(folder, history)["status"] == "needs-review"
    assert folder.read(LOG).endswith(
        "# Log\n\n## 2026-03-05 call\n\n*Moved from the context.*\n\nHi.\n\n"
        "## 2026-03-01\n\nSet up.\n\n"
        "## 2026-02-20 — moved from the context\n\n### Feb 20 — audit\n\nAll *fine*.\n\n"
        "#### Detail\n\nMore.\n"
    )
    context = folder.read(CONTEXT)
    assert context.endswith(BODY)
    assert "updated: 2026-03-08" in context
    assert {p["date"] for p in folder.json("unread")["passages"]} == {
        "2026-02-20",
        "2026-03-05",
    }


def test_a_parent_heading_left_empty_goes(folder):
    distilled(
        folder, "\n## Updates\n\n### 2026-03-05\n\nHi.\n\n## Kept\n\nText.\n\n- 2026-03-04: x\n"
    )
    assert folder.read(CONTEXT).endswith(BODY + "\n## Kept\n\nText.\n")
    assert "Stood under: Updates" in folder.read(LOG)


def test_a_dated_title_does_not_take_the_standing_sections(folder):
    folder.domain("sales", "# 2026-03-05\n\nOld news.\n\n" + BODY)
    folder.distill()
    assert folder.read(CONTEXT).endswith(BODY)
    assert "Old news." in folder.read(LOG)


def test_a_dated_line_takes_the_list_that_it_introduces(folder):
    distilled(folder, "\n## Other\n\nStays.\n\n**2026-03-05**\n- one\n- two\n\nStays too.\n")
    assert folder.read(CONTEXT).endswith("Stays.\n\nStays too.\n")
    assert "**2026-03-05**\n- one\n- two\n" in folder.read(LOG)


def test_footnotes_go_along_and_stay_where_needed(folder):
    folder.domain(
        "sales",
        "Now[^both] and[^here].\n\n## 2026-03-05\n\nThen[^1][^both].\n\n"
        "[^here]: H\n\n## End\n\n[^1]: One\n[^both]: Both\n",
    )
    folder.append(LOG, "Old[^1]\n\n[^1]: Another\n")
    folder.distill()
    context, log = folder.read(CONTEXT), folder.read(LOG)
    assert ("[^here]: H" in context, "[^both]: Both" in context, "One" in context) == (
        True,
        True,
        False,
    )
    assert "Then[^1-2][^both].\n\n[^1-2]: One\n\n[^both]: Both\n" in log
    assert "[^here]" not in log


def test_links_follow_what_moved(folder):
    folder.write(
        "a.md",
        "| [[sales/_context#2026-03-01\\|day]] |\n|---|\n\n"
        "[[sales/_context#^x]] [[sales/_context#Key Facts]] [m](sales/_context.md#Sub%20part)\n",
    )
    distilled(
        folder,
        "\nSee [[#Sub part]].\n\n"
        "## 2026-03-01\n\nAs in [[#Key Facts]]. ^x\n\n### Sub part\n\nHi.\n",
    )
    assert folder.read("a.md") == (
        "| [[sales/_log#2026-03-01 — moved from the context\\|day]] |\n|---|\n\n"
        "[[sales/_log#^x]] [[sales/_context#Key Facts]] [m](sales/_log.md#Sub%20part)\n"
    )
    assert "See [[sales/_log#Sub part]]." in folder.read(CONTEXT)
    assert "As in [[sales/_context#Key Facts]]. ^x" in folder.read(LOG)
    assert [finding["rule"] for finding in folder.findings()] == ["passages-unread"]


def test_what_is_live_stays_visible(folder):
    history = (
        "- 2026-03-02: Is the van insured?\n\n"
        "## 2026-03-05\n\n- [ ] Call Oskar 📅 2026-03-20\n- [x] Old\n\n"
        "Question: Who pays?\nQuestion: Which day?\n\n"
        "## 2026-03-06\n\nResolved: Which day? Monday.\n"
    )
    distilled(folder, history)
    questions = folder.read(CONTEXT).partition("## Open Questions\n\n")[2]
    assert [line.partition(" (")[0] for line in questions.splitlines()] == [
        "- Do we hire?",
        "- Is the van insured?",
        "- Who pays?",
    ]
    task = "- [ ] Call Oskar (source: [[sales/_log#2026-03-05]]) #domain/sales 📅 2026-03-20"
    assert folder.read(TASKS) == f"# Tasks\n\n## Running Tasks\n\n{task}\n\n## Active\n"
    assert "updated: 2026-03-08" in folder.read(CONTEXT)


def test_only_the_last_value_in_history_raises_a_doubt(folder):
    distilled(
        folder,
        "\n## 2026-03-06\n\nPrice: 12\nLead: Ines\n\n## 2026-03-02\n\nPrice: 11\nLead: Ada\n",
    )
    doubt = "  - [confirm] Price may be 12 (source: [[sales/_log#2026-03-06]])"
    assert f"- Price: 10\n{doubt}\n- Lead: Ines\n\n" in folder.read(CONTEXT)


@pytest.mark.parametrize(
    ("history", "said"),
    [
        ("\n- 03/02/2026: which month?\n", "date_order"),
        ("\n## 2026-03-05\n\n```\nnever closed\n", "never closes"),
        ("\n## 2026-03-05\n\n%%\nnever closed\n", "never closes"),
    ],
)
def test_what_cannot_move_safely_stays_and_the_report_says_why(folder, history, said):
    assert said in distilled(folder, history)["notes"][0]
    assert folder.read(CONTEXT).endswith(history)


def test_a_domain_that_cannot_be_distilled_does_not_stop_the_others(folder):
    folder.domain("sales", BODY + "\n## 2026-01-05\n\nOld.\n")
    folder.append(LOG, "\n```\nnever closed\n")
    folder.journal(10, "Decision: a #domain/sales\n\nDecision: b #domain/green-buying\n")
    before = folder.read(CONTEXT)
    report = folder.distill()
    assert (report["sales"]["status"], report["green-buying"]["status"]) == ("skipped", "changed")
    assert folder.read(CONTEXT) == before
    folder.append(LOG, "```\n")
    assert "1 decision logged" in folder.distill(today="2026-03-30")["sales"]["done"]


def test_a_context_still_over_its_limit_is_reported(folder):
    assert "Over its limit" in distilled(folder, "word " * 2100)["notes"][0]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_file_saved_another_way_gives_the_same_result_and_keeps_its_way(
    folder, encoding, newline
):
    folder.domain("sales", BODY + "\n## 2026-03-05\n\nCafé.\n")
    journal = folder.journal(10, "## Sales\nPrice: 12\nDecision: sí\n")
    folder.distill()
    expected = {path: folder.read(path) for path in (CONTEXT, LOG)}
    folder.run("undo")
    for path in (CONTEXT, LOG, journal):
        folder.write(path, folder.read(path).replace("\n", newline).encode(encoding))
    folder.distill()
    for path, text in expected.items():
        assert (folder.root / path).read_bytes() == text.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize(
    "history",
    [
        "**2026-03-05** — Call\n- they want 5\n- we offered 4",
        "**2026-03-05**\n\nThey want 5.",
        "2026-03-05: ran this:\n\n```\nmake\n```",
    ],
)
def test_a_dated_line_is_not_torn_from_its_body(folder, history):
    distilled(folder, f"\n## Other\n\nStays.\n\n{history}\n\nStays too.\n")
    assert folder.read(CONTEXT).endswith("Stays.\n\nStays too.\n")
    assert history in folder.read(LOG)


def test_a_dated_line_among_the_facts_leaves_them_standing(folder):
    folder.domain("sales", "## Key Facts\n\n**2026-03-05** — audit\nPrice: 5\n")
    folder.distill()
    assert folder.read(CONTEXT).endswith("## Key Facts\n\nPrice: 5\n")


def test_the_last_fact_marked_in_history_is_the_one_added(folder):
    distilled(folder, "\n## 2026-03-02\nFact: Rent: 1\n\n## 2026-03-05\nFact: Rent: 2\n")
    assert "- Rent: 2 (source: [[sales/_log#2026-03-05]])\n\n" in folder.read(CONTEXT)


def test_a_heading_that_only_loses_its_footnotes_stays(folder):
    history = "\n## 2026-03-05\n\nThen[^1].\n\n## Sources\n\n[^1]: One\n"
    assert distilled(folder, history)["status"] == "needs-review"
    assert folder.read(CONTEXT).endswith("## Sources\n")


def test_the_neighbours_of_what_left_do_not_run_together(folder):
    distilled(folder, "\n## Other\n\nText.\n- 2026-03-05: x\n---\n")
    assert folder.read(CONTEXT).endswith("Text.\n\n---\n")
