"""Define the `code` commands: a repository's context, its commands and changes to it."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import IO, TYPE_CHECKING, Any

import click

from contextos_vault.errors import InputError, VaultError
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import (
    BUDGET_OPTION,
    Invocation,
    command,
    interrupted_by,
    print_notice,
    read_text,
)
from contextos_vault.frontends.cli.paths import TypedFile, typed_path
from contextos_vault.frontends.cli.search import print_trace, show_context

if TYPE_CHECKING:
    from contextos_vault.code.result import CommandResult
    from contextos_vault.code.service import RepoService


_FILE_OPTION = click.option(
    "--file",
    metavar="PATH",
    type=typed_path,
    shell_complete=completion.files,
    help="The file that the task is in.",
)
_TIMEOUT_OPTION = click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    metavar="SECONDS",
    help="When to end the command. Default: the link's `timeout`, 600.",
)


@click.group()
def code() -> None:
    """Load, run and change a project's repository, within a budget."""


def _repo_command(
    *, writes: bool = False, takes_text: bool = False
) -> Callable[[Callable[..., "CommandResult | int"]], click.Command]:
    """Return a decorator that adds a command to `code`, with --repo and --project.

    The function takes the repository's `RepoService` after the `Invocation`. It returns a result
    to print, or an exit status if it has printed for itself.
    """

    def decorate(function: Callable[..., "CommandResult | int"]) -> click.Command:
        @wraps(function)
        def run(cli: Invocation, repo: str | None, project: str | None, **rest: Any) -> int:
            service = _open_repo(cli, repo, project)
            for notice in service.notices:
                print_notice(notice)
            # A child's process group must be ended too, and that takes an exception.
            with interrupted_by(*_termination_signals()):
                result = function(cli, service, **rest)
            if isinstance(result, int):
                return result
            cli.show(result.as_json(), [result.text])
            return 1 if result.has_failed else 0

        new_command = command(writes=writes, takes_text=takes_text)(run)
        new_command.params += [
            click.Option(
                ["--repo"],
                metavar="DIR",
                type=typed_path,
                shell_complete=completion.folders,
                help="The repository. Default: the one you are in, else the only linked one.",
            ),
            click.Option(
                ["--project"],
                metavar="NAME",
                shell_complete=completion.projects,
                help="The project, whose linked repository is meant.",
            ),
        ]
        code.add_command(new_command, function.__name__.rstrip("_").replace("_", "-"))
        return new_command

    return decorate


def _termination_signals() -> list[signal.Signals]:
    """Return SIGTERM and SIGHUP, but not one that the system lacks or `nohup` has ignored."""
    available = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    return [number for number in available if signal.getsignal(number) != signal.SIG_IGN]


def _open_repo(cli: Invocation, repo: str | None, project: str | None) -> "RepoService":
    """Return the repository's service. It works without a vault, unless one was asked for."""
    from contextos_vault.api import Vault

    try:
        vault = cli.vault
    except VaultError as error:
        if error.code != "no-vault" or cli.folder or os.environ.get("CONTEXTOS_VAULT"):
            raise
        return Vault.code_alone(repo, project)
    return vault.code(repo, project)


@_repo_command(takes_text=True)
@click.argument("task", nargs=-1, required=True)
@_FILE_OPTION
@click.option("--lines", metavar="FIRST-LAST", help="The lines of that file that come first.")
@BUDGET_OPTION
@click.option(
    "--share",
    "shares",
    multiple=True,
    metavar="NAME=PART",
    help="A category's part of the budget, as in `file=0.5`. Repeatable.",
)
@click.option(
    "--depth",
    type=int,
    metavar="N",
    help="How many imports away still count as near. Default: the link's `depth`, 2.",
)
@click.option("--explain", is_flag=True, help="Say why each symbol is in or out.")
@click.option(
    "--pipe",
    metavar="COMMAND",
    help="Give the context and the task to this program, such as `claude`.",
)
@click.option(
    "--ask", is_flag=True, help="Send the context and the task to the model in your own config."
)
def context(
    cli: Invocation,
    service: "RepoService",
    task: Sequence[str],
    file: str | None,
    lines: str | None,
    budget: int | None,
    shares: Sequence[str],
    depth: int | None,
    explain: bool,
    pipe: str | None,
    ask: bool,
) -> int:
    """Print the code that a task needs, within a token budget.

    With `-` the task, such as a traceback, is read from standard input.
    Without `--budget`, it stops where the good matches end.
    """
    service.override(depth, dict(map(_parse_share, shares)))
    if pipe is None and not ask:
        show_context(cli, service.context(cli.query(task), file, budget, lines=lines), explain)
        return 0
    if pipe is not None and (ask or cli.as_json):
        raise click.UsageError("--pipe goes with neither --ask nor --json.")
    result, prompt = service.prompt(cli.query(task), file, budget, lines=lines, is_for_model=ask)
    print_trace(result, explain)
    if pipe is not None:
        return 0 if service.pipe(pipe, prompt) == 0 else 1
    answer = service.ask(prompt)
    cli.show(result.as_json(explain=explain) | {"answer": answer}, [answer])
    return 0


def _parse_share(typed: str) -> tuple[str, float]:
    name, _, part = typed.partition("=")
    try:
        return name.strip(), float(part)
    except ValueError:
        message = f'"{typed}" is no share. Give one such as file=0.5.'
        raise InputError("bad-option", message) from None


