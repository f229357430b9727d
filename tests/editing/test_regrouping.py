"""Renaming, merging and splitting domains."""

import asyncio
import json

import pytest
from server_support import client, said
from support import CONTEXT, DATA, LOG, SETTINGS, TASKS

from contextos_vault.vault.content.domains import domain_named
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.snapshot import Snapshot

BUYING = f"{DATA}/Domains/green-buying"
EDITS = {
    "revenue": ("rename-domain", "sales", "Revenue"),
    "green-buying": ("merge-domain", "sales", "green-buying"),
    "freight": ("split-domain", "sales", "freight", "Pallet fee", "by rail", "tolls"),
}
MONDAY = "2026-03-16"


@pytest.fixture
def used(folder):
    """A vault whose `sales` has distilled facts with a past, decisions, a question and seals."""
    folder.meeting("2026-03-09", "- Fact: Pallet fee: 40\n- Decision: send freight by van\n")
    folder.meeting("2026-03-10", "- Decision: send freight by rail\n- Question: Who pays tolls?\n")
    folder.distill(today="2026-03-11")
    folder.run("fact", "sales", "Pallet fee", "45", today="2026-03-12")
    folder.run("log", "sales", "Rang the depot #domain/sales", today="2026-03-12")
    folder.run("log", "green-buying", "Cupped four lots", today="2026-03-12")
    folder.run("task", "add", "Book the slot", "--domain", "sales")
    return folder


