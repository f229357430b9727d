"""Reads the tasks in a CSV from Jira, Linear, Asana, Todoist or any other tracker."""

from collections.abc import Callable, Iterator
from datetime import date

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import (
    head_text,
    note_left_out,
    read_each,
    text_lines,
)
from contextos_vault.sources.export import Export, Member
from contextos_vault.sources.items import Reading
from contextos_vault.sources.tracker.columns import (
    DATE_FIELDS,
    KNOWN_KEYS,
    TaskRow,
    check_mapping,
    find_columns,
    format_of,
)
from contextos_vault.sources.tracker.dates import decide_order
from contextos_vault.sources.tracker.table import (
    TableHeader,
    find_header,
    header_key,
    is_total,
    read_rows,
    repeats,
)
from contextos_vault.sources.tracker.tasks import TaskReader, TrackerTask, todoist_tasks
from contextos_vault.storage.encoding import UnreadableError

MAX_FILE_BYTES = 100_000_000

_FILES_SAMPLED = 20
_TABLES = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_SAVE_AS_CSV = "it is a spreadsheet workbook. Open it, save as CSV (UTF-8), and use that file"


def detect(export: Export) -> str | None:
    if _is_unpacked_workbook(export):
        return "csv"
    sample = sorted(export.members, key=lambda m: not _is_named(m, _TABLES))[:_FILES_SAMPLED]
    formats = [name for member in sample if (name := _format(member))]
    if known := [name for name in formats if name != "csv"]:
        return known[0]
    # An attendance list among transcripts does not make their folder a tracker.
    return "csv" if len(formats) > len(sample) / 2 else None


def read(export: Export, reading: Reading) -> None:
    check_mapping(reading.request.columns)
    if _is_unpacked_workbook(export):
        message = f"{export.path.name} could not be read: {_SAVE_AS_CSV}."
        raise InputError("source-unreadable", message)
    tables: list[Member] = []
    others: list[Member] = []
    for member in export.members:
        wanted = len(export.members) == 1 or _is_named(member, _TABLES) or _format(member)
        (tables if wanted else others).append(member)
    if not tables:
        message = f"{export.path.name} holds no table. Export the tasks as CSV."
        raise InputError("source-unreadable", message)
    files: list[list[TrackerTask]] = []
    read_each(tables, reading, lambda member: files.append(_tasks(member, reading)))
    note_left_out(others, "not tables", reading)
    reading.items.extend(task.item for task in _latest(files, reading) if task.item)


def _format(member: Member) -> str | None:
    if _is_workbook(member):
        return "csv"
    header = find_header(head_text(member), KNOWN_KEYS)
    if header and (name := format_of(header.cells)) != "csv":
        return name
    if _is_named(member, _TABLES):
        return "csv" if header or not member.size else None
    return "csv" if header and header.regular else None


def _is_named(member: Member, suffixes: tuple[str, ...]) -> bool:
    return member.name.lower().endswith(suffixes)


def _is_workbook(member: Member) -> bool:
    if head_text(member):
        return False
    head = member.head()
    return _is_named(member, _WORKBOOKS) or (head.startswith(b"PK") and b"xl/workbook" in head)


def _is_unpacked_workbook(export: Export) -> bool:
    """Some workbooks are zips that are not told from any other, and arrive as their parts."""
    return export.path.suffix.lower() in _WORKBOOKS and len(export.members) > 1


def _tasks(member: Member, reading: Reading) -> list[TrackerTask]:
    def skip(where_and_why: str) -> None:
        reading.skip(f"{member.name}, {where_and_why}.")

    header = _header(member, reading)
    name = format_of(header.cells)
    # The first pass is only for the dates: the second reports what is wrong.
    quiet = _records(member, header, Reading(reading.request), lambda _: None)
    cells = ((row.line, cell) for row in quiet for field in DATE_FIELDS for cell in row.all(field))
    order = decide_order(cells, reading.request)
    reader = TaskReader(member.name, name, order, name in ("jira", "todoist"), reading)
    records = _records(member, header, reading, skip)
    tasks = []
    for record in todoist_tasks(records, member.name, skip) if name == "todoist" else records:
        if record["title"]:
            tasks.append(reader.task(record))
        else:
            skip(f"line {record.line}: the task has no title")
    return tasks


def _header(member: Member, reading: Reading) -> TableHeader:
    if _is_workbook(member):
        raise UnreadableError(_SAVE_AS_CSV)
    mapped = set(map(header_key, reading.request.columns.values()))
    header = find_header(head_text(member), KNOWN_KEYS | mapped)
    if not header:
        if not member.head():  # Reading says why it cannot be opened.
            next(text_lines(member, reading, MAX_FILE_BYTES), None)
        raise UnreadableError("it is empty or is not a table. Export the tasks again as CSV")
    return header


def _records(
    member: Member, header: TableHeader, reading: Reading, skip: Callable[[str], None]
) -> Iterator[TaskRow]:
    rows = read_rows(text_lines(member, reading, MAX_FILE_BYTES), header, skip)
    _, names = next(rows, (0, list(header.cells)))
    columns = find_columns(names, reading.request.columns)
    if header.follows_rows:
        reading.note(
            f"{member.name}: the rows above the header on line {header.line} were not read."
        )
    as_record = columns.record(0, names).cells
    for line, row in rows:
        record = columns.record(line, row)
        # Exports joined end to end repeat their header, and Jira's differ in their columns.
        if record.cells == as_record or repeats(row, names):
            names, columns = row, find_columns(row, reading.request.columns)
            as_record = columns.record(0, names).cells
            continue
        if is_total(row):
            reading.note(f"{member.name}, line {line} was left out as a total.")
            continue
        if "".join(row[len(names) :]).strip():
            skip(f"line {line}: it has {len(row)} cells, but the header has {len(names)}")
            continue
        if len(row) < columns.width and record["title"] and not record["type"]:
            reading.note(f"{member.name} has short rows; their missing cells were read as empty.")
        yield record


def _latest(files: list[list[TrackerTask]], reading: Reading) -> Iterator[TrackerTask]:
    """A task that is in several exports is taken from the one where it changed last."""
    if reading.format == "csv":  # Ids such as 1, 2, 3 mean something else in each table.
        yield from (task for tasks in files for task in tasks)
        return
    best: dict[str, tuple[date, int]] = {}
    for number, tasks in enumerate(files):
        for task in tasks:
            rank = (task.active or date.min, number)
            best[task.key] = max(rank, best.get(task.key, rank))
    for number, tasks in enumerate(files):
        yield from (task for task in tasks if not task.key or best[task.key][1] == number)
