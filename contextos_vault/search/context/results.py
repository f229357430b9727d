"""What a request for context returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

from contextos_vault.search.context.plan import NO_ROOM
from contextos_vault.search.context.trace import Trace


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
        return self.reason.startswith(NO_ROOM)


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
