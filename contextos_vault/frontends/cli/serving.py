"""The commands that a client runs, and the one that tells what they served."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from contextos_vault.errors import explained
from contextos_vault.frontends.cli.common import Shell, command, table

_MAX_EVENT = 50_000_000  # bytes: Claude Code includes the edited file


@command()
@click.option("--read-only", is_flag=True, help="Offer only the tools that read.")
def serve(shell: Shell, read_only: bool) -> None:
    """Serve the vault to Claude over MCP. `vault connect` sets this up."""
    from contextos_vault.frontends.mcp.server import serve as serve_stdio

    serve_stdio(shell.folder, shell.today, read_only=read_only)


@command()
@click.argument("event", type=click.Choice(["start", "edited"]))
def hook(shell: Shell, event: str) -> None:
    """Answer one of Claude Code's hooks. `vault connect` sets this up.

    Whatever goes wrong with the vault, it exits with 0, since 2 would block Claude.
    """
    try:
        # The rituals are left out of the start text: Claude Code has them as skills.
        said = (
            shell.vault.desk(read_only=True).orientation() if event == "start" else _faults(shell)
        )
    except Exception as error:
        said = f"The ContextOS vault could not be read: {explained(error)}"
    if event == "start":
        click.echo(said)
    elif said:
        output = {"hookEventName": "PostToolUse", "additionalContext": said}
        click.echo(json.dumps({"hookSpecificOutput": output}))


@command()
@click.option(
    "--days", type=click.IntRange(1, 36500), default=30, help="How far to look back. Default: 30."
)
def stats(shell: Shell, days: int) -> None:
    """Show the tokens that the server has served on this computer."""
    from contextos_vault.frontends.mcp.tools.registry import fixed_text

    usage = shell.vault.desk().usage(days, fixed_text())
    rows = [(tool, f"{n['calls']:,}", f"{n['tokens']:,}") for tool, n in usage.by_tool.items()]
    lines = [f"Last {days} days: {usage.calls:,} calls, {usage.served:,} tokens served."]
    lines += ["", *table([("Tool", "Calls", "Tokens"), *rows]), ""] if rows else []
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
    lines += [f"Lines of the record that could not be read: {usage.unreadable}."] * bool(
        usage.unreadable
    )
    shell.show(asdict(usage), [*lines, "Counted in cl100k_base, which is not Claude's own count."])


def _faults(shell: Shell) -> str:
    try:
        event = json.loads(sys.stdin.buffer.read(_MAX_EVENT))
        file = Path(event.get("cwd") or ".", event["tool_input"]["file_path"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""
    # It runs after every edit in every project, so most calls must end before the library loads.
    folder = Path(shell.folder).expanduser().resolve() if shell.folder else file.resolve().parent
    is_ours = file.suffix.lower() == ".md" and file.resolve().is_relative_to(folder)
    return shell.vault.desk().faults_after_edit(file) if is_ours else ""
