"""The commands that show past changes and take them back."""

import click

from contextos_vault.frontends.cli.common import Shell, command


@command(writes=True)
@click.argument("number", metavar="[ID]", type=int, required=False)
def undo(shell: Shell, number: int | None) -> None:
    """Take back the latest change. Repeat to go further back.

    With an ID from `vault history`, it takes back that change alone.
    It is refused if that would discard an edit made since.
    """
    written = shell.vault.undo(number, dry_run=shell.dry_run)
    record = written.result
    verb = "Would take back" if shell.dry_run else "Took back"
    lines = [f'{verb} "{record.summary}" of {_when(record.time)}:']
    removed = {file.path for file in written.change.files if file.after is None}
    lines += [f"  {'removed ' if p in removed else 'restored'}  {p}" for p in written.change.paths]
    shell.show_written(written, {"undone": record.number}, lines)


@command()
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=20,
    metavar="N",
    help="How many to list. Default: 20.",
)
def history(shell: Shell, limit: int) -> None:
    """List the changes made on this computer, newest first."""
    everything = shell.vault.history()
    rows, lines = [], []
    for record, undone in everything[:limit]:
        rows.append(
            {
                "id": record.number,
                "time": record.time,
                "summary": record.summary,
                "changed": record.changed,
                "undone": undone,
            }
        )
        first, more = "".join(record.changed[:1]), len(record.changed) - 1
        files = f"{first} and {more} more" if more > 0 else first
        mark = " (undone)" if undone else ""
        lines.append(f"{record.number:>4}  {_when(record.time)}  {record.summary}: {files}{mark}")
    lines += [f"… and {len(everything) - limit} earlier."] if len(everything) > limit else []
    shell.show(
        {"history": rows}, lines or ["No change to this vault is on record on this computer."]
    )


def _when(time: str) -> str:
    return time[:16].replace("T", " ")
