"""A person at the terminal, and a model that answers unattended."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import CONTEXT, JOURNAL, LOG, statuses

# Gives its replies in turn, and keeps what it was sent.
MODEL = """\
import json, pathlib, sys
here = pathlib.Path(__file__).parent
sent = sorted(here.glob("sent-*"))
(here / f"sent-{len(sent)}").write_bytes(sys.stdin.buffer.read())
replies = json.loads((here / "replies").read_text())
reply = replies[min(len(sent), len(replies) - 1)]
sys.exit(3) if reply is None else print(reply)
"""


@pytest.fixture
def model(tmp_path):
    def set_up(*replies):
        (tmp_path / "model.py").write_text(MODEL)
        (tmp_path / "replies").write_text(json.dumps(replies))
        command = json.dumps([sys.executable, str(tmp_path / "model.py")])
        config = Path(os.environ["CONTEXTOS_CONFIG_DIR"], "config.yaml")
        config.parent.mkdir(exist_ok=True)
        config.write_text(f"format: 1\nmodel: {{provider: command, command: {command}}}\n")
        return lambda: [file.read_text("utf-8") for file in sorted(tmp_path.glob("sent-*"))]

    return set_up


def test_nothing_is_sent_unless_asked_and_a_dry_run_shows_exactly_what_would_be(folder, model):
    assert folder.ritual("morning", "--model")["error"]["code"] == "no-model"
    assert not (folder.root / JOURNAL).exists()
    sent = model('{"priorities": ["Tea"]}')
    folder.ritual("morning")
    shown = folder.ritual("morning", "--model", "--dry-run")["would_send"]
    assert sent() == []
    assert folder.json("briefing", "--model")["status"] == "done"
    assert sent() == [shown["focus"]]
    assert "**Focus** (suggested by a model)\n- Tea" in folder.read(JOURNAL)


@pytest.mark.parametrize(
    ("reply", "tries"), [(None, 1), ('{"priorities": ["Te', 1), ('{"priorities": 3}', 2)]
)
def test_a_failed_cut_off_or_invalid_reply_leaves_the_step_waiting(folder, model, reply, tries):
    sent, run = model(reply), folder.ritual("morning")
    before = folder.contents()
    result = folder.run("ritual", "answer", run["run"], "--model")
    assert (result.exit_code, "focus still waits" in result.stderr) == (1, True)
    assert (folder.contents(), len(sent())) == (before, tries)


def test_a_refused_model_is_told_why_and_all_it_says_is_unconfirmed(folder, model):
    folder.without_filing().meeting(10, "It costs twelve.\n")
    fact = {"key": "Price", "value": "12", "source": "[[2026-03-10 Sync]]"}
    review = {"true_now": "We sell to cafés.\nAnd tea.", "facts": [fact]}
    replies = ({"drop": ["Lead"]}, review, {"summary": "Fine.", "wins": ["Tea"]})
    sent = model(*map(json.dumps, replies))
    result = folder.ritual("eow", "--model")
    assert "`drop` is not known" in sent()[1]
    assert "We sell to cafés.\nAnd tea. [confirm] (source: [[2026-03-10 Sync]])" in folder.read(
        CONTEXT
    )
    assert "- Price: 10\n  - [confirm] Price may be 12" in folder.read(CONTEXT)
    assert "Reviewed by the model, from [[2026-03-10 Sync]]." in folder.read(LOG)
    assert (len(sent()), statuses(result)["wins"]) == (3, "waiting")


def test_a_person_is_asked_part_by_part_and_is_believed(folder):
    folder.ritual("wrap")
    typed = [
        *("a", "", "Priced the tea."),  # answer; the summary cannot be left out
        *("sal", ""),  # domains
        *("Sell tea", "e", "sales", ""),  # decisions: "e" is in both domains' names
        *("", "", ""),  # facts, questions, resolved
        *("Print labels", "Friday", "2026-02-30", "sales", ""),  # tasks
        *("", "", ""),  # finished, wins, next step
        *[""] * 10,  # the date was refused, and Enter keeps each earlier part
        *("2026-03-20", "", "", "", "", ""),
    ]
    result = folder.run("ritual", "answer", "--ask", typed="\n".join(typed) + "\n")
    assert '`tasks.1.due` is "2026-02-30"; it must be a date' in result.stderr
    assert "- Decision: Sell tea (source: [[2026-03-13]])" in folder.read(LOG)
    assert "Print labels **due 2026-03-20**" in folder.read(JOURNAL)
    assert folder.json("status")["waiting_runs"] == []


def test_a_person_may_put_off_or_skip_a_question(folder):
    folder.ritual("wrap")
    folder.ritual("eod")
    folder.run("ritual", "answer", "--ask", typed="l\ns\n")
    assert [row["run"] for row in folder.json("status")["waiting_runs"]] == ["wrap-2026-03-13"]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"true_now": "What's True Now"}, "lacks most"),
        ({"true_now": "Tea."}, "lacks most"),
        ({"questions": ["A question to open"]}, "repeats the schema"),
        ({"questions": ["<question>"]}, "repeats the schema"),
    ],
)
def test_a_weak_model_can_neither_empty_a_context_nor_echo_the_form(folder, model, reply, said):
    folder.without_filing().meeting(10, "It costs twelve.\n")
    model(json.dumps(reply))
    folder.ritual("eow")
    result = folder.json("ritual", "answer", "eow", "review.sales", "--model")
    assert (said in result["problems"][0], result["changed"]) == (True, [])


@pytest.mark.parametrize("reply", ["", "{}", '{"operations": []}', '{"operations": [{"passage": 1'])
def test_an_empty_or_cut_off_reply_dismisses_nothing(folder, model, reply):
    folder.journal(10, "price is twelve now\n")
    model(reply)
    assert folder.run("ritual", "run", "filing", "--model").exit_code == 1
    assert folder.json("unread")["count"] == 1


def test_what_an_unattended_model_files_is_marked(folder, model):
    folder.journal(10, "price is 12 now\n")
    fact = {"passage": 1, "op": "fact", "domain": "sales", "key": "Price", "text": "12"}
    model(json.dumps({"operations": [fact]}))
    assert folder.ritual("filing", "--model")["status"] == "done"
    assert "- Price: 10\n  - [confirm] Price may be 12" in folder.read(CONTEXT)
