"""Number the passages of the notes that a query reads, and hold their retrieval scores.

A passage's *position* is its number in a `PassageSet`. Scores are kept by position, so that no
object need be made for the many passages that do not make the cut.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice

from contextos_vault.search.index.indexed_note import IndexedNote, IndexedPassage
from contextos_vault.search.index.passages import Passage

# Where one section has a term: its count by passage position, and whether it is a header term.
SectionPosting = tuple[dict[int, int], bool]


class PassageSet:
    """Holds the passages of some notes, numbered from 0 in order of path and then of line."""

    def __init__(self, notes: Iterable[IndexedNote]) -> None:
        self.notes = sorted(notes, key=lambda indexed: indexed.note.path)
        # The number of terms in each passage, by position.
        self.lengths = list(chain.from_iterable(note.record.lengths for note in self.notes))
        self._note_starts = [0, *accumulate(map(len, self.notes))]
        self._start_of = dict(zip(self.notes, self._note_starts, strict=False))
        self._passages: dict[int, IndexedPassage] = {}
        self._postings: dict[str, dict[IndexedNote, dict[int, SectionPosting]]] = {}

    def __len__(self) -> int:
        return self._note_starts[-1]

    def __getitem__(self, position: int) -> IndexedPassage:
        if position not in self._passages:
            index = bisect_right(self._note_starts, position) - 1
            number = position - self._note_starts[index]
            self._passages[position] = IndexedPassage(self.notes[index], number)
        return self._passages[position]

    def positions(self, note: IndexedNote, numbers: range) -> range:
        """Convert a range of passage numbers within one note to positions."""
        start = self._start_of[note]
        return range(start + numbers.start, start + numbers.stop)

    def position_of(self, note: IndexedNote, number: int) -> int | None:
        """Return the position of a note's passage, or None if the note is not in the set."""
        return self._start_of[note] + number if note in self._start_of else None

    def section_positions(self, note: IndexedNote, section: int) -> range:
        """Return the positions of the passages in one section of a note."""
        return self.positions(note, note.sections[section])

    def sections(self) -> Iterator[range]:
        """Yield the positions of each section of each note."""
        return (self.positions(note, numbers) for note in self.notes for numbers in note.sections)

    def keys(self) -> list[str]:
        """Return the passage key at each position."""
        return [note.record.passage_key(n) for note in self.notes for n in range(len(note))]

    def postings(self, term: str) -> dict[IndexedNote, dict[int, SectionPosting]]:
        """Return where a term occurs, by note and then by section number."""
        if term not in self._postings:
            by_note = {}
            for note, start in self._start_of.items():
                if sections := _section_postings(note, start, term):
                    by_note[note] = sections
            self._postings[term] = by_note
        return self._postings[term]

    def positions_with_term(self, term: str) -> Iterator[int]:
        """Yield the position of each passage that has the term in its text or its header terms."""
        for note, sections in self.postings(term).items():
            for section, (counts, is_in_header) in sections.items():
                if is_in_header:
                    yield from self.section_positions(note, section)
                else:
                    yield from counts

    def positions_with_label(self, label: frozenset[str]) -> Iterator[int]:
        """Yield the position of each passage whose label, as in "Price:", has these terms."""
        label_terms = " ".join(sorted(label))
        for note, start in self._start_of.items():
            for number, terms in note.record.labels.items():
                if terms == label_terms:
                    yield start + number


@dataclass(eq=False, slots=True)
class PassageMatch:
    """Holds how well one passage matches the query, at each stage of retrieval."""

    indexed: IndexedPassage
    keyword: float  # from 0 to 1
    is_literal: bool  # its own text has a term of the query
    vector: float | None  # the cosine, if both it and the query have a vector
    fused: float  # both together, as a share of the best match's
    relevance: float  # what the ranker starts from: the fused score, raised by links and a reranker
    rerank: float | None = None

    @property
    def passage(self) -> Passage:
        return self.indexed.passage


@dataclass
class MatchSet:
    """Holds the scores of a `PassageSet` by position, and makes matches from them on demand."""

    passages: PassageSet
    keyword: Mapping[int, float]
    literal: Collection[int]
    cosines: Mapping[int, float]
    fused: Mapping[int, float]
    to_relevance: Callable[[float], float]  # is given the fused score
    passes_filters: Callable[[IndexedPassage], bool] | None
    best: list[PassageMatch] = field(default_factory=list)  # best first
    _matches: dict[int, PassageMatch] = field(default_factory=dict)
    _outside: dict[tuple[IndexedNote, int], PassageMatch] = field(default_factory=dict)
    _top_fused: float = 1.0

    def select_best(self, count: int) -> None:
        """Set `best` to the top `count` matches that pass the filters."""
        positions = list(islice(self._filtered(best_first(self.fused)), count))
        if positions:
            self._top_fused = self.fused[positions[0]] or 1.0
        self.best = list(map(self._match_at, positions))

    def at(self, positions: Iterable[int]) -> list[PassageMatch]:
        """Return a match for each position that passes the filters, whatever its score."""
        return list(map(self._match_at, self._filtered(positions)))

    def of_passage(self, note: IndexedNote, number: int) -> PassageMatch | None:
        """Return the match for a passage of any note, or None if it does not pass the filters."""
        position = self.passages.position_of(note, number)
        if position is not None:
            match = self._match_at(position)
        elif (note, number) in self._outside:
            match = self._outside[note, number]
        else:
            match = PassageMatch(IndexedPassage(note, number), 0.0, False, None, 0.0, 0.0)
            self._outside[note, number] = match
        return match if not self.passes_filters or self.passes_filters(match.indexed) else None

    def _filtered(self, positions: Iterable[int]) -> Iterable[int]:
        passes = self.passes_filters
        if passes is None:
            return positions
        return (position for position in positions if passes(self.passages[position]))

    def _match_at(self, position: int) -> PassageMatch:
        if position not in self._matches:
            fused = self.fused.get(position, 0.0) / self._top_fused
            self._matches[position] = PassageMatch(
                indexed=self.passages[position],
                keyword=self.keyword.get(position, 0.0),
                is_literal=position in self.literal,
                vector=self.cosines.get(position),
                fused=fused,
                relevance=self.to_relevance(fused),
            )
        return self._matches[position]


def best_first(scores: Mapping[int, float]) -> list[int]:
    """Return the positions from the highest score down. Of equal scores, the earlier is first."""
    return sorted(sorted(scores), key=scores.__getitem__, reverse=True)


def _section_postings(note: IndexedNote, start: int, term: str) -> dict[int, SectionPosting]:
    """Return where a term occurs in a note whose first passage is at position `start`."""
    postings: dict[int, SectionPosting] = {
        section: ({}, True) for section in note.sections_with_header_term(term)
    }
    section_starts = note.record.section_starts
    counts: dict[int, int] = {}
    section_end = 0
    for number in note.occurrences(term):
        if number >= section_end:
            section = bisect_right(section_starts, number) - 1
            section_end = section_starts[section + 1]
            counts, _ = postings.setdefault(section, ({}, False))
        counts[start + number] = counts.get(start + number, 0) + 1
    return postings
