"""What is unread, who says so, and that nothing leaves the queue unseen."""

import json
import re
import shutil
from random import Random

import pytest
from support import CONTEXT, DATA, FORMAT_1, LOG, SHARED_DATA, Folder, question, statuses

from contextos_vault.frontends.mcp.tools.registry import tools_for

SAID = "2 unread passages, the oldest from 2026-03-10"


def test_everything_that_reports_on_a_context_says_what_is_unread(folder):
    folder.journal(10, "they moved the cutoff\n")
    folder.meeting(11, "rain\n", "")
    vault, board = folder.open(), folder.open().board()
    commands = (
        *(["status"], ["validate"], ["context"], ["context", "price"], ["context", "zebra"]),
        *(
            ["context", "--domain", "sales", "--budget", "100"],
            ["context", "--as-of", "2026-03-09"],
        ),
        *(["briefing"], ["ritual", "run", "context-audit"], ["distill"], ["ritual", "run", "eow"]),
    )
    texts = [folder.run(*command).stdout for command in commands]
    texts += [folder.read(f"{DATA}/Weekly-Journals/Week of 2026-03-09.md")]
    texts += [folder.read("z_contextos/system/_map.md"), json.dumps(board.health())]
    texts += [json.dumps(board.today()["unread"]), vault.desk().orientation()]
    texts += [vault.desk().call("read", {"path": CONTEXT}, tools_for(True)["read"].schema)]
    assert [text for text in texts if SAID not in text or "no-change" in text] == []
    assert "recorded already" not in json.dumps(folder.ritual("wrap"))
    assert folder.json("status")["unread"] == 2


def test_the_list_is_oldest_first_with_a_suggested_domain(folder):
    folder.domain("green-buying", "## Key Facts\n\n- Origin: Peru\n")
    journal = folder.journal(12, "- rain\n  - heavy\n\nperu is late\n")
    folder.meeting(10, "Prose.\n")
    listed = folder.json("unread")["passages"]
    assert [(p["date"], p["text"], p["suggested"]) for p in listed] == [
        ("2026-03-10", "Prose.", ["sales"]),
        ("2026-03-12", "- rain\n  - heavy", []),
        ("2026-03-12", "peru is late", ["green-buying"]),
    ]
    assert (listed[2]["path"], listed[2]["line"]) == (journal, 4)


@pytest.mark.parametrize(
    ("edited", "is_unread"),
    [
        ("* We **stay** with\n  Acme #domain/sales ^id\n  - for now\n", False),
        ("- we stay with Acme\r\n\t- for now\r\n", False),
        ("- we stay with Acme\n", True),
        ("- we don't stay with Acme\n  - for now\n", True),
    ],
)
def test_only_an_edit_to_its_words_makes_a_passage_unread_again(folder, reader, edited, is_unread):
    folder.journal(10, "- we stay with Acme\n  - for now\n")
    reader.ask()
    reader.answer(dismiss=[1])
    folder.journal(10, edited)
    assert bool(folder.unread()) is is_unread


def test_a_marked_line_is_unread_until_it_is_taken_and_needs_no_reader(folder):
    folder.journal(12, "## Sales\n\nDecision: sell tea\n\nPrice: 12\n")
    assert len(folder.unread()) == 2
    run = folder.ritual("morning")
    assert (folder.unread(), statuses(run)["filing"]) == ([], "skipped")
    assert ("sell tea" in folder.read(LOG), "Price: 12" in folder.read(CONTEXT)) == (True, True)


def test_the_toolkits_own_summaries_are_never_queued(folder):
    folder.answer(folder.ritual("wrap"), "session", {"summary": "We talked.", "wins": ["Tea"]})
    pasted = "# Sync\nInes: I will send the list today.\nTom: Good, thank you.\nInes: Fine."
    action = {"who": "Ines", "text": "Send the list", "quote": "send the list"}
    digest = {"summary": "A list.", "actions_of_others": [action]}
    assert "error" not in folder.answer(folder.ritual("transcript", pasted), "digest", digest)
    folder.answer(folder.ritual("morning"), "focus", {"priorities": ["Tea"]})
    folder.answer(folder.ritual("eow"), "weekly-review.reflect", {"summary": "Fine."})
    assert folder.unread() == []


def test_notes_from_before_the_setup_are_a_backlog_that_raises_no_alarm(empty):
    empty.write("2026-01-05.md", "price is 9\n")
    empty.run("init", "--yes", "--domain", "sales")
    empty.run("fact", "sales", "Price", "10")
    listed = empty.json("unread")
    assert (listed["count"], listed["backlog"], empty.json("status")["unread"]) == (0, 1, 0)
    assert "outdated" not in empty.run("briefing").stdout
    assert 'Say "file my backlog"' in empty.ritual("file my notes")["text"]
    run = empty.ritual("file my backlog")
    assert "price is 9" in question(run, "filing")["context"]
    empty.distill()
    empty.append("2026-01-05.md", "\nan afterthought\n")
    assert empty.unread() == ["an afterthought"]


