"""Find the sources that a vault has, check that each may be read, and read it.

A source that fails is reported, and the others are still read.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from contextos_vault.errors import InputError, VaultError
from contextos_vault.hints import Hint, restore_commands
from contextos_vault.markdown.text import counted
from contextos_vault.sources import external_sources
from contextos_vault.sources.cleaning import clean_text
from contextos_vault.sources.export import Export, open_export
from contextos_vault.sources.exports_folder import open_part, sort_files
from contextos_vault.sources.formats import (
    build_request,
    finish_reading,
    identify_format,
    kind_by_extension,
    load_reader,
    read_as,
)
from contextos_vault.sources.items import Reading, ReadRequest, SourceKind
from contextos_vault.storage import host_settings
from contextos_vault.storage.paths import path_inside_vault
from contextos_vault.storage.reading import is_evicted
from contextos_vault.vault.settings import SourceEntry
from contextos_vault.vault.snapshot import Snapshot

_ADDRESS = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]+://")
# The steps of one ritual, and the rituals of one chain, share a download.
_REUSE_DOWNLOAD_FOR = timedelta(minutes=5)
_MAX_NAMES = 3  # of the files in the exports folder that are not read
_TABLE_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class Source:
    """Holds a source's name, location and options."""

    name: str
    entry: SourceEntry
    in_vault: bool  # named by contextos.yaml, which may grant nothing outside the vault
    url: str = field(default="", repr=False)
    from_host: bool = False  # given in the settings of the extension or the plugin
    problem: str = ""  # why it cannot be read, if that is known without trying
    is_unused: bool = False  # it stands for files that are no exports, and `problem` names them

    @property
    def kind(self) -> SourceKind | None:
        """Return the kind that is recorded for the source, if any."""
        if self.url:
            return SourceKind.CALENDAR
        return SourceKind(self.entry.kind) if self.entry.kind else None

    @property
    def likely_kind(self) -> SourceKind | None:
        """Return the recorded kind, or else a guess from the file's extension."""
        return self.kind or kind_by_extension(Path(self.entry.path))

    @property
    def where(self) -> str:
        """Return the path or the masked address, which is safe to print."""
        location = self.url or self.entry.path
        return mask_address(location) if self.url or is_address(location) else location


@dataclass(frozen=True)
class SourceResult:
    """Holds the result of reading one source: its reading, or else the problem."""

    name: str
    kind: SourceKind | None  # None when it could not be determined
    reading: Reading | None
    problem: str = ""  # the cause and the next step, without the source's name
    is_unused: bool = False  # as in `Source`


def read_sources(
    snapshot: Snapshot,
    kinds: Collection[SourceKind],
    since: date,
    until: date,
    *,
    overdue: bool = False,
) -> list[SourceResult]:
    """Read every source of those kinds, and report those whose kind is unknown."""
    sources, failures = all_sources(snapshot)
    request = build_request(snapshot.settings, snapshot.today, since, until, overdue=overdue)
    results = (
        fetch(snapshot, source, request, kinds, fresh_for=_REUSE_DOWNLOAD_FOR) for source in sources
    )
    relevant = (result for result in results if result.kind is None or result.kind in kinds)
    return [*_without_repeated_events(relevant), *failures]


def all_sources(snapshot: Snapshot) -> tuple[list[Source], list[SourceResult]]:
    """Return every source, and a failure if the user's `sources.json` cannot be used."""
    added, failures = _added_sources(snapshot)
    return [*added, *host_sources(snapshot)], failures


def fetch(
    snapshot: Snapshot,
    source: Source,
    request: ReadRequest,
    kinds: Collection[SourceKind] = tuple(SourceKind),
    *,
    fresh_for: timedelta = timedelta(),
    keep_copy: bool = True,
) -> SourceResult:
    """Read one source, and return any failure instead of raising it.

    A source that is not of `kinds` gives neither a reading nor a problem. `fresh_for` and
    `keep_copy` apply to a calendar at a web address: see `read_subscription`.
    """
    kind = source.kind
    never_store = snapshot.settings.never_store
    if kind and kind not in kinds:
        return SourceResult(source.name, kind, None)
    if source.problem:
        return SourceResult(source.name, kind, None, source.problem, source.is_unused)
    reading = Reading(_with_options(request, source))
    try:
        if source.url:
            from contextos_vault.sources.calendar.subscription import read_subscription

            read_subscription(snapshot, source.url, reading, fresh_for, keep_copy)
            return SourceResult(source.name, kind, finish_reading(reading, never_store))
        with open_export(readable_path(snapshot, source)) as whole:
            export, left_out = without_private(snapshot, whole)
            if source.from_host and kind:
                rest = _without_added(snapshot, export)
                return SourceResult(source.name, kind, _read_part(rest, kind, reading, never_store))
            if left_out:
                reading.note(left_out)
            if not export.members and (left_out or kind is SourceKind.TRANSCRIPT) and kind:
                return SourceResult(
                    source.name, kind, reading
                )  # a folder with no files to read yet
            kind, reading.format = identify_format(export, reading.request, kind)
            found = read_as(export, kind, reading, never_store) if kind in kinds else None
            return SourceResult(source.name, kind, found)
    except Exception as error:
        return SourceResult(
            source.name, kind or source.likely_kind, None, explain_error(error, never_store)
        )


