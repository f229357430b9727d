"""Find the parts of a note that git could not merge, and left between conflict markers."""

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note

CONFLICT_NOTICE = (
    "(This note has a merge conflict here. Neither version counts until its owner keeps one.)"
)

_OPENING = lazy_pattern(r"<{7}(?: |$)")
_CLOSING = lazy_pattern(r">{7}(?: |$)")


def merge_conflicts(note: Note) -> list[range]:
    """Return the lines of each conflict, markers included. An example in a code block is none."""
    if "<<<<<<<" not in note.text:
        return []
    found = []
    start = None
    for number, line in enumerate(note.lines):
        if start is None and _OPENING.match(line):
            if number < note.properties.end or note.visible[number].startswith("<"):
                start = number
        elif start is not None and _CLOSING.match(line):
            found.append(range(start, number + 1))
            start = None
    return found


def conflicted_lines(note: Note) -> set[int]:
    """Return the numbers of all the lines that belong to a conflict."""
    return {number for lines in merge_conflicts(note) for number in lines}
