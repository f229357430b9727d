"""Find the deadlines in English prose, such as "by fri 20th", "due 10/16" or "end of next week".

A date is worked out from the day on which the text was written. It is a deadline only if it lies
ahead, and if the words around it say that something is owed.
"""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta

from contextos_vault.markdown.dates import MONTHS, WEEKDAYS, DateReader, monday_of
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import sentence_spans

_DAY = timedelta(days=1)
# A date with no year is the one nearest to this far ahead: from two months ago to ten ahead.
_USUAL_LEAD = 120 * _DAY
_FRIDAY = 4
_FLAGS = re.IGNORECASE | re.ASCII

_WEEKDAY = r"(?P<weekday>(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)\b"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"
_NUMBERS = ("a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNT = rf"(?P<count>\d\d?|one|a couple of|{'|'.join(_NUMBERS)})"
_ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"),
    *("tenth", "eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth"),
    *("seventeenth", "eighteenth", "nineteenth", "twentieth"),
)
# What may follow a date that could also describe a noun, as in "the 3rd floor".
_NO_NOUN = (
    r"(?=\s*(?:$|[^\w\s'’]|(?:at|or|so|and|if|to|for|but|then|please|latest|as|because|when|with"
    r"|in|on|from|is|s?he|they|i|we|it|which|unless|now|instead|not|though|apparently)\b))"
)
_WORD_START = lazy_pattern(r"(?<![\w/.:£$€#-])\w")
_LEADING_WEEKDAY = lazy_pattern(
    rf"(?:(?P<which>this coming|this|coming|next)\s+)?{_WEEKDAY}"
    r"(?P<later>\s+(?:(?:of\s+)?next\s+)?(?:week|wk)\b)?\.?,?\s*\(?",
    _FLAGS,
)
_THE = lazy_pattern(r"(?:the\s+)?", _FLAGS)
_NUMERIC = lazy_pattern(
    r"(?P<a>\d\d?)(?P<sep>[/.-])(?P<b>\d\d?)(?:(?P=sep)(?P<year>(?:20)?\d\d))?"
    r"(?![\w%/]|[.,:]\d|\s?(?:[ap]m|of|days?|weeks?|months?)\b)",
    _FLAGS,
)
_ORDINAL = lazy_pattern(
    rf"(?P<day>\d\d?)(?:st|nd|rd|th)\b(?:\s+of\s+(?P<which>the|this|next)\s+month|{_NO_NOUN})",
    _FLAGS,
)
_SPELLED_DAY = lazy_pattern(
    rf"(?P<month>(?:{_MONTH})\s+(?:the\s+)?)?(?:(?P<tens>twenty|thirty)[\s-])?"
    rf"(?P<word>{'|'.join(_ORDINALS)}|thirtieth)\b",
    _FLAGS,
)
_NTH_IN_MONTH = lazy_pattern(
    rf"(?P<nth>{'|'.join(_ORDINALS[:4])}|[1-4](?:st|nd|rd|th)|last)\s+"
    rf"(?:{_WEEKDAY}|(?P<week>week)|day)\s+(?:of|in)\s+(?:the\s+)?"
    rf"(?P<month>(?:(?:this|next)\s+)?(?:month|{_MONTH})\b(?:\s+20\d\d)?)",
    _FLAGS,
)
_OFFSET = lazy_pattern(
    rf"(?:day\s+after|{_COUNT}\s+(?P<unit>week|fortnight)s?(?:\s+(?P<link>on|from|after))?)\s+",
    _FLAGS,
)
_JOINED = lazy_pattern(r"(?<=\d)(?=[a-z]{3})|(?<=[a-z]{3})(?=\d)", _FLAGS)  # as in "16Oct"
_BARE_DAY = lazy_pattern(rf"(?P<day>\d\d?)(?![\w%]|[.:/-]\d){_NO_NOUN}", _FLAGS)
_PERIOD = lazy_pattern(
    r"(?:(?P<part>end|start|beginning|early|middle|mid|late)[\s-]+(?:of\s+)?(?:the\s+)?)?"
    rf"(?:(?P<which>this|next)\s+)?(?P<unit>week|wk|month|quarter|q[1-4]|year|{_MONTH})\b"
    r"(?P<after_next>\s+after\s+next\b)?"
    r"(?P<end>(?:['’]s)?[\s-]end\b)?(?:\s+(?P<year>20\d\d))?(?!['’]|\.?\s+\d)",
    _FLAGS,
)
_FOLLOWED_BY_NO_NOUN = lazy_pattern(_NO_NOUN, _FLAGS)
_SHORT_FORM = lazy_pattern(
    r"(?:(?P<tomorrow>tomorrow|tomoz|tmrw?|tmw)|(?:this )?weekend|eo(?P<unit>[wmqy]))\b", _FLAGS
)
_UNITS = {"w": "week", "m": "month", "q": "quarter", "y": "year"}
_SPAN = lazy_pattern(
    rf"(?:with)?in\s+{_COUNT}\s+(?P<working>(?:working|business)\s+)?"
    r"(?P<unit>day|week|wk|fortnight)s?\b(?!\s+or\b)",
    _FLAGS,
)

