"""Weighing new values against a context's key facts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from contextos_vault.editing.distill.quoting import attributed, copied, source_link
from contextos_vault.editing.distill.report import Action
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import (
    add_beside,
    add_facts,
    add_questions,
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
    comparable,
    key_facts,
    open_questions,
    proposal_text,
    proposed_values,
)


@dataclass(frozen=True)
class Verdict:
    """What became of a value, and the lines that tell the log so."""

    deed: Action | None = None
    log: Sequence[str] = ()


class Scales:
    def __init__(self, draft: Draft, domain: Domain) -> None:
        self._draft = draft
        self._domain = domain
        self._vocabulary = draft.snapshot.settings.vocabulary
        self._updated = self._context.properties.date("updated")
        self._added: dict[str, tuple[str, str]] = {}  # by name, and not yet written
        self._parsed: tuple[Note, dict[str, list[Fact]]] | None = None

    @property
    def _context(self) -> Note:
        return self._draft.open(self._domain.context)

    def save(self) -> None:
        """Write the new facts. They are gathered so that the context is not parsed for each."""
        if self._added:
            self._write(add_facts(self._context, self._vocabulary, self._added.values()))
            self._added = {}

    def weigh(self, item: Item, rivals: Sequence[Item]) -> Verdict | None:
        """Apply a value, or return None when the line is no key fact of this context.

        `rivals` are the later values for the same key in this run.
        """
        assert item.fact
        standing = self._standing(item.fact.name)
        if not standing:
            if item.kind is not ItemKind.FACT:
                return None
            restated = any(
                item.moved and other.moved and other.kind is item.kind for other in rivals
            )
            return Verdict() if restated else self._add(item, item.fact)
        if len({fact.scope for fact in standing}) > 1:
            return None  # it stands under several headings, and only a reader knows which is meant
        if self._is_newer(item, standing):
            return self._replace(item, item.fact, standing)
        if any(_agree(item.fact, fact) for fact in standing):
            return Verdict()
        if any(_is_like(item, other) or self._is_newer(other, standing) for other in rivals):
            return Verdict() if item.moved else Verdict(Action.NOTED, [self._line("Noted", item)])
        return self._doubt(item, item.fact, standing[0])

    def _standing(self, name: str) -> list[Fact]:
        if name in self._added:
            self.save()
        context = self._context
        if self._parsed is None or self._parsed[0] is not context:
            self._parsed = context, {}
            for fact in key_facts(context, self._vocabulary):
                self._parsed[1].setdefault(fact.name, []).append(fact)
        return self._parsed[1].get(name, [])

    def _add(self, item: Item, new: Fact) -> Verdict:
        value = attributed(self._draft.snapshot, item, new.value, self._domain.context)
        self._added[new.name] = new.key, value
        return Verdict(Action.FACT_ADDED, [] if item.moved else [self._line("Fact", item)])

    def _replace(self, item: Item, new: Fact, standing: list[Fact]) -> Verdict:
        context, first = self._context, standing[0]
        settled = [
            doubt
            for doubt in proposed_values(context)
            if doubt.name == new.name and (self._date_of(doubt) or date.min) <= item.day
        ]
        outdated = [*standing[1:], *settled]
        if _agree(new, first) and not outdated and not CONFIRM.search(context.lines[first.line]):
            return Verdict()
        value = attributed(self._draft.snapshot, item, new.value, context.path)
        text, was = replace_facts(context, first, value, outdated)
        self._write(text)
        return Verdict(Action.FACT_CHANGED, replacement_record(self._line("Fact", item), was))

    def _doubt(self, item: Item, new: Fact, standing: Fact) -> Verdict:
        snapshot, context = self._draft.snapshot, self._context
        if any(doubt.name == new.name and _agree(doubt, new) for doubt in proposed_values(context)):
            return Verdict()
        value = copied(snapshot, item, new.value, context.path)
        text = proposal_text(standing.key, value, source_link(snapshot, item))
        self._write(add_beside(context, standing, text))
        log = f"{self._line('Unsettled', item)}, while the context says {standing.value}"
        return Verdict(Action.FACT_DOUBTED, [] if item.moved else [log])

    def _is_newer(self, item: Item, standing: list[Fact]) -> bool:
        if item.moved or item.imported or item.unsure or not _is_about(item, standing[0]):
            return False
        day = max(self._date_of(fact) or date.min for fact in standing)
        if item.day == day:
            return item.is_latest or self._follows_in_source(item, standing[0])
        return item.day > day

    def _follows_in_source(self, item: Item, standing: Fact) -> bool:
        """Within one note, the lower line is the later."""
        if self._source_of(standing) != item.note.path:
            return False
        said = (comparable(line) for line in item.note.lines)
        key, value = comparable(standing.key), comparable(standing.value)
        places = [n for n, line in enumerate(said) if key in line and value in line]
        return bool(places) and places[0] < item.lines[0]

    def _date_of(self, fact: Fact) -> date | None:
        return source_day(self._draft.snapshot, self._context, fact.source) or self._updated

    def _source_of(self, fact: Fact) -> str | None:
        link = next(links_in(fact.source, fact.source), None)
        resolver = self._draft.snapshot.resolver
        return resolver.resolve(link.target, self._domain.context) if link else None

    def _line(self, label: str, item: Item) -> str:
        assert item.fact
        text = f"{item.fact.key}: {item.fact.value}"
        return f"{label}: {attributed(self._draft.snapshot, item, text, self._domain.log)}"

    def _write(self, text: str) -> None:
        self._draft.write(self._domain.context, text)


def _agree(one: Fact, other: Fact) -> bool:
    return comparable(one.value) == comparable(other.value)


def _is_about(item: Item, standing: Fact) -> bool:
    """A fact under the bullet "Acme" is replaced only by a line that stands near that name."""
    note, line = item.note, item.lines[0]
    headings = [section.start for section in note.sections_around(line)]
    bullets = [parent.start for parent in note.items_around(line)]
    nearby = " ".join([note.name, *(note.lines[number] for number in (*headings, *bullets, line))])
    return standing.parent in words(nearby)


def _is_like(one: Item, other: Item) -> bool:
    return (one.moved, one.imported, one.unsure) == (other.moved, other.imported, other.unsure)


# Where the repeated question may end and its answer begin.
_PAUSE = re.compile(r"[?？:：.;—–→]|\s-|=>|$")


class Questions:
    def __init__(self, draft: Draft, domain: Domain) -> None:
        self._draft = draft
        self._path = domain.context
        self._standing = set(self._written())
        self._open = set(self._standing)
        self._added: list[str] = []  # not yet written

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def open(self, item: Item) -> bool:
        question = words(bare_value(item.text))
        if question in self._open:
            return False
        self._open.add(question)
        self._added.append(attributed(self._draft.snapshot, item, item.text, self._path))
        return True

    def save(self) -> None:
        """Write the new questions. They are gathered so that the context is not parsed for each."""
        if self._added:
            vocabulary, context = (
                self._draft.snapshot.settings.vocabulary,
                self._draft.open(self._path),
            )
            self._draft.write(self._path, add_questions(context, vocabulary, self._added))
            self._added = []

    def close(self, item: Item) -> list[str] | None:
        """Remove the question that `item` repeats and return its lines; None if it repeats none."""
        openings = [words(item.text[: pause.start()]) for pause in _PAUSE.finditer(item.text)]
        repeated = next((text for text in reversed(openings) if text in self._open), None)
        # An answer in old history cannot close a question that the context still asks today.
        if repeated is None or item.imported or (item.moved and repeated in self._standing):
            return None
        self.save()
        context, lines = self._draft.open(self._path), self._written().get(repeated)
        if lines is None:
            return None
        self._draft.write(self._path, remove_lines(context, lines))
        self._open = set(self._written())
        return [context.lines[number] for number in lines]

    def _written(self) -> dict[str, range]:
        """Return the lines of each question in the context, by its words."""
        vocabulary = self._draft.snapshot.settings.vocabulary
        found = open_questions(self._draft.open(self._path), vocabulary)
        return {words(text): lines for text, lines in reversed(found)}
