"""Mira lives through two weeks in the example vault. Her assistant's answers are scripted."""

import re

import pytest
from support import DATA, INBOX, REPOSITORY, TASKS, Folder, question, statuses

VTT = REPOSITORY / "examples/northwind/Exports/transcripts/2026-03-18 10.00 Wholesale sync.vtt"
DECISIONS = {
    "Charge a deposit of €4 a tub": ("wholesale", "2026-03-16"),
    "Keep the Brazil contract as it is": ("green-buying", "2026-03-17 Cupping table"),
    "Text a reminder at 10:00": ("wholesale", "2026-03-18 Wholesale sync"),
    "Sanne starts with Tailwind": ("hiring", "2026-03-23"),
    "Rent a crane for one day": ("roastery", "2026-03-25"),
    "Review prices once a year": ("wholesale", "2026-03-26"),
}


class Life:
    def __init__(self, folder):
        self.folder = folder
        self.day = ""
        self.briefings = {}

    def run(self, *said):
        result = self.folder.ritual(*said, today=self.day)
        assert "failed" not in statuses(result).values()
        return result

    def answer(self, run, step, **answer):
        result = self.folder.answer(run, step, answer, today=self.day)
        assert statuses(result)[step] == "done"
        return result

    def morning(self, day):
        self.day = f"2026-03-{day}"
        self.briefings[day] = run = self.run("good morning")
        self.answer(run, "focus", priorities=["Oskar's contract"])
        return run

    def evening(self, *priorities):
        self.answer(self.run("end of day"), "priorities", priorities=list(priorities))

    def wrap(self, summary, **parts):
        self.answer(self.run("wrap this up"), "session", summary=summary, **parts)

    def close_week(self, run, rewrites):
        """Answer each question of a week's end, including those that an answer brings up."""
        while asked := next((q for q in run["pending"] if q["step"] != "route"), None):
            step = asked["step"]
            answer = {"summary": "A full week.", "carry_forward": ["Order the shelf racks"]}
            answer = answer if "reflect" in step else rewrites.get(step.split(".")[-1], {})
            answer = {"summary": "Chats with Claude."} if "session" in step else answer
            answer = rewrites.get("filing", nothing_to_file)(asked) if "filing" in step else answer
            answer = {"priorities": ["Rest"]} if step == "focus" else answer
            run = self.answer(run, step, **answer)


def nothing_to_file(asked):
    shown = asked["context"].partition("=== The vault")[0]
    return {"dismiss": list(map(int, re.findall(r"(?m)^(\d+)\. ", shown)))}


def file_the_renewal(asked):
    said = re.search(r"(?m)^(\d+)\. Oskar signed until", asked["context"])
    ends = {"domain": "wholesale", "key": "Blaue Elster contract ends", "text": "2028-03-31"}
    if not said:
        return nothing_to_file(asked)
    return {"operations": [{"passage": int(said[1]), "op": "fact", **ends}]}


def stated(text, domain):
    return [{"text": text, "domain": domain, "stated": True}]


def first_week(life):
    monday = life.morning(16)
    life.answer(
        monday,
        "route",
        items=[
            {"item": 1, "to": "task", "domain": "wholesale", "due": "2026-03-20"},
            {"item": 2, "to": "context", "domain": "wholesale"},
            {"item": 3, "to": "unclear", "text": "Which blue one?"},
        ],
    )
    life.close_week(life.folder.json("ritual", "status", "morning", today=life.day), {})
    life.answer(life.run("start of week"), "plan", today=["Draft the contract"], not_today=["Flue"])
    life.wrap(
        "Worked out the tub deposit.",
        decisions=stated("Charge a deposit of €4 a tub", "wholesale"),
        facts=[{"key": "Tub deposit", "value": "€4", "domain": "wholesale", "stated": True}],
        finished=["Order the flue extension"],
        wins=["The tubs pay for themselves"],
        next_step="Tell Ines",
    )
    life.evening("Call Dana about the container")

    life.morning(17)
    decided = stated("Keep the Brazil contract as it is", "green-buying")
    debrief = life.run("quick debrief on cupping")
    life.answer(
        debrief,
        "what-mattered",
        notes="The new crop is fine.",
        domain="green-buying",
        decisions=decided,
    )
    life.answer(
        life.run("prep me for the wholesale sync"), "prepare", questions=["Is noon working?"]
    )
    life.evening("Prepare the sync")

    life.morning(18)
    racks = {
        "text": "Order five shelf racks",
        "due": "2026-03-20",
        "quote": "order the five shelf racks",
    }
    life.answer(
        life.run("here's a transcript", str(VTT)),
        "digest",
        summary="The new cutoff works, except for cafés that text.",
        decisions=[{"text": "Text a reminder at 10:00", "quote": "send a text reminder at 10:00"}],
        tasks=[racks],
        actions_of_others=[
            {"who": "Ines Okoro", "text": "Collect numbers", "quote": "collect the mobile numbers"}
        ],
    )
    # Wednesday is never closed, and she is away on Thursday and Friday.


