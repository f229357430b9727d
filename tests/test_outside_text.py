"""Text that the owner did not type must run in no note, and what the owner typed must stay."""

import csv
import io
import json
import re
from contextlib import suppress
from email.message import EmailMessage
from random import Random

import pytest
from active_support import hostile_text, what_runs
from support import CONTEXT, DATA, INBOX, JOURNAL, LOG, SETTINGS, TASKS, event

from contextos_vault import VaultError
from contextos_vault.frontends.mcp.tools.registry import tools_for
from contextos_vault.markdown.note import Note
from contextos_vault.vault.generated import _end_mark, generated_blocks

TOOLS = tools_for(read_only=False)
FIXED_ANSWERS = {"quote": "sales fromspeech is", "name": "Eve", "domain": "sales"}
QUERY = "```dataviewjs\ndv.list([1])\n```"


def running(folder):
    notes = {path: data.decode() for path, data in folder.contents().items() if path[-3:] == ".md"}
    found = {path: what_runs(text) + what_runs(path) for path, text in notes.items()}
    return {path: things for path, things in found.items() if things}


def tool_caller(folder):
    desk = folder.open().desk()
    return lambda tool, **arguments: desk.call(tool, arguments, TOOLS[tool].schema)


def version(call, path):
    return re.search(r"version (\w+)", call("read", path=path))[1]


def write_sources(folder, text):
    """Write an export of each kind, with `text(tag)` wherever a stranger can put some."""

    def line(tag):
        return " ".join(text(tag).split())

    name = line("guest").replace('"', "")
    guests = f'ATTENDEE;CN="{name}":mailto:eve@example.com\nLOCATION:{line("place")}'
    folder.calendar(*(event(line("event"), 15, guests, day) for day in (12, 13, 16)))
    mail = EmailMessage()
    mail["From"] = f'"{name}" <eve@example.com>'.replace("\\", "")
    mail["To"], mail["Subject"] = "mira@example.com", line("mail")
    mail["Date"] = "Fri, 13 Mar 2026 07:00:00 +0000"
    mail.set_content(text("body"))
    folder.write("mail.mbox", b"From eve@example.com Fri Mar 13 07:00:00 2026\n" + bytes(mail))
    folder.write("slack/channels.json", json.dumps([{"id": "C1", "name": "sales"}]))
    users = [{"id": "U1", "name": "eve", "profile": {"real_name": line("user")}}]
    folder.write("slack/users.json", json.dumps(users))
    message = {"type": "message", "user": "U1", "ts": "1773385200.0", "text": text("chat")}
    folder.write("slack/sales/2026-03-13.json", json.dumps([message]))
    table = io.StringIO()
    rows = [["Name", "Due Date", "Assignee"], [text("card"), "2026-03-13", "Mira Vale"]]
    csv.writer(table).writerows(rows)
    folder.write("tasks.csv", table.getvalue())
    when = {"created_at": "2026-03-13T07:00:00Z", "updated_at": "2026-03-13T07:00:00Z"}
    turn = {"uuid": "t", "sender": "human", "text": text("turn"), **when}
    chats = [{"uuid": "c", "name": text("session"), "chat_messages": [turn], **when}]
    folder.write("conversations.json", json.dumps(chats))
    turns = (f"00:0{n}.000 --> 00:0{n}.500\nEve: {line('speech')}\n" for n in range(3))
    folder.write("talks/2026-03-13 Talk `= x` &lt;%+ 1.vtt", "\n".join(["WEBVTT\n", *turns]))
    paths = ("work.ics", "mail.mbox", "slack", "tasks.csv", "conversations.json", "talks")
    sources = {f"s{number}": {"path": path} for number, path in enumerate(paths)}
    sources["s1"]["bodies"] = True
    owner = {"me": {"name": "Mira Vale", "emails": ["mira@example.com"]}, "timezone": "UTC"}
    folder.write(SETTINGS, json.dumps({**owner, "sources": sources}))


def filled(schema, text, name=""):
    """Return a value that fits a question's schema, with `text(tag)` in each free string."""
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        parts = schema.get("properties", {}).items()
        wanted = ((k, v) for k, v in parts if k in schema.get("required", ()) or is_free(k, v))
        return {key: filled(inner, text, key) for key, inner in wanted}
    if schema.get("type") == "array":
        return [filled(schema["items"], text, name)]
    if name in FIXED_ANSWERS:
        return FIXED_ANSWERS[name]
    if name == "key":
        return re.sub(r"[\[\]():]", "", text("answer"))[:40]
    if schema.get("type") == "string":
        return text("answer")[: schema.get("maxLength")]
    return {"boolean": False}.get(schema.get("type"), 1)


