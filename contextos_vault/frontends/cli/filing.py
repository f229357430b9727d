"""The commands for what is unread, what was filed, and what is to be forgotten."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from contextos_vault.errors import InputError
from contextos_vault.frontends.cli.common import ListingGroup, Shell, command, say, tame

if TYPE_CHECKING:
    from contextos_vault.rituals.filing.service import ForgetReport


@command()
@click.option("--backlog", is_flag=True, help="List those from before the vault was set up.")
def unread(shell: Shell, backlog: bool) -> None:
    """List the passages that nobody has filed yet, oldest first."""
    data, lines, path = shell.filing.unread(backlog=backlog), [], ""
    for passage in data["passages"]:
        if passage["path"] != path:
            path = passage["path"]
            lines += ["", path]
        text = " ".join(passage["text"].split())
        suggested = f" ({', '.join(passage['suggested'])}?)" if passage["suggested"] else ""
        lines.append(f"{passage['line']:>5}  {text}{suggested}")
        if passage["question"]:
            lines.append(f"       Question for you: {passage['question']}")
    if not data["count"]:
        lines += ["", "There is no backlog." if backlog else "Nothing is unread."]
    elif backlog:
        lines += ["", f'In the backlog: {data["count"]:,}. Say "file my backlog" to Claude.']
    else:
        how = 'Say "file my notes" to Claude, or run `vault ritual answer`.'
        lines += ["", f"Unread: {data['count']:,}, from {data['passages'][0]['date']} on. {how}"]
    if data["backlog"] and not backlog:
        lines.append(
            f"From before the vault was set up: {data['backlog']:,}; --backlog lists them."
        )
    shell.show(data, [*lines[1:], *data["notes"]])


@command()
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=30,
    metavar="N",
    help="How many to list. Default: 30.",
)
def list_filed(shell: Shell, limit: int) -> None:
    """List what filing changed, newest first, each with an id."""
    changes = shell.filing.changes()
    rows = [
        {"id": c.id, "date": c.day, "text": c.summary, "source": c.source or None}
        for c in changes[:limit]
    ]
    lines = [f"{change.id}  {change.day}  {change.summary}" for change in changes[:limit]]
    if len(changes) > limit:
        lines.append(f"… and {len(changes) - limit} earlier.")
    advice = "Take one back with `vault filed undo ID`."
    shell.show({"changes": rows}, [*lines, "", advice] if rows else ["Nothing has been filed yet."])


@command(writes=True)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def undo_filed(shell: Shell, ids: tuple[str, ...]) -> None:
    """Take back single lines of that list, and keep all others."""
    shell.show_said(shell.filing.take_back(ids))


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
def forget(shell: Shell, text: tuple[str, ...], own_notes: bool, restore: bool, yes: bool) -> None:
    """Remove a text from all that the toolkit wrote, for good.

    Each sentence with those words goes. It shows the places and asks first, since this cannot be
    undone. With no TEXT, it finishes what an assistant has hidden.
    """
    words = shell.text(text).strip()
    if restore:
        if words:
            raise click.UsageError("--restore takes no TEXT.")
        shell.show_said(shell.filing.show_hidden_again())
        return
    if not yes and not shell.dry_run:
        _ask_first(shell, shell.filing.preview_forgetting(words, own_notes=own_notes))
    written = shell.filing.forget(words, own_notes=own_notes)
    report = written.result
    data = {"places": list(map(asdict, report.places)), "notes": report.notes}
    if shell.dry_run:
        dry = {
            "changed": written.change.paths,
            "dry_run": True,
            "diff": shell.vault.diff(written.change),
        }
        shell.show(data | dry, _preview(report))
        say("Dry run: nothing was written.")
        return
    # What was just forgotten is not printed again.
    data["places"] = [asdict(place) | {"text": ""} for place in report.places]
    shell.show_written(written, data, ["Forgotten.", *report.notes])


def _ask_first(shell: Shell, report: "ForgetReport") -> None:
    if not report.places:
        return  # forgetting says so
    say(tame("\n".join(_preview(report))))
    if shell.as_json or not sys.stdin.isatty():
        raise InputError(
            "needs-yes", "Forgetting cannot be undone. Add --yes. Nothing was written."
        )
    click.confirm("Forget this for good?", abort=True, err=True)


def _preview(report: "ForgetReport") -> list[str]:
    lines = []
    for place in report.places:
        fate = "stays (--notes removes it)" if place.is_own and not report.own_notes else "goes"
        fate = "stays (edit the note's properties)" if place.is_fixed else fate
        lines += [f"{place.path}:{place.line} {fate}", f"    {place.text or '(private)'}"]
    return [*lines, "", *report.notes]
