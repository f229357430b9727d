"""An old vault costs little more than a new one, and no short cut changes an answer."""

import shutil
from collections import Counter
from datetime import date, timedelta
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, LOG, SETTINGS, TASKS, TODAY, Folder, event

from contextos_vault.editing.distill import evidence, skip_cache
from contextos_vault.markdown import note as note_module
from contextos_vault.markdown.links import links_in, targets_in
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.outline import outline
from contextos_vault.storage import journal, signatures
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.transaction import Store
from contextos_vault.vault import cache, snapshot
from contextos_vault.vault.content import seals, tasks
from contextos_vault.vault.link_cache import LinkAwareCache

LAST_FRIDAY = "2026-03-06"
DAYS = [date(2026, 3, 6) - timedelta(days=n) for n in range(101)]
OTHER_LOG = f"{DATA}/Domains/green-buying/_log.md"


def journal_of(day):
    return f"{DATA}/Daily-Journal/{day}.md"


def meeting_of(day):
    return f"{DATA}/Meeting-Notes/{day} Sync.md"


def write_days(folder):
    folder.write(f"{DATA}/People/Ines.md", "Leads sales.\n")
    for day in DAYS:
        head = f"---\ndate: {day}\ntitle: Weekly\ndomain: sales\n---\n"
        folder.write(meeting_of(day), f"{head}Decision: ask [[Ines]] about {day:%j}\n")
        said = f"Decision: follow [[{day} Sync]]\n\nDecision: paint van {day:%j}\n\n[[Plan]] it.\n"
        folder.write(journal_of(day), said)


@pytest.fixture(autouse=True)
def stamps_trusted_at_once(monkeypatch):
    for tick in ("FINE_TICK", "_COARSE_TICK"):
        monkeypatch.setattr(signatures, tick, -(10**9))


@pytest.fixture
def aged(empty):
    """Months of journals and meetings, all distilled, and then seen once more."""
    for name in ("sales", "green-buying"):
        empty.domain(name, updated=str(DAYS[-1]))
    filed = "".join(
        f"## Completed → Week of {day}\n\n- [x] Sweep\n- [x] Wash van [[{day} Sync]]\n"
        f"- [x] Ring [[Ines]] #domain/sales ✅ {day}\n\n"
        for day in DAYS[4::7]
    )
    empty.write(TASKS, f"# Tasks\n\n## Active\n\n- [ ] Count #domain/sales\n\n{filed}")
    write_days(empty)
    empty.distill(today=LAST_FRIDAY)
    empty.distill("--dry-run")
    return empty


def spy(monkeypatch, module, name):
    """The arguments of each call."""
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or real(*given))
    return calls


def sources_read(monkeypatch):
    reads = [spy(monkeypatch, module, "read_bytes") for module in (snapshot, cache)]
    folders = ("Daily-Journal/", "Meeting-Notes/")
    return lambda: {str(c[0]) for r in reads for c in r if any(f in str(c[0]) for f in folders)}


def test_distill_reads_only_what_is_new_or_edited(aged, monkeypatch):
    aged.journal(12, "Decision: hire #domain/sales\n")
    aged.append(journal_of(DAYS[50]), "\nDecision: an afterthought #domain/sales\n")
    read = sources_read(monkeypatch)
    aged.run("distill")
    assert len(read()) == 3  # with the meeting that the old journal links to
    assert "hire" in aged.read(LOG) and "an afterthought" in aged.read(LOG)


def test_distill_parses_no_task_that_was_filed_before(aged, monkeypatch):
    aged.meeting(12, "## Actions → Mine\n\n- [ ] Order beans\n")
    parsed = spy(monkeypatch, tasks, "task_in")
    aged.distill()
    assert "Order beans" in aged.read(TASKS)
    assert not [line for line, *_ in parsed if "[[Ines]]" in line or "Wash" in line]


def test_a_first_distill_parses_nothing_from_before_its_window(folder, monkeypatch):
    write_days(folder)
    parsed = spy(monkeypatch, evidence, "items_of")
    folder.distill()
    assert not [note for _, note, _ in parsed if "Weekly-Journals" not in note.path]
    folder.distill()
    read = sources_read(monkeypatch)
    folder.distill()
    assert len(read()) < 10


def test_a_briefing_reads_few_meetings(aged, monkeypatch):
    aged.calendar(event("Weekly", 9), event("Something new", 11))
    aged.run("status")  # new settings may change where any passage belongs
    aged.run("briefing", "--dry-run")  # the first one looks for deadlines in every recent note
    read = sources_read(monkeypatch)
    shown = aged.run("briefing").stdout
    assert len([path for path in read() if "Meeting-Notes" in path]) < 5
    assert shown.count("no earlier note") == 1
    assert "domain: sales" in aged.read(f"{DATA}/Meeting-Notes/{TODAY} Weekly.md")


def test_a_write_hashes_no_log_that_is_as_it_was_sealed(aged, monkeypatch):
    aged.run("log", "sales", "One.")
    aged.journal(13, "A new file.\n")
    hashed = spy(monkeypatch, seals, "entry_headings")
    aged.run("log", "sales", "Two.")
    assert {log.path for (log,) in hashed} == {LOG}


