"""The commands that write one thing down."""

from dataclasses import asdict

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import ListingGroup, Shell, command


@command(writes=True, takes_text=True)
@click.argument("domain", shell_complete=completion.domains)
@click.argument("text", nargs=-1, required=True)
def log(shell: Shell, domain: str, text: tuple[str, ...]) -> None:
    """Add a line to a domain's log, under today's date."""
    shell.show_said(shell.edits.log(domain, shell.text(text)))


@command(writes=True, takes_text=True)
@click.argument("domain", shell_complete=completion.domains)
@click.argument("key")
@click.argument("value")
@click.option("--source", default="", help="Where it comes from, such as [[2026-03-04 Sync]].")
def fact(shell: Shell, domain: str, key: str, value: str, source: str) -> None:
    """Set a key fact. The log keeps its old value."""
    shell.show_said(shell.edits.fact(domain, key, value, source))


@command(writes=True, takes_text=True)
@click.argument("text", nargs=-1, required=True)
def capture(shell: Shell, text: tuple[str, ...]) -> None:
    """Put a thought in the inbox, to sort later."""
    shell.show_said(shell.edits.capture(shell.text(text)))


@command(writes=True, takes_text=True)
@click.argument("text", nargs=-1, required=True)
@click.option("--due", metavar="YYYY-MM-DD", help="Its deadline.")
@click.option(
    "--domain",
    default="",
    metavar="NAME",
    help="The domain to tag it with.",
    shell_complete=completion.domains,
)
def add_task(shell: Shell, text: tuple[str, ...], due: str | None, domain: str) -> None:
    """Add a task."""
    shell.show_said(shell.edits.add_task(shell.text(text), due, domain))


@command(writes=True)
@click.argument("task", nargs=-1, required=True)
def finish_task(shell: Shell, task: tuple[str, ...]) -> None:
    """Tick a task, given some of its words or its number in the list."""
    shell.show_said(shell.edits.finish_task(" ".join(task)))


@command()
def list_tasks(shell: Shell) -> None:
    """List the open tasks, soonest first."""
    tasks = shell.vault.tasks()
    rows = [{"line": t.line + 1, "text": t.description, "due": t.due and str(t.due)} for t in tasks]
    lines = [f"{t.line + 1:>4}  {t.due or ''!s:10}  {t.description}" for t in tasks]
    shell.show({"tasks": rows}, lines or ["No task is open."])


@command()
def list_confirms(shell: Shell) -> None:
    """List what is marked [confirm], each with an id."""
    items = shell.vault.unconfirmed()
    lines = [f"{item.id}  {item.path}:{item.line}\n        {item.text}" for item in items]
    advice = "Settle one with `vault confirm accept ID` or `vault confirm reject ID`."
    shell.show(
        {"items": list(map(asdict, items))},
        [*lines, "", advice] if items else ["Nothing is marked [confirm]."],
    )


@command(writes=True)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def accept(shell: Shell, ids: tuple[str, ...]) -> None:
    """It is true: drop the mark, or let the doubted value replace the fact."""
    shell.show_said(shell.edits.confirm(ids, accept=True))


@command(writes=True)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def reject(shell: Shell, ids: tuple[str, ...]) -> None:
    """It is false: move the line to the log."""
    shell.show_said(shell.edits.confirm(ids, accept=False))


task = ListingGroup(
    "task",
    {"add": add_task, "done": finish_task, "list": list_tasks},
    help="Add, tick and list tasks.",
)
confirm = ListingGroup(
    "confirm",
    {"accept": accept, "list": list_confirms, "reject": reject},
    help="List, accept or reject what is marked [confirm].",
)
