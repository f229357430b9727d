"""Rules about a note's properties."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.domains import choice
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import matches
from contextos_vault.vault.schemas import own_schema, own_schema_problems, schema_problems
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import (
    LEVELS,
    PROPERTY,
    RULES,
    Severity,
    Violation,
    note_rule,
    own_levels,
)

_LISTS = {"tag": "tags", "alias": "aliases", "cssclass": "cssclasses"}


@dataclass(frozen=True)
class Misformed:
    name: str
    message: str
    items: list[str]  # the list that was surely meant, if there is only one reading


def misformed(note: Note) -> Iterator[Misformed]:
    properties = note.properties
    for dead, name in () if properties.error else _LISTS.items():
        if properties.texts(dead):
            yield Misformed(dead, f"Obsidian no longer reads `{dead}`. Call it `{name}`.", [])
        if text := properties.text(name):
            parts = [part.removeprefix("#") for part in text.replace(",", " ").split()]
            if not isinstance(properties.values[name], str) or "<%" in text:
                items = []  # a number has lost its spelling, and Templater's code is not ours
            elif name == "aliases":
                items = [] if "," in text else [text]  # "Vale, Mira" may be one alias or two
            else:
                items = parts if all(TAG.fullmatch(f"#{part}") for part in parts) else []
            yield Misformed(name, f"`{name}` should be a list, as in `{name}: [a, b]`.", items)


_DOMAIN_FILES = (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD)
_WITH_SCHEMA = (*_DOMAIN_FILES, Kind.PROJECT, Kind.MEETING, Kind.DAILY, Kind.WEEKLY)
_CHOICES = ("status", "transcript-status")


@note_rule("frontmatter-invalid", Severity.ERROR)
def frontmatter_invalid(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """The properties are not valid YAML, so Obsidian shows none of them."""
    if error := note.properties.error:
        advice = "Correct that line; a value with `: ` in it, or `@` at its start, needs quotes."
        yield Violation(note.path, error.line, f"The properties do not parse: {error}. {advice}")


@note_rule("frontmatter-schema", Severity.ERROR)
def frontmatter_schema(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A property is missing, or breaks the schema of this kind of note or of its folder."""
    if not note.properties.error:
        if snapshot.layout.is_contextos and snapshot.kind(note.path) in _WITH_SCHEMA:
            yield from _against_built_in(snapshot, note)
        yield from _against_own(snapshot, note)
        yield from _rule_levels(note)


@note_rule("property-form", Severity.WARNING)
def property_form(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """`tags`, `aliases` or `cssclasses` is not a list, or has a name that Obsidian has dropped."""
    for form in misformed(note) if snapshot.layout.is_contextos else ():
        yield Violation(note.path, note.properties.line(form.name), form.message)


def _against_own(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    for pattern, path in snapshot.settings.schemas.items():
        if matches(pattern, note.path) and snapshot.kind(note.path) is not Kind.README:
            file = snapshot.note_including_private(path)
            try:
                if file is None:
                    raise ValueError("it is not a readable file in the vault")
                problems = own_schema_problems(_compiled(file.text), note.properties.values)
            except (ValueError, RecursionError) as error:
                message = f"The schema {path} cannot be used: {error}. Correct it, or `schemas`."
                raise InputError("bad-settings", message) from None
            for problem in problems:
                yield Violation(
                    note.path, note.properties.line(problem.key.lower()), problem.message
                )


_compiled = lru_cache(maxsize=32)(own_schema)


def _rule_levels(note: Note) -> Iterator[Violation]:
    for name, level in own_levels(note).items():
        line = note.properties.line(PROPERTY)
        if name not in RULES:
            yield Violation(
                note.path, line, f'There is no rule "{name}".{did_you_mean(name, RULES)}'
            )
        elif level not in LEVELS:
            yield Violation(note.path, line, f"A rule's level is one of: {', '.join(LEVELS)}.")


def _against_built_in(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    properties, kind = note.properties, snapshot.kind(note.path)
    values = {name: None if value == "" else value for name, value in properties.values.items()}
    values |= {name: choice(text) for name in _CHOICES if (text := properties.text(name))}
    for problem in schema_problems(kind, values):
        yield Violation(note.path, properties.line(problem.key), problem.message)
    written = properties.text("domain")
    if kind in _DOMAIN_FILES and written:
        folder = note.path.split("/")[-2]
        if words(written) != words(folder):
            message = f'`domain` is "{written}", but the folder is {folder}. Make them agree.'
            yield Violation(note.path, properties.line("domain"), message)