def test_finished_tasks_stay_unparsed_when_open_ones_are_wanted(monkeypatch):
    note = Note(TASKS, "- [ ] Call\n" + "".join(f"- [x] Chore {n}\n" for n in range(50)))
    parsed = spy(monkeypatch, tasks, "task_in")
    assert tasks.open_tasks_in(note) == note.tasks[:1] and len(parsed) == 1
    assert len(tasks.open_tasks_in(Note(TASKS, note.text, {"x": " "}))) == 51


def test_recovery_opens_no_record_behind_the_last_complete_one(empty, monkeypatch):
    store = Store(empty.root)
    with store.locked():
        for number in range(5):
            store.commit(Change("add", (FileChange(f"{number}.md", None, b"x"),)))
        cut_short = store.journal.begin(Change("cut", (FileChange("a.md", None, b""),)), [], None)
    opened = spy(monkeypatch, journal, "_read_record")
    assert store.journal.pending() == [cut_short] and len(opened) == 2


def replaced(path, old, new):
    return lambda folder: folder.write(path, folder.read(path).replace(old, new, 1))


def renamed(path, name):
    return lambda folder: (folder.root / path).rename((folder.root / path).with_name(name))


def written(path, text):
    return lambda folder: folder.write(path, text)


EDITS = [
    replaced(TASKS, "[ ] Count", "[x] Count"),
    replaced(TASKS, "- [x] Sweep", "- [x] Sweep\n- [x] Mop #domain/sales"),
    replaced(TASKS, "# Tasks", "# sales"),
    replaced(TASKS, "## Completed", "## Completed\n\n- [x] Undated #domain/sales\n\n## Completed"),
    replaced(journal_of(DAYS[9]), "paint", "clean"),
    replaced(journal_of(DAYS[10]), "van", "#domain/sales van"),
    replaced(meeting_of(DAYS[11]), "domain: sales", "domain: green-buying"),
    replaced(meeting_of(DAYS[12]), "title:", "private: true\ntitle:"),
    replaced(meeting_of(DAYS[13]), "Decision", "## 2026-03-17\n\nDecision: later\n\nDecision"),
    replaced(LOG, "ask", "tell"),
    replaced(OTHER_LOG, "Set up.", "Set up by [[Plan]]."),
    replaced(f"{DATA}/Domains/green-buying/_context.md", "updated", "aliases: [van]\nupdated"),
    replaced(f"{DATA}/Distilled/_taken-domain-sales.md", f"- {DAYS[20]} ", "lost "),
    replaced(".contextos/seals/sales.txt", str(DAYS[21]), "damaged"),
    renamed(f"{DATA}/People/Ines.md", "Ines Roth.md"),
    renamed(meeting_of(DAYS[14]), f"{DAYS[14]} Talk.md"),
    written("Domains/sales/Plan.md", "A plan.\n"),
    written(SETTINGS, "private: [Nothing]\n"),
    written("z_contextos/templates/Daily-Journal.md", "[[Plan]] it.\n"),
    lambda folder: folder.project("paint-van", updated="2026-01-01"),
    lambda folder: folder.domain("follow", updated="2026-02-01"),
]


@pytest.mark.parametrize("seed", range(2))
def test_short_cuts_change_no_answer(aged, tmp_path, monkeypatch, seed):
    plain = Folder(shutil.copytree(aged.root, tmp_path / "plain"))
    found = Counter()
    for step, edit in enumerate(Random(seed).sample(EDITS, len(EDITS))):
        today = str(date.fromisoformat(TODAY) + timedelta(days=step))

        def run(folder, edit=edit, today=today):
            edit(folder)
            logged = folder.run("log", "green-buying", "Noted.", today=today).stdout
            return logged, folder.distill(today=today), folder.contents()

        with monkeypatch.context() as patch:
            patch.setattr(evidence, "skippable_notes", lambda *_: set())
            patch.setattr(LinkAwareCache, "get", lambda *_: None)
            expected = run(plain)
        with monkeypatch.context() as patch:
            patch.setattr(
                evidence,
                "skippable_notes",
                lambda *a: found.update(s := skip_cache.skippable_notes(*a)) or s,
            )
            assert run(aged) == expected, step
    assert len(found) >= len(DAYS)


LINES = [
    *("", "", "text", "- item", "  - inner", "> quote", "> ## quoted", "- ## listed", "1. one"),
    *("# One", "## Two", "## Two ##", "### `Three`", "##", "##\tTab", "##x", "####### Seven"),
    *(" ## Indented", "---", "===", "-", "  ---", "## a | b", "a | b", "--- | ---", "|-|", "***"),
    *("```", "~~~", "%%", "<!--", "-->", "<div>", "- <div>", "$$", "`", "    code", "\t", "[a]: b"),
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(LINES), max_size=7))
def test_an_outline_is_the_sections(lines):
    note = Note("a.md", "\n".join(lines))
    assert outline(note) == [(s.title, s.level, s.lines) for s in note.sections]


def test_an_ordinary_log_is_outlined_unparsed(monkeypatch):
    parsed = spy(monkeypatch, note_module, "Structure")
    log = Note(LOG, "---\na: b\n---\n# Log\n\n## 2026-03-02\n\n- One\n\n---\n\n## 2026-03-01\n")
    assert len(outline(log)) == 3 and not parsed


@settings(max_examples=1000)
@given(st.lists(st.sampled_from([*"[]|#\\! a()", "[[", "]]", "[[b]]", "](c)"])).map("".join))
def test_the_quick_way_finds_the_same_targets(line):
    assert list(targets_in(line)) == [link.target for link in links_in(line, line)]
