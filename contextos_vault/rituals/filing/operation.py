"""Define an operation, which is one thing that a reader files, and where it comes from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import Any

from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import as_date
from contextos_vault.markdown.note import visible_text
from contextos_vault.vault.facts import CONFIRM, SOURCE

OPERATIONS = (
    *("fact", "correct", "decision", "question", "resolve"),
    *("promise", "done", "cancel", "event", "name", "ask"),
)
INBOX_AGE = timedelta(days=15)  # an inbox item has no date, and may be this old
_TEXT = {"type": "string", "maxLength": 400}
# Each daily question carries this, so it has no descriptions. The prompt explains the parts.
OPERATION_PARTS = {
    "op": {"enum": list(OPERATIONS)},
    **dict.fromkeys(("domain", "key", "old", "text", "who"), _TEXT),
    "due": {"type": "string", "format": "date"},
}


class Answerer(StrEnum):
    """Says who answers a question, which decides how far the answer is trusted."""

    PERSON = "person"  # typing at the terminal
    ASSISTANT = "assistant"  # JSON from someone who may have the person beside them
    MODEL = "model"  # unattended


@dataclass(frozen=True)
class Operation:
    """Holds one change that a reader asks for. Which fields count depends on `op`."""

    op: str  # one of OPERATIONS
    text: str = ""  # the new value, sentence, question or task
    domain: str = ""  # or a project, for a decision or an event
    key: str = ""  # a fact's key, or a nickname
    old: str = ""  # some words of the line that it changes
    who: str = ""  # who owes a promise, if not the user
    due: date | None = None
    is_guess: bool = False  # the reader marked it `[confirm]`

    @classmethod
    def from_answer(cls, values: Mapping[str, Any]) -> "Operation":
        """Read an operation from an answer, and strip any source or mark that the reader wrote."""
        given = {
            name: str(values.get(name, "")) for name in ("text", "domain", "key", "old", "who")
        }
        texts = {
            name: CONFIRM.sub("", SOURCE.sub("", text)).strip() for name, text in given.items()
        }
        is_guess = bool(CONFIRM.search(given["text"]))
        return cls(values["op"], **texts, due=as_date(values.get("due")), is_guess=is_guess)


@dataclass(frozen=True)
class OperationOrigin:
    """Holds the passage or conversation that an operation rests on, and how far it is trusted."""

    source: str  # a link, or words
    day: date
    doubt: str = ""  # why it needs confirming, if it does
    path: str = ""  # of the passage's note
    is_old: bool = False  # from before the contexts were last known to be current
    earliest: date | None = None  # if `day` is only the latest day that it can be from
    task_title: str = ""  # the words of the passage, if it is one open box

    def cited(self, text: str) -> str:
        """Return the text with its mark, if it needs one, and its source."""
        mark = " [confirm]" if self.doubt else ""
        line = f"{text}{mark} (source: {self.source})"
        if self.doubt and not CONFIRM.search(visible_text(line)):
            raise InputError(
                "bad-option", "Its text would hide the [confirm] mark. Give plain words."
            )
        return line


def require_parts(operation: Operation, *parts: str) -> None:
    """Raise if any of the named fields of the operation is empty."""
    if missing := [f"`{part}`" for part in parts if not getattr(operation, part)]:
        raise InputError("bad-option", f"`{operation.op}` needs {' and '.join(missing)}.")
