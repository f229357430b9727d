"""Snapshots for a program that keeps running, without a look at every file for each.

Only the list of files and their cards are carried over. Settings and notes are read every time.
"""

import os
import stat
import threading
import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from contextos_vault.markdown.text import fold
from contextos_vault.storage.file_events import FileEvents, file_events_for
from contextos_vault.storage.reading import Listing, list_files
from contextos_vault.vault.snapshot import Snapshot

FEW_FILES = 500  # a look at them all takes a few milliseconds, and needs no events
RESCAN_SECONDS = 30.0
_REST = 100  # times as long as a rescan took, at the least, before the next


class LiveVault:
    """It follows no link out of the vault. One thread at a time may call it."""

    def __init__(self, root: Path, today: date | None) -> None:
        self._root, self._today = root, today
        self._last: Snapshot | None = None
        self._ears: FileEvents | None = None
        self._identity = (0, 0)
        self._is_in_doubt = threading.Event()
        self._closed = threading.Event()
        self._rescans: threading.Thread | None = None

    def snapshot(self) -> Snapshot:
        changed_paths = self._heard()
        last = self._last
        try:
            if (
                last
                and changed_paths is not None
                and not any(_is_news(last, path) for path in changed_paths)
            ):
                fresh = last.renewed(changed_paths, self._today)
            else:
                fresh = Snapshot.load(
                    self._root,
                    self._today,
                    confined=True,
                    earlier=last,
                    dirty_paths=changed_paths or (),
                )
        except BaseException:
            self.invalidate()  # what was heard is lost with the call
            raise
        self._last = fresh.without_loaded_notes()
        if not self._ears and len(fresh.index.paths) > FEW_FILES and self._listen():
            return self.snapshot()  # again, for what changed before it listened
        return fresh

    def invalidate(self) -> None:
        """Look at every file next time."""
        self._is_in_doubt.set()

    def close(self) -> None:
        self._closed.set()
        self._stop_listening()

    def _heard(self) -> set[str] | None:
        is_in_doubt = self._is_in_doubt.is_set()
        self._is_in_doubt.clear()
        with suppress(OSError):
            if self._ears and self._identity == _identity(self._root):
                changed_paths = self._ears.changed_paths()
                return None if is_in_doubt else changed_paths
        self._stop_listening()
        return None

    def _listen(self) -> bool:
        try:
            self._identity, self._ears = _identity(self._root), file_events_for(self._root)
        except OSError:
            return False
        self.invalidate()
        if not self._rescans:
            self._rescans = threading.Thread(target=self._rescan, daemon=True)
            self._rescans.start()
        return True

    def _stop_listening(self) -> None:
        if self._ears:
            self._ears.close()
        self._ears = None

    def _rescan(self) -> None:
        """For events that never come, as on a network drive."""
        pause = RESCAN_SECONDS
        while not self._closed.wait(pause):
            started = time.thread_time()
            with suppress(OSError):
                if self._last and _is_outdated(self._last):
                    self.invalidate()
            pause = max(RESCAN_SECONDS, _REST * (time.thread_time() - started))


def _is_news(last: Snapshot, path: str) -> bool:
    """Whether the list of files may have changed. A save's passing temporary file is no news."""
    try:
        is_file = stat.S_ISREG(os.lstat(f"{last.root}/{path}").st_mode)
    except OSError:
        return path in last.index.known or fold(path) in last.index.spellings
    return not path.startswith(".") and not (is_file and path in last.index.known)


def _is_outdated(last: Snapshot) -> bool:
    listed = Listing(last.index.paths, dict(last.unreadable_folders))
    return list_files(last.root, follow_links=False) != listed or last.metadata_cache.is_outdated()


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino
