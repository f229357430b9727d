import base64
import zipfile
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
import source_support
from hypothesis import given
from hypothesis import strategies as st

from contextos_vault.errors import InputError
from contextos_vault.sources.html_text import html_to_text
from contextos_vault.sources.items import Contact, ReadRequest

ZONE = ZoneInfo("Europe/Berlin")
SEPARATOR = "From 1790000000000000001@xxx Wed Mar 04 09:00:00 +0000 2026\n"
MIRA = Contact("Mira Vale", "mira@example.com")


def letter(subject="Budget", body="Hello", **headers):
    fields = {
        "From": '"Vale, Mira" <mira@example.com>',
        "Date": "Wed, 04 Mar 2026 09:00:00 +0000",
        "Subject": subject,
        **{name.replace("_", "-"): value for name, value in headers.items()},
    }
    return "".join(f"{k}: {v}\n" for k, v in fields.items() if v is not None) + f"\n{body}\n"


def mbox(*letters):
    return "".join(f"{SEPARATOR}{text}\n" for text in letters)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, **options):
    request = ReadRequest(date(2026, 3, 2), date(2026, 3, 6), ZONE, date(2026, 3, 13), **options)
    return source_support.read(path, "mail", request)


def titles(reading):
    return sorted(item.title for item in reading.items)


@pytest.fixture
def box(tmp_path):
    return lambda *letters, **options: read(write(tmp_path / "mail", mbox(*letters)), **options)


@pytest.fixture
def text_of(box):
    return lambda body, **headers: box(letter(body=body, **headers), bodies=True).items[0].text


def test_a_takeout_message(box):
    reading = box(
        letter(
            "=?UTF-8?Q?Caf=C3=A9_budget?=",
            To="Tom Reed <Tom@Example.com>, ana@example.com",
            Message_ID="<m1@example.com>",
            X_GM_THRID="179",
            X_Gmail_Labels="Inbox,Important",
        )
    )
    (item,) = reading.items
    assert (reading.format, item.kind, item.title, item.text) == ("mbox", "mail", "Café budget", "")
    assert (item.id, item.start.isoformat()) == ("m1@example.com", "2026-03-04T10:00:00+01:00")
    ana = Contact("ana@example.com", "ana@example.com")
    assert item.people == (MIRA, Contact("Tom Reed", "tom@example.com"), ana)
    labels = ["Inbox", "Important"]
    assert item.details == {"thread": "179", "labels": labels, "bulk": False, "mine": False}
    assert (reading.skipped, reading.notes) == ([], [])


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("=?UTF-8?Q?Inbox,Caf=C3=A9?=", ["Inbox", "Café"]),
        ('Inbox,"Vans, late",Category\n Updates', ["Inbox", "Vans, late", "Category Updates"]),
    ],
)
def test_labels_are_decoded_and_then_split(box, header, labels):
    assert box(letter(X_Gmail_Labels=header)).items[0].details["labels"] == labels


def test_spam_trash_and_drafts_are_left_out_and_counted(box):
    labels = ["Spam", "Trash,Opened", "Papierkorb", "=?UTF-8?Q?Entw=C3=BCrfe?=", "Spam research"]
    letters = [letter(f"n{n}", X_Gmail_Labels=label) for n, label in enumerate(labels)]
    reading = box(*letters, letter("x", X_Mozilla_Status="0009"), letter("y", X_Unsent="1"))
    assert titles(reading) == ["n4"]
    assert reading.notes == ["Mail left out: 1 spam, 3 in the trash, 2 in drafts."]


def test_copies_count_once_and_one_outside_the_trash_is_kept(box):
    copies = [letter(Message_ID="<a@x>", X_Gmail_Labels=x) for x in ("Trash", "Vans", "Sent")]
    reading = box(*copies)
    assert [(i.details["labels"], i.details["mine"]) for i in reading.items] == [
        (["Vans", "Sent"], True)
    ]
    assert reading.notes == []


