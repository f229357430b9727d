"""What each operation writes, what is refused, and taking a line back."""

import json
import re

import pytest
from support import BODY, CONTEXT, DATA, INBOX, LOG, SETTINGS, TASKS, question, statuses

from contextos_vault.vault.tokens import count_tokens

CITED = "(source: [[2026-03-10]])"
SALES = {"domain": "sales"}
PRICE = {"op": "fact", **SALES, "key": "price", "text": "12"}


def notes(folder):
    """Those that a reader would look at, without the dates that move."""
    return {
        path: re.sub(rb"updated: .*", b"", data)
        for path, data in folder.contents().items()
        if data and not path.startswith((".", f"{DATA}/Distilled", f"{DATA}/Glossary"))
    }


def test_a_fact_is_replaced_and_the_owner_is_told_old_and_new(folder, reader):
    said = reader.file("put the price up to twelve", PRICE)
    assert "sales: Price: 10 → 12\n" in said
    assert f"updated: 2026-03-13\n---\n# sales\n\n{BODY}".replace(
        "Price: 10", f"Price: 12 {CITED}"
    ) in folder.read(CONTEXT)
    assert f"## 2026-03-10 — filed\n\n- Fact: Price: 12 {CITED}, in place of:\n  - Price: 10\n" in (
        folder.read(LOG)
    )
    assert [v["value"] for v in folder.json("why", "sales", "price")["values"]] == ["10", "12"]
    assert folder.json("unread")["count"] == 0
    assert [f for f in folder.findings() if f["rule"] != "ritual-gap"] == []


def test_the_later_passage_wins_whatever_the_order_of_the_answer(folder, reader):
    folder.journal(10, "price 11 now\n")
    folder.journal(11, "no, price 12\n")
    reader.ask()
    reader.answer(("price 12", PRICE), ("price 11", PRICE | {"text": "11"}))
    assert "- Price: 12 (source: [[2026-03-11]])" in folder.read(CONTEXT)


def test_an_old_passage_does_not_replace_a_newer_value(folder, reader):
    folder.run("fact", "sales", "Price", "15")
    assert "Price stays 15, from 2026-03-13" in reader.file("price is 12", PRICE)
    assert ("- Price: 15\n" in folder.read(CONTEXT), "Noted: price: 12" in folder.read(LOG)) == (
        True,
        True,
    )


def test_one_sentence_is_corrected_or_retired_and_its_neighbours_stay(folder, reader):
    prose = "Dr. Roth leads. We sell to\ncafés only. Margins are thin. ^now\n\n- Vans are old.\n"
    folder.domain("sales", f"## What's True Now\n\n{prose}")
    reader.file(
        "we sell to hotels too, and margins are fine. new vans",
        {"op": "correct", "old": "sell to cafés", "text": "We sell to cafés and hotels"},
        {"op": "correct", "old": "margins"},
        {"op": "correct", "old": "vans are old"},
    )
    assert folder.read(CONTEXT).endswith(
        f"Dr. Roth leads. We sell to cafés and hotels. {CITED} ^now\n"
    )
    assert all(
        text in folder.read(LOG) for text in ("to cafés only.", "are thin.", "Vans are old.")
    )


def test_a_replaced_decision_no_longer_comes_with_the_domain(folder, reader):
    folder.journal(9, "going with Acme, cheaper\n\nopening on sundays\n")
    folder.journal(10, "scrap that, staying with Bolt\n")
    reader.ask()
    decision = {"op": "decision", **SALES}
    reader.answer(
        ("Acme", decision | {"text": "Move to Acme, as it is cheaper"}),
        ("sundays", decision | {"text": "Open on Sundays"}),
        ("scrap", decision | {"text": "Stay with Bolt", "old": "move to Acme"}),
    )
    served = folder.open("2026-09-01").context(domains="sales").text
    assert ("- Decision: Stay with Bolt" in served, "Open on Sundays" in served) == (True, True)
    assert "Decision: Move to Acme" not in served
    assert "Decision: Move to Acme" in folder.read(LOG)


def test_questions_are_opened_and_resolved(folder, reader):
    reader.file(
        "not hiring after all. but who drives?",
        {"op": "resolve", "old": "hire", "text": "No, not hiring."},
        {"op": "question", **SALES, "text": "Who drives?"},
    )
    assert folder.read(CONTEXT).endswith(f"## Open Questions\n\n- Who drives? {CITED}\n")
    assert f"- Resolved: Do we hire? No, not hiring. {CITED}" in folder.read(LOG)