def is_address(text: str) -> bool:
    """Return whether the text is a web address and not a path."""
    return bool(_ADDRESS.match(text))


def mask_address(url: str) -> str:
    """Return only the scheme and host, since whoever has the whole address can read it."""
    with suppress(ValueError):
        if (parts := urlsplit(url.strip())).hostname:
            return f"{parts.scheme}://{parts.hostname}/…"
    return "a web address"


def vault_sources(snapshot: Snapshot) -> list[Source]:
    """Return the sources that the vault's settings name."""
    return [Source(name, entry, True) for name, entry in snapshot.settings.sources.items()]


def outside_sources(snapshot: Snapshot) -> list[Source]:
    """Return the sources that the user's own `sources.json` names for this vault."""
    return [
        Source(name, SourceEntry.of(values), False, values.get("url", ""))
        for name, values in external_sources.entries_for(snapshot.root).items()
    ]


def host_sources(snapshot: Snapshot) -> list[Source]:
    """Return the sources that the host's settings give: a calendar, and a folder of exports."""
    sources = []
    if url := host_settings.calendar_url():
        sources.append(Source("calendar-address", SourceEntry(), False, url, from_host=True))
    if folder := host_settings.exports_folder():
        entry = SourceEntry(path=os.path.expanduser(folder))  # noqa: PTH111 (Path raises on ~x)
        whole = Source("exports", entry, False, from_host=True)
        try:
            sources += _parts_of(snapshot, whole)
        except Exception as error:
            problem = explain_error(error, snapshot.settings.never_store)
            sources.append(replace(whole, problem=problem))
    return sources


def readable_path(snapshot: Snapshot, source: Source) -> Path:
    """Return the real path of a source's file or folder. Raise if it may not be read."""
    recorded_path = source.entry.path
    if source.in_vault and is_address(recorded_path):
        raise _unusable(
            "A web address in the vault's settings is never opened. "
            f"Take it out, and give it to {Hint.GIVE_SOURCE}."
        )
    path = Path(recorded_path)
    if source.in_vault:
        path = path_inside_vault(snapshot.root, snapshot.spelled(recorded_path))
    real = Path(os.path.realpath(path))
    if real == snapshot.root:
        raise _unusable("That is the vault itself. Name an export, or a folder of exports.")
    under_private_path = source.in_vault and snapshot.under_private_path(recorded_path)
    if under_private_path or _is_private(snapshot, real):
        raise _unusable(
            f"{path.name} is under a private path or marked private, and was not read. "
            "Move it if the assistant may see it."
        )
    if not path.exists() and is_evicted(path):
        raise _unusable(f"{path.name} is in the cloud only. Open it once to download it.")
    return real


def without_private(snapshot: Snapshot, export: Export) -> tuple[Export, str]:
    """Return the export without its private files, and a sentence if there were any."""
    kept = tuple(
        member
        for member in export.members
        if not (member.path and _is_private(snapshot, member.path))
    )
    hidden = len(export.members) - len(kept)
    notice = f"Not read, being private: {counted(hidden, 'file')}." if hidden else ""
    return replace(export, members=kept), notice


def require_read(fetched: SourceResult) -> Reading:
    """Return the reading, or raise the problem as an error."""
    if not fetched.reading:
        raise InputError("source-unreadable", restore_commands(fetched.problem))
    return fetched.reading


def explain_error(error: Exception, never_store: Collection[str]) -> str:
    """Return what went wrong and what to do next, in words that hold no secret."""
    if isinstance(error, VaultError):
        message = error.message
    elif isinstance(error, OSError) and error.strerror:
        message = f"The system says: {error.strerror}. Check that the export may be read."
    else:
        # The error's own words could quote anything in the file.
        message = f"Reading it failed ({type(error).__name__}). It may be damaged: export it again."
    try:
        return clean_text(message, tuple(never_store))
    except VaultError as slow_pattern:  # A pattern in `never_store` took too long.
        return slow_pattern.message


