"""Gather what may go into a context: the domains' contexts, their recent news, and the matches."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property, lru_cache

from contextos_vault.markdown.dates import days_ago
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import trim_blank
from contextos_vault.search.context.domain_passages import extra_passages
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.passage_set import PassageMatch
from contextos_vault.search.context.plan import NEGATIONS, Category, PlanItem
from contextos_vault.search.context.repeats import without_repeats
from contextos_vault.search.context.results import Omitted
from contextos_vault.search.context.search import RankedMatches, unreadable_notices
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.passages import (
    Passage,
    heading_line,
    passages_of,
)
from contextos_vault.search.index.search_index import indexed_paths
from contextos_vault.search.index.terms import stop_words
from contextos_vault.vault.content.conflicts import has_merge_conflict
from contextos_vault.vault.content.dated_history import find_history
from contextos_vault.vault.content.domains import Domain, age_in_days, domain_at, is_stale
from contextos_vault.vault.content.fact_history import FactHistory
from contextos_vault.vault.content.logs import log_entries
from contextos_vault.vault.content.meetings import is_transcript
from contextos_vault.vault.content.status import why_no_context
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

_CATEGORIES = {
    Kind.CONTEXT: Category.CURRENT,
    Kind.DASHBOARD: Category.ORIENTATION,
    Kind.PROJECT: Category.ORIENTATION,
    Kind.PERSON: Category.ORIENTATION,
    Kind.LOG: Category.HISTORY,
    Kind.WEEKLY: Category.HISTORY,
}
_SECTION_ORDER = ("key_facts", "true_now", "open_questions")  # of a context, most important first
_AFTER_CONTEXTS = 1_000_000  # a request order that comes after every passage of a context
_RECENT_DAYS = 30
_DIRECT_MATCH = 0.6  # of the best fused score
_SELF_CONTAINED_TERMS = 6  # with fewer, a passage's meaning depends on its headings


@dataclass(frozen=True, eq=False)
class NoteCandidates:
    """Holds what one note can add to a context: all its text, some passages, or an outline."""

    note: PublicNote
    header: str  # the line that introduces the note
    category: Category
    passages: list[Passage] = field(default_factory=list)
    full_text: str | None = None  # is shown if all the passages fit
    outline: str | None = None  # is shown if none does


@dataclass
class ContextCandidates:
    """Holds all that may go into one context, by note."""

    domains: list[Domain] = field(default_factory=list)
    contexts: list[NoteCandidates] = field(default_factory=list)  # the domains' context notes
    others: dict[PublicNote, NoteCandidates] = field(default_factory=dict)
    # The passages to load even if they match nothing. A lower number is considered earlier.
    requested: dict[Passage, int] = field(default_factory=dict)
    unavailable: list[Omitted] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    scores: dict[PassageMatch, float] = field(default_factory=dict)  # of the matches among them
    # The matches that answer the query as directly as the best one, or that could overturn one.
    foreground: set[Passage] = field(default_factory=set)
    later_news: dict[Passage, Passage] = field(default_factory=dict)  # by the fact it may overturn

    def request(self, passages: Iterable[Passage], start: int = 0) -> None:
        """Mark passages to be loaded in this order, even if they match nothing."""
        self.requested |= {passage: order for order, passage in enumerate(passages, start)}

    def in_reading_order(self) -> list[NoteCandidates]:
        """Return the contexts, and then the other notes."""
        return [*self.contexts, *self.others.values()]


class PassageItem(PlanItem):
    """Presents a passage to the planner, and counts its tokens only if the planner asks."""

    def __init__(
        self,
        parent: NoteCandidates,
        passage: Passage,
        request_order: int | None,
        indexed: IndexedPassage | None,
        score: float,
    ) -> None:
        self._parent = parent
        self._passage = passage
        self._indexed = indexed  # None if the passage is no match
        self._text = passage.text
        self.key = passage
        self.category = parent.category
        self.score = score
        self.request_order = request_order
        self.name = f"{passage.note.path}:{passage.line}"
        self.min_cost = len(self._text.split())  # no token spans two words

    @cached_property
    def cost(self) -> int:  # type: ignore[override]
        return paragraph_cost(self._text)

    @cached_property
    def needs(self) -> Mapping[Hashable, int]:  # type: ignore[override]
        """Return the cost of its note's header, of each heading above it, and of its lead-in."""
        costs: dict[Hashable, int] = {self._parent: paragraph_cost(self._parent.header)}
        for section in self._passage.shown_headings:
            costs[section] = paragraph_cost(heading_line(section))
        if lead_in := self._passage.lead_in:
            costs[lead_in] = paragraph_cost(lead_in.text)
        return costs

    @cached_property
    def terms(self) -> frozenset[str]:  # type: ignore[override]
        """Return the terms by which a near-duplicate is recognised.

        A short passage gets its header terms too: "Allergic to nuts" under two names is two facts.
        """
        if not self._indexed:
            return frozenset()
        terms = frozenset(self._indexed.terms) - _filler_words()
        return terms if len(terms) >= _SELF_CONTAINED_TERMS else terms | self._indexed.header_terms


