"""The tracker follows a vault and its findings, and says what changed since the last check."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from contextos_vault.editing.watch.generated_notes import with_pages
from contextos_vault.storage.file_events import is_relevant
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, require_known_rules
from contextos_vault.vault.validation.registry import Severity
from contextos_vault.vault.validation.validate import Validation, validate

MAX_LINES = 40


@dataclass(frozen=True)
class VaultState:
    """Holds the vault and its findings at one check, and how it differs from the check before."""

    snapshot: Snapshot
    findings: tuple[Finding, ...]
    changed: frozenset[str]  # the paths that were added, removed or edited
    is_new_day: bool  # also true at the first check
    has_added_or_removed_files: bool


class VaultTracker:
    """Loads and validates a vault again and again, and reuses the work of the last time."""

    def __init__(self, root: Path, today: date | None) -> None:
        self._root = root
        self._today = today
        self._last: Snapshot | None = None
        self._dirty_paths: set[str] = set()

    def refresh(self, dirty_paths: Collection[str]) -> VaultState:
        """Return the vault's state now, given the paths that file events have named.

        If this fails, the next call still reports all that changed since the last success.
        """
        self._dirty_paths.update(dirty_paths)
        old = self._last
        new = Snapshot.load(self._root, self._today, earlier=old, dirty_paths=self._dirty_paths)
        require_known_rules(new)
        new = with_pages(new)
        findings = validate(new).findings
        self._last = new
        self._dirty_paths = set()
        if old is None:
            return VaultState(
                new, findings, frozenset(), is_new_day=True, has_added_or_removed_files=True
            )
        added_or_removed = old.index.known ^ new.index.known
        kept = old.metadata.keys() & new.metadata.keys()
        changed = added_or_removed | {
            p for p in kept if old.metadata[p].digest != new.metadata[p].digest
        }
        if old.settings != new.settings:
            changed.add(new.spelled(new.layout.settings))
        relevant = frozenset(filter(is_relevant, changed))
        return VaultState(
            new, findings, relevant, old.today != new.today, bool(added_or_removed & relevant)
        )


@dataclass(frozen=True)
class Update:
    """Holds what `vault watch` reports after one check."""

    validation: Validation | None = None  # the whole vault; None when it could not be checked
    first: bool = False
    changed: tuple[str, ...] = ()
    appeared: tuple[Finding, ...] = ()
    cleared: tuple[Finding, ...] = ()
    # All the findings of each file whose findings differ from the last check's, if only by line.
    findings: Mapping[str, Sequence[Finding]] = field(default_factory=dict)
    written: tuple[str, ...] = ()
    problems: tuple[tuple[str, str], ...] = ()  # code and message
    notices: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        """Return the update as `vault watch --json` prints it."""
        result = self.validation
        return {
            "first": self.first,
            "files": result.files if result else None,
            "open": {str(level): result.count(level) for level in Severity} if result else None,
            "changed": list(self.changed),
            "appeared": [asdict(finding) for finding in self.appeared],
            "cleared": [asdict(finding) for finding in self.cleared],
            "findings": {path: list(map(asdict, found)) for path, found in self.findings.items()},
            "written": list(self.written),
            "problems": [{"code": code, "message": message} for code, message in self.problems],
            "notices": list(self.notices),
        }

    @property
    def lines(self) -> list[str]:
        """Return the update as `vault watch` prints it."""
        lines = [*self.notices]
        if self.changed:
            more = f" and {len(self.changed) - 1:,} more" if self.changed[1:] else ""
            lines.append(f"Changed: {self.changed[0]}{more}")
        lines += [*_finding_lines("+", self.appeared), *_finding_lines("-", self.cleared)]
        lines += [f"Wrote {path}" for path in self.written]
        lines += [f"error[{code}]: {message}" for code, message in self.problems]
        return [*lines, self.validation.summary()] if self.validation else lines


def findings_not_in(findings: Sequence[Finding], others: Sequence[Finding]) -> tuple[Finding, ...]:
    """Return the findings that `others` lacks. One that only moved to another line is not new."""
    exact = set(others)
    unmatched = Counter(map(_identity, exact - set(findings)))
    missing = []
    for finding in findings:
        if finding in exact:
            continue
        if unmatched[_identity(finding)]:
            unmatched[_identity(finding)] -= 1
        else:
            missing.append(finding)
    return tuple(missing)


def findings_of_changed_files(
    findings: Sequence[Finding], before: Sequence[Finding]
) -> dict[str, list[Finding]]:
    """Return all the findings of each file that had other ones before. It may have none now."""
    paths = {finding.path for finding in set(findings) ^ set(before)}
    by_path: dict[str, list[Finding]] = {path: [] for path in sorted(paths)}
    for finding in findings:
        if finding.path in paths:
            by_path[finding.path].append(finding)
    return by_path


def _identity(finding: Finding) -> tuple[str, ...]:
    """Return all that describes a finding except its position."""
    return finding.path, finding.rule, finding.severity, finding.message


def _finding_lines(sign: str, findings: Sequence[Finding]) -> list[str]:
    shown = sorted(findings, key=lambda f: list(Severity).index(f.severity))[:MAX_LINES]
    lines = [f"{sign} {f.path}:{f.line}: {f.severity}[{f.rule}] {f.message}" for f in shown]
    more = len(findings) - len(shown)
    return [*lines, f"{sign} … and {more:,} more."] if more else lines
