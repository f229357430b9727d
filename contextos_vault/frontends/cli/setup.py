"""The command that makes a vault."""

import shlex
import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.errors import InputError
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command, say

if TYPE_CHECKING:
    from contextos_vault.api import Vault
    from contextos_vault.setup.init import InitAnswers

_MAX_LISTED = 12


@command(writes=True)
@click.argument("directory", required=False, metavar="[DIR]", shell_complete=completion.folders)
@click.option(
    "--domain",
    "domains",
    multiple=True,
    metavar="NAME",
    help="An area of your work. Repeat for each.",
)
@click.option("--name", default="", help="Your name.")
@click.option(
    "--email",
    "emails",
    multiple=True,
    help="Your address, to find you in calendars. Repeat for each.",
)
@click.option(
    "--timezone",
    default="",
    metavar="ZONE",
    help="Such as Europe/Berlin. Default: this computer's.",
)
@click.option(
    "--example", is_flag=True, help="Fill an empty folder with an invented company's vault."
)
@click.option("--yes", "-y", is_flag=True, help="Ask nothing; take the defaults.")
def init(
    shell: Shell,
    directory: str | None,
    domains: tuple[str, ...],
    name: str,
    emails: tuple[str, ...],
    timezone: str,
    example: bool,
    yes: bool,
) -> None:
    """Make a vault, or add what an existing one lacks.

    Nothing that exists is overwritten.
    """
    from contextos_vault.api import Vault
    from contextos_vault.setup.init import InitAnswers

    folder = directory or shell.folder
    vault = shell.opened = Vault.at(folder, shell.today) if folder else _current(shell)
    answers = InitAnswers(name, emails, timezone, domains)
    if sys.stdin.isatty() and not (yes or example or shell.as_json or vault.is_set_up()):
        answers = _ask(answers)
    written = vault.init(answers, example=example, dry_run=shell.dry_run)
    created = written.change.paths
    lines = list(written.result)
    if not written.change:
        lines.append(f"{vault.root} lacks nothing.")
    elif not shell.dry_run:
        place = shlex.quote(folder or str(vault.root))
        lines += [f"Added {len(created)} files to {vault.root}."]
        lines += [f"  {path}" for path in created] if len(created) <= _MAX_LISTED else []
        lines += ["", "Open that folder as a vault in Obsidian. Then try:"]
        lines += [f"  vault {step} --vault {place}" for step in ("status", "briefing")]
    shell.show_written(written, {"created": created, "notes": written.result}, lines)


def _current(shell: Shell) -> "Vault":
    try:
        return shell.vault
    except InputError as error:
        if error.code != "no-vault":
            raise
        raise click.UsageError("Name the folder for the vault: vault init DIR") from None


def _ask(given: "InitAnswers") -> "InitAnswers":
    """Ask only what the flags left open, and ask again after an answer that will not do."""
    from contextos_vault.setup.init import local_timezone

    given.check()
    questions = {
        "name": ("Your name", ""),
        "emails": ("Your email address, to find you in calendars (optional)", ""),
        "timezone": ("Your time zone", local_timezone()),
        "domains": ("The lasting areas of your work, with commas (such as hiring, sales)", ""),
    }
    for key, (question, default) in questions.items():
        while not getattr(given, key):
            reply = click.prompt(question, default=default, show_default=bool(default), err=True)
            parts = [part.strip() for part in reply.split(",") if part.strip()]
            value: Any = parts if key in ("emails", "domains") else reply.strip()
            try:
                given = replace(given, **{key: value}).check()
                break
            except InputError as error:
                say(error.message)
    return given


@command(writes=True)
def seed(shell: Shell) -> None:
    """Draft first contexts and people from your sources, marked [confirm]."""
    written = shell.vault.seed(dry_run=shell.dry_run)
    result = written.result
    lines = [
        f"Contexts drafted: {', '.join(result.contexts) or 'none'}.",
        f"People added: {', '.join(result.people) or 'none'}.",
        *result.notes,
        *["`vault confirm` lists each new line, to accept or reject."] * bool(written.change.paths),
    ]
    shell.show_written(written, asdict(result), lines)
