"""Gathering evidence: what was written in journals and meeting notes, and the tasks finished."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from contextos_vault.editing.distill.finished import Finished
from contextos_vault.editing.distill.skip_cache import Books, settled
from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import words
from contextos_vault.vault.content.baseline import Baseline
from contextos_vault.vault.content.domains import Domain, Owner
from contextos_vault.vault.content.evidence import (
    TEMPLATES,
    items_of,
    last_day_of,
    owners_of,
    routing_memo,
)
from contextos_vault.vault.content.facts import key_facts
from contextos_vault.vault.content.journals import MANY_NOTES, day_of
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.vault_items import Item, ItemKind
from contextos_vault.vault.layout import TASKS


class Evidence:
    """Every item that may be news to one of the ledgers, and whose it is."""

    def __init__(self, draft: Draft, router: Router, books: Books) -> None:
        since = books.since
        self._snapshot = snapshot = draft.snapshot
        self._router = router
        self._baseline = Baseline(snapshot)
        self.skipped: list[str] = []
        paths, tasks = snapshot.paths_of(*TEMPLATES), snapshot.shareable(TASKS)
        self.finished = Finished(snapshot, router, tasks or Note(TASKS, ""))
        if len(paths) >= MANY_NOTES and not self._baseline.is_new:
            memo = routing_memo(snapshot, router, "offers", sorted(books.homes))
            done = settled(snapshot, memo, books, self._baseline, paths)
            paths = [path for path in paths if path not in done]
            items, filed = list(self.finished.unfiled()), self.finished.filed(memo)
            memo.save()
        else:
            items, filed = list(self.finished.all()), []
        sources = list(self._sources(paths, since))
        for note, day in sources:
            if day >= since or self._may_hold_news(note, day, since):
                items += items_of(snapshot, note, day)
        self._baseline.record_once([*sources, *([(tasks, snapshot.today)] if tasks else [])])
        draft.write(self._baseline.ledger.path, self._baseline.ledger.text())
        # In the order of the list, as a ledger's row has them.
        pairs: list[tuple[Item, set[Owner] | None]] = [*filed, *((item, None) for item in items)]
        pairs.sort(key=lambda pair: pair[0].lines[0] if pair[0].note is tasks else math.inf)
        self._routed = [
            self._route(item) if owners is None else (item, owners)
            for item, owners in pairs
            if self._baseline.inside(item, since) and item.day <= snapshot.today
        ]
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
        inside = filter(None, (self._baseline.inside(item, since) for item in strays))
        return list(map(self.finished.whole, inside))

    def _sources(self, paths: list[str], since: date) -> Iterator[tuple[Note, date]]:
        snapshot = self._snapshot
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
