"""Follow the subjects of the best matches to later passages.

A reversal seldom repeats the question's words, but it shares a rare name or a figure with the
passage that it overturns, or is close to it in meaning. Such a pair of passages is a *link*.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.search.context.filters import PassageMetadata
from contextos_vault.search.context.passage_set import MatchSet, PassageMatch
from contextos_vault.search.context.semantic import SemanticScorer
from contextos_vault.search.index.indexed_note import IndexedNote, IndexedPassage
from contextos_vault.search.index.search_index import SearchIndex
from contextos_vault.search.index.terms import stop_words
from contextos_vault.vault.tokens import is_common_word

_HOP_WEIGHTS = (0.6, 0.4)  # what the strongest link of each hop adds, where the best match has 1
_SEEDS = 5  # passages that are followed in each hop
_SEED_POWER = 3  # so that a weak match leads almost nowhere
_EARLIER_FACTOR = 0.25  # for a link that leads back in time
_HEADER_FACTOR = 0.5  # for a term that only a title or a heading has
_COMMON_WORD_FACTOR = 0.4
_MEANING_WEIGHT = 0.5
# A link counts in full from the weight of this many terms that only its two passages have.
_FULL_LINK = 1.0
_STRONG_LINK = 0.5

_MAX_PASSAGES_WITH_TERM = 60  # a term that more passages have names no single subject
_MAX_TERMS = 12  # the rarest of each seed
_MAX_NOTES = 20  # that are read in each hop, beyond those that match the query
_MAX_FACTS = 8  # the best matches of the form `Key: value`, which are checked for later news

# One character, a year, or a short number, which is a part of a date or of a longer figure.
_NAMES_NOTHING = lazy_pattern(r".|(?:19|20)?[0-9]{2}")

_Place = tuple[IndexedNote, int]  # a note, and the number of a passage in it


@dataclass
class Subjects:
    """Holds what following the subjects of a query's matches found."""

    pairs: list[tuple[PassageMatch, PassageMatch]] = field(default_factory=list)  # strong links
    # For a fact, the later passage that is the likeliest to overturn it.
    later_news: dict[PassageMatch, PassageMatch] = field(default_factory=dict)

    def first_of_each(self, matches: Iterable[PassageMatch]) -> dict[PassageMatch, PassageMatch]:
        """Map each match onto the first one that strong links join it to, which may be itself."""
        linked: defaultdict[PassageMatch, list[PassageMatch]] = defaultdict(list)
        for one, other in self.pairs:
            linked[one].append(other)
            linked[other].append(one)
        firsts: dict[PassageMatch, PassageMatch] = {}
        for first in matches:
            waiting = [first]
            while waiting:
                match = waiting.pop()
                if match not in firsts:
                    firsts[match] = first
                    waiting += linked.get(match, ())
        return firsts


