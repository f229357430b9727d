"""The stations, their layout, and the canvas."""

import json
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st
from support import DATA

from contextos_vault.frontends.dashboard.metro import LABEL_REACH, Station, lay_out

LINES = [f"line-{n}" for n in range(12)]


def test_what_two_domains_share_is_one_station(folder):
    folder.domain("sales", "Ask [[Ines Roth]] or Omar Diaz. Kim knows.", extra="aliases: [shop]\n")
    folder.domain("green-buying", "[[Ines Roth|She]] tastes.")
    for name in ("Ines Roth", "Omar Diaz", "Kim Lee"):
        folder.write(f"{DATA}/People/{name}.md", "")
    folder.write("Projects/van/_index.md", "---\nstatus: active\ndomains: [Shop]\n---\n")
    folder.journal(
        12, "Decision: Share the new van, because it is dear. #domain/sales #domain/green-buying\n"
    )
    wanted = {
        ("project", "van"): {"sales"},
        ("person", "Ines Roth"): {"sales", "green-buying"},
        ("person", "Omar Diaz"): {"sales"},
        ("decision", "Share the new van, because it is dear."): {"sales", "green-buying"},
    }
    for _ in ("before distilling", "and after"):
        stations = folder.open().board().map()["stations"]
        assert len(stations) == len(wanted)
        assert {(s["kind"], s["label"]): set(s["lines"]) for s in stations} == wanted
        folder.distill()


@given(st.lists(st.frozensets(st.sampled_from(LINES), min_size=1, max_size=4), max_size=40))
def test_no_label_meets_another_or_a_connection(memberships):
    stations = [Station("person", str(n), "", lines) for n, lines in enumerate(memberships)]
    order, places = lay_out(LINES, stations)
    assert sorted(order) == sorted(LINES)
    assert all({order[row] for row in place.rows} == one.lines for one, place in places.items())
    for pair in combinations(places.values(), 2):
        for one, other in (pair, pair[::-1]):
            if other.rows[0] <= one.rows[0] <= other.rows[-1]:
                room = 2 * LABEL_REACH if other.rows[0] == one.rows[0] else LABEL_REACH
                assert abs(one.column - other.column) > room


def test_the_canvas_is_sound_and_never_replaces_one_that_was_arranged(northwind):
    api = northwind.open().board()
    api.save_canvas()
    canvas = json.loads(northwind.read("Metro map.canvas"))
    ids = [node["id"] for node in canvas["nodes"]]
    assert len(set(ids)) == len(ids)
    assert {edge[end] for edge in canvas["edges"] for end in ("fromNode", "toNode")} == set(ids)
    assert sum("**Tomas Brandt**" in node["text"] for node in canvas["nodes"]) == 1
    stations = [node for node in canvas["nodes"] if node["text"].startswith("**")]
    assert len(stations) == len(api.map()["stations"])
    assert api.save_canvas()["change"] is None
    northwind.write("Metro map.canvas", "{}")
    api.save_canvas()
    assert northwind.read("Metro map.canvas") == "{}"
    assert json.loads(northwind.read("Metro map (2).canvas")) == canvas
