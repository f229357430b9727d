"""Define the commands that run rituals: briefing, distill and the `ritual` group."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.errors import VaultError
from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import (
    Invocation,
    ListingGroup,
    command,
    print_notice,
    table,
)
from contextos_vault.frontends.cli.prompts import interview

if TYPE_CHECKING:
    from contextos_vault.editing.workspace import WriteResult
    from contextos_vault.rituals.result import RunResult
    from contextos_vault.rituals.service import RitualService


_MAX_FINISHED_RUNS = 10
_MAX_NAMED_STEPS = 4
_MODEL_OPTION = click.option(
    "--model", is_flag=True, help="Have the model in your own config answer the questions."
)


@dataclass(frozen=True)
class _ModelReport:
    """Holds what a model answered in one run, or in a dry run what it would be sent."""

    result: "RunResult"  # the run as it stands afterwards
    data: dict[str, Any]  # to add to the run's JSON
    lines: list[str]


@command(writes=True)
@_MODEL_OPTION
def briefing(cli: Invocation, model: bool) -> int:
    """Start the day: meetings, tasks and alarms, in today's journal.

    The same as `vault ritual run morning`.
    """
    return _run_and_show(cli, "morning", "", None, model)


@command(writes=True)
@click.option(
    "--domain",
    "domains",
    multiple=True,
    metavar="NAME",
    help="Only this domain. Repeat for more.",
    shell_complete=completion.domains,
)
def distill(cli: Invocation, domains: tuple[str, ...]) -> None:
    """Move history to the logs, and bring the contexts up to date."""
    written = cli.vault.distill(domains, dry_run=cli.dry_run)
    # The JSON quotes every unrouted passage, which may mean reading years of notes.
    cli.show_written(written, written.result.as_json() if cli.as_json else {}, written.result.lines)
    _print_changed_count(cli, len(written.change.paths))


@command()
def list_rituals(cli: Invocation) -> None:
    """List the rituals and the phrases that call them."""
    specs = cli.rituals().specs()
    rows, lines = [], []
    width = max(map(len, specs))
    for name, spec in specs.items():
        if isinstance(spec, VaultError):
            rows.append({"name": name, "triggers": [], "problem": spec.message})
            lines.append(f"{name:{width}}  cannot run. {spec}")
        else:
            rows.append({"name": name, "triggers": list(spec.triggers), "purpose": spec.purpose})
            phrase = f' "{spec.triggers[0]}"' if spec.triggers else ""
            lines.append(f"{name:{width}}  {spec.purpose}{phrase}")
    cli.show({"rituals": rows}, lines)


@command()
@click.argument("name", nargs=-1, required=True, shell_complete=completion.rituals)
def show(cli: Invocation, name: tuple[str, ...]) -> None:
    """Show a ritual's phrases and steps."""
    spec = cli.rituals().spec(" ".join(name))
    rows = [{"id": step.id, "kind": step.kind, "does": step.meaning} for step in spec.steps]
    phrases = ", ".join(f'"{trigger}"' for trigger in spec.triggers)
    lines = [f"{spec.name}: {spec.purpose}".rstrip(": ")]
    if phrases:
        lines.append(f"Said as {phrases}")
    lines += ["", *table([(row["id"], row["kind"], row["does"]) for row in rows])]
    cli.show(
        {
            "name": spec.name,
            "triggers": list(spec.triggers),
            "purpose": spec.purpose,
            "steps": rows,
        },
        lines,
    )


@command(writes=True, takes_text=True)
@click.argument("name", shell_complete=completion.rituals)
@click.argument("given", metavar="[INPUT]", nargs=-1, shell_complete=completion.files)
@click.option(
    "--date", "day", metavar="YYYY-MM-DD", help="The day that it is about. Default: today."
)
@_MODEL_OPTION
def run_ritual(
    cli: Invocation, name: str, given: Sequence[str], day: str | None, model: bool
) -> int:
    """Run a ritual, by its name or by a phrase that calls it.

    INPUT is a meeting's title, a transcript's file, or what a session was about.
    With `-` it is read from standard input.
    """
    return _run_and_show(cli, name, cli.text(given), day, model)


