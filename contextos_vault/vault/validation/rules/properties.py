"""Check a note's properties."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.domains import normalize_choice
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import matches
from contextos_vault.vault.schemas import (
    compile_custom_schema,
    custom_schema_problems,
    schema_problems,
)
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import (
    LEVELS,
    RULES,
    RULES_PROPERTY,
    Severity,
    Violation,
    note_levels,
    note_rule,
)

# The properties that must be lists, by the old name that Obsidian has dropped.
_LISTS = {"tag": "tags", "alias": "aliases", "cssclass": "cssclasses"}
_DOMAIN_FILES = (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD)
_WITH_SCHEMA = (*_DOMAIN_FILES, Kind.PROJECT, Kind.MEETING, Kind.DAILY, Kind.WEEKLY)
_CHOICES = ("status", "transcript-status")  # compared as `normalize_choice` gives them
_compile_schema = lru_cache(maxsize=32)(compile_custom_schema)


@dataclass(frozen=True)
class ListProblem:
    """Describes a list property that has an outdated name, or is not a list."""

    name: str
    message: str
    items: list[str]  # the list that was meant, or empty if that is not certain


def list_problems(note: Note) -> Iterator[ListProblem]:
    """Yield what is wrong with a note's `tags`, `aliases` and `cssclasses`."""
    properties = note.properties
    if properties.error:
        return
    for old_name, name in _LISTS.items():
        if properties.texts(old_name):
            yield ListProblem(
                old_name, f"Obsidian no longer reads `{old_name}`. Call it `{name}`.", []
            )
        if text := properties.text(name):
            parts = [part.removeprefix("#") for part in text.replace(",", " ").split()]
            if not isinstance(properties.values[name], str) or "<%" in text:
                items = []  # a number has lost its spelling, and Templater's code must stay
            elif name == "aliases":
                items = [] if "," in text else [text]  # "Vale, Mira" may be one alias or two
            else:
                items = parts if all(TAG.fullmatch(f"#{part}") for part in parts) else []
            yield ListProblem(name, f"`{name}` should be a list, as in `{name}: [a, b]`.", items)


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
        if snapshot.layout.has_contracts(note.path) and snapshot.kind(note.path) in _WITH_SCHEMA:
            yield from _check_built_in_schema(snapshot, note)
        yield from _check_user_schemas(snapshot, note)
        yield from _check_rule_levels(note)


@note_rule("property-form", Severity.WARNING)
def property_form(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """`tags`, `aliases` or `cssclasses` is not a list, or has a name that Obsidian has dropped."""
    if snapshot.layout.has_contracts(note.path):
        for problem in list_problems(note):
            yield Violation(note.path, note.properties.line(problem.name), problem.message)


def _check_user_schemas(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """Yield a note's violations of the schemas that the settings give for its path."""
    for pattern, path in snapshot.settings.schemas.items():
        if matches(pattern, note.path) and snapshot.kind(note.path) is not Kind.README:
            file = snapshot.note_including_private(path)
            try:
                if file is None:
                    raise ValueError("it is not a readable file in the vault")
                problems = custom_schema_problems(
                    _compile_schema(file.text), note.properties.values
                )
            except (ValueError, RecursionError) as error:
                message = f"The schema {path} cannot be used: {error}. Correct it, or `schemas`."
                raise InputError("bad-settings", message) from None
            for problem in problems:
                yield Violation(
                    note.path, note.properties.line(problem.key.lower()), problem.message
                )


def _check_rule_levels(note: Note) -> Iterator[Violation]:
    """Yield a violation for each unknown rule or level in a note's `contextos-rules`."""
    for name, level in note_levels(note).items():
        line = note.properties.line(RULES_PROPERTY)
        if name not in RULES:
            yield Violation(
                note.path, line, f'There is no rule "{name}".{did_you_mean(name, RULES)}'
            )
        elif level not in LEVELS:
            yield Violation(note.path, line, f"A rule's level is one of: {', '.join(LEVELS)}.")


def _is_from_own_template(snapshot: Snapshot, note: Note) -> bool:
    """Return whether a note is a daily or weekly one for which Obsidian names a template."""
    layout = snapshot.layout
    if layout.daily_note_date(note.path):
        return bool(layout.journal_settings.daily.template)
    return bool(layout.weekly_note_date(note.path) and layout.journal_settings.weekly.template)


def _check_built_in_schema(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """Yield a note's violations of its kind's schema, and a `domain` unlike its folder."""
    properties = note.properties
    kind = snapshot.kind(note.path)
    values = {name: None if value == "" else value for name, value in properties.values.items()}
    values |= {name: normalize_choice(text) for name in _CHOICES if (text := properties.text(name))}
    # A journal that its name dates needs no date property, so the owner's may have any form.
    if _is_from_own_template(snapshot, note):
        return
    for problem in schema_problems(kind, values):
        yield Violation(note.path, properties.line(problem.key), problem.message)
    written = properties.text("domain")
    if kind in _DOMAIN_FILES and written:
        folder = note.path.split("/")[-2]
        if words(written) != words(folder):
            message = f'`domain` is "{written}", but the folder is {folder}. Make them agree.'
            yield Violation(note.path, properties.line("domain"), message)
