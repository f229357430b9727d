"""Define the commands that set a vault up: init, seed, connect, doctor and upgrade."""

import shlex
import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.errors import InputError
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import DRY_RUN_NOTICE, Invocation, command, print_notice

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
    cli: Invocation,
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

    folder = directory or cli.folder
    vault = cli.opened = Vault.at(folder, cli.today) if folder else _current_vault(cli)
    answers = InitAnswers(name, emails, timezone, domains)
    if sys.stdin.isatty() and not (yes or example or cli.as_json or vault.is_set_up()):
        answers = _ask_for_missing(answers)
    written = vault.init(answers, example=example, dry_run=cli.dry_run)
    edited = {file.path for file in written.change.files if file.before is not None}
    created = [path for path in written.change.paths if path not in edited]
    lines = list(written.result)
    if not written.change:
        lines.append(f"{vault.root} lacks nothing.")
    elif not cli.dry_run:
        lines.append(f"Added {len(created)} files to {vault.root}.")
        if len(created) <= _MAX_LISTED:
            lines += [f"  {path}" for path in created]
        quoted = shlex.quote(folder or str(vault.root))
        lines += ["", "Open that folder as a vault in Obsidian. Then try:"]
        lines += [f"  vault {step} --vault {quoted}" for step in ("status", "briefing")]
    cli.show_written(written, {"created": created, "notes": written.result}, lines)


@command(writes=True)
def seed(cli: Invocation) -> None:
    """Draft first contexts and people from your sources, marked [confirm]."""
    written = cli.vault.seed(dry_run=cli.dry_run)
    result = written.result
    lines = [
        f"Contexts drafted: {', '.join(result.contexts) or 'none'}.",
        f"People added: {', '.join(result.people) or 'none'}.",
        *result.notes,
    ]
    if written.change.paths:
        lines.append("`vault confirm` lists each new line, to accept or reject.")
    cli.show_written(written, asdict(result), lines)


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
    cli: Invocation, client: str, remove: bool, read_only: bool, name: str, project: str | None
) -> None:
    """Connect the vault to Claude Desktop, Claude Code, Cursor or Codex.

    CLIENT is claude-desktop, claude-code, cursor or codex. The rest of its config is kept,
    and a backup is made.
    """
    if remove and cli.folder:  # the vault may be gone
        from contextos_vault.api import Vault

        cli.opened = Vault.at(cli.folder, cli.today)
    setup = cli.vault.setup(dry_run=cli.dry_run)
    if remove:
        report = setup.disconnect(client, name=name, project=project)
    else:
        report = setup.connect(client, name=name, project=project, read_only=read_only)
    cli.show(report.as_json(), report.lines)
    if cli.dry_run:
        print_notice(DRY_RUN_NOTICE)


@command()
def doctor(cli: Invocation) -> int:
    """Check the vault, its sources and its connections.

    Each fault comes with the way to fix it. Nothing is changed.
    """
    report = cli.vault.setup().doctor()
    cli.show(report.as_json(), report.lines)
    return 0 if report.passed else 1


@command(writes=True)
def upgrade(cli: Invocation) -> None:
    """Bring template and ritual files up to this version.

    Untouched files are replaced. Edited ones are merged, or left with the new text in x_archive.
    Personal files are never written. `vault undo` takes it back.
    """
    written = cli.vault.upgrade(dry_run=cli.dry_run)
    cli.show_written(written, written.result.as_json(), written.result.lines)


def _current_vault(cli: Invocation) -> "Vault":
    """Return the vault that `init` means when it is given no folder."""
    try:
        return cli.vault
    except InputError as error:
        if error.code != "no-vault":
            raise
        raise click.UsageError("Name the folder for the vault: vault init DIR") from None


def _ask_for_missing(answers: "InitAnswers") -> "InitAnswers":
    """Ask for what the flags left open, and ask again after an answer that is not valid."""
    from contextos_vault.setup.init import local_timezone

    answers.check()
    questions = {
        "name": ("Your name", ""),
        "emails": ("Your email address, to find you in calendars (optional)", ""),
        "timezone": ("Your time zone", local_timezone()),
        "domains": ("The lasting areas of your work, with commas (such as hiring, sales)", ""),
    }
    for field, (question, default) in questions.items():
        while not getattr(answers, field):
            reply = click.prompt(question, default=default, show_default=bool(default), err=True)
            value: Any = reply.strip()
            if field in ("emails", "domains"):
                value = [part.strip() for part in reply.split(",") if part.strip()]
            try:
                answers = replace(answers, **{field: value}).check()
                break
            except InputError as error:
                print_notice(error.message)
    return answers
