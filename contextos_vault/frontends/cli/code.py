"""The `code` group: a repository's context, commands and changes."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import IO, TYPE_CHECKING, Any

import click

from contextos_vault.errors import VaultError
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command, read_text, say
from contextos_vault.frontends.cli.searching import show_context

if TYPE_CHECKING:
    from contextos_vault.code.result import CommandResult
    from contextos_vault.code.service import RepoService

_FILE = click.option(
    "--file", metavar="PATH", shell_complete=completion.files, help="The file that the task is in."
)
_BUDGET = click.option(
    "--budget",
    type=int,
    metavar="N",
    help="The most tokens to print. Default: the `budget` setting, 4000.",
)
_TIMEOUT = click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    metavar="SECONDS",
    help="When to end the command. Default: the link's `timeout`, 600.",
)


@click.group()
def code() -> None:
    """Load, run and change a project's repository, within a budget."""


def _in_repo(
    *, writes: bool = False, takes_text: bool = False
) -> Callable[[Callable[..., "CommandResult | int"]], click.Command]:
    """Add a command whose function also takes the repository's `RepoService`."""

    def decorate(function: Callable[..., "CommandResult | int"]) -> click.Command:
        @wraps(function)
        def run(shell: Shell, repo: str | None, project: str | None, **rest: Any) -> int:
            workshop = _workshop(shell, repo, project)
            for notice in workshop.notices:
                say(notice)
            # The command's own process group must be ended too, and that takes an exception.
            earlier = {one: signal.signal(one, signal.default_int_handler) for one in _endings()}
            try:
                said = function(shell, workshop, **rest)
            finally:
                for ending, handler in earlier.items():
                    signal.signal(ending, handler)
            if isinstance(said, int):
                return said
            shell.show(said.as_json(), [said.text])
            return int(said.has_failed)

        made = command(writes=writes, takes_text=takes_text)(run)
        made.params += [
            click.Option(
                ["--repo"],
                metavar="DIR",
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
        code.add_command(made, function.__name__.rstrip("_"))
        return made

    return decorate


def _endings() -> list[signal.Signals]:
    """Not one that is ignored, as under `nohup`."""
    known = (one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP"))
    return [one for one in known if signal.getsignal(one) != signal.SIG_IGN]


def _workshop(shell: Shell, repo: str | None, project: str | None) -> "RepoService":
    from contextos_vault.api import Vault

    try:
        vault = shell.vault
    except VaultError as error:
        if error.code != "no-vault" or shell.folder or os.environ.get("CONTEXTOS_VAULT"):
            raise
        return Vault.code_alone(repo, project)
    return vault.code(repo, project)


@_in_repo(takes_text=True)
@click.argument("task", nargs=-1, required=True)
@_FILE
@_BUDGET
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
    shell: Shell,
    workshop: "RepoService",
    task: Sequence[str],
    file: str | None,
    budget: int | None,
    explain: bool,
    pipe: str | None,
    ask: bool,
) -> int:
    """Print the code that a task needs, within a token budget.

    With `-` the task, such as a traceback, is read from standard input.
    """
    if pipe is None and not ask:
        show_context(shell, workshop.context(shell.query(task), file, budget), explain)
        return 0
    if pipe is not None and (ask or shell.as_json):
        raise click.UsageError("--pipe goes with neither --ask nor --json.")
    result, prompt = workshop.prompt(shell.query(task), file, budget, is_for_model=ask)
    show_context(shell, result, explain, with_text=False)
    if pipe is not None:
        return int(workshop.pipe(pipe, prompt) != 0)
    answer = workshop.ask(prompt)
    shell.show(result.as_json(explain=explain) | {"answer": answer}, [answer])
    return 0


@_in_repo(takes_text=True)
@click.argument("task", nargs=-1, required=True)
@_FILE
@click.option(
    "--limit", type=click.IntRange(1, 200), default=10, metavar="N", help="How many. Default: 10."
)
def explore(
    shell: Shell, workshop: "RepoService", task: Sequence[str], file: str | None, limit: int
) -> "CommandResult":
    """List numbered places to look for a task."""
    return workshop.explore(shell.query(task), file, limit)


@_in_repo()
@click.argument("symbol")
@_BUDGET
def show(shell: Shell, workshop: "RepoService", symbol: str, budget: int | None) -> "CommandResult":
    """Print one symbol.

    SYMBOL is as in `Cart.total`, `cart.py:total`, `cart.py:10-40` or `cart.py`, or a number from
    the last `explore`.
    """
    return workshop.show(symbol, budget)


@_in_repo()
def map_(shell: Shell, workshop: "RepoService") -> "CommandResult":
    """List the modules and what each imports."""
    return workshop.map()


@_in_repo()
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@_TIMEOUT
@click.option(
    "--model", is_flag=True, help="Have your model digest a long log that no reader knows."
)
def run(
    shell: Shell, workshop: "RepoService", words: Sequence[str], timeout: float | None, model: bool
) -> "CommandResult":
    """Run a command, keep its log, and print a receipt of at most 400 tokens.

    It runs in the repository, with no shell. One word may name a command of the link.
    """
    return workshop.run(words, timeout, with_model=model)


@_in_repo()
@click.argument("run_id", metavar="ID")
@click.option(
    "--from", "first", type=int, metavar="LINE", help="Start at this line. Default: show the end."
)
@click.option(
    "--find", default="", metavar="TEXT", help="Only the lines around each that has this."
)
@click.option("--budget", type=int, metavar="N", help="The most tokens to print. Default: 1500.")
def log(
    shell: Shell,
    workshop: "RepoService",
    run_id: str,
    first: int | None,
    find: str,
    budget: int | None,
) -> "CommandResult":
    """Read more of a run's log."""
    return workshop.log(run_id, first, find, budget)


@_in_repo(writes=True)
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "--with",
    "files",
    type=click.File("rb"),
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
@_TIMEOUT
def change(
    shell: Shell,
    workshop: "RepoService",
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
        say("Type the new text, then Ctrl-D.")
    texts = (
        [""] * len(targets) if delete else [read_text(file) for file in files or [sys.stdin.buffer]]
    )
    if len(texts) != len(targets):
        raise click.UsageError("Give one --with for each TARGET.")
    if not (delete or new or all(text.strip() for text in texts)):
        raise click.UsageError("The new text is empty. To remove TARGET, give --delete.")
    edits = [
        {"target": t, "text": text, "version": expect, "is_new": new}
        for t, text in zip(targets, texts, strict=True)
    ]
    return workshop.change(edits, verify, timeout, restore=restore, dry_run=shell.dry_run)


@_in_repo()
@click.argument("number", metavar="[ID]", type=int, required=False)
def undo(shell: Shell, workshop: "RepoService", number: int | None) -> "CommandResult":
    """Take back the latest `code change`, or the one with that number."""
    return workshop.undo(number)


@_in_repo(writes=True, takes_text=True)
@click.argument("summary", nargs=-1, required=True)
@click.option(
    "--next", "next_step", default="", metavar="TEXT", help="The next step, for the resume note."
)
def ship(
    shell: Shell, workshop: "RepoService", summary: Sequence[str], next_step: str
) -> "CommandResult":
    """Record what changed and how it was verified, in the project's log."""
    return workshop.ship(shell.text(summary), next_step, dry_run=shell.dry_run)