def test_a_long_paragraph_comes_in_parts_and_odd_notes_are_named(folder):
    sentences = [f"Sentence {number} is here." for number in range(400)]
    folder.journal(10, " ".join(sentences))
    folder.journal(11, b"caf\xe9")
    folder.write(f"{DATA}/Meeting-Notes/Undated.md", "when?")
    *parts, undated = folder.unread()
    assert (len(parts) > 2, " ".join(parts), undated) == (True, " ".join(sentences), "when?")
    assert "2026-03-11.md cannot be read" in folder.run("unread").stdout


def test_a_domain_comes_with_its_decisions_and_its_newer_log_entries(folder):
    folder.run("log", "sales", "Decision: No discounts.", today="2026-03-02")
    folder.run("log", "sales", "An old story.", today="2026-03-03")
    folder.run("log", "sales", "The courier is now Brightwheel.", today="2026-03-11")
    text = folder.open().context(domains="sales").text
    assert [x in text for x in ("No discounts", "Brightwheel", "old story")] == [True, True, False]


def test_a_person_files_one_passage_at_a_time_in_the_terminal(folder, reader):
    folder.journal(12, "## Sales\n\nprice is twelve\n\nrain\n\nnot now\n\nhiring: yes\n\nlast\n")
    folder.ritual("filing")
    typed = ["?", "f", "", "1", "12", "", "", "l", "a", "1", "Yes", "", "s"]
    result = folder.run("ritual", "answer", "--ask", typed="\n".join(typed) + "\n")
    assert "sales: Price: 10 → 12" in result.stdout
    assert folder.unread() == ["not now", "last"]
    assert "[confirm]" not in folder.read(CONTEXT)


class TestAVaultOfTheFirstRelease:
    UNREAD = (
        *("Old news of tins.", "Hotels are keen.", "The cutoff has moved to 2pm."),
        "Decision: Paint the door.",
    )

    @pytest.fixture
    def old(self, empty):
        shutil.copytree(FORMAT_1, empty.root, dirs_exist_ok=True)
        return empty

    @pytest.mark.parametrize("command", ["status", "distill", "upgrade"])
    def test_what_was_unrouted_or_unreviewed_is_unread(self, old, command):
        old.run(command)
        assert (tuple(old.unread()), old.json("unread")["backlog"]) == (self.UNREAD, 1)
        assert ("Not yet reviewed" in old.read(CONTEXT)) == (command == "status")
        assert old.read(LOG).count("Sell tea") == 1

    def test_it_is_told_of_the_filing_step_until_it_is_upgraded(self, old):
        before = old.contents()
        assert "`vault upgrade` adds it" in old.run("status").stdout
        assert old.json("ritual", "status", "eow")["steps"]
        assert old.contents() == before
        run = old.ritual("wrap")
        assert ("`vault upgrade` adds it" in run["text"], "filing" in statuses(run)) == (
            True,
            False,
        )
        old.run("upgrade")
        for name in ("morning", "wrap", "eow"):
            run = old.ritual(name)
            assert ("upgrade" in run["text"], statuses(run)["filing"]) == (False, "waiting")
        assert "upgrade" not in old.run("status").stdout

    def test_a_lost_record_of_what_was_read_hides_nothing(self, old):
        old.run("upgrade")
        old.journal(13, "## Sales\n\nNew prose.\n")
        old.distill()
        (old.root / DATA / "Distilled/_taken-read.md").unlink()
        assert {*self.UNREAD, "New prose."} <= set(old.unread())


class Simulation:
    """Each paragraph has a word of its own. `settled` has those that a reader or a marker took."""

    def __init__(self, folder, seed):
        self.folder, self.chance = folder, Random(seed)
        self.serial, self.settled, self.asked, self.undoable = 0, set(), None, []

    def notes(self):
        return sorted(self.folder.root.glob(f"{DATA}/[DM]*[ls]/2026-*.md"))

    def paragraph(self):
        self.serial += 1
        forms = ("talk w{}", "- talk w{}\n  - more", "Decision: w{}", "Decision: w{} #domain/sales")
        return self.chance.choice(forms).format(self.serial)

    def write(self):
        day = self.chance.randint(9, 13)
        path = self.chance.choice(
            ["Daily-Journal/2026-03-{:02}", "Meeting-Notes/2026-03-{:02} Sync"]
        )
        file = self.folder.root / DATA / f"{path.format(day)}.md"
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{self.paragraph()}\n\n{file.read_text() if file.exists() else ''}")

    def edit(self):
        for file in self.chance.sample(self.notes(), min(1, len(self.notes()))):
            self.serial += 1
            file.write_text(re.sub(r"w\d+", f"w{self.serial}", file.read_text(), count=1))

    def move(self):
        for file in [file for file in self.notes() if "Meeting" in str(file)][:1]:
            target = file.with_stem(f"{file.stem}x")
            if self.chance.random() < 0.5:
                file.rename(target)
            else:
                self.folder.run("mv", str(file), str(target))
                self.undoable.append(set())

    def ask(self):
        run = self.folder.ritual("filing")
        self.asked = run["pending"] and (run, run["pending"][0])
        self.undoable.clear()

    def answer(self):
        if not self.asked:
            return
        run, asked = self.asked
        shown = set(re.findall(r"w\d+", asked["context"].partition("=== The vault")[0]))
        event = {"passage": 1, "op": "event", "domain": "sales", "text": "talk"}
        answer = self.chance.choice([{"operations": [event]}, {"operations": []}, {"dismiss": [1]}])
        if "error" not in self.folder.answer(run, asked["step"], answer):
            taken = (
                shown
                if answer.get("operations")
                else set(re.findall(r"(?m)^1\. .*?(w\d+)", asked["context"]))
            )
            self.undoable.append(taken - self.settled)
            self.settled |= taken
            self.asked = None

    def undo(self):
        if self.undoable and self.folder.run("undo").exit_code == 0:
            self.settled -= self.undoable.pop()

    def distill(self):
        self.folder.distill()
        self.undoable.clear()

    def drop_records(self):
        shutil.rmtree(self.folder.root / ".contextos", ignore_errors=True)


