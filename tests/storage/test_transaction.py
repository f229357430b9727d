import errno
import itertools
import json
import os
import subprocess
import sys

import pytest
from platforms import posix_only, symlink

from contextos_vault.errors import InputError, RefusedError
from contextos_vault.storage import disk, journal
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.paths import legal_name
from contextos_vault.storage.transaction import Store

CHANGE = Change(
    "edit",
    (
        FileChange("a.md", b"a1", b"a2"),
        FileChange("new/deep/b.md", None, b"b2"),
        FileChange("c.md", b"c1", b"c2"),
        FileChange("d.md", b"d1", None),
    ),
)
OLD = {"a.md": b"a1", "c.md": b"c1", "d.md": b"d1"}
NEW = {"a.md": b"a2", "c.md": b"c2", "new": None, "new/deep": None, "new/deep/b.md": b"b2"}
STEPS = ("write", "rename", "remove", "make_folder", "remove_folder_if_empty", "remove_tree")
# Runs a statement, and dies without any clean-up on reaching the nth call that changes the disk.
CRASH = f"""
import os, sys
from pathlib import Path
from contextos_vault.storage import disk
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.transaction import Store
left = int(sys.argv[2])
def dying(step):
    def call(*args, **kwargs):
        global left
        if (left := left - 1) < 0:
            os._exit(9)
        step(*args, **kwargs)
    return call
for name in {STEPS}:
    setattr(disk, name, dying(getattr(disk, name)))
store = Store(Path(sys.argv[1]))
with store.locked():
    if sys.argv[3] == "commit":
        store.commit({CHANGE!r})
    elif sys.argv[3] == "undo":
        store.undo()
"""


@pytest.fixture
def store(empty):
    for path, data in OLD.items():
        empty.write(path, data)
    return Store(empty.root)


def commit(store, change=CHANGE):
    with store.locked():
        store.commit(change)


def crashes(store, step, job="commit"):
    command = [sys.executable, "-c", CRASH, str(store.root), str(step), job]
    status = subprocess.run(command, check=False).returncode
    assert status in (0, 9)
    return status == 9


def crash_midway(store, empty):
    for step in itertools.count():
        assert crashes(store, step)
        if empty.read("a.md") == "a2":
            return
        store.recover()


def test_commit_then_undo_restores_files_and_folders(store, empty):
    commit(store)
    assert empty.contents() == NEW
    store.undo()
    assert empty.contents() == OLD
    with pytest.raises(RefusedError, match="nothing to undo"):
        store.undo()


def test_undo_goes_further_back_each_time(store, empty):
    commit(store)
    commit(store, Change("again", (FileChange("a.md", b"a2", b"a3"),)))
    assert [store.undo()[0].summary for _ in range(2)] == ["again", "edit"]
    assert empty.contents() == OLD


def test_undo_never_discards_a_later_edit(store, empty):
    commit(store)
    empty.write("c.md", b"typed")
    with pytest.raises(RefusedError, match=r"c\.md"):
        store.undo()
    assert empty.contents() == NEW | {"c.md": b"typed"}


@pytest.mark.parametrize("path", ["c.md", "new/deep/b.md", "new/deep/.b.md.icloud"])
def test_a_file_that_changed_since_the_plan_stops_everything(store, empty, path):
    empty.write(path, b"typed")
    before = empty.contents()
    with pytest.raises(RefusedError, match="changed after"):
        commit(store)
    assert empty.contents() == before


def test_an_edit_made_during_the_commit_survives_it(store, empty, monkeypatch):
    rename = disk.rename

    def rename_while_typing(source, target):
        rename(source, target)
        if target.name == "a.md":
            empty.write("c.md", b"typed")

    monkeypatch.setattr(disk, "rename", rename_while_typing)
    with pytest.raises(RefusedError, match="changed after"):
        commit(store)
    assert empty.contents() == OLD | {"c.md": b"typed"}


def test_a_crash_at_any_step_leaves_all_old_or_all_new(store, empty):
    recovered = 0
    for step in itertools.count():
        if not crashes(store, step):
            break
        store.recover()
        recovered += len(store.notices)
        store.notices.clear()
        if empty.contents() == NEW:
            store.undo()
        assert empty.contents() == OLD
    assert recovered >= 6
    assert empty.contents() == NEW


