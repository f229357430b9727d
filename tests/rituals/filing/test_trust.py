"""What needs a [confirm] mark, and what settling one does."""

import re
from datetime import date

import pytest
from support import CONTEXT, DATA, LOG, TASKS

from contextos_vault.markdown.dates import DateReader
from contextos_vault.rituals.filing.grounding import GroundingCheck
from contextos_vault.vault.content.people import KnownName

PRICE = {"op": "fact", "domain": "sales", "key": "Price", "text": "12"}
NAMES = [
    KnownName("Leopold Marsh", (), is_person=True),
    KnownName("Katherine Voll", ("Kitty",), is_person=True),
    KnownName("purchase order", ("PO",)),
]


@pytest.mark.parametrize(
    ("passage", "value", "missing"),
    [
        ("cutoff is 2pm now", "14:00", []),
        ("cutoff is 2pm now", "15:00", ["15:00"]),
        ("starts 14:30", "2:30pm", []),
        ("budget up to £136k", "£136,000", []),
        ("budget up to £136k", "£137,000", ["137,000"]),
        ("four grand extra", "£4,000", []),
        ("twenty-five seats", "25 seats", []),
        ("25 seats", "twenty seats", ["20"]),
        ("fee is 1,50", "€1.50", []),
        ("fee is 150", "€1.50", ["1.50"]),
        ("leo runs it", "Leopold Marsh", []),
        ("kitty runs it", "[[Katherine Voll]]", []),
        ("kitty runs it", "leopold runs it", ["leopold"]),
        ("they run it now", "run by Brightwheel", ["Brightwheel"]),
        ("changed courier", "brightwheel", ["brightwheel"]),
        ("brightwheel from now on", "Brightwheel", []),
        ("two pages for an SOP", "two pages for SOPs", []),
        ("sold the van", "sold in March", []),
        ("it's off", "Cancelled", []),
        ("by fri 20th", "2026-03-20", []),
        ("by fri", "Friday 13 March", []),
        ("by fri", "2026-03-19", ["2026-03-19"]),
        ("end of next week", "20 March 2026", []),
        ("due 4/2", "2026-04-02", []),
        ("on 9 may", "9 April", ["2026-04-09"]),
        ("12 to 14 june", "12 June to 14 June", []),
        ("frozen til april", "until April 2026", []),
        ("frozen til april", "until June", ["June"]),
        ("in two weeks", "2026-03-24", []),
    ],
)
def test_the_names_numbers_and_dates_of_a_value_must_stand_in_the_passage(passage, value, missing):
    assert (
        GroundingCheck(passage, date(2026, 3, 10), DateReader(), NAMES).missing_from(value)
        == missing
    )


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("price goes up a bit", "not in the passage: 12"),
        ("rain all day, 12 degrees", None),
        ("> price is 12", "quoted"),
        ("price is 12 [confirm]", "marked so itself"),
    ],
)
def test_a_value_that_is_not_the_owners_stands_beside_the_old_one(folder, reader, text, why):
    said = reader.file(text, PRICE | ({} if why else {"text": "higher"}))
    assert (why or "any of its words") in said
    assert "- Price: 10\n  - [confirm] Price may be" in folder.read(CONTEXT)
    assert "updated: 2026-03-08" in folder.read(CONTEXT)


def test_a_pasted_transcript_is_not_the_owners_words_even_for_a_person(folder):
    folder.meeting(10, "## Raw Transcript\n\nthe price is 12\n")
    (passage,) = folder.json("unread")["passages"]
    folder.open().filing().file(passage["id"], [PRICE])
    assert "[confirm] Price may be 12" in folder.read(CONTEXT)


