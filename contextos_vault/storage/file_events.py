"""Listen for changes to a vault's files. An event says only where to look, not what changed."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watchdog.events import (
    DirCreatedEvent,
    DirDeletedEvent,
    DirMovedEvent,
    FileCreatedEvent,
    FileDeletedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
from watchdog.observers.polling import PollingObserver

from contextos_vault.storage.change import BOOKKEEPING

QUIET_SECONDS = 0.08  # long enough for an editor to finish a save by rename
BURST_SECONDS = 0.4  # a burst that never pauses is still reported
POLL_SECONDS = 0.5

_WRITES: list[type[FileSystemEvent]] = [
    FileCreatedEvent,
    FileDeletedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    DirCreatedEvent,
    DirDeletedEvent,
    DirMovedEvent,
]
_TEMPORARY = re.compile(r"(?:~|\.(?:tmp|temp|swp|swx|part|crdownload|crswap)|___jb_\w+___)$", re.I)
# Obsidian's folder may have any name that begins with a dot.
_OBSIDIAN = re.compile(
    r"\.[^/]+/(?:app|daily-notes|templates|community-plugins"
    r"|plugins/(?:obsidian-tasks-plugin|periodic-notes|calendar|templater-obsidian)/data)\.json"
)


def is_relevant(path: str) -> bool:
    """Return False for temporary and hidden files that the toolkit never reads."""
    hidden = any(part.startswith(".") for part in path.removeprefix(BOOKKEEPING).split("/"))
    return bool(_OBSIDIAN.fullmatch(path)) or not (hidden or _TEMPORARY.search(path))


class EventQueue(FileSystemEventHandler):
    """Collects the paths that have had an event and have not yet been looked at."""

    def __init__(self, root: Path) -> None:
        self.notices: list[str] = []
        self._root = root
        self._paths: set[str] = set()
        self._lock = threading.Lock()
        self._has_paths = threading.Event()

    def on_any_event(self, event: FileSystemEvent) -> None:
        """Record an event's paths. watchdog calls this from its own thread."""
        files = (Path(os.fsdecode(raw)) for raw in (event.src_path, event.dest_path) if raw)
        inside = (p.relative_to(self._root) for p in files if p.is_relative_to(self._root))
        if paths := set(filter(is_relevant, map(Path.as_posix, inside))):
            with self._lock:
                self._paths |= paths
                self._has_paths.set()

    def take(self, timeout: float) -> set[str]:
        """Wait up to `timeout` seconds for a save or a burst of them, and return their paths."""
        taken: set[str] = set()
        if self._has_paths.wait(timeout):
            deadline = time.monotonic() + BURST_SECONDS
            taken = self.drain()
            while time.monotonic() < deadline and self._has_paths.wait(QUIET_SECONDS):
                taken |= self.drain()
        return taken

    def drain(self) -> set[str]:
        """Return the paths collected so far, and empty the queue."""
        with self._lock:
            paths, self._paths = self._paths, set()
            self._has_paths.clear()
        return paths


@contextmanager
def listening(root: Path, *, may_poll: bool = True) -> Iterator[EventQueue]:
    """Listen for a vault's file events. Without any, poll or else raise OSError."""
    queue = EventQueue(root)
    try:
        observer = _start(Observer(), root, queue)
    except OSError as error:
        if not may_poll:
            raise
        observer = _start(PollingObserver(timeout=POLL_SECONDS), root, queue)
        queue.notices.append(
            f"The system's file events are not available ({error.strerror or error}), "
            "so the vault is polled instead, which is slower."
        )
    try:
        yield queue
    finally:
        observer.stop()
        observer.join()


def _start(observer: BaseObserver, root: Path, queue: EventQueue) -> BaseObserver:
    try:
        observer.schedule(queue, str(root), recursive=True, event_filter=_WRITES)
        observer.start()
    except OSError:
        with suppress(OSError):
            observer.stop()
        raise
    return observer
