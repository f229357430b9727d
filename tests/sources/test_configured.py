import json
import subprocess
import sys
from datetime import date

import pytest
from click.testing import CliRunner
from platforms import symlink
from support import SETTINGS, TODAY

from contextos_vault.frontends.cli.main import vault
from contextos_vault.sources import external_sources
from contextos_vault.sources.cleaning import clean_reading
from contextos_vault.sources.configured import read_sources
from contextos_vault.sources.formats import build_request, read_pasted
from contextos_vault.sources.items import Contact, Reading, SourceItem, SourceKind
from contextos_vault.vault.settings import Settings
from contextos_vault.vault.snapshot import Snapshot

DAY = date.fromisoformat(TODAY)
KEY = "ghp_" + "a1" * 18
ADDED = "calendar: {path: Exports/work.ics, kind: calendar}"
MAIL = (
    "From: Ines <ines@example.com>\nDate: Fri, 13 Mar 2026 09:00:00 +0100\nSubject: Tubs\n\nBack.\n"
)


def ics(title="Sync", stamp="20260312", uid="a"):
    event = f"UID:{uid}\nDTSTAMP:{stamp}T120000Z\nDTSTART:20260313T080000Z\nSUMMARY:{title}"
    return f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"


def configure(folder, *entries, more=""):
    lines = "".join(f"  {entry}\n" for entry in entries)
    folder.write(SETTINGS, f"timezone: Europe/Berlin\n{more}sources:\n{lines}")


def fetched(folder, *kinds):
    found = read_sources(Snapshot.load(folder.root, DAY), kinds or list(SourceKind), DAY, DAY)
    return {one.name: one for one in found}


def titles(one):
    return [item.title for item in one.reading.items]


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside.ics").write_text(ics("Outside"))
    return tmp_path / "outside.ics"


def test_one_bad_source_is_named_and_other_kinds_are_left_alone(folder):
    folder.write("work.ics", ics())
    folder.write("note.eml", MAIL)
    configure(
        folder,
        *("gone: {path: gone.ics}", "work: {path: work.ics}", "mail: {path: note.eml}"),
        *("lost: {path: lost.zip}", "chat: {path: chat.zip, kind: chat}", "box: {path: a.mbox}"),
    )
    found = fetched(folder, SourceKind.CALENDAR)
    assert {name: one.kind for name, one in found.items()} == {
        "gone": "calendar",
        "work": "calendar",
        "lost": None,
    }
    assert found["gone"].problem == "gone.ics does not exist. Check the path."
    assert titles(found["work"]) == ["Sync"]


def test_a_meeting_in_two_calendars_comes_once(folder):
    folder.write("a.ics", ics())
    folder.write("b.ics", ics(uid="other") + ics("Lunch", uid="b"))
    configure(folder, "a: {path: a.ics}", "b: {path: b.ics}")
    assert list(map(titles, fetched(folder).values())) == [["Sync"], ["Lunch"]]


@pytest.mark.parametrize("path", ["../outside.ics", "{outside}", "link.ics", "up/outside.ics"])
def test_the_vault_cannot_name_what_is_outside_it(folder, outside, path):
    if path in ("link.ics", "up/outside.ics"):
        symlink(folder.root / "link.ics", outside)
        symlink(folder.root / "up", outside.parent)
    configure(folder, f"a: {{path: {json.dumps(path.format(outside=outside))}}}")
    found = fetched(folder)["a"]
    assert found.reading is None and "outside the vault" in found.problem


def test_private_files_are_not_read_by_any_route(folder):
    folder.write("Exports/work.ics", ics())
    folder.write("Exports/Own/home.ics", ics("Therapy", uid="b"))
    symlink(folder.root / "link.ics", folder.root / "Exports/Own/home.ics")
    entries = "all: {path: Exports/}", "own: {path: exports/own/home.ics}", "link: {path: link.ics}"
    configure(folder, *entries, more="private: [Exports/Own]\n")
    found = fetched(folder)
    assert titles(found["all"]) == ["Sync"]
    assert found["all"].reading.notes == ["Not read, being private: 1 file."]
    assert "private path" in found["own"].problem and "private path" in found["link"].problem
    assert folder.run("sources", "read", "Exports/Own/home.ics").exit_code == 2


def test_an_empty_folder_of_transcripts_is_no_problem(folder):
    (folder.root / "Talks").mkdir()
    configure(folder, "talks: {path: Talks, kind: transcript}", "mail: {path: Talks, kind: mail}")
    found = fetched(folder)
    assert titles(found["talks"]) == [] and "is empty" in found["mail"].problem


def test_a_folder_that_is_a_source_stays_where_it_is(folder):
    folder.write("Exports/all/work.ics", ics())
    configure(folder, "all: {path: Exports/all}")
    assert "looked for at that path" in folder.run("mv", "Exports", "Old").stderr


