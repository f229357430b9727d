"""The server's view of the vault, when events are late, lost or not to be had."""

import errno
import os
import shutil
import time
from contextlib import closing

import pytest

from contextos_vault.errors import VaultError
from contextos_vault.storage import file_events
from contextos_vault.vault import live
from contextos_vault.vault.cache import digest_of

DEADLINE = 30


@pytest.fixture
def vault(empty, monkeypatch):
    monkeypatch.setattr(live, "FEW_FILES", 0)
    empty.write("Notes/a.md", "one")
    with closing(live.LiveVault(empty.root, None)) as watching:
        yield watching


def digests(vault):
    return {path: card.digest for path, card in vault.snapshot().metadata.items()}


def comes_to_show(vault, texts):
    wanted, end = {p: digest_of(text) for p, text in texts.items()}, time.monotonic() + DEADLINE
    while digests(vault) != wanted and time.monotonic() < end:
        time.sleep(0.02)
    return digests(vault) == wanted


def test_watchdog_tells_of_saves_and_of_folders(empty, vault, monkeypatch):
    monkeypatch.setattr(live, "RESCAN_SECONDS", 10 * DEADLINE)
    digests(vault)
    empty.write("Notes/a.md", "two")
    assert comes_to_show(vault, {"Notes/a.md": "two"})
    (empty.root / "Notes").rename(empty.root / "Other")
    assert comes_to_show(vault, {"Other/a.md": "two"})
    (empty.root / "Other").rename(empty.root.parent / "Gone")
    assert comes_to_show(vault, {})


def test_a_missed_event_is_made_up_for(empty, vault, monkeypatch, tmp_path):
    monkeypatch.setattr(live, "RESCAN_SECONDS", 0.05)
    os.link(empty.root / "Notes/a.md", tmp_path / "elsewhere")
    digests(vault)
    (tmp_path / "elsewhere").write_text("two")  # no event in the vault tells of this
    assert comes_to_show(vault, {"Notes/a.md": "two"})


def test_a_note_made_private_unheard_is_not_shown(empty, vault, tmp_path):
    os.link(empty.root / "Notes/a.md", tmp_path / "elsewhere")
    digests(vault)
    (tmp_path / "elsewhere").write_text("---\nprivate: true\n---\none")
    assert vault.snapshot().note("Notes/a.md") is None


def test_without_events_every_call_looks_at_every_file(empty, vault, monkeypatch):
    def refuse(root, may_poll):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(file_events, "listening", refuse)
    digests(vault)
    empty.write("b.md", "new")
    assert digests(vault) == {"Notes/a.md": digest_of("one"), "b.md": digest_of("new")}


def test_a_vault_restored_whole_is_watched_again(empty, vault):
    digests(vault)
    shutil.copytree(empty.root, empty.root.with_name("backup"))
    empty.root.rename(empty.root.with_name("old"))
    empty.root.with_name("backup").rename(empty.root)
    for text in ("two", "six"):
        empty.write("Notes/a.md", text)
        assert comes_to_show(vault, {"Notes/a.md": text})


def test_a_save_during_bad_settings_is_not_lost(empty, vault, await_events):
    empty.write("z_contextos/contextos.yaml", "")
    digests(vault)
    empty.write("z_contextos/contextos.yaml", "budget: [")
    empty.write("Notes/a.md", "two")
    await_events(empty)
    with pytest.raises(VaultError):
        vault.snapshot()
    empty.write("z_contextos/contextos.yaml", "")
    assert digests(vault) == {"Notes/a.md": digest_of("two")}
