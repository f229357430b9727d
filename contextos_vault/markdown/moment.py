"""Format and parse dates in the Moment.js formats of Obsidian's daily notes and templates."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from contextos_vault.markdown.date_names import name_key
from contextos_vault.markdown.dates import date_value
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.moment_locales import LOCALES, NAME_TOKENS, names_for

_ISO = lazy_pattern(r"(?:19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}")
_LITERAL = r"\[[^\[]*\]|\\."
_LOCAL_FORMAT = lazy_pattern(rf"{_LITERAL}|LTS|LT|L{{1,4}}|l{{1,4}}")
_TOKEN = lazy_pattern(
    rf"{_LITERAL}|Mo|M{{1,4}}|Do|DDDo|D{{1,4}}|do|d{{1,4}}|[wW]o|ww?|WW?|Qo?|YYYY|YY?"
    r"|gggg|gg|GGGG|GG|HH?|hh?|kk?|mm?|ss?|S{1,9}|ZZ?|.",
    re.S,
)
_MONTH_AFTER_DAY = lazy_pattern(r"D[o.]?(?:\[[^\[\]]*\]|\s)+MMM")
_TIME_TOKEN = lazy_pattern(r"[HhkmsSZ]+|[aAxX]")


@dataclass(frozen=True)
class DateStyle:
    """Holds a language of `LOCALES`, and the weekday that begins a week if it is not the usual."""

    language: str = "en"
    week_start: int | None = None  # Monday is 0

    @property
    def first_weekday(self) -> int:
        return LOCALES[self.language].week_start if self.week_start is None else self.week_start

    def start_of_week(self, day: date) -> date:
        """Return the first day of the week that `day` is in."""
        return day - timedelta(days=(day.weekday() - self.first_weekday) % 7)

    def week(self, day: date) -> tuple[int, int]:
        """Return the year and the number of a day's week."""
        locale = LOCALES[self.language]
        # A week belongs to the year in which this weekday falls: Thursday, in most of Europe.
        deciding_weekday = (locale.week_start + 7 - locale.first_week_has) % 7
        start = self.start_of_week(day)
        deciding = start + timedelta(days=(deciding_weekday - start.weekday()) % 7)
        return deciding.year, (deciding.timetuple().tm_yday - 1) // 7 + 1


ENGLISH = DateStyle()

# A token that repeats one of these letters is the same number, padded with zeros.
_NUMBERS: dict[str, Callable[[datetime, DateStyle], int]] = {
    "Y": lambda at, _: at.year,
    "Q": lambda at, _: (at.month + 2) // 3,
    "M": lambda at, _: at.month,
    "D": lambda at, _: at.day,
    "DDD": lambda at, _: at.timetuple().tm_yday,
    "d": lambda at, _: at.isoweekday() % 7,
    "E": lambda at, _: at.isoweekday(),
    "e": lambda at, style: (at.weekday() - style.first_weekday) % 7,
    "G": lambda at, _: at.isocalendar().year,
    "W": lambda at, _: at.isocalendar().week,
    "g": lambda at, style: style.week(at)[0],
    "w": lambda at, style: style.week(at)[1],
    "H": lambda at, _: at.hour,
    "h": lambda at, _: at.hour % 12 or 12,
    "k": lambda at, _: at.hour or 24,
    "m": lambda at, _: at.minute,
    "s": lambda at, _: at.second,
}


def format_date(day: date, pattern: str, style: DateStyle = ENGLISH) -> str:
    """Return a day, or a day and time, written in a Moment.js format."""
    at = day if isinstance(day, datetime) else datetime.combine(day, time())
    tokens, after_day = _tokens(pattern, style.language)
    return "".join(_written(token, at, style, after_day) for token in tokens)


def parse_date(
    text: str, pattern: str, style: DateStyle = ENGLISH, weekday: int | None = None
) -> date | None:
    """Return the day that `pattern` formats as `text`. With `weekday`, only those days count.

    It formats every day of the likely years and looks the text up, so it cannot disagree with
    `format_date`. Letter case is ignored, and so are full stops and spaces around names.
    """
    if pattern == "YYYY-MM-DD" and weekday is None:  # nearly everyone's, and asked of every path
        return date_value(text) if len(text) == 10 and _ISO.fullmatch(text) else None
    if not could_be_date(text, pattern, style.language):
        return None
    years = {int(digits) for digits in re.findall(r"(?=((?:19|20)[0-9]{2}))", text)}
    if not uses(pattern, style.language, "YYYY", "Y", "gggg", "GGGG"):
        years = {2000 + int(digits) for digits in re.findall(r"(?=([0-9]{2}))", text)}
    days = (_days_by_key(year, pattern, style, weekday).get(_key(text)) for year in sorted(years))
    return next(filter(None, days), None)


def could_be_date(text: str, pattern: str, language: str) -> bool:
    """Return whether a text has numbers and words in the places where a format has them."""
    return bool(_shape(pattern, language).fullmatch(text))