def test_every_string_is_cleaned():
    dirty, clean = f"a\x1b[32m\x07\u202e {KEY[:9]}\u200b{KEY[9:]} Project X", "a [secret] [secret]"
    item = SourceItem(
        "mail", dirty, DAY, None, (Contact(dirty, dirty),), dirty, KEY, {dirty: [{"a": dirty}]}
    )
    request = build_request(Settings(), DAY, DAY, DAY)
    reading = clean_reading(Reading(request, "", [item], [dirty], 1, [dirty]), ["project x"])
    (found,) = reading.items
    assert (found.title, found.text, found.people) == (clean, clean, (Contact(clean, clean),))
    assert found.details == {clean: [{"a": clean}]}
    assert found.id not in (KEY, "[secret]")
    assert reading.skipped == reading.notes == [clean]


def test_pasted_text_is_cleaned():
    text = f"Mira Vale: The key is {KEY}\nInes Okoro: Thanks.\n"
    (item,) = read_pasted(text, build_request(Settings(), DAY, DAY, DAY), ()).items
    assert "The key is [secret]" in item.text and KEY not in repr(item)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# é\nbudget: 900", "# é\nbudget: 900\nsources:\n  NEW"),
        ("sources:  # mine\nbudget: 900\n", "sources:  # mine\n  NEW\nbudget: 900\n"),
        ("sources: {}\n", "sources: {NEW}\n"),
        ("sources: {é: {path: a}}  # b\n", "sources: {é: {path: a}, NEW}  # b\n"),
        (
            "\ufeffsources:\n    a:\n        path: a  # b\n\n# c\nbudget: 900\n",
            "\ufeffsources:\n    a:\n        path: a  # b\n    NEW\n\n# c\nbudget: 900\n",
        ),
    ],
)
def test_adding_and_removing_keep_the_layout_of_the_settings(folder, before, after, newline):
    before, after = (text.replace("\n", newline) for text in (before, after))
    folder.write("Exports/work.ics", ics())
    folder.write(SETTINGS, before)
    assert folder.json("sources", "add", "Exports/work.ics")["changed"] == [SETTINGS]
    assert folder.read(SETTINGS) == after.replace("NEW", ADDED)
    assert folder.run("sources", "remove", "Calendar").exit_code == 0
    assert folder.read(SETTINGS) == (
        before if "sources" in before else f"{before}{newline}sources:"
    )
    assert [folder.run("undo").exit_code for _ in range(2)] == [0, 0]
    assert folder.read(SETTINGS) == before


def test_removing_a_block_keeps_its_neighbours_and_comments(folder):
    folder.write(SETTINGS, "sources:\n  a:\n    # why\n    path: a\n  b: {path: b}\n")
    folder.run("sources", "remove", "a")
    assert folder.read(SETTINGS) == "sources:\n    # why\n  b: {path: b}\n"


def test_settings_that_cannot_be_spliced_are_left_alone(folder):
    folder.write("work.ics", ics())
    folder.write(SETTINGS, "{budget: 900}\n")
    result = folder.run("sources", "add", "work.ics")
    assert (result.exit_code, folder.read(SETTINGS)) == (1, "{budget: 900}\n")
    assert "by hand" in result.stderr


def test_options_are_recorded_and_used(folder):
    folder.write("note.eml", MAIL)
    folder.write("list, old.csv", "Was;Bis: wann\nFlue;12/03/2026\n")
    folder.run("sources", "add", "note.eml", "--bodies")
    columns = "--column", "title=Was", "--column", "due=Bis: wann"
    folder.run("sources", "add", "list, old.csv", *columns, "--date-order", "dmy", "--name", "2026")
    assert folder.json("sources", "read", "mail")["items"][0]["text"] == "Back."
    (task,) = folder.json("sources", "read", "2026")["items"]
    assert task["title"] == "Flue" and "2026-03-12" in json.dumps(task)


def test_an_outside_path_is_kept_outside_and_for_this_vault_only(folder, outside, tmp_path):
    before = folder.contents()
    assert "Would add" in folder.json("sources", "add", str(outside), "--dry-run")["message"]
    assert not external_sources.sources_file().parent.exists()
    assert folder.run("sources", "add", str(outside), "--name", "home").exit_code == 0
    assert json.loads(external_sources.sources_file().read_text()) == {
        "format": 1,
        "vaults": {str(folder.root): {"home": {"path": str(outside), "kind": "calendar"}}},
    }
    assert titles(fetched(folder)["home"]) == ["Outside"]
    assert external_sources.entries_for(tmp_path) == {}
    assert "already the source" in folder.run("sources", "add", str(outside)).stderr
    folder.run("sources", "remove", "home")
    assert (fetched(folder), folder.contents(), outside.exists()) == ({}, before, True)


