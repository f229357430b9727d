"""Define the commands for the servers and Claude Code's hooks: serve, hook, stats and ui."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from contextos_vault.errors import InputError, as_vault_error
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import (
    Invocation,
    command,
    print_notice,
    table,
)
from contextos_vault.frontends.cli.paths import typed_path

if TYPE_CHECKING:
    from contextos_vault.frontends.mcp.handlers import ToolHandlers


_MAX_EVENT = 50_000_000  # bytes: Claude Code includes the edited file


@command()
@click.option("--read-only", is_flag=True, help="Offer only the tools that read.")
def serve(cli: Invocation, read_only: bool) -> None:
    """Serve the vault to Claude over MCP. `vault connect` sets this up."""
    from contextos_vault.frontends.mcp.server import serve as serve_stdio
    from contextos_vault.storage.host_settings import is_read_only

    serve_stdio(cli.folder, cli.today, read_only=read_only or is_read_only())


@command()
@click.argument("event", type=click.Choice(["start", "edited", "save"]))
@click.option(
    "--server",
    default="contextos",
    metavar="NAME",
    help="For save: the server's name in the names of its tools. Default: contextos.",
)
@click.option(
    "--env",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    help="Set a variable, such as CONTEXTOS_STATE_DIR, which a hook has no other way to do.",
)
def hook(cli: Invocation, event: str, server: str, variables: tuple[str, ...]) -> int | None:
    """Answer one of Claude Code's hooks. `vault connect` sets this up.

    Whatever goes wrong with the vault, it never exits with 2, which would block Claude.
    """
    from contextos_vault.storage.host_settings import is_read_only

    for variable in variables:
        name, _, value = variable.partition("=")
        os.environ[name] = value
    if event == "save":
        return 0 if is_read_only() else _save_conversation(cli, server)
    try:
        if event == "start":
            text = _tool_handlers(cli).orientation(server_is_read_only=is_read_only())
        else:
            text = _findings_for_edit_event(cli)
    except Exception as error:
        text = f"The ContextOS vault could not be read: {_hook_error(error)}"
    if event == "start":
        click.echo(text)
    elif text:
        output = {"hookEventName": "PostToolUse", "additionalContext": text}
        click.echo(json.dumps({"hookSpecificOutput": output}))
    return None


@command()
@click.option(
    "--days", type=click.IntRange(1, 36500), default=30, help="How far to look back. Default: 30."
)
@click.option(
    "--with",
    "with_log",
    metavar="LOG",
    type=typed_path,
    help="A Claude Code conversation that used ContextOS: its id, or the path of its log.",
)
@click.option(
    "--without",
    "without_log",
    metavar="LOG",
    type=typed_path,
    help="A conversation on the same task that did not, to compare it with.",
)
def stats(cli: Invocation, days: int, with_log: str | None, without_log: str | None) -> None:
    """Show the tokens that the server has served on this computer.

    With --with and --without, compare two Claude Code conversations instead. That needs no vault.
    """
    if with_log is not None or without_log is not None:
        _compare_conversations(cli, with_log, without_log)
        return
    from contextos_vault.frontends.mcp.tools.registry import fixed_text

    usage = _tool_handlers(cli).usage(days, fixed_text())
    rows = [(tool, f"{n['calls']:,}", f"{n['tokens']:,}") for tool, n in usage.by_tool.items()]
    lines = [f"Last {days} days: {usage.calls:,} calls, {usage.served:,} tokens served."]
    if rows:
        lines += ["", *table([("Tool", "Calls", "Tokens"), *rows]), ""]
    if usage.compared_calls:
        lines.append(
            f"{usage.compared_calls:,} of those calls served parts of notes: "
            f"{usage.compared_served:,} tokens, where the same notes cost "
            f"{usage.compared_whole:,} whole."
        )
    lines.append(
        f"The server's tool list and instructions cost {usage.fixed_cost:,} tokens in each "
        "conversation. It cannot count conversations, only its starts that led to a call: "
        f"{usage.starts:,}."
    )
    if usage.unreadable:
        lines.append(f"Lines of the record that could not be read: {usage.unreadable}.")
    cli.show(asdict(usage), [*lines, "Counted in cl100k_base, which is not Claude's own count."])


@command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. Default: 0, which picks a free one, the same each time if it can.",
)
@click.option("--no-open", is_flag=True, help="Only print the address; open no browser.")
@click.option(
    "--repo",
    metavar="DIR",
    type=typed_path,
    shell_complete=completion.folders,
    help="Show this repository too, beside the linked ones.",
)
def ui(cli: Invocation, port: int, no_open: bool, repo: str | None) -> None:
    """Open the dashboard in your browser.

    It prints the page's address, and serves it to this computer alone until Ctrl-C.
    """
    from contextos_vault.editing.workspace import Workspace
    from contextos_vault.frontends.dashboard.api import DashboardApi
    from contextos_vault.frontends.dashboard.server import serve as serve_dashboard
    from contextos_vault.markdown.dates import as_date

    def announce(address: str) -> None:
        click.echo(json.dumps({"url": address}) if cli.as_json else address)
        print_notice(
            "Anyone on this computer who has that address can use the vault. Ctrl-C stops it."
        )

    api = DashboardApi(Workspace(cli.vault.root, as_date(cli.today)), repo)
    serve_dashboard(api, port, announce, open_browser=not no_open)


def _tool_handlers(cli: Invocation) -> "ToolHandlers":
    """Return the MCP server's handlers, for reading.

    Their session-start text then leaves out the rituals, which Claude Code has as skills.
    """
    from contextos_vault.frontends.mcp.handlers import ToolHandlers
    from contextos_vault.markdown.dates import as_date

    return ToolHandlers(cli.vault.root, as_date(cli.today), read_only=True)


def _hook_error(error: Exception) -> str:
    """Return an error in the server's wording, since a hook's reader may have no terminal."""
    from contextos_vault.frontends.mcp.wording import for_tools

    return for_tools(as_vault_error(error).with_hints)


def _save_conversation(cli: Invocation, server: str) -> int:
    """Update the resume note from the log that Claude Code's event names, and return a status.

    Nothing goes to standard output, which Claude Code may hand to the model.
    """
    from contextos_vault.frontends.mcp.session_end import save_conversation
    from contextos_vault.markdown.dates import as_date
    from contextos_vault.vault.layout import find_vault

    try:
        if log := _read_event().get("transcript_path"):
            root = find_vault(cli.folder)
            save_conversation(root, as_date(cli.today), Path(log).expanduser(), server)
    except Exception as error:
        print_notice(f"The resume note was not updated: {_hook_error(error)}")
        return 1
    return 0


def _read_event() -> dict[str, Any]:
    """Return Claude Code's event from standard input, or an empty one if it is malformed."""
    try:
        event = json.loads(sys.stdin.buffer.read(_MAX_EVENT))
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}


