"""Parse key facts, the values proposed for them, and open questions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, takewhile

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import MARKDOWN_LINK, WIKILINK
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
SOURCE = lazy_pattern(rf"\(source: ?((?:{WIKILINK}|\([^()]*\)|[^()])*+)\)", re.I)

_MARK = lazy_pattern(rf"^((?:[\s>*+-]|[0-9]+[.)])*){CONFIRM.pattern} ?| ?{CONFIRM.pattern}", re.I)
_KEY_VALUE = lazy_pattern(
    rf"(?P<key>(?:{WIKILINK}|{MARKDOWN_LINK}|[^\[\]]){{1,100}}?)"
    r"(?:(?:::|：)(?:\*{1,2}|__)?\s*|:(?:\*{1,2}|__)?\s+)(?=\S)"
)
_PROPOSAL = lazy_pattern(r"\[confirm\] (?P<key>.{1,100}?) may be (?P<rest>.+)")
_TRAILING_TAG = lazy_pattern(rf"\s#(?![0-9]+$){TAG.pattern.partition('#')[2]}$")
_KEY_PART = lazy_pattern(r"\d+(?:[.,]\d+)*|[^\s\d_,.:;/()\"“”‐‑–—-]+(?:-$)?")
_PLURAL = lazy_pattern(r"(?<=\w\w[^\Ws])s$")
_CELL_EDGE = lazy_pattern(r"(?<!\\)\|")


@dataclass(frozen=True)
class Fact:
    """Holds one `Key: value` pair, and its position in a note."""

    key: str
    value: str  # without its source, its [confirm] mark or a block id
    source: str
    line: int
    start: int  # the columns of the value together with its source and mark
    end: int
    scope: int = -1  # the line of the heading or bullet above it; a key may recur in another scope
    in_table: bool = False
    parent: str = ""  # the `words` of its parent bullet
    wrapped: int = 0  # the number of further lines onto which its value is wrapped

    @property
    def lines(self) -> range:
        return range(self.line, self.line + self.wrapped + 1)

    @property
    def name(self) -> str:
        """Return the key in the form in which keys are compared."""
        return key_name(self.key)


@lru_cache(maxsize=10_000)
def key_name(key: str) -> str:
    """Return the form in which keys are compared: "The order cut-offs" is "Order cutoff".

    Spelling mistakes are not forgiven, since "Ana's rate" and "Anna's rate" are two facts.
    """
    parts = _KEY_PART.findall(normalize_for_comparison(key).replace("'", "").replace("’", ""))
    if len(parts) > 1 and parts[0] == "the":
        parts = parts[1:]
    # A number is delimited, so that "Room 1 2" is not "Room 12".
    spelled = (f"<{part}>" if part[0].isdigit() else _PLURAL.sub("", part) for part in parts)
    return "".join(spelled) or normalize_for_comparison(key)


def normalize_for_comparison(text: str) -> str:
    """Return a key or a value without markup, capitals or a final full stop."""
    return fold(plain(text.replace("\\|", "|"))).rstrip(".")


def parse_key_value(line: str, number: int = 0, start: int | None = None) -> Fact | None:
    """Parse `Key: value` or `key:: value`, bold or plain. Return None if the line is neither.

    Parsing begins at column `start`, or else after the bullet. `number` is the line's number.
    """
    match = _KEY_VALUE.match(line, prefix_of(line).end() if start is None else start)
    if not match or not plain(match["key"]):
        return None
    end = len(without_block_id(line))
    # In `**Key: value**` the closing marks belong to the line, not to the value.
    if match[0].count("**") == 1 and line[:end].endswith("**"):
        end -= 2
    return _make_fact(match["key"].strip("*_ "), line, number, match.end(), end)


def parse_logged_fact(text: str) -> Fact | None:
    """Parse a fact that was copied to a log, where it may still be a table row."""
    text = without_prefix(text)
    row = [text[start:end] for start, end in cell_spans(text)] if text.startswith("|") else []
    return parse_key_value(": ".join(row[:2]) or text)


def key_facts(note: Note, vocabulary: Vocabulary) -> list[Fact]:
    """Return the facts in a note's "Key Facts" section."""
    section = vocabulary.find(note, "key_facts")
    return facts_in(note, section) if section else []


def facts_in(note: Note, section: Section | None) -> list[Fact]:
    """Return the facts of a section, or of the whole note if `section` is None."""
    blocks = (block for block in note.top_blocks if not section or block.start in section.lines)
    return [fact for block in blocks for fact in _facts_in_block(note, block)]


def proposed_values(note: Note) -> list[Fact]:
    """Return the unconfirmed values that distillation proposed beside existing facts."""
    found = []
    for number, line in enumerate(note.lines):
        match = _PROPOSAL.match(line, prefix_of(line).end())
        if not match or not CONFIRM.search(note.visible[number]):
            continue
        if fact := _make_fact(match["key"], line, number, *match.span("rest")):
            found.append(fact)
    return found


