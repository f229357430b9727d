"""Define the `sources` commands, for calendars, mail and other exports."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Invocation, ListingGroup, command
from contextos_vault.frontends.cli.paths import typed_path

if TYPE_CHECKING:
    from contextos_vault.sources.service import ReadOptions


def _parse_columns(_context: click.Context, _param: Any, pairs: tuple[str, ...]) -> dict[str, str]:
    """Return the header for each field, from the values of --column."""
    parts = [pair.partition("=") for pair in pairs]
    if not all(field.strip() and header.strip() for field, _, header in parts):
        raise click.BadParameter('Write it as FIELD=HEADER, such as "due=Deadline".')
    return {field.strip().lower(): header.strip() for field, _, header in parts}


def _reading_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `add` and `read` share."""
    options = (
        click.option("--bodies", is_flag=True, help="Read the text of mail, not only subjects."),
        click.option(
            "--column",
            "columns",
            multiple=True,
            callback=_parse_columns,
            metavar="FIELD=HEADER",
            help="Which column of a CSV holds a task's title, due date and so on. Repeat for more.",
        ),
        click.option(
            "--done-status",
            "done_statuses",
            multiple=True,
            metavar="STATUS",
            help="A status or list in a CSV that means a task is finished. Repeat for more.",
        ),
        click.option(
            "--date-order",
            type=click.Choice(["dmy", "mdy"], case_sensitive=False),
            help="Whether 03/04/2026 is 3 April (dmy) or March 4 (mdy).",
        ),
    )
    for option in reversed(options):
        function = option(function)
    return function


def _as_options(values: dict[str, Any]) -> "ReadOptions":
    """Return the values of `_reading_options` in the form that the library takes."""
    from contextos_vault.sources.service import ReadOptions

    return ReadOptions(**values)


@command()
def list_sources(cli: Invocation) -> None:
    """List the sources, each with its state and the age of its export."""
    listed = cli.vault.sources().listed()
    cli.show(
        {"sources": [source.as_json() for source in listed]},
        [line for source in listed for line in source.lines]
        or ["No source is set up. Add an export with `vault sources add FILE`."],
    )


@command(writes=True)
@click.argument("location", metavar="PATH_OR_URL", type=typed_path, shell_complete=completion.files)
@click.option("--name", help="What to call it. Default: its kind, such as calendar.")
@_reading_options
def add(cli: Invocation, location: str, name: str | None, **options: Any) -> None:
    """Add an export, or a calendar's address, for the rituals to read.

    Give - to pipe the address in, which keeps it out of the shell's history.
    """
    if location == "-":
        location = cli.text([location]).strip()
    cli.show_edit(cli.vault.sources(dry_run=cli.dry_run).add(location, name, _as_options(options)))


@command(writes=True)
@click.argument("name")
def remove(cli: Invocation, name: str) -> None:
    """Stop reading a source. Its export stays where it is."""
    cli.show_edit(cli.vault.sources(dry_run=cli.dry_run).remove(name))


@command()
@click.argument("source", metavar="FILE_OR_NAME", type=typed_path, shell_complete=completion.files)
@click.option("--since", metavar="YYYY-MM-DD", help="The first day. Default: two weeks back.")
@click.option("--until", metavar="YYYY-MM-DD", help="The last day. Default: two weeks ahead.")
@click.option("--timezone", metavar="ZONE", help="Default: the vault's, else this computer's.")
@_reading_options
def read(
    cli: Invocation,
    source: str,
    since: str | None,
    until: str | None,
    timezone: str | None,
    **options: Any,
) -> None:
    """Show what an export holds for some days. A file needs no vault."""
    from contextos_vault.sources.service import DateRange, has_vault, read_without_vault

    window = DateRange(since, until, timezone)
    if has_vault(cli.folder):
        found = cli.vault.sources().read(source, window, _as_options(options))
    else:
        found = read_without_vault(source, window, _as_options(options), cli.today)
    cli.show(found.as_json(), found.lines)


sources = ListingGroup(
    "sources",
    {"add": add, "list": list_sources, "read": read, "remove": remove},
    help="List, add and read calendars, mail and other exports.",
)
