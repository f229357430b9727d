"""What the dashboard's views hold."""

import json
import shutil
from datetime import date

import pytest
from support import BODY, CONTEXT, DATA, SETTINGS

from contextos_vault import VaultError


def states(folder, ritual, today="2026-03-13"):
    rows = folder.open(today).board().today()["strip"]["rows"]
    cells = next(row["cells"] for row in rows if row["ritual"] == ritual)
    return {cell["day"][5:]: cell["state"] for cell in cells if cell["state"] != "none"}


def test_the_strip_tells_runs_from_journals_and_gaps(folder):
    folder.journal(6, "Worked.\n\n## End of Day\n\n- Rest.\n")
    folder.run("briefing", today="2026-03-10")
    folder.run("briefing", today="2026-03-12")
    mornings = {"03-06": "by-hand", "03-09": "missed", "03-10": "ran", "03-11": "missed"}
    mornings |= {"03-12": "ran", "03-13": "due"}
    assert states(folder, "morning") == mornings
    assert states(folder, "eod")["03-10"] == "late"
    assert states(folder, "eow") == {"03-02": "by-hand", "03-09": "due"}
    assert states(folder, "sow") == {"03-09": "due"}  # the first week was begun on its Friday
    shutil.rmtree(folder.root / ".contextos")
    assert states(folder, "morning") == mornings
    assert states(folder, "eod")["03-10"] != "missed"


def test_a_ritual_in_a_private_journal_was_not_missed(folder):
    folder.journal(10, "---\nprivate: true\n---\nWorked.\n\n## End of Day\n\n- Zebra.\n")
    assert states(folder, "eod")["03-10"] == "by-hand"
    assert "Zebra" not in json.dumps(folder.open().board().today())


def test_a_distillation_early_in_the_week_does_not_close_it(folder):
    folder.journal(9, "### Sales\nDecision: Open on Sundays.\n")
    folder.run("distill", today="2026-03-09")
    assert states(folder, "eow", "2026-03-09")["03-09"] == "due"
    assert "never closed" not in folder.run("status", today="2026-03-16").stdout
    folder.journal(11, "### Sales\nDecision: Close on Mondays.\n")
    folder.run("distill", "--domain", "hiring", today="2026-03-14")
    assert "never closed" in folder.run("status", today="2026-03-16").stdout
    folder.run("briefing", today="2026-03-16")
    assert "Close on Mondays" in folder.read(f"{DATA}/Domains/sales/_log.md")
    assert "never closed" not in folder.run("status", today="2026-03-16").stdout
    shutil.rmtree(folder.root / ".contextos")
    assert states(folder, "eow", "2026-03-16")["03-09"] == "late"
    week = folder.read(folder.open().board().today()["strip"]["rows"][3]["cells"][-1]["path"])
    assert ("Distilled on 2026-03-09, before" in week, "Closed late" in week) == (True, True)


def test_the_end_of_week_closes_it_on_any_day(folder):
    folder.journal(9, "Worked.\n")
    folder.run("distill", today="2026-03-09")
    folder.run("ritual", "run", "eow", today="2026-03-12")
    folder.journal(13, "A day off.\n")
    assert "never closed" not in folder.run("status", today="2026-03-16").stdout


def test_a_vault_that_has_moved_is_not_made_anew(folder):
    api = folder.open().board()
    folder.root.rename(folder.root.with_name("moved"))
    for call in (api.today, api.run_briefing):
        with pytest.raises(VaultError, match="has been moved or removed"):
            call()
    assert not folder.root.exists()


def test_the_queue_shows_all_that_rejecting_would_take(folder):
    folder.write("Plan.md", "# Maybe [confirm]\n\n- Van [confirm]\n  - Red\n")
    queue = [one for one in folder.open().board().health()["confirm"] if one["path"] == "Plan.md"]
    assert [(one["can_reject"], "Red" in str(one["with_it"])) for one in queue] == [
        (False, False),
        (True, True),
    ]