@command(writes=True)
@click.argument("run", required=False, shell_complete=completion.rituals)
@click.argument("step", required=False)
@click.option(
    "--ask", is_flag=True, help="Ask for each part of the answer. A terminal always does."
)
@_MODEL_OPTION
def answer(cli: Invocation, run: str | None, step: str | None, ask: bool, model: bool) -> int:
    """Answer a waiting step, as JSON on standard input or by being asked.

    RUN is a run's id, or a ritual's name for its latest. With no STEP, or no RUN either, each
    question that waits comes in turn. With no RUN, the unread passages come first.
    """
    if model:
        return _answer_with_model(cli, run, step or "")
    if ask or (sys.stdin.isatty() and not cli.as_json):
        interview(cli, run, step)
        return 0
    if not run or not step:
        raise click.UsageError(
            "An answer in JSON needs RUN and STEP. `vault ritual status` lists them."
        )
    return _show_run(cli, cli.rituals().answer(run, step, cli.text(["-"])), brief=True)


@command(writes=True)
@click.argument("run", shell_complete=completion.rituals)
@click.argument("step", required=False)
@click.option("--reason", default="skipped by hand", help="Why, for the record.")
def skip(cli: Invocation, run: str, step: str | None, reason: str) -> int:
    """Give up a waiting step, or all that is left of a run."""
    return _show_run(cli, cli.rituals().skip(run, step or "", reason), brief=True)


@command()
@click.argument("run", required=False, shell_complete=completion.rituals)
def status(cli: Invocation, run: str | None) -> None:
    """List last month's runs, or show each step of one."""
    if run:
        result = cli.rituals().status(run)
        cli.show(result.as_json(), [result.run, *_step_table(result)])
        return
    runs, problems = cli.rituals().recent()
    rows = [
        {
            "run": record.id,
            "ritual": record.ritual,
            "date": str(record.day),
            "status": "waiting" if remaining else "done",
            "left": remaining,
        }
        for record, remaining in runs
    ]
    waiting = [(record.id, remaining) for record, remaining in runs if remaining]
    finished = [(record.id, record.ending) for record, remaining in runs if not remaining]
    lines = table([*waiting, *finished[:_MAX_FINISHED_RUNS]]) or ["No ritual has run this month."]
    if len(finished) > _MAX_FINISHED_RUNS:
        lines.append(f"and {len(finished) - _MAX_FINISHED_RUNS} more")
    cli.show({"runs": rows, "notes": problems}, [*lines, *problems])


ritual = ListingGroup(
    "ritual",
    {
        "list": list_rituals,
        "show": show,
        "run": run_ritual,
        "answer": answer,
        "skip": skip,
        "status": status,
    },
    help="List, run and answer the rituals.",
)


def _run_and_show(cli: Invocation, name: str, given: str, day: str | None, with_model: bool) -> int:
    """Run a ritual, have the model answer it if asked, print it, and return the exit status."""
    rituals = cli.rituals("model" if with_model else "assistant")
    if with_model and not cli.dry_run:
        rituals.model()  # raises, before anything is written, if no model is set up
    return _show_run(cli, rituals.run(name, given, day), with_model=with_model)


def _show_run(
    cli: Invocation,
    written: "WriteResult[RunResult]",
    *,
    with_model: bool = False,
    brief: bool = False,
) -> int:
    """Print a run and return the exit status. `with_model` has the model answer it first.

    `brief` is for an answer to a run that was shown before: skipped and failed steps are old news.
    """
    result = written.result
    lines = [result.text.rstrip("\n")]
    model_data: dict[str, Any] = {}
    if with_model:
        report = _ask_model(cli, result, "")
        result = report.result
        model_data = report.data
        if report.lines:
            lines += ["", *report.lines]
    changed = list(dict.fromkeys([*written.change.paths, *model_data.pop("changed", ())]))
    data = result.as_json() | model_data
    if cli.dry_run:
        cli.show_written(written, data, lines)
    else:
        cli.show(data | {"changed": changed}, lines)
    if not cli.as_json:
        print_notice("")
        if not brief and result.names_skipped_steps:
            _print_skipped_steps(result)
        _print_waiting_steps(cli, result)
    _print_changed_count(cli, len(changed), is_one_change=not with_model)
    return 1 if model_data.get("problems") or (result.failed and not brief) else 0


