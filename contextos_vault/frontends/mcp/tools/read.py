"""Define the tools that only read: `context`, `search`, `read` and `validate`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from contextos_vault.frontends.mcp.tool import (
    BOOLEAN,
    BUDGET,
    DATE,
    LINE,
    TEXT,
    ToolResult,
    choice,
    tool,
    unused_remark,
)

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.session import Session
    from contextos_vault.vault.snapshot import Snapshot

# Their names are those of `parse_filters`, but for `domain`.
_FILTERS = {"domain": TEXT, "folder": TEXT, "tag": TEXT, "since": DATE, "until": DATE}


@tool(
    "Context",
    "What the notes say on a query or domain, cited. budget: tokens; omit it at first. as_of: key "
    "facts on that day. fact (with domain): that key's history. No arguments: today's overview.",
    {"query": TEXT, **_FILTERS, "as_of": DATE, "fact": TEXT, "budget": BUDGET},
)
def context(
    session: Session,
    snapshot: Snapshot,
    query: str = "",
    domain: str = "",
    as_of: str = "",
    fact: str = "",
    budget: int | None = None,
    **narrowing: str,
) -> ToolResult:
    """Return a context, a fact's history, or with nothing to go by the session-start text."""
    from contextos_vault.frontends.mcp.reading import context_for, fact_history
    from contextos_vault.frontends.mcp.session_start import session_start_text
    from contextos_vault.markdown.dates import as_date
    from contextos_vault.search.context.filters import parse_filters

    budget = budget and int(budget)  # JSON Schema takes 800.0 for an integer
    if fact.strip():
        remark = unused_remark("`fact`", {"query": query, "as_of": as_of, **narrowing})
        return fact_history(snapshot, domain, fact, budget, remark)
    filters = parse_filters(snapshot, domain or None, **narrowing)
    if not (query.strip() or filters or as_of):
        read_only = session.read_only
        text = session_start_text(snapshot, budget, with_rituals=not read_only, read_only=read_only)
        return ToolResult(text)
    result = context_for(snapshot, query, filters, as_date(as_of or None), budget)
    session.writer.remember_topic(query.strip(), result.domains)
    return result


@tool(
    "Search",
    "Find passages, with path:line.",
    {"query": TEXT, **_FILTERS, "limit": {"type": "integer", "minimum": 1, "maximum": 50}},
    required=("query",),
)
def search(
    session: Session,
    snapshot: Snapshot,
    query: str,
    domain: str = "",
    limit: int = 8,
    **narrowing: str,
) -> ToolResult:
    """Return the passages that fit a query best, among those that pass the filters."""
    from contextos_vault.frontends.mcp.reading import search_for
    from contextos_vault.search.context.filters import parse_filters

    filters = parse_filters(snapshot, domain or None, **narrowing)
    return search_for(snapshot, query, filters, int(limit))


@tool(
    "Read",
    "A note (path or [[link]]) with its version, or a folder's list. backlinks: what links to it.",
    {
        "path": TEXT,
        "section": TEXT,
        "from_line": LINE,
        "to_line": LINE,
        "backlinks": BOOLEAN,
        "budget": BUDGET,
    },
    required=("path",),
)
def read(
    session: Session,
    snapshot: Snapshot,
    path: str,
    section: str = "",
    from_line: int = 1,
    to_line: int = sys.maxsize,
    backlinks: bool = False,
    budget: int | None = None,
) -> ToolResult:
    """Return some lines of a note, of a folder's listing, or of the list of a note's backlinks."""
    from contextos_vault.frontends.mcp.reading import read_backlinks, read_note_or_folder

    lines = range(int(from_line) - 1, int(to_line))
    if backlinks:
        return read_backlinks(snapshot, path, section, lines, budget)
    return read_note_or_folder(snapshot, path, section, lines, budget)


@tool(
    "Check",
    "List what is broken, stale or unconfirmed, with ids. dashboard: open it in the owner's "
    "browser.",
    {"path": TEXT, "dashboard": choice("today", "health", "changes", "settings")},
)
def validate(
    session: Session, snapshot: Snapshot, path: str = "", dashboard: str = ""
) -> ToolResult:
    """Return the findings and the unconfirmed lines under a path, or open the dashboard."""
    from contextos_vault.frontends.mcp.reading import validation_report

    if dashboard:
        remark = unused_remark("`dashboard`", {"path": path})
        return ToolResult(f"{session.dashboard.open(dashboard)} {remark}".rstrip())
    return validation_report(snapshot, path)


TOOLS = (context, search, read, validate)
