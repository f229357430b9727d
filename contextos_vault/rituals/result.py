"""What running, answering or looking at a ritual returns."""

from dataclasses import asdict, dataclass
from typing import Any

from contextos_vault.rituals.records import Status


@dataclass(frozen=True)
class StepResult:
    id: str
    status: Status
    detail: str = ""


@dataclass(frozen=True)
class Question:
    """A judgement that nobody has answered."""

    step: str
    prompt: str
    context: str
    tokens: int  # of `context`, and never above the `budget` setting
    schema: dict[str, Any]
    for_person: bool = False  # no unattended model may answer it
    catching_up: bool = False  # it is about a day or a week that was missed


@dataclass(frozen=True)
class RunResult:
    run: str
    ritual: str
    text: str
    steps: tuple[StepResult, ...]
    pending: tuple[Question, ...]

    @property
    def failed(self) -> bool:
        return any(step.status == "failed" for step in self.steps)

    def as_json(self) -> dict[str, Any]:
        return {"status": "waiting" if self.pending or self.failed else "done", **asdict(self)}
