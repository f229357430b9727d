"""Merge two changes to a text by lines, giving a clean text or nothing.

merge3 is not used, since its licence is the GPL.
"""

from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise

from contextos_vault.markdown.text import LINE_END, lines_with_ends, split_lines


@dataclass(frozen=True, order=True)
class _Edit:
    """Says that the base's lines `start` to `end` became `lines`, which begin at line `at`."""

    start: int
    end: int
    lines: tuple[str, ...]
    at: int = field(compare=False)


def content_lines(text: str) -> list[str]:
    """Return a text's lines without what editors and sync tools change unasked."""
    lines = [line.rstrip(" \t") for line in split_lines(text.removeprefix("\ufeff"))]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def same_content(one: str, other: str) -> bool:
    """Return whether two texts differ only in line ends and trailing white space."""
    return content_lines(one) == content_lines(other)


def merge(base: str, local: str, new: str) -> str | None:
    """Return `local` with the changes from `base` to `new`, or None if the two sides clash."""
    base_lines, local_lines, new_lines = map(content_lines, (base, local, new))
    local_edits = _edits(base_lines, local_lines)
    new_edits = [edit for edit in _edits(base_lines, new_lines) if edit not in local_edits]
    if any(_clash(base_lines, *pair) for pair in pairwise(sorted([*local_edits, *new_edits]))):
        return None
    merged = _applied(local, local_edits, new_edits, split_lines(new))
    faithful = _is_faithful(base_lines, local_lines, new_lines, content_lines(merged))
    return merged if faithful else None


def _edits(base: list[str], changed: list[str]) -> list[_Edit]:
    steps = SequenceMatcher(None, base, changed, autojunk=False).get_opcodes()
    return [
        _Edit(start, end, tuple(changed[at:until]), at)
        for tag, start, end, at, until in steps
        if tag != "equal"
    ]


def _clash(base: list[str], first: _Edit, second: _Edit) -> bool:
    """Return whether two neighbouring edits cannot both be made."""
    if second.start != first.end:
        return second.start < first.end
    if first.start == second.end:
        return True  # both add at one place, and nobody knows the order
    # A line nested under a removed item would end up under the item before it.
    removed = [line for line in base[first.start : first.end] if line]
    if second.lines and removed and len(first.lines) < first.end - first.start:
        return _indent(second.lines[0]) > min(map(_indent, removed))
    return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _applied(local: str, local_edits: list[_Edit], new_edits: list[_Edit], new: list[str]) -> str:
    """Splice the new edits into `local`, so that every line that stays keeps its bytes."""
    ends = Counter(LINE_END.findall(local))
    ending = ends.most_common(1)[0][0] if ends else "\n"
    lines = lines_with_ends(local if local.endswith(("\r", "\n")) else local + ending)
    for edit in reversed(new_edits):
        shift = sum(len(e.lines) - (e.end - e.start) for e in local_edits if e < edit)
        added = new[edit.at : edit.at + len(edit.lines)]
        lines[edit.start + shift : edit.end + shift] = [line + ending for line in added]
    return "".join(lines)


def _is_faithful(base: list[str], local: list[str], new: list[str], merged: list[str]) -> bool:
    """Return whether the merge neither restored a deleted line nor doubled a moved one."""
    deleted = set(base) - set(local)
    doubled = Counter(merged) - (Counter(local) | Counter(new))
    return not any(line in deleted or line in doubled for line in merged if line)
