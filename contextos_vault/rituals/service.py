"""Run rituals and answer their questions, for the front ends and for `Vault.rituals`."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any, Protocol, TypeVar

from contextos_vault.config import Model, required_model
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.pages import refreshing_pages
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.errors import RefusedError
from contextos_vault.hints import Message
from contextos_vault.markdown.dates import as_date
from contextos_vault.rituals.answers import answer_step, find_step, parse_answer, skip_steps
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.model_answers import (
    ModelAnswers,
    ask_model,
    question_as_sent,
    questions_for_model,
)
from contextos_vault.rituals.questions import current_record, result_of, unfinished_runs
from contextos_vault.rituals.records import RunRecord, find_run, recent_runs
from contextos_vault.rituals.result import RunResult, StepResult
from contextos_vault.rituals.run import Run
from contextos_vault.rituals.runner import run_ritual
from contextos_vault.storage.change import Change
from contextos_vault.vault.content.ritual_specs import (
    InvalidSpecError,
    Spec,
    all_specs,
    load_spec,
    ritual_for,
)
from contextos_vault.vault.snapshot import Snapshot

T = TypeVar("T")
WRITE_FAILURES = ("write-failed", "read-only", "edit-conflict", "vault-busy", "state-unwritable")


class WriteFunction(Protocol):
    """Plans a change on a draft and commits it, as `Workspace.write` does."""

    def __call__(
        self, summary: str, plan: Callable[[Draft], T], *, always_undoable: bool = False
    ) -> WriteResult[T]: ...


class RitualService:
    """Runs rituals and applies the answers to their questions.

    `by` is who will answer, which decides what a question asks for and how far an answer is
    trusted. With `in_conversation`, a question does not repeat output that the answerer was sent.
    """

    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        write: WriteFunction,
        by: Answerer,
        *,
        in_conversation: bool = False,
    ) -> None:
        self._snapshot = snapshot
        self._write = write
        self._by = by
        self._in_conversation = in_conversation
        self._shown: set[str] = set()  # the runs whose text this conversation was sent
        self._versions: dict[tuple[str, str], str] = {}  # of the text last shown, by run and step

    def specs(self) -> dict[str, Spec | InvalidSpecError]:
        """Return each ritual's spec by name, or the error that makes the spec invalid."""
        return all_specs(self._snapshot())

    def spec(self, said: str) -> Spec:
        """Return the spec of the ritual that has the name or trigger phrase `said`."""
        snapshot = self._snapshot()
        return load_spec(snapshot, ritual_for(snapshot, said)[0])

    def run(
        self, said: str, given: str = "", day: date | str | None = None
    ) -> WriteResult[RunResult]:
        """Run the ritual that has the name or trigger phrase `said`, with `given` as its input.

        If the vault cannot be written, the output is still returned, with a failed step "save".
        """
        name, given = ritual_for(self._snapshot(), said, given)
        planned: list[RunResult] = []

        def plan(draft: Draft) -> RunResult:
            spec = load_spec(draft.snapshot, name)
            planned.append(
                run_ritual(draft, spec, given, as_date(day), self._by, self._in_conversation)
            )
            if self._in_conversation:
                self._shown.add(planned[0].run)
            return planned[0]

        try:
            return self._write(f"ritual {name}", refreshing_pages(plan, every_page=True))
        except RefusedError as error:
            if error.code not in WRITE_FAILURES:
                raise
            result = planned[0] if planned else plan(Draft(self._snapshot()))
            return WriteResult(_as_unsaved(result, error), Change(""))

    def answer(self, run: str, step: str, answer: str | dict[str, Any]) -> WriteResult[RunResult]:
        """Apply an answer, given as JSON text or as a dictionary, to a step of a run."""
        values = parse_answer(answer) if isinstance(answer, str) else answer
        if isinstance(values, dict) and (version := self._versions.get((run, step))):
            values = {"version": version} | values
        return self._apply(run, step, values)

    def skip(self, run: str, step: str, reason: str) -> WriteResult[RunResult]:
        """Skip one step that waits or has failed, or every such step if `step` is empty."""
        return self._write(
            f"ritual skip {run}", lambda d: skip_steps(d, run, step, reason), always_undoable=True
        )

    def status(self, run: str, step: str = "") -> RunResult:
        """Return a run with its questions as they would be asked now.

        `run` is a run's id or a ritual's name. If `step` is given, the run must have that step,
        and an answer to it that names no `version` counts as written from the text shown now.
        """
        draft = Draft(self._snapshot())
        record = find_run(draft.snapshot, run, step)
        if step:
            find_step(record, step)
        state = Run(draft, record, answerer=self._by)
        result = result_of(state, state.output_text)
        for question in result.pending:
            version = question.schema.get("properties", {}).get("version")
            if version and question.step == step:
                self._versions[run, step] = version["default"]
        return result

    def recent(self) -> tuple[list[tuple[RunRecord, str]], list[str]]:
        """Return last month's runs, each with what is left of it, and any unreadable records."""
        draft = Draft(self._snapshot())
        records, problems = recent_runs(draft.snapshot)
        current = (current_record(draft, record, self._by) for record in records)
        return [(record, record.unfinished(draft.snapshot.today)) for record in current], problems

    def unfinished(self) -> dict[str, str]:
        """Return what is left of each unfinished run by its id, newest first."""
        return unfinished_runs(Draft(self._snapshot()))[0]

    def model(self) -> Model:
        """Return the configured model, or raise if there is none."""
        return required_model("--model")

    def would_send(self, result: RunResult, step: str = "") -> dict[str, str]:
        """Return the text that `ask_model` would send for each question, by step id."""
        never_store = self._snapshot().settings.never_store
        questions = questions_for_model(result, step)
        return {question.step: question_as_sent(question, never_store) for question in questions}

    def ask_model(self, result: RunResult, step: str = "") -> tuple[ModelAnswers, list[str]]:
        """Have the configured model answer the questions, each in a transaction of its own.

        Returns the outcome and the paths that changed.
        """
        changed: dict[str, None] = {}

        def apply(step_id: str, answer: Any) -> RunResult:
            written = self._apply(result.run, step_id, answer)
            changed.update(dict.fromkeys(written.change.paths))
            return written.result

        never_store = self._snapshot().settings.never_store
        return ask_model(self.model(), never_store, result, apply, step), list(changed)

    def _apply(self, run: str, step: str, answer: Any) -> WriteResult[RunResult]:
        """Commit one answer. If writing fails, the error repeats it, so that it is not lost."""
        try:
            return self._write(
                f"ritual answer {run} {step}",
                refreshing_pages(
                    lambda draft: answer_step(
                        draft, run, step, answer, self._by, run in self._shown
                    )
                ),
                always_undoable=True,
            )
        except RefusedError as error:
            if error.code not in WRITE_FAILURES:
                raise
            text = json.dumps(answer, ensure_ascii=False)
            redacted = self._snapshot().redact(text)
            raise RefusedError(
                error.code, Message(error.with_hints, f" The answer, to send again:\n{redacted}")
            ) from None


def _as_unsaved(result: RunResult, error: RefusedError) -> RunResult:
    """Return a result that could not be saved, without its questions, which no record has."""
    notice = Message("> Nothing below was saved. ", error.with_hints, "\n\n")
    steps = (*result.steps, StepResult("save", "failed", error.with_hints))
    return replace(result, text=Message(notice, result.text), steps=steps, pending=())
