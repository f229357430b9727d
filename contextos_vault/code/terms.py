"""Turn identifiers and tasks into search terms."""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise

from contextos_vault.search.index.terms import plain_terms, stop_words
from contextos_vault.vault.tokens import frequency_rank

IDENTIFIER = re.compile(r"[^\W\d][\w$]{0,79}")

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_")
# Words that a programmer uses about any task, and so say little about the code that is meant.
_GENERIC_WORDS = """add allow bug break broken change code correctly currently explain fail feature
fix function happen implement instead issue like look make method need problem refactor right say
seem show still support try understand use user want way work wrong"""
_GENERIC_WEIGHT = 0.3
_TYPICAL_RANK = 5000  # among English words by frequency
_RARE_RANK = 50_000
_RARITY_EXPONENT = 0.2


@lru_cache(maxsize=50_000)
def identifier_terms(identifier: str) -> tuple[str, ...]:
    """Return an identifier's words and, if it has several, all of them joined as a last term.

    The joined term is the same for `staleTime` and `stale_time`.
    """
    parts = plain_terms(_WORD_BOUNDARY.sub(" ", identifier))
    joined = plain_terms(identifier.replace("_", "").lower()) if len(parts) > 1 else []
    return (*parts, *joined)


def split_words(text: str) -> list[str]:
    """Return the words of a text's identifiers, in lower case and not stemmed."""
    return _WORD_BOUNDARY.sub(" ", " ".join(IDENTIFIER.findall(text))).lower().split()


def count_terms(identifiers: Counter[str]) -> dict[str, int]:
    """Return how often each term occurs, given how often each identifier does."""
    counts: Counter[str] = Counter()
    for identifier, count in identifiers.items():
        for term in identifier_terms(identifier):
            counts[term] += count
    return dict(counts)


def task_terms(task: str) -> dict[str, float]:
    """Return the terms to search for, each with its weight."""
    words = IDENTIFIER.findall(task)
    terms = {term: _rarity(word) for word in words for term in identifier_terms(word)}
    for first, second in pairwise(words):  # two words in a row may be one name in the code
        for term in identifier_terms(f"{first}_{second}")[-1:]:
            terms.setdefault(term, 1.0)
    generic = plain_terms(_GENERIC_WORDS)
    return {
        term: _GENERIC_WEIGHT if term in generic else weight
        for term, weight in terms.items()
        if term not in stop_words() and len(term) > 1
    }


def _rarity(word: str) -> float:
    """Return a weight near 1 that is lower for everyday words, which are rare only in code."""
    return float(
        (min(frequency_rank(word.lower()), _RARE_RANK) / _TYPICAL_RANK) ** _RARITY_EXPONENT
    )
