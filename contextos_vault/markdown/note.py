"""Parse a note's text into properties, blocks, sections, links, tags and tasks."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from posixpath import basename

from contextos_vault.markdown.blocks import MAX_DEPTH, Block, BlockRow, StoredBlocks, Structure
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import Link, anchor_key, links_in, may_link
from contextos_vault.markdown.masking import Masks
from contextos_vault.markdown.memoize import Memoized
from contextos_vault.markdown.properties import Properties, read_properties
from contextos_vault.markdown.tags import TAG, Tag, tags_in
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import find_block_id, fold, split_lines

_WHOLE_LINK = lazy_pattern(r"\[\[.*\]\]|\[.*\]\(.*\)")


@dataclass(frozen=True, eq=False)
class Section:
    """Holds a heading and all that stands under it, sub-sections included."""

    title: str
    level: int
    start: int
    body: int
    end: int
    parent: "Section | None"

    @property
    def lineage(self) -> list["Section"]:
        """Return this section, then the sections around it from the inside out."""
        return [self, *self.parent.lineage] if self.parent else [self]

    @property
    def lines(self) -> range:
        return range(self.start, self.end)


@dataclass(frozen=True, eq=False)
class Note(Memoized):
    """Holds a note's path and text, and parses each part when it is first asked for.

    Line numbers count from 0. `task_statuses` maps the vault's own checkbox symbols to the standard
    ones. `property_names` has the vault's own name for some of the usual properties.
    """

    path: str
    text: str
    task_statuses: Mapping[str, str] | None = None
    property_names: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    @property
    def name(self) -> str:
        return basename(self.path)[: -len(".md")]

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def properties(self) -> Properties:
        properties = read_properties(self.lines)
        if self.property_names:
            return replace(properties, other_names=self.property_names)
        return properties

    @cached_property
    def visible(self) -> list[str]:
        """Return the lines with properties, comments, code and math blanked out."""
        return self._masks.visible

    @cached_property
    def blocks(self) -> list[Block]:
        """Return every block that a reader sees, nested ones too."""
        return [block for block in self._structure.blocks if self._is_shown(block)]

    @cached_property
    def top_blocks(self) -> Sequence[Block]:
        """Return the blocks outside any list item or quote. Each top-level item is one."""
        return [
            block for block in self._structure.blocks if not block.depth and self._is_shown(block)
        ]

    @cached_property
    def top_non_items(self) -> list[Block]:
        """Return the top blocks that are not list items."""
        return [block for block in self.top_blocks if block.kind != "item"]

    @cached_property
    def sections(self) -> list[Section]:
        """Return a section for each top-level heading, in order."""
        headings = [block for block in self.top_non_items if block.kind == "heading"]
        ends = [len(self.lines)] * len(headings)
        parents: list[int | None] = []
        around: list[int] = []
        for index, heading in enumerate(headings):
            while around and headings[around[-1]].level >= heading.level:
                ends[around.pop()] = heading.start
            parents.append(around[-1] if around else None)
            around.append(index)
        sections: list[Section] = []
        for block, end, parent in zip(headings, ends, parents, strict=True):
            outer = None if parent is None else sections[parent]
            sections.append(Section(block.title, block.level, block.start, block.end, end, outer))
        return sections

    @cached_property
    def links(self) -> list[Link]:
        """Return the links that Obsidian indexes, including those in `%% comments %%`."""
        return self._links_in(self._masks.indexed)

    @cached_property
    def visible_links(self) -> list[Link]:
        """Return the links that are not commented out."""
        return self._links_in(self.visible)

    @cached_property
    def tags(self) -> list[Tag]:
        """Return the tags of the `tags` property, then those in the text."""
        written = (f"#{name.removeprefix('#')}" for name in self.properties.texts("tags"))
        line = self.properties.line("tags")
        found = [Tag(line, name[1:]) for name in written if TAG.fullmatch(name)]
        for number, masked in enumerate(self._masks.indexed):
            if "#" in masked:
                found += tags_in(masked, number)
        return found

    @cached_property
    def tasks(self) -> list[Task]:
        """Return each checkbox item outside code and comments."""
        boxed = ((n, masked) for n, masked in enumerate(self.visible) if "]" in masked)
        found = (task_in(self.lines[n], masked, n, self.task_statuses) for n, masked in boxed)
        return [task for task in found if task]

    @cached_property
    def block_ids(self) -> dict[str, int]:
        """Return the line of each `^block-id`, by its folded id."""
        matches = ((find_block_id(line), n) for n, line in enumerate(self.visible) if "^" in line)
        return {fold(match[1]): number for match, number in matches if match}

    @cached_property
    def table_lines(self) -> set[int]:
        """Return the numbers of the lines that belong to a table."""
        return {number for block in self.blocks if block.kind == "table" for number in block.lines}

    @property
    def too_deep_at(self) -> int | None:
        """Return the first line that is nested beyond what can be parsed, if any is."""
        if self._structure.deepest <= MAX_DEPTH:
            return None
        return next(block.start for block in self._structure.blocks if block.depth > MAX_DEPTH)

    def restore_top_blocks(self, rows: Sequence[BlockRow]) -> Sequence[Block]:
        """Take the top blocks from an earlier parse of this very text, and return them.

        Parsing the notes that it found would make a search of the Hub 20% slower.
        """
        blocks = StoredBlocks(self.lines, rows)
        if "top_blocks" not in vars(self):
            non_items = [blocks[number] for number, row in enumerate(rows) if row[0] != "item"]
            vars(self).update(top_blocks=blocks, top_non_items=non_items)
        return blocks

    def section_at(self, line: int) -> Section | None:
        """Return the innermost section that holds a line."""
        index = bisect_right(self._section_starts, line)
        return self.sections[index - 1] if index else None

    def sections_around(self, line: int) -> list[Section]:
        """Return every section that holds a line, innermost first."""
        section = self.section_at(line)
        return section.lineage if section else []

    def item_at(self, line: int) -> Block | None:
        """Return the list item that opens on a line."""
        return self._items.get(line)

    def items_around(self, line: int) -> list[Block]:
        """Return the list items that hold a line and open above it, innermost first."""
        # Markdown counts an unindented line below a bullet as part of it; its writer does not.
        top = self.block_at(line) if self.lines[line][:1] in " \t>" else None
        items = map(self.item_at, reversed(range(top.start if top else line, line)))
        return [item for item in items if item and line in item.lines]

    def block_at(self, line: int) -> Block | None:
        """Return the top-level block that holds a line."""
        index = bisect_right(self.top_blocks, line, key=lambda block: block.start)
        block = self.top_blocks[index - 1] if index else None
        return block if block and line in block.lines else None

    def content_end(self, start: int, end: int) -> int:
        """Return `end`, moved up past blank lines but not above `start`."""
        while end > start and not self.lines[end - 1].strip():
            end -= 1
        return end

    def anchor_line(self, anchor: str) -> int | None:
        """Return the line of the heading or block that a link's anchor points at."""
        if anchor.startswith("^"):
            return self.block_ids.get(fold(anchor[1:]))
        wanted = [anchor_key(part) for part in anchor.split("#") if part.strip()]
        level = 0
        for key, heading in self._anchors:
            if wanted and key == wanted[0] and heading.level > level:
                level = heading.level
                wanted.pop(0)
                if not wanted:
                    return heading.start
        return None

    @cached_property
    def _structure(self) -> Structure:
        return Structure(self.lines, self.properties.end)

    @cached_property
    def _section_starts(self) -> list[int]:
        return [section.start for section in self.sections]

    @cached_property
    def _masks(self) -> Masks:
        return Masks(self.lines, self.properties.end, self._structure)

    @cached_property
    def _items(self) -> dict[int, Block]:
        return {block.start: block for block in reversed(self.blocks) if block.kind == "item"}

    @cached_property
    def _anchors(self) -> list[tuple[str, Block]]:
        return [(anchor_key(b.title), b) for b in self.blocks if b.kind == "heading"]

    def _links_in(self, masked_lines: list[str]) -> list[Link]:
        found = [*self.property_links]
        for number, masked in enumerate(masked_lines):
            if "[" in masked and may_link(masked):
                found += links_in(self.lines[number], masked, number)
        return found

    def _is_shown(self, block: Block) -> bool:
        """Return whether any of a block is left once comments are blanked out."""
        visible = self.visible
        if visible[block.start].strip():
            return True
        return block.kind not in ("heading", "item") and any(
            visible[n].strip() for n in block.lines
        )

    @cached_property
    def property_links(self) -> list[Link]:
        """Return the links that are a property's whole value, or a whole item of its list."""
        properties = self.properties
        if properties.error or not any("]" in line for line in self.lines[: properties.end]):
            return []
        values = (text for name in properties.values for text in properties.texts(name))
        wanted = {
            link.destination
            for value in values
            if _WHOLE_LINK.fullmatch(value)
            for link in links_in(value, value)
        }
        if not wanted:
            return []
        lines = enumerate(self.lines[: properties.end])
        found = (link for number, line in lines for link in links_in(line, line, number))
        # Inside single quotes YAML doubles an apostrophe.
        undoubled = (replace(x, target=x.target.replace("''", "'")) for x in found)
        return [link for link in undoubled if link.destination in wanted]


def visible_text(line: str) -> str:
    """Return one line of running text with its comments, code and math blanked out."""
    # The lead keeps the line from being read as a fence or as indented code.
    return Note("", f"x {line}").visible[0][2:]
