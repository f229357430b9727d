"""The rule registry. A rule's name is stable, and its docstring is its page in the manual."""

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


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Violation(NamedTuple):
    path: str
    line: int  # from 0
    message: str  # what is wrong, then what to do
    quotes: str = ""  # any other line that the message quotes from, which may hold a secret


NoteCheck = Callable[[Snapshot, Note], Iterator[Violation]]
PathCheck = Callable[[Snapshot, str], Iterator[Violation]]
VaultCheck = Callable[[Snapshot], Iterator[Violation]]

CHECKED_KINDS = frozenset(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED}


@dataclass(frozen=True)
class Rule:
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


PROPERTY = "contextos-rules"
LEVELS = ("off", "note", "warning", "error")


def level_of(snapshot: Snapshot, rule: Rule, path: str) -> str:
    level = snapshot.settings.rules.get(rule.name, rule.severity)
    for pattern, levels in snapshot.settings.overrides.items():
        if rule.name in levels and matches(pattern, path):
            level = levels[rule.name]
    note = snapshot.note_including_private(path) if path in snapshot.index.kinds else None
    own = own_levels(note).get(rule.name) if note else None
    return own if own in LEVELS else level


def own_levels(note: Note) -> dict[str, str]:
    """A list of rules turns them off; `rule: level` pairs set a level."""
    value = note.properties.values.get(PROPERTY)
    if isinstance(value, dict):
        return {
            name: "off" if level is False else fold(str(level)) for name, level in value.items()
        }
    return dict.fromkeys(note.properties.texts(PROPERTY), "off")
