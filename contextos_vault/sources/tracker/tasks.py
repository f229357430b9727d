"""One row of a tracker as a task."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from contextos_vault.markdown.text import fold
from contextos_vault.sources.items import Contact, Item, Reading, given_name_first
from contextos_vault.sources.tracker.columns import TaskRow
from contextos_vault.sources.tracker.dates import CellDate, read_date
from contextos_vault.sources.tracker.table import header_key

_CLOSED = frozenset(
    {"done", "closed", "complete", "completed", "resolved", "finished", "fixed", "archived"}
    | {"canceled", "cancelled", "duplicate", "rejected", "won't do", "won't fix"}
)
_CATEGORIES = {"done": True, "complete": True, "to do": False, "new": False, "in progress": False}
_TICKED = frozenset({"true", "yes", "y", "x", "1", "done", "checked", "✓", "✔", "✅"})
_UNTICKED = frozenset({"false", "no", "n", "0", "unchecked"})
_ROUNDED_ID = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]+", re.I)
_LABEL = re.compile(r"(?<!\S)@([^\s@]+)")
_USER_NUMBER = re.compile(r" ?\([0-9]+\)$")
_PROJECT_NUMBER = re.compile(r" \[\w+\]$")
_PRIORITIES = {"1": ["p1"], "2": ["p2"], "3": ["p3"], "4": []}  # 4 is what an unset one exports as


@dataclass(frozen=True)
class TrackerTask:
    """`item` is None for a task outside the window."""

    key: str
    active: date | None
    item: Item | None


@dataclass
class TaskReader:
    """For the rows of one file."""

    file: str
    format: str
    order: str
    has_comments: bool
    reading: Reading
    _namesakes: Counter[str] = field(default_factory=Counter)

    def task(self, record: TaskRow) -> TrackerTask:
        due, due_text = self._due(record)
        days = {name: self._day(record, name) for name in ("created", "updated", "completed")}
        activity = [day for day in days.values() if day]
        for day in activity:
            self.reading.saw(day)
        active = max(activity, default=None)
        key = self._key(record)
        identity = key or self._made_up_id(record)
        done = self._is_done(record, days["completed"])
        if not self._is_wanted(due, activity, done):
            return TrackerTask(key, active, None)
        people = _assignee(record)
        details = {
            "key": key,
            "status": record["status"],
            "done": done,
            "due": _iso(due),
            "due_text": due_text,
            "completed": _iso(days["completed"]),
            "updated": _iso(days["updated"]),
            "mine": self._is_mine(people[0]) if people else self.format == "todoist",
        } | self._description(record)
        title = " ".join(record["title"].split())
        item = Item("task", title, due or active, None, people, record["text"], identity, details)
        return TrackerTask(key, active, item)

    def _description(self, record: TaskRow) -> dict[str, Any]:
        labels = (
            label.strip() for cell in record.all("labels") for label in re.split("[,;]", cell)
        )
        details = {
            "labels": list(dict.fromkeys(filter(None, labels))),
            "priority": "" if fold(record["priority"]) == "no priority" else record["priority"],
            "project": record["project"],
            "parent": record["parent"],
        }
        comments = [self._comment(cell) for cell in record.all("comments")]
        return details | ({"comments": comments} if self.has_comments else {})

    def _is_wanted(self, due: date | None, activity: list[date], done: bool) -> bool:
        request = self.reading.request
        days = [*activity, due] if due else activity
        overdue = due is not None and due < request.since and not done
        return not days or any(map(request.holds, days)) or (overdue and request.overdue)

    def _due(self, record: TaskRow) -> tuple[date | None, str]:
        """Of Todoist's date and deadline, the earlier."""
        found = {cell: self._date(cell) for cell in (record["due"], record["deadline"]) if cell}
        days = (day.due_day(self.reading.request.zone) for day in found.values() if day)
        unread = "; ".join(cell for cell, day in found.items() if not day)
        if unread and self.format != "todoist":
            self._doubt(record, "due")
        return min(days, default=None), unread

    def _day(self, record: TaskRow, name: str) -> date | None:
        cell = record[name]
        found = self._date(cell) if cell else None
        if cell and not found and fold(cell) not in _TICKED | _UNTICKED:
            self._doubt(record, name)
        return found.day(self.reading.request.zone) if found else None

    def _date(self, cell: str) -> CellDate | None:
        request = self.reading.request
        found = read_date(cell, self.order, min(max(request.today, request.since), request.until))
        if found and not found.has_year:
            self.reading.note(f"{self.file} has dates with no year; the nearest year was taken.")
        return found

    def _doubt(self, record: TaskRow, name: str) -> None:
        self.reading.note(
            f'{self.file}, line {record.line}: the {name} date "{record[name]}" could not be read.'
        )

    def _is_done(self, record: TaskRow, completed: date | None) -> bool:
        if (category := fold(record["category"])) in _CATEGORIES:
            return _CATEGORIES[category]
        if completed or fold(record["completed"]) in _TICKED:
            return True
        if self.format in ("asana", "todoist"):  # Their "status" is only the name of a section.
            return fold(record["completed"]) not in {"", *_UNTICKED}
        ended = record["canceled"] or record["archived"]
        resolved = fold(record["resolution"]) not in ("", "unresolved")
        return bool(ended) or resolved or fold(record["status"]).replace("’", "'") in _CLOSED

    def _is_mine(self, who: Contact) -> bool:
        request = self.reading.request
        mine = {fold(name.strip()) for name in (request.my_name, *request.my_emails)} - {""}
        return not mine.isdisjoint({fold(who.name), who.email})

    def _key(self, record: TaskRow) -> str:
        if not _ROUNDED_ID.fullmatch(record["id"]):
            return record["id"]
        self.reading.note(f"A spreadsheet rounded the ids in {self.file}, so they were left out.")
        return ""

    def _made_up_id(self, record: TaskRow) -> str:
        name = "\n".join((record["project"], record["parent"], record["title"]))
        digest = hashlib.sha256(name.encode()).hexdigest()[:16]
        self._namesakes[digest] += 1
        return digest if self._namesakes[digest] == 1 else f"{digest}-{self._namesakes[digest]}"

    def _comment(self, cell: str) -> dict[str, str | None]:
        """A comment is `date;author;body`, and its body may hold semicolons."""
        stamp, *rest = cell.split(";", 2)
        found = read_date(stamp, self.order, self.reading.request.today)
        if len(rest) < 2 or not (found or not stamp or re.search("[0-9]:[0-9]", stamp)):
            return {"date": None, "author": "", "text": cell}
        day = found.day(self.reading.request.zone) if found else None
        return {"date": _iso(day), "author": rest[0], "text": rest[1]}


