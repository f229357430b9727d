import json
import re

import pytest
from support import CONTEXT, DATA, INBOX, JOURNAL, LOG, SETTINGS, TASKS

from contextos_vault.frontends.mcp.tools.registry import fixed_text, tools_for
from contextos_vault.vault.tokens import count_tokens

RESUME = "z_contextos/system/_resume.md"


def version(call, path):
    return re.search(r"version (\w+)", call("read", path=path))[1]


def number(said):
    return int(re.match(r"Change (\d+)\.", said)[1])


def test_a_note_is_read_by_link_section_or_lines(call):
    assert call("read", path="[[sales/_context#Key Facts]]").endswith(
        "of 18)\n## Key Facts\n\n- Price: 10\n- Lead: Ines\n"
    )
    assert call("read", path=CONTEXT, from_line=13, to_line=13).endswith(
        "lines 13-13 of 18)\n- Price: 10"
    )
    assert "Key Facts (11); Open Questions (16)" in call("read", path="sales", section="Fakten")
    assert "The note has 18" in call("read", path=CONTEXT, from_line=99)


@pytest.mark.parametrize("budget", [100, 700, 4000])
def test_a_long_note_comes_in_pieces_that_fit_and_add_up(folder, call, budget):
    lines = [f"## Part {n}" if n % 9 == 0 else f"Line {n} of it. " * 3 for n in range(budget // 4)]
    folder.write("Long.md", "\n".join(lines))
    got, start = [], 1
    while start:
        said = call("read", path="Long", from_line=start, budget=budget)
        assert count_tokens(said) <= budget
        start = int(more[1]) if (more := re.search(r"from_line=(\d+)", said)) else 0
        got += said.split("\n")[1 : -1 if more else None]
    assert got == lines


def test_every_result_keeps_to_the_budget_and_says_how_to_get_the_rest(folder, call):
    folder.write(SETTINGS, "budget: 300")
    for n in range(60):
        folder.write(f"Tea/Tin number {n}.md", f"Tea and [[gone {n}]]. " * 30)
    folder.write("Wide.md", "word " * 5000)
    said = [call("context", query="tea"), call("search", query="tea", limit=50), call("validate")]
    said += [call("read", path="Tea"), call("read", path="Wide"), call("context", budget=100)]
    assert [count_tokens(text) <= 300 for text in said] == [True] * 6
    hows = ("`budget`", "`limit`", "Validate one", "`from_line`", "`budget`", "`budget`")
    assert [how for how, text in zip(hows, said, strict=True) if how not in text] == []


def test_replacing_needs_the_version_that_was_read_and_a_context_logs_what_left(folder, call):
    folder.write(CONTEXT, folder.read(CONTEXT).replace("\n", "\r\n"))
    change = {"path": CONTEXT, "old": "cafés.\n\n## Key", "text": "hotels.\n\n## Key"}
    assert "needs `version`" in call("write", **change)
    stale = version(call, CONTEXT)
    folder.append(CONTEXT, "- Typed since?\r\n")
    assert "error[edit-conflict]" in call("write", **change, version=stale)
    current = version(call, CONTEXT)
    assert "Give more of it" in call("write", path=CONTEXT, old="e", text="", version=current)
    assert call("write", **change, version=current).endswith(f"now {version(call, CONTEXT)}.")
    text = folder.read(CONTEXT)
    assert all(
        part in text for part in ("hotels.\r\n\r\n## Key", "Typed since?", "updated: 2026-03-13")
    )
    assert "- Edited out of the context:\n  - We sell to cafés.\n" in folder.read(LOG)


def test_writing_makes_or_adds_and_never_overwrites(folder, call):
    call("write", path="Ideas/Tea", text="# Tea\n\n## Kinds\n\n- Green\n\n## Else")
    call("write", path="Ideas/Tea", text="- Black", section="kinds")
    said = call("write", path="ideas/tea.md", text="See [[Cocoa]].", section="Next")
    assert (
        folder.read("Ideas/Tea.md")
        == "# Tea\n\n## Kinds\n\n- Green\n- Black\n\n## Else\n\n## Next\n\nSee [[Cocoa]].\n"
    )
    assert "warning[link-broken]" in said
    assert "context-dated-history" in call("write", path=CONTEXT, text="## 2026-03-10\n\nWe met.")
    assert "only added to" in call("write", path=LOG, text="x")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("record", {"kind": "log", "domain": "sales", "text": "Tea"}),
        ("record", {"kind": "task", "text": "Tea"}),
        ("record", {"kind": "task-done", "text": "Water"}),
        ("record", {"kind": "capture", "text": "Tea"}),
        (
            "record",
            {"kind": "fact", "domain": "sales", "key": "Price", "text": "9", "stated": True},
        ),
        ("write", {"path": JOURNAL, "text": "Tea"}),
        ("write", {"path": TASKS, "old": "Water", "text": "Water it", "version": None}),
        ("arrange", {"action": "move", "name": "Note", "to": "Moved"}),
        ("arrange", {"action": "new-person", "name": "Ada Brook"}),
        ("ritual", {"name": "wrap"}),
    ],
)
def test_a_retry_lands_once_and_so_does_its_undo(folder, call, tool, arguments):
    folder.append(TASKS, "- [ ] Water 🔁 every day 📅 2026-03-13\n")
    folder.write("Note.md", "x")
    folder.journal(13, "### Sales\n\nDecision: Sell.\n")
    arguments = arguments | ({"version": version(call, TASKS)} if "version" in arguments else {})
    call("record", kind="capture", text="Earlier")
    before = folder.contents()
    change = number(call(tool, **arguments))
    after = folder.contents()
    assert not call(tool, **arguments).startswith("error")
    assert folder.contents() == after != before
    assert ["already" in call("undo", change=change) for _ in range(2)] == [False, True]
    assert folder.contents() == before
    assert call(tool, **arguments).startswith("Change")


