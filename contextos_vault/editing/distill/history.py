"""Moving a context's history to its log, word for word."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import count

from contextos_vault.editing.distill.report import Action, DistillOutcome
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.links import redirect_anchors, relocated
from contextos_vault.editing.log import NewEntry, add_entries, open_log
from contextos_vault.markdown.footnotes import FOOTNOTE, definitions, labels_used
from contextos_vault.markdown.links import anchor_for, anchor_key
from contextos_vault.markdown.masking import CODE
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold, trim_blank
from contextos_vault.vault.content.dated_history import (
    STANDING_SECTIONS,
    DatedPassage,
    find_history,
)
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.items import Item, ItemKind, ItemReader
from contextos_vault.vault.content.logs import ENTRY_LEVEL, MOVED_LABEL, label_lines, log_entries
from contextos_vault.vault.vocabulary import Vocabulary


class Carrier:
    """A definition goes with the text that uses it, and stays too if what stays uses it.

    A footnote whose label the new home already uses is given another.
    """

    def __init__(self, source: Note, home: Note, moving: set[int]) -> None:
        self._source = source
        self._definitions = definitions(source)
        defining = {number for lines in self._definitions.values() for number in lines}
        staying = set(range(len(source.lines))) - moving - defining
        self._going = self._needed_by(moving - defining)
        kept = self._needed_by(staying)
        self.leaving = moving.union(*(self._definitions[label] for label in self._going))
        self.leaving.difference_update(*(self._definitions[label] for label in kept))
        self._placed = {
            label
            for label, lines in self._definitions.items()
            if lines.start in moving and label not in kept
        }
        used = labels_used(home, range(len(home.lines)))
        self._renamed = {
            label: next(
                f"{label}-{n}"
                for n in count(2)
                if f"{label}-{n}" not in {*used, *self._definitions}
            )
            for label in self._definitions
            if label.startswith("^") and label in used
        }

    def line(self, number: int) -> str:
        """The line as it must read in its new home."""
        visible = self._source.visible[number]

        def renamed(match: re.Match[str]) -> str:
            is_code = visible[match.start()] != "["
            return match[0] if is_code else f"[{self._renamed.get(fold(match[1]), match[1])}]"

        return FOOTNOTE.sub(renamed, self._source.lines[number])

    def definitions_for(self, numbers: Iterable[int]) -> list[str]:
        """The definitions that these lines need and that no moved text has brought yet."""
        labels = (self._needed_by(numbers) & self._going) - self._placed
        self._placed |= labels
        spans = sorted((self._definitions[label] for label in labels), key=lambda r: r.start)
        return [line for span in spans for line in ("", *map(self.line, span))]

    def _needed_by(self, numbers: Iterable[int]) -> set[str]:
        needed: set[str] = set()
        while found := (labels_used(self._source, numbers) & self._definitions.keys()) - needed:
            needed |= found
            numbers = [number for label in found for number in self._definitions[label]]
        return needed


@dataclass(frozen=True)
class Moved:
    """One piece of history in its new home."""

    day: date
    title: str  # of its log entry
    headings: dict[int, str]  # the title in the log of each heading that left, by its old line
    items: list[Item]


def move_history(draft: Draft, domain: Domain, outcome: DistillOutcome) -> list[Moved]:
    context = draft.open(domain.context)
    vocabulary = draft.snapshot.settings.vocabulary
    pieces = [p for p in find_history(draft.snapshot, context) if _can_move(context, p, outcome)]
    if not pieces:
        return []
    leaving = {number for piece in pieces for number in piece.lines}
    log = open_log(draft, domain)
    carrier = Carrier(context, log, leaving)
    emptied = _emptied_parents(context, vocabulary, pieces, carrier.leaving)
    taken = {anchor_key(section.title) for section in log.sections}
    writer = _EntryWriter(draft, context, log.path, carrier, emptied, taken)
    entries = [writer.entry(piece) for piece in pieces]
    titles = add_entries(draft, domain, entries)
    gone = carrier.leaving.union(*(range(section.start, section.body) for section in emptied))
    draft.write(context.path, _without(context, gone))
    log = draft.open(domain.log)
    sections = {entry.section.title: entry.section for entry in log_entries(log)}
    moved = []
    for piece, entry, title in zip(pieces, entries, titles, strict=True):
        headings = {s.start: s.title for s in context.sections if s.start in piece.lines}
        headings |= {s.start: title for s in emptied if piece.lines.start in s.lines}
        items = list(_live_items(context, piece, log, sections[title], entry.day, vocabulary))
        moved.append(Moved(entry.day, title, headings, items))
        outcome.did(Action.MOVED, entry.day)
    return moved


def _without(context: Note, gone: set[int]) -> str:
    """What stood apart stays apart: a paragraph pushed against a `---` would become a heading."""
    splice = Splice(context.text)
    splice.remove_blocks(gone)
    above = 0
    for number in (n for n in range(len(context.lines)) if n not in gone):
        block = context.block_at(number)
        may_join = block and block.kind != "item" and block.start == number
        if number > above + 1 and may_join and context.lines[above].strip():
            splice.insert(number, [""])
        above = number
    return splice.text()


def _can_move(context: Note, piece: DatedPassage, outcome: DistillOutcome) -> bool:
    if piece.day is None:
        outcome.notes.append(
            f'"{piece.written}" stays in the context: it could be day first or month first. '
            "Set `date_order` to dmy or mdy in the settings, or write the date as YYYY-MM-DD."
        )
        return False
    probe = Note(
        "", "\n".join([*(context.lines[n] for n in piece.lines), "", "# end", "%% --> $$"])
    )
    if not any(section.start == len(piece.lines) + 1 for section in probe.sections):
        outcome.notes.append(
            f"The history of {piece.day} stays in the context: a code block or comment in it "
            "never closes. Close it."
        )
        return False
    return True


def _emptied_parents(
    context: Note, vocabulary: Vocabulary, pieces: list[DatedPassage], leaving: set[int]
) -> list[Section]:
    emptied: list[Section] = []
    gone = set(leaving)
    for section in reversed(context.sections):
        filled = [n for n in range(section.body, section.end) if context.lines[n].strip()]
        is_title = section.level == 1 and section is context.sections[0]
        # One that only loses its footnotes has no entry to be named in.
        is_parent = any(piece.lines.start in section.lines for piece in pieces)
        stays = is_title or not is_parent or vocabulary.kind_of(section) in STANDING_SECTIONS
        if filled and gone.issuperset(filled) and section.start not in gone and not stays:
            emptied.append(section)
            gone.update(range(section.start, section.body))
    return emptied


@dataclass
class _EntryWriter:
    draft: Draft
    context: Note
    log: str
    carrier: Carrier
    emptied: list[Section]
    taken: set[str]

    def entry(self, piece: DatedPassage) -> NewEntry:
        assert piece.day
        heading = piece.heading
        # A heading that is fit to open an entry does so; any other stands under one.
        keeps_heading = (
            heading is not None
            and heading.title.startswith(str(piece.day))
            and anchor_key(heading.title) not in self.taken
        )
        title = heading.title if heading and keeps_heading else f"{piece.day} — {MOVED_LABEL}"
        self.taken.add(anchor_key(title))
        lines = list(self._lines(piece, keeps_heading))
        parents = [s.title for s in reversed(self.emptied) if piece.lines.start in s.lines]
        label = [f"*{MOVED_LABEL.capitalize()}.*"] if keeps_heading else []
        label += [f"Stood under: {' › '.join(parents)}"] if parents else []
        body = trim_blank(lines) + self.carrier.definitions_for(piece.lines)
        return NewEntry(piece.day, title, trim_blank([" ".join(label), "", *body]))

    def _lines(self, piece: DatedPassage, keeps_heading: bool) -> Iterator[str]:
        context = self.context
        inner = {s.start: s for s in context.sections if s.start in piece.lines}
        top = piece.heading.level if piece.heading else ENTRY_LEVEL
        shift = max(0, ENTRY_LEVEL + (not keeps_heading) - top)
        in_heading = {n for section in inner.values() for n in range(section.start, section.body)}
        for number in (n for n in piece.lines if n in self.carrier.leaving):
            line = self.carrier.line(number)
            if section := inner.get(number):
                if keeps_heading and section is piece.heading:
                    continue
                line = f"{'#' * min(section.level + shift, 6)} {section.title}"
            elif number in in_heading:
                continue
            is_code = not context.visible[number].strip(f"{CODE} ")
            yield line if is_code else relocated(self.draft.snapshot, line, context.path, self.log)


def _live_items(
    context: Note, piece: DatedPassage, log: Note, entry: Section, day: date, vocabulary: Vocabulary
) -> Iterator[Item]:
    """The items of the entry as it now stands in the log, so that links in them work."""
    labels = label_lines(log, entry)
    own = [n for n in range(entry.body, entry.end) if log.lines[n].strip() and n not in labels]
    columns = {own[0]: piece.text_column} if own and not piece.heading else {}
    section = context.section_at(piece.lines.start)
    was_question = not piece.heading and section and vocabulary.kind_of(section) == "open_questions"
    for item in ItemReader(log, day, vocabulary, labels, columns).items(entry.lines):
        if was_question and item.kind is ItemKind.PROSE and item.lines[0] in columns:
            text = log.lines[item.lines[0]][piece.text_column :].strip()
            yield replace(item, kind=ItemKind.QUESTION, lines=item.lines[:1], text=text)
            if len(item.lines) == 1:
                continue
        yield item


def redirect_links(draft: Draft, domain: Domain, before: Note, moved: Sequence[Moved]) -> None:
    """Make links to moved headings and blocks lead to the log. `before` is the old context."""
    context, log = draft.open(domain.context), draft.open(domain.log)
    removed_ids = before.block_ids.keys() - context.block_ids.keys()
    # The log is long, so it is parsed only if a block id has left the context.
    moved_ids = removed_ids & log.block_ids.keys() if removed_ids else set()
    headings = {
        line: (piece.title, title)
        for piece in reversed(moved)
        for line, title in piece.headings.items()
    }

    def new_anchor(anchor: str) -> str | None:
        if anchor.startswith("^"):
            return anchor if anchor[1:].lower() in moved_ids else None
        line = before.anchor_line(anchor)
        return _anchor(log, *headings[line]) if line in headings else None

    if moved_ids or headings:
        redirect_anchors(draft, context.path, log.path, new_anchor)


def _anchor(log: Note, entry: str, heading: str) -> str:
    """The heading alone, unless an entry above has one like it."""
    short, outer = anchor_for(heading), anchor_for(entry)
    line = log.anchor_line(f"{outer}#{short}")
    if heading == entry or log.anchor_line(short) == line:
        return short
    opens_entry = line == (log.anchor_line(outer) or 0) + 2
    return outer if opens_entry else f"{outer}#{short}"
