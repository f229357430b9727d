"""Split dated notes, and the history moved to logs, into the passages that a reader files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.text import (
    prefix_of,
    sentence_spans,
    without_prefix,
    without_spaced_block_id,
    words,
)
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.cache import digest_of
from contextos_vault.vault.content.evidence import (
    dated_notes,
    is_dated_note,
    items_of,
    lines_not_written,
    linked_names,
    owners_of,
    routing_cache,
)
from contextos_vault.vault.content.items import Item, ItemKind, ItemReader
from contextos_vault.vault.content.journals import day_of_note
from contextos_vault.vault.content.line_codes import LineCodes
from contextos_vault.vault.content.logs import (
    ENTRY_LEVEL,
    MOVED_LABEL,
    is_moved_history,
    label_lines,
    log_entries,
)
from contextos_vault.vault.content.meetings import transcript_status
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.forgotten import (
    is_all_masked,
    without_forgotten,
    without_forgotten_words,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_MAX_LENGTH = 2400  # characters; a longer paragraph becomes several passages
_NO_DAY = date.min
_MAIL_HEADER = lazy_pattern(r"(?s)\A\W{0,9}From: .{0,400}?\b(?:Subject|Sent|To|Date): ")
# A heading with fewer words than these is only a title.
_SETEXT_WORDS = 3
_EMPTY_HEADING_WORDS = 5


class PassageRow(NamedTuple):
    """Holds the fields of a `SourcePassage` that are cached, as plain values."""

    code: str
    lines: tuple[int, ...]
    part: int
    day_ordinal: int  # that of `_NO_DAY` if the note gives no date
    kind: str
    homes: tuple[str, ...]
    imported: bool


class SourcePassage(NamedTuple):
    """Locates a paragraph, a bullet with what is under it, or a marked line. It holds no text."""

    id: str  # it changes with the passage's words and with its note's path
    path: str
    lines: tuple[int, ...]
    part: int  # which piece of a long paragraph
    day: date
    kind: ItemKind
    code: str  # by which a ledger recognises it
    homes: tuple[str, ...] = ()  # the notes of the domains and projects that it is routed to
    imported: bool = False
    is_dated: bool = True
    is_in_inbox: bool = False


def passage_text(snapshot: Snapshot, passage: SourcePassage) -> str:
    """Return the passage as a model may see it: nothing if its note has become private."""
    text = unredacted_text(snapshot, passage)
    never_store = snapshot.settings.never_store
    # Forgetting marks such a passage as read, so this one is newer. Mask only the forgotten words.
    if not passage.is_in_inbox and is_all_masked(without_forgotten(text, never_store)):
        text = without_forgotten_words(text, never_store)
    return snapshot.redact(text)


def unredacted_text(snapshot: Snapshot, passage: SourcePassage) -> str:
    """Return a passage without redacting it, or "" if its note is private or has shrunk."""
    note = snapshot.note(passage.path)
    if note is None or passage.lines[-1] >= len(note.lines):
        return ""
    return "".join(_split_text(note, passage.lines)[passage.part : passage.part + 1])


def source_link(snapshot: Snapshot, passage: SourcePassage) -> str:
    """Return a link to the passage's note. In a log, the link names the entry too."""
    log = snapshot.note(passage.path) if snapshot.kind(passage.path) is Kind.LOG else None
    around = log.sections_around(passage.lines[0]) if log else []
    entry = next((section.title for section in around if section.level == ENTRY_LEVEL), "")
    return snapshot.resolver.link_to(passage.path, entry)


def passages_in(snapshot: Snapshot, path: str) -> list[SourcePassage]:
    """Return the passages of one note, read from its text."""
    is_source = is_dated_note(snapshot, path) or snapshot.kind(path) is Kind.LOG
    note = snapshot.note_including_private(path) if is_source else None
    if note is None:
        return []
    rows = _rows_of(snapshot, Router(snapshot), note)
    return passages_from_rows(snapshot, path, day_of_note(snapshot, note), rows)


def passage_codes(codes: LineCodes, item: Item) -> list[str]:
    """Return the code of each passage that an item makes."""
    texts = _split_text(item.note, item.lines)
    return [codes.of_line(item.note.path, _on_one_line(text)) for text in texts]


def source_paths(snapshot: Snapshot) -> list[str]:
    """Return the notes that may hold passages, private ones included."""
    return [*dated_notes(snapshot), *snapshot.paths_of(Kind.LOG)]


def rows_by_note(snapshot: Snapshot, paths: list[str]) -> dict[str, list[PassageRow]]:
    """Return the passages of many notes by path, from the cache where it has them."""
    if not paths:
        return {}
    cache = routing_cache(snapshot, Router(snapshot), "passages")
    found = {path: cache.get(path, snapshot.metadata[path].digest) for path in paths}
    uncached = [path for path, rows in found.items() if rows is None]
    for path, text_digest, linked, rows in parallel_map(_read_notes, snapshot, uncached):
        cache.put(path, text_digest, linked, list(map(tuple, rows)))
        found[path] = rows
    cache.save()
    return {path: list(map(PassageRow._make, rows)) for path, rows in found.items() if rows}


def passages_from_rows(
    snapshot: Snapshot, path: str, note_day: date | None, rows: list[PassageRow]
) -> list[SourcePassage]:
    """Return the passages of a note from its rows.

    A passage that is undated, or dated in the future, gets `note_day`, or else today.
    """
    passages = []
    seen = Counter[str]()
    for code, lines, part, ordinal, kind, homes, imported in rows:
        words_code = code.partition(".")[0]
        seen[words_code] += 1
        passage_id = digest(f"{path} {words_code} {seen[words_code]}", 8).lower()
        day = date.fromordinal(ordinal)
        is_dated = day != _NO_DAY
        if not is_dated or day > snapshot.today:
            day = note_day or snapshot.today
        passages.append(
            SourcePassage(
                passage_id, path, lines, part, day, ItemKind(kind), code, homes, imported, is_dated
            )
        )
    return passages


