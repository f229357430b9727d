"""Find the code in a text that every Markdown parser takes for code.

Obsidian's two parsers differ from CommonMark and from each other. So text can be crafted to be code
to us and markup to them. `masking.py` gives the likely reading, and this module the certain one.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.lazy import lazy_pattern

FENCE = r"(?:[ \t>*+.)\d-]|\[[^\]\r\n]*\]:?)*+(?P<fence>`{3,}+|~{3,}+)"  # with what may precede it

_FENCE = lazy_pattern(FENCE)
_CODE_SPAN = lazy_pattern(r"\\.|(?<!`)(`++)(?P<code>.+?)(?<!`)\1(?!`)|(?P<unpaired>`)")
_NEW_PARAGRAPH = lazy_pattern(r"\s*$|[ \t>]*(?:[-*+]|#+) ")
_TABLE_RULE = lazy_pattern(r"^[ \t>|:]*+-[ \t|:-]*+\r?$", re.M)
# Math and comments, which only Obsidian knows. One that ends inside code takes its opening mark.
_BLOCK_MARKS = ("$$", "%%")
_INLINE_MARKS = ("$", "%%")
_BRACKETS = (("[[", "]]"), ("](", ")"), ("[^", "]"), ("^[", "]"), ("://", " "), ("www.", " "))


def literal_code(lines: Sequence[str], blocks: Sequence[Block]) -> list[tuple[int, int]]:
    """Return the start and end offset of each piece of certain code, in order.

    `lines` include their line ends. A piece of inline code starts after its opening backticks.
    """
    offsets = [0, *accumulate(map(len, lines))]
    fenced = list(_certain_fences(lines, blocks))
    spans = [(offsets[block.start], offsets[block.end]) for block in fenced]
    not_prose = {n for block in blocks if block.kind in ("code", "html") for n in block.lines}
    starts = [n for n, line in enumerate(lines) if n == 0 or _NEW_PARAGRAPH.match(line)]
    starts = sorted({*starts, *(edge for block in fenced for edge in (block.start, block.end))})
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        if not_prose.isdisjoint(range(start, end)):
            found = _certain_spans("".join(lines[start:end]))
            spans += [(offsets[start] + left, offsets[start] + right) for left, right in found]
    return sorted(spans)


def _certain_fences(lines: Sequence[str], blocks: Sequence[Block]) -> Iterator[Block]:
    """Yield the fenced blocks, up to the first that a parser might end elsewhere."""
    seen: set[str] = set()
    position = 0
    for block in blocks:
        opener = _FENCE.match(lines[block.start]) if block.kind == "code" else None
        if opener is None:
            continue
        before, inside = "".join(lines[position : block.start]), lines[block.start + 1 : block.end]
        seen.update(mark for mark in _BLOCK_MARKS if mark in before)
        closers = [n for n, line in enumerate(inside, 1) if opener["fence"] in line]
        if closers != [len(inside)] or any(mark in line for mark in seen for line in inside):
            return
        is_indented = lines[block.start].expandtabs(4).startswith("    ") and not block.depth
        if not is_indented:
            yield block
        position = block.end


def _certain_spans(paragraph: str) -> list[tuple[int, int]]:
    """Return the inline code of a paragraph, or none if a parser might pair its backticks anew."""
    if "`" not in paragraph:
        return []
    spans = []
    cutting = {"|"} if _TABLE_RULE.search(paragraph) else set()  # marks that end code early
    position = 0
    for match in _CODE_SPAN.finditer(paragraph):
        if match["unpaired"]:
            return []
        if match["code"]:
            before = paragraph[position : match.start()]
            cutting.update(mark for mark in _INLINE_MARKS if mark in before)
            if any(mark in match["code"] for mark in cutting):
                return []
            if any(before.rfind(left) > before.rfind(right) for left, right in _BRACKETS):
                return []
            spans.append((match.start("code"), match.end()))
            position = match.end()
    return spans
