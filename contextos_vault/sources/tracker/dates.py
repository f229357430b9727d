"""Parse the dates in a tracker's cells, as trackers and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from contextos_vault.hints import Hint
from contextos_vault.markdown.dates import WEEKDAYS, DateReader
from contextos_vault.sources.items import ReadRequest
from contextos_vault.sources.time_of_day import IN_CELL, TimeOfDay, parse_time_of_day
from contextos_vault.sources.tracker.date_languages import DateTranslator
from contextos_vault.storage.encoding import UnreadableError

_MAX_DATE_LENGTH = 100
_ORDERS = ("dmy", "mdy")
_ORDER_ADVICE = Hint.DATE_ORDER_OPTION
_SERIAL_ZERO = date(1899, 12, 30)  # the day from which spreadsheets count
_READER = DateReader()

_WEEKDAY = re.compile(rf"(?:{'|'.join(f'{d}|{d[:3]}' for d in WEEKDAYS)})\.?,? ", re.I)
_YEAR = r"(?P<y>[0-9]{4}|[0-9]{2})(?![0-9:]| ?[ap]m)"
_NUMERIC = re.compile(rf"(?P<a>[0-9]{{1,2}})(?P<sep>[-/.]) ?(?P<b>[0-9]{{1,2}})(?P=sep) ?{_YEAR}")
_NUMERIC_AFTER_WEEKDAY = re.compile(rf"(?:[^0-9 ]+ )?{_NUMERIC.pattern}")
_NAMED = (
    re.compile(rf"(?P<d>[0-9]{{1,2}})[-/. ]+(?P<m>[a-z]{{3,9}})[-/., ]+{_YEAR}", re.I),
    re.compile(rf"(?P<m>[a-z]{{3,9}})[-/. ]+(?P<d>[0-9]{{1,2}})[-/, ]+{_YEAR}", re.I),
)
_COMPACT = re.compile(r"([12][0-9]{3})([01][0-9])([0-3][0-9])(?![0-9])")
_SERIAL = re.compile(r"([2-7][0-9]{4})(?:[.,][0-9]+)?")
_EPOCH = re.compile(r"(1[0-9]{9})(?:[0-9]{3}|\.[0-9]+)?")


@dataclass(frozen=True)
class CellDate:
    """Holds the day written in a cell, and the exact moment if the cell gives one."""

    written: date
    instant: datetime | None = None  # where the cell has a time and a zone
    has_year: bool = True

    def day(self, zone: tzinfo) -> date:
        """Return the day on which the cell's time falls in `zone`."""
        return self.instant.astimezone(zone).date() if self.instant else self.written

    def due_day(self, zone: tzinfo) -> date:
        """Return the day meant as a due date.

        Trackers store a whole day as its midnight, which must not slip to the day before.
        """
        if not self.instant or self.instant.time() == time():
            return self.written
        in_utc = self.instant.astimezone(UTC)
        return in_utc.date() if in_utc.time() == time() else self.day(zone)


def parse_cell_date(
    cell: str, order: str, today: date, translator: DateTranslator
) -> CellDate | None:
    """Parse a cell that is one date and nothing else. `order` is "dmy" or "mdy"."""
    text = _normalize_cell(cell)
    if found := _parse_english(text, order, today):
        return found
    parsed = (_parse_english(english, order, today) for english in translator.readings(text))
    return next(filter(None, parsed), None)


def _parse_english(text: str, order: str, today: date) -> CellDate | None:
    if serial := _SERIAL.fullmatch(text):
        return CellDate(_SERIAL_ZERO + timedelta(days=int(serial[1])))
    if epoch := _EPOCH.fullmatch(text):
        instant = datetime.fromtimestamp(int(epoch[1]), UTC)
        return CellDate(instant.date(), instant)
    text = _respell_date(text, order, today)
    found = _READER.leading(text, today)
    if not found or not found.day:
        return None
    rest = text[len(found.text) :]
    clock = parse_time_of_day(rest, IN_CELL)
    if rest and not clock:
        return None
    return CellDate(found.day, _instant(found.day, clock) if clock else None, found.has_year)


def decide_date_order(
    cells: Iterable[tuple[int, str]], request: ReadRequest, translator: DateTranslator
) -> str:
    """Return "dmy" or "mdy" for a file, given all its date cells and their line numbers.

    Raise if the cells contradict each other or leave it open, and the request does not say.
    """
    evidence: dict[str, str] = {}
    ambiguous = ""
    for line, cell in cells:
        if not (match := _NUMERIC_AFTER_WEEKDAY.match(_normalize_cell(cell))):
            continue
        days = {
            order: day
            for order in _ORDERS
            if (day := parse_cell_date(cell, order, request.today, translator))
        }
        if len(days) == 1:
            evidence.setdefault(next(iter(days)), f'"{cell}" on line {line}')
        # Nobody writes the month first with dots.
        elif len(set(days.values())) > 1 and match["sep"] != ".":
            ambiguous = ambiguous or f'"{cell}" on line {line}'
    if len(evidence) == 1:
        return next(iter(evidence))
    if evidence and not request.date_order:
        raise UnreadableError(
            f"{evidence['dmy']} has the day first, "
            f"but {evidence['mdy']} has the month first. {_ORDER_ADVICE}"
        )
    if ambiguous and not request.date_order:
        raise UnreadableError(f"{ambiguous} could have the day or the month first. {_ORDER_ADVICE}")
    return request.date_order if request.date_order and (evidence or ambiguous) else "dmy"


def _normalize_cell(cell: str) -> str:
    """Return a cell with plain spacing and no weekday, or "" if it is too long for a date."""
    if len(cell) > _MAX_DATE_LENGTH:
        return ""
    text = " ".join(unicodedata.normalize("NFKC", cell).split()).lstrip("'")
    return text[weekday.end() :] if (weekday := _WEEKDAY.match(text)) else text


def _respell_date(text: str, order: str, today: date) -> str:
    """Rewrite the leading date in a spelling that `DateReader` knows and that is unambiguous."""
    if match := _NUMERIC.match(text):
        day, month = match.group("a", "b") if order == "dmy" else match.group("b", "a")
        year = _full_year(match["y"])
        # 26-03-04 is more likely to be year first than to be from 2004.
        if len(match["y"]) == 2 and abs(year - today.year) > 10:
            return ""
        return f"{year}-{month}-{day}{text[match.end() :]}"
    if match := _NAMED[0].match(text) or _NAMED[1].match(text):
        return f"{match['d']} {match['m']} {_full_year(match['y'])}{text[match.end() :]}"
    if match := _COMPACT.match(text):
        return "-".join(match.groups()) + text[match.end() :]
    return text


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 70 else 1900)


def _instant(day: date, clock: TimeOfDay) -> datetime | None:
    """Return the moment meant, or None with no offset: the tracker then shows local time."""
    if clock.offset is None and clock.zone_name not in ("Z", "UTC", "GMT"):
        return None
    return datetime.combine(day, clock.time, clock.offset or UTC)
