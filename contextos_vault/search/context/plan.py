"""Decide which items get a part of the token budget. The planner is a pure function."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count
from typing import NamedTuple

OVER_BUDGET = "did not fit the budget"
NEGATIONS = frozenset({"no", "not", "never", "t"})  # "t" is the end of "don't"

_LOWEST_CUTOFF = 0.02
_RISE_TOKENS = 1150  # from this size on, the cutoff is at its highest
_HEADER_TOKENS = 10  # about what it costs to say where an item is from
_STRONG_SCORE = 0.6  # of the best score, for an item to be paid from its category's share
_DUPLICATE_SHARE = 0.75  # of an item's terms, that a near-duplicate of it has
_MIN_DUPLICATE_TERMS = 4


class Category(StrEnum):
    """Names the kinds of note among which a context's budget is shared."""

    ORIENTATION = "orientation"  # dashboards, projects and people
    CURRENT = "current"  # contexts, and the task list
    HISTORY = "history"  # logs and weekly journals
    EVIDENCE = "evidence"  # journals, meetings and every other note


@dataclass(eq=False)
class PlanItem:
    """Holds one thing that the planner may include, such as a passage or a piece of code."""

    key: Hashable
    category: str
    score: float
    cost: int  # in tokens
    # The cost of each thing that must come with it, such as a heading. Each is paid for only once.
    needs: Mapping[Hashable, int] = field(default_factory=dict)
    terms: frozenset[str] = frozenset()  # to recognise near-duplicates by
    # If set, the item was requested whatever its score. A lower number is considered earlier.
    request_order: int | None = None
    name: str = ""  # by which the reason for dropping a near-duplicate refers to it
    min_cost: int = 0  # a lower bound for `cost` that is quicker to know
    cutoff: float = 0.0  # a stricter one than the plan's, for this item
    # Unless this item was requested, it is included only after that one, which may overturn it.
    only_with: "PlanItem | None" = None


class PlanDecision(NamedTuple):
    """Holds whether the planner included an item, and why."""

    included: bool
    reason: str
    cost: int = 0  # what was paid for it and for its needs
    turn: int | None = None  # the step at which it was last considered, if it ever was


def plan(
    items: Sequence[PlanItem],
    token_limit: int,
    shares: Mapping[str, float],
    cutoff: float = _LOWEST_CUTOFF,
    first: Sequence[PlanItem] = (),
) -> dict[PlanItem, PlanDecision]:
    """Return a decision for each item, so that the included ones fit the limit.

    The items in `first` are paid first, and count against their category's share. Each category
    then spends its share of the limit on its strong and its requested items. What is left goes to
    the best items, and last to the other requested ones. An item that is not requested is left out
    if its score is below `cutoff` times the best.

    Costs are summed piece by piece, which is close but not exact. The caller counts the final text.
    """
    requested = [item for item in items if item.request_order is not None]
    requested.sort(key=lambda item: item.request_order or 0)
    top = max((item.score for item in items), default=0.0)
    ranked = [item for item in items if item.score and item.score / top >= max(cutoff, item.cutoff)]
    relevant = {*ranked, *requested}
    ranked = [item for item in ranked if item.only_with is None or item.only_with in relevant]
    ranked.sort(key=lambda item: -item.score)
    strong = [item for item in ranked if item.score >= _STRONG_SCORE * top]

    budget = _Budget(token_limit)
    budget.spend(first, token_limit, "what the task is most about")
    spent_first = Counter[str]()
    for item, decision in budget.decisions.items():
        spent_first[item.category] += decision.cost
    for category, share in shares.items():
        in_category = [item for item in (*strong, *requested) if item.category == category]
        limit = int(token_limit * share) - spent_first[category]
        budget.spend(in_category, limit, f"within the share of {category}")
    budget.spend(ranked, token_limit, "among the best for the room that was left")
    budget.spend(requested, token_limit, "part of what was asked for, and there was room")

    considered = {*first, *ranked, *requested}
    decisions = {}
    for item in items:
        if item in budget.decisions:
            decisions[item] = budget.decisions[item]
        else:
            reason = OVER_BUDGET if item in considered else "not relevant enough"
            decisions[item] = PlanDecision(False, reason, turn=budget.turns.get(item))
    return decisions


def rising_cutoff(items: Sequence[PlanItem], highest: float) -> float:
    """Return the share of the best score below which items are left out, even if tokens remain.

    The more tokens the better items take, the better the next must be, up to `highest`. So a few
    matches all get in, and of many only the good ones do.
    """
    ranked = sorted((item for item in items if item.score), key=lambda item: -item.score)
    spent, cutoff = 0, 1.0
    for item in ranked:
        share = item.score / ranked[0].score
        if share < item.cutoff:
            continue
        if spent >= _RISE_TOKENS:
            return min(cutoff, highest)
        if share < max(_LOWEST_CUTOFF, highest * (spent / _RISE_TOKENS) ** 4):
            break
        spent += item.cost + _HEADER_TOKENS
        cutoff = share
    return cutoff


class _Budget:
    """Tracks the tokens that remain, and the items that were included or dropped as duplicates."""

    def __init__(self, token_limit: int) -> None:
        self.decisions: dict[PlanItem, PlanDecision] = {}
        self.turns: dict[PlanItem, int] = {}
        self._turn_counter = count(1)
        self._remaining = token_limit
        self._paid: set[Hashable] = set()
        self._included: list[PlanItem] = []

    def spend(self, items: Sequence[PlanItem], limit: int, reason: str) -> None:
        """Include each undecided item that fits, in order, spending at most `limit` tokens."""
        available = min(limit, self._remaining)
        for item in items:
            if item in self.decisions:
                continue
            turn = self.turns[item] = next(self._turn_counter)
            if (
                item.only_with
                and item.request_order is None
                and item.only_with not in self.decisions
            ):
                continue
            if item.min_cost > available and item.key not in self._paid:
                continue
            costs = {**item.needs, item.key: item.cost}
            cost = sum(tokens for key, tokens in costs.items() if key not in self._paid)
            if cost > available:
                continue
            if original := self._duplicated_item(item):
                why_not = f"nearly the same as {original.name}"
                self.decisions[item] = PlanDecision(False, why_not, turn=turn)
                continue
            self.decisions[item] = PlanDecision(True, reason, cost, turn)
            self._paid.update(costs)
            self._included.append(item)
            available -= cost
            self._remaining -= cost

    def _duplicated_item(self, item: PlanItem) -> PlanItem | None:
        """Return an included item that this one only repeats. One new word or number is news."""
        if item.request_order is not None:
            return None
        terms = item.terms
        if len(terms) < _MIN_DUPLICATE_TERMS:
            return None
        for other in self._included:
            if (
                terms <= other.terms
                and len(terms) >= _DUPLICATE_SHARE * len(other.terms)
                and NEGATIONS.isdisjoint(other.terms - terms)
            ):
                return other
        return None
