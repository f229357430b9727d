import pytest
import yaml
from support import DATA, SETTINGS

from contextos_vault.frontends.cli import setup
from contextos_vault.frontends.mcp.tools.registry import tools_for

BAKERY = {
    "10 Bereiche/Laden/Laden.md": (
        "---\naliases: [Shop]\n---\n# Laden\nRun by [[Ilka Brandt]]. %% she may leave %%\n\n"
        "- Rent: 900\n- Oven\n    - serviced in May\n- [ ] paint the door\n"
        "- 2026-01-05: the pipe burst\n\n## Ideas\n- open on Sundays, see [[Unwritten]]\n"
    ),
    "10 Bereiche/Einkauf.md": "Is rye cheaper elsewhere?\n",
    "10 Bereiche/Gesundheit.md": "---\nprivate: true\n---\nA zebra bit me.\n",
    "20 Projekte/Neuer Ofen.md": "---\nstatus: läuft\nfrist: 2026-06-01\nbereich: Laden\n---\n",
    "Leute/Ilka Brandt.md": "Baker.\n",
    "Runden/2026-03-02 Mehl.md": "---\ndabei: ['[[Ilka Brandt]]']\n---\nFlour is up a tenth.\n",
    "Runden/2026-03-09 Jour fixe.md": "---\ndabei: ['[[Ilka Brandt]]']\n---\nWe close at six.\n",
    "Heft/2026-03-10.md": "The mixer is loud again.\n",
    "Heft/2026-03-11.md": "Sold out by noon.\n",
    "Archiv/Projekte/Alt.md": "---\nstatus: fertig\n---\n",
    "Aufgaben.md": "- [ ] order yeast\n",
}


def fill(folder, files):
    for path, text in files.items():
        folder.write(path, text)
    return folder


@pytest.fixture
def bakery(empty):
    return fill(empty, BAKERY)


def stored_layout(folder):
    return yaml.safe_load(folder.read(SETTINGS))["layout"]


def test_a_vault_is_mapped_unchanged_and_undone_whole(bakery):
    before = bakery.contents()
    result = bakery.json("adopt", "--yes")
    assert stored_layout(bakery) == {
        "areas": "10 Bereiche",
        "projects": "20 Projekte",
        "people": "Leute",
        "meetings": "Runden",
        "daily": "Heft",
        "tasks": "Aufgaben.md",
        "properties": {"attendees": "dabei", "domain": "bereich", "target": "frist"},
    }
    assert result["domains"] == ["einkauf", "laden"]
    after = bakery.contents()
    assert before.items() <= after.items()
    added = after.keys() - before.keys()
    assert {path.partition("/")[0] for path in added} == {"z_contextos"}
    shown = str(result) + str([(path, after[path]) for path in added])
    assert "zebra" not in shown
    assert "gesundheit" not in shown.lower()
    assert bakery.json("unread")["count"] == 0
    assert bakery.json("unread")["backlog"] == 4
    assert "May be outdated: a backlog of 4" in bakery.run("context", "--domain", "laden").output
    assert bakery.run("adopt", "--yes").exit_code != 0
    bakery.run("undo")
    assert bakery.contents() == before
    assert not (bakery.root / "z_contextos").exists()


def test_a_context_has_what_is_true_with_its_source(bakery):
    bakery.run("adopt", "--yes")
    context = bakery.read(f"{DATA}/Domains/laden/_context.md")
    lines = [line for line in context.splitlines() if line.startswith(("- ", "## K"))]
    assert lines == [
        "- Run by [[Ilka Brandt]]. (source: [[Laden]])",
        "- Oven — serviced in May (source: [[Laden]])",
        "- Ideas — open on Sundays, see Unwritten (source: [[Laden]])",
        "## Key Facts",
        "- Rent: 900 (source: [[Laden]])",
    ]
    assert "Shop" in context
    assert "Questions\n\n- Is rye" in bakery.read(f"{DATA}/Domains/einkauf/_context.md")