_HOUR = r"(?:(?:eod|cob|eob|noon|midday|lunch(?:time)?|first thing|close of \w+"
_HOUR += r"|(?:the )?end of (?:the )?(?:day|play)|about|around|w/[ec]|(?:the )?week of"
_HOUR += r"|\d\d?(?:[:.]\d\d)?\s?[ap]m|\d\d?:\d\d)\s+)?(?:on\s+)?"
# These make a deadline of the date that follows them.
_DEADLINE_WORD = lazy_pattern(
    r"\b(?:by|before|b4|due(?:\s+(?:in|back|on|for|date))?|no later than|nlt|eta"
    r"|(?:deadline|cut-?off)(?:\s+for(?:\s+\S+){1,4}?)?(?:\s+(?:is|of))?(?:\s+now)?"
    r"|(?:expires?|lapses|closes?|runs out|renews)"
    r"|(?:ha(?:ve|s)|got|g[ai]v(?:e|en|ing)\b[^.;]{0,40}?)\s+(?:until|till?)"
    r"|(?:moved|pushed|slipped|slips|extended|postponed|put back|brought forward)"
    rf"(?:\s+\S+){{0,4}}?\s+(?:to|until|till?)):?\s+{_HOUR}$",
    _FLAGS,
)
# These make a deadline of any date in their sentence.
_OBLIGATION = lazy_pattern(
    r"\b(?:promis\w+|owes?|must|remind me|remember to|don['’]?t forget|deadline|at the latest"
    r"|i\s+(?:need|have) to|waiting (?:on|for)|chase|(?:said|told \w+)\s+\w+['’]d"
    r"|(?:needs?|wants?) (?:it|them|the|to be)|(?:\w+['’]ll|will)\s+(?:have|get|call|ring|finish)"
    r"|(?:\w+['’]ll|will|to)\s+(?:send|deliver|submit|email|pay|get back|have (?:it|them)))\b",
    _FLAGS,
)
_NOT_A_DEADLINE_WORD = lazy_pattern(
    r"\b(?:last|since|from|every|each|after|until|till?|to|of|about|in|was|were|than)\s+$", _FLAGS
)
_PREPOSITION = lazy_pattern(r"\b(?:on|for)\s+$", _FLAGS)
_REPEATING = lazy_pattern(r"\b(?:every|each|always|usually|(?:dai|week|month)ly)\b", _FLAGS)
_PAST = lazy_pattern(
    r"\b(?:was|were|had|did|got|went|came|took|sold|sent|\w{2,}[^e\W]ed)\b", _FLAGS
)
_FUTURE = lazy_pattern(
    r"['’](?:ll|d)\b|\b(?:will|would|shall|should|must|to|needs?|needed|wants?|owes?|due|says?|said"
    r"|told|asked|promised|agreed|expect\w*|is|are|be|has|have|can|deadline|gave)\b",
    _FLAGS,
)
_CHANGE_BY = lazy_pattern(
    r"\b(?:cut|down|fell|rose|grew|dropped|reduced|increased|shr[au]nk|won|lost)\b.{0,20}$", _FLAGS
)
# A word of `_DEADLINE_WORD`. Most sentences have none, and so cost little.
_CUE = lazy_pattern(
    r"\b(?:by|before|b4|due|later|nlt|eta|cut-?off|expires?|lapses|closes?|runs|renews|until|till?"
    r"|moved|pushed|slip\w+|extended|postponed|back|forward)\b",
    _FLAGS,
)
_ABBREVIATION_STOP = lazy_pattern(
    rf"\b(?:{'|'.join(name[:3] for name in (*MONTHS, *WEEKDAYS))}|sept|tues|weds|thurs?)\.(?= \d)",
    _FLAGS,
)
_CLAUSE_END = lazy_pattern(r"[,;(]|\s[-–—]\s")