def _read_notes(
    snapshot: Snapshot, paths: list[str]
) -> list[tuple[str, str, tuple[int, ...], list[PassageRow]]]:
    """Return each note's path, digest, link codes and rows. This may run in a worker process."""
    snapshot = snapshot.without_loaded_notes()
    router = Router(snapshot)
    found = []
    for note in filter(None, map(snapshot.note_including_private, paths)):
        rows = _rows_of(snapshot, router, note)
        linked = linked_names(note, range(len(note.lines))) if rows else ()
        found.append((note.path, digest_of(note.text), linked, rows))
    return found


def _rows_of(snapshot: Snapshot, router: Router, note: Note) -> list[PassageRow]:
    """Return a row for each passage of a note, except those with only forgotten words."""
    codes = LineCodes(snapshot.index)
    rows = []
    is_log = snapshot.kind(note.path) is Kind.LOG
    items = _moved_items(snapshot, note) if is_log else _written_items(snapshot, note)
    for item in items:
        if item.kind is ItemKind.VALUE:
            continue
        owners = router.of_note(note) if is_log else owners_of(router, item)
        homes = tuple(sorted(owner.home for owner in owners))
        for part, text in enumerate(_split_text(note, item.lines)):
            if not is_all_masked(without_forgotten_words(text, snapshot.settings.never_store)):
                code = codes.of_line(note.path, _on_one_line(text))
                day = item.day.toordinal()
                row = PassageRow(code, item.lines, part, day, str(item.kind), homes, item.imported)
                rows.append(row)
    return rows


def _written_items(snapshot: Snapshot, note: Note) -> Iterator[Item]:
    """Yield a dated note's items, except those of a transcript that has been processed.

    An item of a web clipping, or one that opens with a mail's header, is marked as imported.
    """
    transcript = snapshot.settings.vocabulary.find(note, "raw_transcript")
    processed_lines = (
        transcript.lines if transcript and transcript_status(note) == "processed" else range(0)
    )
    is_clipping = any("://" in note.properties.text(name) for name in ("source", "url"))
    day = day_of_note(snapshot, note) or _NO_DAY
    items = list(items_of(snapshot, note, day, today=date.max))  # cached, so valid on any day
    items += _sentence_headings(snapshot, note, day)
    for item in sorted(items, key=lambda item: item.lines[0]):
        if item.lines[0] not in processed_lines:
            is_mail = _MAIL_HEADER.search("\n".join(note.lines[n] for n in item.lines))
            yield replace(item, imported=True) if is_clipping or is_mail else item


def _sentence_headings(snapshot: Snapshot, note: Note, day: date) -> list[Item]:
    """Return the sentences that Markdown takes for headings: above a `---`, or after a `#`."""
    found = []
    for section in note.sections:
        is_setext = section.body > section.start + 1
        is_empty = not any(note.lines[n].strip() for n in range(section.body, section.end))
        min_words = _SETEXT_WORDS if is_setext else _EMPTY_HEADING_WORDS
        is_long = len(section.title.split()) >= min_words
        if (is_setext or is_empty) and is_long and not _is_title(snapshot, note, section):
            end = section.body - 1 if is_setext else section.body  # without the underline
            found.append(tuple(range(section.start, end)))
    skip = lines_not_written(snapshot, note) if found else set()
    return [Item(ItemKind.PROSE, note, day, lines) for lines in found if lines[0] not in skip]


def _is_title(snapshot: Snapshot, note: Note, section: Section) -> bool:
    """Return whether a heading names its note or a known section."""
    names = words(f"{note.name} {note.properties.text('title')}")
    return words(section.title) in names or bool(snapshot.settings.vocabulary.kind_of(section))


def _moved_items(snapshot: Snapshot, log: Note) -> Iterator[Item]:
    """Yield the history that left a context, since it may be newer than what stayed."""
    if MOVED_LABEL[1:] not in log.text:  # its first letter may be a capital
        return
    for entry in log_entries(log):
        if entry.day and is_moved_history(log, entry.section):
            skip = label_lines(log, entry.section)
            reader = ItemReader(log, entry.day, snapshot.settings.vocabulary, skip)
            heading = Item(ItemKind.PROSE, log, entry.day, (entry.section.start,))
            yield from list(reader.items(entry.section.lines)) or [heading]


def _split_text(note: Note, lines: tuple[int, ...]) -> list[str]:
    """Return the text of those lines, cut after a sentence or a line wherever it is too long."""
    text = "\n".join(note.lines[number] for number in lines)
    parts = []
    while len(text) > _MAX_LENGTH:
        head = text[:_MAX_LENGTH]
        ends = [end for _, end in sentence_spans(head)[:-1]]
        cut = max([*ends, head.rfind("\n"), 0]) or max(head.rfind(" "), 0) or _MAX_LENGTH
        parts.append(text[:cut])
        text = text[cut:].lstrip()
    return [*parts, text]


def _on_one_line(text: str) -> str:
    """Join a passage's lines, so that wrapping or indenting them anew does not count as an edit."""
    first, *rest = map(without_spaced_block_id, text.split("\n"))
    for line in rest:
        tick = " x" if prefix_of(line)["box"] in ("x", "X") else ""
        first += f"{tick} {without_prefix(line)}"
    return first
