"""Open a file, a folder or a zip alike, as a list of files that can only be read."""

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
from contextos_vault.storage.paths import is_clutter

# zipfile raises RuntimeError for a password or a compression that it lacks.
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)

_HEAD_BYTES = 65_536
# The first bytes of gzip, 7z, RAR and xz files.
_OTHER_ARCHIVES = (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ")
_UTF8_FLAG = 0x800


@dataclass(frozen=True)
class ExportFile:
    """Describes one file of an export, on disk or inside a zip."""

    name: str  # within the export, with `/`
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # None inside a zip

    def head(self) -> bytes:
        """Return enough of the file's start to tell its format, or nothing on failure.

        It is not cached: an export can hold a hundred thousand files.
        """
        try:
            with self.open() as stream:
                return stream.read(_HEAD_BYTES)
        except READ_ERRORS:
            return b""


@dataclass(frozen=True)
class Export:
    """Holds the files of an export, and a count of those that are out of reach."""

    path: Path
    members: tuple[ExportFile, ...]  # sorted by name
    unreachable_count: int = 0  # links, files in the cloud only, and folders that may not be listed


@contextmanager
def open_export(path: Path) -> Iterator[Export]:
    """Open a file, folder or zip as an export. A .docx is a zip too, but stays one file."""
    if path.is_dir():
        yield _folder_export(path)
    elif not path.is_file():
        what = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError("source-unreadable", f"{path.name} {what}. Check the path.")
    elif (single := _file_on_disk(path, path.name)).head().startswith(b"PK\x03\x04"):  # a zip
        with _open_zip(path) as archive:
            is_document = "[Content_Types].xml" in archive.namelist()
            yield Export(path, (single,) if is_document else _files_in_zip(archive))
    elif single.head().startswith(_OTHER_ARCHIVES):
        message = f"{path.name} is packed, but not as a zip. Unpack it, and use what is inside."
        raise InputError("source-unreadable", message)
    else:
        yield Export(path, (single,))


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, UnicodeDecodeError):
        message = f"{path.name} is a zip that is damaged or cut short. Download it again."
        raise InputError("source-unreadable", message) from None


def _file_on_disk(path: Path, name: str) -> ExportFile:
    return ExportFile(name, path.stat().st_size, lambda: path.open("rb"), path)


def _folder_export(root: Path) -> Export:
    """List the files under a folder. Links are not followed: they could lead anywhere."""
    members: list[ExportFile] = []
    unlisted: list[OSError] = []
    unreachable_count = 0
    for folder, folders, files in os.walk(root, onerror=unlisted.append):
        unreachable_count += sum(Path(folder, name).is_symlink() for name in folders)
        for path in (Path(folder, name) for name in files):
            name = path.relative_to(root).as_posix()
            if _is_clutter(name):
                if name.endswith(".icloud"):  # stands for a file that is in the cloud only
                    unreachable_count += 1
            elif path.is_symlink() or not path.is_file():
                unreachable_count += 1
            else:
                members.append(_file_on_disk(path, name))
    if unlisted and not members:
        raise unlisted[0]
    members.sort(key=lambda member: member.name)
    return Export(root, tuple(members), unreachable_count + len(unlisted))


def _files_in_zip(archive: zipfile.ZipFile) -> tuple[ExportFile, ...]:
    members = (
        ExportFile(_entry_name(entry), entry.file_size, partial(archive.open, entry))
        for entry in archive.infolist()
        if not entry.is_dir() and not _is_clutter(entry.filename)
    )
    return tuple(sorted(members, key=lambda member: member.name))


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """Return the name of a zip entry, decoded rightly and with `/` between folders.

    Slack writes UTF-8 names without saying so, and zipfile then reads them as cp437.
    """
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _is_clutter(name: str) -> bool:
    """Return whether a file is hidden, or was left by the system or by Office."""
    file = name.rpartition("/")[2]
    return name.startswith("__MACOSX/") or file.startswith((".", "~$")) or is_clutter(file)
