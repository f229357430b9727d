"""Rank chunks for a task by relevance, import distance, recency and kind of file.

Each feature adds its weight to a chunk's log-odds of being needed. The weights were fitted to the
benchmark's tuning tasks and rounded, except for those that these tasks cannot show.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from contextos_vault.code.codebase import Chunk, Codebase, SourceFile
from contextos_vault.code.imports import import_distances
from contextos_vault.code.keywords import keyword_scores
from contextos_vault.code.references import (
    ReferenceGraph,
    chunks_in_traceback,
    chunks_named_in,
    quote_scores,
)
from contextos_vault.code.syntax import language_of
from contextos_vault.code.terms import task_terms
from contextos_vault.errors import InputError
from contextos_vault.search.context.query import MAX_QUERY

WEIGHTS = {
    "words": 4.0,
    "words in its class or file": 2.0,
    "meaning": 4.0,
    "quoted": 3.0,
    "named": 2.0,
    "in a named symbol's file": 1.5,
    "in the named file": 5.5,
    "has logic": 1.0,
    "branches": 0.7,
    "length": -0.6,
    "neighbours": -0.3,
    "value": -2.0,
    "lines": -2.0,
    "used by a seed": 3.0,
    "uses a seed": 0.5,
    "beside a seed": 1.0,
    # Not fitted.
    "imported": 1.0,
    "recent": 0.4,
    "overload": -5.0,
    "test": -2.5,
    "not code": -0.5,
}

_MATCH_FEATURES = ("words", "quoted", "named", "in the named file")
_CLOSE_IN_MEANING = 0.4  # from this score on, a chunk matches without any of the task's words
_STAND_IN = 0.7  # times its keyword score is the meaning score of a chunk that has no vector
_SEEDS = 12  # the best chunks, which raise what they use and what uses them
_DEPENDENCY_FLOOR = 0.4  # the least score of what the best chunk uses, which helps to understand it
_TEMPERATURE = 4  # a score is this root of the odds, as a share of the best
_MIN_LENGTH = 200  # characters; a chunk gains nothing by being shorter

_Features = dict[Chunk, dict[str, float]]


@dataclass(frozen=True)
class RankedChunk:
    """Holds a chunk's score for a task, from 0 to 1, and the reason in words."""

    chunk: Chunk
    keyword_score: float
    score: float
    reason: str
    is_named: bool  # by the task, by a traceback in it, or by being selected
    is_literal: bool  # it matches by a word, a name or its file, and not only by meaning or by use

    @property
    def odds(self) -> float:
        """Return the odds that the chunk is needed, as a share of the best chunk's."""
        return self.score**_TEMPERATURE


def require_task(task: str) -> None:
    """Raise if a task is empty or too long."""
    if not task.strip() or len(task) > MAX_QUERY:
        code = "text-too-long" if task.strip() else "text-empty"
        raise InputError(code, f"Say what the task is, in up to {MAX_QUERY:,} characters.")


def rank(
    codebase: Codebase,
    task: str,
    file: SourceFile | None,
    depth: int,
    meaning: Mapping[Chunk, float],
    selected: Sequence[Chunk] = (),
) -> list[RankedChunk]:
    """Return the chunks that may matter to a task: those that it names, then the best first.

    A chunk that is only recently edited, or within `depth` imports of `file`, has the score 0.
    The `selected` chunks count as named, and come before the others.
    """
    chunks = codebase.chunks
    if file and file.path not in codebase.sources:  # a generated file, read only if it is named
        chunks = chunks + file.chunks
    graph = ReferenceGraph(chunks, codebase.imports)
    keyword = keyword_scores(chunks, task, graph)
    named = dict.fromkeys(
        [
            *selected,
            *chunks_in_traceback(codebase, task),
            *chunks_named_in(task, graph, keyword, file),
        ]
    )
    distances = import_distances(codebase.imports, file.path, depth) if file else {}
    recent = set(codebase.recent_edits)

    features = _extract_features(chunks, task, keyword, named, distances, recent)
    literal = {chunk for chunk in chunks if any(features[chunk][name] for name in _MATCH_FEATURES)}
    close = {chunk for chunk, score in meaning.items() if score >= _CLOSE_IN_MEANING}
    if meaning:
        for chunk in chunks:  # for one that was not compared, such as a test, its words stand in
            features[chunk]["meaning"] = meaning.get(chunk, _STAND_IN * keyword.get(chunk, 0.0))
    matching = [chunk for chunk in chunks if chunk in literal or chunk in close]
    relations = _add_graph_features(features, _scores(features, matching), graph)
    scores = _scores(features, dict.fromkeys([*matching, *relations]))
    _raise_dependencies(scores, relations, graph)

    ranked = [
        RankedChunk(
            chunk,
            keyword.get(chunk, 0.0),
            1.0 if chunk in named else scores.get(chunk, 0.0),
            "in the selection"
            if chunk in selected
            else _reason(
                features[chunk],
                chunk in close,
                distances.get(chunk.source.path),
                relations.get(chunk, ""),
            ),
            chunk in named,
            chunk in literal,
        )
        for chunk in dict.fromkeys([*named, *chunks])
        if chunk in scores or chunk.source.path in distances or chunk.source.path in recent
    ]
    return sorted(ranked, key=lambda match: (not match.is_named, -match.score))


