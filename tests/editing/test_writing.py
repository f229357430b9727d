import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CONTEXT, DATA, LOG, TASKS, TODAY, Folder

from contextos_vault.markdown.note import Note

INBOX = "Daily/Notes.md"


def test_log_lines_gather_under_today(folder):
    folder.run("log", "sales", "Met", "[[Tasks]]", "#domain/sales")
    assert folder.json("log", "Sales", "-5% on #odd\n## 2020-01-01")["changed"] == [LOG]
    today = "## 2026-03-13\n\n- Met [[Tasks]] #domain/sales\n- -5% on \\#odd\n  \\## 2020-01-01\n"
    assert f"# Log\n\n{today}\n## 2026-03-01" in folder.read(LOG)


MARKUP = st.lists(
    st.sampled_from(
        [
            *(
                "\n",
                "\r",
                " ",
                "\t",
                "    ",
                "word",
                "## 2020-01-01",
                "#odd",
                "---",
                "===",
                "- ",
                "[ ] ",
                "1. ",
            ),
            *(
                "> ",
                "```",
                "~~~",
                "`",
                "%%",
                "<!--",
                "<div>",
                "$$",
                "$",
                "^id",
                "|",
                "|-|",
                "[^1]: ",
                "\\",
                "\x00",
            ),
        ]
    ),
    max_size=10,
).map("".join)


@given(
    text=MARKUP,
    command=st.sampled_from(
        [["log", "sales"], ["capture"], ["task", "add"], ["fact", "sales", "Key"]]
    ),
)
def test_given_text_stays_one_plain_bullet(tmp_path_factory, text, command):
    folder = Folder(tmp_path_factory.mktemp("vault")).with_two_domains()
    folder.write(INBOX, "## To Process\n\n## Archive\n")

    def shape():
        notes = [Note(path, folder.read(path)) for path in (LOG, INBOX, TASKS, CONTEXT)]
        kinds = [b.kind for note in notes for b in note.blocks if b.kind != "paragraph"]
        return sorted(kinds), [(n.tags, n.block_ids, len(n.tasks)) for n in notes]

    folder.run(*command, "plain")
    expected = shape()
    folder.run("undo")
    assert folder.run(*command, f"{text} end" if text else "end").exit_code == 0
    assert shape() == expected


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        (["log", "sales", "Due [YYYY-MM-DD]"], 1, "placeholder-left"),
        (["fact", "sales", "Story", "word " * 2000], 1, "context-over-budget"),
        (["fact", "sales", "2026-03-01", "happened"], 1, "context-dated-history"),
        (["fact", "sales", "a: b", "c"], 2, "read back"),
        (["log", "sales", "caf\udce9"], 2, "not UTF-8"),
        (["log", "sales", " "], 2, "empty"),
        (["capture", "x" * 100_001], 2, "100,000"),
        (["task", "add", "Call", "--due", "soon"], 2, "YYYY-MM-DD"),
        (["task", "done", "nothing"], 2, "No open task"),
        (["new", "domain", "Sales"], 1, "exists"),
        (["ship", "nothing"], 2, "no project"),
        (["confirm", "accept", "abc"], 2, "vault confirm"),
    ],
)
def test_a_refused_edit_says_why_and_writes_nothing(folder, command, status, said):
    before = folder.contents()
    result = folder.run(*command)
    assert (result.exit_code, said in result.stderr) == (status, True)
    assert folder.contents() == before


def test_old_errors_never_block_an_edit(folder):
    folder.append(CONTEXT, "\n## 2026-03-01\n\n[PLACEHOLDER] " + "word " * 2000)
    folder.append(LOG, "\n## Undated\n")
    assert folder.json("fact", "sales", "Price", "12")["changed"][-2:] == [CONTEXT, LOG]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_edit_keeps_everything_about_the_file_that_it_does_not_mean_to_change(folder, encoding):
    text = "---\r\nzip: 01234 # c\r\ndomain: 'sales'\r\nupdated: \"{}\"\r\n---\r\n"
    text += "## Key Facts\r\n* **Price:** 10 ^p{}"
    folder.write(CONTEXT, text.format("2026-03-08", "").encode(encoding))
    folder.run("fact", "sales", "Größe", "1")
    assert (folder.root / CONTEXT).read_bytes() == text.format(TODAY, "\r\n* Größe: 1").encode(
        encoding
    )