def test_promises_are_opened_moved_and_closed(folder, reader):
    promise = {"op": "promise", **SALES}
    reader.file(
        "nessie will send the list by fri. I owe Oskar a quote, and a call",
        promise | {"text": "send the list", "who": "Ines Roth", "due": "2026-03-13"},
        promise | {"text": "Quote for Oskar"},
        promise | {"text": "Call Oskar"},
    )
    waiting = (
        f"- [ ] Waiting on [[Ines Roth]]: send the list {CITED} #domain/sales **due 2026-03-13**"
    )
    assert waiting in folder.read(TASKS)
    reader.file(
        "quote sent, no need to call. list now the 20th",
        {"op": "done", "old": "quote"},
        {"op": "cancel", "old": "call oskar"},
        {"op": "promise", "old": "send the list", "due": "2026-03-20"},
        day=11,
    )
    assert f"- [x] Quote for Oskar {CITED} #domain/sales ✅ 2026-03-11" in folder.read(TASKS)
    assert "- [-] Call Oskar" in folder.read(TASKS)
    (task,) = folder.json("task", "list")["tasks"]
    assert (task["due"], task["text"].split(" (")[0]) == (
        "2026-03-20",
        "Waiting on [[Ines Roth]]: send the list",
    )


def test_events_go_to_a_domain_or_a_project(folder, reader):
    project = folder.project("shop")
    reader.file(
        "shelves came, van broke",
        {"op": "event", "domain": "shop", "text": "Shelves came"},
        {"op": "event", **SALES, "text": "Fact: van: broke"},
    )
    assert f"**2026-03-10** — Shelves came {CITED}" in folder.read(project)
    assert f"- Fact\\: van: broke {CITED}" in folder.read(LOG)


def test_a_name_becomes_an_alias_or_a_glossary_line_and_counts_at_once(folder, reader):
    said = reader.file(
        "toby leads now, says IR. the PO (purchase order) is late",
        {"op": "fact", **SALES, "key": "Lead", "text": "Tobias Lenz"},
        {"op": "name", "key": "toby", "text": "Tobias Lenz"},
        {"op": "name", "key": "IR", "text": "Ines Roth"},
        {"op": "name", "key": "PO", "text": "purchase order"},
    )
    assert "[confirm]" not in said
    assert folder.read(f"{DATA}/People/Tobias Lenz.md").startswith(
        "---\naliases: [toby]\n---\nFinance.\n"
    )
    assert folder.read(f"{DATA}/People/Ines Roth.md") == "---\naliases:\n  - Nessie\n  - IR\n---\n"
    assert f"- PO: purchase order {CITED}" in folder.read(f"{DATA}/Glossary.md")


def test_an_unclear_passage_stays_unread_with_its_question(folder, reader):
    reader.file("blue one, thursday??", {"op": "ask", "text": "Which blue one?"})
    (passage,) = folder.json("unread")["passages"]
    assert passage["question"] == "Which blue one?"
    briefing = folder.ritual("morning")
    assert ("1 with a question for you" in briefing["text"], statuses(briefing)["filing"]) == (
        True,
        "skipped",
    )
    assert "Ask the owner: Which blue one?" in reader.ask()
    folder.journal(10, "blue van, thursday\n")
    assert folder.json("unread")["passages"][0]["question"] is None


def test_an_inbox_item_is_filed_and_archived(folder, reader):
    folder.run("capture", "price is 12")
    reader.ask()
    reader.answer(("price", PRICE))
    assert "price is 12" in folder.read(INBOX).partition("## Archive")[2]
    assert (folder.json("unread")["count"], "Price: 12" in folder.read(CONTEXT)) == (0, True)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"operations": [{"passage": 2, **PRICE}]}, "No passage 2 was shown"),
        ({"operations": [PRICE]}, "passage` is missing"),
        ({"operations": [{"passage": 1, **PRICE, "domain": "salse"}]}, 'no domain "salse"'),
        ({"operations": [{"passage": 1, "op": "fact", **SALES}]}, "needs `key` and `text`"),
        ({"operations": [{"passage": 1, "op": "done", "old": "tea"}]}, "No open task"),
        (
            {"operations": [{"passage": 1, "op": "resolve", "old": "tea", "text": "x"}]},
            "No open question",
        ),
        ({"operations": [{"passage": 1, **PRICE, "text": "[PLACEHOLDER]"}]}, "placeholder-left"),
        (
            {"operations": [{"passage": 1, **PRICE, "text": "password: hunter2hunter2"}]},
            "a password",
        ),
        (
            {"operations": [{"passage": 1, "op": "correct", **SALES, "text": "2026-03-10: price"}]},
            "dated-history",
        ),
        (
            {"operations": [{"passage": 1, **PRICE}, {"passage": 1, "op": "ask"}]},
            "Operation 2: `ask` needs",
        ),
        ({"operations": []}, "It is empty"),
        ({}, "It is empty"),
    ],
)
def test_a_bad_answer_is_refused_with_its_reason_and_nothing_is_written(
    folder, reader, answer, said
):
    folder.journal(10, "price is 12\n")
    reader.ask()
    before = folder.contents()
    assert said in folder.answer(reader.run, "filing", answer)["error"]["message"]
    assert folder.contents() == before


