"""What each note could give a context, and how what it gave is set out."""

from dataclasses import dataclass, field
from functools import cached_property

from contextos_vault.markdown.note import Note
from contextos_vault.search.context.plan import Category
from contextos_vault.search.context.results import Omitted
from contextos_vault.search.index.passages import Passage, render_passages
from contextos_vault.vault.content.domains import Domain


@dataclass(frozen=True, eq=False)
class Offer:
    """One note's part in a context, stepping down from whole to passages to an outline."""

    note: Note
    header: str
    category: Category
    passages: list[Passage] = field(default_factory=list)
    whole: str | None = None
    outline: str | None = None


@dataclass(frozen=True)
class Share:
    """What the plan gave an offer."""

    offer: Offer
    taken: list[Passage]
    missing: list[Passage]  # wanted, and left out for the budget
    is_outlined: bool = False

    @cached_property
    def text(self) -> str:
        offer = self.offer
        if offer.whole is not None and set(offer.passages) <= set(self.taken):
            return f"{offer.header}\n{offer.whole}".rstrip() + "\n"
        body = render_passages(self.taken) or (offer.outline if self.is_outlined else "")
        return f"{offer.header}\n{body}\n" if body else ""


@dataclass
class Offers:
    domains: list[Domain] = field(default_factory=list)
    contexts: list[Offer] = field(default_factory=list)
    others: dict[Note, Offer] = field(default_factory=dict)
    standing: dict[Passage, int] = field(default_factory=dict)  # wanted unmatched, lowest first
    unavailable: list[Omitted] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def in_reading_order(self) -> list[Offer]:
        return [*self.contexts, *self.others.values()]
