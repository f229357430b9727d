"""Read the tasks in a CSV from Jira, Linear, Asana, Todoist, Trello or any other tracker."""

from collections.abc import Callable, Iterator
from datetime import date
from itertools import islice

from contextos_vault.errors import InputError
from contextos_vault.sources.decoding import (
    note_left_out,
    opening_plain_text,
    read_each,
    text_lines,
)
from contextos_vault.sources.export import Export, ExportFile
from contextos_vault.sources.items import Reading
from contextos_vault.sources.tracker.columns import (
    DATE_FIELDS,
    KNOWN_KEYS,
    NoTitleError,
    TaskRow,
    check_mapping,
    find_columns,
    missing_column_notes,
    tracker_format,
)
from contextos_vault.sources.tracker.date_languages import DateTranslator
from contextos_vault.sources.tracker.dates import decide_date_order
from contextos_vault.sources.tracker.header_languages import language_of
from contextos_vault.sources.tracker.table import (
    TableHeader,
    find_header,
    header_key,
    is_total,
    read_rows,
    repeats_header,
)
from contextos_vault.sources.tracker.tasks import TaskBuilder, TrackerTask, todoist_tasks
from contextos_vault.storage.encoding import UnreadableError

MAX_FILE_BYTES = 100_000_000

_FILES_SAMPLED = 20
_ROWS_SAMPLED = 50
_TABLE_EXTENSIONS = (".csv", ".tsv")
_WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_SAVE_AS_CSV = "it is a spreadsheet workbook. Open it, save as CSV (UTF-8), and use that file"


def detect(export: Export) -> str | None:
    """Return the tracker's name, or "csv" if most of the files are tables of some kind."""
    if _is_unpacked_workbook(export):
        return "csv"
    tables_first = sorted(export.members, key=lambda member: not _is_named_as_table(member))
    sample = tables_first[:_FILES_SAMPLED]
    formats = [name for member in sample if (name := _format_of(member))]
    if known := [name for name in formats if name != "csv"]:
        return known[0]
    # An attendance list among transcripts does not make their folder a tracker.
    return "csv" if len(formats) > len(sample) / 2 else None


def read(export: Export, reading: Reading) -> None:
    """Add the tasks that are undated, or were due or changed on the requested days."""
    check_mapping(reading.request.columns)
    if _is_unpacked_workbook(export):
        message = f"{export.path.name} could not be read: {_SAVE_AS_CSV}."
        raise InputError("source-unreadable", message)
    tables: list[ExportFile] = []
    others: list[ExportFile] = []
    for member in export.members:
        if len(export.members) == 1 or _is_named_as_table(member) or _format_of(member):
            tables.append(member)
        else:
            others.append(member)
    if not tables:
        message = f"{export.path.name} holds no table. Export the tasks as CSV."
        raise InputError("source-unreadable", message)
    files: list[list[TrackerTask]] = []
    read_each(tables, reading, lambda member: files.append(_read_tasks(member, reading)))
    note_left_out(others, "not tables", reading)
    reading.items.extend(task.item for task in _latest_versions(files, reading) if task.item)


def headers_of(export: Export) -> list[str]:
    """Return the column headers of an export's tables, from which a person can choose."""
    sample = export.members[:_FILES_SAMPLED]
    headers = (find_header(opening_plain_text(member), KNOWN_KEYS) for member in sample)
    cells = (cell.strip() for header in headers if header for cell in header.cells)
    return list(dict.fromkeys(filter(None, cells)))


def has_title_column(member: ExportFile) -> bool:
    """Return whether a file is a table of tasks or the like, and not of payments or people."""
    header = find_header(opening_plain_text(member), KNOWN_KEYS)
    try:
        find_columns(header.cells if header else (), {})
    except NoTitleError:
        return False
    except UnreadableError:
        pass  # it is a calendar or mail, and reading it says how to export that
    return True


def _format_of(member: ExportFile) -> str | None:
    """Return a tracker's name or "csv" if the file is a table, or else None.

    A workbook counts as "csv", so that reading it can advise the user to save it as one.
    """
    if _is_workbook(member):
        return "csv"
    header = find_header(opening_plain_text(member), KNOWN_KEYS)
    if header and (name := tracker_format(header.cells)) != "csv":
        return name
    if _is_named_as_table(member):
        return "csv" if header or not member.size else None
    return "csv" if header and header.regular else None