def _added_sources(snapshot: Snapshot) -> tuple[list[Source], list[SourceResult]]:
    """Return what `all_sources` does, without the host's sources."""
    own = vault_sources(snapshot)
    try:
        return [*own, *outside_sources(snapshot)], []
    except VaultError as error:
        return own, [SourceResult(external_sources.NAME, None, None, error.message)]


def _without_added(snapshot: Snapshot, folder: Export) -> Export:
    """Return the exports folder without the files that were added as sources themselves."""
    added, _ = _added_sources(snapshot)
    places = {Path(os.path.realpath(snapshot.root / s.entry.path)) for s in added if not s.url}
    inside = [place for place in places if folder.path in place.parents]
    kept = (m for m in folder.members if not (m.path and any(map(m.path.is_relative_to, inside))))
    return replace(folder, members=tuple(kept))


def _parts_of(snapshot: Snapshot, whole: Source) -> list[Source]:
    """Return a source for each kind in the exports folder, and others for what is not read."""
    path = Path(whole.entry.path)
    advice = "Choose another exports folder in the settings of the extension or the plugin."
    if not (path.is_absolute() and path.is_dir()):
        raise _unusable(f"There is no folder {whole.where}. {advice}")
    if snapshot.root.is_relative_to(os.path.realpath(path)):
        raise _unusable(f"The folder {whole.where} holds the vault itself. {advice}")
    with open_export(readable_path(snapshot, whole)) as everything:
        folder, private = without_private(snapshot, everything)
    files = sort_files(_without_added(snapshot, folder))
    parts = [
        replace(whole, name=f"exports-{kind}", entry=replace(whole.entry, kind=kind))
        for kind in SourceKind
        if kind in files.by_kind
    ]
    problems = [*files.problems[:_MAX_NAMES]]
    if more := len(files.problems[_MAX_NAMES:]):
        problems.append(f"{counted(more, 'more zip')} cannot be opened.")
    if count := folder.unreachable_count:
        problems.append(f"Not read, being a link, in the cloud only or closed to you: {count:,}.")
    never_store = tuple(snapshot.settings.never_store)
    if problems:
        parts.append(replace(whole, problem=clean_text(" ".join(problems), never_store)))
    if unused := f"{_unknown_files_text(files.unknown)} {private}".strip():
        problem = clean_text(unused, never_store)
        parts.append(replace(whole, name="exports-other", problem=problem, is_unused=True))
    return parts


def _unknown_files_text(names: Sequence[str]) -> str:
    """Return sentences on the files that are no exports, with any tables among them first."""
    if not names:
        return ""
    tables = [name for name in names if name.lower().endswith(_TABLE_EXTENSIONS)]
    listed = ", ".join([*dict.fromkeys([*tables, *names])][:_MAX_NAMES])
    if more := len(names[_MAX_NAMES:]):
        listed += f" and {more:,} more"
    text = f"Not read, being in no known format: {listed}."
    if tables:
        text += f" To have a list of tasks read, give it as CSV to {Hint.GIVE_SOURCE}."
    return text


def _read_part(
    folder: Export, kind: SourceKind, reading: Reading, never_store: Sequence[str]
) -> Reading:
    """Read the files of one kind in the exports folder."""
    with open_part(folder, kind) as part:
        reading.format = load_reader(kind).detect(part) or ""
        return read_as(part, kind, reading, never_store)


def _is_private(snapshot: Snapshot, real: Path) -> bool:
    """Return whether a path is a file in the vault that holds private text."""
    if not real.is_relative_to(snapshot.root):
        return False
    return snapshot.holds_private_text(real.relative_to(snapshot.root).as_posix())


def _unusable(message: str) -> InputError:
    return InputError("source-unreadable", message)


def _with_options(request: ReadRequest, source: Source) -> ReadRequest:
    """Return the request with the options that are recorded for the source."""
    entry = source.entry
    order = entry.date_order or request.date_order
    return replace(
        request,
        bodies=entry.bodies,
        columns=entry.columns,
        date_order=order,
        done_statuses=tuple(entry.done_statuses),
    )


def _without_repeated_events(results: Iterable[SourceResult]) -> Iterator[SourceResult]:
    """Yield each result without the events that an earlier calendar had too."""
    seen: set[object] = set()
    for result in results:
        if result.reading and result.kind is SourceKind.CALENDAR:
            keyed = [
                (item, {(item.id, item.start), item.duplicate_key}) for item in result.reading.items
            ]
            result.reading.items = [item for item, keys in keyed if seen.isdisjoint(keys)]
            for _, keys in keyed:
                seen |= keys
        yield result
