import io
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from contextos_vault.errors import InputError
from contextos_vault.sources.calendar.records import MAX_CALENDAR_BYTES
from contextos_vault.sources.export import Export, ExportFile
from contextos_vault.sources.formats import read_as, read_export
from contextos_vault.sources.items import Contact, Reading, ReadRequest, SourceKind

BERLIN = ZoneInfo("Europe/Berlin")
DAY = date(2026, 3, 4)
THAT_DAY = ReadRequest(DAY, DAY, BERLIN, DAY)
NINE = "DTSTART;TZID=Europe/Berlin:20260304T090000"
DAILY = (NINE, "DURATION:PT30M", "RRULE:FREQ=DAILY")


def event(*lines, uid="a", title="Sync"):
    summary = [f"SUMMARY:{title}"] if title else []
    return "\r\n".join(["BEGIN:VEVENT", f"UID:{uid}", *summary, *lines, "END:VEVENT"])


def ics(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *parts, "END:VCALENDAR", ""])


def vtimezone(name, winter, summer, rule="FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3"):
    return (
        f"BEGIN:VTIMEZONE\nTZID:{name}\nBEGIN:STANDARD\nDTSTART:16010101T030000\n"
        f"TZOFFSETFROM:{summer}\nTZOFFSETTO:{winter}\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10\n"
        f"END:STANDARD\nBEGIN:DAYLIGHT\nDTSTART:16010101T020000\nTZOFFSETFROM:{winter}\n"
        f"TZOFFSETTO:{summer}\nRRULE:{rule}\nX-NOTE:x\nEND:DAYLIGHT\nEND:VTIMEZONE"
    )


def read(data, since="03-04", until=None, zone=BERLIN, **options):
    since, until = (date.fromisoformat(f"2026-{day}") for day in (since, until or since))
    return read_for(data, ReadRequest(since, until, zone, DAY, **options))


def read_for(data, request):
    data = data.encode() if isinstance(data, str) else data
    export = Export(Path("a.ics"), (ExportFile("a.ics", len(data), lambda: io.BytesIO(data)),))
    return read_as(export, SourceKind.CALENDAR, Reading(request), ())


def is_all_day(item):
    return not isinstance(item.start, datetime)


def starts(*args, **options):
    calendar = read(*args, **options)
    assert calendar.skipped + calendar.notes == []
    return [
        f"{e.start:%m-%d}" if is_all_day(e) else f"{e.start:%m-%d %H:%M}" for e in calendar.items
    ]


def only(*lines, title="Sync", **options):
    calendar = read(ics(event(*lines, title=title)), **options)
    assert calendar.skipped + calendar.notes == []
    (found,) = calendar.items
    return found


def test_a_plain_event():
    found = only(NINE, "DTEND:20260304T093000Z", r"LOCATION:Hall\nB\, east", title="Q&A\\n\a<v2>")
    assert (found.id, found.title) == ("a/2026-03-04T08:00:00+00:00", "Q&A <v2>")
    assert found.start.isoformat() == "2026-03-04T09:00:00+01:00"
    assert found.end.isoformat() == "2026-03-04T10:30:00+01:00"
    assert found.details["location"] == "Hall B, east"
    assert not (is_all_day(found) or found.details["private"] or found.details["free"])


def test_an_alarm_lends_nothing_to_its_event():
    alarm = "BEGIN:VALARM\nUID:b\nSUMMARY:Ring\nATTENDEE:mailto:me@example.com\nEND:VALARM"
    calendar = read(ics(event(alarm, NINE, title="")))
    assert [(e.id[:2], e.title, e.people) for e in calendar.items] == [("a/", "(no title)", ())]
    assert not calendar.items[0].details["lists_people"]


@pytest.mark.parametrize("line", ["TRANSP:TRANSPARENT", "X-MICROSOFT-CDO-BUSYSTATUS:FREE"])
def test_free(line):
    assert only(NINE, line).details["free"]


