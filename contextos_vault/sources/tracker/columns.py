"""Work out which tracker wrote a table, and which of its columns holds which field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.hints import Hint
from contextos_vault.sources.tracker.header_languages import TRANSLATED_KEYS
from contextos_vault.sources.tracker.table import header_key
from contextos_vault.storage.encoding import UnreadableError

FIELDS = (
    *("title", "id", "status", "assignee", "due", "created", "updated", "completed"),
    *("labels", "priority", "project", "text"),
)
DATE_FIELDS = ("due", "deadline", "created", "updated", "completed")

# The header keys that give each tracker away.
_SIGNATURES = {
    "jira": {"issuekey"},
    "linear": {"id", "team", "title", "status"},
    "asana": {"taskid", "name", "completedat"},
    "todoist": {"type", "content", "indent"},
    "trello": {"cardname"},
}
# Each field's header keys, the best first.
_COMMON_LAYOUT = {
    "title": "title task taskname tasktitle summary subject todo actionitem action item name",
    "id": "id key taskid",
    "status": "status state",
    "assignee": "assignee assignedto owner responsible",
    "due": "due duedate dueon dueby deadline",
    "created": "created createdat createdon createddate datecreated",
    "updated": "updated updatedat lastupdated modified lastmodified",
    "completed": "completedat completedon completeddate datecompleted completed done resolved",
    "labels": "labels tags label",
    "priority": "priority",
    "project": "project projectname",
    "category": "statuscategory",
    "text": "description notes details",
    "parent": "parent parenttask",
}
_LAYOUTS = {
    "csv": _COMMON_LAYOUT,
    "jira": _COMMON_LAYOUT
    | {
        "title": "summary task issuekey",
        "id": "issuekey",
        "completed": "resolved",
        "project": "projectname project projectkey",
        "parent": "parentkey parentsummary parent parentid",
        "resolution": "resolution",
        "comments": "comment comments",
    },
    "linear": _COMMON_LAYOUT
    | {"parent": "parentissue", "canceled": "canceled", "archived": "archived"},
    "asana": _COMMON_LAYOUT
    | {
        "title": "name",
        "id": "taskid",
        "status": "sectioncolumn",
        "email": "assigneeemail",
        "due": "duedate",
        "labels": "tags",
        "project": "projects",
        "text": "notes",
    },
    "trello": _COMMON_LAYOUT
    | {
        "title": "cardname",
        "id": "cardid",
        "status": "listname list",
        "assignee": "members",
        "updated": "lastactivitydate lastactivity",
        "completed": "duecomplete duedatecomplete complete completed done",
        "archived": "archived closed cardarchived",
        "canceled": "listarchived listclosed",
        "project": "boardname board",
        "text": "carddescription description",
    },
    "todoist": {
        "type": "type",
        "title": "content",
        "text": "description",
        "priority": "priority",
        "indent": "indent",
        "author": "author",
        "assignee": "responsible",
        "due": "date",
        "deadline": "deadline",
    },
}
KNOWN_KEYS = frozenset(TRANSLATED_KEYS).union(
    *(keys.split() for layout in _LAYOUTS.values() for keys in layout.values())
)

# Outlook and Google save these as CSV too, and their "Subject" is no task.
_OTHER_EXPORTS = {
    "a calendar, not a list of tasks. Export it as .ics": {"subject", "starttime", "endtime"},
    "mail, not a list of tasks. Export it as mbox or .eml": {"subject", "body", "fromaddress"},
}
_STATE_FIELDS = ("status", "category", "completed", "resolution", "type")
_STATUS_LIKE = re.compile(r"[^-0-9$€£]|[0-9]\W+[^\W\d]{3}(?!.*[0-9])|1$")
_DATE_LIKE = re.compile(r"(?:[0-9]{1,4}[-/. ]+\w+|\w+\.? [0-9]{1,2})[-/., ]+[0-9]{2}")
_HEADERS_LISTED = 40
_PLACEHOLDERS = frozenset({"-", "–", "—", "n/a", "#n/a", "na", "null", "nan"})
# Trackers put an apostrophe before what a spreadsheet would take for a formula.
_FORMULA_GUARD = re.compile(r"\A'(?=[-=+@])")


class NoTitleError(UnreadableError):
    """Says that no column of a table is plainly the tasks' title."""


@dataclass(frozen=True)
class TaskRow:
    """Holds one row's filled cells by field. A field has several if its header repeats."""

    line: int
    cells: dict[str, list[str]]

    def __getitem__(self, field: str) -> str:
        return next(iter(self.all(field)), "")

    def all(self, field: str) -> list[str]:
        """Return every value of a field. `row[field]` gives the first, or ""."""
        return self.cells.get(field, [])


@dataclass(frozen=True)
class ColumnMap:
    """Holds the positions of the columns for each field."""

    positions: Mapping[str, list[int]]

    @cached_property
    def width(self) -> int:
        """Return how many cells a row needs in order to have every field."""
        return max(map(max, self.positions.values())) + 1

    def task_row(self, line: int, row: Sequence[str]) -> TaskRow:
        """Return the row's cells by field, without the empty ones."""
        cells = {}
        for field, positions in self.positions.items():
            values = [_cell_value(field, row[at]) for at in positions if at < len(row)]
            cells[field] = [value for value in values if value]
        return TaskRow(line, cells)


