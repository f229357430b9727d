"""A rename of letter case alone, on disks that ignore case and on those that do not."""

import itertools
import subprocess
import sys

import pytest

from contextos_vault.storage.transaction import Store

# Runs a command, which dies on reaching the nth call that changes the disk.
KILLED = """
import os, sys
from contextos_vault.frontends.cli.main import main
from contextos_vault.storage import disk
left = int(sys.argv.pop(1))
def dying(step):
    def call(*args):
        global left
        if "cache" not in args[0].parts and (left := left - 1) < 0:
            os._exit(9)
        step(*args)
    return call
disk.rename, disk.move = dying(disk.rename), dying(disk.move)
main()
"""


@pytest.fixture
def notes(empty):
    empty.write("ideas/café.md", "# Top\n\nSee [[café#Top]] and [[ideas/Other]].\n")
    empty.write("ideas/Other.md", "other\n")
    empty.write("ideas/.hidden", "kept")
    empty.write("List.md", "[[café]] [x](ideas/Other.md)\n")
    return empty


@pytest.mark.parametrize(
    ("source", "target", "renamed", "links"),
    [
        ("café", "ideas/CAFÉ", "ideas/CAFÉ.md", "[[CAFÉ]] [x](ideas/Other.md)\n"),
        ("Other", "{root}/ideas/other.md", "ideas/other.md", "[[café]] [x](ideas/other.md)\n"),
        ("ideas", "Ideas", "Ideas/.hidden", "[[café]] [x](Ideas/Other.md)\n"),
    ],
)
def test_it_renames_relinks_and_is_undone(notes, source, target, renamed, links):
    before = notes.contents()
    result = notes.run("mv", source, target.format(root=notes.root))
    assert result.exit_code == 0, result.stderr
    after = notes.contents()
    assert renamed in after
    assert sorted(map(str.lower, after)) == sorted(map(str.lower, before))
    assert notes.read("List.md") == links
    assert notes.run("undo").exit_code == 0
    assert notes.contents() == before


def test_an_empty_folder_is_renamed_and_undone(empty):
    (empty.root / "later").mkdir()
    empty.run("mv", "later", "Later")
    assert empty.contents() == {"Later": None}
    assert "renamed   Later to later" in empty.run("undo").stdout
    assert empty.contents() == {"later": None}


@pytest.mark.parametrize("command", [["mv", "ideas", "Ideas"], ["undo"]], ids=["mv", "undo"])
def test_a_crash_at_any_step_keeps_every_note_and_is_rolled_back(notes, command):
    if command == ["undo"]:
        notes.run("mv", "ideas", "Ideas")
    before = notes.contents()
    for step in itertools.count():
        arguments = [sys.executable, "-c", KILLED, str(step), *command, "--vault", notes.root]
        status = subprocess.run(arguments, capture_output=True, check=False).returncode
        if status == 0:
            break
        assert (status, len(list(notes.root.rglob("*.md")))) == (9, 3)
        Store(notes.root).recover()
        assert notes.contents() == before
    assert step >= 5  # the record, two notes, the folder and the record again
    assert notes.contents() != before


def test_a_note_with_the_other_spelling_is_never_overwritten(empty):
    empty.write("plan.md", "mine")
    if (empty.root / "PLAN.md").exists():
        pytest.skip("this disk cannot hold both spellings")
    empty.run("mv", "plan.md", "Plan.md")
    empty.write("plan.md", "another")
    assert "exists already" in empty.run("mv", "plan.md", "Plan.md").stderr
    assert "exists already" in empty.run("undo").stderr
    assert empty.contents() == {"Plan.md": b"mine", "plan.md": b"another"}
