"""What a distillation did for one domain or project."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from enum import Enum

from contextos_vault.markdown.dates import monday_of
from contextos_vault.markdown.text import counted


class Deed(Enum):
    """Each value is the noun and the verb by which the report tells of it."""

    MOVED = ("dated passage", "moved to the log")
    DECIDED = ("decision", "logged")
    FACT_ADDED = ("fact", "added")
    FACT_CHANGED = ("fact", "changed")
    FACT_DOUBTED = ("fact", "to confirm")
    NOTED = ("other line", "logged")
    OPENED = ("question", "opened")
    RESOLVED = ("answer", "logged")
    FINISHED = ("finished task", "logged")
    TASK_ADDED = ("task", "added")
    TASK_KNOWN = ("task", "already on the list")


@dataclass
class Outcome:
    name: str
    since: date | None = None
    tokens_before: int = 0
    tokens_after: int = 0
    changed: bool = False
    skipped: bool = False
    is_private: bool = False  # it was skipped for that reason, which is no fault
    unreviewed: int = 0  # unread passages that are routed here
    any_unread: bool = False  # in the whole vault, and so perhaps about this one
    filed: int = 0  # changes that filing made this week
    filed_by_week: Counter[date] = field(default_factory=Counter)
    overdue: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    deeds: list[tuple[Deed, date]] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.skipped:
            return "skipped"
        return self._status(self.changed or bool(self.filed))

    def did(self, deed: Deed, day: date) -> None:
        self.deeds.append((deed, day))

    def summary(self, week: date | None = None) -> list[str]:
        counts = self._counts(week)
        return [f"{counted(counts[d], d.value[0])} {d.value[1]}" for d in Deed if counts[d]]

    def status_in(self, week: date) -> str:
        counts = self._counts(week)
        changed = any(deed not in (Deed.TASK_ADDED, Deed.TASK_KNOWN) for deed in counts)
        return (
            "skipped" if self.skipped else self._status(changed or bool(self.filed_by_week[week]))
        )

    def _counts(self, week: date | None) -> Counter[Deed]:
        return Counter(deed for deed, day in self.deeds if week in (None, monday_of(day)))

    def _status(self, changed: bool) -> str:
        if self.unreviewed or (self.any_unread and not changed):
            return "needs-review"
        return "changed" if changed else "no-change"
