"""List the commands by group for `vault --help`, and import only the one that is run."""

from collections.abc import Iterator, MutableMapping
from importlib import import_module
from typing import Any

import click

# Each command's `module:function`, and its short help. A test compares that with its docstring.
GROUPS = {
    "Start here": {
        "init": ("setup:init", "Make a vault, or add what an existing one lacks."),
        "adopt": ("setup:adopt", "Start in the vault that you have, with your own folders."),
        "connect": (
            "setup:connect",
            "Connect the vault to Claude Desktop, Claude Code, Cursor or Codex.",
        ),
        "briefing": (
            "ritual:briefing",
            "Start the day: meetings, tasks and alarms, in today's journal.",
        ),
        "context": ("search:context", "Print what a task needs to know, within a token budget."),
        "distill": (
            "ritual:distill",
            "Move history to the logs, and bring the contexts up to date.",
        ),
        "validate": ("check:validate", "Check the notes against the vault's rules."),
    },
    "Write down": {
        "log": ("edit:log", "Add a line to a domain's log, under today's date."),
        "fact": ("edit:fact", "Set a key fact."),
        "capture": ("edit:capture", "Put a thought in the inbox, to sort later."),
        "add": ("edit:add", "Keep a text as a note, or as a turn of a conversation."),
        "task": ("edit:task", "Add, tick and list tasks."),
        "confirm": ("edit:confirm", "List, accept or reject what is marked [confirm]."),
    },
    "Arrange": {
        "new": ("edit:new", "Make a domain, project, person or meeting note."),
        "seed": ("setup:seed", "Draft first contexts and people from your sources, marked..."),
        "mv": ("edit:mv", "Move or rename a file or folder, and update every link."),
        "archive": (
            "edit:archive",
            "Move a file or folder to the archive, in place of deleting it.",
        ),
        "rename-domain": (
            "edit:rename_domain",
            "Rename a domain, with its links, tags and history.",
        ),
        "merge-domain": (
            "edit:merge_domain",
            "Merge a domain into another, and keep facts that disagree.",
        ),
        "split-domain": (
            "edit:split_domain",
            "Move some facts, questions and decisions to a new domain.",
        ),
        "ship": ("edit:ship", "Mark a project shipped, and file it under Complete."),
    },
    "Keep track": {
        "ui": ("serve:ui", "Open the dashboard in your browser."),
        "status": (
            "check:status",
            "Show each domain's health, overdue tasks and missed rituals.",
        ),
        "unread": ("filing:unread", "List the passages that nobody has filed yet, oldest first."),
        "filed": ("filing:filed", "List what filing changed, or take back a line."),
        "why": ("history:why", "Show each value that a key fact has had, when, and from which..."),
        "ritual": ("ritual:ritual", "List, run and answer the rituals."),
        "sources": ("sources:sources", "List, add and read calendars, mail and other exports."),
        "watch": ("check:watch", "Check each save, seal the logs, keep the map and findings."),
    },
    "Search": {
        "search": ("search:search", "List the passages that fit a question best."),
        "index": (
            "search:index",
            "Build the search index now, with its vectors if a model is...",
        ),
        "code": ("code:code", "Load, run and change a project's repository, within a budget."),
        "eval": ("search:evaluate", "Measure how much known evidence each strategy finds."),
    },
    "Claude": {
        "stats": ("serve:stats", "Show the tokens that the server has served on this computer."),
        "serve": ("serve:serve", "Serve the vault to Claude over MCP."),
        "hook": ("serve:hook", "Answer one of Claude Code's hooks."),
    },
    "Look after": {
        "doctor": ("setup:doctor", "Check the vault, its sources and its connections."),
        "undo": ("history:undo", "Take back the latest change."),
        "history": ("history:history", "List the changes made on this computer, newest first."),
        "forget": ("filing:forget", "Remove a text from all that the toolkit wrote, for good."),
        "seal": ("check:seal", "Accept edits that you meant to make to old log entries."),
        "upgrade": ("setup:upgrade", "Bring template and ritual files up to this version."),
        "completion": (
            "completion:completion",
            "Print the script that makes Tab complete commands and names.",
        ),
    },
}


class _LazyCommands(MutableMapping[str, click.Command]):
    """Maps names to commands, and imports a command's module when it is looked up."""

    def __init__(self) -> None:
        self._entries: dict[str, str | click.Command] = {
            name: location for group in GROUPS.values() for name, (location, _) in group.items()
        }

    def __getitem__(self, name: str) -> click.Command:
        entry = self._entries[name]
        if isinstance(entry, click.Command):
            return entry
        module, _, function = entry.partition(":")
        command: click.Command = getattr(import_module(f"{__package__}.{module}"), function)
        return command

    def __setitem__(self, name: str, command: click.Command) -> None:
        self._entries[name] = command

    def __delitem__(self, name: str) -> None:
        del self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class Menu(click.Group):
    """Holds the top-level commands, and lists them in groups without importing any."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.commands = _LazyCommands()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write one section of the help for each group."""
        width = max(map(len, self.commands))
        for title, group in GROUPS.items():
            rows = [(name.ljust(width), summary) for name, (_, summary) in group.items()]
            with formatter.section(title):
                formatter.write_dl(rows)
