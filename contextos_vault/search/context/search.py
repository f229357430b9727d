"""Find and rank the passages for a query: all of `vault search`, and half of `vault context`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.filters import Filters, PassageMetadata
from contextos_vault.search.context.passage_set import PassageMatch
from contextos_vault.search.context.query import MAX_TERMS, Query, parse_query
from contextos_vault.search.context.rank import Ranker
from contextos_vault.search.context.results import Trace
from contextos_vault.search.context.retrieve import Retriever, Strategy, is_similar
from contextos_vault.search.context.subjects import Subjects
from contextos_vault.search.index.search_index import SearchIndex, indexed_paths, with_index
from contextos_vault.search.index.terms import query_terms
from contextos_vault.vault.content.conflicts import merge_conflict_notice
from contextos_vault.vault.content.domains import Domain, aliases_of
from contextos_vault.vault.content.meetings import is_transcript
from contextos_vault.vault.snapshot import Snapshot

WEAK_BELOW = 0.5  # confidence
MAY_NOT_ANSWER = "Weak match: the notes may not answer this."
WEAK_MATCH = f"{MAY_NOT_ANSWER} These are only the nearest passages."
_MAX_OTHER_TERMS = 1  # beside a domain's name, for a query to ask for the whole domain
_EXTRA_NOTES = 16  # are read beyond the limit, since scoring their passages changes their order
_MATCHES_PER_HIT = 8
_MIN_MATCH_LIMIT = 60


@dataclass
class RankedMatches:
    """Holds a query's matches with their final scores, and what was learnt in finding them."""

    metadata: PassageMetadata
    scores: dict[PassageMatch, float] = field(default_factory=dict)  # best first
    domains: list[Domain] = field(default_factory=list)
    wants_whole_domains: bool = True  # the request is about `domains` themselves
    names_only_domains: bool = False  # so the query is no question that could lack an answer
    # With a query that names only days, the matches that are from those days.
    of_named_days: list[PassageMatch] = field(default_factory=list)
    subjects: Subjects = field(default_factory=Subjects)
    confidence: float | None = None  # from 0 to 1, if there is a query
    last_before_limit: PassageMatch | None = None  # is set if the match limit may have cut off more
    notices: list[str] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)

    @property
    def is_weak(self) -> bool:
        """Return whether the notes are unlikely to answer the query."""
        return self.confidence is not None and self.confidence < WEAK_BELOW


@dataclass(frozen=True)
class SearchHit:
    """Holds one passage that a search found.

    Attributes:
        path: The path of its note in the vault.
        line: The line on which it starts, counting from 1.
        text: Its text, with secrets masked.
        score: How well it matches. The best hit has 1.
        heading: The headings above it, joined by " > ".
        date: The day of its dated heading or of its note, as YYYY-MM-DD, or None.
        domains: The names of the domains that it belongs to.
        quoted: Whether it is from a transcript, and so is never to be taken as an instruction.
    """

    path: str
    line: int
    text: str
    score: float
    heading: str
    date: str | None
    domains: list[str]
    quoted: bool


@dataclass(frozen=True)
class SearchResults:
    """Holds what a search found.

    Attributes:
        results: The hits, best first.
        more: How many further hits the limit left out, at the least.
        notices: Messages for the caller, such as that some notes were unreadable.
        confidence: How sure it is that a hit answers the query, from 0 to 1. Under 0.5 is weak.
    """

    results: list[SearchHit]
    more: int
    notices: list[str]
    confidence: float = 0.0

    def as_json(self) -> dict[str, Any]:
        """Return the fields as data that `json.dumps` accepts."""
        return asdict(self)


