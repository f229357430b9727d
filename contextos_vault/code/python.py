"""Find the definitions and imports of a Python file."""

from collections.abc import Iterator

from tree_sitter import Node

from contextos_vault.code.syntax import (
    OVERLOAD,
    ParsedFile,
    Symbol,
    count_errors,
    descendants,
    make_symbol,
    split_class,
    text_of,
)

# Definitions under `if TYPE_CHECKING:` or `try:` belong to the module all the same.
_CONDITIONAL_BLOCKS = {
    *("if_statement", "elif_clause", "else_clause", "block"),
    *("try_statement", "except_clause", "finally_clause"),
}
_MAX_DEPTH = 20


def parse_python(root: Node) -> ParsedFile:
    """Return the definitions and imports in a Python syntax tree.

    A tree with an error gives no definitions, since indentation no longer tells where they end.
    """
    definitions = [] if root.has_error else list(_definitions(root, ""))
    return ParsedFile(definitions, list(_imports(root)), count_errors(root))


def _definitions(parent: Node, prefix: str, depth: int = 0) -> Iterator[Symbol]:
    """Yield the definitions in a block. Inside a class, `prefix` is its name and a dot."""
    if depth >= _MAX_DEPTH:
        return
    for node in parent.named_children:
        definition = node.child_by_field_name("definition") or node  # without its decorators
        name = prefix + text_of(definition.child_by_field_name("name"))
        body = definition.child_by_field_name("body")
        if definition.type == "function_definition":
            kind = _function_kind(node, in_class=bool(prefix))
            yield make_symbol(node, definition, name, kind, body, _docstring(body))
        elif definition.type == "class_definition" and body:
            whole = make_symbol(node, definition, name, "class", body, _docstring(body))
            yield from split_class(whole, list(_definitions(body, f"{name}.", depth + 1)))
        elif node.type in _CONDITIONAL_BLOCKS:
            yield from _definitions(node, prefix, depth + 1)
        elif not prefix and (variable := _assigned_name(node)):
            yield make_symbol(node, node, variable, "value", None)


def _function_kind(node: Node, *, in_class: bool) -> str:
    decorators = (child for child in node.named_children if child.type == "decorator")
    if any(text_of(decorator).endswith("overload") for decorator in decorators):
        return OVERLOAD
    return "method" if in_class else "function"


def _assigned_name(statement: Node) -> str:
    """Return the one name that an assignment or a `type` statement defines, or ""."""
    node = statement.named_children[0] if statement.type == "expression_statement" else statement
    if node.type not in ("assignment", "type_alias_statement"):
        return ""
    name = text_of(node.child_by_field_name("left"))
    if node.type == "type_alias_statement":
        name = name.partition("[")[0]
    return name if name.isidentifier() else ""


def _docstring(body: Node | None) -> str:
    statements = body.named_children if body else []
    first = next((node for node in statements if node.type != "comment"), None)
    if first and first.type == "expression_statement":
        first = first.named_children[0]
    if not first or first.type != "string":
        return ""
    return "".join(text_of(part) for part in first.named_children if part.type == "string_content")


def _imports(root: Node) -> Iterator[str]:
    """Yield each imported name. `from a import b` gives `a.b`, since `b` may be a module."""
    for node in descendants(root):
        if node.type not in ("import_statement", "import_from_statement"):
            continue
        module = text_of(node.child_by_field_name("module_name"))
        prefix = f"{module}." if module.strip(".") else module
        names = node.children_by_field_name("name")
        for name in names:
            yield prefix + text_of(name.child_by_field_name("name") or name)  # without its `as`
        if not names:  # `from module import *`
            yield module
