"""The commands, by group. Only the one that is run is imported."""

from collections.abc import Iterator, MutableMapping
from importlib import import_module
from typing import Any

import click

# Where each is defined, and the first line of its help. A test holds that to its docstring.
GROUPS = {
    "Start here": {
        "init": ("setup:init", "Make a vault, or add what an existing one lacks."),
        "connect": (
            "connecting:connect",
            "Connect the vault to Claude Desktop, Claude Code, Cursor or Codex.",
        ),
        "briefing": (
            "rituals:briefing",
            "Start the day: meetings, tasks and alarms, in today's journal.",
        ),
        "context": ("searching:context", "Print what a task needs to know, within a token budget."),
        "distill": (
            "rituals:distill",
            "Move history to the logs, and bring the contexts up to date.",
        ),
        "validate": ("checking:validate", "Check the notes against the vault's rules."),
    },
    "Write down": {
        "log": ("editing:log", "Add a line to a domain's log, under today's date."),
        "fact": ("editing:fact", "Set a key fact."),
        "capture": ("editing:capture", "Put a thought in the inbox, to sort later."),
        "task": ("editing:task", "Add, tick and list tasks."),
        "confirm": ("editing:confirm", "List, accept or reject what is marked [confirm]."),
    },
    "Arrange": {
        "new": ("arranging:new", "Make a domain, project, person or meeting note."),
        "seed": ("setup:seed", "Draft first contexts and people from your sources, marked..."),
        "mv": ("arranging:mv", "Move or rename a file or folder, and update every link."),
        "archive": (
            "arranging:archive",
            "Move a file or folder to the archive, in place of deleting it.",
        ),
        "ship": ("arranging:ship", "Mark a project shipped, and file it under Complete."),
    },
    "Keep track": {
        "ui": ("dashboard:ui", "Open the dashboard in your browser."),
        "status": (
            "reading:status",
            "Show each domain's health, overdue tasks and missed rituals.",
        ),
        "unread": ("filing:unread", "List the passages that nobody has filed yet, oldest first."),
        "filed": ("filing:filed", "List what filing changed, or take back a line."),
        "why": ("reading:why", "Show each value that a key fact has had, when, and from which..."),
        "ritual": ("ritual_views:ritual", "List, run and answer the rituals."),
        "sources": ("sources:sources", "List, add and read calendars, mail and other exports."),
        "watch": ("watch:watch", "Check each save, seal the logs, keep the map and findings."),
    },
    "Search": {
        "search": ("searching:search", "List the passages that fit a question best."),
        "index": (
            "searching:index",
            "Build the search index now, with its vectors if a model is...",
        ),
        "code": ("code:code", "Load, run and change a project's repository, within a budget."),
        "eval": ("searching:evaluate", "Measure how much known evidence each strategy finds."),
    },
    "Claude": {
        "stats": ("serving:stats", "Show the tokens that the server has served on this computer."),
        "serve": ("serving:serve", "Serve the vault to Claude over MCP."),
        "hook": ("serving:hook", "Answer one of Claude Code's hooks."),
    },
    "Look after": {
        "doctor": ("connecting:doctor", "Check the vault, its sources and its connections."),
        "undo": ("changes:undo", "Take back the latest change."),
        "history": ("changes:history", "List the changes made on this computer, newest first."),
        "forget": ("filing:forget", "Remove a text from all that the toolkit wrote, for good."),
        "seal": ("checking:seal", "Accept edits that you meant to make to old log entries."),
        "upgrade": ("upgrade:upgrade", "Bring template and ritual files up to this version."),
        "completion": (
            "completion:completion",
            "Print the script that makes Tab complete commands and names.",
        ),
    },
}


class _OnDemand(MutableMapping[str, click.Command]):
    def __init__(self) -> None:
        self._known: dict[str, str | click.Command] = {
            name: home for group in GROUPS.values() for name, (home, _) in group.items()
        }

    def __getitem__(self, name: str) -> click.Command:
        known = self._known[name]
        if isinstance(known, click.Command):
            return known
        module, _, function = known.partition(":")
        command: click.Command = getattr(import_module(f"{__package__}.{module}"), function)
        return command

    def __setitem__(self, name: str, command: click.Command) -> None:
        self._known[name] = command

    def __delitem__(self, name: str) -> None:
        del self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


class Menu(click.Group):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.commands = _OnDemand()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:{width}}", said) for name, (_, said) in group.items()])
