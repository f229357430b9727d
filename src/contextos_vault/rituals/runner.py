"""Running a spec: every step gets a result, and one that fails does not stop the others."""

from collections.abc import Callable
from copy import deepcopy

from contextos_vault.edits.draft import Draft
from contextos_vault.errors import RefusedError
from contextos_vault.notes.dates import WEEKDAYS
from contextos_vault.rituals import daily, meetings, rollover, weekly
from contextos_vault.rituals.judgements import question_for
from contextos_vault.rituals.run import Question, Run, RunResult, SkippedError, StepResult
from contextos_vault.vault.rituals import Spec, Step

# Each returns a few words on what it did.
ACTIONS: dict[str, Callable[[Run], str]] = {
    "file-tasks": daily.file_tasks,
    "alarms": daily.alarms,
    "rollover": rollover.rollover,
    "tasks": daily.tasks,
    "domains": daily.domain_lines,
    "journal": daily.journal,
    "calendar": meetings.calendar,
    "meeting-notes": meetings.meeting_notes,
    "staleness": weekly.staleness,
    "distill": weekly.distillation,
    "dashboards": weekly.dashboards,
    "rollup": weekly.rollup,
    "registry": weekly.registry,
}


def run_ritual(draft: Draft, spec: Spec) -> RunResult:
    run = Run(draft)
    pending: list[Question] = []
    results = tuple(_run_step(run, spec, step, pending) for step in spec.steps)
    today = draft.snapshot.today
    title = f"# {spec.name}: {WEEKDAYS[today.weekday()]} {today}"
    text = "\n".join([title, "", *run.lines(), "", *run.remarks]).rstrip() + "\n"
    return RunResult(f"{spec.name}-{today}", text, results, tuple(pending))


def _run_step(run: Run, spec: Spec, step: Step, pending: list[Question]) -> StepResult:
    parts = deepcopy(run.parts)
    try:
        if not step.action:
            pending.append(question_for(run, spec, step))
            return StepResult(step.id, "waiting", "needs a person or a model")
        with run.draft.all_or_nothing():
            return StepResult(step.id, "done", ACTIONS[step.action](run))
    except SkippedError as reason:
        return StepResult(step.id, "skipped", str(reason))
    except RefusedError as error:
        run.parts = parts
        run.notices.append(f"The step {step.id} failed: {error.message.rstrip('.')}.")
        return StepResult(step.id, "failed", error.message)
