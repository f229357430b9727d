import io
import zipfile
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
import source_support
from docx import Document
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st

from contextos_vault.errors import InputError
from contextos_vault.sources.items import Contact, Reading, ReadRequest
from contextos_vault.sources.transcript import docx
from contextos_vault.sources.transcript import reader as transcript
from contextos_vault.sources.transcript.speakers import is_anonymous

BERLIN = ZoneInfo("Europe/Berlin")
ZOOM = """\
WEBVTT

1
00:00:01.000 --> 00:00:03.000
Mira Vale: Hello. I will send

2
00:00:03.000 --> 00:00:05.000
Mira Vale: it on Friday.

3
00:00:05.500 --> 00:30:00.000
zoë (she/her): Note: thanks.
"""
TEAMS = """\
WEBVTT

NOTE made by a machine

STYLE
::cue { color: red }

7f3e0c1a-0000-4000-8000-000000000001/15-0
00:00:04.963 --> 00:00:08.571 align:start
<v Vale, Mira>I will send
it to R&amp;D</v>

NOTE a comment
on two lines

7f3e0c1a-0000-4000-8000-000000000001/15-1
00:06.000 --> 00:07.000
<v Vale, Mira>if x &lt; 3.</v>

00:00:09.000 --> 00:00:10.000
Jonas Berg: was not the speaker.

00:00:10.000 --> 00:00:11.000
<v Speaker 1><i>Fine</i>.</v>
"""
SRT = """\
1
00:00:01,000 --> 00:00:02,000
The answer is

2
00:00:02,000 --> 00:00:03,000
42

3
00:00:03,000 --> 00:00:04,000
Note: be there at

4
00:00:04,000 --> 00:00:05,000
10:30 sharp.

5
00:00:05,000 --> 00:00:06,000
Mira Vale: Yes.
"""
OTTER = """\
Mira Vale  0:03\x20\x20
We meet at 10:30
and not later.

Speaker 1  59:10
Fine.

1:02:10
Who said that?

Transcribed by https://otter.ai
"""
GEMINI = """\
# 📝 Notes

Mar 4, 2026

## Budget\\_sync

Invited [Mira Vale](mailto:mira@example.com) [Zoë Hart](mailto:zoe@example.com)

Attachments [Budget sync](https://example.com/event)

### Summary

The budget was agreed.

### Details

* **Budget**: Mira proposed it ([00:00:00](#00:00:00)).

### Suggested next steps

- [ ] \\[Mira Vale\\] Budget: send it
- [ ] Jonas Berg will book a room.

*You should review Gemini's notes to make sure they're accurate.*

# 📖 Transcript

Mar 4, 2026

## Budget\\_sync \\- Transcript

### 00:00:00 {#00:00:00}

**Mira Vale:** See plan\\_b.
**Mira Vale's Presentation:** Welcome.

### 00:05:00

**Jonas Berg:** Agreed.

### Transcription ended after 00:30:00

*This editable transcript was computer generated and might contain errors.*
"""
MEET = """\
Sync (2026-03-04 09:00 GMT-5) - Transcript
Attendees
Mira Vale, Mira Vale's Presentation, Zoë Hart
Transcript
This editable transcript was computer generated and might contain errors.
Mira Vale: Hello.
00:05:00
Jonas Berg: Hi.
Meeting ended after 00:10:00 👋
"""


def at(day, *clock):
    return datetime(2026, 3, day, *clock, tzinfo=BERLIN)


def new_reading():
    return Reading(ReadRequest(date(2026, 3, 1), date(2026, 3, 8), BERLIN, date(2026, 3, 20)))


def read_path(path):
    return source_support.read(path, "transcript", new_reading().request)


@pytest.fixture
def save(tmp_path):
    def save(content, name="call.txt"):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, name="call.txt", format=None):
        reading = read_path(save(content, name))
        assert format in (None, reading.format)
        (item,) = reading.items
        return item

    return read


