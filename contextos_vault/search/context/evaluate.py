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
from contextos_vault.search.context.results import Context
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
_FILE_FORM = '{"questions": [{"q": "…", "evidence": ["exact text"], "stale": ["optional"]}]}'

T = TypeVar("T", bound="_HasText")
_Runner = Callable[[str], "_Answer"]


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


@dataclass(frozen=True)
class EvalQuestion:
    """Holds a query, and the exact texts that a context for it should contain."""

    query: str
    evidence: Sequence[str]  # is empty if the notes cannot answer
    stale: Sequence[str] = ()  # texts that mislead when they come without the evidence


@dataclass(frozen=True)
class StrategyScores:
    """Holds one strategy's results. A measure is None if no question or no answer applies to it.

    The first five are means over the questions that have evidence. "top-k" always fills a budget
    and never calls a match weak, so it lacks the last five.

    Attributes:
        strategy: "top-k", "keyword", "hybrid", "hybrid-rrf" or "reranked".
        candidate_recall: The share of the evidence that is in the top 50 passages.
        packed_recall: The share of the evidence that is in the final text.
        mrr: The reciprocal rank of the first passage with evidence, among the top 50.
        ndcg: The normalised discounted cumulative gain of the top 10 passages.
        tokens: The size of the final text.
        milliseconds: The median time for a question, with the index open.
        misled: Of the questions with stale texts, the share whose final text has one of those
            and lacks some of the evidence.
        recall_no_budget: The share of the evidence that is served when no budget is given.
        tokens_no_budget: The median size of the text then.
        tokens_when_absent: The median size with no budget, for the questions with no evidence.
        weak_when_absent: The share of those questions whose match was called weak.
        weak_when_answerable: The share of the other questions whose match was called weak.
    """

    strategy: str
    candidate_recall: float | None
    packed_recall: float | None
    mrr: float | None
    ndcg: float | None
    tokens: float | None
    milliseconds: float
    misled: float | None = None
    recall_no_budget: float | None = None
    tokens_no_budget: float | None = None
    tokens_when_absent: float | None = None
    weak_when_absent: float | None = None
    weak_when_answerable: float | None = None


@dataclass
class Evaluation:
    """Holds how well each strategy found the evidence for a set of questions.

    Attributes:
        questions: How many questions were asked.
        budget: The budget for each, in tokens.
        strategies: The results of each strategy that could run.
        notices: Messages for the caller, such as that some evidence is in no note.
        absent: How many of the questions have no evidence, since the notes cannot answer them.
        stale: How many of the others have stale texts.
    """

    questions: int
    budget: int
    strategies: list[StrategyScores] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    absent: int = 0
    stale: int = 0


class _Answer(NamedTuple):
    """Holds what one strategy gave for one query."""

    ranked: list[str]  # the texts of its passages, best first
    packed: str  # the text that fits the budget
    seconds: float  # for those two
    unbudgeted: Context | None = None  # what it gives with no budget
    is_weak: bool = False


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
        questions = [
            EvalQuestion(row.get("q"), row.get("evidence"), row.get("stale") or []) for row in rows
        ]
    except (UnreadableError, ValueError, RecursionError) as error:
        raise InputError("bad-questions", f"{file} cannot be read: {error}.") from None
    except (KeyError, TypeError, AttributeError):
        questions = []
    if not questions:
        raise InputError("bad-questions", f"{file} has no questions in the form {_FILE_FORM}.")
    for number, question in enumerate(questions, 1):
        if not _is_complete(question):
            problem = f"Question {number} of {file} lacks its text, or has a bad list of texts."
            raise InputError("bad-questions", f"{problem} The form is {_FILE_FORM}.")
    return questions


def evaluate(
    snapshot: Snapshot, questions: Sequence[EvalQuestion], budget: int | None
) -> Evaluation:
    """Ask every question with each strategy that can run, and score the results."""
    budget = resolve_budget(snapshot.settings, budget)

    def run(index: SearchIndex) -> Evaluation:
        index.embed_all()  # or each row would be measured on another share of the vectors
        strategies = [
            _score_strategy(name, runner, questions)
            for name, runner in _available_runners(index, questions, budget)
        ]
        notices = list(dict.fromkeys(index.notices))
        notices += _missing_text_notices(index, questions)
        absent = sum(not question.evidence for question in questions)
        stale = sum(bool(question.evidence and question.stale) for question in questions)
        return Evaluation(len(questions), budget, strategies, notices, absent, stale)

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
    """Return whether a question from a file has a query and two lists, all of non-blank text."""
    if not isinstance(question.evidence, list) or not isinstance(question.stale, list):
        return False
    texts = [question.query, *question.evidence, *question.stale]
    return all(isinstance(text, str) and text.strip() for text in texts)


def _missing_text_notices(index: SearchIndex, questions: Sequence[EvalQuestion]) -> Iterator[str]:
    """Yield how many of the questions' texts are in no searched note, and so cannot be found."""
    notes = (index.snapshot.note(path) for path in index.paths)
    all_text = _normalized("\n".join(note.text for note in notes if note))
    for label, pieces in (
        ("Pieces of evidence", [piece for question in questions for piece in question.evidence]),
        ("Stale texts", [piece for question in questions for piece in question.stale]),
    ):
        if missing := sum(_normalized(piece) not in all_text for piece in pieces):
            yield f"{label} that are in no searched note: {missing}."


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


