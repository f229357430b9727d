"""Tell whether a folder still needs setting up, without listing or reading its notes."""

import os
from pathlib import Path

from contextos_vault.vault.layout import SYSTEM_FOLDERS, find_vault, require_outermost


def has_settings(root: Path) -> bool:
    """Return whether a folder has settings, even broken ones, or anything that may stand for them.

    A sync tool's placeholder or copy counts, since new settings would hide what it keeps private.
    """
    for system in _names_in(root):
        if system.lower() in SYSTEM_FOLDERS:
            names = (name.lower().lstrip(".") for name in _names_in(root / system))
            if any(name.startswith("contextos") and ".y" in name for name in names):
                return True
    return False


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


def _names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []
