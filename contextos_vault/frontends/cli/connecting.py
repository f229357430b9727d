"""The commands that connect the vault to a client, and check the setup."""

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command, say


@command(writes=True)
@click.argument("client", shell_complete=completion.clients)
@click.option("--remove", is_flag=True, help="Take out what this command added.")
@click.option("--read-only", is_flag=True, help="Give the client no tool that changes notes.")
@click.option("--name", default="contextos", help="The entry's name. Each vault needs its own.")
@click.option(
    "--project",
    metavar="DIR",
    help="For claude-code: connect in this folder only.",
    shell_complete=completion.folders,
)
def connect(
    shell: Shell, client: str, remove: bool, read_only: bool, name: str, project: str | None
) -> None:
    """Connect the vault to Claude Desktop, Claude Code, Cursor or Codex.

    CLIENT is claude-desktop, claude-code, cursor or codex. The rest of its config is kept,
    and a backup is made.
    """
    if remove and shell.folder:  # the vault may be gone
        from contextos_vault.api import Vault

        shell.opened = Vault.at(shell.folder, shell.today)
    setup = shell.vault.setup(dry_run=shell.dry_run)
    if remove:
        done = setup.disconnect(client, name=name, project=project)
    else:
        done = setup.connect(client, name=name, project=project, read_only=read_only)
    shell.show(done.as_json(), done.lines)
    if shell.dry_run:
        say("Dry run: nothing was written.")


@command()
def doctor(shell: Shell) -> int:
    """Check the vault, its sources and its connections.

    Each fault comes with the way to mend it. Nothing is changed.
    """
    examined = shell.vault.setup().doctor()
    shell.show(examined.as_json(), examined.lines)
    return 0 if examined.passed else 1
