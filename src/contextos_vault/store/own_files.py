"""The user's config and cache folders, which lie outside every vault."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from contextos_vault.store import disk

_APPLICATION = "contextos-vault"
_LOCK_SECONDS = 60


def config_folder() -> Path:
    from platformdirs import user_config_path

    return _chosen("CONTEXTOS_CONFIG_DIR") or user_config_path(_APPLICATION, appauthor=False)


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return _chosen("CONTEXTOS_CACHE_DIR") or user_cache_path(_APPLICATION, appauthor=False)


def replace_file(file: Path, data: bytes) -> None:
    """Whole or not at all, and for this user's eyes only."""
    disk.make_folder(file.parent, mode=0o700)
    staged = file.with_name(f".{uuid4().hex}.tmp")
    try:
        disk.write(staged, data, mode=0o600)
        disk.rename(staged, file)
    finally:
        disk.remove(staged)


def cached(name: str) -> bytes | None:
    with suppress(OSError):
        return (cache_folder() / name).read_bytes()
    return None


def keep_cached(name: str, data: bytes) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError):
        replace_file(cache_folder() / name, data)


def forget_cached(name: str) -> None:
    disk.remove(cache_folder() / name)


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Keep other processes from changing `file` between our reading and our writing."""
    from filelock import FileLock

    disk.make_folder(file.parent, mode=0o700)
    with FileLock(file.with_name(f"{file.name}.lock"), timeout=_LOCK_SECONDS):
        yield


def _chosen(variable: str) -> Path | None:
    named = os.environ.get(variable)
    return Path(named).expanduser().absolute() if named else None
