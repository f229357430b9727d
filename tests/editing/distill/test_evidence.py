import shutil

import pytest
from support import BODY, CONTEXT, DATA, LOG, SETTINGS, TASKS

OTHER_LOG = LOG.replace("sales", "green-buying")
WEEK = f"{DATA}/Weekly-Journals/Week of 2026-03-09.md"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "Decision: Raise it",
            "- **DECIDED:** Raise it",
            "**decision**: Raise it",
            "**Decision: Raise it**",
        ),
        *("10:30 Decision: Raise it ^id", "Raise it #type/decision", "## Decisions\n1. Raise it"),
        *("Decisions:\n\n- Raise it", "> [!note]\n> Decision: Raise it", "Decision: Raise\nit"),
    ],
)
def test_the_ways_to_write_a_decision(folder, text):
    folder.meeting(10, text)
    assert folder.distill()["sales"]["done"][0] == "1 decision logged"
    assert "\n- Decision: Raise it (source: [[2026-03-10 Sync]])\n" in folder.read(LOG)


@pytest.mark.parametrize(
    "text",
    [
        *("`Decision: no`", "```\nDecision: no\n```", "%% Decision: no %%", "The decision: no"),
        *("- [ ] Decision: no", "~~Decision: no~~", "## Decisions\n- None"),
    ],
)
def test_what_is_no_decision(folder, text):
    folder.meeting(10, text)
    folder.distill()
    assert "distilled" not in folder.read(LOG)


def test_a_decision_keeps_its_sub_bullets_and_working_links(folder):
    folder.meeting(
        10, "## Why\n\n- Decision: Raise it, see [[#Why]]\n\t- costs\n\t\t- fuel\n- Aside\n"
    )
    folder.distill()
    assert (
        "see [[2026-03-10 Sync#Why]] (source: [[2026-03-10 Sync]])\n  - costs\n      - fuel\n\n"
        in folder.read(LOG)
    )


@pytest.mark.parametrize(
    ("text", "logs"),
    [
        ("Decision: x #domain/sales", [LOG]),
        ("## Green buying\n### Detail\nDecision: x", [OTHER_LOG]),
        ("## Beans\nDecision: x", [OTHER_LOG]),
        ("## Sales\nDecision: x #domain/green-buying", [OTHER_LOG]),
        ("## Sales\nDecision: x of beans", [LOG]),
        ("## Sales\nDecision: x with green-buying", [LOG, OTHER_LOG]),
        ("Decision: x of beans", [OTHER_LOG]),
        ("Decision: x, see [[Domains/sales/_index]]", [LOG]),
        ("- Sales\n  - Decision: x\n- Other\n  - Decision: y", [LOG]),
        ("## Sales\nText\n## Later\nDecision: x for wholesales", []),
    ],
)
def test_routing(folder, text, logs):
    folder.domain("green-buying", extra="aliases: [beans]\n")
    folder.journal(10, text)
    folder.distill()
    assert [log for log in (LOG, OTHER_LOG) if "Decision: x" in folder.read(log)] == logs


@pytest.mark.parametrize(
    ("text", "routed"),
    [
        ("Decision: we support it from now on", []),
        ("Decision: It stays. Support ends in May", []),
        ("## Fix it\nDecision: soon", []),
        ("Decision: ask IT for laptops", ["it"]),
        ("Decision: hand that to Support", ["support"]),
        ("## Support sync\nDecision: soon", ["support"]),
        ("## it\nDecision: soon", ["it"]),
    ],
)
def test_a_domain_named_like_a_common_word_does_not_capture_it(folder, text, routed):
    for name in ("it", "support"):
        folder.domain(name)
    folder.journal(10, text)
    report = folder.distill()
    assert [name for name in ("it", "support") if report[name]["done"]] == routed


