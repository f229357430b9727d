"""The owner's daily and weekly notes: their folders, names and templates."""

import json
import re
from datetime import date

import pytest

from contextos_vault.markdown.note import Note
from contextos_vault.vault.conventions import unfollowed_conventions
from contextos_vault.vault.snapshot import Snapshot
from tests.support import DATA, SETTINGS, event

PERIODIC = ".obsidian/plugins/periodic-notes/data.json"
CALENDAR = ".obsidian/plugins/calendar/data.json"
CORE = ".obsidian/daily-notes.json"
BOX = "- [ ] Order the sacks\n"


def unfollowed(folder, today="2026-03-13"):
    snapshot = Snapshot.load(folder.root, date.fromisoformat(today))
    return "\n".join(map(str, unfollowed_conventions(snapshot)))


def with_template(folder, text):
    folder.write(CORE, '{"folder": "Days", "template": "Kit/Day"}')
    folder.write("Kit/Day.md", text)


@pytest.mark.parametrize("version", [0, 1])
def test_periodic_notes_come_before_the_daily_notes_while_switched_on(empty, version):
    daily = {"enabled": True, "folder": "Log/", "format": "YY/MM-DD"}
    sets = {"activeCalendarSet": "B", "calendarSets": [{"id": "A"}, {"id": "B", "day": daily}]}
    empty.write(PERIODIC, json.dumps(sets if version else {"daily": daily}))
    empty.write(CORE, '{"folder": "Old"}')
    empty.write("Log/26/03-12.md", BOX)
    empty.run("briefing")
    assert "Order the sacks" in empty.read("Log/26/03-13.md")
    empty.write(".obsidian/community-plugins.json", '["calendar"]')
    assert Snapshot.load(empty.root).layout.daily(date(2026, 3, 13)) == "Old/2026-03-13.md"


@pytest.mark.parametrize(
    ("pattern", "earlier", "made"),
    [
        (
            "YYYY/MMMM/YYYY-MM-DD dddd",
            "2026/März/2026-03-12 Donnerstag",
            "2026/März/2026-03-13 Freitag",
        ),
        ("YYYY-MM-DD ddd", "2026-03-12 jeu.", "2026-03-13 ven."),
        ("LL", "12 de marzo de 2026", "13 de marzo de 2026"),
        ("YYYY/MMMM/D", "2026/Ma\u0308rz/12", "2026/Ma\u0308rz/13"),
        ("ll", "Mar 12, 2026", "Mar 13, 2026"),
    ],
)
def test_the_language_is_told_from_the_names(empty, pattern, earlier, made):
    empty.write(CORE, json.dumps({"folder": "Days", "format": pattern}))
    empty.write(f"Days/{earlier}.md", BOX)
    empty.run("briefing")
    assert "Order the sacks" in empty.read(f"Days/{made}.md")
    assert unfollowed(empty) == ""


def test_names_in_two_languages_are_reported(empty):
    empty.write(CORE, '{"format": "YYYY/MMMM/DD"}')
    for day in range(10, 30):
        empty.write(f"2026/April/{day}.md", "")
    assert unfollowed(empty, "2026-04-30") == ""
    assert "fit both en and de" in unfollowed(empty, "2026-05-04")
    empty.write("2026/Mai/04.md", "")
    assert "2026/Mai/04.md is not read" in unfollowed(empty, "2026-05-05")


def test_an_unknown_language_is_reported_until_it_is_set(folder):
    folder.write(CORE, '{"folder": "Days", "format": "YYYY-MM-DD dddd"}')
    assert "so English is used" in unfollowed(folder)
    folder.write(SETTINGS, "language: nl\n")
    assert unfollowed(folder) == ""
    folder.write("Days/2026-03-12 torstai.md", BOX)
    assert "torstai.md is not read as a daily note" in unfollowed(folder)
    folder.run("briefing")
    assert folder.read("Days/2026-03-13 vrijdag.md")


@pytest.mark.parametrize(
    ("pattern", "earlier", "made"),
    [
        ("", "2026-W10", "2026-W11"),
        ("YYYY-MM-DD", "2026-03-01", "2026-03-08"),
        ("YYYY-MM-DD", "2026-03-02", "2026-03-09"),
    ],
)
def test_the_week_is_closed_in_the_owners_weekly_note(folder, pattern, earlier, made):
    weekly = {"enabled": True, "folder": "Weeks", "format": pattern, "template": "Week"}
    folder.write(PERIODIC, json.dumps({"weekly": weekly}))
    folder.write("Week.md", "Ends {{friday:D MMM}}\n")
    folder.write(f"Weeks/{earlier}.md", "Mine.\n")
    assert folder.findings("ritual-gap") == []  # our journal of that week has closed it
    folder.distill()
    assert folder.read(f"Weeks/{made}.md").startswith("Ends 13 Mar\n")
    assert not (folder.root / DATA / "Weekly-Journals/Week of 2026-03-09.md").exists()
    assert folder.findings("ritual-gap", today="2026-03-16") == []


