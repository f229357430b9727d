"""Tells an export's format by its content, and hands it to the reader for that."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from contextos_vault.errors import InputError
from contextos_vault.sources.cleaning import cleaned
from contextos_vault.sources.decoding import note_left_out
from contextos_vault.sources.export import Export, Member, opened
from contextos_vault.sources.items import Item, Reading, Request, SourceKind
from contextos_vault.vault.settings import Settings

# In the order they are tried: nearly any text could be a transcript.
_READERS = {
    SourceKind.CALENDAR: ("calendar.reader", "a calendar (.ics)"),
    SourceKind.MAIL: ("mail.reader", "mail (mbox, Maildir, .eml)"),
    SourceKind.CHAT: ("slack", "a Slack export"),
    SourceKind.ASSISTANT: ("assistant.reader", "an export of Claude or ChatGPT"),
    SourceKind.TRACKER: ("tracker.reader", "a list of tasks (CSV)"),
    SourceKind.TRANSCRIPT: ("transcript.reader", "a transcript (VTT, SRT, text, .docx)"),
}
_KINDS_BY_ENDING = {
    ".ics": SourceKind.CALENDAR,
    ".mbox": SourceKind.MAIL,
    ".eml": SourceKind.MAIL,
    ".emlx": SourceKind.MAIL,
    ".msg": SourceKind.MAIL,
    ".pst": SourceKind.MAIL,
    ".olm": SourceKind.MAIL,
    ".csv": SourceKind.TRACKER,
    ".jsonl": SourceKind.ASSISTANT,
    ".vtt": SourceKind.TRANSCRIPT,
    ".srt": SourceKind.TRANSCRIPT,
}
_DOCUMENTS = (".txt", ".md", ".docx", ".json")
# Their readers pass over an export's pictures, indexes and settings without a word.
_AMONG_OTHER_FILES = (SourceKind.MAIL, SourceKind.CHAT, SourceKind.ASSISTANT)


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
    first, _, rest = text.partition("\n")
    # Pasted text has no file name, so a heading stands in for that.
    read_text(*((rest, first[2:].strip()) if first.startswith("# ") else (text, "")), reading)
    return finished(reading, never_store)


def identify(
    export: Export, request: Request, only: SourceKind | None = None
) -> tuple[SourceKind, str]:
    """The export's kind, and the name of its format."""
    if export.unreached and not export.members:
        message = f"{export.path.name} holds only links or files that are in the cloud only."
        raise InputError("source-unreadable", f"{message} Download them or copy them there.")
    if not any(member.size for member in export.members):
        message = f"{export.path.name} is empty. Export it again, and let the download finish."
        raise InputError("source-unreadable", message)
    only = only or (SourceKind.TRACKER if request.columns else None)
    for kind in [only] if only else _likeliest_first(export):
        if name := load_reader(kind).detect(export):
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
    if export.unreached:
        reading.note(
            "Not read, being a link, in the cloud only or closed to you: "
            f"{export.unreached:,} in {export.path.name}."
        )
    if kind in _AMONG_OTHER_FILES and len(export.members) > 1:
        foreign = [member for member in export.members if _kind_of(member) not in (None, kind)]
        note_left_out(foreign, f"not {_READERS[kind][1]}", reading)
    load_reader(kind).read(export, reading)
    return finished(reading, never_store)


def finished(reading: Reading, never_store: Sequence[str]) -> Reading:
    reading.items.sort(key=_by_time(reading.request))
    return cleaned(reading, never_store)


def load_reader(kind: SourceKind) -> _Reader:
    return cast(_Reader, import_module(f"contextos_vault.sources.{_READERS[kind][0]}"))


def _kind_of(member: Member) -> SourceKind | None:
    return kind_by_ending(Path(member.name))


def _likeliest_first(export: Export) -> list[SourceKind]:
    kinds = list(_READERS)
    is_json = export.path.suffix.lower() == ".json"
    if is_json or kind_by_ending(export.path) not in (None, SourceKind.TRANSCRIPT):
        kinds.remove(SourceKind.TRANSCRIPT)  # or a spoilt .ics would pass for one
    # One invitation in a chat export does not make that a calendar, nor one letter among
    # transcripts a mailbox.
    names = [member.name.lower() for member in export.members]
    letters = sum(name.endswith(".eml") for name in names)
    others = sum(
        name.endswith(_DOCUMENTS) or kind_by_ending(Path(name)) not in (None, SourceKind.MAIL)
        for name in (names if letters else ())
    )
    calendars = sum(name.endswith(".ics") for name in names)
    unlikely = {
        SourceKind.CALENDAR: len(names) > 1 and 2 * calendars < len(names),
        SourceKind.MAIL: 2 * others > len(names),
    }
    return sorted(kinds, key=lambda kind: unlikely.get(kind, False))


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