def test_what_fits_no_domain_is_listed_and_can_be_routed_later(folder):
    folder.write(f"{DATA}/People/Oskar Lind.md", "")
    folder.append("Domains/sales/_index.md", "[[Oskar Lind]]")
    journal = folder.journal(10, "Decision: take Oskar's offer")
    (stray,) = folder.distill()["unrouted"]
    assert (stray["path"], stray["line"], stray["suggestion"]) == (journal, 1, "sales")
    assert "1 unread passage, from 2026-03-10" in folder.read(WEEK)
    folder.append(journal, " #domain/sales")
    assert folder.distill(today="2026-04-01")["sales"]["done"] == ["1 decision logged"]


def test_projects_get_their_decisions_and_a_status(folder):
    project = folder.project("new-shop")
    folder.project("old-shop", status="parked")
    folder.journal(10, "Decision: the new shop opens late\n\nDecision: old-shop stays shut\n")
    report = folder.distill()
    assert [(row["name"], row["status"]) for row in report["projects"]] == [("new-shop", "changed")]
    entry = "**2026-03-10** — Decision: the new shop opens late (source: [[2026-03-10]])"
    assert f"## Log\n\n{entry}\n\n**2026-03-02**" in folder.read(project)
    assert [stray["suggestion"] for stray in report["unrouted"]] == ["sales"]


def test_the_first_window_opens_at_the_earlier_of_updated_and_the_closed_week(folder):
    folder.domain("sales", updated="2026-03-03")
    folder.domain("green-buying", updated="2026-03-12")
    for day in (3, 4, 8, 9, 14):
        folder.journal(day, f"Decision: day {day}. #domain/sales #domain/green-buying")
    folder.distill()
    taken = [
        [day for day in range(20) if f"day {day}." in folder.read(log)] for log in (LOG, OTHER_LOG)
    ]
    assert taken == [[4, 8, 9], [9]]


def test_a_line_added_later_is_taken_and_none_is_taken_twice(folder, tmp_path, monkeypatch):
    folder.write("Old.md", "")
    journal = folder.journal(10, "## Sales\n- Decision: ask [[Old]]\nProse.\n")
    folder.distill()
    # Another laptop has the notes alone, and Obsidian has renamed a note and added a block id.
    monkeypatch.setenv("CONTEXTOS_STATE_DIR", str(tmp_path / "other-laptop"))
    shutil.rmtree(folder.root / ".contextos", ignore_errors=True)
    (folder.root / "Old.md").rename(folder.root / "New.md")
    folder.write(journal, "## Sales\nDecision: second\n* Decision: ask [[New]] ^a1\nProse.\n")
    assert folder.distill(today="2026-04-20")["sales"]["done"] == ["1 decision logged"]
    assert folder.read(LOG).count("Decision:") == 2
    assert folder.read(journal).startswith("## Sales\nDecision: second")


def test_a_source_renamed_outside_obsidian_is_not_taken_again(folder):
    meeting = folder.root / folder.meeting(10, "Decision: once\n")
    folder.distill()
    meeting.rename(meeting.with_name("Renamed.md"))
    assert folder.distill()["changed"] == []


def test_one_domain_alone_leaves_the_week_open_and_the_others_waiting(folder):
    folder.journal(4, "Decision: x #domain/sales #domain/green-buying")
    for name in ("sales", "green-buying"):
        folder.domain(name, updated="2026-03-01")
    assert [row["name"] for row in folder.distill("--domain", "sales")["domains"]] == ["sales"]
    assert "Decision" not in folder.read(OTHER_LOG)
    assert "never closed" in folder.json("status", today="2026-03-16")["missed_rituals"][-1]
    assert folder.distill()["green-buying"]["status"] == "changed"