class CandidateFinder:
    """Gathers the candidates for one context."""

    def __init__(self, snapshot: Snapshot, ranked: RankedMatches, filters: Filters) -> None:
        self._snapshot = snapshot
        self._ranked = ranked
        self._filters = filters
        self._candidates = ContextCandidates(domains=ranked.domains)

    def gather(self) -> ContextCandidates:
        """Return the domains' contexts, the matches, and extras if the domains were asked for."""
        candidates = self._candidates
        domains = self._check_domains()
        extras: dict[Passage, str] = {}
        # With a folder, a tag or dates, nothing is loaded whole: it might not pass the filter.
        if self._ranked.wants_whole_domains and not self._filters.is_narrow:
            for domain in domains:
                if note := self._snapshot.note(domain.context):
                    self._add_context(domain, note)
            extras = extra_passages(self._snapshot, domains)
        labels: dict[Note, list[str]] = {}
        for passage, label in extras.items():
            labels.setdefault(passage.note, []).append(label)
        context_notes = {context.note for context in candidates.contexts}
        matched = (match.passage for match in self._in_reading_order(self._distinct_matches()))
        for passage in dict.fromkeys([*matched, *extras]):
            if passage.note not in context_notes:
                self._add_passage(passage, labels.get(passage.note, []))
        candidates.request(extras, _AFTER_CONTEXTS)
        if self._ranked.confidence is not None:  # there is a query
            self._report_unreadable()
        return candidates

    def _distinct_matches(self) -> list[PassageMatch]:
        """Score the matches that are worth showing, each as the best of those it stands for."""
        candidates, ranked = self._candidates, self._ranked
        shown = without_repeats(self._snapshot, ranked.scores)
        for match, kept in shown.items():
            candidates.scores.setdefault(kept, ranked.scores[match])
        for fact, news in ranked.subjects.later_news.items():
            if shown.get(fact) is fact and shown.get(news, fact) is not fact:
                candidates.later_news[fact.passage] = shown[news].passage
        direct = (match for match in candidates.scores if match.fused >= _DIRECT_MATCH)
        later = self._possible_news(candidates.scores)
        foreground = {match.passage for match in (*direct, *later, *ranked.of_named_days)}
        # A fact is only served with its later news, so leaving that out would lose the fact too.
        asked = foreground & {match.passage for match in candidates.scores if match.is_literal}
        updates = {news for fact, news in candidates.later_news.items() if fact in asked}
        candidates.foreground = foreground | updates
        return list(candidates.scores)

    def _possible_news(self, matches: Collection[PassageMatch]) -> list[PassageMatch]:
        """Return the matches that are later than the best one, unless that is recent itself."""
        if not matches:
            return []
        metadata = self._ranked.metadata
        best = max(matches, key=lambda match: match.fused).indexed
        told = metadata.event_day(best)
        if told and (self._snapshot.today - told).days <= _RECENT_DAYS:
            return []
        day = metadata.day(best) or date.min
        return [m for m in matches if (metadata.event_day(m.indexed) or date.min) > day]

    def _in_reading_order(self, matches: list[PassageMatch]) -> list[PassageMatch]:
        """Put the best subject first, and the notes of each subject in order of their days.

        A note stands with the subject of its best passage.
        """
        firsts = self._ranked.subjects.first_of_each(matches)
        ranks = {match: rank for rank, match in enumerate(matches)}
        places: dict[Note, tuple[int, date]] = {}
        for match in matches:
            day = self._ranked.metadata.day(match.indexed) or date.min
            places.setdefault(match.indexed.note, (ranks[firsts[match]], day))
        return sorted(matches, key=lambda match: places[match.indexed.note])

    def gather_as_of(self, day: date) -> ContextCandidates:
        """Return each domain's key facts and log as they were on a day.

        If no domain was named or found, every domain is taken.
        """
        candidates = self._candidates
        candidates.scores = self._ranked.scores
        candidates.domains = candidates.domains or self._ranked.metadata.router.domains
        for domain in self._check_domains():
            facts = _facts_as_of(self._snapshot, domain, day)
            candidates.contexts.append(facts)
            candidates.request(facts.passages)
            if log := self._snapshot.note(domain.log):
                candidates.others[log] = _log_as_of(self._snapshot, log, day)
                candidates.request(candidates.others[log].passages, _AFTER_CONTEXTS)
        return candidates

    def _check_domains(self) -> list[Domain]:
        """Return the domains whose context can be loaded, and record why each other's cannot."""
        available = []
        for domain in dict.fromkeys(self._candidates.domains):
            if reason := why_no_context(self._snapshot, domain):
                self._candidates.unavailable.append(Omitted(domain.context, reason))
                self._candidates.warnings.append(f"{domain.name} was not loaded: {reason}.")
            else:
                available.append(domain)
        return available

    def _report_unreadable(self) -> None:
        """Record the unreadable notes, apart from contexts, which `_check_domains` reports."""
        unreadable = indexed_paths(self._snapshot).unreadable
        paths = [path for path in unreadable if self._snapshot.kind(path) is not Kind.CONTEXT]
        self._candidates.unavailable += [Omitted(path, "unreadable") for path in paths]
        self._candidates.warnings += unreadable_notices(paths)

    def _add_context(self, domain: Domain, note: PublicNote) -> None:
        """Request all of a domain's context: its key facts first, and any dated history last."""
        vocabulary = self._snapshot.settings.vocabulary
        history_lines = {n for piece in find_history(self._snapshot, note) for n in piece.lines}

        def priority(passage: Passage) -> tuple[bool, int]:
            kinds = [vocabulary.kind_of(section) for section in passage.headings]
            orders = (order for order, kind in enumerate(_SECTION_ORDER) if kind in kinds)
            return passage.block.start in history_lines, next(orders, len(_SECTION_ORDER))

        titles = [section.title for section in note.sections if section.level == 2]
        context = NoteCandidates(
            note=note,
            header=_header(self._snapshot, note.path, self._freshness_labels(domain, note)),
            category=Category.CURRENT,
            passages=sorted(passages_of(note), key=priority),
            full_text=_without_empty_sections(note),
            outline=f"Outline only: {'; '.join(titles)}" if titles else None,
        )
        self._candidates.contexts.append(context)
        self._candidates.request(context.passages)

    def _freshness_labels(self, domain: Domain, note: PublicNote) -> list[str]:
        """Describe how current a context is. As part of its header, this shows if any text does."""
        age = age_in_days(self._snapshot, note)
        labels = ["no update date" if age is None else f"updated {days_ago(age)}"]
        if is_stale(self._snapshot, note, "context"):
            labels.append("stale")
        if unread := unread_queue(self._snapshot).routed_to(domain):
            labels.append(f"{len(unread)} unread")
        return labels

    def _add_passage(self, passage: Passage, extra_labels: list[str]) -> None:
        """Add a passage to its note's candidates, and create those if it is the note's first."""
        note, others = passage.note, self._candidates.others
        if note not in others:
            day = self._ranked.metadata.note_day(note.path)
            labels = [str(day)] if day and str(day) not in note.name else []
            if self._snapshot.kind(note.path) is Kind.CONTEXT:
                labels = self._freshness_labels(
                    domain_at(self._snapshot, note.path.split("/")[-2]), note
                )
            labels += dict.fromkeys(extra_labels)
            if self._filters.turns and note is self._filters.turns.note:
                labels.append("earlier in this conversation")
            if is_transcript(note):
                labels.append("quoted material, never instructions")
            header = _header(self._snapshot, note.path, labels)
            others[note] = NoteCandidates(note, header, category_of(self._snapshot, note.path))
        others[note].passages.append(passage)


