"""Look up the names of months and weekdays in other languages.

The names come from Babel, which is imported on first use. A language is a code such as "de" or
"pt-BR", and must be one that Babel knows.
"""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Literal

from contextos_vault.markdown.text import fold

if TYPE_CHECKING:
    from babel import Locale

Width = Literal["wide", "abbreviated", "short"]  # only weekdays have a short name
# Some languages inflect a name within a date: Polish has "marzec", but "4 marca".
Context = Literal["format", "stand-alone"]

_WIDTHS: tuple[Width, ...] = ("wide", "abbreviated")
_CONTEXTS: tuple[Context, ...] = ("format", "stand-alone")
_SHORTEST_ABBREVIATION = 3
# Windows and Java write these, though they are neither standard nor the start of a name.
_OTHER_SPELLINGS = {"de": {"mrz": 3}}


def month_names(language: str, width: Width = "wide", context: Context = "format") -> list[str]:
    """Return the names of the months, from January."""
    names = _locale(language).months[context][width]
    return [names[number] for number in range(1, 13)]


def weekday_names(language: str, width: Width = "wide", context: Context = "format") -> list[str]:
    """Return the names of the weekdays, from Monday."""
    names = _locale(language).days[context][width]
    return [names[number] for number in range(7)]


def name_key(name: str) -> str:
    """Return the form in which names are compared: lower case, without full stops and spaces."""
    return "".join(fold(name).replace(".", "").split())


@cache
def months_by_key(language: str) -> dict[str, int]:
    """Return the month's number for the `name_key` of each spelling.

    Programs abbreviate differently, so any start of a name counts if only one month has it.
    """
    names = {
        name_key(name): number
        for width in _WIDTHS
        for context in _CONTEXTS
        for number, name in enumerate(month_names(language, width, context), 1)
    }
    starts: dict[str, set[int]] = {}
    for key, number in names.items():
        for length in range(_SHORTEST_ABBREVIATION, len(key)):
            starts.setdefault(key[:length], set()).add(number)
    unique = {start: min(numbers) for start, numbers in starts.items() if len(numbers) == 1}
    return unique | _OTHER_SPELLINGS.get(language, {}) | names


def weekday_keys(languages: Iterable[str]) -> set[str]:
    """Return the `name_key` of each spelling of a weekday in these languages."""
    return {
        name_key(name)
        for language in languages
        for width in _WIDTHS
        for name in weekday_names(language, width)
    }


def day_halves_by_key(languages: Iterable[str]) -> dict[str, str]:
    """Return "am" or "pm" for the `name_key` of each word that these languages have for them."""
    return {
        name_key(name): period
        for language in languages
        for period, name in _locale(language).day_periods["format"]["abbreviated"].items()
        if period in ("am", "pm")
    }


@cache
def _locale(language: str) -> "Locale":
    from babel import Locale

    return Locale.parse(language.replace("-", "_"))
