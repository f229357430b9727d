"""Parse a query into its terms, the days that it names, and the sort of answer that it wants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import MONTHS, WEEKDAYS, DateReader, monday_of
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.search.index.terms import exact_terms, query_terms, single_characters, terms_of

MAX_QUERY = 10_000  # characters
MAX_TERMS = 64

DateRange = tuple[date, date]  # the first and the last day

_DAY = timedelta(days=1)
_DAYS_IN = {"day": 1, "week": 7, "month": 31}
_MAX_PHRASE = 40  # characters, of a date or of the words before it
_DECISION_WORD = lazy_pattern(
    r"\b(?:decid(?:e|ed|es|ing)|decisions?|agreed?|choose|chosen?)\b", re.I
)
_PAST_WORD = lazy_pattern(
    r"\b(?:was|were|used to|before|previous(?:ly)?|earlier|original(?:ly)?|former(?:ly)?|history"
    r"|changed?|ago|back then|since)\b",
    re.I,
)
_NUMBER_WORDS = ["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNT = rf"(?P<count>[0-9]{{1,3}}|one|{'|'.join(_NUMBER_WORDS)}) (?P<units>day|week|month)s?"
_RELATIVE_DATE = lazy_pattern(
    rf"\b(?:today|yesterday|(?P<back>(?:last|past) )?{_COUNT}(?(back)| ago)"
    rf"|(?P<which>last|past|this) (?P<unit>week|month|year|{'|'.join(WEEKDAYS)}))\b",
    re.I | re.A,
)
# "May" and "March" are also verbs, so a month alone needs a preposition.
_MONTH_OR_YEAR = lazy_pattern(
    rf"\b({'|'.join(MONTHS)}),? ((?:19|20)[0-9]{{2}})\b"
    rf"|(?:(?<=\bin )|(?<=\bof )|(?<=\bduring )|(?<=\bsince )|(?<=\bafter ))"
    rf"(?:({'|'.join(MONTHS)})|((?:19|20)[0-9]{{2}}))\b(?!-|,? (?:19|20)[0-9]{{2}})",
    re.I | re.A,
)
_SINCE = lazy_pattern(r"\b(?:since|after) (?:the (?:start|beginning) of )?$", re.I)
_UNTIL = lazy_pattern(r"\b(?:before|until) $", re.I)
_EVENT_WORD = lazy_pattern(r"\b(?:happen(?:ed|s|ing)?|went on|going on)\b", re.I)


@dataclass(frozen=True)
class Query:
    """Holds a parsed query."""

    text: str
    terms: Sequence[str]
    exact_terms: Sequence[str]  # those of `terms` that stand for a string such as "2026.4.10"
    weak_terms: Sequence[str]  # these count a little: a date's words, and single characters
    date_ranges: Sequence[DateRange]
    is_about_past: bool
    is_about_decisions: bool

    @property
    def names_only_days(self) -> bool:
        """Return whether it has days and no subject, as "what happened yesterday?" does."""
        return bool(self.date_ranges) and not self.terms

    def names_day(self, day: date | None) -> bool:
        """Return whether a day is one of those that it names."""
        return day is not None and any(first <= day <= last for first, last in self.date_ranges)


def parse_query(text: str, today: date, dates: DateReader) -> Query:
    """Parse a query, or raise if it is too long."""
    if len(text) > MAX_QUERY:
        message = f"A query may have {MAX_QUERY:,} characters. Shorten it."
        raise InputError("query-too-long", message)
    date_ranges, rest = _extract_date_ranges(text, today, dates)
    if date_ranges:
        rest = _EVENT_WORD.sub(" ", rest)
    terms = query_terms(_DECISION_WORD.sub(" ", rest))
    if not terms and not date_ranges:  # all of its words were dropped, so take them back
        terms = query_terms(text) or list(dict.fromkeys(terms_of(text)))
    weak_text = _DECISION_WORD.sub(" ", _EVENT_WORD.sub(" ", _RELATIVE_DATE.sub(" ", text)))
    exact = list(dict.fromkeys(exact_terms(text)))[:MAX_TERMS]
    return Query(
        text=text,
        terms=[*exact, *terms][:MAX_TERMS],
        exact_terms=exact,
        weak_terms=[*query_terms(weak_text), *single_characters(text)][:MAX_TERMS],
        date_ranges=date_ranges,
        is_about_past=bool(_PAST_WORD.search(text)) or any(end < today for _, end in date_ranges),
        is_about_decisions=bool(_DECISION_WORD.search(text)),
    )


def _extract_date_ranges(text: str, today: date, dates: DateReader) -> tuple[list[DateRange], str]:
    """Return the date ranges that the text names, and the text with their words blanked out.

    Each is blanked as it is found, so that "3 May 2026" does not also stand for all of May.
    """
    date_ranges: list[DateRange] = []

    def extract(start: int, end: int, date_range: DateRange) -> None:
        nonlocal text
        first, last = date_range
        before = text[max(start - _MAX_PHRASE, 0) : start]
        if _SINCE.search(before):
            date_ranges.append((first, max(last, today)))
        elif not _UNTIL.search(before):  # "before May" spans all the past, which ranks nothing
            date_ranges.append(date_range)
        text = f"{text[:start]}{' ' * (end - start)}{text[end:]}"

    for start in [word.start() for word in re.finditer(r"\b\w", text)]:
        if text[start] == " ":  # this word was part of an earlier date
            continue
        written = dates.leading(text[start : start + _MAX_PHRASE], today)
        if written and written.day:
            extract(start, start + len(written.text), (written.day, written.day))
    for match in list(_MONTH_OR_YEAR.finditer(text)):
        extract(*match.span(), _month_or_year_range(match, today))
    for match in list(_RELATIVE_DATE.finditer(text)):
        extract(*match.span(), _relative_range(match, today))
    return date_ranges, text


def _month_or_year_range(match: re.Match[str], today: date) -> DateRange:
    """Return the days of "May 2026", "in May" or "in 2026". A bare month is the latest begun."""
    month_name, year, bare_month_name, bare_year = match.groups()
    if bare_year:
        return date(int(bare_year), 1, 1), date(int(bare_year), 12, 31)
    month = MONTHS.index((month_name or bare_month_name).capitalize()) + 1
    latest_year = today.year - 1 if month > today.month else today.year
    first = date(int(year or latest_year), month, 1)
    return first, (first + 31 * _DAY).replace(day=1) - _DAY


def _relative_range(match: re.Match[str], today: date) -> DateRange:
    """Return the days of a phrase such as "yesterday", "two weeks ago" or "last month"."""
    if match["count"]:
        return _counted_range(match, today)
    if not match["unit"]:
        day = today - _DAY if match[0].lower() == "yesterday" else today
        return day, day
    which, unit = match["which"].lower(), match["unit"].capitalize()
    if unit in WEEKDAYS:
        weekday = WEEKDAYS.index(unit)
        if which == "this":
            day = monday_of(today) + weekday * _DAY
        else:
            day = today - ((today.weekday() - weekday - 1) % 7 + 1) * _DAY
        return day, day
    if which == "this":
        return _start_of(unit, today), today
    previous_end = _start_of(unit, today) - _DAY
    return _start_of(unit, previous_end), today if which == "past" else previous_end


def _counted_range(match: re.Match[str], today: date) -> DateRange:
    """Return the days of "the last two weeks", or half a unit either side of "two weeks ago"."""
    word = match["count"].lower().replace("one", "a")
    count = int(word) if word.isdigit() else _NUMBER_WORDS.index(word) + 1
    unit_days = _DAYS_IN[match["units"].lower()]
    day = today - count * unit_days * _DAY
    if match["back"]:
        return day, today
    margin = unit_days // 2 * _DAY
    return day - margin, day + margin


def _start_of(unit: str, day: date) -> date:
    """Return the first day of the "Week", "Month" or "Year" that holds `day`."""
    if unit == "Week":
        return monday_of(day)
    return day.replace(day=1) if unit == "Month" else date(day.year, 1, 1)
