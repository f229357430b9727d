"""Write the user's files outside a vault: our config and cache, and other programs' configs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from contextos_vault.errors import RefusedError
from contextos_vault.storage import disk
from contextos_vault.storage.user_dirs import cache_folder, config_folder

_LOCK_SECONDS = 60


@dataclass(frozen=True)
class Replacement:
    """Holds a change to another program's file. None stands for no file."""

    file: Path
    before: bytes | None
    after: bytes | None
    backed_up: bool = True


def replace_file(file: Path, data: bytes) -> None:
    """Write a file whole or not at all, readable by this user only."""
    disk.make_folder(file.parent, mode=0o700)
    staged = file.with_name(f".{os.urandom(16).hex()}.tmp")
    try:
        disk.write(staged, data, mode=0o600)
        disk.rename(staged, file)
    finally:
        disk.remove(staged)


def read_cache_file(name: str) -> bytes | None:
    """Return a file of the cache folder, or None if it cannot be read."""
    with suppress(OSError):
        return (cache_folder() / name).read_bytes()
    return None


def write_cache_file(name: str, data: bytes) -> None:
    """Write a file in the cache folder. A failure is ignored, since it only costs time."""
    with suppress(OSError):
        replace_file(cache_folder() / name, data)


def remove_cache_file(name: str) -> None:
    """Remove a file of the cache folder."""
    disk.remove(cache_folder() / name)


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Keep other processes from changing `file` between our reading and our writing."""
    from filelock import FileLock

    disk.make_folder(file.parent, mode=0o700)
    with FileLock(file.with_name(f"{file.name}.lock"), timeout=_LOCK_SECONDS):
        yield


def replace_all(replacements: Sequence[Replacement]) -> list[Path]:
    """Make all the replacements or none, and return the backups.

    Each is made only if its file is still as it was read.
    """
    backups: dict[Path, Path] = {}
    done: list[Replacement] = []
    with locked(config_folder() / "clients"):
        for replacement in replacements:
            _require_unchanged(replacement.file, replacement.before)
        try:
            for replacement in replacements:
                if replacement.backed_up and replacement.before is not None:
                    backups[replacement.file] = _backup_name(replacement.file)
                    disk.write(backups[replacement.file], replacement.before, like=replacement.file)
                _swap(replacement.file, replacement.before, replacement.after)
                done.append(replacement)
        except BaseException as error:
            stuck = [
                replacement.file for replacement in reversed(done) if not _restore(replacement)
            ]
            for file in backups.keys() - stuck:
                disk.remove(backups[file])
            if not isinstance(error, OSError | RefusedError):
                raise
            failed = replacements[len(done)].file
            raise _write_error(failed, error, stuck) from None
    return list(backups.values())


def _backup_name(file: Path) -> Path:
    names = (file.with_name(f"{file.name}.contextos-backup-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _swap(file: Path, before: bytes | None, after: bytes | None) -> None:
    """Replace or remove a file, provided that it still holds `before`."""
    target = Path(os.path.realpath(file))  # so that a link stays a link
    if after is None:
        _require_unchanged(file, before)
        disk.remove(file)
        disk.remove_folder_if_empty(file.parent)
        return
    disk.make_folder(target.parent)
    staged = target.with_name(f".{os.urandom(16).hex()}.tmp")
    try:
        disk.write(staged, after, like=target, mode=0o600)
        _require_unchanged(file, before)
        disk.rename(staged, target)
    finally:
        disk.remove(staged)


def _restore(replacement: Replacement) -> bool:
    """Take a replacement back, and return whether that worked."""
    with suppress(OSError, RefusedError):
        _swap(replacement.file, replacement.after, replacement.before)
        return True
    return False


def _require_unchanged(file: Path, expected: bytes | None) -> None:
    if (file.read_bytes() if file.exists() else None) != expected:
        message = "Nothing was written. Quit the program that uses it, then try again."
        raise RefusedError("edit-conflict", f"{file} changed after it was read. {message}")
    if expected is not None and not os.access(file, os.W_OK):
        message = "Nothing was written. Allow writing to it, then try again."
        raise RefusedError("client-unwritable", f"{file} is read-only. {message}")


def _write_error(file: Path, error: OSError | RefusedError, stuck: list[Path]) -> RefusedError:
    if isinstance(error, RefusedError) and not stuck:
        return error
    cause = error.strerror if isinstance(error, OSError) else "it changed after it was read"
    state = f"Only {', '.join(map(str, stuck))} changed" if stuck else "No file was changed"
    message = f"{file} cannot be written ({cause}). {state}. Check its folder, then try again."
    return RefusedError("client-unwritable", message)