def test_only_what_was_shown_and_not_edited_since_is_dismissed(folder, reader):
    folder.journal(10, "price is 12\n\nrain\n\nlead is Tobias\n")
    reader.ask()
    folder.journal(10, "price is 12\n\nrain, and the roof leaks\n\nlead is Oskar\n\nadded since\n")
    lead = {"op": "fact", **SALES, "key": "Lead", "text": "Tobias"}
    result = reader.answer(("price", PRICE), ("lead", lead))
    assert "edited or filed meanwhile: 3" in result["text"]
    assert "Lead: Ines" in folder.read(CONTEXT)
    left = [passage["text"] for passage in folder.json("unread")["passages"]]
    assert left == ["rain, and the roof leaks", "lead is Oskar", "added since"]
    assert "1. rain, and the roof" in question(result, "filing.2")["context"]


def test_a_second_run_of_the_day_does_not_add_to_a_question_that_waits(folder):
    folder.journal(12, "rain\n")
    folder.ritual("morning")
    folder.append(f"{DATA}/Daily-Journal/2026-03-12.md", "\n## Later\n\nprice is 12\n")
    assert "price is 12" not in question(folder.ritual("morning"), "filing")["context"]


def test_a_passage_that_the_budget_would_cut_is_never_dismissed(folder, reader):
    folder.write(SETTINGS, "budget: 300")
    folder.journal(10, "tea " * 400 + "\n\nrain\n")
    assert "tea" not in reader.ask()
    reader.answer(dismiss=[1])
    assert folder.json("unread")["count"] == 1
    assert (
        "too long for the `budget`"
        in folder.ritual("filing", today="2026-03-14")["steps"][-1]["detail"]
    )


def test_what_a_reader_filed_is_not_distilled_again(folder, reader):
    journal = folder.journal(10, "Decision: go with Acme\n\nDecision: paint the door\n")
    reader.ask()
    reader.answer(("Acme", {"op": "decision", **SALES, "text": "Buy from Acme"}))
    folder.write(journal, f"## Sales\n{folder.read(journal)}")
    folder.distill()
    assert ("go with Acme" in folder.read(LOG), "paint the door" in folder.read(LOG)) == (
        False,
        True,
    )


ALL = [
    PRICE,
    {"op": "fact", **SALES, "key": "Vans", "text": "12"},
    {"op": "correct", "old": "sell to cafés", "text": "We sell to hotels."},
    {"op": "correct", "old": "sell to cafés"},
    {"op": "correct", "old": "Lead"},
    {"op": "decision", **SALES, "text": "Sell to hotels"},
    {"op": "question", **SALES, "text": "Which hotels?"},
    {"op": "resolve", "old": "hire", "text": "12 hotels"},
    {"op": "promise", "text": "Ring the hotels"},
    {"op": "done", "old": "order tins"},
    {"op": "cancel", "old": "order tins"},
    {"op": "event", **SALES, "text": "Met hotels"},
    {"op": "name", "key": "IR", "text": "Ines Roth"},
]


@pytest.mark.parametrize("operation", ALL, ids=lambda operation: operation["op"])
def test_any_line_can_be_taken_back_days_later_and_the_others_stay(folder, reader, operation):
    folder.append(TASKS, "\n- [ ] Order tins\n")
    other = {"op": "event", "domain": "green-buying", "text": "IR on hotels"}
    folder.journal(10, "IR says we sell to 12 hotels\n")
    reader.ask()
    before = notes(folder)
    reader.answer(("hotels", operation), ("hotels", other))
    folder.run("capture", "x", today="2026-03-14")  # any write seals the logs
    kept, wrong = folder.json("filed")["changes"]
    if operation["op"] == "name":
        assert kept["text"].startswith("green-buying")
    assert folder.run("filed", "undo", wrong["id"], today="2026-03-16").exit_code == 0
    changed = {path for path, data in notes(folder).items() if before.get(path) != data}
    summed_up = {f"Domains/{name}/_index.md" for name in ("sales", "green-buying")}
    summed_up.add(f"{DATA}/People/Ines Roth.md")
    assert changed - summed_up == {INBOX, LOG.replace("sales", "green-buying")}
    assert folder.json("filed")["changes"] == [kept]
    assert folder.findings("log-rewritten", today="2026-03-16") == []


