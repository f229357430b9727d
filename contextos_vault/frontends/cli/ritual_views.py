"""The `ritual` group, and those of its commands that only look."""

from typing import TYPE_CHECKING

import click

from contextos_vault.errors import VaultError
from contextos_vault.frontends.cli import completion, rituals
from contextos_vault.frontends.cli.common import ListingGroup, Shell, command, table

if TYPE_CHECKING:
    from contextos_vault.rituals.result import RunResult

_MAX_FINISHED = 10


@click.group(cls=ListingGroup)
def ritual() -> None:
    """List, run and answer the rituals."""


@command()
def list_rituals(shell: Shell) -> None:
    """List the rituals and the phrases that call them."""
    specs, rows, lines = shell.rituals().specs(), [], []
    width = max(map(len, specs))
    for name, spec in specs.items():
        if isinstance(spec, VaultError):
            rows.append({"name": name, "triggers": [], "problem": spec.message})
            lines.append(f"{name:{width}}  cannot run. {spec}")
        else:
            rows.append({"name": name, "triggers": list(spec.triggers), "purpose": spec.purpose})
            phrase = "".join(f' "{trigger}"' for trigger in spec.triggers[:1])
            lines.append(f"{name:{width}}  {spec.purpose}{phrase}")
    shell.show({"rituals": rows}, lines)


@command()
@click.argument("name", nargs=-1, required=True, shell_complete=completion.rituals)
def show(shell: Shell, name: tuple[str, ...]) -> None:
    """Show a ritual's phrases and steps."""
    spec = shell.rituals().spec(" ".join(name))
    rows = [{"id": step.id, "kind": step.kind, "does": step.meaning} for step in spec.steps]
    phrases = ", ".join(f'"{trigger}"' for trigger in spec.triggers)
    lines = [
        f"{spec.name}: {spec.purpose}".rstrip(": "),
        *[f"Said as {phrases}"] * bool(phrases),
        "",
    ]
    lines += table([(row["id"], row["kind"], row["does"]) for row in rows])
    shell.show(
        {
            "name": spec.name,
            "triggers": list(spec.triggers),
            "purpose": spec.purpose,
            "steps": rows,
        },
        lines,
    )


@command()
@click.argument("run", required=False, shell_complete=completion.rituals)
def status(shell: Shell, run: str | None) -> None:
    """List last month's runs, or show each step of one."""
    if run:
        result = shell.rituals().status(run)
        shell.show(result.as_json(), _steps(result))
        return
    runs, problems = shell.rituals().recent()
    rows = [
        {
            "run": r.id,
            "ritual": r.ritual,
            "date": str(r.day),
            "status": "waiting" if left else "done",
            "left": left,
        }
        for r, left in runs
    ]
    finished = [(record.id, record.ending) for record, left in runs if not left]
    lines = table([*((r.id, left) for r, left in runs if left), *finished[:_MAX_FINISHED]])
    lines += [f"and {len(finished) - _MAX_FINISHED} more"] * (len(finished) > _MAX_FINISHED)
    shell.show(
        {"runs": rows, "notes": problems},
        [*(lines or ["No ritual has run this month."]), *problems],
    )


def _steps(result: "RunResult") -> list[str]:
    prompts = {question.step: question.prompt.partition("\n")[0] for question in result.pending}
    rows = [(step.id, step.status, prompts.get(step.id, step.detail)) for step in result.steps]
    return [result.run, *table(rows)]


for name, member in (
    ("list", list_rituals),
    ("show", show),
    ("run", rituals.run_ritual),
    ("answer", rituals.answer),
    ("skip", rituals.skip),
    ("status", status),
):
    ritual.add_command(member, name)
