"""Keep what was typed into the dashboard and is not saved yet, outside the vault.

<state folder>/<vault key>/typed/<digest of the key>.json

A browser's own storage would not do: it goes by the port, which can change between starts.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from contextos_vault.errors import require_known_format
from contextos_vault.storage import disk
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.user_dirs import state_folder
from contextos_vault.storage.user_files import replace_file

FORMAT = 1


class TypedText:
    """Stores a JSON value for each form, in a file of its own so that two windows never clash."""

    def __init__(self, root: Path) -> None:
        self._folder = state_folder() / vault_key(root) / "typed"

    def load(self) -> dict[str, Any]:
        """Return each kept value by its key. A damaged file is passed over, and left as it is."""
        values = {}
        for file in sorted(self._folder.glob("*.json")):
            with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
                stored = json.loads(file.read_bytes())
                require_known_format(stored["format"], FORMAT, f"Unsaved text in {self._folder}")
                values[stored["key"]] = stored["value"]
        return values

    def keep(self, key: str, value: Any) -> None:
        """Keep a value under a key, or with None remove what was kept."""
        name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
        file = self._folder / f"{name}.json"
        if value is None:
            disk.remove(file)
        else:
            replace_file(file, json.dumps({"format": FORMAT, "key": key, "value": value}).encode())
