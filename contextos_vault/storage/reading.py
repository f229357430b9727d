"""List a vault's files, and read their bytes."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from contextos_vault.storage.encoding import UnreadableError
from contextos_vault.storage.in_use import InUseError, when_free
from contextos_vault.storage.paths import is_clutter

MAX_NOTE_BYTES = 10_000_000

_DATALESS = 0x40000000  # macOS's SF_DATALESS: the content is still in the cloud
_NOT_DOWNLOADED = "it is in the cloud and not on this computer; open it once to download it"


class HeldOpenError(UnreadableError):
    """Says that a file gives no text only for as long as another program has it open."""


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
            elif not is_clutter(entry.name):
                listing.files.append(folder + entry.name)
    listing.files = list(dict.fromkeys(sorted(listing.files)))
    return listing


def names_in(folder: Path) -> set[str]:
    """Return the names in a folder as the disk spells them, or none if there is no such folder."""
    return {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()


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
        return read_when_free(file)
    except InUseError:
        raise HeldOpenError("another program has it open; close it there") from None
    except OSError as error:
        reason = _NOT_DOWNLOADED if is_evicted(Path(file)) else _reason(error)
        raise UnreadableError(reason) from None


def read_when_free(file: Path | str) -> bytes:
    """Read a file, waiting briefly if another program has it open. Raise `OSError` on failure."""

    def read() -> bytes:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.read()

    return when_free(file, read)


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
