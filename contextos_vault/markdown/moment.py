"""Format and parse dates in the Moment.js formats of Obsidian's daily notes and templates."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache

from contextos_vault.markdown.dates import MONTHS, WEEKDAYS, date_value
from contextos_vault.markdown.lazy import lazy_pattern


def _ordinal(number: int) -> str:
    suffix = "th" if 10 < number < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _english_week(day: date) -> tuple[int, int]:
    """Return a day's year and week, where weeks start on Sunday and week 1 has 1 January."""
    saturday = day + timedelta(days=(5 - day.weekday()) % 7)
    return saturday.year, (saturday.timetuple().tm_yday - 1) // 7 + 1


_TOKENS: dict[str, Callable[[date], object]] = {
    "YYYY": lambda day: day.year,
    "YY": lambda day: f"{day.year % 100:02}",
    "MMMM": lambda day: MONTHS[day.month - 1],
    "MMM": lambda day: MONTHS[day.month - 1][:3],
    "MM": lambda day: f"{day.month:02}",
    "M": lambda day: day.month,
    "DDDD": lambda day: f"{day.timetuple().tm_yday:03}",
    "DD": lambda day: f"{day.day:02}",
    "Do": lambda day: _ordinal(day.day),
    "D": lambda day: day.day,
    "dddd": lambda day: WEEKDAYS[day.weekday()],
    "ddd": lambda day: WEEKDAYS[day.weekday()][:3],
    "Q": lambda day: (day.month + 2) // 3,
    "GGGG": lambda day: day.isocalendar().year,
    "WW": lambda day: f"{day.isocalendar().week:02}",
    "W": lambda day: day.isocalendar().week,
    "gggg": lambda day: _english_week(day)[0],
    "ww": lambda day: f"{_english_week(day)[1]:02}",
    "w": lambda day: _english_week(day)[1],
}
_ISO = lazy_pattern(r"(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}")
_TOKEN = lazy_pattern(r"\[([^\]]*)\]|" + "|".join(_TOKENS))


def format_date(day: date, pattern: str) -> str:
    """Return a day written in a Moment.js format."""
    return _TOKEN.sub(
        lambda match: str(_TOKENS[match[0]](day)) if match[1] is None else match[1], pattern
    )


def parse_date(text: str, pattern: str) -> date | None:
    """Return the day that `pattern` formats as `text`.

    It formats every day of the likely years and looks the text up, so it cannot disagree with
    `format_date`.
    """
    if pattern == "YYYY-MM-DD":  # nearly everyone's, and asked of every path
        return date_value(text) if len(text) == 10 and _ISO.fullmatch(text) else None
    years = {int(digits) for digits in re.findall(r"(?=((?:19|20)[0-9]{2}))", text)}
    if "YYYY" not in pattern:
        years |= {2000 + int(digits) for digits in re.findall(r"(?=([0-9]{2}))", text)}
    days = (_names_in_year(year, pattern).get(text.lower()) for year in sorted(years))
    return next((day for day in days if day), None)


@lru_cache(maxsize=128)
def _names_in_year(year: int, pattern: str) -> dict[str, date]:
    # A week's year can differ from its days' year, hence the margin.
    days = (date(year, 1, 1) + timedelta(days=offset) for offset in range(-6, 372))
    return {format_date(day, pattern).lower(): day for day in days}
