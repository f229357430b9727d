import gzip
import json
import os
import tracemalloc
import zipfile
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from contextos_vault.errors import InputError
from contextos_vault.sources.export import open_export
from contextos_vault.sources.formats import read_export
from contextos_vault.sources.items import ReadRequest

ZONE = ZoneInfo("Europe/Berlin")
REQUEST = ReadRequest(date(2026, 3, 1), date(2026, 3, 8), ZONE, date(2026, 12, 25))
LETTER = "From: mira@example.com\nDate: Wed, 04 Mar 2026 10:00:00 +0100\nSubject: Café\n\nHello\n"
MBOX = f"From - Wed Mar  4 10:00:00 2026\n{LETTER}"
VTT = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Mira Vale>{}</v>\n"
EVENT = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Café\nDTSTART:20260304\nEND:VEVENT\nEND:VCALENDAR\n"
CHATS = json.dumps([{"name": "Café", "chat_messages": [{"sender": "human", "text": "Hi"}]}])


@pytest.fixture
def read(tmp_path):
    def read(files, what=""):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_export(tmp_path / what, REQUEST, ())

    return read


def titles(reading):
    return [item.title for item in reading.items]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", [LETTER, EVENT, CHATS, "Task,Owner\nCafé,Mira\n", "# Café\nHi\n"])
def test_every_reader_takes_the_same_encodings(read, text, encoding):
    assert titles(read({"export": text.encode(encoding)}, "export")) == ["Café"]


WITH_ACCENTS = {
    "a.ics": EVENT.replace("Café", "Café Zoë"),
    "a.json": CHATS.replace("Caf\\u00e9", "Café Zoë"),
    "a.csv": "Task,Owner\nCafé Zoë,Mira\n",
    "a.txt": "# Café Zoë\nHi\n",
}


@pytest.mark.parametrize("name", ["a.ics", "a.json", "a.csv", "a.txt"])
def test_a_file_of_mixed_encodings_is_read_with_a_warning(read, name):
    reading = read({name: WITH_ACCENTS[name].encode().replace(b"Zo", b"Z\xff")}, name)
    assert len(reading.items) == 1 and "If letters look wrong" in reading.notes[0]


@pytest.mark.parametrize("name", ["a.ics", "a.json", "a.csv", "a.txt"])
def test_every_guess_of_a_files_encoding_is_reported(read, name):
    reading = read({name: WITH_ACCENTS[name].encode("cp1252")}, name)
    assert titles(reading) == ["Café Zoë"] and "read as Windows-1252" in reading.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_the_first_accent_may_come_late(read, encoding):
    table = "Task,Notes\n" + f"Pay,{'word ' * 20_000}\n" * 6 + "Café,x\n"
    assert titles(read({"a.csv": table.encode(encoding)}, "a.csv"))[-1] == "Café"


