"""Which paths in a vault were touched since it was last asked."""

import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol


class Ears(Protocol):
    def heard(self) -> set[str] | None:
        """None when that is not known. Raises OSError when it never will be."""

    def close(self) -> None: ...


def ears_for(root: Path) -> Ears:
    """Raises OSError if the system gives no events."""
    return KernelEars(root) if sys.platform == "linux" else WatchdogEars(root)


class KernelEars:
    """Linux queues an event before the save returns, so a look at the queue misses none."""

    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify

        self._root, self._queue = root, INotify()
        self._folders: dict[int, str] = {}
        try:
            self._watch()
        except OSError:
            self.close()
            raise

    def heard(self) -> set[str] | None:
        from inotify_simple import flags

        paths: set[str] = set()
        is_sure = True
        while events := self._queue.read(timeout=0):
            for event in events:
                if event.name.startswith(".") and not event.name.endswith(".icloud"):
                    continue
                is_of_a_file = event.name and not event.mask & flags.ISDIR
                if is_of_a_file and event.wd in self._folders and event.name[0] != ".":
                    paths.add(self._folders[event.wd] + event.name)
                else:  # a folder changed, or the queue ran over
                    is_sure = False
        if not is_sure:
            self._folders = {}
            self._watch()
        return paths if is_sure else None

    def close(self) -> None:
        self._queue.close()

    def _watch(self) -> None:
        """A folder is watched before it is listed, so none that is made meanwhile slips by."""
        from inotify_simple import flags, masks

        wanted = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
        wanted |= masks.MOVE | flags.MOVE_SELF | flags.DELETE_SELF
        pending = [""]
        while pending:
            folder = pending.pop()
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                self._folders[self._queue.add_watch(self._root / folder, wanted)] = folder
                with os.scandir(self._root / folder) as entries:
                    inner = (e.name for e in entries if e.is_dir(follow_symlinks=False))
                    pending += (f"{folder}{name}/" for name in inner if name[0] != ".")


class WatchdogEars:
    """Its events come through a thread, a few milliseconds after the save."""

    def __init__(self, root: Path) -> None:
        from contextos_vault.storage.file_events import listening

        self._stack = ExitStack()
        self._inbox = self._stack.enter_context(listening(root, may_poll=False))

    def heard(self) -> set[str] | None:
        return self._inbox.drain()

    def close(self) -> None:
        self._stack.close()
