"""Apply new values and questions to a context's key facts and open questions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from contextos_vault.editing.distill.quoting import copy_text, copy_with_source, source_link
from contextos_vault.editing.distill.report import Action
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import (
    add_facts,
    add_questions,
    add_under_fact,
    remove_lines,
    replace_facts,
)
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.fact_history import replacement_record
from contextos_vault.vault.content.items import Item, ItemKind
from contextos_vault.vault.content.statements import source_day
from contextos_vault.vault.facts import (
    CONFIRM,
    Fact,
    bare_value,
    key_facts,
    normalize_for_comparison,
    open_questions,
    proposal_text,
    proposed_values,
)

# Where the repeated question may end and its answer begin.
_QUESTION_END = re.compile(r"[?？:：.;—–→]|\s-|=>|$")


@dataclass(frozen=True)
class FactResult:
    """Holds what was done with a value, if anything, and the bullet that the log gets for it."""

    action: Action | None = None
    log_lines: Sequence[str] = ()


class FactUpdater:
    """Compares each new value with a context's key fact, and adds, replaces or disputes it."""

    def __init__(self, draft: Draft, domain: Domain) -> None:
        self._draft = draft
        self._domain = domain
        self._vocabulary = draft.snapshot.settings.vocabulary
        self._updated = self._context.properties.date("updated")
        self._added: dict[str, tuple[str, str]] = {}  # by name, and not yet written
        self._parsed_context: Note | None = None  # the version that `_facts_by_name` is of
        self._facts_by_name: dict[str, list[Fact]] = {}

    @property
    def _context(self) -> Note:
        return self._draft.open(self._domain.context)

    def save(self) -> None:
        """Write the new facts. They are gathered so that the context is not parsed for each."""
        if self._added:
            self._write(add_facts(self._context, self._vocabulary, self._added.values()))
            self._added = {}

    def apply(self, item: Item, later_values: Sequence[Item]) -> FactResult | None:
        """Apply a value to the context, or return None if it is no key fact of this context.

        `later_values` are this run's later items with the same key. A value that differs from the
        context's and is not surely newer is written beside it, for the user to confirm.
        """
        assert item.fact
        current = self._facts_named(item.fact.name)
        if not current:
            if item.kind is not ItemKind.FACT:
                return None
            is_restated = item.moved and any(v.moved and v.kind is item.kind for v in later_values)
            return FactResult() if is_restated else self._add(item, item.fact)
        if len({fact.scope for fact in current}) > 1:
            return None  # the key is under several headings, and only a reader knows which is meant
        if self._is_newer(item, current):
            return self._replace(item, item.fact, current)
        if any(_agree(item.fact, fact) for fact in current):
            return FactResult()
        is_superseded = any(
            _are_equally_trusted(item, later) or self._is_newer(later, current)
            for later in later_values
        )
        if not is_superseded:
            return self._propose(item, item.fact, current[0])
        if item.moved:  # it is in the log already
            return FactResult()
        return FactResult(Action.NOTED, [self._log_line("Noted", item)])

    def _facts_named(self, name: str) -> list[Fact]:
        """Return the context's key facts with this name, including any that this run added."""
        if name in self._added:
            self.save()
        if self._parsed_context is not self._context:
            self._parsed_context = self._context
            self._facts_by_name = {}
            for fact in key_facts(self._parsed_context, self._vocabulary):
                self._facts_by_name.setdefault(fact.name, []).append(fact)
        return self._facts_by_name.get(name, [])

    def _add(self, item: Item, new: Fact) -> FactResult:
        value = copy_with_source(self._draft.snapshot, item, new.value, self._domain.context)
        self._added[new.name] = new.key, value
        return FactResult(Action.FACT_ADDED, [] if item.moved else [self._log_line("Fact", item)])

    def _replace(self, item: Item, new: Fact, current: list[Fact]) -> FactResult:
        """Replace the fact's value, and drop its duplicates and the proposals that are no newer."""
        context = self._context
        first = current[0]
        old_proposals = [
            proposal
            for proposal in proposed_values(context)
            if proposal.name == new.name and (self._day_of_fact(proposal) or date.min) <= item.day
        ]
        outdated = [*current[1:], *old_proposals]
        if _agree(new, first) and not outdated and not CONFIRM.search(context.lines[first.line]):
            return FactResult()
        value = copy_with_source(self._draft.snapshot, item, new.value, context.path)
        text, old_lines = replace_facts(context, first, value, outdated)
        self._write(text)
        return FactResult(
            Action.FACT_CHANGED, replacement_record(self._log_line("Fact", item), old_lines)
        )

    def _propose(self, item: Item, new: Fact, current: Fact) -> FactResult:
        """Write the value beside the fact, marked `[confirm]`, unless it is proposed already."""
        snapshot = self._draft.snapshot
        context = self._context
        if any(
            proposal.name == new.name and _agree(proposal, new)
            for proposal in proposed_values(context)
        ):
            return FactResult()
        value = copy_text(snapshot, item, new.value, context.path)
        text = proposal_text(current.key, value, source_link(snapshot, item))
        self._write(add_under_fact(context, current, text))
        log = f"{self._log_line('Unsettled', item)}, while the context says {current.value}"
        return FactResult(Action.FACT_DOUBTED, [] if item.moved else [log])

    def _is_newer(self, item: Item, current: list[Fact]) -> bool:
        """Return whether the item is trusted to replace these facts, and is later than all."""
        if item.moved or item.imported or item.unsure or not _is_near_parent(item, current[0]):
            return False
        day = max(self._day_of_fact(fact) or date.min for fact in current)
        if item.day == day:
            return item.is_latest or self._follows_in_source(item, current[0])
        return item.day > day

    def _follows_in_source(self, item: Item, fact: Fact) -> bool:
        """Return whether the fact came from the item's own note, and from a line above it."""
        if self._source_path(fact) != item.note.path:
            return False
        key = normalize_for_comparison(fact.key)
        value = normalize_for_comparison(fact.value)
        lines_above = map(normalize_for_comparison, item.note.lines[: item.lines[0]])
        return any(key in line and value in line for line in lines_above)

    def _day_of_fact(self, fact: Fact) -> date | None:
        """Return the day of a fact's source, or else the context's `updated` date."""
        return source_day(self._draft.snapshot, self._context, fact.source) or self._updated

    def _source_path(self, fact: Fact) -> str | None:
        link = next(links_in(fact.source, fact.source), None)
        resolver = self._draft.snapshot.resolver
        return resolver.resolve(link.target, self._domain.context) if link else None

    def _log_line(self, label: str, item: Item) -> str:
        assert item.fact
        text = f"{item.fact.key}: {item.fact.value}"
        return f"{label}: {copy_with_source(self._draft.snapshot, item, text, self._domain.log)}"

    def _write(self, text: str) -> None:
        self._draft.write(self._domain.context, text)


