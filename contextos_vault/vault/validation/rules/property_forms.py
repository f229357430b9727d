"""Properties written in a form that Obsidian no longer reads as meant."""

from collections.abc import Iterator
from dataclasses import dataclass

from contextos_vault.markdown.note import Note
from contextos_vault.markdown.tags import TAG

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
