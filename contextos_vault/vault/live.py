"""Keep snapshots fresh in a long-running server, without looking at every file for each call.

Only the list of files and their metadata are carried over. Settings and notes are read every time.
"""

import os
import stat
import threading
import time
from contextlib import ExitStack, suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from contextos_vault.markdown.text import fold
from contextos_vault.storage.reading import Listing, list_files
from contextos_vault.vault.access import files_behind_links
from contextos_vault.vault.snapshot import Snapshot

if TYPE_CHECKING:
    from contextos_vault.storage.file_events import EventQueue

_EVENT_SECONDS = 0.002  # lets the listener's threads hand over a save made just before a call
FEW_FILES = 500  # a look at them all takes a few milliseconds, and needs no events
RESCAN_SECONDS = 30.0
_REST = 100  # times as long as a rescan took, at the least, before the next


class LiveVault:
    """Gives fresh snapshots of a vault, using file events to avoid looking at every file.

    It follows no link out of the vault. Several threads may call it. An event arrives some
    milliseconds after its save.
    """

    def __init__(self, root: Path, today: date | None) -> None:
        self._root, self._today = root, today
        self._lock = threading.Lock()
        self._last: Snapshot | None = None
        self._events: EventQueue | None = None
        self._listener = ExitStack()
        self._identity = (0, 0)  # of the folder that is watched
        self._needs_full_scan = threading.Event()
        self._closed = threading.Event()
        self._rescans: threading.Thread | None = None

    def snapshot(self) -> Snapshot:
        """Return the vault as it is now."""
        with self._lock:
            return self._snapshot()

    def _snapshot(self) -> Snapshot:
        changed, last = self._changed_paths(), self._last
        try:
            if last and changed is not None and not any(_alters_listing(last, p) for p in changed):
                fresh = last.refreshed(changed, self._today)
            else:
                fresh = Snapshot.load(
                    self._root, self._today, confined=True, earlier=last, dirty_paths=changed or ()
                )
        except BaseException:
            self.invalidate()  # the events that were taken are lost with this call
            raise
        self._last = fresh.without_loaded_notes()
        if not self._events and len(fresh.index.paths) > FEW_FILES and self._listen():
            return self._snapshot()  # again, for what changed before it listened
        return fresh

    def invalidate(self) -> None:
        """Make the next snapshot look at every file."""
        self._needs_full_scan.set()

    def close(self) -> None:
        """Stop listening for events, and stop the rescans."""
        self._closed.set()
        with self._lock:
            self._stop_listening()

    def _changed_paths(self) -> set[str] | None:
        """Return the paths that changed since the last call, or None if that is not known."""
        needs_full_scan = self._needs_full_scan.is_set()
        self._needs_full_scan.clear()
        with suppress(OSError):
            if self._events and self._identity == _identity(self._root):
                time.sleep(_EVENT_SECONDS)
                changed = self._events.drain()
                return None if needs_full_scan else changed
        self._stop_listening()
        return None

    def _listen(self) -> bool:
        """Start listening for file events, and return whether the system gives any."""
        from contextos_vault.storage.file_events import listening  # watchdog is slow to import

        try:
            self._identity = _identity(self._root)
            self._events = self._listener.enter_context(listening(self._root, may_poll=False))
        except OSError:
            return False
        self.invalidate()
        if not self._rescans:
            self._rescans = threading.Thread(target=self._rescan, daemon=True)
            self._rescans.start()
        return True

    def _stop_listening(self) -> None:
        self._listener.close()
        self._events = None

    def _rescan(self) -> None:
        """Look at every file now and then, since a network drive may send no events."""
        pause = RESCAN_SECONDS
        while not self._closed.wait(pause):
            started = time.thread_time()
            with suppress(OSError):
                if self._last and _is_outdated(self._last):
                    self.invalidate()
            pause = max(RESCAN_SECONDS, _REST * (time.thread_time() - started))


def _alters_listing(last: Snapshot, path: str) -> bool:
    """Return whether an event means that a file came or went, and not just a temporary one."""
    try:
        is_file = stat.S_ISREG(os.lstat(f"{last.root}/{path}").st_mode)
    except OSError:
        return path in last.index.known or fold(path) in last.index.spellings
    return not path.startswith(".") and not (is_file and path in last.index.known)


def _is_outdated(last: Snapshot) -> bool:
    listed = Listing(last.index.paths, dict(last.unreadable_folders))
    if list_files(last.root, follow_links=False) != listed or last.metadata_cache.is_outdated():
        return True
    return sorted([*listed.files, *files_behind_links(last)]) != list_files(last.root).files


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino
