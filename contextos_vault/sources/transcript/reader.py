"""Read meeting transcripts: captions, Otter, Meet, Word documents and plain text."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import islice
from pathlib import PurePosixPath

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import split_lines, trim_blank
from contextos_vault.sources.decoding import (
    is_plain_text,
    note_left_out,
    opening_plain_text,
    read_each,
    text_lines,
)
from contextos_vault.sources.export import Export, ExportFile
from contextos_vault.sources.items import Reading, SourceItem
from contextos_vault.sources.transcript.captions import (
    TIMING,
    ZOOM_HEADER,
    parse_captions,
    parse_zoom_captions,
)
from contextos_vault.sources.transcript.docx import docx_text, is_docx
from contextos_vault.sources.transcript.meet import is_meet, parse_meet
from contextos_vault.sources.transcript.meetings import (
    MeetingCollector,
    TranscriptFile,
    meeting_item,
)
from contextos_vault.sources.transcript.otter import is_otter, parse_otter
from contextos_vault.sources.transcript.plain_text import parse_plain_text
from contextos_vault.sources.transcript.titles import parse_file_name
from contextos_vault.sources.transcript.turns import Transcript
from contextos_vault.sources.transcript.zoom_chat import is_zoom_chat, parse_zoom_chat
from contextos_vault.storage.encoding import UnreadableError

MAX_FILE_BYTES = 10_000_000
MAX_LINES = 200_000

_FILES_SAMPLED = 20
_LINES_SAMPLED = 2_000
_EXTENSIONS = (".vtt", ".srt", ".txt", ".md", ".docx", ".gdoc")
_ZOOM_CHAT = re.compile(
    r"(?:^|/)(?:meeting_saved_(?:new_)?chat|chat|GMT[0-9][^/]{1,60}chat)\.txt$", re.I
)
_SENTENCE = re.compile(r"\s\S+\s|[.?…。？！]$")  # three words, or a sentence's end
_GOOGLE_DOC_ADVICE = (
    "it only points to a Google Doc. Open it, choose File > Download > Markdown, "
    "plain text or Word (.docx), and use that file"
)
_NOT_TEXT = "it is not the text of a transcript. Export it as VTT, SRT, plain text or .docx"
_PARSERS: dict[str, Callable[[Sequence[str]], Transcript]] = {
    "vtt": parse_captions,
    "srt": parse_captions,
    "zoom-captions": parse_zoom_captions,
    "zoom-chat": parse_zoom_chat,
    "meet": parse_meet,
    "otter": parse_otter,
    "text": parse_plain_text,
}


def detect(export: Export) -> str | None:
    """Return the format of a sample of the files, and "text" only if none is more specific."""
    likely_first = sorted(export.members, key=lambda member: not _has_transcript_extension(member))
    sample = likely_first[:_FILES_SAMPLED]
    formats = [name for member in sample if (name := _format_of(member))]
    return min(formats, key=lambda name: (name == "text", name == "zoom-chat"), default=None)


def read(export: Export, reading: Reading) -> None:
    """Add an item for each meeting that is undated or on the requested days."""
    chosen = _transcript_files(export, reading)
    if not chosen:
        message = f"{export.path.name} holds no transcript. Export one as VTT, SRT, text or .docx."
        raise InputError("source-unreadable", message)
    done: set[str] = set()
    meetings = MeetingCollector(reading)

    def read_one(member: ExportFile) -> None:
        if member.name.removesuffix(".cc.vtt") + ".transcript.vtt" not in done:
            _read_file(member, _describe_file(member), meetings)
            done.add(member.name)

    # Zoom's captions come last, to stand in only where the transcript is missing or damaged.
    read_each(sorted(chosen, key=lambda member: member.name.endswith(".cc.vtt")), reading, read_one)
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
        meetings = MeetingCollector(reading)
        reading.format = _read_lines(io.StringIO(text, None), TranscriptFile(name, name), meetings)
        meetings.finish()
    except UnreadableError as error:
        message = f"{name or 'The text'} could not be read: {error}."
        raise InputError("source-unreadable", message) from None


def is_speech(item: SourceItem) -> bool:
    """Return whether most of a text is timed, or is sentences under names and not mere values."""
    turns = item.details["turns"]
    if not turns:  # a recording service's summary alone
        return True
    spoken = [
        turn
        for turn in turns
        if turn["start"] is not None or (turn["speaker"] and _SENTENCE.search(turn["text"]))
    ]
    return 2 * sum(len(t["text"]) for t in spoken) > sum(len(t["text"]) for t in turns)


def _transcript_files(export: Export, reading: Reading) -> list[ExportFile]:
    """Return the files to read as transcripts, and add a note that names the others."""
    if len(export.members) == 1:
        return list(export.members)
    chosen: list[ExportFile] = []
    others: list[ExportFile] = []
    for member in export.members:
        if _is_transcript(member):
            chosen.append(member)
        else:
            others.append(member)
    note_left_out(others, "not transcripts", reading)
    return chosen


def _is_transcript(member: ExportFile) -> bool:
    """Return whether one of an export's several files is to be read as a transcript."""
    if _ZOOM_CHAT.search(member.name):
        return False
    # Among other files, text with no sign of being a transcript is a playlist or a list.
    return _has_transcript_extension(member) or _format_of(member) not in (None, "text")


