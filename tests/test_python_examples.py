import os
import subprocess
import sys

from support import REPOSITORY


def output_of(name, folder):
    command = [sys.executable, REPOSITORY / "examples" / "python" / name]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, cwd=folder, env=offline, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(folder.iterdir()) == []
    return done.stdout


def test_the_prompt_holds_what_answers_the_question_and_no_more(tmp_path):
    prompt = output_of("build_context.py", tmp_path)
    assert "(2026-03-02)\nThe Lisbon office opens on 4 May." in prompt
    assert "Marta runs" in prompt
    assert "Invoices" not in prompt


def test_the_trace_shows_one_passage_in_and_two_reasons_to_be_out(tmp_path):
    rows = {line.split()[1]: line for line in output_of("read_trace.py", tmp_path).splitlines()}
    assert rows["Items/Policy.md:5"].startswith("in ")
    assert rows["Items/Chat.md:4"].endswith("nearly the same as Items/Policy.md:5")
    assert rows["Items/Audit.md:4"].endswith("did not fit the budget")


def test_the_chat_loop_recalls_an_old_turn_of_its_own_session_only(tmp_path):
    older, latest = output_of("chat_loop.py", tmp_path).split("=== This conversation")
    assert "Ana is allergic to walnuts" in older
    assert latest.endswith(
        "We start at seven.\nassistant: Noted.\n\nuser: What is Ana allergic to?\n"
    )
    assert "cats" not in older + latest
