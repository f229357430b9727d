"""The tools for linked repositories. Each is listed only if some link allows it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from contextos_vault.frontends.mcp.tools import BUDGET, LINE, TEXT, Tool, choice

if TYPE_CHECKING:
    from contextos_vault.config import RepoLink

_EDIT = {
    "type": "object",
    "properties": {"target": TEXT, "text": TEXT, "version": TEXT, "is_new": {"type": "boolean"}},
    "required": ["target", "text"],
    "additionalProperties": False,
}


def code_tools(links: Sequence["RepoLink"], read_only: bool) -> list[Tool]:
    allowed = [] if read_only else links
    running = [link for link in allowed if "run" in link.allow and link.commands]
    changing = [link for link in allowed if "change" in link.allow]
    commands = choice(*sorted({name for link in running for name in link.commands}))
    tools = [_reading(links)] if links else []
    tools += [_running(running, commands)] if running else []
    return tools + ([_changing(changing, commands)] if changing else [])


def _project(links: Sequence["RepoLink"]) -> dict[str, dict[str, Any]]:
    return {"project": choice(*(link.project for link in links))}


def _reading(links: Sequence["RepoLink"]) -> Tool:
    return Tool(
        "code",
        "Read a project's repository. context: the symbols that a task needs, within a budget; "
        "give file if you know it. explore: places to look for a task. show: target is a symbol, "
        "path:10-40 or a path. map: modules and imports. log: target is a run's id.",
        ("action",),
        {
            "action": choice("context", "explore", "show", "map", "log"),
            **_project(links),
            **{"task": TEXT, "file": TEXT, "target": TEXT, "find": TEXT},
            **{"from_line": LINE, "budget": BUDGET},
        },
    )


def _running(links: Sequence["RepoLink"], commands: dict[str, Any]) -> Tool:
    return Tool(
        "code_run",
        "Run one of the owner's named commands in the repository. Gives a short receipt.",
        ("command",),
        {"command": commands, **_project(links)},
        writes=True,
        destructive=True,
    )


def _changing(links: Sequence["RepoLink"], commands: dict[str, Any]) -> Tool:
    verifying = {"verify": commands, "restore": {"type": "boolean"}} if commands["enum"] else {}
    return Tool(
        "code_change",
        "Give one of these. edits: replace each target, a symbol or path:10-40 (with the "
        "version from show; is_new makes a file), all or none. undo: a change's number. ship: sum "
        "up the finished work for the project's log.",
        (),
        {
            "edits": {"type": "array", "items": _EDIT, "minItems": 1, "maxItems": 50},
            **verifying,
            **{"undo": LINE, "ship": TEXT, "next_step": TEXT},
            **_project(links),
        },
        writes=True,
        destructive=True,
    )