def _has_transcript_extension(member: ExportFile) -> bool:
    return member.name.lower().endswith(_EXTENSIONS)


def _is_google_doc_link(member: ExportFile) -> bool:
    return member.name.lower().endswith(".gdoc")


def _describe_file(member: ExportFile) -> TranscriptFile:
    path = member.path.absolute() if member.path else PurePosixPath(member.name)
    return TranscriptFile(member.name, path.name, path.parent.name)


def _format_of(member: ExportFile) -> str | None:
    """Return a file's format by its start, or None if it cannot be a transcript."""
    if _is_google_doc_link(member):
        return "meet"
    if text := opening_plain_text(member).strip():
        return _text_format(_normalize_spaces(split_lines(text)))
    return "docx" if is_docx(member) else None


def _normalize_spaces(lines: Iterable[str]) -> list[str]:
    return [line.replace("\u00a0", " ").replace("\u202f", " ").strip() for line in lines]


def _text_format(lines: Sequence[str]) -> str:
    """Return the key in `_PARSERS` for these lines."""
    sample = trim_blank(list(lines[:_LINES_SAMPLED]))
    if sample and sample[0].startswith("WEBVTT"):
        return "vtt"
    for line in sample[:30]:
        if timing := TIMING.match(line):
            return "srt" if "," in timing[0] else "vtt"
    if any(map(ZOOM_HEADER.fullmatch, sample[:10])):
        return "zoom-captions"
    if is_zoom_chat(sample):
        return "zoom-chat"
    if is_meet(sample):
        return "meet"
    return "otter" if is_otter(sample) else "text"


def _read_file(member: ExportFile, origin: TranscriptFile, meetings: MeetingCollector) -> None:
    """Collect the meeting in one file, unless the file's name puts it outside the window."""
    reading = meetings.reading
    start = parse_file_name(origin.name, reading.request).start
    if isinstance(start, datetime) and not reading.request.includes(start):
        reading.update_newest(start)
    elif _is_google_doc_link(member):
        raise UnreadableError(_GOOGLE_DOC_ADVICE)
    elif opening_plain_text(member) or not member.head():
        # A file that cannot be opened has no head, and reading it raises with the cause.
        _read_lines(text_lines(member, reading, MAX_FILE_BYTES), origin, meetings)
    elif is_docx(member):
        _read_lines(io.StringIO(docx_text(member), None), origin, meetings)
    else:
        raise UnreadableError(_NOT_TEXT)


def _read_lines(raw: Iterable[str], origin: TranscriptFile, meetings: MeetingCollector) -> str:
    """Parse the lines and collect their meeting. Return the name of their format."""
    lines = _normalize_spaces(islice(raw, MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise UnreadableError(f"it is over the limit of {MAX_LINES:,} lines. Split it")
    format_name = _text_format(lines)
    transcript = _PARSERS[format_name](lines)
    if not (transcript.turns or transcript.summary or transcript.steps):
        why = transcript.skipped[0] if transcript.skipped else "nothing is said in it"
        raise UnreadableError(f"{why}. Export it again")
    reading = meetings.reading
    item = meeting_item(transcript, origin, reading)
    if item.start:
        reading.update_newest(item.start)
    meetings.add(item)
    if meetings.is_requested(item):
        for where_and_why in transcript.skipped:
            reading.skip(f"{origin.file}, {where_and_why}.")
        for warning in transcript.warnings:
            reading.note(f"{origin.file}: {warning}.")
    return format_name
