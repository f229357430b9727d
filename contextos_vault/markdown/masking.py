"""Blank out code, math and comments, so that later scans skip them and keep their columns."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from contextos_vault.markdown.blocks import Structure
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import without_prefix

CODE = "\x00"  # stands in for code and math: present, but neither a word nor a space

_OPENER = lazy_pattern(
    r"\\[^\n]|``*|%%|<!--|\$\$|\$(?=\S)[^$\n]*(?<=\S)\$(?!\d)"
    r"|\[\[[^\[\]\n`$%<\\]*+(?!\])[^\[\]\n`]*+\]\]"  # a link in which a mark is no mark
)
_NEARBY = 2000  # characters; a mark that closes on its own line needs no look at the blocks
_CLOSERS = {"%%": "%%", "<!--": "-->", "$$": "$$"}


class Masks:
    """Holds two blanked copies of a note's lines, each line as long as the original."""

    def __init__(self, lines: Sequence[str], body: int, structure: Structure) -> None:
        prose = [" " * len(line) for line in lines[:body]] + list(lines[body:])
        for kind, start, end in structure.verbatim():
            if kind == "code" or "<!--" not in lines[start]:
                prose[start:end] = [CODE * len(line) for line in prose[start:end]]
        self._prose, self._text = prose, "\n".join(prose)
        has_marks = any(mark in self._text for mark in ("`", "%", "<", "$"))
        self._spans = _Scanner(self._text, prose, structure).spans() if has_marks else []
        # What a reader sees: comments are spaces.
        self.visible = _blank(self._text, self._spans) if self._spans else prose

    @cached_property
    def indexed(self) -> list[str]:
        """Return the lines in which links and tags count, which keep their `%% comments %%`."""
        spans = [span for span in self._spans if self._text[span[0]] != "%"]
        if len(spans) == len(self._spans):
            return self.visible
        return _blank(self._text, spans) if spans else self._prose


def _blank(text: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    """Return the text's lines, with spaces over comments and `CODE` over the other spans."""
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        filler = " " if text[start] in "%<" else CODE
        hidden = text[start:end]
        if "\n" in hidden:
            pieces += text[done:start], "\n".join([filler * len(x) for x in hidden.split("\n")])
        else:
            pieces += text[done:start], filler * (end - start)
        done = end
    pieces.append(text[done:])
    return "".join(pieces).split("\n")


@lru_cache(maxsize=16)
def _closer_of(ticks: str) -> re.Pattern[str]:
    return re.compile(f"(?<!`){ticks}(?!`)")


class _Scanner:
    """Finds the inline code, math and comments in a note's text."""

    def __init__(self, text: str, lines: Sequence[str], structure: Structure) -> None:
        self._text = text
        self._lines, self._structure = lines, structure
        self._absent: set[str] = set()

    @cached_property
    def _edges(self) -> list[int]:
        """Return the offsets at which blocks begin and end."""
        starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        edges = {edge for block in self._structure.blocks for edge in (block.start, block.end)}
        return sorted(starts[edge] for edge in edges | {len(self._lines)})

    def _block_end(self, offset: int) -> int:
        return self._edges[bisect_right(self._edges, offset)]

    def spans(self) -> list[tuple[int, int]]:
        """Return the start and end offset of each piece of code, math or comment."""
        found: list[tuple[int, int]] = []
        position = 0
        while opener := _OPENER.search(self._text, position):
            end = self._end_of(opener)
            if end:
                found.append((opener.start(), end))
            position = end or opener.end()
        return found

    def _end_of(self, opener: re.Match[str]) -> int | None:
        """Return the offset after the mark that closes `opener`, or None if it opens nothing."""
        mark = opener[0]
        if mark[0] in "\\[":
            return None
        if mark[0] == "`":
            search, start = _closer_of(mark).search, opener.end()
            line_end = self._text.find("\n", start, start + _NEARBY)
            closer = search(self._text, start, line_end) if line_end > 0 else None
            closer = closer or search(self._text, start, self._block_end(opener.start()))
            return closer.end() if closer else None
        if mark not in _CLOSERS:
            return opener.end()
        found = -1 if mark in self._absent else self._text.find(_CLOSERS[mark], opener.end())
        if found < 0:
            self._absent.add(mark)
            return None
        # A mark in mid-line ("50%% off") must not swallow the blocks that follow it.
        is_one_line = self._text.find("\n", opener.end(), found) < 0
        if is_one_line or self._opens(start := opener.start()) or found < self._block_end(start):
            return found + len(_CLOSERS[mark])
        return None

    def _opens(self, offset: int) -> bool:
        """Return whether only bullets and quote marks precede an offset on its line."""
        start = self._text.rfind("\n", 0, offset) + 1
        return start == offset or not without_prefix(self._text[start:offset])
