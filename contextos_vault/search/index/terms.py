"""Turn text into search terms: English stems in lower case, without accents.

A script that is written without spaces, such as Chinese, gives each pair of adjacent characters.
"""

import re
import unicodedata
from functools import cache, lru_cache

import Stemmer

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import plain

_UNSPACED_SCRIPT = lazy_pattern(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_WORD = lazy_pattern(r"(?:[^\W_]|[\u0900-\u0e7f])+")
_ASCII_SEPARATORS_TO_SPACES = bytes(
    code if chr(code).isalnum() else ord(" ") for code in range(256)
)
# Many texts are ASCII but for dashes, curly quotes and emoji. Without these they split faster.
_TYPOGRAPHY = lazy_pattern(r"[\u2010-\u201f\u2026\ufe0f\U0001f300-\U0001faff]")
_ACCENT = lazy_pattern(r"[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_THOUSANDS_COMMA = lazy_pattern(r",(?<=[0-9],)(?=[0-9]{3}\b)")
_LANGUAGE_NAME = lazy_pattern(r"\b[cf](?:\+\+|#)")
# A version, a price or a reference, such as "2026.4.10" or "inv-204", which is a term as a whole.
_CODE_JOINT = lazy_pattern(r"[./_:-](?:(?<=[0-9].)[a-z0-9]|(?<=[a-z].)[0-9])")
_CODE = lazy_pattern(r"(?<![a-z0-9])[a-z0-9]++(?:[./_:-][a-z0-9]++)++")
_PLAIN_DATE = lazy_pattern(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MAX_WORD_LENGTH = 40  # characters; a longer word is a hash or a blob
_STOP_WORD_TEXT = """
a about after again all also am an and any are as at be because been before being
both but by can could d did didn do does doesn doing don each ever for from get got had has have
having he her here him his how i if in into is isn it its just ll m many me more most much my no
nor not now of off on once only or other our out over own re really s same she should so some such
t than that the their them then there these they this those to too until up us ve very was we were
what when where which while who whom why will with would you your"""
# The stemmer does not know irregular forms, yet a question says "buy" where a note says "bought".
_IRREGULAR_TEXT = """
ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break
brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose
drew:draw drawn:draw drove:drive driven:drive eaten:eat fell:fall felt:feel flew:fly found:find
forgot:forget gave:give given:give gone:go went:go grew:grow grown:grow heard:hear held:hold
kept:keep knew:know known:know led:lead lent:lend lost:lose made:make meant:mean men:man met:meet
paid:pay ran:run rang:ring rode:ride said:say sang:sing saw:see seen:see sent:send sold:sell
spent:spend spoke:speak spoken:speak stole:steal stolen:steal stood:stand taken:take took:take
taught:teach thought:think told:tell won:win women:woman wore:wear written:write wrote:write"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())
_BASE_FORMS = dict(pair.split(":") for pair in _IRREGULAR_TEXT.split())


def terms_of(text: str) -> list[str]:
    """Return the terms under which Markdown text is indexed, in order."""
    return plain_terms(plain(text))


def plain_terms(text: str) -> list[str]:
    """Return the terms under which text with no markup is indexed, in order.

    Each character of an unspaced script is a term too, so that a one-character word is found.
    """
    return [*map(_stem, _split_words(text, with_single_characters=True)), *exact_terms(text)]


def query_terms(query: str) -> list[str]:
    """Return a query's distinct terms without stop words. An acronym such as "IT" is kept."""
    acronyms = () if query.isupper() else re.findall(r"\b[A-Z]{2,3}\b", query)
    ignored = _STOP_WORDS - {word.lower() for word in acronyms if word not in ("AND", "OR", "NOT")}
    words = _split_words(query, with_single_characters=False)
    return list(dict.fromkeys(_stem(word) for word in words if word not in ignored))


def exact_terms(text: str) -> list[str]:
    """Return a term for each string of joined parts that has a digit, apart from a plain date."""
    text = text.lower()
    if not _CODE_JOINT.search(text):
        return []
    codes = (code for code in _CODE.findall(text) if len(code) <= _MAX_WORD_LENGTH)
    kept = (code for code in codes if _CODE_JOINT.search(code) and not _PLAIN_DATE.fullmatch(code))
    return [re.sub(r"\W|_", "x", code) for code in kept]  # a term has only letters and digits


def single_characters(query: str) -> list[str]:
    """Return each Chinese character or Japanese kanji, since one alone may be a word."""
    return re.findall(r"[\u3400-\u9fff]", query)


@cache
def stop_words() -> frozenset[str]:
    """Return the words that are too common to search for, and their stems."""
    return _STOP_WORDS.union(map(_stem, _STOP_WORDS))


def _split_words(text: str, *, with_single_characters: bool) -> list[str]:
    """Return the words of a text in lower case and without accents, but not yet stemmed."""

    def character_pairs(match: re.Match[str]) -> str:
        characters = match[0]
        words = [characters[start : start + 2] for start in range(len(characters) - 1)]
        if with_single_characters or not words:
            words.extend(characters)
        return f" {' '.join(words)} "

    if not text.isascii():
        text = _TYPOGRAPHY.sub(" ", text)
    if not text.isascii():
        unaccented = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = _UNSPACED_SCRIPT.sub(character_pairs, unicodedata.normalize("NFC", unaccented))
        text = text.casefold().translate(_PLAIN_LETTERS)
    text = _THOUSANDS_COMMA.sub("", text.lower())
    if "++" in text or "#" in text:
        text = _LANGUAGE_NAME.sub(_spell_language_name, text)
    if text.isascii():
        return text.encode().translate(_ASCII_SEPARATORS_TO_SPACES).decode().split()
    return _WORD.findall(text)


def _spell_language_name(match: re.Match[str]) -> str:
    """Return "cpp" for "c++" and "csharp" for "c#", which would otherwise both be "c"."""
    return match[0].replace("++", "pp").replace("#", "sharp")


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    base_form = _BASE_FORMS.get(word, word[:_MAX_WORD_LENGTH])
    # A stemmer may not be shared between threads, and is cheap to make.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(base_form)
    return stem
