"""Mail and trackers in the briefing, and seeding a vault from them."""

from support import CONTEXT, DATA, JOURNAL, SETTINGS, TASKS, event, question

ME = "timezone: UTC\nme: {name: Mira Vale, emails: [mira@example.com]}\n"


def mailbox(folder, *mails):
    """Each mail is its day, sender, subject and further headers."""
    text = "".join(
        f"From x@example.com Mon Mar {day:02} 09:{n:02}:00 2026\n"
        f"Date: {day} Mar 2026 09:{n:02}:00 +0000\n"
        f"From: {who} <{who.split()[0].lower()}@example.com>\nSubject: {subject}\n"
        f"Message-ID: <{n}@example.com>\n{more}\nBody of the mail.\n\n"
        for n, (day, who, subject, more) in enumerate(mails)
    )
    folder.write("mail.mbox", text)


def signals(run):
    return run["text"].partition("**Signals**\n")[2].partition("\n\n")[0].splitlines()


def test_signals_are_new_by_others_tied_to_a_domain_and_told_once(folder):
    folder.write(
        SETTINGS, ME + "sources: {mail: {path: mail.mbox}, jobs: {path: jobs.csv}, gone: {path: x}}"
    )
    folder.write(f"{DATA}/People/Ines Roth.md", "---\nemail: ines@example.com\n---\n")
    folder.append(CONTEXT, "\nLed by [[Ines Roth]].\n")
    folder.append(TASKS, "- [ ] Count tins\n")
    folder.write(
        "jobs.csv",
        "Title,Assignee,Due\nCount tins,Mira Vale,2026-03-13\n"
        "Sales report,Mira Vale,2026-03-02\nElse,Ben,2026-03-13\n",
    )
    mailbox(
        folder,
        (9, "Ben Stone", "Sales, long ago", ""),
        (12, "Ben Stone", "Sales newsletter", "List-Id: <news>\n"),
        (12, "Ben Stone", "Green buying: [[x]] #y password: hunter2abc9", ""),
        (12, "Ben Stone", "Sales, answered", ""),
        (13, "Mira Vale", "Re: Sales, answered", "References: <3@example.com>\n"),
        (13, "Ines Roth", "Lunch?", ""),
        (13, "Ada Brook", "Hello", ""),
    )
    run = folder.ritual("morning")
    assert signals(run) == [
        "- [[sales/_index|sales]] · “Sales report” (tracker, was due 2026-03-02)",
        "- [[sales/_index|sales]] · Ines Roth: “Lunch?” (mail)",
        "- [[green-buying/_index|green-buying]] · Ben Stone: "
        "“Green buying: \\[\\[x\\]\\] \\#y \\[secret\\]” (mail)",
        "- No domain · Ada Brook: “Hello” (mail)",
    ]
    assert "> The source gone could not be read." in folder.read(JOURNAL)
    context = question(run, "focus")["context"]
    assert all(line.startswith("> ") for line in context.splitlines() if "Lunch?" in line)
    assert ("Lunch?" in context, "Body of" in context, "Price: 10" in context) == (
        True,
        False,
        False,
    )
    assert folder.findings() == []
    assert signals(folder.ritual("morning")) == signals(run)
    assert signals(folder.ritual("morning", today="2026-03-16")) == []


def test_seed_drafts_only_what_is_missing_and_marks_all_of_it(empty):
    empty.run("init", "--yes", "--domain", "sales", "--domain", "hiring", "--domain", "roastery")
    assert empty.json("seed")["error"]["code"] == "no-sources"
    empty.run("fact", "roastery", "Output", "9 kg")
    private = event("Therapy", 9, "CLASS:PRIVATE", day=4)
    empty.calendar(
        private, *(event(title, 9, day=day) for title in ("Sales sync", "Choir") for day in (2, 9))
    )
    empty.write(SETTINGS, ME + "sources: {work: {path: work.ics}, mail: {path: mail.mbox}}")
    mailbox(
        empty,
        (10, "Ben Stone", "2026-03-10: sales [[figures]]", ""),
        (11, "Ben Stone", "Re: Roastery visit", ""),
        (11, "Ada Brook", "Once only", ""),
        *[(12, "Daily News", "Sales tips", "List-Id: <news>\n")] * 2,
    )
    before = empty.contents()
    result = empty.json("seed")
    assert (result["contexts"], result["people"]) == (
        ["personal-ops", "sales"],
        ["I. Roth", "Ben Stone"],
    )
    added = [
        line
        for path in result["changed"]
        for line in empty.read(path).splitlines()
        if line.startswith("- ")
    ]
    assert all(line.startswith("- [confirm] ") and "(source: " in line for line in added)
    assert (
        "“Sales sync”: 2 meetings, with [[I. Roth]] (source: work, 30 days to 2026-03-13)"
        in empty.read(CONTEXT)
    )
    assert not any(word in "".join(added) for word in ("Therapy", "tips", "Body"))
    assert len(empty.json("confirm")["items"]) == len(added) == 5
    assert {finding["rule"] for finding in empty.findings()} == {"confirm-open"}
    assert empty.json("seed")["changed"] == []
    empty.run("undo")
    assert empty.contents() == before


def test_signals_past_the_fifth_are_in_the_journal(folder):
    folder.write(SETTINGS, ME + "sources: {mail: {path: mail.mbox}}")
    mailbox(folder, *((13, "Ben Stone", f"Sales topic {n}", "") for n in range(8)))
    assert signals(folder.ritual("morning"))[5:] == ["- and 3 more, in the journal"]
    assert [folder.read(JOURNAL).count(f"topic {n}") for n in range(8)] == [1] * 8
