"""The notes that a query reads closely. Their passages are numbered through, by note and line."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain

from contextos_vault.search.index.indexed_note import Analysed, Analysis

# How often each passage of a section has a term, and whether the section's setting has it.
Held = tuple[dict[int, int], bool]


class Pile:
    def __init__(self, notes: Iterable[Analysis]) -> None:
        self.notes = sorted(notes, key=lambda one: one.note.path)
        self.firsts = [0, *accumulate(map(len, self.notes))]
        self.lengths = list(chain.from_iterable(note.record.lengths for note in self.notes))
        self._first_of = dict(zip(self.notes, self.firsts, strict=False))
        self._analysed: dict[int, Analysed] = {}
        self._holding: dict[str, dict[Analysis, dict[int, Held]]] = {}

    def __len__(self) -> int:
        return self.firsts[-1]

    def __getitem__(self, place: int) -> Analysed:
        if place not in self._analysed:
            index = bisect_right(self.firsts, place) - 1
            self._analysed[place] = Analysed(self.notes[index], place - self.firsts[index])
        return self._analysed[place]

    def places(self, note: Analysis, numbers: range) -> range:
        first = self._first_of[note]
        return range(first + numbers.start, first + numbers.stop)

    def sections(self) -> Iterator[range]:
        return (self.places(note, run) for note in self.notes for run in note.sections)

    def keys(self) -> list[str]:
        return [note.record.key(number) for note in self.notes for number in range(len(note))]

    def holding(self, term: str) -> dict[Analysis, dict[int, Held]]:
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


def _held(note: Analysis, first: int, term: str) -> dict[int, Held]:
    found: dict[int, Held] = {section: ({}, True) for section in note.set_in(term)}
    held: dict[int, int] = {}
    starts, section_end = note.record.starts, 0
    for number in note.passages_with(term):
        if number >= section_end:
            section = bisect_right(starts, number) - 1
            held, section_end = found.setdefault(section, ({}, False))[0], starts[section + 1]
        held[first + number] = held.get(first + number, 0) + 1
    return found
