"""How loud a rule is for one note: by the settings, by its path, then by the note's own wish."""

from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.vault.paths import matches
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import Rule

PROPERTY = "contextos-rules"
LEVELS = ("off", "note", "warning", "error")


def level_of(snapshot: Snapshot, rule: Rule, path: str) -> str:
    level = snapshot.settings.rules.get(rule.name, rule.severity)
    for pattern, levels in snapshot.settings.overrides.items():
        if rule.name in levels and matches(pattern, path):
            level = levels[rule.name]
    note = snapshot.note(path) if path in snapshot.index.kinds else None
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
