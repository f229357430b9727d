"""What counts as private. In doubt, a note is: showing it cannot be taken back."""

import re
from collections.abc import Iterator
from typing import NewType

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold

# A note that a model may see. Only `Snapshot.note` makes one, so mypy rejects any other.
PublicNote = NewType("PublicNote", Note)

WITHHELD = "(withheld, as its source is private)"  # stands in for a line

_NOT_PRIVATE = ("", "false", "no", "off", "0")
_PRIVATE_LINE = lazy_pattern(r"""[\s{]*["']?private["']?\s*::?(.*)""", re.I)
_STRAY_LINE = lazy_pattern(r"\s*private\s*::?\s*(?:true|yes)\s*", re.I)
_TOP = 20  # lines in which a wish for privacy counts even outside the properties


def holds_transcript(path: str) -> bool:
    """Whatever the system folder is called."""
    return fold(path).partition("/")[2].startswith("_data/transcripts/")


def linked_at_top(note: Note) -> Iterator[str]:
    yield from (link.target for link in note.property_links)


def is_marked_private(note: Note) -> bool:
    if b"private" not in note.text.encode(errors="replace").lower():  # spares most notes a parse
        return False
    properties = note.properties
    if properties.error:
        for line in note.lines[: properties.end]:
            match = _PRIVATE_LINE.match(line)
            if match and fold(match[1]).strip(" \t\"',}") not in _NOT_PRIVATE[1:]:
                return True
    elif "private" in properties.values:
        return fold("".join(properties.texts("private"))) not in _NOT_PRIVATE
    return any(map(_STRAY_LINE.fullmatch, note.lines[properties.end : properties.end + _TOP]))