@pytest.mark.parametrize("seed", range(8))
def test_no_paragraph_leaves_the_queue_unless_a_reader_or_a_marker_took_it(folder, seed):
    life = Simulation(folder, seed)
    steps = (life.write, life.write, life.ask, life.answer, life.answer, life.edit, life.move)
    for _ in range(4):
        life.write()
    for _ in range(30):
        life.chance.choice([*steps, life.undo, life.distill, life.drop_records])()
        written = {word for file in life.notes() for word in re.findall(r"w\d+", file.read_text())}
        by_marker = set(re.findall(r"Decision: (w\d+)", folder.read(LOG)))
        listed = folder.unread()
        unread = set(re.findall(r"w\d+", " ".join(listed)))
        assert written - life.settled - by_marker <= unread <= written
        assert folder.json("status")["unread"] == len(listed)
        assert ("unread passage" in folder.open().context(domains="sales").text) == bool(listed)


@pytest.mark.parametrize("name", ["theatre", "product"])
def test_with_nobody_answering_every_paragraph_of_a_life_is_unread_or_filed(empty, name):
    life = SHARED_DATA / "lives" / name
    if not life.exists():
        pytest.skip("the lives are not here")
    key = json.loads((life / "key.json").read_bytes())
    files = {path: data for path, data in Folder(life / "vault").contents().items() if data}
    dated = {path for path in files if re.search(r"/\d{4}-\d\d-\d\d[^/]*$", path)}
    for path in files.keys() - dated:
        empty.write(path, files[path])
    empty.run("init", "--yes", *(f"--domain={area}" for area in key["areas"]), today=key["start"])
    for path in dated:
        empty.write(path, files[path])
    empty.ritual("eow", today=key["today"])
    listed = empty.json("unread", today=key["today"])
    kept = [f.read_text("utf-8") for f in empty.root.glob(f"{DATA}/Domains/*/_[cl]*.md")]
    found = " ".join(" ".join([*(p["text"] for p in listed["passages"]), *kept]).split())
    bodies = (re.sub(r"(?s)\A---.*?\n---", "", files[path].decode()) for path in dated)
    lines = [line for body in bodies for line in body.splitlines() if re.match(r"[^#]*\w", line)]
    missing = [line for line in lines if " ".join(line.split()) not in found]
    assert (missing, len(lines) > 300) == ([], True)
    said = f"{listed['count']} unread passages"
    for command in (["status"], ["briefing"], ["context", "what changed?"]):
        assert said in empty.run(*command, today=key["today"]).stdout


def test_a_sentence_that_markdown_takes_for_a_heading_is_unread(folder):
    text = (
        "## Notes\n\nCutoff moved to 2pm\n---\nRaj quit\n\n## Plans\n\n# of shops is now only 7\n"
    )
    folder.journal(10, text)
    unread = [passage["text"] for passage in folder.json("unread")["passages"]]
    assert unread == ["Cutoff moved to 2pm", "Raj quit", "# of shops is now only 7"]


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ("# Notes\n\nring Raj\n\n## To Process\n\n## Archive\n", True),
        ("# Notes\n\n## To Process\n\n## Archive\nring Raj\n", True),
        ("# Notes\n\n*Jot here.*\n\n## To Process\n\n- tea\n\n## Archive\n\n- old\n", False),
    ],
)
def test_text_in_the_wrong_part_of_the_inbox_is_named(folder, text, is_named):
    folder.write("Daily/Notes.md", text)
    assert any("outside" in note for note in folder.json("unread")["notes"]) == is_named


def test_an_unreadable_journal_keeps_a_context_from_passing_for_current(folder):
    folder.journal(10, "café price 4\n".encode("cp1252"))
    assert "1 note cannot be read" in folder.json("context", "--domain", "sales")["text"]
    assert "no-change" not in {row["status"] for row in folder.json("distill")["domains"]}


def test_without_its_ledgers_a_passage_is_still_unread(folder):
    folder.journal(10, "cutoff moved to 2pm\n")
    folder.ritual("eow")
    for name in ("sales", "green-buying"):
        folder.run("fact", name, "Tea", "green", today="2026-03-17")
    shutil.rmtree(folder.root / DATA / "Distilled")
    assert folder.json("unread", today="2026-03-17")["count"] == 1