def test_a_line_that_was_changed_since_is_not_taken_back(folder, reader):
    reader.file("price is 12", PRICE)
    folder.write(CONTEXT, folder.read(CONTEXT).replace("Price: 12", "Price: 13"))
    before = folder.contents()
    result = folder.run("filed", "undo", folder.json("filed")["changes"][0]["id"])
    assert (result.exit_code, "changed since" in result.stderr) == (1, True)
    assert folder.contents() == before


def test_a_context_at_its_limit_takes_news_only_in_place_of_something_old(folder, reader):
    folder.write(SETTINGS, "context_limit: 200")
    facts = "".join(f"- Shelf {n}: row {n}\n" for n in range(18))
    folder.domain("sales", f"## Key Facts\n\n{facts}")
    vans = {"op": "fact", **SALES, "key": "Vans", "text": "we have 12 of them, and all are blue"}
    refusal = reader.file("12 vans, all blue", vans)
    assert ("over its limit" in refusal, '"Shelf 0: row 0"' in refusal) == (True, True)
    retired = [("vans", {"op": "correct", "old": f"Shelf {n}: row {n}"}) for n in range(4)]
    assert "error" not in reader.answer(("vans", vans), *retired)


def test_near_the_limit_the_briefing_says_so_and_the_review_asks_what_to_retire(folder):
    folder.write(SETTINGS, "context_limit: 200")
    folder.journal(2, "")
    facts = "".join(f"- Shelf {n}: row {n} (source: [[2026-03-02]])\n" for n in range(4))
    old = "- Courier: Slowpost\n- Fax number: 1234\n"
    folder.domain(
        "sales",
        f"## What's True Now\n\nTea is in. Cocoa is out.\n\n## Key Facts\n\n{facts}{old}"
        + "\n%%"
        + " x" * 50
        + "%%\n",
    )
    folder.journal(11, "the courier was late, and cocoa is missed\n")
    assert "Near or over the limit of 200 tokens: sales." in folder.ritual("morning")["text"]
    run = folder.ritual("eow")
    offered = question(run, "review.sales")["context"].partition("least used first\n")[2]
    assert offered.splitlines()[:3] == ["- Fax number: 1234", "- Tea is in.", "- Shelf 0: row 0"]
    assert "Courier" not in offered
    folder.answer(run, "review.sales", {"drop": ["Fax number", "Tea is in.", "Shelf 0"]})
    assert "\nCocoa is out.\n" in folder.read(CONTEXT)
    assert all(text in folder.read(LOG) for text in ("Fax number: 1234", "Tea is in."))
    assert "limit" not in folder.ritual("morning", today="2026-03-16")["text"]


def test_a_days_question_is_small_however_much_the_vault_knows(folder):
    for number in range(8):
        facts = "".join(f"- Shelf {number} {n}: the tea in row {n}\n" for n in range(100))
        folder.domain(f"area-{number}", f"## Key Facts\n\n{facts}- Courier {number}: Slowpost\n")
    folder.journal(
        12, "dropped slowpost, they lost the tea again and nobody will say where\n\n" * 20
    )
    asked = question(folder.ritual("morning"), "filing")
    schema = count_tokens(json.dumps(asked["schema"]))
    assert schema <= 350
    assert asked["tokens"] + count_tokens(asked["prompt"]) + schema <= 1600
    assert "- Courier 0: Slowpost" in asked["context"]


def test_a_reworded_question_stays_open(folder, reader):
    reworded = {"op": "correct", "domain": "sales", "old": "Do we hire", "text": "Do we hire two?"}
    reader.file("maybe we hire two", reworded)
    assert "- Do we hire two? (source: [[2026-03-10]])" in folder.read(CONTEXT)
    assert "Do we hire?" not in folder.read(CONTEXT)
    assert "Retired: Do we hire?" in folder.read(LOG) and "Resolved" not in folder.read(LOG)


def test_an_older_decision_cannot_replace_a_newer_one(folder, reader):
    decision = {"op": "decision", "domain": "sales"}
    reader.file("use bolt for flour", decision | {"text": "Use Bolt for flour"}, day=12)
    older = decision | {"text": "Use Acme for flour", "old": "Use Bolt"}
    assert "later than the passage" in reader.file("acme for flour", older, day=10)


def test_a_filed_promise_moves_in_place_and_can_be_moved_back(folder, reader):
    promise = {"op": "promise", "text": "Send the policy"}
    reader.file("policy by 13 march", promise | {"due": "2026-03-13"})
    before = folder.read(TASKS)
    reader.file("policy now 20 march", promise | {"old": "policy", "due": "2026-03-20"}, day=11)
    assert folder.read(TASKS) == before.replace("03-13", "03-20").replace("03-10", "03-11")
    folder.run("filed", "undo", folder.json("filed")["changes"][0]["id"])
    assert folder.read(TASKS) == before
