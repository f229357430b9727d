"""Build the Settings view, and the previews that its buttons show before they change anything."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from contextos_vault.editing.log_edits import EditedDay, LogEdits, unaccepted_edits
from contextos_vault.editing.private_marks import files_covered, marked_notes
from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError, VaultError
from contextos_vault.frontends.dashboard.changes import diff_view
from contextos_vault.frontends.dashboard.inline_text import Json, split_lines
from contextos_vault.frontends.dashboard.wording import for_page
from contextos_vault.setup.upgrade import UpgradeStatus, upgrade
from contextos_vault.sources import adding
from contextos_vault.sources.configured import all_sources, readable_path
from contextos_vault.sources.export import open_export
from contextos_vault.sources.finding import likely_exports, possible_exports, usual_folders
from contextos_vault.sources.formats import build_request, identify_format
from contextos_vault.sources.items import SourceKind
from contextos_vault.sources.service import ReadOptions, SourceService
from contextos_vault.sources.tracker.reader import headers_of
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.vault.content.private_entries import lost_private_entries
from contextos_vault.vault.settings import SourceEntry
from contextos_vault.vault.snapshot import Snapshot

MAX_LISTED = 200


def settings_view(workspace: Workspace, snapshot: Snapshot) -> Json:
    """Return the state of each thing that only the owner may change. No source is read."""
    sources, failures = all_sources(snapshot)
    marked, lost = marked_notes(snapshot), lost_private_entries(snapshot)
    return {
        "is_set_up": snapshot.layout.is_contextos,
        "logs": [
            {"domain": edits.domain.name, "path": edits.domain.log}
            for edits in unaccepted_edits(snapshot)
        ],
        "upgrade": _part_or_problem(lambda: _upgrade_counts(workspace)),
        "sources": [
            {
                "name": source.name,
                "kind": source.likely_kind,
                "where": source.where,
                "in_vault": source.in_vault,
                "from_host": source.from_host,
            }
            for source in sources
        ],
        "source_problems": [for_page(failure.problem) for failure in failures],
        "private": {
            "count": len(snapshot.private_paths),
            "entries": [
                {
                    "entry": entry,
                    "count": len(files_covered(snapshot, entry)),
                    "is_lost": entry in lost,
                }
                for entry in snapshot.settings.private
            ],
            "notes": marked[:MAX_LISTED],
            "note_count": len(marked),
        },
    }


def log_edits_view(snapshot: Snapshot, domain: str) -> Json:
    """Return what was edited in a domain's log. `seen` changes whenever that does."""
    found = [edits for edits in unaccepted_edits(snapshot) if edits.domain.name == domain]
    return {
        "days": [_day_view(snapshot, edits, day) for edits in found for day in edits.days],
        "missing_count": sum(edits.missing_count for edits in found),
        "seen": sha256(repr(found).encode()).hexdigest(),
    }


def upgrade_view(workspace: Workspace) -> Json:
    """Return the diff of an upgrade, and apart from it that of each file that needs a decision."""
    snapshot = workspace.snapshot()
    plan = partial(workspace.write, "upgrade", dry_run=True, by_owner=True)
    left = [file for file in plan(upgrade).result.files if file.status is UpgradeStatus.LEFT]
    differing = [file.path for file in left if file.copy]
    kept = plan(partial(upgrade, keep=differing)).change
    taken = plan(partial(upgrade, take=differing)).change
    replaced = tuple(file for file in taken.files if file.path in differing)
    return {
        "automatic": diff_view(snapshot, kept),
        "differing": diff_view(snapshot, Change("", replaced))["files"],
        "problems": [f"{file.path}: {for_page(file.detail)}" for file in left if not file.copy],
    }