def test_going_back_to_an_earlier_value_is_no_retry(folder, call):
    for value in ("11", "12", "11"):
        call("record", kind="fact", domain="sales", key="Price", text=value, stated=True)
    assert "- Price: 11 (source: a conversation on 2026-03-13)" in folder.read(CONTEXT)


def test_an_inferred_fact_waits_until_it_is_confirmed(folder, call):
    call("record", kind="fact", domain="sales", key="Price", text="12", source="[[Tasks]]")
    assert "- Price: 10\n  - [confirm] Price may be 12" in folder.read(CONTEXT)
    (code,) = re.findall(r"(?m)^(\w{6}) ", call("validate", path="z_contextos"))
    call("record", kind="confirm", text=code)
    assert "- Price: 12 (source: [[Tasks]])\n- Lead" in folder.read(CONTEXT)


def test_questions_come_one_at_a_time_the_days_own_first(folder, call):
    folder.journal(6, "### Sales\n\nProse.\n")
    (folder.root / DATA / "Weekly-Journals/Week of 2026-03-02.md").unlink()
    folder.domain("sales", updated="2026-03-01")
    first = call("ritual", name="morning")
    assert (
        re.findall('step="(.*?)"', first),
        "`vault " in first.replace("`vault sources", ""),
    ) == (
        ["filing"],
        False,
    )
    assert 'step="focus"' in call("answer", run="morning", step="filing", answer={"dismiss": [1]})
    offer = call("answer", run="morning-2026-03-13", step="focus", answer={"priorities": ["Tea"]})
    assert ("Ask the owner whether" in offer, "Prose." in offer) == (True, False)
    second = call("answer", run="morning")
    assert ('step="eow.weekly-review.reflect"' in second, "Prose." in second) == (True, True)


def test_a_cleared_conversation_picks_up_where_the_last_stopped(folder, call):
    before = folder.contents()
    call("context", query="what is our price in sales?")
    assert folder.contents() == before
    call("record", kind="next-step", text="Tell Ines " + "and everyone " * 90)
    folder.append(RESUME, "\nMy own line.\n")
    call("record", kind="log", domain="green-buying", text="Tasted.")
    call("ritual", name="morning")
    resume = folder.read(RESUME)
    assert count_tokens(resume.partition("\nMy own line.")[0]) <= 100
    expected = (
        "Intent: what is our price",
        "green-buying, sales",
        "Ran morning",
        "Next: Tell Ines",
        "My own line",
    )
    assert [text for text in expected if text not in folder.run("hook", "start").stdout] == []


