"""What the watch has to say after one look at the vault."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.registry import Severity
from contextos_vault.vault.validation.validate import Validation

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
