"""Key facts, the doubts shown beside them, and open questions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, takewhile

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.tags import TAG
from contextos_vault.markdown.text import (
    fold,
    plain,
    prefix_of,
    without_block_id,
    without_prefix,
    words,
)
from contextos_vault.vault.vocabulary import Vocabulary

CONFIRM = lazy_pattern(r"(?<!\[)\[confirm(?::[^\[\]]*)?\](?![\](])", re.I)
SOURCE = lazy_pattern(r"\(source: ?((?:\[\[[^\[\]]*\]\]|\([^()]*\)|[^()])*+)\)", re.I)

_MARK = lazy_pattern(rf"^((?:[\s>*+-]|[0-9]+[.)])*){CONFIRM.pattern} ?| ?{CONFIRM.pattern}", re.I)
_KEY_VALUE = lazy_pattern(
    r"(?P<key>(?:\[\[[^\[\]]*\]\]|[^\[\]]){1,100}?)"
    r"(?:(?:::|：)(?:\*{1,2}|__)?\s*|:(?:\*{1,2}|__)?\s+)(?=\S)"
)
_DOUBT = lazy_pattern(r"\[confirm\] (?P<key>.{1,100}?) may be (?P<rest>.+)")
_TRAILING_TAG = lazy_pattern(rf"\s#(?![0-9]+$){TAG.pattern.partition('#')[2]}$")
_KEY_PART = lazy_pattern(r"\d+(?:[.,]\d+)*|[^\s\d_,.:;/()\"“”‐‑–—-]+(?:-$)?")
_PLURAL = lazy_pattern(r"(?<=\w\w[^\Ws])s$")
_CELL_EDGE = lazy_pattern(r"(?<!\\)\|")


@dataclass(frozen=True)
class Fact:
    key: str
    value: str  # without its source, its [confirm] mark or a block id
    source: str
    line: int
    start: int  # the columns of the value together with its source and mark
    end: int
    scope: int = -1  # the sub-heading or bullet it stands under; the same key may recur in another
    in_table: bool = False
    parent: str = ""  # the words of the bullet that it stands under
    wrapped: int = 0  # how many more lines its value takes

    @property
    def lines(self) -> range:
        return range(self.line, self.line + self.wrapped + 1)

    @property
    def name(self) -> str:
        return key_name(self.key)


@lru_cache(maxsize=10_000)
def key_name(key: str) -> str:
    """Return the form in which keys are compared: "The order cut-offs" is "Order cutoff".

    Spelling mistakes are not forgiven, since "Ana's rate" and "Anna's rate" are two facts.
    """
    parts = _KEY_PART.findall(comparable(key).replace("'", "").replace("’", ""))
    if len(parts) > 1 and parts[0] == "the":
        parts = parts[1:]
    # A number keeps its ends, so that "Room 1 2" is not "Room 12".
    spelled = (f"<{part}>" if part[0].isdigit() else _PLURAL.sub("", part) for part in parts)
    return "".join(spelled) or comparable(key)


def comparable(text: str) -> str:
    return fold(plain(text.replace("\\|", "|"))).rstrip(".")


def key_value(line: str, number: int = 0, start: int | None = None) -> Fact | None:
    """`Key: value` or `key:: value`, bold or plain, from column `start` or after the bullet."""
    match = _KEY_VALUE.match(line, prefix_of(line).end() if start is None else start)
    if not match or not plain(match["key"]):
        return None
    end = len(without_block_id(line))
    # In `**Key: value**` the closing marks belong to the line, not to the value.
    if match[0].count("**") == 1 and line[:end].endswith("**"):
        end -= 2
    return _fact(match["key"].strip("*_ "), line, number, match.end(), end)


def logged_fact(text: str) -> Fact | None:
    """The fact in a line that was copied to a log, where it may have been a table's row."""
    text = without_prefix(text)
    row = [text[start:end] for start, end in cells(text)] if text.startswith("|") else []
    return key_value(": ".join(row[:2]) or text)


def key_facts(note: Note, vocabulary: Vocabulary) -> list[Fact]:
    section = vocabulary.find(note, "key_facts")
    return facts_in(note, section) if section else []


