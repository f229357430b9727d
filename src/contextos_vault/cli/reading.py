"""The commands that only read."""

from typing import TYPE_CHECKING

import click

from contextos_vault.cli.common import Shell, command, say, table

if TYPE_CHECKING:
    from contextos_vault.vault.status import Status

_MAX_OVERDUE = 8
_REMARKS = {
    "mentioned": " (mentioned, not adopted)",
    "confirmed": " (confirmed)",
    "rejected": " (rejected)",
    "removed": " (rejected and removed)",
}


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
@click.option("--as-of", metavar="YYYY-MM-DD", help="The key facts and log as they stood that day.")
@click.option("--explain", is_flag=True, help="Say on stderr what is in and what is out.")
def context(
    shell: Shell,
    query: tuple[str, ...],
    domains: tuple[str, ...],
    budget: int | None,
    as_of: str | None,
    explain: bool,
) -> None:
    """Print what a task needs to know, within a token budget.

    The query or --domain picks the domains. With neither, it prints the map of domains.
    """
    result = shell.vault.context(" ".join(query), domains=domains, budget=budget, as_of=as_of)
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
def status(shell: Shell) -> None:
    """Show each domain's health, overdue tasks and missed rituals."""
    result = shell.vault.status()
    shell.show(result.as_json(), _status_lines(result))


@command()
@click.argument("domain")
@click.argument("key", nargs=-1, required=True)
def why(shell: Shell, domain: str, key: tuple[str, ...]) -> None:
    """Show each value that a key fact has had, when, and from which note."""
    rows, lines = [], []
    for value in shell.vault.why(domain, " ".join(key)):
        day = str(value.day) if value.day else None
        rows.append(
            {
                "value": value.value,
                "date": day,
                "status": value.status,
                "source": value.source or None,
                "path": value.path,
                "line": value.line,
            }
        )
        when = {"replaced": f"until {day}", "current": "now"}.get(value.status, day)
        remark = _REMARKS.get(value.status, "") + " [confirm]" * value.unconfirmed
        source = value.source or f"{value.path}:{value.line}"
        lines.append(f"{when:>16}  {value.value}{remark}, from {source}")
    shell.show({"values": rows}, lines)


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
    lines = (
        table(rows)
        if result.domains
        else [f"Notes: {result.notes:,}. No domains; `vault init` adds them."]
    )
    lines += ["", result.tasks_problem or f"Overdue tasks: {len(result.overdue) or 'none'}"]
    lines += [f"  {task.due}  {task.title}" for task in result.overdue[:_MAX_OVERDUE]]
    lines += ["  …"] if len(result.overdue) > _MAX_OVERDUE else []
    lines += result.date_notes[:_MAX_OVERDUE]
    lines += ["", "Missed rituals:" if result.missed_rituals else "Missed rituals: none"]
    lines += [f"  {missed}" for missed in result.missed_rituals]
    lines += ["", "Waiting runs (`vault ritual answer`):"] if result.waiting_runs else []
    lines += [f"  {run}: {left}" for run, left in result.waiting_runs.items()]
    return lines + result.record_problems
