"""What every judgement has: its topics, the question for each, and what an answer does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from contextos_vault.editing.given_text import as_line
from contextos_vault.errors import NOTHING_WRITTEN, RefusedError
from contextos_vault.hints import Message
from contextos_vault.markdown.note import visible_text
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.judgements.material import Material
from contextos_vault.rituals.records import StepRecord, Topic
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.vault.content.facts import CONFIRM, key_value

REFUSED = "answer-refused"

Schema = dict[str, Any]
Answer = dict[str, Any]


@dataclass(frozen=True)
class Ask:
    prompt: str
    material: Material
    schema: Schema


class Judgement(ABC):
    replaceable = False  # an answer only rewrites its own block, so another may follow it
    goes_on = False  # what did not fit one question is asked next
    asks_anew = False  # each run of the ritual is about something new
    for_person = False
    writes_summary = False  # its prose is the toolkit's own, and so is never queued for filing
    follows_answers = False  # an answer earlier in the run can give it something to ask

    @abstractmethod
    def topics(self, run: Run, step: StepRecord) -> list[Topic]:
        """One for each question. Raises SkippedError when there is nothing to ask.

        `step` is the one that still waits from earlier in this run, if there is one.
        """

    @abstractmethod
    def ask(self, run: Run, step: StepRecord) -> Ask: ...

    @abstractmethod
    def apply(self, run: Run, step: StepRecord, answer: Answer) -> list[str]:
        """Write an answer that fits the schema, and say what was done."""

    def asks_again(self, run: Run) -> bool:
        """Return whether a run asks even what was settled or skipped earlier in it."""
        return False

    def require_current(self, run: Run, topic: Topic) -> None:  # noqa: B027
        """Raises SkippedError if what the question was about is gone."""


def topic_of(step: StepRecord) -> Topic:
    if step.topic is None:
        raise SkippedError("its record has no question")
    return step.topic


def refusal(message: str) -> RefusedError:
    return RefusedError(
        REFUSED, Message("The answer was refused. ", message, f" {NOTHING_WRITTEN}")
    )


def marked(text: str, *, inferred: bool) -> str:
    """A mark inside code is only text."""
    if not inferred or CONFIRM.search(visible_text(text)):
        return text
    if not CONFIRM.search(visible_text(f"{text} [confirm]")):
        raise refusal(f'"{text[:60]}" would hide its [confirm] mark. Give plain words.')
    return f"{text} [confirm]"


def own_words(run: Run, text: str) -> str:
    """Free text as one line. It is unverified if a model wrote it, or it would set a fact."""
    line = as_line(run.snapshot, text)
    sets_a_fact = run.by is Answerer.ASSISTANT and key_value(line) is not None
    return marked(line, inferred=run.by is Answerer.MODEL or sets_a_fact)


def bullets(run: Run, texts: Sequence[str]) -> list[str]:
    return [f"- {as_line(run.snapshot, text)}" for text in texts]


def heading(run: Run, title: str) -> str:
    return f"**{title}**" + " (suggested by a model)" * (run.by is Answerer.MODEL)


def text(description: str, length: int = 500) -> Schema:
    return {"type": "string", "maxLength": length, "description": description}


def one_of(description: str, options: Sequence[str | int]) -> Schema:
    return {"enum": list(options), "description": description}


def day(description: str) -> Schema:
    return {"type": "string", "format": "date", "description": f"{description}, as YYYY-MM-DD"}


def list_of(
    description: str, item: Schema | None = None, *, least: int = 0, most: int = 20
) -> Schema:
    """Of short texts, unless `item` says otherwise."""
    items = item or {"type": "string", "maxLength": 500}
    limits = {"minItems": least} if least else {}
    return {"type": "array", "description": description, "items": items, **limits, "maxItems": most}


def fields(*required: str, **properties: Schema | None) -> Schema:
    """An object. A property given as None is left out."""
    present = {name: schema for name, schema in properties.items() if schema}
    wanted = [name for name in required if name in present]
    return {
        "type": "object",
        "properties": present,
        "required": wanted,
        "additionalProperties": False,
    }
