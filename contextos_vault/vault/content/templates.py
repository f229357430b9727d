"""Fill in note templates, and find the placeholders and hints that they leave in a note."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from posixpath import basename

from contextos_vault.errors import RefusedError
from contextos_vault.markdown import yaml_parser
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import read_properties, set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import split_lines, words
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.template_fields import (
    COMMAND,
    FIELD,
    fill_template,
    replace_fields,
)
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.snapshot import Snapshot

JOURNAL_TEMPLATES = ("Daily-Journal", "Weekly-Journal")
NOTE_TEMPLATES = (*JOURNAL_TEMPLATES, "Meeting-Note", "Person", "Project-Index")
_FILLER_WORDS = {"template", "tpl", "new", "note", "notes"}  # in the name of a template
_PLACEHOLDER = lazy_pattern(
    r"(?<![\[\]\\])\[(?:YYYY-MM-DD|domain-name|PLACEHOLDER|example)\](?![\](\[])", re.I
)
# After these, `[YYYY-MM-DD]` is the note's own day. After "Due:", filling it would invent a date.
_OWN_DAY = lazy_pattern(
    r"""^(#.*?|[\W_]*(?:date|day|created|updated|week.of)?[\W_]*?)"""
    r"""(?<![\[\\])\[YYYY-MM-DD\](?![\](\[])""",
    re.I,
)
_PROPERTY_LINE = lazy_pattern(r"( *)((?:[^\s:#][^:]*:|-) +)(.+)")
_CLOCK = lazy_pattern(r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?: ?[AaPp][Mm])?")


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


def template_outlines(snapshot: Snapshot, word: str) -> Iterator[str]:
    """Yield each of the vault's templates, with `word` in place of each field that is filled."""

    def blank(field: re.Match[str]) -> str:
        is_filled = fill_template(field[0], snapshot.today, {"title": word}) != field[0]
        return word if is_filled else field[0]

    for name in NOTE_TEMPLATES:
        if note := _template(snapshot, name):
            yield replace_fields(note.text, blank, is_journal=name in JOURNAL_TEMPLATES)


def _template(snapshot: Snapshot, name: str) -> Note | None:
    """Return the vault's template of this name."""
    return snapshot.note_including_private(template_path(snapshot, name))


def template_path(snapshot: Snapshot, name: str) -> str:
    """Return the path of a template. Obsidian's settings may name one as a link would."""
    path = snapshot.layout.template(name)
    if snapshot.exists(path):
        return path
    if path.startswith(f"{snapshot.layout.system}/"):
        return snapshot.index.cached(_owners_template, name) or path
    return snapshot.resolver.resolve(path, "") or path


def _owners_template(index: PathIndex, name: str) -> str:
    """Return the one template of the owner's that is named for this kind of note, or ""."""
    layout = index.layout
    folder, names = {
        "Meeting-Note": (layout.meetings, {"meeting", "meetings"}),
        "Person": (layout.people, {"person", "people", "contact"}),
        "Project-Index": (layout.projects, {"project", "projects"}),
    }.get(name, ("", set()))
    if not folder or not layout.is_owners(folder):
        return ""
    found = []
    for path in filter(layout.is_template, index.by_kind[Kind.EXEMPT]):
        telling = set(words(basename(path)[: -len(".md")]).split()) - _FILLER_WORDS
        if telling and telling <= names:
            found.append(path)
    return found[0] if len(found) == 1 else ""


def _built_in_template(name: str) -> str:
    return bundled("template")[f"z_contextos/templates/{name}.md"]


def domain_file(kind: str, domain: str, day: date) -> str:
    """Return the text of a new domain's note. `kind` is `Context`, `Log` or `Index`."""
    text = fill_template(_built_in_template(f"Domain-{kind}"), day, {})
    text = text.replace('"[domain-name]"', yaml_parser.one_line(domain))  # in the properties
    return text.replace("[domain-name]", domain)


def new_note(snapshot: Snapshot, name: str, day: date, title: str) -> str:
    """Return the text of a new note, from the vault's template of this name or the built-in one."""
    note = filled_template(snapshot, name, day, title)
    if note and not note.properties.error:
        with suppress(RefusedError):  # its properties cannot be spliced
            return _as_private_as_template(snapshot, name, note.text)
    return with_built_in_properties(snapshot, name, day, title)


