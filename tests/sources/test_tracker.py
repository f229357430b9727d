import csv
import io
import zipfile
from datetime import date
from zoneinfo import ZoneInfo

import pytest
import source_support
from hypothesis import given
from hypothesis import strategies as st

from contextos_vault.errors import InputError
from contextos_vault.sources.items import Contact, ReadRequest
from contextos_vault.sources.tracker import reader as tracker

JIRA = """\
Summary,Issue key,Status,Status Category,Assignee,Created,Updated,Resolved,Due Date,Labels,Labels,\
Description,Comment,Project name,Priority,Parent key
Fix café login,OPS-7,In Review,In Progress,Mira Vale,02/Mar/26 9:05 AM,03/Mar/26 11:30 PM,,\
04/Mar/26 12:00 AM,web,auth,"Two lines,
and ""quotes"".",03/Mar/26 4:00 PM;jonas;Tried it; no luck,Operations,High,OPS-1
Ship it,OPS-8,Live,Done,,13/Feb/26 9:05 AM,05/Mar/26 9:00 AM,05/Mar/26 9:00 AM,,,,,,Operations,,
"""
LINEAR_HEADER = (
    "ID,Team,Title,Status,Priority,Assignee,Labels,Created,Updated,Completed,Canceled,Archived,"
    "Due Date,Parent issue\n"
)
ASANA = """\
Task ID,Created At,Completed At,Last Modified,Name,Section/Column,Assignee,Assignee Email,\
Start Date,Due Date,Tags,Notes,Projects,Parent task,Status
1209876543210987,2026-03-02,,2026-03-03,Book venue,Done,M. Vale,Mira@example.com,,2026-03-06,\
"event,q1",Near the station,Offsite,Plan offsite,Closed
0012,2026-03-02,2026-03-04,2026-03-04,Pick a date,To do,,,,,,,Offsite,,
"""
TODOIST = """\
TYPE,CONTENT,DESCRIPTION,IS_COLLAPSED,PRIORITY,INDENT,AUTHOR,RESPONSIBLE,DATE,DATE_LANG,DEADLINE
meta,view_style=list,,,,,,,,,
,,,,,,,,,,
section,This week,,,,,,,,,
task,Mail jonas@example.com @work @quick,About rent,,1,1,Mira (11),,Mar 4,en,
note,Sent; no answer,,,,,Mira (11),,2026-03-03T09:00:00Z,,
task,Find the lease,,,4,2,Mira (11),Jonas Berg (12),every friday,en,2026-03-06
task,Water plants,,,4,1,Mira (11),,jeden Montag,de,
"""
WEST = ZoneInfo("America/Los_Angeles")


def read_path(path, **options):
    window = {"since": date(2026, 3, 1), "until": date(2026, 3, 31), "today": date(2026, 3, 9)}
    me = {"zone": WEST, "my_name": "Mira Vale", "my_emails": ("mira@example.com",)}
    return source_support.read(path, "tracker", ReadRequest(**window | me | options))