@_repo_command(takes_text=True)
@click.argument("task", nargs=-1, required=True)
@_FILE_OPTION
@click.option(
    "--limit", type=click.IntRange(1, 200), default=10, metavar="N", help="How many. Default: 10."
)
def explore(
    cli: Invocation, service: "RepoService", task: Sequence[str], file: str | None, limit: int
) -> "CommandResult":
    """List numbered places to look for a task."""
    return service.explore(cli.query(task), file, limit)


@_repo_command()
@click.argument("symbol")
@BUDGET_OPTION
def show(
    cli: Invocation, service: "RepoService", symbol: str, budget: int | None
) -> "CommandResult":
    """Print one symbol.

    SYMBOL is as in `Cart.total`, `cart.py:total`, `cart.py:10-40` or `cart.py`, or a number from
    the last `explore`.
    """
    return service.show(symbol, budget)


@_repo_command()
def map_(cli: Invocation, service: "RepoService") -> "CommandResult":
    """List the modules and what each imports."""
    return service.map()


@_repo_command()
def clear_cache(cli: Invocation, service: "RepoService") -> "CommandResult":
    """Forget the parsed symbols. Undo records and logs stay."""
    return service.clear_cache()


@command()
def model(cli: Invocation) -> None:
    """Say which model `context --ask` would send to. Nothing is sent."""
    from contextos_vault.config import load_config
    from contextos_vault.storage.user_dirs import config_path

    chosen = load_config().model
    label, server = (chosen.label, chosen.server) if chosen else (None, None)
    text = f"The model is {label}." if label else "No model is set up."
    text += f" You choose it under `model:` in {config_path()}."
    cli.show({"text": text, "model": label, "server": server}, [text])


code.add_command(model)


@_repo_command()
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@_TIMEOUT_OPTION
@click.option(
    "--model", is_flag=True, help="Have your model digest a long log that no reader knows."
)
def run(
    cli: Invocation,
    service: "RepoService",
    words: Sequence[str],
    timeout: float | None,
    model: bool,
) -> "CommandResult":
    """Run a command, keep its log, and print a receipt of at most 400 tokens.

    It runs in the repository, with no shell. One word may name a command of the link.
    """
    return service.run(words, timeout, with_model=model)


@_repo_command()
@click.argument("run_id", metavar="ID")
@click.option(
    "--from", "first", type=int, metavar="LINE", help="Start at this line. Default: show the end."
)
@click.option(
    "--find", default="", metavar="TEXT", help="Only the lines around each that has this."
)
@click.option("--budget", type=int, metavar="N", help="The most tokens to print. Default: 1500.")
def log(
    cli: Invocation,
    service: "RepoService",
    run_id: str,
    first: int | None,
    find: str,
    budget: int | None,
) -> "CommandResult":
    """Read more of a run's log."""
    return service.log(run_id, first, find, budget)


@_repo_command(writes=True)
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--with",
    "files",
    type=TypedFile("rb"),
    multiple=True,
    metavar="FILE",
    help="The new text, once for each TARGET. Default: standard input.",
)
@click.option("--verify", default="", metavar="COMMAND", help="Run this afterwards.")
@click.option("--restore", is_flag=True, help="Take the change back if that command fails.")
@click.option(
    "--expect", default="", metavar="VERSION", help="Refuse unless the file is as `show` gave it."
)
@click.option("--new", is_flag=True, help="TARGET is a file to make.")
@click.option("--delete", is_flag=True, help="Replace TARGET with nothing.")
@_TIMEOUT_OPTION
def change(
    cli: Invocation,
    service: "RepoService",
    targets: Sequence[str],
    files: Sequence[IO[bytes]],
    verify: str,
    restore: bool,
    expect: str,
    new: bool,
    delete: bool,
    timeout: float | None,
) -> "CommandResult":
    """Replace symbols or ranges, all or none, and verify that.

    TARGET is as in `Cart.total`, `cart.py:total` or `cart.py:10-40`.
    """
    if delete and (files or new):
        raise click.UsageError("--delete goes with neither --with nor --new.")
    if not (delete or files) and sys.stdin.isatty():
        print_notice("Type the new text, then Ctrl-D.")
    if delete:
        texts = ["" for _ in targets]
    else:
        texts = [read_text(file) for file in files or [sys.stdin.buffer]]
    if len(texts) != len(targets):
        raise click.UsageError("Give one --with for each TARGET.")
    if not (delete or new or all(text.strip() for text in texts)):
        raise click.UsageError("The new text is empty. To remove TARGET, give --delete.")
    edits = [
        {"target": target, "text": text, "version": expect, "is_new": new}
        for target, text in zip(targets, texts, strict=True)
    ]
    return service.change(edits, verify, timeout, restore=restore, dry_run=cli.dry_run)


@_repo_command()
@click.argument("number", metavar="[ID]", type=int, required=False)
def undo(cli: Invocation, service: "RepoService", number: int | None) -> "CommandResult":
    """Take back the latest `code change`, or the one with that number."""
    return service.undo(number)


@_repo_command(writes=True, takes_text=True)
@click.argument("summary", nargs=-1, required=True)
@click.option(
    "--next", "next_step", default="", metavar="TEXT", help="The next step, for the resume note."
)
def ship(
    cli: Invocation, service: "RepoService", summary: Sequence[str], next_step: str
) -> "CommandResult":
    """Record what changed and how it was verified, in the project's log."""
    return service.ship(cli.text(summary), next_step, dry_run=cli.dry_run)
