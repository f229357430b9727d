"""Score chunks by a task's words: BM25 of the text, plus bonuses for names and phrases."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from posixpath import basename, splitext
from statistics import fmean
from typing import Any

from contextos_vault.code.codebase import Chunk, Codebase
from contextos_vault.code.references import ReferenceGraph
from contextos_vault.code.terms import IDENTIFIER, identifier_terms, task_terms
from contextos_vault.search.context.evaluate import top_k
from contextos_vault.search.context.keyword import idf, length_norm
from contextos_vault.vault.tokens import count_tokens

# What a term adds in each place. Many occurrences in the text add 1.
_NAME_WEIGHT = 0.3
_SCOPE_WEIGHT = 0.3  # in the name of the symbol's class or file
_PHRASE_WEIGHT = 0.35  # for each pair of words in the task's own order, as in a pasted message
_ABBREVIATION_WEIGHT = 0.5  # a factor, as for `env` when the task says "environment"
_PHRASE_CANDIDATES = 100  # the best chunks, which alone are searched for phrases
_MAX_USED = 60  # the best chunks, whose words also count for the chunks that use them
_CALLED_WEIGHT = 0.25  # a factor for the words of a function that a chunk calls
_MIN_SCALE = 0.5  # of the best score in any file, so that a weak match in the program stays weak


def keyword_scores(
    chunks: Sequence[Chunk], task: str, graph: ReferenceGraph | None = None
) -> dict[Chunk, float]:
    """Return a score up to 1 for each chunk that has any of the task's words.

    With a `graph`, the words of what a chunk uses count for it too.
    """
    if not chunks:
        return {}
    terms = _with_abbreviations(task_terms(task), chunks)
    # Docs and tests repeat the words that matter most, which would make them seem common.
    counted = [chunk for chunk in chunks if chunk.source.is_program] or chunks
    frequencies = Counter(term for chunk in counted for term in terms.keys() & chunk.terms.keys())
    weights = {
        term: weight * idf(frequencies[term], len(counted)) for term, weight in terms.items()
    }
    mean_length = fmean(sum(chunk.terms.values()) for chunk in counted) or 1.0
    scores = {}
    for chunk in chunks:
        if score := _score(chunk, chunk.terms, weights, mean_length):
            scores[chunk] = score
    if graph:
        for chunk, counts in _with_used_terms(_best(scores, _MAX_USED), weights, graph).items():
            scores[chunk] = _score(chunk, counts, weights, mean_length)
    phrases = _word_pairs(task)
    for chunk in _best(scores, _PHRASE_CANDIDATES):
        shared = sorted(phrases & _word_pairs(chunk.text))
        scores[chunk] += _PHRASE_WEIGHT * sum(
            min(weights.get(first, 1), weights.get(second, 1)) for first, second in shared
        )
    best = max(scores.values(), default=1.0)
    best = max(_MIN_SCALE * best, *(scores.get(chunk, 0.0) for chunk in counted))
    return {chunk: min(score / best, 1.0) for chunk, score in scores.items()}


def keyword_baseline(codebase: Codebase, task: str, budget: int) -> dict[str, Any]:
    """Fill the budget by keyword score alone. The dashboard shows this beside the real context."""
    scores = codebase.remembered(("keywords", task), lambda: keyword_scores(codebase.chunks, task))
    chunks = top_k(sorted(scores, key=lambda chunk: -scores[chunk]), budget)
    text = "\n\n".join(chunk.text for chunk in chunks)
    tokens = count_tokens(text)
    return {
        "text": text,
        "tokens": tokens,
        "shares": {"symbols": tokens} if chunks else {},
        "passages": [{"path": chunk.source.path, "line": chunk.symbol.start} for chunk in chunks],
    }


def _best(scores: Mapping[Chunk, float], count: int) -> list[Chunk]:
    """Return the best chunks of the program itself, and as many of its tests and other files."""
    ranked = sorted(scores, key=lambda chunk: -scores[chunk])
    in_program = [chunk for chunk in ranked if chunk.source.is_program]
    return in_program[:count] + [chunk for chunk in ranked if not chunk.source.is_program][:count]


def _with_used_terms(
    matches: Sequence[Chunk], weights: Mapping[str, float], graph: ReferenceGraph
) -> dict[Chunk, dict[str, float]]:
    """Return the term counts of the chunks that use `matches`, with the matched terms added.

    A constant, such as a pattern or a message, counts as if it stood where it is used.
    """
    counts: dict[Chunk, dict[str, float]] = {}
    for match in matches:
        users = [user for user in graph.dependents(match) if user.source.is_program]
        for user in users:
            share = (1.0 if match.symbol.kind == "value" else _CALLED_WEIGHT) / len(users)
            own = counts.setdefault(user, dict(user.terms))
            for term in weights.keys() & match.terms.keys():
                own[term] = own.get(term, 0) + share * match.terms[term]
    return counts


def _score(
    chunk: Chunk, counts: Mapping[str, float], weights: Mapping[str, float], mean_length: float
) -> float:
    """Return the BM25 of a chunk's term counts, plus the bonuses for its name and its scope."""
    norm = length_norm(sum(chunk.terms.values()) / mean_length)
    shared = sorted(weights.keys() & counts.keys())
    score = sum(weights[term] * counts[term] / (counts[term] + norm) for term in shared)
    name = identifier_terms(chunk.symbol.short_name)
    score += _NAME_WEIGHT * sum(weights.get(term, 0) for term in name) / math.sqrt(len(name) or 1)
    return score + _SCOPE_WEIGHT * sum(min(weights.get(term, 0), 4) for term in _scope_terms(chunk))


def _scope_terms(chunk: Chunk) -> list[str]:
    """Return the terms in the names of a chunk's class and file."""
    file_name = basename(splitext(chunk.source.path)[0])
    names = IDENTIFIER.findall(f"{chunk.symbol.class_name} {file_name}")
    return list(dict.fromkeys(term for name in names for term in identifier_terms(name)))


def _word_pairs(text: str) -> set[tuple[str, str]]:
    """Return each pair of adjacent words, with identifiers split into their words."""
    words: list[str] = []
    for identifier in IDENTIFIER.findall(text):
        terms = identifier_terms(identifier)
        words += terms[:-1] or terms  # of several terms, the last is all of them joined
    return set(pairwise(words))


def _with_abbreviations(weights: Mapping[str, float], chunks: Sequence[Chunk]) -> dict[str, float]:
    """Add each term's prefixes that occur in a symbol's name. Other prefixes mean nothing."""
    name_terms = {term for chunk in chunks for term in identifier_terms(chunk.symbol.short_name)}
    all_terms = set().union(*(chunk.terms for chunk in chunks))
    abbreviations = {
        term[:length]: _ABBREVIATION_WEIGHT * weight
        for term, weight in weights.items()
        if term in all_terms
        for length in range(3, min(len(term) - 1, 7))
        if term[:length] in name_terms and term[length:] not in weights
    }
    return abbreviations | dict(weights)
