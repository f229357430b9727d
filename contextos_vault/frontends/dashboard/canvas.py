"""The metro map as an Obsidian canvas (JSON Canvas 1.0)."""

import json
from collections.abc import Iterator
from itertools import pairwise

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError
from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.frontends.dashboard.metro import metro_map
from contextos_vault.markdown.text import clipped, escape, numbered
from contextos_vault.vault.snapshot import Snapshot

# The page's own, in their light forms.
COLOURS = (
    *("#d7263d", "#1b6ac9", "#13874b", "#c76a00", "#8447c9", "#008591"),
    *("#c72c8c", "#7a5230", "#6b7d00", "#3d3fa8", "#9c7a00", "#5d6b7a"),
)
_CELL, _ROW = 60, 260
_CARD, _STOP = (260, 160), (40, 40)
_TEXT = 90


def canvas_text(snapshot: Snapshot) -> str:
    drawing = metro_map(snapshot, is_whole=True)
    if not drawing["lines"]:
        raise InputError("no-domains", "There is no map without domains. Add one first.")
    nodes: list[Json] = []
    edges: list[Json] = []
    stops: list[list[Json]] = []
    for row, line in enumerate(drawing["lines"]):
        text = f"## {escape(line['name'])}\n{_link(snapshot, line['path'], 'context')}"
        start = _node(f"line-{row}", -4, row, _CARD, text) | {"color": _colour(row)}
        stops.append([start])
    for number, station in enumerate(drawing["stations"]):
        column, rows = station["place"]["column"], station["place"]["rows"]
        name = escape(clipped(station["name"], _TEXT))
        text = f"**{name}**\n{_link(snapshot, station['path'], station['kind'])}"
        own = [_node(f"station-{number}", column, rows[0], _CARD, text)]
        own += (_node(f"station-{number}-{row}", column, row, _STOP, "") for row in rows[1:])
        for row, node in zip(rows, own, strict=True):
            stops[row].append(node | {"color": _colour(row)} if len(rows) == 1 else node)
        edges += _edges(own, "bottom", "top")
    for row, on_line in enumerate(stops):
        nodes += on_line
        in_order = sorted(on_line, key=lambda node: node["x"])
        edges += (edge | {"color": _colour(row)} for edge in _edges(in_order, "right", "left"))
    return json.dumps({"nodes": nodes, "edges": edges}, ensure_ascii=False, indent="\t") + "\n"


def save_canvas(draft: Draft) -> str:
    """An earlier export may have been arranged by hand, so it is never replaced."""
    text = canvas_text(draft.snapshot)
    for path in numbered("Metro map", ".canvas"):
        note = draft.snapshot.note(path)
        if not draft.is_taken(path) or (note and note.text == text):
            break
    draft.write(path, text)
    return path


def _node(name: str, column: int, row: int, size: tuple[int, int], text: str) -> Json:
    width, height = size
    place = {"x": column * _CELL - width // 2, "y": row * _ROW - height // 2}
    return {"id": name, "type": "text", "text": text, **place, "width": width, "height": height}


def _edges(nodes: list[Json], leaving: str, arriving: str) -> Iterator[Json]:
    for one, other in pairwise(nodes):
        yield {
            "id": f"{one['id']}-to-{other['id']}",
            "fromNode": one["id"],
            "fromSide": leaving,
            "toNode": other["id"],
            "toSide": arriving,
            "toEnd": "none",
        }


def _link(snapshot: Snapshot, path: str | None, label: str) -> str:
    return snapshot.resolver.link_to(path, label=label) if path else ""


def _colour(row: int) -> str:
    return COLOURS[row % len(COLOURS)]
