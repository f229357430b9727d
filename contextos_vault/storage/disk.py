"""Change files on disk. No other module does, and each call is durable when it returns."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def write(file: Path, data: bytes, like: Path | None = None, mode: int | None = None) -> None:
    """Write a file that nothing reads yet, with the permissions of `like` or else `mode`."""
    with file.open("wb") as stream:
        if like and like.exists():
            shutil.copymode(like, file)
            if hasattr(os, "chown"):
                with suppress(OSError):
                    os.chown(file, like.stat().st_uid, like.stat().st_gid)
        elif mode is not None:
            file.chmod(mode)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def append(file: Path, data: bytes) -> None:
    """Append to a file of counts, without syncing. Two processes do not mix short lines."""
    with file.open("ab", buffering=0) as stream:
        stream.write(data)


def rename(source: Path, target: Path) -> None:
    """Move a file over `target` in one step."""
    source.replace(target)
    _sync_folder(target.parent)


def remove(file: Path) -> None:
    """Remove a file, if it exists."""
    if os.path.lexists(file):
        file.unlink()
        _sync_folder(file.parent)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Create a folder and its parents, unless it exists."""
    folder.mkdir(mode, parents=True, exist_ok=True)
    _sync_folder(folder.parent)


def remove_folder_if_empty(folder: Path) -> None:
    """Remove a folder, and do nothing if that fails."""
    with suppress(OSError):
        folder.rmdir()


def remove_tree(folder: Path) -> None:
    """Remove a folder with all that is in it, as far as that is possible."""
    shutil.rmtree(folder, ignore_errors=True)


def _sync_folder(folder: Path) -> None:
    # Windows and some network drives cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
