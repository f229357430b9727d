"""A three-way merge by lines. It gives a clean text or nothing, and never conflict markers."""

from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.text import LINE_END, split_lines

_LINE = lazy_pattern(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True, order=True)
class _Edit:
    """The base's lines from `start` to `end` became `lines`, which begin at line `at`."""

    start: int
    end: int
    lines: tuple[str, ...]
    at: int = field(compare=False)


def content_lines(text: str) -> list[str]:
    """The lines without what editors and sync tools change unasked."""
    lines = [line.rstrip(" \t") for line in split_lines(text.removeprefix("\ufeff"))]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def same_content(one: str, other: str) -> bool:
    return content_lines(one) == content_lines(other)


def merge(base: str, own: str, new: str) -> str | None:
    """`own` with the changes from `base` to `new`, or None where the two sides clash."""
    base_lines, own_lines, new_lines = map(content_lines, (base, own, new))
    own_edits = _edits(base_lines, own_lines)
    wanted = [edit for edit in _edits(base_lines, new_lines) if edit not in own_edits]
    if any(_clash(base_lines, *pair) for pair in pairwise(sorted([*own_edits, *wanted]))):
        return None
    merged = _applied(own, own_edits, wanted, split_lines(new))
    faithful = _is_faithful(base_lines, own_lines, new_lines, content_lines(merged))
    return merged if faithful else None


def _edits(base: list[str], changed: list[str]) -> list[_Edit]:
    steps = SequenceMatcher(None, base, changed, autojunk=False).get_opcodes()
    return [
        _Edit(start, end, tuple(changed[at:until]), at)
        for tag, start, end, at, until in steps
        if tag != "equal"
    ]


def _clash(base: list[str], first: _Edit, second: _Edit) -> bool:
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


def _applied(own: str, own_edits: list[_Edit], wanted: list[_Edit], new: list[str]) -> str:
    """Splice into `own`, so that every line that stays keeps its bytes."""
    ending = max(ends, key=ends.__getitem__) if (ends := Counter(LINE_END.findall(own))) else "\n"
    lines = _LINE.findall(own if own.endswith(("\r", "\n")) else own + ending)
    for edit in reversed(wanted):
        shift = sum(len(e.lines) - (e.end - e.start) for e in own_edits if e < edit)
        added = new[edit.at : edit.at + len(edit.lines)]
        lines[edit.start + shift : edit.end + shift] = [line + ending for line in added]
    return "".join(lines)


def _is_faithful(base: list[str], own: list[str], new: list[str], merged: list[str]) -> bool:
    """A moved line can come back after it was deleted, or end up in two places."""
    deleted = set(base) - set(own)
    doubled = Counter(merged) - (Counter(own) | Counter(new))
    return not any(line in deleted or line in doubled for line in merged if line)
