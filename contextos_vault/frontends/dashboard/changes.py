"""Build the Changes view: the pending distillation, and the history of changes."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

from contextos_vault.editing.distill.report import DistillReport
from contextos_vault.editing.draft import masked_files, private_paths_in
from contextos_vault.frontends.dashboard.inline_text import Json, line_rows
from contextos_vault.frontends.dashboard.titles import change_title
from contextos_vault.storage.change import BOOKKEEPING, Change, FileChange
from contextos_vault.storage.journal import ChangeRecord, later_changes, not_undone
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_MAX_FILES = 300
_MAX_DIFF_LINES = 3000  # of one file
_MAX_NAMED_PATHS = 3


def pending_view(snapshot: Snapshot, report: DistillReport, change: Change) -> Json:
    """Return the report and the diff of a distillation that is planned but not applied."""
    # With journals, its last line says where the report is, which is not true yet.
    lines = replace(report, journals=[]).lines
    return {
        "has_domains": bool(report.domains or report.projects),
        "seen": change_digest(change),
        "report": line_rows(snapshot, lines),
        **diff_view(snapshot, change),
    }


def change_digest(change: Change) -> str:
    """Return a hash of the files that the page shows, so that Apply writes only what was seen."""
    shown = set(change.paths)
    return sha256(repr([file for file in change.files if file.path in shown]).encode()).hexdigest()


def diff_view(snapshot: Snapshot, change: Change) -> Json:
    """Return the diff of each changed file, with contexts first and distillation's ledgers last."""
    files = [file for file in change.files if not file.path.startswith(BOOKKEEPING)]
    private = private_paths_in(snapshot, change)
    ledgers = _ledgers_folder(snapshot)
    files.sort(
        key=lambda f: (f.path.startswith(ledgers), snapshot.kind(f.path) is not Kind.CONTEXT)
    )
    masked = {file.path: file for file in masked_files(snapshot, change)}
    return {
        "file_count": len(files),
        "files": [
            _file_view(snapshot, masked[file.path], file.path in private)
            | {"is_record": file.path.startswith(ledgers)}
            for file in files[:_MAX_FILES]
        ],
    }


def history_view(snapshot: Snapshot, records: list[ChangeRecord]) -> Iterator[Json]:
    """Yield a row for each change, which names any later change that must be undone before it."""
    standing = not_undone(records)
    standing_numbers = {record.number for record in standing}
    by_number = {record.number: record for record in records}
    blockers = later_changes(standing)

    def own_notes_first(path: str) -> tuple[bool, bool, str]:
        return not path.endswith(".md"), path.startswith(_ledgers_folder(snapshot)), path

    for record in records:
        if record.undoes:
            state = "undo"
        elif record.number in standing_numbers:
            state = "stands"
        else:
            state = "undone"
        notes_first = sorted(record.changed, key=own_notes_first)
        blocker = blockers.get(record.number)
        shared = set(record.changed or record.paths) & set(blocker.paths if blocker else ())
        yield {
            "id": record.number,
            "time": record.time,
            "summary": record.summary,
            "title": _title_of(snapshot, record, by_number),
            "paths": notes_first[:_MAX_NAMED_PATHS],
            "file_count": len(record.changed),
            "state": state,
            "built_on_by": blocker and blocker.number,
            "shared": min(shared, key=own_notes_first, default=None),
        }


def _ledgers_folder(snapshot: Snapshot) -> str:
    return f"{snapshot.layout.data}/Distilled/"


def _title_of(snapshot: Snapshot, record: ChangeRecord, by_number: dict[int, ChangeRecord]) -> str:
    if not record.undoes:
        return change_title(snapshot, record.summary)
    undone = by_number.get(record.undoes)
    if undone and not undone.undoes:
        return f"Undid: {change_title(snapshot, undone.summary)}"
    return f"Undid change {record.undoes}"


def _file_view(snapshot: Snapshot, file: FileChange, is_private: bool) -> Json:
    """Return a masked file's diff without its two header lines. A private file's is empty."""
    diff = "" if is_private else snapshot.redact(Change("", (file,)).diff())
    lines = diff.replace("\r\n", "\n").replace("\r", "\n").split("\n")[2:-1]
    if file.before is None:
        kind = "new"
    elif file.after is None:
        kind = "removed"
    else:
        kind = "changed"
    return {
        "path": file.path,
        "kind": kind,
        "is_private": is_private,
        "added": sum(line.startswith("+") for line in lines),
        "removed": sum(line.startswith("-") for line in lines),
        "lines": lines[:_MAX_DIFF_LINES],
        "line_count": len(lines),
    }
