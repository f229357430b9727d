"""This cache lets a distillation skip the old notes from which it would take nothing.

For each note it holds the codes of the lines that are routed to each ledger. The ledgers
themselves are read every time, so an undo or a sync that changes one is never missed.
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
from contextos_vault.vault.content.ledger import Baseline, Ledger
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.link_cache import LinkAwareCache
from contextos_vault.vault.snapshot import Snapshot

UNROUTED = ""  # stands in for an owner's home, for lines that have no owner

# The ordinal of a note's last day, and for each owner's home the codes of the lines routed to it.
# The codes are joined by spaces, as in a ledger's row.
_RoutedCodes = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class Ledgers:
    """Holds the ledgers that one distillation takes evidence into.

    An owner is a domain or a project. Its home is the path of its context or its main note.
    """

    by_home: Mapping[str, Ledger]
    homes: frozenset[str]  # an item that is routed to none of these owners is unrouted
    since: date  # the day on which the earliest window opens
    recent_since: date  # notes from this day on are likely to hold news, so are always read


def skippable_notes(
    snapshot: Snapshot,
    cache: LinkAwareCache,
    ledgers: Ledgers,
    baseline: Baseline,
    paths: list[str],
) -> set[str]:
    """Return those of `paths` that would change no ledger and appear in no report."""
    if baseline.is_new:  # the first run reads every note, to record the baseline
        return set()
    metadata = snapshot.metadata
    private = snapshot.private_paths
    old_days = {
        path: day
        for path, day in days_of(snapshot, paths).items()
        if day and day < ledgers.recent_since and metadata[path].digest and path not in private
    }
    unchanged = {
        path for path in old_days if baseline.had_lines_code(path, metadata[path].lines_code)
    }
    skippable = {path for path in unchanged if old_days[path] < ledgers.since}
    undecided = {path: day for path, day in old_days.items() if path not in skippable}
    monday = monday_of(snapshot.today).toordinal()  # this week's days may still change
    routed = _routed_codes(snapshot, cache, ledgers.homes, undecided)
    for path, (last_day, codes_by_home) in routed.items():
        if last_day < monday and all(
            ledger.has_taken(path, old_days[path], codes)
            or (path in unchanged and last_day < ledger.since.toordinal())
            for home, codes in codes_by_home.items()
            if (ledger := ledgers.by_home.get(home))
        ):
            skippable.add(path)
    return skippable


def _routed_codes(
    snapshot: Snapshot, cache: LinkAwareCache, homes: Collection[str], days: Mapping[str, date]
) -> dict[str, _RoutedCodes]:
    """Return the routed codes of these notes, and first cache those that are missing.

    A note with withheld lines may be left out, since its masked text has another digest.
    """
    metadata = snapshot.metadata
    unknown = [
        (path, day) for path, day in days.items() if not cache.get(path, metadata[path].digest)
    ]
    for entry in parallel_map(_compute_cache_entries, (snapshot, homes), unknown):
        cache.put(*entry)
    return {path: codes for path in days if (codes := cache.get(path, metadata[path].digest))}


def _compute_cache_entries(
    shared: tuple[Snapshot, Collection[str]], sources: list[tuple[str, date]]
) -> list[tuple[str, str, tuple[int, ...], _RoutedCodes]]:
    """Return the arguments of `LinkAwareCache.put` for each note. A worker process may run this."""
    snapshot, homes = shared
    snapshot = snapshot.without_loaded_notes()
    router = Router(snapshot)
    line_codes = LineCodes(snapshot.index)
    entries = []
    for path, day in sources:
        note = snapshot.note(path)
        if note is None:
            continue
        lines_by_home: dict[str, dict[int, None]] = {}  # each an ordered set of line numbers
        for item in items_of(snapshot, note, day):
            item_homes = [owner.home for owner in owners_of(router, item) if owner.home in homes]
            if not item_homes and item.kind is not ItemKind.VALUE:
                item_homes = [UNROUTED]
            for home in item_homes:
                lines_by_home.setdefault(home, {}).update(dict.fromkeys(item.lines))
        codes_by_home = {
            home: " ".join(Counter(line_codes.of(note, number) for number in numbers).elements())
            for home, numbers in lines_by_home.items()
        }
        routed = last_day_of(snapshot, note, day).toordinal(), codes_by_home
        linked = linked_names(note, range(len(note.lines)))
        entries.append((path, digest_of(note.text), linked, routed))
    return entries
