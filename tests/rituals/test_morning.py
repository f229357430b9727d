import pytest
from support import DATA, INES, JOURNAL, LOG, REPOSITORY, SETTINGS, TASKS, event, question, statuses

from contextos_vault.rituals.actions.registry import ACTIONS
from contextos_vault.rituals.judgements.registry import JUDGEMENTS
from contextos_vault.vault.content import ritual_specs

MORNING = "z_contextos/rituals/ritual-morning.md"


def test_every_action_that_a_spec_may_name_exists():
    assert (set(ritual_specs.ACTIONS), set(ritual_specs.JUDGEMENTS)) == (
        set(ACTIONS),
        set(JUDGEMENTS),
    )


def test_the_briefing(folder):
    folder.domain("sales", updated="2026-02-01")
    (folder.root / DATA / "Weekly-Journals/Week of 2026-03-02.md").unlink()
    folder.journal(6, "- [ ] Ring Ada\n\n## End of Day\n\nTomorrow: vans. #domain/sales\n")
    folder.append(
        TASKS, "- [ ] Late **due 2026-03-11**\n- [ ] Soon 📅 2026-03-16\n- [ ] Far 📅 2026-05-01\n"
    )
    series = "DTSTART;TZID=America/New_York:20260206T090000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY"
    folder.calendar(f"SUMMARY:Importers\n{series}\n{INES}")
    result = folder.json("briefing")
    assert result["text"] == (
        "# morning: Friday 2026-03-13\n\n"
        "> Not set up: assistant chats, mail, chat, tracker. See `vault sources add`.\n\n"
        "**Meetings**\n- 14:00–15:00 [[2026-03-13 Importers]], with I. Roth: "
        "**not prepared** (no earlier note)\n\n"
        "**Overdue**\n- Late (due 2026-03-11, 2 days late)\n\n"
        "**Due within a week**\n- Soon (Mon 2026-03-16)\n\n"
        "**Rollover**\nFrom [[2026-03-06]]:\n- Ring Ada\n- Tomorrow: vans.\n\n"
        "**Domains**: green-buying: updated 5 days ago; sales: updated 40 days ago, 1 unread.\n\n"
        "**Alarms**\n- The contexts may be outdated: 2 unread passages, "
        'the oldest from 2026-03-06. Say "file my notes".\n- Stale (over 14 days): sales.\n'
        "- No journal for 4 working days: the last is from 2026-03-06.\n\n"
        "**Waiting**: morning-2026-03-13 (Look back on the week): "
        "`vault ritual answer`.\n\n"
        "**Caught up**: Distilled the week of 2026-03-02 into the contexts and logs.\n"
    )
    assert set(result["text"].splitlines()[1:]) - set(folder.read(JOURNAL).splitlines()) == {
        "**Rollover**",
        "**Domains**: green-buying: updated 5 days ago; sales: updated 40 days ago, 1 unread.",
        # The journal has the advice of these in plain words.
        "> Not set up: assistant chats, mail, chat, tracker. See `vault sources add`.",
        "- The contexts may be outdated: 2 unread passages, the oldest from 2026-03-06. "
        'Say "file my notes".',
        "**Waiting**: morning-2026-03-13 (Look back on the week): `vault ritual answer`.",
    }
    assert "week): see “Waiting for you” in the dashboard." in folder.read(JOURNAL)
    assert (result["status"], result["pending"][-1]["step"]) == ("waiting", "focus")
    assert folder.json("briefing")["changed"] == []


def test_a_second_briefing_keeps_what_the_person_wrote_even_inside_it(folder):
    folder.run("briefing")
    typed = "Decision: typed inside #domain/sales"
    folder.write(
        JOURNAL, folder.read(JOURNAL).replace("**Domains**", f"{typed}\n\n**Domains**") + "Mine.\n"
    )
    assert folder.distill()["sales"]["done"] == ["1 decision logged"]
    folder.append(TASKS, "- [ ] New **due 2026-03-13**\n")
    folder.run("briefing")
    journal = folder.read(JOURNAL)
    assert [journal.count(text) for text in (typed, "Mine.", "New (today)", "**Domains**")] == [
        1,
        1,
        1,
        1,
    ]


