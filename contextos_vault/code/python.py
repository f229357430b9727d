"""The definitions and imports of a Python file."""

from collections.abc import Iterator

from tree_sitter import Node

from contextos_vault.code.symbols import OVERLOAD, Parsed, Symbol
from contextos_vault.code.syntax import descendants, errors_in, symbol_at, text_of, with_members

# Definitions under `if TYPE_CHECKING:` or `try:` belong to the module all the same.
_SEE_THROUGH = {
    *("if_statement", "elif_clause", "else_clause", "block"),
    *("try_statement", "except_clause", "finally_clause"),
}
_MAX_DEPTH = 20


def parse_python(root: Node) -> Parsed:
    """After an error, indentation no longer tells where a definition ends, so none is trusted."""
    definitions = [] if root.has_error else list(_definitions(root, ""))
    return Parsed(definitions, list(_imports(root)), errors_in(root))


def _definitions(parent: Node, owner: str, depth: int = 0) -> Iterator[Symbol]:
    for node in parent.named_children if depth < _MAX_DEPTH else ():
        inner = node.child_by_field_name("definition") or node
        name, body = (
            owner + text_of(inner.child_by_field_name("name")),
            inner.child_by_field_name("body"),
        )
        if inner.type == "function_definition":
            is_overload = any(
                text_of(n).endswith("overload")
                for n in node.named_children
                if n.type == "decorator"
            )
            kind = OVERLOAD if is_overload else "method" if owner else "function"
            yield symbol_at(node, inner, name, kind, body, _doc(body))
        elif inner.type == "class_definition" and body:
            members = list(_definitions(body, f"{name}.", depth + 1))
            yield from with_members(
                symbol_at(node, inner, name, "class", body, _doc(body)), members
            )
        elif node.type in _SEE_THROUGH:
            yield from _definitions(node, owner, depth + 1)
        elif not owner and (assigned := _assigned(node)):
            yield symbol_at(node, node, assigned, "value", None)


def _assigned(node: Node) -> str:
    inner = node.named_children[0] if node.type == "expression_statement" else node
    left = inner.child_by_field_name("left")
    is_named = inner.type in ("assignment", "type_alias_statement") and left
    name = text_of(left).partition("[")[0] if inner.type != "assignment" else text_of(left)
    return name if is_named and name.isidentifier() else ""


def _doc(body: Node | None) -> str:
    first = next((n for n in body.named_children if n.type != "comment"), None) if body else None
    string = first.named_children[0] if first and first.type == "expression_statement" else first
    parts = string.named_children if string and string.type == "string" else []
    return "".join(text_of(part) for part in parts if part.type == "string_content")


def _imports(root: Node) -> Iterator[str]:
    """`from a import b` gives `a.b`, since `b` may be a module."""
    for node in descendants(root):
        if node.type in ("import_statement", "import_from_statement"):
            module = text_of(node.child_by_field_name("module_name"))
            names = [
                n.child_by_field_name("name") or n for n in node.children_by_field_name("name")
            ]
            joint = "." * bool(module.strip("."))
            yield from [module + joint + text_of(name) for name in names] or [module]
