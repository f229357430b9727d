"""The notes that a query reads closely. Their passages are numbered through, by note and line."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice

from contextos_vault.search.index.indexed_note import IndexedNote, IndexedPassage

# How often each passage of a section has a term, and whether the section's setting has it.
Held = tuple[dict[int, int], bool]


class PassageSet:
    def __init__(self, notes: Iterable[IndexedNote]) -> None:
        self.notes = sorted(notes, key=lambda one: one.note.path)
        self.firsts = [0, *accumulate(map(len, self.notes))]
        self.lengths = list(chain.from_iterable(note.record.lengths for note in self.notes))
        self._first_of = dict(zip(self.notes, self.firsts, strict=False))
        self._analysed: dict[int, IndexedPassage] = {}
        self._holding: dict[str, dict[IndexedNote, dict[int, Held]]] = {}

    def __len__(self) -> int:
        return self.firsts[-1]

    def __getitem__(self, place: int) -> IndexedPassage:
        if place not in self._analysed:
            index = bisect_right(self.firsts, place) - 1
            self._analysed[place] = IndexedPassage(self.notes[index], place - self.firsts[index])
        return self._analysed[place]

    def places(self, note: IndexedNote, numbers: range) -> range:
        first = self._first_of[note]
        return range(first + numbers.start, first + numbers.stop)

    def sections(self) -> Iterator[range]:
        return (self.places(note, run) for note in self.notes for run in note.sections)

    def keys(self) -> list[str]:
        return [note.record.key(number) for note in self.notes for number in range(len(note))]

    def holding(self, term: str) -> dict[IndexedNote, dict[int, Held]]:
        """For each note that has it, the sections that do."""
        if term not in self._holding:
            found = ((note, _held(note, first, term)) for note, first in self._first_of.items())
            self._holding[term] = {note: sections for note, sections in found if sections}
        return self._holding[term]

    def touched_by(self, term: str) -> Iterator[int]:
        """Those that have it, or stand in a setting that has."""
        for note, sections in self.holding(term).items():
            for section, (held, is_set) in sections.items():
                yield from self.places(note, note.sections[section]) if is_set else held

    def labelled(self, label: frozenset[str]) -> Iterator[int]:
        wanted = " ".join(sorted(label))
        for note, first in self._first_of.items():
            yield from (first + n for n, terms in note.record.labels.items() if terms == wanted)


def _held(note: IndexedNote, first: int, term: str) -> dict[int, Held]:
    found: dict[int, Held] = {section: ({}, True) for section in note.set_in(term)}
    held: dict[int, int] = {}
    starts, section_end = note.record.starts, 0
    for number in note.passages_with(term):
        if number >= section_end:
            section = bisect_right(starts, number) - 1
            held, section_end = found.setdefault(section, ({}, False))[0], starts[section + 1]
        held[first + number] = held.get(first + number, 0) + 1
    return found


@dataclass(eq=False, slots=True)
class Match:
    one: IndexedPassage
    keyword: float
    is_literal: bool  # it has a word of the query itself
    vector: float | None
    fused: float
    relevance: float
    rerank: float | None = None


@dataclass
class Matches:
    pile: PassageSet
    keyword: Mapping[int, float]
    literal: Collection[int]
    cosines: Mapping[int, float]
    fused: Mapping[int, float]
    relevance: Callable[[float], float]  # from the fused score
    passes: Callable[[IndexedPassage], bool] | None  # the filters
    best: list[Match] = field(default_factory=list)  # from 1 down
    _made: dict[int, Match] = field(default_factory=dict)
    _top: float = 1.0

    def choose(self, count: int) -> None:
        ranked = sorted(sorted(self.fused), key=self.fused.__getitem__, reverse=True)
        places = list(islice(self._passing(ranked), count))
        self._top = (self.fused[places[0]] if places else 0) or 1.0
        self.best = list(map(self._match, places))

    def at(self, places: Iterable[int]) -> list[Match]:
        """Those that the filters leave, however they scored."""
        return list(map(self._match, self._passing(places)))

    def _passing(self, places: Iterable[int]) -> Iterable[int]:
        passes = self.passes
        return (place for place in places if passes(self.pile[place])) if passes else places

    def _match(self, place: int) -> Match:
        if place not in self._made:
            fused = self.fused.get(place, 0.0) / self._top
            self._made[place] = Match(
                self.pile[place],
                self.keyword.get(place, 0.0),
                place in self.literal,
                self.cosines.get(place),
                fused,
                self.relevance(fused),
            )
        return self._made[place]