def test_a_damaged_byte_far_into_a_file_costs_one_letter_and_is_reported(read):
    table = "Task,Notes\n" + f"Café,{'word ' * 20_000}\n" * 2 + "Zoë Café,x\n"
    reading = read({"a.csv": table.encode().replace(b"Zo", b"Z\xff")}, "a.csv")
    assert titles(reading)[-1] == "Z\ufffdë Café"
    assert reading.notes == ["a.csv has damaged letters, shown as \ufffd."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("old.mbox", MBOX.replace("\n", "\r"), "line endings of an old Mac"),
        ("takeout.tgz", gzip.compress(MBOX.encode(), mtime=0), "Unpack it"),
        ("1.emlx", f"{len(LETTER)}\n{LETTER}", "is not mail"),
        ("1.eml", "X-Gmail-Labels: Inbox\n", "has no mail headers"),
        ("mira.vcf", "BEGIN:VCARD\nFN:Mira\nEND:VCARD\n", "no format that can be read"),
        ("people.csv", "Name,Email\nMira,mira@example.com\n", "--column title=HEADER"),
        ("work.csv", "Subject,Start Time,End Time,Private\nDoctor,9:00,10:00,True\n", "as .ics"),
        ("mail.csv", "Subject,Body,From: (Address)\nHi,Hello,mira@example.com\n", "as mbox"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read({name: content}, name)


def test_one_letter_with_cr_line_endings_is_read(read):
    assert titles(read({"a.eml": LETTER.replace("\n", "\r")})) == ["Café"]


def test_a_mail_zone_given_by_name_keeps_its_offset(read):
    [item] = read({"a.eml": LETTER.replace("+0100", "CET")}).items
    assert item.start == datetime(2026, 3, 4, 10, tzinfo=ZONE)


def test_one_letter_among_transcripts_does_not_make_a_mailbox(read):
    reading = read({"a.eml": LETTER, "b.vtt": VTT.format("Yes."), "c.txt": "Tom Ek: No."})
    assert titles(reading) == ["b", "c"]
    assert reading.notes == ["Left out, as not transcripts: a.eml."]


def test_a_calendar_beside_mail_is_named(read):
    reading = read({"Mail/All.mbox": MBOX, "Calendar/work.ics": EVENT, "index.html": "<p>"})
    assert reading.format == "mbox"
    assert reading.notes == ["Left out, as not mail (mbox, Maildir, .eml): Calendar/work.ics."]


def test_files_in_the_cloud_and_closed_folders_are_counted(read, monkeypatch):
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        reading = read({"in/a.eml": LETTER, "in/.b.eml.icloud": "", "closed/c.eml": LETTER})
        with pytest.raises(PermissionError):
            read({}, "closed")
    assert titles(reading) == ["Café"]
    assert "in the cloud only or closed to you: 2 in" in reading.notes[0]


def test_a_folder_that_is_all_in_the_cloud_is_not_called_empty(read):
    with pytest.raises(InputError, match="in the cloud only"):
        read({".a.vtt.icloud": ""})


def test_the_starts_of_files_are_not_kept(tmp_path):
    for number in range(100):
        (tmp_path / str(number)).write_bytes(b"x" * 65_536)
    with open_export(tmp_path) as export:
        tracemalloc.start()
        seen = sum(len(member.head()) for member in export.members)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < seen / 10


def test_a_file_that_cannot_be_unpacked_is_skipped(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.ics", EVENT)
        archive.writestr("b.ics", EVENT)
    data = (tmp_path / "all.zip").read_bytes()
    start = data.index(b"a.ics") + len("a.ics")
    reading = read({"all.zip": data[:start] + b"\xff" * 8 + data[start + 8 :]}, "all.zip")
    assert (titles(reading), reading.skipped_count) == (["Café"], 1)


def test_a_meeting_saved_twice_is_one_item(read):
    reading = read({"Sync.vtt": VTT.format("Yes, do."), "Sync 2026-03-04.txt": "Mira Vale: Yes do"})
    assert [item.start for item in reading.items] == [date(2026, 3, 4)]
    assert reading.notes == [
        "Sync.vtt was left out: it is the same meeting as Sync 2026-03-04.txt."
    ]


def test_an_undated_copy_is_outside_the_window_with_its_meeting(read):
    assert read({"Sync.vtt": VTT.format("Yes."), "2026-01-05.txt": "Mira Vale: Yes."}).items == []


def test_the_same_words_on_two_days_are_two_meetings(read):
    files = {f"Sync 2026-03-0{day}.vtt": VTT.format("No news.") for day in (3, 4)}
    assert titles(read(files)) == ["Sync", "Sync"]


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("We talked.\n\nAcme Pricing: ten off.\n\nThen we left.", []),
        ("Acme Pricing: ten off.\nThen we left.", []),
        ("Mira Vale: One\nand\ntwo.\nTom Ek: Three\nand\nfour.", ["Mira Vale", "Tom Ek"]),
    ],
)
def test_a_label_in_prose_is_no_speaker(read, text, people):
    [item] = read({"notes.txt": text}).items
    assert [who.name for who in item.people] == people
    assert item.text.split() == text.split()


def test_a_resumed_log_does_not_repeat_the_earlier_one(read):
    def line(log, number, text):
        fields = {"type": "user", "sessionId": log, "uuid": f"u{number}"}
        fields |= {"timestamp": f"2026-03-04T09:0{number}:00Z", "message": {"content": text}}
        return json.dumps(fields) + "\n"

    resumed = line("a", 1, "Plan") + line("a", 2, "Plan")
    reading = read({"a.jsonl": resumed, "b.jsonl": line("b", 1, "Plan")})
    assert [(item.id, item.text) for item in reading.items] == [
        ("b", "Me: Plan"),
        ("a", "Me: Plan"),
    ]


def test_a_total_row_is_no_task(read):
    table = "Task,Owner,Hours\nTotal rewrite,Tom,2\nSum,Mira,3\nTotal,,5.0 h\n"
    reading = read({"tasks.csv": table})
    assert titles(reading) == ["Total rewrite", "Sum"]
    assert reading.notes == ["tasks.csv, line 4 was left out as a total."]


def test_rows_before_a_repeated_header_are_kept(read):
    header = "ID,Team,Title,Status,Priority\n"
    table = f"{header}E-1,Eng,First,Todo,Low\n{header}E-2,Eng,Second,Todo\n"
    assert titles(read({"linear.csv": table})) == ["First", "Second"]


@pytest.mark.parametrize("step", [1, -1])
def test_joined_exports_are_each_read_by_their_own_header(read, step):
    parts = [
        "Summary,Issue key,Labels,Labels,Status\nFirst,OPS-1,web,auth,Open\n",
        "Summary,Issue key,Labels,Status,Priority\nSecond,OPS-2,web,Done,Low\n",
    ]
    items = read({"jira.csv": "".join(parts[::step])}).items
    found = {item.title: (item.details["labels"], item.details["status"]) for item in items}
    assert found == {"First": (["web", "auth"], "Open"), "Second": (["web"], "Done")}


def test_another_table_above_the_tasks_is_named(read):
    reading = read({"tasks.csv": "Room,Floor,Size\nHall,1,20\n\nTask,Owner,Status\nPaint,Mira,\n"})
    assert titles(reading) == ["Paint"]
    assert reading.notes == ["tasks.csv: the rows above the header on line 4 were not read."]


def test_a_date_with_no_year_is_near_the_days_asked_for(read):
    [item] = read({"tasks.csv": "Task,Due\nPay,Mar 4\n"}).items
    assert item.start == date(2026, 3, 4)
