"""The files that ship with the toolkit, and the record of which texts a vault was given.

The record is the base of the next upgrade's merge. Sync tools may drop it, so it only ever helps.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.merge import content_lines, same_content
from contextos_vault.markdown.text import escape
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.templates import fill
from contextos_vault.vault.layout import SYSTEM_FOLDERS
from contextos_vault.vault.settings import require_known_format
from contextos_vault.vault.snapshot import Snapshot

FORMAT = 1
RECORD = f"{BOOKKEEPING}shipped.json"
ROUTER = "project-instructions/router.md"

# Named by what may be upgraded, so that a file added to the template is personal until listed.
_UPGRADED = re.compile(
    rf"Bases/|{SYSTEM_FOLDERS[0]}/"
    r"(?:project-instructions/|rituals/|rules/|templates/|system/_architecture\.md$)"
)


@dataclass
class Entry:
    base: str | None = None  # the last text of ours that the file is known to stem from
    offered: str = ""  # the copy that was last put in the archive for it


@dataclass
class ShippedRecord:
    owner: str | None = None  # the name that was filled into the router
    files: dict[str, Entry] = field(default_factory=dict)


def template_files(snapshot: Snapshot) -> dict[str, str]:
    """Every bundled file by its path in this vault, with its fields still open."""
    return _placed(snapshot, _bundled_files())


def upgraded_files(snapshot: Snapshot, owner: str) -> dict[str, str]:
    """The files that are the toolkit's to keep up to date, as this version writes them."""
    ours = {path: text for path, text in _bundled_files().items() if _UPGRADED.match(path)}
    return filled(snapshot, _placed(snapshot, ours), owner_field(owner))


def owner_field(name: str) -> dict[str, str]:
    return {"owner": escape(name) or "the owner of this vault"}


def filled(snapshot: Snapshot, files: dict[str, str], fields: dict[str, str]) -> dict[str, str]:
    return {
        path: text if "/templates/" in path else fill(text, snapshot.today, fields)
        for path, text in files.items()
    }


def read_record(snapshot: Snapshot) -> ShippedRecord:
    """An absent or damaged record is an empty one."""
    note = snapshot.record(RECORD)
    try:
        data = json.loads(note.text if note else "")
        require_known_format(data["format"], FORMAT, RECORD)
        files = {path: _entry(values) for path, values in data["files"].items()}
        return ShippedRecord(str(data["owner"]), files)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ShippedRecord()


def write_record(draft: Draft, record: ShippedRecord) -> None:
    files = {
        path: {"base": entry.base and content_lines(entry.base), "offered": entry.offered}
        for path, entry in sorted(record.files.items())
    }
    text = json.dumps({"format": FORMAT, "owner": record.owner, "files": files}, indent=1) + "\n"
    stored = draft.snapshot.record(RECORD)
    if not draft.snapshot.why_unreadable(RECORD) and not (
        stored and same_content(stored.text, text)
    ):
        draft.write(RECORD, text)


def _entry(values: dict[str, Any]) -> Entry:
    base = values["base"]
    return Entry(None if base is None else "\n".join(base), str(values["offered"]))


def _bundled_files() -> dict[str, str]:
    rituals = bundled("rituals").items()
    return bundled("template") | {f"{SYSTEM_FOLDERS[0]}/rituals/{n}": text for n, text in rituals}


def _placed(snapshot: Snapshot, files: dict[str, str]) -> dict[str, str]:
    usual, system = SYSTEM_FOLDERS[0], snapshot.layout.system
    return {
        path.replace(usual, system): text.replace(usual, system) for path, text in files.items()
    }
