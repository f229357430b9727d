"""Decide which of a vault's files an assistant may read, by whichever route it names one.

An assistant reads public notes. It reads another file only through a reader of that kind of file,
and never a source's export, since the source's options say how much of that may be seen.
"""

import posixpath
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import fold
from contextos_vault.storage.reading import list_files
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.paths import normalize_vault_path
from contextos_vault.vault.resolver import Resolver
from contextos_vault.vault.settings import SourceEntry
from contextos_vault.vault.snapshot import Snapshot


def path_in_vault(snapshot: Snapshot, given: str) -> str:
    """Return a given path as the vault spells it, or an empty string for the vault's root.

    Raise if it leads outside the vault or into a hidden folder. It is never looked up on disk.
    """
    path = normalize_vault_path(given.strip())
    root = f"{snapshot.root.as_posix()}/"
    path = posixpath.normpath(f"{path}/".removeprefix(root).rstrip("/") or ".")
    if path == ".":
        return ""
    # Only Windows has drives, so elsewhere "1:1 Ana.md" and "Q: prices.md" are names of notes.
    has_drive = bool(Path(path).drive) or PureWindowsPath(path).is_absolute()
    if path.startswith("/") or has_drive or is_hidden(path):
        raise InputError(
            "outside-vault",
            f'"{given[:100]}" is outside the vault or in a hidden folder. Give a path from the '
            "vault's top, such as Folder/Note.md.",
        )
    return snapshot.spelled(path)


def is_hidden(path: str) -> bool:
    """Return whether a file's name, or that of a folder above it, begins with a dot."""
    return any(part.startswith(".") for part in path.split("/"))


def require_public(snapshot: Snapshot, path: str) -> None:
    """Raise if a file is private."""
    if snapshot.is_private(path):
        raise InputError("private", "That is private. Only its owner can open or change it.")


def require_readable(snapshot: Snapshot, path: str, other_endings: Collection[str] = ()) -> None:
    """Raise unless an assistant may read a file that the vault lists.

    The caller names the `other_endings` of the files that it can read beside notes.
    """
    require_public(snapshot, path)
    if path in snapshot.index.kinds:
        return
    if not fold(path).endswith(tuple(other_endings)):
        others = f" and {', '.join(other_endings)} files" if other_endings else ""
        message = f"{path} is no note. Only Markdown notes{others} can be read."
        raise InputError("not-a-note", message)
    if reason := why_closed(snapshot, path):
        raise InputError("withheld", f"{path} is not read, since {reason}.")


def why_closed(snapshot: Snapshot, path: str) -> str | None:
    """Return why no reader may give an assistant a file that is no note, going by its path."""
    if snapshot.under_private_path(path):
        return "it is private"
    if any(source.kind not in (None, "transcript") for source in sources_holding(snapshot, path)):
        return "it belongs to a source, which only the rituals read"
    return None


def sources_holding(snapshot: Snapshot, path: str) -> list[SourceEntry]:
    """Return the sources that are this file, or a folder above it."""
    return [
        source
        for source in snapshot.settings.sources.values()
        if f"{fold(path)}/".startswith(f"{fold(_normalized(source.path))}/")
    ]


def files_behind_links(snapshot: Snapshot) -> list[str]:
    """Return the files that Obsidian shows, but a confined snapshot leaves out. None is read."""
    if not snapshot.confined:
        return []
    return snapshot.index.cached(_files_behind_links, snapshot.root)


def leads_behind_link(snapshot: Snapshot, target: str, source: str = "") -> bool:
    """Return whether a link's target, in the note `source`, names one of `files_behind_links`."""
    if not target or not files_behind_links(snapshot):
        return False
    return bool(snapshot.index.cached(_resolver_behind_links, snapshot.root).best(target, source))


def _files_behind_links(index: PathIndex, root: Path) -> list[str]:
    unfollowed = set(list_files(root, follow_links=False).files)
    return [path for path in list_files(root).files if path not in unfollowed]


def _resolver_behind_links(index: PathIndex, root: Path) -> Resolver:
    return Resolver(index.cached(_files_behind_links, root))


def _normalized(path: str) -> str:
    return posixpath.normpath(normalize_vault_path(path))
