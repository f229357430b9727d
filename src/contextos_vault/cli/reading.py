"""The commands that only read."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from contextos_vault.cli.common import Shell, command, say

if TYPE_CHECKING:
    from contextos_vault.contracts.validate import Validation
    from contextos_vault.vault.status import Status

_PER_RULE = 15  # findings shown for one rule, when there are many in all
_MANY = 60
_MAX_OVERDUE = 8


@command()
@click.argument("query", nargs=-1)
@click.option(
    "--domain", "domains", multiple=True, metavar="NAME", help="Load this domain. Repeat for more."
)
@click.option(
    "--budget",
    type=int,
    metavar="N",
    help="The most tokens to print. Default: the `budget` setting, 4000.",
)
@click.option("--explain", is_flag=True, help="Say on stderr what is in and what is out.")
def context(
    shell: Shell,
    query: tuple[str, ...],
    domains: tuple[str, ...],
    budget: int | None,
    explain: bool,
) -> None:
    """Print what a task needs to know, within a token budget.

    The query or --domain picks the domains. With neither, it prints the map of domains.
    """
    result = shell.vault.context(" ".join(query), domains=domains, budget=budget)
    if shell.as_json:
        shell.show(result.as_json(), [])
    else:
        click.echo(result.text, nl=False, color=True)  # `color` keeps click from altering the text
    if explain:
        loaded = ", ".join(result.domains) or "none"
        say(f"{result.tokens} of {result.budget} tokens; domains: {loaded}")
        for part in result.included:
            say(f"  in   {part.path}: {part.tokens} tokens")
        for gap in result.omitted:
            say(f"  out  {gap.path}: {gap.reason}")


@command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--all", "show_all", is_flag=True, help="List every finding, however many.")
def validate(shell: Shell, paths: tuple[str, ...], strict: bool, show_all: bool) -> int:
    """Check the notes against the vault's rules.

    The exit status is 1 when there are errors.
    """
    result = shell.vault.validate(paths)
    data = {"files": result.files, "findings": [asdict(finding) for finding in result.findings]}
    shell.show(data, _finding_lines(result, show_all))
    return 0 if result.passed(strict=strict) else 1


@command()
def status(shell: Shell) -> None:
    """Show each domain's health, overdue tasks and missed rituals."""
    result = shell.vault.status()
    shell.show(result.as_json(), _status_lines(result))


def _finding_lines(result: "Validation", show_all: bool) -> list[str]:
    limit = _PER_RULE if len(result.findings) > _MANY and not show_all else None
    lines = []
    for rule, found in result.by_rule().items():
        lines += [f"{f.path}:{f.line}: {f.severity}[{rule}] {f.message}" for f in found[:limit]]
        if limit and len(found) > limit:
            lines.append(f"… and {len(found) - limit:,} more {rule}. --all lists them.")
    return [*lines, *([""] if lines else []), result.summary()]


def _status_lines(result: "Status") -> list[str]:
    rows = [("Domain", "Updated", "Tokens", "[confirm]", "To review")]
    for domain in result.domains:
        if domain.problem or domain.tokens is None:
            rows.append((domain.name, str(domain.problem), "", "", ""))
            continue
        age = domain.age.removeprefix("updated ") + (", STALE" if domain.stale else "")
        size = f"{domain.tokens:,} / {result.limit:,}" + (
            " OVER" if domain.tokens > result.limit else ""
        )
        rows.append((domain.name, age, size, str(domain.confirms), str(domain.unreviewed)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines = (
        table
        if result.domains
        else [f"Notes: {result.notes:,}. No domains; `vault init` adds them."]
    )
    lines += ["", result.tasks_problem or f"Overdue tasks: {len(result.overdue) or 'none'}"]
    lines += [f"  {task.due}  {task.title}" for task in result.overdue[:_MAX_OVERDUE]]
    lines += ["  …"] if len(result.overdue) > _MAX_OVERDUE else []
    lines += result.date_notes[:_MAX_OVERDUE]
    lines += ["", "Missed rituals:" if result.missed_rituals else "Missed rituals: none"]
    return lines + [f"  {missed}" for missed in result.missed_rituals]
