"""Define the tools that only read: `context`, `search`, `read` and `validate`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from contextos_vault.frontends.mcp.tool import BUDGET, LINE, TEXT, ToolResult, tool

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.session import Session
    from contextos_vault.vault.snapshot import Snapshot


@tool(
    "Get context",
    "What the vault knows for a question or a domain, cited and within a token budget. With "
    "no arguments: today, the map of domains, and where the last conversation stopped.",
    {"query": TEXT, "domain": TEXT, "budget": BUDGET},
)
def context(
    session: Session,
    snapshot: Snapshot,
    query: str = "",
    domain: str = "",
    budget: int | None = None,
) -> ToolResult:
    """Return the context for a query or a domain, or with neither the session-start text."""
    from contextos_vault.frontends.mcp.reading import context_for
    from contextos_vault.frontends.mcp.session_start import session_start_text

    if not query.strip() and not domain:
        return ToolResult(session_start_text(snapshot, budget, with_rituals=not session.read_only))
    result = context_for(snapshot, query, domain, budget)
    session.writer.remember_topic(query.strip(), result.domains)
    return result


@tool(
    "Search",
    "Find passages. Gives path:line and an excerpt.",
    {"query": TEXT, "limit": {"type": "integer", "minimum": 1, "maximum": 50}},
    required=("query",),
)
def search(session: Session, snapshot: Snapshot, query: str, limit: int = 8) -> ToolResult:
    """Return the passages that fit a query best."""
    from contextos_vault.frontends.mcp.reading import search_for

    return search_for(snapshot, query, int(limit))


@tool(
    "Read",
    "Read a note by path or [[link]], whole or by section or lines, with its version. A "
    "folder lists its notes.",
    {"path": TEXT, "section": TEXT, "from_line": LINE, "to_line": LINE, "budget": BUDGET},
    required=("path",),
)
def read(
    session: Session,
    snapshot: Snapshot,
    path: str,
    section: str = "",
    from_line: int = 1,
    to_line: int = sys.maxsize,
    budget: int | None = None,
) -> ToolResult:
    """Return some lines of a note, or of a folder's listing."""
    from contextos_vault.frontends.mcp.reading import read_note_or_folder

    lines = range(int(from_line) - 1, int(to_line))
    return read_note_or_folder(snapshot, path, section, lines, budget)


@tool(
    "Check",
    "List what is broken, stale or waiting to be confirmed, in the vault or under a path.",
    {"path": TEXT},
)
def validate(session: Session, snapshot: Snapshot, path: str = "") -> ToolResult:
    """Return the findings and the unconfirmed lines under a path."""
    from contextos_vault.frontends.mcp.reading import validation_report

    return validation_report(snapshot, path)


TOOLS = (context, search, read, validate)
