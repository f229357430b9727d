"""Finding passages: the first half of a context, and all of `vault search`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from contextos_vault.errors import InputError
from contextos_vault.markdown.text import counted
from contextos_vault.search.context.filters import Filters, PassageMetadata
from contextos_vault.search.context.passage_set import Match
from contextos_vault.search.context.query import read_question
from contextos_vault.search.context.rank import Ranker
from contextos_vault.search.context.results import Trace
from contextos_vault.search.context.retrieve import Retrieval, Strategy
from contextos_vault.search.index.search_index import SearchIndex, holdings, with_index
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.meetings import is_transcript
from contextos_vault.vault.snapshot import Snapshot

_BY_MEANING_ALONE = 0.25  # the least cosine of a result that has no word of the query
_SPARE_NOTES = 16  # read beyond the limit, since a close reading changes their order
_WEIGHED_A_HIT, _FEWEST_WEIGHED = 8, 60  # matches


@dataclass
class Found:
    places: PassageMetadata
    worths: dict[Match, float] = field(default_factory=dict)  # best first
    domains: list[Domain] = field(default_factory=list)
    names_a_domain: bool = False
    is_answered: bool = False  # the best passage has every word of the query
    weakest: Match | None = None  # of those weighed, if others were not
    notices: list[str] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)


@dataclass(frozen=True)
class SearchHit:
    path: str
    line: int  # from 1
    text: str
    score: float  # the best is 1
    heading: str
    date: str | None
    domains: list[str]
    quoted: bool  # it is from a transcript


@dataclass(frozen=True)
class SearchResults:
    results: list[SearchHit]
    more: int  # that the limit left out, at the least
    notices: list[str]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def find_in(library: SearchIndex, query: str, filters: Filters, strategy: Strategy) -> Found:
    snapshot = library.snapshot
    question = read_question(query, snapshot.today, snapshot.settings.dates)
    found = Found(PassageMetadata(snapshot))
    matches = Retrieval(library, found.places, question, filters, strategy, found.trace).matches()
    if not question.spans and not any(m.keyword or _is_near(m) for m in matches.best):
        matches.best = []
    if len(matches.best) == strategy.weighed and matches.best[-1].is_literal:
        found.weakest = matches.best[-1]
    with found.trace.timing("weigh"):
        weighing = Ranker(snapshot, found.places, question, matches)
        found.domains = list(filters.domains) or weighing.domains()
        found.worths = weighing.worths(found.domains)
    found.names_a_domain = bool(
        filters.domains or set(found.domains) & found.places.router.named_in(query)
    )
    best = next(iter(found.worths), None)
    found.is_answered = bool(best and question.terms and {*question.terms} <= {*best.one.words})
    found.trace.days = [f"{first} to {last}" for first, last in question.spans]
    found.notices = list(dict.fromkeys(library.notices))
    if best and question.terms and not library.backend.frequencies(question.terms).holding:
        found.notices.append("No note has the query's words. These are only the nearest.")
    return found


def find(snapshot: Snapshot, query: str, filters: Filters, strategy: Strategy) -> Found:
    whole = Trace()
    with whole.timing("all"):
        found = with_index(snapshot, lambda library: find_in(library, query, filters, strategy))
    stages = found.trace.seconds
    found.trace.seconds = {"index": round(whole.seconds["all"] - sum(stages.values()), 4), **stages}
    return found


def search(
    snapshot: Snapshot, query: str, limit: int, filters: Filters, strategy: Strategy
) -> SearchResults:
    """A passage that only stands beside a match is no result."""
    if not isinstance(query, str) or not query.strip():
        raise InputError("text-empty", "The query is empty. Give some words to look for.")
    if not isinstance(limit, int) or limit < 1:
        raise InputError("bad-option", "A limit is 1 or more.")
    notes, weighed = limit + _SPARE_NOTES, max(_WEIGHED_A_HIT * limit, _FEWEST_WEIGHED)
    strategy = replace(strategy, notes=notes, weighed=weighed)
    found = find(snapshot, query, filters, strategy)
    own = {m: w for m, w in found.worths.items() if m.is_literal or _is_near(m)}
    # With none, the query matched by a name, a heading or a date.
    worths = found.worths if found.trace.days or not own else own
    top = max(worths.values(), default=1.0)
    hits = [_hit(snapshot, found.places, m, worths[m] / top) for m in list(worths)[:limit]]
    notices = [*found.notices, *not_searched(holdings(snapshot).unreadable)]
    return SearchResults(hits, len(worths) - len(hits), notices)


def _is_near(match: Match) -> bool:
    return (match.vector or 0) >= _BY_MEANING_ALONE


def not_searched(paths: list[str]) -> list[str]:
    notes = counted(len(paths), "unreadable note")
    return [f"Not searched: {notes}; `vault validate` names them."] if paths else []


def _hit(snapshot: Snapshot, places: PassageMetadata, match: Match, score: float) -> SearchHit:
    passage = match.one.passage
    day = places.day(match.one)
    return SearchHit(
        path=passage.note.path,
        line=passage.line,
        text=snapshot.redact(passage.text),
        score=round(score, 3),
        heading=snapshot.redact(passage.heading_path),
        date=str(day) if day else None,
        domains=[domain.name for domain in places.domains(match.one)],
        quoted=is_transcript(passage.note),
    )