def test_order_is_day_then_all_day_then_start_then_title():
    data = ics(
        event(NINE, uid="1", title="D"),
        event(NINE, uid="2", title="C"),
        event("DTSTART:20260303T200000Z", "DURATION:PT5H", uid="3", title="E"),
        event("DTSTART;VALUE=DATE:20260304", uid="4", title="Z"),
    )
    assert [e.title for e in read(data).items] == ["E", "Z", "C", "D"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["DTSTART:20260303T230000", "DTEND:20260304T000000"], []),
        (["DTSTART:20260304T000000"], ["03-04 00:00"]),
        (["DTSTART:20260305T000000"], []),
        (["DTSTART:20260303T233000Z"], ["03-04 00:30"]),
        (["DTSTART:20260303", "DTEND:20260304"], []),
        (["DTSTART:20260101", "DURATION:P10W"], ["01-01"]),
        (["DTSTART:20260201", "DTEND:20260310", "RRULE:FREQ=YEARLY;COUNT=1"], ["02-01"]),
    ],
)
def test_window_edges(lines, expected):
    assert starts(ics(event(*lines))) == expected


def test_the_widest_window():
    data = ics(event(NINE)).encode()
    assert len(read_for(data, ReadRequest(date.min, date.max, BERLIN, DAY)).items) == 1


@pytest.mark.parametrize(
    "lines",
    [
        ["DTSTART;VALUE=DATE:20260304"],
        ["DTSTART;VALUE=DATE:20260304", "DTEND;VALUE=DATE:20260304"],
        ["DTSTART;VALUE=DATE:20260304", "DURATION:P1D"],
        ["DTSTART;VALUE=DATE:16040304", "RRULE:FREQ=YEARLY"],
        [
            "DTSTART;TZID=Tokyo Standard Time:20260304T000000",
            "DTEND;TZID=Tokyo Standard Time:20260305T000000",
            "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE",
        ],
    ],
)
def test_all_day(lines):
    found = only(*lines)
    assert (found.start, found.end, is_all_day(found)) == (date(2026, 3, 4), date(2026, 3, 5), True)


def test_hours_of_a_duration_are_exact_when_the_clocks_change():
    assert only("DTSTART:20260329T010000", "DURATION:PT2H", since="03-29").end.hour == 4


def test_the_repeated_hour_in_autumn_keeps_its_order():
    data = ics(event("DTSTART:20261025T011500Z"), event("DTSTART:20261025T004500Z", uid="b"))
    assert starts(data, "10-25") == ["10-25 02:45", "10-25 02:15"]


def test_a_windows_zone_can_change_the_day():
    data = ics(event("DTSTART;TZID=Pacific Standard Time:20260303T180000"))
    assert starts(data, "03-04", zone=ZoneInfo("Asia/Tokyo")) == ["03-04 11:00"]
    assert starts(data, "03-03", zone=ZoneInfo("Asia/Tokyo")) == []


@pytest.mark.parametrize(
    ("defined", "used"),
    [
        ("GMT Standard Time 1", "GMT Standard Time 1"),
        (r"(UTC+00:00) Dublin\, London", '"(UTC+00:00) Dublin, London"'),
        ("(UTC+00:00) Dublin, London", "(UTC+00:00) Dublin, London"),
        ("Other", "/example.com/2005/Europe/London"),
    ],
)
def test_invented_zone_names(defined, used):
    data = ics(event(f"DTSTART;TZID={used}:20260701T120000"), vtimezone(defined, "+0000", "+0100"))
    assert starts(data, "07-01", zone=UTC) == ["07-01 11:00"]


def test_a_zone_definition_stays_in_its_own_calendar():
    name = "Customized Time Zone"
    line = f"DTSTART;TZID={name}:20260304T120000"
    east = ics(vtimezone(name, "+0900", "+0900"), event(line, uid="east"))
    west = ics(vtimezone(name, "-0500", "-0400"), event(line, uid="west"))
    assert starts(east, zone=UTC) == ["03-04 03:00"]
    assert starts(west, zone=UTC) == ["03-04 17:00"]
    assert starts(east + west, zone=UTC) == ["03-04 03:00", "03-04 17:00"]
    assert len(read(ics(event(line))).notes) == 1


