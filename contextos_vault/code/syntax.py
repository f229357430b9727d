"""Parse files with tree-sitter, and cut them into symbols. Each language's parser builds on this.

A file's symbols never overlap, and together they hold every line that is not blank.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from posixpath import splitext
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from contextos_vault.markdown.text import clipped

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
LINES = "lines"  # the kind of a symbol that is a range of lines and no definition
OVERLOAD = "overload"  # the kind of a signature with no body, whose function follows

_MAX_RANGE_LINES = 40
_MAX_SIGNATURE = 240  # characters
_MAX_DOC = 120  # characters
_EXPORT_TYPES = re.compile(rb"export type \*")
_AMPERSAND_PLACEHOLDER = "\a"
_TRIVIA = (";", ",", "empty_statement", "comment")


class Symbol(NamedTuple):
    """Holds the name and the lines of one definition or range. Lines count from 1.

    A class's own lines are those before its first method, since each method is a symbol too.
    """

    name: str  # with its class, as in `Cart.total`; empty for a range
    kind: str  # function, method, class, type, value, overload or lines
    start: int  # with the comment above it, if it has one
    end: int
    code_start: int  # the first line that is no comment
    full_end: int  # as `end`, but with a class's members
    signature: str = ""
    doc: str = ""  # the first line of its docstring or comment

    @property
    def short_name(self) -> str:
        """Return the name without its class."""
        return self.name.rpartition(".")[2].lstrip("#")

    @property
    def class_name(self) -> str:
        """Return the name of the class or object that it is a member of, or ""."""
        return self.name.rpartition(".")[0]


@dataclass
class ParsedFile:
    """Holds what a language's parser found in one file."""

    definitions: list[Symbol] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)  # as written
    error_count: int = 0


def language_of(path: str) -> str | None:
    """Return a file's language by its extension, or None if no parser here reads it."""
    return LANGUAGES.get(splitext(path)[1].lower())


def parse_tree(language: str, text: str) -> Node:
    """Parse a text and return the root of its syntax tree.

    The script grammars reject a bare & in JSX and `export type *`, which are valid. After an error
    the text is parsed again with those two replaced, and the tree with fewer errors is returned.
    """
    data = text.encode()
    root = _parser(language).parse(data).root_node
    if not root.has_error or language == "python":
        return root
    patched = bytearray(_EXPORT_TYPES.sub(b"export      *", data))
    for node in descendants(root):
        if node.is_error:
            span = slice(node.start_byte, node.end_byte)
            patched[span] = patched[span].replace(b"&", _AMPERSAND_PLACEHOLDER.encode())
    patched_root = _parser(language).parse(bytes(patched)).root_node
    return patched_root if count_errors(patched_root) < count_errors(root) else root


def count_errors(root: Node) -> int:
    """Return the number of innermost nodes that have a syntax error."""
    count = 0
    pending = [root] if root.has_error else []
    while pending:
        broken_children = [child for child in pending.pop().children if child.has_error]
        pending += broken_children
        if not broken_children:
            count += 1
    return count


def text_of(node: Node | None) -> str:
    """Return a node's source text, or "" for None."""
    return (node.text or b"").decode(errors="replace") if node else ""


def descendants(root: Node) -> Iterator[Node]:
    """Yield a node and all the named nodes below it, in source order."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def first_line(node: Node) -> int:
    """Return the line on which a node starts, counting from 1."""
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    """Return the line of a node's last character, counting from 1."""
    row, column = node.end_point
    return row + 1 if column else row


def make_symbol(
    first: Node, last: Node, name: str, kind: str, body: Node | None, doc: str = ""
) -> Symbol:
    """Return the symbol that spans the nodes `first` to `last`, and the comment above them.

    Its signature is the text of `last` up to `body`. If it shares a line with other code, it can
    be neither shown nor replaced alone, and its kind becomes `LINES`.
    """
    comments = list(_comments_above(first))
    end = last if _is_alone_on_its_lines(first, last) else _without_semicolon(last)
    head = (last.text or b"")[: body.start_byte - last.start_byte if body else None]
    doc = doc or "\n".join(map(text_of, reversed(comments)))
    doc_lines = (line.strip(" \t/*#!") for line in doc.splitlines())
    return Symbol(
        name=name,
        kind=kind if _is_alone_on_its_lines(first, end) else LINES,
        start=first_line(comments[-1] if comments else first),
        end=last_line(end),
        code_start=first_line(first),
        full_end=last_line(end),
        signature=_signature(head.decode(errors="replace").replace(_AMPERSAND_PLACEHOLDER, "&")),
        doc=clipped(next((line for line in doc_lines if line), ""), _MAX_DOC),
    )


