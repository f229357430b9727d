"""A note as the ranking sees it: its record, and its passages as they are asked for."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import pairwise

from contextos_vault.index.passages import Passage, pieces_of
from contextos_vault.index.record import Record, prose_of
from contextos_vault.notes.blocks import Block, heading_title
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import fold

# A long note that a server is asked about again and again gets a table of its terms.
_SCANS_WORTH_A_TABLE, _SHORT = 40, 100_000


class Analysis:
    def __init__(self, note: Note, record: Record, never_store: Sequence[str]) -> None:
        self.note, self.record, self.never_store = note, record, never_store
        self._analysed: dict[int, Analysed] = {}
        self._scanned = 0  # characters

    def __len__(self) -> int:
        return len(self.record.pieces)

    def __getitem__(self, number: int) -> "Analysed":
        if number not in self._analysed:
            self._analysed[number] = Analysed(self, number)
        return self._analysed[number]

    def __iter__(self) -> Iterator["Analysed"]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def sections(self) -> list[range]:
        return [range(first, end) for first, end in pairwise(self.record.starts)]

    @cached_property
    def section_lengths(self) -> list[int]:
        return [sum(self.record.lengths[run.start : run.stop]) for run in self.sections]

    @cached_property
    def targets(self) -> dict[str, list[str]]:
        """Those of its links, by the name of the note that they ask for."""
        found: dict[str, list[str]] = {}
        for target in self.record.targets:
            found.setdefault(link_name(target), []).append(target)
        return found

    @cached_property
    def blocks(self) -> list[Block]:
        """The note is told them, and so need not be parsed."""
        lines = self.note.lines
        known = [
            Block(kind, start, end, 0, level, heading_title(lines[start:end]) if level else "")  # type: ignore[arg-type]
            for kind, start, end, level in self.record.blocks
        ]
        blocks: list[Block] = vars(self.note).setdefault("top_blocks", known)
        return blocks

    def passages_with(self, term: str) -> Sequence[int]:
        """In order, each as often as it has the term."""
        terms, offsets, wanted = self.record.terms, self.record.offsets, f" {term} "
        self._scanned += len(terms)
        if self._scanned > _SCANS_WORTH_A_TABLE * max(len(terms), _SHORT):
            return self._table.get(term, ())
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
    def _table(self) -> dict[str, list[int]]:
        table: dict[str, list[int]] = {}
        for number, (start, end) in enumerate(pairwise(self.record.offsets)):
            for term in self.record.terms[start:end].split():
                table.setdefault(term, []).append(number)
        return table

    @cached_property
    def _all_settings(self) -> str:
        return "".join(self.record.settings)


class Analysed:
    """One passage."""

    def __init__(self, analysis: Analysis, number: int) -> None:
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


def link_name(target: str) -> str:
    return fold(target.rpartition("/")[2]).removesuffix(".md")
