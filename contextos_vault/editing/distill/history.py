"""Move the dated history in a context to its log, word for word."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import count

from contextos_vault.editing.distill.proof import is_contained
from contextos_vault.editing.distill.report import Action, DistillOutcome
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.links import redirect_anchors, relocate_links
from contextos_vault.editing.log import NewEntry, add_entries, open_log
from contextos_vault.markdown.footnotes import FOOTNOTE, definitions, labels_used
from contextos_vault.markdown.links import anchor_for, anchor_key
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold, trim_blank
from contextos_vault.vault.content.dated_history import (
    STANDARD_SECTIONS,
    DatedPassage,
    find_history,
)
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.items import Item, ItemKind, ItemReader
from contextos_vault.vault.content.logs import (
    ENTRY_LEVEL,
    LABEL_OPENINGS,
    MOVED_LABEL,
    is_moved_history,
    label_lines,
    log_entries,
)
from contextos_vault.vault.vocabulary import Vocabulary


class _DefinitionMover:
    """Moves footnote and link definitions along with the text that uses them.

    A definition also stays in the context if text that stays uses it. A footnote gets a new label
    if the log already uses its label. `leaving` holds every line that the context loses.
    """

    def __init__(self, context: Note, log: Note, moving: set[int]) -> None:
        self._source = context
        self._definitions = definitions(context)
        defining = {number for lines in self._definitions.values() for number in lines}
        staying = set(range(len(context.lines))) - moving - defining
        self._needed_in_log = self._labels_needed_by(moving - defining)
        needed_in_context = self._labels_needed_by(staying)
        self.leaving = moving.union(*(self._definitions[label] for label in self._needed_in_log))
        self.leaving.difference_update(*(self._definitions[label] for label in needed_in_context))
        # These stand inside the moved text, so they reach the log as a part of it.
        self._already_written = {
            label
            for label, lines in self._definitions.items()
            if lines.start in moving and label not in needed_in_context
        }
        used_in_log = labels_used(log, range(len(log.lines)))
        taken = {*used_in_log, *self._definitions}
        self._new_labels: dict[str, str] = {}
        for label in self._definitions:
            if label.startswith("^") and label in used_in_log:
                options = (f"{label}-{number}" for number in count(2))
                self._new_labels[label] = next(option for option in options if option not in taken)

    def line(self, number: int) -> str:
        """Return a line of the context with the footnote labels that it needs in the log."""
        visible = self._source.visible[number]

        def renamed(match: re.Match[str]) -> str:
            is_code = visible[match.start()] != "["
            return match[0] if is_code else f"[{self._new_labels.get(fold(match[1]), match[1])}]"

        return FOOTNOTE.sub(renamed, self._source.lines[number])

    def definitions_for(self, numbers: Iterable[int]) -> list[str]:
        """Return the definitions that these lines need and that are not in the log yet."""
        labels = (self._labels_needed_by(numbers) & self._needed_in_log) - self._already_written
        self._already_written |= labels
        spans = sorted((self._definitions[label] for label in labels), key=lambda r: r.start)
        return [line for span in spans for line in ("", *map(self.line, span))]

    def _labels_needed_by(self, numbers: Iterable[int]) -> set[str]:
        """Return the labels that these lines use, and those that their definitions use in turn."""
        needed: set[str] = set()
        while found := (labels_used(self._source, numbers) & self._definitions.keys()) - needed:
            needed |= found
            numbers = [number for label in found for number in self._definitions[label]]
        return needed


@dataclass(frozen=True)
class MovedHistory:
    """Holds one dated passage of a context after it has moved to the log."""

    day: date
    title: str  # of its log entry
    headings: dict[int, str]  # the title in the log of each heading that left, by its old line
    items: list[Item]
    already_logged: Sequence[str] = ()  # the log's entry, if a sync or a crash left it in both


def move_history(draft: Draft, domain: Domain, outcome: DistillOutcome) -> list[MovedHistory]:
    """Move each dated passage of a domain's context to an entry in its log, and return them."""
    context = draft.open(domain.context)
    vocabulary = draft.snapshot.settings.vocabulary
    passages = [p for p in find_history(draft.snapshot, context) if _can_move(context, p, outcome)]
    if not passages:
        return []
    leaving = {number for passage in passages for number in passage.lines}
    log = open_log(draft, domain)
    mover = _DefinitionMover(context, log, leaving)
    emptied = _emptied_parents(context, vocabulary, passages, mover.leaving)
    taken = {anchor_key(section.title) for section in log.sections}
    writer = _EntryWriter(draft, context, log.path, mover, emptied, taken)
    entries = [writer.entry(passage) for passage in passages]
    known = [_same_entry(log, entry) for entry in entries]
    new_entries = [entry for entry, same in zip(entries, known, strict=True) if not same]
    new_titles = iter(add_entries(draft, domain, new_entries))
    titles = [same.title if same else next(new_titles) for same in known]
    old_log = log
    removed = mover.leaving.union(*(range(section.start, section.body) for section in emptied))
    draft.write(context.path, _remove_keeping_blocks_apart(context, removed))
    log = draft.open(domain.log)
    sections = {entry.section.title: entry.section for entry in log_entries(log)}
    moved = []
    for passage, entry, title, same in zip(passages, entries, titles, known, strict=True):
        headings = {s.start: s.title for s in context.sections if s.start in passage.lines}
        headings |= {s.start: title for s in emptied if passage.lines.start in s.lines}
        items = list(_items_of_entry(context, passage, log, sections[title], entry.day, vocabulary))
        logged = old_log.lines[same.start : same.end] if same else []
        moved.append(MovedHistory(entry.day, title, headings, items, logged))
        outcome.add_action(Action.MOVED, entry.day)
    return moved


