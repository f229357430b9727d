"""Validate a vault, or part of it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.text import counted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, findings_in, in_order
from contextos_vault.vault.validation.incremental import all_note_findings
from contextos_vault.vault.validation.registry import Severity

_MAX_UNCACHED = 200  # notes; for more, the cached findings of the whole vault are quicker


@dataclass(frozen=True)
class Validation:
    """Holds the number of files that were checked, and the findings."""

    files: int
    findings: tuple[Finding, ...]

    def count(self, severity: Severity) -> int:
        """Return the number of findings of one severity."""
        return sum(finding.severity is severity for finding in self.findings)

    def by_rule(self) -> dict[str, list[Finding]]:
        """Return the findings grouped by rule, with errors first."""
        groups: dict[str, list[Finding]] = {}
        order = list(Severity)
        for finding in sorted(self.findings, key=lambda f: (order.index(f.severity), f.rule)):
            groups.setdefault(finding.rule, []).append(finding)
        return groups

    def absent_from(self, later: "Validation") -> list[Finding]:
        """Return the findings that `later` no longer has, whatever lines they have moved to."""
        remaining = Counter((f.rule, f.path, f.message) for f in later.findings)
        gone = []
        for finding in self.findings:
            key = finding.rule, finding.path, finding.message
            remaining[key] -= 1
            if remaining[key] < 0:
                gone.append(finding)
        return gone

    def summary(self) -> str:
        """Return a sentence with the number of files, and of findings of each severity."""
        counts = [counted(n, severity) for severity in Severity if (n := self.count(severity))]
        return f"{counted(self.files, 'file')} checked: {', '.join(counts) or 'no findings'}."

    def passed(self, *, strict: bool = False) -> bool:
        """Return whether there is no error and, if `strict`, no warning either."""
        return not (self.count(Severity.ERROR) or (strict and self.count(Severity.WARNING)))


def validate(snapshot: Snapshot, paths: Sequence[str] = ()) -> Validation:
    """Check the whole vault, or only the given files and folders."""
    scopes = [_path_in_vault(snapshot, path) for path in paths] or [""]

    def in_scope(path: str) -> bool:
        return any(not scope or f"{path}/".startswith(f"{scope}/") for scope in scopes)

    is_whole = "" in scopes
    notes = list(snapshot.index.kinds if is_whole else filter(in_scope, snapshot.index.kinds))
    copies = snapshot.index.copies.keys() - snapshot.index.kinds.keys()  # of attachments
    others = [path for path in (*snapshot.unreadable_folders, *copies) if in_scope(path)]
    if is_whole or len(notes) > _MAX_UNCACHED:
        of_notes = (finding for finding in all_note_findings(snapshot) if in_scope(finding.path))
        found = in_order([*of_notes, *findings_in(snapshot, others, in_scope)])
    else:
        found = findings_in(snapshot, [*notes, *others], in_scope)
    return Validation(len(notes), tuple(found))


def _path_in_vault(snapshot: Snapshot, typed: str) -> str:
    """Return a typed path relative to the vault's root, or raise if it is not in the vault.

    The path is tried from the working folder first, and then from the root.
    """
    for base in (Path.cwd(), snapshot.root):
        for absolute in (
            Path(os.path.normpath(base / typed)),
            Path(os.path.realpath(base / typed)),
        ):
            if absolute.is_relative_to(snapshot.root):
                relative = absolute.relative_to(snapshot.root).as_posix()
                spelled = snapshot.spelled(relative)
                if os.path.lexists(snapshot.root / spelled):
                    return "" if relative == "." else spelled
    hint = did_you_mean(typed, snapshot.index.kinds) or " Check the path."
    raise InputError("no-such-path", f"{typed} is not in the vault.{hint}")
