"""An edit, a move and an undo keep what the system records about a file."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import LOG

from contextos_vault.storage import disk

LONG_AGO = 1_600_000_000 * 10**9


def set_label(file, label):
    if sys.platform == "win32":
        Path(f"{file}:label").write_text(label)
        if any(":" in other.name for other in file.parent.iterdir()):
            pytest.skip("this drive has no alternate streams")
    elif sys.platform == "darwin":
        subprocess.run(["xattr", "-w", "label", label, file], check=True)
    else:
        try:
            os.setxattr(file, "user.label", label.encode())
        except OSError:
            pytest.skip("this drive has no extended attributes")


def label_of(file):
    if sys.platform == "win32":
        return Path(f"{file}:label").read_text("utf-8")
    if sys.platform == "darwin":
        return subprocess.check_output(["xattr", "-p", "label", file], encoding="utf-8").strip()
    return os.getxattr(file, "user.label").decode()


def created(file):
    status = file.stat()
    return getattr(status, "st_birthtime", status.st_ctime)


def test_extended_attributes_survive_an_edit_a_move_and_their_undo(folder):
    note = folder.root / folder.write("Idea.md", "text\n")
    set_label(folder.root / LOG, "red")
    set_label(note, "blue")
    folder.run("log", "sales", "A line")
    folder.run("mv", "Idea.md", "Plan.md")
    assert "A line" in folder.read(LOG)
    assert (label_of(folder.root / LOG), label_of(folder.root / "Plan.md")) == ("red", "blue")
    folder.run("undo")
    folder.run("undo")
    assert (label_of(folder.root / LOG), label_of(note)) == ("red", "blue")


@pytest.mark.skipif(sys.platform == "linux", reason="Linux cannot set a creation time")
def test_the_creation_time_survives_an_edit(folder):
    before = created(folder.root / LOG)
    os.utime(folder.root / LOG, (before + 60, before + 60))
    if created(folder.root / LOG) != before:
        pytest.skip("this drive keeps no creation time")
    folder.run("log", "sales", "A line")
    assert "A line" in folder.read(LOG)
    assert created(folder.root / LOG) == pytest.approx(before, rel=0, abs=1e-5)


def test_a_move_keeps_the_modification_time_and_an_undo_restores_it(folder):
    note = folder.root / folder.write("Idea.md", "text\n")
    linking = folder.root / folder.write("List.md", "[[Idea]]\n")
    os.utime(note, ns=(LONG_AGO, LONG_AGO))
    os.utime(linking, ns=(LONG_AGO, LONG_AGO + 10**10))
    note.chmod(0o444)
    folder.run("mv", "Idea.md", "Plan.md")
    moved = (folder.root / "Plan.md").stat()
    assert (moved.st_mtime_ns, moved.st_mode & 0o777, note.exists()) == (LONG_AGO, 0o444, False)
    assert linking.stat().st_mtime_ns > LONG_AGO + 10**10
    folder.run("undo")
    assert (note.stat().st_mtime_ns, linking.stat().st_mtime_ns) == (LONG_AGO, LONG_AGO + 10**10)


def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch):
    asked = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda descriptor, what: asked.append(what))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    disk.write(tmp_path / "a", b"text")
    assert asked == [51]
