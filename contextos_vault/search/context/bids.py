"""A passage's bid. Most never come near the budget, so each is priced only if it is asked."""

from collections.abc import Hashable, Mapping
from functools import cache, cached_property, lru_cache

from contextos_vault.search.context.offers import Offer
from contextos_vault.search.context.plan import NEGATIONS, Bid
from contextos_vault.search.index.indexed_note import Analysed
from contextos_vault.search.index.passages import Passage, heading_line
from contextos_vault.search.index.terms import empty_terms
from contextos_vault.vault.tokens import count_tokens

_STANDS_ALONE = 6  # telling words


class PassageBid(Bid):
    def __init__(
        self,
        offer: Offer,
        passage: Passage,
        standing: int | None,
        match: Analysed | None = None,
        worth: float = 0.0,
    ) -> None:
        self._offer, self._passage, self._match = offer, passage, match
        self.key, self.category, self.worth, self.standing = (
            passage,
            offer.category,
            worth,
            standing,
        )
        self.name = f"{passage.note.path}:{passage.line}"
        self._text = passage.text
        self.least = len(self._text.split())  # no token spans two words

    @cached_property
    def cost(self) -> int:  # type: ignore[override]
        return cost_of(self._text)

    @cached_property
    def needs(self) -> Mapping[Hashable, int]:  # type: ignore[override]
        offer, passage = self._offer, self._passage
        needs: dict[Hashable, int] = {offer: cost_of(offer.header)}
        needs |= {section: cost_of(heading_line(section)) for section in passage.shown_headings}
        return needs | ({lead: cost_of(lead.text)} if (lead := passage.lead_in) else {})

    @cached_property
    def terms(self) -> frozenset[str]:  # type: ignore[override]
        """A short line leans on its heading: "Allergic to nuts" under two names is two facts."""
        if not self._match:
            return frozenset()
        own = frozenset(self._match.words) - _fillers()
        return own if len(own) >= _STANDS_ALONE else own | self._match.setting


@lru_cache(maxsize=4096)
def cost_of(text: str) -> int:
    return count_tokens(f"{text}\n\n")


@cache
def _fillers() -> frozenset[str]:
    return empty_terms() - NEGATIONS