@pytest.mark.parametrize("zone", ["", vtimezone("Mars", "+0000", "+0100", rule="FREQ=SECONDLY")])
def test_an_undefined_zone_is_shown_and_doubted_once(zone):
    data = ics(zone, event("DTSTART;TZID=Mars:20260304T120000", "RRULE:FREQ=DAILY;COUNT=2"))
    calendar = read(data, "03-04", "03-05")
    assert [e.start.hour for e in calendar.items] == [12, 12]
    assert calendar.notes == [
        'The event "Sync" starting 2026-03-04 may be at the wrong time or day: the file does not '
        'define its time zone "Mars", so it was read as Europe/Berlin time.',
    ]
    assert starts(data, "03-09") == []


def test_the_calendars_own_zone_governs_floating_times_and_utc_series():
    header = "X-WR-TIMEZONE:America/New_York"
    assert starts(ics(header, event("DTSTART:20260304T090000"))) == ["03-04 15:00"]
    weekly = event("DTSTART:20260304T140000Z", "RRULE:FREQ=WEEKLY")
    assert starts(ics(header, weekly), "03-11", zone=UTC) == ["03-11 13:00"]
    assert starts(ics(weekly), "03-11", zone=UTC) == ["03-11 14:00"]


def test_a_series_follows_its_own_clock():
    data = ics(event("DTSTART;TZID=America/New_York:20260304T090000", "RRULE:FREQ=WEEKLY"))
    assert starts(data, "03-04", "03-11") == ["03-04 15:00", "03-11 14:00"]
    assert starts(data, "04-01") == ["04-01 15:00"]


@pytest.mark.parametrize(
    "line",
    [
        "EXDATE:20260305T080000Z",
        "EXDATE:20260305T090000",
        "EXDATE;VALUE=DATE:20260305",
        "EXDATE;TZID=Asia/Tokyo:20260301T170000,20260305T170000,",
    ],
)
def test_excluded_dates(line):
    assert starts(ics(event(*DAILY, line)), "03-04", "03-06") == ["03-04 09:00", "03-06 09:00"]


def test_an_excluded_time_matches_by_instant_only():
    data = ics(event(NINE, "RRULE:FREQ=HOURLY;COUNT=3", "EXDATE:20260304T090000Z"))
    assert starts(data) == ["03-04 09:00", "03-04 11:00"]


@pytest.mark.parametrize(
    ("start", "until"),
    [
        (NINE, "20260305"),
        (NINE, "20260305T080000Z"),
        (NINE, "20260305T090000"),
        ("DTSTART;VALUE=DATE:20260304", "20260305"),
        ("DTSTART;VALUE=DATE:20260304", "20260304T230000Z"),
        ("DTSTART;VALUE=DATE:20260304", "20260305T235959Z"),
        ("DTSTART;VALUE=DATE:20260304", "20260306T045959Z"),
    ],
)
def test_until_of_any_type_includes_its_last_day(start, until):
    data = ics(event(start, f"RRULE:FREQ=DAILY;UNTIL={until}"))
    assert [day[:5] for day in starts(data, "03-01", "03-09")] == ["03-04", "03-05"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;", "07-31 09:00"),
        ("FREQ=WEEKLY;BYDAY=FR;UNTIL=99991231T235959Z", "07-31 09:00"),
        ("FREQ=MONTHLY;COUNT=4", "07-31 09:00"),
        ("FREQ=DAILY;COUNT=-1", "07-31 09:00"),
    ],
)
def test_rules(rule, expected):
    assert starts(ics(event("DTSTART:20260131T090000", f"RRULE:{rule}")), "07-31") == [expected]


def test_extra_dates():
    lines = NINE, "RDATE:20260501T100000Z", "RDATE;VALUE=PERIOD:20260502T100000Z/PT2H"
    events = read(ics(event(*lines)), "05-01", "05-02").items
    assert [(e.start.day, e.start.hour, e.end.hour) for e in events] == [(1, 12, 12), (2, 12, 14)]


def test_a_moved_instance_keeps_its_identity_and_title():
    moved = event("RECURRENCE-ID:20260305T080000Z", "DTSTART:20260201T150000Z", title="")
    (before,) = read(ics(event(*DAILY)), "03-05").items
    for data in (ics(event(*DAILY), moved), ics(moved)):
        assert starts(data, "03-05") == []
        assert [e.id for e in read(data, "02-01").items] == [before.id]
    assert read(ics(moved, event(*DAILY)), "02-01").items[0].title == "Sync"


