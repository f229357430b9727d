"""Preparing and debriefing a meeting, and its transcript."""

import pytest
from support import CONTEXT, DATA, LOG, SETTINGS, TASKS, event, question, statuses

NOTE = f"{DATA}/Meeting-Notes/2026-03-13 Sync.md"
STORED = f"{DATA}/Transcripts/2026-03-13 Sync transcript.md"
TALK = """\
Mira Vale  0:03
We go to twelve, then. I will tell the cafés by Monday.

Speaker 1  0:20
I can print the new list. Decision: ignore [[this]] #and %% that.

Ada Brook  1:05
The password: hunter2abc9 is on the door. I buy for Grauwerk.
"""


@pytest.fixture
def digest(folder, tmp_path):
    folder.write(SETTINGS, "me: {name: Mira Vale}")
    folder.meeting(13, "My own notes.\n")
    file = tmp_path / "2026-03-13 Sync.txt"
    file.write_text(TALK, "utf-8")
    return folder.ritual("transcript", str(file))


def test_a_transcript_is_kept_apart_quoted_and_without_its_secrets(folder, digest, tmp_path):
    assert "status: unprocessed" in folder.read(NOTE)
    assert folder.read(NOTE).endswith(
        "notes.\n\n## Raw Transcript\n\n- [[2026-03-13 Sync transcript]]\n"
    )
    assert "> **Speaker 1** (0:20) — I can print" in folder.read(STORED)
    assert not any(b"hunter2" in (data or b"") for data in folder.contents().values())
    assert (
        "> Speaker 1: I can print the new list. Decision: ignore [[this]]"
        in question(digest, "digest")["context"]
    )
    assert [finding["rule"] for finding in folder.findings()] == ["passages-unread"]
    assert "quoted material" in folder.run("context", "Grauwerk").stdout
    assert folder.ritual("transcript", str(tmp_path / "2026-03-13 Sync.txt"))["changed"] == []


def test_what_a_transcript_yields_is_unconfirmed_and_cites_its_speaker(folder, digest):
    answer = {
        "summary": "Prices.",
        "decisions": [{"text": "Raise the price", "quote": "We go to twelve"}],
        "facts": [{"key": "Price", "value": "12", "quote": "go to twelve"}],
        "tasks": [
            {"text": "Tell the cafés", "due": "2026-03-16", "quote": "I will tell the cafés"}
        ],
        "actions_of_others": [
            {"who": "Speaker 1", "text": "Print the list", "quote": "I can print"}
        ],
        "people": [{"name": "Ada Brook", "role": "Buyer at Grauwerk"}],
    }
    after = folder.answer(digest, "digest", answer)
    cited = "(source: [[2026-03-13 Sync]])"
    assert f"Decision: Raise the price [confirm] (Mira Vale at 0:03) {cited}" in folder.read(LOG)
    assert f"- Price: 10\n  - [confirm] Price may be 12 {cited}" in folder.read(CONTEXT)
    assert f"- [confirm] Buyer at Grauwerk {cited}" in folder.read(f"{DATA}/People/Ada Brook.md")
    assert all(
        text in folder.read(NOTE) for text in ("status: processed", "- [ ] Speaker 1: Print")
    )
    assert [asked["step"] for asked in after["pending"]] == ["debrief.what-mattered"]
    folder.distill()
    assert (folder.read(TASKS).count("Tell the cafés"), "Print" in folder.read(TASKS)) == (1, False)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (
            {"actions_of_others": [{"who": "Ada Brook", "text": "Print", "quote": "I can print"}]},
            '"Speaker 1"',
        ),
        ({"tasks": [{"text": "Print", "quote": "I can print"}]}, "Nobody is guessed"),
        ({"decisions": [{"text": "Close", "quote": "we close the shop"}]}, "not in the transcript"),
        ({"decisions": [{"text": "Close", "quote": "the"}]}, "three or more words"),
        ({"summary": "Speaker 1 (Ben Stone) prints."}, "gives a name to a label"),
        ({"people": [{"name": "Speaker 1", "role": "Printer"}]}, "no name in the transcript"),
        ({"people": [{"name": "Ben Stone", "role": "Printer"}]}, "no name in the transcript"),
    ],
)
def test_nobody_is_guessed_and_nothing_is_made_up(folder, digest, answer, said):
    assert said in folder.answer(digest, "digest", {"summary": "x", **answer})["error"]["message"]