def test_mail_with_an_empty_id_is_told_apart_by_its_headers(box):
    first = box(letter("One", Message_ID="<>"), letter("Two", Message_ID="<>"))
    assert titles(first) == ["One", "Two"]
    assert box(letter("One", X_Gmail_Labels="Opened")).items[0].id == first.items[0].id


def test_mine_is_by_the_sender(box):
    letters = letter(), letter(From="tom@example.com", To="mira@example.com")
    reading = box(*letters, my_emails=("Mira@example.com",))
    assert [item.details["mine"] for item in reading.items] == [True, False]


def test_threads(box):
    reading = box(
        letter(Message_ID="<a@x>"),
        letter(Message_ID="<b@x>", In_Reply_To="<a@x>"),
        letter(Message_ID="<c@x>", In_Reply_To="<b@x>"),
        letter(Message_ID="<d@x>", References="<z@x>\n <y@x>", In_Reply_To="<y@x>"),
    )
    assert [item.details["thread"] for item in reading.items] == ["a@x", "a@x", "a@x", "z@x"]


@pytest.mark.parametrize(
    ("headers", "bulk"),
    [
        ({"List_Id": "<vans.example.com>"}, True),
        ({"List_Unsubscribe": "<mailto:no@example.com>"}, True),
        ({"Auto_Submitted": "auto-replied"}, True),
        ({"Auto_Submitted": "no"}, False),
    ],
)
def test_bulk_mail(box, headers, bulk):
    assert box(letter(**headers)).items[0].details["bulk"] is bulk


@pytest.mark.parametrize(
    ("sender", "who"),
    [
        ("Vale, Mira <mira@example.com>", MIRA),
        ("=?UTF-8?Q?Vale=2C_Mira?= <mira@example.com>", MIRA),
        ("=?UTF-8?Q?Vale,_Mira?= <mira@example.com>", MIRA),
        ("mira@example.com (Mira Vale)", MIRA),
        ("Zoë Reed <zoe@example.com>", Contact("Zoë Reed", "zoe@example.com")),
        ("Mira Vale", Contact("Mira Vale")),
        ("a@", Contact("a@")),
        (None, Contact("(unknown)")),
    ],
)
def test_senders(box, sender, who):
    assert box(letter(From=sender, To="undisclosed-recipients:;")).items[0].people == (who,)


@pytest.mark.parametrize(
    ("subject", "title"),
    [
        ("=?UTF-8?Q?Caf=C3?=\n =?UTF-8?Q?=A9?=", "Café"),
        ("=?unknown-8bit?Q?Caf=C3=A9?=", "Café"),
        ("Re: =?iso-8859-1?Q?=805?=", "Re: €5"),
        ("Two\n\tlines", "Two lines"),
        (None, "(no subject)"),
    ],
)
def test_subjects(box, subject, title):
    assert titles(box(letter(subject))) == [title]


@pytest.mark.parametrize(
    ("headers", "hour"),
    [
        ({"Date": "Wed, 04 Mar 2026 12:00:00 -0000"}, 13),
        ({"Date": "4 Mar 2026 12:00 -05:00"}, 18),
        ({"Date": "2026-03-04T12:00:00Z"}, 13),
        ({"Date": "soon", "Received": "by example.com;\n Wed, 4 Mar 2026 07:00:00 +0000"}, 8),
        ({"Date": None}, 10),
    ],
)
def test_dates(box, headers, hour):
    assert box(letter(**headers)).items[0].start == datetime(2026, 3, 4, hour, tzinfo=ZONE)


def test_the_window_is_local_and_the_age_comes_from_all_past_mail(box):
    days = ["1 Mar 2026 22:59", "1 Mar 2026 23:00", "6 Mar 2026 23:00", "11 Mar 2026 09:00"]
    reading = box(*(letter(day, Date=f"{day} +0000") for day in [*days, "1 Jan 2040 09:00"]))
    assert (titles(reading), reading.newest) == (["1 Mar 2026 23:00"], date(2026, 3, 11))