def test_a_crash_at_any_step_of_recovery_is_recovered(store, empty):
    crash_midway(store, empty)
    assert (
        sum(
            1
            for _ in itertools.takewhile(lambda n: crashes(store, n, "recover"), itertools.count())
        )
        > 3
    )
    assert empty.contents() == OLD


def test_a_crash_at_any_step_of_an_undo_leaves_all_old_or_all_new(store, empty):
    def files():
        return {path: data for path, data in empty.contents().items() if data}

    commit(store)
    new = files()
    for step in itertools.count():
        crashed = crashes(store, step, "undo")
        store.recover()
        if files() != new:
            break
        assert crashed
    assert (step > 8, files()) == (True, OLD)


def test_recovery_keeps_what_a_person_typed_after_the_crash(store, empty):
    crash_midway(store, empty)
    empty.write("a.md", b"typed")
    store.recover()
    assert empty.contents() == OLD | {"a.md": b"typed"}
    assert "a.md" in store.notices[-1]


@pytest.mark.parametrize("room", range(10))
def test_a_full_disk_changes_nothing(store, empty, monkeypatch, room):
    write, calls = disk.write, itertools.count()

    def filling(file, data, *rest):
        if next(calls) < room:
            return write(file, data, *rest)
        write(file, data[:1], *rest)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(disk, "write", filling)
    with pytest.raises(RefusedError, match=r"No space left.*No file was modified"):
        commit(store)
    assert empty.contents() == OLD


@posix_only("permission bits")
def test_permissions_survive_and_a_read_only_note_is_respected(store, empty):
    (empty.root / "a.md").chmod(0o440)
    with pytest.raises(RefusedError, match="read-only"):
        commit(store)
    (empty.root / "a.md").chmod(0o640)
    commit(store)
    assert (empty.root / "a.md").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("path", ["../out.md", "/out.md", "link/out.md"])
def test_no_write_leaves_the_vault(store, empty, path):
    if path.startswith("link/"):
        symlink(empty.root / "link", empty.root.parent)
    with pytest.raises(RefusedError, match="outside the vault"):
        commit(store, Change("escape", (FileChange(path, None, b"x"),)))
    assert not (empty.root.parent / "out.md").exists()


def test_old_undo_copies_are_pruned_by_size(store, monkeypatch):
    monkeypatch.setattr(journal, "KEEP_BYTES", 1)
    commit(store)
    commit(store, Change("again", (FileChange("a.md", b"a2", b"a3"),)))
    assert [record.summary for record in store.journal.done()] == ["again"]


@pytest.mark.parametrize(
    ("is_moved", "days", "left"), [(True, 91, 0), (True, 89, 1), (False, 91, 1)]
)
def test_old_undo_copies_of_a_moved_vault_are_pruned(store, new_folder, is_moved, days, left):
    commit(store)
    then = store.journal.folder.stat().st_mtime - days * 86_400
    os.utime(store.journal.folder, (then, then))
    other = store.root.rename(new_folder() / "moved") if is_moved else new_folder()
    commit(Store(other), Change("later", (FileChange("e.md", None, b"e"),)))
    assert len(store.journal.done()) == left


def test_a_newer_history_is_refused(store):
    commit(store)
    (manifest,) = store.journal.folder.glob("*/done.json")
    manifest.write_text(json.dumps({"format": journal.FORMAT + 1}))
    with pytest.raises(InputError, match=r"undo history .* has format .* Upgrade"):
        store.undo()


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("1:1 Mira/Tomas", "1-1 Mira-Tomas"),
        ("Plan: [Q3] #2?", "Plan Q3 2"),
        ("../..", "Untitled"),
        ("NUL", "_NUL"),
        ("é" * 300, "é" * 75),
    ],
)
def test_legal_names(title, name):
    assert legal_name(title) == name


def test_a_damaged_undo_copy_is_never_restored_and_stops_no_later_change(store, empty):
    commit(store)
    (record,) = store.journal.folder.glob("0*")
    (record / "0.before").write_bytes(b"rot")
    with pytest.raises(InputError, match="damaged"):
        store.undo()
    (record / "done.json").write_bytes(b"rot")
    commit(store, Change("again", (FileChange("a.md", b"a2", b"a3"),)))
    store.undo()
    assert empty.contents() == NEW
