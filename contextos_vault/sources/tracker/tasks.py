"""Turn the rows of a tracker into tasks, including Todoist's nested rows."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from contextos_vault.hints import Hint
from contextos_vault.markdown.text import counted, fold
from contextos_vault.sources.items import Contact, Reading, SourceItem, given_name_first
from contextos_vault.sources.tracker.columns import TaskRow
from contextos_vault.sources.tracker.date_languages import DateTranslator
from contextos_vault.sources.tracker.dates import CellDate, parse_cell_date
from contextos_vault.sources.tracker.statuses import (
    is_finished,
    is_named_in,
    is_ticked,
    records_an_ending,
)
from contextos_vault.sources.tracker.table import header_key

_STATUSES_LISTED = 10
_ROUNDED_ID = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]+", re.I)
_LABEL = re.compile(r"(?<!\S)@([^\s@]+)")
_USER_NUMBER = re.compile(r" ?\([0-9]+\)$")
_PROJECT_NUMBER = re.compile(r" \[\w+\]$")
_PRIORITIES = {"1": ["p1"], "2": ["p2"], "3": ["p3"], "4": []}  # 4 is what an unset one exports as


@dataclass(frozen=True)
class TrackerTask:
    """Holds a task's id, its last day of activity, and its item if it is in the window."""

    key: str
    active: date | None
    item: SourceItem | None


