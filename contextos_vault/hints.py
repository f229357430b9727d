"""Keep advice on what to do next as data, so that each front end can word it.

The library writes `Message("No open task fits. ", Hint.LIST_TASKS, " shows them.")`. That is a
string in the command line's wording, and it also knows where its hints are. Another front end
passes it to `apply_wording` with its own wording, and a note gets it `in_plain_words`. Text that
is not a hint is never changed.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum, unique
from typing import NamedTuple, Self


@unique
class Hint(StrEnum):
    """Names a next step. Its value is the command line's wording, with `{}` for an argument."""

    ADD_SOURCE = "See `vault sources add`"
    ARCHIVE = "use `vault archive`"
    ASK_TO_FILE = 'Say "file my notes"'
    BRIEFING = "`vault briefing`"
    CONFIRM = "`vault confirm`"
    DISTILL = "`vault distill`"
    DOCTOR = "`vault doctor`"
    EXPLORE_CODE = "`vault code explore`"
    FILE_BACKLOG = 'Say "file my backlog"'
    FILE_NOTES = 'Say "file my notes" to Claude, or run `vault ritual answer`'
    FIX = "`vault validate --fix`"
    FORGET = "Confirm in the dashboard or with `vault forget`"
    GIVE_SOURCE = "`vault sources add`"
    INDEX = "`vault index`"
    INIT = "`vault init`"
    PRIVATE_LIST = "the `private` setting"
    INSTALL_EXTRA = (
        'In a clone of the project, run `pipx install --force ".[{0}]"` or `pip install ".[{0}]"`'
    )
    LIST_FILED = " `vault filed` lists them."
    LIST_HISTORY = " `vault history` lists this computer's changes."
    LIST_RITUALS = "`vault ritual list`"
    LIST_RUNS = "`vault ritual status`"
    LIST_SOURCES = " `vault sources` lists the sources by name."
    LIST_TASKS = "`vault task list`"
    NAME_VAULT = "Name one with --vault DIR, or make one with `vault init DIR`"
    NEW_DOMAIN = "`vault new domain`"
    NEW_VAULT = "make a vault with `vault init`"
    PASTE_TRANSCRIPT = "give `-` and paste the text"
    READ_CODE_LOG = "`vault code log {}`"
    REMOVE_SOURCE = "`vault sources remove {}`"
    RUN_EOW = "`vault ritual run eow`"
    RUN_TRANSCRIPT = "`vault ritual run transcript`"
    SEAL = "`vault seal`"
    SHIP = "`vault ship`"
    TAKE_BACK = "To take a line back: `vault filed undo ID`."
    TAKE_NEW = (
        "To take all the new texts at once, and archive yours, run `vault upgrade --take-new`."
    )
    UNDO = "`vault undo`"
    UNDO_CODE_CHANGE = "`vault code undo {}`"
    UPGRADE = "`vault upgrade`"
    VALIDATE = "`vault validate`"

    COLUMN_OPTION = "`--column {}=HEADER`"
    DATE_OPTION = "--date"
    DATE_ORDER_OPTION = "Add `--date-order dmy` (or mdy), or set `date_order` in settings"
    DOMAIN_OPTION = "--domain"
    DONE_STATUS_OPTION = "`--done-status STATUS`"
    DUE_OPTION = "--due"
    FROM_OPTION = "`--from`"

    # The argument of these is the command line's whole advice, which the others replace or drop.
    CONNECT = "{}"
    TERMINAL_ONLY = "{0}"

    # These hold ids, which a person at the dashboard has no use for.
    ANSWER_RUNS = "{}: `vault ritual answer`"
    BROKEN_RULE = "break the rule {}"
    CLOSED_BY_RUN = "closed by {}"

    def of(self, argument: object) -> "Message":
        """Return this hint with its argument filled in."""
        return Message(Span(self.format(argument), self, str(argument)))


