"""Gather evidence: the items of journals and meeting notes, and the finished tasks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain

from contextos_vault.editing.distill.skip_cache import Ledgers, skippable_notes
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
from contextos_vault.vault.content.journals import day_of, days_of
from contextos_vault.vault.content.ledger import Baseline, Ledger
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.tasks import completed_sections, finished_on, tasks_on
from contextos_vault.vault.facts import key_facts
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.link_cache import LinkAwareCache
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import MaskedNote

RECENT = timedelta(days=90)
_Source = tuple[PublicNote, date]
_RoutedItem = tuple[Item, set[DomainOrProject]]
# The codes of the names that a section links to, and a row for each finished task. A row has the
# task's line within the section, its day's ordinal or 0, its code, and the homes of its owners.
_CachedSection = tuple[tuple[int, ...], list[tuple[int, int, str, list[str]]]]


class _FinishedTasks:
    """Reads the ticked tasks of the task list as items.

    Tasks under a "Completed" heading pile up over the years, so they are cached by section.
    Without this, distilling a five-year vault takes 24% longer.
    """

    def __init__(self, snapshot: Snapshot, router: Router, note: Note) -> None:
        self._snapshot = snapshot
        self._router = router
        self._note = note
        sections = completed_sections(note, snapshot.settings.vocabulary)
        self._filed_lines = {number for section in sections for number in section.lines}

    def unfiled(self) -> Iterator[Item]:
        """Yield the ticked tasks that are not under a "Completed" heading yet."""
        return self._items_on(n for n in range(len(self._note.lines)) if n not in self._filed_lines)

    def filed(self, cache: LinkAwareCache) -> list[_RoutedItem]:
        """Return the tasks under "Completed" headings, with their owners.

        The items have a `code` but no text. Pass one to `with_text` before using it.
        """
        owners: list[DomainOrProject] = [*self._router.domains, *self._router.projects]
        by_home = {owner.home: owner for owner in owners}
        found = []
        for section, (_, rows) in self._cached_sections(cache):
            for offset, ordinal, code, homes in rows:
                day = date.fromordinal(ordinal) if ordinal else self._snapshot.today
                lines = (section.start + offset,)
                item = Item(
                    ItemKind.DONE, self._note, day, lines, is_dated=bool(ordinal), code=code
                )
                found.append((item, {by_home[home] for home in homes}))
        return found

    def with_text(self, item: Item) -> Item:
        """Return the item parsed in full if it came from the cache, and otherwise as it is."""
        return next(self._items_on(item.lines)) if item.code else item

    def _cached_sections(self, cache: LinkAwareCache) -> list[tuple[Section, _CachedSection]]:
        """Return each "Completed" section with its rows, and parse only those that changed."""
        note = self._note
        note_owners = ascii(sorted(owner.home for owner in self._router.of_note(note)))
        old: dict[str, _CachedSection] = cache.get(note.path, note_owners) or {}
        new: dict[str, _CachedSection] = {}
        found = []
        ends = [*(section.start for section in note.sections[1:]), len(note.lines)]
        for section, end in zip(note.sections, ends, strict=False):
            if section.start in self._filed_lines:
                key = self._digest(section, end)
                new[key] = old.get(key) or self._parse_section(section, end)
                found.append((section, new[key]))
        if new.keys() != old.keys():
            linked = tuple({code for names, _ in new.values() for code in names})
            cache.put(note.path, note_owners, linked, new)
        return found

    def _items_on(self, numbers: Iterable[int]) -> Iterator[Item]:
        note = self._note
        for task in tasks_on(note, numbers):
            if task.is_done:
                day = finished_on(note, task)
                # A fresh tick counts as today's. A task filed with no date could be of any day.
                is_dated = bool(day) or task.line not in self._filed_lines
                day = day or self._snapshot.today
                lines = (task.line,)
                yield Item(
                    ItemKind.DONE, note, day, lines, task.title, task=task, is_dated=is_dated
                )

    def _parse_section(self, section: Section, end: int) -> _CachedSection:
        codes = LineCodes(self._snapshot.index)
        rows = [
            (
                item.lines[0] - section.start,
                item.day.toordinal() if item.is_dated else 0,
                codes.of(self._note, item.lines[0]),
                [owner.home for owner in owners_of(self._router, item)],
            )
            for item in self._items_on(range(section.start, end))
        ]
        return linked_names(self._note, _lines_and_headings(section, end)), rows

    def _digest(self, section: Section, end: int) -> str:
        """Return a digest of all the text on which a section's rows depend."""
        numbers = _lines_and_headings(section, end)
        texts = (lines[n] for lines in (self._note.lines, self._note.visible) for n in numbers)
        return digest_of("\n".join([str(end - section.start), *texts]))


