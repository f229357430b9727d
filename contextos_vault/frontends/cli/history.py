"""Define the commands that look back: history, undo and why."""

import click

from contextos_vault.frontends.cli import completion
from contextos_vault.frontends.cli.common import Invocation, command


@command()
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=20,
    metavar="N",
    help="How many to list. Default: 20.",
)
def history(cli: Invocation, limit: int) -> None:
    """List the changes made on this computer, newest first."""
    changes = cli.vault.history()
    rows, lines = [], []
    for record, undone in changes[:limit]:
        rows.append(
            {
                "id": record.number,
                "time": record.time,
                "summary": record.summary,
                "changed": record.changed,
                "undone": undone,
            }
        )
        files = record.changed[0] if record.changed else ""
        if len(record.changed) > 1:
            files += f" and {len(record.changed) - 1} more"
        mark = " (undone)" if undone else ""
        time = _to_the_minute(record.time)
        lines.append(f"{record.number:>4}  {time}  {record.summary}: {files}{mark}")
    if len(changes) > limit:
        lines.append(f"… and {len(changes) - limit} earlier.")
    cli.show({"history": rows}, lines or ["No change to this vault is on record on this computer."])


@command(writes=True)
@click.argument("number", metavar="[ID]", type=int, required=False)
def undo(cli: Invocation, number: int | None) -> None:
    """Take back the latest change. Repeat to go further back.

    With an ID from `vault history`, it takes back that change alone.
    It is refused if that would discard an edit made since.
    """
    written = cli.vault.undo(number, dry_run=cli.dry_run)
    record = written.result
    verb = "Would take back" if cli.dry_run else "Took back"
    lines = [f'{verb} "{record.summary}" of {_to_the_minute(record.time)}:']
    removed = {file.path for file in written.change.files if file.after is None}
    lines += [f"  {'removed ' if p in removed else 'restored'}  {p}" for p in written.change.paths]
    if written.change.respelled:
        lines.append(f"  renamed   {' to '.join(written.change.respelled)}")
    cli.show_written(written, {"undone": record.number}, lines)


@command()
@click.argument("domain", shell_complete=completion.domains)
@click.argument("key", nargs=-1, required=True)
def why(cli: Invocation, domain: str, key: tuple[str, ...]) -> None:
    """Show each value that a key fact has had, when, and from which note."""
    rows, lines = [], []
    for value in cli.vault.why(domain, " ".join(key)):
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
        lines.append(f"{value.when:>16}  {value.describe()}")
    cli.show({"values": rows}, lines)


def _to_the_minute(timestamp: str) -> str:
    """Return an ISO timestamp as in "2026-03-04 09:30"."""
    return timestamp[:16].replace("T", " ")
