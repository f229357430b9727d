"""Reads meeting transcripts: captions, Otter, Meet, Word documents and plain text."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import islice
from pathlib import PurePosixPath

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import split_lines, trim_blank
from contextos_vault.sources.decoding import (
    head_text,
    is_plain_text,
    note_left_out,
    read_each,
    text_lines,
)
from contextos_vault.sources.export import Export, Member
from contextos_vault.sources.items import Reading
from contextos_vault.sources.transcript.captions import (
    TIMING,
    ZOOM_HEADER,
    read_captions,
    read_zoom_captions,
)
from contextos_vault.sources.transcript.docx import docx_text, is_docx
from contextos_vault.sources.transcript.meet import is_meet, read_meet
from contextos_vault.sources.transcript.meetings import Meetings, Origin, meeting
from contextos_vault.sources.transcript.otter import is_otter, read_otter
from contextos_vault.sources.transcript.plain_text import read_plain
from contextos_vault.sources.transcript.titles import read_file_name
from contextos_vault.sources.transcript.turns import Transcript
from contextos_vault.storage.encoding import UnreadableError

MAX_FILE_BYTES = 10_000_000
MAX_LINES = 200_000

_FILES_SAMPLED = 20
_LINES_SAMPLED = 2_000
_SUFFIXES = (".vtt", ".srt", ".txt", ".md", ".docx", ".gdoc")
_ZOOM_CHAT = re.compile(
    r"(?:^|/)(?:meeting_saved_(?:new_)?chat|chat|GMT[0-9][^/]{1,60}chat)\.txt$", re.I
)
_POINTER = (
    "it only points to a Google Doc. Open it, choose File > Download > Markdown, "
    "plain text or Word (.docx), and use that file"
)
_NOT_TEXT = "it is not the text of a transcript. Export it as VTT, SRT, plain text or .docx"
_READERS: dict[str, Callable[[Sequence[str]], Transcript]] = {
    "vtt": read_captions,
    "srt": read_captions,
    "zoom-captions": read_zoom_captions,
    "meet": read_meet,
    "otter": read_otter,
    "text": read_plain,
}


def detect(export: Export) -> str | None:
    sample = sorted(export.members, key=lambda member: not _has_suffix(member))[:_FILES_SAMPLED]
    formats = [name for member in sample if (name := _format(member))]
    return min(formats, key=lambda name: name == "text", default=None)


def read(export: Export, reading: Reading) -> None:
    chosen = _transcripts(export, reading)
    if not chosen:
        message = f"{export.path.name} holds no transcript. Export one as VTT, SRT, text or .docx."
        raise InputError("source-unreadable", message)
    done: set[str] = set()
    meetings = Meetings(reading)

    def read_one(member: Member) -> None:
        if member.name.removesuffix(".cc.vtt") + ".transcript.vtt" not in done:
            _read_member(member, _origin(member), meetings)
            done.add(member.name)

    # Zoom's captions come last, to stand in only where the transcript is missing or damaged.
    read_each(sorted(chosen, key=lambda m: m.name.endswith(".cc.vtt")), reading, read_one)
    meetings.finish()


def read_text(text: str, name: str, reading: Reading) -> None:
    """Read a transcript that was pasted in. `name` may give its title and date."""
    try:
        if len(text) > MAX_FILE_BYTES:
            raise UnreadableError(
                f"it is over the limit of {MAX_FILE_BYTES:,} characters. Split it"
            )
        text = text.lstrip("\ufeff")
        if not is_plain_text(text):
            raise UnreadableError(_NOT_TEXT)
        meetings = Meetings(reading)
        reading.format = _read_lines(io.StringIO(text, None), Origin(name, name), meetings)
        meetings.finish()
    except UnreadableError as error:
        message = f"{name or 'The text'} could not be read: {error}."
        raise InputError("source-unreadable", message) from None


def _transcripts(export: Export, reading: Reading) -> list[Member]:
    if len(export.members) == 1:
        return list(export.members)
    chosen: list[Member] = []
    others: list[Member] = []
    for member in export.members:
        # Among other files, text with no sign of being a transcript is a playlist or a list.
        wanted = _has_suffix(member) or _format(member) not in (None, "text")
        (chosen if wanted and not _ZOOM_CHAT.search(member.name) else others).append(member)
    note_left_out(others, "not transcripts", reading)
    return chosen


def _has_suffix(member: Member) -> bool:
    return member.name.lower().endswith(_SUFFIXES)


def _is_pointer(member: Member) -> bool:
    return member.name.lower().endswith(".gdoc")


def _origin(member: Member) -> Origin:
    path = member.path.absolute() if member.path else PurePosixPath(member.name)
    return Origin(member.name, path.name, path.parent.name)


def _format(member: Member) -> str | None:
    if _is_pointer(member):
        return "meet"
    if text := head_text(member).strip():
        return _text_format(_tidy(split_lines(text)))
    return "docx" if is_docx(member) else None


def _tidy(lines: Iterable[str]) -> list[str]:
    return [line.replace("\u00a0", " ").replace("\u202f", " ").strip() for line in lines]


def _text_format(lines: Sequence[str]) -> str:
    sample = trim_blank(list(lines[:_LINES_SAMPLED]))
    if sample and sample[0].startswith("WEBVTT"):
        return "vtt"
    if timing := next(filter(None, map(TIMING.match, sample[:30])), None):
        return "srt" if "," in timing[0] else "vtt"
    if any(map(ZOOM_HEADER.fullmatch, sample[:10])):
        return "zoom-captions"
    if is_meet(sample):
        return "meet"
    return "otter" if is_otter(sample) else "text"


def _read_member(member: Member, origin: Origin, meetings: Meetings) -> None:
    reading = meetings.reading
    start = read_file_name(origin.name, reading.request).start
    if isinstance(start, datetime) and not reading.request.holds(start):
        reading.saw(start)
    elif _is_pointer(member):
        raise UnreadableError(_POINTER)
    elif head_text(member) or not member.head():  # Reading says why it cannot be opened.
        _read_lines(text_lines(member, reading, MAX_FILE_BYTES), origin, meetings)
    elif is_docx(member):
        _read_lines(io.StringIO(docx_text(member), None), origin, meetings)
    else:
        raise UnreadableError(_NOT_TEXT)


def _read_lines(raw: Iterable[str], origin: Origin, meetings: Meetings) -> str:
    """Add the meeting, and give its format."""
    lines = _tidy(islice(raw, MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise UnreadableError(f"it is over the limit of {MAX_LINES:,} lines. Split it")
    name = _text_format(lines)
    document = _READERS[name](lines)
    if not (document.turns or document.summary or document.steps):
        why = document.skipped[0] if document.skipped else "nothing is said in it"
        raise UnreadableError(f"{why}. Export it again")
    reading = meetings.reading
    item = meeting(document, origin, reading)
    if item.start:
        reading.saw(item.start)
    meetings.add(item)
    if meetings.is_wanted(item):
        for where_and_why in document.skipped:
            reading.skip(f"{origin.file}, {where_and_why}.")
        for doubt in document.doubts:
            reading.note(f"{origin.file}: {doubt}.")
    return name
