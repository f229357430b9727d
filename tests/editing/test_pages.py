"""The summaries on people's pages, dashboards and project pages, and asking for one."""

import pytest
from support import CONTEXT, DATA, LOG, SETTINGS, TASKS

from contextos_vault.editing.sections import add_bullets
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.nicknames import people_directory
from contextos_vault.vault.generated import as_generated_block
from contextos_vault.vault.snapshot import Snapshot

PAGE = f"{DATA}/People/Rosalind Achebe.md"
DASHBOARD = "Domains/sales/_index.md"
PROJECT = "Projects/Tea Stall/_index.md"
MEETING = f"{DATA}/Meeting-Notes/2026-03-10 Rosie weekly.md"


@pytest.fixture
def filed(folder):
    folder.write(PAGE, "---\nrole: Buyer\naliases: [Chief]\n---\nLikes oolong.\n")
    folder.write(
        PROJECT, "---\nstatus: active\n---\n## Goal\n\nSell.\n\n## Stakeholders\n\n## Log\n"
    )
    folder.write(MEETING, "---\ndate: 2026-03-10\n---\n- [ ] Rosie to send the floor plan\n")
    folder.append(TASKS, "- [ ] Quote Rosalind for urns #domain/sales **due 2026-03-20**\n")
    folder.run("log", "sales", "Decision: Rosalind runs the tea stall")
    folder.run("log", "sales", "The tea stall got its licence")
    folder.run(
        "fact",
        "sales",
        "Stall rent",
        "40, agreed with Chief",
        "--source",
        "[[2026-03-10 Rosie weekly]]",
    )
    return folder


def test_a_page_sums_up_what_was_filed_and_keeps_the_owners_lines(filed):
    page = filed.read(PAGE)
    assert page.startswith("---\nrole: Buyer\naliases: [Chief]\n---\nLikes oolong.\n")
    for text in (
        "Last contact in a meeting note: [[2026-03-10 Rosie weekly]]",
        "**Open on your side**\n- Quote Rosalind for urns (due 2026-03-20",
        "**Open on their side**\n- Rosie to send the floor plan",
        "**Recent decisions**\n- Rosalind runs the tea stall",
        "**Facts**\n- Stall rent: 40",
    ):
        assert text in page
    assert "[[Rosalind Achebe]]: Buyer" in filed.read(DASHBOARD).partition("Stakeholders")[2]
    assert "got its licence" in filed.read(PROJECT).partition("## Log")[2]
    filed.write(PAGE, page.replace("**Facts**", "Ask about her van.\n**Facts**"))
    filed.run("task", "done", "urns")
    assert ("urns" in filed.read(PAGE), "her van" in filed.read(PAGE)) == (False, True)


def test_summaries_change_only_with_what_they_sum_up_and_feed_nothing(filed):
    pages = [filed.read(path) for path in (PAGE, DASHBOARD, PROJECT)]
    filed.ritual("morning", today="2026-03-25")
    assert [filed.read(path) for path in (PAGE, DASHBOARD, PROJECT)] == pages
    filed.write(CONTEXT, filed.read(CONTEXT).replace("40, agreed", "55, agreed"))
    assert "index-contradicts-context" not in [finding["rule"] for finding in filed.findings()]
    filed.run("distill")
    assert "40, agreed" not in filed.read(CONTEXT)
    assert filed.read(LOG).count("runs the tea stall") == 1
    assert "Achebe" not in filed.run("context", "licence for urns").stdout


def test_a_dashboard_that_fills_itself_has_no_empty_table_and_is_never_stale(folder):
    def rules():
        return [f["rule"] for f in folder.findings(today="2026-06-01") if "/post/" in f["path"]]

    folder.run("new", "domain", "post")
    assert "index-stale" in rules()
    folder.run("fact", "post", "Stall rent", "40")
    assert "index-stale" not in rules() and "context-stale" in rules()
    assert "|---" not in folder.read("Domains/post/_index.md")


def test_what_came_from_a_note_that_turns_private_leaves_the_pages(filed):
    filed.write(MEETING, filed.read(MEETING).replace("date:", "private: true\ndate:"))
    served = [Snapshot.load(filed.root).note(path).text for path in (PAGE, DASHBOARD)]
    filed.ritual("morning")
    for text in (*served, filed.read(PAGE), filed.read(DASHBOARD)):
        assert not any(part in text for part in ("floor plan", "Stall rent", "Rosie weekly"))


def test_a_new_bullet_joins_the_owners_list_and_not_the_summary_below_it():
    text = "\n".join(["## Notes", "", "- Own", "", *as_generated_block("summary", ["- Made"]), ""])
    note = Note(PAGE, text)
    assert "- Own\n- New\n" in add_bullets(note, note.sections[0], ["New"])


def test_a_page_that_cannot_take_its_block_stops_no_write(filed):
    filed.write(PAGE, "```\nnever closed\n")
    filed.run("log", "sales", "Rosalind rang")
    assert (filed.read(PAGE), "Rosalind rang" in filed.read(LOG)) == ("```\nnever closed\n", True)


@pytest.mark.parametrize("query", ["what's open with chief?", "what does Rosie owe me", "Roz"])
def test_asking_what_is_open_gives_the_summary_within_the_budget(filed, query):
    assert "**Open on their side**\n- Rosie to send" in filed.run("context", query).stdout
    for budget in (100, 160, 300):
        assert filed.json("context", query, "--budget", str(budget))["tokens"] <= budget


def test_a_nickname_that_fits_two_people_is_given_to_neither(filed):
    filed.write(f"{DATA}/People/Rosemary Tate.md", "")
    filed.ritual("morning")
    assert "floor plan" not in filed.read(PAGE) + filed.read(f"{DATA}/People/Rosemary Tate.md")
    asked = filed.run("context", "what is open with Rosie").stdout
    assert asked.startswith("“rosie” may be Rosalind Achebe or Rosemary Tate.")
    assert "Rosemary Tate" in filed.ritual("prep me for Rosie")["error"]["message"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("theo's list, for TM", ["Theodora Marsh"]),
        ("The plan will do, by the marsh", []),
        ("told will to go with the van", ["Will Okafor"]),
        ("ask Will", ["Will Okafor"]),
        ("Theodora Quimby and Zebedee Okafor rang", []),
        ("Gabi said so", []),  # the owner's name fits it too
        ("Gabriel said so", ["Gabriel Roth"]),
    ],
)
def test_a_guessed_name_counts_only_where_it_reads_as_that_persons(folder, text, found):
    folder.write(SETTINGS, "me: {name: Gabriella Stone}")
    for name in ("Theodora Marsh", "Will Okafor", "Gabriel Roth"):
        folder.write(f"{DATA}/People/{name}.md", "")
    directory = people_directory(Snapshot.load(folder.root))
    assert [person.name for person in directory.mentioned_in(text)] == found


def test_a_promise_that_is_still_unfiled_is_not_denied(folder):
    folder.write(PAGE, "Likes oolong.\n")
    folder.journal(10, "Promised Rosalind the rota by Friday.\n")
    asked = folder.run("context", "what is open with Rosalind").stdout
    assert "No open task or filed promise" in asked and "the rota by Friday" in asked
