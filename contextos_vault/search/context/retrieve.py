"""Retrieve matches for a query: the index picks notes, and then their passages are scored."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from contextos_vault.errors import InputError
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.search.context.aliases import Alternatives, alternative_terms
from contextos_vault.search.context.filters import Filters, PassageMetadata
from contextos_vault.search.context.keyword import (
    KeywordScorer,
    query_coverage,
    select_excerpts,
    term_idf,
)
from contextos_vault.search.context.passage_set import (
    MatchSet,
    PassageMatch,
    PassageSet,
    best_first,
)
from contextos_vault.search.context.query import Query
from contextos_vault.search.context.results import Trace
from contextos_vault.search.context.semantic import SemanticScorer, similarity_scores
from contextos_vault.search.context.subjects import SubjectFollower, Subjects
from contextos_vault.search.index.backend import Frequencies
from contextos_vault.search.index.search_index import SearchIndex, indexed_paths
from contextos_vault.search.index.terms import stop_words
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

DEFAULT_NOTE_LIMIT = 40

# Term weights, where a term of the query has 1.
_ALIAS_WEIGHT = 0.7  # another name of something that the query names
_WEAK_TERM_WEIGHT = 0.3
_FEEDBACK_WEIGHT = 0.1

_FEEDBACK_PASSAGES = 6
_FEEDBACK_TERMS = 10
# A term is common if it is in at least this many passages, and in at least this share of them.
_COMMON_COUNT = 1000
_COMMON_SHARE = 0.02

# The vector score's share of the fused score.
_VECTOR_SHARE_UNCOVERED = 0.7  # when no passage has any of the query's terms
_VECTOR_SHARE_COVERED = 0.35  # when one passage has them all
_COSINE_CONFIDENCE = 0.6  # the best cosine's share of the confidence
_MIN_COSINE = 0.25  # for a passage that has no term of the query to be a match
_RRF_OFFSET = 60
_RERANK_DEPTH = 30  # matches
_RERANK_WEIGHT = 0.4

_YEAR = lazy_pattern(r"[0-9]{4}")  # notes often leave it out of a date
_MAX_NEWER_NOTES = 20
# How many times the note limit to fetch, when filters will reject some notes.
_KEYWORD_OVERFETCH = 4
_VECTOR_OVERFETCH = 5


@dataclass(frozen=True)
class Strategy:
    """Holds the choices of how to retrieve."""

    vectors: bool = True  # use them, if there are any
    fusion: Literal["sum", "rrf"] = "sum"  # a weighted sum, or reciprocal rank fusion
    rerank: bool = True  # use the reranker, if one is set up
    follows_subjects: bool = True  # add the passages that the best matches are linked to
    waits_for_index: bool = False  # however many notes are new; for a caller that shows no notice
    note_limit: int = DEFAULT_NOTE_LIMIT  # notes picked by keyword; as many by vector, and by date
    match_limit: int = 200  # matches that go on to the ranker

    def __post_init__(self) -> None:
        if self.fusion not in ("sum", "rrf"):
            raise InputError("bad-option", f'A fusion is "sum" or "rrf", not {self.fusion!r}.')

    def with_at_least(self, *, notes: int, matches: int) -> "Strategy":
        """Return a copy whose limits are raised to these, where they are lower."""
        return replace(
            self, note_limit=max(self.note_limit, notes), match_limit=max(self.match_limit, matches)
        )


class Retrieval(NamedTuple):
    """Holds a query's matches, and what was learnt in finding them."""

    matches: MatchSet
    subjects: Subjects
    confidence: float
    last_before_limit: PassageMatch | None  # is set if the match limit may have cut off more


