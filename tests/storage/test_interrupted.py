"""A command is killed at each of its writes, and the vault is then moved or synced elsewhere."""

import itertools
import shutil
import subprocess
import sys

import pytest
from support import CONTEXT, LOG, TODAY, Folder

from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.transaction import Store
from contextos_vault.storage.write_order import write_order
from contextos_vault.vault.layout import INBOX, TASKS

# Runs a command, which dies just before its nth rename or removal of a file in the vault.
KILLED = """
import os, sys
from contextos_vault.frontends.cli.main import main
left = int(sys.argv.pop(1))
def die(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and str(arguments[0]).startswith(sys.argv[-1]):
        if (left := left - 1) < 0:
            os._exit(9)
sys.addaudithook(die)
main()
"""
MOVED_LINES = ("We lost the Alder account", "Ring the printer", "Paid the roaster", "A loose idea")


@pytest.fixture
def busy(folder):
    folder.append(CONTEXT, "\n## 2026-03-10\n\nWe lost the Alder account.\n")
    folder.write(INBOX, "# Notes\n\n- [ ] Ring the printer\n")
    folder.write(TASKS, "# Tasks\n\n## Active\n\n- [x] Paid the roaster\n")
    folder.journal(12, "# Thursday\n\nSee [[Idea]].\n")
    folder.write("Idea.md", "A loose idea\n")
    return folder


def is_killed(vault, step, command):
    options = ["--today", TODAY, "--vault", str(vault.root)]
    ended = subprocess.run(
        [sys.executable, "-c", KILLED, str(step), *command, *options],
        capture_output=True,
        check=False,
    )
    assert ended.returncode in (0, 9), ended.stderr
    return ended.returncode == 9


def notes(vault):
    return {path: data for path, data in vault.contents().items() if path.endswith(".md")}


@pytest.mark.parametrize(
    ("earlier", "command"),
    [
        ([], ["distill"]),
        ([], ["briefing"]),
        ([], ["mv", "Idea.md", "Later/Plan.md"]),
        (["distill"], ["undo"]),
    ],
    ids=["distill", "briefing", "mv", "undo"],
)
def test_a_kill_and_a_move_lose_no_line_and_double_none(busy, new_folder, earlier, command):
    moved_vaults = []
    for step in itertools.count():
        vault = Folder(shutil.copytree(busy.root, new_folder() / "old"))
        if earlier:
            vault.run(*earlier)
        before = notes(vault)
        if not is_killed(vault, step, command):
            break
        moved = Folder(vault.root.rename(vault.root.with_name("new")))
        text = b"".join(notes(moved).values()).decode()
        assert [line for line in MOVED_LINES if line not in text] == []
        moved_vaults.append(moved)
    assert len(moved_vaults) >= 3

    for moved in moved_vaults:
        if command == ["undo"]:  # the history stays behind, so any other write has to do
            assert "was interrupted" in moved.run("seal").stderr
            assert notes(moved) == before
        else:
            assert "was interrupted" in moved.run(*command).stderr
            assert notes(moved) == notes(vault)
        assert not list(moved.root.rglob("*.tmp"))


def test_another_computer_reports_temporary_files_and_keeps_them(busy, new_folder, monkeypatch):
    assert is_killed(busy, 0, ["log", "sales", "Typed only once"])
    monkeypatch.setenv("CONTEXTOS_STATE_DIR", str(new_folder()))
    assert "interrupted" in busy.run("log", "sales", "Something else").stderr
    held = [busy.read(finding["path"]) for finding in busy.findings("write-interrupted")]
    assert any("Typed only once" in text for text in held)
    assert "interrupted" in busy.run("doctor").stdout


def test_a_copy_of_the_vault_leaves_the_original_its_record(busy, new_folder):
    before = notes(busy)
    assert is_killed(busy, 1, ["distill"])
    copy = Folder(shutil.copytree(busy.root, new_folder() / "copy"))
    assert "rolled back" in copy.run("distill").stderr
    assert "rolled back" in busy.run("status").stderr
    assert notes(busy) == before


def test_a_rollback_keeps_text_that_an_edited_note_no_longer_has(busy):
    for step in itertools.count():
        Store(busy.root).recover()
        assert is_killed(busy, step, ["distill"])
        if "Alder" not in busy.read(CONTEXT):
            break
    busy.append(CONTEXT, "\nTyped after the crash.\n")
    assert LOG in busy.run("status").stderr
    assert "Alder" in busy.read(LOG)


@pytest.mark.parametrize("positions", list(itertools.permutations(range(3))))
def test_a_chain_of_moves_is_written_from_its_end(positions):
    chain = [  # by their growth alone, they would be written the other way round
        FileChange("done.md", b"an old report " * 9, b"- Paid [[../Rent]] for March"),
        FileChange("tasks.md", b"- [x] Paid [[Rent]] for March", b"- [ ] Dentist #health"),
        FileChange("inbox.md", b"- Dentist", b"Nothing is left to sort."),
    ]
    ledger = FileChange("z_contextos/_data/Distilled/sales.md", None, b"taken")
    report = FileChange("z_contextos/_data/Weekly-Journals/Week.md", None, b"2 logged")
    files = [ledger, report, *(chain[position] for position in positions)]
    assert [files[index] for index in write_order(files)] == [*chain, report, ledger]
    files[1] = FileChange("Weeks/2026-W10.md", None, b"%% contextos:begin distillation %%\n")
    assert [files[index] for index in write_order(files)] == [*chain, files[1], ledger]


def test_files_that_exchange_lines_are_both_written(empty):
    empty.write("a.md", "one")
    empty.write("b.md", "two")
    store = Store(empty.root)
    swap = (FileChange("a.md", b"one", b"two"), FileChange("b.md", b"two", b"one"))
    with store.locked():
        store.commit(Change("swap", swap))
    assert empty.contents() == {"a.md": b"two", "b.md": b"one"}
