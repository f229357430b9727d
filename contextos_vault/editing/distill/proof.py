"""The check made before any distillation is committed: no line of a context is lost."""

import re
from collections import Counter
from collections.abc import Iterable

from contextos_vault.errors import RefusedError
from contextos_vault.markdown.fingerprints import with_bare_links
from contextos_vault.markdown.footnotes import FOOTNOTE
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import without_block_id, without_prefix

_HEADING_MARKS = re.compile(r"^\s*#{1,6}\s|\s#+\s*$|^\s*(?:=+|-+)\s*$")


def require_nothing_lost(before: Note, after: Note, old_log: Note, log: Note) -> None:
    """Every line that left the context must be among those that the log gained."""
    left = _only_in(before, after)
    gained = _only_in(log, old_log) if left else Counter()
    if lost := [line for line in left if line not in gained and not _is_within(line, gained)]:
        raise RefusedError(
            "line-lost",
            f'the line "{lost[0][:80]}" would have left {before.path} without reaching the log; '
            "move it by hand, and please report this",
        )


def is_contained(line: str, lines: Iterable[str]) -> bool:
    return _is_within(_content(line), map(_content, lines))


def _is_within(text: str, lines: Iterable[str]) -> bool:
    """As whole words: "Price: 5" is not in "Price: 500"."""
    return not text or any(f" {text} " in f" {line} " for line in lines)


def _only_in(note: Note, other: Note) -> Counter[str]:
    own, others = (Counter(n.lines[n.properties.end :]) for n in (note, other))
    return _contents(own - others) - _contents(others - own)


def _contents(lines: Counter[str]) -> Counter[str]:
    return Counter(filter(None, (_content(line) for line in lines.elements())))


def _content(line: str) -> str:
    """A line without what a move may change: its depth, the paths in links, and footnote labels."""
    text = without_block_id(without_prefix(_HEADING_MARKS.sub("", line)))
    return " ".join(FOOTNOTE.sub("[^]", with_bare_links(text)).split())
