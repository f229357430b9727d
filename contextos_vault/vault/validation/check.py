"""Run the rules, and turn their violations into findings at the levels that the vault has set."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from contextos_vault.errors import NOTHING_WRITTEN, RefusedError, did_you_mean
from contextos_vault.hints import Hint, Message, restore_hints
from contextos_vault.markdown.note import Note
from contextos_vault.vault.privacy import session_of
from contextos_vault.vault.secrets import secrets_in
from contextos_vault.vault.settings import bad_settings
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import RULES, Rule, Severity, Violation, level_of
from contextos_vault.vault.validation.rules import (  # noqa: F401  (importing fills the registry)
    contexts,
    domains,
    files,
    leftovers,
    links,
    logs,
    projects,
    properties,
    rituals,
    wording,
)

# What was said in a session is a record, so its links, tags and wording are not to be corrected.
_RULES_FOR_TURNS = ("secret-in-note", "file-too-large", "frontmatter-invalid")


@dataclass(frozen=True)
class Finding:
    """Holds one reported violation, with a message that is safe to show."""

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
    include: Callable[[str], bool],
    only: Severity | None = None,
) -> list[Finding]:
    """Check `notes` and the vault as a whole, without any cache, and return the sorted findings.

    A finding is kept if `include` accepts its path, and if it has the severity `only`, when given.
    """
    rules = [
        rule
        for rule in RULES.values()
        if only is None or only in (rule.severity, *_configured_levels(snapshot, rule))
    ]
    violations = []
    for rule in rules:
        if rule.check_vault:
            violations += [(rule, violation) for violation in rule.check_vault(snapshot)]
    for path in notes:
        violations += _violations(snapshot, rules, path)
    included = [(rule, violation) for rule, violation in violations if include(violation.path)]
    findings = _to_findings(snapshot, included)
    return in_order(finding for finding in findings if only in (None, finding.severity))


def note_findings(snapshot: Snapshot, path: str) -> Iterator[Finding]:
    """Yield the findings of the rules that check one note or its path."""
    return _to_findings(snapshot, _violations(snapshot, RULES.values(), path))


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings without duplicates, by path and line."""
    return sorted(set(findings), key=lambda f: (f.path, f.line, f.rule, f.message))


def require_known_rules(snapshot: Snapshot) -> None:
    """Raise if the settings give a level to a rule that does not exist."""
    settings = snapshot.settings
    for levels in (settings.rules, *settings.overrides.values()):
        for name in levels:
            if name not in RULES:
                hint = did_you_mean(name, RULES) or " Remove it."
                raise bad_settings(snapshot.layout.settings, f'There is no rule "{name}".{hint}')


def _violations(
    snapshot: Snapshot, rules: Iterable[Rule], path: str
) -> Iterator[tuple[Rule, Violation]]:
    """Yield each of `rules` that a path or its note breaks, with the violation."""
    kind = snapshot.kind(path)
    note = snapshot.note_including_private(path) if path in snapshot.index.kinds else None
    if note and note.cached(session_of):
        rules = [rule for rule in rules if rule.check_path or rule.name in _RULES_FOR_TURNS]
    for rule in rules:
        if rule.check_path:
            for violation in rule.check_path(snapshot, path):
                yield rule, violation
        elif note and rule.check_note and kind in rule.kinds:
            for violation in rule.check_note(snapshot, note):
                yield rule, violation


def _to_findings(
    snapshot: Snapshot, violations: Iterable[tuple[Rule, Violation]]
) -> Iterator[Finding]:
    """Yield a finding for each violation whose rule is not turned off for its path."""
    for rule, violation in violations:
        if (level := level_of(snapshot, rule, violation.path)) != "off":
            message = _safe_message(snapshot, rule, violation)
            yield Finding(rule.name, Severity(level), violation.path, violation.line + 1, message)


def _configured_levels(snapshot: Snapshot, rule: Rule) -> list[str | None]:
    """Return each level that the settings give a rule, for the vault or for some paths."""
    settings = snapshot.settings
    return [levels.get(rule.name) for levels in (settings.rules, *settings.overrides.values())]


def _safe_message(snapshot: Snapshot, rule: Rule, violation: Violation) -> str:
    """Return a violation's message, or the rule's description if it would give something away.

    A finding may be shown to a model, so it never quotes a private note or a secret.
    """
    note = snapshot.note_including_private(violation.path)
    if note and snapshot.is_private(violation.path):
        return f"{rule.description} The note is private, so open it to see more."
    if rule.name == "secret-in-note":
        return violation.message  # it names only the kind of secret
    if note and _quotes_withheld_line(snapshot, note, violation):
        return f"{rule.description} The line's source is private, so open the note to see more."
    line = _line_at(note, violation.line) if note else ""
    for text in (line, violation.quotes):
        if any(secrets_in(text, snapshot.settings.never_store)):
            return rule.description
    return snapshot.redact(violation.message)


def _quotes_withheld_line(snapshot: Snapshot, note: Note, violation: Violation) -> bool:
    """Return whether a violation is on, or quotes, a line that came from a private note."""
    masked = snapshot.mask(note)
    if masked is note:
        return False
    if _line_at(note, violation.line) != _line_at(masked, violation.line):
        return True
    return violation.quotes in note.text and violation.quotes not in masked.text


def _line_at(note: Note, number: int) -> str:
    return "".join(note.lines[number : number + 1])


def require_no_new_error(before: Snapshot, after: Snapshot, moves: Mapping[str, str]) -> None:
    """Raise if a file has more errors of some rule after an edit than it had before.

    `moves` maps the old path of each moved file to its new path, so that its old errors go with it.
    """
    edited = {path for path, note in after.edited.items() if before.edited.get(path) is not note}
    touched = edited | (before.index.known ^ after.index.known)
    new = _errors(after, touched)
    if not new:
        return
    old = _errors(before, touched)
    allowed = Counter((f.rule, moves.get(f.path, f.path)) for f in old)
    excess = Counter((f.rule, f.path) for f in new) - allowed
    added = [finding for finding in new if (finding.rule, finding.path) in excess]
    if not added:
        return
    # Prefer to name an error whose message is new.
    old_messages = {(f.rule, f.message) for f in old}
    first = next((f for f in added if (f.rule, f.message) not in old_messages), added[0])
    opening = Message("That would ", Hint.BROKEN_RULE.of(first.rule), f" in {first.path}: ")
    raise RefusedError("contract", Message(opening, first.with_hints, f" {NOTHING_WRITTEN}"))


def _errors(snapshot: Snapshot, paths: set[str]) -> list[Finding]:
    """Return the errors of these notes, and those of the vault as a whole."""
    notes = [path for path in paths if path in snapshot.index.kinds]
    return findings_in(snapshot, notes, lambda path: True, only=Severity.ERROR)
