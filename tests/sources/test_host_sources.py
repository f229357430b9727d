"""The calendar address and the folder of mixed exports that a host's settings give."""

import shutil
import zipfile
from datetime import date

import docx
import pytest
from support import REPOSITORY

from contextos_vault.sources.configured import all_sources, read_sources
from contextos_vault.sources.formats import build_request, read_export
from contextos_vault.sources.items import SourceKind
from contextos_vault.vault.secrets import masked_log
from contextos_vault.vault.snapshot import Snapshot

EXPORTS = REPOSITORY / "examples/northwind/Exports"
DAYS = date(2026, 3, 1), date(2026, 3, 31)


def results(folder):
    return read_sources(Snapshot.load(folder.root), list(SourceKind), *DAYS)


def pack(folder):
    shutil.make_archive(folder / "takeout", "zip", EXPORTS)


def copy(folder):
    shutil.copytree(EXPORTS, folder, dirs_exist_ok=True)


def flatten(folder):
    for export in EXPORTS.iterdir():
        if export.is_dir():
            shutil.copytree(export, folder, dirs_exist_ok=True)
        else:
            shutil.copy(export, folder)


@pytest.fixture
def exports(tmp_path, monkeypatch):
    folder = tmp_path / "Mes données"
    folder.mkdir()
    monkeypatch.setenv("CONTEXTOS_EXPORTS_DIR", str(folder))
    return folder


@pytest.mark.parametrize("fills", [[copy], [pack], [flatten], [copy, pack]])
def test_a_mixed_folder_gives_what_its_exports_give_one_by_one(empty, exports, fills):
    for fill in fills:
        fill(exports)
    snapshot = Snapshot.load(empty.root)
    request = build_request(snapshot.settings, snapshot.today, *DAYS)
    alone = [read_export(export, request, ()) for export in EXPORTS.iterdir()]
    found = results(empty)
    assert {result.kind for result in found} == set(SourceKind)
    assert sorted(item.title for result in found for item in result.reading.items) == sorted(
        item.title for reading in alone for item in reading.items
    )


def test_other_files_are_named_and_not_taken_for_transcripts(empty, exports):
    (exports / "call.txt").write_text("Ines: We ship on Monday.\nTom: That suits me well.\n")
    (exports / "shopping.txt").write_text("milk\neggs\n")
    (exports / "photo.jpg").write_bytes(b"\xff\xd8\xff\xe0" + bytes(50))
    letter = docx.Document()
    letter.add_paragraph("Dear landlord, the roof leaks again.")
    letter.save(exports / "letter.docx")
    with zipfile.ZipFile(exports / "cut.zip", "w") as archive:
        archive.writestr("a.ics", "BEGIN:VCALENDAR")
    (exports / "cut.zip").write_bytes((exports / "cut.zip").read_bytes()[:40])
    transcripts, damaged, other = results(empty)
    assert "cut.zip" in damaged.problem
    assert [item.title for item in transcripts.reading.items] == ["call"]
    for name in ("shopping.txt", "photo.jpg", "letter.docx"):
        assert name in other.problem
    (exports / "shopping.txt").write_text("Ines: Buy some milk.\nTom: I will do that.\n")
    assert len(results(empty)[0].reading.items) == 2


def test_files_that_are_no_exports_are_named_once_and_are_no_fault(folder, exports):
    (exports / "bank.csv").write_text("Date,Description,Amount\n2026-03-02,Rent,-900\n")
    (exports / "desktop.ini").write_text("[.ShellClassInfo]\n")
    first, second = (folder.run("briefing", today=f"2026-03-{day}").output for day in (12, 13))
    assert "no known format: bank.csv." in first and "bank.csv" not in second
    assert [source["state"] for source in folder.json("sources", "list")["sources"]] == ["unused"]


def test_a_file_that_is_added_with_its_own_options_is_read_only_that_way(folder, exports):
    (exports / "mine.csv").write_text("Title,Status,Due\nRing Bo,Open,04/03/2026\n")
    (exports / "odd.csv").write_text("Thing,Due\nPay rent,2026-03-05\n")
    folder.run("sources", "add", str(exports / "mine.csv"), "--date-order", "dmy")
    folder.run("sources", "add", str(exports / "odd.csv"), "--column", "title=Thing")
    titles = [[item.title for item in result.reading.items] for result in results(folder)]
    assert sorted(titles) == [["Pay rent"], ["Ring Bo"]]


def test_bad_settings_are_explained_and_the_address_is_never_shown(empty, monkeypatch):
    address = "calendar.example.com/private-0a1b2c/basic.ics"
    monkeypatch.setenv("CONTEXTOS_CALENDAR_URL", address)
    for folder, cause in [("gone", "no folder"), (".", "holds the vault")]:
        monkeypatch.setenv("CONTEXTOS_EXPORTS_DIR", str(empty.root.parent / folder))
        calendar, exports = results(empty)
        assert "no whole https" in calendar.problem and cause in exports.problem
    assert "0a1b2c" not in empty.run("sources").output + masked_log(f"got {address}", ())
    assert "Clear it there" in empty.run("sources", "remove", "calendar-address").output


@pytest.mark.parametrize("unset", ["", " ", "${user_config.exports}"])
def test_a_cleared_setting_gives_no_source(empty, monkeypatch, unset):
    monkeypatch.setenv("CONTEXTOS_CALENDAR_URL", unset)
    monkeypatch.setenv("CONTEXTOS_EXPORTS_DIR", unset)
    assert all_sources(Snapshot.load(empty.root)) == ([], [])
