import json
import zipfile
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
import source_support

from contextos_vault.errors import InputError
from contextos_vault.sources import json_stream
from contextos_vault.sources.items import ReadRequest

ZONE = ZoneInfo("Europe/Berlin")
REQUEST = ReadRequest(date(2026, 3, 2), date(2026, 3, 6), ZONE, date(2026, 3, 13))
AT, SECONDS = "2026-03-04T09:00:00.000Z", 1772614800
LOCAL = datetime(2026, 3, 4, 10, tzinfo=ZONE)


def read(path):
    return source_support.read(path, "assistant", REQUEST)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


@pytest.fixture
def exported(tmp_path):
    return lambda *chats: read(write(tmp_path / "conversations.json", json.dumps(chats)))


@pytest.fixture
def logged(tmp_path):
    return lambda *lines: read(write(tmp_path / "s1.jsonl", jsonl(*lines)))


def block(text):
    return {"type": "text", "text": text}


def message(text="Hi", sender="human", **fields):
    return {"sender": sender, "text": text, "content": [block(text)], "created_at": AT, **fields}


def claude(*messages, **fields):
    return {"uuid": "c1", "name": "Budget", "chat_messages": messages, **fields}


def node(role, *parts, **fields):
    return {"author": {"role": role}, "content": {"content_type": "text", "parts": parts}, **fields}


def chatgpt(*messages, **fields):
    mapping = {"0": {"parent": None, "message": None}}
    mapping |= {str(n + 1): {"parent": str(n), "message": m} for n, m in enumerate(messages)}
    return {"title": "Budget", "current_node": str(len(messages)), "mapping": mapping, **fields}


def line(content, role="user", reply=None, **fields):
    said = {"role": role, "content": content, "id": reply}
    common = {"sessionId": "s1", "timestamp": AT, "cwd": "/home/mira/vans"}
    return {"type": role, "message": said, **common, **fields}


def jsonl(*lines):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in lines)


def test_a_claude_zip_with_nothing_but_conversations(tmp_path):
    chat = claude(message(), message("Hello", "assistant", created_at="2026-03-04T09:05:00Z"))
    with zipfile.ZipFile(path := tmp_path / "conversations-000.zip", "w") as archive:
        archive.writestr("conversations.json", json.dumps([chat]))
    reading = read(path)
    (item,) = reading.items
    assert (reading.format, item.kind, item.title) == ("claude", "conversation", "Budget")
    assert (item.id, item.start, item.end) == ("c1", LOCAL, LOCAL.replace(minute=5))
    assert item.text == "Me: Hi\n\nAssistant: Hello"
    turns = [{"role": "human", "text": "Hi"}, {"role": "assistant", "text": "Hello"}]
    assert item.details == {"tool": "Claude", "turns": turns}


def test_claudes_manifest_is_refused_with_advice(tmp_path):
    manifest = {"data_files": [{"export_url": "https://example.com/conversations-000.zip"}]}
    assert (
        source_support.detect(write(tmp_path / "manifest.json", json.dumps(manifest)), "assistant")
        == "claude"
    )
    with pytest.raises(InputError, match="Download the zips"):
        read(tmp_path)
    write(tmp_path / "conversations.json", json.dumps([claude(message())]))
    write(tmp_path / "conversations-001.zip", "PK")
    reading = read(tmp_path)
    assert len(reading.items) == 1
    assert reading.skipped[0].startswith("conversations-001.zip was not opened")


def test_only_what_claude_said_is_read(exported):
    hidden = [{"type": kind, "text": "no"} for kind in ("thinking", "tool_use", "tool_result", "x")]
    old = "Before\n```\nThis block is not supported on your current device yet.\n```\nAfter"
    chat = claude(
        message("", attachments=[{"file_name": "plan.txt", "extracted_content": "Vans"}]),
        message("Reasoning. Yes", "assistant", content=[*hidden, block("Yes")]),
        message("Reasoning", "assistant", content=hidden),
        message(old, "assistant", content=[]),
    )
    turns = [turn["text"] for turn in exported(chat).items[0].details["turns"]]
    assert turns == ["[Attached: plan.txt]\nVans", "Yes", "Before\n\nAfter"]


@pytest.mark.parametrize(
    ("parents", "kept"), [("0aa", "ac"), ("00b", "bc"), ("0a?", "abc"), ([None] * 3, "abc")]
)
def test_retries_are_dropped_only_when_the_links_are_whole(exported, parents, kept):
    pairs = zip("abc", parents, strict=True)
    chat = claude(*(message(key, uuid=key, parent_message_uuid=parent) for key, parent in pairs))
    assert "".join(turn["text"] for turn in exported(chat).items[0].details["turns"]) == kept


