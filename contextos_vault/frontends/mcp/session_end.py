"""Add to the resume note what a Claude Code conversation did since the note was last written.

Only searches of this vault and the names of its public notes and domains are used. What the owner
typed and what Claude replied may be about other work or quote a private note, so neither is read.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from contextos_vault.sources.assistant.tool_calls import ToolCall, latest_tool_calls

if TYPE_CHECKING:
    from contextos_vault.editing.draft import Draft
    from contextos_vault.vault.snapshot import Snapshot

_EDITING_TOOLS = ("Write", "Edit", "MultiEdit")
_SUMMARY = "update the resume note"


def save_conversation(root: Path, today: date | None, log: Path, server: str) -> None:
    """Update the resume note from the log, if the conversation used this vault.

    `server` is this vault's server, as it is spelled in the names of its tools.
    """
    prefix = f"mcp__{server}__"
    calls = [
        call
        for call in latest_tool_calls(log)
        if call.tool.startswith(prefix) or _path_in_vault(root, call)
    ]
    if not calls:  # true of most conversations, which must end before the library loads
        return
    from contextos_vault.editing.workspace import Workspace

    workspace = Workspace(root, today, confined=True)
    if workspace.snapshot().layout.is_contextos:
        workspace.write(_SUMMARY, lambda draft: _plan(draft, root, calls, prefix), automatic=True)


def _plan(draft: Draft, root: Path, calls: Sequence[ToolCall], prefix: str) -> None:
    """Describe the calls that are newer than the resume note, if there is anything to say."""
    from contextos_vault.editing.resume import write_latest_activity
    from contextos_vault.frontends.mcp.permissions import without_private_names
    from contextos_vault.vault.content.domains import public_domains

    snapshot = draft.snapshot
    resume = snapshot.spelled(snapshot.layout.resume)
    written = (root / resume).stat().st_mtime if snapshot.exists(resume) else 0
    newer = [call for call in calls if call.time.timestamp() > written]
    # Claude Code's own tools can open a private note, and a later search may then quote it.
    opened = [_path_in_vault(root, call) for call in calls]
    may_quote = not any(snapshot.is_private(snapshot.spelled(path)) for path in opened if path)
    domains = {domain.name for domain in public_domains(snapshot)}
    phrases: dict[str, str] = {}  # the latest of each kind, in the order in which they happened
    for call in newer:
        tool = call.tool.removeprefix(prefix)
        kind, subject = "looked up", ""
        if tool in _EDITING_TOOLS:
            kind, subject = "edited", _note_name(snapshot, _path_in_vault(root, call))
        elif tool in ("read", "Read"):
            path = _path_in_vault(root, call) or call.text("path")
            kind, subject = "read", _note_name(snapshot, path)
        elif tool in ("context", "search"):
            if may_quote and call.text("query").strip():
                subject = f'"{without_private_names(snapshot, call.text("query"))}"'
            elif call.text("domain") in domains:
                subject = call.text("domain")
        if subject:
            phrases.pop(kind, None)
            phrases[kind] = f"{kind} {subject}"
    if phrases:
        day = newer[-1].time.astimezone(snapshot.settings.zone).date()
        write_latest_activity(draft, day, list(phrases.values()))


def _path_in_vault(root: Path, call: ToolCall) -> str:
    """Return the vault's path of the file that one of Claude Code's own tools was given, if any."""
    file = Path(call.text("file_path"))
    if call.tool not in ("Read", *_EDITING_TOOLS) or not file.is_absolute():
        return ""
    file = file.resolve()
    return file.relative_to(root).as_posix() if file.is_relative_to(root) else ""


def _note_name(snapshot: Snapshot, path: str) -> str:
    """Return a public note's path, or nothing for any other file and for the resume note."""
    path = snapshot.spelled(path)
    is_named = path != snapshot.layout.resume and snapshot.exists(path) and snapshot.note(path)
    return path if is_named else ""
