"""Rules about what is written in a ContextOS vault: its tags, and blanks never filled in."""

import re
from collections.abc import Iterator
from functools import lru_cache

from contextos_vault.contracts.registry import CHECKED_KINDS, Fault, Severity, note_rule
from contextos_vault.errors import nearest
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import fold
from contextos_vault.vault.domains import domains
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.schemas import load_schema
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.templates import placeholders

_BUILT_IN_TAGS = {
    "type": ("task", "scratch", "link", "meeting", "decision", "person", "transcript"),
    "system": ("ritual", "rule", "change"),
    "org": ("*",),
}
_LISTED_TAG = re.compile(r"(?<![\w#\[])#([\w*/-]+)|`([\w-]+/[\w*/-]+)`")
# Instructions and READMEs describe tags and blanks; they do not use them.
_WRITTEN_KINDS = CHECKED_KINDS - {Kind.INSTRUCTIONS, Kind.RITUAL, Kind.README}


@note_rule("tag-unknown", Severity.WARNING, *_WRITTEN_KINDS)
def tag_unknown(snapshot: Snapshot, note: Note) -> Iterator[Fault]:
    """A tag is not built in, not in `_rules-tagging.md`, and not in the `tags` setting."""
    if not snapshot.layout.is_contextos:
        return
    known, generated = _known_tags(snapshot), generated_lines(note)
    for tag in (tag for tag in note.tags if tag.line not in generated):
        parts = fold(tag.name).split("/")
        families = {"/".join([*parts[:depth], "*"]) for depth in range(len(parts))}
        if fold(tag.name) not in known and not families & known:
            guess = nearest(tag.name, sorted(known), cutoff=75)
            advice = (
                f"Did you mean #{guess}?"
                if guess
                else "Remove it, or add it to `tags` in the settings."
            )
            yield Fault(note.path, tag.line, f"#{tag.name} is not a known tag. {advice}")


@note_rule("placeholder-left", Severity.ERROR, *(CHECKED_KINDS - {Kind.RITUAL, Kind.README}))
def placeholder_left(snapshot: Snapshot, note: Note) -> Iterator[Fault]:
    """`[YYYY-MM-DD]`, `[domain-name]`, `[PLACEHOLDER]` or `[example]` stands outside a template."""
    if snapshot.layout.is_contextos:
        generated = generated_lines(note)
        for line, text in placeholders(note):
            if line not in generated:
                yield Fault(
                    note.path, line, f"{text} was never filled in. Fill it in or remove it."
                )


@lru_cache(maxsize=1)
def _known_tags(snapshot: Snapshot) -> set[str]:
    families = _BUILT_IN_TAGS | {
        "domain": [domain.name for domain in domains(snapshot)],
        "status": load_schema("project")["properties"]["status"]["enum"],
    }
    tags = [f"{family}/{name}" for family, names in families.items() for name in names]
    if rules := snapshot.note(f"{snapshot.layout.system}/rules/_rules-tagging.md"):
        listed = (match[1] or match[2] for match in _LISTED_TAG.finditer(rules.text))
        tags += [tag for tag in listed if tag != "domain/*"]
    return {fold(tag).removeprefix("#") for tag in (*tags, *snapshot.settings.tags)}
