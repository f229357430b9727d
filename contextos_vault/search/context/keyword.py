"""Score passages by keyword: BM25 of the passage, of the window around it, and of its section."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from contextos_vault.search.context.aliases import Alternatives
from contextos_vault.search.context.passage_set import PassageSet
from contextos_vault.search.index.backend import Frequencies
from contextos_vault.search.index.indexed_note import IndexedNote

K1 = 1.2  # BM25: how slowly further occurrences of a term stop adding to the score
B = 0.6  # BM25: how much a long text is penalised

# For each long note: the only positions that are scored, by section.
Excerpts = dict[IndexedNote, dict[int, set[int]]]

_HEADER_TERM_COUNT = 0.6  # what a header term counts, where an occurrence in the text counts 1
# What an occurrence counts for a nearby passage, by that passage's offset. Later passages get more,
# because an answer follows its question.
_WINDOW = ((0, 1.0), (2, 0.3), (1, 0.6), (-1, 0.35), (-2, 0.25))
# Outside a conversation, the next paragraph is often about something else.
_PROSE_WINDOW = _WINDOW[:1]
_PASSAGE_WEIGHT = 0.15
_WINDOW_WEIGHT = 0.65
_SECTION_WEIGHT = 0.2
_LONG_NOTE = 200  # passages


class KeywordScorer:
    """Adds up the keyword scores of a `PassageSet`, by position, as terms are added.

    A heading starts a new subject, so no term counts across one.
    """

    def __init__(self, passages: PassageSet, frequencies: Frequencies, excerpts: Excerpts) -> None:
        self._passages = passages
        self._excerpts = excerpts
        self._mean_passage_length = frequencies.mean_length or 1.0
        section_count = sum(len(note.record.header_terms) for note in passages.notes)
        self._mean_section_length = sum(passages.lengths) / max(section_count, 1) or 1.0
        self._passage_scores: defaultdict[int, float] = defaultdict(float)
        self._window_scores: defaultdict[int, float] = defaultdict(float)
        self._section_scores: defaultdict[tuple[IndexedNote, int], float] = defaultdict(float)
        self.literal: set[int] = set()  # the passages whose own text has one of the terms

    def add_terms(self, weights: Mapping[str, float], frequencies: Frequencies) -> None:
        """Add the score of each term, multiplied by its weight."""
        for term, weight in weights.items():
            if term in frequencies.passages_with:
                self._add_term(term, weight * term_idf(frequencies, term))

    def scores(self) -> dict[int, float]:
        """Return each passage's score, from 0 to 1. A position that is absent scores 0."""
        combined: dict[int, float] = {}
        scale = _SECTION_WEIGHT / _top_score(self._section_scores.values())
        for (note, section), score in self._section_scores.items():
            combined |= dict.fromkeys(self._scored_positions(note, section), scale * score)
        for weight, scores in (
            (_WINDOW_WEIGHT, self._window_scores),
            (_PASSAGE_WEIGHT, self._passage_scores),
        ):
            scale = weight / _top_score(scores.values())
            for position, score in scores.items():
                combined[position] += scale * score
        top = _top_score(combined.values())
        return {position: score / top for position, score in combined.items()}

    def _add_term(self, term: str, weight: float) -> None:
        for note, sections in self._passages.postings(term).items():
            excerpt = self._excerpts.get(note)
            for section, (counts, is_in_header) in sections.items():
                if excerpt is not None and section not in excerpt:
                    continue
                header_count = _HEADER_TERM_COUNT if is_in_header else 0.0
                total = sum(counts.values()) + header_count
                norm = length_norm(note.section_lengths[section] / self._mean_section_length)
                self._section_scores[note, section] += weight * total / (total + norm)
                positions = self._scored_positions(note, section)
                if excerpt:
                    counts = {at: counts[at] for at in positions if at in counts}
                window = _WINDOW if section in note.dialogues else _PROSE_WINDOW
                self._score_passages(weight, counts, header_count, positions, window)

    def _scored_positions(self, note: IndexedNote, section: int) -> Collection[int]:
        """Return a section's positions, or in a long note only those of its excerpt."""
        excerpt = self._excerpts.get(note)
        return excerpt[section] if excerpt else self._passages.section_positions(note, section)

    def _score_passages(
        self,
        weight: float,
        counts: dict[int, int],
        header_count: float,
        positions: Collection[int],
        window: Sequence[tuple[int, float]],
    ) -> None:
        """Add one term's passage and window scores within one section."""
        passage_scores, window_scores = self._passage_scores, self._window_scores
        lengths = self._passages.lengths
        self.literal.update(counts)
        # A header term counts for every passage of the section.
        window_counts = dict.fromkeys(positions, header_count) if header_count else {}
        base_norm, norm_per_term = _linear_length_norm(self._mean_passage_length)
        for position in window_counts or counts:
            count = counts.get(position, 0) + header_count
            denominator = count + base_norm + norm_per_term * lengths[position]
            passage_scores[position] += weight * count / denominator
        for position, occurrences in counts.items():
            for offset, share in window:
                nearby = position + offset
                if nearby in positions:
                    window_counts[nearby] = window_counts.get(nearby, 0.0) + share * occurrences
        for position, count in window_counts.items():
            window_scores[position] += weight * count / (count + K1)