def test_a_note_in_a_windows_code_page_is_named_and_not_touched(folder):
    folder.write(TASKS, "- [ ] Café\n".encode("cp1252"))
    assert "not UTF-8" in folder.run("task", "add", "x").stderr
    assert (folder.root / TASKS).read_bytes() == "- [ ] Café\n".encode("cp1252")


def test_tasks_are_added_listed_and_ticked(folder):
    folder.run("task", "add", "Call Oskar", "--due", "2026-03-20", "--domain", "sales")
    folder.run("task", "add", "Call Ines")
    assert folder.json("task", "list")["tasks"] == [
        {"line": 5, "text": "Call Oskar #domain/sales", "due": "2026-03-20"},
        {"line": 9, "text": "Call Ines", "due": None},
    ]
    assert "5: Call Oskar; 9: Call Ines" in folder.run("task", "done", "call").stderr
    folder.run("task", "done", "oskar")
    folder.run("task", "done", "9")
    assert folder.read(TASKS).count(f"✅ {TODAY}") == 2
    assert folder.json("task")["tasks"] == []


@pytest.mark.parametrize(
    ("fields", "following"),
    [
        ("🔁 every week ⏳ 2026-03-09 📅 2026-03-10", "🔁 every week ⏳ 2026-03-16 📅 2026-03-17"),
        ("🔁 every month 📅 2026-01-31", "🔁 every month 📅 2026-02-28"),
        ("🔁 every 2 days when done 📅 2026-03-01", "🔁 every 2 days when done 📅 2026-03-15"),
        (
            "[repeat:: every weekday] [due:: 2026-03-13]",
            "[repeat:: every weekday] [due:: 2026-03-16]",
        ),
    ],
)
def test_ticking_a_repeating_task_adds_the_next(folder, fields, following):
    folder.write(TASKS, f"- [ ] Report {fields} ^r\n")
    folder.run("task", "done", "report")
    first, second = folder.read(TASKS).splitlines()
    assert first == f"- [ ] Report {following}"
    assert second.startswith(f"- [x] Report {fields} ")
    assert second.endswith((f"✅ {TODAY} ^r", f"[completion:: {TODAY}] ^r"))


def test_a_repeat_that_cannot_be_worked_out_is_not_ended(folder):
    folder.write(TASKS, "- [ ] Report 🔁 every month on the last Friday\n")
    assert folder.run("task", "done", "report").exit_code == 1


def test_new_notes_are_valid_and_steal_no_link(empty):
    empty.run("init")
    empty.write("Elsewhere/In/A/Very/Long/Path/Indeed/Ada Roth.md", "")
    empty.write("a.md", "[[Ada Roth]]")
    for command in (
        ["domain", "Green Buying"],
        ["project", "New shop", "--domain", "green-buying", "--target", "2026-06-01"],
        ["person", "Ada Roth", "--role", "Buyer: beans"],
        ["meeting", "1:1 Mira/Tomas\n# x", "--attendee", "ada roth", "--domain", "green-buying"],
    ):
        assert empty.run("new", *command).exit_code == 0
        assert empty.run("new", *command).exit_code == 1
    assert empty.findings() == []
    assert empty.read("a.md") == "[[Indeed/Ada Roth]]"
    assert "[[People/Ada Roth]]" in empty.read(f"{DATA}/Meeting-Notes/{TODAY} 1-1 Mira-Tomas x.md")
    assert "| active | 2026-06-01 | green-buying |" in empty.read("Projects/_projects-index.md")


def test_shipping(folder):
    folder.project("shop")
    folder.write("Projects/shop/plan.png", b"\x89PNG\xff")
    table = folder.write(
        "Projects/_projects-index.md",
        "| Project | Status |\n|---|---|\n| [[Projects/shop/_index\\|Shop]] | active |\n",
    )
    before = folder.contents()
    folder.run("ship", "Shop")
    shipped = folder.read("Projects/Complete/shop/_index.md")
    assert "status: shipped" in shipped
    assert f"**{TODAY}** — Shipped.\n\n**2026-03-02**" in shipped
    assert folder.read(table).endswith("| [[Projects/Complete/shop/_index\\|Shop]] | shipped |\n")
    assert not (folder.root / "Projects/shop").exists()
    assert folder.findings() == []
    assert folder.json("ship", "shop")["changed"] == []
    folder.run("undo")
    assert folder.contents() == before


