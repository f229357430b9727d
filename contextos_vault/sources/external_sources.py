"""Read and edit `sources.json`, which lists the sources that lie outside a vault.

The file is in the user's config folder, so that no note can add such a source.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from contextos_vault.errors import InputError, require_known_format
from contextos_vault.storage import user_files
from contextos_vault.storage.user_dirs import config_folder
from contextos_vault.vault.schemas import schema_problems

FORMAT = 1
NAME = "sources.json"

Entries = dict[str, dict[str, Any]]


def sources_file() -> Path:
    """Return the path of `sources.json`."""
    return config_folder() / NAME


def entries_for(root: Path) -> Entries:
    """Return a vault's entries by name. Each has `path` or `url`, and any options."""
    return _entries_in(_load_document(), root)


@contextmanager
def edit_entries(root: Path, *, dry_run: bool = False) -> Iterator[Entries]:
    """Yield a vault's entries, and save the changes that are made to them.

    All vaults share the file, so it has its own lock.
    """
    if dry_run:
        yield entries_for(root)
        return
    with user_files.locked(sources_file()):
        document = _load_document()
        entries = _entries_in(document, root)
        yield entries
        vaults = document["vaults"] | {str(root): entries}
        document["vaults"] = {path: kept for path, kept in vaults.items() if kept}
        user_files.replace_file(sources_file(), f"{json.dumps(document, indent=2)}\n".encode())


def _load_document() -> dict[str, Any]:
    """Return the parsed file, or an empty list of vaults if there is none. Raise if damaged."""
    try:
        document = json.loads(sources_file().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {"format": FORMAT, "vaults": {}}
    except OSError as error:
        raise _damaged(f"the system says: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise _damaged(f"line {error.lineno} is not valid JSON") from None
    except (ValueError, RecursionError):
        raise _damaged("it is not JSON text") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise _damaged("it has no format number")
    require_known_format(document["format"], FORMAT, str(sources_file()))
    if not isinstance(document.get("vaults"), dict):
        raise _damaged("it has no `vaults`")
    return document


def _entries_in(document: dict[str, Any], root: Path) -> Entries:
    """Return one vault's entries from the parsed file. Raise if any is not valid."""
    entries = document["vaults"].get(str(root), {})
    if not isinstance(entries, dict):
        raise _damaged("this vault's part is not a set of named sources")
    for name, entry in entries.items():
        if not _is_valid(entry):
            raise _damaged(f'the entry "{name}" is not valid')
    return entries


def _is_valid(entry: Any) -> bool:
    """Return whether an entry fits the schema, and has an address or an absolute path."""
    if not isinstance(entry, dict) or ("url" in entry) == ("path" in entry):
        return False
    as_setting = {"path" if key == "url" else key: value for key, value in entry.items()}
    if schema_problems("settings", {"sources": {"any": as_setting}}):
        return False
    return bool(entry["url"]) if "url" in entry else Path(entry["path"]).is_absolute()


def _damaged(why: str) -> InputError:
    return InputError(
        "bad-config",
        f"{sources_file()} cannot be used: {why}. It was left as it is. "
        "Correct it, or move it away and add its sources again.",
    )