@dataclass(frozen=True)
class DueDate:
    """Holds a deadline, and the columns of the sentence that sets it."""

    day: date
    start: int
    end: int
    names_month: bool  # so it does not depend on the exact day of writing


@dataclass(frozen=True)
class _Phrase:
    """Holds a date at the start of a text."""

    day: date | None
    length: int
    names_month: bool = False
    is_doubtful: bool = False  # it could be a figure or another word, as "3/4" or "sat" could


def due_dates_in(
    text: str, written: date, reader: DateReader, *, is_task: bool = False
) -> Iterator[DueDate]:
    """Yield the deadlines in a text that was written on that day.

    In a task, a date needs no word of obligation.
    """
    for start, end in sentence_spans(_without_abbreviation_stops(text)):
        sentence = text[start:end]
        is_owed = is_task or bool(_OBLIGATION.search(sentence))
        if not is_owed and not _CUE.search(sentence):
            continue
        position = 0
        while word := _WORD_START.search(sentence, position):
            position = word.end()
            if phrase := _phrase_at(sentence[word.start() :], written, reader):
                position = word.start() + phrase.length
                is_deadline = _is_deadline(sentence, word.start(), phrase, is_owed)
                if is_deadline and phrase.day and (is_task or phrase.day > written):
                    yield DueDate(phrase.day, start, end, phrase.names_month)


def order_votes(text: str) -> int:
    """Return how many more of a text's dates in figures put the day first than the month."""
    pairs = re.findall(r"(?<![\d/])(\d\d?)/(\d\d?)(?!\d)", text)
    numbers = [(int(a), int(b)) for a, b in pairs if (a, b) != ("24", "7")]
    return sum((12 < a <= 31 and 0 < b <= 12) - (12 < b <= 31 and 0 < a <= 12) for a, b in numbers)


def _without_abbreviation_stops(text: str) -> str:
    """Blank the full stop in "Nov. 6", which ends no sentence."""
    return _ABBREVIATION_STOP.sub(lambda match: f"{match[0][:-1]} ", text)


def _is_deadline(sentence: str, column: int, phrase: _Phrase, is_owed: bool) -> bool:
    """Return whether the words around a date say that something is due on it."""
    before = sentence[max(0, column - 200) : column]
    if not phrase.names_month:
        after = sentence[column : column + 200]
        clause = _CLAUSE_END.split(before)[-1] + _CLAUSE_END.split(after)[0]
        if _REPEATING.search(clause) or (_PAST.search(clause) and not _FUTURE.search(clause)):
            return False
    if re.search(r"\b(?:was|were|not|no longer) due\W+(?:\w+\s+)?$", before, _FLAGS):
        return False
    if _DEADLINE_WORD.search(before):
        is_fraction = re.match(r"[1-3]/[2-4]\b", sentence[column:]) and _CHANGE_BY.search(before)
        # "Moved to December" gives no day, and "by December" does.
        is_vague = phrase.is_doubtful and re.search(r"\bto\s+$", before, _FLAGS)
        return not is_fraction and not (is_vague and not sentence[column].isdigit())
    if not is_owed or _NOT_A_DEADLINE_WORD.search(before) or _is_possessive(sentence, column):
        return False
    return not phrase.is_doubtful or bool(_PREPOSITION.search(before))


def _is_possessive(sentence: str, column: int) -> bool:
    """Return whether the word at a column only names a thing, as in "Friday's minutes"."""
    return bool(re.match(r"\w+['’]s\b", sentence[column:]))


def _phrase_at(text: str, written: date, reader: DateReader) -> _Phrase | None:
    """Return the date that a text opens with, if any."""
    named = _LEADING_WEEKDAY.match(text)
    weekday = _number_of(named["weekday"], WEEKDAYS) if named else None
    start = named.end() if named else 0
    the = _THE.match(text, start)
    start = the.end() if the else start
    rest = text[start : start + 60]
    if phrase := (
        _nth_in_month_at(rest, written)
        or _day_at(rest, written, reader, weekday)
        or _spelled_day_at(rest, written, reader, weekday)
    ):
        return replace(phrase, length=start + phrase.length)
    if named and weekday is not None:
        day = written + ((weekday - written.weekday() - 1) % 7 + 1) * _DAY
        later = (named["later"] or "").lower()
        if "next" in later or (named["which"] or "").lower() == "next":
            day = monday_of(written) + (7 + weekday) * _DAY
        elif later:  # "Friday week" is a week after the coming Friday
            day += 7 * _DAY
        is_word = named["weekday"].lower() in ("sat", "sun", "wed")
        return _Phrase(day, named.end(), is_doubtful=is_word)
    if phrase := _offset_at(rest, written, reader) or _period_at(rest, written):
        return replace(phrase, length=start + phrase.length)
    return None