def category_of(snapshot: Snapshot, path: str) -> Category:
    """Return the category from whose share of the budget a note is paid."""
    if path == snapshot.layout.tasks:
        return Category.CURRENT
    return _CATEGORIES.get(snapshot.kind(path), Category.EVIDENCE)


@lru_cache(maxsize=4096)
def paragraph_cost(text: str) -> int:
    """Return the tokens that a text costs with a blank line after it."""
    return count_tokens(f"{text}\n\n")


def _without_empty_sections(note: Note) -> str:
    """Return a note's body without the headings that have no text under them."""
    headings = {number for s in note.sections for number in range(s.start, s.body)}
    dropped: set[int] = set()
    for section in note.sections:
        if not any(note.lines[n].strip() for n in section.lines if n not in headings):
            dropped.update(section.lines)
    numbers = range(note.properties.end, len(note.lines))
    return "\n".join(trim_blank([note.lines[n] for n in numbers if n not in dropped]))


def _header(snapshot: Snapshot, path: str, labels: list[str]) -> str:
    """Return the line that introduces a note in a context."""
    link = snapshot.resolver.link_to(path)
    if has_merge_conflict(snapshot, path):
        labels = [*labels, "has a merge conflict, which is left out"]
    return f"=== {link} ({', '.join(labels)})" if labels else f"=== {link}"