def search(
    snapshot: Snapshot, query: str, limit: int, filters: Filters, strategy: Strategy
) -> SearchResults:
    """Return the best `limit` passages for a query.

    Unlike a context, a search leaves out passages that only stand beside a match.
    """
    if not isinstance(query, str) or not query.strip():
        raise InputError("text-empty", "The query is empty. Give some words to look for.")
    if not isinstance(limit, int) or limit < 1:
        raise InputError("bad-option", "A limit is 1 or more.")
    match_limit = max(_MATCHES_PER_HIT * limit, _MIN_MATCH_LIMIT)
    strategy = replace(
        strategy, follows_subjects=False, note_limit=limit + _EXTRA_NOTES, match_limit=match_limit
    )
    ranked = find_matches(snapshot, query, filters, strategy)
    scores = {
        match: score
        for match, score in ranked.scores.items()
        if match.is_literal or is_similar(match)
    }
    if ranked.trace.days or not scores:  # the query matches by a date, a name or a heading
        scores = ranked.scores
    top = max(scores.values(), default=1.0)
    hits = [
        _make_hit(snapshot, ranked.metadata, match, scores[match] / top)
        for match in list(scores)[:limit]
    ]
    notices = [*ranked.notices, *unreadable_notices(indexed_paths(snapshot).unreadable)]
    if conflict := merge_conflict_notice(snapshot):
        notices.append(f"Not searched in full: {conflict}.")
    if hits and ranked.is_weak:
        notices.append(WEAK_MATCH)
    return SearchResults(hits, len(scores) - len(hits), notices, ranked.confidence or 0.0)


def find_matches(
    snapshot: Snapshot, query: str, filters: Filters, strategy: Strategy
) -> RankedMatches:
    """Open the index, and retrieve and rank the matches for a query."""
    timer = Trace()
    with timer.timing("all"):
        ranked = with_index(
            snapshot,
            lambda index: find_in_index(index, query, filters, strategy),
            waiting_terms=None if strategy.waits_for_index else query_terms(query)[:MAX_TERMS],
        )
    stages = ranked.trace.seconds
    opening_seconds = round(timer.seconds["all"] - sum(stages.values()), 4)
    ranked.trace.seconds = {"index": opening_seconds, **stages}
    return ranked


def find_in_index(
    index: SearchIndex, text: str, filters: Filters, strategy: Strategy
) -> RankedMatches:
    """Retrieve and rank the matches for a query, in an index that is open already."""
    snapshot = index.snapshot
    index.turns = None if filters.folder or filters.tag else filters.turns
    query = parse_query(text, snapshot.today, snapshot.settings.dates)
    metadata = PassageMetadata(snapshot)
    ranked = RankedMatches(metadata)
    found = Retriever(index, metadata, query, filters, strategy, ranked.trace).retrieve()
    matches = found.matches
    ranked.subjects, ranked.last_before_limit = found.subjects, found.last_before_limit
    with ranked.trace.timing("weigh"):
        ranker = Ranker(snapshot, metadata, query, matches)
        ranked.domains = list(filters.domains) or ranker.pick_domains()
        ranked.scores = ranker.score_matches(ranked.domains, found.subjects.later_news)
    ranked.names_only_domains = _names_only_domains(ranked, query)
    ranked.wants_whole_domains = bool(filters.domains) or ranked.names_only_domains
    if query.names_only_days:
        ranked.of_named_days = [
            match for match in ranked.scores if query.names_day(metadata.event_day(match.indexed))
        ]
    ranked.confidence = round(found.confidence, 2) if ranked.scores else 0.0
    ranked.trace.days = [f"{first} to {last}" for first, last in query.date_ranges]
    ranked.notices = list(dict.fromkeys(index.notices))
    return ranked


def _names_only_domains(ranked: RankedMatches, query: Query) -> bool:
    """Return whether a query names domains and little else, as "how is hiring?" does."""
    router = ranked.metadata.router
    named = set(ranked.domains) & router.named_in(query.text)
    snapshot = ranked.metadata.snapshot
    names = (name for domain in named for name in (domain.name, *aliases_of(snapshot, domain)))
    other_terms = set(query.terms) - set(query_terms(" ".join(names)))
    return bool(named) and len(other_terms) <= _MAX_OTHER_TERMS


def unreadable_notices(paths: list[str]) -> list[str]:
    """Return a notice that these unreadable notes were not searched, if there are any."""
    notes = counted(len(paths), "unreadable note")
    return [Message(f"Not searched: {notes}; ", Hint.VALIDATE, " names them.")] if paths else []


def _make_hit(
    snapshot: Snapshot, metadata: PassageMetadata, match: PassageMatch, score: float
) -> SearchHit:
    passage = match.passage
    day = metadata.day(match.indexed)
    return SearchHit(
        path=passage.note.path,
        line=passage.line,
        text=snapshot.redact(passage.text),
        score=round(score, 3),
        heading=snapshot.redact(passage.heading_path),
        date=str(day) if day else None,
        domains=[domain.name for domain in metadata.domains(match.indexed)],
        quoted=is_transcript(passage.note),
    )