def test_the_start_hook_stays_short_whatever_the_vault_holds(folder):
    folder.write(RESUME, "- Next: Tell Ines\n" + "A long memory. \n" * 2500)
    for n in range(150):
        folder.domain(f"area-with-a-long-name-{n}")
    said = folder.run("hook", "start").stdout
    assert len(said) < 10_000
    assert (
        said.index("Tell Ines")
        < said.index(f"Left out: the rest of {RESUME}")
        < said.index("area-with")
    )
    folder.write(SETTINGS, "budgit: 1")
    broken = folder.run("hook", "start")
    assert (broken.exit_code, "budgit" in broken.stdout) == (0, True)


def test_the_edit_hook_tells_of_faults_in_that_note_alone(folder, tmp_path):
    folder.write(INBOX, "[[gone]]\n")
    folder.write("Own.md", "---\nprivate: true\n---\n[[gone]]\n")

    def hook(file):
        typed = file if file[0] == "{" else json.dumps({"tool_input": {"file_path": file}})
        result = folder.run("hook", "edited", typed=typed)
        assert result.exit_code == 0
        return result.stdout

    said = json.loads(hook(str(folder.root / INBOX)))["hookSpecificOutput"]
    assert said["additionalContext"].startswith(f"{INBOX}:1: warning[link-broken]")
    quiet = (
        folder.root / CONTEXT,
        folder.root / "Own.md",
        tmp_path / "Other.md",
        "a.py",
        "{",
        "{}",
    )
    assert [hook(str(file)) for file in quiet] == [""] * 6


def test_stats_count_what_was_served_and_no_more(folder, call):
    assert folder.json("stats")["calls"] == 0
    said = [call("read", path=CONTEXT, section="Key Facts"), call("validate")]
    stats = folder.json("stats")
    assert (stats["calls"], stats["served"]) == (2, sum(map(count_tokens, said)))
    whole = count_tokens(folder.read(CONTEXT))
    assert (stats["compared_served"], stats["compared_whole"]) == (count_tokens(said[0]), whole)
    assert 500 < stats["fixed_cost"] < 1500
    assert folder.json("stats", today="2026-04-30")["calls"] == 0


def test_files_alone_say_what_to_load_in_under_1500_tokens(empty):
    empty.run("init", "--example")
    names = ("project-instructions/router", "project-instructions/contextos-core", "system/_map")
    router, core, chart = (empty.read(f"z_contextos/{name}.md") for name in names)
    assert count_tokens(router + core + chart) < 1500
    assert ("contextos-core.md" in router, "system/_map.md" in core) == (True, True)
    paths = re.findall(r"`(\S*/\S*)`", chart)
    assert len(paths) == 9
    assert all((empty.root / path).is_file() for path in paths)
    empty.run("new", "domain", "legal")
    assert "legal" in empty.read("z_contextos/system/_map.md")


def test_a_pasted_transcript_takes_its_title_and_a_stated_fact_then_settles_its_doubt(folder, call):
    folder.domain("sales", updated="2026-03-13")
    talk = (
        "# Sales stand-up\nAda Brook: The price is twelve now.\nBen Stone: Good.\nAda Brook: Yes."
    )
    call("ritual", name="transcript", input=talk, date="2026-03-13")
    fact = {"key": "Price", "value": "12"}
    heard = {"summary": "Prices.", "facts": [fact | {"quote": "price is twelve"}]}
    call("answer", run="transcript", step="digest", answer=heard)
    said = {"notes": "The price.", "facts": [fact | {"stated": True}]}
    assert "1 fact changed" in call(
        "answer", run="transcript", step="debrief.what-mattered", answer=said
    )
    assert "- Price: 12 (source: [[2026-03-13 Sales stand-up]])\n- Lead" in folder.read(CONTEXT)
    assert "is a guess" not in folder.read(f"{DATA}/Meeting-Notes/2026-03-13 Sales stand-up.md")