def test_many_long_areas_stay_within_the_limits(empty):
    fill(empty, {f"Areas/Field {n}.md": "Fallow.\n" for n in range(20)})
    empty.write("Areas/Field 0.md", "".join(f"- row {n} is barley\n" for n in range(400)))
    result = empty.json("adopt", "--yes")
    assert len(result["created"]) <= 30
    assert "Field 9" in result["notes"][0]
    assert "did not fit" in result["contexts"][0]
    assert empty.findings("context-over-budget") == []


def test_areas_of_any_name_are_told_from_a_collection(empty):
    fill(empty, {"Folks/Odile Marchetti.md": "", "Cases/Roof.md": "With Odile."})
    fill(empty, {f"Soups/{name}.md": "Simmer gently." for name in ("Leek", "Pea", "Miso")})
    assert empty.json("adopt", "--dry-run")["domains"] == []
    fill(empty, {f"Beats/{name}.md": "Ask Odile." for name in ("Rent", "Repairs", "Tax")})
    assert empty.json("adopt", "--dry-run")["domains"] == ["rent", "repairs", "tax"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--yes", "--people", "Nowhere"], "no such folder"),
        (["--yes", "--people", "Runden", "--meetings", "Runden"], "overlap"),
        (["--yes", "--areas", "../.."], "outside the vault"),
        (["--yes", "--tasks", "Aufgabe"], "Aufgaben.md"),
        (["--yes", "--property", "colour=farbe"], "colour"),
        ([], "add --yes"),
    ],
)
def test_a_bad_or_unconfirmed_mapping_writes_nothing(bakery, flags, reason):
    before = bakery.contents()
    result = bakery.run("adopt", *flags)
    assert result.exit_code == 2
    assert reason in result.output
    assert bakery.contents() == before


def test_no_link_is_taken_over(empty):
    fill(empty, {"A rather long name/for a folder/_map.md": "Mine.", "Start.md": "[[_map]]"})
    before = empty.contents()
    assert "Start.md" in empty.run("adopt", "--yes").output
    assert empty.contents() == before


def test_init_offers_it_and_takes_corrections(bakery, monkeypatch):
    monkeypatch.setattr(setup, "_can_ask", lambda cli: True)
    replies = ["y", "people", "Nowhere", "people", "none", "domains", "Laden", "yes", "Jo", "", ""]
    assert bakery.run("init", typed="\n".join([*replies, ""])).exit_code == 0
    assert "people" not in stored_layout(bakery)
    assert [path.name for path in (bakery.root / DATA / "Domains").iterdir()] == ["laden"]
    assert "name: Jo" in bakery.read(SETTINGS)


def test_the_weeks_before_it_are_left_alone(bakery):
    bakery.write("Heft/2026-02-02.md", "Decision: [[Neuer Ofen]] will burn wood\n")
    bakery.run("adopt", "--yes")
    changed = bakery.json("distill")["changed"]
    assert [path for path in changed if "Week of" in path] == [
        f"{DATA}/Weekly-Journals/Week of 2026-03-09.md"
    ]
    assert bakery.read("20 Projekte/Neuer Ofen.md") == BAKERY["20 Projekte/Neuer Ofen.md"]
    assert bakery.json("upgrade")["files"] == []


def test_init_afterwards_adds_nothing_outside_our_folder(bakery):
    bakery.run("adopt", "--yes")
    created = bakery.json("init", "--yes")["created"]
    assert all(path.startswith("z_contextos/") for path in created)
    assert not any("personal-ops" in path for path in created)
    assert "`Aufgaben.md`" in bakery.read("z_contextos/project-instructions/contextos-core.md")


@pytest.mark.parametrize(
    ("flags", "reason"), [(["--meetings", "Heft"], "overlap"), (["--daily", "none"], '"Heft"')]
)
def test_a_mapping_that_obsidians_settings_defeat_is_refused(bakery, flags, reason):
    bakery.write(".obsidian/daily-notes.json", '{"folder": "Heft"}')
    result = bakery.run("adopt", "--yes", *flags)
    assert result.exit_code == 2
    assert reason in result.output


