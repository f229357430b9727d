"""Order the writes of a change, so that text reaches its new file before it leaves the old one.

A crash may stop after any write, and the journal that would roll it back may be out of reach: the
vault was moved, or this is another computer. In this order, no line is then missing from the notes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.storage.change import BOOKKEEPING, FileChange
from contextos_vault.storage.encoding import UnreadableError, decode

_LEDGERS = lazy_pattern(r"[^/]+/_data/Distilled/", re.I)
# The report in a weekly journal is what marks its week as distilled.
_WEEKLY_JOURNALS = lazy_pattern(r"[^/]+/_data/Weekly-Journals/", re.I)
_REPORT = "%% contextos:begin distillation"
_WORD = lazy_pattern(r"\w[\w-]*")  # a date is one word


def write_order(files: Sequence[FileChange]) -> list[int]:
    """Return the positions of the files, in the order in which to write them.

    New files come first, then edits, then removals. Records of what is done come last, so that none
    claims work that is not in the notes.
    """
    created, removed, records = [], [], []
    edited = {}
    for index, file in enumerate(files):
        if _is_record(file):
            records.append(index)
        elif file.before is None and not _is_report(file):
            created.append(index)
        elif file.after is None:
            removed.append(index)
        else:
            edited[index] = file
    # A run's record also speaks for the ledgers.
    records.sort(key=lambda index: files[index].path.startswith(BOOKKEEPING))
    return [*created, *_receivers_first(edited), *removed, *records]


def holding_text_of(files: Sequence[FileChange], sources: set[int]) -> set[int]:
    """Return the positions of the notes that text has moved to from `sources`, directly or not."""
    moves = _moved_lines({i: file for i, file in enumerate(files) if not _is_record(file)})
    found: set[int] = set()
    while sources:
        sources = {index for source in sources for index in moves.get(source, ())} - found
        found |= sources
    return found


def _is_record(file: FileChange) -> bool:
    is_ours = file.path.startswith(BOOKKEEPING) or bool(_LEDGERS.match(file.path))
    return is_ours and file.other_path is None


def _is_report(file: FileChange) -> bool:
    """Return whether a file is a weekly journal. In the owner's folders, only its text tells."""
    if _WEEKLY_JOURNALS.match(file.path):
        return True
    return any(line.startswith(_REPORT) for line in _lines(file.after))


def _receivers_first(edited: Mapping[int, FileChange]) -> list[int]:
    """Order edits so that each comes after those that receive its lines, and reports come late."""
    if len(edited) < 2:
        return list(edited)
    moves = _moved_lines(edited)
    # Text that was reworded on its way cannot be traced, so otherwise growing files go first.
    waiting = sorted(
        edited, key=lambda i: len(edited[i].before or b"") - len(edited[i].after or b"")
    )
    order: list[int] = []
    while waiting:
        unwritten = set(waiting)
        at_risk = {i: sum(n for to, n in moves[i].items() if to in unwritten) for i in waiting}
        # Files that exchange lines have no safe order. The one that gives the fewest goes first.
        ready = [i for i in waiting if not at_risk[i]] or [min(waiting, key=at_risk.__getitem__)]
        if notes := [i for i in ready if not _is_report(edited[i])]:
            ready = notes
        order += ready
        unwritten.difference_update(ready)
        waiting = [i for i in waiting if i in unwritten]
    return order


def _moved_lines(files: Mapping[int, FileChange]) -> dict[int, Counter[int]]:
    """Return, for each file, how many of its lines go to each of the others.

    A line may get a checkbox, a date or new links on its way. So it also counts as moved to a file
    that gains most of the words, and pairs of words, that its own file loses with it.
    """
    lost: dict[int, Counter[str]] = {}
    gained_terms: dict[int, set[str]] = {}
    by_line: dict[str, set[int]] = defaultdict(set)
    by_term: dict[str, set[int]] = defaultdict(set)
    for index, file in files.items():
        before, after = _lines(file.before), _lines(file.after)
        lost[index] = before - after
        gained_terms[index] = set()
        for line in after - before:
            by_line[line].add(index)
            gained_terms[index] |= _terms(line)
        for term in gained_terms[index]:
            by_term[term].add(index)

    moves: dict[int, Counter[int]] = {index: Counter() for index in files}
    for index, lines in lost.items():
        for line in filter(_WORD.search, lines):
            missing = _terms(line) - gained_terms[index]
            shared = Counter(other for term in missing for other in by_term.get(term, ()))
            similar = {other for other, count in shared.items() if count > len(missing) / 2}
            moves[index].update(similar | by_line.get(line, set()))
    return moves


def _lines(data: bytes | None) -> Counter[str]:
    try:
        text = decode(data or b"").text
    except UnreadableError:
        return Counter()
    return Counter(map(str.strip, text.splitlines()))


def _terms(line: str) -> set[str]:
    words = _WORD.findall(line.casefold())
    return {*words, *map(" ".join, pairwise(words))}
