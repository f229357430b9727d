"""The commands that edit notes: log, fact, capture, task, confirm, new, ship, mv, archive."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Invocation, ListingGroup, command
from contextos_vault.frontends.cli.paths import typed_path

if TYPE_CHECKING:
    pass


@command(writes=True, takes_text=True)
@click.argument("domain", shell_complete=completion.domains)
@click.argument("text", nargs=-1, required=True)
def log(cli: Invocation, domain: str, text: tuple[str, ...]) -> None:
    """Add a line to a domain's log, under today's date."""
    cli.show_edit(cli.edits.log(domain, cli.text(text)))


@command(writes=True, takes_text=True)
@click.argument("domain", shell_complete=completion.domains)
@click.argument("key")
@click.argument("value")
@click.option("--source", default="", help="Where it comes from, such as [[2026-03-04 Sync]].")
def fact(cli: Invocation, domain: str, key: str, value: str, source: str) -> None:
    """Set a key fact. The log keeps its old value."""
    cli.show_edit(cli.edits.fact(domain, key, value, source))


@command(writes=True, takes_text=True)
@click.argument("text", nargs=-1, required=True)
def capture(cli: Invocation, text: tuple[str, ...]) -> None:
    """Put a thought in the inbox, to sort later."""
    cli.show_edit(cli.edits.capture(cli.text(text)))


@command(writes=True, takes_text=True)
@click.argument("text", nargs=-1, required=True)
@click.option("--session", metavar="ID", help="Add it to this conversation, as its next turn.")
@click.option("--role", metavar="NAME", help="Who spoke, in a conversation. Default: user.")
@click.option("--importance", type=float, metavar="N", help="From 0 to 1. Default: 0.5.")
@click.option("--date", metavar="YYYY-MM-DD", help="Its day. Default: today.")
@click.option("--title", default="", help="The note's name. Default: its first words.")
@click.option("--folder", "within", default="Items", metavar="PATH", help="Default: Items.")
@click.option(
    "--domain", default="", metavar="NAME", help="Its domain.", shell_complete=completion.domains
)
@click.option("--tag", "tags", multiple=True, help="A tag. Repeat for more.")
@click.option("--pinned", is_flag=True, help="Rank it higher in a search.")
def add(cli: Invocation, text: tuple[str, ...], within: str, **options: Any) -> None:
    """Keep a text as a note, or as a turn of a conversation."""
    given = cli.text(text).removeprefix(" ")  # the space that hid a first dash from the parser
    written = cli.vault.write_item(given, folder=within, dry_run=cli.dry_run, **options)
    message = f"Kept in {written.result}."
    is_turn = options["session"] is not None
    if is_turn and cli.dry_run:  # the diff of a private note shows nothing
        message = f"The turn would go at the end of {written.result}."
    elif is_turn:
        message += " Undo does not take back a turn."
    elif not written.change:
        message = f"{written.result} has that already."
    lines = [] if cli.dry_run and written.change and not is_turn else [message]
    cli.show_written(written, {"message": message, "path": written.result}, lines)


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
def add_task(cli: Invocation, text: tuple[str, ...], due: str | None, domain: str) -> None:
    """Add a task."""
    cli.show_edit(cli.edits.add_task(cli.text(text), due, domain))


@command(writes=True)
@click.argument("task", nargs=-1, required=True)
def finish_task(cli: Invocation, task: tuple[str, ...]) -> None:
    """Tick a task, given some of its words or its number in the list."""
    cli.show_edit(cli.edits.finish_task(" ".join(task)))


@command()
def list_tasks(cli: Invocation) -> None:
    """List the open tasks, soonest first."""
    rows, lines = [], []
    for task in cli.vault.tasks():
        due = str(task.due) if task.due else None
        rows.append({"line": task.line + 1, "text": task.description, "due": due})
        lines.append(f"{task.line + 1:>4}  {due or '':10}  {task.description}")
    cli.show({"tasks": rows}, lines or ["No task is open."])


task = ListingGroup(
    "task",
    {"add": add_task, "done": finish_task, "list": list_tasks},
    help="Add, tick and list tasks.",
)


@command()
def list_confirms(cli: Invocation) -> None:
    """List what is marked [confirm], each with an id."""
    items = cli.vault.unconfirmed()
    lines = [f"{item.id}  {item.path}:{item.line}\n        {item.text}" for item in items]
    advice = "Settle one with `vault confirm accept ID` or `vault confirm reject ID`."
    cli.show(
        {"items": list(map(asdict, items))},
        [*lines, "", advice] if items else ["Nothing is marked [confirm]."],
    )


@command(writes=True)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def accept(cli: Invocation, ids: tuple[str, ...]) -> None:
    """It is true: drop the mark, or let the doubted value replace the fact."""
    cli.show_edit(cli.edits.confirm(ids, accept=True))


@command(writes=True)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def reject(cli: Invocation, ids: tuple[str, ...]) -> None:
    """It is false: move the line to the log."""
    cli.show_edit(cli.edits.confirm(ids, accept=False))


confirm = ListingGroup(
    "confirm",
    {"accept": accept, "list": list_confirms, "reject": reject},
    help="List, accept or reject what is marked [confirm].",
)


@command(writes=True)
@click.argument("name")
def new_domain(cli: Invocation, name: str) -> None:
    """Make a domain's context, log and dashboard."""
    cli.show_edit(cli.edits.new_domain(name))


