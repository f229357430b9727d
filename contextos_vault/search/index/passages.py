"""Cut notes into passages: a passage is a block, or some whole rows or sentences of a long one."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note, Section
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import PublicNote, session_of
from contextos_vault.vault.secrets import mask_private_keys

_LONG_BLOCK = 2000  # characters; a longer block is cut into pieces
_MIN_PIECE = 600  # characters
_ROW_END = lazy_pattern(r"\n")
# A full stop after a short word does not end a sentence, since the word may be "Dr." or "e.g."
_SENTENCE_END = lazy_pattern(r"(?<=\w{4}[.!?])\s+|(?<=[.!?])\n|(?<=[。！？])\s*|\n(?=\s*[-*+\[] ?)")


class Passage(NamedTuple):
    """Holds a block of a note, or one piece of a long block. Search finds and ranks these."""

    note: PublicNote
    block: Block
    number: int = 0  # among the pieces of its block
    piece: str | None = None  # the piece's text with the space after it; None for a whole block
    row: int = 0  # the line of the block on which the piece starts

    @property
    def text(self) -> str:
        """Return the passage's Markdown. It is not redacted yet."""
        if self.piece is not None:
            return self.piece.rstrip()
        return "\n".join(self.note.cached(_lines_without_keys)[self.block.start : self.block.end])

    @property
    def line(self) -> int:
        """Return the line of the note on which it starts, counting from 1."""
        return self.block.start + self.row + 1

    @property
    def headings(self) -> list[Section]:
        """Return the sections that hold it, outermost first."""
        return self.note.sections_around(self.block.start)[::-1]

    @property
    def shown_headings(self) -> list[Section]:
        """Return the headings to print above it.

        The note's title is left out, since it says no more than the note's name, which is cited.
        """
        headings = self.headings
        if headings and self._is_title(headings[0]):
            headings = headings[1:]
        if len(headings) == 1 and headings[0].title == "Notes":  # it says nothing either
            return []
        return [section for section in headings if section.start != self.block.start]

    def _is_title(self, section: Section) -> bool:
        """Return whether a section has a top-level heading and spans the whole note."""
        return (
            section.level == 1
            and section.start == self.note.top_blocks[0].start
            and section.end == len(self.note.lines)
        )

    @property
    def heading_path(self) -> str:
        return " > ".join(section.title for section in self.shown_headings)

    @property
    def lead_in(self) -> "Passage | None":
        """Return the passage that must be shown with this one, if there is one.

        For rows of a table, that is the table's head, and for a long turn its start, which says who
        spoke. Otherwise it is a paragraph just above that ends in a colon: without "Obsolete:", the
        rules listed under it would mislead.
        """
        if self.number and (self.block.kind == "table" or self.note.cached(session_of)):
            return split_block(self.note, self.block)[0]
        paragraph = _paragraph_before(self.note, self.block)
        if paragraph is None:
            return None
        last_line = self.note.lines[paragraph.end - 1]
        if "%%" in last_line or "--" in last_line:  # a comment may follow the colon
            last_line = self.note.visible[paragraph.end - 1]
        if last_line.rstrip("*_ \t").endswith((":", "：")):
            return split_block(self.note, paragraph)[-1]
        return None

    @property
    def section_title(self) -> str:
        """Return the title of the outermost section below level 1 that holds it."""
        return next((s.title for s in self.headings if s.level > 1), "the opening")


def passages_of(note: PublicNote) -> list[Passage]:
    """Return a note's passages in order.

    Generated text is left out, because it repeats other notes and would crowd them out.
    """
    generated = generated_lines(note)
    blocks = [block for block in note.top_blocks if is_passage(block, generated)]
    if not blocks:  # a note that has only headings can still be found by its first
        blocks = [block for block in note.top_blocks[:1] if block.start not in generated]
    passages = (passage for block in blocks for passage in split_block(note, block))
    return [passage for passage in passages if passage.text.strip()]


def is_passage(block: Block, generated: set[int]) -> bool:
    """Return whether a block is content: no heading, no rule, and not all in `generated` lines."""
    return block.kind not in ("heading", "rule") and not generated.issuperset(block.lines)


def split_block(note: PublicNote, block: Block) -> list[Passage]:
    """Return a block as one passage, or as several if it is long.

    Code stays whole, since half of it would mislead.
    """
    whole = Passage(note, block)
    if len(whole.text) <= _LONG_BLOCK or block.kind in ("code", "html"):
        return [whole]
    return note.cached(_split_long_block, block)


def render_passages(passages: list[Passage]) -> str:
    """Return passages of one note as Markdown, in the note's order and each under its headings."""
    lines: list[str] = []
    shown: set[Section] = set()
    previous: Passage | None = None
    for passage in sorted(passages, key=lambda passage: (passage.block.start, passage.number)):
        if previous and previous.block == passage.block:
            if passage.number != previous.number + 1 and passage.block.kind != "table":
                lines[-1] += " […]"
            space = (previous.piece or "")[len(previous.text) :]
            lines[-1] += space + passage.text
        else:
            headings = [section for section in passage.shown_headings if section not in shown]
            shown.update(headings)
            if previous and (headings or passage.block.start != previous.block.end):
                lines.append("")
            lines += [heading_line(section) for section in headings]
            lines.append(passage.text)
        previous = passage
    return "\n".join(lines)


def heading_line(section: Section) -> str:
    """Return a section's heading as a line of Markdown."""
    return f"{'#' * section.level} {section.title}"


def _split_long_block(note: PublicNote, block: Block) -> list[Passage]:
    text = Passage(note, block).text
    pieces: list[Passage] = []
    start = row = 0
    for end in (*_cut_offsets(text, is_table=block.kind == "table"), len(text)):
        pieces.append(Passage(note, block, len(pieces), text[start:end], row))
        row += text.count("\n", start, end)
        start = end
    return pieces


def _cut_offsets(text: str, *, is_table: bool) -> Iterator[int]:
    """Yield where to cut a long block: after sentences, or after a table's head and its rows."""
    boundaries = (_ROW_END if is_table else _SENTENCE_END).finditer(text)
    last_cut = 0
    for number, boundary in enumerate(boundaries):
        if is_table and number == 0:
            continue  # a table's head is its first two lines
        ends_table_head = is_table and number == 1
        if ends_table_head or boundary.end() - last_cut >= _MIN_PIECE:
            last_cut = boundary.end()
            yield last_cut


def _paragraph_before(note: Note, block: Block) -> Block | None:
    """Return the paragraph just above a block or its list, unless the block is one itself."""
    if block.kind == "paragraph":
        return None
    blocks = note.top_non_items if block.kind == "item" else note.top_blocks
    index = bisect_left(blocks, block.start, key=attrgetter("start")) - 1
    return blocks[index] if index >= 0 and blocks[index].kind == "paragraph" else None


def _lines_without_keys(note: Note) -> Sequence[str]:
    """Return the note's lines with private keys masked.

    This cannot wait until a passage is redacted: a blank line in a key would put its body in
    another passage than the line by which it is recognised.
    """
    if "PRIVATE KEY" not in note.text:
        return note.lines
    return mask_private_keys("\n".join(note.lines), keep_lines=True).split("\n")
