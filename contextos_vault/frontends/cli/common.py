"""Give the commands what they share: options, input, output and the one error handler."""

import json
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import IO, TYPE_CHECKING, Any

import click

from contextos_vault.errors import NOTHING_WRITTEN, InputError, VaultError, as_vault_error
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.paths import typed_path

if TYPE_CHECKING:
    from contextos_vault.api import Vault
    from contextos_vault.editing.service import Edits
    from contextos_vault.editing.workspace import WriteResult
    from contextos_vault.rituals.filing.service import FilingService
    from contextos_vault.rituals.service import RitualService


DRY_RUN_NOTICE = "Dry run: nothing was written."
BUDGET_OPTION = click.option(
    "--budget",
    type=int,
    metavar="N",
    help="The most tokens to print. Default: the `budget` setting, 4000.",
)

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_OPTION = re.compile(r"--?[A-Za-z][\w-]*(?:=.*)?", re.S)
_MAX_INPUT = 5_000_000  # bytes; more than the library takes anywhere


class ListingGroup(click.Group):
    """Runs its `list` command when no sub-command is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Put "list" before arguments that name no sub-command."""
        if ctx.resilient_parsing:  # Tab was pressed, and must offer the sub-commands
            return super().parse_args(ctx, args)
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


class TextCommand(click.Command):
    """Lets text begin with a dash ("-5%", "- item") without being taken for an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Hide such a dash from the parser behind a space, which the library trims."""
        return super().parse_args(ctx, [f" {arg}" if _is_dashed_text(arg) else arg for arg in args])


@dataclass
class Invocation:
    """Holds the common options of one command, opens its vault on first use, and prints for it."""

    folder: str | None
    as_json: bool
    today: str | None
    dry_run: bool
    opened: "Vault | None" = None

    @property
    def vault(self) -> "Vault":
        """Return the vault, and import the library if this is its first use."""
        from contextos_vault.api import Vault

        self.opened = self.opened or Vault.open(self.folder, self.today)
        return self.opened

    @property
    def edits(self) -> "Edits":
        return self.vault.edits(dry_run=self.dry_run)

    @property
    def filing(self) -> "FilingService":
        return self.vault.filing(dry_run=self.dry_run)

    def rituals(self, by: str = "assistant") -> "RitualService":
        """Return the ritual service for whoever answers: "assistant", "model" or "person"."""
        return self.vault.rituals(by, dry_run=self.dry_run)

    def text(self, words: Sequence[str]) -> str:
        """Return the words given, or standard input for `-`, as text that will be written."""
        return read_text(sys.stdin.buffer) if list(words) == ["-"] else " ".join(words)

    def query(self, words: Sequence[str]) -> str:
        """Return the words given, or standard input for `-`, as text to search by.

        Bytes that are not UTF-8 do no harm there, and a pasted log may well have some.
        """
        from contextos_vault.storage.encoding import decode_input

        if list(words) == ["-"]:
            return decode_input(_read_limited(sys.stdin.buffer))
        return " ".join(words)

    def show(self, data: dict[str, Any], lines: Sequence[str]) -> None:
        """Print a result: `data` with --json, and otherwise `lines`."""
        if self.as_json:
            click.echo(json.dumps(data, ensure_ascii=False, indent=2))
        elif lines:
            click.echo(printable("\n".join(lines)))

    def show_written(
        self, written: "WriteResult[Any]", data: dict[str, Any], lines: Sequence[str]
    ) -> None:
        """Print a result as `show` does, with the changed paths and in a dry run the diff."""
        data = data | {"changed": written.change.paths}
        if not self.dry_run:
            self.show(data, lines)
            return
        diff = self.vault.diff(written.change)
        before_diff = [*lines, ""] if lines else []
        self.show(data | {"dry_run": True, "diff": diff}, [*before_diff, diff.rstrip("\n")])
        print_notice(DRY_RUN_NOTICE)

    def show_edit(self, written: "WriteResult[str]") -> None:
        """Print an edit's message. A dry run prints its diff instead, since nothing was done."""
        lines = [] if self.dry_run and written.change else [written.result]
        self.show_written(written, {"message": written.result}, lines)