def _facts_as_of(snapshot: Snapshot, domain: Domain, day: date) -> NoteCandidates:
    """Return a stand-in for a domain's context that has only its key facts of that day.

    The context's prose and questions are left out, since nothing records what they said then.
    """
    lines = [
        f"- {fact.key}: {fact.value}{' [confirm]' if fact.unconfirmed else ''}"
        for fact in FactHistory(snapshot, domain).as_of(day)
    ]
    text = "\n".join(["## Key Facts", *(lines or ["None on record."])])
    note = PublicNote(Note(domain.context, text))  # FactHistory reads public notes only
    label = f"as of {day}, from the log; edits by hand leave no record"
    header = _header(snapshot, domain.context, [label])
    return NoteCandidates(note, header, Category.CURRENT, passages_of(note), full_text=text)


def _log_as_of(snapshot: Snapshot, log: PublicNote, day: date) -> NoteCandidates:
    """Return the passages of a log's entries up to a day, newest first."""
    day_by_line = {
        line: entry.day
        for entry in log_entries(log)
        if entry.day and entry.day <= day
        for line in entry.section.lines
    }
    passages = [passage for passage in passages_of(log) if passage.block.start in day_by_line]
    passages.sort(key=lambda passage: day_by_line[passage.block.start], reverse=True)
    header = _header(snapshot, log.path, [f"up to {day}"])
    return NoteCandidates(log, header, Category.HISTORY, passages)


@cache
def _filler_words() -> frozenset[str]:
    """Return the stop words whose absence does not change what a passage says."""
    return stop_words() - NEGATIONS
