"""Find where headings, paragraphs, list items, tables and code begin and end.

Structure hardly depends on words. So each line is reduced to its shape ("- Buy milk" to "- x"), the
note is cut into stretches where a top-level block may begin, and markdown-it-py parses each
distinct stretch once. It also says whether a cut was sound, so the result is that of parsing the
note whole. On the Obsidian Hub this takes 1.2 s, where parsing every note takes 4.1 s.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from contextos_vault.markdown.lazy import lazy_pattern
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
_MARKS = r"(?:[ \t>]|[-+*][ \t]|[0-9]{1,9}[.)][ \t])*+"
# Marks that open blocks, up to words that can open none.
_PLAIN = lazy_pattern(
    rf"{_MARKS}(?:#{{1,6}}[ \t]++(?=[^\s#])"
    r"|(?=[^-+*_#`~<=|:\s0-9]|[*_]{1,3}[^\s*_]|[0-9]++[^.)]|#[^\s#]|`[^`]))"
)
# A comment's start, or a tag with more behind it.
_HTML = lazy_pattern(rf"""({_MARKS}<)(?:!--|([a-z]++)(?: (?:[^<>"']++|"[^"<>]*+")*+)?>\s*+\S)""")
# Rare HTML blocks, which any line may close.
_RAW_HTML = lazy_pattern(r"<(?:\?|!(?!--)|(?i:script|pre|style|textarea))")
_TABLE_RULE = lazy_pattern(r"\n[ \t>]*+[-:|][-:| \t]++(?:\n|$)")
_OPENERS = frozenset("#-+*123456789")
_MAX_CACHED = 500  # characters; a longer stretch is unlikely to come again


class Block(NamedTuple):
    """Holds the kind and the line range of one Markdown block."""

    kind: Kind
    start: int
    end: int  # without trailing blank lines
    depth: int  # how many list items and quotes it stands in
    level: int = 0  # of a heading
    title: str = ""

    @property
    def lines(self) -> range:
        return range(self.start, self.end)


BlockRow = tuple[Kind, int, int, int]  # a top block as it is stored: kind, start, end and level


def parse_blocks(lines: Sequence[str]) -> list[Block]:
    """Return every block in order, with containers before what they hold."""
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
    parser.disable(["reference", "inline", "text_join"])
    parser.parse("text")  # its rules are compiled at first use, which two threads must not share
    return parser


def _is_indented_bullet(token: "Token", line: str) -> bool:
    """Return whether a code block is really a bullet that was indented with a tab."""
    return token.type == "code_block" and line.startswith("\t") and bool(prefix_of(line)["bullet"])


class _Stretch(NamedTuple):
    """Holds the blocks of a run of lines, counted from its first line."""

    blocks: list[Block]
    verbatim: list[Block]
    deepest: int
    has_underlined_title: bool  # whose words only the lines themselves can give


class Structure:
    """Finds the blocks in a note's lines, from line `body` on."""

    def __init__(self, lines: Sequence[str], body: int) -> None:
        self._lines, self._body = lines[body:], body
        self._shapes = _shapes(self._lines)
        self._stretches = list(self._cut())

    @cached_property
    def blocks(self) -> list[Block]:
        """Return every block in order, with containers before what they hold."""
        blocks = []
        lines, shapes = self._lines, self._shapes
        for start, stretch in self._stretches:
            shift = self._body + start
            for kind, first, end, depth, level, title in stretch.blocks:
                if level and end - first == 1:
                    line, shape = lines[start + first], shapes[start + first]
                    if shape is not line:  # the grammar saw "x" in place of the title
                        title = _words_of_title(line[len(shape) - 1 :])
                blocks.append(Block(kind, first + shift, end + shift, depth, level, title))
        return blocks

    def verbatim(self) -> Iterator[tuple[Kind, int, int]]:
        """Yield the kind, start and end of each block of code or HTML."""
        for start, stretch in self._stretches:
            for kind, first, end, _, _, _ in stretch.verbatim:
                yield kind, self._body + start + first, self._body + start + end

    @property
    def deepest(self) -> int:
        """Return how deeply the note's lists and quotes are nested."""
        return max([stretch.deepest for _, stretch in self._stretches], default=0)

    def _cut(self) -> Iterator[tuple[int, _Stretch]]:
        """Cut the lines into stretches, and yield the first line and the blocks of each."""
        lines, shapes = self._lines, self._shapes
        cuts = [
            number
            for number, shape in enumerate(shapes)
            if shape is not lines[number] and number
            if shape[0] in _OPENERS or (shape == "x" and not shapes[number - 1])
        ]
        start, index, step = 0, 0, 1
        while start < len(lines):
            is_last = index >= len(cuts)
            end = len(lines) if is_last else cuts[index]
            text = "\n".join(shapes[start : end + 1])
            parse = _parse_stretch_cached if len(text) < _MAX_CACHED else _parse_stretch
            found = parse(text, is_last)
            if found is None:  # the cut fell inside code or HTML
                index, step = index + step, step * 2
                continue
            if found.has_underlined_title:
                found = _parse_stretch("\n".join(lines[start : end + 1]), is_last) or found
            yield start, found
            start, index, step = end, index + 1, 1


def heading_title(lines: Sequence[str]) -> str:
    """Return the title of a top-level heading, given its lines."""
    if len(lines) > 1:
        return " ".join(" ".join(lines[:-1]).split())
    return _words_of_title(lines[0].lstrip(" ").lstrip("#"))


def _words_of_title(text: str) -> str:
    """Return a title with single spaces, and without the `#` marks that may close it."""
    unclosed = text.rstrip(" \t").rstrip("#")
    return " ".join((unclosed if unclosed.endswith((" ", "\t")) else text).split())


def _shapes(lines: Sequence[str]) -> list[str]:
    """Reduce each line to its shape. A line that cannot be reduced is kept as it is."""
    text, match = "\n".join(lines), _PLAIN.match
    shapes = [
        line
        and (f"{plain[0]}x" if "-->" not in line and (plain := match(line)) else _html_shape(line))
        for line in lines
    ]
    # A table goes by its number of cells, and raw HTML by its closing tag.
    for mark, sign in (("|", _TABLE_RULE), (">", _RAW_HTML)):
        if mark in text and sign.search(text):
            shapes = [line if mark in line else it for line, it in zip(lines, shapes, strict=True)]
    return shapes


def _html_shape(line: str) -> str:
    """Return the shape of a line that opens with HTML, or any other line as it is."""
    if not (match := _HTML.match(line)):
        return line
    shape = match[1] + (f"{match[2]}>x" if match[2] else "!--x")
    return f"{shape}-->" if "-->" in line else shape


def _parse_stretch(text: str, is_last: bool) -> _Stretch | None:
    """Parse a stretch, or return None if its end is not the end of a block.

    Unless it `is_last`, the text ends with the first line of the next stretch, which must begin a
    top-level block.
    """
    lines = text.split("\n")
    blocks = parse_blocks(lines)
    cut = len(lines) if is_last else len(lines) - 1
    if not is_last and not any(block.start == cut and not block.depth for block in blocks):
        return None
    inside = [block for block in blocks if block.start < cut]
    return _Stretch(
        blocks=inside,
        verbatim=[block for block in inside if block.kind in ("code", "html")],
        deepest=max((block.depth for block in inside), default=0),
        has_underlined_title=any(block.level and len(block.lines) > 1 for block in inside),
    )


_parse_stretch_cached = lru_cache(maxsize=4096)(_parse_stretch)


class StoredBlocks(Sequence[Block]):
    """Holds the top blocks of an earlier parse, and builds each one only on demand."""

    def __init__(self, lines: list[str], rows: Sequence[BlockRow]) -> None:
        self._lines, self._rows = lines, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        kind, start, end, level = self._rows[index]
        title = heading_title(self._lines[start:end]) if level else ""
        return Block(kind, start, end, 0, level, title)