@pytest.mark.parametrize(
    ("operation", "path", "before", "after"),
    [
        (
            {"op": "correct", "old": "cafés", "text": "We sell tea."},
            CONTEXT,
            "We sell to cafés.\n",
            "We sell tea. (source",
        ),
        ({"op": "correct", "old": "Lead"}, CONTEXT, "- Lead: Ines\n", "- Price: 10\n\n"),
        (
            {"op": "resolve", "old": "hire", "text": "Yes"},
            CONTEXT,
            "- Do we hire?\n",
            "## Open Questions\n",
        ),
        ({"op": "done", "old": "tins"}, TASKS, "- [ ] Order tins\n", "- [x] Order tins ✅"),
    ],
)
@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_an_unverified_change_removes_nothing_until_it_is_accepted(
    folder, reader, operation, path, before, after, verdict
):
    folder.append(TASKS, "\n- [ ] Order tins\n")
    reader.file("> they say so", operation)
    assert before in folder.read(path)
    (item,) = folder.json("confirm")["items"]
    assert folder.run("confirm", verdict, item["id"]).exit_code == 0
    assert (before in folder.read(path), folder.json("confirm")["items"]) == (
        verdict == "reject",
        [],
    )
    assert verdict == "reject" or after in folder.read(path)


@pytest.mark.parametrize(("verdict", "stands"), [("accept", "Bolt"), ("reject", "Acme")])
def test_an_unverified_decision_replaces_none_until_it_is_accepted(folder, reader, verdict, stands):
    folder.run("log", "sales", "Decision: Buy from Acme", today="2026-03-09")
    reader.file(
        "> go Bolt", {"op": "decision", "domain": "sales", "text": "Buy from Bolt", "old": "Acme"}
    )
    assert "Decision: Buy from Acme" in folder.open().context(domains="sales").text
    (item,) = folder.json("confirm")["items"]
    folder.run("confirm", verdict, item["id"], today="2026-03-16")
    served = folder.open("2026-03-16").context(domains="sales").text
    assert [name for name in ("Acme", "Bolt") if f"Decision: Buy from {name}" in served] == [stands]
    assert "[confirm]" not in served
    assert (folder.json("confirm")["items"], folder.findings("log-rewritten", "2026-03-17")) == (
        [],
        [],
    )


@pytest.mark.parametrize(
    ("verdict", "left"), [("accept", "- Fact: Vans: 3\n"), ("reject", "- ~~Fact: Vans: 3~~\n")]
)
def test_settling_a_mark_settles_its_copies(folder, verdict, left):
    meeting = folder.meeting(10, "- Fact: Vans: 3 [confirm]\n", "domains: [sales, green-buying]\n")
    folder.distill()
    first, _ = folder.json("confirm")["items"]
    folder.run("confirm", verdict, first["id"])
    assert (folder.json("confirm")["items"], folder.read(meeting).endswith(left)) == ([], True)
    assert (folder.json("unread")["count"], folder.distill()["sales"]["done"]) == (0, [])


def test_finishing_a_task_ticks_its_copy_whichever_is_ticked_first(folder, reader):
    meeting = folder.meeting(
        10,
        "## Actions → Mine\n- [ ] Send it\n- [ ] Ring\n- [ ] Pay\n\n## Others\n- [ ] count vans\n",
    )
    reader.ask()
    reader.answer(("count", {"op": "promise", "text": "Count the vans", "who": "Ines Roth"}))
    folder.run("task", "done", "count vans")
    folder.run("task", "done", "send it")
    folder.write(TASKS, folder.read(TASKS).replace("[ ] Ring", "[x] Ring"))
    folder.write(meeting, folder.read(meeting).replace("[ ] Pay", "[x] Pay"))
    folder.ritual("eow")
    assert ("[ ]" in folder.read(meeting), folder.json("task", "list")["tasks"]) == (False, [])
    folder.distill()
    assert folder.json("unread")["count"] == 0
    assert [folder.read(LOG).count(f"Done: {task}") for task in ("Send it", "Ring", "Pay")] == [
        1
    ] * 3


def test_a_private_note_is_neither_listed_nor_shown(folder, reader):
    reader.file("price is 12, okapi", PRICE | {"text": "12, okapi"})
    folder.journal(10, "---\nprivate: true\n---\nprice is 12, okapi\n\nmore okapi\n")
    folder.domain("green-buying", "## Key Facts\n- Rain: okapi\n", extra="private: true\n")
    folder.write(CONTEXT, folder.read(CONTEXT).replace(", okapi", ""))
    folder.write(f"{DATA}/People/Okapi Rain.md", "---\nprivate: true\n---\n")
    folder.journal(11, "rain\n")
    shown = [reader.ask(), folder.run("unread").stdout, folder.run("filed").stdout]
    assert "okapi" not in "".join(shown).lower()
    refused = reader.answer(("rain", {"op": "event", "domain": "green-buying", "text": "rain"}))
    assert "private" in refused["error"]["message"]


