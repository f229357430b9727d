from datetime import date, datetime

import pytest

from contextos_vault.markdown.dates import DateReader
from contextos_vault.markdown.moment import DateStyle, format_date, parse_date

NEAR = date(2026, 11, 12)


@pytest.mark.parametrize(
    "text",
    [
        "2026-11-03",
        "2026/11/3",
        "2026-11-03T09:30",
        "Nov 3, 2026",
        "3rd of November 2026",
        "03.11.2026",
        "3. nov",
        "NOV. 3",
    ],
)
def test_spellings_of_one_day(text):
    assert DateReader().leading(text, NEAR).day == date(2026, 11, 3)


@pytest.mark.parametrize(
    "text", ["2.10.26", "2026-02-30", "May 2026", "2026-11-033", "Marketing 3", "May 5%"]
)
def test_what_is_no_date(text):
    assert DateReader().leading(text, NEAR) is None


def test_day_and_month_are_never_guessed():
    days = [DateReader(order).leading("03/04/2026", NEAR).day for order in (None, "dmy", "mdy")]
    assert days == [None, date(2026, 4, 3), date(2026, 3, 4)]
    assert DateReader().leading("17/04/2026", NEAR).day == date(2026, 4, 17)


def test_a_date_with_no_year_is_the_nearest():
    assert DateReader().leading("Dec 28", date(2027, 1, 4)).day == date(2026, 12, 28)


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("YYYY/MMMM/YYYY-MM-DD", "2026/December/2026-12-27"),
        ("ddd, MMM Do YY", "Sun, Dec 27th 26"),
        ("gggg-[W]ww-dddd", "2027-W01-Sunday"),
        ("GGGG-[W]WW ddd [Q]Q", "2026-W52 Sun Q4"),
    ],
)
def test_daily_note_formats(pattern, text):
    assert format_date(date(2026, 12, 27), pattern) == text
    assert parse_date(text, pattern) == date(2026, 12, 27)


@pytest.mark.parametrize(
    ("language", "pattern", "text"),
    [
        ("en", "dd d E e DDD DDDD DDDo wo gg \\Q", "Fr 5 5 5 1 001 1st 1st 27 Q"),
        ("en", "L, l, LL, llll", "01/01/2027, 1/1/2027, January 1, 2027, Fri, Jan 1, 2027 3:04 PM"),
        ("en", "HH:mm:ss hh a k", "15:04:05 03 pm 15"),
        ("de", "ddd ll, gggg-ww e", "Fr. 1. Jan. 2027, 2026-53 4"),
        ("fr", "dddd Do MMMM", "vendredi 1er janvier"),
        ("pl", "MMMM", "styczeń"),
        ("pl", "LL", "1 stycznia 2027"),
    ],
)
def test_tokens_give_what_moment_gives(language, pattern, text):
    assert format_date(datetime(2027, 1, 1, 15, 4, 5), pattern, DateStyle(language)) == text