@pytest.fixture
def read(tmp_path):
    def read(content, name="tasks.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(tmp_path / name, **options)

    return read


def titles(reading):
    return [item.title for item in reading.items]


def detail(reading, name):
    return [item.details[name] for item in reading.items]


def resaved(text, cell=str, **dialect):
    out = io.StringIO()
    rows = csv.reader(io.StringIO(text))
    csv.writer(out, **dialect).writerows([map(cell, row) for row in rows])
    return out.getvalue()


def test_jira(read):
    reading = read(JIRA, "export")
    login, ship = reading.items
    assert (reading.format, reading.newest, reading.notes) == ("jira", date(2026, 3, 5), [])
    assert (login.kind, login.id, login.start) == ("task", "OPS-7", date(2026, 3, 4))
    assert (login.people, login.text) == ((Contact("Mira Vale"),), 'Two lines,\nand "quotes".')
    assert login.details == {
        "key": "OPS-7",
        "status": "In Review",
        "done": False,
        "due": "2026-03-04",
        "due_text": "",
        "completed": None,
        "updated": "2026-03-03",
        "labels": ["web", "auth"],
        "priority": "High",
        "project": "Operations",
        "parent": "OPS-1",
        "mine": True,
        "comments": [{"date": "2026-03-03", "author": "jonas", "text": "Tried it; no luck"}],
    }
    assert (ship.start, ship.details["done"]) == (date(2026, 3, 5), True)
    assert not ship.details["mine"]


def test_repeated_columns_are_all_kept(read):
    reading = read("Issue key,Labels,Labels,Labels\nOPS-7,web,auth,")
    assert (titles(reading), detail(reading, "labels")) == (["OPS-7"], [["web", "auth"]])


def test_a_resolution_closes_a_custom_status(read):
    rows = "Summary,Issue key,Status,Resolution\nA,OPS-1,Parked,Won't Do\nB,OPS-2,Parked,Unresolved"
    assert detail(read(rows + "\nC,OPS-3,Parked,Incomplete"), "done") == [True, False, True]


def test_linear(read):
    reading = read(
        LINEAR_HEADER + 'ENG-1,Eng,\'=SUM breaks,Todo,No priority,mira@example.com,"a, b",'
        "2026-03-02T15:03:28.558Z,Wed Mar 04 2026 02:05:44 GMT+0000 (GMT+00:00),,,,"
        "2026-03-06T00:00:00.000Z,ENG-9\n" + LINEAR_HEADER + "ENG-2,Eng,Short row,Todo\n"
        "ENG-3,Eng,Dropped,Parked,Urgent,,,,,,2026-03-04T15:03:28.558Z,,,\n"
    )
    assert (reading.format, titles(reading)) == ("linear", ["=SUM breaks", "Short row", "Dropped"])
    assert detail(reading, "done") == [False, False, True]
    assert detail(reading, "priority") == ["", "", "Urgent"]
    first = reading.items[0].details
    assert (first["due"], first["updated"]) == ("2026-03-06", "2026-03-03")
    assert (first["labels"], first["parent"], first["mine"]) == (["a", "b"], "ENG-9", True)
    assert reading.skipped == [] and "short rows" in reading.notes[0]


def test_asana(read):
    reading = read(ASANA)
    assert (reading.format, detail(reading, "key")) == ("asana", ["1209876543210987", "0012"])
    assert (detail(reading, "done"), detail(reading, "mine")) == ([False, True], [True, False])
    assert reading.items[0].people == (Contact("M. Vale", "mira@example.com"),)
    assert detail(reading, "parent") == ["Plan offsite", ""]


def test_ids_that_a_spreadsheet_rounded_are_not_passed_on(read):
    reading = read(ASANA.replace("1209876543210987", "1.20988E+15"))
    assert detail(reading, "key") == ["", "0012"] and "rounded" in reading.notes[0]


def test_todoist(read):
    reading = read(TODOIST, "Flat [2203306141].csv")
    assert titles(reading) == ["Mail jonas@example.com", "Find the lease", "Water plants"]
    assert detail(reading, "due") == ["2026-03-04", "2026-03-06", None]
    assert detail(reading, "due_text") == ["", "every friday", "jeden Montag"]
    assert detail(reading, "parent") == ["", "Mail jonas@example.com", ""]
    assert detail(reading, "mine") == [True, False, True]
    assert detail(reading, "priority") == ["p1", "", ""]
    first = reading.items[0].details
    assert (first["labels"], first["project"]) == (["work", "quick"], "Flat")
    assert first["comments"] == [
        {"date": "2026-03-03", "author": "Mira", "text": "Sent; no answer"}
    ]
    assert (reading.format, reading.newest, reading.skipped) == ("todoist", None, [])


def test_trello(read):
    reading = read(
        "Card ID,Card Name,Members,Due Date,List Name,Board Name,Archived,Due Complete\n"
        'a1,Open,"jonas, miravale",2026-03-04T18:00:00.000Z,Doing,Shop,false,false\n'
        "a2,Ticked,,,Doing,Shop,false,true\na3,Archived,,,Doing,Shop,true,false\n"
        "a4,Moved,,,4. Done 🎉 (March),Shop,false,false\na5,Excel,,,Doing,Shop,FALSCH,WAHR\n"
        "a6,Not yet,,,Not done,Shop,FALSCH,\n"
    )
    assert (reading.format, reading.notes) == ("trello", [])
    assert detail(reading, "done") == [False, True, True, True, True, False]
    first = reading.items[0]
    assert (first.id, first.start, first.details["project"]) == ("a1", date(2026, 3, 4), "Shop")
    assert first.people == (Contact("jonas"), Contact("miravale")) and first.details["mine"]


@pytest.mark.parametrize(
    ("header", "finished", "unfinished", "day"),
    [
        (
            "Résumé,Clé de ticket,État,Date d’échéance",
            "Terminé(e)",
            "À faire",
            "04/mars/26 9:05 AM",
        ),
        ("Resumen,Clave de incidencia,Estado,Creada", "Listo", "En curso", "4/mar/26 9:05 p. m."),
        ("Zusammenfassung,Vorgangsschlüssel,Status,Erstellt", "Fertig", "Offen", "04/Mrz/26 21:05"),
        ("Тема,Ключ задачи,Статус,Создано", "Готово", "В работе", "04/мар./26 9:05 PM"),
        ("要約,課題キー,ステータス,作成日", "完了", "進行中", "04/3月/26 9:05 午後"),
    ],
)
def test_jira_in_other_languages(read, header, finished, unfinished, day):
    reading = read(f"{header}\nA,OPS-1,{finished},{day}\nB,OPS-2,{unfinished},{day}\n")
    assert (reading.format, titles(reading), reading.notes) == ("jira", ["A", "B"], [])
    assert detail(reading, "done") == [True, False]
    assert {item.start for item in reading.items} == {date(2026, 3, 4)}


def test_a_month_that_two_languages_share_is_settled_by_the_file(read):
    def due(rows):
        return detail(read(rows, until=date(2026, 12, 31)), "due")[0]

    assert due("Task,Due\nA,4 lip 2026\nB,4 paź 2026\n") == "2026-07-04"
    assert due("Task,Due\nA,4 lip 2026\nB,4 ožu 2026\n") == "2026-06-04"
    assert due("Zadanie,Termin\nA,4 lip 2026\n") == "2026-07-04"
    assert due("Task,Due\nA,4 lip 2026\n") is None


def test_a_french_first_day_and_time_are_read(read):
    assert detail(read("Tâche,Échéance\nA,1er mars 2026 9h05\n"), "due") == ["2026-03-01"]


def test_a_list_of_finished_tasks_may_name_a_period_or_have_two_names(read):
    finished = ["Done this week ✅", "Done Sprint 12", "Shipped in March", "Done / Closed"]
    others = ["This week", "Almost done", "Closed beta", "Doing / Done", "Complete today"]
    rows = "".join(f"T{n},{status}\n" for n, status in enumerate([*finished, *others]))
    assert detail(read(f"Task,Status\n{rows}"), "done") == [True] * 4 + [False] * 5


def test_a_foreign_word_does_not_hide_an_ambiguous_date(read):
    with pytest.raises(InputError, match="--date-order"):
        read("Task,Due\nA,mié. 04/03/2026 9:05 p. m.\n")


def test_an_unknown_status_is_named_until_the_finished_ones_are_given(read):
    rows = "Task,Status\nA,Invoiced\nB,With legal\nC,Invoiced\nD,Open\n"
    (note,) = read(rows).notes
    assert "3 tasks" in note and '"Invoiced", "With legal". ' in note and "--done-status" in note
    reading = read(rows, done_statuses=("invoiced",))
    assert (detail(reading, "done"), reading.notes) == ([True, False, True, False], [])


def test_columns_that_may_hold_the_status_or_due_date_are_named(read):
    status, due = read("Task,Tila,Määräpäivä\nA,Valmis,4.3.2026\n").notes
    assert 'is "Tila", add `--column status=HEADER`' in status
    assert 'is "Määräpäivä", add `--column due=HEADER`' in due


def test_a_zip_of_projects_with_one_bad_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        for name, text in {"A.csv": TODOIST, "B.csv": TODOIST, "C.csv": "", "x.txt": "Hi"}.items():
            archive.writestr(name, text)
    reading = read_path(tmp_path / "backup.zip")
    assert detail(reading, "project") == ["A"] * 3 + ["B"] * 3
    assert len({item.id for item in reading.items}) == 6
    assert reading.skipped_count == 1 and reading.skipped[0].startswith("C.csv")
    assert "Left out, as not tables: x.txt." in reading.notes


def test_an_older_export_does_not_reopen_a_task(tmp_path):
    header = "Summary,Issue key,Status,Updated,Due date\n"
    (tmp_path / "a.csv").write_text(header + "Pay,OPS-1,Done,20/Feb/26,10/Feb/26\n")
    (tmp_path / "b.csv").write_text(header + "Pay,OPS-1,To Do,01/Feb/26,10/Feb/26\n")
    assert read_path(tmp_path, overdue=True).items == []


def test_the_window(read):
    rows = (
        "Task,Due,Updated,Status\nDue,2026-03-31,,\nTouched,2026-05-01,2026-03-01,\nUndated,,,\n"
        "Late,2026-02-28,,\nLate but done,2026-02-28,,Done\nLater,2026-04-01,2026-02-01,\n"
    )
    assert titles(read(rows)) == ["Due", "Touched", "Undated"]
    assert titles(read(rows, overdue=True)) == ["Due", "Touched", "Undated", "Late"]


@pytest.mark.parametrize(
    "content",
    [
        resaved(JIRA, delimiter=";"),
        resaved(JIRA, delimiter="\t").encode("utf-16"),
        resaved(JIRA, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
        resaved(JIRA, cell=lambda text: f" {text} "),
        "sep=;\n" + resaved(JIRA, delimiter=";"),
        "Open work, by team\nProject,Operations\n\n" + JIRA + ",,,\n\n",
        JIRA.replace("\n", "\r"),
        f"```csv\n{JIRA}```\n",
        JIRA.replace("Issue key", "ISSUE_KEY"),
        JIRA.encode("cp1252"),
        JIRA.encode("utf-16-be"),
    ],
    ids=range(11),
)
def test_saved_again(read, content):
    reading = read(content)
    assert (reading.items, reading.skipped) == (read(JIRA).items, [])


def test_a_guessed_encoding_is_admitted(read):
    assert "read as Windows-1252" in read(JIRA.encode("cp1252")).notes[0]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-04", "2026/3/4", "20260304", "04.03.26", "4.3.2026 00:00", "04-Mar-26"),
        *("4 March 2026", "March 4, 2026", "Wednesday, March 4, 2026", "Mar 4, 26", "4-Mar"),
        *("46085", "46085,75", "1772582400", "1772582400000", "2026-03-04 23:30", "4 Mar 10 am"),
        *("2026-03-04T00:00:00Z", "2026-03-04T00:00:00+09:00", "2026-03-05T03:00:00Z"),
        *("Mittwoch, 4. März 2026 um 9:00 Uhr", "4 de marzo de 2026", "4 marca 2026", "4-mrt-26"),
        "04/de març/26",
        *("2026年3月4日", "2026년 3월 4일 오후 9:05", "04/三月/26 9:05 下午", "4 марта 2026 г."),
        "Wed Mar 04 2026 00:00:00 GMT+0000 (Coordinated Universal Time)",
    ],
)
def test_spellings_of_a_due_date(read, cell):
    assert detail(read(f'Task,Due\nPay,"{cell}"\n'), "due") == ["2026-03-04"]


