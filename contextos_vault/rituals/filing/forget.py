"""Forget a text: find every line that has it, hide it from models, and remove it."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.seals import reseal
from contextos_vault.editing.unread import mark_read, mark_unread
from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import ISO_DATE
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import fold, prefix_of, without_prefix, words
from contextos_vault.rituals.filing.changes import store_changes
from contextos_vault.rituals.records import RUNS_FOLDER
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.vault.content.decisions import REPLACES
from contextos_vault.vault.content.filed_changes import stored_changes
from contextos_vault.vault.content.sessions import text_column
from contextos_vault.vault.content.source_passages import passages_in, source_paths, unredacted_text
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.facts import SOURCE, bare_value, parse_key_value
from contextos_vault.vault.forgotten import (
    BLANK_LIST,
    MASK,
    ForgottenFingerprint,
    fingerprint_of,
    forgotten_sentences,
    has_forgotten,
    is_all_masked,
    rows_in,
    without_forgotten,
)
from contextos_vault.vault.generated import generated_blocks, generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import session_of
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

_MAX_TEXT = 2000  # characters
_IN_PLACE_OF = ", in place of:"


@dataclass(frozen=True)
class MatchedLine:
    """Describes a line that has the text to forget. Its field names are JSON fields."""

    path: str
    line: int  # from 1
    text: str  # the sentence that would go; nothing for a private note
    is_own: bool  # the owner wrote it there, and the toolkit did not
    is_fixed: bool  # it is in the note's properties, which are not edited


def fingerprint_for(text: str) -> ForgottenFingerprint:
    """Return the fingerprint of a text to forget, unless it would take far more than is meant."""
    fingerprint = fingerprint_of(text) if len(text) <= _MAX_TEXT else None
    normalized = words(text)
    if fingerprint is None:
        message = f"Give the words to forget, in up to {_MAX_TEXT:,} characters."
        raise InputError("text-empty", f"{message} Nothing was written.")
    if normalized.isascii() and (len(normalized) < 3 or is_common_word(normalized)):
        message = f'"{normalized}" is too common to forget. Give more of the sentence.'
        raise InputError("bad-option", f"{message} Nothing was written.")
    return fingerprint


def find_lines(
    snapshot: Snapshot, fingerprints: Sequence[ForgottenFingerprint]
) -> list[MatchedLine]:
    """Return every line that has one of the texts. A private line is listed without its words."""
    matches = []
    for note in snapshot.notes_including_private(*Kind):
        if sentences := _sentences_by_line(note, fingerprints):
            toolkit_lines = _toolkit_lines(snapshot, note)
            is_private = snapshot.is_private(note.path)
            public = snapshot.mask(note).lines
            for number, spans in sentences.items():
                line = note.lines[number]
                if _must_remove_line(snapshot, note, number):
                    text = without_prefix(line)
                else:
                    text = " ".join(line[start:end] for start, end in spans)
                is_hidden = is_private or public[number] != line
                shown = "" if is_hidden else redacted(text, snapshot.settings.secret_patterns)
                is_fixed = number not in _editable_lines(note)
                matches.append(
                    MatchedLine(note.path, number + 1, shown, number not in toolkit_lines, is_fixed)
                )
    return matches


def hide(draft: Draft, fingerprint: ForgottenFingerprint, *, confirmed: bool) -> None:
    """Put a fingerprint on the list, so that its text is no longer served or filed."""
    _dismiss_fully_masked(draft, fingerprint)
    snapshot = draft.snapshot
    note = draft.open(snapshot.layout.forgotten, BLANK_LIST)
    listed = [row for row in rows_in(note.lines) if row.fingerprint == fingerprint]
    if not any(row.is_confirmed or not confirmed for row in listed):
        splice = Splice(note.text)
        state = "forgotten" if confirmed else "hidden"
        splice.remove(row.line for row in listed)
        splice.insert(len(note.lines), [f"- {snapshot.today} {state} `{fingerprint}`"])
        draft.write(note.path, splice.text())
    # Whatever else this change writes must lack the text too.
    never_store = (*snapshot.settings.never_store, fingerprint)
    draft.snapshot = replace(
        draft.snapshot, settings=replace(snapshot.settings, never_store=never_store)
    )


def show_again(draft: Draft, fingerprints: Sequence[ForgottenFingerprint]) -> None:
    """Take fingerprints off the list. Their passages become unread, as no reader saw them whole."""
    snapshot = draft.snapshot
    note = draft.open(snapshot.layout.forgotten)
    splice = Splice(note.text)
    splice.remove(row.line for row in rows_in(note.lines) if row.fingerprint in fingerprints)
    draft.write(note.path, splice.text())
    never_store = tuple(e for e in snapshot.settings.never_store if e not in fingerprints)
    shown = replace(snapshot, settings=replace(snapshot.settings, never_store=never_store))
    for path in source_paths(shown):
        source = shown.note(path)
        if source and has_forgotten(source.text, fingerprints):
            passages = passages_in(shown, source.path)
            affected = [
                p for p in passages if has_forgotten(unredacted_text(shown, p), fingerprints)
            ]
            mark_unread(draft, source.path, affected)


def remove(draft: Draft, fingerprints: Sequence[ForgottenFingerprint], *, own_notes: bool) -> None:
    """Remove the texts from all that the toolkit wrote, and if asked from the owner's notes."""
    before = draft.snapshot
    for note in before.notes_including_private(*Kind):
        if sentences := _sentences_by_line(note, fingerprints):
            allowed = _editable_lines(note) if own_notes else _toolkit_lines(before, note)
            chosen = {number: spans for number, spans in sentences.items() if number in allowed}
            if session_of(note):
                draft.write(note.path, _turns_without(note, chosen, fingerprints))
            else:
                draft.write(note.path, _text_without(before, note, chosen))
    reseal(draft, before, list(draft.snapshot.edited))
    changes = stored_changes(before)
    kept = [change for change in changes if not has_forgotten(change.text, fingerprints)]
    if len(kept) < len(changes):
        store_changes(draft, kept)
    for record in _run_records(before):
        _mask_record(draft, record, fingerprints)
    for fingerprint in fingerprints:
        hide(draft, fingerprint, confirmed=True)


