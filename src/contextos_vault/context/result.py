"""What a request for context returns."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Included:
    path: str
    tokens: int


@dataclass(frozen=True)
class Omitted:
    path: str
    reason: str


@dataclass(frozen=True)
class Context:
    """`tokens` counts `text` in cl100k_base, and is never above `budget`."""

    text: str
    tokens: int
    budget: int
    domains: tuple[str, ...] = ()
    included: tuple[Included, ...] = ()
    omitted: tuple[Omitted, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
