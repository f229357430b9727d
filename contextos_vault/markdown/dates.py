"""Read dates as people write them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property

from contextos_vault.errors import InputError
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import fold

# Spelled out here because the `calendar` module's names follow the machine's locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
ISO_DATE = lazy_pattern(r"(?<![0-9])([0-9]{4})-([0-9]{2})-([0-9]{2})(?![0-9])")

_ENGLISH_MONTHS = {
    spelling: number
    for number, name in enumerate(MONTHS, 1)
    for spelling in (name.lower(), name[:3].lower())
} | {"sept": 9}
# What follows must not make the digits part of a longer number or version.
_END = r"(?![0-9]|[./-][0-9])(?:(?!\w)|(?=T[0-9]))"
_YEAR_FIRST = lazy_pattern(
    rf"(?P<y>[12][0-9]{{3}})(?P<sep>[-/.‑–])(?P<a>[0-9]{{1,2}})(?P=sep)(?P<b>[0-9]{{1,2}}){_END}"
)
_YEAR_LAST = lazy_pattern(
    rf"(?P<a>[0-9]{{1,2}})(?P<sep>[-/.])\s?(?P<b>[0-9]{{1,2}})(?P=sep)\s?(?P<y>[12][0-9]{{3}}){_END}"
)
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?:\.?,?[\s-]+(?:de\s+)?(?P<y>(?:19|20)[0-9]{2}))?"


@dataclass(frozen=True)
class WrittenDate:
    """Holds a date at the start of a text. `day` is None if day and month could be swapped."""

    day: date | None
    text: str
    has_year: bool = True


@dataclass(frozen=True)
class DateReader:
    """Reads dates by a vault's order of day and month, and its own month names."""

    order: str | None = None  # "dmy" or "mdy"
    extra_months: Mapping[str, int] = field(default_factory=dict)

    def leading(self, text: str, near: date) -> WrittenDate | None:
        """Return the date that a text opens with. With no year, take the one nearest `near`."""
        if match := _YEAR_FIRST.match(text):
            day = _valid(int(match["y"]), int(match["a"]), int(match["b"]))
            return WrittenDate(day, match[0]) if day else None
        if match := _YEAR_LAST.match(text):
            return self._numeric(match)
        match = self._day_first.match(text) or self._month_first.match(text)
        month = self._months.get(fold(match["month"])) if match else None
        if not match or not month:
            return None
        years = [int(match["y"])] if match["y"] else range(near.year - 1, near.year + 2)
        days = [day for year in years if (day := _valid(year, month, int(match["day"])))]
        if not days:
            return None
        return WrittenDate(min(days, key=lambda d: abs(d - near)), match[0], bool(match["y"]))

    def _numeric(self, match: re.Match[str]) -> WrittenDate | None:
        year, first, second = int(match["y"]), int(match["a"]), int(match["b"])
        readings = {"dmy": _valid(year, second, first), "mdy": _valid(year, first, second)}
        possible = {day for day in readings.values() if day}
        if len(possible) < 2:
            return WrittenDate(possible.pop(), match[0]) if possible else None
        # Nobody writes the month first with dots.
        order = "dmy" if match["sep"] == "." else self.order
        return WrittenDate(readings[order] if order else None, match[0])

    @cached_property
    def _months(self) -> dict[str, int]:
        return _ENGLISH_MONTHS | {fold(name): n for name, n in self.extra_months.items()}

    @cached_property
    def _month(self) -> str:
        names = sorted(self._months, key=len, reverse=True)
        return rf"(?P<month>{'|'.join(map(re.escape, names))})"

    @cached_property
    def _day_first(self) -> re.Pattern[str]:
        return re.compile(rf"{_DAY}\.?[\s-]+(?:of\s+|de\s+)?{self._month}{_YEAR}(?!\w)", re.I)

    @cached_property
    def _month_first(self) -> re.Pattern[str]:
        return re.compile(rf"{self._month}\.?\s+{_DAY}{_YEAR}(?!\w|[.,:][0-9]|%)", re.I)


_UNAMBIGUOUS = DateReader()


def date_value(text: str) -> date | None:
    """Return the date that a value opens with, if it has a year and only one reading."""
    if not text:
        return None
    written = _UNAMBIGUOUS.leading(text.strip().removeprefix("[["), date(2000, 1, 1))
    return written.day if written and written.has_year else None


def as_date(given: date | str | None) -> date | None:
    """Convert a caller's argument to a date, or raise an error that says how to write it."""
    if given is None:
        return None
    day = date_value(str(given.date() if isinstance(given, datetime) else given))
    if day is None:
        raise InputError("bad-date", f'"{given}" is not a date. Write it as YYYY-MM-DD.')
    return day


def first_iso_date(text: str) -> date | None:
    """Return the first valid date in a text that is written as YYYY-MM-DD."""
    days = (_valid(*map(int, match.groups())) for match in ISO_DATE.finditer(text))
    return next((day for day in days if day), None)


def monday_of(day: date) -> date:
    """Return the Monday of a day's week."""
    return day - timedelta(days=day.weekday())


def days_ago(days: int) -> str:
    """Return a number of days as words, such as "yesterday" or "3 days ago"."""
    if days < 0:
        return "in the future"
    return {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")


def _valid(year: int, month: int, day: int) -> date | None:
    # The bounds keep date arithmetic on a mistyped year from overflowing.
    try:
        return date(year, month, day) if 1000 <= year < 3000 else None
    except ValueError:
        return None