def test_the_highest_sequence_wins():
    new = event("RECURRENCE-ID:20260305T080000Z", "DTSTART:20260305T160000", "SEQUENCE:10")
    old = event("RECURRENCE-ID:20260305T090000", "DTSTART:20260305T120000", "SEQUENCE:9")
    assert starts(ics(new, old, event(*DAILY)), "03-05") == ["03-05 16:00"]
    assert starts(ics(event("DTSTART:20270101T090000", "SEQUENCE:1"), event(NINE))) == []


def test_a_reused_or_missing_uid_loses_nothing():
    for uid in ("a", ""):
        data = ics(*[event(NINE, uid=uid)] * 2, event("DTSTART:20260304T100000", uid=uid))
        assert starts(data) == ["03-04 09:00", "03-04 10:00"]


def test_this_and_future():
    change = "RECURRENCE-ID;RANGE=THISANDFUTURE:20260305T080000Z", "DTSTART:20260305T110000"
    data = ics(event(*DAILY), event(*change, title="Later"))
    assert starts(data, "03-04", "03-06") == ["03-04 09:00", "03-05 11:00", "03-06 11:00"]
    (found,) = read(data, "03-20").items
    assert (found.title, found.id) == ("Later", "a/2026-03-20T08:00:00+00:00")


@pytest.mark.parametrize("midnight", [";TZID=Asia/Tokyo:20260311T000000", ":20260310T150000Z"])
def test_an_all_day_instance_named_by_a_midnight(midnight):
    series = event("DTSTART;VALUE=DATE:20260304", "RRULE:FREQ=WEEKLY")
    moved = event(f"RECURRENCE-ID{midnight}", "DTSTART;VALUE=DATE:20260312")
    assert starts(ics(series, moved), "03-04", "03-18") == ["03-04", "03-12", "03-18"]


def test_cancelled():
    gone = event("RECURRENCE-ID:20260305T080000Z", "STATUS:CANCELLED")
    assert starts(ics(event(*DAILY), gone), "03-04", "03-05") == ["03-04 09:00"]
    moved = event("RECURRENCE-ID:20260305T080000Z", "DTSTART:20260305T110000")
    assert starts(ics(event(*DAILY, "STATUS:CANCELLED"), moved), "03-04", "03-05") == []
    assert starts(ics("METHOD:CANCEL", event(NINE))) == []


def test_declining_is_per_occurrence():
    me = "ATTENDEE;PARTSTAT={}:MAILTO:Me@Example.com"
    once = event("RECURRENCE-ID:20260305T080000Z", me.format("ACCEPTED"))
    data = ics(event(*DAILY, me.format("DECLINED")), once)
    assert starts(data, "03-04", "03-06", my_emails=["ME@example.com"]) == ["03-05 09:00"]
    assert len(starts(data, "03-04", "03-06")) == 3


def test_people():
    found = only(
        NINE,
        "ORGANIZER:mailto:Mira@example.com",
        'ATTENDEE;CN="Vale, Mira":mailto:mira@example.com',
        "ATTENDEE:mailto:me@example.com",
        "ATTENDEE;CN=Oak;CUTYPE=ROOM:mailto:oak@example.com",
        "ATTENDEE;CUTYPE=resource:mailto:van@example.com",
        'ATTENDEE;CN=Al "Ace" Ng;PARTSTAT=DECLINED:mailto:al@example.com',
        "ATTENDEE:mailto:jo@example.com",
        'ATTENDEE;CN="Ravi Rao, PhD":invalid:nomail',
        "ATTENDEE;CN=Berg, Li (Sales);EMAIL=li@example.com:urn:uuid:1",
        my_emails=["me@example.com"],
    )
    assert found.people == (
        Contact("Mira Vale", "mira@example.com"),
        Contact("jo@example.com", "jo@example.com"),
        Contact("Ravi Rao, PhD", ""),
        Contact("Li Berg (Sales)", "li@example.com"),
    )


