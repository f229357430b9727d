"""Running rituals and answering their questions."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any, Protocol, TypeVar

from contextos_vault.config import Model, required_model
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.errors import RefusedError
from contextos_vault.hints import Message
from contextos_vault.markdown.dates import as_date
from contextos_vault.rituals.answers import answer_step, parsed_answer, skip_steps, step_called
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.model_answers import ModelAnswers, ask_model, askable, would_send
from contextos_vault.rituals.questions import as_it_stands, result_of, unfinished_runs
from contextos_vault.rituals.records import RunRecord, recent_runs, run_called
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


class Writer(Protocol):
    def __call__(
        self, summary: str, plan: Callable[[Draft], T], *, always_undoable: bool = False
    ) -> WriteResult[T]: ...


class RitualService:
    """`by` is who will answer, which decides what a question asks for and how far it is trusted."""

    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        write: Writer,
        by: Answerer,
        *,
        in_conversation: bool = False,
    ) -> None:
        self._snapshot = snapshot
        self._write = write
        self._by = by
        self._in_conversation = in_conversation
        self._shown: set[str] = set()  # the runs whose text this conversation was sent

    def specs(self) -> dict[str, Spec | InvalidSpecError]:
        return all_specs(self._snapshot())

    def spec(self, said: str) -> Spec:
        snapshot = self._snapshot()
        return load_spec(snapshot, ritual_for(snapshot, said)[0])

    def run(
        self, said: str, given: str = "", day: date | str | None = None
    ) -> WriteResult[RunResult]:
        """`said` is a ritual's name, or a phrase that calls it."""
        name, given = ritual_for(self._snapshot(), said, given)
        planned: list[RunResult] = []

        def plan(draft: Draft) -> RunResult:
            spec = load_spec(draft.snapshot, name)
            planned.append(
                run_ritual(draft, spec, given, as_date(day), self._by, self._in_conversation)
            )
            self._shown.update([planned[0].run] * self._in_conversation)
            return planned[0]

        try:
            return self._write(f"ritual {name}", plan)
        except RefusedError as error:
            if error.code not in WRITE_FAILURES:
                raise
            result = planned[0] if planned else plan(Draft(self._snapshot()))
            return WriteResult(_unsaved(result, error), Change(""))

    def answer(self, run: str, step: str, answer: str | dict[str, Any]) -> WriteResult[RunResult]:
        """`answer` is JSON, or its value."""
        return self._apply(run, step, parsed_answer(answer) if isinstance(answer, str) else answer)

    def skip(self, run: str, step: str, reason: str) -> WriteResult[RunResult]:
        return self._write(
            f"ritual skip {run}", lambda d: skip_steps(d, run, step, reason), always_undoable=True
        )

    def status(self, run: str, step: str = "") -> RunResult:
        """One run, with its questions as they would be put now. It must have `step`, if given."""
        draft = Draft(self._snapshot())
        record = run_called(draft.snapshot, run, step)
        if step:
            step_called(record, step)
        looked_at = Run(draft, record, by=self._by)
        return result_of(looked_at, looked_at.findings)

    def recent(self) -> tuple[list[tuple[RunRecord, str]], list[str]]:
        """Last month's runs, each with what is left of it, and what is wrong with any record."""
        draft = Draft(self._snapshot())
        records, problems = recent_runs(draft.snapshot)
        current = (as_it_stands(draft, record) for record in records)
        return [(record, record.unfinished(draft.snapshot.today)) for record in current], problems

    def unfinished(self) -> dict[str, str]:
        return unfinished_runs(Draft(self._snapshot()))[0]

    def model(self) -> Model:
        return required_model("--model")

    def would_send(self, result: RunResult, step: str = "") -> dict[str, str]:
        return {question.step: would_send(question) for question in askable(result, step)}

    def ask_model(self, result: RunResult, step: str = "") -> tuple[ModelAnswers, list[str]]:
        """Each answer is a transaction of its own. Also returns the paths that changed."""
        changed: dict[str, None] = {}

        def apply(step_id: str, answer: Any) -> RunResult:
            written = self._apply(result.run, step_id, answer)
            changed.update(dict.fromkeys(written.change.paths))
            return written.result

        return ask_model(self.model(), result, apply, step), list(changed)

    def _apply(self, run: str, step: str, answer: Any) -> WriteResult[RunResult]:
        try:
            return self._write(
                f"ritual answer {run} {step}",
                lambda draft: answer_step(draft, run, step, answer, self._by, run in self._shown),
                always_undoable=True,
            )
        except RefusedError as error:
            if error.code not in WRITE_FAILURES:
                raise
            text = json.dumps(answer, ensure_ascii=False)
            kept = self._snapshot().redact(text)
            raise RefusedError(
                error.code, f"{error.message} The answer, to send again:\n{kept}"
            ) from None


def _unsaved(result: RunResult, error: RefusedError) -> RunResult:
    """The text is still worth having. Its questions are on no record, so none can be answered."""
    notice = f"> Nothing below was saved. {error.message}\n\n"
    steps = (*result.steps, StepResult("save", "failed", error.message))
    return replace(result, text=Message(notice, result.text), steps=steps, pending=())
