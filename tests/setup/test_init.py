import json
from datetime import date, timedelta

import pytest
import yaml
from support import DATA, SETTINGS, TASKS


def test_a_new_vault_is_ready_and_has_no_finding(empty):
    flags = ["--domain", "Customer Success", "--name", 'Zoë: "Z" #1', "--email", "z@example.com"]
    created = empty.json("init", *flags, "--timezone", "europe/berlin")["created"]
    assert f"{DATA}/Domains/customer-success/_context.md" in created
    assert "Domains/personal-ops/_index.md" in created
    assert empty.findings() == []
    settings = yaml.safe_load(empty.read(SETTINGS))
    assert settings["me"] == {"name": 'Zoë: "Z" #1', "emails": ["z@example.com"]}
    assert settings["timezone"] == "Europe/Berlin"
    daily = json.loads(empty.read(".obsidian/daily-notes.json"))
    assert (empty.root / daily["folder"]).is_dir()
    assert f"{daily['template']}.md" in created
    assert yaml.safe_load(empty.read("Bases/People.base"))["views"][0]["type"] == "table"
    assert not any("{{" in empty.read(path) for path in created if "/templates/" not in path)
    assert empty.json("init")["created"] == []


def test_what_is_written_on_the_first_day_is_distilled(empty):
    empty.run("init", "--domain", "sales")
    empty.run("briefing")
    empty.append(f"{DATA}/Daily-Journal/2026-03-13.md", "\n### Sales\nFact: Price: 10\n")
    assert empty.distill()["sales"]["done"] == ["1 fact added"]
    assert empty.findings() == []


def test_a_plain_vault_keeps_its_files_tags_and_daily_notes(empty):
    empty.write("daily/tasks.md", "mine #errand")
    empty.write("2026-03-12.md", "yesterday")
    before = empty.contents()
    result = empty.json("init")
    assert before.items() <= empty.contents().items()
    assert TASKS not in result["created"]
    assert empty.findings() == []
    assert "2026-03-13.md" in empty.json("briefing")["changed"]
    empty.run("undo")
    empty.run("undo")
    assert empty.contents() == before


def test_no_new_file_takes_over_a_link(empty):
    empty.write("Shelf/Tables/Meetings.base", "views: []\n")
    empty.write("My/Very/Long/Notes.md", "mine")
    empty.write("Start.md", "![[Meetings.base#All]] and [[Notes|these]]\n")
    before = empty.contents()
    assert "Start.md" in empty.json("init")["notes"][0]
    assert empty.read("Start.md") == "![[Tables/Meetings.base#All]] and [[Long/Notes|these]]\n"
    empty.run("undo")
    assert empty.contents() == before


def test_an_older_vault_keeps_its_system_folder(empty):
    empty.write(
        "z_workos/_data/Domains/sales/_context.md", "---\ndomain: sales\nupdated: 2026-03-12\n---\n"
    )
    empty.project("shop", updated="2026-03-12")
    created = empty.json("init")["created"]
    assert "z_workos/_data/Domains/sales/_log.md" in created
    assert not any("z_contextos" in path + empty.read(path) for path in created)
    assert empty.findings() == []


@pytest.mark.parametrize(
    "flags", [["--domain", "../x"], ["--domain", "?!"], ["--timezone", "Mars"]]
)
def test_a_bad_answer_writes_nothing(empty, flags):
    assert empty.run("init", *flags).exit_code == 2
    assert empty.contents() == {}


def test_the_example_takes_only_an_empty_folder(empty):
    empty.write("mine.md", "")
    assert empty.run("init", "--example").exit_code == 2
    assert list(empty.contents()) == ["mine.md"]


@pytest.mark.parametrize("offset", range(7))
def test_the_example_is_current_on_any_day(empty, offset):
    today = str(date(2027, 7, 5) + timedelta(days=offset + 7 * 13 * offset))
    empty.run("init", "--example", today=today)
    planted = {"context-dated-history", "context-over-budget", "context-stale", "index-stale"}
    rules = {finding["rule"] for finding in empty.findings(today=today)}
    assert rules == planted | {"ritual-gap", "confirm-open", "passages-unread"}
    wholesale = empty.distill("--dry-run", today=today)["wholesale"]
    briefing = empty.json("briefing", today=today)["text"]
    assert "**Meetings**" in briefing
    assert not any(sign in briefing for sign in ("None today", "No journal", "\n> "))
    assert wholesale["tokens_after"] < 1000 < 2000 < wholesale["tokens_before"]
    assert empty.run("validate", today=today).exit_code == 0