def test_what_is_not_evidence(folder):
    decision = "Decision: no #domain/sales\n"
    folder.journal(9, f"---\nprivate: true\nbroken: [\n---\n{decision}")
    folder.write(
        f"{DATA}/Daily-Journal/2026-03-10.sync-conflict-20260310-093000-ABCDEFG.md", decision
    )
    folder.write(f"{DATA}/Daily-Journal/README.md", decision)
    folder.write(SETTINGS, f"private: [{DATA}/Meeting-Notes]")
    folder.meeting(10, decision)
    folder.append(TASKS, "- [ ] Decision: sales **due 2026-03-01**\n")
    folder.run("briefing")
    report = folder.distill()
    assert (report["sales"]["status"], report["unrouted"]) == ("no-change", [])
    assert report["sales"]["overdue"] == ["Decision: sales (due 2026-03-01)"]


def test_broken_properties_are_no_obstacle_and_unreadable_notes_are_named(folder):
    folder.meeting(10, "Decision: yes", properties="title: a: b\ndomain: sales\n")
    folder.journal(11, b"Decision: caf\xe9")
    folder.write(f"{DATA}/Meeting-Notes/Undated.md", "Decision: when?")
    report = folder.distill()
    assert report["sales"]["done"] == ["1 decision logged"]
    assert ["UTF-8" in report["notes"][0], "no date" in report["notes"][1]] == [True, True]


def test_a_private_domain_is_named_and_left_alone(folder):
    folder.domain("sales", BODY + "\n## 2026-03-05\n\nOld.\n", extra="private: true\n")
    folder.meeting(10, "Decision: secret")
    before = folder.read(CONTEXT)
    report = folder.distill()
    assert (report["sales"]["status"], report["unrouted"]) == ("skipped", [])
    assert folder.read(CONTEXT) == before


@pytest.mark.parametrize(
    "heading", ["## Actions → Mine", "## Actions\n### Mine", "## Actions\n**Mine:**"]
)
def test_my_open_actions_reach_the_task_list_once(folder, heading):
    folder.append(TASKS, "\n* [ ] call  OSKAR #domain/sales\n")
    folder.meeting(10, f"{heading}\n- [ ] Call Oskar\n- [ ] Send it\n\n## Theirs\n- [ ] Not mine\n")
    folder.distill()
    added = "* [ ] Send it (source: [[2026-03-10 Sync]]) #domain/sales\n"
    assert folder.read(TASKS).endswith(f"* [ ] call  OSKAR #domain/sales\n{added}")
    folder.write(TASKS, folder.read(TASKS).replace(added, ""))
    assert folder.distill()["changed"] == []


def test_a_finished_task_is_logged_once_however_it_is_filed(folder):
    folder.append(
        TASKS, "- [x] Ship #domain/sales ✅ 2026-03-10\n- [x] Old #domain/sales ✅ 2026-03-02\n"
    )
    folder.meeting(9, "- [x] Ship")
    folder.distill()
    folder.run("briefing")
    folder.distill()
    assert [line for line in folder.read(LOG).splitlines() if "Done" in line] == [
        "- Done: Ship (source: [[Tasks]])"
    ]


def test_other_languages(folder):
    folder.write(
        SETTINGS, "vocabulary:\n  markers: {decision: [决定]}\n  sections: {key_facts: Eckdaten}\n"
    )
    folder.domain("sales", "## Eckdaten\n\n- Größe: 1\n")
    folder.meeting(10, "决定：涨价\n\nGRÖßE: 2\n")
    assert folder.distill()["sales"]["done"] == ["1 decision logged", "1 fact changed"]


def test_a_missed_week_gets_its_own_report_and_a_second_run_adds_to_this_weeks(folder):
    folder.journal(10, "Decision: early #domain/sales")
    folder.distill(today="2026-03-18")
    assert "**sales**: changed\n  - 1 decision logged" in folder.read(WEEK)
    current = WEEK.replace("03-09", "03-16")
    first = folder.read(current).partition("## Weekly Review")[0].rstrip()
    assert "**green-buying**: no-change" in first
    folder.journal(19, "Decision: late #domain/sales")
    folder.distill(today="2026-03-19")
    assert folder.read(current).startswith(first)
    assert folder.read(current).count("**green-buying**") == 1
    assert folder.read(current).count("**sales**") == 2
    assert folder.findings("ritual-gap", today="2026-03-20") == []


