"""Gathering evidence: what was written in journals and meeting notes, and the tasks finished."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from contextos_vault.distill.baseline import Baseline
from contextos_vault.distill.items import Item, ItemKind
from contextos_vault.distill.settled import Books, settled
from contextos_vault.distill.sources import TEMPLATES, items_of, last_day_of, owners_of
from contextos_vault.edits.draft import Draft
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import words
from contextos_vault.vault.domains import Domain, Owner
from contextos_vault.vault.facts import key_facts
from contextos_vault.vault.journals import MANY_NOTES, day_of
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.routing import Router
from contextos_vault.vault.task_list import completed_sections, finished_on, tasks_on


class Evidence:
    """Every item that may be news to one of the ledgers, and whose it is."""

    def __init__(self, draft: Draft, router: Router, books: Books) -> None:
        since = books.since
        self._snapshot = snapshot = draft.snapshot
        self._router = router
        self._baseline = Baseline(draft)
        self.skipped: list[str] = []
        sources = list(self._sources(books))
        items = list(self._finished_tasks())
        for note, day in sources:
            if day >= since or self._may_hold_news(note, day, since):
                items += items_of(snapshot, note, day)
        tasks = snapshot.shareable(TASKS)
        self._baseline.record_once([*sources, *([(tasks, snapshot.today)] if tasks else [])])
        wanted = (item for item in items if self._baseline.inside(item, since))
        self._routed = [self._route(item) for item in wanted if item.day <= snapshot.today]
        self._by_owner: dict[Owner, list[Item]] = {}
        for item, owners in self._routed:
            for owner in owners:
                self._by_owner.setdefault(owner, []).append(item)

    def of(self, owner: Owner, since: date) -> list[Item]:
        items = self._by_owner.get(owner, ())
        return list(filter(None, (self._baseline.inside(item, since) for item in items)))

    def of_none(self, among: set[Owner], since: date) -> list[Item]:
        items = (item for item, owners in self._routed if not owners & among)
        strays = (item for item in items if item.kind is not ItemKind.VALUE)
        return list(filter(None, (self._baseline.inside(item, since) for item in strays)))

    def _sources(self, books: Books) -> Iterator[tuple[Note, date]]:
        snapshot, since = self._snapshot, books.since
        paths = snapshot.paths_of(*TEMPLATES)
        if len(paths) >= MANY_NOTES and not self._baseline.is_new:
            done = settled(snapshot, self._router, books, self._baseline, paths)
            paths = [path for path in paths if path not in done]
        for path in (path for path in paths if not snapshot.is_private(path)):
            note, day = snapshot.note(path), day_of(snapshot, path)
            if note and day and day <= snapshot.today:
                yield note, day
            elif not note and (not day or day >= since):
                self.skipped.append(f"{path} cannot be read: {snapshot.why_unreadable(path)}.")
            elif not day:
                self.skipped.append(f"{path} has no date, so it was not read. Give it a `date`.")
        if reason := snapshot.why_unreadable(TASKS):
            self.skipped.append(f"{TASKS} cannot be read: {reason}.")

    def _may_hold_news(self, note: Note, day: date, since: date) -> bool:
        """Of a note from before the window. At the first run, only a later heading can tell so."""
        if self._baseline.is_new and last_day_of(self._snapshot, note, day) < since:
            return False
        return not self._baseline.is_unchanged(note)

    def _finished_tasks(self) -> Iterator[Item]:
        snapshot = self._snapshot
        note = snapshot.shareable(TASKS) or Note(TASKS, "")
        filed = completed_sections(note, snapshot.settings.vocabulary)
        for task in (task for task in tasks_on(note, range(len(note.lines))) if task.is_done):
            day = finished_on(note, task)
            # Freshly ticked is today. Filed with no date could be any time.
            is_dated = bool(day) or not any(task.line in section.lines for section in filed)
            day, lines = day or snapshot.today, (task.line,)
            yield Item(ItemKind.DONE, note, day, lines, task.title, task=task, is_dated=is_dated)

    def _route(self, item: Item) -> tuple[Item, set[Owner]]:
        owners = owners_of(self._router, item)
        unsure = item.fact is not None and self._may_mean_another(item, owners)
        return replace(item, unsure=True) if unsure else item, owners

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