@dataclass
class SubjectFollower:
    """Adds to a query's matches the passages that its best ones are linked to."""

    index: SearchIndex
    metadata: PassageMetadata
    semantic: SemanticScorer
    matches: MatchSet
    among: Collection[str] | None  # the paths that may pass the filters, or None for all

    def follow(self) -> Subjects:
        """Raise the relevance of linked passages, and put them among the best matches."""
        subjects = Subjects()
        best = self.matches.best
        self._notes = dict.fromkeys(self.matches.passages.notes)
        seeds = {m: m.relevance**_SEED_POWER for m in best[:_SEEDS] if not m.indexed.is_turn}
        facts = list(filter(self._is_standing_fact, best[: _SEEDS * _MAX_FACTS]))[:_MAX_FACTS]
        followed: set[PassageMatch] = set()
        gains: defaultdict[PassageMatch, float] = defaultdict(float)
        for hop_weight in _HOP_WEIGHTS:
            reached: defaultdict[PassageMatch, float] = defaultdict(float)
            for seed, links in self._links_from([*seeds, *facts]).items():
                for match, strength in links.items():
                    reached[match] += seeds.get(seed, 0.0) * strength
                self._note_strong_links(subjects, seed, links)
            followed.update(seeds)
            top = max(max(reached.values(), default=0.0), 1.0)
            for match, strength in reached.items():
                gains[match] += hop_weight * strength / top
            unfollowed = [match for match in reached if reached[match] and match not in followed]
            chosen = heapq.nlargest(_SEEDS, unfollowed, key=reached.__getitem__)
            seeds = {
                match: (reached[match] / max(reached[chosen[0]], _STRONG_LINK)) ** 2
                for match in chosen
            }
            facts = []
        for match, gain in gains.items():
            match.relevance += gain
        linked = [match for match, gain in gains.items() if gain]
        ranked = sorted(dict.fromkeys([*best, *linked]), key=lambda match: -match.relevance)
        self.matches.best = ranked[: len(best) + _SEEDS * _MAX_TERMS]
        return subjects

    def _note_strong_links(
        self, subjects: Subjects, seed: PassageMatch, links: dict[PassageMatch, float]
    ) -> None:
        strong = [match for match, strength in links.items() if strength >= _STRONG_LINK]
        subjects.pairs += [(seed, match) for match in strong]
        later = [match for match in strong if self._event_day(match) > self._day(seed)]
        if later and self._is_standing_fact(seed):
            subjects.later_news[seed] = max(later, key=links.__getitem__)

    def _links_from(
        self, seeds: Iterable[PassageMatch]
    ) -> dict[PassageMatch, dict[PassageMatch, float]]:
        """Return the links of each seed, with their strength from 0 to 1."""
        terms = {seed: _terms_of(seed.indexed) for seed in seeds}
        if not terms:
            return {}
        weights, full_link = self._weigh({term for own in terms.values() for term in own})
        rarest = {
            seed: heapq.nlargest(_MAX_TERMS, sorted(weights.keys() & own), key=weights.__getitem__)
            for seed, own in terms.items()
        }
        wanted = sorted({term for own in rarest.values() for term in own})
        self._read_notes_with(wanted)
        places = self._places_of(wanted)
        links = {}
        for seed, own in rarest.items():
            sums: defaultdict[_Place, float] = defaultdict(float)
            for term in own:
                for place, factor in places[term].items():
                    sums[place] += terms[seed][term] * factor * weights[term] / full_link
            for position, closeness in self.semantic.closest_to(seed.indexed).items():
                other = self.matches.passages[position]
                sums[other.indexed_note, other.number] += _MEANING_WEIGHT * closeness
            links[seed] = self._to_links(seed, sums)
        return links

    def _weigh(self, terms: set[str]) -> tuple[dict[str, float], float]:
        """Return the weight of each term that can link passages, and that of a full link."""
        frequencies = self.index.frequencies(sorted(terms))

        def weight(count: int) -> float:
            return math.log(1 + frequencies.passages / (count + 0.5)) / math.sqrt(count - 1)

        weights = {
            term: weight(count) * (_COMMON_WORD_FACTOR if is_common_word(term) else 1)
            for term, count in frequencies.passages_with.items()
            if 1 < count <= _MAX_PASSAGES_WITH_TERM
        }
        return weights, _FULL_LINK * weight(2) or 1.0

    def _read_notes_with(self, terms: list[str]) -> None:
        """Read the further notes in which the terms are densest."""
        known = {indexed.note.path for indexed in self._notes}
        if terms and len(known) < len(self.index.paths) + bool(self.index.turns):
            paths = self.index.by_keyword(terms, len(known) + _MAX_NOTES, self.among)
            new = [path for path in paths if path not in known][:_MAX_NOTES]
            self._notes |= dict.fromkeys(self.index.load_notes(new))

    def _places_of(self, terms: list[str]) -> dict[str, dict[_Place, float]]:
        """Return the passages that have each term, with how much it counts there."""
        by_term: dict[str, dict[_Place, float]] = {term: {} for term in terms}
        for note in self._notes:
            # Looking for every term in every note would take a fifth of a warm `context`.
            for term in note.distinct_terms.intersection(terms):
                places = by_term[term]
                for section in note.sections_with_header_term(term):
                    places |= {(note, number): _HEADER_FACTOR for number in note.sections[section]}
                places |= {(note, number): 1.0 for number in note.occurrences(term)}
        return by_term

    def _to_links(self, seed: PassageMatch, sums: dict[_Place, float]) -> dict[PassageMatch, float]:
        """Turn summed weights into strengths, for the passages that pass the filters."""
        links = {}
        seed_day = self._day(seed)
        for place in heapq.nlargest(_SEEDS * _MAX_TERMS, sums, key=sums.__getitem__):
            match = self.matches.of_passage(*place)
            if match and match is not seed:
                is_earlier = self._event_day(match) < seed_day
                links[match] = sums[place] * (_EARLIER_FACTOR if is_earlier else 1)
        top = max(max(links.values(), default=0.0), 1.0)
        return {match: strength / top for match, strength in links.items()}

    def _is_standing_fact(self, match: PassageMatch) -> bool:
        """Return whether a match is a `Key: value` that is meant to hold until further notice."""
        return match.indexed.is_fact and not self.metadata.event_day(match.indexed)

    def _day(self, match: PassageMatch) -> date:
        return self.metadata.day(match.indexed) or date.min

    def _event_day(self, match: PassageMatch) -> date:
        """Return the day that a passage tells of. A note's last update does not make it news."""
        return self.metadata.event_day(match.indexed) or date.min


def _terms_of(indexed: IndexedPassage) -> dict[str, float]:
    """Return the terms by which a passage may be linked, each with how much it counts there."""
    terms = dict.fromkeys(sorted(indexed.header_terms), _HEADER_FACTOR)
    terms |= dict.fromkeys(indexed.terms, 1.0)
    ignored = stop_words()
    return {
        term: factor
        for term, factor in terms.items()
        if term not in ignored and not _NAMES_NOTHING.fullmatch(term)
    }
