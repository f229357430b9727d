"""Check that the names, numbers and dates of a new value are in the passage that it cites.

This catches what a reader made up or took from elsewhere. It cannot tell whether the passage was
understood.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from dateutil.relativedelta import relativedelta

from contextos_vault.markdown.dates import MONTHS, WEEKDAYS, DateReader, monday_of
from contextos_vault.markdown.text import plain, unescaped, words
from contextos_vault.search.index.terms import query_terms, terms_of
from contextos_vault.vault.content.people import KnownName
from contextos_vault.vault.tokens import count_tokens

_WORD_START = re.compile(r"(?<![\w.,/£€$])\w")
_ORDINAL = re.compile(
    r"\b([0-9]{1,2})(?:st|nd|rd|th)\b|\b(?:mon|tue|wed|thu|fri|sat|sun)\w* ([0-9]{1,2})\b"
)
_SHORT_DATE = re.compile(r"(?<![\d./-])([0-9]{1,2})[./]([0-9]{1,2})(?:[./][0-9]{2})?(?![\d/])")
_DURATION = re.compile(r"\b([0-9]{1,3}) (day|week|month)s?\b")
_NEAR_DAYS = {
    **dict.fromkeys(("tomorrow", "tmrw", "tmw"), (1,)),
    **dict.fromkeys(("yesterday", "last night"), (-1,)),
    "fortnight": (14,),
}
_WEEKS = {"last week": -1, "next week": 1, "week": 0, "weekend": 0, "eow": 0}
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TEENS = "fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {
    **{word: number for number, word in enumerate(f"{_UNITS} {_TEENS}".split())},
    **{word: 20 + 10 * number for number, word in enumerate(_TENS.split())},
}
_LOOSE_NUMBERS = {
    **dict.fromkeys(("once", "first", "single"), 1),
    **dict.fromkeys(("twice", "second", "both", "pair", "couple", "double", "fortnight"), 2),
    **{"third": 3, "fourth": 4, "fifth": 5, "dozen": 12, "noon": 12, "midday": 12, "half": 50},
    **dict.fromkeys(("no", "none", "nothing", "free", "nobody"), 0),
}
_SCALES = {"hundred": 100, "k": 1000, "grand": 1000, "thousand": 1000, "m": 10**6, "million": 10**6}
_SPELLED = re.compile(
    rf"\b(?:({_TENS.replace(' ', '|')})[ -](?=(?:{'|'.join(_UNITS.split()[1:10])})\b))?"
    rf"({'|'.join(_NUMBER_WORDS)})\b",
    re.I,
)
_NUMBER = re.compile(
    rf"(?P<digits>[0-9]{{1,20}}(?:[.,][0-9]{{1,20}})*)(?P<minutes>:[0-5][0-9])?"
    rf"(?: ?(?:(?P<scale>{'|'.join(_SCALES)})|(?P<half>[ap]m))\b)?",
    re.I,
)
_ONE_UNIT = re.compile(r"\ban? (?=hour|day|week|month|year|hundred|thousand|grand|million)", re.I)
_LABELLED_TARGET = re.compile(r"\[\[([^\[\]|]*)\|")
_WORD = re.compile(r"[^\W\d_]+")
_SHORTEST_PREFIX = 4  # letters by which "reno" stands for "renovation"


def written_dates(text: str, day: date, reader: DateReader) -> tuple[list[set[date]], str]:
    """Return the readings of each date that is spelled out, and the text without those dates."""
    found = []
    rest = []
    position = 0
    readers = [reader] if reader.order else [replace(reader, order=o) for o in ("dmy", "mdy")]
    for start in (match.start() for match in _WORD_START.finditer(text)):
        piece = text[start : start + 40]
        if start >= position and (written := reader.leading(piece, day)):
            readings = (variant.leading(piece, day) for variant in readers)
            found.append({reading.day for reading in readings if reading and reading.day})
            rest.append(text[position:start])
            position = start + len(written.text)
    return found, " ".join([*rest, text[position:]])


def mentioned_days(text: str, day: date, reader: DateReader) -> set[date]:
    """Return every day that `text` may mean, and `day` itself. Number words must be digits."""
    dates, rest = written_dates(text.lower(), day, reader)
    spelled = set[date]().union(*dates)
    # "3 March" in a note of October is nearest to the coming March, but may be the last one.
    days = {mentioned + relativedelta(years=years) for mentioned in spelled for years in (-1, 0, 1)}
    days.update([day], _relative_days(rest, day), _days_of_months(rest, day, spelled))
    return days


def named_months(text: str) -> set[int]:
    """Return the number, from 1, of each month that the text names in full or in short."""
    text_words = set(re.findall(r"[a-z]{3,}", text.lower()))
    months = enumerate(map(str.lower, MONTHS), 1)
    return {number for number, name in months if any(map(name.startswith, text_words))}


def named_weekdays(text: str) -> set[int]:
    """Return the number, from 0, of each weekday that the text names in full or in short."""
    text_words = {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.lower())}
    days = enumerate(map(str.lower, WEEKDAYS))
    return {n for n, name in days if any(len(w) > 2 and name.startswith(w) for w in text_words)}


def _relative_days(text: str, day: date) -> Iterator[date]:
    """Yield the days that "tomorrow", "friday", "next week" and "3 days" may mean."""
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
    for count, unit in _DURATION.findall(text):
        months, days = {"day": (0, 1), "week": (0, 7), "month": (1, 0)}[unit]
        yield day + relativedelta(months=months * int(count), days=days * int(count))
    if re.search(r"\b(?:christmas|xmas)\b", text):
        yield from (date(day.year, 12, number) for number in (24, 25))


def _days_of_months(text: str, day: date, spelled: set[date]) -> Iterator[date]:
    """Yield the days that "the 9th", "10/16", "12 to 14 nov" and "end of march" may mean."""
    month_starts = [day + relativedelta(months=months, day=1) for months in range(-12, 25)]
    near = [first for first in month_starts if -35 - day.day < (first - day).days < 35]
    months = named_months(text) | {mentioned.month for mentioned in spelled}
    named = [first for first in month_starts if first.month in months]
    ordinals = {int(ordinal or after_weekday) for ordinal, after_weekday in _ORDINAL.findall(text)}
    yield from _on_days([*near, *named], ordinals)
    if spelled:
        yield from _on_days(
            named, set(map(int, re.findall(r"\b([0-9]{1,2}) ?(?:to|and|[-–&,])", text)))
        )
    for pair in _SHORT_DATE.findall(text):
        for month, number in (pair, pair[::-1]):
            yield from _on_days(
                [first for first in month_starts if first.month == int(month)], {int(number)}
            )
    whole = [first for first in month_starts if first.month in named_months(text)]
    if re.search(r"\b(?:month|eom)\b", text):
        whole += near
    for first in whole:
        yield from (first, first + relativedelta(day=31))


def _on_days(month_starts: list[date], numbers: set[int]) -> Iterator[date]:
    """Yield the dates that have these day numbers in each of the months."""
    days = (first + timedelta(days=number - 1) for first in month_starts for number in numbers)
    return (day for day in days if day.day in numbers)


class GroundingCheck:
    """Collects the dates, numbers and words of one passage, to check the values that cite it."""

    def __init__(self, text: str, day: date, dates: DateReader, names: Sequence[KnownName]) -> None:
        text = unescaped(" ".join([plain(text), *_LABELLED_TARGET.findall(text)]))
        self._day = day
        self._dates = dates
        self._days = mentioned_days(_with_digits(text), day, dates)
        self._months = named_months(text) | {mentioned.month for mentioned in (day, *self._days)}
        self._weekdays = named_weekdays(text) | {mentioned.weekday() for mentioned in self._days}
        text_words = words(text)
        meant = [name for name in names if name.is_mentioned_in(text_words)]
        whole = " ".join([text, *(f"{name.name} {' '.join(name.aliases)}" for name in meant)])
        self._terms = set(terms_of(whole))
        self._words = {word.lower() for word in _WORD.findall(whole)}
        self._people = {w for name in names if name.is_person for w in words(name.name).split()}
        self._numbers = set[Decimal]().union(*_numbers_in(_with_digits(_ONE_UNIT.sub("1 ", whole))))
        self._numbers.update(Decimal(_LOOSE_NUMBERS[w]) for w in self._words & {*_LOOSE_NUMBERS})

    def has_day(self, day: date) -> bool:
        """Return whether anything in the passage may mean that day."""
        return day in self._days

    def has_any_word_of(self, text: str) -> bool:
        """Return whether the passage has a word of the text, or a number however it is written."""
        has_number = any(not self._numbers.isdisjoint(readings) for readings in _numbers_in(text))
        return has_number or any(self._has_term(term) for term in query_terms(text))

    def missing_from(self, value: str, around: "GroundingCheck | None" = None) -> list[str]:
        """Return the dates, numbers and names of `value` that the passage does not have.

        A name may stand in `around` instead, since a passage often says only "he" or "it".
        """
        dates, rest = written_dates(unescaped(plain(value)), self._day, self._dates)
        missing = [str(min(readings)) for readings in dates if self._days.isdisjoint(readings)]
        # "One" is more often a pronoun than a number.
        digits = _with_digits(re.sub(r"(?i)(?<!-)\bone\b", "", rest))
        years = "|".join(str(self._day.year + offset) for offset in (-1, 0, 1))
        digits = re.sub(rf"(?<![^\s(])(?:{years})(?![\d%€£$]|[.,]\d)", "", digits)
        numbers = zip(_NUMBER.finditer(digits), _numbers_in(digits), strict=True)
        missing += [match[0] for match, readings in numbers if self._numbers.isdisjoint(readings)]
        missing += [name for name in self._names_in(rest) if not self._has_name(name, around)]
        return list(dict.fromkeys(missing))

    def missing_people(self, key: str) -> list[str]:
        """Return the known people whom a key names and the passage does not."""
        named = (word for word in _WORD.findall(key) if word.lower() in self._people)
        return [word for word in named if _is_rare(word) and not self._has_name(word, None)]

    def _names_in(self, value: str) -> Iterator[str]:
        """Yield the words that may be names. Many people type those in lower case."""
        is_unrelated = not self.has_any_word_of(value)
        for match in _WORD.finditer(value):
            word = match[0]
            before = value[: match.start()]
            if len(word) < 2 or before[-1:].isdigit():
                continue
            opens_sentence = before.rstrip()[-1:] in ("", *'.:;!?("“')
            is_person = word.lower() in self._people
            if word[0].isupper():
                is_name = not opens_sentence or is_person or _is_rare(word)
            else:
                is_name = (is_person or is_unrelated) and _is_rare(word)
            if is_name or (word.title() in (*MONTHS, *WEEKDAYS) and word != "may"):
                yield word

    def _has_name(self, name: str, around: "GroundingCheck | None") -> bool:
        """Return whether the passage, or else `around`, has the name in some form."""
        if name.title() in MONTHS:
            return MONTHS.index(name.title()) + 1 in self._months
        if name.title().removesuffix("s") in WEEKDAYS:
            return WEEKDAYS.index(name.title().removesuffix("s")) in self._weekdays
        if around and around._has_name(name, None):
            return True
        if name.lower() in self._words or name.lower().removesuffix("s") in self._words:
            return True
        return all(map(self._has_term, terms_of(name)))

    def _has_term(self, term: str) -> bool:
        """Return whether the passage has the search term, or a long enough beginning of it."""
        long = (word for word in self._words if len(word) >= _SHORTEST_PREFIX)
        return term in self._terms or any(term.startswith(word) for word in long)


def _is_rare(word: str) -> bool:
    """Return whether a word may be a name, because no form of it is a single token."""
    forms = {word.lower(), *terms_of(word), word.lower().removesuffix("s")}
    return all(count_tokens(f" {form}") > 1 for form in forms)


def _with_digits(text: str) -> str:
    """Return the text with number words, such as "twenty-one", written as digits."""

    def digits(match: re.Match[str]) -> str:
        return str(_NUMBER_WORDS.get((match[1] or "").lower(), 0) + _NUMBER_WORDS[match[2].lower()])

    return _SPELLED.sub(digits, text)


def _numbers_in(text: str) -> Iterator[set[Decimal]]:
    """Yield the values that each number may have: "1,500", "2pm" and "£13k" have several."""
    for match in _NUMBER.finditer(text):
        written = match["digits"]
        spellings = (written.replace(",", ""), written.replace(".", "").replace(",", "."))
        # A separator that does not stand before three digits is a decimal point.
        grouped = (
            re.fullmatch(r"\d+(,\d{3})*(\.\d+)?", written),
            re.fullmatch(r"\d+(\.\d{3})*(,\d+)?", written),
        )
        values = {Decimal(s) for s, fits in zip(spellings, grouped, strict=True) if fits}
        values = values or {Decimal(re.sub(r"\D", "", written))}
        if match["minutes"]:
            values = {value + Decimal(match["minutes"][1:]) / 100 for value in values}
        if match["minutes"] or match["half"]:
            values |= {value + (12 if value < 13 else -12) for value in values}
        if match["scale"]:
            values |= {value * _SCALES[match["scale"].lower()] for value in values}
        yield values