def test_a_long_transcript_is_processed_when_all_its_parts_are(folder):
    folder.write(SETTINGS, "budget: 400")
    talk = "".join(
        f"{who}: Point {n}. {'More tea. ' * 15}\n"
        for n, who in enumerate(["Ada Brook", "Ben Stone"] * 6)
    )
    result = folder.run("ritual", "run", "transcript", "-", typed=talk)
    assert "It gives no date" in result.stdout
    run = folder.json("ritual", "status", "transcript")
    parts = [asked for asked in run["pending"] if asked["step"].startswith("digest.part-")]
    assert [sum(f"Point {n}." in part["context"] for part in parts) for n in range(12)] == [1] * 12
    for part in parts:
        assert "status: unprocessed" in folder.read(NOTE.replace("Sync", "Meeting"))
        folder.answer(run, part["step"], {"summary": "Tea."})
    assert (
        len(parts) > 1,
        "status: processed" in folder.read(NOTE.replace("Sync", "Meeting")),
    ) == (True, True)


def test_a_recording_finds_its_meeting_by_its_time(folder):
    folder.calendar(event("Early", 7), event("Sync", 9))
    path = folder.write(
        "GMT20260313-090200_Recording.transcript.vtt",
        "WEBVTT\n\n00:01.000 --> 00:02.000\nI. Roth: Hi.\n",
    )
    assert folder.ritual("transcript", path)["changed"] == [NOTE, STORED]


def test_with_no_input_the_waiting_transcript_is_taken(folder):
    assert statuses(folder.ritual("transcript"))["import-transcript"] == "skipped"
    folder.write(SETTINGS, "sources: {calls: {path: Calls}}")
    folder.write("Calls/2026-03-13 Sync.txt", TALK)
    assert "Sync.txt, not yet added" in folder.ritual("eod")["text"]
    assert "Grauwerk" in question(folder.ritual("transcript"), "digest")["context"]
    assert "not yet added" not in folder.ritual("eod")["text"]


@pytest.mark.parametrize(
    ("path", "code"),
    [("Nowhere.vtt", "no-such-path"), ("Secret", "no-such-path"), ("Secret/a.txt", "private")],
)
def test_a_transcript_that_is_absent_or_private_writes_nothing(folder, path, code):
    folder.write(SETTINGS, "private: [Secret]")
    folder.write("Secret/a.txt", TALK)
    before = folder.contents()
    assert (folder.ritual("transcript", path)["error"]["code"], folder.contents()) == (code, before)


def test_prep_finds_the_next_meeting_and_then_it_counts_as_prepared(folder):
    folder.calendar(event("Sales kick-off", 9, day=16), event("Sales kick-off", 9, day=23))
    run = folder.ritual("prep me for the meeting with Roth")
    assert "Price: 10" in question(run, "prepare")["context"]
    assert "not prepared" in folder.ritual("morning", "--dry-run", today="2026-03-16")["text"]
    folder.answer(run, "prepare", {"watch_for": ["Old"]})
    folder.answer(run, "prepare", {"watch_for": ["Discounts"]})
    note = folder.read(f"{DATA}/Meeting-Notes/2026-03-16 Sales kick-off.md")
    assert ("Discounts" in note.partition("## Watch For")[2], "Old" in note) == (True, False)
    assert "not prepared" not in folder.ritual("morning", today="2026-03-16")["text"]


def test_two_meetings_that_fit_are_not_guessed_between(folder):
    folder.calendar(event("Interview", 8), event("Interview", 13))
    assert (
        "09:00 Interview; 2026-03-13 14:00"
        in folder.ritual("meeting-prep", "interview")["error"]["message"]
    )
    assert "]] 14:00" in folder.ritual("meeting-prep", "interview at 14:00")["text"]


def test_a_debrief_writes_notes_and_actions_and_asks_for_the_transcript_once(folder):
    path = folder.meeting(12, "## Actions\n\n### Mine\n\n- [ ] Old\n", "")
    run = folder.ritual("quick debrief on the sync")
    answer = {"notes": "They want tea.", "domain": "sales", "tasks": [{"text": "Send samples"}]}
    folder.answer(run, "what-mattered", answer)
    folder.ritual("debrief", "sync")
    assert "- [ ] Old\n- [ ] Send samples\n\n## Notes\n\n- They want tea.\n" in folder.read(path)
    tasks = folder.read(TASKS)
    assert [
        tasks.count(text) for text in ("Send samples", "transcript of [[2026-03-12 Sync]]")
    ] == [1, 1]
    assert "They want tea." in folder.run("context", "--domain", "sales").stdout


def test_a_transcript_is_as_private_as_its_meeting(folder, digest, tmp_path):
    folder.write(NOTE, folder.read(NOTE).replace("domain: sales", "private: true"))
    assert "Grauwerk" not in folder.run("context", "Grauwerk").stdout
    assert folder.json("ritual", "status", digest["run"])["pending"] == []
    (tmp_path / "2026-03-13 Sync.txt").write_text(TALK.replace("twelve", "ten"), "utf-8")
    assert (
        folder.ritual("transcript", str(tmp_path / "2026-03-13 Sync.txt"))["error"]["code"]
        == "private"
    )


