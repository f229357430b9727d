"""Tell whether a folder still needs setting up, without listing or reading its notes."""

import os
from pathlib import Path

from contextos_vault.storage.reading import list_files
from contextos_vault.vault.layout import SYSTEM_FOLDERS, find_vault, read_layout, require_outermost
from contextos_vault.vault.snapshot import Snapshot


def needs_setup(snapshot: Snapshot) -> bool:
    """Return whether a folder is not set up. A ContextOS vault works without settings, and is."""
    return not snapshot.layout.is_contextos and not _has_settings(snapshot.root)


def folder_needs_setup(root: Path) -> bool:
    """Return what `needs_setup` would, by a look at the system folder alone."""
    if _has_settings(root):
        return False
    paths = [f"{name}/{path}" for name in _systems(root) for path in list_files(root / name).files]
    return not read_layout(root, paths).is_contextos


def _has_settings(root: Path) -> bool:
    """Return whether a folder has settings, even broken ones, or anything that may stand for them.

    A sync tool's copy counts, since new settings would hide what it keeps private.
    """
    names = (name.lower() for system in _systems(root) for name in _names_in(root / system))
    return any(name.startswith("contextos") and ".y" in name for name in names)


def find_or_plan_vault(given: str | None) -> Path:
    """Return the folder as `find_vault` does, or a missing one that set-up could make.

    That takes a full path whose parent exists, so that an absent drive is not mistaken for one.
    """
    named = Path(os.path.expanduser(given or os.environ.get("CONTEXTOS_VAULT", "")))  # noqa: PTH111
    if named.is_absolute() and not os.path.lexists(named) and named.parent.is_dir():
        root = Path(os.path.realpath(named))
        require_outermost(root)
        return root
    return find_vault(given)


def _systems(root: Path) -> list[str]:
    return [name for name in _names_in(root) if name.lower() in SYSTEM_FOLDERS]


def _names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []
