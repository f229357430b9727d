"""Register the rules. A rule's name is stable, and its docstring is its page in the manual."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from contextos_vault.hints import Hint
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import matches
from contextos_vault.vault.snapshot import Snapshot

RULES_PROPERTY = "contextos-rules"  # by which a note sets its own levels
LEVELS = ("off", "note", "warning", "error")
CHECKED_KINDS = frozenset(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED}


class Severity(StrEnum):
    """Says how serious a finding is."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Violation(NamedTuple):
    """Holds one place where a rule is broken, as the rule reports it."""

    path: str
    line: int  # from 0
    message: str  # what is wrong, then what to do
    quotes: str = ""  # any other line that the message quotes from, which may hold a secret


NoteCheck = Callable[[Snapshot, Note], Iterator[Violation]]
PathCheck = Callable[[Snapshot, str], Iterator[Violation]]
VaultCheck = Callable[[Snapshot], Iterator[Violation]]


@dataclass(frozen=True)
class Rule:
    """Holds a rule's name and default severity, and its check of a note, a path or the vault."""

    name: str
    severity: Severity
    description: str
    kinds: frozenset[Kind] = frozenset()
    check_note: NoteCheck | None = None
    check_path: PathCheck | None = None
    check_vault: VaultCheck | None = None
    # The hints that its messages may hold. A finding is cached and printed as a plain string.
    hints: Sequence[Hint] = ()


RULES: dict[str, Rule] = {}


def note_rule(
    name: str, severity: Severity, *kinds: Kind, hints: Sequence[Hint] = ()
) -> Callable[[NoteCheck], NoteCheck]:
    """Register a rule for each note of the given kinds, or of any checked kind."""

    def register(check: NoteCheck) -> NoteCheck:
        description = inspect.getdoc(check) or ""
        checked = frozenset(kinds or CHECKED_KINDS)
        RULES[name] = Rule(name, severity, description, checked, check, hints=hints)
        return check

    return register


def path_rule(name: str, severity: Severity) -> Callable[[PathCheck], PathCheck]:
    """Register a rule for each note's path, whether or not the note can be read."""

    def register(check: PathCheck) -> PathCheck:
        RULES[name] = Rule(name, severity, inspect.getdoc(check) or "", check_path=check)
        return check

    return register


def vault_rule(
    name: str, severity: Severity, *, hints: Sequence[Hint] = ()
) -> Callable[[VaultCheck], VaultCheck]:
    """Register a rule that looks at the vault as a whole."""

    def register(check: VaultCheck) -> VaultCheck:
        RULES[name] = Rule(
            name, severity, inspect.getdoc(check) or "", check_vault=check, hints=hints
        )
        return check

    return register


def level_of(snapshot: Snapshot, rule: Rule, path: str) -> str:
    """Return a rule's level for a path: a severity, or "off".

    The note's own property wins over the overrides in the settings, and those win over `rules`.
    """
    level = snapshot.settings.rules.get(rule.name, rule.severity)
    for pattern, levels in snapshot.settings.overrides.items():
        if rule.name in levels and matches(pattern, path):
            level = levels[rule.name]
    note = snapshot.note_including_private(path) if path in snapshot.index.kinds else None
    note_level = note_levels(note).get(rule.name) if note else None
    return note_level if note_level in LEVELS else level


def note_levels(note: Note) -> dict[str, str]:
    """Return the levels that a note's `contextos-rules` property sets, by rule.

    A list of rules turns them off, and `rule: level` pairs set their levels.
    """
    value = note.properties.values.get(RULES_PROPERTY)
    if isinstance(value, dict):
        return {
            name: "off" if level is False else fold(str(level)) for name, level in value.items()
        }
    return dict.fromkeys(note.properties.texts(RULES_PROPERTY), "off")
