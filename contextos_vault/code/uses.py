"""Find the names that a file's code uses, in Python, JavaScript and TypeScript.

Words in strings and comments are no uses, and neither are local variables, keys and imports.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from contextos_vault.code.javascript import iife_body
from contextos_vault.code.syntax import descendants, first_line, text_of

_NAMES = {
    *("identifier", "type_identifier"),
    *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
}
# The fields that hold the two sides of a dot.
_MEMBER_FIELDS = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "nested_type_identifier": ("module", "name"),
}
_IMPORTS = {"import_statement", "import_from_statement"}
_IGNORED = {"export_clause", "comment", "index_signature"}
# Each of these has a name in the scope around it, and a scope of its own.
_DEFINITIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration"),
    *("class_definition", "class_declaration", "abstract_class_declaration", "function_signature"),
    *("interface_declaration", "type_alias_declaration", "enum_declaration", "internal_module"),
}
_FUNCTIONS = {
    *("lambda", "arrow_function", "function_expression", "generator_function"),
    *("method_definition", "method_signature", "abstract_method_signature", "function_type"),
}
_BLOCKS = {
    *("list_comprehension", "set_comprehension", "dictionary_comprehension"),
    *("generator_expression", "statement_block", "for_in_statement", "catch_clause"),
}
# The fields whose names are given a value, as `x` is in `for x in y`.
_BINDING_FIELDS = {
    **dict.fromkeys(_DEFINITIONS | _FUNCTIONS, ("name", "parameters", "parameter")),
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause"), ("left",)),
    **dict.fromkeys(("named_expression", "variable_declarator", "type_parameter"), ("name",)),
    "for_in_statement": ("left",),
    "as_pattern": ("alias",),
    "catch_clause": ("parameter",),
}
_EXPRESSION_FIELDS = {"type", "value", "right", "key", "decorator", "subscript"}  # inside a pattern


@dataclass
class _Scope:
    """Holds the names that one function, block, class or module binds."""

    parent: "_Scope | None" = None
    is_local: bool = False  # so that its names are no symbols
    names: set[str] = field(default_factory=set)
    global_names: set[str] = field(default_factory=set)

    def owner_of(self, name: str) -> "_Scope | None":
        """Return the nearest scope that binds a name."""
        scope: _Scope | None = self
        while scope and (name not in scope.names or name in scope.global_names):
            scope = scope.parent
        return scope


def find_uses(root: Node) -> dict[int, set[str]]:
    """Return the names that each line uses. A member's name begins with a dot, as in `.total`.

    What is imported under another name is given by its own, and `module.name` gives `name` too.
    """
    module = _Scope()
    imported: dict[str, str] = {}
    mentions = list(_mentions(root, module, imported))
    # After `import *`, and in a script that imports nothing, any name may be another file's.
    is_open = "*" in imported or (root.type == "program" and not imported)
    uses: defaultdict[int, set[str]] = defaultdict(set)
    for node, scope, member in mentions:
        name = text_of(node) if node.type in _NAMES else ""
        owner = scope.owner_of(name)
        is_local = owner is not None and owner.is_local
        if member:
            uses[first_line(member)].add(f".{text_of(member).lstrip('#')}")
            if name in imported and not is_local:
                uses[first_line(member)].add(text_of(member))
        elif not is_local and (owner or name in imported or is_open):
            uses[first_line(node)].add(imported.get(name, name))
    return uses


def _mentions(
    root: Node, module: _Scope, imported: dict[str, str]
) -> Iterator[tuple[Node, _Scope, Node | None]]:
    """Yield each name that is read, and each object with its member. Fill in the bound names."""
    pending = [(root, module, False)]
    while pending:
        node, scope, is_bound = pending.pop()
        kind = node.type
        if kind in _NAMES and is_bound:
            scope.names.add(text_of(node))
        elif kind in _NAMES:
            yield node, scope, None
        elif kind in _MEMBER_FIELDS:
            owner, member = map(node.child_by_field_name, _MEMBER_FIELDS[kind])
            if owner and member:
                yield owner, scope, member
                pending.append((owner, scope, False))
        elif kind in _IMPORTS or _is_require(node):
            imported.update(_imported_names(node))
        elif kind == "global_statement":
            scope.global_names.update(map(text_of, node.named_children))
        elif kind not in _IGNORED:
            pending += _children(node, scope, is_bound)


def _children(node: Node, scope: _Scope, is_bound: bool) -> Iterator[tuple[Node, _Scope, bool]]:
    """Yield each child of a node with its scope, and whether the names in it are being bound."""
    kind = node.type
    inner = scope
    if kind in _DEFINITIONS or kind in _FUNCTIONS or kind in _BLOCKS:
        inner = _Scope(_outside_class(node, scope), _has_locals(node, scope))
    for index, child in enumerate(node.children):
        role = node.field_name_for_child(index) if child.is_named else None
        if not child.is_named or (kind == "keyword_argument" and role == "name"):
            continue
        is_pattern = is_bound and (role not in _EXPRESSION_FIELDS or kind == "pair_pattern")
        is_outside = kind in _DEFINITIONS and role == "name"
        binds = is_pattern or role in _BINDING_FIELDS.get(kind, ())
        yield child, scope if is_outside else inner, binds


def _outside_class(node: Node, scope: _Scope) -> _Scope:
    """Return the scope that a node sees. A Python method does not see the names of its class."""
    if node.type == "function_definition" and scope.parent and not scope.is_local:
        return scope.parent
    return scope


def _has_locals(node: Node, scope: _Scope) -> bool:
    """Return whether the names that a node binds are no symbols.

    Those of a Python class, a namespace and a function that wraps a whole script are symbols.
    """
    if node.type in ("class_definition", "internal_module"):
        return scope.is_local
    if node.type != "statement_block" or not node.parent:
        return True
    if node.parent.type == "internal_module":
        return scope.is_local
    if scope.parent and scope.parent.is_local:
        return True
    statement = node
    while statement.parent and statement.parent.type != "program":
        statement = statement.parent
    return node != iife_body(statement)


def _is_require(node: Node) -> bool:
    """Return whether a node is the `name = require(…)` of a declaration."""
    value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
    return value is not None and (value.text or b"").startswith(b"require(")


def _imported_names(statement: Node) -> Iterator[tuple[str, str]]:
    """Yield each name that an import binds, with the name that it has in its own file."""
    for node in descendants(statement):
        child = node.child_by_field_name
        if alias := child("alias"):
            yield text_of(alias), text_of(child("name"))
        elif node.type == "pair_pattern":
            yield text_of(child("value")), text_of(child("key"))
        elif node.type in _NAMES or node.type == "wildcard_import":
            parent = node.parent
            if not parent or node != (
                parent.child_by_field_name("alias") or parent.child_by_field_name("value")
            ):
                yield text_of(node), text_of(node)
