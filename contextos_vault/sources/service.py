"""Lists, adds, removes and reads sources, for the `vault sources` commands."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.dates import as_date
from contextos_vault.markdown.text import counted
from contextos_vault.sources import adding, external_sources
from contextos_vault.sources.adding import add_source, remove_source
from contextos_vault.sources.configured import (
    Source,
    all_sources,
    explain_error,
    fetch,
    is_address,
    outside_sources,
    readable_path,
    require_read,
    vault_sources,
)
from contextos_vault.sources.formats import build_request, read_export
from contextos_vault.sources.items import Reading, ReadRequest, SourceItem
from contextos_vault.sources.listing import SourceStatus, list_sources
from contextos_vault.storage.change import Change
from contextos_vault.vault.layout import find_vault
from contextos_vault.vault.settings import Settings, SourceEntry, zone_named
from contextos_vault.vault.snapshot import Snapshot

_MAX_NAMES = 4
_MAX_TEXT = 160  # characters of each item's text; the JSON has all of it
_DEFAULT_SPAN = timedelta(days=14)  # how far a window extends to a side that is not given


@dataclass(frozen=True)
class ReadOptions:
    """Holds the options for reading a source that were given with a command."""

    bodies: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    done_statuses: tuple[str, ...] = ()

    def applied_to(self, entry: SourceEntry) -> SourceEntry:
        """Return the entry with these options in place of the recorded ones."""
        return replace(
            entry,
            bodies=self.bodies or entry.bodies,
            columns={**entry.columns, **self.columns},
            date_order=self.date_order or entry.date_order,
            done_statuses=[*entry.done_statuses, *self.done_statuses],
        )


@dataclass(frozen=True)
class DateRange:
    """Holds the days to read as the user gave them. Either end may be missing."""

    since: date | str | None = None
    until: date | str | None = None
    timezone: str | None = None

    def request(self, settings: Settings, today: date, **options: Any) -> ReadRequest:
        """Build a request for these days. A missing end lies two weeks out."""
        since, until = as_date(self.since), as_date(self.until)
        first = since or max(min(until or today, today), date.min + _DEFAULT_SPAN) - _DEFAULT_SPAN
        last = until or min(max(first, today), date.max - _DEFAULT_SPAN) + _DEFAULT_SPAN
        if first > last:
            raise InputError(
                "bad-date",
                Hint.TERMINAL_ONLY.of(f"--since {first} is after --until {last}. Swap them."),
            )
        zone = zone_named(self.timezone) if self.timezone else None
        return build_request(settings, today, first, last, zone=zone, **options)


@dataclass(frozen=True)
class ReadingReport:
    """Presents a reading as JSON or as lines of text."""

    reading: Reading

    def as_json(self) -> dict[str, Any]:
        """Return the reading as `vault sources read --json` prints it."""
        reading = self.reading
        return {
            "format": reading.format,
            "since": _iso(reading.request.since),
            "until": _iso(reading.request.until),
            "timezone": str(reading.request.zone),
            "items": [_item_json(item) for item in reading.items],
            "skipped": reading.skipped,
            "skipped_count": reading.skipped_count,
            "notes": reading.notes,
            "newest": _iso(reading.newest),
        }

    @property
    def lines(self) -> list[str]:
        """Return a heading, then the items, the skipped records and the notes."""
        reading = self.reading
        request = reading.request
        window = f"from {request.since} to {request.until} ({request.zone} time)"
        lines = [f"{counted(len(reading.items), 'item')} {window}, read as {reading.format}."]
        if not reading.items:
            newest = f"Its newest record is from {reading.newest}. " if reading.newest else ""
            lines.append(
                Message(
                    newest, Hint.TERMINAL_ONLY.of("Choose other days with --since and --until.")
                )
            )
        for item in reading.items:
            lines += _item_lines(item)
        if reading.skipped_count:
            lines += ["", f"Skipped {counted(reading.skipped_count, 'record')}:"]
            lines += [f"  {sentence}" for sentence in reading.skipped]
            if unlisted := reading.skipped_count - len(reading.skipped):
                lines.append(f"  And {unlisted:,} more.")
        if reading.notes:
            lines += ["", *reading.notes]
        return lines


class SourceService:
    """Carries out the commands on one vault's sources."""

    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        write: Callable[[str, Callable[[Draft], str]], WriteResult[str]],
        dry_run: bool,
    ) -> None:
        self._snapshot = snapshot
        self._write = write
        self._dry_run = dry_run

    def listed(self) -> list[SourceStatus]:
        """Return the status of every source."""
        return list_sources(self._snapshot())

    def read(self, what: str, window: DateRange, options: ReadOptions) -> ReadingReport:
        """Read a source by its name, or any export by its path."""
        snapshot = self._snapshot()
        _require_no_address(what)
        sources, failures = all_sources(snapshot)
        source = adding.find_source(what, sources)
        if not source:
            source = adding.source_at(snapshot, what, SourceEntry())
            if not readable_path(snapshot, source).exists():
                raise adding.no_such_source(what, sources, failures, "file or source")
        source = replace(source, entry=options.applied_to(source.entry))
        request = window.request(snapshot.settings, snapshot.today)
        return ReadingReport(require_read(fetch(snapshot, source, request)))

    def add(self, place: str, name: str | None, options: ReadOptions) -> WriteResult[str]:
        """Add the export or calendar address `place` as a source, if it can be read."""
        snapshot = self._snapshot()
        source = adding.source_at(snapshot, place, options.applied_to(SourceEntry()))
        adding.with_unique_name(
            source, name, _existing_sources(snapshot)
        )  # refuse before a long read
        source, reading = adding.trial_read(snapshot, source, keep_copy=not self._dry_run)

        def plan(draft: Draft) -> str:
            named = adding.with_unique_name(source, name, _existing_sources(draft.snapshot))
            add_source(draft, named.name, named.entry)
            return adding.added_message(named, reading, self._dry_run)

        if source.in_vault:
            return self._write("sources add", plan)
        with external_sources.edit_entries(snapshot.root, dry_run=self._dry_run) as entries:
            named = adding.with_unique_name(source, name, _existing_sources(snapshot))
            address = {"url": named.url} if named.url else {}
            entries[named.name] = address | named.entry.as_values()
        return WriteResult(
            adding.added_message(named, reading, self._dry_run), Change("sources add")
        )

    def remove(self, name: str) -> WriteResult[str]:
        """Remove a source from the list. Its export is not touched."""
        snapshot = self._snapshot()
        sources, failures = all_sources(snapshot)
        source = adding.find_source(name, sources)
        if not source:
            raise adding.no_such_source(name, sources, failures)
        if source.from_host:
            raise InputError(
                "bad-option",
                f"The source {source.name} comes from the settings of the extension or the plugin, "
                "so it was not removed. Clear it there.",
            )
        done = "Would remove" if self._dry_run else "Removed"
        message = f"{done} the source {source.name}. {source.where} itself is not touched."

        def plan(draft: Draft) -> str:
            remove_source(draft, source.name)
            return message

        if source.in_vault:
            return self._write("sources remove", plan)
        with external_sources.edit_entries(snapshot.root, dry_run=self._dry_run) as entries:
            entries.pop(source.name, None)
        if source.url and not self._dry_run:
            from contextos_vault.sources.calendar.subscription import delete_copy

            delete_copy(snapshot, source.url)
        return WriteResult(message, Change("sources remove"))