@dataclass
class TaskBuilder:
    """Builds tasks from the rows of one file."""

    file: str
    format: str
    order: str
    translator: DateTranslator
    has_comments: bool
    reading: Reading
    _namesakes: Counter[str] = field(default_factory=Counter)
    _unknown_statuses: Counter[str] = field(default_factory=Counter)

    def build(self, row: TaskRow) -> TrackerTask:
        """Build the task for one row."""
        due, due_text = self._due(row)
        days = {name: self._day(row, name) for name in ("created", "updated", "completed")}
        activity = [day for day in days.values() if day]
        for day in activity:
            self.reading.update_newest(day)
        active = max(activity, default=None)
        key = self._key(row)
        identity = key or self._generate_id(row)
        done = self._is_done(row, days["completed"])
        if not self._is_requested(due, activity, bool(done)):
            return TrackerTask(key, active, None)
        if done is None:
            self._unknown_statuses[row["status"] or row["category"] or row["completed"]] += 1
        people = self._assignees(row)
        details = {
            "key": key,
            "status": row["status"],
            "done": bool(done),
            "due": _iso(due),
            "due_text": due_text,
            "completed": _iso(days["completed"]),
            "updated": _iso(days["updated"]),
            "mine": any(map(self._is_mine, people)) if people else self.format == "todoist",
        } | self._descriptive_details(row)
        title = " ".join(row["title"].split())
        item = SourceItem(
            "task", title, due or active, None, people, row["text"], identity, details
        )
        return TrackerTask(key, active, item)

    def warn_of_statuses(self) -> None:
        """Name the statuses that were not understood, unless the user has listed the finished."""
        if not self._unknown_statuses or self.reading.request.done_statuses:
            return
        names = [f'"{name}"' for name, _ in self._unknown_statuses.most_common()]
        more = f" and {len(names) - _STATUSES_LISTED:,} more" if names[_STATUSES_LISTED:] else ""
        # Only the first few notes are shown, and this one may concern many tasks.
        self.reading.notes.insert(
            0,
            f"{self.file}: {counted(self._unknown_statuses.total(), 'task')} counted as open, "
            f"with a status that is not known: {', '.join(names[:_STATUSES_LISTED])}{more}. "
            f"Name each status that means finished with {Hint.DONE_STATUS_OPTION}.",
        )

    def _assignees(self, row: TaskRow) -> tuple[Contact, ...]:
        """Return the people that a task is assigned to. Only Trello has several."""
        if self.format != "trello":
            return _assignee(row)
        names = (" ".join(name.split()) for name in row["assignee"].split(","))
        return tuple(Contact(name) for name in names if name)

    def _descriptive_details(self, row: TaskRow) -> dict[str, Any]:
        """Return the labels, priority, project and parent, and the comments if there can be any."""
        labels = (label.strip() for cell in row.all("labels") for label in re.split("[,;]", cell))
        details = {
            "labels": list(dict.fromkeys(filter(None, labels))),
            "priority": "" if fold(row["priority"]) == "no priority" else row["priority"],
            "project": row["project"],
            "parent": row["parent"],
        }
        comments = [self._parse_comment(cell) for cell in row.all("comments")]
        return details | ({"comments": comments} if self.has_comments else {})

    def _is_requested(self, due: date | None, activity: list[date], done: bool) -> bool:
        """Return whether a task is undated, has a date in the window, or is overdue as asked."""
        request = self.reading.request
        days = [*activity, due] if due else activity
        overdue = due is not None and due < request.since and not done
        return not days or any(map(request.includes, days)) or (overdue and request.overdue)

    def _due(self, row: TaskRow) -> tuple[date | None, str]:
        """Return the due day, and any due text that is no date. Of two days, the earlier counts."""
        found = {cell: self._parse_date(cell) for cell in (row["due"], row["deadline"]) if cell}
        days = (day.due_day(self.reading.request.zone) for day in found.values() if day)
        unread = "; ".join(cell for cell, day in found.items() if not day)
        if unread and self.format != "todoist":
            self._warn_of_date(row, "due")
        return min(days, default=None), unread

    def _day(self, row: TaskRow, name: str) -> date | None:
        """Return the day in the field `name`. Warn if it holds neither a date nor a tick."""
        cell = row[name]
        found = self._parse_date(cell) if cell else None
        if cell and not found and not self._is_tick(cell):
            self._warn_of_date(row, name)
        return found.day(self.reading.request.zone) if found else None

    def _is_tick(self, cell: str) -> bool:
        """Return whether a cell says yes or no, in place of a date."""
        return is_ticked(cell) or is_finished(cell, self.reading.request.done_statuses) is not None

    def _parse_date(self, cell: str) -> CellDate | None:
        """Parse a date cell. One with no year gets the year nearest to the requested days."""
        request = self.reading.request
        found = parse_cell_date(
            cell, self.order, min(max(request.today, request.since), request.until), self.translator
        )
        if found and not found.has_year:
            self.reading.note(f"{self.file} has dates with no year; the nearest year was taken.")
        return found

    def _warn_of_date(self, row: TaskRow, name: str) -> None:
        self.reading.note(
            f'{self.file}, line {row.line}: the {name} date "{row[name]}" could not be read.'
        )

    def _is_done(self, row: TaskRow, completed: date | None) -> bool | None:
        """Return whether a task is finished, by the most reliable column, or None if unclear."""
        done_statuses = self.reading.request.done_statuses
        if is_named_in(row["status"], done_statuses):
            return True
        if (by_category := is_finished(row["category"])) is not None:
            return by_category
        tick = row["completed"]
        if completed or is_ticked(tick) or is_finished(tick, done_statuses):
            return True
        # These trackers fill the cells only when a task ends, so even an unreadable date counts.
        endings = [row["canceled"], row["archived"], row["resolution"]]
        if self.format in ("jira", "linear", "asana"):
            endings.append(tick)
        if any(map(records_an_ending, endings)):
            return True
        if self.format in ("asana", "todoist"):  # Their "status" is only the name of a section.
            return False
        if self.format == "linear":  # It dates every ending, so other statuses need no warning.
            return bool(is_finished(row["status"]))
        if row["status"]:
            return is_finished(row["status"])
        return None if row["category"] or (tick and not self._is_tick(tick)) else False

    def _is_mine(self, assignee: Contact) -> bool:
        request = self.reading.request
        mine = {fold(name.strip()) for name in (request.my_name, *request.my_emails)} - {""}
        if self.format == "trello":  # It gives user names, such as "miravale".
            return header_key(assignee.name) in map(header_key, mine)
        return not mine.isdisjoint({fold(assignee.name), assignee.email})

    def _key(self, row: TaskRow) -> str:
        """Return the tracker's id for a task, or "" if a spreadsheet has rounded it."""
        if not _ROUNDED_ID.fullmatch(row["id"]):
            return row["id"]
        self.reading.note(f"A spreadsheet rounded the ids in {self.file}, so they were left out.")
        return ""

    def _generate_id(self, row: TaskRow) -> str:
        """Return an id from the project, parent and title, numbered if those repeat."""
        name = "\n".join((row["project"], row["parent"], row["title"]))
        digest = hashlib.sha256(name.encode()).hexdigest()[:16]
        self._namesakes[digest] += 1
        return digest if self._namesakes[digest] == 1 else f"{digest}-{self._namesakes[digest]}"

    def _parse_comment(self, cell: str) -> dict[str, str | None]:
        """Parse a comment, which is `date;author;body`. Its body may hold semicolons."""
        timestamp, *rest = cell.split(";", 2)
        found = parse_cell_date(timestamp, self.order, self.reading.request.today, self.translator)
        if len(rest) < 2 or not (found or not timestamp or re.search("[0-9]:[0-9]", timestamp)):
            return {"date": None, "author": "", "text": cell}
        day = found.day(self.reading.request.zone) if found else None
        return {"date": _iso(day), "author": rest[0], "text": rest[1]}


