"""Find the definitions and imports of a JavaScript or TypeScript file."""

import re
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

_FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "function_signature"),
    *("function_expression", "generator_function", "arrow_function"),
}
_CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
_TYPES = {"interface_declaration", "type_alias_declaration", "enum_declaration"}
_METHODS = {"method_definition", "method_signature", "abstract_method_signature"}
_NAMESPACES = {"internal_module"}
_IIFE_WRAPPERS = {
    *("expression_statement", "call_expression", "member_expression"),
    *("parenthesized_expression", "unary_expression"),
}
_MAX_DEPTH = 10
_EXPORTS_OR_PROTOTYPE = re.compile(r"^(?:module\.)?exports\.|\.prototype(?=\.)")


def parse_script(root: Node) -> ParsedFile:
    """Return the definitions and imports in a JavaScript or TypeScript syntax tree."""
    return ParsedFile(list(_block_symbols(root, "", 0)), list(_imports(root)), count_errors(root))


def _block_symbols(block: Node, prefix: str, depth: int) -> Iterator[Symbol]:
    """Yield the definitions in a block. Inside a namespace, `prefix` is its name and a dot.

    Braces say where a definition ends, so an error spoils only the statement that holds it.
    """
    if depth >= _MAX_DEPTH:
        return
    for statement in block.named_children:
        if body := iife_body(statement):
            yield from _block_symbols(body, prefix, depth + 1)
        elif not statement.has_error:
            yield from _statement_symbols(statement, prefix, depth)


def iife_body(statement: Node) -> Node | None:
    """Return the body of `(function () {…})()`, which wraps all of many an older script."""
    node = statement
    while node.type in _IIFE_WRAPPERS and node.named_children:
        node = node.named_children[0]
    is_called = statement.type == "expression_statement" and node.type in _FUNCTIONS
    return node.child_by_field_name("body") if is_called else None


def _statement_symbols(statement: Node, prefix: str, depth: int) -> list[Symbol]:
    """Return what one statement defines, followed by its members."""
    name, value = _name_and_value(statement)
    while value and value.type in ("satisfies_expression", "as_expression"):
        value = value.named_children[0]
    if not (name and value):
        return []
    name = prefix + name
    body = value.child_by_field_name("body")
    if value.type in _CLASSES and body:
        whole = make_symbol(statement, statement, name, "class", body)
        return split_class(whole, list(_methods(body, name)))
    if value.type in _NAMESPACES and body:
        whole = make_symbol(statement, statement, name, "class", body)
        return split_class(whole, list(_block_symbols(body, f"{name}.", depth + 1)))
    if value.type == "object" and (methods := list(_methods(value, name))):
        return split_class(make_symbol(statement, statement, name, "class", value), methods)
    if value.type in _FUNCTIONS:
        kind = "method" if "." in name else "function"
        if not body and "declare " not in text_of(statement)[:20]:
            kind = OVERLOAD
        return [make_symbol(statement, statement, name, kind, body)]
    kind = "type" if value.type in _TYPES else "value"
    return [make_symbol(statement, statement, name, kind, None)]


def _name_and_value(statement: Node) -> tuple[str, Node | None]:
    """Return the name that a statement defines, or "", and the node of its value."""
    node = statement
    if node.type == "export_statement":
        node = node.child_by_field_name("declaration") or node.child_by_field_name("value") or node
    if node.type in ("ambient_declaration", "expression_statement") and node.named_children:
        node = node.named_children[0]
    if node.type in ("lexical_declaration", "variable_declaration"):
        return _declared_variable(node)
    if node.type == "assignment_expression":
        return _assigned_member(node)
    is_default = statement.type == "export_statement" and statement.child_by_field_name("value")
    if is_default or node.type in (*_FUNCTIONS, *_CLASSES, *_TYPES, *_NAMESPACES):
        return text_of(node.child_by_field_name("name")) or "default", node
    return "", None


def _declared_variable(declaration: Node) -> tuple[str, Node | None]:
    """Return the name and value in `const name = value`, unless it is an import or a pattern."""
    variables = [node for node in declaration.named_children if node.type == "variable_declarator"]
    if len(variables) != 1:
        return "", None
    name = variables[0].child_by_field_name("name")
    value = variables[0].child_by_field_name("value")
    if not name or name.type != "identifier" or text_of(value).startswith("require("):
        return "", None
    return text_of(name), value or declaration


def _assigned_member(assignment: Node) -> tuple[str, Node | None]:
    """Return the name and value in `exports.name = value`, `A.prototype.b = value` and the like."""
    name = _EXPORTS_OR_PROTOTYPE.sub("", text_of(assignment.child_by_field_name("left")))
    value = assignment.child_by_field_name("right")
    if value and name == "module.exports":
        name = text_of(value.child_by_field_name("name")) or "exports"
    return name if re.fullmatch(r"[\w$.]+", name) else "", value


def _methods(body: Node, class_name: str) -> Iterator[Symbol]:
    """Yield the methods of a class or an object, and its properties that hold a function."""
    first_decorator = None  # TypeScript's grammar puts a method's decorators before the method
    for node in body.named_children:
        if node.type == "decorator":
            first_decorator = first_decorator or node
            continue
        value = node.child_by_field_name("value") or node
        if node.type in _METHODS or value.type in _FUNCTIONS:
            child = node.child_by_field_name
            key = text_of(child("name") or child("property") or child("key")).strip("\"'")
            name = f"{class_name}.{key.replace('.', '_')}"
            kind = OVERLOAD if node.type == "method_signature" else "method"
            yield make_symbol(
                first_decorator or node, node, name, kind, value.child_by_field_name("body")
            )
        if node.type != "comment":
            first_decorator = None


def _imports(root: Node) -> Iterator[str]:
    """Yield the module name in each `import`, `export … from`, `require()` and `import()`."""
    for node in descendants(root):
        source = None
        if node.type in ("import_statement", "export_statement", "import_require_clause"):
            source = node.child_by_field_name("source")
        elif node.type == "call_expression" and _is_import_call(node):
            arguments = node.child_by_field_name("arguments")
            source = arguments.named_children[0] if arguments and arguments.named_children else None
        if source and source.type == "string":
            yield text_of(source)[1:-1]


def _is_import_call(call: Node) -> bool:
    function = call.child_by_field_name("function")
    if not function:
        return False
    return function.type == "import" or (function.child_count == 0 and function.text == b"require")
