"""A vault of the original convention, which only prose held together, works as it is."""

import pytest
from support import BODY, CONTEXT, DATA

REGISTRY = "z_contextos/system/_context-registry.md"
ARCHITECTURE = "z_contextos/system/_architecture.md"
TAGS = "z_contextos/rules/_rules-tagging.md"
EOD = "z_contextos/rituals/ritual-eod.md"


def rules(folder):
    return [finding["rule"] for finding in folder.json("validate")["findings"]]


@pytest.mark.parametrize("day", ["2026-03-08", "March 8, 2026"])
def test_the_visible_date_moves_with_the_property(folder, day):
    folder.domain("sales", f"*Last updated: {day}*\n\n{BODY}- Last updated: 2026-01-01?\n")
    folder.journal(12, "## Sales\n\nFact: Price: 12\n")
    folder.run("distill")
    text = folder.read(CONTEXT)
    assert "Price: 12" in text
    assert "*Last updated: 2026-03-13*" in text
    assert "- Last updated: 2026-01-01?" in text


@pytest.mark.parametrize(
    "text",
    [
        '**Triggers:** "wrap this up" / “let\'s wrap up for the day” / "done with [day]"',
        "## Trigger phrases\n\n- wrap this up\n- let's wrap up for the day, done with…\n",
    ],
)
def test_the_owners_phrases_call_their_ritual(folder, text):
    folder.write(EOD, f"# End of Day\n\n{text}\n")
    for phrase in ("let's wrap up for the day", "wrap this up", "done with", "end of day"):
        assert folder.run("ritual", "run", phrase, "--dry-run").stdout.startswith("# eod")


def test_a_sample_row_may_stay_in_an_optional_note(folder):
    row = "| Meeting | Since |\n|---|---|\n| [example] | [YYYY-MM-DD] |\n"
    folder.write("z_contextos/reference/_ops-layer.md", row)
    assert "placeholder-left" not in rules(folder)
    folder.write("Reference/Meetings.md", row)
    assert "placeholder-left" in rules(folder)


def test_the_registry_tracks_each_context(folder):
    rows = "| File | Updated | Notes |\n|-|-|-|\n| `Domains/sales/_context.md` | {} | {} |\n"
    folder.write(REGISTRY, rows.format("2026-03-08", "since 2026-01-05"))
    folder.run("fact", "sales", "Price", "12")
    folder.ritual("eow")
    assert folder.read(REGISTRY).startswith(rows.format("2026-03-13", "since 2026-01-05"))


@pytest.mark.parametrize(("report", "is_closed"), [("- sales: prices", True), ("[example]", False)])
def test_a_report_in_a_code_fence_closes_its_week(folder, report, is_closed):
    text = f"## Context Written This Week\n\n```text\n{report}\n```\n"
    folder.write(f"{DATA}/Weekly-Journals/Week of 2026-03-09.md", text)
    assert ("never closed" not in folder.run("validate", today="2026-03-17").stdout) == is_closed


def test_the_registrys_thresholds_hold_unless_the_settings_give_their_own(folder):
    folder.domain("sales", updated="2026-02-20")
    assert "context-stale" in rules(folder)
    table = "| File type | Flag after |\n|---|---|\n| Domain `_context.md` | 4 weeks |\n"
    folder.write(REGISTRY, f"## Staleness Thresholds\n\n{table}")
    assert "context-stale" not in rules(folder)
    folder.write("z_contextos/contextos.yaml", "stale_days: {context: 14}\n")
    assert "context-stale" in rules(folder)


def test_doctor_names_what_is_not_followed(folder):
    table = "| File type | Flag after |\n|---|---|\n| People notes | 3 months |\n"
    folder.write(REGISTRY, f"## Staleness Thresholds\n\n{table}")
    folder.journal(12, "> FEEDBACK: leave out the mail\n")
    folder.write(".obsidian/plugins/obsidian-tasks-plugin/data.json", '{"globalFilter": "#task"}')
    folder.write("Daily/Tasks.md", "- [ ] #task A **due 2026-03-20**\n- [ ] B 📅 2026-03-20\n")
    report = folder.run("doctor").stdout
    assert "1 open task without" in report
    assert "1 due date that" in report
    assert "not followed for: People notes" in report
    assert "[[2026-03-12]] has feedback" in report


def test_a_new_domain_is_added_where_the_others_are_listed(folder):
    tree = "```\nDomains/\n├── green-buying/\n└── sales/  # cafés\nProjects/\n```\n"
    table = "| Domain | Owns |\n|---|---|\n| `sales` | Cafés |\n"
    folder.write(ARCHITECTURE, f"{tree}\nsales comes first.\n\n{table}")
    folder.write(
        TAGS,
        "- `#domain/sales`: cafés\n- `#x/y`\n\n## All\n\n#domain/sales, #domain/green-buying\n",
    )
    assert TAGS in folder.run("new", "domain", "hiring").stdout
    tree = tree.replace("└", "├── hiring/\n└")
    assert folder.read(ARCHITECTURE) == f"{tree}\nsales comes first.\n\n{table}| `hiring` | |\n"
    assert folder.read(TAGS) == (
        "- `#domain/sales`: cafés\n- `#domain/hiring`\n- `#x/y`\n\n"
        "## All\n\n#domain/sales, #domain/green-buying, #domain/hiring\n"
    )


def test_upgrade_can_take_all_new_texts_and_lose_none(folder):
    theirs = {EOD: '# Evening\r\n\r\nTriggers: "lights out"\r\n', TAGS: "# Mine\n\n- #team/ops\n"}
    for path, text in theirs.items():
        folder.write(path, text)
    folder.write("Plan.md", "#team/ops\n")
    files = folder.json("upgrade", "--take-new")["files"]
    assert {file["path"] for file in files if file["status"] == "taken"} == set(theirs)
    archived = {text for path, text in folder.contents().items() if "(yours " in path}
    assert archived == {text.encode() for text in theirs.values()}
    assert "steps:" in folder.read(EOD)
    assert folder.run("ritual", "run", "lights out", "--dry-run").stdout.startswith("# eod")
    assert "tag-unknown" not in rules(folder)
    assert "left" not in {file["status"] for file in folder.json("upgrade")["files"]}


@pytest.mark.parametrize(
    "text",
    [
        "**Context updated:** no\n**Top priorities:**\n1. **Tyres:** order\n\n**Wins:** none",
        "- **Wins:** none\n- **Carry forward**:\n  - **Tyres:** order\n- **Context updated:** no",
        "### Wins\n\n- none\n\n### Tomorrow\n\n- **Tyres:** order",
    ],
)
def test_only_the_priorities_roll_over(folder, text):
    folder.journal(12, f"## End of Day\n\n{text}\n")
    briefing = folder.run("briefing").stdout
    assert "**Tyres:** order" in briefing
    assert not any(word in briefing for word in ("Context updated", "Wins", "- none"))
