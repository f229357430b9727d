"""Code and tasks as search terms."""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise

from contextos_vault.search.index.terms import plain_terms, stop_words

NAME = re.compile(r"[^\W\d][\w$]{0,79}")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_")
# What a programmer says of any task, and code seldom does.
_OF_ANY_TASK = """add allow bug break broken change code correctly currently explain fail feature
fix function happen implement instead issue like look make method need problem refactor right say
seem show still support try understand use user want way work wrong"""
_WEAK = 0.3


@lru_cache(maxsize=50_000)
def terms_in_name(name: str) -> tuple[str, ...]:
    """Its words, and if it has several, all of them as one: `staleTime` is `stale_time`."""
    parts = plain_terms(_HUMP.sub(" ", name))
    whole = plain_terms(name.replace("_", "").lower()) if len(parts) > 1 else []
    return (*parts, *whole)


def terms_in(names: Counter[str]) -> dict[str, int]:
    terms: Counter[str] = Counter()
    for name, times in names.items():
        for term in terms_in_name(name):
            terms[term] += times
    return dict(terms)


def task_terms(task: str) -> dict[str, float]:
    """With their weights. Two words in a row may be one name in the code."""
    names, weak = NAME.findall(task), plain_terms(_OF_ANY_TASK)
    joined = (terms_in_name(f"{one}_{other}")[-1:] for one, other in pairwise(names))
    terms = [term for found in (*map(terms_in_name, names), *joined) for term in found]
    telling = (term for term in terms if term not in stop_words() and len(term) > 1)
    return {term: _WEAK if term in weak else 1.0 for term in telling}
