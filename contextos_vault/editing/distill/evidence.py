"""Gathering evidence: what was written in journals and meeting notes, and the tasks finished."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain

from contextos_vault.editing.distill.skip_cache import Ledgers, settled
from contextos_vault.editing.draft import Draft
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import words
from contextos_vault.vault.cache import digest_of
from contextos_vault.vault.content.domains import Domain, DomainOrProject
from contextos_vault.vault.content.evidence import (
    TEMPLATES,
    items_of,
    last_day_of,
    linked_names,
    owners_of,
    routing_cache,
)
from contextos_vault.vault.content.items import Item, ItemKind, ItemReader
from contextos_vault.vault.content.journals import MANY_NOTES, day_of, days_of
from contextos_vault.vault.content.ledger import Baseline, LineCodes
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.tasks import completed_sections, finished_on, tasks_on
from contextos_vault.vault.facts import key_facts
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.link_cache import LinkAwareCache
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import MaskedNote

# The names that a section links to. For each task its line in the section, its day's ordinal or 0,
# its code and its owners' homes.
_Filed = tuple[tuple[int, ...], list[tuple[int, int, str, list[str]]]]


class Finished:
    def __init__(self, snapshot: Snapshot, router: Router, note: Note) -> None:
        self._snapshot, self._router, self._note = snapshot, router, note
        filed = completed_sections(note, snapshot.settings.vocabulary)
        self._filed = {number for section in filed for number in section.lines}

    def all(self) -> Iterator[Item]:
        return self._on(range(len(self._note.lines)))

    def unfiled(self) -> Iterator[Item]:
        return self._on(n for n in range(len(self._note.lines)) if n not in self._filed)

    def filed(self, memo: LinkAwareCache) -> list[tuple[Item, set[DomainOrProject]]]:
        """With their owners. Each has only its `code` until it is made `whole`."""
        note, router, found = self._note, self._router, []
        owners: list[DomainOrProject] = [*router.domains, *router.projects]
        by_home = {owner.home: owner for owner in owners}
        basis = ascii(sorted(owner.home for owner in router.of_note(note)))
        known: dict[str, _Filed] = memo.get(note.path, basis) or {}
        kept: dict[str, _Filed] = {}
        ends = [*(section.start for section in note.sections[1:]), len(note.lines)]
        for section, end in zip(note.sections, ends, strict=False):
            if section.start in self._filed:
                key = self._digest(section, end)
                kept[key] = known.get(key) or self._read(section, end)
                for offset, ordinal, code, homes in kept[key][1]:
                    day = date.fromordinal(ordinal) if ordinal else self._snapshot.today
                    lines = (section.start + offset,)
                    item = Item(ItemKind.DONE, note, day, lines, is_dated=bool(ordinal), code=code)
                    found.append((item, {by_home[home] for home in homes}))
        if kept.keys() != known.keys():
            linked = tuple({code for names, _ in kept.values() for code in names})
            memo.put(note.path, basis, linked, kept)
        return found

    def whole(self, item: Item) -> Item:
        return next(self._on(item.lines)) if item.code else item

    def _on(self, numbers: Iterable[int]) -> Iterator[Item]:
        note = self._note
        for task in (task for task in tasks_on(note, numbers) if task.is_done):
            day = finished_on(note, task)
            # Freshly ticked is today. Filed with no date could be any time.
            is_dated = bool(day) or task.line not in self._filed
            day, lines = day or self._snapshot.today, (task.line,)
            yield Item(ItemKind.DONE, note, day, lines, task.title, task=task, is_dated=is_dated)

    def _read(self, section: Section, end: int) -> _Filed:
        codes = LineCodes(self._snapshot.index)
        return linked_names(self._note, _bearing_on(section, end)), [
            (
                item.lines[0] - section.start,
                item.day.toordinal() if item.is_dated else 0,
                codes.of(self._note, item.lines[0]),
                [owner.home for owner in owners_of(self._router, item)],
            )
            for item in self._on(range(section.start, end))
        ]

    def _digest(self, section: Section, end: int) -> str:
        numbers, note = _bearing_on(section, end), self._note
        texts = (lines[number] for lines in (note.lines, note.visible) for number in numbers)
        return digest_of("\n".join([str(end - section.start), *texts]))


def _bearing_on(section: Section, end: int) -> list[int]:
    """The section's own lines, then the headings around it."""
    headings = (range(outer.start, outer.body) for outer in section.lineage[1:])
    return list(chain(range(section.start, end), *headings))


RECENT = timedelta(days=90)


def noted_decisions(snapshot: Snapshot) -> Iterator[Item]:
    """Those in journals and meeting notes, less what is only quoted there."""
    for path, day in days_of(snapshot, snapshot.paths_of(Kind.DAILY, Kind.MEETING)).items():
        if day and snapshot.today - day <= RECENT and (note := snapshot.note(path)):
            yield from (item for item in decisions_in(snapshot, note, day) if not item.imported)