def todoist_tasks(
    rows: Iterable[TaskRow], file: str, skip: Callable[[str], None]
) -> Iterator[TaskRow]:
    """Yield Todoist's `task` rows, each with its section, parent and comments filled in.

    Those are given by the rows around a task, and not by its own cells.
    """
    project = _PROJECT_NUMBER.sub("", PurePosixPath(file).stem)
    section = ""
    lineage: list[TaskRow] = []  # the latest task, after its parents
    for row in rows:
        kind = header_key(row["type"])
        if lineage and kind in ("task", "section"):
            yield lineage[-1]
        if kind == "task":
            while lineage and _indent(lineage[-1]) >= _indent(row):
                lineage.pop()
            lineage.append(
                _todoist_task(row, project, section, lineage[-1]["title"] if lineage else "")
            )
        elif kind == "section":
            section = row["title"]
            lineage = []
        elif kind == "note" and lineage:
            author = _USER_NUMBER.sub("", row["author"]).replace(";", ",")
            lineage[-1].cells["comments"].append(f"{row['due']};{author};{row['title']}")
        elif kind not in ("note", "meta") and any(row.cells.values()):
            skip(f"line {row.line}: its TYPE is not task, section, note or meta")
    yield from lineage[-1:]


def _assignee(row: TaskRow) -> tuple[Contact, ...]:
    """Return the assignee as an item's people: one contact, or none."""
    name = " ".join(row["assignee"].split())
    if fold(name) == "unassigned":
        return ()
    email = fold(row["email"] or (name if "@" in name and " " not in name else ""))
    # "Vale, Mira" is one person, but "Mira Vale, Jonas Berg" is two and must not be turned round.
    if "," in name and len(name.split()) < 4:
        name = given_name_first(name)
    return (Contact(name or email, email),) if name or email else ()


def _iso(day: date | None) -> str | None:
    return day.isoformat() if day else None


def _todoist_task(row: TaskRow, project: str, section: str, parent: str) -> TaskRow:
    """Return a Todoist row in the form of any other tracker's."""
    title = " ".join(_LABEL.sub("", row["title"]).split()) or row["title"]
    implied = {"project": [project], "status": [section], "labels": _LABEL.findall(row["title"])}
    tidied = {
        "title": [title],
        "parent": [parent],
        "assignee": [_USER_NUMBER.sub("", row["assignee"])],
        "priority": _PRIORITIES.get(_without_decimals(row["priority"]), row.all("priority")),
        "comments": [],
    }
    return TaskRow(row.line, implied | row.cells | tidied)


def _indent(row: TaskRow) -> int:
    """Return a Todoist row's level of nesting, from 1."""
    digits = _without_decimals(row["indent"])
    return int(digits) if digits.isdecimal() and len(digits) < 4 else 1


def _without_decimals(number: str) -> str:
    """Turn "1.0", which a spreadsheet may have made, back into "1"."""
    return re.sub(r"[.,]0{1,9}$", "", number)
