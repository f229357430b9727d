"""Passages, the units of a context. Each is a whole block, so none ends in mid-sentence."""

from bisect import bisect_left
from dataclasses import dataclass

from contextos_vault.notes.blocks import Block
from contextos_vault.notes.note import Note, Section
from contextos_vault.vault.generated import generated_lines


@dataclass(frozen=True)
class Passage:
    note: Note
    block: Block

    @property
    def text(self) -> str:
        return "\n".join(self.note.lines[self.block.start : self.block.end])

    @property
    def headings(self) -> list[Section]:
        """Those above it, outermost first."""
        return self.note.sections_around(self.block.start)[::-1]

    @property
    def shown_headings(self) -> list[Section]:
        """A note's title says no more than its name, which is cited."""
        first = self.note.top_blocks[0]
        return [
            s
            for s in self.headings
            if not (s.level == 1 and s.start == first.start and s.end == len(self.note.lines))
        ]

    @property
    def heading_path(self) -> str:
        return " > ".join(section.title for section in self.shown_headings)

    @property
    def lead_in(self) -> "Passage | None":
        """The paragraph whose colon opens its list. Without "Obsolete:", a rule would mislead."""
        blocks = self.note.top_blocks
        index = bisect_left(blocks, self.block.start, key=lambda block: block.start) - 1
        while index >= 0 and self.block.kind == blocks[index].kind == "item":
            index -= 1
        if index < 0 or self.block.kind == "paragraph" or blocks[index].kind != "paragraph":
            return None
        last = self.note.visible[blocks[index].end - 1].rstrip("*_ \t")
        return Passage(self.note, blocks[index]) if last.endswith((":", "：")) else None

    @property
    def section(self) -> str:
        """The title of its main section."""
        return next((s.title for s in self.headings if s.level > 1), "the opening")


def passages_of(note: Note) -> list[Passage]:
    """What people wrote. Generated text repeats other notes, and would crowd them out."""
    generated = generated_lines(note)
    return [Passage(note, block) for block in note.top_blocks if is_passage(block, generated)]


def is_passage(block: Block, generated: set[int]) -> bool:
    return block.kind not in ("heading", "rule") and not generated.issuperset(block.lines)


def render_passages(passages: list[Passage]) -> str:
    """Passages of one note in its own order, each under its headings."""
    lines: list[str] = []
    shown: set[Section] = set()
    end = -1
    for passage in sorted(passages, key=lambda passage: passage.block.start):
        headings = [section for section in passage.shown_headings if section not in shown]
        shown.update(headings)
        if lines and (headings or passage.block.start != end):
            lines.append("")
        lines += [heading_line(section) for section in headings]
        lines.append(passage.text)
        end = passage.block.end
    return "\n".join(lines)


def heading_line(section: Section) -> str:
    return f"{'#' * section.level} {section.title}"
