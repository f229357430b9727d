"""Name the temporary files of a transaction, and find those that an interrupted one left behind."""

import os
from contextlib import suppress
from pathlib import Path

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.journal import ChangeRecord, Journal

_NAME = lazy_pattern(r"\.contextos-([0-9a-f]+)-[0-9]+\.tmp")


def temporary_name(record: ChangeRecord, index: int) -> str:
    """Return the name of the temporary file for one file of a transaction."""
    return f".contextos-{record.token or record.number}-{index}.tmp"


def find_leftovers(root: Path) -> dict[str, str]:
    """Return each temporary file that this vault's journal does not know, with its token."""
    found = {}
    folders = [""]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(root / folder) as entries:
            for entry in entries:
                if not entry.name.startswith(".") or f"{folder}{entry.name}/" == BOOKKEEPING:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{entry.name}/")
                elif match := _NAME.fullmatch(entry.name):
                    found[folder + entry.name] = match[1]
    if not found:
        return {}
    # Another command may be writing right now, or may have finished since the files were listed.
    under_way = {record.token for record in Journal(root).pending()}
    return {
        path: token
        for path, token in sorted(found.items())
        if token not in under_way and os.path.lexists(root / path)
    }
