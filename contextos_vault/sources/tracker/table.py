"""The header and rows of a CSV, as exported or as a spreadsheet saved it again."""

import csv
import io
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.encoding import UnreadableError

MAX_ROW_CHARACTERS = 10_000_000
_MAX_OPEN_QUOTES = 20  # each one means reading the lines after it again
_ROWS_SEARCHED = 50
_DELIMITERS = ",;\t|"
_HEADER_CELL = re.compile(r"[^\W\d][^:.!?,]{0,40}|#|")
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?|(?:sum|summe|gesamt|totaal|totale|summa):?", re.I)
_AMOUNT = re.compile(r"[-$€£ ]{0,3}[0-9]+(?:[., '][0-9]{3})*(?:[.,:][0-9]+)?(?: ?[^0-9]{1,6})?")

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


@dataclass(frozen=True)
class Header:
    delimiter: str
    line: int
    cells: tuple[str, ...]
    regular: bool  # it and the rows below could not be taken for prose
    follows_rows: bool  # more than a title or a label and its value stand above it


def header_key(name: str) -> str:
    """`Due date`, `DUE_DATE` and `DueDate` are one header."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return "".join(filter(str.isalnum, folded)) or folded


def find_header(head: str, known: Collection[str]) -> Header | None:
    """The row with the most `known` keys, or else the fullest of those of the usual width."""
    ranked = [pair for delimiter in _DELIMITERS for pair in _candidates(head, delimiter, known)]
    if not ranked:
        return None
    best = max(ranked, key=lambda pair: pair[0])[1]
    # Of exports joined end to end, a later header may look the better.
    same = (header for _, header in ranked if header.delimiter == best.delimiter)
    return next((header for header in same if repeats(header.cells, best.cells)), best)


def repeats(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row is the header again, perhaps with some columns more or fewer."""
    names, cells = set(header) - {""}, set(row) - {""}
    shared = len(names & cells)
    return names == cells or (shared > 2 and 3 * shared >= 2 * min(len(names), len(cells)))


def is_total(row: Sequence[str]) -> bool:
    label, *sums = [cell.strip() for cell in row if cell.strip()]
    return bool(_TOTAL.fullmatch(label)) and all(map(_AMOUNT.fullmatch, sums))


def read_rows(lines: Iterator[str], header: Header, skip: Callable[[str], None]) -> Iterator[Row]:
    """The header in full, then each row that holds something."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    feed = _Feed(islice(lines, header.line - 1, None), header.line)
    open_quotes = 0
    for cells in csv.reader(feed, delimiter=header.delimiter, skipinitialspace=True):
        if feed.quotes_pair_up(header.delimiter):
            line = feed.accept()
            if "".join(cells).strip(" \t\u00a0-=_`"):
                yield line, cells
            continue
        line = feed.drop_first_line()
        skip(f"line {line}: a quotation mark is never closed")
        open_quotes += 1
        if open_quotes > _MAX_OPEN_QUOTES:
            raise UnreadableError(
                f"too many quotation marks are never closed, as on line {line}. Export it again"
            )


def _candidates(
    head: str, delimiter: str, known: Collection[str]
) -> Iterator[tuple[tuple[int, ...], Header]]:
    rows = list(islice(_first_rows(head, delimiter), _ROWS_SEARCHED))
    lines = split_lines(head)
    widths = Counter(len(cells) for _, cells in rows)
    follows_rows = False
    for index, (line, cells) in enumerate(rows):
        familiar = len({key for c in cells if len(c) < 200 and (key := header_key(c)) in known})
        filled = sum(1 for cell in cells if cell.strip())
        alike = widths[len(cells)] if len(cells) > 1 else 0
        regular = (
            (filled > 2 or familiar > 1)
            and f"{delimiter} " not in lines[line - 1]
            and alike >= max(2, 0.8 * (len(rows) - index))
            and all(_HEADER_CELL.fullmatch(cell.strip()) for cell in cells)
        )
        # One familiar word alone could be a cell's value, or a label above the table.
        rank = (familiar if familiar > 1 else 0, alike, filled, regular, familiar, -line)
        yield rank, Header(delimiter, line, tuple(cells), regular, follows_rows)
        follows_rows = follows_rows or filled > 2


def _first_rows(head: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(head, None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1


class _Feed:
    """Lines for the CSV reader, which can take back those that a stray quote swallowed."""

    def __init__(self, lines: Iterator[str], first: int) -> None:
        self._lines, self._line = lines, first
        self._again: deque[str] = deque()
        self._row: list[str] = []
        self._size = 0
        self._ran_out = False

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines, None)
        if line is None:
            self._ran_out = True
            raise StopIteration
        self._size += len(line)
        if self._size > MAX_ROW_CHARACTERS:
            raise UnreadableError(
                f"the row on line {self._line} has over {MAX_ROW_CHARACTERS:,} characters. "
                "Look there for a quotation mark that is never closed"
            )
        self._row.append(line)
        return line

    def quotes_pair_up(self, delimiter: str) -> bool:
        if self._ran_out or len(self._row) == 1:
            return not self._ran_out
        unpadded = (re.sub('"[ \u00a0]+', '"', line) for line in self._row)
        try:
            list(csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return False
        return True

    def accept(self) -> int:
        """Move past the row just read, and give the line that it began on."""
        first = self._line
        self._line += len(self._row)
        self._row, self._size, self._ran_out = [], 0, False
        return first

    def drop_first_line(self) -> int:
        self._again.extendleft(reversed(self._row[1:]))
        del self._row[1:]
        return self.accept()