def test_meeting_notes_are_prepared_from_what_the_vault_knows(folder):
    folder.write(f"{DATA}/People/Ines Roth.md", "---\nemail: Ines@example.com\n---\n")
    folder.meeting(6, "Decision: Sell tea.\n\n- [ ] Ines: count the tins\n")
    folder.distill(today="2026-03-06")
    folder.append(TASKS, "- [ ] Send Ines the list\n")
    folder.calendar(
        event("Sync", 8),
        event("Sync", 9),
        event('1:1 Mira/Tomas "#x" [[y]] %%', 12),
        event("Lunch", 11, "LOCATION:Out"),
        event("Doctor", 15, f"CLASS:PRIVATE\n{INES}"),
    )
    result = folder.json("briefing")
    names = [path.rpartition("/")[2] for path in result["changed"] if "Meeting-Notes" in path]
    assert names == [
        "2026-03-13 1-1 Mira-Tomas x y.md",
        "2026-03-13 Sync (2).md",
        "2026-03-13 Sync.md",
    ]
    note = folder.read(f"{DATA}/Meeting-Notes/2026-03-13 Sync.md")
    expected = (
        'attendees: ["[[Ines Roth]]"]',
        "domain: sales",
        "[[2026-03-06 Sync]]",
        "Decided: Sell tea.",
        "Open task: Send Ines the list",
        "They owe: Ines: count the tins",
        "Do we hire?",
    )
    assert all(text in note for text in expected)
    assert (
        result["text"]
        .split("**Meetings**\n")[1]
        .startswith("- 09:00–10:30 [[2026-03-13 Sync]], with I. Roth: **overlaps** the 10:00\n")
    )
    assert "16:00–17:30 personal appointment\n" in result["text"]
    assert "Doctor" not in result["text"]
    assert {finding["rule"] for finding in folder.findings()} == {"passages-unread"}
    assert folder.json("briefing")["changed"] == []
    assert folder.distill()["unrouted"] == []


@pytest.mark.parametrize("path", ["missing.ics", "garbled.ics", "../outside.ics"])
def test_a_calendar_that_cannot_be_read_is_named_first_and_the_run_goes_on(folder, path):
    folder.calendar(event("Secret", 8))
    folder.write("garbled.ics", "Sign in to see this calendar.\n")
    (folder.root / "work.ics").rename(folder.root.parent / "outside.ics")
    folder.write(SETTINGS, f"sources: {{work: {{path: {path}}}}}")
    result = folder.json("briefing")
    notice = result["text"].splitlines()[2]
    assert notice.startswith(f"> The source work could not be read. {path}")
    assert notice in folder.read(JOURNAL)
    assert statuses(result)["domains"] == "done"


def test_finished_tasks_are_filed_by_week(folder):
    folder.write(
        TASKS,
        "## Active\n\n- [x] A ✅ 2026-03-10\n  - note\n- [x] B\n  - [ ] open\n"
        "- [x] C ✅ 2026-03-03\n\n"
        "## Completed → Week of 2026-03-02\n\n- [x] D\n",
    )
    folder.run("briefing")
    assert folder.read(TASKS) == (
        "## Active\n\n- [x] B\n  - [ ] open\n\n"
        "## Completed → Week of 2026-03-09\n\n- [x] A ✅ 2026-03-10\n  - note\n\n"
        "## Completed → Week of 2026-03-02\n\n- [x] D\n- [x] C ✅ 2026-03-03\n"
    )


def test_a_step_deleted_from_the_spec_does_not_happen(folder):
    spec = (REPOSITORY / "rituals/ritual-morning.md").read_text("utf-8")
    for step in ("domains", "journal", "focus"):
        spec = spec.replace(f"  - {step}\n", "")
    folder.write(MORNING, spec)
    result = folder.json("briefing")
    assert (result["status"], result["changed"]) == ("done", [])
    assert "Domains" not in result["text"]


def test_specs_with_prose_only(folder):
    folder.write(MORNING, "# Morning\n\nBe brief with me.\n")
    folder.write("z_contextos/rituals/ritual-retro.md", "1. What went well?\n2. What did not?\n")
    morning = folder.json("briefing")
    assert statuses(morning)["journal"] == "done"
    assert "Be brief with me." in question(morning, "focus")["prompt"]
    assert [q["prompt"] for q in folder.json("ritual", "run", "retro")["pending"]] == [
        "What went well?",
        "What did not?",
    ]
    assert "retro" in [row["name"] for row in folder.json("ritual", "list")["rituals"]]


def test_a_spec_that_cannot_run_writes_nothing(folder):
    folder.write(MORNING, "---\nsteps:\n  - action: journal\n  - action: fly\n---\n")
    result = folder.run("briefing")
    assert (result.exit_code, f"{MORNING}:4" in result.stderr) == (2, True)
    assert not (folder.root / JOURNAL).exists()


def test_a_step_that_fails_is_shown_and_the_rest_is_returned(folder):
    folder.write(JOURNAL, b"caf\xe9")
    result = folder.run("briefing")
    assert result.exit_code == 1
    assert "The step journal failed" in result.stdout
    assert "**Domains**" in result.stdout