def command(
    *, writes: bool = False, takes_text: bool = False
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Return a decorator that makes a command, with the common options and the error handler.

    The function takes an `Invocation` first, and may return an exit status. A command that `writes`
    gets --dry-run. The arguments of one that `takes_text` may begin with a dash.
    """

    def decorate(function: Callable[..., int | None]) -> click.Command:
        @wraps(function)
        def run(
            folder: str | None, as_json: bool, today: str | None, dry_run: bool = False, **rest: Any
        ) -> None:
            cli = Invocation(folder, as_json, today, dry_run)
            status = _run_reporting_errors(cli, lambda: function(cli, **rest))
            raise click.exceptions.Exit(status or 0)

        new_command = click.command(cls=TextCommand if takes_text else click.Command)(run)
        new_command.params += [
            click.Option(
                ["--vault", "folder"],
                metavar="DIR",
                help="The vault. Default: $CONTEXTOS_VAULT, else the one you are in.",
                type=typed_path,
                shell_complete=completion.folders,
            ),
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON, for scripts."),
            click.Option(["--today"], metavar="YYYY-MM-DD", help="Act as if it were this day."),
        ]
        if writes:
            new_command.params.append(
                click.Option(["--dry-run"], is_flag=True, help="Show the diff; write nothing.")
            )
        return new_command

    return decorate


def read_text(stream: IO[bytes]) -> str:
    """Return a stream's text. Raise unless it is UTF-8 or has a byte-order mark."""
    from contextos_vault.storage.encoding import UnreadableError, decode

    try:
        return decode(_read_limited(stream)).text
    except UnreadableError as error:
        message = f"The input cannot be read: {error}. {NOTHING_WRITTEN}"
        raise InputError("text-garbled", message) from None


def print_notice(message: str) -> None:
    """Print to standard error, so that a script reading the result does not get the message."""
    click.echo(printable(message), err=True)


def printable(text: str) -> str:
    """Return the text without control characters, which a terminal would take for commands."""
    return _CONTROL.sub("\ufffd", text)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each row, with the columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


@contextmanager
def interrupted_by(*signals: signal.Signals) -> Iterator[None]:
    """Make those signals raise `KeyboardInterrupt` inside the block, so that clean-up code runs."""
    previous = {number: signal.signal(number, signal.default_int_handler) for number in signals}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _run_reporting_errors(cli: Invocation, call: Callable[[], int | None]) -> int | None:
    """Return the exit status of `call`. Print its error, if any, and then the vault's notices."""
    try:
        return call()
    except (click.ClickException, click.Abort, BrokenPipeError):
        raise
    except Exception as caught:
        if os.environ.get("CONTEXTOS_DEBUG") and not isinstance(caught, VaultError):
            raise
        error = as_vault_error(caught)
        print_notice(f"error[{error.code}]: {error}")
        cli.show({"error": {"code": error.code, "message": error.message}}, [])
        return error.exit_status
    finally:
        if cli.opened:
            for notice in cli.opened.notices:
                print_notice(notice)


def _is_dashed_text(argument: str) -> bool:
    """Return whether an argument begins with a dash but has not the form of an option."""
    return (
        argument.startswith("-") and argument not in ("-", "--") and not _OPTION.fullmatch(argument)
    )


def _read_limited(stream: IO[bytes]) -> bytes:
    data = stream.read(_MAX_INPUT + 1)
    if len(data) > _MAX_INPUT:
        message = f"The input is over {_MAX_INPUT:,} bytes. Give less of it. {NOTHING_WRITTEN}"
        raise InputError("text-too-long", message)
    return data