def _answer_with_model(cli: Invocation, run: str | None, step: str) -> int:
    """Have the model answer what waits in one run or in all, and return the exit status."""
    rituals = cli.rituals("model")
    names = [run] if run else reversed(rituals.unfinished())
    rows, lines = [], []
    for name in names:
        report = _ask_model(cli, rituals.status(name, step), step)
        rows.append(report.result.as_json() | report.data)
        lines += [f"{report.result.run}:", *(report.lines or ["Nothing was answered."])]
    cli.show(rows[0] if run else {"runs": rows}, lines or ["Nothing is waiting."])
    return 1 if any(row.get("problems") for row in rows) else 0


def _ask_model(cli: Invocation, result: "RunResult", step: str) -> _ModelReport:
    """Have the model answer a run's questions, or only `step`. A dry run sends nothing."""
    rituals = cli.rituals("model")
    if cli.dry_run:
        return _preview_model_requests(rituals, result, step)
    print_notice(f"Asking {rituals.model().label} ...")
    answers, changed = rituals.ask_model(result, step)
    for problem in answers.problems:
        print_notice(problem)
    data = {"answered": answers.said, "problems": answers.problems, "changed": changed}
    return _ModelReport(replace(answers.result, text=result.text), data, answers.said)


def _preview_model_requests(
    rituals: "RitualService", result: "RunResult", step: str
) -> _ModelReport:
    try:
        receiver = rituals.model().label
    except VaultError as error:
        print_notice(error.message)
        receiver = "a model"
    texts = rituals.would_send(result, step)
    lines = [
        f"----- For {name}, this would go to {receiver}:\n{text}" for name, text in texts.items()
    ]
    return _ModelReport(result, {"would_send": texts}, lines or ["Nothing would be sent."])


def _print_skipped_steps(result: "RunResult") -> None:
    """Print the skipped steps on one line, grouped by their reason."""
    ids_by_reason: dict[str, list[str]] = {}
    for step in result.steps:
        if step.status == "skipped":
            ids_by_reason.setdefault(step.detail.rstrip("."), []).append(step.id)
    if ids_by_reason:
        groups = (f"{_short_list(ids)} ({reason})" for reason, ids in ids_by_reason.items())
        print_notice(f"Skipped: {'; '.join(groups)}.")


def _print_waiting_steps(cli: Invocation, result: "RunResult") -> None:
    if result.pending:
        advice = "" if cli.dry_run else f" Answer with `vault ritual answer {result.run}`."
        print_notice(
            f"Waiting: {_short_list([question.step for question in result.pending])}.{advice}"
        )


def _print_changed_count(cli: Invocation, files: int, *, is_one_change: bool = True) -> None:
    """Print how many files changed and how to go back, except in a dry run or with --json."""
    if cli.dry_run or cli.as_json:
        return
    advice = "`vault undo` takes that back" if is_one_change else "`vault history` lists the steps"
    print_notice(f"Files changed: {files}. {advice}." if files else "No note changed.")


def _step_table(result: "RunResult") -> list[str]:
    """Return a line for each step: its status, and its question's first line or else its detail."""
    prompts = {question.step: question.prompt.partition("\n")[0] for question in result.pending}
    return table(
        [(step.id, step.status, prompts.get(step.id, step.detail)) for step in result.steps]
    )


def _short_list(ids: list[str]) -> str:
    """Return the first few ids, and a count of the others."""
    more = f" and {len(ids) - _MAX_NAMED_STEPS} more" if len(ids) > _MAX_NAMED_STEPS else ""
    return ", ".join(ids[:_MAX_NAMED_STEPS]) + more