def _run_top_k(index: SearchIndex, budget: int, query: str) -> _Answer:
    start = time.perf_counter()
    ranked = rank_by_keyword(index, query)
    packed = "\n\n".join(passage.text for passage in top_k(ranked, budget))
    return _Answer([passage.text for passage in ranked], packed, time.perf_counter() - start)


def _run_planner(index: SearchIndex, budget: int, strategy: Strategy, query: str) -> _Answer:
    """Answer within the budget, which is timed, and then with no budget."""
    snapshot = index.snapshot
    start = time.perf_counter()
    widened = widen_for_budget(strategy, budget)
    ranked = find_in_index(index, query, Filters(), widened)
    packed = context_from_matches(snapshot, ranked, Filters(), budget).text
    texts = [match.passage.text for match in ranked.scores]
    seconds = time.perf_counter() - start

    ceiling = snapshot.settings.budget
    if widen_for_budget(strategy, ceiling) != widened:  # or else the matches would be the same
        ranked = find_in_index(index, query, Filters(), widen_for_budget(strategy, ceiling))
    unbudgeted = context_from_matches(
        snapshot, ranked, Filters(), ceiling, traced=False, follows_evidence=True
    )
    return _Answer(texts, packed, seconds, unbudgeted, ranked.is_weak)


def _score_strategy(
    name: str, runner: _Runner, questions: Sequence[EvalQuestion]
) -> StrategyScores:
    """Run each question, and sum up the scores."""
    answers = [(question, runner(question.query)) for question in questions]
    answerable = [(question, answer) for question, answer in answers if question.evidence]
    absent = [answer for question, answer in answers if not question.evidence]
    rows = [_score_question(q, answer.ranked, answer.packed) for q, answer in answerable]
    unbudgeted = [(q, answer.unbudgeted) for q, answer in answerable if answer.unbudgeted]
    return StrategyScores(
        strategy=name,
        candidate_recall=_mean([row.candidate_recall for row in rows]),
        packed_recall=_mean([row.packed_recall for row in rows]),
        mrr=_mean([row.reciprocal_rank for row in rows]),
        ndcg=_mean([row.ndcg for row in rows]),
        tokens=round(fmean(row.tokens for row in rows)) if rows else None,
        milliseconds=round(median(answer.seconds for _, answer in answers) * 1000, 1),
        misled=_mean([_misleads(q, answer.packed) for q, answer in answerable if q.stale]),
        recall_no_budget=_mean([_share_in(c.text, q.evidence) for q, c in unbudgeted]),
        tokens_no_budget=_median([context.tokens for _, context in unbudgeted]),
        tokens_when_absent=_median([a.unbudgeted.tokens for a in absent if a.unbudgeted]),
        weak_when_absent=_mean([a.is_weak for a in absent if a.unbudgeted]),
        weak_when_answerable=_mean([a.is_weak for _, a in answerable if a.unbudgeted]),
    )


def _score_question(question: EvalQuestion, ranked: list[str], packed: str) -> _QuestionScores:
    """Score the ranked passages and the final text against one question's evidence."""
    evidence = [_normalized(piece) for piece in question.evidence]
    texts = [_normalized(text) for text in ranked[:_CANDIDATE_DEPTH]]
    ranks = []  # of the first passage that has each piece of evidence, from 0
    for piece in evidence:
        rank = next((rank for rank, text in enumerate(texts) if piece in text), None)
        if rank is not None:
            ranks.append(rank)
    gain = sum(1 / math.log2(rank + 2) for rank in set(ranks) if rank < _NDCG_DEPTH)
    # Two pieces may share a passage. Each piece that was not found is taken to have its own.
    relevant_passages = len(set(ranks)) + len(evidence) - len(ranks)
    ideal_gain = sum(1 / math.log2(rank + 2) for rank in range(min(relevant_passages, _NDCG_DEPTH)))
    return _QuestionScores(
        candidate_recall=len(ranks) / len(evidence),
        packed_recall=_share_in(packed, evidence),
        reciprocal_rank=1 / (min(ranks) + 1) if ranks else 0,
        ndcg=gain / ideal_gain,
        tokens=count_tokens(packed),
    )


def _misleads(question: EvalQuestion, text: str) -> bool:
    """Return whether the text has something stale, and not all of the evidence."""
    return _share_in(text, question.stale) > 0 and _share_in(text, question.evidence) < 1


def _share_in(text: str, pieces: Sequence[str]) -> float:
    """Return the share of the pieces that the text contains."""
    text = _normalized(text)
    return fmean(_normalized(piece) in text for piece in pieces)


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 3) if values else None


def _median(values: Sequence[int]) -> float | None:
    return median(values) if values else None


def _normalized(text: str) -> str:
    """Return the text with no differences of case or white space."""
    return " ".join(text.split()).casefold()
