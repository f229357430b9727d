"""How well each symbol's own words fit a task: BM25 of its text, and of its name apart."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from posixpath import splitext
from statistics import fmean

from contextos_vault.code.codebase import Piece
from contextos_vault.code.words import NAME, task_terms, terms_in_name
from contextos_vault.search.context.keyword import idf, length_norm

_IN_NAME, _IN_OWNER = 0.3, 0.3  # what a word adds there, where many in the text add 1
_SHORTENED = 0.5  # `env` for "environment"
_PHRASE = 0.35  # for each pair of words in the task's own order, as in a pasted message
_READ_CLOSELY = 100


def keyword_scores(pieces: Sequence[Piece], task: str) -> dict[Piece, float]:
    """From 0 to 1, of those that have any of its words."""
    if not pieces:
        return {}
    weights = _with_short_forms(task_terms(task), pieces)
    settings = {piece: _setting(piece) for piece in pieces}
    holding = Counter(term for piece in pieces for term in weights.keys() & piece.terms.keys())
    rarity = {t: w * idf(holding[t], len(pieces)) for t, w in weights.items()}
    mean = fmean(sum(piece.terms.values()) for piece in pieces) or 1.0
    scores = {}
    for piece in pieces:
        drag = length_norm(sum(piece.terms.values()) / mean)
        own = rarity.keys() & piece.terms.keys()
        score = sum(rarity[t] * piece.terms[t] / (piece.terms[t] + drag) for t in sorted(own))
        name = terms_in_name(piece.symbol.short_name)
        score += _IN_NAME * sum(rarity.get(term, 0) for term in name) / math.sqrt(len(name) or 1)
        score += _IN_OWNER * sum(min(rarity.get(term, 0), 4) for term in settings[piece])
        if score:
            scores[piece] = score
    phrases = set(pairwise(_in_order(task)))
    for piece in sorted(scores, key=scores.__getitem__, reverse=True)[:_READ_CLOSELY]:
        shared = sorted(phrases & set(pairwise(_in_order(piece.text))))
        scores[piece] += _PHRASE * sum(min(rarity.get(a, 1), rarity.get(b, 1)) for a, b in shared)
    top = max(scores.values(), default=1.0)
    return {piece: score / top for piece, score in scores.items()}


def _setting(piece: Piece) -> list[str]:
    """The words of its class and of its file's name."""
    names = NAME.findall(
        f"{piece.symbol.owner} {splitext(piece.source.path)[0].rpartition('/')[2]}"
    )
    return list(dict.fromkeys(term for name in names for term in terms_in_name(name)))


def _in_order(text: str) -> list[str]:
    return [
        term
        for name in NAME.findall(text)
        for term in terms_in_name(name)[:-1] or terms_in_name(name)
    ]


def _with_short_forms(weights: Mapping[str, float], pieces: Sequence[Piece]) -> dict[str, float]:
    """Only those that some symbol is named by, since most beginnings of a word mean nothing."""
    named = {term for piece in pieces for term in terms_in_name(piece.symbol.short_name)}
    known = set().union(*(piece.terms for piece in pieces))
    short = {
        term[:length]: _SHORTENED * weight
        for term, weight in weights.items()
        if term in known
        for length in range(3, min(len(term) - 1, 7))
        if term[:length] in named and not any(term[length:] == other for other in weights)
    }
    return short | dict(weights)
