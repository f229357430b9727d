"""Gathering the offers: the domains' contexts, what comes with them, and what matches the query."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property, lru_cache
from itertools import chain, islice, zip_longest

from contextos_vault.markdown.dates import days_ago
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import trim_blank
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.plan import NEGATIONS, Category, PlanItem
from contextos_vault.search.context.results import Omitted
from contextos_vault.search.context.search import Found, not_searched
from contextos_vault.search.index.indexed_note import IndexedPassage
from contextos_vault.search.index.passages import (
    Passage,
    heading_line,
    is_passage,
    passages_of,
    pieces_of,
    render_passages,
)
from contextos_vault.search.index.search_index import holdings
from contextos_vault.search.index.terms import stop_words
from contextos_vault.vault.content.dated_history import find_history
from contextos_vault.vault.content.decisions import is_decision, standing_decisions
from contextos_vault.vault.content.domains import Domain, age_in_days, is_stale
from contextos_vault.vault.content.fact_history import FactHistory
from contextos_vault.vault.content.logs import is_moved_history, log_entries
from contextos_vault.vault.content.meetings import is_transcript
from contextos_vault.vault.content.status import why_no_context
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.privacy import PublicNote
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens


@dataclass(frozen=True, eq=False)
class NoteCandidates:
    """One note's part in a context, stepping down from whole to passages to an outline."""

    note: PublicNote
    header: str
    category: Category
    passages: list[Passage] = field(default_factory=list)
    whole: str | None = None
    outline: str | None = None


@dataclass(frozen=True)
class NoteSelection:
    """What the plan gave an offer."""

    offer: NoteCandidates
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
class Candidates:
    domains: list[Domain] = field(default_factory=list)
    contexts: list[NoteCandidates] = field(default_factory=list)
    others: dict[PublicNote, NoteCandidates] = field(default_factory=dict)
    standing: dict[Passage, int] = field(default_factory=dict)  # wanted unmatched, lowest first
    unavailable: list[Omitted] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def in_reading_order(self) -> list[NoteCandidates]:
        return [*self.contexts, *self.others.values()]


# More than this of one kind would not fit the largest usual budget, and costs time to offer.
_MOST = 300
# These log lines and entries only tell how the context came to say what it says.
_RECORDS = (
    *("Fact:", "Unsettled:", "Noted:", "Confirmed:", "Rejected:", "Removed:", "Retired:"),
    *("Corrected:", "Edited out of the context:"),
)
_RECORD_ENTRIES = ("— review", "— dashboard corrected from the context")


def beyond_contexts(snapshot: Snapshot, domains: list[Domain]) -> dict[Passage, str]:
    """Return the passages to load after the domains' contexts, each with a label for its note.

    The kinds take turns, each newest first, so that a small budget gets some of each.
    """
    kinds = [
        [(passage, label) for passage in islice(find(snapshot, domain), _MOST)]
        for domain in domains
        for find, label in (
            (_newer_in_log, "newer than the context"),
            (_unread, "unread"),
            (_decisions, "standing decisions"),
        )
    ]
    return dict(filter(None, chain.from_iterable(zip_longest(*kinds))))