def test_from_in_a_body_does_not_start_a_message(box):
    body = "Hi\n\nFrom Wed Mar 4 09:00:00 2026 on we ship.\nNote: x\n\n>From the depot"
    (item,) = box(letter(body=body), bodies=True).items
    assert item.text == body.replace(">", "")


@pytest.mark.parametrize(
    "line", ["From - Wed Mar  4 09:00:00 2026", "From a b Wed Mar 4 09:00 CET 2026", "From "]
)
@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("\n", "\n")])
def test_other_programs_separators(tmp_path, line, mark, ending):
    text = mark + mbox(letter("One"), letter("Two")).replace(SEPARATOR, f"{line}\n")
    reading = read(write(tmp_path / "Inbox", text.replace("\n", ending)), bodies=True)
    assert [(i.title, i.text) for i in reading.items] == [("One", "Hello"), ("Two", "Hello")]


def test_an_odd_separator_before_a_servers_header(tmp_path):
    text = f"{mbox(letter('One'))}From x 2026-03-04\nReturn-Path: <a@x>\n{letter('Two')}"
    assert titles(read(write(tmp_path / "mail", text))) == ["One", "Two"]


def test_a_subject_too_long_to_decode_is_counted(box):
    reading = box(letter(), letter("=?utf-8?q?a?= " * 2000))
    assert reading.skipped == ["Message 2 of mail has headers that cannot be decoded."]


def test_a_bad_message_is_counted_and_not_quoted(box):
    reading = box(letter("One"), "private scribble\n", letter("Two"))
    assert titles(reading) == ["One", "Two"]
    assert reading.skipped == ["Message 2 of mail has no mail headers."]


def test_a_file_cut_short_gives_what_came_before(tmp_path):
    text = mbox(letter("One"), letter("Two halves"))
    reading = read(write(tmp_path / "mail", text[: text.index("halves")]))
    assert titles(reading) == ["One"]
    assert reading.skipped == ["Message 2 of mail is cut short in its headers."]
    assert "may be cut short" in reading.notes[0]


@pytest.mark.parametrize(
    "history",
    [
        "On Tue, 3 Mar 2026 at 09:00, Tom Reed <tom@example.com> wrote:\n> Please pay\n>\n> Tom",
        "On Tue, 3 Mar 2026 at 09:00, Tom Reed <\ntom@example.com> wrote:\n\n> Please pay",
        "Am 03.03.26 um 09:00 schrieb Tom Reed:\n> Please pay",
        "-----Original Message-----\nFrom: Tom\n\nPlease pay",
        "________________\nFrom: Tom Reed\nSent: Tuesday\nTo: Mira\nSubject: Vans\n\nPlease pay",
    ],
)
def test_quoted_history_is_stripped(text_of, history):
    assert text_of(f"On 5 March, yes.\n\n{history}") == "On 5 March, yes."


def test_answers_between_quotes_and_forwarded_mail_are_kept(text_of):
    assert text_of("> When?\nFriday.\n> Where?\nThe depot.") == "Friday.\nThe depot."
    forwarded = "See below\n\nFrom: Tom\nSent: Tuesday\nTo: Mira\nSubject: Vans\n\nPlease pay"
    assert text_of(forwarded, subject="FW: Vans") == forwarded


def test_a_journey_is_not_taken_for_history(text_of):
    ticket = "Your train\n\nFrom: Leeds\nDate: 5 March\nTo: York"
    assert text_of(ticket) == ticket


def test_html_only_mail(text_of):
    html = (
        "<head><style>p{}</style><title>x</title></head><![if mso]><p>Fish&nbsp;&amp;\n<b>ch</b>ips"
        "</p><ul><li>one<li><p>two</p></ul><div>On 3 Mar 2026, Tom wrote:<br></div>"
        "<blockquote><p>Please pay</p></blockquote>"
    )
    assert text_of(html, Content_Type="text/html") == "Fish & chips\n\n- one\n- two"