def done(folder, *arguments):
    result = folder.run(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def alarms(folder):
    rules = {finding["rule"] for finding in folder.findings(today=MONDAY)}
    return rules - {"ritual-gap", "passages-unread", "confirm-open"}


def past(folder, domain):
    history = folder.open().why(domain, "Pallet fee")
    return [(value.value, value.day, value.status) for value in history]


@pytest.mark.parametrize("home", EDITS)
def test_history_follows_and_nothing_is_done_again(used, home):
    before, history, known = used.contents(), past(used, "sales"), alarms(used)
    assert [value for value, _, _ in history] == ["40", "45"]
    done(used, *EDITS[home], "--dry-run")
    assert used.contents() == before
    done(used, *EDITS[home])
    done(used, "undo")
    assert used.contents() == before

    done(used, *EDITS[home])
    assert past(used, home) == history
    assert alarms(used) <= known
    used.distill(today=MONDAY)
    logs = "".join(file.read_text("utf-8") for file in used.root.glob(f"{DATA}/Domains/*/_log.md"))
    assert [logs.count(words) for words in ("by rail", "by van", "Rang the depot")] == [1, 1, 1]
    assert "by rail" in used.read(f"{DATA}/Domains/{home}/_log.md")
    assert "Who pays tolls?" in used.read(f"{DATA}/Domains/{home}/_context.md")


@pytest.mark.parametrize("home", EDITS)
def test_an_edit_by_hand_is_still_reported_afterwards(used, home):
    used.write(LOG, used.read(LOG).replace("Rang the depot", "Rang nobody"))
    assert used.run(*EDITS[home]).exit_code == (home == "green-buying")  # a merge waits for it
    assert len(used.findings("log-rewritten")) == 1


@pytest.mark.parametrize("home", EDITS)
def test_a_change_filed_from_chat_can_be_taken_back_afterwards(used, home):
    action, name, to, *items = EDITS[home]

    async def talk():
        async with client(used) as session:
            fact = {"kind": "fact", "domain": "sales", "key": "Pallet fee", "stated": True}
            await said(session, "record", text="50", **fact)
            arguments = {"action": action, "name": name, "to": to, "items": "\n".join(items)}
            return await said(session, "arrange", **arguments)

    assert not asyncio.run(talk()).startswith("ERROR")
    [change] = json.loads(used.read(".contextos/filed.json"))["changes"]
    done(used, "filed", "undo", change["id"])
    assert "Pallet fee: 45" in used.read(f"{DATA}/Domains/{home}/_context.md")


@pytest.mark.parametrize(
    ("before", "renamed", "merged"),
    [
        (
            "#Domain/Sales/eu #domain/sales-ops `#domain/sales` sales [[sales/_context|it]]",
            "#Domain/revenue/eu #domain/sales-ops `#domain/sales` sales [[revenue/_context|it]]",
            "#Domain/green-buying/eu #domain/sales-ops `#domain/sales` sales "
            "[[green-buying/_context|it]]",
        ),
        (
            "---\r\ndomain: 'Sales' # c\r\ntags: [domain/sales]\r\ntopic: sales\r\n---\r\n",
            "---\r\ndomain: 'revenue' # c\r\ntags: [domain/revenue]\r\ntopic: sales\r\n---\r\n",
            "---\r\ndomain: 'green-buying' # c\r\ntags: [domain/green-buying]\r\n"
            "topic: sales\r\n---\r\n",
        ),
        (
            "---\ndomains: [sales, green-buying]\n---\n",
            "---\ndomains: [revenue, green-buying]\n---\n",
            "---\ndomains: [green-buying]\n---\n",
        ),
        (
            "---\ndomains:\n  - green-buying\n  - sales\n---\n",
            "---\ndomains:\n  - green-buying\n  - revenue\n---\n",
            "---\ndomains:\n  - green-buying\n---\n",
        ),
    ],
)
def test_tags_properties_and_links_follow(folder, before, renamed, merged):
    folder.write("Note.md", before)
    for home, after in {"revenue": renamed, "green-buying": merged}.items():
        done(folder, *EDITS[home])
        assert folder.read("Note.md") == after
        assert domain_named(Snapshot.load(folder.root), "sales").name == home
        done(folder, "undo")


def test_a_merge_keeps_both_values_and_both_files(used):
    used.run("fact", "green-buying", "Pallet fee", "60")
    for name in ("sales", "green-buying"):
        used.write(f"Domains/{name}/Plan.md", f"Of {name}.\n")
    used.write("Note.md", "[[sales/_log#2026-03-12]] [[sales/Plan]]\n")
    assert "disagreed on 1 fact" in done(used, *EDITS["green-buying"])
    assert used.read("Note.md") == "[[green-buying/_log#2026-03-12 (2)]] [[Plan (2)]]\n"
    assert used.read("Domains/green-buying/Plan (2).md") == "Of sales.\n"
    assert "#domain/green-buying" in used.read(TASKS)
    assert "Pallet fee: 60\n  - [confirm] Pallet fee may be 45" in used.read(
        f"{BUYING}/_context.md"
    )
    [item] = used.open().unconfirmed()
    done(used, "confirm", "accept", item.id)
    assert "- Pallet fee: 45" in used.read(f"{BUYING}/_context.md")


def test_a_split_leaves_prose_whole_and_makes_no_fact_fresher(used):
    prose = "## 2026-01-05\n\nThe old tariff said:\n\nPallet fee: 30\n"
    used.append(LOG, f"\n{prose}")
    done(used, *EDITS["freight"])
    assert prose in used.read(LOG)
    assert "updated: 2026-03-12" in used.read(f"{DATA}/Domains/freight/_context.md")


def test_a_private_domain_stays_private(used):
    used.write(SETTINGS, f"private: [{DATA}/Domains/sales]\n")
    before = used.contents()
    assert used.json(*EDITS["green-buying"])["error"]["code"] == "would-unmark-private"
    assert used.contents() == before
    done(used, *EDITS["freight"])
    done(used, *EDITS["revenue"])
    snapshot = Snapshot.load(used.root)
    for name in ("freight", "revenue"):
        assert snapshot.is_private(f"{DATA}/Domains/{name}/_log.md")
    assert "now private too" in done(used, "merge-domain", "green-buying", "revenue")


def test_bad_input_changes_nothing(used):
    reasons = {
        ("rename-domain", "sales", "Green Buying"): "exists already",
        ("rename-domain", "sales", "../up"): "cannot name a domain",
        ("merge-domain", "sales", "Sales"): "Both names mean",
        ("split-domain", "sales", "freight", "Palet fee"): "Pallet fee",
        ("split-domain", "sales", "freight", "send freight"): "in several",
    }
    before = used.contents()
    for arguments, reason in reasons.items():
        assert reason in used.json(*arguments)["error"]["message"]
    assert used.contents() == before


def test_a_conflict_copy_is_settled_first(folder):
    folder.write(CONTEXT.replace(".md", " 2.md"), folder.read(CONTEXT) + "- More\n")
    assert "two versions" in folder.json(*EDITS["revenue"])["error"]["message"]


def test_the_owners_areas_stay_and_still_belong_to_the_domain(empty):
    empty.write(SETTINGS, "format: 2\nlayout: {areas: Areas}\n")
    notes = {
        "Areas/Bees/Bees.md": "---\ndomain: Bees\n---\nFour hives.\n",
        "Areas/Stall/Prices.md": "Honey is 7.\n",
    }
    for path, text in notes.items():
        empty.write(path, text)
    for name in ("bees", "stall"):
        empty.write(f"{DATA}/Domains/{name}/_context.md", f"---\ndomain: {name}\n---\n")
    done(empty, "rename-domain", "bees", "apiary")
    done(empty, "merge-domain", "stall", "apiary")
    done(empty, "rename-domain", "apiary", "honey")
    snapshot = Snapshot.load(empty.root)
    router = Router(snapshot)
    assert [(d.name, d.dashboard) for d in router.domains] == [("honey", "Areas/Bees/Bees.md")]
    for path, text in notes.items():
        assert empty.read(path) == text
        assert router.of_note(snapshot.note(path)) == set(router.domains)
    assert not [finding for finding in empty.findings() if "_area-" in finding["path"]]