def is_free(name, schema):
    return name not in ("due", "old", "finished") and not {"pattern", "format", "enum"} & set(
        schema
    )


@pytest.mark.parametrize("seed", range(3))
def test_nothing_from_a_source_or_a_model_runs(folder, seed):
    random = Random(seed)

    def text(tag):
        return f"sales from{tag} is {hostile_text(random)}"

    write_sources(folder, text)
    folder.write(INBOX, "## To Process\n\n- a vague thought\n")
    folder.run("briefing")
    before = set(folder.contents())
    folder.run("briefing")
    assert {path for path in set(folder.contents()) - before if path.endswith(".md")} == set()
    folder.run("seed")
    pasted = f"# {' '.join(text('title').split())}\nEve: {text('speech')}\nBo: Yes.\nEve: No."
    rituals = [("transcript", "talks/2026-03-13 Talk `= x` &lt;%+ 1.vtt"), ("transcript", pasted)]
    rituals += [("meeting-prep", "fromevent"), ("debrief", "fromevent")]
    for ritual in (*rituals, *zip(("morning", "inbox", "wrap", "eod", "sow", "eow"), strict=True)):
        run = folder.ritual(*ritual)
        for question in run.get("pending", ()):
            folder.answer(run, question["step"], filled(question["schema"], text))

    assert running(folder) == {}
    written = "".join(folder.read(path) for path in folder.contents() if path.endswith(".md"))
    tags = ("event", "guest", "mail", "chat", "card", "session", "speech", "answer")
    assert [tag for tag in tags if f"from{tag}" not in written] == []
    assert not any(b.user_lines for b in generated_blocks(Note("", folder.read(JOURNAL))))


@pytest.mark.parametrize("seed", range(3))
def test_nothing_written_through_the_server_runs(folder, seed):
    random, call = Random(seed), tool_caller(folder)
    folder.write(INBOX, "## To Process\n")
    call("write", path="Draft", text="Start.")
    olds = {"correct": "cafés", "resolve": "hire"}
    calls = []
    for kind in TOOLS["record"].schema["properties"]["kind"]["enum"]:
        texts = {name: f"a {hostile_text(random)}" for name in ("text", "key", "who", "source")}
        texts["key"] = re.sub(r"[\[\]():]", "", texts["key"])[:60]
        about = {"domain": "sales", "stated": bool(seed), "old": olds.get(kind, "")}
        calls.append(("record", {"kind": kind, **texts, **about}))
    for action in ("new-domain", "new-project", "new-person", "new-meeting"):
        calls.append(("arrange", {"action": action, "name": hostile_text(random)}))
    for name in ("`$= run()`", "&lt;%+ 1 %&gt;"):
        calls.append(("write", {"path": name, "text": "Plain."}))
        calls.append(("arrange", {"action": "move", "name": "Draft", "to": name}))
    for number in range(4):
        head = f"---\ntitle: {json.dumps(hostile_text(random))}\n---\n"
        calls.append(("write", {"path": f"New {number}", "text": head + hostile_text(random)}))
        calls.append(("write", {"path": "Draft", "text": hostile_text(random)}))
        calls.append(("write", {"path": "Draft", "text": "a", "section": hostile_text(random)}))
    written = 0
    for tool, arguments in calls:
        with suppress(VaultError):
            call(tool, **arguments)
            written += 1
    for _ in range(10):  # taking a piece out may arm the rest
        text = folder.read("Draft.md")
        start = random.randrange(len(text))
        edit = {"old": text[start : start + 12], "version": version(call, "Draft")}
        with suppress(VaultError):
            call("write", path="Draft", text=random.choice(["", "`", "<", "\n"]), **edit)

    assert written >= len(calls) // 2
    assert running(folder) == {}


def test_the_server_says_what_it_disarmed(folder):
    reply = tool_caller(folder)("write", path="Plan", text=QUERY)
    assert "Saved as plain text in Plan.md, for safety: a code block" in reply


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (QUERY, "[1]", "run()"),
        ("```html\n\n<b>x</b>\n\n```", "```html\n", "```html\n```\n\n$$\n```\n$$\n"),
    ],
)
def test_the_server_neither_alters_nor_arms_the_owners_code(folder, text, old, new):
    call = tool_caller(folder)
    folder.write("Plan.md", f"{text}\n")
    with pytest.raises(VaultError, match="Only the owner"):
        call("write", path="Plan", old=old, text=new, version=version(call, "Plan"))
    call("write", path="Plan", text="More.")
    assert folder.read("Plan.md") == f"{text}\n\nMore.\n"


