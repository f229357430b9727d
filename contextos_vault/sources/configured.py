"""Reads a vault's sources. One that fails is named, and the others are still read."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from contextos_vault.errors import InputError, VaultError
from contextos_vault.markdown.text import counted
from contextos_vault.sources import external_sources
from contextos_vault.sources.cleaning import clean_text
from contextos_vault.sources.export import Export, opened
from contextos_vault.sources.formats import finished, identify, kind_by_ending, read_as, request_for
from contextos_vault.sources.items import Reading, Request, SourceKind
from contextos_vault.storage.paths import confined
from contextos_vault.storage.reading import is_evicted
from contextos_vault.vault.settings import SourceEntry
from contextos_vault.vault.snapshot import Snapshot

_ADDRESS = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]+://")
# The steps of one ritual, and the rituals of one chain, share a download.
_FRESH_FOR = timedelta(minutes=5)


@dataclass(frozen=True)
class Source:
    name: str
    entry: SourceEntry
    in_vault: bool  # named by contextos.yaml, which may grant nothing outside the vault
    url: str = field(default="", repr=False)

    @property
    def kind(self) -> SourceKind | None:
        """As recorded."""
        if self.url:
            return SourceKind.CALENDAR
        return SourceKind(self.entry.kind) if self.entry.kind else None

    @property
    def likely_kind(self) -> SourceKind | None:
        """For a source that cannot be opened."""
        return self.kind or kind_by_ending(Path(self.entry.path))

    @property
    def where(self) -> str:
        """Safe to print."""
        place = self.url or self.entry.path
        return masked(place) if self.url or is_address(place) else place


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def masked(url: str) -> str:
    """Whoever has a calendar's whole address can read the calendar."""
    with suppress(ValueError):
        if (parts := urlsplit(url.strip())).hostname:
            return f"{parts.scheme}://{parts.hostname}/…"
    return "a web address"


def vault_sources(snapshot: Snapshot) -> list[Source]:
    return [Source(name, entry, True) for name, entry in snapshot.settings.sources.items()]


def outside_sources(snapshot: Snapshot) -> list[Source]:
    return [
        Source(name, SourceEntry.of(values), False, values.get("url", ""))
        for name, values in external_sources.entries_for(snapshot.root).items()
    ]


def located(snapshot: Snapshot, source: Source) -> Path:
    """The file or folder of a source that is no subscription, if it may be read."""
    named = source.entry.path
    if source.in_vault and is_address(named):
        raise _unusable(
            "A web address in the vault's settings is never opened. "
            "Take it out, and give it to `vault sources add`."
        )
    path = confined(snapshot.root, snapshot.spelled(named)) if source.in_vault else Path(named)
    real = Path(os.path.realpath(path))
    if real == snapshot.root:
        raise _unusable("That is the vault itself. Name an export, or a folder of exports.")
    if _is_private(snapshot, real) or (source.in_vault and snapshot.under_private_path(named)):
        raise _unusable(
            f"{path.name} is under a private path or marked private, and was not read. "
            "Move it if the assistant may see it."
        )
    if not path.exists() and is_evicted(path):
        raise _unusable(f"{path.name} is in the cloud only. Open it once to download it.")
    return real


def without_private(snapshot: Snapshot, export: Export) -> tuple[Export, str]:
    """What may be read of a folder, and a sentence if that is not all of it."""
    kept = tuple(m for m in export.members if not (m.path and _is_private(snapshot, m.path)))
    hidden = len(export.members) - len(kept)
    said = f"Not read, being private: {counted(hidden, 'file')}." if hidden else ""
    return replace(export, members=kept), said


def _is_private(snapshot: Snapshot, real: Path) -> bool:
    root = snapshot.root
    return real.is_relative_to(root) and snapshot.holds_private_text(
        real.relative_to(root).as_posix()
    )


def _unusable(message: str) -> InputError:
    return InputError("source-unreadable", message)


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
