"""What each symbol is worth to a task: relevance, import distance, recency and kind of file."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import median

from contextos_vault.code.codebase import Codebase, Piece, Source
from contextos_vault.code.imports import distances
from contextos_vault.code.keywords import keyword_scores
from contextos_vault.code.symbols import LINES
from contextos_vault.code.syntax import language_of
from contextos_vault.code.words import task_terms
from contextos_vault.context.question import MAX_QUERY
from contextos_vault.errors import InputError

_SEEDS = 8  # the best symbols, whose callers and callees gain
_CALLED, _CALLING, _SIBLING = 0.3, 0.2, 0.1
_NEARNESS = (1.0, 0.6, 0.5)  # in the named file, one import away, and further
_ELSEWHERE = 0.45
_RECENT, _RECENT_DAYS = 0.15, 7
_TESTS, _OTHER_FILES, _LOOSE_LINES = 0.5, 0.5, 0.6
_OVERLOAD = 0.1
_MOST_NAMESAKES = 3  # a name that more symbols have, such as `get`, points to none of them
_TEST_FILE = re.compile(
    r"(?:^|/)(?:(?:__)?tests?(?:__)?/|test_|conftest)|[._-](?:test|spec)(?:-d)?\.\w+$"
)
_MENTION = re.compile(r"(?<![\w$])[^\W\d][\w$]{0,79}+(?:(?:\.#?|#|::)[^\W\d][\w$]{0,79}+){0,9}")
_FRAME = re.compile(r"([\w./\\-]{1,200}\.\w{1,4})(?:\", line |:|\()([0-9]{1,7})")


@dataclass(frozen=True)
class Ranked:
    piece: Piece
    keyword: float
    worth: float
    why: str
    is_named: bool


def rank(codebase: Codebase, task: str, file: Source | None, depth: int) -> list[Ranked]:
    """Best first."""
    if not task.strip() or len(task) > MAX_QUERY:
        code = "text-too-long" if task.strip() else "text-empty"
        raise InputError(code, f"Say what the task is, in up to {MAX_QUERY:,} characters.")
    pieces = codebase.pieces + (file.pieces if file and file.path not in codebase.sources else [])
    by_name: defaultdict[str, list[Piece]] = defaultdict(list)
    for piece in (piece for piece in pieces if piece.symbol.name and not piece.is_overload):
        by_name[piece.symbol.short_name].append(piece)
    keyword, recent = keyword_scores(pieces, task), recent_edits(codebase)
    near = distances(codebase.imports, file.path, depth) if file else {}
    named = dict.fromkeys([*_at_frames(codebase, task), *_mentioned(task, by_name, keyword, file)])
    is_about_tests = "test" in task_terms(task)

    def weight(piece: Piece) -> float:
        path = piece.source.path
        nearness = _NEARNESS[min(near[path], 2)] if path in near else _ELSEWHERE if file else 1.0
        is_own = near.get(path) == 0
        kind = (
            _OVERLOAD
            if piece.is_overload
            else 1.0
            if is_own
            else _kind_weight(piece, is_about_tests)
        )
        return nearness * kind * (1 + _RECENT * (path in recent))

    own = {piece: keyword.get(piece, 0.0) * weight(piece) for piece in pieces}
    top = max(own.values(), default=0.0) or 1.0
    own = {piece: 1.0 if piece in named else score / top for piece, score in own.items()}
    gains = _gains(own, by_name, codebase.imports)
    ranked = []
    for piece, score in own.items():
        gain, why = gains.get(piece, (0.0, ""))
        if piece in named or score > gain or not gain:
            why = "named in the task" if piece in named else _why(piece, score, near, recent)
        worth = score + gain * math.sqrt(weight(piece))
        if worth or piece.source.path in near or piece.source.path in recent:
            ranked.append(Ranked(piece, keyword.get(piece, 0.0), worth, why, piece in named))
    return sorted(ranked, key=lambda one: (not one.is_named, -one.worth))


def recent_edits(codebase: Codebase) -> list[str]:
    """Newest first. In a fresh checkout all files are new, and so none is."""
    times = {path: codebase.listing.stamps[path][1] / 1e9 for path in codebase.sources}
    since = max(time.time() - _RECENT_DAYS * 86_400, median(times.values() or [0]) + 60)
    return sorted((path for path in times if times[path] > since), key=lambda path: -times[path])


def _kind_weight(piece: Piece, is_about_tests: bool) -> float:
    source = piece.source
    if not language_of(source.path):
        return _OTHER_FILES
    is_loose = piece.symbol.kind == LINES and not source.is_broken
    is_test = _TEST_FILE.search(source.path) and not is_about_tests
    return (_LOOSE_LINES if is_loose else 1.0) * (_TESTS if is_test else 1.0)


def _why(piece: Piece, score: float, near: Mapping[str, int], recent: list[str]) -> str:
    distance = near.get(piece.source.path)
    places = {None: "", 0: "in the named file", 1: "imported by the named file"}
    reasons = [
        "has the task's words" * bool(score),
        places.get(distance, f"{distance} imports from the named file"),
        "edited recently" * (piece.source.path in recent),
    ]
    return ", ".join(filter(None, reasons))


def _at_frames(codebase: Codebase, task: str) -> Iterator[Piece]:
    """The last frames of a pasted traceback are the nearest to the fault."""
    for written, line in reversed(_FRAME.findall(task)):
        path = "/" + written.replace("\\", "/")
        known = [one for one in codebase.sources if path.endswith(f"/{one}")] or [
            one for one in codebase.sources if one.endswith(path)
        ]
        for piece in codebase.sources[max(known, key=len)].pieces if known else ():
            if piece.symbol.start <= int(line) <= piece.symbol.end:
                yield piece


def _mentioned(
    task: str,
    by_name: Mapping[str, list[Piece]],
    keyword: Mapping[Piece, float],
    file: Source | None,
) -> Iterator[Piece]:
    """A plain word is a name only if it is written as code, or is what the named file defines."""
    for match in _MENTION.finditer(task):
        *owners, name = re.split(r"\.#?|#|::", match[0])
        found = by_name.get(name, [])
        around = task[match.start() - 1 : match.start()] + task[match.end() : match.end() + 1]
        opens = task[: match.start()].rstrip()[-1:] in ("", ".", "?", "!", ":")
        is_code = owners or {"`", "("} & {*around} or "_" in name or name[1:] != name[1:].lower()
        if not (is_code or (name[0].isupper() and not opens) or task.strip() == name):
            continue
        owned = [one for one in found if owners and one.symbol.owner.lower() == owners[-1].lower()]
        own = [one for one in found if one.source is file]
        chosen = (
            owned
            or own
            or [one for one in found if not _TEST_FILE.search(one.source.path)]
            or found
        )
        distinct = {(one.source, one.symbol.name) for one in chosen}
        best = sorted(chosen, key=lambda one: -keyword.get(one, 0.0))
        yield from best if len(distinct) <= _MOST_NAMESAKES else best[:1]


def _gains(
    own: Mapping[Piece, float], by_name: Mapping[str, list[Piece]], imports: Mapping[str, list[str]]
) -> dict[Piece, tuple[float, str]]:
    """Calls are told by name alone, among the files that the caller can see."""

    def callees(piece: Piece, name: str) -> list[Piece]:
        found = [one for one in by_name.get(name, ()) if one is not piece]
        same = [one for one in found if one.source is piece.source]
        kin = [one for one in same if one.symbol.owner in ("", piece.symbol.owner)]
        seen = [one for one in found if one.source.path in imports.get(piece.source.path, ())]
        found = kin or same or seen or found
        return found if len({one.symbol.name for one in found}) <= _MOST_NAMESAKES else []

    gains: dict[Piece, tuple[float, str]] = {}
    for seed in (one for one in sorted(own, key=lambda one: -own[one])[:_SEEDS] if own[one]):
        name, label = seed.symbol.short_name, seed.symbol.name or seed.place
        called = [one for used in sorted(seed.names) for one in callees(seed, used)]
        calling = [one for one in own if name in one.names and seed in callees(one, name)]
        for others, share, why in (
            (called, _CALLED, f"used by {label}"),
            (calling, _CALLING, f"uses {label}"),
            (seed.members, _SIBLING * 3, f"part of {label}"),
        ):
            gain = share * own[seed] ** 2 * min(math.sqrt(4 / (len(others) or 1)), 1)
            for other in others:
                before, reason = gains.get(other, (0.0, why))
                gains[other] = (
                    max(before, gain) + min(before, gain) / 3,
                    why if gain > before else reason,
                )
    return gains
