"""Filters, a fact's history, backlinks and the size of a context, through the tools."""

import re

import pytest
from support import SETTINGS

from contextos_vault.frontends.mcp.tools.registry import TOOLS_BY_NAME
from contextos_vault.vault.tokens import count_tokens

PRIVATE = "---\nprivate: true\n---\n"


@pytest.mark.parametrize("tool", ["context", "search"])
def test_each_filter_narrows_a_query(folder, call, tool):
    folder.journal(9, "The walrus was on the pier. #domain/sales\n")
    folder.journal(12, "The walrus ate my hat. #domain/green-buying\n")
    folder.write("Zoo/Old/Pool.md", "A walrus needs cold water. #animals\n")
    size = {"budget": 1000} if tool == "context" else {}

    def found(**filters):
        return set(re.findall("pier|my hat|cold", call(tool, query="walrus", **filters, **size)))

    assert found() == {"pier", "my hat", "cold"}
    assert found(since="2026-03-10") == {"my hat"}
    assert found(until="2026-03-10") == {"pier"}
    assert found(folder="Zoo") == found(tag="#animals") == {"cold"}
    assert found(domain="sales") - {"cold"} == {"pier"}
    assert re.search("fewer filters|Only those of that", call(tool, query="walrus", tag="none"))
    assert 'such as "Zoo/Old"' in call(tool, query="walrus", folder="old")


def test_a_filter_is_never_dropped_silently(call):
    assert "narrow a query. Give one" in call("context", since="2026-03-10")
    assert "Not used by `fact`: `tag`" in call("context", domain="sales", fact="Price", tag="x")
    assert "needs the `domain`" in call("context", fact="Price")


def test_a_private_folder_looks_like_none(folder, call):
    absent = call("search", query="scan", folder="Health")
    folder.write("Health/Scan.md", f"{PRIVATE}A scan.\n")
    folder.write("Old/Health/Scan.md", f"{PRIVATE}A scan.\n")
    assert call("search", query="scan", folder="Health") == absent


def test_a_facts_history_and_its_value_on_a_day(folder, call):
    folder.run("fact", "sales", "Price", "11", today="2026-03-10")
    folder.run("fact", "sales", "Price", "12", today="2026-03-12")
    history = call("context", domain="sales", fact="price")
    assert re.findall(r"^- (.*), from", history, re.M) == [
        "2026-03-12: 12",
        "2026-03-10: 11",
        "until 2026-03-10: 10",
    ]
    assert "- Price: 11\n" in call("context", as_of="2026-03-11")
    folder.write("Diary.md", PRIVATE)
    folder.run("fact", "sales", "Price", "13", "--source", "[[Diary]]")
    assert "values may be missing" in call("context", domain="sales", fact="Price")


def test_backlinks_are_the_lines_that_lead_to_the_note(folder, call):
    folder.write("People/Ola Berg.md", "I am [[Ola Berg]].\n")
    folder.write("Old/People/Ola Berg.md", "")
    none = call("read", path="People/Ola Berg", backlinks=True)
    folder.write("Diary.md", f"{PRIVATE}[[People/Ola Berg]]\n")
    folder.write("Other.md", "Ola Berg, `[[People/Ola Berg]]` and [[Old/People/Ola Berg]]\n")
    assert call("read", path="People/Ola Berg", backlinks=True) == none

    folder.write("Plan.md", f"{'word ' * 200}ask [him](People/Ola%20Berg.md) {'word ' * 200}\n")
    folder.journal(9, "Met [[People/Ola Berg|Ola]] and [[People/Ola Berg#Work]].\n")
    folder.journal(12, "Rang [[people/ola berg]].\n")
    header, rang, met, plan = call("read", path="[[People/Ola Berg]]", backlinks=True).splitlines()
    assert "3 lines" in header and "Rang" in rang and "Met" in met
    assert plan.startswith("Plan.md:1: …") and "ask [him]" in plan and len(plan) < 330
    assert "error" in call("read", path="Diary", backlinks=True)


def test_a_long_list_of_backlinks_fits_the_budget_and_goes_on(folder, call):
    folder.write("Hub.md", "")
    folder.write("Many.md", "".join(f"- Visit {n} of the [[Hub]]\n" for n in range(30)))
    seen, start = [], ["1"]
    while start:
        text = call("read", path="Hub", backlinks=True, budget=150, from_line=int(start[0]))
        assert count_tokens(text) <= 150
        seen += re.findall(r"Visit (\d+)", text)
        start = re.findall(r"from_line=(\d+)", text)
    assert seen == [str(n) for n in range(30)]


def test_with_no_budget_the_size_follows_the_evidence(northwind):
    def context(**arguments):
        return northwind.open().desk().call("context", arguments, TOOLS_BY_NAME["context"].schema)

    question = "What did we decide about the minimum order?"
    served = context(query=question)
    assert served.startswith(northwind.json("context", question)["text"])
    assert "8 kg" in served and "`budget`" not in served
    assert len(context(query=question, budget=4000)) > len(served)

    weak = context(query="Which ferry from Oslo to Bergen has a café?")
    assert "Weak match" in weak and "Try other words" in weak and "For more" not in weak
    northwind.append(SETTINGS, "\nbudget: 300\n")
    assert "give a `budget` over 300" in context(domain="wholesale")
