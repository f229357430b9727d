"""Listing, adding, removing and reading sources."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import as_date
from contextos_vault.markdown.text import counted
from contextos_vault.sources import adding, external_sources
from contextos_vault.sources.adding import add_source, remove_source
from contextos_vault.sources.configured import (
    Source,
    all_sources,
    explained,
    fetch,
    is_address,
    located,
    outside_sources,
    require_read,
    vault_sources,
)
from contextos_vault.sources.formats import read_export, request_for
from contextos_vault.sources.items import Item, Reading, Request
from contextos_vault.sources.listing import Listed, list_sources
from contextos_vault.storage.change import Change
from contextos_vault.vault.layout import find_vault
from contextos_vault.vault.settings import Settings, SourceEntry, zone_named
from contextos_vault.vault.snapshot import Snapshot

Said = WriteResult[str]

_MAX_NAMES = 4
_MAX_TEXT = 160  # characters of each item's text; the JSON has all of it
_REACH = timedelta(days=14)  # of a window, to each side that is not given


def as_json(reading: Reading) -> dict[str, Any]:
    request = reading.request
    return {
        "format": reading.format,
        "since": _iso(request.since),
        "until": _iso(request.until),
        "timezone": str(request.zone),
        "items": list(map(_item_json, reading.items)),
        "skipped": reading.skipped,
        "skipped_count": reading.skipped_count,
        "notes": reading.notes,
        "newest": _iso(reading.newest),
    }


def as_lines(reading: Reading) -> list[str]:
    request = reading.request
    window = f"from {request.since} to {request.until} ({request.zone} time)"
    lines = [f"{counted(len(reading.items), 'item')} {window}, read as {reading.format}."]
    if not reading.items:
        newest = f"Its newest record is from {reading.newest}. " if reading.newest else ""
        lines.append(f"{newest}Choose other days with --since and --until.")
    lines += (line for item in reading.items for line in _item_lines(item))
    if reading.skipped_count:
        more = reading.skipped_count - len(reading.skipped)
        lines += ["", f"Skipped {counted(reading.skipped_count, 'record')}:"]
        lines += [f"  {said}" for said in (*reading.skipped, *[f"And {more:,} more."] * bool(more))]
    return lines + [""] * bool(reading.notes) + reading.notes


def _item_json(item: Item) -> dict[str, Any]:
    return {
        "kind": item.kind,
        "title": item.title,
        "start": _iso(item.start),
        "end": _iso(item.end),
        "people": [who.name or who.email for who in item.people],
        "text": item.text,
        "id": item.id,
        "details": item.details,
    }


def _item_lines(item: Item) -> list[str]:
    start = item.start
    when = f"{start:%Y-%m-%d %H:%M}" if isinstance(start, datetime) else str(start or "no date")
    names = [who.name or who.email for who in item.people]
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    who = f" ({', '.join(names[:_MAX_NAMES])}{more})" if names else ""
    text = " ".join(item.text.split())
    text = text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}…"
    return [f"{when:16}  {item.title or '(no title)'}{who}", *[f"{'':18}{text}"] * bool(text)]


def _iso(moment: date | None) -> str | None:
    if isinstance(moment, datetime):
        return moment.isoformat(timespec="seconds")
    return moment.isoformat() if moment else None


@dataclass(frozen=True)
class Options:
    """How to read a source. What is given here comes before what is recorded for it."""

    bodies: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None

    def over(self, entry: SourceEntry) -> SourceEntry:
        return replace(
            entry,
            bodies=self.bodies or entry.bodies,
            columns={**entry.columns, **self.columns},
            date_order=self.date_order or entry.date_order,
        )


@dataclass(frozen=True)
class Window:
    since: date | str | None = None
    until: date | str | None = None
    timezone: str | None = None

    def request(self, settings: Settings, today: date, **options: Any) -> Request:
        since, until = as_date(self.since), as_date(self.until)
        first = since or max(min(until or today, today), date.min + _REACH) - _REACH
        last = until or min(max(first, today), date.max - _REACH) + _REACH
        if first > last:
            raise InputError("bad-date", f"--since {first} is after --until {last}. Swap them.")
        zone = zone_named(self.timezone) if self.timezone else None
        return request_for(settings, today, first, last, zone=zone, **options)


@dataclass(frozen=True)
class Read:
    reading: Reading

    def as_json(self) -> dict[str, Any]:
        return as_json(self.reading)

    @property
    def lines(self) -> list[str]:
        return as_lines(self.reading)


class Sources:
    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        write: Callable[[str, Callable[[Draft], str]], Said],
        dry_run: bool,
    ) -> None:
        self._snapshot, self._write, self._dry_run = snapshot, write, dry_run

    def listed(self) -> list[Listed]:
        return list_sources(self._snapshot())

    def read(self, what: str, window: Window, options: Options) -> Read:
        """A source by its name, or any export by its path."""
        snapshot = self._snapshot()
        _require_no_address(what)
        sources, trouble = all_sources(snapshot)
        source = adding.source_named(what, sources)
        if not source:
            source = adding.source_at(snapshot, what, SourceEntry())
            if not located(snapshot, source).exists():
                raise adding.no_such_source(what, sources, trouble, "file or source")
        source = replace(source, entry=options.over(source.entry))
        request = window.request(snapshot.settings, snapshot.today)
        return Read(require_read(fetch(snapshot, source, request)))

    def add(self, place: str, name: str | None, options: Options) -> Said:
        snapshot = self._snapshot()
        source = adding.source_at(snapshot, place, options.over(SourceEntry()))
        adding.named_among(source, name, _all(snapshot))  # refuse before a long read
        source, reading = adding.tried(snapshot, source, keep_copy=not self._dry_run)

        def plan(draft: Draft) -> str:
            named = adding.named_among(source, name, _all(draft.snapshot))
            add_source(draft, named.name, named.entry)
            return adding.said_of(named, reading, self._dry_run)

        if source.in_vault:
            return self._write("sources add", plan)
        with external_sources.editing(snapshot.root, dry_run=self._dry_run) as entries:
            named = adding.named_among(source, name, _all(snapshot))
            entries[named.name] = (
                {"url": named.url} if named.url else {}
            ) | named.entry.as_values()
        return WriteResult(adding.said_of(named, reading, self._dry_run), Change("sources add"))

    def remove(self, name: str) -> Said:
        snapshot = self._snapshot()
        sources, trouble = all_sources(snapshot)
        source = adding.source_named(name, sources)
        if not source:
            raise adding.no_such_source(name, sources, trouble)
        done = "Would remove" if self._dry_run else "Removed"
        said = f"{done} the source {source.name}. {source.where} itself is not touched."

        def plan(draft: Draft) -> str:
            remove_source(draft, source.name)
            return said

        if source.in_vault:
            return self._write("sources remove", plan)
        with external_sources.editing(snapshot.root, dry_run=self._dry_run) as entries:
            entries.pop(source.name, None)
        if source.url and not self._dry_run:
            from contextos_vault.sources.calendar.subscription import forget

            forget(snapshot, source.url)
        return WriteResult(said, Change("sources remove"))


def has_vault(folder: str | None) -> bool:
    """Whether one is named, or lies around the working folder."""
    if folder is None and not os.environ.get("CONTEXTOS_VAULT"):
        try:
            find_vault(None)
        except InputError:
            return False
    return True


def read_without_vault(file: str, window: Window, options: Options, today: str | None) -> Read:
    _require_no_address(file)
    settings = Settings(timezone=window.timezone)
    day = as_date(today) or datetime.now(settings.zone).date()
    request = window.request(settings, day, **asdict(options))
    path = Path(os.path.abspath(os.path.expanduser(file)))  # noqa: PTH100, PTH111
    try:
        return Read(read_export(path, request, ()))
    except Exception as error:
        raise InputError("source-unreadable", explained(error, ())) from None


def _all(snapshot: Snapshot) -> list[Source]:
    return [*vault_sources(snapshot), *outside_sources(snapshot)]


def _require_no_address(what: str) -> None:
    if is_address(what):
        message = "Add the address with `vault sources add`, then read it by its name."
        raise InputError("source-unreadable", f"A web address is not read directly. {message}")
