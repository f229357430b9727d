from support import CONTEXT, DATA, JOURNAL, SETTINGS, TASKS, event, statuses


def briefing(folder, day=13):
    return folder.json("briefing", "--dry-run", today=f"2026-03-{day}")["text"]


def section(text, title):
    return text.partition(f"**{title}**\n")[2].partition("\n\n")[0].splitlines()


def test_the_briefing_opens_with_what_is_owed_each_way(folder):
    folder.write(
        "Calls/2026-03-09 Tea.md",
        "- [ ] Otto to send the quote 📅 2026-03-11\n- [ ] Sign the lease by Friday\n\n"
        "- Ada\n\t- she needs the rota by 3/13\n\nThe soup was 3/13 at best.\n",
    )
    folder.append(CONTEXT, "\n- Shed: notice is due by 17 March\n")
    folder.write("Plans/Van.md", "---\ndeadline: 2026-03-18\n---\n")
    folder.write("Plans/Bike.md", "---\ndeadline: 2026-03-18\nstatus: done\n---\n")
    folder.append(f"{DATA}/Weekly-Journals/Week of 2026-03-02.md", "\nCarry forward: the flue\n")
    text = briefing(folder)
    assert section(text, "Due today") == [
        "- Sign the lease by Friday (today, from [[2026-03-09 Tea]])",
        "- “Ada › she needs the rota by 3/13” (today, unfiled, from [[2026-03-09 Tea]])",
    ]
    assert section(text, "Owed to you") == [
        "- Otto to send the quote (due 2026-03-11, 2 days late, from [[2026-03-09 Tea]])"
    ]
    shed, van = section(text, "Due within a week")
    assert shed.startswith("- “Shed: notice is due by 17 March” (Tue 2026-03-17, from")
    assert van.startswith("- Deadline of [[Van")
    assert section(text, "Carried forward from [[Week of 2026-03-02]]") == ["- the flue"]


def test_an_unticked_box_is_not_simply_called_late_when_a_later_note_says_it_is_done(folder):
    boxes = "- [ ] Otto to send the flue quote 📅 2026-03-11\n- [ ] Otto to fix the urn by Weds\n"
    folder.write("Calls/2026-03-09 Tea.md", boxes)
    folder.journal(10, "Otto's flue quote arrived: no surprises.\n\nOtto has not fixed the urn.\n")
    urn, quote = section(briefing(folder), "Owed to you")
    assert urn.startswith("- Otto to fix the urn")
    assert quote.startswith("- Perhaps done, see [[2026-03-10]]: Otto to send the flue quote")


def test_a_later_word_ends_the_reminders_but_is_named_on_the_day(folder):
    folder.journal(9, "Promised Ada the van rota by fri.\n\nOwe Ben the flue drawing by fri.\n")
    folder.journal(10, "Sent Ada her van rota.\n\nBen's flue drawing is pushed to the 19th.\n")
    assert "by fri" not in briefing(folder, 12)
    assert sorted(line.partition(",")[0] for line in section(briefing(folder), "Due today")) == [
        "- Perhaps done",
        "- Perhaps moved to 2026-03-19",
    ]
    folder.journal(10, "Still haven't sent Ada her van rota.\n")
    assert briefing(folder, 12).count("by fri") == 2


def test_other_dates_show_the_order_of_day_and_month_unless_it_is_set(folder):
    folder.journal(9, "Tax is due 5/4.\n\nAway 3/20 and 3/27.\n")
    text = folder.json("briefing", "--dry-run", today="2026-05-04")["text"]
    assert "“Tax is due 5/4.” (today" in text
    folder.write(SETTINGS, "date_order: dmy\n")
    assert "Tax is due" not in folder.json("briefing", "--dry-run", today="2026-05-04")["text"]


def test_no_private_note_comment_or_secret_is_quoted(folder):
    secret = "ghp_" + "a1B2" * 9
    folder.write("2026-03-09 HR.md", "---\nprivate: true\n---\nZebra by fri.\n- [ ] Zebra by fri\n")
    folder.journal(10, f"Swap {secret} by fri. %% Zebra %%\n\n- [ ] Revoke {secret} by fri\n")
    text = briefing(folder)
    assert (len(section(text, "Due today")), "Zebra" in text, "a1B2" in text) == (2, False, False)


def test_advice_is_given_on_one_day_and_skipped_steps_are_only_recorded(folder):
    before = folder.contents()
    assert "Not set up" in briefing(folder, 11)
    assert folder.contents() == before
    shown = [folder.run("briefing", today=f"2026-03-{day}") for day in (11, 11, 12, 13)]
    assert ["Not set up" in result.stdout for result in shown] == [True, True, False, False]
    assert "Skipped" not in shown[-1].output
    assert statuses(folder.json("briefing"))["calendar"] == "skipped"


def test_the_worst_day_fits_one_screen_and_the_journal_has_the_rest(folder):
    folder.calendar(*(event(f"Call {hour}", hour) for hour in range(6, 20)))
    for day in (2, 11, 13, 17):
        folder.append(
            TASKS, "".join(f"- [ ] Job {day}-{n} 📅 2026-03-{day:02}\n" for n in range(9))
        )
    folder.journal(6, "".join(f"- [ ] Otto to send part {n}\n- [ ] Box {n}\n" for n in range(9)))
    result = folder.run("briefing")
    assert len(result.output.splitlines()) <= 35
    assert all(f"**{title}" in result.stdout for title in ("Meetings", "Due today", "Overdue"))
    assert folder.read(JOURNAL).count("Job ") == 36


def test_an_unused_default_domain_raises_no_alarm(folder):
    path = f"{DATA}/Domains/personal-ops/_context.md"
    folder.write(path, "---\ndomain: personal-ops\nupdated: 2026-01-05\n---\n## Key Facts\n")
    assert "personal-ops" not in briefing(folder)
    folder.append(path, "- Gym: Mondays\n")
    assert "Stale (over 14 days): personal-ops" in briefing(folder)
