"""An item: one decision, fact, question, task or piece of prose that somebody wrote."""

from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.tasks import Task
from contextos_vault.vault.content.facts import Fact
from contextos_vault.vault.content.logs import ENTRY_LEVEL


class ItemKind(StrEnum):
    DECISION = "decision"
    QUESTION = "question"
    RESOLVED = "resolved"
    FACT = "fact"
    VALUE = "value"  # an unmarked `Key: value` line, which is also part of another item
    ACTION = "action"
    DONE = "done"
    PROSE = "prose"


@dataclass(frozen=True)
class Item:
    kind: ItemKind
    note: Note
    day: date
    lines: tuple[int, ...]
    text: str = ""  # without its marker
    details: tuple[int, ...] = ()  # those of `lines` that are its sub-bullets
    fact: Fact | None = None
    task: Task | None = None
    imported: bool = False  # somebody else's words: quoted, or from a transcript
    moved: bool = False  # from a context's history, and now in the log
    unsure: bool = False  # its key may mean something other than the context's
    is_dated: bool = True
    is_latest: bool = False  # said just now, so newer than anything else of its day
    code: str = ""  # of its one line, where it comes from a cache and lacks `text` and `task`

    @property
    def entry(self) -> Section | None:
        """The log entry that holds a moved item."""
        around = self.note.sections_around(self.lines[0]) if self.moved else []
        return next((outer for outer in around if outer.level == ENTRY_LEVEL), None)

    def part(self, new: Container[int]) -> "Item | None":
        """What is left of the item when only the lines in `new` count."""
        lines = tuple(number for number in self.lines if number in new)
        if not lines:
            return None
        if self.kind is ItemKind.PROSE or self.lines[0] not in new:
            # A sub-bullet added to a decision that is already in the log waits for a reader.
            return replace(self, kind=ItemKind.PROSE, lines=lines, details=(), fact=None)
        return self
