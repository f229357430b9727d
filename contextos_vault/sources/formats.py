"""Tell an export's format by its content, and hand the export to the reader for it.

To add a format:

1. If it is one more layout of a kind that is read already, extend that kind's reader. A tracker's
   CSV goes into `_SIGNATURES` and `_LAYOUTS` in tracker/columns.py (tracker/tasks.py has
   what differs between trackers, and header_languages.py and statuses.py have other languages), a
   transcript into `_PARSERS` and `_text_format` in transcript/reader.py, and an assistant's chats
   into `_format_of` and `_conversations` in assistant/reader.py.
2. For a new kind, write a module with the two functions of `SourceReader` below.
   calendar/reader.py is a short example. Add the kind to `SourceKind` in items.py and to the
   choices for `kind` in vault/data/settings.schema.json, and give it a row in `READERS`,
   whose order is that of detection. The briefing shows a new kind once rituals/signals.py reads it.
3. Test it in tests/sources/, and list it in docs/sources.md.

A reader need not sort its items or remove secrets: `finish_reading` does that for all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from contextos_vault.errors import InputError
from contextos_vault.sources.cleaning import clean_reading
from contextos_vault.sources.decoding import note_left_out
from contextos_vault.sources.export import Export, ExportFile, open_export
from contextos_vault.sources.items import Reading, ReadRequest, SourceItem, SourceKind
from contextos_vault.vault.settings import Settings


class SourceReader(Protocol):
    """Describes the two functions that a reader's module must have."""

    def detect(self, export: Export) -> str | None:
        """Return the name of the export's format, or None if this reader cannot read it."""

    def read(self, export: Export, reading: Reading) -> None:
        """Add the items of the requested days to `reading`, and report there what was skipped."""


@dataclass(frozen=True)
class ReaderInfo:
    """Holds what is known of a reader without importing it."""

    module: str  # within this package
    description: str  # completes "The file is not ..."
    extensions: tuple[str, ...] = ()  # that suggest this kind, even if it cannot read them all


# In the order they are tried: nearly any text could be a transcript.
READERS = {
    SourceKind.CALENDAR: ReaderInfo("calendar.reader", "a calendar (.ics)", (".ics",)),
    SourceKind.MAIL: ReaderInfo(
        "mail.reader",
        "mail (mbox, Maildir, .eml)",
        (".mbox", ".eml", ".emlx", ".msg", ".pst", ".olm"),
    ),
    SourceKind.CHAT: ReaderInfo("slack", "a Slack export"),
    SourceKind.ASSISTANT: ReaderInfo(
        "assistant.reader", "an export of Claude or ChatGPT", (".jsonl",)
    ),
    SourceKind.TRACKER: ReaderInfo("tracker.reader", "a list of tasks (CSV)", (".csv",)),
    SourceKind.TRANSCRIPT: ReaderInfo(
        "transcript.reader", "a transcript (VTT, SRT, text, .docx)", (".vtt", ".srt")
    ),
}

_KINDS_BY_EXTENSION = {
    extension: kind for kind, info in READERS.items() for extension in info.extensions
}
_DOCUMENT_EXTENSIONS = (".txt", ".md", ".docx", ".json")
# These readers pass over an export's pictures, indexes and settings without a word.
_IGNORES_OTHER_FILES = (SourceKind.MAIL, SourceKind.CHAT, SourceKind.ASSISTANT)


def build_request(
    settings: Settings, today: date, since: date, until: date, **options: Any
) -> ReadRequest:
    """Build a request for the days from `since` to `until`, with the user's settings.

    `options` are fields of `ReadRequest`. An option that is None is left to the settings.
    """
    user: dict[str, Any] = {"my_name": settings.name, "my_emails": settings.emails}
    request = ReadRequest(since, until, settings.zone, today, date_order=settings.dates.order)
    given = {name: value for name, value in options.items() if value is not None}
    return replace(request, **user | given)


def read_export(
    path: Path, request: ReadRequest, never_store: Sequence[str], *, only: SourceKind | None = None
) -> Reading:
    """Read a file, folder or zip in any known format, or as the kind `only`."""
    with open_export(path) as export:
        kind, name = identify_format(export, request, only)
        return read_as(export, kind, Reading(request, name), never_store)


def read_pasted(text: str, request: ReadRequest, never_store: Sequence[str]) -> Reading:
    """Read a transcript that was given as text."""
    from contextos_vault.sources.transcript.reader import read_text

    reading = Reading(request)
    first, _, rest = text.partition("\n")
    # Pasted text has no file name, so a heading stands in for that.
    if first.startswith("# "):
        read_text(rest, first[2:].strip(), reading)
    else:
        read_text(text, "", reading)
    return finish_reading(reading, never_store)


