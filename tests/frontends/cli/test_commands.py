import json
import os
import subprocess
import sys

import pytest
from support import CONTEXT, LOG, SETTINGS, TASKS, TODAY

from contextos_vault.frontends.cli import main
from contextos_vault.frontends.cli.menu import GROUPS


def vault(*arguments, cwd=None, stdin=subprocess.DEVNULL, **environment):
    return subprocess.run(
        [sys.executable, "-m", "contextos_vault", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        stdin=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )


def test_the_vault_is_found_by_flag_variable_or_working_folder(folder):
    results = [
        vault("context", "--vault", folder.root),
        vault("context", CONTEXTOS_VAULT=str(folder.root)),
        vault("context", cwd=folder.root / "Domains/sales"),
    ]
    assert all("- sales:" in result.stdout for result in results)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["status"], "There is no vault"),
        (["distill", "--vault", "nowhere"], "does not exist"),
        (["status", "--vault", ".", "--today", "03/04/2026"], "YYYY-MM-DD"),
        (["init"], "vault init DIR"),
    ],
)
def test_wrong_use_gets_a_message_and_status_2(tmp_path, arguments, said):
    result = vault(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_errors_are_json_when_asked(folder):
    assert folder.json("distill", "--domain", "sails")["error"]["code"] == "unknown-domain"


def test_output_is_utf_8_under_any_code_page(folder):
    folder.append(CONTEXT, "Zoë 📅\n")
    result = vault(
        "context", "--domain", "sales", "--vault", folder.root, PYTHONIOENCODING="cp1252"
    )
    assert result.stdout.endswith("Zoë 📅\n")


def test_help_imports_nothing_heavy():
    result = vault("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "Start here" in result.stdout
    assert not any(
        name in result.stderr for name in ("markdown_it", "tiktoken", "yaml", "icalendar")
    )


@pytest.mark.parametrize(
    "command",
    [
        ["init"],
        ["distill"],
        ["briefing"],
        ["ritual", "run", "eow"],
        ["new", "person", "Ada"],
        ["mv", "2026-03-10 Sync", "Call"],
    ],
)
def test_a_dry_run_shows_the_diff_and_writes_nothing(folder, command):
    folder.meeting(10, "Decision: go")
    before = folder.contents()
    planned = folder.json(*command, "--dry-run")
    assert "--- /dev/null\n+++ b/" in folder.run(*command, "--dry-run").stdout
    assert folder.contents() == before
    assert folder.json("history")["history"] == []
    assert folder.json(*command)["changed"] == planned["changed"]


def test_reading_never_writes(folder):
    before = folder.contents()
    for command in (
        ["validate"],
        ["status"],
        ["context", "price"],
        ["history"],
        ["ritual", "list"],
        ["why", "sales", "price"],
        ["task"],
        ["confirm"],
    ):
        assert folder.run(*command).exit_code == 0
    assert folder.contents() == before


def test_history_and_undo(folder):
    folder.meeting(10, "Decision: go")
    folder.distill()
    assert "-- Decision: go" in folder.run("undo", "--dry-run").stdout
    assert LOG in folder.json("undo")["changed"]
    rows = [(row["summary"], row["undone"]) for row in folder.json("history")["history"]]
    assert rows == [("undo distill", False), ("distill", True)]
    assert folder.run("undo").exit_code == 1


def test_status(folder):
    folder.domain("sales", "- A: 1 [confirm]\n" + "word " * 2000, updated="2026-02-01")
    folder.append(TASKS, "- [ ] Late **due 2026-03-12**\n- [ ] Not yet **due 2026-03-13**\n")
    folder.journal(9, "")
    status = folder.json("status")
    sales = status["domains"][1]
    assert (sales["days_since_update"], sales["stale"], sales["confirms"]) == (40, True, 1)
    assert status["overdue"] == [{"text": "Late", "due": "2026-03-12"}]
    screen = folder.run("status").stdout
    assert all(
        text in screen
        for text in ("STALE", "/ 2,000 OVER", "Late", "No journal for 3 working days")
    )


def test_writers_at_the_same_time_take_each_line_once(folder):
    folder.meeting(10, "Decision: go")
    command = [sys.executable, "-m", "contextos_vault", "distill", "--json", "--today", TODAY]
    running = [subprocess.Popen(command, cwd=folder.root, stdout=subprocess.PIPE) for _ in range(4)]
    changed = [json.loads(process.communicate()[0])["changed"] for process in running]
    assert sum(map(bool, changed)) == 1
    assert folder.read(LOG).count("Decision: go") == 1


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal")
def test_init_asks_on_a_terminal_and_asks_again_after_a_bad_answer(empty):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"Mira Vale\n\nBerln\nEurope/Berlin\nsales, Green Buying\n")
    result = vault("init", empty.root, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert '"Berln" is not a time zone' in result.stderr
    assert "timezone: Europe/Berlin\nme:\n  name: Mira Vale\n" in empty.read(SETTINGS)
    assert (empty.root / "Domains/green-buying/_index.md").exists()


def test_the_menu_says_of_each_command_what_its_own_help_says():
    listed = {name: said for group in GROUPS.values() for name, (_, said) in group.items()}
    assert listed == {c.name: c.get_short_help_str(66) for c in main.vault.commands.values()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input_is_read_by_its_byte_order_mark(folder, encoding):
    folder.run("log", "sales", "-", typed="Zoë called".encode(encoding))
    assert "- Zoë called\n" in folder.read(LOG)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        ("Zoë called".encode("cp1252"), "text-garbled"),
        ("Zoe called".encode("utf-16-le"), "text-garbled"),
        ("ë".encode() * 2_500_001, "text-too-long"),
    ],
    ids=["windows-1252", "utf-16-with-no-mark", "too-long"],
)
def test_standard_input_that_cannot_be_read_whole_is_refused(folder, data, code):
    before = folder.contents()
    refusal = json.loads(folder.run("log", "sales", "-", "--json", typed=data).stdout)
    assert refusal["error"]["code"] == code
    assert folder.contents() == before