WRITER = """
import sys
from contextos_vault import Vault
edits = Vault.open(sys.argv[1]).edits()
for number in range(25):
    edits.log("sales", f"entry {sys.argv[2]}-{number}")
"""


def test_eight_processes_adding_two_hundred_entries_lose_none(folder):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, folder.root, str(n)]) for n in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    entries = [line for line in folder.read(LOG).splitlines() if "entry" in line]
    assert sorted(entries) == sorted(f"- entry {w}-{n}" for w in range(8) for n in range(25))


COMMANDS = [
    *(
        ["log", "sales", "Note [[Plan]]"],
        ["fact", "sales", "Price", "11"],
        ["fact", "sales", "Rent", "5"],
    ),
    *(
        ["capture", "Idea"],
        ["task", "add", "Call"],
        ["task", "done", "Call"],
        ["new", "person", "Plan"],
    ),
    *(["mv", "a/Plan", "b/Plan"], ["mv", "b", "c/d"], ["archive", "a"], ["ship", "shop"]),
    *(
        ["distill"],
        ["briefing"],
        ["validate", "--fix"],
        ["new", "domain", "hr"],
        ["undo"],
        ["undo"],
    ),
]


@given(st.lists(st.tuples(st.sampled_from(COMMANDS), st.integers(0, 1)), max_size=8))
@settings(max_examples=30)
def test_any_sequence_of_edits_and_undos_adds_no_error_and_unwinds_exactly(tmp_path_factory, steps):
    folder = Folder(tmp_path_factory.mktemp("vault")).with_two_domains()
    folder.project("shop")
    folder.write("a/Plan.md", "[[Projects/shop/_index]]\r\n")
    folder.meeting(10, "Decision: follow [[Plan]]\n\nPrice: 12\n")
    states, day = [folder.contents()], 13
    for command, days in steps:
        day += days
        today = f"2026-03-{day}"
        recorded = len(folder.open().history())
        folder.run(*command, today=today)
        if len(folder.open().history()) > recorded:
            states = states[:-1] if command == ["undo"] else [*states, folder.contents()]
        assert folder.contents() == states[-1]
        found = folder.findings(today=today)
        assert [f for f in found if f["severity"] == "error" or f["rule"] == "link-broken"] == []
    while len(states) > 1:
        folder.run("undo", today=f"2026-03-{day}")
        states.pop()
        assert folder.contents() == states[-1]


def test_a_heading_inside_a_fence_is_no_section_to_write_in(folder):
    fenced = "## Setup\n  ~~~\n## To Process\n  ~~~~\n"
    folder.write(INBOX, f"{fenced}## Archive\n")
    folder.run("capture", "Idea")
    assert folder.read(INBOX) == f"{fenced}\n## To Process\n\n- Idea\n\n## Archive\n"


def test_broken_properties_refuse_a_property_edit_and_get_no_second_block(folder):
    folder.write("Projects/shop/_index.md", "---\ntitle: [oops\n---\nBody")
    before = folder.contents()
    assert "do not parse" in folder.run("ship", "shop").stderr
    assert folder.contents() == before


@pytest.mark.parametrize("old", ["[YYYY-MM-DD]", "ghp_" + "a1B2" * 9])
def test_a_faulty_value_can_be_replaced_and_its_fault_does_not_reach_the_log(folder, old):
    folder.domain("sales", f"## Key Facts\n\n- Key: {old} %% mine %%\n")
    assert "Moved to the log: Key: " in folder.run("fact", "sales", "Key", "> 5%").stdout
    assert folder.read(CONTEXT).endswith("- Key: > 5% %% mine %%\n")
    assert folder.findings() == []


def test_a_key_that_heads_a_list_is_not_given_a_twin(folder):
    folder.domain("sales", "## Key Facts\n\n- Suppliers:\n\t- Acme\n")
    assert "heads a list" in folder.run("fact", "sales", "Suppliers", "Cog").stderr


def test_a_private_task_list_is_not_quoted(folder):
    folder.write(TASKS, "---\nprivate: true\n---\n- [ ] Zebra one\n- [ ] Zebra two\n")
    outputs = [folder.run("task", *words).output for words in (["list"], ["done", "zebra"])]
    assert [("private" in text, "Zebra" in text) for text in outputs] == [(True, False)] * 2