@pytest.mark.parametrize(
    ("text", "change", "result"),
    [
        ("one,two\n", {"old": ",", "text": "\n"}, "one\ntwo\n"),
        ("foo bar", {"old": "o b", "text": " "}, "fo ar"),
        ("a\nb\nc\n", {"old": "b\n", "text": ""}, "a\nc\n"),
        ("a\nb\n", {"old": "b\n", "text": "c\n"}, "a\nc\n"),
        ("# A\nx\n# B\nx\n", {"old": "x", "text": "y", "section": "B"}, "# A\nx\n# B\ny\n"),
        ("| a |\n|---|\n| 1 |\n", {"text": "| 2 |"}, "| a |\n|---|\n| 1 |\n| 2 |\n"),
        ("# A\nx\n# B\ny\n", {"text": "```", "section": "A"}, None),
        ("# A\nx\n# B\ny\n", {"old": "x", "text": "<!-- x"}, None),
        ("```\nopen\n", {"text": "More."}, None),
    ],
)
def test_a_write_does_just_what_it_says_or_is_refused(folder, call, text, change, result):
    folder.write("Sub/Deep.md", text)
    said = call("write", path="[[Deep]]", version=version(call, "Deep"), **change)
    assert (folder.read("Sub/Deep.md"), "unclosed-block" in said) == (result or text, not result)


def test_the_same_call_is_a_new_wish_once_its_effect_is_gone(folder, call):
    for kind in ("task", "task-done", "task"):
        call("record", kind=kind, text="Water `vault distill`")
    assert (folder.read(TASKS).count("Water"), folder.read(TASKS).count("[ ] Water")) == (2, 1)
    call("write", path="Again", text="x")
    (folder.root / "Again.md").unlink()
    assert "Made Again.md" in call("write", path="Again", text="x")


def test_a_receipt_tells_what_was_not_used_and_only_new_faults(folder, call):
    assert "Not used by capture: `due`." in call(
        "record", kind="capture", text="x", due="2026-03-20"
    )
    folder.write("_Old.md", "[[gone]]\n")
    assert "gone" not in call("write", path="_Old", text="Fine.")
    assert "Last result: Added to _Old.md." in call("context")
    assert len(call("context", domain="a\n" + "y " * 20000)) < 200


def test_the_operations_of_filing_work_from_a_conversation(folder, call):
    def record(kind, text, **parts):
        return call("record", kind=kind, text=text, stated=True, **parts)

    folder.write(f"{DATA}/People/Ines Roth.md", "Sales.\n")
    record("decision", "Sell tea, because cafés ask", domain="sales")
    record("decision", "Sell no tea, because it spoils", domain="sales", old="Sell tea")
    record("question", "Who packs it?", domain="sales")
    assert "Who packs it?" in folder.read(CONTEXT)
    record("resolve", "Ines does", old="who packs")
    record("name", "Ines Roth", key="Nessie")
    record("promise", "Send the labels", who="Nessie", due="2026-03-20")
    said = record("correct", "We sell to hotels.", old="We sell to cafés", domain="sales")
    loaded = call("context", domain="sales")
    assert "Sell no tea" in loaded and "We sell to hotels." in loaded
    assert "Who packs it?" not in folder.read(CONTEXT)
    assert "Waiting on [[Ines Roth]]: Send the labels" in folder.read(TASKS)
    assert folder.json("confirm", "list")["items"] == []
    change = folder.json("filed")["changes"][0]["id"]
    assert change in said
    record("take-back", change)
    assert "We sell to cafés." in folder.read(CONTEXT)


def test_what_the_owner_did_not_say_changes_nothing_until_it_is_confirmed(folder, call):
    call(
        "record", kind="correct", text="We sell to hotels.", old="We sell to cafés", domain="sales"
    )
    assert "We sell to cafés.\n" in folder.read(CONTEXT)
    assert len(folder.json("confirm", "list")["items"]) == 1


def test_the_tool_list_and_the_questions_are_cheap(northwind):
    assert len(tools_for(read_only=False)) <= 10
    assert len(fixed_text()) <= 6000
    handlers, schema = northwind.open().desk(), tools_for(read_only=False)["ritual"].schema
    for name in ("filing", "wrap", "transcript"):
        question = handlers.call("ritual", {"name": name}, schema).partition("=== Question")[2]
        shape = count_tokens(question.partition("=== Schema")[2])
        assert 0 < shape <= min(350, count_tokens(question) / 2), name
    (pending,) = northwind.ritual("filing")["pending"]
    assert count_tokens(json.dumps(pending["schema"])) <= 350


def test_a_skipped_question_is_not_given_as_the_next_step(call):
    call("ritual", name="morning")
    assert "Next: answer the questions" in call("context")
    call("answer", run="morning", step="focus", skip="Not today")
    assert "answer the questions" not in call("context")
