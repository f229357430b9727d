"""Running the rules: from their faults to findings, at the level that the vault has set."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from contextos_vault.errors import NOTHING_WRITTEN, RefusedError, did_you_mean
from contextos_vault.hints import Message, restore_hints
from contextos_vault.vault.secrets import secrets_in
from contextos_vault.vault.settings import bad_settings
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import RULES, Rule, Severity, Violation, level_of
from contextos_vault.vault.validation.rules import (  # noqa: F401  (importing fills the registry)
    contexts,
    domains,
    files,
    links,
    logs,
    projects,
    properties,
    rituals,
    wording,
)


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    path: str
    line: int  # from 1
    message: str

    @property
    def with_hints(self) -> Message:
        """Return the message for a front end that words hints in its own way."""
        return restore_hints(self.message, RULES[self.rule].hints)


def findings_in(
    snapshot: Snapshot,
    notes: Sequence[str],
    wanted: Callable[[str], bool],
    only: Severity | None = None,
) -> list[Finding]:
    """Those of `notes`, and those about the whole vault that fall on a `wanted` path."""
    chosen = [
        rule
        for rule in RULES.values()
        if only is None or only in (rule.severity, *_levels_set(snapshot, rule))
    ]
    faults = [(r, fault) for r in chosen if r.check_vault for fault in r.check_vault(snapshot)]
    faults += (pair for path in notes for pair in _faults(snapshot, chosen, path))
    found = _findings(snapshot, (pair for pair in faults if wanted(pair[1].path)))
    return in_order(finding for finding in found if only in (None, finding.severity))


def note_findings(snapshot: Snapshot, path: str) -> Iterator[Finding]:
    return _findings(snapshot, _faults(snapshot, RULES.values(), path))


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(set(findings), key=lambda f: (f.path, f.line, f.rule, f.message))


def require_known_rules(snapshot: Snapshot) -> None:
    settings = snapshot.settings
    for name in (
        name for levels in (settings.rules, *settings.overrides.values()) for name in levels
    ):
        if name not in RULES:
            hint = did_you_mean(name, RULES) or " Remove it."
            raise bad_settings(snapshot.layout.settings, f'There is no rule "{name}".{hint}')


def _faults(
    snapshot: Snapshot, chosen: Iterable[Rule], path: str
) -> Iterator[tuple[Rule, Violation]]:
    kind = snapshot.kind(path)
    note = snapshot.note_including_private(path) if path in snapshot.index.kinds else None
    for rule in chosen:
        if rule.check_path:
            for fault in rule.check_path(snapshot, path):
                yield rule, fault
        elif note and rule.check_note and kind in rule.kinds:
            for fault in rule.check_note(snapshot, note):
                yield rule, fault


def _findings(snapshot: Snapshot, faults: Iterable[tuple[Rule, Violation]]) -> Iterator[Finding]:
    for rule, fault in faults:
        if (level := level_of(snapshot, rule, fault.path)) != "off":
            said = _said(snapshot, rule, fault)
            yield Finding(rule.name, Severity(level), fault.path, fault.line + 1, said)


def _levels_set(snapshot: Snapshot, rule: Rule) -> list[str | None]:
    settings = snapshot.settings
    return [levels.get(rule.name) for levels in (settings.rules, *settings.overrides.values())]


def _said(snapshot: Snapshot, rule: Rule, fault: Violation) -> str:
    """A finding may be shown to a model, so it never quotes a private note or a secret."""
    note, never_store = snapshot.note_including_private(fault.path), snapshot.settings.never_store
    if note and snapshot.is_private(fault.path):
        return f"{rule.description} The note is private, so open it to see more."
    line = "".join(note.lines[fault.line : fault.line + 1]) if note else ""
    if rule.name == "secret-in-note":
        return fault.message
    if note and (shown := snapshot.mask(note)) is not note:
        is_withheld = line != "".join(shown.lines[fault.line : fault.line + 1])
        if is_withheld or (fault.quotes in note.text and fault.quotes not in shown.text):
            return f"{rule.description} The line's source is private, so open the note to see more."
    return (
        rule.description
        if any(any(secrets_in(text, never_store)) for text in (line, fault.quotes))
        else snapshot.redact(fault.message)
    )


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