def bytes_contain(data: bytes, fingerprints: Sequence[ForgottenFingerprint]) -> bool:
    """Return whether a copy of a note or of a record holds one of the texts."""
    try:
        text = decode(data).text
    except UnreadableError:
        return False
    return has_forgotten(text, fingerprints) or has_forgotten(
        text.replace("\\n", " "), fingerprints
    )


def _dismiss_fully_masked(draft: Draft, fingerprint: ForgottenFingerprint) -> None:
    """Mark as read each waiting passage of which no sentence would be left to show."""
    snapshot = draft.snapshot
    queue = unread_queue(snapshot)
    waiting = (p for p in (*queue.passages, *queue.backlog) if not p.is_in_inbox)
    masked = {p: without_forgotten(unredacted_text(snapshot, p), [fingerprint]) for p in waiting}
    mark_read(draft, [passage for passage, text in masked.items() if is_all_masked(text)])


def _sentences_by_line(
    note: Note, fingerprints: Sequence[ForgottenFingerprint]
) -> dict[int, list[tuple[int, int]]]:
    """Return the columns of the sentences that hold a text, by line."""
    found: dict[int, list[tuple[int, int]]] = {}
    spans = forgotten_sentences("\n".join(note.lines), fingerprints)
    starts = [0, *accumulate(len(line) + 1 for line in note.lines)] if spans else []
    for start, end in spans:
        number = bisect_right(starts, start) - 1
        found.setdefault(number, []).append((start - starts[number], end - starts[number]))
    return found


def _editable_lines(note: Note) -> set[int]:
    """Return the lines of the body, and those that each hold one alias."""
    aliases = note.properties.texts("aliases")
    end = note.properties.end
    listed = (n for n in range(end) if prefix_of(note.lines[n])["bullet"])
    alias_lines = (n for n in listed if without_prefix(note.lines[n]).strip("\"'") in aliases)
    return {*alias_lines, *range(end, len(note.lines))}


def _toolkit_lines(snapshot: Snapshot, note: Note) -> set[int]:
    """Return the lines that the toolkit wrote or copied, or that it keeps for the owner."""
    layout = snapshot.layout
    kind = snapshot.kind(note.path)
    kept = (layout.tasks, layout.resume, layout.glossary, f"{layout.system}/x_archive/Rejected.md")
    is_kept = fold(note.path) in map(fold, kept) or note.path.startswith(f"{layout.transcripts}/")
    if is_kept or session_of(note) or kind in (Kind.CONTEXT, Kind.LOG, Kind.GENERATED):
        return set(range(note.properties.end, len(note.lines)))
    lines = generated_lines(note)
    for block in generated_blocks(note):
        section = note.section_at(block.lines.start)
        if section and block.name.startswith("session-"):
            lines.update(range(section.body, block.lines.start))
    if kind in (Kind.PROJECT, Kind.PERSON):
        lines.update(number for number, line in enumerate(note.visible) if SOURCE.search(line))
    return lines


