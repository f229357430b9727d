"""The record of a run, and what every answer goes through."""

import json
import os

import pytest
from support import CONTEXT, DATA, JOURNAL, SETTINGS, question, statuses

from contextos_vault.storage import disk
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

OWN = "z_contextos/rituals/ritual-retro.md"
RECORD = ".contextos/runs/morning-2026-03-13.json"
FOCUS = {"priorities": ["Ring Ada"]}
KEY = "ghp_" + "a1B2" * 9
BUILT_IN = [
    *("context-audit", "debrief", "eod", "eow", "filing", "inbox", "meeting-prep", "morning"),
    *("setup-check", "sow", "transcript", "weekly-review", "wrap"),
]


def test_the_built_in_rituals_are_listed_and_each_explains_all_its_steps(folder):
    assert [row["name"] for row in folder.json("ritual", "list")["rituals"]] == BUILT_IN
    for name in BUILT_IN:
        assert all(step["does"] for step in folder.json("ritual", "show", name)["steps"])


@pytest.mark.parametrize("vault", ["plain", "new", "lived-in"])
@pytest.mark.parametrize("name", BUILT_IN)
def test_each_ritual_runs_anywhere_and_a_second_run_changes_nothing(empty, vault, name):
    if vault == "new":
        empty.run("init", "--yes")
    elif vault == "lived-in":
        empty.with_two_domains().meeting(13, "Prose.\n\nDecision: Sell tea.\n")
    else:
        empty.write("Note.md", "Hello.\n")
    given = ["Sync"] if name in ("debrief", "meeting-prep") else []
    result = empty.ritual(name, *given)
    assert all(step["detail"] and step["status"] != "failed" for step in result["steps"])
    assert [f for f in empty.findings() if f["severity"] != "note"] == []
    assert Snapshot.load(empty.root).layout.is_contextos == (vault != "plain")
    before = empty.contents()
    assert empty.ritual(name, *given)["run"] == result["run"]
    assert empty.contents() == before


@pytest.mark.parametrize(
    ("said", "name"),
    [
        (["What’s on my plate?"], "morning"),
        (["ok, wrap this up"], "wrap"),
        (["wrap", "this", "up"], "wrap"),
        (["END", "of", "day"], "eod"),
        (["how was my week"], "weekly-review"),
        (["weekly review"], "weekly-review"),
        (["prep me for the end of week party"], "meeting-prep"),
        (["wrap", "this morning we closed the week"], "wrap"),
    ],
)
def test_a_phrase_finds_its_ritual(folder, said, name):
    assert folder.ritual(*said)["ritual"] == name


def test_a_phrase_that_calls_none_or_two_is_refused(folder):
    assert 'Did you mean "morning"?' in folder.ritual("mornign")["error"]["message"]
    folder.write(OWN, "---\ntriggers: [end of day]\n---\n1. Well?\n")
    assert "calls eod and retro" in folder.ritual("end of day")["error"]["message"]
    assert folder.ritual("eod")["ritual"] == "eod"


def test_the_same_answer_twice_is_applied_once_and_undo_reopens_the_step(folder):
    run = folder.ritual("wrap")
    answer = {"summary": "Priced tea.", "tasks": [{"text": "Buy tea", "domain": "sales"}]}
    assert folder.answer(run, "session", answer)["status"] == "done"
    before = folder.contents()
    assert folder.answer(run, "session", dict(reversed(answer.items())))["changed"] == []
    assert folder.answer(run, "session", {"summary": "Else."})["error"]["code"] == "not-waiting"
    assert folder.contents() == before
    folder.run("undo")
    assert folder.json("ritual", "status", run["run"])["status"] == "waiting"


