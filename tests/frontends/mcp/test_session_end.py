"""The hook that keeps the resume note current, fed with logs in Claude Code's form."""

import json
import os
from datetime import datetime

import pytest
from support import CONTEXT, TODAY, Folder

from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import RefusedError
from contextos_vault.storage.journal import Journal
from contextos_vault.vault.tokens import count_tokens

RESUME = "z_contextos/system/_resume.md"
SEARCH = "mcp__contextos__search"
WRAPPED = f"My own line.\n- As of: {TODAY}\n- Last result: Agreed the price.\n- Next: Ring Ines\n"


def call(tool, hour=12, failed=False, **arguments):
    use = {"type": "tool_use", "id": "t", "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": failed}
    stamp = f"{TODAY}T{hour:02}:00:00.000Z"
    lines = ({"timestamp": stamp, "message": {"content": [block]}} for block in (use, result))
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def write_resume(vault, text):
    vault.write(RESUME, text)
    written = datetime.fromisoformat(f"{TODAY}T10:00Z").timestamp()
    os.utime(vault.root / RESUME, (written, written))


def save(vault, *lines):
    log = vault.root.parent / "log.jsonl"
    log.write_text("".join(lines))
    ran = vault.run("hook", "save", typed=json.dumps({"transcript_path": str(log)}))
    assert (ran.exit_code, ran.stdout) == (0, "")


@pytest.fixture
def vault(empty):
    empty.with_two_domains()
    empty.write("Diary.md", "---\nprivate: true\n---\nzebra\n")
    write_resume(empty, WRAPPED)
    return empty


def test_later_work_is_added_and_comes_back_at_the_start(vault):
    edit = call("Edit", file_path=str(vault.root / CONTEXT))
    huge = json.dumps({"tool_use": "x" * 9_000_000}) + "\n"
    save(vault, huge, call(SEARCH, query="minimum order"), edit, '{"type": "tool_use", "cut')
    assert vault.read(RESUME).startswith(WRAPPED)
    activity = f'{TODAY}, looked up "minimum order"; edited {CONTEXT}'
    assert activity in vault.run("hook", "start").stdout


def change_with_resume(vault, step):
    """Change a note and the resume note together, as the server does."""

    def plan(draft):
        draft.write(CONTEXT, f"{draft.open(CONTEXT).text}{step}\n")
        draft.write(RESUME, f"{WRAPPED}{step}\n")

    Workspace(vault.root, None).write(step, plan)


def save_search(vault, query):
    write_resume(vault, vault.read(RESUME))
    save(vault, call(SEARCH, query=query))
    assert query in vault.read(RESUME)


def test_an_undo_passes_over_what_the_hook_wrote(vault):
    before = vault.contents()
    for step in ("first", "second"):
        change_with_resume(vault, step)
        save_search(vault, "before a compaction")
        save_search(vault, "at the end")
    assert "resume note" not in vault.run("history").stdout
    assert "second" in vault.run("undo").stdout
    assert "first" in vault.run("undo").stdout
    assert vault.contents() == before


def test_an_undo_keeps_what_the_owner_wrote_before_the_hook(vault):
    change_with_resume(vault, "first")
    vault.write(RESUME, f"{vault.read(RESUME)}A later line of mine.\n")
    save_search(vault, "at the end")
    with pytest.raises(RefusedError, match="later edits"):
        Workspace(vault.root, None).undo()


def test_forgetting_reaches_the_copies_of_what_the_hook_wrote(vault):
    save_search(vault, "the zebra merger talks")
    write_resume(vault, WRAPPED)
    vault.run("forget", "the zebra merger talks", "--yes")
    copies = Journal(vault.root).folder.glob("*/*.after")
    assert not any(b"zebra merger" in copy.read_bytes() for copy in copies)


def test_other_work_and_older_or_failed_calls_change_nothing(vault):
    before = vault.contents()
    save(
        vault,
        call(SEARCH, hour=9, query="before the wrap"),
        call(SEARCH, failed=True, query="refused"),
        call("mcp__contextos__context"),
        call("mcp__work__search", query="another vault"),
        call("Edit", file_path=str(vault.root.parent / "README.md")),
    )
    for event in ("", "[]", '{"transcript_path": "absent.jsonl"}'):
        assert vault.run("hook", "save", typed=event).exit_code == 0
    assert vault.contents() == before


def test_nothing_private_secret_or_active_gets_in(vault):
    diary = str(vault.root / "Diary.md")
    save(vault, call("Edit", file_path=diary), call(SEARCH, query="zebra"))
    assert vault.read(RESUME) == WRAPPED
    save(vault, call(SEARCH, query=f"<%* x %>\n![[Diary.md]] ghp_{'aB3x' * 9}"))
    added = vault.read(RESUME).removeprefix(WRAPPED)
    assert added.count("\n") == 1
    assert not any(text in added for text in ("<%*", "![[", "Diary.md", "aB3x"))


@pytest.mark.parametrize("day", [TODAY, "2026-03-01"])
def test_a_full_note_gives_way_only_if_it_is_of_an_earlier_day(vault, day):
    full = f"- As of: {day}\n- Last result: {'word ' * 70}end\n- Next: Ring Ines\n"
    write_resume(vault, full)
    save(vault, call(SEARCH, query="a long question " * 40))
    text = vault.read(RESUME)
    assert "- Next: Ring Ines\n" in text and count_tokens(text) <= 100
    assert text == full if day == TODAY else "a long question" in text


def test_a_folder_that_is_not_set_up_gets_no_file(empty):
    save(empty, call(SEARCH, query="anything"))
    assert list(empty.root.iterdir()) == []


def test_read_only_hooks_save_nothing_and_offer_no_setup(vault, new_folder, monkeypatch):
    fresh = Folder(new_folder())
    assert "`setup`" in fresh.run("hook", "start").stdout
    monkeypatch.setenv("CONTEXTOS_READ_ONLY", "true")
    assert "`setup`" not in fresh.run("hook", "start").stdout
    save(vault, call(SEARCH, query="anything"))
    assert vault.read(RESUME) == WRAPPED
