"""Text as search terms: no case, no accents, English stems, and pairs of unspaced characters."""

import re
import unicodedata
from functools import cache, lru_cache

import Stemmer

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import plain

_UNSPACED = lazy_pattern(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_WORD = lazy_pattern(r"(?:[^\W_]|[\u0900-\u0e7f])+")
_ASCII_WORDS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
# Dashes, curly quotes and most emoji, which are all that many texts have beyond ASCII.
_TYPOGRAPHY = lazy_pattern(r"[\u2010-\u201f\u2026\ufe0f\U0001f300-\U0001faff]")
_ACCENT = lazy_pattern(r"[\u0300-\u036f]")
_STROKED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_THOUSANDS = lazy_pattern(r",(?<=[0-9],)(?=[0-9]{3}\b)")
_LANGUAGE = lazy_pattern(r"\b[cf](?:\+\+|#)")
_LONGEST = 40  # characters; what is longer is a hash or a blob
_STOP_WORDS = """a about after again all also am an and any are as at be because been before being
both but by can could d did didn do does doesn doing don each ever for from get got had has have
having he her here him his how i if in into is isn it its just ll m many me more most much my no
nor not now of off on once only or other our out over own re really s same she should so some such
t than that the their them then there these they this those to too until up us ve very was we were
what when where which while who whom why will with would you your"""
# No stemmer knows these, and a question is in the present where a note is in the past.
_IRREGULAR = """ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break
brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose
drew:draw drawn:draw drove:drive driven:drive eaten:eat fell:fall felt:feel flew:fly found:find
forgot:forget gave:give given:give gone:go went:go grew:grow grown:grow heard:hear held:hold
kept:keep knew:know known:know led:lead lent:lend lost:lose made:make meant:mean men:man met:meet
paid:pay ran:run rang:ring rode:ride said:say sang:sing saw:see seen:see sent:send sold:sell
spent:spend spoke:speak spoken:speak stole:steal stolen:steal stood:stand taken:take took:take
taught:teach thought:think told:tell won:win women:woman wore:wear written:write wrote:write"""
_STOP = frozenset(_STOP_WORDS.split())
_BASE = dict(pair.split(":") for pair in _IRREGULAR.split())


def terms_of(text: str) -> list[str]:
    """Each character of an unspaced script counts alone too, so a one-character word is found."""
    return plain_terms(plain(text))


def plain_terms(text: str) -> list[str]:
    """Of text that has no markup."""
    return list(map(_stem, _words(text, singles=True)))


def query_terms(query: str) -> list[str]:
    """Without repeats, and without the words that any question has."""
    acronyms = () if query.isupper() else re.findall(r"\b[A-Z]{2,3}\b", query)
    stop = _STOP - {word.lower() for word in acronyms if word not in ("AND", "OR", "NOT")}
    return list(dict.fromkeys(_stem(w) for w in _words(query, singles=False) if w not in stop))


def single_characters(query: str) -> list[str]:
    """Of Chinese or Japanese, where one may be a word."""
    return re.findall(r"[\u3400-\u9fff]", query)


@cache
def stop_words() -> frozenset[str]:
    """Those that tell nothing."""
    return _STOP.union(map(_stem, _STOP))


def _words(text: str, *, singles: bool) -> list[str]:
    def pairs(run: re.Match[str]) -> str:
        twos = [run[0][start : start + 2] for start in range(len(run[0]) - 1)]
        return f" {' '.join([*twos, *(run[0] if singles or not twos else ())])} "

    if not text.isascii():
        text = _TYPOGRAPHY.sub(" ", text)
    if not text.isascii():
        bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = _UNSPACED.sub(pairs, unicodedata.normalize("NFC", bare))
        text = text.casefold().translate(_STROKED)
    text = _THOUSANDS.sub("", text.lower())
    if "++" in text or "#" in text:
        text = _LANGUAGE.sub(lambda name: name[0].replace("++", "pp").replace("#", "sharp"), text)
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(text)


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    # A stemmer may not be shared between threads, and is cheap to make.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(_BASE.get(word, word[:_LONGEST]))
    return stem
