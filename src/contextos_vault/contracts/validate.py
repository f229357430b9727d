"""Running the rules over a vault."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from contextos_vault.contracts import rules  # noqa: F401  (importing it fills the registry)
from contextos_vault.contracts.levels import level_of
from contextos_vault.contracts.registry import RULES, Fault, Rule, Severity
from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.notes.text import counted
from contextos_vault.vault.layout import CONFLICT_COPY
from contextos_vault.vault.secrets import redacted, secrets_in
from contextos_vault.vault.settings import bad_settings
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    path: str
    line: int  # from 1
    message: str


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

    notes = [path for path in snapshot.index.kinds if wanted(path)]
    copies = (
        p for p in snapshot.index.known - snapshot.index.kinds.keys() if CONFLICT_COPY.search(p)
    )
    others = [path for path in (*snapshot.unreadable_folders, *copies) if wanted(path)]
    return Validation(len(notes), tuple(findings_in(snapshot, [*notes, *others], wanted)))


def findings_in(
    snapshot: Snapshot,
    notes: Sequence[str],
    wanted: Callable[[str], bool],
    only: Severity | None = None,
) -> list[Finding]:
    """Those of `notes`, and those about the whole vault that fall on a `wanted` path."""
    findings = {
        Finding(
            rule.name, Severity(level), fault.path, fault.line + 1, _said(snapshot, rule, fault)
        )
        for rule in RULES.values()
        if only is None or only in (rule.severity, *_levels_set(snapshot, rule))
        for fault in _faults(rule, snapshot, notes)
        if wanted(fault.path) and (level := level_of(snapshot, rule, fault.path)) != "off"
        if only in (None, level)
    }
    return sorted(findings, key=lambda f: (f.path, f.line, f.rule, f.message))


def require_known_rules(snapshot: Snapshot) -> None:
    settings = snapshot.settings
    for name in (
        name for levels in (settings.rules, *settings.overrides.values()) for name in levels
    ):
        if name not in RULES:
            hint = did_you_mean(name, RULES) or " Remove it."
            raise bad_settings(snapshot.layout.settings, f'There is no rule "{name}".{hint}')


def _levels_set(snapshot: Snapshot, rule: Rule) -> list[str | None]:
    settings = snapshot.settings
    return [levels.get(rule.name) for levels in (settings.rules, *settings.overrides.values())]


def _said(snapshot: Snapshot, rule: Rule, fault: Fault) -> str:
    """A finding may be shown to a model, so it never quotes a private note or a secret."""
    note, never_store = snapshot.note(fault.path), snapshot.settings.never_store
    if note and snapshot.is_private(fault.path):
        return f"{rule.description} The note is private, so open it to see more."
    line = "".join(note.lines[fault.line : fault.line + 1]) if note else ""
    if rule.name == "secret-in-note":
        return fault.message
    return (
        rule.description
        if any(any(secrets_in(text, never_store)) for text in (line, fault.quotes))
        else redacted(fault.message, never_store)
    )


def _faults(rule: Rule, snapshot: Snapshot, paths: Sequence[str]) -> Iterator[Fault]:
    if rule.check_vault:
        yield from rule.check_vault(snapshot)
    for path in paths:
        if rule.check_path:
            yield from rule.check_path(snapshot, path)
        if rule.check_note and snapshot.kind(path) in rule.kinds and (note := snapshot.note(path)):
            yield from rule.check_note(snapshot, note)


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
