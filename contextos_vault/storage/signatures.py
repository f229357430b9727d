"""Tell without reading a file whether it has changed."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

NO_SIGNATURE = 0  # matches no file, so the file is read
# A second save within one tick of the disk's clock would leave the same signature.
FINE_TICK, _COARSE_TICK = 50_000_000, 2_100_000_000  # nanoseconds

_ROUND_TIME = 10_000_000  # a change time that is a multiple of this betrays a coarse clock

# A file's change time in nanoseconds since 1970, its modification time, its size and its identity.
_Status = tuple[int, int, int, int]


def file_signatures(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Return a number for each file that differs after any change to it.

    It includes the change time, which a sync tool cannot restore as it does the size and the
    modification time. Take the signatures before reading, so that a save in between shows next
    time.
    """
    signatures = dict.fromkeys(paths, NO_SIGNATURE)
    status_of = _status_reader(root)
    now = time.time_ns()
    for path in signatures:
        if status := status_of(path):
            changed = status[0]
            if now - changed > (FINE_TICK if changed % _ROUND_TIME else _COARSE_TICK):
                signatures[path] = hash(status)
    return signatures


if sys.platform == "win32":
    import ctypes
    import struct
    from ctypes.wintypes import HANDLE, LPVOID, LPWSTR, ULONG, USHORT

    _YEAR_1970 = 116_444_736_000_000_000  # Windows counts tenths of a microsecond from 1601
    _NETWORK_DRIVE = 4  # DRIVE_REMOTE
    _IGNORE_CASE = 0x40  # OBJ_CASE_INSENSITIVE
    _LINK = 0x400  # FILE_ATTRIBUTE_REPARSE_POINT: the times may be those of the link itself
    _MAX_NAME_BYTES = 65_534
    # FILE_NETWORK_OPEN_INFORMATION, of which the access time and the allocated size are skipped.
    _INFORMATION = struct.Struct("q8xqq8xqI4x")

    class _UnicodeString(ctypes.Structure):
        _fields_ = (("length", USHORT), ("capacity", USHORT), ("text", ctypes.c_char_p))

    class _ObjectAttributes(ctypes.Structure):
        _fields_ = (
            ("length", ULONG),
            ("folder", HANDLE),
            ("name", ctypes.POINTER(_UnicodeString)),
            ("flags", ULONG),
            ("security", LPVOID),
            ("quality_of_service", LPVOID),
        )

    def _status_reader(root: Path) -> Callable[[str], _Status | None]:
        """Return a function that gives a file's status, or None if it has no change time.

        `os.stat` reports the creation time in its place. A folder's listing has it, but NTFS lets
        that copy fall behind, as after an edit through another hard link. So ask for each file.
        """
        if not _keeps_change_times(root):
            return lambda _: None
        query = ctypes.windll.ntdll.NtQueryFullAttributesFile
        name = _UnicodeString()
        size = ctypes.sizeof(_ObjectAttributes)
        request = ctypes.byref(_ObjectAttributes(size, None, ctypes.pointer(name), _IGNORE_CASE))
        answer = ctypes.create_string_buffer(_INFORMATION.size)
        folder = "\\??\\" + str(root).removeprefix("\\\\?\\").rstrip("\\") + "\\"

        def status_of(path: str) -> _Status | None:
            encoded = (folder + path.replace("/", "\\")).encode("utf-16-le", "surrogatepass")
            name.text = encoded
            name.length = name.capacity = min(len(encoded), _MAX_NAME_BYTES)
            if query(request, answer) != 0:
                return None
            created, modified, changed, size, attributes = _INFORMATION.unpack(answer)
            if changed <= _YEAR_1970 or attributes & _LINK:
                return None
            return (changed - _YEAR_1970) * 100, modified, size, created

        return status_of

    def _keeps_change_times(root: Path) -> bool:
        """Return whether a folder is on a local disk of a kind that records change times.

        A file server may call its disk NTFS, and give the modification time for the change time.
        """
        kernel = ctypes.windll.kernel32
        drive, kind = ctypes.create_unicode_buffer(1024), ctypes.create_unicode_buffer(32)
        return bool(
            kernel.GetVolumePathNameW(LPWSTR(str(root)), drive, len(drive))
            and kernel.GetDriveTypeW(drive) != _NETWORK_DRIVE
            and kernel.GetVolumeInformationW(drive, None, 0, None, None, None, kind, len(kind))
            and kind.value in ("NTFS", "ReFS")
        )

else:

    def _status_reader(root: Path) -> Callable[[str], _Status | None]:
        """Return a function that gives a file's status, or None if the file is gone."""

        def status_of(path: str) -> _Status | None:
            try:
                status = os.stat(f"{root}/{path}")  # noqa: PTH116  (a Path for each is slower)
            except OSError:
                return None
            return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino

        return status_of