def test_the_owners_ticked_tasks_stay_where_they_are(bakery):
    tasks = "# Laden\n- [x] paint the sign\n\n# Einkauf\n- [ ] order yeast\n"
    bakery.write("Aufgaben.md", tasks)
    assert "keep a summary in your notes" in bakery.run("adopt", "--yes").output
    bakery.run("briefing")
    assert bakery.read("Aufgaben.md") == tasks


def test_a_new_area_and_a_renamed_task_list_are_pointed_out(bakery):
    bakery.run("adopt", "--yes")
    assert "no domain" not in bakery.run("briefing").output
    fill(bakery, {"10 Bereiche/Markt/Stand.md": "Saturdays.", "10 Bereiche/index.md": "A list."})
    bakery.write("10 Bereiche/_Archiv/Kiosk.md", "Closed.")
    (bakery.root / "Aufgaben.md").rename(bakery.root / "Liste.md")
    shown = bakery.run("briefing").output
    assert "Add one for Markt, or" in shown
    assert "Aufgaben.md is missing" in shown
    bakery.run("new", "domain", "Markt")
    assert "no domain" not in bakery.run("briefing").output


def test_the_backlog_is_listed_newest_first(bakery):
    bakery.run("adopt", "--yes")
    days = [passage["date"] for passage in bakery.json("unread", "--backlog")["passages"]]
    assert days == ["2026-03-11", "2026-03-10", "2026-03-09", "2026-03-02"]


def test_a_renamed_area_is_tied_again_as_the_refusal_advises(bakery):
    bakery.run("adopt", "--yes")
    old, new = "10 Bereiche/Laden", "10 Bereiche/Theke"
    assert "in Obsidian" in bakery.run("mv", old, new).output
    (bakery.root / old).rename(bakery.root / new)
    assert "Add one for Theke" in bakery.run("briefing").output
    bakery.run("rename-domain", "laden", "Theke")
    assert "no domain" not in bakery.run("briefing").output


def test_the_dashboard_and_claude_keep_to_our_folder(bakery):
    bakery.run("adopt", "--yes", "--projects", "none")
    vault = bakery.open()
    vault.board().save_canvas()
    assert (bakery.root / "z_contextos/Metro map.canvas").is_file()
    opening = vault.desk().call("context", {}, tools_for(read_only=True)["context"].schema)
    assert "projects: z_contextos/Projects; areas: 10 Bereiche;" in opening


def test_a_journal_among_the_areas_neither_hides_them_nor_is_one(bakery):
    bakery.write(".obsidian/daily-notes.json", '{"folder": "10 Bereiche/Tage"}')
    bakery.write("10 Bereiche/Tage/2026-03-12.md", "Rain.")
    assert bakery.json("adopt", "--yes")["domains"] == ["einkauf", "laden"]
    assert "no domain" not in bakery.run("briefing").output


def test_nothing_is_added_after_a_boards_settings(bakery):
    board = "---\nkanban-plugin: board\n---\n## Doing\n- [ ] sand\n\n%% kanban:settings\n%%"
    fill(bakery, {"Aufgaben.md": board, "20 Projekte/Schuppen.md": board})
    assert "a board" in bakery.run("adopt", "--yes", "--tasks", "Aufgaben").output
    bakery.run("adopt", "--yes")
    bakery.run("task", "add", "buy nails for Schuppen and Neuer Ofen")
    assert "buy nails" in bakery.read("20 Projekte/Neuer Ofen.md")
    assert bakery.read("Aufgaben.md") == bakery.read("20 Projekte/Schuppen.md") == board


def test_a_read_only_project_note_does_not_stop_a_write(bakery):
    bakery.run("adopt", "--yes")
    (bakery.root / "20 Projekte/Neuer Ofen.md").chmod(0o444)
    assert bakery.run("task", "add", "buy nails for Neuer Ofen").exit_code == 0
    assert "buy nails" not in bakery.read("20 Projekte/Neuer Ofen.md")
