"""Change files on disk. No other module does, and each call is durable when it returns."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from contextos_vault.storage.in_use import when_free
from contextos_vault.storage.paths import is_clutter


def write(
    file: Path,
    data: bytes,
    like: Path | None = None,
    mode: int | None = None,
    mtime: int | None = None,
) -> None:
    """Write a file that nothing reads yet.

    It gets the permissions, owner, extended attributes and creation time of `like`, as far as the
    system allows. Without that file it gets `mode`. `mtime` is in nanoseconds, and is now if None.
    """
    original = like if like and like.exists() else None
    with _create_like(original, file) if original else file.open("wb") as stream:
        if original:
            _copy_permissions(original, file)
        elif mode is not None:
            file.chmod(mode)
        stream.write(data)
        stream.flush()
        _sync(stream.fileno())
    if mtime is not None:
        with suppress(OSError):
            os.utime(file, ns=(file.stat().st_atime_ns, mtime))


def append(file: Path, data: bytes) -> None:
    """Append to a file of counts, without syncing. Two processes do not mix short lines."""
    with file.open("ab", buffering=0) as stream:
        stream.write(data)


def rename(source: Path, target: Path) -> None:
    """Move a file over `target` in one step."""
    with _without_read_only_mark(target):
        when_free(target, lambda: source.replace(target))
    _sync_folder(target.parent)


def move(source: Path, target: Path) -> None:
    """Give a file or folder a name that no other has, in one step."""
    when_free(source, lambda: source.rename(target))
    _sync_folder(target.parent)


def remove(file: Path) -> None:
    """Remove a file, if it exists."""
    if os.path.lexists(file):
        with _without_read_only_mark(file):
            when_free(file, file.unlink)
        _sync_folder(file.parent)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Create a folder and its parents, unless it exists."""
    folder.mkdir(mode, parents=True, exist_ok=True)
    _sync_folder(folder.parent)


def remove_folder_if_empty(folder: Path) -> None:
    """Remove a folder that holds nothing but the system's clutter. Do nothing if that fails."""
    with suppress(OSError):
        entries = list(folder.iterdir())
        if all(is_clutter(entry.name) and entry.is_file() for entry in entries):
            for entry in entries:
                remove(entry)
            with _without_read_only_mark(folder):
                when_free(folder, folder.rmdir)


def remove_tree(folder: Path) -> None:
    """Remove a folder with all that is in it, as far as that is possible."""
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _without_read_only_mark(path: Path) -> Iterator[None]:
    """Let the block remove or replace what is marked read-only, which Windows would refuse."""
    if sys.platform != "win32" or not path.exists() or path.stat().st_mode & stat.S_IWRITE:
        yield
        return
    path.chmod(stat.S_IWRITE)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            path.chmod(stat.S_IREAD)
        raise


def _sync(descriptor: int) -> None:
    """Return once a file's data is on the drive."""
    if sys.platform == "darwin":
        import fcntl

        # On macOS, fsync leaves the data in the drive's cache. Network drives offer only fsync.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    # Windows and some network drives cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _copy_permissions(original: Path, file: Path) -> None:
    shutil.copymode(original, file)
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(file, original.stat().st_uid, original.stat().st_gid)


# Each system has its own calls for the rest of a file's metadata. A drive may not support them, and
# a note is still worth saving there, so their failures are ignored.
if sys.platform == "win32":

    def _create_like(original: Path, file: Path) -> BinaryIO:
        """Open an empty file with another's attributes, streams, access list and creation time.

        ReplaceFileW would keep these too, but it renames twice, and a crash in between leaves no
        file under the note's name.
        """
        import ctypes
        import msvcrt
        from ctypes.wintypes import DWORD, FILETIME, HANDLE

        kernel, security = ctypes.windll.kernel32, ctypes.windll.advapi32
        kernel.CopyFileW(str(original), str(file), False)
        file.touch()
        file.chmod(stat.S_IWRITE)
        stream = when_free(file, lambda: file.open("r+b"))  # "wb" would drop the alternate streams
        stream.truncate()

        created = FILETIME()
        with suppress(OSError), original.open("rb") as source:
            old, new = (HANDLE(msvcrt.get_osfhandle(s.fileno())) for s in (source, stream))
            if kernel.GetFileTime(old, ctypes.byref(created), None, None):
                kernel.SetFileTime(new, ctypes.byref(created), None, None)

        access_list = 4  # DACL_SECURITY_INFORMATION
        buffer = ctypes.create_string_buffer(2**17)  # an access list has at most 64 KB
        needed = ctypes.byref(DWORD())
        if security.GetFileSecurityW(str(original), access_list, buffer, len(buffer), needed):
            security.SetFileSecurityW(str(file), access_list, buffer)
        return stream

elif sys.platform == "darwin":

    def _create_like(original: Path, file: Path) -> BinaryIO:
        """Open an empty file with another's extended attributes, access list and creation time."""
        import ctypes

        stream = file.open("wb")
        with suppress(OSError), original.open("rb") as source:
            parts = 1 | 4  # COPYFILE_ACL | COPYFILE_XATTR
            ctypes.CDLL(None).fcopyfile(source.fileno(), stream.fileno(), None, parts)
            # macOS moves a file's creation back to any earlier modification time that it is given.
            created = original.stat().st_birthtime
            os.utime(file, (created, created))
            os.utime(file)
        return stream

else:

    def _create_like(original: Path, file: Path) -> BinaryIO:
        """Open an empty file with another's extended attributes, which include its access list."""
        stream = file.open("wb")
        if sys.platform == "linux":
            with suppress(OSError):
                for name in os.listxattr(original):
                    with suppress(OSError):  # only the administrator may set some of them
                        os.setxattr(file, name, os.getxattr(original, name))
        return stream
