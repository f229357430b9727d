"""What the search asks of an embedding model and of a reranker."""

from collections.abc import Sequence
from typing import Protocol


class Embedder(Protocol):
    name: str  # the same wherever the same model gives the same vectors

    def embed(self, texts: Sequence[str], *, are_queries: bool = False) -> list[bytes]:
        """Little-endian float32 vectors of length 1. Raises ModelError."""


class Reranker(Protocol):
    name: str

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """From 0 to 1, how well each text answers the query. Raises ModelError."""
