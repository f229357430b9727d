"""The commands that run rituals and answer them."""

import sys
from collections.abc import Sequence

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command
from contextos_vault.frontends.cli.interview import interview
from contextos_vault.frontends.cli.runs import ask_model, say_changed, show_run

_MODEL = click.option(
    "--model", is_flag=True, help="Have the model in your own config answer the questions."
)


@command(writes=True)
@_MODEL
def briefing(shell: Shell, model: bool) -> int:
    """Start the day: meetings, tasks and alarms, in today's journal.

    The same as `vault ritual run morning`.
    """
    return _run(shell, "morning", "", None, model)


@command(writes=True)
@click.option(
    "--domain",
    "domains",
    multiple=True,
    metavar="NAME",
    help="Only this domain. Repeat for more.",
    shell_complete=completion.domains,
)
def distill(shell: Shell, domains: tuple[str, ...]) -> None:
    """Move history to the logs, and bring the contexts up to date."""
    written = shell.vault.distill(domains, dry_run=shell.dry_run)
    # The JSON quotes every unrouted passage, which may mean reading years of notes.
    shell.show_written(
        written, written.result.as_json() if shell.as_json else {}, written.result.lines
    )
    say_changed(shell, len(written.change.paths))


@command(writes=True, takes_text=True)
@click.argument("name", shell_complete=completion.rituals)
@click.argument("given", metavar="[INPUT]", nargs=-1, shell_complete=completion.files)
@click.option(
    "--date", "day", metavar="YYYY-MM-DD", help="The day that it is about. Default: today."
)
@_MODEL
def run_ritual(shell: Shell, name: str, given: Sequence[str], day: str | None, model: bool) -> int:
    """Run a ritual, by its name or by a phrase that calls it.

    INPUT is a meeting's title, a transcript's file, or what a session was about.
    With `-` it is read from standard input.
    """
    return _run(shell, name, shell.text(given), day, model)


@command(writes=True)
@click.argument("run", required=False, shell_complete=completion.rituals)
@click.argument("step", required=False)
@click.option(
    "--ask", is_flag=True, help="Ask for each part of the answer. A terminal always does."
)
@_MODEL
def answer(shell: Shell, run: str | None, step: str | None, ask: bool, model: bool) -> int:
    """Answer a waiting step, as JSON on standard input or by being asked.

    RUN is a run's id, or a ritual's name for its latest. With no STEP, or no RUN either, each
    question that waits comes in turn. With no RUN, the unread passages come first.
    """
    if model:
        return ask_model(shell, [run] if run else None, step or "")
    if ask or (sys.stdin.isatty() and not shell.as_json):
        return interview(shell, run, step)
    if not run or not step:
        raise click.UsageError(
            "An answer in JSON needs RUN and STEP. `vault ritual status` lists them."
        )
    return show_run(shell, shell.rituals().answer(run, step, shell.text(["-"])), brief=True)


@command(writes=True)
@click.argument("run", shell_complete=completion.rituals)
@click.argument("step", required=False)
@click.option("--reason", default="skipped by hand", help="Why, for the record.")
def skip(shell: Shell, run: str, step: str | None, reason: str) -> int:
    """Give up a waiting step, or all that is left of a run."""
    return show_run(shell, shell.rituals().skip(run, step or "", reason), brief=True)


def _run(shell: Shell, name: str, given: str, day: str | None, model: bool) -> int:
    rituals = shell.rituals("model" if model else "assistant")
    if model and not shell.dry_run:
        rituals.model()
    return show_run(shell, rituals.run(name, given, day), with_model=model)
