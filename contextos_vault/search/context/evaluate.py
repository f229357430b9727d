"""Measure how much known evidence each retrieval strategy finds, for `vault eval`."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple, Protocol, TypeVar

from contextos_vault.errors import InputError
from contextos_vault.search.context.build import (
    context_from_matches,
    resolve_budget,
    widen_for_budget,
)
from contextos_vault.search.context.candidates import paragraph_cost
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.keyword import bm25_scores
from contextos_vault.search.context.passage_set import PassageSet, best_first
from contextos_vault.search.context.query import MAX_TERMS
from contextos_vault.search.context.retrieve import DEFAULT_NOTE_LIMIT, Strategy
from contextos_vault.search.context.search import find_in_index
from contextos_vault.search.index.passages import Passage
from contextos_vault.search.index.search_index import SearchIndex, with_index
from contextos_vault.search.index.terms import query_terms
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

_CANDIDATE_DEPTH = 50  # the ranks that candidate recall and MRR look at
_NDCG_DEPTH = 10
_FILE_FORM = '{"questions": [{"q": "…", "evidence": ["exact text"]}]}'

T = TypeVar("T", bound="_HasText")
# Answers a query with the texts of its ranked passages, and the text that fits the budget.
_Runner = Callable[[str], tuple[list[str], str]]


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


@dataclass(frozen=True)
class EvalQuestion:
    """Holds a query, and the exact texts that a context for it should contain."""

    query: str
    evidence: Sequence[str]


@dataclass(frozen=True)
class StrategyScores:
    """Holds one strategy's results. Each is the mean over the questions, but for the time.

    Attributes:
        strategy: "top-k", "keyword", "hybrid", "hybrid-rrf" or "reranked".
        candidate_recall: The share of the evidence that is in the top 50 passages.
        packed_recall: The share of the evidence that is in the final text.
        mrr: The reciprocal rank of the first passage with evidence, among the top 50.
        ndcg: The normalised discounted cumulative gain of the top 10 passages.
        tokens: The size of the final text.
        milliseconds: The median time for a question, with the index open.
    """

    strategy: str
    candidate_recall: float
    packed_recall: float
    mrr: float
    ndcg: float
    tokens: float
    milliseconds: float


@dataclass
class Evaluation:
    """Holds how well each strategy found the evidence for a set of questions.

    Attributes:
        questions: How many questions were asked.
        budget: The budget for each, in tokens.
        strategies: The results of each strategy that could run.
        notices: Messages for the caller, such as that some evidence is in no note.
    """

    questions: int
    budget: int
    strategies: list[StrategyScores] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class _QuestionScores(NamedTuple):
    candidate_recall: float
    packed_recall: float
    reciprocal_rank: float
    ndcg: float
    tokens: int


def read_questions(file: Path) -> list[EvalQuestion]:
    """Read the questions of a JSON file, or raise if there are none or one is incomplete."""
    try:
        rows = json.loads(decode(read_bytes(file)).text)["questions"]
        questions = [EvalQuestion(row.get("q"), row.get("evidence")) for row in rows]
    except (UnreadableError, ValueError, RecursionError) as error:
        raise InputError("bad-questions", f"{file} cannot be read: {error}.") from None
    except (KeyError, TypeError, AttributeError):
        questions = []
    if not questions:
        raise InputError("bad-questions", f"{file} has no questions in the form {_FILE_FORM}.")
    for number, question in enumerate(questions, 1):
        if not _is_complete(question):
            problem = f"Question {number} of {file} lacks its text or its evidence."
            raise InputError("bad-questions", f"{problem} The form is {_FILE_FORM}.")
    return questions


def evaluate(
    snapshot: Snapshot, questions: Sequence[EvalQuestion], budget: int | None
) -> Evaluation:
    """Ask every question with each strategy that can run, and score the results."""
    budget = resolve_budget(snapshot.settings, budget)

    def run(index: SearchIndex) -> Evaluation:
        strategies = [
            _score_strategy(name, runner, questions)
            for name, runner in _available_runners(index, questions, budget)
        ]
        notices = list(dict.fromkeys(index.notices))
        if absent := _count_absent_evidence(index, questions):
            notices.append(f"Pieces of evidence that are in no searched note: {absent}.")
        return Evaluation(len(questions), budget, strategies, notices)

    return with_index(snapshot, run)


def rank_by_keyword(index: SearchIndex, query: str) -> list[Passage]:
    """Return passages ranked by plain BM25: the baseline that the planner is compared with."""
    terms = query_terms(query)[:MAX_TERMS]
    passages = PassageSet(index.load_notes(index.by_keyword(terms, DEFAULT_NOTE_LIMIT, None)))
    scores = bm25_scores(passages, terms, index.backend.frequencies(terms), passages.notes)
    return [passages[position].passage for position in best_first(scores)]


def top_k(ranked: Sequence[T], budget: int) -> list[T]:
    """Fill the budget from the top of a ranking, and skip each item that does not fit."""
    taken = []
    for item in ranked[: budget // 5]:  # few cost under 5 tokens, so later ones are not counted
        cost = paragraph_cost(item.text)
        if cost <= budget:
            taken.append(item)
            budget -= cost
    return taken


def _is_complete(question: EvalQuestion) -> bool:
    """Return whether a question from a file has a query and evidence, all of it non-blank text."""
    if not isinstance(question.evidence, list) or not question.evidence:
        return False
    texts = [question.query, *question.evidence]
    return all(isinstance(text, str) and text.strip() for text in texts)


def _count_absent_evidence(index: SearchIndex, questions: Sequence[EvalQuestion]) -> int:
    """Count the pieces of evidence that no strategy could find, as they are in no searched note."""
    notes = (index.snapshot.note(path) for path in index.paths)
    all_text = _single_spaced("\n".join(note.text for note in notes if note))
    pieces = (piece for question in questions for piece in question.evidence)
    return sum(_single_spaced(piece) not in all_text for piece in pieces)


def _available_runners(
    index: SearchIndex, questions: Sequence[EvalQuestion], budget: int
) -> Iterator[tuple[str, _Runner]]:
    """Yield each strategy that can run, so that no row passes off keywords as a model's work.

    The first few questions are tried out to see which models give scores.
    """
    matches = [
        match
        for question in questions[:3]
        for match in find_in_index(index, question.query, Filters(), Strategy()).scores
    ]
    strategies = {"keyword": Strategy(vectors=False, rerank=False)}
    if any(match.vector is not None for match in matches):
        strategies["hybrid"] = Strategy(rerank=False)
        strategies["hybrid-rrf"] = Strategy(fusion="rrf", rerank=False)
    if any(match.rerank is not None for match in matches):
        strategies["reranked"] = Strategy()
    yield "top-k", partial(_run_top_k, index, budget)
    for name, strategy in strategies.items():
        yield name, partial(_run_planner, index, budget, strategy)


def _run_top_k(index: SearchIndex, budget: int, query: str) -> tuple[list[str], str]:
    ranked = rank_by_keyword(index, query)
    packed = "\n\n".join(passage.text for passage in top_k(ranked, budget))
    return [passage.text for passage in ranked], packed


def _run_planner(
    index: SearchIndex, budget: int, strategy: Strategy, query: str
) -> tuple[list[str], str]:
    ranked = find_in_index(index, query, Filters(), widen_for_budget(strategy, budget))
    context = context_from_matches(index.snapshot, ranked, Filters(), budget)
    return [match.passage.text for match in ranked.scores], context.text


def _score_strategy(
    name: str, runner: _Runner, questions: Sequence[EvalQuestion]
) -> StrategyScores:
    """Run and time each question, and average the scores."""
    rows, seconds = [], []
    for question in questions:
        start = time.perf_counter()
        ranked, packed = runner(question.query)
        seconds.append(time.perf_counter() - start)
        rows.append(_score_question(question, ranked, packed))
    means = (round(fmean(column), 3) for column in zip(*rows, strict=True))
    candidate_recall, packed_recall, mrr, ndcg, tokens = means
    milliseconds = round(median(seconds) * 1000, 1)
    return StrategyScores(
        name, candidate_recall, packed_recall, mrr, ndcg, round(tokens), milliseconds
    )


def _score_question(question: EvalQuestion, ranked: list[str], packed: str) -> _QuestionScores:
    """Score the ranked passages and the final text against one question's evidence."""
    evidence = [_single_spaced(piece) for piece in question.evidence]
    texts = [_single_spaced(text) for text in ranked[:_CANDIDATE_DEPTH]]
    ranks = []  # of the first passage that has each piece of evidence, from 0
    for piece in evidence:
        rank = next((rank for rank, text in enumerate(texts) if piece in text), None)
        if rank is not None:
            ranks.append(rank)
    gain = sum(1 / math.log2(rank + 2) for rank in set(ranks) if rank < _NDCG_DEPTH)
    # Two pieces may share a passage. Each piece that was not found is taken to have its own.
    relevant_passages = len(set(ranks)) + len(evidence) - len(ranks)
    ideal_gain = sum(1 / math.log2(rank + 2) for rank in range(min(relevant_passages, _NDCG_DEPTH)))
    packed_text = _single_spaced(packed)
    return _QuestionScores(
        candidate_recall=len(ranks) / len(evidence),
        packed_recall=fmean(piece in packed_text for piece in evidence),
        reciprocal_rank=1 / (min(ranks) + 1) if ranks else 0,
        ndcg=gain / ideal_gain,
        tokens=count_tokens(packed),
    )


def _single_spaced(text: str) -> str:
    return " ".join(text.split())