def names(item):
    return [person.name for person in item.people]


def starts(item):
    return [turn["start"] for turn in item.details["turns"]]


def run(text):
    parts = text.replace("\n", "</w:t><w:br/><w:t>").replace("\t", "</w:t><w:tab/><w:t>")
    return f"<w:r><w:t>{parts}</w:t></w:r>"


def word(*paragraphs, links="", prolog=""):
    body = "".join(f"<w:p>{p if p.startswith('<') else run(p)}</w:p>" for p in paragraphs)
    blank, data = io.BytesIO(), io.BytesIO()
    Document().save(blank)
    with zipfile.ZipFile(blank) as source, zipfile.ZipFile(data, "w") as archive:
        parts = {name: source.read(name) for name in source.namelist()}
        end, rels = b"</Relationships>", "word/_rels/document.xml.rels"
        parts[rels] = parts[rels].replace(end, links.encode() + end)
        parts["word/document.xml"] = (
            f"{prolog}<w:document {nsdecls('w', 'r')}><w:body>{body}</w:body></w:document>"
        )
        for name, content in parts.items():
            archive.writestr(name, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def test_zoom(read):
    item = read(ZOOM, "GMT20260304-233000_Recording.transcript.vtt", "vtt")
    assert (item.kind, item.title) == ("transcript", "")
    assert (item.start, item.end) == (at(5, 0, 30), at(5, 1))
    assert item.text == "Mira Vale: Hello. I will send it on Friday.\nzoë (she/her): Note: thanks."
    assert names(item) == ["Mira Vale", "zoë"]
    first = {
        "speaker": "Mira Vale",
        "start": 1,
        "end": 5,
        "text": "Hello. I will send it on Friday.",
    }
    assert item.details["turns"][0] == first


def test_teams(read):
    item = read(TEAMS, format="vtt")
    assert item.text.splitlines() == [
        "Mira Vale: I will send it to R&D if x < 3.",
        "Jonas Berg: was not the speaker.",
        "Speaker 1: Fine.",
    ]
    assert (names(item), item.details["turns"][0]["end"]) == (["Mira Vale"], 8.571)
    assert (item.start, item.end) == (None, None)


def test_unpadded_teams_times_are_milliseconds(read):
    item = read("WEBVTT\n\n0:1:5.90 --> 0:1:5.860\n<v Mira Vale>Yes.</v>")
    assert item.details["turns"] == [
        {"speaker": "Mira Vale", "start": 65.09, "end": 65.86, "text": "Yes."}
    ]


@pytest.mark.parametrize("text", [SRT, SRT.replace("\n\n", "\n"), SRT.replace("\n", "\n\n")])
def test_srt_keeps_spoken_numbers_and_false_labels(read, text):
    item = read(text, format="srt")
    assert item.text == "The answer is 42 Note: be there at 10:30 sharp.\nMira Vale: Yes."


@pytest.mark.parametrize("times", ["00:00:0x.000 --> 00:00:05.000", "soon --> later", "00:00:03"])
def test_a_bad_cue_is_skipped_and_counted(save, times):
    reading = read_path(save(ZOOM.replace("00:00:03.000 --> 00:00:05.000", times)))
    assert reading.items[0].text == "Mira Vale: Hello. I will send\nzoë (she/her): Note: thanks."
    assert reading.skipped_count == 1 and "times could not be read" in reading.skipped[0]


def test_saved_zoom_captions_run_past_midnight(read):
    text = (
        "[Mira Vale] 23:59:05\nHello\n\n[Mira Vale] 23:59:09\nall.\n\n[Berg, Jonas] 00:01:00\nHi."
    )
    name = "2026-03-04 23.58.00 Late sync 81234567890/meeting_saved_closed_caption.txt"
    item = read(text, name, "zoom-captions")
    assert (item.title, item.start, item.end) == ("Late sync", at(4, 23, 58), at(5, 0, 1))
    assert (item.text, starts(item)) == ("Mira Vale: Hello all.\nJonas Berg: Hi.", [65, 180])


def test_otter(read):
    item = read(OTTER, "Weekly sync_otter_ai.txt", "otter")
    assert (
        item.text == "Mira Vale: We meet at 10:30 and not later.\nSpeaker 1: Fine.\nWho said that?"
    )
    assert (item.title, names(item), starts(item)) == (
        "Weekly sync",
        ["Mira Vale"],
        [3, 3550, 3730],
    )


def test_otter_with_its_lists(read):
    opening = "Pricing\nWed, Mar 04, 2026 9:00AM • 1:05:00\nSPEAKERS\nMira Vale, Speaker 1\n\n"
    item = read(opening + OTTER + "\nAction Items\n- [ ] @Mira Vale - Send it\n- [ ] Rest\n")
    assert (item.title, item.start, item.end) == ("Pricing", at(4, 9), at(4, 10, 5))
    assert item.text == read(OTTER).text
    steps = [{"who": "Mira Vale", "text": "Send it"}, {"who": "", "text": "Rest"}]
    assert item.details["next_steps"] == steps


def test_gemini_notes(read):
    item = read(GEMINI, "Budget_sync - 2026_03_04 09_00 EST - Notes by Gemini.md", "meet")
    assert (item.title, item.start, item.end) == ("Budget sync", at(4, 15), at(4, 15, 30))
    assert item.people == (
        Contact("Mira Vale", "mira@example.com"),
        Contact("Jonas Berg"),
        Contact("Zoë Hart", "zoe@example.com"),
    )
    assert item.text.splitlines() == [
        "Mira Vale: See plan_b.",
        "Mira Vale's Presentation: Welcome.",
        "Jonas Berg: Agreed.",
    ]
    assert (starts(item), item.details["summary"]) == ([0, 0, 300], "The budget was agreed.")
    assert item.details["next_steps"] == [
        {"who": "Mira Vale", "text": "Budget: send it"},
        {"who": "Jonas Berg", "text": "Jonas Berg will book a room."},
    ]


def test_gemini_notes_as_plain_text(read):
    text = GEMINI.replace(" {#00:00:00}", "").replace("(mailto:mira@example.com)", "")
    text = text.replace("[Mira Vale] [Zoë Hart](mailto:zoe@example.com)", "Mira Vale Zoë Hart")
    item = read(text.translate(str.maketrans("", "", "#*\\")), format="meet")
    assert (item.title, item.start) == ("Budget sync", date(2026, 3, 4))
    assert (item.id, names(item)) == (read(GEMINI).id, ["Mira Vale", "Jonas Berg", "Zoë Hart"])


def test_gemini_notes_with_no_transcript_keep_their_details(read):
    item = read(GEMINI.partition("# 📖")[0])
    assert item.text == "Budget: Mira proposed it (00:00:00)."
    assert names(item) == ["Mira Vale", "Zoë Hart"]


def test_a_meet_transcript(read):
    item = read(MEET, format="meet")
    assert (item.title, item.start, item.end) == ("Sync", at(4, 15), at(4, 15, 10))
    assert item.text == "Mira Vale: Hello.\nJonas Berg: Hi."
    assert names(item) == ["Mira Vale", "Jonas Berg", "Zoë Hart"]


def test_a_google_doc_pointer_gets_advice(save):
    with pytest.raises(InputError, match="Download > Markdown"):
        read_path(save('{"doc_id": "1"}', "Sync.gdoc"))


def test_teams_in_word(read):
    opening = ("Sync-20260304_090000-Meeting Recording", "March 4, 2026, 9:00AM", "30m 12s")
    said = ("\nVale, Mira   0:03\nHello.\nAll here?", "Jonas Berg\t0:09\nYes.")
    data = word(*opening, "Vale, Mira started transcription", *said)
    item = read(data, "a.docx", "docx")
    assert (item.title, item.start, item.end) == ("Sync", at(4, 9), at(4, 9, 30, 12))
    assert item.text == "Mira Vale: Hello. All here?\nJonas Berg: Yes."


def test_older_teams_in_word(read):
    data = word("0:0:0.0 --> 0:0:3.25\nVale, Mira\nHello.", "0:0:4.0 --> 0:0:5.0\nJonas Berg\nHi.")
    assert read(data, "a.docx").text == "Mira Vale: Hello.\nJonas Berg: Hi."


def test_meet_in_word_keeps_addresses_and_drops_deleted_text(read):
    invited = run("Invited ") + f'<w:hyperlink r:id="a">{run("Zoë Hart")}</w:hyperlink>'
    said = run("Mira Vale: Ye") + "<w:del><w:r><w:delText>no</w:delText></w:r></w:del>" + run("s.")
    target = 'TargetMode="External" Target="mailto:zoe@example.com"'
    link = f'<Relationship Id="a" Type="hyperlink" {target}/>'
    item = read(word("Sync", invited, "Summary", "Fine.", "00:00:00", said, links=link), "a.docx")
    assert item.people == (Contact("Mira Vale"), Contact("Zoë Hart", "zoe@example.com"))
    assert (item.title, item.text) == ("Sync", "Mira Vale: Yes.")


def test_word_text_is_read_once_wherever_it_is(read):
    box = f"<w:txbxContent><w:p>{run('Tom Ek: Boxed.')}</w:p></w:txbxContent>"
    said = (
        f"<w:sdt><w:sdtContent>{run('Mira Vale')}</w:sdtContent></w:sdt><w:ins>{run(': Yes.')}"
        f"</w:ins><w:moveFrom>{run('Old.')}</w:moveFrom><w:r>{box}<Fallback>{box}</Fallback></w:r>"
    )
    title = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>' + run("Sync")
    item = read(word(title, said), "a.docx")
    assert (item.title, item.text) == ("Sync", "Mira Vale: Yes.\nTom Ek: Boxed.")


def test_word_files_that_are_refused(save, monkeypatch):
    for data in (word("<w:r>"), word("&a;", prolog='<!DOCTYPE d [<!ENTITY a "b">]>')):
        with pytest.raises(InputError, match="not a whole Word document"):
            read_path(save(data, "a.docx"))
    monkeypatch.setattr(docx, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked, it is over the limit"):
        read_path(save(word("a" * 2000), "a.docx"))


def test_plain_lines(read):
    item = read(
        "# Pricing\nDate: 2026-03-04\nAttendees: Zoë Hart <zoe@example.com>\n\n"
        "[00:01] Mira: We need\n2 * 3 seats.\n**Jonas:** See https://example.com\n"
        "Mira (01:00): Good.\n\nNote: nobody said this.\n",
        format="text",
    )
    assert (item.title, item.start, starts(item)) == (
        "Pricing",
        date(2026, 3, 4),
        [1, None, 60, None],
    )
    assert item.text.splitlines() == [
        "Mira: We need 2 * 3 seats.",
        "Jonas: See https://example.com",
        "Mira: Good.",
        "Note: nobody said this.",
    ]
    assert names(item) == ["Mira", "Jonas", "Zoë Hart"]


def test_prose_has_no_speakers(read):
    lines = ["We met.", "Pricing: too high.", "2026-03-09: launch.", "Next steps: none.", "Bye."]
    item = read("\n\n".join(lines), format="text")
    assert (item.text.splitlines(), item.people, item.start) == (lines, (), None)


@pytest.mark.parametrize(
    ("name", "title", "start"),
    [
        ("2026-03-04 1-1 Jonas.txt", "1-1 Jonas", date(2026, 3, 4)),
        ("2026-03-04 2027 plan.txt", "2027 plan", date(2026, 3, 4)),
        ("2026-03-04 0930 CEO sync.txt", "CEO sync", at(4, 9, 30)),
        ("Sync-20260304_090000UTC-Meeting Recording.vtt", "Sync", at(4, 10)),
        ("Sync (2026-03-04 at 09_00 GMT+5_30) - Transcript.txt", "Sync", at(4, 4, 30)),
        ("Recording studio 4 March 2026 (1).txt", "Recording studio", date(2026, 3, 4)),
        ("Sync 04.03.2026.txt", "Sync", date(2026, 3, 4)),
        ("2026-03-04 Sync/transcript.txt", "Sync", date(2026, 3, 4)),
        ("Release 1.2.txt", "Release 1.2", None),
    ],
)
def test_names(read, name, title, start):
    item = read(ZOOM, name)
    assert (item.title, item.start) == (title, start)


@pytest.mark.parametrize(
    ("name", "doubt"), [("Sync 04-03-2026.txt", "date_order"), ("2026-03-04 09_00 IST.txt", "IST")]
)
def test_doubts_about_the_start_are_said(save, name, doubt):
    assert doubt in read_path(save(ZOOM, name)).notes[0]


def test_a_folder(save):
    stem = "GMT20260304-090000_Recording"
    save(ZOOM, f"{stem}.transcript.vtt")
    save("WEBVTT\n\n00:01.000 --> 00:02.000\nHello.\n", f"{stem}.cc.vtt")
    save("WEBVTT\n\n00:01.000 --> 00:02.000\nAlone.\n", "GMT20260305-090000_Recording.cc.vtt")
    save("00:01:00\tMira Vale:\thi", f"{stem}newChat.txt")
    save(bytes(100), f"{stem}.mp4")
    save(ZOOM, "GMT20260315-090000_Recording.transcript.vtt")
    reading = read_path(save(bytes(100), "broken.vtt").parent)
    assert [item.start for item in reading.items] == [at(4, 10), at(5, 10)]
    assert (reading.format, reading.newest, reading.skipped_count) == ("vtt", date(2026, 3, 15), 1)
    assert reading.notes == [f"Left out, as not transcripts: {stem}.mp4, {stem}newChat.txt."]


def test_a_zip_may_hold_word_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("2026-03-04 Sync/transcript.docx", word("Mira Vale: Hello."))
    (item,) = read_path(tmp_path / "all.zip").items
    assert (item.title, item.text) == ("Sync", "Mira Vale: Hello.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, line_end):
    assert read(ZOOM.replace("\n", line_end).encode(encoding)) == read(ZOOM)


@pytest.mark.parametrize(
    "content",
    [
        '{"a": 1}',
        "[1, 2]",
        '[\n {"a": 1}]',
        "<!DOCTYPE html>",
        "<?xml ?>",
        "%PDF-1.7",
        bytes(9),
        " ",
    ],
)
def test_what_is_never_claimed(save, content):
    assert source_support.detect(save(content), "transcript") is None


@pytest.mark.parametrize(
    "text", [ZOOM, SRT, OTTER, GEMINI, "Mira: Hello.\nJonas: Hi."], ids=range(5)
)
def test_pasted_text_reads_like_a_file(save, text):
    pasted, saved = new_reading(), read_path(save(text, "2026-03-04 Sync"))
    transcript.read_text(text, "2026-03-04 Sync", pasted)
    assert (pasted.format, pasted.items) == (saved.format, saved.items)


def test_a_pasted_name_may_have_slashes():
    reading = new_reading()
    transcript.read_text(ZOOM, "Sync - 2026/03/04 09:00 CET - Notes by Gemini", reading)
    assert (reading.items[0].title, reading.items[0].start) == ("Sync", at(4, 9))


def test_empty_and_oversized_input(save, monkeypatch):
    with pytest.raises(InputError, match="nothing is said"):
        transcript.read_text("WEBVTT\n", "", new_reading())
    monkeypatch.setattr(transcript, "MAX_LINES", 5)
    with pytest.raises(InputError, match="limit of 5 lines"):
        read_path(save(ZOOM))
    monkeypatch.setattr(transcript, "MAX_FILE_BYTES", 5)
    with pytest.raises(InputError, match="over the limit"):
        read_path(save("Mira: Hello."))


def test_anonymous_labels():
    nobody = ["", "Speaker 1", "SPEAKER_00", "Unknown", "Unknown Speaker", "Zoë’s Presentation"]
    assert all(map(is_anonymous, nobody))
    assert not any(map(is_anonymous, ["Mira Vale", "Tom Speaker", "Al", "J"]))


@given(st.lists(st.sampled_from((ZOOM + TEAMS + SRT + OTTER + GEMINI + MEET).splitlines())))
def test_any_mixture_of_lines_is_read_or_refused(lines):
    reading = new_reading()
    try:
        transcript.read_text("\n".join(lines), "", reading)
    except InputError as error:
        assert error.code == "source-unreadable"
    else:
        (item,) = reading.items
        assert len(item.text.splitlines()) == len(item.details["turns"])


def test_a_bad_first_cue_and_a_cut_end(save):
    reading = read_path(save(ZOOM.replace("00:00:01.000", "soon") + "\n4\n"))
    assert reading.items[0].text == "Mira Vale: it on Friday.\nzoë (she/her): Note: thanks."
    assert reading.skipped == ["call.txt, line 3: the cue's times could not be read."]


def test_no_break_spaces(read):
    assert read(MEET.replace(" ", "\u00a0")) == read(MEET)


def test_a_file_damaged_inside_a_zip_is_skipped(tmp_path):
    path = tmp_path / "all.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.vtt", ZOOM)
        archive.writestr("b.vtt", ZOOM)
    data = path.read_bytes()
    path.write_bytes(data[:35] + b"\xff" * 8 + data[43:])
    reading = read_path(path)
    assert [item.title for item in reading.items] == ["b"]
    assert reading.skipped[0].startswith("a.vtt could not be read: it is damaged")


@pytest.mark.parametrize(
    "layout",
    [
        "00:0{minute}:00\t{name}:\t{text}\n",
        "10:0{minute}:00\t From  {name} : {text}\n",
        "10:0{minute}:00 From  {name}  to  Everyone:\n\t{text}\n",
        "2026-03-04 10:0{minute}:00 Von {name} an Alle:\n\t{text}\n\n",
    ],
)
def test_a_zoom_chat_is_split_by_speaker(save, layout):
    chat = layout.format(minute=1, name="Vale, Mira", text="Note: mute\n\tplease")
    chat += layout.format(minute=2, name="jonas", text="Done")
    (item,) = read_path(save(chat, "GMT20260304-090000_RecordingnewChat.txt")).items
    assert (item.title, item.start) == ("", at(4, 10))
    assert item.text == "Mira Vale: Note: mute please\njonas: Done"
    assert [turn["start"] for turn in item.details["turns"]] == [60, 120]


@pytest.mark.parametrize("line", ["00:01:00\t{}:\tHi", "10:01:00 From {} to Everyone: Hi"])
def test_a_zoom_chat_may_have_a_title_above_it(save, line):
    chat = "\n".join(["Our chat", "", line.format("Mira Vale"), line.format("Van Reed")])
    (item,) = read_path(save(chat, "sync.txt")).items
    assert item.text == "Our chat\nMira Vale: Hi\nVan Reed: Hi"


def test_a_direct_message_in_a_zoom_chat_names_its_recipient(save):
    chat = "2026-03-04 10:00:00 From Mira Vale to Jonas Berg (direct message):\n\tLunch?\n"
    (item,) = read_path(save(chat, "meeting_saved_chat.txt")).items
    assert item.start == at(4, 10)
    assert item.text == "Mira Vale: (to Jonas Berg (direct message)) Lunch?"