def _assignee(record: TaskRow) -> tuple[Contact, ...]:
    name = " ".join(record["assignee"].split())
    if fold(name) == "unassigned":
        return ()
    email = fold(record["email"] or (name if "@" in name and " " not in name else ""))
    # "Vale, Mira" is one person, but "Mira Vale, Jonas Berg" is two and must not be turned round.
    if "," in name and len(name.split()) < 4:
        name = given_name_first(name)
    return (Contact(name or email, email),) if name or email else ()


def _iso(day: date | None) -> str | None:
    return day.isoformat() if day else None


def todoist_tasks(
    records: Iterable[TaskRow], file: str, skip: Callable[[str], None]
) -> Iterator[TaskRow]:
    """The `task` rows, each with its section, parent and comments filled in."""
    project = _PROJECT_NUMBER.sub("", PurePosixPath(file).stem)
    section = ""
    lineage: list[TaskRow] = []  # the latest task, after its parents
    for record in records:
        kind = header_key(record["type"])
        if lineage and kind in ("task", "section"):
            yield lineage[-1]
        if kind == "task":
            while lineage and _indent(lineage[-1]) >= _indent(record):
                lineage.pop()
            lineage.append(_task(record, project, section, lineage[-1]["title"] if lineage else ""))
        elif kind == "section":
            section, lineage = record["title"], []
        elif kind == "note" and lineage:
            author = _USER_NUMBER.sub("", record["author"]).replace(";", ",")
            lineage[-1].cells["comments"].append(f"{record['due']};{author};{record['title']}")
        elif kind not in ("note", "meta") and any(record.cells.values()):
            skip(f"line {record.line}: its TYPE is not task, section, note or meta")
    yield from lineage[-1:]


def _task(record: TaskRow, project: str, section: str, parent: str) -> TaskRow:
    title = " ".join(_LABEL.sub("", record["title"]).split()) or record["title"]
    implied = {"project": [project], "status": [section], "labels": _LABEL.findall(record["title"])}
    tidied = {
        "title": [title],
        "parent": [parent],
        "assignee": [_USER_NUMBER.sub("", record["assignee"])],
        "priority": _PRIORITIES.get(_whole(record["priority"]), record.all("priority")),
        "comments": [],
    }
    return TaskRow(record.line, implied | record.cells | tidied)


def _indent(record: TaskRow) -> int:
    digits = _whole(record["indent"])
    return int(digits) if digits.isdecimal() and len(digits) < 4 else 1


def _whole(number: str) -> str:
    """A spreadsheet may have made 1 into 1.0."""
    return re.sub(r"[.,]0{1,9}$", "", number)
