"""Define the `undo` tool."""

from __future__ import annotations

from typing import TYPE_CHECKING

from contextos_vault.frontends.mcp.tool import ToolResult, tool

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.session import Session
    from contextos_vault.vault.snapshot import Snapshot


@tool(
    "Undo",
    "Undo your latest change.",
    {"change": {"type": "integer"}},
    required=("change",),
    writes=True,
)
def undo(session: Session, snapshot: Snapshot, change: int) -> ToolResult:
    """Undo the latest change, if an assistant made it."""
    return ToolResult(session.writer.undo(int(change)))


TOOLS = (undo,)
