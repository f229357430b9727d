"""Find the dated history in a context, which belongs in the log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import takewhile

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.dates import WrittenDate
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import prefix_of
from contextos_vault.vault.facts import parse_key_value
from contextos_vault.vault.snapshot import Snapshot

STANDARD_SECTIONS = ("true_now", "key_facts", "open_questions", "related_domains")

_MAX_DATE_LENGTH = 60  # characters
_MAX_BODY_BLOCKS = 199  # that a dated line can lead into
_DECORATION = lazy_pattern(
    r"(?:[*_=(\s]|\[\[|\[(?=[0-9])|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff])*"
)
_SEPARATOR = lazy_pattern(r"(?:\]\]|[\])*_=])+\s*[:—–·|,-]?\s*|\s*[:—–·|,-]\s*|\s*$")
_ONGOING = lazy_pattern(
    r"[*_\s]*(?:onwards?\b|(?:to|[–—→-])\s*(?:present|now|today|ongoing)[*_]*\s*(?:[:,—–]|$))", re.I
)
_UNTIL = lazy_pattern(r"[*_\s]*(?:to|until|through|[–—→-])\s*", re.I)


@dataclass(frozen=True)
class DatedPassage:
    """Holds a section, bullet or paragraph that opens with a date."""

    day: date | None  # None when day and month cannot be told apart
    written: str  # the date as the note spells it
    lines: range
    text_column: int  # where the words begin on the first line
    heading: Section | None = None  # set if the passage is a whole section


class _HistoryReader:
    """Finds the dated passages of one note."""

    def __init__(self, snapshot: Snapshot, note: Note) -> None:
        self._note = note
        self._today = snapshot.today
        self._near = note.properties.date("updated") or snapshot.today
        self._dates = snapshot.settings.dates
        self._vocabulary = snapshot.settings.vocabulary
        leads = sorted(self._vocabulary.history_words, key=len, reverse=True)
        word = rf"(?:{'|'.join(map(re.escape, leads))})(?!\w)"
        self._heading_lead = re.compile(rf"(?:{word}[\s.,:(—–*_\[-]*){{1,3}}", re.I)
        # No colon here: "Session: 2026-03-04" is a fact.
        self._line_lead = re.compile(rf"(?:{word}[\s.,(—–*_\[-]*){{1,3}}", re.I)

    def passages(self) -> list[DatedPassage]:
        """Return the passages whose date is not in the future, in the note's order."""
        found: list[DatedPassage] = []
        blocks = self._note.top_blocks
        for index, block in enumerate(blocks):
            if found and block.start < found[-1].lines.stop:
                continue
            if block.kind == "heading":
                found += self._section_passages(block)
            elif block.kind == "item" and (passage := self._dated_line(block.start)):
                found.append(replace(passage, lines=block.lines))
            elif block.kind == "paragraph":
                following = blocks[index + 1 : index + 1 + _MAX_BODY_BLOCKS]
                found += self._paragraph_passages(block, following)
        return [passage for passage in found if not self._is_future(passage)]

    def _is_future(self, passage: DatedPassage) -> bool:
        """Return whether the date is after today, in whichever order it can be read."""
        if passage.day:
            return passage.day > self._today
        orders = (replace(self._dates, order=order) for order in ("dmy", "mdy"))
        readings = (reader.leading(passage.written, self._near) for reader in orders)
        return all(reading and reading.day and reading.day > self._today for reading in readings)

    def _section_passages(self, heading: Block) -> list[DatedPassage]:
        """Return the passages of a section whose heading opens with a date, or else none."""
        section = self._note.section_at(heading.start)
        opening = self._opening_date(heading.title, 0, self._heading_lead)
        if not section or not opening:
            return []
        written, _, _ = opening
        lines = range(section.start, self._end_of_section(section))
        passage = DatedPassage(written.day, written.text, lines, 0, section)
        if self._is_future(passage):
            return []  # a past date under a future heading is still judged on its own
        return self._split_tail(passage) if passage.day else [passage]

    def _end_of_section(self, section: Section) -> int:
        """Return where a dated section ends: before any standard section nested in it."""
        note = self._note
        for inner in note.sections:
            if section.start < inner.start < section.end:
                kind = self._vocabulary.kind_of(inner)
                if kind in STANDARD_SECTIONS and self._vocabulary.find(note, kind) is inner:
                    return note.content_end(section.start, inner.start)
        return note.content_end(section.start, section.end)

    def _split_tail(self, passage: DatedPassage) -> list[DatedPassage]:
        """Split off the paragraphs at a section's end that have dates of their own."""
        inside = [block for block in self._note.top_blocks if block.start in passage.lines]
        tail: list[DatedPassage] = []
        while len(inside) > 2 and inside[-1].kind == "paragraph" and inside[-2].kind != "heading":
            found = self._paragraph_passages(inside[-1], [])
            if not found or any(
                not p.day or p.day == passage.day or self._is_future(p) for p in found
            ):
                break
            tail = found + tail
            inside.pop()
        end = inside[-1].end if tail else passage.lines.stop
        return [replace(passage, lines=range(passage.lines.start, end)), *tail]

    def _paragraph_passages(self, block: Block, following: Sequence[Block]) -> list[DatedPassage]:
        """Return a passage for each dated line of a paragraph that opens with a date."""
        if not self._dated_line(block.start):
            return []
        openers = [passage for number in block.lines if (passage := self._dated_line(number))]
        ends = [*(passage.lines.start for passage in openers[1:]), block.end]
        section = self._note.section_at(block.start)
        if section and self._vocabulary.kind_of(section) in ("key_facts", "open_questions"):
            # In these sections, the next line is more likely a new fact than more history.
            ends = [
                self._first_fact_or_question(p.lines.stop, end)
                for p, end in zip(openers, ends, strict=True)
            ]
        else:
            ends[-1] = self._end_of_body(openers[-1], block, following)
        pairs = zip(openers, ends, strict=True)
        return [replace(passage, lines=range(passage.lines.start, end)) for passage, end in pairs]

    def _first_fact_or_question(self, start: int, end: int) -> int:
        """Return the first line from `start` that is a fact or a question, or else `end`."""
        for number in range(start, end):
            line = self._note.visible[number]
            if parse_key_value(line) or line.rstrip().endswith("?"):
                return number
        return end

    def _end_of_body(self, passage: DatedPassage, block: Block, following: Sequence[Block]) -> int:
        """Return where the passage of a paragraph's last dated line ends.

        It includes the list or block that follows directly, after a colon, or after a date that is
        alone on its line.
        """
        last = self._note.lines[block.end - 1].rstrip("*_ \t")
        is_date_alone = passage.lines.start == block.end - 1 and len(last) <= passage.text_column
        body = list(takewhile(self._is_undated, following))
        if not body or not (is_date_alone or last.endswith(":") or body[0].start == block.end):
            return block.end
        items = list(takewhile(lambda other: other.kind == "item", body))
        return (items or body[:1])[-1].end

    def _is_undated(self, block: Block) -> bool:
        """Return whether a block can be part of the dated passage above it."""
        return block.kind not in ("heading", "rule") and not self._dated_line(block.start)

    def _dated_line(self, number: int) -> DatedPassage | None:
        """Return a one-line passage if the line opens with a date and is not a task."""
        line = self._note.visible[number]
        prefix = prefix_of(line)
        opening = None if prefix["box"] else self._opening_date(line, prefix.end(), self._line_lead)
        if not opening:
            return None
        written, start, end = opening
        separator = _SEPARATOR.match(line, end)
        # "May 5 people came" and "Monday 2026-03-02 is a holiday" are sentences, not entries.
        has_lead = any(character.isalpha() for character in line[prefix.end() : start])
        if not separator and (has_lead or not written.has_year):
            return None
        column = separator.end() if separator else end
        return DatedPassage(written.day, written.text, range(number, number + 1), column)

    def _opening_date(
        self, text: str, start: int, lead: re.Pattern[str]
    ) -> tuple[WrittenDate, int, int] | None:
        """Return the date that opens `text` at `start`, with its start and end column.

        Decoration and the words that `lead` matches, such as "Update", may come before the date.
        """
        decoration = _DECORATION.match(text, start)
        start = decoration.end() if decoration else start
        if words_before := lead.match(text, start):
            start = words_before.end()
        written = self._dates.leading(text[start : start + _MAX_DATE_LENGTH], self._near)
        if not written:
            return None
        end = start + len(written.text)
        until = _UNTIL.match(text, end)
        last = until and self._dates.leading(
            text[until.end() : until.end() + _MAX_DATE_LENGTH], self._near
        )
        if _ONGOING.match(text, end) or (last and last.day and last.day > self._today):
            return None  # a period that is still running
        return written, start, end


def find_history(snapshot: Snapshot, note: Note) -> list[DatedPassage]:
    """Return the dated passages of a context, except those dated in the future."""
    return _HistoryReader(snapshot, note).passages()
