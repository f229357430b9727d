"""CommonMark's block grammar, by markdown-it-py. `blocks.py` spares it most of the work."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from contextos_vault.markdown.text import prefix_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_DEPTH = 50  # of lists and quotes; below that the parser gives up on the rest of the note

Kind = Literal["heading", "paragraph", "item", "quote", "table", "code", "html", "rule"]

_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "list_item_open": "item",
    "blockquote_open": "quote",
    "table_open": "table",
    "fence": "code",
    "code_block": "code",
    "html_block": "html",
    "hr": "rule",
}


class Block(NamedTuple):
    kind: Kind
    start: int
    end: int  # without trailing blank lines
    depth: int  # how many list items and quotes it stands in
    level: int = 0  # of a heading
    title: str = ""

    @property
    def lines(self) -> range:
        return range(self.start, self.end)


def parse_blocks(lines: Sequence[str]) -> list[Block]:
    """Every block, in order, containers before what they hold."""
    tokens = _parser().parse("\n".join(lines) + "\n")
    blocks: list[Block] = []
    depth = 0
    for index, token in enumerate(tokens):
        kind = _KINDS.get(token.type)
        if kind and token.map:
            start, end = token.map[0], min(token.map[1], len(lines))
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            if kind == "heading":
                title = " ".join(tokens[index + 1].content.split())
                blocks.append(Block(kind, start, end, depth, int(token.tag[1]), title))
            else:
                kind = "paragraph" if _is_indented_bullet(token, lines[start]) else kind
                blocks.append(Block(kind, start, end, depth))
        if token.tag in ("li", "blockquote"):
            depth += token.nesting
    return blocks


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH + 4}).enable("table")
    # Without `reference`, footnote and link definitions stay visible as paragraphs.
    return parser.disable(["reference", "inline", "text_join"])


def _is_indented_bullet(token: "Token", line: str) -> bool:
    """CommonMark calls a stray tab-indented bullet code; to Obsidian's users it is a bullet."""
    return token.type == "code_block" and line.startswith("\t") and bool(prefix_of(line)["bullet"])
