"""Two computers work on one vault, and a sync keeps one version of each file that both changed."""

import os
import re
import shutil
from datetime import date, timedelta
from pathlib import PurePosixPath
from random import Random

import pytest
from support import CONTEXT, DATA, INBOX, LOG, TASKS, Folder

from contextos_vault.editing.conflicts import settle_copy
from contextos_vault.editing.workspace import Workspace
from contextos_vault.rituals.filing.service import FilingService

PROJECT = "Projects/atlas/_index.md"
LOGS = (LOG, f"{DATA}/Domains/green-buying/_log.md", PROJECT)
LEDGER = f"{DATA}/Distilled/_taken-domain-sales.md"
READ = f"{DATA}/Distilled/_taken-read.md"
SUFFIXES = (
    " (Conflicted copy Mira's laptop 202603130930)",  # Obsidian Sync
    " 2",  # iCloud
    " (Mira's conflicted copy 2026-03-13)",  # Dropbox
    "-DESKTOP-AB12CD3",  # OneDrive
    " (1)",  # Google Drive
    ".sync-conflict-20260313-093000-ABCDEFG",  # Syncthing
)
SEEDS = range(int(os.environ.get("CONTEXTOS_TEST_SYNC_SEEDS", "3")))


def workspace(folder, today="2026-03-13"):
    return Workspace(folder.root, date.fromisoformat(str(today)))


def unread(folder, today="2026-03-13"):
    return FilingService(workspace(folder, today)).unread()["passages"]


def file(folder, passage, *operations, today="2026-03-13"):
    return FilingService(workspace(folder, today)).file(passage["id"], list(operations)).result


def decision(text, domain="sales"):
    return {"op": "decision", "domain": domain, "text": text}


@pytest.fixture
def laptop(tmp_path):
    folder = Folder(tmp_path / "a").with_two_domains()
    folder.project("atlas")
    return folder


class Computers:
    """Holds two copies of a vault, and the files as they were at the last sync."""

    def __init__(self, first, chance):
        self.chance = chance
        self.both = first, Folder(shutil.copytree(first.root, first.root.with_name("b")))
        self.syncs_bookkeeping = chance.random() < 0.5
        self.base = self.files(first)
        self.sources = {}  # the note in which each decision was written, by its name
        self.typed = set()  # the decisions that were written straight into a log
        self.was_logged = ""  # every version of the logs that met a sync
        self.vanished = ""  # the text of each losing file that left no copy

    def files(self, folder):
        return {
            path: data
            for path, data in folder.contents().items()
            if data is not None and (self.syncs_bookkeeping or not path.startswith("."))
        }

    def sync(self):
        sides = [self.files(folder) for folder in self.both]
        self.was_logged += "".join(side[path].decode() for side in sides for path in LOGS)
        merged = {}
        for path in sorted({*sides[0], *sides[1]}):
            versions = [side.get(path) for side in sides]
            changed = list(dict.fromkeys(v for v in versions if v != self.base.get(path)))
            changed = [data for data in changed if data is not None] or changed or versions[:1]
            self.chance.shuffle(changed)
            if changed[0] is not None:
                merged[path] = changed[0]
            if len(changed) == 2:
                name = PurePosixPath(path)
                copy = str(name.with_stem(name.stem + self.chance.choice(SUFFIXES)))
                if self.chance.random() < 0.4 or copy in sides[0] or copy in sides[1]:
                    self.vanished += changed[1].decode()
                else:
                    merged[copy] = changed[1]
        for folder, side in zip(self.both, sides, strict=True):
            for path in side.keys() - merged.keys():
                (folder.root / path).unlink()
            for path, data in merged.items():
                if side.get(path) != data:
                    folder.write(path, data)
        self.base = merged

    def act(self, folder, today):
        chance = self.chance
        action = chance.choice(
            ["write"] * 3 + ["capture", "log", "distill", "briefing", "eow", "file", "file"]
        )
        name = f"plan{len(self.sources) + len(self.typed)}x"
        if action == "write":
            self.write(folder, today, name)
        elif action == "capture":
            self.sources[name] = INBOX
            folder.run("capture", f"Decision: go on with {name} #domain/sales", today=today)
        elif action == "log":
            self.typed.add(name)
            folder.run("log", "sales", f"Decision: go on with {name}", today=today)
        elif action == "file":
            self.file_prose(folder, today)
        else:
            command = ("ritual", "run", "eow") if action == "eow" else (action,)
            assert folder.run(*command, today=today).exception is None

    def write(self, folder, today, name):
        chance = self.chance
        path = chance.choice(
            [f"{DATA}/Daily-Journal/{today}.md", f"{DATA}/Meeting-Notes/{today} Call.md"]
        )
        tag = chance.choice(["#domain/sales", "#domain/green-buying", "#project/atlas"])
        text = chance.choice([f"Decision: go on with {name}", f"We agreed to go on with {name}."])
        old = folder.read(path) if (folder.root / path).exists() else f"---\ndate: {today}\n---\n"
        folder.write(path, f"{old}\n{text} {tag}\n")
        self.sources[name] = path

    def file_prose(self, folder, today):
        for passage in unread(folder, today):
            if match := re.search(r"(plan\d+x)\.? #\w+/([\w-]+)", passage["text"]):
                wording = self.chance.choice(
                    ["Go on with {}", "Agreed to go on with {}", "{} goes on"]
                )
                file(folder, passage, decision(wording.format(match[1]), match[2]), today=today)

    def settle(self, folder, today):
        """Do what the briefing asks: keep the lines of each copy that its original lacks."""
        space = workspace(folder, today)
        for path in sorted(space.snapshot().index.copies):
            space.write("settle", lambda draft, path=path: settle_copy(draft, path))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_decision_is_logged_once_whichever_files_win(laptop, seed):
    chance = Random(seed)
    laptop.distill(today="2026-03-09")
    computers = Computers(laptop, chance)
    day = date(2026, 3, 9)
    for _ in range(3):
        day += timedelta(days=chance.randint(0, 2))
        for _ in range(chance.randint(5, 9)):
            computers.act(chance.choice(computers.both), str(day))
        computers.sync()
    last, today = chance.choice(computers.both), str(day + timedelta(days=1))
    computers.settle(last, today)
    last.run("briefing", today=today)
    computers.file_prose(last, today)
    computers.sync()
    alarms = str([folder.distill(today=today)["notes"] for folder in computers.both])
    for folder in computers.both:
        assert [p["text"] for p in unread(folder, today) if "plan" in p["text"]] == []
        # A second filing that is too unlike the first is written, but marked for the owner.
        logged = re.sub(r".*\[confirm\].*", "", "".join(map(folder.read, LOGS)))
        for name, source in {**dict.fromkeys(computers.typed, LOG), **computers.sources}.items():
            if logged.count(name) != 1:
                # Only a line that the sync threw away may be missing, and none that is still due.
                assert name not in logged and name in computers.vanished, name
                if source == LOG or (source == INBOX and name in computers.was_logged):
                    assert name in alarms, name
                else:
                    assert not re.search(rf"{name}\.? #", folder.read(source)), name