def exports_view(folder: str) -> Json:
    """Return a folder's possible exports, or with no folder the likely ones in the usual places."""
    places = [Path(folder)] if folder else usual_folders()
    found = []
    problems = []
    for place in places:
        try:
            found += possible_exports(place) if folder else likely_exports(place)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            problems.append(f"{place} cannot be looked into: {reason}.")
    found.sort(key=lambda file: -file.modified)
    return {
        "folder": folder,
        "parent": os.path.dirname(folder),  # noqa: PTH120 (it must stay empty for no folder)
        "places": [{"name": _place_name(p), "path": str(p)} for p in usual_folders()]
        + [{"name": "Home folder", "path": str(Path.home())}],
        "count": len(found),
        "files": [
            {
                "name": file.path.name,
                "path": str(file.path),
                "within": _place_name(file.path.parent),
                "is_folder": file.is_folder,
                "day": str(date.fromtimestamp(max(file.modified, 86_400))),
            }
            for file in found[:MAX_LISTED]
        ],
        "problems": problems,
    }


def source_preview(workspace: Workspace, place: str, options: ReadOptions) -> Json:
    """Return what adding a source would say, or why it would fail, and what there is to choose."""
    snapshot = workspace.snapshot()
    service = SourceService(workspace.snapshot, partial(workspace.write, dry_run=True), True)
    preview = _part_or_problem(
        lambda: {"lines": plain_lines(snapshot, service.add(place, None, options).result)}
    )
    kind, headers = None, []
    source = adding.source_at(snapshot, place, SourceEntry())
    if not source.url:
        request = build_request(snapshot.settings, snapshot.today, snapshot.today, snapshot.today)
        # The preview's problem already says why an export cannot be opened.
        with suppress(Exception), open_export(readable_path(snapshot, source)) as export:
            kind, _ = identify_format(export, request)
            headers = headers_of(export) if kind is SourceKind.TRACKER else []
    return preview | {"kind": kind, "headers": list(map(snapshot.redact, headers))}


def typed_place(place: str) -> str:
    """Return a path or address without the quotes that Windows puts around a copied path."""
    if unquoted := place.strip().strip('"'):
        return unquoted
    raise InputError("bad-option", "Choose a file, or paste a calendar's address.")


def read_options(values: dict[str, Any] | None) -> ReadOptions:
    """Return the choices of the form for a source as the library takes them."""
    match values:
        case None:
            return ReadOptions()
        case {"bodies": bool(bodies), "columns": dict(columns), "done_statuses": str(statuses)}:
            order = values.get("date_order")
            return ReadOptions(
                bodies,
                {field: str(header) for field, header in columns.items() if header},
                order if order in ("dmy", "mdy") else None,
                tuple(filter(None, map(str.strip, statuses.split(",")))),
            )
    raise InputError("bad-option", "The page made a call that is not known. Reload it.")


def plain_lines(snapshot: Snapshot, message: str) -> list[str]:
    """Return a message's lines, not read as Markdown, which would drop a path's backslashes."""
    return [snapshot.redact(for_page(line)) for line in split_lines(message)]


def _part_or_problem(build: Callable[[], Json]) -> Json:
    try:
        return build()
    except VaultError as error:
        return {"problem": for_page(error.with_hints)}


def _upgrade_counts(workspace: Workspace) -> Json:
    report = workspace.write("upgrade", upgrade, dry_run=True, by_owner=True).result
    statuses = [file.status for file in report.files]
    automatic = (UpgradeStatus.REPLACED, UpgradeStatus.MERGED, UpgradeStatus.ADDED)
    return {
        "automatic": sum(status in automatic for status in statuses),
        "differing": statuses.count(UpgradeStatus.LEFT),
    }


def _day_view(snapshot: Snapshot, edits: LogEdits, edited: EditedDay) -> Json:
    """Return a day's diff, masked as any other. Without the sealed text, all lines count as new."""
    before, after = (text.encode(errors="replace") for text in (edited.before or "", edited.after))
    (file,) = diff_view(snapshot, Change("", (FileChange(edits.domain.log, before, after),)))[
        "files"
    ]
    is_known = edited.before is not None
    # The hunks' line numbers count from the entry, and would mislead.
    lines = [line if is_known else f" {line[1:]}" for line in file["lines"] if line[0:1] != "@"]
    return {
        "day": str(edited.day),
        "is_known": is_known,
        "is_removed": not edited.after,
        "file": file
        | {"lines": lines, "line_count": file["line_count"] - len(file["lines"]) + len(lines)},
    }


def _place_name(folder: Path) -> str:
    home = Path.home()
    return str(folder.relative_to(home)) if folder.is_relative_to(home) else str(folder)