def with_built_in_properties(snapshot: Snapshot, name: str, day: date, title: str) -> str:
    """Return a new note with the built-in template's properties, and the body of the vault's."""
    text = fill_template(_built_in_template(name), day, {"title": title})
    if own := filled_template(snapshot, name, day, title):
        built_in = Note("", text)
        lines = [*built_in.lines[: built_in.properties.end], *own.lines[own.properties.end :]]
        text = "\n".join([*lines, ""])
    return _as_private_as_template(snapshot, name, text)


def filled_template(snapshot: Snapshot, name: str, day: date, title: str) -> Note | None:
    """Return the vault's template with all filled in that can be, or None if it has none."""
    template = _template(snapshot, name)
    if template is None:
        return None
    settings = snapshot.settings
    now = datetime.now(settings.zone if settings.timezone else None)
    return Note(template.path, _filled(snapshot, name, template, day, now.timetz(), title))


def _filled(
    snapshot: Snapshot, name: str, template: Note, day: date, clock: time, title: str
) -> str:
    """Return the text of a note that is made from a template at that time of day."""
    names = snapshot.layout.journal_names
    if name == "Weekly-Journal" and snapshot.layout.journal_settings.weekly.template:
        day = names.named_day(day)  # as the plugin counts, which the template was written for
    text = fill_template(
        _with_placeholders_settled(template),
        datetime.combine(day, clock),
        {"title": title},
        names.style,
        is_journal=name in JOURNAL_TEMPLATES,
    )
    return _with_parsing_properties(text) if "<%" in text or "{{" in text else text


def _with_placeholders_settled(template: Note) -> str:
    """Return a template with `{{date}}` for its own day, and no other placeholder left active."""
    splice = Splice(template.text)
    for number in {number for number, _ in placeholders(template)}:
        line = _OWN_DAY.sub(r"\1{{date}}", template.lines[number])
        if number < template.properties.end:
            splice.set(number, _PLACEHOLDER.sub("", line).rstrip())
        else:
            splice.set(number, without_placeholders(line))
    return splice.text()


def _with_parsing_properties(text: str) -> str:
    """Put each unfilled value that is no valid YAML on a line of its own, where any text is."""
    note = Note("", text)
    if not note.properties.error:
        return text
    splice = Splice(text)
    for number, line in enumerate(note.lines[: note.properties.end]):
        match = _PROPERTY_LINE.fullmatch(line)
        is_unfilled = COMMAND.search(line) or FIELD.search(line)
        if match and is_unfilled and read_properties(["---", line.lstrip(), "---"]).error:
            indent, key, value = match.groups()
            splice.set(number, f"{indent}{key}>-")
            splice.insert(number + 1, [f"{indent}  {value}"])
    return splice.text()


def _as_private_as_template(snapshot: Snapshot, name: str, text: str) -> str:
    """Return a new note's text, marked private if the vault's template is private."""
    if is_marked_private(Note("", text)) or not snapshot.is_private(template_path(snapshot, name)):
        return text
    return set_property(text, "private", True)


def unwritten_lines(snapshot: Snapshot, note: Note, template_name: str) -> set[int]:
    """Return the lines that no person wrote: generated ones, and the template's hints."""
    template = _template(snapshot, template_name)
    if template is None:
        return generated_lines(note)
    hints = {line.strip() for line in template.lines}
    hints.update(map(without_placeholders, list(hints)))
    filled = _filled_lines(snapshot, note, template_name, template) - hints
    timeless = {_CLOCK.sub("0:00", line) for line in filled}
    return generated_lines(note) | {
        number
        for number, line in enumerate(map(str.strip, note.lines))
        if line in hints or (timeless and _CLOCK.sub("0:00", line) in timeless)
    }


def _filled_lines(snapshot: Snapshot, note: Note, name: str, template: Note) -> set[str]:
    """Return the lines that a template gave for a note's day, if it has prose to fill in."""
    day = snapshot.index.named_day(note.path)
    if day is None or not template.cached(_has_prose_to_fill):
        return set()
    title = note.path.rpartition("/")[2].removesuffix(".md")
    text = _filled(snapshot, name, template, day, time(), title)
    return {line.strip() for line in split_lines(text)}


def _has_prose_to_fill(template: Note) -> bool:
    body = template.lines[template.properties.end :]
    prose = "\n".join(line for line in body if not line.startswith("#"))
    return any(sign in prose for sign in ("{{", "<%", "[YYYY"))
