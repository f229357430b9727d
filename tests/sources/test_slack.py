import json
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
import source_support

from contextos_vault.errors import InputError
from contextos_vault.sources import slack
from contextos_vault.sources.export import open_export
from contextos_vault.sources.items import Contact, Reading, ReadRequest

DAY = date(2026, 3, 4)
REQUEST = ReadRequest(
    DAY, DAY, ZoneInfo("Europe/Berlin"), date(2026, 3, 13), "", ("mira@example.com",)
)
USERS = [
    {"id": "U01", "profile": {"real_name": "Mira Vale", "email": "Mira@example.com"}},
    {"id": "U02", "name": "tom", "real_name": "Tom Reed", "profile": {"display_name": ""}},
    {"id": "U03", "name": "ana", "profile": {}},
    {"id": "U09", "name": "deploys", "is_bot": True},
]
LISTS = {"users.json": USERS, "channels.json": [{"id": "C01", "name": "general"}]}
FILE = "general/2026-03-04.json"


def said(text="Hi", at="2026-03-04T09:00", **fields):
    seconds = int(datetime.fromisoformat(at).replace(tzinfo=UTC).timestamp())
    message = {"type": "message", "user": "U02", "ts": f"{seconds}.000200", "text": text, **fields}
    return {key: value for key, value in message.items() if value is not None}


def read(path, **options):
    reading = source_support.read(path, "chat", replace(REQUEST, **options))
    assert reading.format == "slack"
    return reading


@pytest.fixture
def export(tmp_path):
    def written(files, lists=LISTS):
        for name, content in {**lists, **files}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            (tmp_path / name).write_bytes(data)
        return tmp_path

    return written


@pytest.fixture
def one(export):
    return lambda message: read(export({FILE: [message]})).items[0]


def test_a_message(one):
    item = one(said("<@U01> see <https://example.com|plan> &amp; reply"))
    assert (item.kind, item.title, item.id) == ("message", "#general", "general/1772614800.000200")
    assert item.text == "@Mira Vale see plan (https://example.com) & reply"
    assert (item.people, item.start.hour) == ((Contact("Tom Reed"),), 10)
    flags = {"direct": False, "mentions_me": True, "mine": False, "bot": False}
    assert item.details == {"thread": item.id, "channel": "general", **flags}


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<#C01> <#C07|vans> <#C01|>", "#general #vans #general"),
        ("<!here> <!channel|channel> <!subteam^S1|@ops>", "@here @channel @ops"),
        ("<@U03> <@U77> <@U78|sam>", "@ana @U77 @sam"),
        ("<mailto:a@example.com|a@example.com> <http://example.com|example.com>", None),
        ("&lt;@U01&gt; &amp;lt; &copy;", "<@U01> &lt; &copy;"),
        ("<b>bold</b>", "<b>bold</b>"),
        ("half \ude00", "half \ufffd"),
    ],
)
def test_markup(one, markup, text):
    item = one(said(markup))
    assert item.text == (text or "a@example.com http://example.com")
    assert not item.details["mentions_me"]


def test_the_time_decides_and_threads_join_across_files(export):
    root, late = said("Root", "2026-03-03T23:30"), said("Late", "2026-03-04T23:30")
    files = {"general/2026-03-03.json": [root], FILE: [said("Reply", thread_ts=root["ts"]), late]}
    items = read(export(files)).items
    assert [item.text for item in items] == ["Root", "Reply"]
    assert {item.details["thread"] for item in items} == {items[0].id}


def test_only_files_near_the_window_and_the_newest_are_opened(export):
    days = [f"2026-03-{day:02}" for day in range(1, 12)]
    path = export({f"general/{day}.json": [said(at=f"{day}T09:00")] for day in days})
    names, reading = [], Reading(REQUEST, "slack")
    with open_export(path) as plain:
        spies = [
            replace(m, open=lambda m=m: names.append(m.name) or m.open()) for m in plain.members
        ]
        slack.read(replace(plain, members=tuple(spies)), reading)
    assert sorted(int(name[-7:-5]) for name in names if "/" in name) == [2, 3, 4, 5, 6, 11]
    assert (len(reading.items), reading.newest) == (1, date(2026, 3, 11))


def test_an_export_older_than_the_window_still_has_an_age(export):
    reading = read(export({"general/2026-01-05.json": [said(at="2026-01-06T03:00")]}))
    assert (reading.items, reading.newest) == ([], date(2026, 1, 6))


def test_a_bot_speaks_in_attachments(one):
    cards = [{"title": "Build", "fields": [{"title": "State", "value": "red"}]}, {"fallback": "Hm"}]
    item = one(said("", user=None, bot_id="B1", username="ci", attachments=cards))
    assert (item.text, item.people) == ("Build\nState: red\nHm", (Contact("ci"),))
    assert item.details["bot"]


