"""A file, a folder or a zip, seen alike as files that can only be read."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from contextos_vault.errors import InputError

# zipfile raises RuntimeError for a password or a compression that it lacks.
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)

_HEAD_BYTES = 65_536
_OTHER_ARCHIVES = (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ")
_UTF8_FLAG = 0x800


@dataclass(frozen=True)
class Member:
    name: str  # within the export, with `/`
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # None inside a zip

    def head(self) -> bytes:
        """Enough of its start to tell the format by. Empty if it cannot be opened.

        It is not kept: an export can hold a hundred thousand files.
        """
        try:
            with self.open() as stream:
                return stream.read(_HEAD_BYTES)
        except READ_ERRORS:
            return b""


@dataclass(frozen=True)
class Export:
    path: Path
    members: tuple[Member, ...]  # sorted by name
    unreached: int = 0  # links, files in the cloud only, and folders that may not be listed


@contextmanager
def opened(path: Path) -> Iterator[Export]:
    """A .docx is a zip too, and is left as one file."""
    if path.is_dir():
        yield _in_folder(path)
    elif not path.is_file():
        what = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError("source-unreadable", f"{path.name} {what}. Check the path.")
    elif (single := _on_disk(path, path.name)).head().startswith(b"PK\x03\x04"):
        with _archive(path) as archive:
            is_document = "[Content_Types].xml" in archive.namelist()
            yield Export(path, (single,) if is_document else _in_zip(archive))
    elif single.head().startswith(_OTHER_ARCHIVES):
        message = f"{path.name} is packed, but not as a zip. Unpack it, and use what is inside."
        raise InputError("source-unreadable", message)
    else:
        yield Export(path, (single,))


def _archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, UnicodeDecodeError):
        message = f"{path.name} is a zip that is damaged or cut short. Download it again."
        raise InputError("source-unreadable", message) from None


def _on_disk(path: Path, name: str) -> Member:
    return Member(name, path.stat().st_size, lambda: path.open("rb"), path)


def _in_folder(root: Path) -> Export:
    """Links are not followed: one in a vault's folder could lead anywhere."""
    members: list[Member] = []
    unlisted: list[OSError] = []
    unreached = 0
    for folder, folders, files in os.walk(root, onerror=unlisted.append):
        unreached += sum(Path(folder, name).is_symlink() for name in folders)
        for path in (Path(folder, name) for name in files):
            name = path.relative_to(root).as_posix()
            if _is_clutter(name):
                unreached += name.endswith(".icloud")
            elif path.is_symlink() or not path.is_file():
                unreached += 1
            else:
                members.append(_on_disk(path, name))
    if unlisted and not members:
        raise unlisted[0]
    members.sort(key=lambda member: member.name)
    return Export(root, tuple(members), unreached + len(unlisted))


def _in_zip(archive: zipfile.ZipFile) -> tuple[Member, ...]:
    members = (
        Member(_true_name(entry), entry.file_size, partial(archive.open, entry))
        for entry in archive.infolist()
        if not entry.is_dir() and not _is_clutter(entry.filename)
    )
    return tuple(sorted(members, key=lambda member: member.name))


def _true_name(entry: zipfile.ZipInfo) -> str:
    """Slack writes UTF-8 names without saying so, and zipfile then reads them as cp437."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _is_clutter(name: str) -> bool:
    file = name.rpartition("/")[2]
    return name.startswith("__MACOSX/") or file.startswith((".", "~$")) or file == "Thumbs.db"