# The wording for an owner who has Claude and the dashboard, but no terminal. Notes are written in
# it, and the server and the dashboard use it wherever they have no tool or button of their own.
PLAIN_WORDING = {
    Hint.ADD_SOURCE: "“Add a source” in the dashboard adds one",
    Hint.ARCHIVE: "archive it",
    Hint.ASK_TO_FILE: 'Say "file my notes" to Claude',
    Hint.BRIEFING: 'the morning ritual (say "start my day" to Claude)',
    Hint.CONFIRM: "“To confirm” in the dashboard",
    Hint.DISTILL: "“Distillation” in the dashboard",
    Hint.DOCTOR: 'the setup check (say "check my setup" to Claude)',
    Hint.EXPLORE_CODE: "the code search",
    Hint.FILE_BACKLOG: 'Say "file my backlog" to Claude',
    Hint.FILE_NOTES: 'Say "file my notes" to Claude',
    Hint.FIX: "“Make all safe fixes” in the dashboard",
    Hint.FORGET: "Confirm that with “Finish forgetting” in the dashboard",
    Hint.GIVE_SOURCE: "“Add a source” in the dashboard",
    Hint.INDEX: "“Build the index” in the dashboard",
    Hint.INIT: "“Add missing files” in the dashboard",
    Hint.INSTALL_EXTRA: "Whoever installed ContextOS can add its `{}` extra, as the README says",
    Hint.LIST_FILED: " The dashboard lists them under “Unread”.",
    Hint.LIST_HISTORY: " The dashboard lists this computer's changes.",
    Hint.LIST_RITUALS: "“Rituals” in the dashboard",
    Hint.LIST_RUNS: "“Waiting for you” in the dashboard",
    Hint.LIST_SOURCES: "",
    Hint.LIST_TASKS: "the task list",
    Hint.NAME_VAULT: "Choose the vault's folder in the settings of the extension or the plugin",
    Hint.NEW_DOMAIN: "asking Claude for a new domain",
    Hint.NEW_VAULT: "create that folder",
    Hint.PASTE_TRANSCRIPT: "paste the transcript's text",
    Hint.PRIVATE_LIST: "“Private notes” under Settings in the dashboard",
    Hint.READ_CODE_LOG: "the log of run {}",
    Hint.REMOVE_SOURCE: "its “Remove” button in the dashboard",
    Hint.RUN_EOW: 'the end-of-week ritual (say "end of week" to Claude)',
    Hint.RUN_TRANSCRIPT: 'the transcript ritual (say "process this transcript" to Claude)',
    Hint.SEAL: "“Accept the edits” in the dashboard",
    Hint.SHIP: "“Ship” in the dashboard",
    Hint.TAKE_BACK: "To take a line back, ask Claude.",
    Hint.TAKE_NEW: "Or choose for each file under “Upgrade” in the dashboard.",
    Hint.UNDO: "“Undo” in the dashboard",
    Hint.UNDO_CODE_CHANGE: "asking Claude to undo code change {}",
    Hint.UPGRADE: "“Upgrade” in the dashboard",
    Hint.VALIDATE: "“Findings” in the dashboard",
    Hint.COLUMN_OPTION: "the {} column in the dashboard's form “Add a source”",
    Hint.DATE_OPTION: "its date",
    Hint.DATE_ORDER_OPTION: "Choose its order of dates in the dashboard's form “Add a source”",
    Hint.DOMAIN_OPTION: "its name",
    Hint.DONE_STATUS_OPTION: "the dashboard's form “Add a source”",
    Hint.DUE_OPTION: "a date in the form",
    Hint.FROM_OPTION: "the line number",
    Hint.CONNECT: "To connect afresh, install the extension or the plugin, as the README says.",
    Hint.TERMINAL_ONLY: "",
    Hint.ANSWER_RUNS: "{}: see “Waiting for you” in the dashboard",
    Hint.BROKEN_RULE: Hint.BROKEN_RULE.value,
    Hint.CLOSED_BY_RUN: Hint.CLOSED_BY_RUN.value,
}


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
    # Each hint has one group, which holds its argument or nothing.
    patterns = (
        re.escape(hint).replace(r"\{\}", "([^`]+)") if "{}" in hint else f"{re.escape(hint)}()"
        for hint in hints
    )
    pieces: list[str] = []
    end = 0
    for match in re.finditer("|".join(patterns), text):
        group = match.lastindex or 1
        pieces += [text[end : match.start()], hints[group - 1].of(match[group])]
        end = match.end()
    return Message(*pieces, text[end:])


def restore_commands(text: str) -> Message:
    """Return the toolkit's own words with their hints, after they were kept as a plain string.

    Never pass a note's text, in which a command is the owner's own.
    """
    if isinstance(text, Message):
        return text
    return restore_hints(text, [hint for hint in Hint if "`" in hint and not hint.startswith("{")])


def map_text(text: str, change: Callable[[str], str]) -> Message:
    """Return the text with `change` applied to each piece that is not a hint.

    The spaces around each piece are kept, since they part it from a hint.
    """
    pieces: list[str | Span] = []
    for span in _spans(text):
        words = span.text.strip()
        pieces.append(span if span.hint else span.text.replace(words, change(words), 1))
    return Message(*pieces)


def apply_wording(text: str, wording: Mapping[Hint, str]) -> str:
    """Return the text with its hints in a front end's wording. Other hints stay as they are."""
    worded = ""
    for span in _spans(text):
        piece = span.text
        if span.hint and span.hint in wording:
            piece = wording[span.hint].format(span.argument)
            if worded.endswith(". "):
                piece = piece[:1].upper() + piece[1:]
        worded += piece
    return worded


def in_plain_words(text: str) -> str:
    """Return the text as it is written into a note, with advice that needs no terminal."""
    return apply_wording(text, PLAIN_WORDING)


def _spans(piece: str | Span) -> tuple[Span, ...]:
    if isinstance(piece, Message):
        return piece.spans
    if isinstance(piece, Hint):
        return (Span(piece.value, piece),)
    return (piece,) if isinstance(piece, Span) else (Span(piece),)
