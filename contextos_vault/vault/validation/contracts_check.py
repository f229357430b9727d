"""The gate before an edit: it may not add an error. Errors that were there never block it."""

from collections import Counter
from collections.abc import Mapping

from contextos_vault.errors import NOTHING_WRITTEN, RefusedError
from contextos_vault.hints import Message
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, findings_in
from contextos_vault.vault.validation.registry import Severity


def require_no_new_error(before: Snapshot, after: Snapshot, moves: Mapping[str, str]) -> None:
    """`moves` gives each moved file's new path: its old errors go with it."""
    edited = {path for path, note in after.edited.items() if before.edited.get(path) is not note}
    touched = edited | (before.index.known ^ after.index.known)
    if not (new := _errors(after, touched)):
        return
    old = _errors(before, touched)
    allowed = Counter((f.rule, moves.get(f.path, f.path)) for f in old)
    said_before = {(f.rule, f.message) for f in old}
    excess = Counter((f.rule, f.path) for f in new) - allowed
    added = [finding for finding in new if (finding.rule, finding.path) in excess]
    if added:
        first = min(added, key=lambda finding: (finding.rule, finding.message) in said_before)
        raise RefusedError(
            "contract",
            Message(
                f"That would break the rule {first.rule} in {first.path}: ",
                first.with_hints,
                f" {NOTHING_WRITTEN}",
            ),
        )


def _errors(snapshot: Snapshot, paths: set[str]) -> list[Finding]:
    notes = [path for path in paths if path in snapshot.index.kinds]
    return findings_in(snapshot, notes, lambda path: True, only=Severity.ERROR)
