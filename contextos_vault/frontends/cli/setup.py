"""Define the commands that set a vault up: init, adopt, seed, connect, doctor and upgrade."""

import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.errors import InputError
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import DRY_RUN_NOTICE, Invocation, command, print_notice
from contextos_vault.frontends.cli.paths import typed_path
from contextos_vault.storage.quoting import command_line

if TYPE_CHECKING:
    from contextos_vault.api import Vault
    from contextos_vault.setup.adopt.proposal import AdoptAnswers
    from contextos_vault.setup.init import InitAnswers


_MAX_LISTED = 12
_NAME = click.option("--name", default="", help="Your name.")
_EMAILS = click.option(
    "--email",
    "emails",
    multiple=True,
    help="Your address, to find you in calendars. Repeat for each.",
)
_TIMEZONE = click.option(
    "--timezone",
    default="",
    metavar="ZONE",
    help="Such as Europe/Berlin. Default: this computer's.",
)
_YES = click.option("--yes", "-y", is_flag=True, help="Ask nothing; take the defaults.")


@command(writes=True)
@click.argument(
    "directory", required=False, metavar="[DIR]", type=typed_path, shell_complete=completion.folders
)
@click.option(
    "--domain",
    "domains",
    multiple=True,
    metavar="NAME",
    help="An area of your work. Repeat for each.",
)
@_NAME
@_EMAILS
@_TIMEZONE
@click.option(
    "--example", is_flag=True, help="Fill an empty folder with an invented company's vault."
)
@_YES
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
    from contextos_vault.setup.adopt.proposal import AdoptAnswers
    from contextos_vault.setup.init import InitAnswers

    folder = directory or cli.folder
    vault = cli.opened = Vault.at(folder, cli.today) if folder else _current_vault(cli)
    answers = InitAnswers(name, emails, timezone, domains)
    if _can_ask(cli) and not (yes or example or vault.is_set_up()):
        offer = "Your folder has notes. Adopt it, so that your own folders are used?"
        if vault.can_adopt() and click.confirm(offer, default=True, err=True):
            _adopt(cli, _ask_about_mapping(vault, AdoptAnswers(answers)), folder)
            return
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
        lines += ["", "Open that folder as a vault in Obsidian. Then try:"]
        lines += _next_steps(folder or str(vault.root))
    cli.show_written(written, {"created": created, "notes": written.result}, lines)


@command(writes=True)
@click.argument(
    "directory", required=False, metavar="[DIR]", type=typed_path, shell_complete=completion.folders
)
@click.option("--areas", metavar="FOLDER", help="Holds a note or a folder for each area.")
@click.option("--projects", metavar="FOLDER", help="Holds a note or a folder for each project.")
@click.option("--people", metavar="FOLDER", help="Holds a note for each person.")
@click.option("--meetings", metavar="FOLDER", help="Holds your meeting notes.")
@click.option("--daily", metavar="FOLDER", help="Holds your daily notes.")
@click.option("--weekly", metavar="FOLDER", help="Holds your weekly notes.")
@click.option("--tasks", metavar="NOTE", help="Your task list.")
@click.option("--inbox", metavar="NOTE", help="Where you jot things down, to sort later.")
@click.option(
    "--property",
    "properties",
    multiple=True,
    metavar="OURS=YOURS",
    help="Your name for a property, such as target=deadline. Repeat for each.",
)
@click.option(
    "--domain",
    "domains",
    multiple=True,
    metavar="NAME",
    help="Make this domain, and not one for every area. Repeat for each.",
)
@_NAME
@_EMAILS
@_TIMEZONE
@_YES
def adopt(
    cli: Invocation,
    directory: str | None,
    properties: tuple[str, ...],
    domains: tuple[str, ...],
    name: str,
    emails: tuple[str, ...],
    timezone: str,
    yes: bool,
    **places: str | None,
) -> None:
    """Start in the vault that you have, with your own folders.

    It shows what it found, and asks first. Each option corrects one finding; "none" removes it.
    No file of yours is changed or moved, and `vault undo` takes it all back.
    """
    from contextos_vault.api import Vault
    from contextos_vault.setup.adopt.proposal import AdoptAnswers
    from contextos_vault.setup.init import InitAnswers

    if directory:
        cli.opened = Vault.open(directory, cli.today)
    answers = AdoptAnswers(
        InitAnswers(name, emails, timezone, domains),
        {role: _or_none(path) for role, path in places.items() if path is not None},
        dict(map(_property_pair, properties)),
    )
    if not yes and not cli.dry_run:
        if not _can_ask(cli):
            print_notice("\n".join(cli.vault.propose_adoption(answers).lines))
            raise InputError("needs-yes", "If that is right, add --yes. Nothing was written.")
        answers = _ask_about_mapping(cli.vault, answers)
    _adopt(cli, answers, directory or cli.folder, show_mapping=yes or cli.dry_run)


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
    type=typed_path,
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
@click.option(
    "--take-new", is_flag=True, help="Replace what cannot be merged, and keep yours in x_archive."
)
def upgrade(cli: Invocation, take_new: bool) -> None:
    """Bring template and ritual files up to this version.

    Untouched files are replaced. Edited ones are merged, or left with the new text in x_archive.
    Personal files are never written. `vault undo` takes it back.
    """
    written = cli.vault.upgrade(take_new=take_new, dry_run=cli.dry_run)
    cli.show_written(written, written.result.as_json(), written.result.lines)