def _is_named_as_table(member: ExportFile) -> bool:
    return member.name.lower().endswith(_TABLE_EXTENSIONS)


def _is_workbook(member: ExportFile) -> bool:
    if opening_plain_text(member):
        return False
    head = member.head()
    is_xlsx = head.startswith(b"PK") and b"xl/workbook" in head
    return is_xlsx or member.name.lower().endswith(_WORKBOOK_EXTENSIONS)


def _is_unpacked_workbook(export: Export) -> bool:
    """Return whether the export is a workbook that was opened as an ordinary zip."""
    return export.path.suffix.lower() in _WORKBOOK_EXTENSIONS and len(export.members) > 1


def _read_tasks(member: ExportFile, reading: Reading) -> list[TrackerTask]:
    """Return every task in one file, in or outside the window."""

    def skip(where_and_why: str) -> None:
        reading.skip(f"{member.name}, {where_and_why}.")

    header = _require_header(member, reading)
    format_name = tracker_format(header.cells)
    # The first pass is only for the dates: the second reports what is wrong.
    first_pass = _task_rows(member, header, Reading(reading.request), lambda _: None)
    cells = []
    comment_dates = set()
    for row in first_pass:
        cells += [(row.line, cell) for field in DATE_FIELDS for cell in row.all(field)]
        comment_dates |= {cell.partition(";")[0][:50] for cell in row.all("comments")}
    language = language_of(set(map(header_key, header.cells)))
    translator = DateTranslator({cell for _, cell in cells} | comment_dates, language)
    order = decide_date_order(cells, reading.request, translator)
    _note_missing_columns(member, header, reading)
    has_comments = format_name in ("jira", "todoist")
    builder = TaskBuilder(member.name, format_name, order, translator, has_comments, reading)
    records = _task_rows(member, header, reading, skip)
    if format_name == "todoist":
        records = todoist_tasks(records, member.name, skip)
    tasks = []
    for record in records:
        if record["title"]:
            tasks.append(builder.build(record))
        else:
            skip(f"line {record.line}: the task has no title")
    builder.warn_of_statuses()
    return tasks


def _note_missing_columns(member: ExportFile, header: TableHeader, reading: Reading) -> None:
    """Warn if the first rows suggest that a column which matters was not recognised."""
    rows = read_rows(text_lines(member, reading, MAX_FILE_BYTES), header, lambda _: None)
    sample = [row for _, row in islice(rows, 1, _ROWS_SAMPLED)]
    columns = find_columns(header.cells, reading.request.columns)
    for warning in missing_column_notes(header.cells, columns, sample):
        reading.note(f"{member.name}: {warning}.")


def _require_header(member: ExportFile, reading: Reading) -> TableHeader:
    """Return the header of a file's table, or raise with the reason that it has none."""
    if _is_workbook(member):
        raise UnreadableError(_SAVE_AS_CSV)
    mapped = set(map(header_key, reading.request.columns.values()))
    header = find_header(opening_plain_text(member), KNOWN_KEYS | mapped)
    if not header:
        if not member.head():  # If it cannot be opened, reading it raises with the cause.
            next(text_lines(member, reading, MAX_FILE_BYTES), None)
        raise UnreadableError("it is empty or is not a table. Export the tasks again as CSV")
    return header


def _task_rows(
    member: ExportFile, header: TableHeader, reading: Reading, skip: Callable[[str], None]
) -> Iterator[TaskRow]:
    """Yield the rows below the header, without totals, repeated headers and overlong rows."""
    rows = read_rows(text_lines(member, reading, MAX_FILE_BYTES), header, skip)
    _, names = next(rows, (0, list(header.cells)))
    columns = find_columns(names, reading.request.columns)
    if header.follows_rows:
        reading.note(
            f"{member.name}: the rows above the header on line {header.line} were not read."
        )
    header_cells = columns.task_row(0, names).cells
    for line, row in rows:
        record = columns.task_row(line, row)
        # Exports joined end to end repeat their header, and Jira's differ in their columns.
        if record.cells == header_cells or repeats_header(row, names):
            names = row
            columns = find_columns(row, reading.request.columns)
            header_cells = columns.task_row(0, names).cells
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


def _latest_versions(files: list[list[TrackerTask]], reading: Reading) -> Iterator[TrackerTask]:
    """Yield the tasks. One that is in several exports comes from where it changed last."""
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
