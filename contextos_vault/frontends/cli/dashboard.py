"""The command that serves the dashboard."""

import json

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command, say


@command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. Default: 0, which picks a free one.",
)
@click.option("--no-open", is_flag=True, help="Only print the address; open no browser.")
@click.option(
    "--repo",
    metavar="DIR",
    shell_complete=completion.folders,
    help="Show this repository too, beside the linked ones.",
)
def ui(shell: Shell, port: int, no_open: bool, repo: str | None) -> None:
    """Open the dashboard in your browser.

    It prints the page's address, and serves it to this computer alone until Ctrl-C.
    """
    from contextos_vault.frontends.dashboard.server import serve

    def announce(address: str) -> None:
        click.echo(json.dumps({"url": address}) if shell.as_json else address)
        say("Anyone on this computer who has that address can use the vault. Ctrl-C stops it.")

    serve(shell.vault.board(repo), port, announce, open_browser=not no_open)