def test_a_bot_speaks_in_blocks(one):
    run = [{"type": "user", "user_id": "U01"}, {"type": "text", "text": " 1<2>"}]
    blocks = [
        {"type": "section", "text": {"type": "mrkdwn", "text": "Deployed"}},
        {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": run}]},
    ]
    item = one(said("", user="U09", blocks=blocks))
    assert item.text == "Deployed\n@Mira Vale 1<2>"
    assert item.details["bot"] and item.details["mentions_me"]


def test_a_person_is_not_credited_with_link_previews(one):
    item = one(said("Look", attachments=[{"text": "Buy now"}], files=[{"name": "plan.pdf"}]))
    assert item.text == "Look\n[File: plan.pdf]"


def test_a_guest_is_named_by_the_message(one):
    item = one(said(user="W5", user_profile={"display_name": "", "real_name": "Sam Oak"}))
    assert (item.people, item.details["bot"]) == ((Contact("Sam Oak"),), False)


def test_housekeeping_and_other_files_are_not_messages(export):
    notices = [said(subtype=kind) for kind in ("channel_join", "group_topic", "message_deleted")]
    reading = read(export({FILE: notices, "integration_logs.json": [said()], "canvases.json": {}}))
    assert (reading.items, reading.skipped) == ([], [])


def test_direct_messages(export):
    files = {
        "dms.json": [{"id": "D01", "members": ["U01", "U02"]}],
        "mpims.json": [{"id": "G01", "name": "mpdm-1", "members": ["U01", "U02", "U03"]}],
        "groups.json": [{"id": "G02", "name": "board"}],
        **{f"{name}/2026-03-04.json": [said(user="U01")] for name in ("D01", "mpdm-1", "board")},
    }
    items = read(export(files), my_emails=(), my_name="mira vale").items
    assert [(item.title, item.details["direct"]) for item in items] == [
        ("DM with Tom Reed", True),
        ("#board", False),
        ("DM with Tom Reed, ana", True),
    ]
    assert all(item.details["mine"] for item in items)


def test_a_name_that_two_share_is_not_taken_for_mine(export):
    users = [*USERS, {"id": "U04", "real_name": "Tom Reed"}]
    reading = read(
        export({FILE: [said()]}, {"org_users.json": users}), my_emails=(), my_name="Tom Reed"
    )
    assert reading.items[0].people == (Contact("Tom Reed"),)
    assert not reading.items[0].details["mine"]
    assert "You were not found" in reading.notes[0]


def test_zip_names_with_and_without_the_utf8_flag(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "slack.zip", "w") as archive:
        for name in ("cafXX", "a\u202fb"):
            archive.writestr(f"Export/{name}/2026-03-04.json", json.dumps([said()]))
    path.write_bytes(path.read_bytes().replace(b"cafXX", "café".encode()))
    assert [item.title for item in read(path).items] == ["#a\u202fb", "#café"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_one_day_file_however_it_was_saved(export, encoding):
    text = json.dumps([said("Café")], ensure_ascii=False, indent=2).replace("\n", "\r\n")
    reading = read(export({"general/day.txt": text.encode(encoding)}, {}) / "general/day.txt")
    assert [(item.title, item.text) for item in reading.items] == [("#general", "Café")]
    assert "No users.json" in reading.notes[0]


def test_bad_records_are_counted_and_a_cut_file_gives_what_came_before(export):
    data = json.dumps([said(ts="private"), "private", said("Kept"), said("Lost")]).encode()
    reading = read(export({FILE: data[:-9]}))
    assert [item.text for item in reading.items] == ["Kept"]
    assert reading.skipped_count == 3
    assert "nothing after record 3" in reading.skipped[2]
    assert "private" not in str(reading.skipped)


def test_an_export_with_nothing_readable_is_refused(export):
    with pytest.raises(InputError, match="cut short"):
        read(export({FILE: json.dumps([said()]).encode()[:-4]}, {}))


def test_names_do_not_make_an_export(export):
    assert (
        source_support.detect(
            export({FILE: [{"steps": 9000}], "channels.json": ["BBC"]}, {}), "chat"
        )
        is None
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"subtype": "file_comment", "comment": {"user": "U01", "comment": "fine"}},
        {"subtype": "file_comment", "file": {"user": "U02"}},
        {"subtype": "file_share", "file": {"user": "U01"}},
    ],
)
def test_an_old_notice_about_a_file_has_its_author(one, fields):
    item = one(said("<@U01|mira> commented on a file: fine", user=None, **fields))
    assert (item.people[0].name, item.text) == ("Mira Vale", "@Mira Vale commented on a file: fine")
    assert [item.details[key] for key in ("mine", "bot", "mentions_me")] == [True, False, False]
