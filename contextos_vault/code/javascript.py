"""The definitions and imports of a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from contextos_vault.code.symbols import OVERLOAD, Parsed, Symbol
from contextos_vault.code.syntax import descendants, errors_in, symbol_at, text_of, with_members

_FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "function_signature"),
    *("function_expression", "generator_function", "arrow_function"),
}
_CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
_TYPES = {"interface_declaration", "type_alias_declaration", "enum_declaration"}
_METHODS = {"method_definition", "method_signature", "abstract_method_signature"}
_NAMESPACES = {"internal_module"}
_AROUND_A_CALL = {
    *("expression_statement", "call_expression", "member_expression"),
    *("parenthesized_expression", "unary_expression"),
}
_MAX_DEPTH = 10
_EXPORTED = re.compile(r"^(?:module\.)?exports\.|\.prototype(?=\.)")


def parse_script(root: Node) -> Parsed:
    return Parsed(list(_inside(root, "", 0)), list(_imports(root)), errors_in(root))


def _inside(block: Node, owner: str, depth: int) -> Iterator[Symbol]:
    """Braces say where a definition ends, so an error spoils only the one that holds it."""
    for statement in block.named_children if depth < _MAX_DEPTH else ():
        if wrapped := _run_at_once(statement):
            yield from _inside(wrapped, owner, depth + 1)
        elif not statement.has_error:
            yield from _definitions(statement, owner, depth)


def _run_at_once(statement: Node) -> Node | None:
    """The body of `(function () {…})()`, which is all of many an older script."""
    node = statement
    while node.type in _AROUND_A_CALL and node.named_children:
        node = node.named_children[0]
    is_called = statement.type == "expression_statement" and node.type in _FUNCTIONS
    return node.child_by_field_name("body") if is_called else None


def _definitions(statement: Node, owner: str, depth: int) -> Iterator[Symbol]:
    name, value = _named(statement)
    while value and value.type in ("satisfies_expression", "as_expression"):
        value = value.named_children[0]
    if not (name and value):
        return
    name, body = owner + name, value.child_by_field_name("body")
    if value.type in _CLASSES and body:
        head = symbol_at(statement, statement, name, "class", body)
        yield from with_members(head, list(_members(body, name)))
    elif value.type in _NAMESPACES and body:
        head = symbol_at(statement, statement, name, "class", body)
        yield from with_members(head, list(_inside(body, f"{name}.", depth + 1)))
    elif value.type == "object" and (methods := list(_members(value, name))):
        yield from with_members(symbol_at(statement, statement, name, "class", value), methods)
    elif value.type in _FUNCTIONS:
        is_overload = not body and "declare " not in text_of(statement)[:20]
        kind = OVERLOAD if is_overload else "method" if "." in name else "function"
        yield symbol_at(statement, statement, name, kind, body)
    else:
        yield symbol_at(
            statement, statement, name, "type" if value.type in _TYPES else "value", None
        )


def _named(statement: Node) -> tuple[str, Node | None]:
    node = statement
    if node.type == "export_statement":
        node = node.child_by_field_name("declaration") or node.child_by_field_name("value") or node
    if node.type in ("ambient_declaration", "expression_statement") and node.named_children:
        node = node.named_children[0]
    if node.type in ("lexical_declaration", "variable_declaration"):
        declared = [child for child in node.named_children if child.type == "variable_declarator"]
        name = declared[0].child_by_field_name("name") if len(declared) == 1 else None
        value = declared[0].child_by_field_name("value") if name else None
        is_own = name and name.type == "identifier" and not text_of(value).startswith("require(")
        return text_of(name) if is_own else "", value or node
    if node.type == "assignment_expression":
        target = _EXPORTED.sub("", text_of(node.child_by_field_name("left")))
        right = node.child_by_field_name("right")
        own = (
            text_of(right.child_by_field_name("name")) or "exports"
            if right and target == "module.exports"
            else target
        )
        return own if re.fullmatch(r"[\w$.]+", own) else "", right
    is_default = statement.type == "export_statement" and statement.child_by_field_name("value")
    is_definition = is_default or node.type in (*_FUNCTIONS, *_CLASSES, *_TYPES, *_NAMESPACES)
    return (text_of(node.child_by_field_name("name")) or "default") if is_definition else "", node


def _members(body: Node, owner: str) -> Iterator[Symbol]:
    first = None  # TypeScript sets a method's decorators beside it
    for node in body.named_children:
        if node.type == "decorator":
            first = first or node
            continue
        value = node.child_by_field_name("value") or node
        if node.type in _METHODS or value.type in _FUNCTIONS:
            named = map(node.child_by_field_name, ("name", "property", "key"))
            name = text_of(next(filter(None, named), None)).strip("\"'")
            inner = value.child_by_field_name("body")
            kind = OVERLOAD if node.type == "method_signature" else "method"
            yield symbol_at(first or node, node, f"{owner}.{name.replace('.', '_')}", kind, inner)
        first = first if node.type == "comment" else None


def _imports(root: Node) -> Iterator[str]:
    for node in descendants(root):
        source = None
        if node.type in ("import_statement", "export_statement", "import_require_clause"):
            source = node.child_by_field_name("source")
        elif node.type == "call_expression":
            called, given = map(node.child_by_field_name, ("function", "arguments"))
            if (called and called.child_count == 0 and called.text == b"require") or (
                called and called.type == "import"
            ):
                source = given.named_children[0] if given and given.named_children else None
        if source and source.type == "string":
            yield text_of(source)[1:-1]
