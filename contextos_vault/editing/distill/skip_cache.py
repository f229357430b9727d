"""Passing over the old notes from which a distillation would take nothing.

Only what a note offers to each ledger is cached. The ledgers themselves are read every time, so an
undo or a sync that changes one is never missed.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

from contextos_vault.markdown.dates import monday_of
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.cache import digest_of
from contextos_vault.vault.content.evidence import items_of, last_day_of, linked_names, owners_of
from contextos_vault.vault.content.items import ItemKind
from contextos_vault.vault.content.journals import days_of
from contextos_vault.vault.content.ledger import Baseline, Ledger, LineCodes
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.link_cache import LinkAwareCache
from contextos_vault.vault.snapshot import Snapshot

STRAYS = ""  # stands for an owner's home where there is no owner

# The ordinal of the note's last day, and by owner's home the codes of the lines, as a row has them.
Offers = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class Ledgers:
    """What a run takes evidence into."""

    ledgers: Mapping[str, Ledger]  # by owner's home
    homes: frozenset[str]  # of the owners whose items are no strays
    since: date  # when the earliest window opens
    opened: date  # notes from this day on are likely to hold news, so are simply read


def settled(
    snapshot: Snapshot, memo: LinkAwareCache, books: Ledgers, baseline: Baseline, paths: list[str]
) -> set[str]:
    """Those of `paths` that would change no ledger, and appear in no report."""
    if baseline.is_new:  # the first run reads every note, to record the baseline
        return set()
    metadata, private = snapshot.metadata, snapshot.private_paths
    old = {
        path: day
        for path, day in days_of(snapshot, paths).items()
        if day and day < books.opened and metadata[path].digest and path not in private
    }
    unchanged = {path for path in old if baseline.holds(path, metadata[path].lines_code)}
    found = {path for path in unchanged if old[path] < books.since}
    due = {path: day for path, day in old.items() if path not in found}
    monday = monday_of(snapshot.today).toordinal()  # this week's days may still change
    for path, (last, codes) in _offers(snapshot, memo, books.homes, due).items():
        if last < monday and all(
            ledger.has_taken(path, old[path], offered)
            or (path in unchanged and last < ledger.since.toordinal())
            for home, offered in codes.items()
            if (ledger := books.ledgers.get(home))
        ):
            found.add(path)
    return found


def _offers(
    snapshot: Snapshot, memo: LinkAwareCache, homes: Collection[str], days: Mapping[str, date]
) -> dict[str, Offers]:
    metadata = snapshot.metadata
    unknown = [
        (path, day) for path, day in days.items() if not memo.get(path, metadata[path].digest)
    ]
    for entry in parallel_map(_read, (snapshot, homes), unknown):
        memo.put(*entry)
    return {path: offers for path in days if (offers := memo.get(path, metadata[path].digest))}


def _read(
    shared: tuple[Snapshot, Collection[str]], sources: list[tuple[str, date]]
) -> list[tuple[str, str, tuple[int, ...], Offers]]:
    snapshot, homes = shared[0].without_loaded_notes(), shared[1]
    router, codes, found = Router(snapshot), LineCodes(snapshot.index), []
    for path, day in sources:
        if not (note := snapshot.note(path)):
            continue
        lines: dict[str, dict[int, None]] = {}
        for item in items_of(snapshot, note, day):
            owners = [owner.home for owner in owners_of(router, item) if owner.home in homes]
            for home in owners or ([] if item.kind is ItemKind.VALUE else [STRAYS]):
                lines.setdefault(home, {}).update(dict.fromkeys(item.lines))
        rows = {
            home: " ".join(Counter(codes.of(note, number) for number in numbers).elements())
            for home, numbers in lines.items()
        }
        offers = last_day_of(snapshot, note, day).toordinal(), rows
        linked = linked_names(note, range(len(note.lines)))
        found.append((path, digest_of(note.text), linked, offers))
    return found
