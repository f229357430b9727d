"""What the commands share: their options, their output, and the one error handler."""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import IO, TYPE_CHECKING, Any

import click

from contextos_vault.errors import NOTHING_WRITTEN, InputError, VaultError, explained
from contextos_vault.frontends.cli import completion

if TYPE_CHECKING:
    from contextos_vault.api import Vault
    from contextos_vault.editing.service import Edits
    from contextos_vault.editing.workspace import WriteResult
    from contextos_vault.rituals.filing.service import FilingService
    from contextos_vault.rituals.service import RitualService

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_OPTION = re.compile(r"--?[A-Za-z][\w-]*(?:=.*)?", re.S)
_MAX_INPUT = 5_000_000  # bytes; more than the library takes anywhere


class ListingGroup(click.Group):
    """A group that lists when no sub-command is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # Tab was pressed, and must offer the sub-commands
            return super().parse_args(ctx, args)
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


class TextCommand(click.Command):
    """Text may begin with a dash ("-5%", "- item") without being taken for an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A leading space hides the dash from the parser, and the library trims it.
        is_text = [
            arg[:1] == "-" and arg not in ("-", "--") and not _OPTION.fullmatch(arg) for arg in args
        ]
        return super().parse_args(
            ctx, [" " * text + arg for arg, text in zip(args, is_text, strict=True)]
        )


@dataclass
class Shell:
    """The common options of one invocation."""

    folder: str | None
    as_json: bool
    today: str | None
    dry_run: bool
    opened: "Vault | None" = None

    @property
    def vault(self) -> "Vault":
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

    def show_said(self, written: "WriteResult[str]") -> None:
        self.show_written(
            written,
            {"message": written.result},
            [] if self.dry_run and written.change else [written.result],
        )

    def show(self, data: dict[str, Any], lines: Sequence[str]) -> None:
        if self.as_json:
            click.echo(json.dumps(data, ensure_ascii=False, indent=2))
        elif lines:
            click.echo(tame("\n".join(lines)))

    def show_written(
        self, written: "WriteResult[Any]", data: dict[str, Any], lines: Sequence[str]
    ) -> None:
        change = written.change
        if self.dry_run:
            diff = self.vault.diff(change)
            self.show(
                {**data, "changed": change.paths, "dry_run": True, "diff": diff},
                [*lines, *[""] * bool(lines), diff.rstrip("\n")],
            )
            say("Dry run: nothing was written.")
        else:
            self.show({**data, "changed": change.paths}, lines)


def read_text(stream: IO[bytes]) -> str:
    """Return a stream's text. Raise unless it is UTF-8 or has a byte-order mark."""
    from contextos_vault.storage.encoding import UnreadableError, decode

    try:
        return decode(_read_limited(stream)).text
    except UnreadableError as error:
        message = f"The input cannot be read: {error}. {NOTHING_WRITTEN}"
        raise InputError("text-garbled", message) from None


def _read_limited(stream: IO[bytes]) -> bytes:
    data = stream.read(_MAX_INPUT + 1)
    if len(data) > _MAX_INPUT:
        message = f"The input is over {_MAX_INPUT:,} bytes. Give less of it. {NOTHING_WRITTEN}"
        raise InputError("text-too-long", message)
    return data


def say(message: str) -> None:
    click.echo(message, err=True)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def tame(text: str) -> str:
    """Note text for a terminal, where a control character would be a command."""
    return _CONTROL.sub("\ufffd", text)


def command(
    *, writes: bool = False, takes_text: bool = False
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Make a command of a function that takes a `Shell` and may return an exit status."""

    def decorate(function: Callable[..., int | None]) -> click.Command:
        @wraps(function)
        def run(
            folder: str | None, as_json: bool, today: str | None, dry_run: bool = False, **rest: Any
        ) -> None:
            shell = Shell(folder, as_json, today, dry_run)
            status = _guarded(shell, lambda: function(shell, **rest))
            raise click.exceptions.Exit(status or 0)

        made = click.command(cls=TextCommand if takes_text else click.Command)(run)
        made.params += [
            click.Option(
                ["--vault", "folder"],
                metavar="DIR",
                help="The vault. Default: $CONTEXTOS_VAULT, else the one you are in.",
                shell_complete=completion.folders,
            ),
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON, for scripts."),
            click.Option(["--today"], metavar="YYYY-MM-DD", help="Act as if it were this day."),
        ]
        if writes:
            made.params.append(
                click.Option(["--dry-run"], is_flag=True, help="Show the diff; write nothing.")
            )
        return made

    return decorate


def _guarded(shell: Shell, call: Callable[[], int | None]) -> int | None:
    try:
        return call()
    except (click.ClickException, click.Abort, BrokenPipeError):
        raise
    except Exception as caught:
        if os.environ.get("CONTEXTOS_DEBUG") and not isinstance(caught, VaultError):
            raise
        error = explained(caught)
        say(tame(f"error[{error.code}]: {error}"))
        shell.show({"error": {"code": error.code, "message": error.message}}, [])
        return error.exit_status
    finally:
        for notice in shell.opened.notices if shell.opened else ():
            say(notice)
