"""Hold the `layout` setting, which names the owner's own folders, notes and properties."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import PureWindowsPath
from typing import Any

from contextos_vault.markdown.text import fold
from contextos_vault.vault.paths import normalize_vault_path

FOLDER_KEYS = ("areas", "projects", "people", "meetings", "daily", "weekly")
TOP = "/"  # the vault's top, where Obsidian puts daily notes unless told otherwise
NOTE_KEYS = ("tasks", "inbox")
_JOURNAL_KEYS = ("daily", "weekly")
# Names of folders that are no area and take no role, in English and then in other languages.
SET_ASIDE = """archive, archives, archived, old, trash, template, templates, attachments, assets,
    examples, archiv, vorlagen, anhänge, modèles, archivo, plantillas, arquivo, modelos, archivio,
    modelli, archief, sjablonen, arkiv, archiwum, архив, шаблоны, 归档, 模板"""


@dataclass(frozen=True)
class OwnLayout:
    """Says where the owner keeps each kind of note. An empty path means that they keep none."""

    areas: str = ""
    projects: str = ""
    people: str = ""
    meetings: str = ""
    daily: str = ""
    weekly: str = ""
    tasks: str = ""
    inbox: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)  # their name for each of ours

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "OwnLayout":
        """Build the layout from the values of the setting."""
        paths = {
            key: normalize_vault_path(value.strip()) or TOP
            for key, value in values.items()
            if key != "properties"
        }
        for key in NOTE_KEYS:
            if key in paths and not paths[key].lower().endswith(".md"):
                paths[key] += ".md"
        return cls(**paths, properties=values.get("properties", {}))

    @property
    def paths(self) -> dict[str, str]:
        """Return each folder and note that is named, by its key, but not journals at the top."""
        found = {key: path for key in (*FOLDER_KEYS, *NOTE_KEYS) if (path := getattr(self, key))}
        return {k: path for k, path in found.items() if path != TOP or k not in _JOURNAL_KEYS}

    def problems(self, system: str, is_folder: Callable[[str], bool]) -> Iterator[str]:
        """Yield each reason why this layout cannot be used. `system` is the toolkit's folder."""
        for key, path in self.paths.items():
            named = f'`layout.{key}` names "{path}"'
            if path == TOP:
                yield f"{named}, the whole vault. Name a folder in it, or remove that line."
            elif PureWindowsPath(path).anchor or any(p[:1] in ("", ".") for p in path.split("/")):
                yield f"{named}, which is hidden or outside the vault. Give a path from its top."
            elif is_within(path, system):
                yield f"{named}, which is in the toolkit's own folder. Remove that line."
            elif key in FOLDER_KEYS and not is_folder(path):
                yield f"{named}, but the vault has no such folder. Correct the name, or make it."
        for (key, path), (other_key, other) in combinations(self.paths.items(), 2):
            # Weekly notes often stand among the daily ones, and their names tell them apart.
            may_share = (key, other_key) == _JOURNAL_KEYS
            if not may_share and (is_within(path, other) or is_within(other, path)):
                yield (
                    f'`layout.{key}` ("{path}") and `layout.{other_key}` ("{other}") overlap, so '
                    "one note would be of two kinds. Change one of them, or remove its line."
                )
        for (name, theirs), (other_name, other) in combinations(self.properties.items(), 2):
            if theirs == other:
                yield f'`layout.properties` gives "{theirs}" for both {name} and {other_name}.'


def is_within(path: str, folder: str) -> bool:
    """Return whether a path is a folder or lies in it, in any letter case."""
    return bool(folder) and f"{fold(path)}/".startswith(f"{fold(folder)}/")
