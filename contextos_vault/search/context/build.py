"""Build a context for a request, with the trace of how it came about."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.candidates import CandidateFinder, ContextCandidates
from contextos_vault.search.context.conversation import load_conversation
from contextos_vault.search.context.filters import Filters, PassageMetadata
from contextos_vault.search.context.person_lead import person_lead
from contextos_vault.search.context.plan import OVER_BUDGET
from contextos_vault.search.context.query import MAX_QUERY
from contextos_vault.search.context.render import ContextRenderer, RenderedContext
from contextos_vault.search.context.results import (
    Candidate,
    Context,
    Included,
    Omitted,
    OmittedForBudget,
)
from contextos_vault.search.context.retrieve import Strategy
from contextos_vault.search.context.search import WEAK_BELOW, RankedMatches, find_matches
from contextos_vault.search.index.passages import Passage
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.content.status import DomainHealth, domain_health
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.settings import Settings
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

MIN_BUDGET = 100  # tokens

# These low estimates say how many passages and notes a budget could hold at most.
_TOKENS_PER_PASSAGE = 18
_TOKENS_PER_NOTE = 80  # with its header
# The tokens that each part needs, to say at least what was left out of it.
_MIN_FOR_TURNS = 30
_MIN_FOR_NOTES = 65
_MAP_TITLE = Message("Domains (load one with ", Hint.DOMAIN_OPTION, ", or ask a question):\n")


def build_context(
    snapshot: Snapshot,
    query: str,
    filters: Filters,
    budget: int | None,
    as_of: date | None = None,
    strategy: Strategy | None = None,
    *,
    traced: bool = True,
    follows_evidence: bool = False,
    session: str | None = None,
) -> Context:
    """Return the context for a query, for the domains in `filters`, or for both.

    With neither, return the map of domains. With `as_of`, give the key facts and logs of that day.
    `traced=False` is faster: the trace lists no candidates, and each included note has 0 tokens.
    With no budget or with `follows_evidence`, the text is only as long as the evidence needs.
    A `session` adds its latest turns, and its older ones are searched with the notes.
    """
    follows_evidence = follows_evidence or budget is None
    budget = resolve_budget(snapshot.settings, budget)
    if not isinstance(query, str):
        raise InputError("bad-option", "A query is a text.")
    query = query.strip()
    if filters.is_narrow and as_of:
        message = "As of a day, contexts and logs come whole. Leave out the folder, tag and dates."
        raise InputError("bad-option", message)
    if filters.is_narrow and not query:
        raise InputError("bad-option", "A folder, a tag or dates narrow a query. Give one.")
    from_notes = partial(
        _context_from_notes,
        snapshot,
        as_of=as_of,
        strategy=strategy or Strategy(),
        traced=traced,
        follows_evidence=follows_evidence,
    )
    if session is None:
        return from_notes(query, filters, budget)
    if as_of:
        raise InputError("bad-option", "As of a day, no turns are shown. Leave out the session.")
    settings, context = snapshot.settings, Context("", 0, budget)
    limit = settings.token_limit(budget)
    if not (query or filters.domains):
        return load_conversation(snapshot, session, limit).after(context, budget)
    share = min(limit * settings.session_share // 100, limit - _MIN_FOR_NOTES - 1)
    conversation = load_conversation(snapshot, session, max(share, _MIN_FOR_TURNS))
    left = limit - count_tokens(conversation.text) - 1  # a blank line divides the two parts
    if left < _MIN_FOR_NOTES:
        context = replace(context, text="Left out for the budget: all notes.\n")
    else:
        filters = replace(filters, in_session=True, turns=conversation.older)
        context = from_notes(query[:MAX_QUERY], filters, left * 100 // (100 - settings.headroom))
        if len(query) > MAX_QUERY:  # it is a person's message, which must not end the conversation
            notice = f"Only the first {MAX_QUERY:,} characters of the query were searched for."
            context = replace(context, notices=(*context.notices, notice))
    return conversation.after(context, budget)


def _context_from_notes(
    snapshot: Snapshot,
    query: str,
    filters: Filters,
    budget: int,
    *,
    as_of: date | None,
    strategy: Strategy,
    traced: bool,
    follows_evidence: bool,
) -> Context:
    """Return all of a context but a session's latest turns, for a request that was checked."""
    if not (query or filters.domains or as_of):
        return build_domain_map(snapshot, budget, snapshot.settings.token_limit(budget))
    filters = replace(filters, keeps_unrouted=True)
    strategy = widen_for_budget(strategy, budget)
    if query:
        ranked = find_matches(snapshot, query, filters, strategy)
    else:
        ranked = RankedMatches(PassageMetadata(snapshot), domains=list(filters.domains))
    lead, people = "", list[str]()
    if query and not (filters.is_narrow or filters.domains or as_of):
        room = snapshot.settings.token_limit(budget) - max(budget // 3, MIN_BUDGET)
        lead, people = person_lead(snapshot, query, room)
    left = budget - count_tokens(lead) * budget // snapshot.settings.token_limit(budget)
    context = context_from_matches(
        snapshot, ranked, filters, left, as_of, traced=traced, follows_evidence=follows_evidence
    )
    if lead:
        context = _opened_with(lead, people, context, budget)
    if query and len(context.included) >= strategy.note_limit:
        notice = "More notes may match than were read. Narrow the query, or raise the budget."
        return replace(context, notices=(*context.notices, notice))
    return context


def _opened_with(lead: str, people: list[str], context: Context, budget: int) -> Context:
    """Return the context after the summary of these people, which takes a weak match's place."""
    if people and is_weak(context):
        context = replace(context, text="", included=(), omitted=())
    text = Message(lead, context.text)
    listed = {note.path for note in context.included}
    added = (Included(p, count_tokens(lead) // len(people)) for p in people if p not in listed)
    return replace(
        context,
        text=text,
        tokens=count_tokens(text),
        budget=budget,
        included=(*added, *context.included),
        confidence=1.0 if people else context.confidence,
    )


def context_from_matches(
    snapshot: Snapshot,
    ranked: RankedMatches,
    filters: Filters,
    budget: int,
    as_of: date | None = None,
    *,
    traced: bool = True,
    follows_evidence: bool = False,
) -> Context:
    """Gather, plan and render a context from ranked matches. See `build_context` for more."""
    trace = ranked.trace
    with trace.timing("plan"):
        finder = CandidateFinder(snapshot, ranked, filters)
        candidates = finder.gather_as_of(as_of) if as_of else finder.gather()
        if not (
            candidates.contexts
            or candidates.others
            or (candidates.domains and ranked.wants_whole_domains)
        ):
            return _no_match_context(snapshot, ranked, candidates, filters, budget)
        token_limit = snapshot.settings.token_limit(budget)
        rendered = ContextRenderer(snapshot, candidates, ranked).render(
            token_limit, follows_evidence=follows_evidence
        )
    included = []
    shares: Counter[str] = Counter()
    for selection in rendered.selections:
        tokens = count_tokens(selection.text) if traced else 0
        shares[str(selection.candidates.category)] += tokens
        if selection.text:
            included.append(Included(selection.path, tokens))
    if traced:
        trace.shares = {category: tokens for category, tokens in shares.items() if tokens}
        explained = _trace_candidates(snapshot, ranked, rendered)
        trace.candidates = sorted(explained, key=lambda candidate: -candidate.score)
    return Context(
        text=rendered.text,
        tokens=rendered.tokens,
        budget=budget,
        domains=tuple(domain.name for domain in candidates.domains),
        included=tuple(included),
        omitted=(*candidates.unavailable, *_omitted_for_budget(candidates, rendered)),
        notices=(*ranked.notices, *_match_limit_notices(ranked, rendered)),
        trace=trace,
        confidence=ranked.confidence,
    )


def build_domain_map(snapshot: Snapshot, budget: int, token_limit: int, lead: str = "") -> Context:
    """Return a context that lists the domains and their state, after the text `lead`."""
    health = domain_health(snapshot)
    if not health:
        notes = counted(len(snapshot.index.kinds), "note")
        text = f"{lead}This vault has {notes} and no domains. A query loads what fits it.\n"
        return Context(text, count_tokens(text), budget)
    lead = unread_queue(snapshot).warning + lead
    versions = ((Message(lead, _MAP_TITLE, body), shown) for body, shown in _map_versions(health))
    text, shown = next((text, n) for text, n in versions if count_tokens(text) <= token_limit)
    paths = (domain_at(snapshot, domain.name).context for domain in health[shown:])
    omitted = tuple(Omitted(path, "its line did not fit the budget") for path in paths)
    return Context(text, count_tokens(text), budget, omitted=omitted)


def is_weak(context: Context) -> bool:
    """Return whether the notes are unlikely to answer the context's query."""
    return context.confidence is not None and context.confidence < WEAK_BELOW


def resolve_budget(settings: Settings, budget: int | None) -> int:
    """Return the budget, or the vault's default for None. Raise if it is too small or no int."""
    budget = settings.budget if budget is None else budget
    if not isinstance(budget, int):
        raise InputError("bad-budget", f"A budget is a whole number of tokens, not {budget!r}.")
    if budget < MIN_BUDGET:
        raise InputError(
            "budget-too-small",
            f"A budget of {budget} tokens is too small for anything. Give {MIN_BUDGET} or more.",
        )
    return budget


def widen_for_budget(strategy: Strategy, budget: int) -> Strategy:
    """Return the strategy with limits that are high enough to fill the budget."""
    return strategy.with_at_least(
        notes=budget // _TOKENS_PER_NOTE, matches=budget // _TOKENS_PER_PASSAGE
    )


def _no_match_context(
    snapshot: Snapshot,
    ranked: RankedMatches,
    candidates: ContextCandidates,
    filters: Filters,
    budget: int,
) -> Context:
    """Return a line that says that nothing matches, and outside a session the map of domains."""
    lead = "No note matches the query."
    if filters.is_narrow:
        lead += " Only those of that folder, tag or dates were searched."
    if candidates.unavailable:
        lead += f" Unreadable: {counted(len(candidates.unavailable), 'note')}."
    lead += "\n"
    if filters.in_session:  # the model of a chat cannot load a domain
        overview = Context(lead, count_tokens(lead), budget)
    else:
        overview = build_domain_map(snapshot, budget, snapshot.settings.token_limit(budget), lead)
    omitted = (*candidates.unavailable, *overview.omitted)
    return replace(
        overview, omitted=omitted, notices=tuple(ranked.notices), trace=ranked.trace, confidence=0.0
    )


def _map_versions(health: list[DomainHealth]) -> Iterator[tuple[str, int]]:
    """Yield ever shorter maps, each with how many domains keep a line. The last fits any budget."""
    lines = [_map_line(domain) for domain in health]
    names = [domain.name for domain in health]
    yield "".join(lines), len(lines)
    for shown in reversed(range(len(lines))):
        yield f"{''.join(lines[:shown])}Also: {', '.join(names[shown:])}.\n", shown
    for named in reversed(range(1, len(names))):
        yield f"{', '.join(names[:named])} and {len(names) - named} more.\n", 0
    yield f"{counted(len(names), 'domain')}; a larger budget names them.\n", 0


def _map_line(domain: DomainHealth) -> str:
    age = f"{domain.age} (stale)" if domain.stale else domain.age
    return f"- {domain.name}: {domain.describe(age, 'tokens', 'unread')}\n"


def _match_limit_notices(ranked: RankedMatches, rendered: RenderedContext) -> Iterator[str]:
    """Yield a notice if even the last match before the limit got in, since the next might have."""
    last = ranked.last_before_limit
    if last and any(last.passage in selection.included for selection in rendered.selections):
        yield "More passages match than were weighed. Narrow the query, or raise the budget."


def _omitted_for_budget(
    candidates: ContextCandidates, rendered: RenderedContext
) -> Iterator[Omitted]:
    """Yield each note of which some passages did not fit."""
    for selection in rendered.selections:
        if not selection.over_budget:
            continue
        if selection.candidates in candidates.contexts:
            missing = selection.describe_missing_sections()
        else:
            missing = counted(len(selection.over_budget), "passage")
        yield OmittedForBudget(selection.path, f"{OVER_BUDGET}: {missing}")


def _trace_candidates(
    snapshot: Snapshot, ranked: RankedMatches, rendered: RenderedContext
) -> Iterator[Candidate]:
    """Yield the scores and the planner's decision for each passage that was considered."""
    matches = {match.passage: match for match in ranked.scores}
    shown = {passage for selection in rendered.selections for passage in selection.included}
    for item, decision in rendered.decisions.items():
        passage = item.key
        assert isinstance(passage, Passage)
        match = matches.get(passage)
        day = ranked.metadata.passage_day(passage)
        is_only_lead_in = passage in shown and not decision.included
        yield Candidate(
            path=passage.note.path,
            line=passage.line,
            text=snapshot.redact(passage.text),
            heading=snapshot.redact(passage.heading_path),
            date=str(day) if day else None,
            category=str(item.category),
            keyword=_rounded(match.keyword) if match else None,
            vector=_rounded(match.vector) if match else None,
            fused=_rounded(match.fused) if match else None,
            rerank=_rounded(match.rerank) if match else None,
            score=round(item.score, 3),
            tokens=item.cost,
            included=passage in shown,
            reason="it introduces a list that is in" if is_only_lead_in else decision.reason,
            turn=decision.turn,
            paid=decision.cost,
        )


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 3)
