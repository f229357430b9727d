"""The notes with the best passages by FTS5's BM25, scoring as few passages as will do.

Scoring takes time for each passage that has a term. So the rare terms are asked for first, and a
common one only if it could still lift a passage among the best. The result is that of asking for
all at once.
"""

import heapq
import math
import sqlite3
from collections.abc import Collection, Iterator, Sequence

from contextos_vault.search.index.backend import Frequencies

NOTE_SHIFT = 24  # a passage's row is its note's id in the high bits, and its number in the low
ROWS_AT_FIRST = 1500
_MOST = 2.2  # times its weight: what BM25 gives a term however often it stands


def best_notes(
    db: sqlite3.Connection,
    terms: Sequence[str],
    frequencies: Frequencies,
    limit: int,
    among: Collection[int] | None,
) -> dict[int, float]:
    """By id: the best `limit`, all that tie with the last of them, and perhaps some more."""
    holding = frequencies.holding
    rest = sorted((term for term in terms if term in holding), key=lambda t: (holding[t], t))
    best: dict[int, float] = {}
    asked: list[str] = []
    count = max(_within([holding[term] for term in rest], ROWS_AT_FIRST), 1)
    while rest and count and limit:
        now, rest = rest[:count], rest[count:]
        seen: set[int] = set()
        bar = -math.inf
        for score, row in _rows(db, now, rest, asked):
            if score < bar:
                break
            if among is None or row >> NOTE_SHIFT in among:
                seen.add(note := row >> NOTE_SHIFT)
                best[note] = max(score, best.get(note, 0.0))
                bar = score if len(seen) == limit and bar < 0 else bar
        asked += now
        bar = heapq.nlargest(limit, best.values())[-1] if len(best) >= limit else 0.0
        count = len(rest) - _within([_most(frequencies, term) for term in reversed(rest)], bar)
    return best


def _rows(
    db: sqlite3.Connection, now: list[str], later: list[str], asked: list[str]
) -> Iterator[tuple[float, int]]:
    """Best first: those with a term of `now` and none that was `asked`, scored by all terms."""
    matches = [f"{_any(now)} {joint} {_any(later)}" for joint in ("AND", "NOT") if later]
    tail = f" NOT {_any(asked)}" if asked else ""
    matches = [f"({match}){tail}" for match in matches or [_any(now)]]
    one = "SELECT -bm25(terms), rowid FROM terms WHERE terms MATCH ?"
    return db.execute(f"{' UNION ALL '.join([one] * len(matches))} ORDER BY 1 DESC", matches)


def _any(terms: list[str]) -> str:
    # Each term is quoted and holds only letters and digits, so a query is never FTS syntax.
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"


def _most(frequencies: Frequencies, term: str) -> float:
    holding = frequencies.holding[term]
    return _MOST * max(math.log((frequencies.passages - holding + 0.5) / (holding + 0.5)), 1e-6)


def _within(sizes: Sequence[float], room: float) -> int:
    """How many of them, from the first, stay below `room`."""
    for number, size in enumerate(sizes):
        if (room := room - size) <= 0:
            return number
    return len(sizes)
