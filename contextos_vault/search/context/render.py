"""From offers to the final text, on which the budget is counted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from contextos_vault.markdown.text import counted
from contextos_vault.search.context.candidates import (
    Candidates,
    NoteCandidates,
    NoteSelection,
    PassageItem,
    cost_of,
)
from contextos_vault.search.context.plan import (
    CUTOFF,
    CUTOFF_WHEN_ANSWERED,
    OVER_BUDGET,
    Category,
    PlanDecision,
    PlanItem,
    plan,
)
from contextos_vault.search.context.search import Found
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens, shrink_to_fit

# A domain that was asked for by name comes before all else; one that was guessed, does not.
_FOR_A_DOMAIN: dict[str, float] = {
    Category.CURRENT: 0.65,
    Category.EVIDENCE: 0.2,
    Category.HISTORY: 0.1,
    Category.ORIENTATION: 0.05,
}
_FOR_A_QUESTION: dict[str, float] = {
    Category.EVIDENCE: 0.6,
    Category.CURRENT: 0.15,
    Category.HISTORY: 0.15,
    Category.ORIENTATION: 0.1,
}
# The most that naming what was left out may take, unless nothing shorter will do.
_FOOTER_FOR_A_DOMAIN, _FOOTER_FOR_A_QUESTION = 0.2, 0.01
_FOOTER_FLOOR = 30


@dataclass(frozen=True)
class Packed:
    text: str
    tokens: int
    shares: list[NoteSelection]
    verdicts: dict[PlanItem, PlanDecision]


class Packer:
    def __init__(self, snapshot: Snapshot, offers: Candidates, found: Found) -> None:
        self._snapshot, self._offers = snapshot, offers
        self._is_for_domain = found.names_a_domain or not found.worths
        self._shares = (
            (_FOR_A_DOMAIN if self._is_for_domain else _FOR_A_QUESTION) if found.worths else {}
        )
        self._cutoff = CUTOFF_WHEN_ANSWERED if found.is_answered else CUTOFF
        self._link = cache(snapshot.resolver.link_to)
        worths = {match.one.passage: (match.one, worth) for match, worth in found.worths.items()}
        self._bids: dict[NoteCandidates, list[PlanItem]] = {
            offer: [
                PassageItem(offer, passage, offers.standing.get(passage), *worths.get(passage, ()))
                for passage in offer.passages
            ]
            for offer in offers.in_reading_order()
        }

    def pack(self, token_limit: int) -> Packed:
        """Plan with less and less room until the text, with its footer, really fits."""
        part = _FOOTER_FOR_A_DOMAIN if self._is_for_domain else _FOOTER_FOR_A_QUESTION
        allowance = min(
            token_limit, max(int(token_limit * part), _FOOTER_FLOOR * self._is_for_domain)
        )
        warning = unread_queue(self._snapshot).warning
        bids = [bid for own in self._bids.values() for bid in own]
        warning_cost = cost_of(warning) if warning else 0

        def render(available: int) -> tuple[Packed, int]:
            planned = available - warning_cost
            verdicts = plan(bids, planned, self._shares, self._cutoff)
            shares = self._shares_of(verdicts, planned)
            parts = [share.text for share in shares if share.text] if planned > 0 else []
            footers = list(self._footers(shares))
            limit = allowance if parts else token_limit - count_tokens(f"{warning}\n")
            short = (text for text in footers if len(text.split()) <= limit)
            footer = next((text for text in short if count_tokens(text) <= limit), footers[-1])
            pieces = [f"{part}\n" for part in filter(None, [warning, *parts, footer])] or ["\n"]
            pieces[-1] = pieces[-1][:-1]
            # Each begins a line with no space, so no token or secret spans two of them.
            sent = [_as_sent(piece, self._snapshot.settings.never_store) for piece in pieces]
            text, tokens = "".join(text for text, _ in sent), sum(cost for _, cost in sent)
            if tokens > token_limit and not parts:  # redacting can make even the footer too long
                text = warning + footers[-1]
                tokens = count_tokens(text)
            return Packed(text, tokens, shares, verdicts), tokens

        return shrink_to_fit(render, token_limit)

    def _shares_of(
        self, verdicts: dict[PlanItem, PlanDecision], token_limit: int
    ) -> list[NoteSelection]:
        token_limit -= sum(verdict.cost for verdict in verdicts.values())
        shares = []
        for offer, bids in self._bids.items():
            pairs = list(zip(offer.passages, map(verdicts.__getitem__, bids), strict=True))
            chosen = [passage for passage, verdict in pairs if verdict.included]
            taken = list(dict.fromkeys(p for one in chosen for p in (one.lead_in, one) if p))
            share = NoteSelection(
                offer, taken, [p for p, v in pairs if v.reason == OVER_BUDGET and p not in taken]
            )
            if (
                not taken
                and offer.outline
                and (cost := cost_of(f"{offer.header}\n{offer.outline}")) <= token_limit
            ):
                share, token_limit = replace(share, is_outlined=True), token_limit - cost
            shares.append(share)
        return shares

    def _footers(self, shares: list[NoteSelection]) -> Iterator[str]:
        """Ways to name what was left out, from the fullest to one that fits any budget."""
        offers, link = self._offers, self._link
        cut = [s for s in shares if s.missing and s.offer in offers.contexts]
        others = [s for s in shares if s.missing and s.offer not in offers.contexts]
        warnings = "".join(f"{warning}\n" for warning in offers.warnings)
        if not cut and not others:
            yield warnings
        else:
            names = [link(share.offer.note.path) for share in others]
            passages = counted(sum(len(share.missing) for share in others), "passage")
            detailed = [f"{link(s.offer.note.path)}: {missing_sections(s)}" for s in cut]
            brief = [f"{'part of ' if s.text else ''}{link(s.offer.note.path)}" for s in cut]
            for contexts, shown in ((detailed, len(names)), (detailed, 3), (brief, 3), (brief, 0)):
                more = len(names) - shown
                rest = [counted(more, "more note" if shown else "note")] * (more > 0)
                tail = [f"{passages} in {', '.join([*names[:shown], *rest])}"] if others else []
                yield f"{warnings}Left out for the budget: {'; '.join([*contexts, *tail])}.\n"
        notes = len(cut) + len(others) + len(offers.unavailable)
        yield f"Left out: all or part of {counted(max(notes, 1), 'note')}.\n"


def missing_sections(share: NoteSelection) -> str:
    if not share.taken:
        return "all its text"
    begun = {passage.section for passage in share.taken}
    missing = dict.fromkeys(passage.section for passage in share.missing)
    return ", ".join(f"part of {title}" if title in begun else title for title in missing)


@lru_cache(maxsize=256)
def _as_sent(text: str, never_store: tuple[str, ...]) -> tuple[str, int]:
    masked = redacted(text, never_store)
    return masked, count_tokens(masked)