def proposal_text(key: str, value: str, source: str) -> str:
    """Return the line that proposes a value, in the form that `proposed_values` reads."""
    return f"[confirm] {key} may be {value} (source: {source})"


def open_questions(note: Note, vocabulary: Vocabulary) -> list[tuple[str, range]]:
    """Return the text and lines of each bullet, and each line of prose, under "Open Questions"."""
    section = vocabulary.find(note, "open_questions")
    if section is None:
        return []
    found = []
    for block in note.top_blocks:
        if block.start not in section.lines:
            continue
        if block.kind == "item":
            first_sub_bullet = next((n for n in block.lines[1:] if note.item_at(n)), block.end)
            text = " ".join(map(without_prefix, note.lines[block.start : first_sub_bullet]))
            found.append((bare_value(text), block.lines))
        elif block.kind == "paragraph":
            found += [(bare_value(note.lines[n]), range(n, n + 1)) for n in block.lines]
    return [(text, lines) for text, lines in found if text]


def confirm_lines(note: Note) -> list[int]:
    """Return the numbers of the lines that are marked `[confirm]`."""
    return [number for number, line in enumerate(note.visible) if CONFIRM.search(line)]


def without_confirm_mark(line: str) -> str:
    """Return a line without its `[confirm]` marks."""
    return _MARK.sub(lambda match: match[1] or "", line)


def bare_value(text: str) -> str:
    """Return a text without its source, `[confirm]` mark, block id and trailing tags."""
    text = " ".join(CONFIRM.sub("", SOURCE.sub("", without_block_id(text))).split())
    while tag := _TRAILING_TAG.search(text):
        text = text[: tag.start()]
    return text


def cell_spans(line: str) -> list[tuple[int, int]]:
    """Return the start and end column of each cell in a table row, without its padding."""
    edges = [-1, *(match.start() for match in _CELL_EDGE.finditer(line)), len(line)]
    if line.lstrip().startswith("|"):
        edges = edges[1:]
    if line.rstrip().endswith("|"):
        edges = edges[:-1]
    spans = []
    for left, right in pairwise(edges):
        cell = line[left + 1 : right]
        start = right - len(cell.lstrip())
        spans.append((start, start + len(cell.strip())))
    return spans


def _make_fact(key: str, line: str, number: int, start: int, end: int) -> Fact | None:
    """Return the fact whose value is between two columns, or None if that value is empty."""
    source = SOURCE.search(line, start, end)
    value = bare_value(line[start:end])
    return Fact(key, value, source[1] if source else "", number, start, end) if value else None


def _facts_in_block(note: Note, block: Block) -> Iterator[Fact]:
    """Yield the facts of a table, a list item or a paragraph."""
    section = note.section_at(block.start)
    scope = section.start if section else -1
    if block.kind == "table":
        for number in block.lines[2:]:  # below the header and its rule
            line = note.lines[number]
            key, value, *_ = [*cell_spans(line), (0, 0), (0, 0)]
            if fact := _make_fact(line[slice(*key)].strip("*_ :"), line, number, *value):
                yield replace(fact, scope=scope, in_table=True)
    elif block.kind in ("item", "paragraph"):
        for number in block.lines:
            if fact := _fact_on_line(note, number, scope):
                yield _with_wrapped_lines(note, fact)


def _fact_on_line(note: Note, number: int, scope: int) -> Fact | None:
    """Return the fact on a line of a list or paragraph. A proposed value is not one."""
    line, visible = note.lines[number], note.visible[number]
    if _PROPOSAL.match(line, prefix_of(line).end()) or not parse_key_value(visible):
        return None
    without_comment = line[: len(visible.rstrip())]
    fact = parse_key_value(without_comment, number)
    if fact is None:
        return None
    if parents := note.items_around(number):
        start = parents[0].start
        return replace(fact, scope=start, parent=words(without_prefix(note.lines[start])))
    return replace(fact, scope=scope)


def _with_wrapped_lines(note: Note, fact: Fact) -> Fact:
    """Return the fact with the rest of its value, if its bullet goes on over several lines."""
    item = note.item_at(fact.line)
    below = note.lines[item.start + 1 : item.end] if item else []
    rest = list(takewhile(_is_rest_of_value, below))
    value = bare_value(" ".join([fact.value, *rest]))
    return replace(fact, value=value, wrapped=len(rest))


def _is_rest_of_value(line: str) -> bool:
    """Return whether a line is indented text, and neither a bullet nor another fact."""
    is_indented = line[:1].isspace() and bool(line.strip())
    return is_indented and not prefix_of(line)["bullet"] and not parse_key_value(line)
