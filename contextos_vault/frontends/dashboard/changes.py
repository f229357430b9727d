"""Changes: the distillation that is pending, and the transactions on record."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import islice

from contextos_vault.editing.distill.report import DistillReport
from contextos_vault.editing.draft import masked_file, private_files
from contextos_vault.frontends.dashboard.inline_text import Json, spans
from contextos_vault.storage.change import BOOKKEEPING, Change, FileChange
from contextos_vault.storage.journal import ChangeRecord, built_on, still_standing
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

MAX_FILES = 300
MAX_LINES = 3000  # of one file's diff
_NAMED = 3


def pending_view(snapshot: Snapshot, report: DistillReport, change: Change) -> Json:
    # Its last line says where the report is, which is not true until it is applied.
    lines = [line for line in replace(report, journals=[]).lines if line.strip()]
    return {
        "has_domains": bool(report.domains or report.projects),
        "seen": fingerprint(change),
        "report": [
            {"is_detail": line[0] == " ", "spans": spans(snapshot, line.strip().removeprefix("- "))}
            for line in lines
        ],
        **diff_view(snapshot, change),
    }


def fingerprint(change: Change) -> str:
    """Of all that the page showed, so that Apply never writes anything else."""
    shown = set(change.paths)
    return sha256(repr([file for file in change.files if file.path in shown]).encode()).hexdigest()


def diff_view(snapshot: Snapshot, change: Change) -> Json:
    files = [file for file in change.files if not file.path.startswith(BOOKKEEPING)]
    hidden = private_files(snapshot, change)
    own_record = f"{snapshot.layout.data}/Distilled/"
    files.sort(
        key=lambda f: (f.path.startswith(own_record), snapshot.kind(f.path) is not Kind.CONTEXT)
    )
    return {
        "file_count": len(files),
        "files": [
            _file_view(snapshot, file, file.path in hidden)
            | {"is_record": file.path.startswith(own_record)}
            for file in files[:MAX_FILES]
        ],
    }


def history_view(records: list[ChangeRecord]) -> Iterator[Json]:
    standing = still_standing(records)
    stands, later = {record.number for record in standing}, built_on(standing)
    for record in records:
        blocker = later.get(record.number)
        state = "undo" if record.undoes else "stands" if record.number in stands else "undone"
        yield {
            "id": record.number,
            "time": record.time,
            "summary": record.summary,
            "paths": sorted(record.changed, key=lambda path: not path.endswith(".md"))[:_NAMED],
            "file_count": len(record.changed),
            "state": state,
            "built_on_by": blocker and blocker.number,
            "shared": blocker and min(set(record.changed or record.paths) & set(blocker.paths)),
        }


def _file_view(snapshot: Snapshot, file: FileChange, is_private: bool) -> Json:
    diff = "" if is_private else snapshot.redact(Change("", (masked_file(snapshot, file),)).diff())
    lines = diff.replace("\r\n", "\n").replace("\r", "\n").split("\n")[2:-1]
    return {
        "path": file.path,
        "kind": "new" if file.before is None else "removed" if file.after is None else "changed",
        "is_private": is_private,
        "added": sum(line.startswith("+") for line in lines),
        "removed": sum(line.startswith("-") for line in lines),
        "lines": list(islice(lines, MAX_LINES)),
        "line_count": len(lines),
    }
