"""Keep computed values in the user's cache folder for the next command.

A value is given back only to the very code that stored it, and only if it is whole.
"""

import hashlib
import marshal
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from contextos_vault.storage import disk
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.storage.user_files import read_cache_file, write_cache_file


def vault_key(root: Path) -> str:
    """Return the name under which a vault's caches and undo history are kept."""
    return hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:16]


def load_cached(root: Path, name: str, cache_key: str) -> Any:
    """Return the value saved for a folder under a name, or None if there is none.

    `cache_key` stands for all else that the value depends on. It must be the same as when it was
    saved.
    """
    data = memoryview(read_cache_file(_file_name(root, name)) or b"")
    return marshal.loads(data[32:]) if data[:32] == _checksum(cache_key, data[32:]) else None


def save_cached(root: Path, name: str, cache_key: str, value: Any) -> None:
    """Save a value made of plain tuples, lists, sets, dicts, strings and numbers."""
    data = marshal.dumps(value)
    write_cache_file(_file_name(root, name), _checksum(cache_key, data) + data)


def discard_all(root: Path) -> int:
    """Remove all that is kept for a vault or a repository, and return the number of files."""
    files = list(cache_folder().glob(_file_name(root, "*")))
    for file in files:
        disk.remove(file)
    return len(files)


@cache
def code_version() -> str:
    """Return a digest that changes with this package, or the packages installed beside it."""
    parts: list[object] = [sys.version, *_source_files(str(Path(__file__).parents[1]))]
    if (parser := find_spec("markdown_it")) and parser.origin:
        parts.append(Path(parser.origin).parents[1].stat().st_mtime_ns)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _source_files(folder: str) -> Iterator[tuple[str, int, int]]:
    """Yield the name, size and modification time of each of the package's files."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if not entry.is_dir():
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
            elif entry.name not in ("__pycache__", "bundled"):
                yield from _source_files(entry.path)


def _file_name(root: Path, name: str) -> str:
    return f"notes/{vault_key(root)}-{name}"


def _checksum(cache_key: str, data: bytes | memoryview) -> bytes:
    return hashlib.sha256(ascii((code_version(), cache_key, zlib.crc32(data))).encode()).digest()
