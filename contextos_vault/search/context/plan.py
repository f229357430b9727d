"""The planner: what deserves the budget. It reads nothing but its arguments, and changes none."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count
from typing import NamedTuple

CUTOFF = 0.18  # of the best worth: below it, room is left unused
CUTOFF_WHEN_ANSWERED = 0.35
_DESERVES_A_SHARE = 0.6
_DUPLICATE = 0.75  # the share of a passage's terms that a repeat of it has
NEGATIONS = frozenset({"no", "not", "never", "t"})

# What each circumstance adds to a passage's relevance, which is 1 for the best match.
_OF_THAT_DAY = 0.45
_LABELLED = 0.3
_OF_THE_DOMAIN = 0.1
_CITED = 0.12
_DECISION = 0.35
_CURRENT = 0.05
_PINNED = 0.15
_LINKED_TO = 0.01  # for each link from another candidate's note, up to five
_NEWS = 0.2
_RECENT, _HALF_LIFE = 0.08, 30
_SUPERSEDED = 0.5  # a factor


class Category(StrEnum):
    ORIENTATION = "orientation"  # dashboards, projects and people
    CURRENT = "current"  # contexts, and the task list
    HISTORY = "history"  # logs and weekly journals
    EVIDENCE = "evidence"  # journals, meetings and every other note


class Traits(NamedTuple):
    """All that decides what a passage is worth."""

    relevance: float = 0.0
    age: int | None = None  # in days
    of_that_day: float = 0.0  # how well its day fits one that the question names
    is_labelled: bool = False  # the question names its speaker or its key
    is_of_the_domain: bool = False
    cited: float = 0.0  # the relevance of a passage that links here
    decision: float = 0.0  # it is one, or explains one, and decisions were asked for
    is_current: bool = False
    is_news: bool = False  # written since its domain's context was brought up to date
    is_superseded: bool = False
    is_pinned: bool = False
    links: int = 0


@dataclass(eq=False)
class PlanItem:
    """One passage. `needs` is what must come with it, such as its headings, each paid for once."""

    key: Hashable
    category: str
    score: float
    cost: int
    needs: Mapping[Hashable, int] = field(default_factory=dict)
    terms: frozenset[str] = frozenset()
    standing: int | None = None  # its place among what is wanted even if it matches nothing
    name: str = ""
    least: int = 0  # no more than `cost`, and quicker to know


class PlanDecision(NamedTuple):
    included: bool
    reason: str
    cost: int = 0  # with what it brought along
    turn: int | None = None  # when it was last considered, if it ever was


OVER_BUDGET = "did not fit the budget"


def worth(traits: Traits, *, about_past: bool) -> float:
    """Only a day makes a passage relevant by itself. All else strengthens one that is."""
    recency = 0.0 if about_past or traits.age is None else 0.5 ** (max(traits.age, 0) / _HALF_LIFE)
    bonus = (
        _LABELLED * traits.is_labelled
        + _OF_THE_DOMAIN * traits.is_of_the_domain
        + _CITED * traits.cited
        + _CURRENT * (traits.is_current and not about_past)
        + _NEWS * traits.is_news
        + _PINNED * traits.is_pinned
        + _LINKED_TO * min(traits.links, 5)
        + _RECENT * recency
    )
    total = traits.relevance + bonus * min(traits.relevance * 4, 1)
    total += _OF_THAT_DAY * traits.of_that_day + _DECISION * traits.decision
    return total * (_SUPERSEDED if traits.is_superseded and not about_past else 1)


def plan(
    bids: Sequence[PlanItem],
    token_limit: int,
    shares: Mapping[str, float],
    cutoff: float = CUTOFF,
    first: Sequence[PlanItem] = (),
) -> dict[PlanItem, PlanDecision]:
    """Each category first spends its share on what deserves it. What is left goes to the best.

    The `first` bids come before all that, and count against their shares. Costs are summed piece
    by piece, which is close; the caller counts the final text.
    """
    top = max((bid.score for bid in bids), default=0.0)
    ranked = sorted(
        (b for b in bids if b.score and b.score >= cutoff * top), key=lambda b: -b.score
    )
    standing = sorted((b for b in bids if b.standing is not None), key=lambda b: b.standing or 0)
    purse = _Budget(token_limit)
    purse.spend(first, token_limit, "what the task is most about")
    early = Counter[str]()
    for bid, verdict in purse.verdicts.items():
        early[bid.category] += verdict.cost
    for category, share in shares.items():
        strong = (bid for bid in ranked if bid.score >= _DESERVES_A_SHARE * top)
        own = [bid for bid in (*strong, *standing) if bid.category == category]
        purse.spend(
            own, int(token_limit * share) - early[category], f"within the share of {category}"
        )
    purse.spend(ranked, token_limit, "among the best for the room that was left")
    purse.spend(standing, token_limit, "part of what was asked for, and there was room")
    wanted = {*first, *ranked, *standing}
    return {
        bid: purse.verdicts.get(bid)
        or PlanDecision(
            False, OVER_BUDGET if bid in wanted else "not relevant enough", 0, purse.turns.get(bid)
        )
        for bid in bids
    }


class _Budget:
    def __init__(self, token_limit: int) -> None:
        self.verdicts: dict[PlanItem, PlanDecision] = {}
        self.turns: dict[PlanItem, int] = {}
        self._turn = count(1)
        self._room = token_limit
        self._paid: set[Hashable] = set()
        self._taken: list[PlanItem] = []

    def spend(self, bids: Sequence[PlanItem], limit: int, reason: str) -> None:
        for bid in bids:
            if bid in self.verdicts:
                continue
            turn = self.turns[bid] = next(self._turn)
            if bid.least > min(limit, self._room) and bid.key not in self._paid:
                continue
            owed = {
                key: cost
                for key, cost in {**bid.needs, bid.key: bid.cost}.items()
                if key not in self._paid
            }
            cost = sum(owed.values())
            if cost > min(limit, self._room):
                continue
            if twin := self._twin_of(bid):
                self.verdicts[bid] = PlanDecision(False, f"nearly the same as {twin.name}", 0, turn)
                continue
            self.verdicts[bid] = PlanDecision(True, reason, cost, turn)
            self._paid.update(owed)
            self._taken.append(bid)
            limit, self._room = limit - cost, self._room - cost

    def _twin_of(self, bid: PlanItem) -> PlanItem | None:
        """A passage that says nothing new. One word or number more is news."""
        if bid.standing is not None or len(terms := bid.terms) < 4:
            return None
        for other in self._taken:
            if terms <= (theirs := other.terms) and _repeats(terms, theirs):
                return other
        return None


def _repeats(part: frozenset[str], whole: frozenset[str]) -> bool:
    return len(part) >= _DUPLICATE * len(whole) and not (whole - part) & NEGATIONS
