"""From a request to the final text, on which the budget is counted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from contextos_vault.context.offers import OfferMaker, Offers
from contextos_vault.context.overview import domain_map
from contextos_vault.context.plan import Offer, Planner
from contextos_vault.context.result import Context, Included, Omitted
from contextos_vault.errors import InputError
from contextos_vault.notes.text import counted
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

MIN_BUDGET = 100

_FOOTER_SHARE = (
    0.2  # the most that naming what was left out may take, unless nothing shorter will do
)
_FOOTER_FLOOR = 30


def build_context(
    snapshot: Snapshot,
    query: str,
    domains: Sequence[str],
    budget: int | None,
    as_of: date | None = None,
) -> Context:
    budget = snapshot.settings.budget if budget is None else budget
    if not isinstance(budget, int):
        raise InputError("bad-budget", f"A budget is a whole number of tokens, not {budget!r}.")
    if budget < MIN_BUDGET:
        raise InputError(
            "budget-too-small",
            f"A budget of {budget} tokens is too small for anything. Give {MIN_BUDGET} or more.",
        )
    room = budget * (100 - snapshot.settings.headroom) // 100
    if not query.strip() and not domains and not as_of:
        return domain_map(snapshot, budget, room)
    maker = OfferMaker(snapshot, query.strip(), domains)
    offers = maker.offers_as_of(as_of) if as_of else maker.offers()
    if not offers.domains and not offers.matches:
        unread = f" Unreadable: {counted(len(offers.unavailable), 'note')}."
        lead = f"No note matches the query.{unread if offers.unavailable else ''}\n"
        overview = domain_map(snapshot, budget, room, lead)
        return replace(overview, omitted=(*offers.unavailable, *overview.omitted))
    text = _fitted_text(snapshot, offers, room)
    costs: Counter[str] = Counter()
    for offer in (offer for offer in offers.in_reading_order() if offer.text):
        costs[offer.note.path] += count_tokens(offer.text)
    return Context(
        text=text,
        tokens=count_tokens(text),
        budget=budget,
        domains=tuple(domain.name for domain in offers.domains),
        included=tuple(Included(path, tokens) for path, tokens in costs.items()),
        omitted=(*offers.unavailable, *_omitted(offers)),
    )


def _fitted_text(snapshot: Snapshot, offers: Offers, room: int) -> str:
    """Plan with less and less room until the text, with its footer, really fits."""
    allowance = min(room, max(int(room * _FOOTER_SHARE), _FOOTER_FLOOR))
    planned = room
    while True:
        Planner(planned).plan(offers.contexts, offers.matches, offers.rest)
        parts = [offer.text for offer in offers.in_reading_order() if offer.text]
        footers = list(_footers(snapshot, offers))
        limit = allowance if parts else room
        footer = next((text for text in footers if count_tokens(text) <= limit), footers[-1])
        text = redacted("\n".join(filter(None, [*parts, footer])), snapshot.settings.never_store)
        excess = count_tokens(text) - room
        if excess <= 0:
            return text
        if not parts:  # redacting made even the footer too long
            return footers[-1]
        planned -= excess


def _footers(snapshot: Snapshot, offers: Offers) -> Iterator[str]:
    """Ways to name what was left out, from the fullest to one that fits any budget."""
    target = snapshot.resolver.target_for
    cut = [offer for offer in offers.contexts if offer.is_cut]
    others = [o for o in offers.in_reading_order() if o not in offers.contexts and o.missing]
    warnings = "".join(f"{warning}\n" for warning in offers.warnings)
    if not cut and not others:
        yield warnings
    else:
        names = list(dict.fromkeys(f"[[{target(offer.note.path)}]]" for offer in others))
        passages = counted(sum(len(offer.missing) for offer in others), "passage")
        detailed = [f"[[{target(o.note.path)}]]: {_missing_sections(o)}" for o in cut]
        brief = [f"{'part of ' if o.text else ''}[[{target(o.note.path)}]]" for o in cut]
        for contexts, shown in ((detailed, len(names)), (detailed, 3), (brief, 3), (brief, 0)):
            rest = [counted(len(names) - shown, "more note" if shown else "note")] * (
                len(names) > shown
            )
            tail = [f"{passages} in {', '.join([*names[:shown], *rest])}"] if others else []
            yield f"{warnings}Left out for the budget: {'; '.join([*contexts, *tail])}.\n"
    notes = len({offer.note.path for offer in (*cut, *others)}) + len(offers.unavailable)
    yield f"Left out: all or part of {counted(max(notes, 1), 'note')}.\n"


def _missing_sections(offer: Offer) -> str:
    if not offer.taken:
        return "all its text"

    begun = {passage.section for passage in offer.taken}
    missing = dict.fromkeys(passage.section for passage in offer.missing)
    return ", ".join(f"part of {title}" if title in begun else title for title in missing)


def _omitted(offers: Offers) -> Iterator[Omitted]:
    passages: Counter[str] = Counter()
    for offer in offers.in_reading_order():
        if offer not in offers.contexts:
            passages[offer.note.path] += len(offer.missing)
        elif offer.is_cut:
            yield Omitted(offer.note.path, f"did not fit the budget: {_missing_sections(offer)}")
    for path, count in (+passages).items():
        yield Omitted(path, f"did not fit the budget: {counted(count, 'passage')}")