def test_week_numbers_follow_the_language_and_a_guess_is_reported(folder):
    folder.write(CALENDAR, '{"weeklyNoteFolder": "Weeks"}')
    assert unfollowed(folder) == "" and "a guess" in unfollowed(folder, "2027-01-04")
    folder.write(CALENDAR, '{"weeklyNoteFolder": "Weeks", "localeOverride": "de-at"}')
    assert Snapshot.load(folder.root).layout.weekly(date(2027, 1, 4)) == "Weeks/2027-W01.md"
    assert unfollowed(folder, "2027-01-04") == ""


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        *((CORE, json.dumps({"format": p}), f"`{p}`") for p in ("dddd", "YYYY-MM", "LLL", "../L")),
        (CORE, '{"template": "Gone"}', "Gone.md is missing"),
        (PERIODIC, '{"daily": ', "data.json cannot be read"),
        (".obsidian/plugins/journals/data.json", '{"journals": {}}', "Journals plugin"),
    ],
)
def test_what_cannot_be_followed_is_said(empty, path, text, said):
    empty.write(path, text)
    assert said in empty.run("briefing").output
    assert said in empty.run("doctor").output
    assert empty.read("2026-03-13.md")


def test_a_template_is_filled_and_its_lines_are_not_taken_for_news(folder):
    lines = {
        "date: {{date:DD.MM.YYYY}}": "date: 13.03.2026",
        "created: [YYYY-MM-DD]": "created: 2026-03-13",
        "review: [YYYY-MM-DD]": "review:",
        "---": "---",
        "# <% tp.file.title %><% tp.file.cursor(1) %>": "# 2026-03-13",
        "I sat down at {{time}} on {{date:dddd}}.": "I sat down at 0:00 on Friday.",
        'After <% tp.date.now("Do MMM", -1, tp.file.title, "YYYY-MM-DD") %>': "After 12th Mar",
        "Next <% moment(tp.file.title).add(1, 'months').format('L') %>": "Next 04/13/2026",
        "Then {{tomorrow}} and {{date+2w:MM-DD}}": "Then 2026-03-14 and 03-27",
        "The rent is due [YYYY-MM-DD]": "The rent is due \\[YYYY-MM-DD]",
    }
    with_template(folder, "\n".join(["---", *lines, ""]))
    folder.run("briefing")
    made = re.sub(r"at \d\d:\d\d", "at 0:00", folder.read("Days/2026-03-13.md"))
    assert made.startswith("\n".join(["---", *lines.values()]))
    assert unfollowed(folder) == "" and folder.unread() == []
    assert [f for f in folder.findings() if f["path"].startswith("Days/")] == []


def test_what_cannot_be_filled_stays_as_the_owner_wrote_it(folder):
    prompt, script = '<% tp.system.prompt("Mood: ") %>', '<%* tR += quote("{{title}}") %>'
    with_template(folder, f"---\nmood: {prompt}\nsky: {{{{weather}}}}\n---\n{script}\n")
    assert "Templater code" in folder.run("briefing").output
    made = folder.read("Days/2026-03-13.md")
    assert Note("", made).properties.text("mood") == prompt and "sky: {{weather}}\n" in made
    assert '<%* tR += quote("2026-03-13") %>' in made


def test_a_template_with_broken_properties_keeps_its_text(folder):
    with_template(folder, "---\na: b: c\n---\n## Habits\n")
    assert "do not parse" in folder.run("briefing").output
    assert "## Habits" in folder.read("Days/2026-03-13.md")


@pytest.mark.parametrize("title", ["app.quit", 'x") + run("y'])
def test_an_invitations_title_never_enters_the_owners_command(folder, title):
    script = '<%* say("{{title}}", {{title}}, "{{date}}") %>'
    folder.write("z_contextos/templates/Meeting-Note.md", f"# <% tp.file.title %>\n\n{script}\n")
    folder.calendar(event(title, 9))
    folder.run("briefing")
    [note] = (folder.root / DATA / "Meeting-Notes").iterdir()
    commands = re.findall("<%.*", note.read_text(encoding="utf-8"))
    assert commands == [script.replace("{{date}}", "2026-03-13")]


def test_the_time_before_set_up_is_left_alone(empty):
    empty.write(CORE, '{"folder": "Days"}')
    old = empty.write("Days/2021-05-03.md", "Sowed beans.\n")
    empty.run("init", str(empty.root), "--yes")
    assert empty.findings("ritual-gap") == []
    assert "never closed" not in empty.run("briefing").output
    assert empty.read(old) == "Sowed beans.\n"
    alarms = [finding["message"] for finding in empty.findings("ritual-gap", today="2026-03-16")]
    assert alarms[0].startswith("The week of 2026-03-09 was never closed.")
