"""tree-sitter, and what the readers of all languages do with its trees."""

import re
from collections.abc import Iterator
from functools import cache
from posixpath import splitext

from tree_sitter import Language, Node, Parser

from contextos_vault.code.symbols import LINES, Symbol
from contextos_vault.markdown.text import clipped

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
_EXPORT_TYPES = re.compile(rb"export type \*")
_AMPERSAND = "\a"  # stands in for one
_FILLERS = (";", ",", "empty_statement", "comment")
_SIGNATURE, _DOC = 240, 120  # characters


def language_of(path: str) -> str | None:
    return LANGUAGES.get(splitext(path)[1].lower())


def tree_of(language: str, text: str) -> Node:
    """The grammars stumble over a bare & in JSX and over `export type *`, which are valid."""
    data = text.encode()
    root = _parser(language).parse(data).root_node
    if root.has_error and language != "python":
        eased = bytearray(_EXPORT_TYPES.sub(b"export      *", data))
        for node in (node for node in descendants(root) if node.is_error):
            span = slice(node.start_byte, node.end_byte)
            eased[span] = eased[span].replace(b"&", _AMPERSAND.encode())
        other = _parser(language).parse(bytes(eased)).root_node
        return other if errors_in(other) < errors_in(root) else root
    return root


def errors_in(root: Node) -> int:
    pending, count = [root] * root.has_error, 0
    while pending:
        inner = [child for child in pending.pop().children if child.has_error]
        pending += inner
        count += not inner
    return count


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (found := pending.pop())
        pending += reversed(found.named_children)


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    return row + bool(column)


def symbol_at(
    first: Node, last: Node, name: str, kind: str, body: Node | None, doc: str = ""
) -> Symbol:
    """From `first` to `last`. Its signature is what stands before `body`."""
    comments, end = list(_comments_above(first)), last
    if not _has_its_lines(first, last):
        end = _closing(last)
    head = (last.text or b"")[: body.start_byte - last.start_byte if body else None]
    said = doc or "\n".join(map(text_of, reversed(comments)))
    lines = (line.strip(" \t/*#!") for line in said.splitlines())
    return Symbol(
        name=name,
        kind=kind if _has_its_lines(first, end) else LINES,
        start=first_line(comments[-1] if comments else first),
        end=last_line(end),
        code=first_line(first),
        last=last_line(end),
        signature=_on_one_line(head.decode(errors="replace").replace(_AMPERSAND, "&")),
        doc=clipped(next(filter(None, lines), ""), _DOC),
    )


def with_members(head: Symbol, members: list[Symbol]) -> list[Symbol]:
    """A class, cut off before its first method. One that is written on few lines stays whole."""
    members = [one for one in members if one.kind != LINES]
    edges = [head.code, *(line for one in members for line in (one.start, one.end))]
    if not members or any(
        before >= after for before, after in zip(edges[::2], edges[1::2], strict=False)
    ):
        return [head]
    return [head._replace(end=members[0].start - 1), *members]


def _has_its_lines(first: Node, last: Node) -> bool:
    """What shares a line with other code can be neither shown nor replaced apart from it."""
    before, after = _beside(first, "prev_sibling"), _beside(last, "next_sibling")
    while before and before.type == "comment" and first_line(before) == first_line(first):
        before = _beside(before, "prev_sibling")
    while after and after.type in _FILLERS and first_line(after) == last_line(after):
        after = _beside(after, "next_sibling")
    return not (before and last_line(before) >= first_line(first)) and not (
        after and first_line(after) <= last_line(last)
    )


def _closing(node: Node) -> Node:
    """In code without semicolons, the `;` that opens a later line is counted to this statement."""
    token = node
    while inner := [child for child in token.children if child.type not in _FILLERS]:
        token = inner[-1]
    return token if (node.text or b"").endswith(b";") else node


def _beside(node: Node | None, side: str) -> Node | None:
    while node and not getattr(node, side):
        node = node.parent
    return node and getattr(node, side)


def _comments_above(node: Node) -> Iterator[Node]:
    """Nearest first. One that ends another statement's line is that statement's."""
    if not node.prev_sibling and node.parent and node.parent.type == "block":
        node = node.parent  # Python's grammar sets a block's first comment before it
    while (above := node.prev_named_sibling) and above.type == "comment":
        before = above.prev_sibling
        is_trailing = before is not None and last_line(before) == first_line(above)
        if is_trailing or last_line(above) < first_line(node) - 1 or text_of(above)[:2] == "#!":
            return
        yield (node := above)


def _on_one_line(head: str) -> str:
    code = (line.partition("  #")[0] for line in head.splitlines())
    kept = " ".join(
        line for line in code if not line.lstrip().startswith(("# ", "//", "/*", "* ", "*/"))
    )
    return clipped(" ".join(kept.split()).replace("( ", "(").replace(", )", ")"), _SIGNATURE)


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
