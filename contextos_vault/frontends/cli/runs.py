"""Printing a ritual's run, with what its model said or would be sent."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from contextos_vault.errors import VaultError
from contextos_vault.frontends.cli.common import Shell, say, tame

if TYPE_CHECKING:
    from contextos_vault.editing.workspace import WriteResult
    from contextos_vault.rituals.result import RunResult

_MAX_NAMED = 4


def show_run(
    shell: Shell,
    written: "WriteResult[RunResult]",
    *,
    with_model: bool = False,
    brief: bool = False,
) -> int:
    result, lines = written.result, [written.result.text.rstrip("\n")]
    extra: dict[str, Any] = {}
    if with_model:
        result, extra, said = _consult(shell, result, "")
        lines += ["", *said] if said else []
    changed = list(dict.fromkeys([*written.change.paths, *extra.pop("changed", ())]))
    if shell.dry_run:
        shell.show_written(written, result.as_json() | extra, lines)
    else:
        shell.show({**result.as_json(), **extra, "changed": changed}, lines)
    if not shell.as_json:
        say("")
        _say_steps(shell, result, brief)
    say_changed(shell, len(changed), undo=not with_model)
    return 1 if extra.get("problems") or (result.failed and not brief) else 0


def ask_model(shell: Shell, runs: list[str] | None, step: str) -> int:
    """Have the model answer what waits in those runs, or in all."""
    rituals, rows, lines = shell.rituals("model"), [], []
    for run in runs or reversed(rituals.unfinished()):
        result, extra, said = _consult(shell, rituals.status(run, step), step)
        rows.append(result.as_json() | extra)
        lines += [f"{result.run}:", *(said or ["Nothing was answered."])]
    shell.show(rows[0] if runs else {"runs": rows}, lines or ["Nothing is waiting."])
    return 1 if any(row.get("problems") for row in rows) else 0


def say_changed(shell: Shell, files: int, *, undo: bool = True) -> None:
    if not (shell.dry_run or shell.as_json):
        way_back = "`vault undo` takes that back" if undo else "`vault history` lists the steps"
        say(f"Files changed: {files}. {way_back}." if files else "No note changed.")


def _consult(
    shell: Shell, result: "RunResult", step: str
) -> tuple["RunResult", dict[str, Any], list[str]]:
    rituals = shell.rituals("model")
    if shell.dry_run:
        try:
            receiver = rituals.model().label
        except VaultError as error:
            say(tame(error.message))
            receiver = "a model"
        texts = rituals.would_send(result, step)
        lines = [
            f"----- For {name}, this would go to {receiver}:\n{t}" for name, t in texts.items()
        ]
        return result, {"would_send": texts}, lines or ["Nothing would be sent."]
    say(tame(f"Asking {rituals.model().label} ..."))
    sitting, changed = rituals.ask_model(result, step)
    for problem in sitting.problems:
        say(tame(problem))
    extra = {"answered": sitting.said, "problems": sitting.problems, "changed": changed}
    return replace(sitting.result, text=result.text), extra, sitting.said


def _say_steps(shell: Shell, result: "RunResult", brief: bool) -> None:
    reasons: dict[str, list[str]] = {}
    for step in (s for s in result.steps if s.status == "skipped" and not brief):
        reasons.setdefault(step.detail.rstrip("."), []).append(step.id)
    if reasons:
        say(
            tame(
                f"Skipped: {'; '.join(f'{_listed(ids)} ({why})' for why, ids in reasons.items())}."
            )
        )
    if result.pending:
        how = "" if shell.dry_run else f" Answer with `vault ritual answer {result.run}`."
        say(f"Waiting: {_listed([question.step for question in result.pending])}.{how}")


def _listed(ids: list[str]) -> str:
    more = f" and {len(ids) - _MAX_NAMED} more" if len(ids) > _MAX_NAMED else ""
    return ", ".join(ids[:_MAX_NAMED]) + more
