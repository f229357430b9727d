"""The speed that the benchmarks show, held by counting work."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import pytest
from support import CONTEXT, SETTINGS, TASKS, TODAY

from contextos_vault.frontends.mcp.tools.registry import tools_for
from contextos_vault.markdown import blocks, note
from contextos_vault.search.index import search_index
from contextos_vault.storage import reading, signatures
from contextos_vault.storage.user_dirs import config_folder
from contextos_vault.vault import live
from contextos_vault.vault.cache import parsed_note_cache
from contextos_vault.vault.content import tasks

NOTES = 120
HEAVY = {"jsonschema", "markdown_it", "mcp", "numpy", "rapidfuzz", "tiktoken", "watchdog"}


@pytest.fixture
def many(empty):
    config_folder().mkdir(parents=True)
    (config_folder() / "config.yaml").write_text("embeddings: off\n")
    empty.write(SETTINGS, "budget: 1000\n")
    for n in range(NOTES):
        empty.write(
            f"Zoo/n{n}.md", f"# Pen {n}\n\n- The otter{n} lives by [[n{n // 2}#Pen {n // 2}]].\n"
        )
    settle()
    return empty


@pytest.fixture
def work(monkeypatch):
    """How many notes were read, parsed and looked at since it was last asked."""
    counts = Counter()

    def counting(name, function, is_counted=lambda first: str(first).endswith(".md")):
        def counted(first, *rest, **options):
            counts[name] += is_counted(first)
            return function(first, *rest, **options)

        return counted

    monkeypatch.setattr(reading, "open", counting("read", open), raising=False)
    monkeypatch.setattr(note, "Structure", counting("parsed", note.Structure, bool))
    monkeypatch.setattr(os, "stat", counting("statted", os.stat))

    def since():
        done = counts.copy()
        counts.clear()
        parsed_note_cache.clear()  # as in a new process
        return done

    return since


def settle():
    time.sleep(signatures.FINE_TICK / 1e9)


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "contextos_vault", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_validate_parses_a_note_once_and_then_only_what_a_save_touches(many, work):
    assert many.open().validate().files == work()["parsed"] == NOTES
    many.open().validate()
    assert work() == {"read": 0, "statted": NOTES}
    many.write("Zoo/n7.md", "# Cage\n")
    settle()
    broken = [finding.path for finding in many.open().validate().findings]
    assert (broken, work()["parsed"]) == (["Zoo/n14.md", "Zoo/n15.md"], 3)


def test_a_new_day_checks_no_note_that_has_no_date(many, work):
    many.open().validate(), work()
    many.open("2027-01-01").validate()
    assert work()["read"] == 0


def test_a_search_reads_only_what_it_found_and_parses_nothing(many, work):
    assert many.open().index().added == work()["parsed"] == NOTES
    assert (many.open().index().added, work()["read"]) == (0, 0)
    assert [hit.path for hit in many.open().search("otter7").results] == ["Zoo/n7.md"]
    assert +work() == {"read": 1, "statted": NOTES + 1}


def test_the_server_looks_only_at_what_it_heard_of(many, work, monkeypatch, await_events):
    monkeypatch.setattr(live, "FEW_FILES", 0)
    with closing(many.open().desk(lasting=True)) as desk:

        def search(query):
            return desk.call("search", {"query": query}, tools_for(False)["search"].schema)

        search("otter1"), work()
        assert "Zoo/n7.md" in search("otter7")
        assert +work() == {"read": 1, "statted": 1}
        many.write("Zoo/n9.md", "A quokka moved in.\n")
        await_events(many)
        assert "Zoo/n9.md" in search("quokka")
        assert (done := work())["statted"] < 5 and done["parsed"] == 1


def test_a_save_makes_the_keys_of_that_note_only(many, monkeypatch, await_events):
    monkeypatch.setattr(live, "FEW_FILES", 0)
    with closing(many.open().desk(lasting=True)) as desk:
        schema = tools_for(False)["search"].schema
        desk.call("search", {"query": "otter1"}, schema)
        paths, note_key = set(), search_index.note_key
        monkeypatch.setattr(
            search_index, "note_key", lambda path, *rest: paths.add(path) or note_key(path, *rest)
        )
        many.write("Zoo/n9.md", "A quokka moved in.\n")
        await_events(many)
        assert "Zoo/n9.md" in desk.call("search", {"query": "quokka"}, schema)
        assert paths == {"Zoo/n9.md"}


def test_the_headings_of_a_stored_list_are_found_without_its_items(monkeypatch):
    text = "# Pens\n" + "- An otter\n" * 50
    rows = [(b.kind, b.start, b.end, b.level) for b in note.Note("a.md", text).top_blocks]
    built, block = [], blocks.Block
    monkeypatch.setattr(blocks, "Block", lambda *row: built.append(row[0]) or block(*row))
    restored = note.Note("a.md", text)
    restored.restore_top_blocks(rows)
    assert (restored.section_at(30).title, built) == ("Pens", ["heading"])


def test_the_grammar_reads_each_shape_once(monkeypatch):
    parsed, parse = [], blocks.parse_blocks
    monkeypatch.setattr(blocks, "parse_blocks", lambda lines: parsed.extend(lines) or parse(lines))
    lines = [
        line for n in range(500) for line in (f"## Day {n}", "", f"- Fed {n}", f"Went {n}", "")
    ]
    assert len(blocks.Structure(lines, 0).blocks) == 1500
    assert len(parsed) < 20


def test_help_imports_no_command_and_none_of_the_library():
    ours = {name.partition(".")[2] for name in imported("--help") if name.startswith("contextos")}
    assert ours == {
        "",
        "frontends",
        *(f"frontends.{m}" for m in ("cli", "cli.main", "cli.menu")),
        "errors",
        "hints",
    }


@pytest.mark.parametrize("command", [["validate"], ["search", "otter7"], ["index"]])
def test_a_second_run_imports_nothing_heavy(many, command):
    arguments = [*command, "--vault", str(many.root), "--today", TODAY]
    assert "markdown_it" in imported(*arguments)
    modules = imported(*arguments)
    assert not modules & HEAVY
    assert not any(
        name.startswith(("contextos_vault.rituals", "contextos_vault.sources")) for name in modules
    )


def test_distill_reads_a_task_once_however_many_entries_move(folder, monkeypatch):
    days = (f"\n## 2025-{1 + n // 28:02}-{1 + n % 28:02}\n\n- [ ] Job {n}\n" for n in range(60))
    folder.append(CONTEXT, "".join(days))
    read, task_in = [], note.task_in
    for module in (note, tasks):
        monkeypatch.setattr(module, "task_in", lambda *given: read.append(given) or task_in(*given))
    folder.distill()
    assert "Job 59" in folder.read(TASKS)
    assert len(read) < 10 * 60
