"""From a question to scored passages: the index finds notes, and those are read closely."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from contextos_vault.context.keyword import Keywords, coverage, rarity
from contextos_vault.context.meaning import Meaning, nearness
from contextos_vault.context.places import Filters, Places
from contextos_vault.context.question import Question
from contextos_vault.context.trace import Trace
from contextos_vault.errors import InputError
from contextos_vault.index.analysis import Analysed, sections_of
from contextos_vault.index.library import Library
from contextos_vault.index.terms import is_telling, telling_terms
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import words
from contextos_vault.vault.domains import aliases_of
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.people import people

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


@dataclass(frozen=True)
class Strategy:
    vectors: bool = True  # where there are any
    fusion: Literal["sum", "rrf"] = "sum"
    rerank: bool = True  # where a reranker is set up
    notes: int = NOTES_READ_CLOSELY

    def __post_init__(self) -> None:
        if self.fusion not in ("sum", "rrf"):
            raise InputError("bad-option", f'A fusion is "sum" or "rrf", not {self.fusion!r}.')

    def for_at_least(self, notes: int) -> "Strategy":
        return replace(self, notes=max(self.notes, notes))


@dataclass(eq=False)
class Match:
    one: Analysed
    keyword: float
    is_literal: bool  # it has a word of the query itself
    vector: float | None = None
    fused: float = 0.0
    rerank: float | None = None
    relevance: float = 0.0


@dataclass
class Retrieval:
    library: Library
    places: Places
    question: Question
    filters: Filters = field(default_factory=Filters)
    strategy: Strategy = field(default_factory=Strategy)
    trace: Trace = field(default_factory=Trace)

    def matches(self) -> list[Match]:
        """Best first, from 1 down. Every passage of the notes that were read closely is one."""
        library, trace = self.library, self.trace
        among = (
            {n for n in library.notes if self.places.may_hold(n, self.filters)}
            if self.filters
            else None
        )
        limit = self.strategy.notes
        with trace.timing("keyword"):
            weights = self._weights()
            found = [*self._by_keyword(list(weights), among), *self._dated(among)]
        with trace.timing("vector"):
            meaning = Meaning(library, self.question.text, wanted=self.strategy.vectors)
            found += meaning.notes(limit * (5 if self.filters else 1), among)
        with trace.timing("read"):
            found += self._written_since(found, among)
            notes = [library.passages(note) for note in dict.fromkeys(found)]
        with trace.timing("keyword"):
            frequencies = library.backend.frequencies(list(weights))
            keywords = Keywords(weights, frequencies)
            scores = self._with_feedback(weights, keywords.scores(notes), notes)
            wanted = (
                one
                for one in scores
                if not self.filters or self.places.passes(one.passage, self.filters)
            )
            matches = [Match(one, scores[one], keywords.alone(one) > 0) for one in wanted]
        with trace.timing("vector"):
            cosines = meaning.cosines(list(scores))
        with trace.timing("fuse"):
            near = nearness(sections_of(notes), cosines) if cosines else {}
            covered = coverage(self.question.terms, frequencies, scores) if near else 1.0
            self._fuse(matches, cosines, near, covered)
        with trace.timing("rerank"):
            best = [match.one for match in matches[:_RERANKED] if match.fused]
            _rerank(matches, meaning.reranked(best) if self.strategy.rerank else {})
        return matches

    def _by_keyword(self, terms: list[str], among: set[Note] | None) -> list[Note]:
        """A note counts against the limit only if the filters leave a match in it."""
        library, limit = self.library, self.strategy.notes
        if not self.filters:
            return library.by_keyword(terms, limit, None)

        def is_match(one: Analysed) -> bool:
            has_term = any(term in one.terms or term in one.setting for term in terms)
            return has_term and self.places.passes(one.passage, self.filters)

        ranked = library.by_keyword(terms, len(library.notes), among)
        return list(islice((n for n in ranked if any(map(is_match, library.passages(n)))), limit))

    def _weights(self) -> dict[str, float]:
        """The query's terms, and the other names of the domains and people that it names."""
        snapshot, said = self.library.snapshot, f" {words(self.question.text)} "
        owners = self.places.router.named_in(self.question.text)
        names = [[owner.name, *aliases_of(snapshot, owner)] for owner in owners]
        everyone = ([person.name, *person.aliases] for person in people(snapshot))
        names += [own for own in everyone if any(f" {words(alias)} " in said for alias in own[1:])]
        others = sorted(term for own in names for term in telling_terms(" ".join(own)))
        hints = dict.fromkeys(self.question.hints, _HINT)
        return hints | dict.fromkeys(others, _ALIAS) | dict.fromkeys(self.question.terms, 1.0)

    def _dated(self, among: set[Note] | None) -> list[Note]:
        """ "What happened last week?" shares no word with its answer."""
        spans = self.question.spans
        notes = (self.library.notes if among is None else among) if spans else ()
        days = ((day, note) for note in notes if (day := self.places.note_day(note)))
        within = [pair for pair in days if any(first <= pair[0] <= last for first, last in spans)]
        within.sort(key=lambda pair: (pair[0], pair[1].path), reverse=True)
        return [note for _, note in within[: self.strategy.notes]]

    def _written_since(self, found: list[Note], among: set[Note] | None) -> list[Note]:
        """The journals and meetings that may overtake a fact in a context that was found."""
        kind, day = self.library.snapshot.kind, self.places.note_day
        updates = [on for note in found if kind(note.path) is Kind.CONTEXT and (on := day(note))]
        notes = (self.library.notes if among is None else among) if updates else ()
        dated = {n: on for n in notes if kind(n.path) in _RECORDS and (on := day(n))}
        later = [note for note in dated if dated[note] > min(updates)]
        return sorted(later, key=lambda n: (dated[n], n.path), reverse=True)[:_LATEST]

    def _with_feedback(
        self,
        weights: Mapping[str, float],
        scores: dict[Analysed, float],
        notes: Sequence[Sequence[Analysed]],
    ) -> dict[Analysed, float]:
        """Rare words that the best passages share are likely the notes' own words for the thing."""
        best = [one for one in sorted(scores, key=scores.__getitem__, reverse=True) if scores[one]]
        shared = Counter(term for one in best[:_FEEDBACK_PASSAGES] for term in one.terms)
        terms = [
            t for t, n in shared.most_common(200) if n > 1 and t not in weights and is_telling(t)
        ]
        if not terms:
            return scores
        frequencies = self.library.backend.frequencies([*weights, *terms])
        terms.sort(key=lambda term: -shared[term] * rarity(frequencies, term))
        wider = dict.fromkeys(terms[:_FEEDBACK_TERMS], _FEEDBACK) | dict(weights)
        return Keywords(wider, frequencies).scores(notes)

    def _fuse(
        self,
        matches: list[Match],
        cosines: dict[Analysed, float],
        near: dict[Analysed, float],
        covered: float,
    ) -> None:
        for match in matches:
            match.vector = cosines.get(match.one)
            match.fused = match.keyword
        if near and self.strategy.fusion == "rrf":
            rankings = ({m: m.keyword for m in matches}, {m: near[m.one] for m in matches})
            ranks = [
                {m: n for n, m in enumerate(sorted(r, key=r.__getitem__, reverse=True)) if r[m]}
                for r in rankings
            ]
            for match in matches:
                match.fused = sum(
                    1 / (_RRF_OFFSET + rank[match]) for rank in ranks if match in rank
                )
        elif near:
            share = _VECTOR_SHARE[0] * (1 - covered) + _VECTOR_SHARE[1] * covered
            for match in matches:
                match.fused = (1 - share) * match.keyword + share * near[match.one]
        top = max((match.fused for match in matches), default=0) or 1.0
        for match in matches:
            match.fused /= top
            # Ranks lie so close together that, as they are, none would ever seem weak.
            match.relevance = match.fused ** (2 if near and self.strategy.fusion == "rrf" else 1)
            match.relevance *= 1 if self.question.terms else _HINT  # only a day was asked for
        matches.sort(key=lambda m: (-m.fused, m.one.passage.note.path, m.one.passage.line))


def _rerank(matches: list[Match], scores: Mapping[Analysed, float]) -> None:
    """It only ever raises a passage, so those that it did not reach keep their order below."""
    for match in (match for match in matches if match.one in scores):
        match.rerank = scores[match.one]
        match.relevance += _RERANK_SHARE * match.rerank
    matches.sort(key=lambda match: -match.relevance)