def uses(pattern: str, language: str, *tokens: str) -> bool:
    """Return whether a format has one of these tokens, itself or through one such as `LL`."""
    return any(token in tokens for token in _tokens(pattern, language)[0])


def has_time(pattern: str) -> bool:
    """Return whether a format writes a time of day."""
    return any(map(_TIME_TOKEN.fullmatch, _tokens(pattern, "en")[0]))


def depends_on_language(pattern: str) -> bool:
    """Return whether a format has names, ordinals or a language's own order."""
    tokens = _tokens(pattern, "en")[0]
    has_words = any(token in NAME_TOKENS or _is_ordinal(token) for token in tokens)
    return has_words or tokens != _tokens(pattern, "de")[0]


@lru_cache(maxsize=256)
def _tokens(pattern: str, language: str) -> tuple[tuple[str, ...], bool]:
    """Return a format's tokens, and whether its month comes after its day."""
    expanded = _LOCAL_FORMAT.sub(lambda match: _local_format(match[0], language), pattern)
    return tuple(_TOKEN.findall(expanded)), bool(_MONTH_AFTER_DAY.search(expanded))


def _local_format(token: str, language: str) -> str:
    """Return the format that a token such as `LL` stands for. A literal stays as it is."""
    locale = LOCALES[language]
    clock, seconds = ("h:mm A", "h:mm:ss A") if language == "en" else ("HH:mm", "HH:mm:ss")
    medium = locale.medium or locale.long.replace("MMMM", "MMM")
    return {
        "LT": clock,
        "LTS": seconds,
        "L": locale.short,
        "LL": locale.long,
        "LLL": f"{locale.long} {clock}",
        "LLLL": f"dddd, {locale.long} {clock}",
        "l": locale.unpadded or locale.short.replace("MM", "M").replace("DD", "D"),
        "ll": medium,
        "lll": f"{medium} {clock}",
        "llll": f"ddd, {medium} {clock}",
    }.get(token, token)


def _written(token: str, at: datetime, style: DateStyle, after_day: bool) -> str:
    """Return what one token gives."""
    if token in NAME_TOKENS:
        names = names_for(token, style.language, after_day=after_day)
        return names[at.month - 1 if token[0] == "M" else at.weekday()]
    if unit := _unit(token):
        number = _NUMBERS[unit](at, style)
        if _is_ordinal(token):
            return LOCALES[style.language].ordinal(number, unit)
        if token in ("YY", "gg", "GG"):
            number %= 100
        return str(number).zfill(len(token) - 1 if token == "DDDD" else len(token) // len(unit))
    if token in ("a", "A"):
        half = "am" if at.hour < 12 else "pm"
        return half.upper() if token == "A" else half
    if token in ("x", "X"):
        return str(int(at.timestamp() * (1000 if token == "x" else 1)))
    if token in ("Z", "ZZ"):
        offset = (at if at.tzinfo else at.astimezone()).strftime("%z")
        return offset if token == "ZZ" else f"{offset[:3]}:{offset[3:]}"
    if token[0] == "S":
        return f"{at.microsecond // 1000:03}".ljust(9, "0")[: len(token)]
    return _literal(token)


def _unit(token: str) -> str:
    """Return the key in `_NUMBERS` of a token, or "" if it writes no number."""
    if token.startswith("DDD"):
        return "DDD"
    return token[0] if token[0] in _NUMBERS and token not in ("g", "G") else ""


def _is_ordinal(token: str) -> bool:
    return token.endswith("o") and bool(_unit(token))


def _literal(token: str) -> str:
    return token[1:-1] if token[0] == "[" and len(token) > 1 else token.removeprefix("\\")


@lru_cache(maxsize=256)
def _shape(pattern: str, language: str) -> re.Pattern[str]:
    """Return a pattern for all that a format can give, with any one word in place of a name."""
    parts = []
    for token in _tokens(pattern, language)[0]:
        if token in NAME_TOKENS:
            parts.append(r"[^\s/]{1,20}")
        elif _unit(token):
            parts.append(r"[0-9]{1,4}[^\s/0-9]{0,3}" if _is_ordinal(token) else "[0-9]{1,4}")
        else:
            literal = _literal(token)
            parts.append(re.escape(literal) if literal.isascii() else r"[^/]{1,40}")
    return re.compile("".join(parts), re.I)


def _key(text: str) -> str:
    """Return the form in which dates are compared. Between digits, 1.11 must differ from 11.1."""
    return name_key(re.sub(r"(?<=[0-9])[. ]+(?=[0-9])", "-", text))


@lru_cache(maxsize=256)
def _days_by_key(year: int, pattern: str, style: DateStyle, weekday: int | None) -> dict[str, date]:
    # A week's year can differ from its days' year, hence the margin.
    days = (date(year, 1, 1) + timedelta(days=offset) for offset in range(-6, 372))
    return {
        _key(format_date(day, pattern, style)): day
        for day in days
        if weekday in (None, day.weekday())
    }