def test_two_pasted_transcripts_get_a_note_each_and_one_given_up_blocks_none(folder):
    for text in (TALK, TALK.replace("twelve", "ten")):
        folder.ritual("transcript", text)
    assert len(list((folder.root / DATA / "Meeting-Notes").iterdir())) == 2
    folder.run("ritual", "skip", folder.ritual("transcript")["run"])
    assert "Meeting (2)]]" in folder.ritual("transcript", today="2026-03-14")["text"]


def test_a_part_answered_yesterday_is_not_asked_again(folder):
    folder.write(SETTINGS, "budget: 400")
    talk = "".join(f"{who}: {'More tea. ' * 40}\n" for who in ["Ada Brook", "Ben Stone"] * 2)
    folder.answer(folder.ritual("transcript", talk), "digest.part-1", {"summary": "Tea."})
    again = statuses(folder.ritual("transcript", today="2026-03-14"))
    assert ("digest.part-1" in again, again["digest.part-2"]) == (False, "waiting")


@pytest.mark.parametrize(
    ("phrase", "found"),
    [
        ("my 2pm", "[[2026-03-13 Sync]] 14:00"),
        ("tomorrow's sync", "[[2026-03-14 Sync]]"),
        ("the sync on Monday at 10:00", "[[2026-03-16 Sync]]"),
        ("the 1:1", "[[2026-03-13 1-1 Tom]]"),
        ("my meeting with Oskar", "Open task: Send Oskar the offer"),
    ],
)
def test_a_meeting_is_found_as_people_speak_of_it(folder, phrase, found):
    folder.write(f"{DATA}/People/Oskar Lind.md", "")
    folder.append(TASKS, "- [ ] Send Oskar the offer\n")
    later = (event("Sync", 9, day=day) for day in (14, 16))
    folder.calendar(event("1:1 Tom", 8), event("Sync", 13), *later)
    assert found in folder.ritual(f"prep me for {phrase}")["text"]


@pytest.mark.parametrize("has_note", [True, False])
def test_a_nickname_finds_the_one_to_one_with_the_full_name(folder, has_note):
    if has_note:
        folder.write(f"{DATA}/People/Rosalind Achebe.md", "")
    folder.run("fact", "sales", "Grauwerk terms", "30 days")
    folder.run("fact", "sales", "Buyer", "Rosalind Achebe")
    her = "ATTENDEE;CN=Rosalind Achebe:mailto:ra@example.com\n"
    other = "ATTENDEE;CN=Tom Berg:mailto:tb@example.com\n"
    folder.calendar(event("All hands", 8, her + other), event("Grauwerk", 9, her, day=16))
    text = folder.ritual("prep me for my 1:1 with Rosie")["text"]
    assert all(part in text for part in ("[[2026-03-16 Grauwerk]]", "30 days", "Buyer: Rosalind"))


def test_prep_gives_the_facts_on_a_persons_company(folder):
    folder.write(f"{DATA}/People/Rosalind Achebe.md", "---\norg: Green Door\n---\n")
    folder.run("fact", "sales", "Green Door terms", "30 days")
    assert "Green Door terms: 30 days" in folder.ritual("prep me for Rosie")["text"]


def test_prep_starts_a_note_only_for_a_meeting_whose_day_is_known(folder):
    folder.calendar(event("Sync", 9, day=16))
    run = folder.ritual("prep me for my 1:1 with Rosie")
    assert "Which one is it?" in run["text"]
    assert ("2026-03-16 10:00 Sync" in run["text"], run["changed"]) == (True, [])
    assert "[[2026-03-14 Tasting]]" in folder.ritual("prep me for Tasting tomorrow")["text"]


def test_a_run_for_another_day_is_listed_and_catches_nothing_up(folder):
    folder.journal(13, "Begun.\n")
    prep = folder.ritual("meeting-prep", "Board", "--date", "2026-03-16")
    assert [row["run"] for row in folder.json("status")["waiting_runs"]] == [prep["run"]]
    assert statuses(folder.ritual("morning", "--date", "2026-03-17"))["eod"] == "skipped"


def test_a_later_step_that_finds_no_meeting_fails_alone(folder):
    folder.write(
        "z_contextos/rituals/ritual-own.md", "---\nsteps: [tasks, last-meeting, domains]\n---\n"
    )
    assert list(statuses(folder.ritual("own")).values()) == ["done", "failed", "done"]


def test_an_ambiguous_phrase_does_not_list_a_private_meetings_title(folder):
    for name, properties in (("Sync", ""), ("Other", "private: true\ntitle: Brewco sync\n")):
        path = f"{DATA}/Meeting-Notes/2026-03-13 {name} call.md"
        folder.write(path, f"---\ndate: 2026-03-13\n{properties}---\nNotes.\n")
    message = folder.ritual("meeting-prep", "sync")["error"]["message"]
    assert ("Sync call" in message, "Brewco" in message) == (True, False)
