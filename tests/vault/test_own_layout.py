"""The `layout` setting, in a vault that has folders and property names of its own."""

import pytest

from contextos_vault.vault.content.domains import projects
from contextos_vault.vault.content.meetings import meetings_including_private
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.snapshot import Snapshot
from tests.support import DATA, SETTINGS

LAYOUT = """format: 2
layout:
  areas: 20 Spheres
  projects: Efforts (live)
  people: Contacts
  meetings: Calls
  daily: Days
  inbox: Scraps
  properties: {attendees: With, domain: sphere, target: finish, date: held}
"""
CALL = "Calls/2026/Seed order - 2026-03-10.md"


@pytest.fixture
def own(empty):
    empty.write(SETTINGS, LAYOUT)
    for name in ("market-stall", "bees"):
        head = f"---\ndomain: {name}\nupdated: 2026-03-08\n---\n"
        empty.write(f"{DATA}/Domains/{name}/_context.md", f"{head}## Key Facts\n")
        empty.write(f"{DATA}/Domains/{name}/_log.md", head)
    empty.write("20 Spheres/Market Stall/Market Stall.md", "Saturdays. #weekend\n")
    empty.write("20 Spheres/Market Stall/Prices.md", "Honey is 7.\n")
    empty.write("20 Spheres/01 Bees.md", "---\nupdated: 2020-01-01\n---\nFour hives.\n")
    empty.write("Efforts (live)/Shed.md", "---\nstatus: digging\nfinish: 2026-01-05\n---\n")
    empty.write("Efforts (live)/Shed 2.md", "---\nstatus: Done\n---\nThe other one.\n")
    empty.write("Efforts (live)/Pond/README.md", "No properties.\n")
    empty.write("Efforts (live)/Pond/Liner.md", "Butyl.\n")
    empty.write("Contacts/Ada Quill.md", "Sells seed.\n")
    head = '---\nwith: ["[[Ada Quill]]"]\nsphere: "[[Market Stall]]"\nheld: 2026-03-11\n---\n'
    empty.write(CALL, f"{head}- Decision: stock clover\n")
    empty.write("Days/2026-03-12.md", "A quiet day.\n")
    empty.write("Scraps.md", "- [ ] Oil the gate\n")
    return empty


def test_the_owners_notes_are_held_to_no_contract(own):
    assert [f for f in own.findings() if f["rule"] not in ("ritual-gap", "passages-unread")] == []


def test_the_owners_notes_are_read_and_routed(own):
    snapshot = Snapshot.load(own.root)
    found = {p.name: (p.is_live, str(p.target or "")) for p in projects(snapshot)}
    assert found == {"Pond": (True, ""), "Shed": (True, "2026-01-05"), "Shed 2": (False, "")}
    [meeting] = meetings_including_private(snapshot)
    assert (str(meeting.day), meeting.attendees) == ("2026-03-11", ["Ada Quill"])
    homes = {
        CALL: ["market-stall"],
        "20 Spheres/Market Stall/Prices.md": ["market-stall"],
        "20 Spheres/01 Bees.md": ["bees"],
        "Efforts (live)/Shed.md": ["Shed"],
        "Efforts (live)/Pond/Liner.md": ["Pond"],
        "Contacts/Ada Quill.md": [],
    }
    router = Router(snapshot)
    assert {path: [o.name for o in router.of_note(snapshot.note(path))] for path in homes} == homes


def test_cached_dates_follow_a_change_of_property_names(own):
    assert meetings_including_private(Snapshot.load(own.root))[0].day.day == 11
    own.write(SETTINGS, LAYOUT.replace(", date: held", ""))
    assert meetings_including_private(Snapshot.load(own.root))[0].day.day == 10


def test_new_notes_take_the_owners_folders_and_style(own):
    own.run("new", "meeting", "Rota", "--domain", "market-stall", "--attendee", "Ada Quill")
    own.run("new", "project", "New Fence", "--domain", "bees", "--target", "2026-05-01")
    own.run("new", "person", "Bo Reed")
    snapshot = Snapshot.load(own.root)
    assert snapshot.note("Calls/2026/Rota - 2026-03-13.md").properties.values == {
        "title": "Rota",
        "held": "2026-03-13",
        "with": ["[[Ada Quill]]"],
        "sphere": "[[Market Stall]]",
    }
    fence = snapshot.note("Efforts (live)/New Fence.md").properties.values
    assert fence == {"status": "active", "sphere": "[[01 Bees]]", "finish": "2026-05-01"}
    assert "tags" not in snapshot.note("Contacts/Bo Reed.md").properties.values
    assert own.run("ship", "shed").exit_code == 0
    shed = own.read("Efforts (live)/Shed.md")
    assert shed.startswith("---\nstatus: shipped\nfinish: 2026-01-05\n-")


def test_a_new_note_comes_from_the_owners_template(own):
    own.write(".obsidian/templates.json", '{"folder": "Forms"}')
    own.write("Forms/Meeting template.md", "---\nproject:\nWith:\n---\n## Agenda\n")
    own.write("Forms/Board meeting.md", "## Quorum\n")
    own.run("new", "meeting", "Rota", "--attendee", "Bo")
    text = own.read("Calls/2026/Rota - 2026-03-13.md")
    assert text.startswith("---\nproject:\nWith: [Bo]\n")
    assert text.endswith("## Agenda\n")


def test_a_numbered_project_and_its_ledger_are_no_conflict_copies(own):
    own.write("Days/2026-03-12.md", "## Shed\nDecision: oak\n\n## Shed 2\nDecision: pine\n")
    own.write("Efforts (live)/Shed 2.md", "The other one.\n")
    own.distill()
    assert "pine" in own.read("Efforts (live)/Shed 2.md")
    assert own.findings("sync-conflict") == []


def test_rituals_add_nothing_beside_the_owners_folders(own):
    before = {path.name for path in own.root.iterdir()}
    own.run("capture", "https://example.org/hives")
    for command in (["briefing"], ["distill"], ["ritual", "run", "eow"], ["new", "domain", "wax"]):
        assert own.run(*command).exit_code == 0
    assert {path.name for path in own.root.iterdir()} - before <= {".contextos"}
    assert "Oil the gate" in own.read("z_contextos/Daily/Tasks.md")
    assert list(own.root.glob("z_contextos/Links/*.md"))
    assert "stock clover" in own.read(f"{DATA}/Domains/market-stall/_log.md")
    assert "stays" in own.run("mv", "Contacts", "Folk").stderr


@pytest.mark.parametrize(
    ("folder", "said"),
    [
        ("Folk", "no such folder"),
        ("calls", "overlap"),
        ("20 Spheres/Market Stall", "overlap"),
        ("../vault/Contacts", "outside the vault"),
        ("/", "the whole vault"),
        ("z_contextos/_data", "own folder"),
    ],
)
def test_a_layout_that_cannot_be_used_is_refused(own, folder, said):
    own.write(SETTINGS, LAYOUT.replace("Contacts", folder))
    result = own.run("status")
    assert result.exit_code == 2
    assert "`layout.people`" in result.stderr
    assert said in result.stderr
