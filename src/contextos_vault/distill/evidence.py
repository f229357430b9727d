"""Gathering evidence: what was written in journals and meeting notes, and the tasks finished."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from contextos_vault.distill.baseline import Baseline
from contextos_vault.distill.items import Item, ItemKind
from contextos_vault.distill.reading import ItemReader
from contextos_vault.edits.draft import Draft
from contextos_vault.notes.footnotes import definitions
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import words
from contextos_vault.vault.domains import Domain, Owner
from contextos_vault.vault.facts import key_facts
from contextos_vault.vault.journals import day_of
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.logs import entry_date
from contextos_vault.vault.routing import Router
from contextos_vault.vault.task_list import completed_sections, finished_on
from contextos_vault.vault.templates import unwritten_lines

_TEMPLATES = {
    Kind.DAILY: "Daily-Journal",
    Kind.WEEKLY: "Weekly-Journal",
    Kind.MEETING: "Meeting-Note",
}
_LOOKING_BACK = {"review", "summary"}  # sections of a weekly journal written at the week's end


class Evidence:
    """Every item that may fall in a window opening on `since` or later, and whose it is."""

    def __init__(self, draft: Draft, router: Router, since: date) -> None:
        self._snapshot = snapshot = draft.snapshot
        self._router = router
        self._baseline = Baseline(draft)
        self.skipped: list[str] = []
        sources = list(self._sources(since))
        items = list(self._finished_tasks())
        for note, day in sources:
            if day >= since or not self._baseline.is_unchanged(note):
                items += self._items_of(note, day)
        tasks = snapshot.shareable(TASKS)
        self._baseline.record_once([*sources, *([(tasks, snapshot.today)] if tasks else [])])
        wanted = (item for item in items if self._baseline.inside(item, since))
        self._routed = [self._route(item) for item in wanted if item.day <= snapshot.today]

    def of(self, owner: Owner, since: date) -> list[Item]:
        items = (item for item, owners in self._routed if owner in owners)
        return list(filter(None, (self._baseline.inside(item, since) for item in items)))

    def of_none(self, among: set[Owner], since: date) -> list[Item]:
        items = (item for item, owners in self._routed if not owners & among)
        strays = (item for item in items if item.kind is not ItemKind.VALUE)
        return list(filter(None, (self._baseline.inside(item, since) for item in strays)))

    def _sources(self, since: date) -> Iterator[tuple[Note, date]]:
        snapshot = self._snapshot
        for path in (
            path for path in snapshot.paths_of(*_TEMPLATES) if not snapshot.is_private(path)
        ):
            note, day = snapshot.note(path), day_of(snapshot, path)
            if note and day and day <= snapshot.today:
                yield note, day
            elif not note and (not day or day >= since):
                self.skipped.append(f"{path} cannot be read: {snapshot.why_unreadable(path)}.")
            elif not day:
                self.skipped.append(f"{path} has no date, so it was not read. Give it a `date`.")
        if reason := snapshot.why_unreadable(TASKS):
            self.skipped.append(f"{TASKS} cannot be read: {reason}.")

    def _items_of(self, note: Note, day: date) -> Iterator[Item]:
        snapshot, vocabulary = self._snapshot, self._snapshot.settings.vocabulary
        skip = unwritten_lines(snapshot, note, _TEMPLATES[snapshot.kind(note.path)])
        # This section accounts for a distillation; it is no input to one.
        if report := vocabulary.find(note, "context_written"):
            skip.update(n for n in report.lines if note.section_at(n) is report)
        skip.update(*(lines for label, lines in definitions(note).items() if label[0] != "^"))
        for item in ItemReader(note, day, vocabulary, skip).items():
            yield replace(item, day=self._day_written(item))

    def _day_written(self, item: Item) -> date:
        """A note that spans days, such as a running one-to-one, dates its parts by heading."""
        today, kind = self._snapshot.today, self._snapshot.kind(item.note.path)
        if kind is Kind.DAILY:
            return item.day
        for outer in item.note.sections_around(item.lines[0]):
            if (day := entry_date(outer)) and item.day < day <= today:
                return day
            if kind is Kind.WEEKLY and _LOOKING_BACK & set(words(outer.title).split()):
                return min(item.day + timedelta(days=4), today)
        return item.day

    def _finished_tasks(self) -> Iterator[Item]:
        snapshot = self._snapshot
        note = snapshot.shareable(TASKS) or Note(TASKS, "")
        filed = completed_sections(note, snapshot.settings.vocabulary)
        for task in (task for task in note.tasks if task.is_done):
            day = finished_on(note, task)
            # Freshly ticked is today. Filed with no date could be any time.
            is_dated = bool(day) or not any(task.line in section.lines for section in filed)
            item = Item(ItemKind.DONE, note, day or snapshot.today, (task.line,), task.title)
            yield replace(item, task=task, is_dated=is_dated)

    def _route(self, item: Item) -> tuple[Item, set[Owner]]:
        """A marked line with no bearing of its own belongs where its paragraph does."""
        note = item.note
        owners = self._router.route(note, [n for n in item.lines if n not in item.details])
        if not owners and (block := note.block_at(item.lines[0])):
            around = self._router.route(note, [*item.lines, *block.lines])
            owners = around if len(around) == 1 else set()
        unsure = item.fact is not None and self._may_mean_another(item, owners)
        return replace(item, unsure=unsure), owners

    def _may_mean_another(self, item: Item, owners: set[Owner]) -> bool:
        """`Price: 99` under the bullet "Competitor", or where two domains each have a price."""
        assert item.fact
        vocabulary = self._snapshot.settings.vocabulary
        contexts = (self._snapshot.note(o.home) for o in owners if isinstance(o, Domain))
        names = ({fact.name for fact in key_facts(note, vocabulary)} for note in contexts if note)
        if len(owners) > 1 and sum(item.fact.name in known for known in names) > 1:
            return True
        parent = next(iter(item.note.items_around(item.lines[0])), None)
        if parent is None or item.kind is ItemKind.FACT:
            return False
        label = words(item.note.visible[parent.start].partition(":")[0])
        return not (vocabulary.marker(label) or self._router.is_label(item.note, parent.start))
