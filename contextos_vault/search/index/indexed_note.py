"""A note as the ranking sees it: its record, and its passages as they are asked for."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import pairwise

from contextos_vault.markdown.blocks import Block
from contextos_vault.search.index.passages import Passage, pieces_of
from contextos_vault.search.index.record import IndexRecord, prose_of, record_of
from contextos_vault.vault.privacy import PublicNote


class IndexedNote:
    def __init__(self, note: PublicNote, never_store: Sequence[str]) -> None:
        self.note, self.never_store = note, never_store

    @cached_property
    def record(self) -> IndexRecord:
        """Compute the note's record, unless the index has already supplied it."""
        return record_of(self.note, self.never_store)

    @property
    def has_record(self) -> bool:
        return "record" in vars(self)

    def __len__(self) -> int:
        return len(self.record.pieces)

    def __iter__(self) -> Iterator["IndexedPassage"]:
        return (IndexedPassage(self, number) for number in range(len(self)))

    @cached_property
    def sections(self) -> list[range]:
        return [range(first, end) for first, end in pairwise(self.record.starts)]

    @cached_property
    def section_lengths(self) -> list[int]:
        return [sum(self.record.lengths[run.start : run.stop]) for run in self.sections]

    @cached_property
    def blocks(self) -> Sequence[Block]:
        """Return the note's top blocks as the index has them, so that it is not parsed."""
        return self.note.restore_top_blocks(self.record.blocks)

    def passages_with(self, term: str) -> Sequence[int]:
        """In order, each as often as it has the term."""
        terms, offsets, wanted = self.record.terms, self.record.offsets, f" {term} "
        found, at = [], terms.find(wanted)
        while at >= 0:
            found.append(bisect_right(offsets, at) - 1)
            at = terms.find(wanted, at + 1)
        return found

    def set_in(self, term: str) -> list[int]:
        """The sections whose setting has it."""
        wanted = f" {term} "
        if wanted not in self._all_settings:
            return []
        return [number for number, terms in enumerate(self.record.settings) if wanted in terms]

    @cached_property
    def _all_settings(self) -> str:
        return "".join(self.record.settings)


class IndexedPassage:
    """One passage."""

    def __init__(self, analysis: IndexedNote, number: int) -> None:
        self.analysis, self.number = analysis, number
        self.note = analysis.note
        self.section = bisect_right(analysis.record.starts, number) - 1
        self.label = frozenset(analysis.record.labels.get(number, "").split())

    @cached_property
    def passage(self) -> Passage:
        block, piece = self.analysis.record.pieces[self.number]
        pieces = pieces_of(self.note, self.analysis.blocks[block])
        return pieces[piece]

    @property
    def words(self) -> list[str]:
        record = self.analysis.record
        return record.terms[record.offsets[self.number] : record.offsets[self.number + 1]].split()

    @property
    def setting(self) -> frozenset[str]:
        return frozenset(self.analysis.record.settings[self.section].split())

    @property
    def heading_day(self) -> date | None:
        ordinal = self.analysis.record.days[self.section]
        return date.fromordinal(ordinal) if ordinal else None

    @property
    def key(self) -> str:
        return self.analysis.record.key(self.number)

    @property
    def prose(self) -> str:
        return prose_of(self.passage, self.analysis.never_store)