def split_class(whole: Symbol, members: list[Symbol]) -> list[Symbol]:
    """Return a class, cut off before its first member, and then its members.

    A class whose members share a line with each other or with its head stays whole.
    """
    members = [member for member in members if member.kind != LINES]
    previous_ends = [whole.code_start, *(member.end for member in members)]
    if not members or any(
        end >= member.start for end, member in zip(previous_ends, members, strict=False)
    ):
        return [whole]
    return [whole._replace(end=members[0].start - 1), *members]


def cover_lines(definitions: Sequence[Symbol], lines: Sequence[str]) -> list[Symbol]:
    """Return a file's definitions in order, with `LINES` symbols for all that is between them."""
    symbols: list[Symbol] = []
    covered = 0
    for symbol in sorted(definitions, key=lambda symbol: symbol.start):
        if symbol.kind != LINES and symbol.start > covered:
            symbols += [*_line_ranges(lines, covered + 1, symbol.start - 1), symbol]
            covered = symbol.end
    return [*symbols, *_line_ranges(lines, covered + 1, len(lines))]


def _line_ranges(lines: Sequence[str], start: int, last: int) -> Iterator[Symbol]:
    """Cut lines `start` to `last` into ranges, each ending at a blank line in its second half."""
    while start <= last:
        end = min(start + _MAX_RANGE_LINES - 1, last)
        if end < last:
            second_half = range(end, start + _MAX_RANGE_LINES // 2, -1)
            end = next((number for number in second_half if not lines[number - 1].strip()), end)
        if filled := [number for number in range(start, end + 1) if lines[number - 1].strip()]:
            yield Symbol("", LINES, filled[0], filled[-1], filled[0], filled[-1])
        start = end + 1


def _is_alone_on_its_lines(first: Node, last: Node) -> bool:
    """Return whether the nodes `first` to `last` share no line with other code."""
    before = _neighbour(first, "prev_sibling")
    while before and before.type == "comment" and first_line(before) == first_line(first):
        before = _neighbour(before, "prev_sibling")
    if before and last_line(before) >= first_line(first):
        return False
    after = _neighbour(last, "next_sibling")
    while after and after.type in _TRIVIA and first_line(after) == last_line(after):
        after = _neighbour(after, "next_sibling")
    return not (after and first_line(after) <= last_line(last))


def _without_semicolon(statement: Node) -> Node:
    """Return a statement's last token before its final `;`, or the statement if it has none.

    In code without semicolons, the grammar counts a `;` that opens a later line to this statement.
    """
    if not (statement.text or b"").endswith(b";"):
        return statement
    token = statement
    while children := [child for child in token.children if child.type not in _TRIVIA]:
        token = children[-1]
    return token


def _neighbour(node: Node | None, side: str) -> Node | None:
    """Return the sibling on that side of the node, or of its nearest ancestor that has one."""
    while node and not getattr(node, side):
        node = node.parent
    return node and getattr(node, side)


def _comments_above(node: Node) -> Iterator[Node]:
    """Yield the comments right above a node, nearest first, but none that ends a line of code."""
    if not node.prev_sibling and node.parent and node.parent.type == "block":
        node = node.parent  # Python's grammar puts a block's first comment before the block
    while (above := node.prev_named_sibling) and above.type == "comment":
        before = above.prev_sibling
        is_trailing = before is not None and last_line(before) == first_line(above)
        if is_trailing or last_line(above) < first_line(node) - 1 or text_of(above)[:2] == "#!":
            return
        yield above
        node = above


def _signature(head: str) -> str:
    """Return the head of a definition on one line, without its comments."""
    lines = (line.partition("  #")[0] for line in head.splitlines())
    code = " ".join(
        line for line in lines if not line.lstrip().startswith(("# ", "//", "/*", "* ", "*/"))
    )
    return clipped(" ".join(code.split()).replace("( ", "(").replace(", )", ")"), _MAX_SIGNATURE)


@cache
def _parser(language: str) -> Parser:
    if language == "python":
        from tree_sitter_python import language as grammar
    elif language == "javascript":
        from tree_sitter_javascript import language as grammar
    elif language == "tsx":
        from tree_sitter_typescript import language_tsx as grammar
    else:
        from tree_sitter_typescript import language_typescript as grammar
    return Parser(Language(grammar()))
