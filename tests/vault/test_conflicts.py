"""Conflict copies and git's conflict markers are told to the owner, and never count."""

from datetime import date

import pytest
from support import CONTEXT, DATA, LOG, Folder

from contextos_vault.editing.conflicts import settle_copy
from contextos_vault.editing.workspace import Workspace
from contextos_vault.vault.content.conflicts import conflict_copies
from contextos_vault.vault.snapshot import Snapshot

TEXT = "# Plan\n\nWe roast on Mondays and deliver on Tuesdays.\n\nThe van is leased.\n"
OTHER = "# Plan\n\nThe second shop opens in spring.\n"
MARKERS = "<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> origin/main\n"


@pytest.fixture
def vault(tmp_path):
    return Folder(tmp_path / "vault").with_two_domains()


@pytest.mark.parametrize(
    ("suffix", "is_copy_by_name", "is_copy_by_text"),
    [
        (" (Conflicted copy Phone 202603130930)", True, True),
        (" (Mira's conflicted copy 2026-03-13)", True, True),
        (".sync-conflict-20260313-093000-ABCDEFG", True, True),
        ("-DESKTOP-AB12CD", True, True),
        ("-Mira’s MacBook Air", False, True),
        ("-OFFICE7", False, True),
        (" (Mira の競合コピー 2026-03-13)", False, True),
        ("-V2", False, False),
        ("-FINAL", False, False),
        ("-USA", False, False),
        ("-mac", False, False),
        (" (Konfliktgespräch 2026-03-01)", False, True),
        (" 2", False, True),
        (" (1)", False, True),
        (" (2)", False, False),
        (" for spring", False, False),
    ],
)
def test_a_copy_is_known_by_its_name_or_by_its_text(
    vault, suffix, is_copy_by_name, is_copy_by_text
):
    vault.write("Plan.md", TEXT)
    copy = vault.write(f"Plan{suffix}.md", OTHER)
    snapshot = Snapshot.load(vault.root)
    assert (copy in snapshot.index.copies) == is_copy_by_name
    vault.write(copy, f"{TEXT}\nOne more line.\n")
    assert (copy in snapshot.refreshed([copy]).index.copies) == is_copy_by_text


def test_a_copy_in_any_language_is_as_private_as_its_original(vault):
    vault.write("Diary.md", "---\nprivate: true\n---\n")
    copy = vault.write("Diary (Miras modstridende kopi 2026-03-13).md", OTHER)
    assert Snapshot.load(vault.root).is_private(copy)


def test_the_briefing_names_a_copy_of_the_settings(vault):
    copy = vault.write("z_contextos/contextos 2.yaml", "private: [Diary]\n")
    assert f"`{copy}` is a conflict copy of `contextos.yaml`" in vault.run("briefing").output


def test_notes_that_share_only_their_template_are_no_copies(vault):
    vault.write("z_contextos/templates/Chapter.md", TEXT)
    vault.write("Chapter.md", f"{TEXT}\nDawn.\n")
    vault.write("Chapter 2.md", f"{TEXT}\nDusk.\n")
    assert Snapshot.load(vault.root).index.copies == {}


def test_findings_and_search_follow_an_edit_of_the_original(vault):
    vault.write("Plan 2.md", f"{TEXT}\nBuy a zebra.\n")
    for original, is_copy in ((OTHER, False), (TEXT, True), (OTHER, False)):
        vault.write("Plan.md", original)
        assert ("sync-conflict" in vault.run("validate").output) == is_copy
        assert ("Buy a zebra" in vault.run("search", "zebra").output) != is_copy


def test_the_briefing_names_a_copy_whose_lines_can_be_kept(vault):
    entry = "## 2026-03-10\n\n- Decision: lease a van\n- Decision: sell the bike\n\n## 2026-03-01"
    copy = vault.write(LOG.replace(".md", " 2.md"), vault.read(LOG).replace("## 2026-03-01", entry))
    assert f"`{copy}` is a conflict copy of `_log.md`, with 2 lines" in vault.run("briefing").output
    assert "lease a van" not in vault.run("context", "lease a van").output
    workspace = Workspace(vault.root, date(2026, 3, 13))
    [found] = conflict_copies(workspace.snapshot())
    before = vault.read(LOG)
    workspace.write("settle", lambda draft: settle_copy(draft, copy, list(found.lines)[:1]))
    assert "## 2026-03-10 — from a conflict copy\n\n- Decision: lease a van\n\n" in vault.read(LOG)
    assert "sell the bike" in vault.read(f"z_contextos/x_archive/{copy}")
    vault.run("undo")
    assert vault.read(LOG) == before and "sell the bike" in vault.read(copy)


def test_kept_lines_go_where_they_stood_and_a_private_copy_shows_none(vault):
    head = "---\nprivate: true\n---\n## Sales\n\n- One\n"
    journal = vault.journal(10, f"{head}- Mine\n")
    copy = vault.write(journal.replace(".md", " 2.md"), f"{head}- Two\n\n## Buying\n\nThree.\n")
    workspace = Workspace(vault.root, date(2026, 3, 13))
    [found] = conflict_copies(workspace.snapshot())
    assert (found.count, found.lines) == (2, {})
    assert "2026-03-10 2" not in vault.run("briefing").output
    workspace.write("settle", lambda draft: settle_copy(draft, copy))
    kept = vault.read(journal)
    assert kept.index("- Mine") < kept.index("## Buying\n\nThree.") > kept.index("- Two")


def test_neither_side_of_a_merge_conflict_is_served_or_taken(vault):
    sides = MARKERS.format("- Price: 77", "- Price: 88")
    vault.write(CONTEXT, vault.read(CONTEXT).replace("- Price: 10\n", sides))
    sides = MARKERS.format("Decision: buy zebras", "Decision: sell zebras")
    meeting = vault.meeting(10, f"Decision: count zebras\n\n{sides}", "domain: green-buying\n")
    vault.write("Git.md", f"Zebras in git:\n\n```\n{MARKERS.format('ours', 'theirs')}```\n")
    for command in (("context", "--domain", "sales"), ("context", "price"), ("search", "sales")):
        said = vault.run(*command).output
        assert "merge conflict" in said
        assert not any(text in said for text in ("<<<", ">>>", "Price: 77", "Price: 88"))
    assert "theirs" in vault.run("search", "theirs").output
    report = vault.distill()
    assert report["sales"]["status"] == "skipped" and meeting in " ".join(report["notes"])
    log = f"{DATA}/Domains/green-buying/_log.md"
    assert vault.read(log).count("zebras") == 1 and vault.json("unread")["count"] == 0
    vault.write(meeting, vault.read(meeting).replace(sides, "Decision: sell zebras\n"))
    vault.distill()
    assert vault.read(log).count("zebras") == 2


def test_a_settled_copy_of_a_private_log_stays_private(vault):
    vault.domain("sales", extra="private: true\n")
    copy = vault.write(LOG.replace(".md", " 2.md"), vault.read(LOG))
    workspace = Workspace(vault.root, date(2026, 3, 13))
    workspace.write("settle", lambda draft: settle_copy(draft, copy))
    archived = f"z_contextos/x_archive/{copy}"
    assert workspace.snapshot().exists(archived) and workspace.snapshot().is_private(archived)
