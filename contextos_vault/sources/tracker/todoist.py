"""Todoist's rows, whose meaning depends on the rows above them."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from contextos_vault.sources.tracker.columns import Record
from contextos_vault.sources.tracker.table import header_key

_LABEL = re.compile(r"(?<!\S)@([^\s@]+)")
_USER_NUMBER = re.compile(r" ?\([0-9]+\)$")
_PROJECT_NUMBER = re.compile(r" \[\w+\]$")
_PRIORITIES = {"1": ["p1"], "2": ["p2"], "3": ["p3"], "4": []}  # 4 is what an unset one exports as


def todoist_tasks(
    records: Iterable[Record], file: str, skip: Callable[[str], None]
) -> Iterator[Record]:
    """The `task` rows, each with its section, parent and comments filled in."""
    project = _PROJECT_NUMBER.sub("", PurePosixPath(file).stem)
    section = ""
    lineage: list[Record] = []  # the latest task, after its parents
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


def _task(record: Record, project: str, section: str, parent: str) -> Record:
    title = " ".join(_LABEL.sub("", record["title"]).split()) or record["title"]
    implied = {"project": [project], "status": [section], "labels": _LABEL.findall(record["title"])}
    tidied = {
        "title": [title],
        "parent": [parent],
        "assignee": [_USER_NUMBER.sub("", record["assignee"])],
        "priority": _PRIORITIES.get(_whole(record["priority"]), record.all("priority")),
        "comments": [],
    }
    return Record(record.line, implied | record.cells | tidied)


def _indent(record: Record) -> int:
    digits = _whole(record["indent"])
    return int(digits) if digits.isdecimal() and len(digits) < 4 else 1


def _whole(number: str) -> str:
    """A spreadsheet may have made 1 into 1.0."""
    return re.sub(r"[.,]0{1,9}$", "", number)
