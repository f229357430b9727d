"""Find footnotes and link definitions, which stand apart from the passages that use them."""

from collections.abc import Iterable

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold

FOOTNOTE = lazy_pattern(r"\[(\^[^\[\]\s]+)\]")

_DEFINITION = lazy_pattern(
    r" {0,3}\[(?:(?P<note>\^[^\[\]\s]+)\]:|(?P<link>[^\[\]]+)\]:\s*\S*[/.]\S+(?:\s+[\"'(].*)?$)"
)
_REFERENCE = lazy_pattern(r"\[([^\[\]]+)\]")


def definitions(note: Note) -> dict[str, range]:
    """Return the lines of each definition by folded label. A footnote's begins with `^`."""
    found: dict[str, range] = {}
    for block in note.top_blocks:
        if block.kind not in ("paragraph", "item"):
            continue
        starts = [(n, match) for n in block.lines if (match := _DEFINITION.match(note.visible[n]))]
        for index, (start, match) in enumerate(starts):
            if match["link"]:
                end = start + 1
            elif index + 1 < len(starts):
                end = starts[index + 1][0]
            else:
                end = _past_indented(note, block.end)
            found.setdefault(fold(match["note"] or match["link"]), range(start, end))
    return found


def labels_used(note: Note, numbers: Iterable[int]) -> set[str]:
    """Return the folded labels that these lines refer to."""
    return {fold(label) for n in numbers for label in _REFERENCE.findall(note.visible[n])}


def _past_indented(note: Note, end: int) -> int:
    """Return `end`, moved down past the indented lines that continue a footnote."""
    for number in range(end, len(note.lines)):
        line = note.lines[number]
        if line.strip() and not line.startswith(("    ", "\t")):
            break
        end = number + 1 if line.strip() else end
    return end