def test_only_turns_in_the_window_and_no_empty_conversations(exported):
    times = {"Old": "01T22:59", "In": "01T23:00", "New": "10T09:00"}
    chat = claude(*(message(text, created_at=f"2026-03-{at}Z") for text, at in times.items()))
    reading = exported(chat, claude(uuid="c2", created_at=AT))
    assert [item.text for item in reading.items] == ["Me: In"]
    assert (reading.newest, reading.skipped) == (date(2026, 3, 10), [])


def test_the_newest_copy_of_a_conversation_wins(tmp_path):
    for name, day in (("a", 5), ("b", 4)):
        chat = claude(message(name), updated_at=f"2026-03-0{day}T12:00:00Z")
        write(tmp_path / name / "conversations.json", json.dumps([chat]))
    assert [item.text for item in read(tmp_path).items] == ["Me: a"]


def test_chatgpt_without_children_follows_the_current_branch(exported):
    chat = chatgpt(node("user", "Hi"), node("assistant", "Hello"), create_time=SECONDS, id="g1")
    chat["mapping"]["retry"] = {"parent": "1", "message": node("assistant", "Dropped")}
    reading = exported(chat)
    (item,) = reading.items
    assert (reading.format, item.id, item.details["tool"]) == ("chatgpt", "g1", "ChatGPT")
    assert (item.text, reading.skipped) == ("Me: Hi\n\nAssistant: Hello", [])


def test_chatgpt_dates_fall_back(exported):
    items = exported(
        chatgpt(node("user", "a"), create_time=SECONDS),
        chatgpt(node("user", "b"), node("assistant", "B", create_time=SECONDS), create_time=None),
        chatgpt(node("user", "c"), update_time=SECONDS),
        chatgpt(node("user", "d"), current_node=None),
    ).items
    assert [item.start for item in items] == [LOCAL, LOCAL, LOCAL, None]
    assert [item.text[:5] for item in items] == ["Me: a", "Me: b", "Me: c", "Me: d"]


def test_a_time_in_milliseconds(exported):
    assert exported(chatgpt(node("user", "a"), create_time=SECONDS * 1000)).items[0].start == LOCAL


@pytest.mark.parametrize(
    "chat", [claude(message(), message("no", "?")), chatgpt(node("user", "Hi"), node("?", "no"))]
)
def test_a_message_from_an_unknown_sender_is_counted(exported, chat):
    reading = exported(chat)
    assert (reading.items[0].text, reading.skipped_count) == ("Me: Hi", 1)


def test_only_what_chatgpt_showed_is_read(exported):
    unspoken = ("thoughts", "reasoning_recap", "user_editable_context")
    name, cite = '\ue200entity\ue202["people","Tom Reed",0]\ue201', "\ue200cite\ue202turn0\ue201"
    chat = chatgpt(
        node("system", "no"),
        node("tool", "no"),
        node("user", "no", metadata={"is_visually_hidden_from_conversation": True}),
        node("assistant", "no", recipient="web"),
        *(node("assistant", content={"content_type": kind, "text": "no"}) for kind in unspoken),
        node(
            "user", {"asset_pointer": "x"}, {"content_type": "audio_transcription", "text": "Who"}
        ),
        node("assistant", f"Ask {name} {cite}."),
        node("assistant", content={"content_type": "code", "text": "1 + 1"}),
    )
    assert exported(chat).items[0].text == "Me: Who\n\nAssistant: Ask Tom Reed.\n\nAssistant: 1 + 1"


@pytest.mark.parametrize("parent", ["lost", "2"])
def test_a_broken_or_circular_chain_is_reported(exported, parent):
    chat = chatgpt(node("user", "Hi"), node("assistant", "Hello"))
    chat["mapping"]["2"]["parent"] = parent
    reading = exported(chat)
    assert reading.items[0].text == "Assistant: Hello"
    assert "broken chain" in reading.skipped[0]


