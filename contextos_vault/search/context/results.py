"""Define what a request for context returns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Candidate:
    """Describes one passage that was considered for a context, and what became of it.

    A stage's score is None if the stage did not run, or did not reach this passage.

    Attributes:
        path: The path of its note in the vault, or of its file in a repository.
        line: The line on which it starts, counting from 1.
        text: Its text, with secrets masked.
        heading: The headings above it, joined by " > ".
        date: The day of its dated heading or of its note, as YYYY-MM-DD, or None.
        category: The share of the budget that it belongs to. For a note that is "current",
            "evidence", "history" or "orientation".
        keyword: Its keyword score, from 0 to 1.
        vector: The cosine between its vector and the query's.
        fused: Those two scores combined. The best match has 1.
        rerank: The reranker's score, from 0 to 1.
        score: The final score, by which the planner chose.
        tokens: What its text costs.
        included: Whether it is in the context's text.
        reason: Why it was included or left out, in words.
        turn: The step at which the planner last considered it, or None if it was too weak.
        symbol: In a repository, the name of its function or class. Otherwise it is empty.
        paid: The tokens that were spent at that turn, with the headings that it brought along.
    """

    path: str
    line: int
    text: str
    heading: str
    date: str | None
    category: str
    keyword: float | None
    vector: float | None
    fused: float | None
    rerank: float | None
    score: float
    tokens: int
    included: bool
    reason: str
    turn: int | None = None
    symbol: str = ""
    paid: int = 0


@dataclass
class Trace:
    """Records how a context came about.

    Attributes:
        candidates: Every passage that was considered, best first.
        seconds: The time that each stage took, by its name.
        days: The date ranges that the query was taken to name, each as "FIRST to LAST".
        shares: The tokens that each category got.
    """

    candidates: list[Candidate] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    days: list[str] = field(default_factory=list)
    shares: dict[str, int] = field(default_factory=dict)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Add the time that the `with` block takes to a stage's seconds."""
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.perf_counter() - start, 4)


@dataclass(frozen=True)
class Included:
    """Names a note or file that is in a context, in whole or in part.

    Attributes:
        path: Its path.
        tokens: What its part of the text costs.
    """

    path: str
    tokens: int


@dataclass(frozen=True)
class Omitted:
    """Names a note or file that belongs in a context but is missing, in whole or in part.

    Attributes:
        path: Its path.
        reason: Why, in words: for example, it did not fit the budget or is unreadable.
    """

    path: str
    reason: str


class OmittedForBudget(Omitted):
    """Names a note of which some text was left out because it did not fit the budget."""


@dataclass(frozen=True)
class Context:
    """Holds text for a model that fits a token budget, and an account of what is in it.

    Attributes:
        text: The text to give the model, with secrets masked and no private note.
        tokens: The size of `text` in the cl100k_base encoding. It is never above `budget`.
        budget: The budget in tokens.
        domains: The names of the domains that the request named or was taken to be about.
        included: The notes that `text` draws on.
        omitted: The notes that were left out in whole or in part.
        notices: Messages for the caller, such as that a model was unavailable. They are no part
            of `text`.
        trace: Why each passage is in or out, and how long each stage took.
        confidence: How sure it is that `text` answers the query, from 0 to 1. Under 0.5, `text`
            says that the match is weak. It is None without a query.
    """

    text: str
    tokens: int
    budget: int
    domains: tuple[str, ...] = ()
    included: tuple[Included, ...] = ()
    omitted: tuple[Omitted, ...] = ()
    notices: tuple[str, ...] = ()
    trace: Trace = field(default_factory=Trace, compare=False, repr=False)
    confidence: float | None = None

    def as_json(self, *, explain: bool = False) -> dict[str, Any]:
        """Return the fields as data that `json.dumps` accepts. Only `explain` adds the trace."""
        return {name: value for name, value in asdict(self).items() if explain or name != "trace"}
