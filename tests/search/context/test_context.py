import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BODY, CONTEXT, LOG, SETTINGS, Folder

from contextos_vault import VaultError
from contextos_vault.vault.tokens import count_tokens

LONG = "".join(f"\n## Topic {n}\n\n{'Many words follow here. ' * 12}End {n}.\n" for n in range(20))


def test_counts_are_cl100k_and_special_tokens_are_text():
    assert count_tokens("tiktoken is great!") == 6
    assert count_tokens("<|endoftext|>") == 7
    assert count_tokens(" " * 2_000_000 + "x") > 0


def test_the_map_names_each_domain_with_its_age_and_cost(folder):
    text = folder.open().context().text
    assert f"- sales: updated 5 days ago, {count_tokens(folder.read(CONTEXT))} tokens\n" in text
    assert "Price" not in text


@pytest.mark.parametrize("request_", [["--domain", "Selling"], ["what about SALES?"]])
def test_only_the_domain_asked_about_is_loaded(folder, request_):
    folder.domain("sales", extra="aliases: [selling]\n")
    folder.domain("green-buying", "Beans come from Huila.\n")
    result = folder.json("context", *request_)
    assert result["domains"] == ["sales"]
    assert BODY in result["text"]
    assert "Huila" not in result["text"]
    assert folder.run("context", *request_).stdout == result["text"]


def test_what_does_not_fit_steps_down_and_is_named(folder):
    folder.domain("sales", BODY + LONG)
    vault = folder.open()
    assert vault.context(domains="sales", budget=5000).omitted == ()
    cut = vault.context("end 17", domains=["sales"], budget=300)
    assert "End 17." in cut.text
    assert "Price: 10" in vault.context(domains="sales", budget=120).text
    assert [gap.path for gap in cut.omitted] == [CONTEXT]
    assert "Left out for the budget: " in cut.text
    folder.domain("sales", "## Only\n\n" + "Long sentence. " * 200)
    assert "Outline only: Only" in vault.context(domains="sales", budget=100).text
    folder.domain("sales", "Long sentence. " * 200)
    assert vault.context(domains="sales", budget=100).text.startswith(
        "Left out for the budget: [[sales/_context]]"
    )


def test_unreviewed_passages_follow_the_context_newest_first(folder):
    folder.domain("sales", BODY + "\n## 2026-03-11\n\nMiddle news.\n")
    folder.journal(10, "Unrelated.\n\n## Sales\n\nOldest news.\n")
    newest = folder.meeting(12, "Newest news.\n")
    folder.distill()
    text = folder.open().context(domains="sales").text
    assert re.findall(r"Do we hire|\w+ news|Unrelated", text) == [
        "Do we hire",
        "Newest news",
        "Middle news",
        "Oldest news",
    ]
    folder.write(newest, folder.read(newest).replace("Newest", "Corrected"))
    assert "Corrected news" in folder.open().context(domains="sales").text


@pytest.mark.parametrize(
    "head",
    [
        "---\nprivate: true\n---\n",
        "---\nPrivate: ja\n---\n",
        "# Title\nprivate:: true\n",
        "---\na: [\nprivate:\n  - true\n---\n",
        "---\na: [\nprivate: true\n---\n",
        "\n---\nprivate: true\n---\n",
        "",
    ],
)
def test_private_notes_are_never_loaded(folder, head):
    meeting = folder.meeting(10, "The zebra plan.")
    folder.distill()
    folder.write(meeting, f"{head}The zebra plan.")
    folder.write(SETTINGS, "private: [meeting-notes]" if not head else "")
    for request in (["zebra"], ["--domain", "sales"], ["zebra", "--domain", "sales"]):
        assert not re.search("zebra|Sync", folder.run("context", *request, "--json").stdout)


def test_a_private_domain_is_named_and_not_loaded(folder):
    folder.domain("sales", extra="private: true\n")
    assert folder.open().context(domains="sales").text == "sales was not loaded: private.\n"
    folder.append(LOG, "Zebra.")
    assert "Zebra" not in folder.open().context("zebra").text
    assert "- sales: private\n" in folder.open().context().text


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Which databases did we choose?", "database"),
        ('cafe" OR NEAR(* -', "Café"),
        ("预算", "预算"),
        ("giraffe", "No note matches"),
        ("???", "No note matches"),
    ],
)
def test_a_plain_vault_answers_queries(empty, query, found):
    empty.write("a.md", "We picked a database.\n\nCafé opens at nine.\n\n今年的预算很紧。\n")
    assert found in empty.open().context(query, budget=200).text


