"""Laying out lines and stations on a grid, so that no label meets another or a connection.

Each line keeps to its own row. An interchange joins its rows by an upright connection, which
needs one cell of each row that it crosses. Its label needs several, in its top row alone.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations, count

from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.frontends.dashboard.stations import Station, stations_of
from contextos_vault.vault.snapshot import Snapshot

LABEL = 2  # cells on each side of a station's own
_WIDTH = 38  # cells that fit a wide screen; stations past it are only listed
_LEAST_OWN = 3  # of a line's own stations are drawn, however wide that makes it
_INTERCHANGES = 30
_SORTED_LINES = 30  # more stay in the order of their names


@dataclass(frozen=True)
class Place:
    column: int
    rows: tuple[int, ...]  # top first


def metro_map(snapshot: Snapshot, *, is_whole: bool = False) -> Json:
    shown, stations = stations_of(snapshot)
    homes = {d.name: next(filter(snapshot.exists, (d.context, d.dashboard)), None) for d in shown}
    order, places = laid_out(list(homes), stations, is_whole=is_whole)
    return {
        "lines": [{"name": name, "path": homes[name]} for name in order],
        "stations": [
            asdict(station)
            | {
                "label": station.label,
                "lines": sorted(station.lines, key=order.index),
                "place": asdict(places[station]) if station in places else None,
            }
            for station in stations
        ],
    }


def laid_out(
    lines: Sequence[str], stations: Sequence[Station], *, is_whole: bool = False
) -> tuple[list[str], dict[Station, Place]]:
    """The lines from top to bottom, and a place for each station that is drawn."""
    shared = [station for station in _in_turns(stations) if len(station.lines) > 1]
    order = _ordered(lines, shared[:_INTERCHANGES])
    shared = shared if is_whole else shared[:_INTERCHANGES]
    places, taken, drawn = {}, set[tuple[int, int]](), Counter[frozenset[str]]()
    for station in (*shared, *(one for one in _in_turns(stations) if len(one.lines) == 1)):
        rows = tuple(sorted(map(order.index, station.lines)))
        column = next(c for c in count(LABEL) if taken.isdisjoint(_cells(Place(c, rows))))
        drawn[station.lines] += 1
        if is_whole or len(rows) > 1 or column <= _WIDTH or drawn[station.lines] <= _LEAST_OWN:
            places[station] = Place(column, rows)
            taken |= _cells(places[station])
    return order, places


def _in_turns(stations: Sequence[Station]) -> list[Station]:
    """The first of each kind, then the second of each, so that no kind crowds out another."""
    seen, turns = Counter[tuple[frozenset[str], str]](), {}
    for station in stations:
        seen[station.lines, station.kind] += 1
        turns[station] = seen[station.lines, station.kind]
    return sorted(turns, key=turns.__getitem__)


def _cells(place: Place) -> set[tuple[int, int]]:
    """Two neighbouring lines bend towards each other, so the lower needs room too."""
    top, bottom = place.rows[0], place.rows[-1]
    wide = (top, bottom) if bottom - top <= 1 else (top,)
    columns = range(place.column - LABEL, place.column + LABEL + 1)
    crossed = {(row, place.column) for row in range(top, bottom + 1)}
    return crossed | {(row, column) for row in wide for column in columns}


def _ordered(lines: Sequence[str], shared: Sequence[Station]) -> list[str]:
    """Lines change places for as long as that shortens the connections."""

    def length(order: list[str]) -> int:
        row = {name: number for number, name in enumerate(order)}
        spans = ([row[name] for name in station.lines] for station in shared)
        return sum(max(rows) - min(rows) for rows in spans)

    best = list(lines)
    shortest, has_improved = length(best), len(lines) <= _SORTED_LINES
    while has_improved:
        has_improved = False
        for one, other in combinations(range(len(best)), 2):
            swapped, moved = best.copy(), best.copy()
            swapped[one], swapped[other] = best[other], best[one]
            moved.insert(one, moved.pop(other))
            trial = min(swapped, moved, key=length)
            if length(trial) < shortest:
                best, shortest, has_improved = trial, length(trial), True
    return best
