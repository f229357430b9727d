"""Splitting what somebody wrote into decisions, facts, questions, tasks and plain prose."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from contextos_vault.notes.blocks import Block
from contextos_vault.notes.note import Note, Section
from contextos_vault.notes.tags import TAG, without_tags
from contextos_vault.notes.tasks import Task
from contextos_vault.notes.text import fold, prefix_of, without_block_id, without_prefix, words
from contextos_vault.vault.facts import Fact, key_value
from contextos_vault.vault.logs import ENTRY_LEVEL
from contextos_vault.vault.vocabulary import Vocabulary

# A time of day or tags may stand before a marker.
_LEAD = re.compile(rf"\s*(?:(?:[0-9]{{1,2}}:[0-9]{{2}}(?:\s?[—–:-])?|{TAG.pattern})\s+){{0,8}}")
_MARKER = re.compile(
    r"(?:[^\w\"'“„«~]|_){0,6}(?P<word>[^\W_][^:：*_]{0,39})"
    r"[*_]{0,2}\s?(?:::?|：)(?:[*_]{1,2}(?![^\s\w]))?\s*"
)
_ROUTING_TAG = re.compile(r"(?<!\S)#(?:domain|project|type)/[\w/-]+", re.I)
_DECISION_TAG = re.compile(r"(?<!\S)#type/decision(?![\w/-])", re.I)
_OWN_CALLOUT = re.compile(r"\s*>\s*\[!(?!quote|cite)", re.I)
_ONLY_A_LINK = re.compile(r"\[\[[^\[\]]*\]\]|\[[^\[\]]*\]\([^()]*\)|<?\w+://\S+")
_NOTHING = {"none", "n a", "none yet", "nothing", "tbd"}
_WRAP_WIDTH = 60


class ItemKind(StrEnum):
    DECISION = "decision"
    QUESTION = "question"
    RESOLVED = "resolved"
    FACT = "fact"
    VALUE = "value"  # an unmarked `Key: value` line, which is also part of another item
    ACTION = "action"
    DONE = "done"
    PROSE = "prose"


@dataclass(frozen=True)
class Item:
    kind: ItemKind
    note: Note
    day: date
    lines: tuple[int, ...]
    text: str = ""  # without its marker
    details: tuple[int, ...] = ()  # those of `lines` that are its sub-bullets
    fact: Fact | None = None
    task: Task | None = None
    imported: bool = False  # somebody else's words: quoted, or from a transcript
    moved: bool = False  # from a context's history, and now in the log

    @property
    def entry(self) -> Section | None:
        """The log entry that holds a moved item."""
        section = self.note.section_at(self.lines[0]) if self.moved else None
        lineage = section.lineage if section else []
        return next((outer for outer in lineage if outer.level == ENTRY_LEVEL), None)


@dataclass
class ItemReader:
    note: Note
    day: date
    vocabulary: Vocabulary
    skip: Collection[int] = ()
    # For moved history: where the words begin on a line that opens with a date.
    moved: Mapping[int, int] | None = None

    def __post_init__(self) -> None:
        self._tasks = {task.line: task for task in self.note.tasks}
        self._claimed: set[int] = set()
        self._label = ""  # a line such as "Decisions:" or "**Mine**", which heads the list below it

    def items(self, within: range | None = None) -> Iterator[Item]:
        for block in self.note.top_blocks:
            if within is not None and block.start not in within:
                continue
            if block.kind != "item":
                last = self.note.visible[block.end - 1].strip()
                is_label = block.kind == "paragraph" and last.endswith((":", "**", "__"))
                self._label = words(last) if is_label else ""
            if block.kind not in ("heading", "rule"):
                for item in self._items_of(block):
                    imported = self._is_imported(block, item.lines[0])
                    yield replace(item, imported=imported, moved=self.moved is not None)

    def _items_of(self, block: Block) -> Iterator[Item]:
        prose: list[int] = []
        for number in (n for n in block.lines if self._says_something(n)):
            item = self._marked(number, block) if block.kind != "table" else None
            if item:
                self._claimed.update(item.lines)
                yield item
                continue
            if number not in self._claimed:
                prose.append(number)
            if block.kind != "table" and (fact := self._key_value(number, self._start(number))):
                yield Item(ItemKind.VALUE, self.note, self.day, (number,), fact=fact)
        if prose:
            yield Item(ItemKind.PROSE, self.note, self.day, tuple(prose))

    def _says_something(self, number: int) -> bool:
        text = without_tags(without_block_id(without_prefix(self.note.visible[number])))
        if number in self.skip or not (words(text) or "\x00" in text):
            return False
        if words(text) in _NOTHING or (words(text) == self._label and self._heads_a_list(number)):
            return False
        return not (_ONLY_A_LINK.fullmatch(text) and "raw_transcript" in self._sections(number))

    def _marked(self, number: int, block: Block) -> Item | None:
        line = self.note.visible[number]
        task = self._tasks.get(number)
        if task and task.is_open and (self.moved is not None or self._is_mine(number)):
            return Item(
                ItemKind.ACTION, self.note, self.day, (number,), task.description, task=task
            )
        marker = _MARKER.match(line, self._start(number))
        kind = marker and self.vocabulary.marker(marker["word"])
        if marker and kind == ItemKind.FACT:
            fact = self._key_value(number, marker.end())
            return Item(ItemKind.FACT, self.note, self.day, (number,), fact=fact) if fact else None
        if task and task.is_open:
            return None  # "[ ] Decision: pick a vendor" is still to be made
        if marker and kind and not (kind == ItemKind.DECISION and number in self._claimed):
            return self._statement(ItemKind(kind), number, marker.end(), block)
        if number in self._claimed:
            return None
        if _DECISION_TAG.search(line) or (number == block.start and self._lists_decisions(block)):
            return self._statement(ItemKind.DECISION, number, self._start(number), block)
        if task and task.is_done:
            return Item(ItemKind.DONE, self.note, self.day, (number,), task.title, task=task)
        return None

    def _statement(self, kind: ItemKind, number: int, start: int, block: Block) -> Item | None:
        note = self.note
        own = [number]
        end = item.end if (item := note.item_at(number)) else block.end
        while own[-1] + 1 < end and self._continues(own[-1] + 1):
            own.append(own[-1] + 1)
        first = note.lines[number][start:]
        if note.lines[number][:start].count("**") % 2:  # the whole line is bold
            first = "".join(first.rsplit("**", 1))
        parts = (first, *(without_prefix(note.lines[n]) for n in own[1:]))
        text = " ".join(_ROUTING_TAG.sub("", " ".join(map(without_block_id, parts))).split())
        details: tuple[int, ...] = ()
        if kind is not ItemKind.QUESTION:
            below = range(own[-1] + 1, end) if item else self._list_under(own[-1], block, text)
            own_thought = (n for n in below if self._stands_alone(n, inside_item=bool(item)))
            below = range(below.start, next(own_thought, below.stop))
            details = tuple(n for n in below if note.lines[n].strip() and n not in self.skip)
        if not words(text) and not details:
            return None
        return Item(kind, note, self.day, (*own, *details), text, details)

    def _stands_alone(self, number: int, *, inside_item: bool) -> bool:
        """Whether a line below a statement is no detail of it, though Markdown joins the two."""
        line = self.note.visible[number]
        if not line[:1].strip() or line[0] in ">\x00":
            return False
        if inside_item or not prefix_of(line)["bullet"]:
            return not line[0].islower()
        marker = _MARKER.match(line, self._start(number))
        return bool(marker and self.vocabulary.marker(marker["word"])) or bool(TAG.search(line))

    def _continues(self, number: int) -> bool:
        """Whether a line is the rest of a wrapped sentence, and not a thought of its own."""
        line, above = self.note.visible[number], self.note.lines[number - 1].rstrip()
        text = without_prefix(line)
        if prefix_of(line)["bullet"] or not text or number in self.skip or key_value(line):
            return False
        is_cut_short = len(above) >= _WRAP_WIDTH and (above[-1].isalnum() or above[-1] == ",")
        return text[0].islower() or (is_cut_short and not TAG.search(above.rpartition(" ")[2]))

    def _list_under(self, last: int, block: Block, text: str) -> range:
        """The list that a paragraph's last line leads into: directly, or by ending in a colon."""
        end = block.end
        if block.kind == "paragraph" and last == end - 1:
            leads_in = not text or text.endswith(":")
            while item := self.note.item_at(self._next_filled(end) if leads_in else end):
                end = item.end
        return range(block.end, end)

    def _next_filled(self, number: int) -> int:
        lines = self.note.lines
        return next((n for n in range(number, len(lines)) if lines[n].strip()), number)

    def _heads_a_list(self, number: int) -> bool:
        names = (*self.vocabulary.names("decisions")[:1], *self.vocabulary.names("mine"))
        is_known = self._label in map(words, names)
        return is_known and self.note.item_at(self._next_filled(number + 1)) is not None

    def _start(self, number: int) -> int:
        line = self.note.visible[number]
        lead = _LEAD.match(line, (self.moved or {}).get(number, prefix_of(line).end()))
        return lead.end() if lead else 0

    def _key_value(self, number: int, start: int) -> Fact | None:
        if number in self._tasks or not key_value(self.note.visible[number], start=start):
            return None
        return key_value(self.note.lines[number], number, start)

    def _sections(self, number: int) -> list[str | None]:
        section = self.note.section_at(number)
        return [self.vocabulary.kind_of(outer) for outer in section.lineage] if section else []

    def _lists_decisions(self, block: Block) -> bool:
        labelled = self._label == words(self.vocabulary.names("decisions")[0])
        return block.kind == "item" and (labelled or "decisions" in self._sections(block.start))

    def _is_mine(self, number: int) -> bool:
        """Under "Actions → Mine", be that one heading, two, or a heading and a bold line."""
        section = self.note.section_at(number)
        titles = [outer.title for outer in reversed(section.lineage)] if section else []
        trail = " ".join(re.findall(r"\w+", words(" ".join([*titles, self._label]))))
        pairs = (
            f" {words(actions)} {words(mine)} "
            for actions in self.vocabulary.names("actions")
            for mine in self.vocabulary.names("mine")
        )
        return any(pair in f" {trail} " for pair in (*pairs, " my actions "))

    def _is_imported(self, block: Block, number: int) -> bool:
        quoted = ">" in prefix_of(self.note.lines[number])["quote"]
        return (
            (quoted and not _OWN_CALLOUT.match(self.note.lines[block.start]))
            or "raw_transcript" in self._sections(number)
            or "type/transcript" in map(fold, self.note.properties.texts("tags"))
        )
