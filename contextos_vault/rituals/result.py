"""Define what running, answering or inspecting a ritual returns."""

from dataclasses import asdict, dataclass
from typing import Any

from contextos_vault.rituals.records import Status


@dataclass(frozen=True)
class StepResult:
    """Reports how one step of a run stands.

    Attributes:
        id: The step's id, such as "calendar" or "review.sales".
        status: One of "done", "waiting", "skipped" and "failed".
        detail: A few words on what it did, or on why it waits, was skipped or failed.
    """

    id: str
    status: Status
    detail: str = ""


@dataclass(frozen=True)
class Question:
    """Holds a question that waits for an answer from a person or a model.

    Attributes:
        step: The id of the step, to give with the answer.
        prompt: What is asked.
        context: The material to answer from. It has no private note and no secret.
        tokens: The size of `context`, which never exceeds the `budget` setting.
        schema: The JSON Schema that the answer must fit.
        for_person: Whether only a person can know the answer, so no unattended model is asked.
        catching_up: Whether it is about a day or a week that was missed.
    """

    step: str
    prompt: str
    context: str
    tokens: int
    schema: dict[str, Any]
    for_person: bool = False
    catching_up: bool = False


@dataclass(frozen=True)
class RunResult:
    """Reports a ritual's run: its output, its steps and the questions that wait.

    Attributes:
        run: The run's id, to give with an answer.
        ritual: The ritual's name.
        text: The ritual's output as Markdown. After an answer, it says what the answer changed.
        steps: Every step in order, including those of the rituals that it called.
        pending: The question of each waiting step.
    """

    run: str
    ritual: str
    text: str
    steps: tuple[StepResult, ...]
    pending: tuple[Question, ...]

    @property
    def failed(self) -> bool:
        """Return whether any step failed."""
        return any(step.status == "failed" for step in self.steps)

    @property
    def names_skipped_steps(self) -> bool:
        """Return whether to show the skipped steps. A briefing skips the same ones every day."""
        return self.ritual != "morning"

    def as_json(self) -> dict[str, Any]:
        """Return the fields as a dictionary, with a `status` of "waiting" or "done"."""
        return {"status": "waiting" if self.pending or self.failed else "done", **asdict(self)}
