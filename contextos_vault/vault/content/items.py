"""Splitting what somebody wrote into decisions, facts, questions, tasks and plain prose."""

import re
from collections.abc import Collection, Container, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from itertools import takewhile

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.tags import TAG, without_tags
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import fold, prefix_of, without_block_id, without_prefix, words
from contextos_vault.vault.content.logs import ENTRY_LEVEL
from contextos_vault.vault.facts import CONFIRM, Fact, key_value
from contextos_vault.vault.vocabulary import Vocabulary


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
    unsure: bool = False  # its key may mean something other than the context's
    is_dated: bool = True
    is_latest: bool = False  # said just now, so newer than anything else of its day
    code: str = ""  # of its one line, where it comes from a cache and lacks `text` and `task`

    @property
    def entry(self) -> Section | None:
        """The log entry that holds a moved item."""
        around = self.note.sections_around(self.lines[0]) if self.moved else []
        return next((outer for outer in around if outer.level == ENTRY_LEVEL), None)

    def part(self, new: Container[int]) -> "Item | None":
        """What is left of the item when only the lines in `new` count."""
        lines = tuple(number for number in self.lines if number in new)
        if not lines:
            return None
        if self.kind is ItemKind.PROSE or self.lines[0] not in new:
            # A sub-bullet added to a decision that is already in the log waits for a reader.
            return replace(self, kind=ItemKind.PROSE, lines=lines, details=(), fact=None)
        return self