def _lines_and_headings(section: Section, end: int) -> list[int]:
    """Return a section's line numbers up to `end`, and then those of the headings around it."""
    headings = (range(outer.start, outer.body) for outer in section.lineage[1:])
    return list(chain(range(section.start, end), *headings))


def recent_decisions(snapshot: Snapshot) -> Iterator[Item]:
    """Yield the recent decisions in public journals and meeting notes, except quoted ones."""
    for path, day in days_of(snapshot, snapshot.paths_of(Kind.DAILY, Kind.MEETING)).items():
        if day and snapshot.today - day <= RECENT and (note := snapshot.note(path)):
            yield from (
                item for item in recent_decisions_in(snapshot, note, day) if not item.imported
            )


def recent_decisions_in(
    snapshot: Snapshot, note: Note, day: date | None, within: range | None = None
) -> Iterator[Item]:
    """Yield the decisions in a note, or in its lines `within`, provided that `day` is recent."""
    if day and timedelta() <= snapshot.today - day <= RECENT:
        reader = ItemReader(note, day, snapshot.settings.vocabulary, generated_lines(note))
        yield from (item for item in reader.items(within) if item.kind is ItemKind.DECISION)


class Evidence:
    """Holds every item that may be new to one of the ledgers, with the owners it is routed to."""

    def __init__(
        self,
        items: list[_RoutedItem],
        baseline: Baseline,
        finished: _FinishedTasks,
        skipped: list[str],
    ) -> None:
        self.skipped = skipped  # a sentence for each note that could not be used
        self._items = items
        self._baseline = baseline
        self._finished = finished
        self._by_owner: dict[DomainOrProject, list[Item]] = {}
        for item, owners in items:
            for owner in owners:
                self._by_owner.setdefault(owner, []).append(item)

    def take_for(self, owner: DomainOrProject, ledger: Ledger) -> list[Item]:
        """Return the owner's items that its ledger lacks, and record them in the ledger."""
        return self._take(self._by_owner.get(owner, []), ledger)

    def new_for(self, owner: DomainOrProject, ledger: Ledger) -> list[Item]:
        """Return the owner's marked items that its ledger has never had, without recording them."""
        lost = {receipt.source for receipt in ledger.lost}
        by_note: dict[Note, list[Item]] = {}
        for item in self._by_owner.get(owner, []):
            if item.kind not in (ItemKind.PROSE, ItemKind.DONE) and item.note.path not in lost:
                by_note.setdefault(item.note, []).append(item)
        found = []
        for note, items in by_note.items():
            unknown = ledger.unknown_lines(note, items[0].day, [item.lines[0] for item in items])
            found += [item for item in items if item.lines[0] in unknown]
        return found

    def take_unrouted(self, known_owners: set[DomainOrProject], ledger: Ledger) -> list[Item]:
        """Return the new items that belong to none of these owners, and record them."""
        items = [
            item
            for item, owners in self._items
            if owners.isdisjoint(known_owners) and item.kind is not ItemKind.VALUE
        ]
        return self._take(items, ledger)

    def _take(self, items: list[Item], ledger: Ledger) -> list[Item]:
        """Return and record whatever of these items is in the ledger's window and new to it."""
        parts = (self._baseline.part_in_window(item, ledger.since) for item in items)
        return [self._finished.with_text(item) for item in ledger.take([p for p in parts if p])]


def gather_evidence(draft: Draft, router: Router, ledgers: Ledgers) -> Evidence:
    """Read and route what may be new to the ledgers. The first run also records the baseline."""
    snapshot = draft.snapshot
    since = ledgers.since
    baseline = Baseline(snapshot)
    task_list = snapshot.note(snapshot.layout.tasks)
    finished = _FinishedTasks(snapshot, router, task_list or Note(snapshot.layout.tasks, ""))

    cache = routing_cache(snapshot, router, "routed", sorted(ledgers.homes))
    paths = snapshot.paths_of(*TEMPLATES)
    skippable = skippable_notes(snapshot, cache, ledgers, baseline, paths)
    tasks = finished.filed(cache)
    cache.save()

    sources, skipped = _read_sources(snapshot, [p for p in paths if p not in skippable], since)
    written = [
        item
        for note, day in sources
        if _may_hold_news(snapshot, baseline, note, day, since)
        for item in _public_items(snapshot, note, day)
    ]
    if baseline.is_new:
        _record_baseline(draft, baseline, sources, task_list)

    def is_in_window(item: Item) -> bool:
        return item.day <= snapshot.today and baseline.part_in_window(item, since) is not None

    tasks = [(item, owners) for item, owners in tasks if is_in_window(item)]
    tasks += [_route(snapshot, router, item) for item in finished.unfiled() if is_in_window(item)]
    tasks.sort(key=lambda routed: routed[0].lines[0])  # a ledger's row has them in list order
    others = [_route(snapshot, router, item) for item in written if is_in_window(item)]
    return Evidence([*tasks, *others], baseline, finished, skipped)