@dataclass
class Retriever:
    """Finds the passages that match one query, by keyword, by date and by meaning."""

    index: SearchIndex
    metadata: PassageMetadata
    query: Query
    filters: Filters
    strategy: Strategy
    trace: Trace

    def retrieve(self) -> Retrieval:
        """Pick the promising notes, score their passages, and select the best matches."""
        index, trace, strategy = self.index, self.trace, self.strategy
        among = self._allowed_paths()
        with trace.timing("keyword"):
            alternatives = alternative_terms(index, self.metadata.router, self.query.text)
            weights = self._term_weights(alternatives)
            paths = self._notes_by_keyword(list(weights), among) + self._notes_by_date(among)
        with trace.timing("vector"):
            semantic = SemanticScorer(index, self.query.text, use_vectors=strategy.vectors)
            overfetch = _VECTOR_OVERFETCH if self.filters else 1
            paths += semantic.nearest_notes(strategy.note_limit * overfetch, among)
        with trace.timing("read"):
            paths += self._notes_newer_than_contexts(paths, among)
            notes = index.load_notes(dict.fromkeys(paths))
            passages = PassageSet([*notes, index.turns] if index.turns else notes)
        with trace.timing("keyword"):
            frequencies = index.frequencies(list(weights))
            keyword_scores, literal = self._score_by_keyword(passages, weights, frequencies)
        with trace.timing("vector"):
            cosines = semantic.cosines(passages, keyword_scores)
        with trace.timing("fuse"):
            coverages = query_coverage(passages, self.query.terms, alternatives, frequencies)
            coverage = max(coverages.values(), default=0.0)
            fused = self._fuse(passages, keyword_scores, cosines, coverage)
            to_relevance = partial(self._relevance, has_vectors=bool(cosines))
            passes = None
            if self.filters:
                passes = partial(self.metadata.passage_passes, filters=self.filters)
            matches = MatchSet(
                passages, keyword_scores, literal, cosines, fused, to_relevance, passes
            )
            matches.select_best(strategy.match_limit)
        with trace.timing("rerank"):
            if strategy.rerank:
                _rerank(matches.best, semantic)
        if self.query.names_only_days:
            matches.best = list(filter(self._tells_of_named_days, matches.best))
        elif not (self.query.date_ranges or any(m.keyword or is_similar(m) for m in matches.best)):
            matches.best = []
        subjects = Subjects()
        is_cut = len(matches.best) == strategy.match_limit and matches.best[-1].is_literal
        last_before_limit = matches.best[-1] if is_cut else None
        if strategy.follows_subjects:
            with trace.timing("follow"):
                subjects = SubjectFollower(index, self.metadata, semantic, matches, among).follow()
        confidence = self._confidence(matches, coverages)
        return Retrieval(matches, subjects, confidence, last_before_limit)

    def _tells_of_named_days(self, match: PassageMatch) -> bool:
        """Return whether a passage is from a day that the query names, or has that date's words."""
        if self.query.names_day(self.metadata.event_day(match.indexed)):
            return True
        words = set(self.query.weak_terms)
        words = {word for word in words if not _YEAR.fullmatch(word)} or words
        return bool(words) and words.issubset(match.indexed.terms)

    def _confidence(self, matches: MatchSet, coverages: Mapping[int, float]) -> float:
        """Return how likely it is that a passage that passes the filters answers, from 0 to 1."""
        if self.query.names_only_days:
            passing = matches.at(range(len(matches.passages)))
            return float(any(map(self._tells_of_named_days, passing)))
        coverage = self._highest_passing(matches, coverages)
        if not matches.cosines:
            return coverage
        lacks_vectors = len(matches.cosines) < len(matches.passages)
        closeness = min(max(self._highest_passing(matches, matches.cosines), 0.0), 1.0)
        confidence = (1 - _COSINE_CONFIDENCE) * coverage + _COSINE_CONFIDENCE * closeness
        # The answer may be a passage that has no vector yet.
        return max(confidence, coverage) if lacks_vectors else confidence

    def _highest_passing(self, matches: MatchSet, scores: Mapping[int, float]) -> float:
        """Return the highest score of a passage that passes the filters, or 0 if none does."""
        if not self.filters:
            return max(scores.values(), default=0.0)
        return next((scores[at] for at in best_first(scores) if matches.at([at])), 0.0)

    def _allowed_paths(self) -> set[str] | None:
        """Return the paths of the notes that may pass the filters, or None for all notes."""
        if not self.filters.is_narrow:
            return None
        may_pass = self.metadata.note_may_pass
        return {path for path in self.index.paths if may_pass(path, self.filters)}

    def _term_weights(self, alternatives: Alternatives) -> dict[str, float]:
        """Weigh the query's terms, and the terms of other names for what it mentions."""
        return (
            dict.fromkeys(self.query.weak_terms, _WEAK_TERM_WEIGHT)
            | dict.fromkeys(alternatives, _ALIAS_WEIGHT)
            | dict.fromkeys(self.query.terms, 1.0)
        )

    def _notes_by_keyword(self, terms: list[str], among: set[str] | None) -> list[str]:
        """Return the best notes by keyword in which a matching passage passes the filters."""
        index, limit = self.index, self.strategy.note_limit
        if not self.filters:
            return index.by_keyword(terms, limit, None)

        def has_match(path: str) -> bool:
            passages = PassageSet(index.load_notes([path]))
            return any(
                self.metadata.passage_passes(passages[position], self.filters)
                for term in terms
                for position in passages.positions_with_term(term)
            )

        ranked = index.by_keyword(terms, _KEYWORD_OVERFETCH * limit, among)
        paths = list(islice(filter(has_match, ranked), limit))
        if len(paths) < limit and len(ranked) >= _KEYWORD_OVERFETCH * limit:
            tried = set(ranked)
            all_ranked = index.by_keyword(terms, len(index.paths), among)
            more = (path for path in all_ranked if path not in tried and has_match(path))
            paths += islice(more, limit - len(paths))
        return paths

    def _notes_by_date(self, among: set[str] | None) -> list[str]:
        """Return the latest notes of the days that the query names.

        Keywords would miss them: "What happened last week?" shares no word with its answer.
        """
        if not self.query.date_ranges:
            return []
        paths = (path for day, path in self._latest_first(among) if self.query.names_day(day))
        return list(islice(paths, self.strategy.note_limit))

    def _notes_newer_than_contexts(self, paths: list[str], among: set[str] | None) -> list[str]:
        """Return the latest journals and meetings, if they may overtake a context in `paths`."""
        kind, note_day = self.index.snapshot.kind, self.metadata.note_day
        context_days = (note_day(path) for path in paths if kind(path) is Kind.CONTEXT)
        oldest = min((day for day in context_days if day), default=None)
        if oldest is None:
            return []
        newer = takewhile(lambda dated: dated[0] > oldest, self._latest_first(among))
        relevant = (path for _, path in newer if kind(path) in (Kind.DAILY, Kind.MEETING))
        return list(islice(relevant, _MAX_NEWER_NOTES))

    def _latest_first(self, among: set[str] | None) -> Iterator[tuple[date, str]]:
        """Yield the day and the path of each allowed note that has a day."""
        dated = self.index.snapshot.cached(_dated_paths)
        return ((day, path) for day, path in dated if among is None or path in among)

    def _score_by_keyword(
        self, passages: PassageSet, weights: Mapping[str, float], frequencies: Frequencies
    ) -> tuple[dict[int, float], set[int]]:
        """Return the keyword scores, and the positions whose own text has a weighted term."""
        excerpts = {}
        # Filters and dates pick passages by more than their words, so then every one is scored.
        if not self.filters and not self.query.date_ranges:
            size = self.strategy.match_limit
            excerpts = select_excerpts(passages, list(weights), frequencies, size)
        scorer = KeywordScorer(passages, frequencies, excerpts)
        scorer.add_terms(weights, frequencies)
        literal = set(scorer.literal)
        return self._score_with_feedback(scorer, passages, weights), literal

    def _score_with_feedback(
        self, scorer: KeywordScorer, passages: PassageSet, weights: Mapping[str, float]
    ) -> dict[int, float]:
        """Add the rare terms that the best passages share, and return the new scores.

        This is pseudo-relevance feedback: such terms are likely the notes' words for the subject.
        """
        scores = scorer.scores()
        best = heapq.nlargest(_FEEDBACK_PASSAGES, sorted(scores), key=scores.__getitem__)
        shared = Counter(term for at in best for term in dict.fromkeys(passages[at].terms))
        # Nearly every turn of a session would match its speaker's name.
        roles = " ".join(self.index.turns.record.labels.values()) if self.index.turns else ""
        known = {*weights, *roles.split()}
        terms = [
            term
            for term, count in shared.most_common(200)
            if count > 1 and term not in known and term not in stop_words()
        ]
        frequencies = self.index.frequencies(terms)
        common = max(_COMMON_COUNT, _COMMON_SHARE * frequencies.passages)
        terms = [term for term in terms if frequencies.passages_with.get(term, 0) < common]
        if not terms:
            return scores
        terms.sort(key=lambda term: -shared[term] * term_idf(frequencies, term))
        scorer.add_terms(dict.fromkeys(terms[:_FEEDBACK_TERMS], _FEEDBACK_WEIGHT), frequencies)
        return scorer.scores()

    def _fuse(
        self,
        passages: PassageSet,
        keyword_scores: dict[int, float],
        cosines: dict[int, float],
        coverage: float,
    ) -> dict[int, float]:
        """Combine the keyword scores and the cosines into one score for each position.

        For a passage that has no vector yet, its keyword score stands in for its similarity.
        """
        if not cosines:
            return keyword_scores
        similarities = similarity_scores(passages, cosines)
        if len(similarities) < len(passages):
            stand_ins = {at: keyword_scores.get(at, 0.0) for at in range(len(passages))}
            similarities = stand_ins | similarities
        if self.strategy.fusion == "sum":
            share = _VECTOR_SHARE_UNCOVERED * (1 - coverage) + _VECTOR_SHARE_COVERED * coverage
            return {
                position: (1 - share) * keyword_scores.get(position, 0.0) + share * similarity
                for position, similarity in similarities.items()
            }
        fused = dict.fromkeys(similarities, 0.0)
        for scores in (keyword_scores, similarities):
            for rank, position in enumerate(best_first(scores)):
                if scores[position]:
                    fused[position] += 1 / (_RRF_OFFSET + rank)
        return fused

    def _relevance(self, fused: float, *, has_vectors: bool) -> float:
        """Convert a fused score, which is 1 for the best match, to a relevance."""
        if has_vectors and self.strategy.fusion == "rrf":
            fused **= 2  # reciprocal ranks lie so close together that none would seem weak
        # With no terms, the query named only a day, and the words of a date count little.
        return fused if self.query.terms else _WEAK_TERM_WEIGHT * fused


def is_similar(match: PassageMatch) -> bool:
    """Return whether a passage is near enough to the query to match by meaning alone."""
    return (match.vector or 0) >= _MIN_COSINE


def _rerank(matches: list[PassageMatch], semantic: SemanticScorer) -> None:
    """Add the reranker's score to the relevance of the top matches, and sort them in place.

    It only ever raises a match, so those that it did not read keep their order below.
    """
    top = [match for match in matches[:_RERANK_DEPTH] if match.fused]
    scores = semantic.rerank_scores([match.indexed for match in top])
    if scores:
        for match in top:
            match.rerank = scores[match.indexed]
            match.relevance += _RERANK_WEIGHT * match.rerank
        matches.sort(key=lambda match: -match.relevance)


def _dated_paths(snapshot: Snapshot) -> list[tuple[date, str]]:
    """Return each searchable note that has a day, latest first."""
    note_day = PassageMetadata(snapshot).note_day
    days = ((note_day(path), path) for path in indexed_paths(snapshot).key_by_path)
    return sorted(((day, path) for day, path in days if day), reverse=True)