def second_week(life):
    life.close_week(life.morning(23), {"wins": {"wins": []}})
    life.wrap(
        "Planned Sanne's first week.", decisions=stated("Sanne starts with Tailwind", "hiring")
    )
    life.evening("Answer Oskar")
    # Tuesday is skipped.
    life.morning(25)
    life.folder.run(
        "capture", "Decision: Rent a crane for one day #domain/roastery", today=life.day
    )
    life.run("process my notes")
    life.evening("Importer call")
    life.morning(26)
    life.folder.append(
        f"{DATA}/Daily-Journal/2026-03-26.md",
        "\n## Wholesale\n\nDecision: Review prices once a year\n",
    )
    life.morning(27)
    life.wrap("Oskar signed.", domains=["wholesale"], wins=["Blaue Elster renewed"])
    win = {"category": "commercial", "what": "Renewed Blaue Elster", "why": "Our largest account"}
    life.folder.append(
        f"{DATA}/Daily-Journal/2026-03-27.md", "\nOskar signed until 31 march 2028\n"
    )
    rewrites = {"wins": {"wins": [win]}, "filing": file_the_renewal}
    life.close_week(life.run("end of week"), rewrites)


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("STATE", "CONFIG", "CACHE"):
            patch.setenv(f"CONTEXTOS_{name}_DIR", str(tmp_path_factory.mktemp(name)))
        patch.setenv("CONTEXTOS_DEBUG", "1")
        life = Life(Folder(tmp_path_factory.mktemp("northwind")))
        life.folder.run("init", "--example", today="2026-03-14")
        first_week(life)
        second_week(life)
    return life


def test_the_vault_validates_and_every_context_is_reviewed_and_within_its_limit(life):
    found = life.folder.findings(today=life.day)
    assert {f["rule"] for f in found} <= {
        "confirm-open",
        "passages-unread",
        "index-stale",
        "project-stale",
        "context-stale",
    }
    status = life.folder.json("status", today=life.day)
    assert [
        d["name"] for d in status["domains"] if d["tokens"] > d["limit"] or d["unreviewed"]
    ] == []
    assert life.folder.unread(life.day) == ["- blue one, Thursday??"]
    assert status["missed_rituals"] == []


@pytest.mark.parametrize("decision", DECISIONS)
def test_each_decision_is_logged_once_with_a_source_that_holds_it(life, decision):
    domain, source = DECISIONS[decision]
    log = life.folder.read(f"{DATA}/Domains/{domain}/_log.md")
    (line,) = (line for line in log.splitlines() if decision in line)
    assert line.endswith(f"(source: [[{source}]])")
    (note,) = life.folder.root.rglob(f"{source}.md")
    assert decision in note.read_text("utf-8")
    assert ("[confirm] (Mira Vale at " in line) == ("sync" in source)


def test_no_logged_decision_of_the_fortnight_lacks_a_source(life):
    logs = "\n".join(file.read_text("utf-8") for file in life.folder.root.rglob("_log.md"))
    entries = re.findall(r"(?ms)^## 2026-03-(?:1[6-9]|2\d).*?(?=^## |\Z)", logs)
    decisions = [line for entry in entries for line in entry.splitlines() if "Decision:" in line]
    assert len(decisions) == len(DECISIONS)
    assert all("(source: [[" in line for line in decisions)


def journal_of(life, day):
    return life.folder.read(f"{DATA}/Daily-Journal/2026-03-{day}.md")


def test_the_skipped_days_were_noticed_and_caught_up_in_one_run(life):
    monday = life.briefings[23]
    assert [statuses(monday)[step] for step in ("eod", "eow")] == ["done", "done"]
    assert "No journal for 2 working days" in journal_of(life, 23)
    assert (
        "Closed [[2026-03-18]]. Distilled the week of 2026-03-16 into the contexts and logs."
        in journal_of(life, 23)
    )
    assert "No journal for 1 working day" in journal_of(life, 25)
    assert "Order five shelf racks" in question(monday, "eow.weekly-review.reflect")["context"]


def test_each_briefing_is_short_and_repeats_nothing(life):
    told = []
    for day, run in life.briefings.items():
        lines = [line for line in run["text"].splitlines() if line]
        assert len(run["text"].splitlines()) <= 32
        assert len(set(lines)) == len(lines)
        briefing = journal_of(life, day).partition("## End of Day")[0]
        told += [line for line in briefing.splitlines() if "]] · " in line]
    assert len(told) == len(set(told)) > 15
    assert "Call Dana about the container" in life.briefings[17]["text"]


def test_what_the_answers_left_behind(life):
    folder = life.folder
    meeting = folder.read(f"{DATA}/Meeting-Notes/2026-03-18 Wholesale sync.md")
    assert all(
        text in meeting for text in ("status: processed", "Is noon working?", "Ines Okoro: Collect")
    )
    assert "is this room free" not in meeting
    assert folder.read(TASKS).count("Order five shelf racks") == 1
    assert "Which blue one?" in folder.read(INBOX).partition("## Archive")[0]
    assert "2026-03-27 · commercial · Renewed Blaue Elster" in folder.read(
        "Domains/personal-ops/wins.md"
    )
    why = folder.json("why", "wholesale", "Blaue Elster contract ends", today=life.day)["values"]
    assert [value["value"] for value in why] == ["2026-03-31", "2028-03-31"]
