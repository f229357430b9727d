"""Find a long note's headings without parsing its blocks, where that must give the same.

Without this, `distill` in a five-year vault takes 40% longer.
"""

from functools import lru_cache
from typing import NamedTuple

from contextos_vault.markdown.blocks import heading_title
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note

_HIDERS = ("```", "~~~", "%%", "<!--", "$$")
# HTML, an indented heading, or a line that may make a heading or a table of the one above.
_UNUSUAL = lazy_pattern(r"\n(?:[ \t]*+<|[ \t]++#|(?<!\n\n)[ \t]*+[-=:|][-=:| \t]*+(?:\n|$))")
_HEADING = lazy_pattern(r"(#{1,6})(?:[ \t]|$)")


class Heading(NamedTuple):
    """Holds a heading's title and level, and the lines of its section."""

    title: str
    level: int
    lines: range  # of its whole section


@lru_cache(maxsize=4)
def outline(note: Note) -> list[Heading]:
    """Return a heading for each of `note.sections`."""
    lines, body = note.lines, note.properties.end
    text = "\n".join(["", "", *lines[body:]])
    if any(mark in text for mark in _HIDERS) or _UNUSUAL.search(text):
        return [Heading(section.title, section.level, section.lines) for section in note.sections]
    found = []
    ends = [len(lines)] * 7  # by level, where the section above would end
    for start in [n for n in range(len(lines) - 1, body - 1, -1) if lines[n][:1] == "#"]:
        if match := _HEADING.match(lines[start]):
            level = len(match[1])
            found.append(Heading(heading_title([lines[start]]), level, range(start, ends[level])))
            ends[level:] = [start] * (7 - level)
    return found[::-1]
