"""A context gives the latest word on a subject, says it once, and says when it has no answer."""

import pytest
from support import CONTEXT, DATA, LOG

CHATTER = (
    "The kettle broke again and nobody minded.",
    "Rain all afternoon, so the yard stayed empty.",
    "A pigeon got into the loft over lunch.",
    "Somebody left an umbrella by the door.",
    "We painted the gate a darker green.",
    "The radio played the same song twice.",
)


@pytest.fixture
def diary(folder):
    """A context whose courier was changed twice, in words that no question would use."""
    facts = "- Courier: Fleetwing, from April\n- Price: 10\n- Lead: Ines\n"
    folder.domain("sales", f"## Key Facts\n\n{facts}\n## Open Questions\n", updated="2026-01-05")
    folder.journal(3, f"## Notes\n\n{CHATTER[0]}\n\nfleetwing want double. asked pedalpost.\n")
    folder.journal(5, "\n\n".join(CHATTER[1:4]))
    folder.journal(9, f"{CHATTER[4]}\n\npedalpost said yes, signed with them.\n\n{CHATTER[5]}\n")
    return folder


def test_a_subject_is_followed_over_two_links_and_told_in_order(diary):
    text = diary.open().context("who is our courier?").text
    pieces = ("Courier: Fleetwing", "[[2026-03-03]]", "want double", "[[2026-03-09]]", "signed")
    assert sorted(pieces, key=text.index) == list(pieces)
    assert not any(line in text for line in (*CHATTER, "Price", "Open Questions", "## Notes"))


def test_a_fact_is_never_served_without_the_passage_that_may_overturn_it(diary):
    diary.journal(3, "fleetwing are out. " + "They rang twice and then wrote at length. " * 12)
    texts = [diary.open().context("courier", budget=b).text for b in range(100, 260, 20)]
    assert all("fleetwing are out" in text for text in texts if "Courier: Fleetwing" in text)
    assert "Courier: Fleetwing" not in texts[0] and "Courier: Fleetwing" in texts[-1]


def test_following_a_subject_keeps_to_the_filters_and_to_public_notes(diary):
    assert "signed" not in diary.open().context("fleetwing", until="2026-03-08").text
    diary.journal(9, "---\nprivate: true\n---\npedalpost said yes, signed with them.\n")
    assert "signed" not in diary.open().context("courier").text


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("bron", "Bronwen Tasker"),
        ("BT", "bronwen tasker"),
        ("Bronwen", "bron"),
        ("the boss", "Bronwen Tasker's"),
        ("Bronwen", "the boss"),
        ("toby", "tobias"),  # who has no note
        ("DSL", "the safeguarding lead"),
        ("the safeguarding lead", "DSL"),
    ],
)
def test_other_names_count_in_both_directions(diary, written, asked):
    diary.write(f"{DATA}/People/Bronwen Tasker.md", "---\naliases: [the boss]\n---\n")
    diary.write(f"{DATA}/Glossary.md", "- DSL: safeguarding lead (source: a call)\n")
    diary.journal(11, f"{written} wants a ladder.\n")
    assert "wants a ladder" in diary.open().context(f"what about {asked}?").text


def test_a_source_and_its_copies_are_one_passage(folder):
    folder.meeting(10, "Decision: Sell decaf to hotels, because they ask.\n\nFact: Decaf: 12 EUR\n")
    folder.run("distill")
    assert "Sell decaf" in folder.read(LOG) and "Decaf: 12" in folder.read(CONTEXT)
    text = folder.open().context("decaf for hotels", budget=2000).text
    assert (text.count("Sell decaf"), text.count("12 EUR")) == (1, 1)
    assert "[[sales/_context]]" in text


def test_an_old_briefing_is_left_out(folder):
    folder.journal(9, "## Daily Briefing – Monday\n\n- Feed the zebra today, then rest\n")
    folder.write("Zebra.md", "Feed the zebra with hay.\n")
    assert [part.path for part in folder.open().context("feed zebra").included] == ["Zebra.md"]


def test_a_whole_context_comes_without_its_empty_sections(diary):
    text = diary.open().context(domains="sales").text
    assert "- Lead: Ines" in text and "Open Questions" not in text


def test_a_weak_match_says_so_and_stays_short(diary):
    for day in range(14, 28):
        diary.journal(day, f"The yard was swept on day {day}. " + "It took some time. " * 10)
    weak = diary.json("context", "when is the yard's sprinkler serviced?", today="2026-03-30")
    sure = diary.json("context", "was the yard swept?", today="2026-03-30")
    assert weak["confidence"] < 0.5 < sure["confidence"]
    assert "Weak match" in weak["text"] and "yard" in weak["text"] and weak["tokens"] < 400
    assert "Weak match" not in sure["text"] and sure["tokens"] > 600
    assert diary.json("context", "--domain", "sales")["confidence"] is None


