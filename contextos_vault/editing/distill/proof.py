"""This check runs before a distillation is committed, and proves that no context line is lost."""

import re
from collections import Counter
from collections.abc import Iterable

from contextos_vault.editing.facts import LAST_UPDATED
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.fingerprints import with_bare_links
from contextos_vault.markdown.footnotes import FOOTNOTE
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_block_id, without_prefix

_HEADING_MARKS = re.compile(r"^\s*#{1,6}\s|\s#+\s*$|^\s*(?:=+|-+)\s*$")


def require_nothing_lost(
    before: Note, after: Note, old_log: Note, log: Note, already_logged: Iterable[str] = ()
) -> None:
    """Raise unless each line that left the context is in one of the lines that the log gained.

    `before` and `after` are the context's old and new versions. `already_logged` are lines of the
    log that count as gained, since they hold history that had been moved before.
    """
    removed = _lines_only_in(before, after)
    gained = _lines_only_in(log, old_log) if removed else Counter()
    gained += _normalized_counts(Counter(already_logged))
    if lost := [
        line for line in removed if line not in gained and not _is_part_of_any(line, gained)
    ]:
        raise RefusedError(
            "line-lost",
            f'the line "{lost[0][:80]}" would have left {before.path} without reaching the log; '
            "move it by hand, and please report this",
        )


def is_contained(line: str, lines: Iterable[str]) -> bool:
    """Return whether a line's text is in one of these lines, apart from what a move changes."""
    return _is_part_of_any(_normalize(line), map(_normalize, lines))


def _is_part_of_any(text: str, lines: Iterable[str]) -> bool:
    """Return whether one of the lines has this text as whole words: "5" is not in "500"."""
    return not text or any(f" {text} " in f" {line} " for line in lines)


def _lines_only_in(note: Note, other: Note) -> Counter[str]:
    """Count the normalized body lines that `note` has more often than `other`."""
    lines = Counter(note.lines[note.properties.end :])
    other_lines = Counter(other.lines[other.properties.end :])
    # Identical lines cancel out first, so that a long log is not normalized whole.
    return _normalized_counts(lines - other_lines) - _normalized_counts(other_lines - lines)


def _normalized_counts(lines: Counter[str]) -> Counter[str]:
    return Counter(text for text in map(_normalize, lines.elements()) if text)


def _normalize(line: str) -> str:
    """Return a line without what a move may change: its depth, link paths and footnote labels."""
    if match := LAST_UPDATED.match(line):  # its date moves with the `updated` property
        line = line[: match.start("date")] + line[match.end("date") :]
    text = without_block_id(without_prefix(_HEADING_MARKS.sub("", line)))
    return " ".join(FOOTNOTE.sub("[^]", with_bare_links(text)).split())
