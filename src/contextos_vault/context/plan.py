"""The planner: which of the offered texts fit the budget. It reads nothing but its arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from contextos_vault.context.passages import Passage, heading_line, render_passages
from contextos_vault.notes.note import Note, Section
from contextos_vault.vault.tokens import count_tokens

# When contexts do not fit whole, this much of the room is kept for passages that match the query.
_MATCH_SHARE = 0.35


@dataclass(eq=False)
class Offer:
    """One note's part in a context, stepping down from whole to passages to an outline."""

    note: Note
    header: str
    passages: list[Passage] = field(default_factory=list)  # most wanted first
    whole: str | None = None
    outline: str | None = None
    taken: list[Passage] = field(default_factory=list)
    is_whole: bool = False
    is_outlined: bool = False

    @property
    def text(self) -> str:
        if self.is_whole:
            return f"{self.header}\n{self.whole}".rstrip() + "\n"
        parts = [render_passages(self.taken), self.outline if self.is_outlined else ""]
        body = "\n\n".join(filter(None, parts))
        return f"{self.header}\n{body}\n" if body else ""

    @property
    def missing(self) -> list[Passage]:
        taken = set(self.taken)
        return [] if self.is_whole else [p for p in self.passages if p not in taken]

    @property
    def is_cut(self) -> bool:
        return bool(self.missing) or not self.text


Wish = tuple[Offer, Passage]


class Planner:
    """Costs are summed piece by piece, which is close; the caller counts the final text."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._paid: set[Offer | Section | Passage] = set()

    def plan(
        self, contexts: Sequence[Offer], matches: Sequence[Wish], rest: Sequence[Wish]
    ) -> None:
        for offer in (*contexts, *(offer for offer, _ in (*matches, *rest))):
            offer.taken, offer.is_whole, offer.is_outlined = [], False, False
        cut = self._place_contexts(contexts, keep_room=bool(matches))
        leftovers = [(offer, passage) for offer in cut for passage in offer.passages]
        self._fill([*matches, *leftovers, *rest], self._room)

    def _place_contexts(self, contexts: Sequence[Offer], *, keep_room: bool) -> list[Offer]:
        """Smallest first, so that what one leaves of its share flows on. Returns those cut."""
        costs = {offer: _cost(f"{offer.header}\n{offer.whole}") for offer in contexts}
        all_fit = sum(costs.values()) <= self._room
        kept = int(self._room * _MATCH_SHARE) if keep_room and not all_fit else 0
        cut = []
        for left, offer in zip(
            range(len(costs), 0, -1), sorted(costs, key=costs.__getitem__), strict=True
        ):
            share = (self._room - kept) // left
            if costs[offer] <= share:
                offer.is_whole = True
                self._room -= costs[offer]
                continue
            self._fill([(offer, passage) for passage in offer.passages], share)
            outline = _cost(f"{offer.header}\n{offer.outline}")
            if not offer.taken and offer.outline and outline <= share:
                offer.is_outlined = True
                self._room -= outline
            cut.append(offer)
        return cut

    def _fill(self, wishes: Sequence[Wish], share: int) -> None:
        for offer, passage in wishes:
            if offer.is_whole or passage in self._paid or share < 2:
                continue
            headings = [section for section in passage.headings if section not in self._paid]
            needed = [p for p in (passage.lead_in, passage) if p and p not in self._paid]
            cost = sum(map(_cost, (*(p.text for p in needed), *map(heading_line, headings))))
            cost += 0 if offer in self._paid else _cost(offer.header)
            if cost <= share:
                offer.taken += needed
                self._paid.update((offer, *needed, *headings))
                share -= cost
                self._room -= cost


def _cost(text: str) -> int:
    return count_tokens(f"{text}\n\n")
