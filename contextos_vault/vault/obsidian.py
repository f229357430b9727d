"""Obsidian's own settings. Like the app, this falls back to defaults for a damaged file."""

import json
from pathlib import Path
from typing import Any

from contextos_vault.storage.reading import UnreadableError, decode, read_bytes

_MEANINGS = {"DONE": "x", "CANCELLED": "-", "NON_TASK": "-"}


class ObsidianSettings:
    def __init__(self, root: Path) -> None:
        usual = root / ".obsidian"
        self._folder = usual if usual.is_dir() else next(iter(_other_folders(root)), usual)
        self._tasks = self._read("plugins/obsidian-tasks-plugin/data")

    def texts(self, name: str) -> dict[str, str]:
        pairs = self._read(name).items()
        return {key: value.strip().strip("/") for key, value in pairs if isinstance(value, str)}

    def excluded(self) -> tuple[str, ...]:
        return tuple(
            e for e in _listed(self._read("app"), "userIgnoreFilters") if isinstance(e, str)
        )

    def task_filter(self) -> str:
        value = self._tasks.get("globalFilter")
        return " ".join(value.split()) if isinstance(value, str) else ""

    def task_statuses(self) -> dict[str, str]:
        """The standard status for each symbol that the Tasks plugin defines."""
        settings = self._tasks.get("statusSettings")
        statuses = (*_listed(settings, "coreStatuses"), *_listed(settings, "customStatuses"))
        return {
            str(status.get("symbol")): _MEANINGS.get(str(status["type"]), " ")
            for status in statuses
            if isinstance(status, dict) and "type" in status
        }

    def _read(self, name: str) -> dict[str, Any]:
        try:
            values = json.loads(decode(read_bytes(self._folder / f"{name}.json")).text)
        except (UnreadableError, ValueError, RecursionError):
            return {}
        return values if isinstance(values, dict) else {}


def _other_folders(root: Path) -> list[Path]:
    return [file.parent for file in sorted(root.glob(".*/app.json"))]


def _listed(values: Any, key: str) -> list[Any]:
    found = values.get(key) if isinstance(values, dict) else None
    return found if isinstance(found, list) else []
