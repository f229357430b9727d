"""Reads a vault's sources. One that fails is named, and the others are still read."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from contextos_vault.errors import InputError, VaultError
from contextos_vault.sources import external_sources
from contextos_vault.sources.cleaning import clean_text
from contextos_vault.sources.export import opened
from contextos_vault.sources.formats import finished, identify, read_as, request_for
from contextos_vault.sources.items import Reading, Request, SourceKind
from contextos_vault.sources.places import (
    Source,
    located,
    outside_sources,
    vault_sources,
    without_private,
)
from contextos_vault.vault.snapshot import Snapshot

# The steps of one ritual, and the rituals of one chain, share a download.
_FRESH_FOR = timedelta(minutes=5)


@dataclass(frozen=True)
class Fetched:
    name: str
    kind: SourceKind | None  # None when even that could not be told
    reading: Reading | None
    problem: str = ""  # the cause and the next step, without the source's name


def read_sources(
    snapshot: Snapshot,
    kinds: Collection[SourceKind],
    since: date,
    until: date,
    *,
    overdue: bool = False,
) -> list[Fetched]:
    """Every source of those kinds, and every one whose kind cannot be told."""
    sources, trouble = all_sources(snapshot)
    request = request_for(snapshot.settings, snapshot.today, since, until, overdue=overdue)
    found = (fetch(snapshot, source, request, kinds, fresh_for=_FRESH_FOR) for source in sources)
    wanted = (one for one in found if one.kind is None or one.kind in kinds)
    return [*_events_once(wanted), *trouble]


def all_sources(snapshot: Snapshot) -> tuple[list[Source], list[Fetched]]:
    """The sources, and what is wrong with the user's own list of them, if anything."""
    try:
        return [*vault_sources(snapshot), *outside_sources(snapshot)], []
    except VaultError as error:
        return vault_sources(snapshot), [Fetched(external_sources.NAME, None, None, error.message)]


def fetch(
    snapshot: Snapshot,
    source: Source,
    request: Request,
    kinds: Collection[SourceKind] = tuple(SourceKind),
    *,
    fresh_for: timedelta = timedelta(),
    keep_copy: bool = True,
) -> Fetched:
    """Never raises. A source of another kind has neither a reading nor a problem."""
    kind, never_store = source.kind, snapshot.settings.never_store
    if kind and kind not in kinds:
        return Fetched(source.name, kind, None)
    reading = Reading(_with_options(request, source))
    try:
        if source.url:
            from contextos_vault.sources.calendar.subscription import read_subscription

            read_subscription(snapshot, source.url, reading, fresh_for, keep_copy)
            return Fetched(source.name, kind, finished(reading, never_store))
        with opened(located(snapshot, source)) as whole:
            export, left_out = without_private(snapshot, whole)
            reading.notes += filter(None, [left_out])
            if not export.members and (left_out or kind is SourceKind.TRANSCRIPT) and kind:
                return Fetched(source.name, kind, reading)  # a folder that waits for files
            kind, reading.format = identify(export, reading.request, kind)
            found = read_as(export, kind, reading, never_store) if kind in kinds else None
            return Fetched(source.name, kind, found)
    except Exception as error:
        return Fetched(source.name, kind or source.likely_kind, None, explained(error, never_store))


def require_read(fetched: Fetched) -> Reading:
    if not fetched.reading:
        raise InputError("source-unreadable", fetched.problem)
    return fetched.reading


def _with_options(request: Request, source: Source) -> Request:
    entry = source.entry
    order = entry.date_order or request.date_order
    return replace(request, bodies=entry.bodies, columns=entry.columns, date_order=order)


def explained(error: Exception, never_store: Collection[str]) -> str:
    if isinstance(error, VaultError):
        said = error.message
    elif isinstance(error, OSError) and error.strerror:
        said = f"The system says: {error.strerror}. Check that the export may be read."
    else:
        # The error's own words could quote anything in the file.
        said = f"Reading it failed ({type(error).__name__}). It may be damaged: export it again."
    try:
        return clean_text(said, tuple(never_store))
    except VaultError as slow_pattern:
        return slow_pattern.message


def _events_once(found: Iterable[Fetched]) -> Iterator[Fetched]:
    """Two calendars often hold the same meeting."""
    seen: set[object] = set()
    for one in found:
        if one.reading and one.kind is SourceKind.CALENDAR:
            items = one.reading.items
            marks = [{(item.id, item.start), item.likeness} for item in items]
            one.reading.items = [i for i, m in zip(items, marks, strict=True) if seen.isdisjoint(m)]
            seen.update(*marks)
        yield one
