"""Listing a vault's files and reading them as text."""

import os
import stat
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from contextos_vault.storage.encoding import UnreadableError

MAX_NOTE_BYTES = 10_000_000

_DATALESS = 0x40000000  # macOS's SF_DATALESS: the content is still in the cloud
_NOT_DOWNLOADED = "it is in the cloud and not on this computer; open it once to download it"


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    unreadable_folders: dict[str, str] = field(default_factory=dict)


def list_files(root: Path, *, follow_links: bool = True) -> Listing:
    """Every file that Obsidian would show, as sorted paths relative to `root`."""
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
    return os.path.lexists(file.with_name(f".{file.name}.icloud"))


def _follow(link: Path, root: Path, visited: set[Path]) -> bool:
    """Like Obsidian, follow a link only when it leads somewhere new outside the vault."""
    target = Path(os.path.realpath(link))
    if not target.exists() or root.is_relative_to(target):
        return False
    if any(target.is_relative_to(seen) for seen in visited):
        return False
    visited.add(target)
    return True


def _reason(error: OSError) -> str:
    return f"the system says: {error.strerror or error}; check that it exists and may be read"


# Telling without reading a file that it has not changed.
# Sync tools restore a file's size and modification time, but none can set its change time.


NO_SIGNATURE = 0  # a stamp that vouches for nothing

# Windows reports a file's creation in place of its change time.
_HAS_CHANGE_TIME = os.name == "posix"
# A second save within one tick of the disk's clock would leave the same stamp.
FINE_TICK, _COARSE_TICK = 50_000_000, 2_100_000_000  # nanoseconds
_ROUND = 10_000_000


def file_signatures(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Take them before reading, so that a save in between shows next time."""
    stamps = dict.fromkeys(paths, NO_SIGNATURE)
    now, prefix, stat = time.time_ns(), f"{root}/", os.stat
    for path in stamps if _HAS_CHANGE_TIME else ():
        try:
            status = stat(prefix + path)
        except OSError:
            continue
        changed = status.st_ctime_ns
        if now - changed > (FINE_TICK if changed % _ROUND else _COARSE_TICK):
            stamps[path] = hash((changed, status.st_mtime_ns, status.st_size, status.st_ino))
    return stamps
