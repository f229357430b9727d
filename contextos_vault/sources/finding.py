"""Help a person to find an export on this computer, since a browser cannot give a file's path."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from contextos_vault.sources.formats import kind_by_extension

_USUAL_FOLDERS = ("Downloads", "Desktop", "Documents")
# Exports have these extensions too, although they do not tell the kind.
_OTHER_EXTENSIONS = (".zip", ".json", ".tsv", ".txt", ".docx")


@dataclass(frozen=True)
class FoundFile:
    """Describes a file that may be an export, or a folder that may hold one."""

    path: Path
    is_folder: bool
    modified: float  # a timestamp


def usual_folders() -> list[Path]:
    """Return the folders in which exports usually land, also where OneDrive has taken them over."""
    home = Path.home()
    parents = [home, *sorted(home.glob("OneDrive*"))]
    return [
        parent / name for parent in parents for name in _USUAL_FOLDERS if (parent / name).is_dir()
    ]


def possible_exports(folder: Path) -> list[FoundFile]:
    """Return a folder's subfolders and possible exports, by name alone. Raises OSError."""
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            path = Path(entry.path)
            is_export = kind_by_extension(path) or path.suffix.lower() in _OTHER_EXTENSIONS
            with suppress(OSError):  # such as a link that leads nowhere
                if not entry.name.startswith((".", "~$")) and (is_export or entry.is_dir()):
                    found.append(FoundFile(path, entry.is_dir(), entry.stat().st_mtime))
    return found


def likely_exports(folder: Path) -> list[FoundFile]:
    """Return those of `possible_exports` that are not ordinary documents or folders."""
    return [
        file
        for file in possible_exports(folder)
        if kind_by_extension(file.path) or file.path.suffix.lower() == ".zip"
    ]