@pytest.mark.parametrize("cell", ["soon", "2026-02-30", "2026-03-04 or later", "26-03-04", "####"])
def test_an_unreadable_date_is_kept_and_named(read, cell):
    reading = read(f"Task,Due\nPay,{cell}\n")
    assert (detail(reading, "due"), detail(reading, "due_text")) == ([None], [cell])
    assert reading.notes == [f'tasks.csv, line 2: the due date "{cell}" could not be read.']


def test_one_date_anywhere_settles_the_order_of_the_file(read):
    rows = "Task,Due,Created\nPay,03/04/26,\nOld,,01/25/25\n"
    assert detail(read(rows, date_order="dmy"), "due") == ["2026-03-04"]


def test_an_order_that_cannot_be_told_is_asked_for(read):
    rows = "Task,Due\nSame,03/03/2026\nPay,04/03/2026\n"
    with pytest.raises(InputError, match=r'"04/03/2026" on line 3 .*--date-order dmy.*date_order'):
        read(rows)
    assert detail(read(rows, date_order="dmy"), "due") == ["2026-03-03", "2026-03-04"]


def test_mixed_orders_are_never_settled_row_by_row(read):
    rows = "Task,Due\nA,13/03/2026\nB,03/14/2026\n"
    with pytest.raises(InputError, match=r"line 2 has the day first.*line 3 has the month first"):
        read(rows)
    assert detail(read(rows, date_order="dmy"), "due_text") == ["", "03/14/2026"]


