"""From a question to scored passages: the index finds notes, and those are read closely."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from itertools import islice, takewhile
from typing import Literal

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import words
from contextos_vault.search.context.filters import Filters, PassageMetadata
from contextos_vault.search.context.keyword import Keywords, coverage, excerpts_of, term_idf
from contextos_vault.search.context.passage_set import Match, Matches, PassageSet
from contextos_vault.search.context.query import Query
from contextos_vault.search.context.results import Trace
from contextos_vault.search.context.semantic import SemanticScorer, nearness
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.search_index import SearchIndex, holdings
from contextos_vault.search.index.terms import query_terms, stop_words
from contextos_vault.vault.content.domains import aliases_of
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

NOTES_READ_CLOSELY = 40  # at the least: by keyword, and as many by vector, and by date

# Of the fused score: when no passage has the query's words, and when one has them all.
_VECTOR_SHARE = 0.7, 0.35
_RRF_OFFSET = 60
_RERANKED = 30
_RERANK_SHARE = 0.4
_ALIAS = 0.7  # what another name of something in the query counts
_HINT = 0.3
_RECORDS, _LATEST = (Kind.DAILY, Kind.MEETING), 20
_FEEDBACK_PASSAGES, _FEEDBACK_TERMS, _FEEDBACK = 6, 10, 0.1
_RARE_PASSAGES, _RARE_SHARE = 1000, 0.02  # a word that is beyond both is not rare
_FILTERED = 4  # times as many notes are asked for at first, when filters will turn some away


@dataclass(frozen=True)
class Strategy:
    vectors: bool = True  # where there are any
    fusion: Literal["sum", "rrf"] = "sum"
    rerank: bool = True  # where a reranker is set up
    notes: int = NOTES_READ_CLOSELY
    weighed: int = 200  # matches

    def __post_init__(self) -> None:
        if self.fusion not in ("sum", "rrf"):
            raise InputError("bad-option", f'A fusion is "sum" or "rrf", not {self.fusion!r}.')

    def for_at_least(self, notes: int, weighed: int) -> "Strategy":
        return replace(self, notes=max(self.notes, notes), weighed=max(self.weighed, weighed))


@dataclass
class Retrieval:
    library: SearchIndex
    places: PassageMetadata
    question: Query
    filters: Filters = field(default_factory=Filters)
    strategy: Strategy = field(default_factory=Strategy)
    trace: Trace = field(default_factory=Trace)

    def matches(self) -> Matches:
        library, trace, limit = self.library, self.trace, self.strategy.notes
        among = None
        if self.filters.is_narrow:
            among = {path for path in library.notes if self.places.may_hold(path, self.filters)}
        with trace.timing("keyword"):
            weights = self._weights()
            found = [*self._by_keyword(list(weights), among), *self._dated(among)]
        with trace.timing("vector"):
            meaning = SemanticScorer(library, self.question.text, wanted=self.strategy.vectors)
            found += meaning.notes(limit * (5 if self.filters else 1), among)
        with trace.timing("read"):
            found += self._written_since(found, among)
            pile = PassageSet(library.analyses(dict.fromkeys(found)))
        with trace.timing("keyword"):
            frequencies = library.backend.frequencies(list(weights))
            # Filters and days pick passages by more than their words, so every one is scored.
            size = self.strategy.weighed
            is_by_words = not self.filters and not self.question.spans
            excerpts = excerpts_of(pile, list(weights), frequencies, size) if is_by_words else {}
            keywords = Keywords(pile, frequencies, excerpts)
            keywords.add(weights, frequencies)
            literal = set(keywords.literal)
            scores = self._with_feedback(weights, keywords, pile)
        with trace.timing("vector"):
            cosines = meaning.cosines(pile)
        with trace.timing("fuse"):
            fused = scores
            if cosines:
                covered = coverage(pile, self.question.terms, frequencies)
                fused = self._fused(scores, nearness(pile, cosines), covered)
            # Ranks lie so close together that, as they are, none would ever seem weak.
            power = 2 if cosines and self.strategy.fusion == "rrf" else 1
            share = 1 if self.question.terms else _HINT  # only a day was asked for
            passes = partial(self.places.passes, filters=self.filters) if self.filters else None
            matches = Matches(
                pile, scores, literal, cosines, fused, lambda score: share * score**power, passes
            )
            matches.choose(self.strategy.weighed)
        with trace.timing("rerank"):
            best = [match.one for match in matches.best[:_RERANKED] if match.fused]
            _rerank(matches.best, meaning.reranked(best) if self.strategy.rerank else {})
        return matches

    def _by_keyword(self, terms: list[str], among: set[str] | None) -> list[str]:
        """A note counts against the limit only if the filters leave a match in it."""
        library, limit = self.library, self.strategy.notes
        if not self.filters:
            return library.by_keyword(terms, limit, None)

        def has_match(path: str) -> bool:
            pile = PassageSet(library.analyses([path]))
            touched = (pile[place] for term in terms for place in pile.touched_by(term))
            return any(self.places.passes(one, self.filters) for one in touched)

        ranked = library.by_keyword(terms, _FILTERED * limit, among)
        found = list(islice(filter(has_match, ranked), limit))
        if len(found) < limit and len(ranked) >= _FILTERED * limit:
            tried = set(ranked)
            rest = (
                p for p in library.by_keyword(terms, len(library.notes), among) if p not in tried
            )
            found += islice(filter(has_match, rest), limit - len(found))
        return found

    def _weights(self) -> dict[str, float]:
        """The query's terms, and the other names of the domains and people that it names."""
        snapshot, said = self.library.snapshot, f" {words(self.question.text)} "
        owners = self.places.router.named_in(self.question.text)
        names = [[owner.name, *aliases_of(snapshot, owner)] for owner in owners]
        names += [own for alias, own in snapshot.cached(_people) if alias in said]
        others = sorted(term for own in names for term in query_terms(" ".join(own)))
        hints = dict.fromkeys(self.question.hints, _HINT)
        return hints | dict.fromkeys(others, _ALIAS) | dict.fromkeys(self.question.terms, 1.0)

    def _dated(self, among: set[str] | None) -> list[str]:
        """ "What happened last week?" shares no word with its answer."""
        spans = self.question.spans
        within = (
            path
            for day, path in (self._latest_first(among) if spans else ())
            if any(first <= day <= last for first, last in spans)
        )
        return list(islice(within, self.strategy.notes))

    def _written_since(self, found: list[str], among: set[str] | None) -> list[str]:
        """The journals and meetings that may overtake a fact in a context that was found."""
        kind, day = self.library.snapshot.kind, self.places.note_day
        updates = [on for path in found if kind(path) is Kind.CONTEXT and (on := day(path))]
        dated = self._latest_first(among) if updates else ()
        later = takewhile(lambda pair: pair[0] > min(updates), dated)
        return list(islice((path for _, path in later if kind(path) in _RECORDS), _LATEST))

    def _latest_first(self, among: set[str] | None) -> Iterator[tuple[date, str]]:
        pairs = self.library.snapshot.cached(_dated_paths)
        return (pair for pair in pairs if among is None or pair[1] in among)

    def _with_feedback(
        self, weights: Mapping[str, float], keywords: Keywords, pile: PassageSet
    ) -> dict[int, float]:
        """Rare words that the best passages share are likely the notes' own words for the thing."""
        scores, empty = keywords.scores(), stop_words()
        best = heapq.nlargest(_FEEDBACK_PASSAGES, sorted(scores), key=scores.__getitem__)
        shared = Counter(term for place in best for term in dict.fromkeys(pile[place].words))
        terms = [
            t for t, n in shared.most_common(200) if n > 1 and t not in weights and t not in empty
        ]
        frequencies = self.library.backend.frequencies(terms)
        common = max(_RARE_PASSAGES, _RARE_SHARE * frequencies.passages)
        terms = [term for term in terms if frequencies.holding.get(term, 0) < common]
        if not terms:
            return scores
        terms.sort(key=lambda term: -shared[term] * term_idf(frequencies, term))
        keywords.add(dict.fromkeys(terms[:_FEEDBACK_TERMS], _FEEDBACK), frequencies)
        return keywords.scores()

    def _fused(
        self, scores: dict[int, float], near: dict[int, float], covered: float
    ) -> dict[int, float]:
        if self.strategy.fusion == "sum":
            share = _VECTOR_SHARE[0] * (1 - covered) + _VECTOR_SHARE[1] * covered
            return {p: (1 - share) * scores.get(p, 0.0) + share * near[p] for p in near}
        fused = dict.fromkeys(near, 0.0)
        for ranking in (scores, near):
            for rank, place in enumerate(sorted(sorted(ranking), key=lambda p: -ranking[p])):
                fused[place] += 1 / (_RRF_OFFSET + rank) if ranking[place] else 0
        return fused


def _people(snapshot: Snapshot) -> list[tuple[str, list[str]]]:
    """Each alias of a person as spaced words, with all that person's names."""
    found = []
    for path in set(snapshot.paths_of(Kind.PERSON)) - snapshot.private_paths:
        aliases = snapshot.metadata[path].properties.texts("aliases")
        name = path.rpartition("/")[2][: -len(".md")]
        found += [(f" {words(alias)} ", [name, *aliases]) for alias in aliases]
    return found


def _rerank(matches: list[Match], scores: Mapping[IndexedPassage, float]) -> None:
    """It only ever raises a passage, so those that it did not reach keep their order below."""
    for match in (match for match in matches if match.one in scores):
        match.rerank = scores[match.one]
        match.relevance += _RERANK_SHARE * match.rerank
    matches.sort(key=lambda match: -match.relevance)


def _dated_paths(snapshot: Snapshot) -> list[tuple[date, str]]:
    """Return each searchable note that has a day, latest first."""
    note_day = PassageMetadata(snapshot).note_day
    days = ((note_day(path), path) for path in holdings(snapshot).keys)
    return sorted(((day, path) for day, path in days if day), reverse=True)
