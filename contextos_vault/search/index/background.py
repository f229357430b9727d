"""Bring the index and its vectors up to date in the background, while a server runs.

The work is done by a child process of low priority. Unlike a thread, it cannot hold up the server's
calls by taking the interpreter, and it can be stopped at any moment.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

_START_SECONDS = 3  # the wait lets a server's first answers have the cores
_RETRY_SECONDS = 300  # from the start of a child that failed
_START = (
    "import pathlib, sys; root, confined, *sys.path[:] = sys.argv[1:]; "
    "from contextos_vault.search.index.background_child import main; "
    "main(pathlib.Path(root), confined=bool(confined))"
)
_by_root: dict[Path, "BackgroundIndexer"] = {}


class BackgroundIndexer:
    """Starts a child process whenever a vault's index has much to catch up on.

    It is a context manager. Within it, the searches of this process find it by `indexer_for`.
    """

    def __init__(self, root: Path, *, for_assistant: bool = False) -> None:
        self.for_assistant = for_assistant  # who has no shell, and reads no link out of the vault
        self.reported: set[str] = set()  # the problems that the assistant has been told of
        self._root = root
        self._child: subprocess.Popen[bytes] | None = None
        self._retry_at = 0.0
        self._is_closed = False
        self._lock = threading.Lock()  # guards the three attributes above
        self._timer = threading.Timer(_START_SECONDS, self._start_if_model_is_ready)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        _by_root[self._root] = self
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        _by_root.pop(self._root, None)
        self._timer.cancel()
        with self._lock:
            self._is_closed = True
            self._end_child()

    def start(self) -> bool:
        """Start a child unless one runs, and return whether one runs now.

        None is started soon after one that failed.
        """
        with self._lock:
            status = self._child.poll() if self._child else 0
            if status is None:
                return True
            if self._is_closed or (status and time.monotonic() < self._retry_at):
                return False
            self._end_child()
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            with suppress(OSError):
                self._child = _start_child(self._root, confined=self.for_assistant)
            return self._child is not None

    def _start_if_model_is_ready(self) -> None:
        from contextos_vault.config import load_config
        from contextos_vault.errors import VaultError
        from contextos_vault.models.embeddings.loading import has_embedder

        with suppress(VaultError):  # a search says what is wrong
            if has_embedder(load_config()):
                self.start()

    def _end_child(self) -> None:
        if self._child:
            self._child.kill()  # SQLite rolls back a batch that was half written
            self._child.communicate()
            self._child = None


def indexer_for(root: Path) -> BackgroundIndexer | None:
    """Return the vault's background indexer, if this process is a server."""
    return _by_root.get(root)


def _start_child(root: Path, *, confined: bool) -> "subprocess.Popen[bytes]":
    # -P: the working folder may be the vault, and no file in a vault may be run.
    command = [sys.executable, "-P", "-X", "utf8", "-c", _START]
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        [*command, str(root), "confined" if confined else "", *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,  # the server's own carries the protocol
        stderr=None if os.environ.get("CONTEXTOS_DEBUG") else subprocess.DEVNULL,
        creationflags=flags,
    )