def lose(folder, path, action):
    """Do something, and then let another computer's older version of a file win."""
    file = folder.root / path
    before = file.read_bytes() if file.exists() else None
    action()
    file.unlink() if before is None else file.write_bytes(before)


@pytest.mark.parametrize("loser", [LOG, LEDGER, READ])
def test_marked_lines_stand_once_whichever_file_is_lost(laptop, loser):
    laptop.distill()
    laptop.meeting(10, "Decision: hire [[Ann]]\n\nFact: Depot: Leith\n\n- [x] Call the bank\n")
    lose(laptop, loser, laptop.distill)
    if loser == LOG:
        assert len(unread(laptop)) == 3  # so a context warns, and the briefing takes them again
    laptop.run("briefing")
    laptop.distill()
    log = laptop.read(LOG)
    assert (log.count("hire"), log.count("Call the bank"), unread(laptop)) == (1, 1, [])
    assert log.count("Depot") <= 1 == laptop.read(CONTEXT).count("Depot")


def test_a_filed_passage_returns_if_its_line_is_lost_and_is_not_filed_twice(laptop):
    laptop.meeting(10, "We agreed to move the roastery to Leith, and to close the kiosk.\n")
    laptop.distill()
    [passage] = unread(laptop)
    lose(laptop, LOG, lambda: file(laptop, passage, decision("Move the roastery to Leith")))
    assert unread(laptop) == [passage]
    lose(laptop, READ, lambda: file(laptop, passage, decision("Move the roastery to Leith")))
    laptop.write(READ, laptop.read(READ).partition("- 2026")[0])
    said = file(
        laptop, passage, decision("Close the kiosk"), decision("The roastery moves to Leith")
    )
    assert "Filed already: Decision: Move the roastery" in said
    assert [laptop.read(LOG).count(word) for word in ("Leith", "kiosk")] == [1, 1]


@pytest.mark.parametrize("how", ["forget", "take back", "seal", "reword"])
def test_a_line_that_was_removed_on_purpose_stays_away(laptop, how):
    laptop.meeting(10, "Decision: open the Quayside kiosk\n")
    if how == "take back":
        file(laptop, unread(laptop)[0], decision("Open the Quayside kiosk"))
        laptop.run("filed", "undo", FilingService(workspace(laptop)).changes()[0].id)
    else:
        laptop.distill()
    if how == "forget":
        FilingService(workspace(laptop)).forget("Quayside kiosk")
    elif how == "seal":
        laptop.write(LOG, re.sub(r".*Quayside.*\n", "", laptop.read(LOG)))
        assert "1 logged line" in laptop.run("seal").output
    elif how == "reword":
        laptop.write(LOG, laptop.read(LOG).replace("Quayside", "Keyside"))
    assert laptop.distill(today="2026-03-16")["notes"] == []
    assert "Quayside" not in laptop.read(LOG)
    assert len(unread(laptop)) == (how == "reword")