def test_an_export_split_over_files_with_one_damaged(tmp_path):
    for n in range(2):
        write(tmp_path / f"conversations-00{n}.json", json.dumps([chatgpt(node("user", str(n)))]))
    write(tmp_path / "conversations-002.json", '[{"ti')
    write(tmp_path / "user.json", '{"id": "u"}')
    reading = read(tmp_path)
    assert [item.text for item in reading.items] == ["Me: 0", "Me: 1"]
    assert [sentence.split()[0] for sentence in reading.skipped] == ["conversations-002.json"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("chunk", [5, 64, 1 << 20])
def test_a_cut_export_gives_what_came_before(tmp_path, monkeypatch, encoding, chunk):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    chats = [claude(message("Zoë 📅 \ude00"), x=None), {"uuid": "private"}, claude(uuid="c3")]
    text = json.dumps(chats, indent=1).replace("\n", "\r\n")[:-20]
    reading = read(write(tmp_path / "x", text, encoding))
    assert [item.text for item in reading.items] == ["Me: Zoë 📅 \ufffd"]
    assert reading.skipped[0] == "Record 2 of x has no list of messages."
    assert "nothing after record 2" in reading.skipped[1]


def test_an_export_with_nothing_readable_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        read(write(tmp_path / "conversations.json", json.dumps([claude(message())])[:-9]))


@pytest.mark.parametrize("content", [[], [{"text": '"chat_messages": []'}], {"type": "user"}])
def test_a_name_does_not_make_an_export(tmp_path, content):
    assert (
        source_support.detect(
            write(tmp_path / "conversations.json", json.dumps(content)), "assistant"
        )
        is None
    )


def test_a_claude_code_log(logged):
    reading = logged(
        {"type": "file-history-snapshot"},
        line("Draft the plan\nfor\u2028vans"),
        line([{"type": "thinking", "thinking": "no"}], "assistant", "r1"),
        line([block("One")], "assistant", "r1", timestamp="2026-03-04T08:59:00Z"),
        line([{"type": "tool_result", "content": "no"}]),
        line([block("Two")], "assistant", "r1"),
        {"type": "yet-to-come", "timestamp": "2026-03-09T09:00:00Z"},
    )
    (item,) = reading.items
    assert (reading.format, item.id, item.title) == ("claude-code", "s1", "Draft the plan")
    assert item.text == "Me: Draft the plan\nfor\u2028vans\n\nAssistant: One\n\nTwo"
    assert (item.start, item.end) == (LOCAL.replace(hour=9, minute=59), LOCAL)
    assert (item.details["tool"], item.details["folder"]) == ("Claude Code", "/home/mira/vans")
    assert (reading.newest, reading.skipped) == (date(2026, 3, 9), [])


def test_machine_written_records_are_not_the_user(logged):
    reading = logged(
        *(line("no", **{flag: True}) for flag in ("isMeta", "isCompactSummary", "isSidechain")),
        line("no", origin={"kind": "hook"}),
        line("<command-name>/clear</command-name>\n<command-args></command-args>"),
        line("<local-command-stdout>no"),
        line([block("[Request interrupted by user]")]),
        line("<system-reminder>no</system-reminder>Fix <b>this</b>", origin={"kind": "human"}),
    )
    assert reading.items[0].details["turns"] == [{"role": "human", "text": "Fix <b>this</b>"}]


@pytest.mark.parametrize(
    ("extra", "title"),
    [
        ([{"type": "summary", "summary": "Vans", "leafUuid": "u1"}], "Vans"),
        ([{"type": "summary", "summary": "Vans", "leafUuid": "elsewhere"}], "x" * 500),
        ([{"type": "custom-title", "customTitle": "A"}, {"type": "ai-title", "aiTitle": "B"}], "A"),
    ],
    ids=["summary", "another log's summary", "chosen"],
)
def test_claude_code_titles(logged, extra, title):
    assert logged(*extra, line("x" * 500, uuid="u1")).items[0].title == title


def test_all_projects_one_project_and_no_subagents(tmp_path):
    for name in ("a/s1", "b/s2", "a/agent-1", "a/s1/subagents/x"):
        write(tmp_path / f"{name}.jsonl", jsonl(line("Hi", sessionId=name)))
    assert [item.id for item in read(tmp_path).items] == ["a/s1", "b/s2"]
    assert [item.id for item in read(tmp_path / "a").items] == ["a/s1"]
    assert "subagent" in read(tmp_path / "a/agent-1.jsonl").notes[0]


def test_damaged_overlong_and_half_written_lines_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD", 500)
    text = "private\n" + jsonl(line("x" * 2000), line("Kept"), line(None), line("Lost"))[:-9]
    reading = read(write(tmp_path / "s1.jsonl", text))
    assert reading.items[0].text == "Me: Kept"
    assert [sentence.split()[1] for sentence in reading.skipped] == ["1", "2", "4", "5"]


@pytest.mark.parametrize(
    "mark",
    [
        *("【19†source】", " 【4:0†price list.pdf】【7†L1-L4】", " citeturn0search1turn0news2"),
        *("&#8203;``【oaicite:0】``&#8203;", " :contentReference[oaicite:1]{index=1}"),
        *(" [oai_citation:1‡example.com](https://example.com/a_(b))", "\ue200cite\ue202turn0view1"),
    ],
)
def test_citation_marks_are_removed_from_replies_only(exported, mark):
    asked, reply = (
        "What is 【1†source】?",
        f"【重要】 It is \ue200url\ue202cheap\ue202x\ue201{mark}.",
    )
    chat = chatgpt(node("user", asked), node("assistant", reply), create_time=SECONDS)
    assert exported(chat).items[0].text == f"Me: {asked}\n\nAssistant: 【重要】 It is cheap."
