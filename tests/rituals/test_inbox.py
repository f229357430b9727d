import pytest
from support import CONTEXT, DATA, INBOX, TASKS, question, statuses

ARCHIVE = "\n## Archive\n\n- Old\n"


def inbox(folder, items):
    folder.write(INBOX, f"# Notes\n\n## To Process\n\n{items}{ARCHIVE}")


def left(folder):
    return folder.read(INBOX).partition("## To Process\n")[2].partition("## Archive")[0].strip()


def test_items_whose_form_tells_their_place_need_no_judgement(folder):
    items = (
        "- [ ] Buy tins **due 2026-03-20**\n\t- the blue ones\n"
        "- https://example.com/tea?x=1 on brewing\n"
        "- Fact: Price: 12 #domain/sales\n"
        "- ~~ring school~~ done\n"
    )
    inbox(folder, f"{items}- Decision: no domain named\n")
    run = folder.ritual("inbox")
    assert left(folder) == "- Decision: no domain named"
    assert "- [ ] Buy tins **due 2026-03-20**\n  - the blue ones\n" in folder.read(TASKS)
    assert "on brewing" in folder.read("Links/example.com tea.md")
    assert "- Price: 12 (source: [[2026-03-13]])" in folder.read(CONTEXT)
    archived = folder.read(INBOX).partition("- Old\n\n### Week of 2026-03-09\n")[2]
    assert [line for line in items.splitlines() if line not in archived.splitlines()] == []
    assert question(run, "route")["context"].startswith("=== Inbox\n1. Decision: no domain named\n")
    assert [finding["rule"] for finding in folder.findings()] == ["passages-unread"]


def test_each_place_that_a_judge_may_choose(folder):
    person = folder.write(f"{DATA}/People/Ines Roth.md", "---\nrole: Lead\n---\n")
    inbox(
        folder,
        "- tins\n- price is 12 now\n- see https://example.com/a\n"
        "- an idea\n  - detail\n- on leave in May\n\nA stray paragraph.\n",
    )
    choices = [
        {"to": "task", "text": "Buy tins", "domain": "sales", "due": "2026-03-20"},
        {"to": "context", "domain": "sales", "text": "Fact: Price: 12"},
        {"to": "link", "text": "On tea"},
        {"to": "working-doc", "domain": "sales"},
        {"to": "person", "person": "ines roth"},
        {"to": "archive"},
    ]
    answer = {"items": [{"item": number, **choice} for number, choice in enumerate(choices, 1)]}
    assert folder.answer(folder.ritual("inbox"), "route", answer)["status"] == "done"
    assert left(folder) == ""
    assert "- [ ] Buy tins #domain/sales **due 2026-03-20**" in folder.read(TASKS)
    assert "[confirm] Price may be 12" in folder.read(CONTEXT)
    assert "https://example.com/a" in folder.read("Links/On tea.md").partition("\n---\n")[0]
    assert folder.read("Domains/sales/working-docs/an idea.md") == "- an idea\n  - detail\n"
    assert "## Notes\n\n- 2026-03-13: on leave in May\n" in folder.read(person)
    assert all(
        text in folder.read(INBOX) for text in ("- tins\n    - → [[Tasks]]", "A stray paragraph.")
    )
    assert [f for f in folder.findings() if f["severity"] != "note"] == []


@pytest.mark.parametrize("item", ["- blue one??\n", "- blue one??\n\t- or red\n", "blue one??\n"])
def test_an_unclear_item_stays_with_one_question_until_it_is_edited(folder, item):
    inbox(folder, item)
    unclear = {"items": [{"item": 1, "to": "unclear", "text": "Which one?"}]}
    assert folder.answer(folder.ritual("inbox"), "route", unclear)["status"] == "done"
    assert statuses(folder.ritual("inbox", today="2026-03-14"))["route"] == "skipped"
    folder.write(INBOX, folder.read(INBOX).replace("??", ", the tin"))
    folder.answer(folder.ritual("inbox", today="2026-03-14"), "route", unclear, today="2026-03-14")
    assert (left(folder).count("Which one?"), "the tin" in left(folder)) == (1, True)