def select_excerpts(
    passages: PassageSet, terms: Sequence[str], frequencies: Frequencies, size: int
) -> Excerpts:
    """Choose the parts of long notes to score: the windows around their best `size` passages.

    If fewer passages have a term in their text, those that have it as a header term are added.
    """
    long_notes = [note for note in passages.notes if len(note) > _LONG_NOTE]
    scores = bm25_scores(passages, terms, frequencies, long_notes)
    best = sorted(heapq.nlargest(size, sorted(scores), key=scores.__getitem__))
    excerpts: Excerpts = {}
    for note in long_notes:
        span = passages.positions(note, range(len(note)))
        by_text = best[bisect_left(best, span.start) : bisect_left(best, span.stop)]
        sections = {section for term in terms for section in note.sections_with_header_term(term)}
        by_header = (
            position
            for section in sorted(sections)
            for position in passages.section_positions(note, section)
        )
        excerpts[note] = {}
        for position in (*by_text, *islice(by_header, size - len(best))):
            section = bisect_right(note.record.section_starts, position - span.start) - 1
            bounds = passages.section_positions(note, section)
            window = range(max(position - 2, bounds.start), min(position + 3, bounds.stop))
            excerpts[note].setdefault(section, set()).update(window)
    return excerpts


def bm25_scores(
    passages: PassageSet,
    terms: Sequence[str],
    frequencies: Frequencies,
    notes: Sequence[IndexedNote],
) -> dict[int, float]:
    """Return plain BM25 of each passage of these notes, from its own text alone, by position."""
    scores: defaultdict[int, float] = defaultdict(float)
    lengths = passages.lengths
    base_norm, norm_per_term = _linear_length_norm(frequencies.mean_length or 1.0)
    for term in terms:
        if term not in frequencies.passages_with:
            continue
        weight = term_idf(frequencies, term)
        postings = passages.postings(term)
        for note in notes:
            for counts, _ in postings.get(note, {}).values():
                for position, count in counts.items():
                    denominator = count + base_norm + norm_per_term * lengths[position]
                    scores[position] += weight * count / denominator
    return scores


def query_coverage(
    passages: PassageSet, terms: Sequence[str], alternatives: Alternatives, frequencies: Frequencies
) -> dict[int, float]:
    """Return the share of the terms, weighted by IDF, that each passage has, by position.

    An alternative counts for the terms that it stands for. The share is low when the query
    paraphrases the notes, or when they have no answer.
    """
    weights = {term: term_idf(frequencies, term) for term in terms}
    covered: defaultdict[int, float] = defaultdict(float)
    for term, weight in weights.items():
        forms = [term, *(other for other, own in alternatives.items() if term in own)]
        for position in {at for form in forms for at in passages.positions_with_term(form)}:
            covered[position] += weight
    total = sum(weights.values()) or 1.0
    return {position: weight / total for position, weight in covered.items()}


def term_idf(frequencies: Frequencies, term: str) -> float:
    """Return a term's inverse document frequency among the vault's passages."""
    return idf(frequencies.passages_with.get(term, 0), frequencies.passages)


def idf(count: int, total: int) -> float:
    """Return BM25's inverse document frequency for a term that `count` of `total` texts have."""
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


def length_norm(size: float) -> float:
    """Return BM25's penalty for a text that is `size` times the mean length."""
    return K1 * (1 - B + B * size)


def _linear_length_norm(mean_length: float) -> tuple[float, float]:
    """Return `length_norm` as a constant and a cost per term, to save a call in inner loops."""
    return length_norm(0.0), K1 * B / mean_length


def _top_score(scores: Collection[float]) -> float:
    """Return the highest score, or 1 if none is above 0, so that it can be divided by."""
    return max(scores, default=0) or 1.0