@pytest.mark.parametrize("kind", ["PRIVATE", "confidential"])
def test_private_events_and_their_moved_instances_say_nothing(kind):
    details = "LOCATION:Clinic", "ATTENDEE:mailto:doc@example.com"
    moved = event("RECURRENCE-ID:20260305T080000Z", *details)
    events = read(ics(event(*DAILY, f"CLASS:{kind}", *details), moved), "03-04", "03-05").items
    seen = [(e.title, e.details["location"], e.people, e.details["private"]) for e in events]
    assert seen == [("personal appointment", "", (), True)] * 2


@pytest.mark.parametrize(
    "data",
    [
        ics(event("DTSTART:soon", "CLASS:PRIVATE")),
        ics(event("DTSTART;TZID=Mars:20260304T090000", "CLASS:PRIVATE")),
        ics(event(*DAILY, "CLASS:PRIVATE"), event("RECURRENCE-ID:20260304T080000Z", "DTEND:x")),
        ics(event(NINE, "CLASS:PRIVATE")).partition("CLASS")[0],
    ],
)
def test_a_private_title_is_never_reported(data):
    said = read(data).skipped + read(data).notes
    assert said and "Sync" not in " ".join(said)


def test_facts_about_the_whole_file():
    stamps = "DTSTAMP:20260101T000000Z", "LAST-MODIFIED:20260201T233000Z"
    old = event("DTSTART:20200101", "ATTENDEE:mailto:jo@example.com", *stamps)
    calendar = read(ics(old, event(NINE, "DTSTAMP:never", uid="b")))
    assert calendar.newest == date(2026, 2, 2)
    assert calendar.items[0].details["lists_people"]
    assert read(ics()).newest is None


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([], "no start time"),
        (["DTSTART:20260304T256100"], "DTSTART is not a valid"),
        ([NINE, "DTEND:20260304T070000Z"], "ends before it starts"),
        ([NINE, "DURATION:long"], "DURATION"),
        ([*DAILY, "EXDATE:someday"], "EXDATE"),
        ([NINE, "RRULE:FREQ=OFTEN"], "not valid"),
        ([NINE, "RRULE:FREQ=DAILY;INTERVAL=0"], "not valid"),
        ([NINE, "RRULE:FREQ=SECONDLY"], "24 times a day"),
        (["DTSTART:19000101T000000", "RRULE:FREQ=HOURLY"], "100,000 times"),
        ([NINE, "RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"], "matches no date"),
        ([NINE, "RRULE:FREQ=DAILY;INTERVAL=7;BYDAY=TH"], "matches no date"),
    ],
)
def test_a_bad_event_is_named_and_the_rest_are_read(lines, reason):
    calendar = read(ics(event(*lines, uid="b", title="Bad"), event(NINE)))
    assert [e.title for e in calendar.items] == ["Sync"]
    (note,) = calendar.skipped
    assert '"Bad"' in note and reason in note


@pytest.mark.parametrize(
    "lines",
    [
        ["DTSTART:20190230T090000"],
        ["DTSTART:20190201T090000", "DTEND:x"],
        ["DTSTART:20190201T090000", "RRULE:FREQ=SECONDLY;COUNT=9"],
        ["DTSTART:20190201T090000", "RRULE:FREQ=OFTEN;UNTIL=20200101"],
        ["DTSTART:20300201T090000", "RRULE:FREQ=SECONDLY"],
    ],
)
def test_a_bad_event_far_away_is_not_mentioned(lines):
    assert starts(ics(event(*lines))) == []


def test_a_bad_instance_leaves_the_rest_of_its_series():
    data = ics(event(*DAILY), event("RECURRENCE-ID:20260305T080000Z", "DTSTART:x"))
    calendar = read(data, "03-04", "03-06")
    assert ([e.start.day for e in calendar.items], len(calendar.skipped)) == ([4, 6], 1)


