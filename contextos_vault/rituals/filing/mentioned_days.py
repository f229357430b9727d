"""The days that a piece of prose may mean, worked out from the day on which it was written."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from contextos_vault.markdown.dates import MONTHS, WEEKDAYS, DateReader, monday_of

_WORD_START = re.compile(r"(?<![\w.,/£€$])\w")
_ORDINAL = re.compile(
    r"\b([0-9]{1,2})(?:st|nd|rd|th)\b|\b(?:mon|tue|wed|thu|fri|sat|sun)\w* ([0-9]{1,2})\b"
)
_SHORT_DATE = re.compile(r"(?<![\d./-])([0-9]{1,2})[./]([0-9]{1,2})(?:[./][0-9]{2})?(?![\d/])")
_IN_SO_LONG = re.compile(r"\b([0-9]{1,3}) (day|week|month)s?\b")
_NEAR_DAYS = {
    **dict.fromkeys(("tomorrow", "tmrw", "tmw"), (1,)),
    **dict.fromkeys(("yesterday", "last night"), (-1,)),
    "fortnight": (14,),
}
_WEEKS = {"last week": -1, "next week": 1, "week": 0, "weekend": 0, "eow": 0}


def written_dates(text: str, day: date, reader: DateReader) -> tuple[list[set[date]], str]:
    """Return the readings of each date that is spelled out, and the text without those dates."""
    found, rest, position = [], [], 0
    readers = [reader] if reader.order else [replace(reader, order=o) for o in ("dmy", "mdy")]
    for start in (match.start() for match in _WORD_START.finditer(text)):
        piece = text[start : start + 40]
        if start >= position and (written := reader.leading(piece, day)):
            readings = (one.leading(piece, day) for one in readers)
            found.append({reading.day for reading in readings if reading and reading.day})
            rest.append(text[position:start])
            position = start + len(written.text)
    return found, " ".join([*rest, text[position:]])


def mentioned_days(text: str, day: date, reader: DateReader) -> set[date]:
    """Return every day that `text` may mean, and `day` itself. Number words must be digits."""
    dates, rest = written_dates(text.lower(), day, reader)
    spelled = set[date]().union(*dates)
    # "3 March" in a note of October is nearest to the coming March, but may be the last one.
    days = {one + relativedelta(years=years) for one in spelled for years in (-1, 0, 1)}
    days.update([day], _relative_days(rest, day), _days_of_months(rest, day, spelled))
    return days


def named_months(text: str) -> set[int]:
    said = set(re.findall(r"[a-z]{3,}", text.lower()))
    months = enumerate(map(str.lower, MONTHS), 1)
    return {number for number, name in months if any(map(name.startswith, said))}


def named_weekdays(text: str) -> set[int]:
    said = {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.lower())}
    days = enumerate(map(str.lower, WEEKDAYS))
    return {n for n, name in days if any(len(w) > 2 and name.startswith(w) for w in said)}


def _relative_days(text: str, day: date) -> Iterator[date]:
    for phrase, offsets in _NEAR_DAYS.items():
        if phrase in text:
            yield from (day + timedelta(days=offset) for offset in offsets)
    weekdays = named_weekdays(text)
    around = (day + timedelta(days=offset) for offset in range(-7, 15))
    yield from (other for other in around if other.weekday() in weekdays)
    for phrase, weeks in _WEEKS.items():
        if re.search(rf"\b{phrase}\b", text):
            yield from (monday_of(day) + timedelta(weeks=weeks, days=n) for n in range(7))
            break
    for count, unit in _IN_SO_LONG.findall(text):
        months, days = {"day": (0, 1), "week": (0, 7), "month": (1, 0)}[unit]
        yield day + relativedelta(months=months * int(count), days=days * int(count))
    if re.search(r"\b(?:christmas|xmas)\b", text):
        yield from (date(day.year, 12, number) for number in (24, 25))


def _days_of_months(text: str, day: date, spelled: set[date]) -> Iterator[date]:
    """Yield the days that "the 9th", "10/16", "12 to 14 nov" and "end of march" may mean."""
    firsts = [day + relativedelta(months=months, day=1) for months in range(-12, 25)]
    near = [first for first in firsts if -35 - day.day < (first - day).days < 35]
    months = named_months(text) | {one.month for one in spelled}
    named = [first for first in firsts if first.month in months]
    ordinals = {int(one or other) for one, other in _ORDINAL.findall(text)}
    yield from _on_days([*near, *named], ordinals)
    if spelled:
        yield from _on_days(
            named, set(map(int, re.findall(r"\b([0-9]{1,2}) ?(?:to|and|[-–&,])", text)))
        )
    for pair in _SHORT_DATE.findall(text):
        for month, number in (pair, pair[::-1]):
            yield from _on_days(
                [first for first in firsts if first.month == int(month)], {int(number)}
            )
    whole = [first for first in firsts if first.month in named_months(text)]
    for first in (*whole, *(near if re.search(r"\b(?:month|eom)\b", text) else [])):
        yield from (first, first + relativedelta(day=31))


def _on_days(firsts: list[date], numbers: set[int]) -> Iterator[date]:
    days = (first + timedelta(days=number - 1) for first in firsts for number in numbers)
    return (one for one in days if one.day in numbers)
