"""What a query asks: its terms, the days that it names, and what sort of answer it wants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from contextos_vault.errors import InputError
from contextos_vault.index.terms import telling_terms, terms_of
from contextos_vault.notes.dates import MONTHS, WEEKDAYS, DateReader, monday_of

MAX_QUERY = 10_000
MAX_TERMS = 64

Span = tuple[date, date]

_DAY = timedelta(days=1)
_DECIDING = re.compile(r"\b(?:decid(?:e|ed|es|ing)|decisions?|agreed?|choose|chosen?)\b", re.I)
_PAST = re.compile(
    r"\b(?:was|were|used to|before|previous(?:ly)?|earlier|original(?:ly)?|former(?:ly)?|history"
    r"|changed?|ago|back then|since)\b",
    re.I,
)
_RELATIVE = re.compile(
    rf"\b(?:today|yesterday|(?P<which>last|past|this) "
    rf"(?P<unit>week|month|year|{'|'.join(WEEKDAYS)})"
    r"|(?:last|past) (?P<count>[0-9]{1,3}) (?P<units>day|week|month)s)\b",
    re.I,
)
# "May" and "March" are also verbs, so a month alone needs its capital and a preposition.
_MONTH = re.compile(
    rf"\b(?i:({'|'.join(MONTHS)}),? ((?:19|20)[0-9]{{2}}))\b"
    rf"|\b(?i:in|of|during|since) ({'|'.join(MONTHS)})\b"
)


@dataclass(frozen=True)
class Question:
    text: str
    terms: Sequence[str]
    spans: Sequence[Span]
    is_about_past: bool
    is_about_decisions: bool


def read_question(text: str, today: date, dates: DateReader) -> Question:
    if len(text) > MAX_QUERY:
        message = f"A query may have {MAX_QUERY:,} characters. Shorten it."
        raise InputError("query-too-long", message)
    spans, rest = _written_days(text, today, dates)
    spans += [_month(match, today) for match in _MONTH.finditer(rest)]
    spans += [_relative(match, today) for match in _RELATIVE.finditer(rest)]
    subject = _DECIDING.sub(" ", _RELATIVE.sub(" ", text))
    terms = telling_terms(subject) or telling_terms(text) or list(dict.fromkeys(terms_of(text)))
    is_past = bool(_PAST.search(text)) or any(end < today for _, end in spans)
    return Question(text, terms[:MAX_TERMS], spans, is_past, bool(_DECIDING.search(text)))


def _written_days(text: str, today: date, dates: DateReader) -> tuple[list[Span], str]:
    """And the text less them, so that "3 May 2026" does not also stand for all of May."""
    spans, rest = [], text
    for word in re.finditer(r"\b\w", text):
        written = dates.leading(text[word.start() : word.start() + 40], today)
        if written and written.day and written.text in rest:
            spans.append((written.day, written.day))
            rest = rest.replace(written.text, " ")
    return spans, rest


def _month(match: re.Match[str], today: date) -> Span:
    month = MONTHS.index((match[1] or match[3]).capitalize()) + 1
    first = date(int(match[2] or today.year - (month > today.month)), month, 1)
    return first, (first + 31 * _DAY).replace(day=1) - _DAY


def _relative(match: re.Match[str], today: date) -> Span:
    if match["count"]:
        days = int(match["count"]) * {"day": 1, "week": 7, "month": 31}[match["units"].lower()]
        return today - days * _DAY, today
    if not match["unit"]:
        day = today - _DAY * (match[0].lower() == "yesterday")
        return day, day
    unit = match["unit"].capitalize()
    if unit in WEEKDAYS:
        day = today - ((today.weekday() - WEEKDAYS.index(unit) - 1) % 7 + 1) * _DAY
        return day, day

    def start(day: date) -> date:
        return {"Week": monday_of(day), "Month": day.replace(day=1)}.get(unit, date(day.year, 1, 1))

    if match["which"].lower() == "this":
        return start(today), today
    last = start(today) - _DAY
    return start(last), today if match["which"].lower() == "past" else last
