"""Export the metro map as an Obsidian canvas (JSON Canvas 1.0)."""

import json
from collections.abc import Iterator
from itertools import pairwise

from contextos_vault.editing.draft import Draft
from contextos_vault.errors import InputError
from contextos_vault.frontends.dashboard.inline_text import Json
from contextos_vault.frontends.dashboard.metro import metro_map
from contextos_vault.markdown.text import clipped, escape, numbered
from contextos_vault.vault.snapshot import Snapshot

# The lines' colours, which the page uses too and lightens in its dark theme.
COLOURS = (
    *("#d7263d", "#1b6ac9", "#13874b", "#c76a00", "#8447c9", "#008591"),
    *("#c72c8c", "#7a5230", "#6b7d00", "#3d3fa8", "#9c7a00", "#5d6b7a"),
)
_COLUMN_WIDTH = 60  # pixels
_ROW_HEIGHT = 260
_LABELLED_SIZE = (260, 160)
_BLANK_SIZE = (40, 40)  # for an interchange's stops on its lower lines
_MAX_NAME = 90  # characters


def canvas_text(snapshot: Snapshot) -> str:
    """Return the canvas file, with a node for each stop and edges along and between the lines."""
    drawing = metro_map(snapshot, draw_all=True)
    if not drawing["lines"]:
        raise InputError("no-domains", "There is no map without domains. Add one first.")
    nodes: list[Json] = []
    edges: list[Json] = []
    stops_by_row: list[list[Json]] = []
    for row, line in enumerate(drawing["lines"]):
        text = f"## {escape(line['name'])}\n{_link(snapshot, line['path'], 'context')}"
        start = _node(f"line-{row}", -4, row, _LABELLED_SIZE, text) | {"color": _colour(row)}
        stops_by_row.append([start])
    for number, station in enumerate(drawing["stations"]):
        column, rows = station["place"]["column"], station["place"]["rows"]
        name = escape(clipped(station["name"], _MAX_NAME))
        text = f"**{name}**\n{_link(snapshot, station['path'], station['kind'])}"
        stops = [_node(f"station-{number}", column, rows[0], _LABELLED_SIZE, text)]
        stops += (
            _node(f"station-{number}-{row}", column, row, _BLANK_SIZE, "") for row in rows[1:]
        )
        for row, node in zip(rows, stops, strict=True):
            stops_by_row[row].append(node | {"color": _colour(row)} if len(rows) == 1 else node)
        edges += _edges(stops, "bottom", "top")
    for row, on_line in enumerate(stops_by_row):
        nodes += on_line
        in_order = sorted(on_line, key=lambda node: node["x"])
        edges += (edge | {"color": _colour(row)} for edge in _edges(in_order, "right", "left"))
    return json.dumps({"nodes": nodes, "edges": edges}, ensure_ascii=False, indent="\t") + "\n"


def save_canvas(draft: Draft) -> str:
    """Write the canvas and return its path.

    An earlier export may have been arranged by hand, so a different one gets a new name.
    """
    text = canvas_text(draft.snapshot)
    for path in numbered(draft.snapshot.layout.placed("Metro map"), ".canvas"):
        note = draft.snapshot.note(path)
        if not draft.is_taken(path) or (note and note.text == text):
            break
    draft.write(path, text)
    return path


def _node(name: str, column: int, row: int, size: tuple[int, int], text: str) -> Json:
    """Return a text node that is centred on a cell of the grid."""
    width, height = size
    corner = {"x": column * _COLUMN_WIDTH - width // 2, "y": row * _ROW_HEIGHT - height // 2}
    return {"id": name, "type": "text", "text": text, **corner, "width": width, "height": height}


def _edges(nodes: list[Json], from_side: str, to_side: str) -> Iterator[Json]:
    """Yield an edge from each node to the next."""
    for start, end in pairwise(nodes):
        yield {
            "id": f"{start['id']}-to-{end['id']}",
            "fromNode": start["id"],
            "fromSide": from_side,
            "toNode": end["id"],
            "toSide": to_side,
            "toEnd": "none",
        }


def _link(snapshot: Snapshot, path: str | None, label: str) -> str:
    return snapshot.resolver.link_to(path, label=label) if path else ""


def _colour(row: int) -> str:
    return COLOURS[row % len(COLOURS)]
