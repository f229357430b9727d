"""What differs on Windows: arguments, read-only and open files, names, clutter and change times.

Most of it must hold on every system, so only what needs Windows itself is skipped elsewhere.
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from support import CONTEXT, LOG, TODAY

from contextos_vault.storage import in_use, quoting, signatures
from contextos_vault.storage.transaction import Store

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
SHARE_NOTHING, SHARE_READING = 0, 1


def run(folder, *arguments, **variables):
    """Runs a real process, since `CliRunner` passes its arguments on untouched."""
    return subprocess.run(
        [sys.executable, "-m", "contextos_vault", *arguments, "--today", TODAY],
        cwd=folder.root,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


@contextmanager
def held_open(file, sharing):
    import _winapi

    handle = _winapi.CreateFile(
        str(file), _winapi.GENERIC_READ, sharing, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


@pytest.fixture
def linked(folder):
    folder.write("Idea.md", "text\n")
    folder.write("List.md", "[[Idea]]\n")
    folder.run("seal")
    return folder


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(in_use, "_PAUSES", (0.001,))


def test_text_is_stored_and_printed_as_typed_whatever_the_code_page(folder):
    words = ["~", "5", "$PRICE", "%PRICE%", "D*", "→", "東京"]
    legacy = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}
    assert run(folder, "log", "sales", *words, PRICE="9", **legacy).returncode == 0
    assert " ".join(words) in folder.read(LOG)
    assert " ".join(words) in run(folder, "log", "sales", "More", "--dry-run", **legacy).stdout


def test_a_tilde_in_a_path_is_the_home_folder_only_before_a_slash(linked, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(linked.root.parent))
    assert linked.run("validate", f"~{os.sep}vault{os.sep}Idea.md").exit_code == 0
    assert linked.run("mv", "~/vault/Idea.md", "~ 5 kg").exit_code == 0
    assert linked.read("~ 5 kg.md") == "text\n"


@on_windows
def test_validate_matches_wildcards(linked):
    assert "2 files checked" in run(linked, "validate", "*.md").stdout


@pytest.mark.parametrize(
    "target", ["Later\\", ".\\Later\\", pytest.param('.\\Later"', marks=on_windows)]
)
def test_a_trailing_backslash_names_a_folder(linked, target):
    assert linked.run("mv", ".\\Idea.md", target).exit_code == 0
    assert linked.read("Later/Idea.md") == "text\n"


@pytest.mark.parametrize("path", ["Q:\\Notes\\a.md", pytest.param("Q:a.md", marks=on_windows)])
def test_a_path_on_another_drive_is_outside_the_vault(linked, path):
    for arguments in (["mv", "Idea.md", path], ["mv", path, "b.md"], ["archive", path]):
        assert linked.json(*arguments)["error"]["code"] == "outside-vault"
    assert linked.json("validate", path)["error"]["code"] == "no-such-path"


@pytest.mark.parametrize("name", ["CON", "NUL/a", "aux .txt", "COM¹", "Daily./a", "List.md:a"])
def test_a_name_that_windows_cannot_hold_is_refused(linked, name):
    before = linked.contents()
    assert linked.json("mv", "Idea.md", name)["error"]["code"] == "bad-name"
    assert linked.contents() == before


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("C:\\Notes\\Café", "C:\\Notes\\Café"),
        ("C:\\Ana's R&D (old)", '"C:\\Ana\'s R&D (old)"'),
        ("a,b", '"a,b"'),
        ("C:\\My Notes\\", '"C:\\My Notes\\\\"'),
        ("Ana's $HOME", "'Ana''s $HOME'"),
    ],
)
def test_a_suggested_command_is_quoted_for_the_shells_of_windows(monkeypatch, word, quoted):
    monkeypatch.setattr(quoting, "sys", SimpleNamespace(platform="win32"))
    assert quoting.command_line(["vault", word]) == f"vault {quoted}"


def test_the_systems_own_files_keep_no_folder_alive(empty):
    for name in ("a.md", ".DS_Store", "Thumbs.db", "Desktop.ini", "sub/.DS_Store"):
        empty.write(f"Old/{name}", "x")
    (empty.root / "Old/Desktop.ini").chmod(0o444)
    empty.write("Kept/.mine", "x")
    empty.write("Kept/.DS_Store", "x")
    assert "left behind" not in empty.run("mv", "Old", "New").stdout
    assert "left behind: Kept/.mine." in empty.run("mv", "Kept", "Moved").stdout
    kept = {"Kept", "Kept/.mine", "Kept/.DS_Store"}
    assert empty.contents().keys() == {"New", "New/a.md", "New/sub", "Moved", *kept}
    empty.run("undo")
    empty.write("New/Thumbs.db", "x")
    empty.run("undo")
    assert empty.contents().keys() == {"Old", "Old/a.md", "Old/sub", *kept}


def test_a_note_marked_read_only_after_a_crash_blocks_no_recovery(linked, monkeypatch):
    (linked.root / "Idea.md").chmod(0o444)
    before = linked.contents()
    with monkeypatch.context() as crash:
        crash.setattr("contextos_vault.storage.journal.Journal.finish", lambda *_: None)
        crash.setattr("contextos_vault.storage.journal.Journal.prune", lambda *_: None)
        linked.run("mv", "Idea.md", "Plan.md")
    (linked.root / "List.md").chmod(0o444)
    assert "rolled back" in linked.run("status").stderr
    assert linked.contents() == before
    assert {(linked.root / n).stat().st_mode & 0o222 for n in ("Idea.md", "List.md")} == {0}


@on_windows
@pytest.mark.parametrize("sharing", [SHARE_NOTHING, SHARE_READING])
@pytest.mark.parametrize("held", ["Idea.md", "List.md"])
@pytest.mark.parametrize("target", ["Plan.md", "IDEA.md"])
def test_a_note_that_stays_open_is_named_and_nothing_is_half_done(
    linked, impatient, sharing, held, target
):
    (linked.root / "Idea.md").chmod(0o444)
    before = linked.contents()
    with held_open(linked.root / held, sharing):
        error = linked.json("mv", "Idea.md", target)["error"]
        assert (error["code"], error["message"].split()[0]) == ("file-in-use", held)
        assert not Store(linked.root).journal.pending()
    assert linked.contents() == before
    assert not (linked.root / "Idea.md").stat().st_mode & 0o222


@on_windows
def test_an_undo_names_a_note_that_stays_open(linked, impatient):
    linked.run("mv", "Idea.md", "Plan.md")
    with held_open(linked.root / "Plan.md", SHARE_NOTHING):
        assert "Plan.md is open in another program" in linked.run("undo").stderr
    assert linked.run("undo").exit_code == 0


@on_windows
@pytest.mark.parametrize("sharing", [SHARE_NOTHING, SHARE_READING])
def test_a_note_that_is_open_for_a_moment_is_waited_for(linked, monkeypatch, sharing):
    holder = held_open(linked.root / LOG, sharing)
    holder.__enter__()
    pauses = []

    def release(seconds):
        pauses.append(seconds)
        holder.__exit__(None, None, None)

    monkeypatch.setattr(in_use, "time", SimpleNamespace(sleep=release))
    assert linked.run("log", "sales", "A line").exit_code == 0
    assert (len(pauses), "A line" in linked.read(LOG)) == (1, True)


@on_windows
def test_lines_from_a_private_note_stay_withheld_while_it_is_open(folder, impatient):
    folder.write("Secret.md", "---\nprivate: true\n---\n- Zebra is leaving\n")
    folder.append(CONTEXT, "- Zebra is leaving (source: [[Secret]])\n")
    with held_open(folder.root / "Secret.md", SHARE_NOTHING):
        shown = folder.run("context", "--domain", "sales").stdout
    assert ("Do we hire" in shown, "Zebra" in shown) == (True, False)


def test_an_edit_that_keeps_size_and_time_changes_the_signature(empty, monkeypatch):
    def signature():
        time.sleep(0.03)  # longer than a tick of the disk's clock
        return signatures.file_signatures(empty.root, [path, "gone.md"])[path]

    for tick in ("FINE_TICK", "_COARSE_TICK"):
        monkeypatch.setattr(signatures, tick, 0)
    path = empty.write("Café/😀 a.md", "one")
    file, first = empty.root / path, signature()
    assert first == signature() != signatures.NO_SIGNATURE
    status = file.stat()
    with file.open("r+b") as stream:
        stream.write(b"two")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert signature() not in (first, signatures.NO_SIGNATURE)