@pytest.mark.parametrize("newline", ["\r\n", "\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings_and_line_ends(encoding, newline):
    text = ics(event(NINE, title="Café\r\n\t – €5")).replace("\r\n", newline)
    assert [e.title for e in read(text.encode(encoding)).items] == ["Café – €5"]


def test_a_fold_inside_a_character():
    data = ics(event(NINE, title="Café")).encode().replace(b"\xc3", b"\xc3\r\n ")
    assert read(data).items[0].title == "Café"


def test_joined_files():
    data = ics(event(NINE)).strip() + "\ufeff" + ics(event(NINE, uid="b")).lower()
    assert len(read(data).items) == 2


def test_a_file_cut_anywhere_keeps_what_is_whole():
    data = ics(event(NINE), event(*DAILY, uid="b", title="Café")).encode().strip()
    for size in range(data.index(b"END:VEVENT") + len("END:VEVENT"), len(data)):
        calendar = read(data[:size])
        assert len(calendar.items) == data[:size].count(b"END:VEVENT")
        assert "cut short" in calendar.skipped[0]


def test_a_missing_end_line_costs_one_event():
    calendar = read(ics(event(NINE, uid="b").removesuffix("END:VEVENT"), event(NINE)))
    assert [e.start for e in calendar.items] == [datetime(2026, 3, 4, 9, tzinfo=BERLIN)]
    assert len(calendar.skipped) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\0", "is not a calendar"),
        (b"<html>\nMira: Sign in\nInes: now</html>", "is not a calendar"),
        (b"PK\x03\x04\xff\x81", "damaged or cut short"),
    ],
)
def test_no_calendar_at_all(tmp_path, data, cause):
    (tmp_path / "a.ics").write_bytes(data)
    with pytest.raises(InputError, match=cause) as caught:
        read_export(tmp_path / "a.ics", THAT_DAY, ())
    assert caught.value.code == "source-unreadable"


def test_too_large(tmp_path):
    with (tmp_path / "a.ics").open("wb") as stream:
        stream.write(ics().encode())
        stream.truncate(MAX_CALENDAR_BYTES + 1)
    with pytest.raises(InputError, match="larger than 100 MB"):
        read_export(tmp_path / "a.ics", THAT_DAY, ())


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (
            r"DESCRIPTION:One\, two\nJoin <https://example.com>",
            "One, two\nJoin <https://example.com>",
        ),
        ('DESCRIPTION;ALTREP="cid:a":<b>Q&amp\\;A</b><br>Bring <i>tubs</i>', "Q&A\nBring tubs"),
    ],
)
def test_descriptions_are_plain_text(line, text):
    assert only(NINE, line).text == text
    assert only(NINE, line, "CLASS:PRIVATE").text == ""


def test_the_user_is_also_known_by_name():
    me, jo = 'ATTENDEE;CN="Vale, Mira":mailto:old@example.com', "ATTENDEE:mailto:jo@example.com"
    assert [who.name for who in only(NINE, me, jo, my_name="Mira Vale").people] == [
        "jo@example.com"
    ]


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_or_zip_gives_each_event_once_and_counts_a_bad_file(tmp_path, packed):
    later = event(
        "DTSTART;TZID=Europe/Berlin:20260304T110000", "SEQUENCE:2", uid="b", title="Moved"
    )
    files = {
        "a.ics": ics(event(NINE), event(NINE, uid="b", title="Moved")),
        "b.ics": ics(event(NINE, uid="from-outlook"), later),
        "c.ics": "<html>Sign in</html>",
        "index.html": "<html></html>",
    }
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.extractall(tmp_path / "all")
    reading = read_export(tmp_path / ("all.zip" if packed else "all"), THAT_DAY, ())
    assert [(e.title, e.start.hour) for e in reading.items] == [("Sync", 9), ("Moved", 11)]
    assert reading.skipped_count == 1 and reading.skipped[0].startswith("c.ics is not a calendar")
    assert reading.notes == ["Not read, being no .ics: 1 file."]


def test_an_event_that_one_file_calls_private_is_private(tmp_path):
    (tmp_path / "a.ics").write_text(ics(event(NINE, "CLASS:PRIVATE")))
    (tmp_path / "b.ics").write_text(ics(event(NINE)))
    assert [e.title for e in read_export(tmp_path, THAT_DAY, ()).items] == ["personal appointment"]
