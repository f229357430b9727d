"""Tasks are written and repeated as the Tasks plugin would."""

import json

import pytest
from support import TASKS

from contextos_vault.markdown.tasks import task_in


def install(folder, **settings):
    folder.write(".obsidian/plugins/obsidian-tasks-plugin/data.json", json.dumps(settings))


def boxes(folder):
    return [line for line in folder.read(TASKS).splitlines() if line.lstrip().startswith("- ")]


@pytest.mark.parametrize(
    ("settings", "added", "done"),
    [
        ({}, "Call #domain/sales ⏫ 📅 2026-03-20", "✅ 2026-03-13"),
        (
            {"taskFormat": "dataview", "globalFilter": "#task"},
            "#task Call #domain/sales [priority:: high] [due:: 2026-03-20]",
            "[completion:: 2026-03-13]",
        ),
    ],
)
def test_a_new_task_has_fields_that_the_plugin_reads(folder, settings, added, done):
    install(folder, **settings)
    folder.run("task", "add", "Call ⏫", "--due", "2026-03-20", "--domain", "sales")
    assert boxes(folder) == [f"- [ ] {added}"]
    folder.run("task", "done", "call")
    assert boxes(folder) == [f"- [x] {added} {done}"]


def test_a_global_filter_that_is_a_word_does_not_hide_a_task_or_its_copy(folder):
    install(folder, globalFilter="TODO")
    folder.write(TASKS, "## Active\n\n- [ ] TODO Order cups\n")
    actions = "## Actions\n\n### Mine\n\n- [ ] Order cups\n- [ ] Send prices **due 2026-03-20**\n"
    meeting = folder.meeting(12, actions)
    folder.run("distill")
    assert boxes(folder) == [
        "- [ ] TODO Send prices (source: [[2026-03-12 Sync]]) #domain/sales 📅 2026-03-20",
        "- [ ] TODO Order cups",
    ]
    folder.run("task", "done", "send prices")
    assert "- [x] Send prices" in folder.read(meeting)


@pytest.mark.parametrize(
    ("settings", "before", "after"),
    [
        (
            {},
            "🆔 a ⛔ b,c 🔁 every week 🏁 delete ➕ 2026-01-01 📅 2026-03-10",
            ["[ ] 🔁 every week 🏁 delete 📅 2026-03-17"],
        ),
        (
            {"setCreatedDate": True, "recurrenceOnNextLine": True},
            "🔁 every month 🛫 2026-01-20 ⏳ 2026-01-31",
            [
                "[x] 🔁 every month 🛫 2026-01-20 ⏳ 2026-01-31 ✅ 2026-03-13",
                "[ ] 🔁 every month ➕ 2026-03-13 🛫 2026-02-17 ⏳ 2026-02-28",
            ],
        ),
        (
            {"removeScheduledDateOnRecurrence": True},
            "[repeat:: every day] [onCompletion:: delete] [scheduled:: 2026-03-01] due 2026-03-05",
            ["[ ] [repeat:: every day] [onCompletion:: delete] [due:: 2026-03-06]"],
        ),
        ({}, "🏁 delete", []),
        ({}, "🏁 delete\n  - Report detail", ["[x] 🏁 delete ✅ 2026-03-13", "  detail"]),
    ],
)
def test_a_ticked_task_is_repeated_or_deleted_as_the_plugin_does(folder, settings, before, after):
    install(folder, **settings)
    folder.write(TASKS, f"- [ ] Report {before}\n")
    folder.run("task", "done", "report")
    assert [line.replace("- ", "").replace("Report ", "") for line in boxes(folder)] == after


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("Renew — **2026-03-01**", "2026-03-01"),
        ("**2026-03-01** — Renew", "2026-03-01"),
        ("Renew by **2026-03-01** #domain/sales", "2026-03-01"),
        ("Read the **2026-03-01** minutes", "None"),
    ],
)
def test_a_date_in_bold_alone_is_a_deadline(text, due):
    task = task_in(f"- [ ] {text}", f"- [ ] {text}")
    assert str(task.due) == due
    assert task.title == (text if due == "None" else "Renew")


def test_the_briefing_takes_only_boxes_with_the_global_filter_from_other_notes(folder):
    install(folder, globalFilter="TODO")
    folder.write("Trip.md", "- [ ] TODO Book the train 📅 2026-03-13\n- [ ] Socks 📅 2026-03-13\n")
    briefing = folder.run("briefing").stdout
    assert "- Book the train" in briefing
    assert "Socks" not in briefing