@pytest.mark.parametrize(
    ("exact", "parts"),
    [("2026.4.10", "On 10 April 2026 we had 4 guests"), ("INV-204", "inv 204 inv, 204 more")],
)
def test_an_exact_string_ranks_first(empty, exact, parts):
    for number in range(70):
        empty.write(f"Party {number}.md", f"{parts}.\n")
    empty.write("Run.md", f"We have been on {exact} for some weeks now, without any trouble.\n")
    assert empty.open().search(exact).results[0].path == "Run.md"


def test_a_clear_answer_comes_alone(empty):
    empty.write("Walrus.md", "The walrus pool opens in May.\n")
    for number in range(30):
        empty.write(f"Table {number}.md", f"Table {number} by the pool needs chair {number + 7}.\n")
    assert empty.open().context("When does the walrus pool open?").text.count("===") == 1


def test_an_undated_match_is_not_crowded_out_by_recent_ones(folder):
    folder.journal(11, "The walrus ate 12 kg of herring.\n")
    folder.journal(12, "The walrus ate 14 kg of herring.\n")
    folder.write("Zoo.md", "A walrus needs cold water.\n")
    assert "cold water" in folder.open().context("walrus").text


def test_a_decision_in_a_projects_log_stands_once(folder):
    folder.project("launch")
    folder.meeting(10, "Decision: Sell decaf to hotels, as they ask.\n", "project: launch\n")
    folder.run("distill")
    assert "Sell decaf" in folder.read("Projects/launch/_index.md")
    assert folder.open().context("decaf", budget=2000).text.count("Sell decaf") == 1


@pytest.mark.parametrize("asked", ["what happened on 2026-03-11?", "what happened in 2019?"])
def test_a_day_that_has_no_notes_is_no_sure_match(diary, asked):
    diary.write("Plan.md", "The lease runs from 2026-11-20.\n")
    context = diary.open().context(asked)
    assert (context.confidence, context.included) == (0, ())


def test_a_day_is_answered_by_all_its_passages_and_by_those_that_name_it(diary):
    diary.journal(20, "Counted 20 crates on the 20th of March.\n\nThe owl came back.\n")
    diary.write("Plan.md", "The lease ends on 20 March.\n\nWe have 20 chairs.\n")
    context = diary.open().context("what happened on 20 March 2026?")
    assert context.confidence == 1 and "chairs" not in context.text
    assert all(text in context.text for text in ("crates", "owl", "lease"))


def test_a_passage_that_a_filter_leaves_out_gives_no_confidence(diary):
    entries = "## 2026-03-01\n\nThe walrus pool leaks.\n\n## 2026-03-10\n\nWe played pool.\n"
    diary.write("Zoo.md", entries)
    assert "Weak match" not in diary.open().context("walrus pool leaks").text
    assert "Weak match" in diary.open().context("walrus pool leaks", since="2026-03-05").text


def test_a_question_that_a_chosen_domain_cannot_answer_is_called_weak(diary):
    text = diary.open().context("when is the sprinkler serviced?", domains="sales").text
    assert "Weak match" in text and "- Lead: Ines" in text
    assert "Weak match" not in diary.open().context("courier", domains="sales").text
    assert "Weak match" not in diary.open().context("how is sales faring?").text


def test_a_fact_that_matches_brings_its_news_when_there_is_room(diary):
    diary.journal(11, "The courier van came at 9 with 3 parcels.\n")
    diary.journal(12, "Courier: van 7\n")
    context = diary.open().context("courier")
    assert "Courier: Fleetwing" in context.text and "want double" in context.text
    assert not context.omitted


def test_a_fact_stands_once_beside_a_decision_that_has_its_words(folder):
    decision = "Decision: Set decaf at 12 EUR, because hotels and hostels keep asking for it."
    folder.meeting(10, f"Fact: Decaf: 12 EUR\n\n{decision}\n")
    folder.run("distill")
    text = folder.open().context("decaf for hotels", budget=2000).text
    assert (text.count("Decaf: 12 EUR"), text.count("Set decaf")) == (1, 1)


def test_a_weak_question_does_not_shorten_the_facts_of_a_day(folder):
    facts = "".join(f"- Shelf {number}: {number} crates of beans\n" for number in range(60))
    folder.domain("sales", f"## Key Facts\n\n{facts}", updated="2026-01-05")
    text = folder.open().context("beans under the sprinkler?", as_of="2026-03-10").text
    assert "Weak match" in text and "nearest" not in text and text.count("crates") == 60