def tracker_format(headers: Sequence[str]) -> str:
    """Return the name of the tracker that writes these headers, or "csv"."""
    keys = set(map(header_key, headers))
    # A word for "key" alone could head any table's ids, but Jira's stands beside a summary.
    translated = {TRANSLATED_KEYS.get(key) for key in keys}
    if "issuekey" in translated and "summary" in keys | translated:
        return "jira"
    return next((name for name, needed in _SIGNATURES.items() if needed <= keys), "csv")


def check_mapping(mapping: Mapping[str, str]) -> None:
    """Raise if the user mapped a column to a field that does not exist."""
    if unknown := set(mapping) - set(FIELDS):
        field = min(unknown)
        raise InputError(
            "source-unreadable",
            f'A column cannot be mapped to "{field}".{did_you_mean(field, FIELDS)} '
            f"Use one of {', '.join(FIELDS)}.",
        )


def find_columns(headers: Sequence[str], mapping: Mapping[str, str]) -> ColumnMap:
    """Match the headers to fields, by the user's `mapping` first and then by known names."""
    by_key: dict[str, list[int]] = {}
    for position, header in enumerate(headers):
        by_key.setdefault(header_key(header), []).append(position)
    positions = {}
    for field, header in mapping.items():
        if not header.strip() or header_key(header) not in by_key:
            raise UnreadableError(
                f'it has no column "{header}". {_describe_headers(headers)}. '
                f"Name one of them with {Hint.COLUMN_OPTION.of(field)}"
            )
        positions[field] = by_key[header_key(header)]
    mapped = set(map(header_key, mapping.values()))
    unmapped = {key: found for key, found in by_key.items() if key not in mapped}
    for name, found in list(unmapped.items()):
        unmapped.setdefault(TRANSLATED_KEYS.get(name, name), found)
    for field, keys in _LAYOUTS[tracker_format(headers)].items():
        if key := next((key for key in keys.split() if key in unmapped), None):
            positions.setdefault(field, unmapped[key])
    if "title" not in mapping:
        _require_tasks(headers, positions)
    return ColumnMap(positions)


def _require_tasks(headers: Sequence[str], positions: Mapping[str, list[int]]) -> None:
    """Raise unless the table is plainly a list of tasks, with a column for their title."""
    keys = list(map(header_key, headers))
    for what, signs in _OTHER_EXPORTS.items():
        if signs <= set(keys):
            raise UnreadableError(f"it is {what}")
    # "Name" with nothing that a task has could head a list of people.
    if "title" not in positions or (keys[positions["title"][0]] == "name" and len(positions) == 1):
        raise NoTitleError(
            f"no column is plainly the tasks' title. {_describe_headers(headers)}. "
            f"Name it with {Hint.COLUMN_OPTION.of('title')}"
        )


def missing_column_notes(
    headers: Sequence[str], columns: ColumnMap, rows: Sequence[Sequence[str]]
) -> Iterator[str]:
    """Yield a warning if the status or the due date may be in a column that was not recognised.

    `rows` are the first few of the table.
    """
    used = {at for positions in columns.positions.values() for at in positions}
    unused = [
        (name, [row[at].strip() for row in rows if at < len(row)])
        for at, name in enumerate(headers)
        if name.strip() and at not in used
    ]
    worded = [name for name, cells in unused if any(map(_STATUS_LIKE.match, cells))]
    if worded and columns.positions.keys().isdisjoint(_STATE_FIELDS):
        yield (
            "no column was recognised as the status, so every task counts as open. "
            f"If it is {_listed(worded, ' or ')}, add {Hint.COLUMN_OPTION.of('status')}"
        )
    dated = [name for name, cells in unused if any(map(_DATE_LIKE.match, cells))]
    if dated and "due" not in columns.positions:
        yield (
            "no column was recognised as the due date. "
            f"If it is {_listed(dated, ' or ')}, add {Hint.COLUMN_OPTION.of('due')}"
        )
    if dated and not worded and columns.positions.keys().isdisjoint(_STATE_FIELDS):
        option = Hint.COLUMN_OPTION.of("completed")
        yield f"if {_listed(dated, ' or ')} says when a task ended, add {option}"


def _describe_headers(headers: Sequence[str]) -> str:
    return f"Its headers are {_listed(headers, ', ')}"


def _listed(headers: Sequence[str], separator: str) -> str:
    names = list(dict.fromkeys(f'"{name.strip()}"' for name in headers if name.strip()))
    more = f" and {len(names) - _HEADERS_LISTED:,} more" if names[_HEADERS_LISTED:] else ""
    return separator.join(names[:_HEADERS_LISTED]) + more


def _cell_value(field: str, cell: str) -> str:
    """Return a cell's text, without a placeholder such as "n/a" or a formula's guard."""
    text = cell.strip()
    if field not in ("title", "text", "labels", "project") and text.lower() in _PLACEHOLDERS:
        return ""
    return _FORMULA_GUARD.sub("", text) if text.startswith("'") else text