def _same_entry(log: Note, entry: NewEntry) -> Section | None:
    """Return the log's entry of moved history that has this one's day and text, if it has one."""
    lines = _without_frame(entry.lines)
    for logged in log_entries(log):
        section = logged.section
        if lines and logged.day == entry.day and is_moved_history(log, section):
            headings = (entry.title, *(line for line in entry.lines if line.startswith("#")))
            has_headings = all(
                MOVED_LABEL in heading
                or is_contained(heading, log.lines[section.start : section.end])
                for heading in headings
            )
            if has_headings and _without_frame(log.lines[section.body : section.end]) == lines:
                return section
    return None


def _without_frame(lines: Sequence[str]) -> list[str]:
    """Return an entry's text without its label and headings, which vary with the log."""
    return [line for line in lines if line.strip() and not line.startswith(("#", *LABEL_OPENINGS))]


def _remove_keeping_blocks_apart(context: Note, removed: set[int]) -> str:
    """Return the context's text without these lines, and keep the blocks around them apart.

    Otherwise a paragraph that ends up just above a `---` would become a heading.
    """
    splice = Splice(context.text)
    splice.remove_blocks(removed)
    above = 0
    for number in sorted(set(range(len(context.lines))) - removed):
        block = context.block_at(number)
        may_join = block and block.kind != "item" and block.start == number
        if number > above + 1 and may_join and context.lines[above].strip():
            splice.insert(number, [""])
        above = number
    return splice.text()


def _can_move(context: Note, passage: DatedPassage, outcome: DistillOutcome) -> bool:
    """Return whether a passage can move safely. If not, add the reason to the outcome's notes."""
    if passage.day is None:
        outcome.notes.append(
            f'"{passage.written}" stays in the context: it could be day first or month first. '
            "Set `date_order` to dmy or mdy in the settings, or write the date as YYYY-MM-DD."
        )
        return False
    # A block that the passage leaves open would hide a heading after it. The last line has each
    # closing mark, as later text in the log might.
    lines = [context.lines[number] for number in passage.lines]
    probe = Note("", "\n".join([*lines, "", "# end", "%% --> $$"]))
    if not any(section.start == len(passage.lines) + 1 for section in probe.sections):
        outcome.notes.append(
            f"The history of {passage.day} stays in the context: a code block or comment in it "
            "never closes. Close it."
        )
        return False
    return True


def _emptied_parents(
    context: Note, vocabulary: Vocabulary, passages: list[DatedPassage], leaving: set[int]
) -> list[Section]:
    """Return the sections that the move leaves empty, whose headings should go too."""
    emptied: list[Section] = []
    removed = set(leaving)
    for section in reversed(context.sections):
        filled = [n for n in range(section.body, section.end) if context.lines[n].strip()]
        is_title = section.level == 1 and section is context.sections[0]
        # A section that only loses footnotes stays, since no log entry would keep its title.
        is_parent = any(passage.lines.start in section.lines for passage in passages)
        stays = is_title or not is_parent or vocabulary.kind_of(section) in STANDARD_SECTIONS
        if filled and removed.issuperset(filled) and section.start not in removed and not stays:
            emptied.append(section)
            removed.update(range(section.start, section.body))
    return emptied