def _read_sources(
    snapshot: Snapshot, paths: list[str], since: date
) -> tuple[list[_Source], list[str]]:
    """Return the public notes dated up to today, and a sentence on each that cannot be used."""
    sources = []
    skipped = []
    for path in paths:
        if snapshot.is_private(path):
            continue
        note = snapshot.note(path)
        day = day_of(snapshot, path)
        if note and day and day <= snapshot.today:
            sources.append((note, day))
        elif not note and (not day or day >= since):
            skipped.append(f"{path} cannot be read: {snapshot.why_unreadable(path)}.")
        elif not day:
            skipped.append(f"{path} has no date, so it was not read. Give it a `date`.")
    if reason := snapshot.why_unreadable(snapshot.layout.tasks):
        skipped.append(f"{snapshot.layout.tasks} cannot be read: {reason}.")
    return sources, skipped


def _may_hold_news(
    snapshot: Snapshot, baseline: Baseline, note: Note, day: date, since: date
) -> bool:
    """Return whether a note is in the window that opens on `since`, or may reach into it.

    An older note does if it has changed, or at the first run if it has a heading with a later date.
    """
    if day >= since:
        return True
    if baseline.is_new:
        return last_day_of(snapshot, note, day) >= since
    return not baseline.is_unchanged(note)


def _record_baseline(
    draft: Draft, baseline: Baseline, sources: list[_Source], task_list: Note | None
) -> None:
    """Store the fingerprints of all that is written, so that later additions can be told apart."""
    # Unmasked, or a withheld line would count as an addition once its source is public again.
    notes = [(draft.open(note.path), day) for note, day in sources]
    if task_list:
        notes.append((task_list, draft.snapshot.today))
    baseline.record_once(notes)
    draft.write(baseline.ledger.path, baseline.ledger.text())


def _route(snapshot: Snapshot, router: Router, item: Item) -> _RoutedItem:
    """Return the item with its owners. A value whose key is ambiguous is marked `unsure`."""
    owners = owners_of(router, item)
    if item.fact and _is_key_ambiguous(snapshot, router, item, owners):
        item = replace(item, unsure=True)
    return item, owners


def _is_key_ambiguous(
    snapshot: Snapshot, router: Router, item: Item, owners: set[DomainOrProject]
) -> bool:
    """Return whether a value's key may mean something other than the context's fact.

    Examples are `Price: 99` under the bullet "Competitor", and two domains that each have a price.
    """
    assert item.fact
    domains = [owner for owner in owners if isinstance(owner, Domain)]
    if len(domains) > 1 and sum(_may_have_key(snapshot, d, item.fact.name) for d in domains) > 1:
        return True
    parent = next(iter(item.note.items_around(item.lines[0])), None)
    if parent is None or item.kind is ItemKind.FACT:
        return False
    label = words(item.note.visible[parent.start].partition(":")[0])
    is_marker = snapshot.settings.vocabulary.marker(label)
    return not (is_marker or router.is_label(item.note, parent.start))


def _may_have_key(snapshot: Snapshot, domain: Domain, name: str) -> bool:
    """Return whether a context has this key. One with private text is assumed to have it."""
    if snapshot.holds_private_text(domain.context):
        return True
    context = snapshot.note(domain.context)
    facts = key_facts(context, snapshot.settings.vocabulary) if context else []
    return any(fact.name == name for fact in facts)


def _public_items(snapshot: Snapshot, note: PublicNote, day: date) -> Iterator[Item]:
    """Yield the items of a note, except those with a line that came from a private note."""
    withheld = note.withheld if isinstance(note, MaskedNote) else frozenset()
    return (item for item in items_of(snapshot, note, day) if withheld.isdisjoint(item.lines))
