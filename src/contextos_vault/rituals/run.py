"""What the steps of one run share, and what the run returns."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from contextos_vault.edits.draft import Draft

if TYPE_CHECKING:
    from contextos_vault.sources.calendar import Event


class SkippedError(Exception):
    """A step has nothing to do. The message says why."""


@dataclass
class Run:
    draft: Draft
    notices: list[str] = field(default_factory=list)  # shown first: what could not be read or done
    parts: dict[str, list[str]] = field(default_factory=dict)  # the output, by title
    remarks: list[str] = field(default_factory=list)  # on this run alone, so not for the journal
    meetings: "list[Event] | None" = None  # until a calendar has been read
    calendar_lists_people: bool = False
    meeting_notes: "dict[Event, str]" = field(default_factory=dict)

    def lines(self, without: str = "") -> list[str]:
        lines = [f"> {notice}" for notice in self.notices]
        for title, part in self.parts.items():
            if part and title != without:
                lines += ["", f"**{title}**", *part]
        return lines[1:] if lines and not lines[0] else lines


@dataclass(frozen=True)
class StepResult:
    id: str
    status: Literal["done", "waiting", "skipped", "failed"]
    detail: str = ""


@dataclass(frozen=True)
class Question:
    """A judgement that nobody has answered."""

    step: str
    prompt: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class RunResult:
    run: str
    text: str
    steps: tuple[StepResult, ...]
    pending: tuple[Question, ...]

    @property
    def failed(self) -> bool:
        return any(step.status == "failed" for step in self.steps)

    def as_json(self) -> dict[str, Any]:
        return {"status": "waiting" if self.pending or self.failed else "done", **asdict(self)}