def _findings_for_edit_event(cli: Invocation) -> str:
    """Read Claude Code's event from standard input, and return the edited note's findings."""
    event = _read_event()
    try:
        file = Path(event.get("cwd") or ".", event["tool_input"]["file_path"])
    except (KeyError, TypeError):
        return ""
    # This runs after every edit in every project, so most calls must end before the library loads.
    if file.suffix.lower() != ".md":
        return ""
    if cli.folder and not file.resolve().is_relative_to(Path(cli.folder).expanduser().resolve()):
        return ""
    return _tool_handlers(cli).faults_after_edit(file)


def _compare_conversations(cli: Invocation, with_log: str | None, without_log: str | None) -> None:
    from contextos_vault.setup.clients import Machine
    from contextos_vault.sources.assistant.comparison import FIGURES, LIMITS, compare_logs

    context = click.get_current_context()
    has_days = context.get_parameter_source("days") is not click.core.ParameterSource.DEFAULT
    if with_log is None or without_log is None or has_days:
        message = "To compare two conversations, give both --with and --without, and no --days."
        raise InputError("bad-comparison", message)
    root = context.find_root()
    commands = cast(click.Group, root.command).list_commands(root)
    projects = Machine().folder("CLAUDE_CONFIG_DIR", ".claude") / "projects"
    result = compare_logs(with_log, without_log, projects, commands)
    sides = {"with": result.with_toolkit, "without": result.without_toolkit}
    data: dict[str, Any] = {
        side: {"log": str(usage.log.absolute()), "models": sorted(usage.models)}
        | {name: usage.figures[name] for name in FIGURES}
        | {"notes": usage.notes}
        for side, usage in sides.items()
    }
    data |= {
        "difference": {name: result.difference(name) for name in FIGURES},
        "summary": result.summary,
        "warnings": [{"code": code, "message": text} for code, text in result.warnings.items()],
        "limits": LIMITS,
    }
    rows = [("", "With", "Without", "Difference")]
    for name, label in FIGURES.items():
        change = f"{result.difference(name):+,}" if result.difference(name) else "0"
        rows.append((label, f"{data['with'][name]:,}", f"{data['without'][name]:,}", change))
    lines = [result.summary, *(f"Warning: {text}" for text in result.warnings.values())]
    lines += ["", *table(rows), ""]
    for side, usage in sides.items():
        lines += [f"{side.capitalize()}: {usage.log}", *(f"  {note}" for note in usage.notes)]
    cli.show(data, [*lines, "", *LIMITS])
