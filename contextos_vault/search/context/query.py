"""What a query asks: its terms, the days that it names, and what sort of answer it wants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import MONTHS, WEEKDAYS, DateReader, monday_of
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.search.index.terms import query_terms, single_characters, terms_of

MAX_QUERY = 10_000
MAX_TERMS = 64

Span = tuple[date, date]

_DAY = timedelta(days=1)
_DECIDING = lazy_pattern(r"\b(?:decid(?:e|ed|es|ing)|decisions?|agreed?|choose|chosen?)\b", re.I)
_PAST = lazy_pattern(
    r"\b(?:was|were|used to|before|previous(?:ly)?|earlier|original(?:ly)?|former(?:ly)?|history"
    r"|changed?|ago|back then|since)\b",
    re.I,
)
_NUMBERS = ["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNT = rf"(?P<count>[0-9]{{1,3}}|one|{'|'.join(_NUMBERS)}) (?P<units>day|week|month)s?"
_RELATIVE = lazy_pattern(
    rf"\b(?:today|yesterday|(?P<back>(?:last|past) )?{_COUNT}(?(back)| ago)"
    rf"|(?P<which>last|past|this) (?P<unit>week|month|year|{'|'.join(WEEKDAYS)}))\b",
    re.I | re.A,
)
# "May" and "March" are also verbs, so a month alone needs a preposition.
_MONTH = lazy_pattern(
    rf"\b({'|'.join(MONTHS)}),? ((?:19|20)[0-9]{{2}})\b"
    rf"|(?:(?<=\bin )|(?<=\bof )|(?<=\bduring )|(?<=\bsince )|(?<=\bafter ))"
    rf"(?:({'|'.join(MONTHS)})|((?:19|20)[0-9]{{2}}))\b(?!-|,? (?:19|20)[0-9]{{2}})",
    re.I | re.A,
)
_ONWARD = lazy_pattern(r"\b(?:since|after) (?:the (?:start|beginning) of )?$", re.I)
_UP_TO = lazy_pattern(r"\b(?:before|until) $", re.I)
_HAPPENING = lazy_pattern(r"\b(?:happen(?:ed|s|ing)?|went on|going on)\b", re.I)


@dataclass(frozen=True)
class Query:
    text: str
    terms: Sequence[str]
    hints: Sequence[str]  # terms that count a little: a date's words, and single characters
    spans: Sequence[Span]
    is_about_past: bool
    is_about_decisions: bool


def read_question(text: str, today: date, dates: DateReader) -> Query:
    if len(text) > MAX_QUERY:
        message = f"A query may have {MAX_QUERY:,} characters. Shorten it."
        raise InputError("query-too-long", message)
    spans, rest = _spans(text, today, dates)
    terms = query_terms(_DECIDING.sub(" ", _HAPPENING.sub(" ", rest) if spans else rest))
    if not spans:
        terms = terms or query_terms(text) or list(dict.fromkeys(terms_of(text)))
    written = _DECIDING.sub(" ", _HAPPENING.sub(" ", _RELATIVE.sub(" ", text)))
    hints = [*query_terms(written), *single_characters(text)][:MAX_TERMS]
    is_past = bool(_PAST.search(text)) or any(end < today for _, end in spans)
    return Query(text, terms[:MAX_TERMS], hints, spans, is_past, bool(_DECIDING.search(text)))


def _spans(text: str, today: date, dates: DateReader) -> tuple[list[Span], str]:
    """And the text less them, so that "3 May 2026" does not also stand for all of May."""
    spans: list[Span] = []

    def take(start: int, end: int, span: Span) -> None:
        nonlocal text
        lead = text[max(start - 40, 0) : start]
        if not _UP_TO.search(lead):  # all of the past is no help in ranking
            spans.append((span[0], max(span[1], today)) if _ONWARD.search(lead) else span)
        text = f"{text[:start]}{' ' * (end - start)}{text[end:]}"

    for start in [word.start() for word in re.finditer(r"\b\w", text)]:
        written = dates.leading(text[start : start + 40], today) if text[start] != " " else None
        if written and written.day:
            take(start, start + len(written.text), (written.day, written.day))
    for pattern, read in ((_MONTH, _month), (_RELATIVE, _relative)):
        for match in list(pattern.finditer(text)):
            take(*match.span(), read(match, today))
    return spans, text


def _month(match: re.Match[str], today: date) -> Span:
    if match[4]:
        return date(int(match[4]), 1, 1), date(int(match[4]), 12, 31)
    month = MONTHS.index((match[1] or match[3]).capitalize()) + 1
    first = date(int(match[2] or today.year - (month > today.month)), month, 1)
    return first, (first + 31 * _DAY).replace(day=1) - _DAY


def _relative(match: re.Match[str], today: date) -> Span:
    if match["count"]:
        said = match["count"].lower().replace("one", "a")
        length = {"day": 1, "week": 7, "month": 31}[match["units"].lower()]
        first = today - (int(said) if said.isdigit() else _NUMBERS.index(said) + 1) * length * _DAY
        slack = length // 2 * _DAY
        return (first, today) if match["back"] else (first - slack, first + slack)
    if not match["unit"]:
        day = today - _DAY * (match[0].lower() == "yesterday")
        return day, day
    unit = match["unit"].capitalize()
    if unit in WEEKDAYS and match["which"].lower() == "this":
        day = monday_of(today) + WEEKDAYS.index(unit) * _DAY
        return day, day
    if unit in WEEKDAYS:
        day = today - ((today.weekday() - WEEKDAYS.index(unit) - 1) % 7 + 1) * _DAY
        return day, day

    def start(day: date) -> date:
        return {"Week": monday_of(day), "Month": day.replace(day=1)}.get(unit, date(day.year, 1, 1))

    if match["which"].lower() == "this":
        return start(today), today
    last = start(today) - _DAY
    return start(last), today if match["which"].lower() == "past" else last
