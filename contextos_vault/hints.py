"""Keep advice on what to do next as data, so that each front end can word it.

The library writes `Message("No open task fits. ", Hint.LIST_TASKS, " shows them.")`. That is a
string in the command line's wording, and it also knows where its hints are. Another front end
passes it to `worded` with its own wording. Text that is not a hint is never changed.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum, unique
from typing import NamedTuple, Self


@unique
class Hint(StrEnum):
    """Names a next step. Its value is the command line's wording, with `{}` for an argument."""

    ADD_SOURCE = "See `vault sources add`"
    ANSWER = "`vault ritual answer`"
    ARCHIVE = "use `vault archive`"
    ASK_TO_FILE = 'Say "file my notes"'
    BRIEFING = "`vault briefing`"
    CONFIRM = "`vault confirm`"
    DISTILL = "`vault distill`"
    FILE_BACKLOG = 'Say "file my backlog"'
    FILE_NOTES = 'Say "file my notes" to Claude, or run `vault ritual answer`'
    FIX = "`vault validate --fix`"
    FORGET = "Confirm in the dashboard or with `vault forget`"
    INDEX = "`vault index`"
    INIT = "`vault init`"
    LIST_FILED = " `vault filed` lists them."
    LIST_HISTORY = " `vault history` lists this computer's changes."
    LIST_RITUALS = "`vault ritual list`"
    LIST_RUNS = "`vault ritual status`"
    LIST_TASKS = "`vault task list`"
    LIST_UNREAD = "`vault unread`"
    PASTE_TRANSCRIPT = "give `-` and paste the text"
    READ_CODE_LOG = "`vault code log {}`"
    RUN_EOW = "`vault ritual run eow`"
    RUN_TRANSCRIPT = "`vault ritual run transcript`"
    SEAL = "`vault seal`"
    SHIP = "`vault ship`"
    TAKE_BACK = "To take a line back: `vault filed undo ID`."
    UNDO = "`vault undo`"
    UNDO_CODE_CHANGE = "`vault code undo {}`"
    UPGRADE = "`vault upgrade`"
    VALIDATE = "`vault validate`"

    DATE_OPTION = "--date"
    DOMAIN_OPTION = "--domain"
    DUE_OPTION = "--due"
    FROM_OPTION = "`--from`"

    # These hold ids, which a person at the dashboard has no use for.
    ANSWER_RUNS = "{}: `vault ritual answer`"
    BROKEN_RULE = "break the rule {}"
    CLOSED_BY_RUN = "closed by {}"

    def of(self, argument: object) -> "Message":
        """Return this hint with its argument filled in."""
        return Message(Span(self.format(argument), self, str(argument)))


class Span(NamedTuple):
    """Holds a piece of a message: plain text, or a hint in the command line's wording."""

    text: str
    hint: Hint | None = None
    argument: str = ""


class Message(str):
    """A string that knows which of its pieces are hints.

    An f-string or `str.join` gives a plain string, which keeps the command line's wording in every
    front end. To keep the hints, combine messages with `Message(...)` or `join_messages`.
    """

    spans: tuple[Span, ...]

    def __new__(cls, *pieces: str | Span) -> Self:
        spans = tuple(span for piece in pieces for span in _spans(piece))
        message = super().__new__(cls, "".join(span.text for span in spans))
        message.spans = spans
        return message

    def removesuffix(self, suffix: str, /) -> "Message":
        """Remove a suffix as `str` does, and keep the hints."""
        return self._cut_to(len(super().removesuffix(suffix)))

    def rstrip(self, characters: str | None = None, /) -> "Message":
        """Strip the end as `str` does, and keep the hints."""
        return self._cut_to(len(super().rstrip(characters)))

    def _cut_to(self, length: int) -> "Message":
        kept: list[str | Span] = []
        for span in self.spans:
            kept.append(span if len(span.text) <= length else span.text[:length])
            length = max(length - len(span.text), 0)
        return Message(*kept)


def join_messages(separator: str, texts: Iterable[str]) -> Message:
    """Join texts as `str.join` does, and keep their hints."""
    pieces = [piece for text in texts for piece in (separator, text)]
    return Message(*pieces[1:])


def restore_hints(text: str, hints: Sequence[Hint]) -> Message:
    """Return a message that was stored as a plain string, given the hints that it may hold."""
    if not hints:
        return Message(text)
    pieces = re.split(f"({'|'.join(map(re.escape, hints))})", text)
    return Message(*(Hint(piece) if piece in hints else piece for piece in pieces))


def apply_wording(text: str, wording: Mapping[Hint, str]) -> str:
    """Return the text with its hints in a front end's wording. Other hints stay as they are."""
    return "".join(
        wording[span.hint].format(span.argument)
        if span.hint and span.hint in wording
        else span.text
        for span in _spans(text)
    )


def _spans(piece: str | Span) -> tuple[Span, ...]:
    if isinstance(piece, Message):
        return piece.spans
    if isinstance(piece, Hint):
        return (Span(piece.value, piece),)
    return (piece,) if isinstance(piece, Span) else (Span(piece),)
