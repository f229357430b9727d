"""Define the commands for filing: unread, filed and forget."""

import sys
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from contextos_vault.errors import InputError
from contextos_vault.frontends.cli.common import (
    DRY_RUN_NOTICE,
    Invocation,
    ListingGroup,
    command,
    print_notice,
)

if TYPE_CHECKING:
    from contextos_vault.rituals.filing.service import ForgetReport


@command()
@click.option("--backlog", is_flag=True, help="List those from before set-up, newest first.")
def unread(cli: Invocation, backlog: bool) -> None:
    """List the passages that nobody has filed yet, oldest first."""
    data = cli.filing.unread(backlog=backlog)
    lines = _passage_lines(data["passages"])
    if not data["count"]:
        lines.append("There is no backlog." if backlog else "Nothing is unread.")
    elif backlog:
        lines.append(f'In the backlog: {data["count"]:,}. Say "file my backlog" to Claude.')
    else:
        advice = 'Say "file my notes" to Claude, or run `vault ritual answer`.'
        lines.append(f"Unread: {data['count']:,}, from {data['passages'][0]['date']} on. {advice}")
    if data["backlog"] and not backlog:
        lines.append(
            f"From before the vault was set up: {data['backlog']:,}; --backlog lists them."
        )
    cli.show(data, [*lines, *data["notes"]])


@command()
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=30,
    metavar="N",
    help="How many to list. Default: 30.",
)
def list_filed(cli: Invocation, limit: int) -> None:
    """List what filing changed, newest first, each with an id."""
    changes = cli.filing.changes()
    rows = [
        {"id": c.id, "date": c.day, "text": c.summary, "source": c.source or None}
        for c in changes[:limit]
    ]
    lines = [f"{change.id}  {change.day}  {change.summary}" for change in changes[:limit]]
    if len(changes) > limit:
        lines.append(f"… and {len(changes) - limit} earlier.")
    advice = "Take one back with `vault filed undo ID`."
    cli.show({"changes": rows}, [*lines, "", advice] if rows else ["Nothing has been filed yet."])


@command(writes=True)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def undo_filed(cli: Invocation, ids: tuple[str, ...]) -> None:
    """Take back single lines of that list, and keep all others."""
    cli.show_edit(cli.filing.take_back(ids))


filed = ListingGroup(
    "filed",
    {"list": list_filed, "undo": undo_filed},
    help="List what filing changed, or take back a line.",
)


@command(writes=True, takes_text=True)
@click.argument("text", nargs=-1)
@click.option("--notes", "own_notes", is_flag=True, help="Remove it from your own notes too.")
@click.option("--restore", is_flag=True, help="Bring back what an assistant has hidden.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(
    cli: Invocation, text: tuple[str, ...], own_notes: bool, restore: bool, yes: bool
) -> None:
    """Remove a text from all that the toolkit wrote, for good.

    Each sentence with those words goes. It shows the places and asks first, since this cannot be
    undone. With no TEXT, it finishes what an assistant has hidden.
    """
    words = cli.text(text).strip()
    if restore:
        if words:
            raise click.UsageError("--restore takes no TEXT.")
        cli.show_edit(cli.filing.show_hidden_again())
        return
    if not yes and not cli.dry_run:
        _confirm_forgetting(cli, cli.filing.preview_forgetting(words, own_notes=own_notes))
    written = cli.filing.forget(words, own_notes=own_notes)
    report = written.result
    data = {"places": list(map(asdict, report.places)), "notes": report.notes}
    if cli.dry_run:
        planned = {
            "changed": written.change.paths,
            "dry_run": True,
            "diff": cli.vault.diff(written.change),
        }
        cli.show(data | planned, _preview_lines(report))
        print_notice(DRY_RUN_NOTICE)
        return
    # What was just forgotten is not printed again.
    data["places"] = [asdict(place) | {"text": ""} for place in report.places]
    cli.show_written(written, data, ["Forgotten.", *report.notes])


def _passage_lines(passages: list[dict[str, Any]]) -> list[str]:
    """Return the passages under their notes' paths, with a blank line after each note."""
    lines = []
    for path, in_note in groupby(passages, key=lambda passage: passage["path"]):
        lines.append(path)
        for passage in in_note:
            text = " ".join(passage["text"].split())
            suggested = f" ({', '.join(passage['suggested'])}?)" if passage["suggested"] else ""
            lines.append(f"{passage['line']:>5}  {text}{suggested}")
            if passage["question"]:
                lines.append(f"       Question for you: {passage['question']}")
        lines.append("")
    return lines


def _confirm_forgetting(cli: Invocation, report: "ForgetReport") -> None:
    """Show what would be forgotten, and raise unless a person at the terminal agrees."""
    if not report.places:
        return  # forgetting itself will say that there is nothing
    print_notice("\n".join(_preview_lines(report)))
    if cli.as_json or not sys.stdin.isatty():
        raise InputError(
            "needs-yes", "Forgetting cannot be undone. Add --yes. Nothing was written."
        )
    click.confirm("Forget this for good?", abort=True, err=True)


def _preview_lines(report: "ForgetReport") -> list[str]:
    """Return each place that has the text, and whether it goes or stays."""
    lines = []
    for place in report.places:
        if place.is_fixed:
            outcome = "stays (edit the note's properties)"
        elif place.is_own and not report.own_notes:
            outcome = "stays (--notes removes it)"
        else:
            outcome = "goes"
        lines += [f"{place.path}:{place.line} {outcome}", f"    {place.text or '(private)'}"]
    return [*lines, "", *report.notes]
