"""Why each candidate is in a context or out of it, and where the time went."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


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