def test_an_answer_finds_its_items_though_the_inbox_has_changed(folder):
    inbox(folder, "- one\n- two\n- three\n")
    run = folder.ritual("inbox")
    inbox(folder, "- new\n- two\n- three\n")
    assert (
        "one of: 2, 3"
        in folder.answer(run, "route", {"items": [{"item": 1, "to": "archive"}]})["error"][
            "message"
        ]
    )
    after = folder.answer(run, "route", {"items": [{"item": 2, "to": "archive"}]})
    assert left(folder) == "- new\n- three"
    assert "=== Inbox\n1. new\n===" in question(after, "route.2")["context"]


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        ({"to": "context"}, "needs `domain`"),
        ({"to": "link"}, "no web address"),
        ({"to": "person", "person": "Nobody"}, 'no note on "Nobody"'),
        ({"item": 1, "to": "archive"}, "given twice"),
    ],
)
def test_one_bad_choice_refuses_the_whole_answer(folder, choice, said):
    inbox(folder, "- one\n- two\n")
    run, before = folder.ritual("inbox"), folder.read(INBOX)
    answer = {"items": [{"item": 1, "to": "task"}, {"item": 2, **choice}]}
    assert said in folder.answer(run, "route", answer)["error"]["message"]
    assert (folder.read(INBOX), "one" in folder.read(TASKS)) == (before, False)


def test_windows_line_ends_survive_and_a_secret_is_not_copied(folder):
    folder.write(
        INBOX, "\ufeff## To Process\r\n- [ ] Tins\r\n- [ ] Log in, password: hunter2abc9\r\n"
    )
    folder.ritual("inbox")
    assert "\n" not in folder.read(INBOX).replace("\r\n", "")
    assert ("Tins" in folder.read(TASKS), "hunter2" in folder.read(TASKS)) == (True, False)


def test_a_second_run_does_not_renumber_a_question_that_waits(folder):
    inbox(folder, "- Raise prices #domain/sales\n")
    run = folder.ritual("inbox")
    inbox(folder, "- Raise prices #domain/green-buying\n- Raise prices #domain/sales\n")
    assert "2. Raise prices #domain/green" in question(folder.ritual("inbox"), "route")["context"]
    folder.answer(run, "route", {"items": [{"item": 1, "to": "archive"}]})
    assert left(folder) == "- Raise prices #domain/green-buying"


def test_items_past_the_first_twenty_are_asked_about_whatever_the_answer(folder):
    inbox(folder, "".join(f"- thought {n}\n" for n in range(25)))
    after = folder.answer(folder.ritual("inbox"), "route", {"items": []})
    assert "5. thought 24" in question(after, "route.2")["context"]


def test_a_correction_is_not_taken_for_finished(folder):
    items = "- ~~Monday~~ Tuesday\n- ~~Mon~~ call Bob re ~~x~~"
    inbox(folder, f"{items}\n")
    folder.ritual("inbox")
    assert left(folder) == items


def test_a_copy_has_all_that_the_item_had(folder):
    folder.append(TASKS, "- [ ] Call Bob\n")
    inbox(folder, "- [ ] Call Bob\n  - see this[^1]\n\n```\na\n\nb\n```\n\n[^1]: The leaflet.\n")
    choice = {"item": 1, "to": "working-doc", "domain": "sales", "text": "Code"}
    folder.answer(folder.ritual("inbox"), "route", {"items": [choice]})
    assert "  - see this (The leaflet.)" in folder.read(TASKS)
    assert folder.read("Domains/sales/working-docs/Code.md").endswith("  ```\n  a\n\n  b\n  ```\n")


def test_a_secret_is_removed_before_its_line_is_cut_short(folder):
    folder.write("z_contextos/contextos.yaml", r"never_store: ['(\d{4} ){3}\d{4}']")
    inbox(folder, f"- [x] {'pay ' * 10}4111 2222 3333 4444 and so on\n")
    assert "4111" not in folder.ritual("inbox")["text"]


def test_an_item_can_become_a_win_candidate(folder):
    inbox(folder, "- Jonas praised the call\n")
    folder.answer(folder.ritual("inbox"), "route", {"items": [{"item": 1, "to": "win-candidate"}]})
    assert "Jonas praised" in question(folder.ritual("eow"), "wins")["context"]
