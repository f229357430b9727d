"""The vault and its findings, and what changed since the last look."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from contextos_vault.editing.watch.generated_notes import with_pages
from contextos_vault.storage.file_events import matters
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, require_known_rules
from contextos_vault.vault.validation.registry import Severity
from contextos_vault.vault.validation.validate import Validation, validate


@dataclass(frozen=True)
class State:
    snapshot: Snapshot
    findings: tuple[Finding, ...]
    changed: frozenset[str]  # since the state before: added, removed, or with another text
    is_new_day: bool  # the first state counts as one
    has_other_files: bool


class Tracker:
    def __init__(self, root: Path, today: date | None) -> None:
        self._root = root
        self._today = today
        self._last: Snapshot | None = None
        self._heard: set[str] = set()

    def refresh(self, heard: Collection[str]) -> State:
        """If this fails, the next call still sees all that changed since the last success."""
        self._heard.update(heard)
        old = self._last
        new = Snapshot.load(self._root, self._today, earlier=old, dirty_paths=self._heard)
        require_known_rules(new)
        new = with_pages(new)
        findings = validate(new).findings
        self._last, self._heard = new, set()
        if old is None:
            return State(new, findings, frozenset(), True, True)
        moved = old.index.known ^ new.index.known
        both = old.metadata.keys() & new.metadata.keys()
        changed = moved | {p for p in both if old.metadata[p].digest != new.metadata[p].digest}
        if old.settings != new.settings:
            changed.add(new.spelled(new.layout.settings))
        shown = frozenset(filter(matters, changed))
        return State(new, findings, shown, old.today != new.today, bool(moved & shown))


MAX_LINES = 40


@dataclass(frozen=True)
class Update:
    validation: Validation | None = None  # the whole vault; None when it could not be checked
    first: bool = False
    changed: tuple[str, ...] = ()
    appeared: tuple[Finding, ...] = ()
    cleared: tuple[Finding, ...] = ()
    written: tuple[str, ...] = ()
    problems: tuple[tuple[str, str], ...] = ()  # code and message
    notices: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        result = self.validation
        return {
            "first": self.first,
            "files": result.files if result else None,
            "open": {str(level): result.count(level) for level in Severity} if result else None,
            "changed": list(self.changed),
            "appeared": [asdict(finding) for finding in self.appeared],
            "cleared": [asdict(finding) for finding in self.cleared],
            "written": list(self.written),
            "problems": [{"code": code, "message": message} for code, message in self.problems],
            "notices": list(self.notices),
        }

    @property
    def lines(self) -> list[str]:
        lines = [*self.notices]
        if self.changed:
            more = f" and {len(self.changed) - 1:,} more" if self.changed[1:] else ""
            lines.append(f"Changed: {self.changed[0]}{more}")
        lines += [*_listed("+", self.appeared), *_listed("-", self.cleared)]
        lines += [f"Wrote {path}" for path in self.written]
        lines += [f"error[{code}]: {message}" for code, message in self.problems]
        return [*lines, self.validation.summary()] if self.validation else lines


def not_among(findings: Sequence[Finding], others: Sequence[Finding]) -> tuple[Finding, ...]:
    """A finding that only moved to another line is still the same finding."""
    ours, theirs = set(findings), set(others)
    spare = Counter(map(_identity, theirs - ours))
    left = []
    for finding in (finding for finding in findings if finding not in theirs):
        spare[_identity(finding)] -= 1
        if spare[_identity(finding)] < 0:
            left.append(finding)
    return tuple(left)


def _identity(finding: Finding) -> tuple[str, ...]:
    return finding.path, finding.rule, finding.severity, finding.message


def _listed(sign: str, findings: Sequence[Finding]) -> list[str]:
    shown = sorted(findings, key=lambda f: list(Severity).index(f.severity))[:MAX_LINES]
    lines = [f"{sign} {f.path}:{f.line}: {f.severity}[{f.rule}] {f.message}" for f in shown]
    more = len(findings) - len(shown)
    return [*lines, f"{sign} … and {more:,} more."] if more else lines
