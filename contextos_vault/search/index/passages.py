"""Passages, the units of a context: a block, or some whole rows or sentences of a long one."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Section
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.secrets import without_keys

_LONG, _PIECE = 2000, 600  # characters
_ROW_END = lazy_pattern(r"\n")
# Not after a short word, which may be "Dr." or "e.g."
_SENTENCE_END = lazy_pattern(r"(?<=\w{4}[.!?])\s+|(?<=[.!?])\n|(?<=[。！？])\s*|\n(?=\s*[-*+\[] ?)")


class Passage(NamedTuple):
    note: PublicNote
    block: Block
    number: int = 0  # among the pieces of its block
    piece: str | None = None  # with the space after it
    row: int = 0  # the block's line on which the piece starts

    @property
    def text(self) -> str:
        if self.piece is not None:
            return self.piece.rstrip()
        return "\n".join(self.note.cached(_lines)[self.block.start : self.block.end])

    @property
    def line(self) -> int:
        """From 1."""
        return self.block.start + self.row + 1

    @property
    def headings(self) -> list[Section]:
        """Those above it, outermost first."""
        return self.note.sections_around(self.block.start)[::-1]

    @property
    def shown_headings(self) -> list[Section]:
        """A note's title says no more than its name, which is cited."""
        headings = self.headings
        first = self.note.top_blocks[0].start if headings and headings[0].level == 1 else None
        return [
            s
            for s in headings
            if s.start != self.block.start
            and not (s.level == 1 and s.start == first and s.end == len(self.note.lines))
        ]

    @property
    def heading_path(self) -> str:
        return " > ".join(section.title for section in self.shown_headings)

    @property
    def lead_in(self) -> "Passage | None":
        """The paragraph whose colon opens its list. Without "Obsolete:", a rule would mislead.

        For rows of a table, its head.
        """
        if self.block.kind == "table" and self.number:
            return pieces_of(self.note, self.block)[0]
        lead = _paragraph_before(self.note, self.block)
        if lead is None:
            return None
        end = lead.end - 1
        has_comment = "%%" in self.note.lines[end] or "--" in self.note.lines[end]
        last = (self.note.visible if has_comment else self.note.lines)[end].rstrip("*_ \t")
        return pieces_of(self.note, lead)[-1] if last.endswith((":", "：")) else None

    @property
    def section(self) -> str:
        """The title of its main section."""
        return next((s.title for s in self.headings if s.level > 1), "the opening")


def passages_of(note: PublicNote) -> list[Passage]:
    """What people wrote. Generated text repeats other notes, and would crowd them out."""
    generated = generated_lines(note)
    blocks = [block for block in note.top_blocks if is_passage(block, generated)]
    # A note of headings alone can still be found.
    blocks = blocks or [b for b in note.top_blocks[:1] if b.start not in generated]
    return [one for block in blocks for one in pieces_of(note, block) if one.text.strip()]


def pieces_of(note: PublicNote, block: Block) -> list[Passage]:
    """Code stays whole, since half of it would mislead."""
    text = (whole := Passage(note, block)).text
    if len(text) <= _LONG or block.kind in ("code", "html"):
        return [whole]
    return note.cached(_cut_into_pieces, block)


def _cut_into_pieces(note: PublicNote, block: Block) -> list[Passage]:
    text = Passage(note, block).text
    pieces: list[Passage] = []
    start = row = 0
    for end in (*_cuts(text, is_table=block.kind == "table"), len(text)):
        pieces.append(Passage(note, block, len(pieces), text[start:end], row))
        start, row = end, row + text.count("\n", start, end)
    return pieces


def _cuts(text: str, *, is_table: bool) -> Iterator[int]:
    last = 0
    for number, end in enumerate((_ROW_END if is_table else _SENTENCE_END).finditer(text)):
        ends_head = is_table and number == 1
        if (ends_head or end.end() - last >= _PIECE) and (number or not is_table):
            yield (last := end.end())


def _paragraph_before(note: PublicNote, block: Block) -> Block | None:
    """The one just above a block that is none, or above its list."""
    blocks = note.frame if block.kind == "item" else note.top_blocks
    index = bisect_left(blocks, block.start, key=attrgetter("start")) - 1
    is_lead = index >= 0 and blocks[index].kind == "paragraph" != block.kind
    return blocks[index] if is_lead else None


def _lines(note: PublicNote) -> Sequence[str]:
    """A key's body is masked here, since a blank line in it would part it from its first line."""
    if "PRIVATE KEY" not in note.text:
        return note.lines
    return without_keys("\n".join(note.lines), keep_lines=True).split("\n")


def is_passage(block: Block, generated: set[int]) -> bool:
    return block.kind not in ("heading", "rule") and not generated.issuperset(block.lines)


def render_passages(passages: list[Passage]) -> str:
    """Passages of one note in its own order, each under its headings."""
    lines: list[str] = []
    shown: set[Section] = set()
    last: Passage | None = None
    for passage in sorted(passages, key=lambda passage: (passage.block.start, passage.number)):
        before, last = last, passage
        if before and before.block == passage.block:
            is_gap = passage.number != before.number + 1 and passage.block.kind != "table"
            space = (before.piece or "")[len(before.text) :]
            lines[-1] += f"{' […]' * is_gap}{space}{passage.text}"
            continue
        headings = [section for section in passage.shown_headings if section not in shown]
        shown.update(headings)
        if before and (headings or passage.block.start != before.block.end):
            lines.append("")
        lines += [heading_line(section) for section in headings]
        lines.append(passage.text)
    return "\n".join(lines)


def heading_line(section: Section) -> str:
    return f"{'#' * section.level} {section.title}"
