"""What a request for context returns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from contextos_vault.search.context.plan import OVER_BUDGET


@dataclass(frozen=True)
class Candidate:
    """A score is None where its stage did not run, or did not reach this passage."""

    path: str
    line: int  # from 1
    text: str
    heading: str
    date: str | None
    category: str
    keyword: float | None
    vector: float | None  # the cosine
    fused: float | None
    rerank: float | None
    score: float  # what the planner went by
    tokens: int
    included: bool
    reason: str
    turn: int | None = None  # when the planner last considered it; None if it was too weak
    symbol: str = ""  # in a repository
    paid: int = 0  # of the budget at that turn, with the headings that it brought along


@dataclass
class Trace:
    candidates: list[Candidate] = field(default_factory=list)  # best first
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    days: list[str] = field(default_factory=list)  # that the query was taken to name
    shares: dict[str, int] = field(default_factory=dict)  # the tokens that each category got

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.perf_counter() - start, 4)


@dataclass(frozen=True)
class Included:
    path: str
    tokens: int


@dataclass(frozen=True)
class Omitted:
    path: str
    reason: str

    @property
    def is_for_budget(self) -> bool:
        """Return whether text of the note was left out because the budget had no room for it."""
        return self.reason.startswith(OVER_BUDGET)


@dataclass(frozen=True)
class Context:
    """`tokens` counts `text` in cl100k_base, and is never above `budget`."""

    text: str
    tokens: int
    budget: int
    domains: tuple[str, ...] = ()
    included: tuple[Included, ...] = ()
    omitted: tuple[Omitted, ...] = ()
    notices: tuple[str, ...] = ()  # for the caller, and no part of the text
    trace: Trace = field(default_factory=Trace, compare=False, repr=False)

    def as_json(self, *, explain: bool = False) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if explain or name != "trace"}
