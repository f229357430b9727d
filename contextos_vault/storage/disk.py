"""The only calls in the package that change anything on disk. Each is durable on return."""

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
    """For counts that may be lost, so not synced. Two processes do not mix short lines."""
    with file.open("ab", buffering=0) as stream:
        stream.write(data)


def rename(source: Path, target: Path) -> None:
    source.replace(target)
    _sync_folder(target.parent)


def remove(file: Path) -> None:
    if os.path.lexists(file):
        file.unlink()
        _sync_folder(file.parent)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    folder.mkdir(mode, parents=True, exist_ok=True)
    _sync_folder(folder.parent)


def remove_folder_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _sync_folder(folder: Path) -> None:
    # Windows and some network drives cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
