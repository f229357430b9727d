"""Split what somebody wrote into decisions, facts, questions, tasks and plain prose."""

import re
from collections.abc import Collection, Container, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from itertools import takewhile

from contextos_vault.markdown.blocks import Block
from contextos_vault.markdown.links import MARKDOWN_LINK, WIKILINK
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.tags import TAG, without_tags
from contextos_vault.markdown.tasks import Task, task_in
from contextos_vault.markdown.text import fold, prefix_of, without_block_id, without_prefix, words
from contextos_vault.vault.content.logs import ENTRY_LEVEL
from contextos_vault.vault.facts import CONFIRM, Fact, parse_key_value
from contextos_vault.vault.vocabulary import Vocabulary

# A time of day or tags may stand before a marker.
_LEAD = re.compile(rf"\s*(?:(?:[0-9]{{1,2}}:[0-9]{{2}}(?:\s?[—–:-])?|{TAG.pattern})\s+){{0,8}}")
_MARKER = re.compile(
    r"(?:[^\w\"'“„«~]|_){0,6}(?P<word>[^\W_][^:：*_]{0,39})"
    r"[*_]{0,2}\s?(?:::?|：)(?:[*_]{1,2}(?![^\s\w]))?\s*"
)
_ROUTING_TAG = r"#(?:domain|project|type)/[\w/-]+"
# Only the tags at either end are removed. In mid-sentence, a tag is also a word.
_OUTER_TAGS = re.compile(rf"^(?:{_ROUTING_TAG} ?){{1,9}}|(?: {_ROUTING_TAG}){{1,9}}$", re.I)
_DECISION_TAG = re.compile(r"(?<!\S)#type/decision(?![\w/-])", re.I)
_NON_QUOTE_CALLOUT = re.compile(r"\s*>\s*\[!(?!quote|cite)", re.I)
_ONLY_A_LINK = re.compile(rf"{WIKILINK}|{MARKDOWN_LINK}|<?\w+://\S+")
_NOTHING = re.compile(r"(?:none|nothing|no decisions?)(?: (?:yet|today|so far|made))?|n a|tbd")
_UNDECIDED = re.compile(
    r"\b(?:pending|open|needed|proposed|deferred|outstanding|undecided|tbd|to (?:be |decide|make))"
)
_WRAP_WIDTH = 60  # a shorter line was not ended by word wrap


class ItemKind(StrEnum):
    """Names what an item is."""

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
    """Holds one decision, fact, question, task or run of prose, and its lines in a note."""

    kind: ItemKind
    note: Note
    day: date
    lines: tuple[int, ...]
    text: str = ""  # without its marker
    details: tuple[int, ...] = ()  # the lines among `lines` that are sub-bullets
    fact: Fact | None = None
    task: Task | None = None
    imported: bool = False  # somebody else's words: quoted, or from a transcript
    moved: bool = False  # it was dated history in a context, and is now in the log
    unsure: bool = False  # its key may mean something other than the context's
    is_dated: bool = True
    is_latest: bool = False  # given just now, so newer than anything else of its day
    code: str = ""  # the code of its one line, if it is from a cache and lacks `text` and `task`

    @property
    def entry(self) -> Section | None:
        """Return the log entry that holds a moved item, or None for any other item."""
        around = self.note.sections_around(self.lines[0]) if self.moved else []
        return next((outer for outer in around if outer.level == ENTRY_LEVEL), None)

    def restricted_to(self, new: Container[int]) -> "Item | None":
        """Return what is left of the item when only the lines in `new` count, if anything."""
        lines = tuple(number for number in self.lines if number in new)
        if not lines:
            return None
        if self.kind is ItemKind.PROSE or self.lines[0] not in new:
            # A sub-bullet added to a decision that is already in the log waits for a reader.
            return replace(self, kind=ItemKind.PROSE, lines=lines, details=(), fact=None)
        return self