def identify_format(
    export: Export, request: ReadRequest, only: SourceKind | None = None
) -> tuple[SourceKind, str]:
    """Return the export's kind and the name of its format. Raise if no reader knows it."""
    if export.unreachable_count and not export.members:
        message = f"{export.path.name} holds only links or files that are in the cloud only."
        raise InputError("source-unreadable", f"{message} Download them or copy them there.")
    if not any(member.size for member in export.members):
        message = f"{export.path.name} is empty. Export it again, and let the download finish."
        raise InputError("source-unreadable", message)
    only = only or (SourceKind.TRACKER if request.columns else None)
    kinds = [only] if only else _likeliest_first(export)
    for kind in kinds:
        if name := load_reader(kind).detect(export):
            return kind, name
    if len(export.members) == 1:
        export.members[0].open().close()  # the system's refusal says more than "unknown format"
    raise InputError(
        "source-unreadable",
        _unknown_format_message(export.path.name, only or kind_by_extension(export.path)),
    )


def kind_by_extension(path: Path) -> SourceKind | None:
    """Return the kind that a file's extension suggests, if any."""
    return _KINDS_BY_EXTENSION.get(path.suffix.lower())


def read_as(
    export: Export, kind: SourceKind, reading: Reading, never_store: Sequence[str]
) -> Reading:
    """Read the export with the reader of `kind`, and return the finished reading."""
    if export.unreachable_count:
        reading.note(
            "Not read, being a link, in the cloud only or closed to you: "
            f"{export.unreachable_count:,} in {export.path.name}."
        )
    if kind in _IGNORES_OTHER_FILES and len(export.members) > 1:
        foreign = [member for member in export.members if _kind_of(member) not in (None, kind)]
        note_left_out(foreign, f"not {READERS[kind].description}", reading)
    load_reader(kind).read(export, reading)
    return finish_reading(reading, never_store)


def finish_reading(reading: Reading, never_store: Sequence[str]) -> Reading:
    """Return the reading with its items sorted by time and its secrets removed."""
    reading.items.sort(key=_time_order(reading.request))
    return clean_reading(reading, never_store)


def load_reader(kind: SourceKind) -> SourceReader:
    """Return the reader of a kind. Readers are imported on use, because some are slow to load."""
    return cast(SourceReader, import_module(f"contextos_vault.sources.{READERS[kind].module}"))


def _kind_of(member: ExportFile) -> SourceKind | None:
    return kind_by_extension(Path(member.name))


def _likeliest_first(export: Export) -> list[SourceKind]:
    """Return the kinds that the export could be, in the order to try them."""
    kinds = list(READERS)
    is_json = export.path.suffix.lower() == ".json"
    if is_json or kind_by_extension(export.path) not in (None, SourceKind.TRANSCRIPT):
        kinds.remove(SourceKind.TRANSCRIPT)  # or a damaged .ics would pass for one
    # One invitation in a chat export does not make that a calendar, nor one mail among
    # transcripts a mailbox.
    names = [member.name.lower() for member in export.members]
    unlikely = set()
    if len(names) > 1 and 2 * sum(name.endswith(".ics") for name in names) < len(names):
        unlikely.add(SourceKind.CALENDAR)
    has_eml = any(name.endswith(".eml") for name in names)
    if has_eml and 2 * sum(map(_is_other_than_mail, names)) > len(names):
        unlikely.add(SourceKind.MAIL)
    return sorted(kinds, key=lambda kind: kind in unlikely)


def _is_other_than_mail(name: str) -> bool:
    """Return whether a file is named as a document, or as an export of another kind than mail."""
    kind = kind_by_extension(Path(name))
    return name.endswith(_DOCUMENT_EXTENSIONS) or kind not in (None, SourceKind.MAIL)


def _unknown_format_message(name: str, only: SourceKind | None) -> str:
    if only:
        return f"{name} is not {READERS[only].description}. Check that it is the right file."
    *most, last = (info.description for info in READERS.values())
    return f"{name} is in no format that can be read. Give {', '.join(most)} or {last}."


def _time_order(request: ReadRequest) -> Callable[[SourceItem], tuple[date, float]]:
    """Return a sort key that puts whole days before the times in them, and undated items last."""

    def key(item: SourceItem) -> tuple[date, float]:
        if isinstance(item.start, datetime):
            return request.day_of(item.start), item.start.timestamp()
        return item.start or date.max, float("-inf")

    return key
