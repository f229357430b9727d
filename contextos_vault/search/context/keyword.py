"""Keyword scores: BM25 of a passage, of the window around it, and of its whole section."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from contextos_vault.search.context.passage_set import PassageSet
from contextos_vault.search.index.backend import Frequencies
from contextos_vault.search.index.indexed_note import IndexedNote

K1 = 1.2
B = 0.6
_SETTING = 0.6  # what a word in a heading or the note's name counts, against one in the text
# What a word counts in the passages around, by distance. An answer follows its question.
_AROUND = ((0, 1.0), (2, 0.3), (1, 0.6), (-1, 0.35), (-2, 0.25))
_SHARES = 0.15, 0.65, 0.2  # of the passage, its window and its section
LONG = 200  # passages

Excerpts = dict[
    IndexedNote, dict[int, set[int]]
]  # of long notes: the places that count, by section


class Keywords:
    """Passages go by their places in the pile."""

    def __init__(self, pile: PassageSet, frequencies: Frequencies, excerpts: Excerpts) -> None:
        self._pile, self._excerpts = pile, excerpts
        self._mean = frequencies.mean_length or 1.0
        sections = sum(len(note.record.settings) for note in pile.notes)
        self._typical = sum(pile.lengths) / max(sections, 1) or 1.0
        self._own: defaultdict[int, float] = defaultdict(float)
        self._window: defaultdict[int, float] = defaultdict(float)
        self._section: defaultdict[tuple[IndexedNote, int], float] = defaultdict(float)
        self.literal: set[int] = set()  # those that have a term themselves

    def add(self, weights: Mapping[str, float], frequencies: Frequencies) -> None:
        """A heading starts a new subject, so no word counts across one."""
        for term in (term for term in weights if term in frequencies.holding):
            weight = weights[term] * term_idf(frequencies, term)
            for note, sections in self._pile.holding(term).items():
                excerpt = self._excerpts.get(note)
                for section, (held, is_set) in sections.items():
                    if excerpt is not None and section not in excerpt:
                        continue
                    setting = _SETTING * is_set
                    whole = sum(held.values()) + setting
                    drag = length_norm(note.section_lengths[section] / self._typical)
                    self._section[note, section] += weight * whole / (whole + drag)
                    run = self._read(note, section)
                    own = (
                        {place: held[place] for place in run if place in held} if excerpt else held
                    )
                    self._add_passages(weight, own, setting, run)

    def scores(self) -> dict[int, float]:
        """From 0 to 1. A passage that is not among them has 0."""
        tops = (max(of.values(), default=0) for of in (self._own, self._window, self._section))
        own, window, section = (w / (top or 1.0) for w, top in zip(_SHARES, tops, strict=True))
        mixed: dict[int, float] = {}
        for key, value in self._section.items():
            mixed |= dict.fromkeys(self._read(*key), section * value)
        for share, values in ((window, self._window), (own, self._own)):
            for place, value in values.items():
                mixed[place] += share * value
        top = max(mixed.values(), default=0) or 1.0
        return {place: value / top for place, value in mixed.items()}

    def _read(self, note: IndexedNote, section: int) -> Collection[int]:
        excerpt = self._excerpts.get(note)
        return excerpt[section] if excerpt else self._pile.places(note, note.sections[section])

    def _add_passages(
        self, weight: float, held: dict[int, int], setting: float, run: Collection[int]
    ) -> None:
        own, window, lengths = self._own, self._window, self._pile.lengths
        self.literal.update(held)
        near = dict.fromkeys(run, setting) if setting else {}
        fixed, pull = length_norm(0.0), K1 * B / self._mean
        for place in near or held:
            count = held.get(place, 0) + setting
            own[place] += weight * count / (count + fixed + pull * lengths[place])
        for place, times in held.items():
            for distance, share in _AROUND:
                if (other := place + distance) in run:
                    near[other] = near.get(other, 0.0) + share * times
        for place, count in near.items():
            window[place] += weight * count / (count + K1)


def excerpts_of(
    pile: PassageSet, terms: Sequence[str], frequencies: Frequencies, size: int
) -> Excerpts:
    """Long notes are read around the `size` best passages that they have between them.

    If fewer have a term, those whose heading or note has one make up the number.
    """
    found: Excerpts = {}
    long = [note for note in pile.notes if len(note) > LONG]
    scores = plain_scores(pile, terms, frequencies, long)
    best = sorted(heapq.nlargest(size, sorted(scores), key=scores.__getitem__))
    for note in long:
        span = pile.places(note, range(len(note)))
        sections = sorted({section for term in terms for section in note.set_in(term)})
        named = (place for number in sections for place in pile.places(note, note.sections[number]))
        first, excerpt = span.start, found.setdefault(note, {})
        for place in (*_among(best, span), *islice(named, size - len(best))):
            section = bisect_right(note.record.starts, place - first) - 1
            run = pile.places(note, note.sections[section])
            around = range(max(place - 2, run.start), min(place + 3, run.stop))
            excerpt.setdefault(section, set()).update(around)
    return found


def plain_scores(
    pile: PassageSet, terms: Sequence[str], frequencies: Frequencies, notes: Sequence[IndexedNote]
) -> dict[int, float]:
    """BM25 of each passage's own words."""
    scores: defaultdict[int, float] = defaultdict(float)
    fixed, pull = length_norm(0.0), K1 * B / (frequencies.mean_length or 1.0)
    for term in (term for term in terms if term in frequencies.holding):
        weight, holding, lengths = term_idf(frequencies, term), pile.holding(term), pile.lengths
        for held, _ in (one for note in notes for one in holding.get(note, {}).values()):
            for place, count in held.items():
                scores[place] += weight * count / (count + fixed + pull * lengths[place])
    return scores


def coverage(pile: PassageSet, terms: Sequence[str], frequencies: Frequencies) -> float:
    """The most of a query's words, by rarity, that one passage has. A paraphrase has few."""
    weights = {term: term_idf(frequencies, term) for term in terms}
    held: defaultdict[int, float] = defaultdict(float)
    for term, weight in weights.items():
        for place in pile.touched_by(term):
            held[place] += weight
    return max(held.values(), default=0.0) / (sum(weights.values()) or 1.0)


def term_idf(frequencies: Frequencies, term: str) -> float:
    """Return a term's inverse document frequency among the vault's passages."""
    return idf(frequencies.holding.get(term, 0), frequencies.passages)


def idf(holding: int, total: int) -> float:
    """Return BM25's inverse document frequency for a term that `holding` of `total` texts have."""
    return math.log(1 + (total - holding + 0.5) / (holding + 0.5))


def _among(places: list[int], span: range) -> list[int]:
    return places[bisect_left(places, span.start) : bisect_left(places, span.stop)]


def length_norm(size: float) -> float:
    """Return BM25's penalty for a text that is `size` times the mean length."""
    return K1 * (1 - B + B * size)
