"""Rules about a note's properties."""

from collections.abc import Iterator

from contextos_vault.contracts.registry import Fault, Severity, note_rule
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import words
from contextos_vault.vault.domains import choice
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.schemas import schema_problems
from contextos_vault.vault.snapshot import Snapshot

_DOMAIN_FILES = (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD)
_WITH_SCHEMA = (*_DOMAIN_FILES, Kind.PROJECT, Kind.MEETING, Kind.DAILY, Kind.WEEKLY)
_CHOICES = ("status", "transcript-status")


@note_rule("frontmatter-invalid", Severity.ERROR)
def frontmatter_invalid(snapshot: Snapshot, note: Note) -> Iterator[Fault]:
    """The properties are not valid YAML, so Obsidian shows none of them."""
    if error := note.properties.error:
        advice = "Correct that line; a value with `: ` in it, or `@` at its start, needs quotes."
        yield Fault(note.path, error.line, f"The properties do not parse: {error}. {advice}")


@note_rule("frontmatter-schema", Severity.ERROR, *_WITH_SCHEMA)
def frontmatter_schema(snapshot: Snapshot, note: Note) -> Iterator[Fault]:
    """A property is missing or has a value that this kind of note does not allow."""
    properties, kind = note.properties, snapshot.kind(note.path)
    if properties.error or not snapshot.layout.is_contextos:
        return
    values = {name: None if value == "" else value for name, value in properties.values.items()}
    values |= {name: choice(text) for name in _CHOICES if (text := properties.text(name))}
    for problem in schema_problems(kind, values):
        yield Fault(note.path, properties.line(problem.key), problem.message)
    written = properties.text("domain")
    if kind in _DOMAIN_FILES and written:
        folder = note.path.split("/")[-2]
        if words(written) != words(folder):
            message = f'`domain` is "{written}", but the folder is {folder}. Make them agree.'
            yield Fault(note.path, properties.line("domain"), message)
