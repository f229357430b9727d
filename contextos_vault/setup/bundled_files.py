"""The files that ship with the toolkit, and the record of which texts a vault was given.

The record is the base of the next upgrade's merge. Sync tools may drop it, so it is never required.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import require_known_format
from contextos_vault.markdown.merge import content_lines, same_content
from contextos_vault.markdown.text import escape
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.template_fields import fill_template
from contextos_vault.vault.layout import INBOX, PROJECT_TABLE, SYSTEM_FOLDERS, TASKS, WINS, Layout
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
RECORD = f"{BOOKKEEPING}shipped.json"
ROUTER = "project-instructions/router.md"

# This lists what may be upgraded, so that a file added to the template is personal until listed.
_UPGRADED = re.compile(
    rf"Bases/|{SYSTEM_FOLDERS[0]}/"
    r"(?:project-instructions/|rituals/|rules/|templates/|system/_architecture\.md$)"
)


@dataclass
class ShippedFile:
    """Holds what is known of one bundled file's past in a vault."""

    base: str | None = None  # the last bundled text that the file is known to stem from
    offered: str = ""  # the path of the last new text that was put in the archive for it


@dataclass
class ShippedRecord:
    """Holds the contents of `.contextos/shipped.json`."""

    owner: str | None = None  # the name that was filled into the router
    files: dict[str, ShippedFile] = field(default_factory=dict)


def template_files(snapshot: Snapshot) -> dict[str, str]:
    """Return every bundled file by its path in this vault, with its fields not yet filled in."""
    return _with_system_folder(snapshot, _bundled_files())


def upgraded_files(snapshot: Snapshot, owner: str) -> dict[str, str]:
    """Return the files that `vault upgrade` keeps up to date, as this version writes them."""
    files = {path: text for path, text in _bundled_files().items() if _UPGRADED.match(path)}
    return fill_fields(snapshot, _with_system_folder(snapshot, files), owner_field(owner))


def owner_field(name: str) -> dict[str, str]:
    """Return the value of the `owner` field for a name, which may be empty."""
    return {"owner": escape(name) or "the owner of this vault"}


def fill_fields(
    snapshot: Snapshot, files: dict[str, str], fields: dict[str, str]
) -> dict[str, str]:
    """Return the files with their fields filled in. Note templates keep theirs."""
    return {
        path: text if "/templates/" in path else fill_template(text, snapshot.today, fields)
        for path, text in files.items()
    }


def read_record(snapshot: Snapshot) -> ShippedRecord:
    """Return the vault's record, or an empty one if it is absent or damaged."""
    note = snapshot.bookkeeping_file(RECORD)
    try:
        data = json.loads(note.text if note else "")
        require_known_format(data["format"], FORMAT, RECORD)
        files = {path: _parse_shipped_file(values) for path, values in data["files"].items()}
        return ShippedRecord(str(data["owner"]), files)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ShippedRecord()


def write_record(draft: Draft, record: ShippedRecord) -> None:
    """Write the record, unless it is unchanged or its file cannot be read."""
    files = {
        path: {"base": entry.base and content_lines(entry.base), "offered": entry.offered}
        for path, entry in sorted(record.files.items())
    }
    text = json.dumps({"format": FORMAT, "owner": record.owner, "files": files}, indent=1) + "\n"
    stored = draft.snapshot.bookkeeping_file(RECORD)
    is_current = stored is not None and same_content(stored.text, text)
    if not is_current and not draft.snapshot.why_unreadable(RECORD):
        draft.write(RECORD, text)


def _parse_shipped_file(values: dict[str, Any]) -> ShippedFile:
    base = values["base"]
    return ShippedFile(None if base is None else "\n".join(base), str(values["offered"]))


def _bundled_files() -> dict[str, str]:
    """Return the template's files and the rituals, by their paths in a new vault."""
    rituals = bundled("rituals").items()
    return bundled("template") | {
        f"{SYSTEM_FOLDERS[0]}/rituals/{name}": text for name, text in rituals
    }


def _with_system_folder(snapshot: Snapshot, files: dict[str, str]) -> dict[str, str]:
    """Return the files with this vault's name for the system folder, in paths and in texts."""
    default, system = SYSTEM_FOLDERS[0], snapshot.layout.system
    renamed = {
        path.replace(default, system): text.replace(default, system) for path, text in files.items()
    }
    return _for_own_layout(snapshot.layout, renamed) if snapshot.layout.own else renamed


def _for_own_layout(layout: Layout, files: dict[str, str]) -> dict[str, str]:
    """Return the files as an adopted vault has them: in our folder, and naming the owner's."""
    real = {usual: layout.placed(usual) for usual in (TASKS, INBOX, PROJECT_TABLE, "Links/")}
    folders = {
        "Meeting-Notes": layout.meetings,
        "People": layout.people,
        "Daily-Journal": layout.journal_folder,
    }
    for name, folder in folders.items():
        real[f"{layout.data}/{name}"] = real[f"_data/{name}"] = folder
    usual_paths = re.compile("|".join(map(re.escape, real)))
    return {
        layout.placed(path): usual_paths.sub(lambda match: real[match[0]], text)
        for path, text in files.items()
        if not path.startswith(".obsidian/") and path != WINS
    }