def test_generated_text_does_not_crowd_out_its_source(folder):
    folder.append("Daily/Tasks.md", "- [ ] Feed the zebra **due 2026-03-01**\n")
    folder.run("briefing")
    assert [part.path for part in folder.open().context("zebra").included] == ["Daily/Tasks.md"]


def test_bad_requests(folder):
    with pytest.raises(VaultError, match='Did you mean "sales"'):
        folder.open().context(domains="sails")
    with pytest.raises(VaultError, match="100 or more"):
        folder.open().context("x", budget=99)


SENTENCE = st.lists(
    st.sampled_from(["price", "Überraschung", "预算", "🎉", "1234567", "\t"]), max_size=60
).map(lambda parts: f"Begin {' '.join(parts)} stop.")
NOTE = st.lists(
    st.one_of(SENTENCE, SENTENCE.map("- {}".format), st.just("## Key Facts")), max_size=12
).map("\n\n".join)


@given(
    notes=st.lists(NOTE, min_size=1, max_size=8),
    budget=st.integers(100, 900),
    headroom=st.sampled_from([0, 15, 50]),
    query=st.sampled_from(["", "price", "预算 1234567"]),
    chosen=st.integers(0, 8),
)
def test_no_budget_is_passed_and_no_sentence_is_cut(
    tmp_path_factory, notes, budget, headroom, query, chosen
):
    folder = Folder(tmp_path_factory.mktemp("vault"))
    names = [f"ein-recht-langer-bereichsname-{n}" for n in range(len(notes))]
    for day, (name, text) in enumerate(zip(names, notes, strict=True), 5):
        folder.domain(name, text)
        folder.journal(day, f"# {name}\n\n{text}")
    folder.write(SETTINGS, f"headroom: {headroom}")
    folder.distill()
    result = folder.open().context(query, domains=names[:chosen], budget=budget)
    assert 0 < count_tokens(result.text) == result.tokens <= budget * (100 - headroom) / 100
    assert result.text.count("Begin") == result.text.count("stop.")
    assert not result.omitted or not result.domains or "Left out" in result.text


def test_a_sub_folder_cannot_be_opened_to_get_around_the_settings(folder):
    with pytest.raises(VaultError, match="inside the vault"):
        Folder(folder.root / "Domains").open()


def test_a_cut_context_still_says_what_is_unread_and_names_what_is_missing(folder):
    folder.domain("sales", BODY + LONG)
    folder.meeting(10, "Long prose. " * 100)
    folder.distill()
    text = folder.open().context(domains="sales", budget=150).text
    assert text.startswith(
        "May be outdated: 1 unread passage, from 2026-03-10.\n\n"
        "=== [[sales/_context]] (updated 5 days ago, 1 unread)"
    )
    assert text.endswith("part of [[sales/_context]]; 1 passage in [[2026-03-10 Sync]].\n")


def test_a_list_item_never_comes_without_its_lead_in(folder):
    folder.domain("sales", f"{'Long ago. ' * 60}These are obsolete:\n\n- Discount: 40%\n{LONG}")
    assert "40%" not in folder.open().context("discount", budget=100).text
    assert "obsolete:\n\n- Discount: 40%" in folder.open().context("discount", budget=500).text


def test_a_note_that_could_not_be_searched_is_named(empty):
    empty.write("old.md", b"z\xe8bra")
    result = empty.open().context("zebra")
    assert ("Unreadable: 1 note" in result.text, result.omitted[0].path) == (True, "old.md")


def test_a_secret_is_never_given_to_a_model(folder):
    key = "-----BEGIN " + "PRIVATE KEY-----\n" + "Zm9v" * 16
    folder.domain("sales", f"## Key Facts\n\n- Wifi password: Tr0ub4dor3\n\n{key}\n")
    shown = (
        folder.open().context(domains="sales").text
        + folder.run("why", "sales", "wifi password").stdout
    )
    assert (shown.count("[secret]"), "Tr0ub" in shown, "Zm9v" in shown) == (3, False, False)


def test_a_decision_is_found_by_the_meeting_that_it_stands_in(folder):
    folder.meeting(10, "Grinders keep breaking.\n\n## Decisions\n\n- Lease them from now on.\n")
    folder.journal(11, "## A\n\nDecided: paint the hall.\n\n## B\n\nWe must decide soon.\n")
    text = folder.open().context("what did we decide about grinders, and why?").text
    assert [part in text for part in ("Lease them", "keep breaking", "paint", "soon")] == [
        True,
        True,
        False,
        False,
    ]
    assert "paint the hall" in folder.open().context("what did we decide?").text