def _must_remove_line(snapshot: Snapshot, note: Note, number: int) -> bool:
    """Return whether the rest of a line would mislead without one of its sentences."""
    line = note.lines[number]
    is_record = bool(SOURCE.search(line)) or snapshot.kind(note.path) is Kind.CONTEXT
    return (
        bool(prefix_of(line)["box"])
        or number in note.table_lines
        or number in generated_lines(note)
        or bool(is_record and note.item_at(number) and parse_key_value(line))
    )


def _text_without(
    snapshot: Snapshot, note: Note, sentences: dict[int, list[tuple[int, int]]]
) -> str:
    """Return the note's text without these sentences, or where safer without their lines."""
    lines = list(note.lines)
    removed = set()
    headings = {section.start for section in note.sections}
    for number, spans in sentences.items():
        line = lines[number]
        for start, end in reversed(spans):
            line = line[:start] + line[end:].lstrip(" ")
        if number in headings:  # what stands under it stays, and so does a log entry's date
            marks = re.match(r"\s*#* ?", lines[number])
            day = ISO_DATE.search(lines[number])
            lines[number] = f"{marks[0] if marks else ''}{day[0] if day else MASK}"
        elif _must_remove_line(snapshot, note, number) or not words(
            bare_value(without_prefix(line))
        ):
            removed.add(number)
        else:
            lines[number] = line.rstrip()
    for number in sorted(removed):
        _repair_list(note, lines, number, removed)
    _keep_private_sources(snapshot, note, lines)
    splice = Splice(note.text)
    for number, line in enumerate(lines):
        splice.set(number, line)
    splice.remove_blocks(removed)
    return splice.text()


def _turns_without(
    note: Note,
    sentences: dict[int, list[tuple[int, int]]],
    fingerprints: Sequence[ForgottenFingerprint],
) -> str:
    """Return a session's note with these sentences masked. Each turn keeps its speaker."""
    splice = Splice(note.text)
    for number, spans in sentences.items():
        line = note.lines[number]
        column = text_column(line)
        for start, end in reversed(spans):
            if end > column:
                line = line[: max(start, column)] + MASK + line[end:]
        if has_forgotten(line[:column], fingerprints):
            line = f"- **{MASK}:** {line[column:]}"  # the speaker's name is what must go
        splice.set(number, line)
    return splice.text()


def _keep_private_sources(snapshot: Snapshot, note: Note, lines: list[str]) -> None:
    """Give its source back to a withheld line that has lost it, or it would be shown again."""
    shown = snapshot.mask(note).lines
    for number, old in enumerate(note.lines):
        if old not in (shown[number], lines[number]) and not SOURCE.search(lines[number]):
            above = (note.lines[item.start] for item in note.items_around(number))
            if source := SOURCE.search("\n".join([old, *above])):
                lines[number] += f" {source[0]}"


def _repair_list(note: Note, lines: list[str], number: int, removed: set[int]) -> None:
    """Adjust the lines around a removed bullet, so that its children join no other bullet."""
    item = note.item_at(number)
    if item is None:
        return
    next_line = lines[number + 1] if number + 1 < len(lines) else ""
    if lines[number - 1].endswith(_IN_PLACE_OF) and not next_line.startswith("  "):
        lines[number - 1] = lines[number - 1].removesuffix(_IN_PLACE_OF)
    below = [n for n in item.lines[1:] if n not in removed and lines[n].strip()]
    indent = min((len(lines[n]) - len(lines[n].lstrip()) for n in below), default=0)
    item_indent = note.lines[number][: -len(note.lines[number].lstrip())]
    for other in below:
        if lines[other].startswith(REPLACES):
            lines[other] = f"- Removed: Decision: {lines[other].removeprefix(REPLACES)}"
        elif note.lines[number].endswith(_IN_PLACE_OF):
            lines[other] = f"- Retired: {without_prefix(lines[other])}"
        else:
            lines[other] = item_indent + lines[other][indent:]


def _run_records(snapshot: Snapshot) -> Iterator[Note]:
    folder = snapshot.root / RUNS_FOLDER
    for file in sorted(folder.glob("*.json")):
        if record := snapshot.bookkeeping_file(f"{RUNS_FOLDER}/{file.name}"):
            yield record


def _mask_record(draft: Draft, record: Note, fingerprints: Sequence[ForgottenFingerprint]) -> None:
    """Mask the texts in each string of a run's record, or in all of it if it is not JSON."""

    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: masked(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(masked, value))
        return without_forgotten(value, fingerprints) if isinstance(value, str) else value

    try:
        values = json.loads(record.text)
    except (ValueError, RecursionError):
        draft.write(record.path, without_forgotten(record.text, fingerprints))
        return
    if masked(values) != values:
        draft.write(record.path, json.dumps(masked(values), ensure_ascii=False, indent=1) + "\n")