def test_a_statement_does_not_swallow_the_thoughts_that_follow_it(folder):
    lines = ("Decision: a", "- Price: 12", "- Decision: b #domain/green-buying", "Decision: c")
    folder.meeting(10, "\n".join(lines))
    assert folder.distill()["sales"]["done"] == ["2 decisions logged", "1 fact changed"]
    assert "Decision: b" not in folder.read(LOG)
    assert "Decision: c" not in folder.read(OTHER_LOG)


@pytest.mark.parametrize(
    "text",
    [
        "## Decisions\n### Still to decide\n- Close Berlin",
        "## Decisions (pending)\n- Close Berlin",
        "## Decisions\n- ~~Close Berlin~~",
        "- [-] Decision: Close Berlin",
    ],
)
def test_what_was_not_decided_waits_for_a_reader(folder, text):
    folder.meeting(10, text)
    report = folder.distill()["sales"]
    assert (report["done"], report["unreviewed"], report["status"]) == ([], 1, "needs-review")


def test_a_copy_keeps_its_words_code_and_links(folder):
    folder.meeting(
        10,
        "- Decision: hand [it][d] to #project/x soon %% aside %%\n"
        "  ```\n  a[^1] %% 3\n  ```\n\n[d]: https://example.com/d\n",
    )
    folder.distill()
    assert "hand [it](https://example.com/d) to #project/x soon (source" in folder.read(LOG)
    assert "  ```\n  a[^1] %% 3\n  ```\n" in folder.read(LOG)


@pytest.mark.parametrize("others", ["Theirs:", "\n### Theirs", "\n**Bob**"])
def test_wrapped_actions_are_whole_and_other_peoples_are_not_mine(folder, others):
    mine = "- [ ] Call the bank about the\n  overdraft **due 2026-03-20**"
    folder.meeting(10, f"## Actions → Mine\n{mine}\n{others}\n- [ ] Not mine\n")
    folder.distill()
    assert "about the overdraft (source" in folder.read(TASKS).partition("## Active")[0]
    assert "Not mine" not in folder.read(TASKS)


def test_the_same_words_on_another_occasion_are_another_task(folder):
    folder.append(TASKS, "- [x] Send minutes ✅ 2026-03-09\n")
    folder.meeting(10, "## Actions → Mine\n- [ ] Send offer 📅 2026-03-20\n- [ ] Send minutes")
    folder.meeting(11, "## Actions → Mine\n- [ ] Send offer 📅 2026-03-27\n- [ ] Send minutes")
    assert folder.distill()["sales"]["done"] == ["3 tasks added", "1 task already on the list"]


def test_an_action_listed_before_it_had_a_domain_is_not_listed_again(folder):
    actions = "## Actions → Mine\n- [ ] Send it"
    folder.meeting(10, actions, properties="")
    folder.distill()
    folder.write(TASKS, folder.read(TASKS).replace("Send it", "Send the offer"))
    folder.meeting(10, actions)
    folder.distill()
    assert folder.read(TASKS).count("Send") == 1


def test_a_corrected_link_is_news_and_added_brackets_are_not(folder):
    for name in ("Mia", "Tom"):
        folder.write(f"{name}.md", "")
    folder.meeting(10, "Lead: [[Mia]]\n\nDecision: thank Tom")
    folder.distill()
    folder.meeting(10, "Lead: [[Tom]]\n\nDecision: thank [[Tom]]")
    assert folder.distill()["sales"]["done"] == ["1 fact to confirm"]
    assert "Lead may be [[Tom]]" in folder.read(CONTEXT)


def test_lines_added_to_notes_from_before_the_window_are_taken(folder):
    running = folder.meeting(2, "Decision: long ago\n")
    folder.append(TASKS, "\n## Completed\n\n- [x] Some time ago #domain/sales\n")
    assert folder.distill()["sales"]["status"] == "no-change"
    folder.append(running, "\n## 2026-03-12\n\nDecision: lately\n")
    folder.meeting(6, "Decision: written up late\n")
    assert folder.distill()["sales"]["done"] == ["2 decisions logged"]
    assert "## 2026-03-12 — distilled\n\n- Decision: lately" in folder.read(LOG)
    assert "ago" not in folder.read(LOG)
    assert folder.distill()["changed"] == []