@command(writes=True)
@click.argument("name")
@click.option(
    "--domain",
    "domains",
    multiple=True,
    metavar="NAME",
    help="One that it touches. Repeat for more.",
    shell_complete=completion.domains,
)
@click.option("--target", metavar="YYYY-MM-DD", help="Its deadline.")
def new_project(cli: Invocation, name: str, domains: tuple[str, ...], target: str | None) -> None:
    """Make an active project, and its row in the table."""
    cli.show_edit(cli.edits.new_project(name, domains, target))


@command(writes=True)
@click.argument("name")
@click.option("--role", default="", help="What they do.")
@click.option("--email", default="", help="To find them among a meeting's attendees.")
def new_person(cli: Invocation, name: str, role: str, email: str) -> None:
    """Make a person's note."""
    cli.show_edit(cli.edits.new_person(name, role, email))


@command(writes=True)
@click.argument("title")
@click.option("--date", "day", metavar="YYYY-MM-DD", help="Its day. Default: today.")
@click.option(
    "--domain",
    default="",
    metavar="NAME",
    help="The domain that it is about.",
    shell_complete=completion.domains,
)
@click.option(
    "--attendee", "attendees", multiple=True, metavar="NAME", help="Who attends. Repeat for each."
)
def new_meeting(
    cli: Invocation, title: str, day: str | None, domain: str, attendees: tuple[str, ...]
) -> None:
    """Make a meeting note."""
    cli.show_edit(cli.edits.new_meeting(title, day, domain, attendees))


new = click.Group(
    "new",
    {"domain": new_domain, "project": new_project, "person": new_person, "meeting": new_meeting},
    help="Make a domain, project, person or meeting note.",
)


@command(writes=True)
@click.argument("project", shell_complete=completion.projects)
def ship(cli: Invocation, project: str) -> None:
    """Mark a project shipped, and file it under Complete."""
    cli.show_edit(cli.edits.ship(project))


@command(writes=True)
@click.argument("source", metavar="FROM", type=typed_path, shell_complete=completion.vault_paths)
@click.argument("target", metavar="TO", type=typed_path, shell_complete=completion.vault_folders)
@click.option("--keep-label", is_flag=True, help="Let the links go on showing the old name.")
def mv(cli: Invocation, source: str, target: str, keep_label: bool) -> None:
    """Move or rename a file or folder, and update every link.

    Both paths count from the vault's root. FROM may also be just a note's name.
    """
    cli.show_edit(cli.edits.move(source, target, keep_labels=keep_label))


@command(writes=True)
@click.argument("path", type=typed_path, shell_complete=completion.vault_paths)
def archive(cli: Invocation, path: str) -> None:
    """Move a file or folder to the archive, in place of deleting it."""
    cli.show_edit(cli.edits.archive(path))


@command(writes=True)
@click.argument("domain", shell_complete=completion.domains)
@click.argument("name", metavar="NEW")
def rename_domain(cli: Invocation, domain: str, name: str) -> None:
    """Rename a domain, with its links, tags and history."""
    cli.show_edit(cli.edits.rename_domain(domain, name))


@command(writes=True)
@click.argument("domain", shell_complete=completion.domains)
@click.argument("into", shell_complete=completion.domains)
def merge_domain(cli: Invocation, domain: str, into: str) -> None:
    """Merge a domain into another, and keep facts that disagree."""
    cli.show_edit(cli.edits.merge_domain(domain, into))


@command(writes=True)
@click.argument("domain", shell_complete=completion.domains)
@click.argument("name", metavar="NEW")
@click.argument("items", metavar="ITEM...", nargs=-1, required=True)
def split_domain(cli: Invocation, domain: str, name: str, items: tuple[str, ...]) -> None:
    """Move some facts, questions and decisions to a new domain.

    Each ITEM is a fact's key, or words that only one open question or decision has.
    """
    cli.show_edit(cli.edits.split_domain(domain, name, items))