def test_other_tables_need_a_mapping(read):
    rows = "Liste;;\nWas;Wer;Bis\nZahlen;Vale, Mira;04.03.2026\n"
    with pytest.raises(InputError, match=r'"Was", "Wer", "Bis".*--column title=HEADER'):
        read(rows)
    reading = read(rows, columns={"title": "was", "assignee": "Wer", "due": "Bis"})
    assert (reading.format, titles(reading)) == ("csv", ["Zahlen"])
    assert (detail(reading, "due"), detail(reading, "mine")) == (["2026-03-04"], [True])


def test_a_mapping_overrides_a_known_format(read):
    assert detail(read(ASANA, columns={"status": "Status"}), "status") == ["Closed", ""]


def test_a_wrong_mapping(read):
    with pytest.raises(InputError, match='Did you mean "title"'):
        read(JIRA, columns={"titel": "Summary"})
    with pytest.raises(InputError, match=r'no column "Target".*"Summary"'):
        read(JIRA, columns={"due": "Target"})


def test_a_column_of_ticks(read):
    reading = read("Task,Done\nA,TRUE\nB,FALSE\nC,N/A\n")
    assert (detail(reading, "done"), reading.notes) == ([True, False, False], [])


def test_bad_rows_cost_only_themselves(read):
    reading = read('Task,Status\nA,"two\nlines"\n,x\nB,x,y\nC,x\n"End,x\n')
    assert titles(reading) == ["A", "C"]
    assert reading.skipped == [
        "tasks.csv, line 4: the task has no title.",
        "tasks.csv, line 5: it has 3 cells, but the header has 2.",
        "tasks.csv, line 7: a quotation mark is never closed.",
    ]


