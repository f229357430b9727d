"""The commands that only read."""

from typing import TYPE_CHECKING

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Shell, command, table

if TYPE_CHECKING:
    from contextos_vault.vault.content.status import Status

_MAX_OVERDUE = 8
_REMARKS = {
    "mentioned": " (mentioned, not adopted)",
    "confirmed": " (confirmed)",
    "rejected": " (rejected)",
    "removed": " (rejected and removed)",
}


@command()
def status(shell: Shell) -> None:
    """Show each domain's health, overdue tasks and missed rituals."""
    result = shell.vault.status()
    shell.show(result.as_json(), _status_lines(result))


@command()
@click.argument("domain", shell_complete=completion.domains)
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
    rows = [("Domain", "Updated", "Tokens", "[confirm]", "Unread")]
    for domain in result.domains:
        if domain.problem or domain.tokens is None:
            rows.append((domain.name, str(domain.problem), "", "", ""))
            continue
        age = domain.last_update + (", STALE" if domain.stale else "")
        size = f"{domain.tokens:,} / {result.limit:,}" + (
            " OVER" if domain.tokens > result.limit else ""
        )
        # Most passages name no domain, so a count of 0 would promise too much.
        unread = str(domain.unreviewed or ("?" if result.unread.passages else 0))
        rows.append((domain.name, age, size, str(domain.confirms), unread))
    lines = (
        table(rows)
        if result.domains
        else [f"Notes: {result.notes:,}. No domains; `vault init` adds them."]
    )
    if result.unread.passages:
        lines += ["", f"The contexts may be outdated: {result.unread.summary}. See `vault unread`."]
    elif result.domains:
        lines += ["", "Unread passages: none"]
    lines += ["", result.tasks_problem or f"Overdue tasks: {len(result.overdue) or 'none'}"]
    lines += [f"  {task.due}  {task.title}" for task in result.overdue[:_MAX_OVERDUE]]
    lines += ["  …"] if len(result.overdue) > _MAX_OVERDUE else []
    lines += result.date_notes[:_MAX_OVERDUE]
    lines += ["", "Missed rituals:" if result.missed_rituals else "Missed rituals: none"]
    lines += [f"  {missed}" for missed in result.missed_rituals]
    lines += ["", "Waiting runs (`vault ritual answer`):"] if result.waiting_runs else []
    lines += [f"  {run}: {left}" for run, left in result.waiting_runs.items()]
    return lines + result.record_problems + result.advice
