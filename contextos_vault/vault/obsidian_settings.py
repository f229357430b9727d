"""Read the settings of Obsidian and its plugins from a vault's configuration folder."""

import json
import os
from pathlib import Path
from typing import Any

from contextos_vault.markdown.links import LinkStyle
from contextos_vault.markdown.tasks_plugin import TasksPlugin
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.periodic_notes import JournalSettings, read_journal_settings

_STANDARD_STATUSES = {"DONE": "x", "CANCELLED": "-", "NON_TASK": "-"}


class ObsidianSettings:
    """Reads Obsidian's own settings. Like the app, it takes defaults for a damaged file."""

    def __init__(self, root: Path) -> None:
        usual = root / ".obsidian"
        self._folder = usual if usual.is_dir() else next(iter(_renamed_config_folders(root)), usual)
        self.damaged: set[str] = set()  # the files read so far that gave no settings
        self._tasks = self._read("plugins/obsidian-tasks-plugin/data")

    def texts(self, name: str) -> dict[str, str]:
        """Return the text values of one settings file, such as "templates"."""
        pairs = self._read(name).items()
        return {key: value.strip().strip("/") for key, value in pairs if isinstance(value, str)}

    def journals(self) -> JournalSettings:
        """Return the settings for daily and weekly notes, from the plugins that are switched on."""
        enabled = self._load("community-plugins")

        def plugin(name: str) -> dict[str, Any]:
            # A vault that is shared without its list of plugins still has their settings.
            is_on = not isinstance(enabled, list) or name in enabled
            return self._read(f"plugins/{name}/data") if is_on else {}

        return read_journal_settings(self._read("daily-notes"), plugin)

    def excluded(self) -> tuple[str, ...]:
        """Return the "Excluded files" filters."""
        return tuple(
            e for e in _listed(self._read("app"), "userIgnoreFilters") if isinstance(e, str)
        )

    def link_style(self) -> LinkStyle:
        """Return how Obsidian writes a new link."""
        app = self._read("app")
        return LinkStyle(app.get("useMarkdownLinks") is True, str(app.get("newLinkFormat", "")))

    def tasks_plugin(self) -> TasksPlugin:
        """Return the settings of the Tasks plugin, which has no file of them until one changes."""
        values = self._tasks
        global_filter = values.get("globalFilter")
        return TasksPlugin(
            is_installed=(self._folder / "plugins/obsidian-tasks-plugin").is_dir(),
            uses_dataview=values.get("taskFormat") == "dataview",
            global_filter=" ".join(global_filter.split()) if isinstance(global_filter, str) else "",
            sets_created_date=values.get("setCreatedDate") is True,
            repeats_below=values.get("recurrenceOnNextLine") is True,
            drops_scheduled_date=values.get("removeScheduledDateOnRecurrence") is True,
        )

    def task_statuses(self) -> dict[str, str]:
        """Return the standard status for each symbol that the Tasks plugin defines."""
        settings = self._tasks.get("statusSettings")
        statuses = (*_listed(settings, "coreStatuses"), *_listed(settings, "customStatuses"))
        return {
            str(status.get("symbol")): _STANDARD_STATUSES.get(str(status["type"]), " ")
            for status in statuses
            if isinstance(status, dict) and "type" in status
        }

    def _read(self, name: str) -> dict[str, Any]:
        values = self._load(name)
        return values if isinstance(values, dict) else {}

    def _load(self, name: str) -> Any:
        file = self._folder / f"{name}.json"
        try:
            return json.loads(decode(read_bytes(file)).text)
        except (UnreadableError, ValueError, RecursionError):
            if os.path.lexists(file):
                self.damaged.add(f"{self._folder.name}/{name}.json")
            return None


def _renamed_config_folders(root: Path) -> list[Path]:
    return [file.parent for file in sorted(root.glob(".*/app.json"))]


def _listed(values: Any, key: str) -> list[Any]:
    found = values.get(key) if isinstance(values, dict) else None
    return found if isinstance(found, list) else []
