"""From a request to a context, with the trace of how it came about."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.candidates import CandidateFinder, Candidates
from contextos_vault.search.context.filters import Filters, PassageMetadata
from contextos_vault.search.context.plan import OVER_BUDGET
from contextos_vault.search.context.render import Packed, Packer, missing_sections
from contextos_vault.search.context.results import Candidate, Context, Included, Omitted
from contextos_vault.search.context.retrieve import Strategy
from contextos_vault.search.context.search import Found, find
from contextos_vault.search.index.passages import Passage
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.content.status import DomainHealth, domain_health
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.settings import Settings
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

_TITLE = Message("Domains (load one with ", Hint.DOMAIN_OPTION, ", or ask a question):\n")


def domain_map(snapshot: Snapshot, budget: int, token_limit: int, lead: str = "") -> Context:
    health = domain_health(snapshot)
    if not health:
        notes = counted(len(snapshot.index.kinds), "note")
        text = f"{lead}This vault has {notes} and no domains. A query loads what fits it.\n"
        return Context(text, count_tokens(text), budget)
    lead = unread_queue(snapshot).warning + lead
    texts = ((shown, Message(lead, _TITLE, body)) for shown, body in _versions(health))
    shown, text = next(pair for pair in texts if count_tokens(pair[1]) <= token_limit)
    paths = (domain_at(snapshot, domain.name).context for domain in health[shown:])
    omitted = tuple(Omitted(path, "its line did not fit the budget") for path in paths)
    return Context(text, count_tokens(text), budget, omitted=omitted)


def _versions(health: list[DomainHealth]) -> Iterator[tuple[int, str]]:
    """Ever shorter maps, each with how many domains keep their line. The last fits any budget."""
    lines, names = list(map(_line, health)), [domain.name for domain in health]
    yield len(lines), "".join(lines)
    for shown in reversed(range(len(lines))):
        yield shown, f"{''.join(lines[:shown])}Also: {', '.join(names[shown:])}.\n"
    for named in reversed(range(1, len(names))):
        yield 0, f"{', '.join(names[:named])} and {len(names) - named} more.\n"
    yield 0, f"{counted(len(names), 'domain')}; a larger budget names them.\n"


def _line(domain: DomainHealth) -> str:
    if domain.problem:
        return f"- {domain.name}: {domain.problem}\n"
    parts = [domain.age + (" (stale)" if domain.stale else ""), f"{domain.tokens} tokens"]
    if domain.unreviewed:
        parts.append(f"{domain.unreviewed} unread")
    return f"- {domain.name}: {', '.join(parts)}\n"


MIN_BUDGET = 100
_TOKENS_A_PASSAGE = 18
_TOKENS_A_NOTE = 80  # few add less to a context, with their header


def build_context(
    snapshot: Snapshot,
    query: str,
    filters: Filters,
    budget: int | None,
    as_of: date | None = None,
    strategy: Strategy | None = None,
    *,
    traced: bool = True,
) -> Context:
    budget = checked_budget(snapshot.settings, budget)
    if not isinstance(query, str):
        raise InputError("bad-option", "A query is a text.")
    if as_of and filters.is_narrow:
        message = "As of a day, contexts and logs come whole. Leave out the folder, tag and dates."
        raise InputError("bad-option", message)
    if not query.strip() and (filters.is_narrow or not (filters.domains or as_of)):
        if filters.is_narrow:
            raise InputError("bad-option", "A folder, a tag or dates narrow a query. Give one.")
        return domain_map(snapshot, budget, snapshot.settings.token_limit(budget))
    filters = replace(filters, keeps_unrouted=True)
    found = Found(PassageMetadata(snapshot), domains=list(filters.domains))
    strategy = for_budget(strategy or Strategy(), budget)
    if query.strip():
        found = find(snapshot, query.strip(), filters, strategy)
    built = context_from(
        snapshot, found, filters, budget, as_of, has_query=bool(query.strip()), traced=traced
    )
    if query.strip() and len(built.included) >= strategy.notes:
        notice = "More notes may match than were read. Narrow the query, or raise the budget."
        return replace(built, notices=(*built.notices, notice))
    return built


def for_budget(strategy: Strategy, budget: int) -> Strategy:
    return strategy.for_at_least(budget // _TOKENS_A_NOTE, budget // _TOKENS_A_PASSAGE)


def context_from(
    snapshot: Snapshot,
    found: Found,
    filters: Filters,
    budget: int,
    as_of: date | None = None,
    *,
    has_query: bool = True,
    traced: bool = True,
) -> Context:
    """Unless it is `traced`, it lists no candidates, and no cost for each note."""
    token_limit, trace = snapshot.settings.token_limit(budget), found.trace
    with trace.timing("plan"):
        maker = CandidateFinder(snapshot, found, filters)
        offers = maker.offers_as_of(as_of) if as_of else maker.offers(has_query=has_query)
        packed = (
            Packer(snapshot, offers, found).pack(token_limit)
            if offers.domains or offers.others
            else None
        )
    if packed is None:
        unread = f" Unreadable: {counted(len(offers.unavailable), 'note')}."
        lead = f"No note matches the query.{unread if offers.unavailable else ''}\n"
        overview = domain_map(snapshot, budget, token_limit, lead)
        omitted = (*offers.unavailable, *overview.omitted)
        return replace(overview, omitted=omitted, notices=tuple(found.notices), trace=trace)
    costs = {
        s.offer.note.path: count_tokens(s.text) if traced else 0 for s in packed.shares if s.text
    }
    spent: Counter[str] = Counter()
    for share in packed.shares:
        spent[str(share.offer.category)] += costs.get(share.offer.note.path, 0)
    trace.shares = dict(+spent)
    if traced:
        trace.candidates = sorted(_candidates(snapshot, found, packed), key=lambda one: -one.score)
    return Context(
        text=packed.text,
        tokens=packed.tokens,
        budget=budget,
        domains=tuple(domain.name for domain in offers.domains),
        included=tuple(Included(path, tokens) for path, tokens in costs.items()),
        omitted=(*offers.unavailable, *_omitted(offers, packed)),
        notices=(*found.notices, *_unweighed(found, packed)),
        trace=trace,
    )


def checked_budget(settings: Settings, budget: int | None) -> int:
    budget = settings.budget if budget is None else budget
    if not isinstance(budget, int):
        raise InputError("bad-budget", f"A budget is a whole number of tokens, not {budget!r}.")
    if budget < MIN_BUDGET:
        raise InputError(
            "budget-too-small",
            f"A budget of {budget} tokens is too small for anything. Give {MIN_BUDGET} or more.",
        )
    return budget


def _unweighed(found: Found, packed: Packed) -> Iterator[str]:
    """If even the weakest match that was weighed got in, the next might have."""
    weakest = found.weakest and found.weakest.one.passage
    if weakest and any(weakest in share.taken for share in packed.shares):
        yield "More passages match than were weighed. Narrow the query, or raise the budget."


def _omitted(offers: Candidates, packed: Packed) -> Iterator[Omitted]:
    for share in (share for share in packed.shares if share.missing):
        is_context = share.offer in offers.contexts
        what = missing_sections(share) if is_context else counted(len(share.missing), "passage")
        yield Omitted(share.offer.note.path, f"{OVER_BUDGET}: {what}")


def _candidates(snapshot: Snapshot, found: Found, packed: Packed) -> Iterator[Candidate]:
    matches = {match.one.passage: match for match in found.worths}
    shown = {passage for share in packed.shares for passage in share.taken}
    for bid, verdict in packed.verdicts.items():
        passage = bid.key
        assert isinstance(passage, Passage)
        match, day = matches.get(passage), found.places.passage_day(passage)
        scores = (match.keyword, match.vector, match.fused, match.rerank) if match else (None,) * 4
        keyword, vector, fused, rerank = (None if s is None else round(s, 3) for s in scores)
        came_along = passage in shown and not verdict.included
        yield Candidate(
            path=passage.note.path,
            line=passage.line,
            text=snapshot.redact(passage.text),
            heading=snapshot.redact(passage.heading_path),
            date=str(day) if day else None,
            category=str(bid.category),
            keyword=keyword,
            vector=vector,
            fused=fused,
            rerank=rerank,
            score=round(bid.score, 3),
            tokens=bid.cost,
            included=passage in shown,
            reason="it introduces a list that is in" if came_along else verdict.reason,
            turn=verdict.turn,
            paid=verdict.cost,
        )