def _spelled_day_at(
    text: str, written: date, reader: DateReader, weekday: int | None
) -> _Phrase | None:
    """Return a date whose day is a word, as in "the first of November"."""
    if not (match := _SPELLED_DAY.match(text)):
        return None
    word = match["word"].lower()
    number = _ORDINALS.index(word) + 1 if word in _ORDINALS else 30
    number += {"twenty": 20, "thirty": 30}.get((match["tens"] or "").lower(), 0)
    figures = f"{match['month'] or ''}{number}th"
    if not (phrase := _day_at(figures + text[match.end() :], written, reader, weekday)):
        return None
    # In "send it first" and "we may first ask", the word is no day.
    is_doubtful = weekday is None and (bool(match["month"]) or not phrase.names_month)
    length = phrase.length + match.end() - len(figures)
    return replace(phrase, length=length, is_doubtful=is_doubtful)


def _nth_in_month_at(text: str, written: date) -> _Phrase | None:
    """Return a date such as "last Friday of the month". A week ends on its Friday."""
    match = _NTH_IN_MONTH.match(text)
    month = _period_at(f"end of {match['month']}", written) if match else None
    if not match or not month or not month.day:
        return None
    days = [month.day.replace(day=number + 1) for number in range(month.day.day)]
    if match["weekday"] or match["week"]:
        weekday = _number_of(match["weekday"], WEEKDAYS) if match["weekday"] else _FRIDAY
        days = [day for day in days if day.weekday() == weekday]
    nth = match["nth"].lower()
    if nth == "last":
        return _Phrase(days[-1], match.end(), month.names_month)
    position = int(nth[0]) - 1 if nth[0].isdigit() else _ORDINALS.index(nth)
    return _Phrase(days[position], match.end(), month.names_month)


def _offset_at(text: str, written: date, reader: DateReader) -> _Phrase | None:
    """Return a date that is counted from another, as in "a week on Friday"."""
    if not (match := _OFFSET.match(text)):
        return None
    rest = text[match.end() :]
    is_today = rest.lower().startswith("today")
    base = _Phrase(written, len("today")) if is_today else _phrase_at(rest, written, reader)
    link = (match["link"] or "").lower()
    if not base or not base.day or (base.names_month and link in ("", "on")):
        return None  # "in two weeks on 3 May" gives the day itself
    day = base.day + (_length_of(match) if match["unit"] else _DAY)
    is_doubtful = base.is_doubtful or link == "from"  # as in "two days a week from Monday"
    return _Phrase(day, match.end() + base.length, base.names_month, is_doubtful)


def _length_of(match: re.Match[str]) -> timedelta:
    """Return the time that a match's `count` and `unit` give."""
    word = match["count"].lower().replace("one", "a").replace("a couple of", "two")
    count = int(word) if word.isdigit() else _NUMBERS.index(word) + 1
    return count * {"d": 1, "w": 7, "f": 14}[match["unit"][0].lower()] * _DAY


def _day_at(text: str, written: date, reader: DateReader, weekday: int | None) -> _Phrase | None:
    """Return a date that gives the day of the month. `weekday` stood before it."""
    if match := _NUMERIC.match(text):
        return _numeric(match, written, reader.order, weekday)
    if found := reader.leading(text, written + _USUAL_LEAD):
        return _Phrase(found.day, len(found.text), names_month=True)
    if (spaced := _JOINED.sub(" ", text, 1)) != text and (
        found := reader.leading(spaced, written + _USUAL_LEAD)
    ):
        return _Phrase(found.day, len(found.text) - 1, names_month=True)
    match = _ORDINAL.match(text) or (_BARE_DAY.match(text) if weekday is not None else None)
    if not match:
        return None
    months = range(1, 2) if (match.groupdict().get("which") or "").lower() == "next" else range(3)
    days = [day for n in months if (day := _in_month(written, n, int(match["day"])))]
    fitting = [day for day in days if day.weekday() == weekday and day >= written - 14 * _DAY]
    if match[0].isdigit():  # "Friday 3" is three o'clock, unless such a Friday is near
        fitting = [day for day in fitting if day.day > 12 or day <= written + 14 * _DAY]
        if not fitting:
            return None
    return _Phrase(min(fitting or [d for d in days if d >= written], default=None), match.end())


