"""The commands that make notes and move them."""

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command


@command(writes=True)
@click.argument("name")
def new_domain(shell: Shell, name: str) -> None:
    """Make a domain's context, log and dashboard."""
    shell.show_said(shell.edits.new_domain(name))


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
def new_project(shell: Shell, name: str, domains: tuple[str, ...], target: str | None) -> None:
    """Make an active project, and its row in the table."""
    shell.show_said(shell.edits.new_project(name, domains, target))


@command(writes=True)
@click.argument("name")
@click.option("--role", default="", help="What they do.")
@click.option("--email", default="", help="To find them among a meeting's attendees.")
def new_person(shell: Shell, name: str, role: str, email: str) -> None:
    """Make a person's note."""
    shell.show_said(shell.edits.new_person(name, role, email))


@command(writes=True)
@click.argument("title")
@click.option("--date", "held", metavar="YYYY-MM-DD", help="Its day. Default: today.")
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
    shell: Shell, title: str, held: str | None, domain: str, attendees: tuple[str, ...]
) -> None:
    """Make a meeting note."""
    shell.show_said(shell.edits.new_meeting(title, held, domain, attendees))


new = click.Group(
    "new",
    {"domain": new_domain, "project": new_project, "person": new_person, "meeting": new_meeting},
    help="Make a domain, project, person or meeting note.",
)


@command(writes=True)
@click.argument("project", shell_complete=completion.projects)
def ship(shell: Shell, project: str) -> None:
    """Mark a project shipped, and file it under Complete."""
    shell.show_said(shell.edits.ship(project))


@command(writes=True)
@click.argument("source", metavar="FROM", shell_complete=completion.vault_paths)
@click.argument("target", metavar="TO", shell_complete=completion.vault_folders)
@click.option("--keep-label", is_flag=True, help="Let the links go on showing the old name.")
def mv(shell: Shell, source: str, target: str, keep_label: bool) -> None:
    """Move or rename a file or folder, and update every link.

    Both paths count from the vault's root. FROM may also be just a note's name.
    """
    shell.show_said(shell.edits.move(source, target, keep_labels=keep_label))


@command(writes=True)
@click.argument("path", shell_complete=completion.vault_paths)
def archive(shell: Shell, path: str) -> None:
    """Move a file or folder to the archive, in place of deleting it."""
    shell.show_said(shell.edits.archive(path))
