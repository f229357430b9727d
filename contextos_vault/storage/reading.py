"""List a vault's files, read their bytes, and tell without reading whether they changed."""

import os
import stat
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from contextos_vault.storage.encoding import UnreadableError

MAX_NOTE_BYTES = 10_000_000
NO_SIGNATURE = 0  # matches no file, so the file is read
# A second save within one tick of the disk's clock would leave the same signature.
FINE_TICK, _COARSE_TICK = 50_000_000, 2_100_000_000  # nanoseconds

_ROUND_TIME = 10_000_000  # a change time that is a multiple of this betrays a coarse clock
_HAS_CHANGE_TIME = os.name == "posix"  # Windows reports a file's creation in its place
_DATALESS = 0x40000000  # macOS's SF_DATALESS: the content is still in the cloud
_NOT_DOWNLOADED = "it is in the cloud and not on this computer; open it once to download it"


@dataclass
class Listing:
    """Holds a vault's files, and the reason for each folder that could not be listed."""

    files: list[str] = field(default_factory=list)
    unreadable_folders: dict[str, str] = field(default_factory=dict)


def list_files(root: Path, *, follow_links: bool = True) -> Listing:
    """List every file that Obsidian would show, as sorted paths relative to `root`."""
    listing = Listing()
    visited = {root}
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(root / folder) as scan:
                entries = list(scan)
        except OSError as error:
            listing.unreadable_folders[folder.rstrip("/")] = _reason(error)
            continue
        for entry in entries:
            if entry.name.startswith("."):
                if entry.name.endswith(".icloud"):
                    listing.files.append(folder + entry.name[1 : -len(".icloud")])
            elif entry.is_symlink() and not (
                follow_links and _follow(Path(entry.path), root, visited)
            ):
                continue
            elif entry.is_dir():
                pending.append(f"{folder}{entry.name}/")
            else:
                listing.files.append(folder + entry.name)
    listing.files = list(dict.fromkeys(sorted(listing.files)))
    return listing


def read_bytes(file: Path | str, limit: int = MAX_NOTE_BYTES) -> bytes:
    """Read a file, or raise an `UnreadableError` that says what to do about it."""
    try:
        status = os.stat(file)  # noqa: PTH116  (a Path for each doubles the time)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("it is not an ordinary file; put a file in its place")
        if getattr(status, "st_flags", 0) & _DATALESS:
            raise UnreadableError(_NOT_DOWNLOADED)
        if status.st_size > limit:
            raise UnreadableError(f"it is over the limit of {limit // 10**6} MB; split it")
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.read()
    except OSError as error:
        reason = _NOT_DOWNLOADED if is_evicted(Path(file)) else _reason(error)
        raise UnreadableError(reason) from None


def is_evicted(file: Path) -> bool:
    """Return whether iCloud has replaced a file with a placeholder."""
    return os.path.lexists(file.with_name(f".{file.name}.icloud"))


def _follow(link: Path, root: Path, visited: set[Path]) -> bool:
    """Return whether to follow a link. Like Obsidian, do so only to somewhere new outside."""
    target = Path(os.path.realpath(link))
    if not target.exists() or root.is_relative_to(target):
        return False
    if any(target.is_relative_to(seen) for seen in visited):
        return False
    visited.add(target)
    return True


def _reason(error: OSError) -> str:
    return f"the system says: {error.strerror or error}; check that it exists and may be read"


def file_signatures(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Return a number for each file that differs after any change to it.

    It includes the change time, which a sync tool cannot restore as it does the size and the
    modification time. Take the signatures before reading, so that a save in between shows next
    time.
    """
    signatures = dict.fromkeys(paths, NO_SIGNATURE)
    if not _HAS_CHANGE_TIME:
        return signatures
    now = time.time_ns()
    for path in signatures:
        try:
            status = os.stat(f"{root}/{path}")  # noqa: PTH116
        except OSError:
            continue
        changed = status.st_ctime_ns
        if now - changed > (FINE_TICK if changed % _ROUND_TIME else _COARSE_TICK):
            signatures[path] = hash((changed, status.st_mtime_ns, status.st_size, status.st_ino))
    return signatures