def _numeric(
    match: re.Match[str], written: date, order: str | None, weekday: int | None
) -> _Phrase | None:
    """Return a date in figures. With no `order`, take the reading that comes soonest."""
    first, second = int(match["a"]), int(match["b"])
    years = range(written.year - 1, written.year + 2)
    if match["year"]:
        year = 2000 + int(match["year"]) % 100
        years = range(year, year + 1)
    readings: dict[str, date] = {}
    for name, month, number in (("dmy", second, first), ("mdy", first, second)):
        days = [day for year in years if (day := _date(year, month, number))]
        if days and (name == "dmy" or match["sep"] != "."):
            readings[name] = min(days, key=lambda day: abs(day - written - _USUAL_LEAD))
    readings = {name: day for name, day in readings.items() if day.weekday() == weekday} or readings
    if not readings:
        return None
    soon = [day for day in readings.values() if written <= day <= written + 60 * _DAY]
    nearest = min(soon or readings.values(), key=lambda day: abs(day - written))
    day = readings.get(order or "", nearest)
    is_bare = not match["year"] and weekday is None
    is_near = written < day <= written + 60 * _DAY
    if is_bare and match["sep"] != "/" and (len(match["b"]) < 2 or not is_near):
        return None  # more likely a decimal, a time of day or a range
    is_score = first <= second and second in (2, 3, 4, 5, 10)
    is_doubtful = is_bare and (is_score or not is_near or match["sep"] != "/")
    return _Phrase(day, match.end(), names_month=True, is_doubtful=is_doubtful)


def _period_at(text: str, written: date) -> _Phrase | None:
    """Return a date that is given by a week, a month or a number of days."""
    if match := _SHORT_FORM.match(text):
        if match["tomorrow"]:
            return _Phrase(written + _DAY, match.end())
        last = _period(_UNITS[(match["unit"] or "w").lower()], written, 0)[1]
        return _Phrase(last, match.end(), is_doubtful=not match["unit"])
    if match := _SPAN.match(text):
        day = written + _length_of(match)
        if match["working"] and match["unit"].lower() == "day":
            day = written
            for _ in range(_length_of(match).days):
                day += (7 - day.weekday() if day.weekday() >= _FRIDAY else 1) * _DAY
        return _Phrase(day, match.end())
    if not (match := _PERIOD.match(text)):
        return None
    unit, which = match["unit"].lower(), (match["which"] or match["after_next"] or "").lower()
    part = "end" if match["end"] else (match["part"] or "").lower()
    is_named = unit not in ("week", "wk", "month", "quarter", "year")
    if not part and not (_FOLLOWED_BY_NO_NOUN.match(text, match.end()) if is_named else which):
        return None
    if is_named:
        is_quarter = unit[0] == "q"
        month = 3 * int(unit[1]) if is_quarter else _number_of(unit, MONTHS) + 1
        year = int(match["year"] or written.year + (month < written.month))
        first, last = _period("quarter" if is_quarter else "month", date(year, month, 1), 0)
    else:
        first, last = _period(unit, written, 2 if match["after_next"] else int(which == "next"))
    if part in ("mid", "middle"):
        day = first + (last - first) // 2
    elif part in ("start", "beginning", "early") or (is_named and not part):
        day = first  # "by March" may mean its start, and a reminder must not be late
    else:
        day = last
    return _Phrase(day, match.end(), is_named, is_doubtful=not part and unit not in ("week", "wk"))


def _period(unit: str, day: date, ahead: int) -> tuple[date, date]:
    """Return the first and last day of a day's working week, month, quarter or year.

    `ahead` counts periods from that one.
    """
    if unit in ("week", "wk"):
        is_over = day.weekday() > _FRIDAY
        monday = monday_of(day) + 7 * max(ahead, is_over) * _DAY
        return monday, monday + _FRIDAY * _DAY
    length = {"month": 1, "quarter": 3, "year": 12}[unit]
    year, month = divmod(((day.year * 12 + day.month - 1) // length + ahead) * length, 12)
    last = month + length
    return date(year, month + 1, 1), date(year, last, monthrange(year, last)[1])


def _in_month(day: date, ahead: int, number: int) -> date | None:
    first = _period("month", day, ahead)[0]
    return _date(first.year, first.month, number)


def _number_of(name: str, names: tuple[str, ...]) -> int:
    return [full[:3].lower() for full in names].index(name[:3].casefold())


def _date(year: int, month: int, day: int) -> date | None:
    with suppress(ValueError):
        return date(year, month, day)
    return None
