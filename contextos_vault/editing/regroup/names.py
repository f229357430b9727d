"""Replace a domain's name where notes and settings hold it: in tags, properties and paths."""

import re
from dataclasses import replace

from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import words
from contextos_vault.markdown.yaml_parser import one_line
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.own_layout import is_within

_TAG_NAME = re.compile(r"(?i)(?<![\w/-])(domain/)([^\s/,\]\"']+)")
_VALUE_START = r"""((?:[:,\[]|^\s*-|^)\s*)(["']?)"""
_VALUE_END = r"""(?=\s*(?:[,\]"'#]|$))"""


def rename_in_notes(draft: Draft, old: Domain, new: str) -> int:
    """Replace the name in the tags and properties of all notes. Return how many notes changed."""
    snapshot = draft.snapshot
    layout = snapshot.layout
    count = 0
    for note in snapshot.notes_including_private(*Kind):
        if is_within(note.path, f"{layout.system}/x_archive"):
            continue
        text = with_renamed_tags(note, old.name, new)
        # In the owner's notes such a property names their area, which keeps its name.
        if not (old.area and layout.is_owners(note.path)):
            for name in ("domain", "domains"):
                text = _with_renamed_value(layout.note(note.path, text), name, old.name, new)
        if text != note.text:
            draft.disarmer.trust(Note(note.path, text))  # nothing in it is new but the name
            draft.write(note.path, text)
            count += 1
    return count


def with_renamed_tags(note: Note, old: str, new: str) -> str:
    """Return a note's text with `#domain/old` renamed, also in `tags`, but not inside code."""
    if "domain/" not in note.text.lower():
        return note.text

    def renamed(match: re.Match[str]) -> str:
        return match[1] + new if words(match[2]) == words(old) else match[0]

    splice = Splice(note.text)
    for number in _property_lines(note, "tags"):
        splice.set(number, _TAG_NAME.sub(renamed, note.lines[number]))
    for number in {tag.line for tag in note.tags if tag.line >= note.properties.end}:
        line = note.lines[number]
        for tag in reversed(list(TAG.finditer(note.visible[number]))):
            line = line[: tag.start()] + _TAG_NAME.sub(renamed, tag[0]) + line[tag.end() :]
        splice.set(number, line)
    return splice.text()


def _property_lines(note: Note, name: str) -> range:
    """Return the lines of a property, which are none if the note lacks it."""
    properties = note.properties
    start = properties.line(name)
    if not start:
        return range(0)
    later = (number for number in properties.lines.values() if number > start)
    return range(start, min(later, default=properties.end - 1))


def _with_renamed_value(note: Note, name: str, old: str, new: str) -> str:
    """Return a note's text with a name replaced in one property, where it then stands once."""
    values = note.properties.texts(name)
    parts = (part.strip() for value in values if "[[" not in value for part in value.split(","))
    spellings = [re.escape(part) for part in parts if words(part) == words(old)]
    if not spellings:
        return note.text
    pattern = re.compile(f"{_VALUE_START}(?:{'|'.join(spellings)}){_VALUE_END}")
    lines = _property_lines(note, name)
    others = [value for value in values if words(value) != words(old)]
    is_listed = words(new) in map(words, others)
    if is_listed and len(lines) == 1 and not note.properties.error:
        return set_property(note.text, note.properties.key(name), others)
    splice = Splice(note.text)
    for number in lines:
        line = note.lines[number]
        renamed = pattern.sub(lambda m: m[1] + m[2] + (new if m[2] else one_line(new)), line)
        if is_listed and renamed != line and line.lstrip().startswith("- "):
            splice.remove([number])
        else:
            splice.set(number, renamed)
    return splice.text()


def rename_in_settings(draft: Draft, old: str, new: str) -> bool:
    """Point the settings' paths, such as those under `private`, at the domain's new folders.

    Return whether the settings changed.
    """
    snapshot = draft.snapshot
    layout = snapshot.layout
    # With a layout, a `Domains/` at the vault's top is the owner's, and does not move.
    parents = "_data/Domains/" if layout.own else r"(?:(?<![^\s\[,\"'/])Domains/)"
    parents += f"|{re.escape(layout.dashboards)}/" if layout.own else ""
    pattern = re.compile(rf"(?im)({parents}){re.escape(old)}(?=[/*,:\]}}\"']|\s*(?:#|$))")

    def renamed(text: str) -> str:
        return pattern.sub(lambda match: match[1] + new, text)

    text = draft.open(layout.settings).text
    if renamed(text) == text:
        return False
    draft.write(layout.settings, renamed(text))
    # A draft does not read its settings again, and the next steps must know what is private.
    private = (*snapshot.settings.private, *map(renamed, snapshot.settings.private))
    draft.snapshot = replace(draft.snapshot, settings=replace(snapshot.settings, private=private))
    return True