def _agree(fact: Fact, other: Fact) -> bool:
    return normalize_for_comparison(fact.value) == normalize_for_comparison(other.value)


def _is_near_parent(item: Item, fact: Fact) -> bool:
    """Return whether the item stands near the name of the fact's parent bullet, if it has one.

    A fact under the bullet "Acme" is replaced only by a line that has "Acme" in itself, in a
    heading or bullet above it, or in its note's name.
    """
    note = item.note
    line = item.lines[0]
    headings = [section.start for section in note.sections_around(line)]
    bullets = [parent.start for parent in note.items_around(line)]
    nearby = " ".join([note.name, *(note.lines[number] for number in (*headings, *bullets, line))])
    return fact.parent in words(nearby)


def _are_equally_trusted(item: Item, other: Item) -> bool:
    return (item.moved, item.imported, item.unsure) == (other.moved, other.imported, other.unsure)


class QuestionUpdater:
    """Adds a context's open questions, and removes those that are answered."""

    def __init__(self, draft: Draft, domain: Domain) -> None:
        self._draft = draft
        self._path = domain.context
        self._open_at_start = set(self._lines_by_question())
        self._open = set(self._open_at_start)
        self._added: list[str] = []  # not yet written

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def open(self, item: Item) -> bool:
        """Add a question unless it is open already, and return whether it was added."""
        question = words(bare_value(item.text))
        if question in self._open:
            return False
        self._open.add(question)
        self._added.append(copy_with_source(self._draft.snapshot, item, item.text, self._path))
        return True

    def save(self) -> None:
        """Write the new questions. They are gathered so that the context is not parsed for each."""
        if self._added:
            vocabulary = self._draft.snapshot.settings.vocabulary
            context = self._draft.open(self._path)
            self._draft.write(self._path, add_questions(context, vocabulary, self._added))
            self._added = []

    def close(self, item: Item) -> list[str] | None:
        """Remove the question that `item` repeats and return its lines; None if it repeats none."""
        openings = [
            words(item.text[: pause.start()]) for pause in _QUESTION_END.finditer(item.text)
        ]
        repeated = next((text for text in reversed(openings) if text in self._open), None)
        # An answer in old history cannot close a question that the context still asks today.
        if repeated is None or item.imported or (item.moved and repeated in self._open_at_start):
            return None
        self.save()
        context = self._draft.open(self._path)
        lines = self._lines_by_question().get(repeated)
        if lines is None:
            return None
        self._draft.write(self._path, remove_lines(context, lines))
        self._open = set(self._lines_by_question())
        return [context.lines[number] for number in lines]

    def _lines_by_question(self) -> dict[str, range]:
        """Return the lines of each question in the context, by its words."""
        vocabulary = self._draft.snapshot.settings.vocabulary
        found = open_questions(self._draft.open(self._path), vocabulary)
        return {words(text): lines for text, lines in reversed(found)}
