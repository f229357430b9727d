"""Checking a vault, or part of it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.text import counted
from contextos_vault.vault.layout import CONFLICT_COPY
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, findings_in, in_order
from contextos_vault.vault.validation.incremental import all_note_findings
from contextos_vault.vault.validation.registry import Severity

_CHECKED_AFRESH = 200  # notes; for more, what is remembered of the whole vault is quicker


@dataclass(frozen=True)
class Validation:
    files: int
    findings: tuple[Finding, ...]

    def count(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)

    def by_rule(self) -> dict[str, list[Finding]]:
        """Errors first."""
        groups: dict[str, list[Finding]] = {}
        for finding in sorted(
            self.findings, key=lambda f: (list(Severity).index(f.severity), f.rule)
        ):
            groups.setdefault(finding.rule, []).append(finding)
        return groups

    def absent_from(self, later: "Validation") -> list[Finding]:
        """The findings that `later` no longer has. Their lines may have moved in between."""
        left = Counter((f.rule, f.path, f.message) for f in later.findings)
        gone = []
        for finding in self.findings:
            left[key := (finding.rule, finding.path, finding.message)] -= 1
            gone += [finding] if left[key] < 0 else []
        return gone

    def summary(self) -> str:
        counts = [counted(n, severity) for severity in Severity if (n := self.count(severity))]
        return f"{counted(self.files, 'file')} checked: {', '.join(counts) or 'no findings'}."

    def passed(self, *, strict: bool = False) -> bool:
        return not (self.count(Severity.ERROR) or (strict and self.count(Severity.WARNING)))


def validate(snapshot: Snapshot, paths: Sequence[str] = ()) -> Validation:
    """Check the whole vault, or only the given files and folders."""
    scopes = [_path_in_vault(snapshot, path) for path in paths] or [""]

    def wanted(path: str) -> bool:
        return any(not scope or f"{path}/".startswith(f"{scope}/") for scope in scopes)

    is_whole = "" in scopes
    notes = list(snapshot.index.kinds if is_whole else filter(wanted, snapshot.index.kinds))
    copies = (
        p for p in snapshot.index.known - snapshot.index.kinds.keys() if CONFLICT_COPY.search(p)
    )
    others = [path for path in (*snapshot.unreadable_folders, *copies) if wanted(path)]
    if is_whole or len(notes) > _CHECKED_AFRESH:
        known = (finding for finding in all_note_findings(snapshot) if wanted(finding.path))
        found = in_order([*known, *findings_in(snapshot, others, wanted)])
    else:
        found = findings_in(snapshot, [*notes, *others], wanted)
    return Validation(len(notes), tuple(found))


def _path_in_vault(snapshot: Snapshot, given: str) -> str:
    """A path as a person typed it: from the working folder, else from the vault's root."""
    for base in (Path.cwd(), snapshot.root):
        for place in (Path(os.path.normpath(base / given)), Path(os.path.realpath(base / given))):
            if place.is_relative_to(snapshot.root):
                relative = place.relative_to(snapshot.root).as_posix()
                spelled = snapshot.spelled(relative)
                if os.path.lexists(snapshot.root / spelled):
                    return "" if relative == "." else spelled
    hint = did_you_mean(given, snapshot.index.kinds) or " Check the path."
    raise InputError("no-such-path", f"{given} is not in the vault.{hint}")
