"""tree-sitter, and what the readers of all languages do with its trees."""

from collections.abc import Iterator
from functools import cache
from posixpath import splitext

from tree_sitter import Language, Node, Parser

from contextos_vault.code.symbols import Symbol
from contextos_vault.notes.text import clipped

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
_SIGNATURE, _DOC = 240, 120  # characters


def language_of(path: str) -> str | None:
    return LANGUAGES.get(splitext(path)[1].lower())


def tree_of(language: str, text: str) -> Node:
    return _parser(language).parse(text.encode()).root_node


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
    comments = list(_comments_above(first))
    head = (last.text or b"")[: body.start_byte - last.start_byte if body else None]
    said = doc or "\n".join(map(text_of, reversed(comments)))
    lines = (line.strip(" \t/*#!") for line in said.splitlines())
    return Symbol(
        name=name,
        kind=kind,
        start=first_line(comments[-1] if comments else first),
        end=last_line(last),
        code=first_line(first),
        last=last_line(last),
        signature=_on_one_line(head.decode(errors="replace")),
        doc=clipped(next(filter(None, lines), ""), _DOC),
    )


def with_members(head: Symbol, members: list[Symbol]) -> list[Symbol]:
    """A class, cut off before its first method. One that is written on few lines stays whole."""
    edges = [head.code, *(line for one in members for line in (one.start, one.end))]
    if not members or any(
        before >= after for before, after in zip(edges[::2], edges[1::2], strict=False)
    ):
        return [head]
    return [head._replace(end=members[0].start - 1), *members]


def _comments_above(node: Node) -> Iterator[Node]:
    """Nearest first. One that ends another statement's line is that statement's."""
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