@pytest.mark.parametrize(
    ("typed", "status", "said"),
    [
        ("", 2, "is empty"),
        ("{priorities: [", 2, "is not JSON"),
        ("[" * 100_000, 2, "is not JSON"),
        ('"x"' + " " * 200_000, 2, "200,000 characters"),
        ("[]", 1, "it must be a set of"),
        ("{}", 1, "`priorities` is missing"),
        ('{"priorities": ["a", "b", "c", "d"]}', 1, "a list of 1 to 3 items"),
        ('{"priorities": ["a"], "priority": 1}', 1, 'Did you mean "priorities"?'),
        (json.dumps({"priorities": [f"Use {KEY}"]}), 1, "`priorities.1` holds a GitHub token"),
        ('{"priorities": ["\\ud83d"]}', 1, "not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_says_what_to_change_and_writes_nothing(folder, typed, status, said):
    run = folder.ritual("morning")
    before = folder.contents()
    result = folder.run("ritual", "answer", run["run"], "focus", typed=typed)
    assert (result.exit_code, said in result.stderr, KEY in result.output) == (status, True, False)
    assert folder.contents() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_is_read_as_it_was_saved_or_pasted(folder, encoding):
    typed = '```json\r\n{"priorities": ["Ring Zoë"]}\r\n```\r\n'.encode(encoding)
    folder.run("ritual", "answer", folder.ritual("morning")["run"], "focus", typed=typed)
    assert "- Ring Zoë\n" in folder.read(JOURNAL)


def test_an_answer_stays_text(folder):
    said = "## Own\n- [ ] x %% ![p](https://example.com/?q=1) <img src=x> #nosuch"
    folder.answer(folder.ritual("morning"), "focus", {"priorities": [said]})
    assert (
        "- \\## Own - [ ] x \\%\\% \\![p](https://example.com/?q=1) \\<img src=x> \\#nosuch"
        in folder.read(JOURNAL)
    )


def test_a_new_focus_replaces_the_old_and_a_second_briefing_keeps_it(folder):
    run = folder.ritual("morning")
    folder.answer(run, "focus", {"priorities": ["First"]})
    folder.answer(run, "focus", FOCUS)
    assert folder.ritual("morning")["status"] == "done"
    assert [folder.read(JOURNAL).count(text) for text in ("First", "Ring Ada")] == [0, 1]


def test_a_waiting_run_shows_until_it_is_answered_skipped_or_out_of_date(folder):
    folder.without_filing().meeting(12, "Prose.\n")
    run = folder.ritual("eow")
    monday = {"today": "2026-03-16"}
    assert [row["run"] for row in folder.json("status")["waiting_runs"]] == ["eow-2026-03-13"]
    assert (
        "eow-2026-03-13 (Review: sales; Look back on the week)"
        in folder.ritual("morning", **monday)["text"]
    )
    skipped = folder.json("ritual", "skip", "eow", "review.sales", "--reason", "no time", **monday)
    assert {"id": "review.sales", "status": "skipped", "detail": "no time"} in skipped["steps"]
    assert folder.answer(run, "review.sales", {})["error"]["code"] == "not-waiting"
    later = folder.json("ritual", "status", run["run"], today="2026-03-23")
    assert later["status"] == "done"
    assert "reflect never answered" in folder.run("ritual", "status", today="2026-03-23").stdout
    assert "not answered by 2026-03-20" in [step["detail"] for step in later["steps"]]


def test_a_question_waits_in_one_run_only_and_not_once_it_is_seen_to_by_hand(folder):
    folder.meeting(12, "Prose.\n")
    first, second = folder.ritual("eow"), folder.ritual("eow", today="2026-03-14")

    def detail(run):
        steps = folder.json("ritual", "status", run["run"], today="2026-03-14")["steps"]
        return next(step["detail"] for step in steps if step["id"] == "filing")

    assert detail(first) == "asked again in eow-2026-03-14"
    folder.meeting(12, "")
    assert detail(second) == "its passages have been read or edited"


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 1, "scenes": {}, "steps": 3}', ""])
def test_a_damaged_record_is_named_and_replaced(folder, text):
    run = folder.ritual("morning")
    folder.write(RECORD, text)
    assert folder.json("status")["notes"] == [f"The record {RECORD} is damaged. Delete it."]
    assert folder.answer(run, "focus", FOCUS)["error"]["code"] == "unknown-run"
    assert folder.answer(folder.ritual("morning"), "focus", FOCUS)["status"] == "done"


def test_a_newer_record_is_refused_and_kept(folder):
    folder.write(RECORD, '{"format": 2}')
    assert folder.ritual("morning")["error"]["code"] == "format-newer"
    assert "has format 2" in folder.json("ritual", "status")["notes"][0]


def test_a_run_id_cannot_name_another_file(folder):
    folder.ritual("morning")
    assert (
        folder.json("ritual", "status", "../runs/morning-2026-03-13")["error"]["code"]
        == "unknown-run"
    )


def test_when_a_write_fails_the_text_and_the_answer_come_back(folder, monkeypatch):
    run = folder.ritual("wrap")

    def full(*_, **__):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(disk, "write", full)
    briefing = folder.run("briefing")
    assert (briefing.exit_code, "**Domains**" in briefing.stdout) == (1, True)
    assert briefing.stdout.startswith("> Nothing below was saved.")
    error = folder.answer(run, "session", {"summary": "Long thoughts."})["error"]
    assert error["message"].endswith('{"summary": "Long thoughts."}')


def test_three_weeks_away_are_one_run(folder):
    folder.journal(12, "### Sales\n\nDecision: Sell tea.\n")
    run = folder.ritual("morning", today="2026-04-06")
    assert (
        "Closed [[2026-03-12]]. "
        "Distilled 4 weeks, up to that of 2026-03-30 into the contexts and logs." in run["text"]
    )
    assert [asked["step"] for asked in run["pending"]] == ["eow.weekly-review.reflect", "focus"]
    assert "week of 2026-03-09" in run["pending"][0]["prompt"]
    assert len(list((folder.root / DATA / "Daily-Journal").iterdir())) == 2
    assert folder.ritual("morning", today="2026-04-06")["text"] == run["text"]
    # Catching up did not close the week that had just begun.
    assert statuses(folder.ritual("morning", today="2026-04-13"))["eow"] == "done"


def test_a_ritual_of_ones_own(folder):
    folder.write(
        OWN,
        "---\ntriggers: [look back]\nsteps:\n  - domains\n  - {ritual: setup-check}\n"
        "  - {id: price, prompt: Is the price of sales still right?}\n---\n",
    )
    run = folder.ritual("look back")
    assert all(title in run["text"] for title in ("**Domains**", "**Blockers**"))
    assert "Price: 10" in question(run, "price")["context"]
    assert folder.answer(run, "price", {"text": "Yes.\n- For now."})["status"] == "done"
    assert (
        "## Retro\n\n- *Is the price of sales still right?*\n  - Yes.\n  - For now.\n"
        in folder.read(JOURNAL)
    )


@pytest.mark.parametrize(
    ("chained", "said"), [("retro", "leads back"), ("eoww", 'Did you mean "eow"')]
)
def test_a_chain_that_cannot_run_is_found_and_fails_alone(folder, chained, said):
    folder.write(OWN, f"---\nsteps:\n  - {{ritual: {chained}}}\n  - domains\n---\n")
    assert said in folder.findings("ritual-invalid")[0]["message"]
    assert list(statuses(folder.ritual("retro")).values()) == ["failed", "done"]


@pytest.mark.parametrize("budget", [100, 300, 1000])
def test_every_question_keeps_to_the_budget_and_says_what_it_left_out(folder, budget):
    folder.write(SETTINGS, f"budget: {budget}")
    folder.append(CONTEXT, "".join(f"- Is tin {n} dented? {'很' * n}\n" for n in range(60)))
    folder.meeting(13, "Tea. " * 900 + "\n\n" + "".join(f"Thought {n}.\n\n" for n in range(99)))
    folder.write("Daily/Notes.md", "## To Process\n\n- " + "long " * 2000)
    names = (["morning"], ["eow"], ["wrap"], ["eod"], ["sow"], ["debrief", "sync"])
    pending = [asked for name in names for asked in folder.ritual(*name)["pending"]]
    assert all(asked["tokens"] == count_tokens(asked["context"]) <= budget for asked in pending)
    assert sum("Left out for the budget" in asked["context"] for asked in pending) >= 5


def test_private_notes_and_secrets_reach_no_question_briefing_or_record(folder):
    folder.write(SETTINGS, "never_store: ['Zebra \\d+']")
    folder.meeting(13, "Decision: Okapi.\n", "domain: sales\nprivate: true\n")
    folder.journal(12, "### Sales\n\nWe met Zebra 12.\n\n## End of Day\n\n- Ring Zebra 12\n")
    folder.append("Daily/Tasks.md", f"- [ ] Rotate {KEY} **due 2026-03-13**\n")
    said = json.dumps([folder.ritual(name) for name in BUILT_IN])
    said += folder.read(JOURNAL) + "".join(
        f.read_text() for f in folder.root.glob(".contextos/runs/*")
    )
    assert [text for text in ("Okapi", "Zebra 12", KEY) if text in said] == []
    assert "Rotate [secret]" in said
