"""Finding dated history in a context."""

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
from contextos_vault.vault.facts import key_value
from contextos_vault.vault.snapshot import Snapshot

STANDING_SECTIONS = ("true_now", "key_facts", "open_questions", "related_domains")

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
    """A section, bullet or paragraph that opens with a date."""

    day: date | None  # None when day and month cannot be told apart
    written: str
    lines: range
    text_column: int  # where the words begin on the first line
    heading: Section | None = None


class HistoryReader:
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

    def pieces(self) -> list[DatedPassage]:
        """History, and pieces that may be history, in the order in which they stand."""
        found: list[DatedPassage] = []
        blocks = self._note.top_blocks
        for index, block in enumerate(blocks):
            if found and block.start < found[-1].lines.stop:
                continue
            if block.kind == "heading":
                found += self._section(block)
            elif block.kind == "item" and (piece := self._line(block.start)):
                found.append(replace(piece, lines=block.lines))
            elif block.kind == "paragraph":
                found += self._paragraph(block, blocks[index + 1 : index + 200])
        return [piece for piece in found if not self._is_future(piece)]

    def _is_future(self, piece: DatedPassage) -> bool:
        if piece.day:
            return piece.day > self._today
        orders = (replace(self._dates, order=order) for order in ("dmy", "mdy"))
        readings = (reader.leading(piece.written, self._near) for reader in orders)
        return all(reading and reading.day and reading.day > self._today for reading in readings)

    def _section(self, heading: Block) -> list[DatedPassage]:
        note = self._note
        section = note.section_at(heading.start)
        opening = self._opening(heading.title, 0, self._heading_lead)
        if not section or not opening:
            return []
        # A dated title must not take the context's own sections with it.
        standing = (
            inner.start
            for inner in note.sections
            if section.start < inner.start < section.end
            and self._vocabulary.kind_of(inner) in STANDING_SECTIONS
            and self._vocabulary.find(note, str(self._vocabulary.kind_of(inner))) is inner
        )
        lines = range(section.start, note.content_end(section.start, next(standing, section.end)))
        piece = DatedPassage(opening[0].day, opening[0].text, lines, 0, section)
        if self._is_future(piece):
            return []  # a past date under a future heading is still judged on its own
        return self._split_tail(piece) if piece.day else [piece]

    def _split_tail(self, piece: DatedPassage) -> list[DatedPassage]:
        """Dated paragraphs that merely follow a section's own text belong to their own days."""
        inside = [block for block in self._note.top_blocks if block.start in piece.lines]
        tail: list[DatedPassage] = []
        while len(inside) > 2 and inside[-1].kind == "paragraph" and inside[-2].kind != "heading":
            found = self._paragraph(inside[-1], [])
            if not found or any(
                not p.day or p.day == piece.day or self._is_future(p) for p in found
            ):
                break
            tail = found + tail
            inside.pop()
        end = inside[-1].end if tail else piece.lines.stop
        return [replace(piece, lines=range(piece.lines.start, end)), *tail]

    def _paragraph(self, block: Block, following: Sequence[Block]) -> list[DatedPassage]:
        if not self._line(block.start):
            return []
        openers = [piece for number in block.lines if (piece := self._line(number))]
        ends = [*(piece.lines.start for piece in openers[1:]), block.end]
        section = self._note.section_at(block.start)
        if section and self._vocabulary.kind_of(section) in ("key_facts", "open_questions"):
            # Here the next line is likelier the next fact than the rest of the story.
            ends = [
                self._first_standing(p.lines.stop, end)
                for p, end in zip(openers, ends, strict=True)
            ]
        else:
            ends[-1] = self._end_of_body(openers[-1], block, following)
        pairs = zip(openers, ends, strict=True)
        return [replace(piece, lines=range(piece.lines.start, end)) for piece, end in pairs]

    def _first_standing(self, start: int, end: int) -> int:
        lines = self._note.visible
        own = (
            n for n in range(start, end) if key_value(lines[n]) or lines[n].rstrip().endswith("?")
        )
        return next(own, end)

    def _end_of_body(self, piece: DatedPassage, block: Block, following: Sequence[Block]) -> int:
        """A dated line takes what it leads into: a list right below it, or what follows a colon."""
        last = self._note.lines[block.end - 1].rstrip("*_ \t")
        is_date_alone = piece.lines.start == block.end - 1 and len(last) <= piece.text_column
        body = list(takewhile(self._is_undated, following))
        if not body or not (is_date_alone or last.endswith(":") or body[0].start == block.end):
            return block.end
        items = list(takewhile(lambda other: other.kind == "item", body))
        return (items or body[:1])[-1].end

    def _is_undated(self, block: Block) -> bool:
        return block.kind not in ("heading", "rule") and not self._line(block.start)

    def _line(self, number: int) -> DatedPassage | None:
        line = self._note.visible[number]
        prefix = prefix_of(line)
        opening = None if prefix["box"] else self._opening(line, prefix.end(), self._line_lead)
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

    def _opening(
        self, text: str, start: int, lead: re.Pattern[str]
    ) -> tuple[WrittenDate, int, int] | None:
        """The date that opens `text` at `start`, with its first and last column."""
        decoration = _DECORATION.match(text, start)
        start = decoration.end() if decoration else start
        if words_before := lead.match(text, start):
            start = words_before.end()
        written = self._dates.leading(text[start : start + 60], self._near)
        if not written:
            return None
        end = start + len(written.text)
        until = _UNTIL.match(text, end)
        last = until and self._dates.leading(text[until.end() : until.end() + 60], self._near)
        if _ONGOING.match(text, end) or (last and last.day and last.day > self._today):
            return None  # a period that is still running
        return written, start, end


def find_history(snapshot: Snapshot, note: Note) -> list[DatedPassage]:
    return HistoryReader(snapshot, note).pieces()