def has_vault(folder: str | None) -> bool:
    """Return whether a vault is named, or the working folder is inside one."""
    if folder is None and not os.environ.get("CONTEXTOS_VAULT"):
        try:
            find_vault(None)
        except InputError:
            return False
    return True


def read_without_vault(
    file: str, window: DateRange, options: ReadOptions, today: str | None
) -> ReadingReport:
    """Read an export with the default settings, for a user who has no vault."""
    _require_no_address(file)
    settings = Settings(timezone=window.timezone)
    day = as_date(today) or datetime.now(settings.zone).date()
    request = window.request(settings, day, **asdict(options))
    path = Path(os.path.abspath(os.path.expanduser(file)))  # noqa: PTH100, PTH111
    try:
        return ReadingReport(read_export(path, request, ()))
    except Exception as error:
        raise InputError("source-unreadable", explain_error(error, ())) from None


def _existing_sources(snapshot: Snapshot) -> list[Source]:
    """Return every source. Raise if the user's `sources.json` cannot be used."""
    return [*vault_sources(snapshot), *outside_sources(snapshot)]


def _require_no_address(what: str) -> None:
    if is_address(what):
        message = Message("Add the address with ", Hint.GIVE_SOURCE, ", then read it by its name.")
        raise InputError(
            "source-unreadable", Message("A web address is not read directly. ", message)
        )


def _item_json(item: SourceItem) -> dict[str, Any]:
    return {
        "kind": item.kind,
        "title": item.title,
        "start": _iso(item.start),
        "end": _iso(item.end),
        "people": [person.name or person.email for person in item.people],
        "text": item.text,
        "id": item.id,
        "details": item.details,
    }


def _item_lines(item: SourceItem) -> list[str]:
    """Return a line with the item's time, title and people, and one with the start of its text."""
    start = item.start
    when = f"{start:%Y-%m-%d %H:%M}" if isinstance(start, datetime) else str(start or "no date")
    names = [person.name or person.email for person in item.people]
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    people = f" ({', '.join(names[:_MAX_NAMES])}{more})" if names else ""
    lines = [f"{when:16}  {item.title or '(no title)'}{people}"]
    text = " ".join(item.text.split())
    if len(text) > _MAX_TEXT:
        text = f"{text[:_MAX_TEXT]}…"
    if text:
        lines.append(f"{'':18}{text}")
    return lines


def _iso(moment: date | None) -> str | None:
    if isinstance(moment, datetime):
        return moment.isoformat(timespec="seconds")
    return moment.isoformat() if moment else None
