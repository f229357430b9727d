"""`vault eval`: how much of known evidence each way of building a context finds."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Protocol, TypeVar

from contextos_vault.errors import InputError
from contextos_vault.search.context.build import checked_budget, context_from, for_budget
from contextos_vault.search.context.candidates import cost_of
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.keyword import plain_scores
from contextos_vault.search.context.passage_set import PassageSet
from contextos_vault.search.context.query import MAX_TERMS
from contextos_vault.search.context.retrieve import NOTES_READ_CLOSELY, Strategy
from contextos_vault.search.context.search import find_in
from contextos_vault.search.index.passages import Passage
from contextos_vault.search.index.search_index import SearchIndex, with_index
from contextos_vault.search.index.terms import query_terms
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


T = TypeVar("T", bound=_HasText)


def ranked_by_keyword(library: SearchIndex, query: str) -> list[Passage]:
    terms = query_terms(query)[:MAX_TERMS]
    pile = PassageSet(library.analyses(library.by_keyword(terms, NOTES_READ_CLOSELY, None)))
    scores = plain_scores(pile, terms, library.backend.frequencies(terms), pile.notes)
    return [pile[place].passage for place in sorted(sorted(scores), key=lambda p: -scores[p])]


def top_k(ranked: Sequence[T], budget: int) -> list[T]:
    taken = []
    for passage in ranked[: budget // 5]:
        if (cost := cost_of(passage.text)) <= budget:
            taken.append(passage)
            budget -= cost
    return taken


CANDIDATES = 50  # the ranks that candidate recall and MRR look at
_NDCG_DEPTH = 10
_FORM = '{"questions": [{"q": "…", "evidence": ["exact text"]}]}'
_STRATEGIES = {
    "keyword": Strategy(vectors=False, rerank=False),
    "hybrid": Strategy(rerank=False),
    "hybrid-rrf": Strategy(fusion="rrf", rerank=False),
    "reranked": Strategy(),
}

Way = Callable[[str], tuple[list[str], str]]  # a query's ranked passages, and its packed text


@dataclass(frozen=True)
class Known:
    query: str
    evidence: Sequence[str]


@dataclass(frozen=True)
class Scores:
    strategy: str
    candidate_recall: float
    packed_recall: float
    mrr: float
    ndcg: float
    tokens: float  # the mean
    milliseconds: float  # the median, with the index open


@dataclass
class Evaluation:
    questions: int
    budget: int
    strategies: list[Scores] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_questions(file: Path) -> list[Known]:
    try:
        rows = json.loads(decode(read_bytes(file)).text)["questions"]
        known = [Known(row.get("q"), row.get("evidence")) for row in rows]
    except (UnreadableError, ValueError, RecursionError) as error:
        raise InputError("bad-questions", f"{file} cannot be read: {error}.") from None
    except (KeyError, TypeError, AttributeError):
        known = []
    for number, one in enumerate(known, 1):
        texts = (
            [one.query, *one.evidence]
            if isinstance(one.evidence, list) and one.evidence
            else [None]
        )
        if not all(isinstance(text, str) and text.strip() for text in texts):
            raise InputError(
                "bad-questions",
                f"Question {number} of {file} lacks its text or its evidence. The form is {_FORM}.",
            )
    if not known:
        raise InputError("bad-questions", f"{file} has no questions in the form {_FORM}.")
    return known


def evaluate(snapshot: Snapshot, questions: Sequence[Known], budget: int | None) -> Evaluation:
    limit = checked_budget(snapshot.settings, budget)

    def run(library: SearchIndex) -> Evaluation:
        result = Evaluation(len(questions), limit)
        result.strategies = [
            _scores(name, way, questions) for name, way in _ways(library, questions, limit)
        ]
        whole = _folded("\n".join(n.text for n in map(snapshot.note, library.notes) if n))
        absent = sum(_folded(text) not in whole for one in questions for text in one.evidence)
        result.notices = list(dict.fromkeys(library.notices))
        result.notices += [f"Pieces of evidence that are in no searched note: {absent}."] * bool(
            absent
        )
        return result

    return with_index(snapshot, run)


def _ways(
    library: SearchIndex, questions: Sequence[Known], budget: int
) -> Iterator[tuple[str, Way]]:
    """Only those that can run, so that no row passes off keywords for a model."""

    def planned(strategy: Strategy) -> Way:
        def way(query: str) -> tuple[list[str], str]:
            found = find_in(library, query, Filters(), for_budget(strategy, budget))
            context = context_from(library.snapshot, found, Filters(), budget)
            return [match.one.passage.text for match in found.worths], context.text

        return way

    trials = (find_in(library, one.query, Filters(), Strategy()).worths for one in questions[:3])
    matches = [match for trial in trials for match in trial]
    has_vectors = any(match.vector is not None for match in matches)
    can_run = {"keyword": True, "reranked": any(match.rerank is not None for match in matches)}
    yield "top-k", lambda query: _top_k(library, query, budget)
    yield from (
        (name, planned(s)) for name, s in _STRATEGIES.items() if can_run.get(name, has_vectors)
    )


def _top_k(library: SearchIndex, query: str, budget: int) -> tuple[list[str], str]:
    ranked = ranked_by_keyword(library, query)
    return [one.text for one in ranked], "\n\n".join(one.text for one in top_k(ranked, budget))


def _scores(name: str, way: Way, questions: Sequence[Known]) -> Scores:
    rows, times = [], []
    for one in questions:
        start = time.perf_counter()
        ranked, packed = way(one.query)
        times.append(time.perf_counter() - start)
        evidence, texts = list(map(_folded, one.evidence)), list(map(_folded, ranked[:CANDIDATES]))
        firsts = (
            next((n for n, text in enumerate(texts) if piece in text), None) for piece in evidence
        )
        ranks = [rank for rank in firsts if rank is not None]
        gain = sum(1 / math.log2(rank + 2) for rank in set(ranks) if rank < _NDCG_DEPTH)
        wanted = len(evidence) - len(ranks) + len(set(ranks))  # passages, as far as can be told
        ideal = sum(1 / math.log2(rank + 2) for rank in range(min(wanted, _NDCG_DEPTH)))
        recall = fmean(piece in _folded(packed) for piece in evidence)
        rows.append(
            (
                len(ranks) / len(evidence),
                recall,
                1 / (min(ranks) + 1) if ranks else 0,
                gain / ideal,
                count_tokens(packed),
            )
        )
    found, kept, mrr, ndcg, tokens = (round(fmean(column), 3) for column in zip(*rows, strict=True))
    return Scores(name, found, kept, mrr, ndcg, round(tokens), round(median(times) * 1000, 1))


def _folded(text: str) -> str:
    return " ".join(text.split())