def decisions_in(
    snapshot: Snapshot, note: Note, day: date | None, within: range | None = None
) -> Iterator[Item]:
    if day and timedelta() <= snapshot.today - day <= RECENT:
        reader = ItemReader(note, day, snapshot.settings.vocabulary, generated_lines(note))
        yield from (item for item in reader.items(within) if item.kind is ItemKind.DECISION)


class Evidence:
    """Every item that may be news to one of the ledgers, and whose it is."""

    def __init__(self, draft: Draft, router: Router, books: Ledgers) -> None:
        since = books.since
        self._snapshot = snapshot = draft.snapshot
        self._router = router
        self._baseline = Baseline(snapshot)
        self.skipped: list[str] = []
        paths, tasks = snapshot.paths_of(*TEMPLATES), snapshot.note(TASKS)
        self.finished = Finished(snapshot, router, tasks or Note(TASKS, ""))
        if len(paths) >= MANY_NOTES and not self._baseline.is_new:
            memo = routing_cache(snapshot, router, "offers", sorted(books.homes))
            done = settled(snapshot, memo, books, self._baseline, paths)
            paths = [path for path in paths if path not in done]
            items, filed = list(self.finished.unfiled()), self.finished.filed(memo)
            memo.save()
        else:
            items, filed = list(self.finished.all()), []
        sources = list(self._sources(paths, since))
        for note, day in sources:
            if day >= since or self._may_hold_news(note, day, since):
                items += _public_items(snapshot, note, day)
        unmasked = [(draft.open(note.path), day) for note, day in sources]
        self._baseline.record_once([*unmasked, *([(tasks, snapshot.today)] if tasks else [])])
        draft.write(self._baseline.ledger.path, self._baseline.ledger.text())
        # In the order of the list, as a ledger's row has them.
        pairs: list[tuple[Item, set[DomainOrProject] | None]] = [
            *filed,
            *((item, None) for item in items),
        ]
        pairs.sort(key=lambda pair: pair[0].lines[0] if pair[0].note is tasks else math.inf)
        self._routed = [
            self._route(item) if owners is None else (item, owners)
            for item, owners in pairs
            if self._baseline.inside(item, since) and item.day <= snapshot.today
        ]
        self._by_owner: dict[DomainOrProject, list[Item]] = {}
        for item, owners in self._routed:
            for owner in owners:
                self._by_owner.setdefault(owner, []).append(item)

    def of(self, owner: DomainOrProject, since: date) -> list[Item]:
        items = self._by_owner.get(owner, ())
        return list(filter(None, (self._baseline.inside(item, since) for item in items)))

    def of_none(self, among: set[DomainOrProject], since: date) -> list[Item]:
        items = (item for item, owners in self._routed if not owners & among)
        strays = (item for item in items if item.kind is not ItemKind.VALUE)
        inside = filter(None, (self._baseline.inside(item, since) for item in strays))
        return list(map(self.finished.whole, inside))

    def _sources(self, paths: list[str], since: date) -> Iterator[tuple[PublicNote, date]]:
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

    def _route(self, item: Item) -> tuple[Item, set[DomainOrProject]]:
        owners = owners_of(self._router, item)
        unsure = item.fact is not None and self._may_mean_another(item, owners)
        return replace(item, unsure=True) if unsure else item, owners

    def _may_mean_another(self, item: Item, owners: set[DomainOrProject]) -> bool:
        """`Price: 99` under the bullet "Competitor", or where two domains each have a price."""
        assert item.fact
        vocabulary = self._snapshot.settings.vocabulary
        domains = [owner for owner in owners if isinstance(owner, Domain)]
        if len(domains) > 1 and sum(self._may_have_key(d, item.fact.name) for d in domains) > 1:
            return True
        parent = next(iter(item.note.items_around(item.lines[0])), None)
        if parent is None or item.kind is ItemKind.FACT:
            return False
        label = words(item.note.visible[parent.start].partition(":")[0])
        return not (vocabulary.marker(label) or self._router.is_label(item.note, parent.start))

    def _may_have_key(self, domain: Domain, name: str) -> bool:
        """Return whether a context has this key. One with private text is assumed to."""
        snapshot = self._snapshot
        if snapshot.holds_private_text(domain.context):
            return True
        context = snapshot.note(domain.context)
        facts = key_facts(context, snapshot.settings.vocabulary) if context else []
        return any(fact.name == name for fact in facts)


def _public_items(snapshot: Snapshot, note: PublicNote, day: date) -> Iterator[Item]:
    """Yield the items of a note, except those with a line that came from a private note."""
    withheld = note.withheld if isinstance(note, MaskedNote) else frozenset()
    return (item for item in items_of(snapshot, note, day) if withheld.isdisjoint(item.lines))