def test_a_plain_obsidian_vault_gets_no_settings(empty):
    empty.write("work.ics", ics())
    assert empty.json("sources", "add", "work.ics")["changed"] == []
    assert titles(fetched(empty)["calendar"]) == ["Sync"]


def test_adds_at_the_same_time_all_land(folder, tmp_path):
    files = [tmp_path / f"{number}.ics" for number in range(4)]
    for file in files:
        file.write_text(ics())
    add = [sys.executable, "-m", "contextos_vault", "sources", "add", "--vault", folder.root]
    running = [subprocess.Popen([*add, file], stdout=subprocess.DEVNULL) for file in files]
    assert [process.wait() for process in running] == [0] * 4
    assert sorted(fetched(folder)) == ["calendar", "calendar-2", "calendar-3", "calendar-4"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "vau', "not valid JSON"),
        ("[]", "no format number"),
        ('{"format": 2}', "Upgrade"),
        ('{"format": 1, "vaults": {ROOT: {"a": {"path": "relative"}}}}', 'entry "a"'),
    ],
)
def test_a_damaged_list_is_reported_and_kept(folder, outside, text, cause):
    text = text.replace("ROOT", json.dumps(str(folder.root)))
    external_sources.sources_file().parent.mkdir()
    external_sources.sources_file().write_text(text)
    folder.write("work.ics", ics())
    configure(folder, "work: {path: work.ics}")
    result = folder.run("sources", "add", str(outside))
    assert result.exit_code == 2 and cause in result.stderr
    assert external_sources.sources_file().read_text() == text
    found = fetched(folder)
    assert titles(found["work"]) == ["Sync"] and cause in found["sources.json"].problem


def test_the_list_gives_state_and_age(folder):
    folder.write("new.ics", ics())
    folder.write("old.ics", ics(stamp="20260301"))
    configure(folder, "new: {path: new.ics}", "old: {path: old.ics}", "gone: {path: gone.csv}")
    rows = folder.json("sources")["sources"]
    assert [(row["kind"], row["format"], row["state"], row["age_days"]) for row in rows] == [
        ("calendar", "ics", "ok", 1),
        ("calendar", "ics", "old", 12),
        ("tracker", None, "unreadable", None),
    ]
    assert "newer than 2026-03-01. Export it again" in folder.run("sources").stdout


def test_reading_uses_the_vaults_settings_and_writes_nothing(folder):
    folder.write("work.ics", ics("Project X sync"))
    configure(folder, "work: {path: work.ics}", more="never_store: [project x]\n")
    before = folder.contents()
    found = folder.json("sources", "read", "work")
    assert (found["since"], found["until"]) == ("2026-02-27", "2026-03-27")
    (item,) = found["items"]
    assert (item["title"], item["start"]) == ("[secret] sync", "2026-03-13T09:00:00+01:00")
    assert folder.contents() == before


def test_reading_needs_no_vault(outside, monkeypatch):
    monkeypatch.chdir(outside.parent)
    window = ["--since", TODAY, "--until", TODAY, "--timezone", "Asia/Tokyo"]
    result = CliRunner().invoke(vault, ["sources", "read", outside.name, *window])
    assert result.stdout.splitlines() == [
        "1 item from 2026-03-13 to 2026-03-13 (Asia/Tokyo time), read as ics.",
        "2026-03-13 17:00  Outside",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["read", "wrok"], 'Did you mean "work"'),
        (["read", "work", "--since", "2026-03-05", "--until", "2026-03-04"], "is after"),
        (["read", "work", "--since", "soon"], "not a date"),
        (["read", "work", "--timezone", "Berlin"], "Europe/Berlin"),
        (["read", "photo.png"], "no format that can be read"),
        (["add", "photo.png"], "no format that can be read"),
        (["add", "chats.json"], "no format that can be read"),
        (["add", "."], "the vault itself"),
        (["add", "gone.ics"], "does not exist"),
        (["add", "b.ics", "--name", "Work"], "Choose another name"),
        (["add", "b.ics", "--name", "a\nb"], "Choose another"),
        (["add", "b.ics", "--bodies"], "for mail only"),
        (["add", "b.ics", "--column", "title"], "FIELD=HEADER"),
        (["remove", "home"], "no source"),
    ],
)
def test_unusable_input(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder.root)
    for name, content in {"a.ics": ics(), "b.ics": ics(), "photo.png": b"\x89PNG\0\0\1"}.items():
        folder.write(name, content)
    folder.write("chats.json", "// my chats\n[]\n")
    configure(folder, "work: {path: a.ics}")
    before = folder.contents()
    result = folder.run("sources", *arguments)
    assert result.exit_code == 2 and cause in result.stderr
    assert folder.contents() == before