@pytest.mark.parametrize("corrected", ["pay Ann 550", "do not pay Ann 500"])
def test_a_corrected_line_is_not_logged_again_and_a_deleted_one_is_named(laptop, corrected):
    laptop.meeting(10, "Decision: open the kiosk\n\nDecision: pay Ann 500\n")
    laptop.distill()
    laptop.write(
        LOG, re.sub(r".*kiosk.*\n", "", laptop.read(LOG)).replace("pay Ann 500", corrected)
    )
    said = laptop.run("briefing").output
    assert "If you reworded it, accept that with `vault seal`" in said
    assert "is logged again. If you deleted it on purpose" in said
    assert [laptop.read(LOG).count(word) for word in ("pay Ann", "kiosk")] == [1, 1]
    laptop.run("seal")
    assert unread(laptop) == [] and "A line from" not in laptop.run("briefing").output


def test_a_change_that_reached_only_its_new_notes_is_finished_without_repeats(laptop):
    laptop.distill()
    laptop.meeting(10, "Fact: Price: 12\n\nResolved: Do we hire? Yes.\n")
    laptop.write(INBOX, "## To Process\n\n- https://example.com/crates\n")
    older = {path: laptop.read(path) for path in (CONTEXT, INBOX, LEDGER, READ)}
    laptop.run("briefing")
    log = laptop.read(LOG)
    for path, text in older.items():
        laptop.write(path, text)
    laptop.run("briefing")
    assert laptop.read(LOG) == log and "in place of" in log
    assert "Price: 12" in laptop.read(CONTEXT) and "we hire" not in laptop.read(CONTEXT)
    assert len(list((laptop.root / "Links").iterdir())) == 1


@pytest.mark.parametrize("evidence", ["a copy", "the other computer's lines", "none"])
def test_facts_questions_and_tasks_that_a_sync_lost_return_or_are_named(laptop, evidence):
    def lines(name):
        actions = f"## Actions\n\n### Mine\n\n- [ ] Visit {name}\n"
        return f"Fact: {name} rent: 9\n\nQuestion: Is {name} open?\n\n{actions}"

    laptop.distill()
    other = Folder(shutil.copytree(laptop.root, laptop.root.with_name("b")))
    laptop.meeting(10, lines("Leith"))
    laptop.distill()
    if evidence == "the other computer's lines":
        laptop.meeting(11, lines("Perth"))
        other.meeting(11, lines("Perth"))
        other.distill()
    for path in (CONTEXT, TASKS):
        if evidence == "a copy":
            laptop.write(path.replace(".md", " 2.md"), laptop.read(path))
        laptop.write(path, other.read(path))
    notes = " ".join(laptop.distill()["notes"])
    counts = [laptop.read(path).count("Leith") for path in (CONTEXT, TASKS, LOG)]
    assert counts == ([0, 0, 1] if evidence == "none" else [2, 1, 1])
    assert notes.count("No longer in") == (2 if evidence == "none" else 0)
    laptop.meeting(12, "Decision: carry on\n")
    laptop.distill()
    assert "No longer in" not in " ".join(laptop.distill()["notes"])


def test_history_that_is_in_the_log_already_only_leaves_the_context(laptop):
    laptop.append(CONTEXT, "\n## 2026-03-09\n\nMet the bank.\n\nQuestion: Who signs?\n")
    lose(laptop, CONTEXT, laptop.distill)
    laptop.distill()
    assert laptop.read(LOG).count("Met the bank") == 1
    assert "Met the bank" not in laptop.read(CONTEXT) and "Who signs?" in laptop.read(CONTEXT)


def test_a_typed_line_that_a_sync_overwrote_is_quoted_until_it_is_settled(laptop):
    def alarms():
        return " ".join(laptop.distill()["notes"])

    laptop.run("log", "sales", "Decision: sell the bike")
    laptop.run("undo")
    lose(laptop, LOG, lambda: laptop.run("log", "sales", "Decision: lease a van"))
    assert "has lost “Decision: lease a van”." in alarms()
    laptop.run("log", "sales", "Decision: lease a van")
    assert alarms() == ""
    laptop.write(LOG, laptop.read(LOG).replace("- Decision: lease a van\n", ""))
    assert "lease a van" in alarms()
    laptop.run("seal")
    assert alarms() == ""


@pytest.mark.parametrize("loser", [LOG, LEDGER])
def test_a_line_that_was_masked_or_disarmed_is_still_recognised(laptop, loser):
    laptop.distill()
    key = "AKIA" + "IOSFODNN7EXAMPLE"
    laptop.meeting(
        10, f"> Decision: rotate {key} and run <% tp.date.now() %> ![a](https://a.test/b)"
    )
    lose(laptop, loser, laptop.distill)
    for _ in range(2):
        laptop.distill()
        assert laptop.read(LOG).count("rotate") == 1