def test_a_domain_made_later_gets_what_was_tagged_for_it(folder):
    folder.distill()
    folder.journal(16, "Decision: buy one #domain/crm")
    folder.distill(today="2026-03-17")
    folder.domain("crm", updated="2026-03-25")
    assert folder.distill(today="2026-03-25")["crm"]["done"] == ["1 decision logged"]


def test_a_conflict_copy_of_the_ledger_still_counts(folder):
    folder.meeting(10, "Question: Who pays?")
    folder.distill()
    ledger = folder.root / DATA / "Distilled/_taken-domain-sales.md"
    shutil.copy(ledger, ledger.with_stem(f"{ledger.stem} (Conflicted copy A 202603130900)"))
    ledger.write_text(ledger.read_text("utf-8").partition("- 2026")[0])
    folder.domain("sales")
    assert folder.distill()["sales"]["done"] == []


def test_a_chore_done_twice_is_logged_on_each_day_and_all_overdue_tasks_are_named(folder):
    for today in ("2026-03-13", "2026-03-20"):
        added = "## Active\n- [x] Report #domain/sales\n"
        folder.write(TASKS, folder.read(TASKS).replace("## Active\n", added))
        folder.run("ritual", "run", "eow", today=today)
        assert f"## {today} — distilled\n\n- Done: Report" in folder.read(LOG)
    folder.append(TASKS, "- [ ] Pay VAT due 2026-03-03\n")
    assert folder.distill(today="2026-03-20")["overdue"] == ["Pay VAT (due 2026-03-03)"]


def test_all_that_fits_no_domain_is_listed_until_it_is_read(folder):
    folder.domain("sales", updated="2026-03-01")
    folder.journal(4, "Small talk.\n\nDecision: paint the door")
    folder.distill()
    report = folder.distill(today="2026-03-20")
    assert [stray["kind"] for stray in report["unrouted"]] == ["prose", "decision"]
    assert folder.distill(today="2026-03-20")["changed"] == []


def test_a_line_from_a_private_note_waits_until_that_note_is_public(folder):
    folder.write("Offer.md", "---\nprivate: true\n---\nTerms.\n")
    cited = "(source: [[Offer]])"
    decisions = f"## Decisions\n\n- Sell the van {cited}\n- Paint the shop\n"
    folder.meeting(10, f"{decisions}\n## My actions\n\n- [ ] Call the buyer {cited}\n")
    assert folder.distill()["sales"]["done"] == ["1 decision logged"]
    assert "Paint the shop" in folder.read(LOG) and "van" not in folder.read(LOG)
    folder.write("Offer.md", "Terms.\n")
    assert folder.distill()["sales"]["done"] == ["1 decision logged", "1 task added"]
    assert "Sell the van" in folder.read(LOG) and "Call the buyer" in folder.read(TASKS)


def test_a_value_that_may_be_a_private_domains_replaces_no_other(folder):
    folder.domain("sales", "## Key Facts\n\n- Price: 5\n")
    folder.domain("green-buying", "## Key Facts\n\n- Price: 7\n", extra="private: true\n")
    folder.journal(10, "Price: 9 #domain/sales #domain/green-buying\n")
    assert folder.distill()["sales"]["done"] == ["1 fact to confirm"]


def test_an_unreadable_record_of_read_passages_is_reported(folder):
    folder.distill()
    folder.write(f"{DATA}/Distilled/_taken-read.md", b"\xff\x00\xfe")
    folder.meeting(11, "Decision: Raise it")
    assert "still counts as unread" in " ".join(folder.json("distill")["notes"])
    assert "Raise it" in folder.read(LOG)