def facts_in(note: Note, section: Section | None) -> list[Fact]:
    """The facts of a section, or of the whole note."""
    blocks = (block for block in note.top_blocks if not section or block.start in section.lines)
    return [fact for block in blocks for fact in _facts_of(note, block)]


def proposed_values(note: Note) -> list[Fact]:
    """The other values that distillation put beside standing facts."""
    found = []
    for number, line in enumerate(note.lines):
        match = _DOUBT.match(line, prefix_of(line).end())
        if match and CONFIRM.search(note.visible[number]):
            found.append(_fact(match["key"], line, number, *match.span("rest")))
    return [doubt for doubt in found if doubt]


def proposal_text(key: str, value: str, source: str) -> str:
    return f"[confirm] {key} may be {value} (source: {source})"


def open_questions(note: Note, vocabulary: Vocabulary) -> list[tuple[str, range]]:
    """Each open question's text and lines."""
    section = vocabulary.find(note, "open_questions")
    found = []
    for block in (b for b in note.top_blocks if section and b.start in section.lines):
        if block.kind == "item":
            own = next((n for n in block.lines[1:] if note.item_at(n)), block.end)
            text = " ".join(without_prefix(line) for line in note.lines[block.start : own])
            found.append((bare_value(text), block.lines))
        elif block.kind == "paragraph":
            found += [(bare_value(note.lines[n]), range(n, n + 1)) for n in block.lines]
    return [(text, lines) for text, lines in found if text]


def confirm_lines(note: Note) -> list[int]:
    return [number for number, line in enumerate(note.visible) if CONFIRM.search(line)]


def without_mark(line: str) -> str:
    return _MARK.sub(lambda match: match[1] or "", line)


def bare_value(text: str) -> str:
    text = " ".join(CONFIRM.sub("", SOURCE.sub("", without_block_id(text))).split())
    while tag := _TRAILING_TAG.search(text):
        text = text[: tag.start()]
    return text


def cells(line: str) -> list[tuple[int, int]]:
    """The columns of each cell of a table row, without its padding."""
    edges = [-1, *(match.start() for match in _CELL_EDGE.finditer(line)), len(line)]
    spans = [(left + 1, right) for left, right in pairwise(edges)]
    spans = spans[line.lstrip().startswith("|") : len(spans) - line.rstrip().endswith("|")]
    trimmed = [
        (end - len(line[start:end].lstrip()), line[start:end].strip()) for start, end in spans
    ]
    return [(start, start + len(text)) for start, text in trimmed]


def _fact(key: str, line: str, number: int, start: int, end: int) -> Fact | None:
    source = SOURCE.search(line, start, end)
    value = bare_value(line[start:end])
    return Fact(key, value, source[1] if source else "", number, start, end) if value else None


def _facts_of(note: Note, block: Block) -> Iterator[Fact]:
    section = note.section_at(block.start)
    scope = section.start if section else -1
    if block.kind == "table":
        for number in block.lines[2:]:
            line = note.lines[number]
            key, value, *_ = [*cells(line), (0, 0), (0, 0)]
            if fact := _fact(line[slice(*key)].strip("*_ :"), line, number, *value):
                yield replace(fact, scope=scope, in_table=True)
    elif block.kind in ("item", "paragraph"):
        for number in block.lines:
            line, masked = note.lines[number], note.visible[number]
            uncommented = line[: len(masked.rstrip())]
            is_doubt = _DOUBT.match(line, prefix_of(line).end())
            if not is_doubt and key_value(masked) and (fact := key_value(uncommented, number)):
                parent = next(iter(note.items_around(number)), None)
                if parent:
                    label = words(without_prefix(note.lines[parent.start]))
                    fact = replace(fact, parent=label)
                yield _unwrapped(note, replace(fact, scope=parent.start if parent else scope))


def _unwrapped(note: Note, fact: Fact) -> Fact:
    item = note.item_at(fact.line)
    below = (note.lines[number] for number in (item.lines[1:] if item else ()))
    rest = list(takewhile(_is_rest_of_value, below))
    value = bare_value(" ".join([fact.value, *rest]))
    return replace(fact, value=value, wrapped=len(rest))


def _is_rest_of_value(line: str) -> bool:
    is_indented = line[:1].isspace() and bool(line.strip())
    return is_indented and not prefix_of(line)["bullet"] and not key_value(line)