# A time of day or tags may stand before a marker.
_LEAD = re.compile(rf"\s*(?:(?:[0-9]{{1,2}}:[0-9]{{2}}(?:\s?[—–:-])?|{TAG.pattern})\s+){{0,8}}")
_MARKER = re.compile(
    r"(?:[^\w\"'“„«~]|_){0,6}(?P<word>[^\W_][^:：*_]{0,39})"
    r"[*_]{0,2}\s?(?:::?|：)(?:[*_]{1,2}(?![^\s\w]))?\s*"
)
_ROUTING_TAG = r"#(?:domain|project|type)/[\w/-]+"
# In mid-sentence a tag is also a word, and stays.
_OUTER_TAGS = re.compile(rf"^(?:{_ROUTING_TAG} ?){{1,9}}|(?: {_ROUTING_TAG}){{1,9}}$", re.I)
_DECISION_TAG = re.compile(r"(?<!\S)#type/decision(?![\w/-])", re.I)
_OWN_CALLOUT = re.compile(r"\s*>\s*\[!(?!quote|cite)", re.I)
_ONLY_A_LINK = re.compile(r"\[\[[^\[\]]*\]\]|\[[^\[\]]*\]\([^()]*\)|<?\w+://\S+")
_NOTHING = re.compile(r"(?:none|nothing|no decisions?)(?: (?:yet|today|so far|made))?|n a|tbd")
_UNDECIDED = re.compile(
    r"\b(?:pending|open|needed|proposed|deferred|outstanding|undecided|tbd|to (?:be |decide|make))"
)
_WRAP_WIDTH = 60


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
        self._kinds: dict[Section | None, list[str | None]] = {}
        self._is_transcript = "type/transcript" in map(fold, self.note.properties.texts("tags"))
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
                    imported = self._is_imported(block, item.lines[0]) or self._is_doubted(item)
                    moved = self.moved is not None
                    yield (
                        replace(item, imported=imported, moved=moved) if imported or moved else item
                    )
            last = self.note.visible[block.end - 1].rstrip()
            if block.end - 1 > block.start and last[:1].isalpha() and last.endswith(":"):
                self._label = words(last)  # Markdown hangs it on the bullet above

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
            value = self._value(ItemKind.VALUE, number, self._start(number), block)
            if value and block.kind != "table":
                yield value
        if prose:
            yield Item(ItemKind.PROSE, self.note, self.day, tuple(prose))

    def _says_something(self, number: int) -> bool:
        if number in self.skip:
            return False
        text = without_tags(without_block_id(without_prefix(self.note.visible[number])))
        said = words(text)
        if not (said or CODE in text) or _NOTHING.fullmatch(said):
            return False
        if said == self._label and self._heads_a_list(number, said):
            return False
        return not (_ONLY_A_LINK.fullmatch(text) and "raw_transcript" in self._sections(number))

    def _marked(self, number: int, block: Block) -> Item | None:
        line = self.note.visible[number]
        task = self._tasks.get(number)
        if task and task.is_open and (self.moved is not None or self._is_mine(number)):
            return self._action(number, block)
        marker = _MARKER.match(line, self._start(number))
        kind = marker and self.vocabulary.marker(marker["word"])
        if marker and kind == ItemKind.FACT:
            return self._value(ItemKind.FACT, number, marker.end(), block)
        if (task and not task.is_done) or line[self._start(number) :].startswith("~~"):
            return None  # "[ ] Decision: pick a vendor" is still to be made, or was struck out
        if marker and kind and not (kind == ItemKind.DECISION and number in self._claimed):
            return self._statement(ItemKind(kind), number, marker.end(), block)
        if number in self._claimed:
            return None
        if _DECISION_TAG.search(line) or (number == block.start and self._lists_decisions(block)):
            return self._statement(ItemKind.DECISION, number, self._start(number), block)
        if task and task.is_done:
            return Item(ItemKind.DONE, self.note, self.day, (number,), task.title, task=task)
        return None

    def _action(self, number: int, block: Block) -> Item:
        own = self._sentence(number, block)
        joined = self._joined(own)
        task = task_in(joined, joined, number) or self._tasks[number]
        task = self._tasks[number] if self._tasks[number].due and not task.due else task
        return Item(ItemKind.ACTION, self.note, self.day, own, task.description, task=task)

    def _value(self, kind: ItemKind, number: int, start: int, block: Block) -> Item | None:
        if number in self._tasks or not key_value(self.note.visible[number], start=start):
            return None
        own = self._sentence(number, block)
        fact = key_value(self._joined(own), number, start)
        return Item(kind, self.note, self.day, own, fact=fact) if fact else None

    def _sentence(self, number: int, block: Block) -> tuple[int, ...]:
        """The line, and those onto which it was wrapped."""
        end = item.end if (item := self.note.item_at(number)) else block.end
        rest = takewhile(self._continues, range(number + 1, end))
        return (number, *rest)

    def _joined(self, numbers: tuple[int, ...]) -> str:
        first, *rest = (self.note.lines[number] for number in numbers)
        return " ".join([first.rstrip(), *map(without_prefix, rest)])

    def _statement(self, kind: ItemKind, number: int, start: int, block: Block) -> Item | None:
        note = self.note
        own = self._sentence(number, block)
        end = item.end if (item := note.item_at(number)) else block.end
        first = note.lines[number][start:]
        if note.lines[number][:start].count("**") % 2:  # the whole line is bold
            first = "".join(first.rsplit("**", 1))
        parts = (first, *(without_prefix(note.lines[n]) for n in own[1:]))
        text = _OUTER_TAGS.sub("", " ".join(" ".join(map(without_block_id, parts)).split()))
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
        if not line[:1].strip() or line[0] in (">", CODE):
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
        if text[0].islower() or (line[0].isspace() and self.note.item_at(number - 1)):
            return True
        return is_cut_short and not TAG.search(above.rpartition(" ")[2])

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

    def _heads_a_list(self, number: int, said: str) -> bool:
        names = (*self.vocabulary.names("decisions")[:1], *self.vocabulary.names("mine"))
        is_known = said in map(words, names)
        return is_known and self.note.item_at(self._next_filled(number + 1)) is not None

    def _start(self, number: int) -> int:
        line = self.note.visible[number]
        lead = _LEAD.match(line, (self.moved or {}).get(number, prefix_of(line).end()))
        return lead.end() if lead else 0

    def _sections(self, number: int) -> list[str | None]:
        section = self.note.section_at(number)
        if section not in self._kinds:
            self._kinds[section] = list(
                map(self.vocabulary.kind_of, self.note.sections_around(number))
            )
        return self._kinds[section]

    def _lists_decisions(self, block: Block) -> bool:
        labelled = self._label == words(self.vocabulary.names("decisions")[0])
        section = self.note.section_at(block.start)
        nearest = words(f"{section.title if section else ''} {self._label}")
        is_listed = labelled or "decisions" in self._sections(block.start)
        return block.kind == "item" and is_listed and (labelled or not _UNDECIDED.search(nearest))

    def _is_mine(self, number: int) -> bool:
        """Under "Actions → Mine", be that one heading, two, or a heading and a bold line."""
        titles = [outer.title for outer in reversed(self.note.sections_around(number))]
        # A label of a word or two ("Theirs:") starts another list; a sentence only introduces one.
        label = self._label if len(self._label.split()) <= 2 else ""
        trail = " ".join(re.findall(r"\w+", words(" ".join([*titles, label]))))
        pairs = (
            f" {words(actions)} {words(mine)} "
            for actions in self.vocabulary.names("actions")
            for mine in self.vocabulary.names("mine")
        )
        return any(f" {trail} ".endswith(pair) for pair in (*pairs, " my actions "))

    def _is_doubted(self, item: Item) -> bool:
        """A value or an answer marked `[confirm]` settles nothing, whoever wrote it."""
        settles = item.fact is not None or item.kind is ItemKind.RESOLVED
        return settles and bool(CONFIRM.search(self.note.visible[item.lines[0]]))

    def _is_imported(self, block: Block, number: int) -> bool:
        quoted = ">" in prefix_of(self.note.lines[number])["quote"]
        return (
            (quoted and not _OWN_CALLOUT.match(self.note.lines[block.start]))
            or "raw_transcript" in self._sections(number)
            or self._is_transcript
        )
