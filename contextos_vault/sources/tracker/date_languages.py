"""Put a tracker's dates into English, such as "19/févr./26 7:31 PM" or "19/2月/26 7:31 午後"."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from contextos_vault.markdown.date_names import (
    day_halves_by_key,
    months_by_key,
    name_key,
    weekday_keys,
)
from contextos_vault.markdown.dates import MONTHS

_LANGUAGES = (
    *("en", "bg", "ca", "cs", "da", "de", "de-AT", "el", "es", "et", "fi", "fr", "hr", "hu"),
    *("id", "is", "it", "ja", "ko", "lt", "lv", "nb", "nl", "pl", "pt", "ro", "ru", "sk", "sl"),
    *("sv", "tr", "uk", "zh"),
)
# A word, "p. m." with its space, or a month such as "2月".
_WORD = re.compile(r"[0-9]{1,2}[月월]|[^\W\d_]\. ?[^\W\d_]\.|[^\W\d_]+\.?")
_WITH_UNITS = re.compile(r"([0-9]{4})[年년] ?([0-9]{1,2})[月월] ?([0-9]{1,2})[日일]")
# These join the parts of a date, as in "4 de marzo de 2026 a las 9:00" or "4. März 2026 um 9:00".
_JOINING_WORDS = re.compile(
    r"(?<=[ /])(?:de|del|a las?|à|às|um|om|alle|ore|kl\.?|klo|o|в|г\.|r\.|Uhr)(?:,? |$)"
    r"|(?<=[ /])d[’']"
)
_FRENCH_FIRST = re.compile(r"\b1er\b")
_FRENCH_TIME = re.compile(r"(?<= )([0-9]{1,2}) ?h ?([0-9]{2})$")
_HALF_FIRST = re.compile(r"\b([ap]m) ?([0-9]{1,2}:[0-9:]+)$")


class DateTranslator:
    """Translates the dates of one file. All its dates together show which language they are in.

    That matters because "lip" is July in Polish and June in Croatian. `language` is that of the
    file's headers, and settles a tie. Nothing is looked up until a date needs it.
    """

    def __init__(self, cells: Iterable[str], language: str) -> None:
        self._cells = cells
        self._language = language

    def readings(self, text: str) -> list[str]:
        """Return what a date could be in English, with and without a weekday at its start."""
        text = _WITH_UNITS.sub(r"\1-\2-\3", text)
        text = _FRENCH_TIME.sub(r"\1:\2", _FRENCH_FIRST.sub("1", text))
        if not (any(map(str.isdigit, text)) and _WORD.search(text)):
            return [text]
        texts = [text]
        first, _, rest = text.partition(" ")
        # In Spanish, "mar" is both Tuesday and March.
        if not first[0].isdigit() and name_key(first.rstrip(",")) in self._weekdays:
            texts.insert(0, rest)
        translated = (_WORD.sub(self._english, _JOINING_WORDS.sub("", text)) for text in texts)
        return [_HALF_FIRST.sub(r"\2 \1", text.strip()) for text in translated]

    def _english(self, word: re.Match[str]) -> str:
        key = name_key(word[0])
        if key in self._months:
            return MONTHS[self._months[key] - 1]
        return self._day_halves.get(key, word[0])

    @cached_property
    def _months(self) -> dict[str, int]:
        """Return the month for each word of the file, unless its likeliest languages disagree."""
        cells = (unicodedata.normalize("NFKC", cell) for cell in set(self._cells))
        keys = {name_key(word) for cell in cells for word in _WORD.findall(cell)}
        ranks = {
            language: (len(keys & months_by_key(language).keys()), language == self._language)
            for language in _LANGUAGES
        }
        months = {}
        for key in keys:
            knowing = [language for language in _LANGUAGES if key in months_by_key(language)]
            best = max(map(ranks.__getitem__, knowing), default=None)
            numbers = {months_by_key(name)[key] for name in knowing if ranks[name] == best}
            if len(numbers) == 1:
                months[key] = numbers.pop()
        return months

    @cached_property
    def _weekdays(self) -> set[str]:
        return weekday_keys(_LANGUAGES)

    @cached_property
    def _day_halves(self) -> dict[str, str]:
        return day_halves_by_key(_LANGUAGES)
