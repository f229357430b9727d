"""The planner and the final score alone, with no vault."""

from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contextos_vault.search.context.plan import OVER_BUDGET, Category, PlanItem, plan
from contextos_vault.search.context.rank import RankingFeatures, final_score

EVIDENCE, HISTORY = Category.EVIDENCE, Category.HISTORY
HALVES = {EVIDENCE: 0.5, HISTORY: 0.5}
HEADINGS = {"a": 3, "b": 8, "c": 20}
ROWS = st.tuples(
    st.sampled_from(Category),
    st.floats(0, 2),
    st.integers(1, 80),
    st.sets(st.sampled_from(list(HEADINGS))).map(lambda s: {h: HEADINGS[h] for h in sorted(s)}),
    st.frozensets(st.sampled_from(["u", "v", "w", "x", "y", "7"])),
    st.none() | st.integers(0, 9),
)
ITEMS = st.lists(ROWS, max_size=20).map(
    lambda rows: [PlanItem(n, *row) for n, row in enumerate(rows)]
)
SHARES = st.dictionaries(st.sampled_from(Category), st.floats(0, 1))


def taken(items, token_limit, shares=HALVES):
    return [
        item.key for item, decision in plan(items, token_limit, shares).items() if decision.included
    ]


@given(ITEMS, st.integers(0, 400), SHARES)
def test_a_plan_is_pure_fits_its_room_and_wastes_none(items, token_limit, shares):
    before = deepcopy(([vars(item) for item in items], shares))
    decisions = plan(items, token_limit, shares)
    assert ([vars(item) for item in items], shares) == before
    assert plan(items, token_limit, shares) == decisions
    assert list(decisions) == items

    def cost(chosen):
        headings = {heading for item in chosen for heading in item.needs}
        return sum(item.cost for item in chosen) + sum(map(HEADINGS.get, headings))

    chosen = [item for item in items if decisions[item].included]
    assert sum(decision.cost for decision in decisions.values()) == cost(chosen) <= token_limit
    assert all(
        cost([*chosen, item]) > token_limit
        for item in items
        if decisions[item].reason == OVER_BUDGET
    )


def test_a_category_keeps_its_share_and_what_it_leaves_flows_on():
    evidence = [PlanItem(n, EVIDENCE, 1 - n / 1000, 10) for n in range(12)]
    assert taken(evidence, 100) == list(range(10))
    assert taken([*evidence, PlanItem("log", HISTORY, 0.95, 20)], 100) == [*range(8), "log"]


def test_room_is_left_unused_unless_a_passage_was_asked_for():
    best, weak = PlanItem("best", EVIDENCE, 1, 10), PlanItem("weak", HISTORY, 0.001, 10)
    assert plan([best, weak], 1000, HALVES)[weak].reason == "not relevant enough"
    assert taken([best, replace(weak, request_order=0)], 1000) == ["best", "weak"]


@pytest.mark.parametrize(
    ("extra", "is_kept"), [("a", False), ("friday", True), ("30", True), ("not", True)]
)
def test_a_twin_is_dropped_unless_it_has_a_word_of_its_own(extra, is_kept):
    terms = frozenset("abcdefghijklmnopqrs")
    first = PlanItem("first", EVIDENCE, 1, 10, terms=terms)
    second = PlanItem("second", EVIDENCE, 0.9, 10, terms=terms | {extra})
    assert taken([first, second], 100) == (["first", "second"] if is_kept else ["first"])


@pytest.mark.parametrize(
    "trait", [{"is_pinned": True}, {"age": 0}, {"backlinks": 3}, {"cited": 1}, {"is_current": True}]
)
def test_importance_strengthens_a_match_and_never_makes_one(trait):
    assert final_score(RankingFeatures(0.5, **trait), about_past=False) > final_score(
        RankingFeatures(0.5), about_past=False
    )
    assert final_score(RankingFeatures(0, **trait), about_past=False) == 0


def test_a_superseded_value_loses_only_in_a_question_about_the_present():
    old, current = (
        RankingFeatures(1, age=90, is_superseded=True),
        RankingFeatures(0.9, age=0, is_current=True),
    )
    assert final_score(old, about_past=False) < final_score(current, about_past=False)
    assert final_score(old, about_past=True) > final_score(current, about_past=True)