def _adopt(
    cli: Invocation, answers: "AdoptAnswers", folder: str | None, *, show_mapping: bool = False
) -> None:
    """Adopt the vault, and print what was added and what to try next."""
    written = cli.vault.adopt(answers, dry_run=cli.dry_run)
    result, created = written.result, written.change.paths
    lines = [*result.proposal.lines, ""] if show_mapping else []
    if result.contexts:
        lines += ["First contexts:", *(f"  {line}" for line in result.contexts), ""]
    if not cli.dry_run:
        lines.append(
            f"Added {len(created)} files, all in {result.proposal.system}/. "
            "None of yours changed, and `vault undo` takes it all back."
        )
        if result.contexts:
            lines.append('Earlier notes are not filed yet. Say "file my backlog" to Claude.')
        lines += ["Now try:", *_next_steps(folder or str(cli.vault.root))]
    cli.show_written(written, result.as_json() | {"created": created}, lines)


def _ask_about_mapping(vault: "Vault", answers: "AdoptAnswers") -> "AdoptAnswers":
    """Show the mapping and take corrections until the owner agrees, then ask who they are."""
    proposal = vault.propose_adoption(answers)
    while True:
        print_notice("\n".join(["", *proposal.lines, ""]))
        question = "Is that right? Type yes, no, or what to correct (such as people, or domains)"
        reply = click.prompt(question, default="yes", err=True).strip().lower()
        if reply in ("y", "yes"):
            return replace(answers, owner=_ask_for_missing(answers.owner, skip="domains"))
        if reply in ("n", "no"):
            raise click.Abort
        try:
            corrected = _ask_for_correction(answers, reply, list(proposal.found))
            proposal, answers = vault.propose_adoption(corrected), corrected
        except InputError as error:
            print_notice(error.message)


def _ask_for_correction(answers: "AdoptAnswers", topic: str, roles: list[str]) -> "AdoptAnswers":
    """Return the answers with one more correction, which the library has yet to check."""
    if topic in roles:
        path = click.prompt(f'The path of your {topic} in the vault, or "none"', err=True)
        return replace(answers, places={**answers.places, topic: _or_none(path)})
    if topic == "domains":
        reply = click.prompt("The lasting areas of your work, with commas", err=True)
        return replace(answers, owner=replace(answers.owner, domains=_comma_separated(reply)))
    if topic == "properties":
        ours, theirs = _property_pair(click.prompt("Such as target=deadline", err=True))
        return replace(answers, properties={**answers.properties, ours: theirs})
    raise InputError("bad-mapping", f"You can correct: {', '.join(roles)}, domains, properties.")


def _property_pair(text: str) -> tuple[str, str]:
    ours, equals, theirs = text.partition("=")
    if not equals:
        message = f'"{text}" needs our name and yours, as in target=deadline. Nothing was written.'
        raise InputError("bad-mapping", message)
    return ours.strip().lower(), _or_none(theirs)


def _or_none(text: str) -> str:
    return "" if text.strip().lower() == "none" else text.strip()


def _comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _can_ask(cli: Invocation) -> bool:
    return sys.stdin.isatty() and not cli.as_json


def _next_steps(folder: str) -> list[str]:
    return [f"  vault {step} --vault {command_line([folder])}" for step in ("status", "briefing")]


def _current_vault(cli: Invocation) -> "Vault":
    """Return the vault that `init` means when it is given no folder."""
    try:
        return cli.vault
    except InputError as error:
        if error.code != "no-vault":
            raise
        raise click.UsageError("Name the folder for the vault: vault init DIR") from None


def _ask_for_missing(answers: "InitAnswers", skip: str = "") -> "InitAnswers":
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
        while field != skip and not getattr(answers, field):
            reply = click.prompt(question, default=default, show_default=bool(default), err=True)
            value: Any = reply.strip()
            if field in ("emails", "domains"):
                value = _comma_separated(reply)
            try:
                answers = replace(answers, **{field: value}).check()
                break
            except InputError as error:
                print_notice(error.message)
    return answers