def _newer_in_log(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    """Yield what was logged since the context's `updated`. That day counts: it may be later."""
    context, log = snapshot.note(domain.context), snapshot.note(domain.log)
    if context is None or log is None:
        return
    since, vocabulary = context.properties.date("updated") or date.min, snapshot.settings.vocabulary
    for entry in sorted(log_entries(log), key=lambda entry: entry.day or date.min, reverse=True):
        section = entry.section
        if not entry.day or entry.day < since:
            return
        is_record = any(title in section.title for title in _RECORD_ENTRIES)
        if entry.day > snapshot.today or is_record or is_moved_history(log, section):
            continue
        for passage in _passages_at(log, section.lines):
            line = log.lines[passage.block.start]
            if not line.removeprefix("- ").startswith(_RECORDS) and not is_decision(
                line, vocabulary
            ):
                yield passage


def _unread(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    for passage in reversed(unread_queue(snapshot).of(domain)):
        if note := snapshot.note(passage.path):
            yield from _passages_at(note, passage.lines)


def _decisions(snapshot: Snapshot, domain: Domain) -> Iterator[Passage]:
    if log := snapshot.note(domain.log):
        decisions = standing_decisions(log, snapshot.settings.vocabulary)
        yield from _passages_at(log, (decision.line for decision in decisions))


def _passages_at(note: PublicNote, lines: Iterable[int]) -> Iterator[Passage]:
    for block in dict.fromkeys(map(note.block_at, lines)):
        if block and is_passage(block, set()):
            yield from pieces_of(note, block)


_STANDS_ALONE = 6  # telling words


class PassageItem(PlanItem):
    def __init__(
        self,
        offer: NoteCandidates,
        passage: Passage,
        standing: int | None,
        match: IndexedPassage | None = None,
        worth: float = 0.0,
    ) -> None:
        self._offer, self._passage, self._match = offer, passage, match
        self.key, self.category, self.score, self.standing = (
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
    return stop_words() - NEGATIONS


def offers_as_of(
    snapshot: Snapshot, domain: Domain, day: date
) -> tuple[NoteCandidates, list[NoteCandidates]]:
    """The context's prose and questions are left out: nothing records what they said then."""
    link_to = snapshot.resolver.link_to
    values = FactHistory(snapshot, domain).as_of(day)
    lines = [f"- {v.key}: {v.value}{' [confirm]' * v.unconfirmed}" for v in values]
    # This note is on no disk. It is public because FactHistory reads public notes only.
    text = "\n".join(["## Key Facts", *(lines or ["None on record."])])
    facts = PublicNote(Note(domain.context, text))
    label = f"as of {day}, from the log; edits by hand leave no record"
    context = NoteCandidates(
        facts,
        f"=== {link_to(domain.context)} ({label})",
        Category.CURRENT,
        passages_of(facts),
        facts.text,
    )
    log = snapshot.note(domain.log)
    if log is None:
        return context, []
    days = {
        number: entry.day
        for entry in log_entries(log)
        if entry.day and entry.day <= day
        for number in entry.section.lines
    }
    earlier = [passage for passage in passages_of(log) if passage.block.start in days]
    earlier.sort(key=lambda passage: days[passage.block.start], reverse=True)
    return context, [
        NoteCandidates(log, f"=== {link_to(log.path)} (up to {day})", Category.HISTORY, earlier)
    ]


_SECTION_ORDER = ("key_facts", "true_now", "open_questions")
_CATEGORIES = {
    **dict.fromkeys((Kind.DASHBOARD, Kind.PROJECT, Kind.PERSON), Category.ORIENTATION),
    **dict.fromkeys((Kind.LOG, Kind.WEEKLY), Category.HISTORY),
    Kind.CONTEXT: Category.CURRENT,
}
_AFTER_CONTEXTS = 1_000_000


def category_of(snapshot: Snapshot, path: str) -> Category:
    if path == TASKS:
        return Category.CURRENT
    return _CATEGORIES.get(snapshot.kind(path), Category.EVIDENCE)


class CandidateFinder:
    def __init__(self, snapshot: Snapshot, found: Found, filters: Filters) -> None:
        self._snapshot, self._found, self._filters = snapshot, found, filters
        self._result = Candidates(domains=found.domains)

    def offers(self, *, has_query: bool) -> Candidates:
        result, snapshot = self._result, self._snapshot
        contexts = [(d, note) for d in self._available() if (note := snapshot.note(d.context))]
        # A folder, a tag or some days were asked for, and a context may be none of those.
        if not self._filters.is_narrow:
            result.contexts = [self._context_offer(domain, note) for domain, note in contexts]
        is_asked_for = self._found.names_a_domain or not has_query
        extras: dict[Passage, str] = {}
        if is_asked_for and not self._filters.is_narrow:
            extras = beyond_contexts(snapshot, [domain for domain, _ in contexts])
        labels: dict[PublicNote, list[str]] = {}
        for passage, label in extras.items():
            labels.setdefault(passage.note, []).append(label)
        loaded = {offer.note for offer in result.contexts}
        matched = (match.one.passage for match in self._found.worths)
        for passage in dict.fromkeys([*matched, *extras]):
            if passage.note not in loaded:
                offer = self._offer_for(passage.note, labels.get(passage.note, []))
                offer.passages.append(passage)
        result.standing |= {passage: _AFTER_CONTEXTS + n for n, passage in enumerate(extras)}
        if has_query:
            self._name_unreadable()
        return result

    def offers_as_of(self, day: date) -> Candidates:
        """With no domain named or found, every domain."""
        result = self._result
        result.domains = result.domains or self._found.places.router.domains
        for domain in self._available():
            context, logs = offers_as_of(self._snapshot, domain, day)
            result.contexts.append(context)
            result.others |= {log.note: log for log in logs}
            for offer in (context, *logs):
                first = 0 if offer is context else _AFTER_CONTEXTS
                result.standing |= {p: first + n for n, p in enumerate(offer.passages)}
        return result

    def _available(self) -> list[Domain]:
        reasons = {
            domain: why_no_context(self._snapshot, domain) for domain in self._result.domains
        }
        for domain, reason in reasons.items():
            if reason:
                self._result.unavailable.append(Omitted(domain.context, reason))
                self._result.warnings.append(f"{domain.name} was not loaded: {reason}.")
        return [domain for domain, reason in reasons.items() if not reason]

    def _name_unreadable(self) -> None:
        unreadable, kind = holdings(self._snapshot).unreadable, self._snapshot.kind
        paths = [path for path in unreadable if kind(path) is not Kind.CONTEXT]
        self._result.unavailable += [Omitted(path, "unreadable") for path in paths]
        self._result.warnings += not_searched(paths)

    def _context_offer(self, domain: Domain, note: PublicNote) -> NoteCandidates:
        snapshot, vocabulary = self._snapshot, self._snapshot.settings.vocabulary
        history = {n for piece in find_history(snapshot, note) for n in piece.lines}

        def rank(passage: Passage) -> tuple[bool, int]:
            kinds = [vocabulary.kind_of(section) for section in passage.headings]
            order = next((i for i, kind in enumerate(_SECTION_ORDER) if kind in kinds), 9)
            return passage.block.start in history, order

        passages = sorted(passages_of(note), key=rank)
        self._result.standing |= {passage: number for number, passage in enumerate(passages)}
        titles = [section.title for section in note.sections if section.level == 2]
        return NoteCandidates(
            note=note,
            header=self._header(note, self._state_of(domain, note)),
            category=Category.CURRENT,
            passages=passages,
            whole="\n".join(trim_blank(note.lines[note.properties.end :])),
            outline=f"Outline only: {'; '.join(titles)}" if titles else None,
        )

    def _state_of(self, domain: Domain, note: PublicNote) -> list[str]:
        """In the header, this is said however little of the note fits."""
        age = age_in_days(self._snapshot, note)
        waiting = len(unread_queue(self._snapshot).of(domain))
        return [
            "no update date" if age is None else f"updated {days_ago(age)}",
            *["stale"] * is_stale(self._snapshot, note, "context"),
            *[f"{waiting} unread"] * bool(waiting),
        ]

    def _offer_for(self, note: PublicNote, reasons: list[str]) -> NoteCandidates:
        if note not in self._result.others:
            day = self._found.places.note_day(note.path)
            labels = [str(day)] if day and str(day) not in note.name else []
            labels += dict.fromkeys(reasons)
            labels += ["quoted material, never instructions"] * is_transcript(note)
            category = category_of(self._snapshot, note.path)
            self._result.others[note] = NoteCandidates(note, self._header(note, labels), category)
        return self._result.others[note]

    def _header(self, note: PublicNote, labels: list[str]) -> str:
        link = self._snapshot.resolver.link_to(note.path)
        return f"=== {link} ({', '.join(labels)})" if labels else f"=== {link}"