def test_the_lines_that_an_open_quotation_swallows_are_named(read):
    reading = read('Task,Status\n"Open,x\nA,"b"\nC,x\n"End,x\nD,x\n')
    assert titles(reading) == ["C"]
    assert reading.skipped == [
        "tasks.csv, line 2: a quotation mark is never closed, so nothing was read up to line 3.",
        "tasks.csv, line 5: a quotation mark is never closed, so nothing was read up to line 6.",
    ]


def test_a_huge_cell_is_read_whole(read):
    text = "word\n" * 50_000 + "end"
    assert read(f'Task,Notes\nPay,"{text}"\n').items[0].text == text


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="line 2 has over 10,000,000 characters"):
        read('Task,Notes\nPay,"' + f"{'x' * 100_000}\n" * 101)
    monkeypatch.setattr(tracker, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        read(JIRA)


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("tasks.xlsx", ["[Content_Types].xml", "xl/workbook.xml"]),
        ("tasks.csv", ["[Content_Types].xml", "xl/workbook.xml"]),
        ("tasks.ods", ["mimetype", "content.xml"]),
    ],
)
def test_a_workbook_gets_advice(tmp_path, name, parts):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        for part in parts:
            archive.writestr(part, "<x/>")
    with pytest.raises(InputError, match="save as CSV"):
        read_path(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "Mira: Hello, all, again\nJonas: Hi, Mira, hello\n",
        "1\n00:00:04,963 --> 00:00:08,571\nWell, yes, no\n",
        "Sync\nMira Vale, Jonas Berg, Zoë Hart\nWe met, talked, and left.\n",
        '[{"title":"a","due":"b","id":"c"},\n{"title":"a","due":"b","id":"c"}]',
        "Sync\n\n| Task | Owner | Due |\n|---|---|---|\n| Pay | Mira | Friday |\n",
        "",
    ],
)
def test_other_text_is_not_claimed(tmp_path, text):
    (tmp_path / "meeting.txt").write_text(text, encoding="utf-8")
    assert source_support.detect(tmp_path / "meeting.txt", "tracker") is None


def test_an_attendance_list_does_not_claim_its_folder(tmp_path):
    (tmp_path / "attendance.csv").write_text("Name,Joined,Left\nMira Vale,9:00,9:30\n")
    (tmp_path / "sync.vtt").write_text("WEBVTT\n")
    assert source_support.detect(tmp_path, "tracker") is None


@given(st.lists(st.text('ab ,;"\n', max_size=8), max_size=6), st.sampled_from(",;\t"))
def test_any_description_survives(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.mktemp("table") / "tasks.csv"
    with path.open("w", newline="") as file:
        rows = [["Task", "Notes"], *(["Pay", text] for text in texts)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert [item.text for item in read_path(path).items] == [text.strip() for text in texts]