def _extract_features(
    chunks: Sequence[Chunk],
    task: str,
    keyword: Mapping[Chunk, float],
    named: Collection[Chunk],
    distances: Mapping[str, int],
    recent: set[str],
) -> _Features:
    """Return each chunk's features, but for those that depend on the other chunks' scores."""
    quoted = quote_scores(task, chunks)
    is_about_tests = "test" in task_terms(task)
    files_of_named = {chunk.source for chunk in named}
    best_in_scope: defaultdict[tuple[SourceFile, str], float] = defaultdict(float)
    for chunk, score in keyword.items():
        best_in_scope[_scope(chunk)] = max(best_in_scope[_scope(chunk)], score)
    features: _Features = {}
    for chunk in chunks:
        source = chunk.source
        distance = distances.get(source.path)
        is_asked_for = distance == 0 or source in files_of_named
        features[chunk] = {
            "words": keyword.get(chunk, 0.0),
            "words in its class or file": best_in_scope[_scope(chunk)],
            "quoted": quoted.get(chunk, 0.0),
            "named": chunk in named,
            "in a named symbol's file": source in files_of_named,
            "in the named file": distance == 0,
            "has logic": chunk.branches > 0,
            "branches": math.log1p(chunk.branches),
            "length": math.log(max(chunk.length, _MIN_LENGTH)),
            "neighbours": math.log(len(source.chunks)),
            "imported": 1 / distance if distance else 0,
            "recent": source.path in recent,
            "test": source.is_test and not (is_about_tests or is_asked_for),
            "not code": not language_of(source.path),
            # A file that does not parse has only ranges of lines, so they are not marked down.
            chunk.symbol.kind: not source.has_syntax_error,
        }
    return features


def _scope(chunk: Chunk) -> tuple[SourceFile, str]:
    """Return the file and the class that a chunk is, or belongs to."""
    return chunk.source, chunk.symbol.name if chunk.members else chunk.symbol.class_name


def _scores(features: _Features, chunks: Iterable[Chunk]) -> dict[Chunk, float]:
    """Turn the chunks' features into scores, of which the best is 1."""
    log_odds = {
        chunk: sum(WEIGHTS.get(name, 0) * value for name, value in features[chunk].items())
        for chunk in chunks
    }
    best = max(log_odds.values(), default=0.0)
    return {chunk: math.exp((value - best) / _TEMPERATURE) for chunk, value in log_odds.items()}


def _seeds(scores: Mapping[Chunk, float]) -> list[Chunk]:
    """Return the best few chunks."""
    return sorted(scores, key=lambda chunk: -scores[chunk])[:_SEEDS]


def _add_graph_features(
    features: _Features, scores: Mapping[Chunk, float], graph: ReferenceGraph
) -> dict[Chunk, str]:
    """Add features to the chunks that are related to a seed, and return each relation in words."""
    total_odds = sum(score**_TEMPERATURE for score in scores.values())
    relations: dict[Chunk, str] = {}
    for seed in _seeds(scores):
        probability = scores[seed] ** _TEMPERATURE / total_odds
        position = seed.source.chunks.index(seed)
        for related, name, relation in (
            (graph.dependencies(seed), "used by a seed", f"used by {seed.label}"),
            (graph.dependents(seed), "uses a seed", f"uses {seed.label}"),
            (seed.members, "used by a seed", f"part of {seed.label}"),
            (seed.source.chunks[max(position - 1, 0) : position + 2], "beside a seed", ""),
        ):
            for chunk in related:
                if chunk is seed:
                    continue
                gain = probability * min(8 / len(related), 1)  # one of many gains less
                features[chunk][name] = math.sqrt(features[chunk].get(name, 0) ** 2 + gain)
                if relation:
                    relations.setdefault(chunk, relation)
    return relations


def _raise_dependencies(
    scores: dict[Chunk, float], relations: dict[Chunk, str], graph: ReferenceGraph
) -> None:
    """Give whatever a seed uses a minimum score, since the seed is hard to read without it."""
    for seed in _seeds(scores):
        dependencies = graph.dependencies(seed)
        for chunk in dependencies:
            floor = _DEPENDENCY_FLOOR * scores[seed] ** 2 * min(math.sqrt(4 / len(dependencies)), 1)
            scores[chunk] = max(scores.get(chunk, 0.0), floor)
            relations.setdefault(chunk, f"used by {seed.label}")


def _reason(
    features: Mapping[str, float], is_close: bool, distance: int | None, relation: str
) -> str:
    """Say in words why a chunk was ranked."""
    if features["named"]:
        return "named in the task"
    reasons = []
    if features["words"] or features["quoted"]:
        reasons.append("has the task's words")
    if is_close:
        reasons.append("close in meaning")
    if distance == 0:
        reasons.append("in the named file")
    elif distance == 1:
        reasons.append("imported by the named file")
    elif distance:
        reasons.append(f"{distance} imports from the named file")
    if features["recent"]:
        reasons.append("edited recently")
    if relation:
        reasons.append(relation)
    return ", ".join(reasons)
