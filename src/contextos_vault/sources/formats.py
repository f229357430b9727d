"""Tells an export's format by its content, and hands it to the reader for that."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from contextos_vault.errors import InputError
from contextos_vault.sources.cleaning import cleaned
from contextos_vault.sources.export import Export, opened
from contextos_vault.sources.items import Item, Reading, Request, SourceKind
from contextos_vault.vault.settings import Settings

# In the order they are tried: nearly any text could be a transcript.
_READERS = {
    SourceKind.CALENDAR: ("calendar", "a calendar (.ics)"),
    SourceKind.MAIL: ("mail", "mail (mbox, Maildir, .eml)"),
    SourceKind.CHAT: ("slack", "a Slack export"),
    SourceKind.ASSISTANT: ("assistant", "an export of Claude or ChatGPT"),
    SourceKind.TRACKER: ("tracker", "a list of tasks (CSV)"),
    SourceKind.TRANSCRIPT: ("transcript", "a transcript (VTT, SRT, text, .docx)"),
}
_KINDS_BY_ENDING = {
    ".ics": SourceKind.CALENDAR,
    ".mbox": SourceKind.MAIL,
    ".eml": SourceKind.MAIL,
    ".csv": SourceKind.TRACKER,
    ".jsonl": SourceKind.ASSISTANT,
    ".vtt": SourceKind.TRANSCRIPT,
    ".srt": SourceKind.TRANSCRIPT,
}


class _Reader(Protocol):
    def detect(self, export: Export) -> str | None: ...

    def read(self, export: Export, reading: Reading) -> None: ...


def request_for(
    settings: Settings, today: date, since: date, until: date, **options: Any
) -> Request:
    """`options` are fields of `Request`. One that is None is left to the settings."""
    own: dict[str, Any] = {"my_name": settings.name, "my_emails": settings.emails}
    request = Request(since, until, settings.zone, today, date_order=settings.dates.order)
    return replace(request, **own | {k: v for k, v in options.items() if v is not None})


def read_export(
    path: Path, request: Request, never_store: Sequence[str], *, only: SourceKind | None = None
) -> Reading:
    with opened(path) as export:
        kind, name = identify(export, request, only)
        return read_as(export, kind, Reading(request, name), never_store)


def read_pasted(text: str, request: Request, never_store: Sequence[str]) -> Reading:
    from contextos_vault.sources.transcript.reader import read_text

    reading = Reading(request)
    read_text(text, "", reading)
    return finished(reading, never_store)


def identify(
    export: Export, request: Request, only: SourceKind | None = None
) -> tuple[SourceKind, str]:
    """The export's kind, and the name of its format."""
    if not any(member.size for member in export.members):
        message = f"{export.path.name} is empty. Export it again, and let the download finish."
        raise InputError("source-unreadable", message)
    only = only or (SourceKind.TRACKER if request.columns else None)
    for kind in [only] if only else _likeliest_first(export):
        if name := _reader(kind).detect(export):
            return kind, name
    if len(export.members) == 1:
        export.members[0].open().close()  # the system's refusal says more than "unknown format"
    raise InputError(
        "source-unreadable", _unknown(export.path.name, only or kind_by_ending(export.path))
    )


def kind_by_ending(path: Path) -> SourceKind | None:
    return _KINDS_BY_ENDING.get(path.suffix.lower())


def read_as(
    export: Export, kind: SourceKind, reading: Reading, never_store: Sequence[str]
) -> Reading:
    _reader(kind).read(export, reading)
    return finished(reading, never_store)


def finished(reading: Reading, never_store: Sequence[str]) -> Reading:
    reading.items.sort(key=_by_time(reading.request))
    return cleaned(reading, never_store)


def _reader(kind: SourceKind) -> _Reader:
    return cast(_Reader, import_module(f"contextos_vault.sources.{_READERS[kind][0]}.reader"))


def _likeliest_first(export: Export) -> list[SourceKind]:
    calendar, *others = _READERS
    is_json = export.path.suffix.lower() == ".json"
    if is_json or kind_by_ending(export.path) not in (None, SourceKind.TRANSCRIPT):
        others.remove(SourceKind.TRANSCRIPT)  # or a spoilt .ics would pass for one
    # One invitation among the files of a chat export does not make that a calendar.
    names = [member.name.lower() for member in export.members]
    is_likely = len(names) == 1 or 2 * sum(name.endswith(".ics") for name in names) >= len(names)
    return [calendar, *others] if is_likely else [*others, calendar]


def _unknown(name: str, only: SourceKind | None) -> str:
    if only:
        return f"{name} is not {_READERS[only][1]}. Check that it is the right file."
    *most, last = (described for _, described in _READERS.values())
    return f"{name} is in no format that can be read. Give {', '.join(most)} or {last}."


def _by_time(request: Request) -> Callable[[Item], tuple[date, float]]:
    """Whole days come before the times in them, and what has no date comes last."""

    def key(item: Item) -> tuple[date, float]:
        if isinstance(item.start, datetime):
            return request.day_of(item.start), item.start.timestamp()
        return item.start or date.max, float("-inf")

    return key
