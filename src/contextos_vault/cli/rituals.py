"""The commands that run rituals."""

import click

from contextos_vault.cli.common import Shell, command, say
from contextos_vault.errors import VaultError


@command(writes=True)
def briefing(shell: Shell) -> int:
    """Start the day: meetings, tasks and alarms, in today's journal.

    The same as `vault ritual run morning`.
    """
    return _run(shell, "morning")


@command(writes=True)
@click.option(
    "--domain", "domains", multiple=True, metavar="NAME", help="Only this domain. Repeat for more."
)
def distill(shell: Shell, domains: tuple[str, ...]) -> None:
    """Move history to the logs, and bring the contexts up to date."""
    written = shell.vault.distill(domains, dry_run=shell.dry_run)
    shell.show_written(written, written.result.as_json(), written.result.lines)
    _say_changed(shell, len(written.change.paths))


@click.group()
def ritual() -> None:
    """List the rituals, or run one."""


@command()
def list_rituals(shell: Shell) -> None:
    """List the rituals and the phrases that call them."""
    rows, lines = [], []
    for name, spec in shell.vault.rituals().items():
        if isinstance(spec, VaultError):
            rows.append({"name": name, "triggers": [], "problem": spec.message})
            lines.append(f"{name}: cannot run. {spec}")
        else:
            rows.append({"name": name, "triggers": list(spec.triggers)})
            lines.append(f"{name}: {', '.join(spec.triggers)}".rstrip(": "))
    shell.show({"rituals": rows}, lines)


@command(writes=True)
@click.argument("name")
def run_ritual(shell: Shell, name: str) -> int:
    """Run a ritual's steps as its spec lists them."""
    return _run(shell, name)


ritual.add_command(list_rituals, "list")
ritual.add_command(run_ritual, "run")


def _run(shell: Shell, name: str) -> int:
    written = shell.vault.run_ritual(name, dry_run=shell.dry_run)
    result = written.result
    shell.show_written(written, result.as_json(), [result.text.rstrip("\n")])
    if not shell.as_json:
        say("")
        if skipped := [
            f"{s.id} ({s.detail.rstrip('.')})" for s in result.steps if s.status == "skipped"
        ]:
            say(f"Skipped: {', '.join(skipped)}.")
        for question in result.pending:
            say(f"For you or Claude ({question.step}): {question.prompt.splitlines()[0]}")
    _say_changed(shell, len(written.change.paths))
    return 1 if result.failed else 0


def _say_changed(shell: Shell, files: int) -> None:
    if not (shell.dry_run or shell.as_json):
        say(
            f"Files changed: {files}. `vault undo` takes that back."
            if files
            else "No file changed."
        )
