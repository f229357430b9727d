"""What each symbol is worth to a task: relevance, import distance, recency and kind of file.

Each sign adds its weight to a symbol's log-odds of being needed. The weights were fitted to the
benchmark's tuning tasks and rounded, except for those that these tasks cannot show.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from contextos_vault.code import mentions
from contextos_vault.code.codebase import Codebase, Piece, Source
from contextos_vault.code.imports import distances
from contextos_vault.code.keywords import keyword_scores
from contextos_vault.code.syntax import language_of
from contextos_vault.code.uses import Uses
from contextos_vault.code.words import task_terms
from contextos_vault.errors import InputError
from contextos_vault.search.context.query import MAX_QUERY

WEIGHTS = {
    "words": 4.0,
    "words in its class or file": 2.0,
    "quoted": 3.0,
    "named": 2.0,
    "in a named symbol's file": 1.5,
    "in the named file": 5.5,
    "has logic": 1.0,
    "branches": 1.0,
    "length": -0.6,
    "neighbours": -0.3,
    "value": -2.0,
    "lines": -2.0,
    "used by a likely one": 2.5,
    "uses a likely one": 0.5,
    "beside a likely one": 1.0,
    # Not fitted.
    "imported": 1.0,
    "recent": 0.4,
    "overload": -5.0,
    "test": -2.5,
    "not code": -0.5,
}
_MATCHES = ("words", "quoted", "named", "in the named file")
_SEEDS = 12  # the likeliest symbols, which raise what they use and what uses them
_USED = 0.4  # the least worth of what the best symbol uses, which is needed to understand it
_FLATTENING = 4  # a worth is this root of the odds, as a share of the best
_SHORT = 200  # characters; a shorter symbol is no likelier for it

Signs = dict[Piece, dict[str, float]]


@dataclass(frozen=True)
class Ranked:
    piece: Piece
    keyword: float
    worth: float
    why: str
    is_named: bool


def rank(codebase: Codebase, task: str, file: Source | None, depth: int) -> list[Ranked]:
    """Best first. One that is only near or recent is listed with no worth."""
    if not task.strip() or len(task) > MAX_QUERY:
        code = "text-too-long" if task.strip() else "text-empty"
        raise InputError(code, f"Say what the task is, in up to {MAX_QUERY:,} characters.")
    pieces = codebase.pieces + (file.pieces if file and file.path not in codebase.sources else [])
    uses, keyword = Uses(pieces, codebase.imports), keyword_scores(pieces, task)
    named = dict.fromkeys(
        [*mentions.at_frames(codebase, task), *mentions.by_name(task, uses, keyword, file)]
    )
    near = distances(codebase.imports, file.path, depth) if file else {}
    recent = set(codebase.recent_edits)
    signs = _own_signs(pieces, task, keyword, named, near, recent)
    matching = [piece for piece in pieces if any(signs[piece][sign] for sign in _MATCHES)]
    ties = _add_ties(signs, _worths(signs, matching), uses)
    worths = _worths(signs, dict.fromkeys([*matching, *ties]))
    for seed in _best(worths):
        for piece in (used := uses.used_by(seed)):
            least = _USED * worths[seed] ** 2 * min(math.sqrt(4 / len(used)), 1)
            worths[piece] = max(worths.get(piece, 0.0), least)
            ties.setdefault(piece, f"used by {seed.symbol.name or seed.place}")
    ranked = [
        Ranked(
            piece,
            keyword.get(piece, 0.0),
            1.0 if piece in named else worths.get(piece, 0.0),
            _why(signs[piece], near.get(piece.source.path), ties.get(piece, "")),
            piece in named,
        )
        for piece in dict.fromkeys([*named, *pieces])
        if piece in worths or piece.source.path in near or piece.source.path in recent
    ]
    return sorted(ranked, key=lambda one: (not one.is_named, -one.worth))


def _own_signs(
    pieces: Sequence[Piece],
    task: str,
    keyword: Mapping[Piece, float],
    named: Mapping[Piece, None],
    near: Mapping[str, int],
    recent: set[str],
) -> Signs:
    quoted, is_about_tests = mentions.quoting(task, pieces), "test" in task_terms(task)
    homes = {piece.source for piece in named}
    best: defaultdict[object, float] = defaultdict(float)
    for piece, score in keyword.items():
        best[_family(piece)] = max(best[_family(piece)], score)
    signs: Signs = {}
    for piece in pieces:
        source, distance = piece.source, near.get(piece.source.path)
        is_code, is_asked_for = bool(language_of(source.path)), distance == 0 or source in homes
        signs[piece] = {
            "words": keyword.get(piece, 0.0),
            "words in its class or file": best[_family(piece)],
            "quoted": quoted.get(piece, 0.0),
            "named": piece in named,
            "in a named symbol's file": source in homes,
            "in the named file": distance == 0,
            "has logic": piece.branches > 0,
            "branches": math.log1p(piece.branches),
            "length": math.log(max(piece.length, _SHORT)),
            "neighbours": math.log(len(source.pieces)),
            "imported": 1 / distance if distance else 0,
            "recent": source.path in recent,
            "test": source.is_test and not (is_about_tests or is_asked_for),
            "not code": not is_code,
            # What does not parse has nothing better than lines.
            piece.symbol.kind: not source.is_broken,
        }
    return signs


def _family(piece: Piece) -> object:
    return piece.source, piece.symbol.name if piece.members else piece.symbol.owner


def _worths(signs: Signs, pieces: Iterable[Piece]) -> dict[Piece, float]:
    odds = {
        piece: sum(WEIGHTS.get(sign, 0) * value for sign, value in signs[piece].items())
        for piece in pieces
    }
    top = max(odds.values(), default=0.0)
    return {piece: math.exp((value - top) / _FLATTENING) for piece, value in odds.items()}


def _best(worths: Mapping[Piece, float]) -> list[Piece]:
    return sorted(worths, key=lambda one: -worths[one])[:_SEEDS]


def _add_ties(signs: Signs, worths: Mapping[Piece, float], uses: Uses) -> dict[Piece, str]:
    """Also, for each that gained, its strongest tie in words."""
    total = sum(worth**_FLATTENING for worth in worths.values())
    ties: dict[Piece, str] = {}
    for seed in _best(worths):
        label, own = seed.symbol.name or seed.place, seed.source.pieces
        place = own.index(seed)
        for others, sign, why in (
            (uses.used_by(seed), "used by a likely one", f"used by {label}"),
            (uses.using(seed), "uses a likely one", f"uses {label}"),
            (seed.members, "used by a likely one", f"part of {label}"),
            (own[max(place - 1, 0) : place + 2], "beside a likely one", ""),
        ):
            for other in (other for other in others if other is not seed):
                chance = worths[seed] ** _FLATTENING / total * min(8 / len(others), 1)
                signs[other][sign] = math.sqrt(signs[other].get(sign, 0) ** 2 + chance)
                if why:
                    ties.setdefault(other, why)
    return ties


def _why(signs: Mapping[str, float], distance: int | None, tie: str) -> str:
    if signs["named"]:
        return "named in the task"
    places = {None: "", 0: "in the named file", 1: "imported by the named file"}
    reasons = [
        "has the task's words" * bool(signs["words"] or signs["quoted"]),
        places.get(distance, f"{distance} imports from the named file"),
        "edited recently" * bool(signs["recent"]),
        tie,
    ]
    return ", ".join(filter(None, reasons))
