"""The baseline: paragraphs by BM25 alone until the budget is full, with no headings or sources."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from contextos_vault.search.context.bids import cost_of
from contextos_vault.search.context.keyword import plain_scores
from contextos_vault.search.context.passage_set import Pile
from contextos_vault.search.context.query import MAX_TERMS
from contextos_vault.search.context.retrieve import NOTES_READ_CLOSELY
from contextos_vault.search.index.passages import Passage
from contextos_vault.search.index.search_index import Library
from contextos_vault.search.index.terms import telling_terms


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


T = TypeVar("T", bound=_HasText)


def ranked_by_keyword(library: Library, query: str) -> list[Passage]:
    terms = telling_terms(query)[:MAX_TERMS]
    pile = Pile(library.analyses(library.by_keyword(terms, NOTES_READ_CLOSELY, None)))
    scores = plain_scores(pile, terms, library.backend.frequencies(terms), pile.notes)
    return [pile[place].passage for place in sorted(sorted(scores), key=lambda p: -scores[p])]


def top_k(ranked: Sequence[T], budget: int) -> list[T]:
    taken = []
    for passage in ranked[: budget // 5]:
        if (cost := cost_of(passage.text)) <= budget:
            taken.append(passage)
            budget -= cost
    return taken
