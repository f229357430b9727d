"""Define the tools for linked repositories: `code`, `code_run` and `code_change`.

Each is listed only if some link allows it, with the names of those projects and their commands as
its choices.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from contextos_vault.errors import InputError
from contextos_vault.frontends.mcp.tool import (
    BOOLEAN,
    BUDGET,
    LINE,
    TEXT,
    Schema,
    Tool,
    ToolResult,
    choice,
    tool,
)

if TYPE_CHECKING:
    from contextos_vault.config import RepoLink
    from contextos_vault.frontends.mcp.session import Session
    from contextos_vault.vault.snapshot import Snapshot

_EDIT = {
    "type": "object",
    "properties": {"target": TEXT, "text": TEXT, "version": TEXT, "is_new": BOOLEAN},
    "required": ["target", "text"],
    "additionalProperties": False,
}


@tool(
    "Read code",
    "Read a project's repository. context: the symbols that a task needs, in a token budget; "
    "give file if you know it. explore: places to look for a task. show: target is a symbol, "
    "path:10-40 or a path. map: modules and imports. log: target is a run's id.",
    {
        "action": choice("context", "explore", "show", "map", "log"),
        **dict.fromkeys(("project", "task", "file", "target", "find"), TEXT),
        "from_line": LINE,
        "budget": BUDGET,
    },
    required=("action",),
)
def code(
    session: Session,
    snapshot: Snapshot,
    action: str,
    project: str = "",
    task: str = "",
    file: str = "",
    target: str = "",
    find: str = "",
    from_line: int | None = None,
    budget: int | None = None,
) -> ToolResult:
    """Return a part of a repository, or of a command's log."""
    from contextos_vault.frontends.mcp.repositories import LinkedRepo
    from contextos_vault.vault.tokens import fit_lines

    repo = LinkedRepo(session.workspace, snapshot, project)
    budget = budget and int(budget)  # JSON Schema takes 800.0 for an integer
    if action in ("show", "log") and not target.strip():
        raise InputError("bad-option", f"{action} needs `target`.")
    if action == "context":
        text = repo.context(task, file, budget)
    elif action == "show":
        text = repo.service.show(target, budget).text
    elif action == "log":
        text = repo.service.log(target, from_line and int(from_line), find, budget).text
    elif action == "map":
        text = repo.service.folded_map(target, budget, "Give it as `target` to open it.")
    else:
        listing = repo.service.explore(task, file)
        token_limit = snapshot.settings.token_limit(budget)
        text = fit_lines(listing.text.split("\n"), token_limit, "Raise `budget`.")
    return repo.reply(text)


@tool(
    "Run command",
    "Run one of the owner's named commands in the repository. Gives a short receipt.",
    {"command": TEXT, "project": TEXT},
    required=("command",),
    writes=True,
    open_world=True,
)
def code_run(session: Session, snapshot: Snapshot, command: str, project: str = "") -> ToolResult:
    """Run a command that the link names."""
    from contextos_vault.frontends.mcp.repositories import LinkedRepo

    return LinkedRepo(session.workspace, snapshot, project).run(command)


@tool(
    "Change code",
    "Give one of these. edits: replace each target, a symbol or path:10-40 (with the "
    "version from show; is_new makes a file), all or none. undo: a change's number. ship: sum "
    "up the finished work for the project's log.",
    {
        "edits": {"type": "array", "items": _EDIT, "minItems": 1, "maxItems": 50},
        "verify": TEXT,
        "restore": BOOLEAN,
        "undo": LINE,
        "ship": TEXT,
        "next_step": TEXT,
        "project": TEXT,
    },
    writes=True,
    open_world=True,
)
def code_change(
    session: Session,
    snapshot: Snapshot,
    project: str = "",
    edits: Sequence[dict[str, Any]] = (),
    verify: str = "",
    restore: bool = False,
    undo: int | None = None,
    ship: str = "",
    next_step: str = "",
) -> ToolResult:
    """Edit a repository, undo such an edit, or log the finished work in the vault."""
    from contextos_vault.frontends.mcp.repositories import LinkedRepo

    repo = LinkedRepo(session.workspace, snapshot, project)
    repo.require_permission("change")
    if len([argument for argument in (edits, undo, ship) if argument]) != 1:
        raise InputError("bad-option", "Give exactly one of `edits`, `undo` and `ship`.")
    if undo:
        return repo.reply(repo.service.undo(int(undo), only_the_servers=True).text)
    if ship:
        write = partial(session.writer.edit, additive=True)
        return repo.reply(repo.service.ship(ship, next_step, write=write).text)
    return repo.change_once(edits, verify, restore=restore, call_id=session.writer.call_id)


TOOLS = (code, code_run, code_change)


def tools_for_links(links: Sequence[RepoLink], read_only: bool) -> list[Tool]:
    """Return the tools that these links allow, each limited to the projects that allow it."""
    if not links:
        return []
    tools = [_limited_to(code, links)]
    if read_only:
        return tools
    runnable = [link for link in links if "run" in link.allow and link.commands]
    changeable = [link for link in links if "change" in link.allow]
    commands = choice(*sorted({name for link in runnable for name in link.commands}))
    if runnable:
        tools.append(_limited_to(code_run, runnable, command=commands))
    if changeable:
        change = _limited_to(code_change, changeable, verify=commands)
        if not runnable:  # there is no command to verify a change with
            del change.properties["verify"], change.properties["restore"]
        tools.append(change)
    return tools


def _limited_to(general: Tool, links: Sequence[RepoLink], **choices: Schema) -> Tool:
    """Return a copy of a tool that accepts only those links' projects, and those other choices."""
    projects = choice(*(link.project for link in links))
    return replace(general, properties=general.properties | choices | {"project": projects})