def test_the_owners_own_active_content_is_moved_and_copied_as_it_is(folder):
    link = "[the quote](obsidian://open?file=Quote)"
    folder.append(CONTEXT, f"\n## 2026-03-10\n\nWe met.\n\n{QUERY}\n")
    folder.journal(11, f"- Decision: Accept {link} #domain/sales\n")
    folder.write(INBOX, "## To Process\n\n- [ ] Ring <b>Ines</b>\n")
    folder.run("log", "sales", "A <u>good</u> day")
    folder.ritual("inbox")
    folder.ritual("eow")
    assert all(text in folder.read(LOG) for text in (QUERY, link, "<u>good</u>"))
    assert "Ring <b>Ines</b>" in folder.read(TASKS)


@pytest.mark.parametrize(("title", "runs"), [("Sync 2", True), ("x'+run()+'", False)])
def test_a_templates_query_runs_unless_a_title_would_add_code(folder, title, runs):
    template = "# {{title}}\n\n```dataviewjs\ndv.span('{{title}} {{date}}')\n```\n"
    folder.write("z_contextos/templates/Meeting-Note.md", template)
    folder.calendar(event(title, 15))
    folder.run("briefing")
    assert bool(what_runs(folder.read(f"{DATA}/Meeting-Notes/2026-03-13 {title}.md"))) == runs


def test_what_an_earlier_version_wrote_is_found_and_disarmed(folder):
    lines = ["- Call \\<%+ run() %>", "- Plain"]
    block = ["%% contextos:begin briefing %%", "", *lines, "- <u>Mine</u>", "", _end_mark(lines)]
    folder.journal(13, "\n".join([QUERY, "", *block, ""]))
    meeting = folder.meeting(13, "Mine: <% tp.date.now() %>\n", 'title: "Call <%* run() %>"\n')
    found = [(f["path"], f["line"]) for f in folder.findings("active-content")]
    assert found == [(JOURNAL, 7), (meeting, 3)]

    folder.run("validate", "--fix")
    assert folder.findings("active-content") == []
    journal = Note("", folder.read(JOURNAL))
    assert journal.text.startswith(QUERY) and "- Call \\< %+ run() %>" in journal.lines
    assert [journal.lines[n] for n in generated_blocks(journal)[0].user_lines] == ["- <u>Mine</u>"]
    assert folder.read(meeting).endswith('"Call < %* run() %>"\n---\nMine: <% tp.date.now() %>\n')


def test_what_an_earlier_version_wrote_about_people_and_meetings_is_disarmed(folder):
    name, escaped = '"Eve <%* run() %>"', "Eve \\<%\\* run() %>"
    folder.write(f"{DATA}/People/Eve.md", f"---\naliases: [{name}]\n---\n- [confirm] {escaped}\n")
    folder.meeting(13, f"# {escaped}\n", f"title: {name}\nattendees:\n  - {name}\n")
    folder.run("validate", "--fix")
    assert running(folder) == {}


@pytest.mark.parametrize("own", ['<%* say("a&#10;b") %>', '<%* say("<% 1 %>") %>', "&lt;% 1 %&gt;"])
def test_another_command_does_not_pass_for_one_of_the_owners(folder, own):
    folder.write("Mine.md", f"{own}\n")
    tool_caller(folder)("write", path="Mine", text="&lt;%+ run(1&#2) %&gt;")
    assert folder.read("Mine.md") == f"{own}\n\n&lt; %+ run(1&#2) %&gt;\n"


def test_prose_about_templater_lets_no_command_in(folder):
    call = tool_caller(folder)
    folder.write("How.md", "Commands open with `<%`.\n")
    call("write", path="How", text="More.")
    with pytest.raises(VaultError, match="Only the owner"):
        call("write", path="How", text='<%* run("&#") %>')


@pytest.mark.parametrize(("name", "runs"), [("New part", True), ("x'+run()+'", False)])
def test_a_move_through_the_server_keeps_a_command_that_links_to_the_note(folder, name, runs):
    folder.write("Part.md", "Text.\n")
    folder.write("Mine.md", "<% tp.file.include('[[Part]]') %>\n")
    tool_caller(folder)("arrange", action="move", name="Part", to=name)
    assert f"[[{name}]]" in folder.read("Mine.md")
    assert bool(what_runs(folder.read("Mine.md"))) == runs