def test_plain_text_is_preferred_and_attachments_are_ignored(text_of):
    plain = base64.b64encode("Café".encode("latin-1")).decode()
    body = (
        "--a\nContent-Type: multipart/alternative; boundary=b\n\n"
        "--b\nContent-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: base64\n\n"
        f"{plain}\n--b\nContent-Type: text/html\n\n<p>Rich</p>\n--b--\n"
        "--a\nContent-Type: text/plain\nContent-Disposition: attachment\n\nFigures\n--a--"
    )
    assert text_of(body, Content_Type="multipart/mixed; boundary=a") == "Café"


def test_the_text_after_an_inline_picture_is_kept(text_of):
    body = "--a\n\nOne\n--a\nContent-Type: image/png\n\nx\n--a\n\nTwo\n--a--"
    assert text_of(body, Content_Type="multipart/mixed; boundary=a") == "One\n\nTwo"


def test_a_body_labelled_latin_1_may_hold_a_euro_sign(text_of):
    kind, transfer = "text/plain; charset=iso-8859-1", "quoted-printable"
    assert text_of("=805", Content_Type=kind, Content_Transfer_Encoding=transfer) == "€5"


@pytest.mark.parametrize("charset", ["unknown-8bit", "us-ascii", "base64"])
def test_a_wrong_charset(text_of, charset):
    assert text_of("Café", Content_Type=f"text/plain; charset={charset}") == "Café"


def test_flowed_lines_are_joined(text_of):
    flowed = "text/plain; format=flowed"
    assert text_of("One \nlong \nline\nNext", Content_Type=flowed) == "One long line\nNext"


def test_a_takeout_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "takeout.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Takeout/archive_browser.html", "<html>")
        archive.writestr("Takeout/Mail/All mail Including Spam and Trash.mbox", mbox(letter()))
    reading = read(tmp_path / "takeout.zip")
    assert (reading.format, titles(reading), reading.skipped) == ("mbox", ["Budget"], [])


def test_apple_mail_folders(tmp_path):
    for name in ("Vans", "Sent Messages", "Junk"):
        write(tmp_path / f"{name}.mbox/mbox", mbox(letter(name)))
        write(tmp_path / f"{name}.mbox/table_of_contents", b"\0\r\xbb\xa0")
    found = [(i.details["labels"], i.details["mine"]) for i in read(tmp_path).items]
    assert found == [(["Sent Messages"], True), (["Vans"], False)]
    assert read(tmp_path / "Sent Messages.mbox").items[0].details["mine"]
    assert titles(read(tmp_path / "Junk.mbox")) == ["Junk"]