@dataclass
class ItemReader:
    """Splits one note into items."""

    note: Note
    day: date
    vocabulary: Vocabulary
    skip: Collection[int] = ()  # lines that belong to no item
    # Set only for moved history: the column at which the text begins, for each dated line.
    moved: Mapping[int, int] | None = None

    def __post_init__(self) -> None:
        self._tasks = {task.line: task for task in self.note.tasks}
        self._in_marked_item: set[int] = set()
        self._kinds_by_section: dict[Section | None, list[str | None]] = {}
        self._is_transcript = "type/transcript" in map(fold, self.note.properties.texts("tags"))
        self._label = ""  # a line such as "Decisions:" or "**Mine**", which heads the list below it

    def items(self, within: range | None = None) -> Iterator[Item]:
        """Yield the items of the note, or of the blocks that start `within` these lines."""
        moved = self.moved is not None
        for block in self.note.top_blocks:
            if within is not None and block.start not in within:
                continue
            last = self.note.visible[block.end - 1].rstrip()
            if block.kind != "item":
                is_label = block.kind == "paragraph" and last.endswith((":", "**", "__"))
                self._label = words(last.lstrip()) if is_label else ""
            if block.kind not in ("heading", "rule"):
                for item in self._items_of(block):
                    imported = self._is_imported(block, item.lines[0]) or self._is_unconfirmed(item)
                    if imported or moved:
                        item = replace(item, imported=imported, moved=moved)
                    yield item
            if block.end - 1 > block.start and last[:1].isalpha() and last.endswith(":"):
                self._label = words(last)  # Markdown joins this label to the block above it

    def _items_of(self, block: Block) -> Iterator[Item]:
        """Yield a block's marked items and `Key: value` lines, then the rest as one prose item."""
        prose: list[int] = []
        for number in (n for n in block.lines if self._has_content(n)):
            item = self._marked_item(number, block) if block.kind != "table" else None
            if item:
                self._in_marked_item.update(item.lines)
                yield item
                continue
            if number not in self._in_marked_item:
                prose.append(number)
            value = self._value_item(ItemKind.VALUE, number, self._text_start(number), block)
            if value and block.kind != "table":
                yield value
        if prose:
            yield Item(ItemKind.PROSE, self.note, self.day, tuple(prose))

    def _has_content(self, number: int) -> bool:
        """Return whether a line says something: it is no hint, list label or "none yet"."""
        if number in self.skip:
            return False
        text = without_tags(without_block_id(without_prefix(self.note.visible[number])))
        text_words = words(text)
        if not (text_words or CODE in text) or _NOTHING.fullmatch(text_words):
            return False
        if text_words == self._label and self._heads_a_list(number, text_words):
            return False
        return not (
            _ONLY_A_LINK.fullmatch(text) and "raw_transcript" in self._section_kinds(number)
        )

    def _marked_item(self, number: int, block: Block) -> Item | None:
        """Return the item that a line opens by its marker, tag, checkbox or heading, if any."""
        line = self.note.visible[number]
        task = self._tasks.get(number)
        if task and task.is_open and (self.moved is not None or self._is_mine(number)):
            return self._action_item(number, block)
        marker = _MARKER.match(line, self._text_start(number))
        kind = marker and self.vocabulary.marker(marker["word"])
        if marker and kind == ItemKind.FACT:
            return self._value_item(ItemKind.FACT, number, marker.end(), block)
        if (task and not task.is_done) or line[self._text_start(number) :].startswith("~~"):
            return None  # "[ ] Decision: pick a vendor" is still to be made, or was struck out
        if marker and kind and not (kind == ItemKind.DECISION and number in self._in_marked_item):
            return self._statement_item(ItemKind(kind), number, marker.end(), block)
        if number in self._in_marked_item:
            return None
        if _DECISION_TAG.search(line) or (number == block.start and self._lists_decisions(block)):
            return self._statement_item(ItemKind.DECISION, number, self._text_start(number), block)
        if task and task.is_done:
            return Item(ItemKind.DONE, self.note, self.day, (number,), task.title, task=task)
        return None

    def _action_item(self, number: int, block: Block) -> Item:
        """Return the item for an open task, which may be wrapped over several lines."""
        sentence = self._wrapped_lines(number, block)
        joined = self._joined(sentence)
        first_line_task = self._tasks[number]
        task = task_in(joined, joined, number) or first_line_task
        if first_line_task.due and not task.due:  # joining the lines has hidden the due date
            task = first_line_task
        return Item(ItemKind.ACTION, self.note, self.day, sentence, task.description, task=task)

    def _value_item(self, kind: ItemKind, number: int, start: int, block: Block) -> Item | None:
        """Return an item for the `Key: value` at column `start`, if the line has one."""
        if number in self._tasks or not parse_key_value(self.note.visible[number], start=start):
            return None
        sentence = self._wrapped_lines(number, block)
        fact = parse_key_value(self._joined(sentence), number, start)
        return Item(kind, self.note, self.day, sentence, fact=fact) if fact else None

    def _wrapped_lines(self, number: int, block: Block) -> tuple[int, ...]:
        """Return a line's number, and those of the lines onto which it was wrapped."""
        end = (self.note.item_at(number) or block).end
        rest = takewhile(self._continues, range(number + 1, end))
        return (number, *rest)

    def _joined(self, numbers: tuple[int, ...]) -> str:
        """Return these lines as one, without the indents of all but the first."""
        first, *rest = (self.note.lines[number] for number in numbers)
        return " ".join([first.rstrip(), *map(without_prefix, rest)])

    def _statement_item(self, kind: ItemKind, number: int, start: int, block: Block) -> Item | None:
        """Return the decision, question or answer that begins at column `start`, unless empty."""
        sentence = self._wrapped_lines(number, block)
        line = self.note.lines[number]
        first = line[start:]
        if line[:start].count("**") % 2:  # the whole line is bold
            first = "".join(first.rsplit("**", 1))
        parts = (first, *(without_prefix(self.note.lines[n]) for n in sentence[1:]))
        text = _OUTER_TAGS.sub("", " ".join(" ".join(map(without_block_id, parts)).split()))
        details = () if kind is ItemKind.QUESTION else self._details(sentence, block, text)
        if not words(text) and not details:
            return None
        return Item(kind, self.note, self.day, (*sentence, *details), text, details)

    def _details(self, sentence: tuple[int, ...], block: Block, text: str) -> tuple[int, ...]:
        """Return the lines that elaborate on a statement: its sub-bullets, or the list below it."""
        bullet = self.note.item_at(sentence[0])
        if bullet:
            below = range(sentence[-1] + 1, bullet.end)
        else:
            below = self._list_under(sentence[-1], block, text)
        attached = takewhile(lambda n: not self._stands_alone(n, inside_item=bool(bullet)), below)
        return tuple(n for n in attached if self.note.lines[n].strip() and n not in self.skip)

    def _stands_alone(self, number: int, *, inside_item: bool) -> bool:
        """Return whether a line below a statement is separate, though Markdown joins them."""
        line = self.note.visible[number]
        if not line[:1].strip() or line[0] in (">", CODE):
            return False
        if inside_item or not prefix_of(line)["bullet"]:
            return not line[0].islower()
        marker = _MARKER.match(line, self._text_start(number))
        return bool(marker and self.vocabulary.marker(marker["word"])) or bool(TAG.search(line))

    def _continues(self, number: int) -> bool:
        """Return whether a line is the rest of a sentence that was wrapped."""
        line = self.note.visible[number]
        above = self.note.lines[number - 1].rstrip()
        text = without_prefix(line)
        if prefix_of(line)["bullet"] or not text or number in self.skip or parse_key_value(line):
            return False
        is_cut_short = len(above) >= _WRAP_WIDTH and (above[-1].isalnum() or above[-1] == ",")
        if text[0].islower() or (line[0].isspace() and self.note.item_at(number - 1)):
            return True
        return is_cut_short and not TAG.search(above.rpartition(" ")[2])

    def _list_under(self, last: int, block: Block, text: str) -> range:
        """Return the list that follows a paragraph's last line directly, or after a colon."""
        end = block.end
        if block.kind == "paragraph" and last == end - 1:
            leads_in = not text or text.endswith(":")
            while item := self.note.item_at(self._next_non_blank(end) if leads_in else end):
                end = item.end
        return range(block.end, end)

    def _next_non_blank(self, number: int) -> int:
        """Return the first non-blank line from `number` on, or else `number`."""
        lines = self.note.lines
        return next((n for n in range(number, len(lines)) if lines[n].strip()), number)

    def _heads_a_list(self, number: int, text_words: str) -> bool:
        """Return whether a line is the label "Decisions" or "Mine" above a list."""
        names = (*self.vocabulary.names("decisions")[:1], *self.vocabulary.names("mine"))
        is_known = text_words in map(words, names)
        return is_known and self.note.item_at(self._next_non_blank(number + 1)) is not None

    def _text_start(self, number: int) -> int:
        """Return the column at which a line's text begins, after any bullet, time or tags."""
        line = self.note.visible[number]
        lead = _LEAD.match(line, (self.moved or {}).get(number, prefix_of(line).end()))
        return lead.end() if lead else 0

    def _section_kinds(self, number: int) -> list[str | None]:
        """Return the kind of each section around a line, innermost first."""
        section = self.note.section_at(number)
        if section not in self._kinds_by_section:
            around = self.note.sections_around(number)
            self._kinds_by_section[section] = list(map(self.vocabulary.kind_of, around))
        return self._kinds_by_section[section]

    def _lists_decisions(self, block: Block) -> bool:
        """Return whether a block is a bullet in a list of decisions that have been made."""
        labelled = self._label == words(self.vocabulary.names("decisions")[0])
        section = self.note.section_at(block.start)
        nearest = words(f"{section.title if section else ''} {self._label}")
        is_listed = labelled or "decisions" in self._section_kinds(block.start)
        return block.kind == "item" and is_listed and (labelled or not _UNDECIDED.search(nearest))

    def _is_mine(self, number: int) -> bool:
        """Return whether a line is under "Actions → Mine".

        That may be one heading, two headings, or a heading and a bold line.
        """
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

    def _is_unconfirmed(self, item: Item) -> bool:
        """Return whether an item is a value or an answer that is marked `[confirm]`."""
        settles = item.fact is not None or item.kind is ItemKind.RESOLVED
        return settles and bool(CONFIRM.search(self.note.visible[item.lines[0]]))

    def _is_imported(self, block: Block, number: int) -> bool:
        """Return whether a line is somebody else's words: a quotation or a transcript."""
        quoted = ">" in prefix_of(self.note.lines[number])["quote"]
        return (
            (quoted and not _NON_QUOTE_CALLOUT.match(self.note.lines[block.start]))
            or "raw_transcript" in self._section_kinds(number)
            or self._is_transcript
        )
