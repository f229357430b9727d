"""Find the header and rows of a CSV, as exported or as a spreadsheet saved it again.

`csv.Sniffer` is not used, because it fails on a file with a title above its header.
"""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.encoding import UnreadableError

MAX_CELL_CHARACTERS = 10_000_000
_ROWS_SEARCHED = 50
_DELIMITERS = ",;\t|"
_HEADER_CELL = re.compile(r"[^\W\d][^:.!?,]{0,40}|#|")
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?|(?:sum|summe|gesamt|totaal|totale|summa):?", re.I)
_AMOUNT = re.compile(r"[-$€£ ]{0,3}[0-9]+(?:[., '][0-9]{3})*(?:[.,:][0-9]+)?(?: ?[^0-9]{1,6})?")

CsvRow = tuple[int, list[str]]  # the line that it starts on, and its cells


@dataclass(frozen=True)
class TableHeader:
    """Describes a table's header row, and the delimiter that it uses."""

    delimiter: str
    line: int
    cells: tuple[str, ...]
    regular: bool  # it and the rows below could not be taken for prose
    follows_rows: bool  # more than a title or a label and its value stand above it


def header_key(name: str) -> str:
    """Return a header's letters and digits in lower case, so that `Due date` is `DUE_DATE`."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return "".join(filter(str.isalnum, folded)) or folded


def find_header(head: str, known: Collection[str]) -> TableHeader | None:
    """Return the row that is most likely the header, given the start of a file.

    That is the row with the most `known` keys, or else the fullest of those of the usual width.
    """
    ranked = [pair for delimiter in _DELIMITERS for pair in _ranked_headers(head, delimiter, known)]
    if not ranked:
        return None
    best = max(ranked, key=lambda pair: pair[0])[1]
    # Of exports joined end to end, a later header may look the better.
    same = (header for _, header in ranked if header.delimiter == best.delimiter)
    return next((header for header in same if repeats_header(header.cells, best.cells)), best)


def repeats_header(row: Sequence[str], header: Sequence[str]) -> bool:
    """Return whether a row is the header again, perhaps with some columns more or fewer."""
    names, cells = set(header) - {""}, set(row) - {""}
    shared = len(names & cells)
    return names == cells or (shared > 2 and 3 * shared >= 2 * min(len(names), len(cells)))


def is_total(row: Sequence[str]) -> bool:
    """Return whether a row is a label such as "Total" followed by amounts."""
    label, *sums = [cell.strip() for cell in row if cell.strip()]
    return bool(_TOTAL.fullmatch(label)) and all(map(_AMOUNT.fullmatch, sums))


def read_rows(
    lines: Iterator[str], header: TableHeader, skip: Callable[[str], None]
) -> Iterator[CsvRow]:
    """Yield the header row, then each row that holds something.

    A quotation mark that is never closed swallows the lines after it. Those go to `skip`.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    first_line = header.line
    row_lines: list[str] = []

    def record_lines() -> Iterator[str]:
        # The empty last line joins a row whose quotation is still open, which gives that away.
        for line in chain(islice(lines, header.line - 1, None), [""]):
            row_lines.append(line)
            yield line

    try:
        for cells in csv.reader(record_lines(), delimiter=header.delimiter, skipinitialspace=True):
            if len(row_lines) > 1 and not _quotes_pair_up(row_lines, header.delimiter):
                last_line = first_line + len(row_lines) - row_lines.count("") - 1
                lost = (
                    f", so nothing was read up to line {last_line}"
                    if last_line > first_line
                    else ""
                )
                skip(f"line {first_line}: a quotation mark is never closed{lost}")
            elif "".join(cells).strip(" \t\u00a0-=_`"):
                yield first_line, cells
            first_line += len(row_lines)
            row_lines.clear()
    except csv.Error:
        raise UnreadableError(
            f"a cell on line {first_line} has over {MAX_CELL_CHARACTERS:,} characters. "
            "Look there for a quotation mark that is never closed"
        ) from None


def _quotes_pair_up(lines: Sequence[str], delimiter: str) -> bool:
    """Return whether the lines of one row are strictly valid CSV, apart from padding."""
    unpadded = (re.sub('"[ \u00a0]+', '"', line) for line in lines)
    try:
        list(csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _ranked_headers(
    head: str, delimiter: str, known: Collection[str]
) -> Iterator[tuple[tuple[int, ...], TableHeader]]:
    """Yield each of the first rows as a possible header, after its rank. Higher is likelier."""
    rows = list(islice(_first_rows(head, delimiter), _ROWS_SEARCHED))
    lines = split_lines(head)
    widths = Counter(len(cells) for _, cells in rows)
    follows_rows = False
    for index, (line, cells) in enumerate(rows):
        keys = {header_key(cell) for cell in cells if len(cell) < 200}
        known_count = sum(key in known for key in keys)
        filled = sum(1 for cell in cells if cell.strip())
        same_width_count = widths[len(cells)] if len(cells) > 1 else 0
        regular = (
            (filled > 2 or known_count > 1)
            and f"{delimiter} " not in lines[line - 1]
            and same_width_count >= max(2, 0.8 * (len(rows) - index))
            and all(_HEADER_CELL.fullmatch(cell.strip()) for cell in cells)
        )
        # One familiar word alone could be a cell's value, or a label above the table.
        rank = (
            known_count if known_count > 1 else 0,
            same_width_count,
            filled,
            regular,
            known_count,
            -line,
        )
        yield rank, TableHeader(delimiter, line, tuple(cells), regular, follows_rows)
        follows_rows = follows_rows or filled > 2


def _first_rows(head: str, delimiter: str) -> Iterator[CsvRow]:
    """Yield the rows that are not blank, as far as they can be parsed."""
    reader = csv.reader(io.StringIO(head, None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
