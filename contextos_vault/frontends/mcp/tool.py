"""Define an MCP tool: its schema, its handler and its result.

To add a tool, write a handler under `@tool(...)` in a file of `tools/`, and name it in that
file's `TOOLS`. A handler takes the `Session`, a `Snapshot` and the tool's arguments by name. It
imports the library inside its body, so that listing the tools stays fast.

Every conversation pays tokens for each word of a description.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from contextos_vault.errors import InputError

Schema = dict[str, Any]

TEXT = {"type": "string"}
BOOLEAN = {"type": "boolean"}
DATE = {"type": "string", "format": "date"}
LINE = {"type": "integer", "minimum": 1}
BUDGET: Schema = {"type": "integer", "minimum": 100, "maximum": 20000}  # tokens


@dataclass(frozen=True)
class ToolResult:
    """Holds a handler's reply, before secrets and private paths are filtered out of it."""

    text: str
    paths: Sequence[str] = ()  # the notes that it quotes
    domains: Sequence[str] = ()  # the domains that it loaded
    is_verbatim: bool = False  # true of code, which an edit may copy and which must stay exact


@dataclass(frozen=True)
class Tool:
    """Holds what a client is told about a tool, and the function that runs it."""

    name: str
    title: str  # for people
    description: str
    properties: dict[str, Schema]
    required: tuple[str, ...]
    handler: Callable[..., ToolResult]
    writes: bool
    open_world: bool  # it may reach beyond the vault

    @property
    def schema(self) -> Schema:
        """Return the JSON Schema of the arguments."""
        schema: Schema = {"type": "object", "properties": self.properties}
        if self.required:
            schema["required"] = list(self.required)
        return schema | {"additionalProperties": False}

    @property
    def listing(self) -> dict[str, Any]:
        """Return this tool's entry in the reply to `tools/list`."""
        annotations = {"readOnlyHint": not self.writes}
        if self.writes:
            annotations["destructiveHint"] = True  # each may replace or remove, and not only add
        annotations["openWorldHint"] = self.open_world
        return {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.schema,
            "annotations": annotations,
        }


def tool(
    title: str,
    description: str,
    properties: dict[str, Schema],
    *,
    required: tuple[str, ...] = (),
    writes: bool = False,
    open_world: bool = False,
) -> Callable[[Callable[..., ToolResult]], Tool]:
    """Return a decorator that turns a handler into a `Tool` of the same name."""

    def decorate(handler: Callable[..., ToolResult]) -> Tool:
        name = handler.__name__
        return Tool(name, title, description, properties, required, handler, writes, open_world)

    return decorate


def choice(*options: str) -> Schema:
    """Return the schema of a string that must be one of the options."""
    return {"type": "string", "enum": list(options)}


def unused_remark(call: str, arguments: dict[str, Any], used: Sequence[str] = ()) -> str:
    """Return a sentence that names the arguments that were given in vain, or an empty string."""
    unused = [f"`{name}`" for name, value in arguments.items() if value and name not in used]
    return f"Not used by {call}: {', '.join(unused)}." if unused else ""


def require_argument(value: str, name: str, needed_by: str) -> None:
    """Raise if an argument is blank that the schema leaves optional but this call needs."""
    if not value.strip():
        raise InputError("bad-option", f"{needed_by} needs `{name}`. Nothing was written.")