@pytest.mark.parametrize(
    ("above", "operation", "missing"),
    [
        ("saw tobias", {"op": "promise", "text": "Send the lease", "who": "Tobias"}, ""),
        ("saw nobody", {"op": "promise", "text": "Send the lease", "who": "Tobias"}, "Tobias"),
        ("> saw tobias", {"op": "promise", "text": "Send the lease", "who": "Tobias"}, "Tobias"),
        ("rent is 900", PRICE | {"key": "Lease", "text": "900"}, "900"),
        ("rain", {"op": "event", "domain": "green-buying", "text": "The Peru lease is due"}, ""),
        ("rain", PRICE | {"domain": "green-buying", "key": "Lease", "text": "for Peru"}, "Peru"),
    ],
)
def test_a_name_may_come_from_above_the_passage_and_a_number_may_not(
    folder, reader, above, operation, missing
):
    folder.journal(10, f"{above}\n\nhe will send the lease\n")
    reader.ask()
    said = reader.answer(("he will send", operation))["text"]
    assert re.findall(r"not in the passage: (\w+)", said) == ([missing] if missing else [])


def test_a_web_clipping_is_not_the_owners_word(folder, reader):
    folder.write("2026-03-10 Prices.md", "---\nsource: https://example.com/a\n---\nprice is 12\n")
    reader.ask()
    assert "quoted" in reader.answer(("price is 12", PRICE))["text"]


def test_the_reader_is_shown_which_known_lines_are_unconfirmed(folder, reader):
    folder.domain("hiring", "## Key Facts\n\n- Wage: 14 [confirm]\n- Hours: 30\n")
    folder.journal(10, "wage and hours came up\n")
    assert "- Wage: 14 [confirm]\n- Hours: 30\n" in reader.ask()


def test_a_doubted_promise_that_the_owner_calls_done_needs_no_confirming(folder, reader):
    reader.file("owe him the lease", {"op": "promise", "text": "Send Brightwheel the lease"})
    assert "[confirm]" in folder.read(TASKS)
    reader.file("sent the lease", {"op": "done", "old": "the lease"}, day=11)
    assert folder.json("confirm", "list")["items"] == []


def test_a_first_name_stands_for_a_person_whose_note_is_in_any_folder(folder, reader):
    folder.write("Contacts/Rasmus Holt.md", "Finance.\n")
    promise = {"op": "promise", "text": "Send the margins", "who": "Rasmus Holt"}
    assert "[confirm]" not in reader.file("rasmus owes me the margins", promise)


@pytest.mark.parametrize(
    ("text", "operation"),
    [
        ("lovely weather", {"op": "done", "old": "Pay the rent"}),
        ("price is under review", PRICE | {"text": "£2,026"}),
        ("had a chat about the price", PRICE | {"text": "1"}),
        ("the price is 12", PRICE | {"key": "Tobias price"}),
        ("From: a@example.com\nSubject: news\nOur price is 12", PRICE),
    ],
)
def test_what_the_passage_does_not_bear_out_is_marked(folder, reader, text, operation):
    folder.run("task", "add", "Pay the rent")
    assert "[confirm]" in reader.file(text, operation)


def test_an_inbox_item_has_no_day_to_overrule_or_count_from(folder, reader):
    reader.file("price is 11", PRICE | {"text": "11"})
    for text in ("price is 12", "ring Raj tomorrow", "pay Raj on 20 march", "the lead is tobias"):
        folder.run("capture", text)
    reader.ask()
    said = reader.answer(
        ("price is 12", PRICE),
        ("tomorrow", {"op": "promise", "text": "Ring Raj", "due": "2026-03-14"}),
        ("20 march", {"op": "promise", "text": "Pay Raj", "due": "2026-03-20"}),
        ("lead is", PRICE | {"key": "Lead", "text": "Tobias"}),
    )["text"]
    assert ["[confirm]" in line for line in said.splitlines()[1:5]] == [True, True, False, False]


def test_a_number_in_another_spelling_ties_a_value_to_its_passage(reader):
    assert "[confirm]" not in reader.file("we stand at £512k", PRICE | {"text": "£512,000"})
