"""Sort a folder of mixed exports by kind, so that each kind can be read as one source.

A zip counts as a subfolder. So a Takeout with mail and calendars needs no unpacking, and a reader
that sees both a zip and its unpacked copy takes each record once.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path, PurePosixPath
from threading import Lock

from cachetools import LRUCache, cached

from contextos_vault.errors import VaultError
from contextos_vault.sources.export import READ_ERRORS, Export, ExportFile, open_export
from contextos_vault.sources.formats import (
    READERS,
    build_request,
    kind_by_extension,
    load_reader,
    read_as,
)
from contextos_vault.sources.items import Reading, SourceKind
from contextos_vault.vault.settings import Settings

# These files mark the top of an export, whose other files could not be recognised one by one.
_MAIN_FILES = {"channels.json": SourceKind.CHAT, "conversations.json": SourceKind.ASSISTANT}
_DOCUMENT_EXTENSIONS = (".txt", ".md", ".docx")


@dataclass
class FilesByKind:
    """Holds the names of a folder's files. A file in a zip is named as in a subfolder."""

    by_kind: dict[SourceKind, set[str]] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # a sentence for each zip that did not open


def _signature(folder: Export) -> tuple[object, ...]:
    times = (member.path.stat().st_mtime_ns for member in folder.members if member.path)
    return folder.path, *((member.name, member.size) for member in folder.members), *times


@cached(LRUCache(1), key=_signature, lock=Lock())  # a ritual asks once for each kind
def sort_files(folder: Export) -> FilesByKind:
    """Tell the kind of each file in the folder, and in its zips."""
    result = FilesByKind()
    _sort_into(result, [member for member in folder.members if not _is_zip(member)])
    for archive in filter(_is_zip, folder.members):
        try:
            with _files_in(archive) as members:
                _sort_into(result, members)
        except VaultError as error:
            result.problems.append(error.message)
        except READ_ERRORS:
            result.problems.append(f"{archive.name} cannot be opened.")
    return result


@contextmanager
def open_part(folder: Export, kind: SourceKind) -> Iterator[Export]:
    """Open the folder's files of one kind as an export."""
    names = sort_files(folder).by_kind.get(kind, set())
    members = list(folder.members)
    with ExitStack() as stack:
        for archive in filter(_is_zip, folder.members):
            if any(name.startswith(f"{archive.name}/") for name in names):
                members += stack.enter_context(_files_in(archive))
        chosen = (member for member in members if member.name in names)
        yield Export(folder.path, tuple(sorted(chosen, key=lambda member: member.name)))


def _is_zip(member: ExportFile) -> bool:
    return member.name.lower().endswith(".zip")


@contextmanager
def _files_in(archive: ExportFile) -> Iterator[list[ExportFile]]:
    assert archive.path
    with open_export(archive.path) as export:
        yield [replace(member, name=f"{archive.name}/{member.name}") for member in export.members]


def _sort_into(result: FilesByKind, members: Sequence[ExportFile]) -> None:
    tops: dict[PurePosixPath, SourceKind] = {}
    for name, main_kind in _MAIN_FILES.items():
        for member in members:
            if member.name.rpartition("/")[2] == name and _detect(member, main_kind):
                tops.setdefault(PurePosixPath(member.name).parent, main_kind)
    for member in members:
        if kind := _kind_of(member, tops):
            result.by_kind.setdefault(kind, set()).add(member.name)
        else:
            result.unknown.append(member.name)


def _kind_of(member: ExportFile, tops: dict[PurePosixPath, SourceKind]) -> SourceKind | None:
    """Return a file's kind, by the Maildir or the export that it lies in, or by its content."""
    path = PurePosixPath(member.name)
    if path.parent.name == "cur" and ":2," in path.name:
        return SourceKind.MAIL
    top = next((folder for folder in path.parents if folder in tops), None)
    if top is None:
        return _kind_by_content(member)
    if path.suffix == ".json" and not path.name.startswith("conversations"):
        return tops[top]
    if kind := _kind_by_content(member):
        return kind
    # In an export's own folder, the rest are its pictures and attachments.
    return tops[top] if top.name else None


def _kind_by_content(member: ExportFile) -> SourceKind | None:
    """Return a file's kind. The extension comes first, so that a reader can explain damage."""
    suggested = kind_by_extension(Path(member.name))
    if suggested is SourceKind.TRACKER:
        return suggested if _holds_tasks(member) else None
    if suggested in (SourceKind.CALENDAR, SourceKind.TRANSCRIPT):
        return suggested
    for kind in READERS:
        found = _detect(member, kind)
        # Nearly any text passes for one of these, so they need more proof.
        if found in ("text", "docx"):
            return kind if _holds_speech(member) else None
        if found and found not in ("csv", "zoom-chat"):
            return kind
    return None


def _detect(member: ExportFile, kind: SourceKind) -> str | None:
    try:
        return load_reader(kind).detect(Export(Path(member.name), (member,)))
    except (VaultError, *READ_ERRORS):
        return None


def _holds_tasks(member: ExportFile) -> bool:
    from contextos_vault.sources.tracker.reader import has_title_column

    return has_title_column(member)


def _holds_speech(member: ExportFile) -> bool:
    """Return whether a document is people speaking, and not a letter or a list."""
    from contextos_vault.sources.transcript.reader import is_speech

    if not member.name.lower().endswith(_DOCUMENT_EXTENSIONS):
        return False
    request = build_request(Settings(), date.today(), date(1970, 1, 2), date(2999, 1, 1))
    export = Export(Path(member.name), (member,))
    try:
        items = read_as(export, SourceKind.TRANSCRIPT, Reading(request), ()).items
    except (VaultError, *READ_ERRORS):
        return False
    return bool(items) and all(map(is_speech, items))