def test_a_plain_vault_gets_its_briefing_in_its_own_daily_note(empty):
    empty.write(".obsidian/daily-notes.json", '{"folder": "Days/", "format": "YYYY/MMM/DD"}')
    empty.write("Days/2026/Mar/12.md", "- [ ] Water the plants\n")
    result = empty.json("briefing")
    assert result["changed"] == ["Days/2026/Mar/13.md"]
    assert "Water the plants" in result["text"]


def test_the_end_of_the_week_is_one_change(folder):
    folder.meeting(10, "Price: 12\n\nSome prose.")
    folder.append(
        "Domains/sales/_index.md", "## Current State\n- Acme\n  - Price: 80\n- Price: 10\n"
    )
    folder.project("shop", status="at-risk")
    folder.project("van")
    rollup = folder.write(
        "Projects/_projects-index.md",
        "| Project | Status |\n|---|---|\n| Shop | active |\n",
    )
    before = folder.contents()
    result = folder.json("ritual", "run", "eow")
    assert [asked["step"] for asked in result["pending"]] == [
        "filing",
        "weekly-review.reflect",
    ]
    assert "Price: 12" in folder.read(LOG)
    assert "  - Price: 80\n- Price: 12\n" in folder.read("Domains/sales/_index.md")
    assert "- Was: Price: 10" in folder.read(LOG)
    assert folder.read(rollup).endswith("| Shop | at-risk |\n| [[van/_index\\|van]] | active |\n")
    assert folder.json("ritual", "run", "eow")["changed"] == []
    folder.run("undo")
    assert folder.contents() == before


def test_filing_leaves_a_checklist_and_loose_text_alone_and_says_what_it_did(folder):
    rest = "Gate code: 1234\n\n## Packing\n\n- [x] Passport\n"
    folder.write(TASKS, f"## Active\n\n- [x] Call\n{rest}")
    assert folder.json("briefing")["text"].endswith("1 finished task filed under Completed.\n")
    assert folder.read(TASKS).startswith(f"## Active\n\n{rest}")


def test_unticked_boxes_roll_over_until_they_are_ticked(folder):
    folder.journal(9, "- [ ] Ring plumber\n- [ ] Invoice\n")
    folder.run("briefing", today="2026-03-10")
    tuesday = JOURNAL.replace("03-13", "03-10")
    edited = "- [x] Ring plumber\n    - he comes on Friday"
    folder.write(tuesday, folder.read(tuesday).replace("- Ring plumber", edited))
    folder.run("briefing", today="2026-03-10")
    assert f"From [[2026-03-09]]:\n{edited}\n- Invoice" in folder.read(tuesday)
    assert folder.read(tuesday).count("plumber") == 1
    assert folder.json("briefing", today="2026-03-10")["changed"] == []
    assert "From [[2026-03-09]]:\n- Invoice\n" in folder.json("briefing")["text"]


def test_meetings_of_one_title_keep_their_own_notes(folder):
    ann, ben = (f"ATTENDEE;CN={name}:mailto:{name}@example.com" for name in ("Ann", "Ben"))
    folder.calendar(event("Interview", 13, ann))
    folder.run("briefing")
    folder.calendar(event("Interview", 13, ann), event("Interview", 13, ben), event("Interview", 7))
    lines = [line for line in folder.json("briefing")["text"].splitlines() if "Interview" in line]
    assert [line.partition("Interview")[2].partition(":")[0] for line in lines] == [
        " (2)]], with I. Roth",
        "]], with Ann",
        " (3)]], with Ben",
    ]


def test_a_dry_run_does_not_show_private_notes(folder):
    folder.write(JOURNAL, "---\nprivate: true\n---\nZebra.\n")
    output = folder.run("briefing", "--dry-run").stdout
    assert ("Zebra" in output, "private, so not shown" in output) == (False, True)


def test_obsidians_own_daily_template_and_folder_are_used(folder):
    folder.write(".obsidian/daily-notes.json", '{"template": "Day"}')
    folder.write("Day.md", "# {{date:dddd}}\n\n## Gratitude\n")
    assert folder.json("briefing")["changed"] == ["2026-03-13.md"]
    assert folder.read("2026-03-13.md").startswith("# Friday\n")


def test_a_spec_whose_properties_slipped_is_not_mistaken_for_prose(folder):
    folder.write(MORNING, "\n---\nsteps:\n  - journal\n---\n")
    assert "very first line" in folder.run("briefing").stderr


def test_a_line_with_a_remark_after_it_is_not_written_again(folder):
    folder.append(TASKS, "- [ ] Send it **due 2026-03-13**\n")
    folder.run("briefing")
    folder.write(JOURNAL, folder.read(JOURNAL).replace("(today)", "(today), by post"))
    folder.run("briefing")
    assert folder.read(JOURNAL).count("Send it") == 1
