"""Fill in note templates, and find the placeholders and hints that they leave in a note."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date

from contextos_vault.errors import RefusedError
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.moment import format_date
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.snapshot import Snapshot

_NOTE_TEMPLATES = ("Daily-Journal", "Weekly-Journal", "Meeting-Note", "Person", "Project-Index")
_PLACEHOLDER = lazy_pattern(
    r"(?<![\[\]\\])\[(?:YYYY-MM-DD|domain-name|PLACEHOLDER|example)\](?![\](\[])", re.I
)
FIELD = lazy_pattern(r"\{\{\s*([\w-]+)\s*(?::([^{}]*))?\}\}")
# A template must quote `{{date}}` to be valid YAML; the date itself needs no quotes.
_QUOTED_DATE = lazy_pattern(r'^(\w+: )"([0-9]{4}-[0-9]{2}-[0-9]{2})"(?=\r?$)', re.M)


def placeholders(note: Note) -> Iterator[tuple[int, str]]:
    """Yield the line and text of each placeholder in a note, such as `[YYYY-MM-DD]`."""
    body = note.properties.end
    for number, line in enumerate([*note.lines[:body], *note.visible[body:]]):
        for match in _PLACEHOLDER.finditer(line):
            if not line.startswith(f"{match[0]}:"):  # that would define a link
                yield number, match[0]


def without_placeholders(line: str) -> str:
    """Return a line with its placeholders escaped, so that it looks the same but has none."""
    return _PLACEHOLDER.sub(r"\\\g<0>", line)


def fill_template(template: str, day: date, fields: Mapping[str, str]) -> str:
    """Fill `{{date}}`, `{{date:FORMAT}}` and the given fields. Any other stays as it is."""

    def value(match: re.Match[str]) -> str:
        if match[1].lower() == "date":
            return format_date(day, match[2] or "YYYY-MM-DD")
        return fields.get(match[1].lower(), match[0])

    return _QUOTED_DATE.sub(r"\1\2", FIELD.sub(value, template))


def template_texts(snapshot: Snapshot) -> list[str]:
    """Return the text of each of the vault's own templates for new notes."""
    paths = map(snapshot.layout.template, _NOTE_TEMPLATES)
    return [note.text for note in map(snapshot.note_including_private, paths) if note]


def _built_in_template(name: str) -> str:
    return bundled("template")[f"z_contextos/templates/{name}.md"]


def domain_file(kind: str, domain: str, day: date) -> str:
    """Return the text of a new domain's note. `kind` is `Context`, `Log` or `Index`."""
    text = fill_template(_built_in_template(f"Domain-{kind}"), day, {})
    text = text.replace('"[domain-name]"', yaml_parser.one_line(domain))  # in the properties
    return text.replace("[domain-name]", domain)


def new_note(snapshot: Snapshot, name: str, day: date, title: str) -> str:
    """Return the text of a new note, from the vault's own template of this name.

    The built-in template is used instead if the vault's is missing, invalid, or leaves blanks.
    """
    template = snapshot.note_including_private(snapshot.layout.template(name))
    if template:
        note = Note(template.path, fill_template(template.text, day, {"title": title}))
        has_blanks = any(placeholders(note)) or FIELD.search(note.text) or "<%" in note.text
        if not has_blanks and not note.properties.error:
            with suppress(RefusedError):  # its properties cannot be spliced
                return _as_private_as_template(snapshot, name, note.text)
    return new_built_in_note(snapshot, name, day, title)


def new_built_in_note(snapshot: Snapshot, name: str, day: date, title: str) -> str:
    """Return a note from the built-in template, private if the vault's own template is."""
    text = fill_template(_built_in_template(name), day, {"title": title})
    return _as_private_as_template(snapshot, name, text)


def _as_private_as_template(snapshot: Snapshot, name: str, text: str) -> str:
    """Return a new note's text, marked private if the vault's template is private."""
    if is_marked_private(Note("", text)) or not snapshot.is_private(snapshot.layout.template(name)):
        return text
    return set_property(text, "private", True)


def unwritten_lines(snapshot: Snapshot, note: Note, template_name: str) -> set[int]:
    """Return the lines that no person wrote: generated ones, and the template's hints."""
    template = snapshot.note_including_private(snapshot.layout.template(template_name))
    hints = {line.strip() for line in template.lines} if template else set()
    return generated_lines(note) | {n for n, line in enumerate(note.lines) if line.strip() in hints}