def test_a_look_at_the_briefing_claims_no_deed(northwind):
    text = json.dumps(northwind.open().board().today()["briefing"])
    assert "was never closed" in text
    assert not any(claim in text for claim in ("Caught up", "routed", "in the journal"))


def test_a_report_gives_the_sizes_of_its_day(northwind):
    def sizes(today):
        domains = northwind.open(today).board().health()["domains"]
        return [size["tokens"] for size in domains[-1]["sizes"]]

    report = northwind.distill()["wholesale"]
    assert sizes("2026-03-13") == [report["tokens_before"], report["tokens_after"]]


def test_undo_copies_give_each_step_of_a_size(folder):
    today = str(date.today())
    for key in ("Van", "Till"):
        folder.run("fact", "sales", key, "a new one", today=today)
    sizes = [size["tokens"] for size in folder.open(today).board().health()["domains"][1]["sizes"]]
    assert len(sizes) == 3
    assert sizes == sorted(set(sizes))


@pytest.mark.parametrize("budget", [100, 400, 2000])
def test_the_replay_is_the_plan_and_top_k_keeps_the_budget(northwind, budget):
    view = northwind.open().board().context("what did we decide about the minimum order?", budget)
    plan = view["plan"]
    steps = [plan["candidates"][index] for index in plan["replay"]]
    assert 0 < sum(step["paid"] for step in steps) <= budget
    assert {c["reason"] for c in plan["candidates"] if c not in steps} <= {
        "not relevant enough",
        "it introduces a list that is in",
    }
    rounds = [("share" in s["reason"], "best" in s["reason"]) for s in steps if s["paid"]]
    assert rounds == sorted(rounds, reverse=True)
    best = max(plan["candidates"], key=lambda candidate: candidate["keyword"] or 0)
    assert best["ranks"]["keyword"] == 1
    assert best["ranks"]["rerank"] is None
    assert 0 < view["top_k"]["tokens"] <= budget


def test_apply_writes_only_what_was_shown(folder):
    folder.journal(12, "Fact: Price: 11 #domain/sales\n")
    api = folder.open().board()
    seen = api.pending()["seen"]
    folder.journal(12, "Fact: Price: 99 #domain/sales\n")
    before = folder.contents()
    with pytest.raises(VaultError, match="changed since this diff"):
        api.distill(seen)
    assert folder.contents() == before
    api.distill(api.pending()["seen"])
    assert "Price: 99" in folder.read(CONTEXT)


def test_no_view_shows_a_private_note_or_a_secret(folder):
    key = "ghp_" + "a1B2" * 9
    folder.run("log", "green-buying", "Decision: zebra beans")
    folder.domain("green-buying", BODY + "\nzebra [confirm]\n", extra="private: true\n")
    folder.write(f"{DATA}/People/Zebra Doe.md", "---\nprivate: true\ndomain: sales\n---\n")
    folder.journal(11, "---\nprivate: true\n---\nDecision: zebra price #domain/sales\n")
    folder.journal(12, f"Decision: price key {key} #domain/sales\n\n## End of Day\n\n- {key}\n")
    folder.append(CONTEXT, f"- price token {key} [confirm]\n")
    api = folder.open().board()
    views = [api.today(), api.context("price"), api.map(), api.pending()]
    text = json.dumps([*views, api.change(1), api.health()["confirm"]]).lower()
    assert "price key" in text
    assert "zebra" not in text
    assert "a1b2" not in text


def test_findings_past_the_limit_are_counted(folder):
    folder.write("Many.md", "".join(f"[[Gone {n}]]\n" for n in range(250)))
    folder.write(SETTINGS, "")
    (rule,) = (r for r in folder.open().board().health()["rules"] if r["rule"] == "link-broken")
    assert (rule["count"], len(rule["findings"])) == (250, 200)
