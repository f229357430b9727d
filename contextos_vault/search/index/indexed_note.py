"""Join a note to its index record, so that its passages can be scored without parsing it."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import pairwise

from contextos_vault.markdown.blocks import Block
from contextos_vault.search.index.passages import Passage, split_block
from contextos_vault.search.index.record import IndexRecord, build_record, embedding_text
from contextos_vault.vault.privacy import PublicNote

_MIN_TURNS = 4


class IndexedNote:
    """Holds a note and its `IndexRecord`. Iterating over it yields its passages."""

    def __init__(self, note: PublicNote, never_store: Sequence[str]) -> None:
        self.note = note
        self.never_store = never_store

    @cached_property
    def record(self) -> IndexRecord:
        """Compute the note's record, unless the index has already supplied it."""
        return build_record(self.note, self.never_store)

    @property
    def has_record(self) -> bool:
        """Return whether the record is loaded, without computing it."""
        return "record" in vars(self)

    def __len__(self) -> int:
        return len(self.record.pieces)

    def __iter__(self) -> Iterator["IndexedPassage"]:
        return (IndexedPassage(self, number) for number in range(len(self)))

    @cached_property
    def sections(self) -> list[range]:
        """Return the passage numbers of each section."""
        return [range(first, end) for first, end in pairwise(self.record.section_starts)]

    @cached_property
    def section_lengths(self) -> list[int]:
        """Return the number of terms in each section."""
        return [sum(self.record.lengths[section.start : section.stop]) for section in self.sections]

    @cached_property
    def dialogues(self) -> set[int]:
        """Return the sections that are a conversation: quotations, or labels that take turns."""
        record = self.record
        found = set()
        for number, section in enumerate(self.sections):
            if len(section) < _MIN_TURNS:
                continue
            labels = [record.labels[n] for n in section if n in record.labels]
            quotes = sum(record.blocks[record.pieces[n][0]][0] == "quote" for n in section)
            has_speakers = 2 * len(labels) > len(section) >= 2 * len(set(labels))
            if has_speakers or 2 * quotes > len(section):
                found.add(number)
        return found

    @cached_property
    def blocks(self) -> Sequence[Block]:
        """Return the note's top blocks as the index has them, so that it is not parsed."""
        return self.note.restore_top_blocks(self.record.blocks)

    def occurrences(self, term: str) -> Sequence[int]:
        """Return the number of the passage at each occurrence of the term, in order."""
        terms, offsets = self.record.terms, self.record.offsets
        needle = f" {term} "
        numbers = []
        offset = terms.find(needle)
        while offset >= 0:
            numbers.append(bisect_right(offsets, offset) - 1)
            offset = terms.find(needle, offset + 1)
        return numbers

    def sections_with_header_term(self, term: str) -> list[int]:
        """Return the numbers of the sections that have the term among their header terms."""
        needle = f" {term} "
        if needle not in self._all_header_terms:
            return []
        return [number for number, terms in enumerate(self.record.header_terms) if needle in terms]

    @cached_property
    def distinct_terms(self) -> frozenset[str]:
        """Return the terms of the note's text, and its header terms."""
        return frozenset(f"{self.record.terms}{self._all_header_terms}".split())

    @cached_property
    def _all_header_terms(self) -> str:
        return "".join(self.record.header_terms)


class IndexedPassage:
    """Gives what the index record knows of one passage, and its text only on demand."""

    def __init__(self, indexed_note: IndexedNote, number: int) -> None:
        self.indexed_note = indexed_note
        self.number = number
        self.note = indexed_note.note
        self.section = bisect_right(indexed_note.record.section_starts, number) - 1
        self.label = frozenset(indexed_note.record.labels.get(number, "").split())

    @cached_property
    def passage(self) -> Passage:
        """Return the passage itself, which has the text."""
        block, piece = self.indexed_note.record.pieces[self.number]
        return split_block(self.note, self.indexed_note.blocks[block])[piece]

    @property
    def terms(self) -> list[str]:
        """Return the terms of the passage's own text, in order."""
        return self.indexed_note.record.passage_terms(self.number).split()

    @property
    def header_terms(self) -> frozenset[str]:
        """Return the terms of the headings above it, and of its note's name and properties."""
        return frozenset(self.indexed_note.record.header_terms[self.section].split())

    @property
    def is_turn(self) -> bool:
        """Return whether it is one turn of a conversation."""
        return self.section in self.indexed_note.dialogues

    @property
    def is_fact(self) -> bool:
        """Return whether it has the form `Key: value`."""
        return bool(self.label) and not self.is_turn

    @property
    def heading_day(self) -> date | None:
        """Return the date of the nearest dated heading above it."""
        ordinal = self.indexed_note.record.heading_days[self.section]
        return date.fromordinal(ordinal) if ordinal else None

    @property
    def key(self) -> str:
        """Return the key under which its vector is stored."""
        return self.indexed_note.record.passage_key(self.number)

    @property
    def embedding_text(self) -> str:
        """Return the redacted text that an embedding model or a reranker is given."""
        return embedding_text(self.passage, self.indexed_note.never_store)
