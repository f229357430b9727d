import shutil
import subprocess

import pytest
from support import LOG

ENTRY = "## 2026-03-01\n\nSet up.\n"


@pytest.fixture
def sealed(folder):
    for name in ("Ann", "Bob"):
        folder.write(f"{name}.md", "")
    folder.append(LOG, "Hired [[Ann]].\n")
    folder.run("task", "add", "any write seals the logs")
    return folder


def edit(folder, old, new):
    assert old in folder.read(LOG)
    folder.write(LOG, folder.read(LOG).replace(old, new))


def rewrites(folder, today="2026-03-13"):
    return [
        (f["line"], f["message"].split(".")[0]) for f in folder.findings("log-rewritten", today)
    ]


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder.root, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("old", "new"), [("Set up", "Shut down"), ("[[Ann]]", "[[Bob]]"), ("[[Ann]]", "[[Ann|Bob]]")]
)
def test_a_changed_entry_is_found_and_other_writes_do_not_bless_it(sealed, old, new):
    edit(sealed, old, new)
    assert sealed.run("log", "sales", "old errors never block an edit").exit_code == 0
    assert rewrites(sealed) == [(10, "An entry of 2026-03-01 was changed")]
    edit(sealed, new, old)
    assert rewrites(sealed) == []


def test_a_removed_entry_is_found_and_seal_accepts_it_on_the_record(sealed):
    edit(sealed, ENTRY, "")
    assert rewrites(sealed) == [(1, "An entry of 2026-03-01 was removed")]
    sealed.run("seal")
    assert rewrites(sealed) == []
    assert "Accepted edits to [[sales/_log]]" in sealed.read("z_contextos/system/_change-log.md")
    sealed.run("undo")
    assert len(rewrites(sealed)) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "  \r\n"),
        ("Set up.", "Set up. ^a1"),
        ("## 2026", "## 2026-03-02\n\nLate.\n\n## 2026"),
    ],
)
def test_what_is_no_rewrite(sealed, old, new):
    edit(sealed, old, new)
    assert rewrites(sealed) == []


def test_a_link_that_follows_a_moved_note_is_no_rewrite(sealed):
    (sealed.root / "Ann.md").rename(sealed.root / "Anna.md")
    edit(sealed, "[[Ann]]", "[[Anna]]")
    assert rewrites(sealed) == []
    assert LOG in sealed.json("mv", "Anna", "People/Anne", "--keep-label")["changed"]
    assert sealed.findings() == []


def test_todays_entry_is_open_until_the_day_is_over(folder):
    folder.run("log", "sales", "first")
    edit(folder, "first", "corrected")
    assert rewrites(folder, "2026-03-14") == []
    folder.run("seal", today="2026-03-14")
    edit(folder, "corrected", "again")
    assert len(rewrites(folder, "2026-03-14")) == 1


def test_undoing_an_entry_that_was_sealed_since_is_no_rewrite(folder):
    folder.run("log", "sales", "regretted")
    folder.run("seal", today="2026-03-14")
    assert folder.json("undo", today="2026-03-14")["changed"] == [LOG]
    assert rewrites(folder, "2026-03-14") == []


def test_nothing_goes_wrong_without_the_seals_or_with_damaged_ones(sealed):
    sealed.write(".contextos/seals/sales.txt", b"<<<<<<< HEAD\n\xff\x00rubbish\n")
    assert sealed.findings() == []
    sealed.run("task", "add", "rebuilds them")
    assert sealed.read(".contextos/seals/sales.txt").startswith("format: 1\n2026-03-01 ")
    shutil.rmtree(sealed.root / ".contextos")
    assert sealed.findings() == []
    assert sealed.run("undo").exit_code == 0


def test_newer_seals_are_refused(sealed):
    sealed.write(".contextos/seals/sales.txt", "format: 2\n")
    assert sealed.json("validate")["error"]["code"] == "format-newer"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_stands_in_for_seals_and_a_committed_log_is_accepted(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "a"]):
        git(folder, *arguments)
    edit(folder, "Set up", "Shut down")
    assert len(rewrites(folder)) == 1
    folder.run("task", "add", "seals what HEAD holds")
    assert len(rewrites(folder)) == 1
    git(folder, "commit", "-am", "b")
    assert rewrites(folder) == []
    assert folder.run("log", "sales", "more").exit_code == 0
    assert rewrites(folder) == []


def test_a_note_can_be_renamed_while_another_keeps_its_old_name(sealed):
    sealed.write("other/Ann.md", "")
    assert LOG in sealed.json("mv", "Ann.md", "Anna")["changed"]
    assert sealed.findings() == []


def test_a_laptop_a_day_behind_keeps_the_newest_seals(folder):
    folder.run("log", "sales", "first")
    folder.run("seal", today="2026-03-14")
    seals = folder.read(".contextos/seals/sales.txt")
    folder.run("task", "add", "still Friday here")
    assert folder.read(".contextos/seals/sales.txt") == seals


def test_a_link_that_was_still_unwritten_may_follow_a_rename_too(folder):
    folder.append(LOG, "[[Ghost]]\n")
    folder.run("seal")
    folder.write("Real.md", "")
    edit(folder, "Ghost", "Real")
    assert folder.findings() == []


def test_a_sealed_log_that_is_gone_is_not_papered_over(sealed):
    (sealed.root / LOG).unlink()
    result = sealed.json("validate", "--fix")
    assert (result["changed"], "restore it" in result["findings"][0]["message"]) == ([], True)