def test_a_maildir_with_folders(tmp_path):
    names = ["cur/1!2,S", "new/2", ".Work.Vans/cur/3!2,", ".Sent/cur/4!2,S", "tmp/5"]
    for name in [*names, "cur/6!2,ST", ".Junk/new/7", ".Entw&APw-rfe/cur/8!2,"]:
        write(tmp_path / name, letter(name))
    write(tmp_path / "dovecot-uidlist", "3 V1 N9\n")
    reading = read(tmp_path)
    assert (reading.format, titles(reading), reading.skipped) == ("maildir", sorted(names[:4]), [])
    assert [item.details["labels"] for item in reading.items] == [["Sent"], ["Work/Vans"], [], []]
    assert reading.notes == ["Mail left out: 1 spam, 1 in the trash, 1 in drafts."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_eml_however_it_was_saved(tmp_path, encoding):
    data = letter("Café", "Zoë").replace("\n", "\r\n").encode(encoding)
    reading = read(write(tmp_path / "saved.txt", data), bodies=True)
    assert (reading.format, titles(reading), reading.items[0].text) == ("eml", ["Café"], "Zoë")


def test_a_folder_of_eml_names_the_files_it_cannot_read(tmp_path):
    write(tmp_path / "a.eml", letter())
    write(tmp_path / "b.eml", letter(Date=None))
    write(tmp_path / "c.msg", b"\xd0\xcf\x11\xe0")
    write(tmp_path / "d.eml", letter(Date="10 Mar 2026 09:00 +0000"))
    reading = read(tmp_path)
    assert (titles(reading), reading.newest) == (["Budget"], date(2026, 3, 10))
    assert [sentence[:17] for sentence in reading.skipped] == [
        "b.eml has no date",
        "c.msg is not mail",
    ]


def test_a_mailbox_with_nothing_readable_is_refused(tmp_path):
    with pytest.raises(InputError, match="UTF-16"):
        read(write(tmp_path / "mail", mbox(letter()).encode("utf-16")))


@pytest.mark.parametrize(
    "text", ["", "From here on we ship.\n", "From: Mira\nDate: Monday\n\nHi", "BEGIN:VCALENDAR\n"]
)
def test_a_name_does_not_make_mail(tmp_path, text):
    assert source_support.detect(write(tmp_path / "a.mbox", text), "mail") is None


PIECES = ["=?", "?=", "utf-7?Q?+2AA-", "UTF-8?B?", *'<>@,;:"(\\\0é ', "\n ", "a", "charset*="]
PIECES += ["multipart/mixed", "text/html", "<![", "&#", "99999999999", "<pre>", "</"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_message_is_read_or_counted(tmp_path, junk):
    names = ("From", "To", "Date", "Message_ID", "References", "Content_Type", "X_Gmail_Labels")
    text = mbox(letter(), letter(junk, junk, **dict.fromkeys(names, junk)))
    reading = read(write(tmp_path / "mail", text), bodies=True)
    assert len(reading.items) + reading.skipped_count == 2
    assert html_to_text(f"<p>Kept</p>{junk}").startswith("Kept")


@pytest.mark.parametrize(
    ("sender", "headers"),
    [
        ("mira at example.com (Mira Vale)", {}),
        ("mira en example.com (=?UTF-8?Q?Vale=2C_Mira?=)", {}),
        ("Mira Vale <mira at example dot com>", {}),
        ("Mira Vale <mira@example.com.INVALID>", {}),
        ("Mira Vale via Sales <sales@x.org>", {"Reply_To": "Mira Vale <mira@example.com>"}),
        ('"Vale, Mira via Sales" <sales@x.org>', {"Cc": '"Vale, Mira" <mira@example.com>'}),
        ("\"'Vale, Mira' via Sales\" <sales@x.org>", {"X_Original_Sender": "mira@example.com"}),
        ('"Mira Vale (via sales Mailing List)" <sales@x.org>', {"X_Original_From": MIRA.email}),
        ('"Mira Vale via groups.io" <mira=example.com@groups.io>', {}),
        ('"Mira Vale mira@example.com [sales]" <sales@x.org>', {}),
    ],
)
def test_the_author_of_a_mail_to_a_list(box, sender, headers):
    assert box(letter(From=sender, **headers)).items[0].people == (MIRA,)


@pytest.mark.parametrize(
    ("sender", "author"),
    [
        ("Tom O'Neil via Sales <sales@x.org>", Contact("Tom O'Neil")),
        ("tom at x.org (Tom @ Acme)", Contact("Tom @ Acme", "tom@x.org")),
        ("Tom at acme.com <tom@x.org>", Contact("Tom at acme.com", "tom@x.org")),
        ("Ana Via Reed <ar@x.org>", Contact("Ana Via Reed", "ar@x.org")),
    ],
)
def test_an_author_gets_neither_a_lists_address_nor_a_guessed_one(box, sender, author):
    assert box(letter(From=sender, Reply_To="Sales <sales@x.org>")).items[0].people == (author,)