@dataclass
class _EntryWriter:
    """Builds the log entry for each dated passage of one context."""

    draft: Draft
    context: Note
    log: str  # its path
    mover: _DefinitionMover
    emptied: list[Section]  # sections whose headings leave the context too
    taken: set[str]  # the anchors that the log has so far

    def entry(self, passage: DatedPassage) -> NewEntry:
        """Return the log entry for a passage, with a line that says where it stood."""
        assert passage.day
        heading = passage.heading
        # A heading that starts with its date becomes the entry's title. Others go under a new one.
        keeps_heading = (
            heading is not None
            and heading.title.startswith(str(passage.day))
            and anchor_key(heading.title) not in self.taken
        )
        title = heading.title if heading and keeps_heading else f"{passage.day} — {MOVED_LABEL}"
        self.taken.add(anchor_key(title))
        lines = list(self._lines(passage, keeps_heading))
        parents = [s.title for s in reversed(self.emptied) if passage.lines.start in s.lines]
        label = [f"*{MOVED_LABEL.capitalize()}.*"] if keeps_heading else []
        if parents:
            label.append(f"Stood under: {' › '.join(parents)}")
        body = trim_blank(lines) + self.mover.definitions_for(passage.lines)
        return NewEntry(passage.day, title, trim_blank([" ".join(label), "", *body]))

    def _lines(self, passage: DatedPassage, keeps_heading: bool) -> Iterator[str]:
        """Yield a passage's lines for the log, with its headings lowered to fit under the entry."""
        context = self.context
        inner = {s.start: s for s in context.sections if s.start in passage.lines}
        top = passage.heading.level if passage.heading else ENTRY_LEVEL
        new_top = ENTRY_LEVEL if keeps_heading else ENTRY_LEVEL + 1
        shift = max(0, new_top - top)
        in_heading = {n for section in inner.values() for n in range(section.start, section.body)}
        for number in passage.lines:
            if number not in self.mover.leaving:
                continue
            line = self.mover.line(number)
            if section := inner.get(number):
                if keeps_heading and section is passage.heading:
                    continue
                line = f"{'#' * min(section.level + shift, 6)} {section.title}"
            elif number in in_heading:
                continue
            is_code = not context.visible[number].strip(f"{CODE} ")
            yield (
                line
                if is_code
                else relocate_links(self.draft.snapshot, line, context.path, self.log)
            )


def _items_of_entry(
    context: Note,
    passage: DatedPassage,
    log: Note,
    entry: Section,
    day: date,
    vocabulary: Vocabulary,
) -> Iterator[Item]:
    """Yield the items of a moved passage as it now stands in the log, where its links work.

    Prose that stood under "Open Questions" counts as a question.
    """
    labels = label_lines(log, entry)
    body = [n for n in range(entry.body, entry.end) if log.lines[n].strip() and n not in labels]
    columns = {body[0]: passage.text_column} if body and not passage.heading else {}
    section = context.section_at(passage.lines.start)
    was_question = (
        not passage.heading and section and vocabulary.kind_of(section) == "open_questions"
    )
    for item in ItemReader(log, day, vocabulary, labels, columns).items(entry.lines):
        if was_question and item.kind is ItemKind.PROSE and item.lines[0] in columns:
            text = log.lines[item.lines[0]][passage.text_column :].strip()
            yield replace(item, kind=ItemKind.QUESTION, lines=item.lines[:1], text=text)
            if len(item.lines) == 1:
                continue
        yield item


def redirect_links(
    draft: Draft, domain: Domain, before: Note, moved: Sequence[MovedHistory]
) -> None:
    """Make links to moved headings and blocks lead to the log. `before` is the old context."""
    context = draft.open(domain.context)
    log = draft.open(domain.log)
    removed_ids = before.block_ids.keys() - context.block_ids.keys()
    # The log is long, so it is parsed only if a block id has left the context.
    moved_ids = removed_ids & log.block_ids.keys() if removed_ids else set()
    headings = {
        line: (passage.title, title)
        for passage in reversed(moved)
        for line, title in passage.headings.items()
    }

    def new_anchor(anchor: str) -> str | None:
        if anchor.startswith("^"):
            return anchor if anchor[1:].lower() in moved_ids else None
        line = before.anchor_line(anchor)
        return _anchor_in_log(log, *headings[line]) if line in headings else None

    if moved_ids or headings:
        redirect_anchors(draft, context.path, log.path, new_anchor)


def _anchor_in_log(log: Note, entry: str, heading: str) -> str:
    """Return the anchor that leads to a moved heading in the log.

    That is the heading alone, unless an earlier entry has a heading like it.
    """
    short = anchor_for(heading)
    outer = anchor_for(entry)
    line = log.anchor_line(f"{outer}#{short}")
    if heading == entry or log.anchor_line(short) == line:
        return short
    opens_entry = line == (log.anchor_line(outer) or 0) + 2
    return outer if opens_entry else f"{outer}#{short}"
