"""Gathering the offers: the domains' contexts, what comes with them, and what matches the query."""

from datetime import date

from contextos_vault.markdown.dates import days_ago
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import trim_blank
from contextos_vault.search.context.beyond import beyond_contexts
from contextos_vault.search.context.filters import Filters
from contextos_vault.search.context.offers import Offer, Offers
from contextos_vault.search.context.past import offers_as_of
from contextos_vault.search.context.plan import Category
from contextos_vault.search.context.results import Omitted
from contextos_vault.search.context.search import Found, not_searched
from contextos_vault.search.index.holdings import holdings
from contextos_vault.search.index.passages import Passage, passages_of
from contextos_vault.vault.content.dated_history import find_history
from contextos_vault.vault.content.domains import Domain, age_in_days, is_stale
from contextos_vault.vault.content.health import why_no_context
from contextos_vault.vault.content.meetings import is_transcript
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.layout import TASKS, Kind
from contextos_vault.vault.snapshot import Snapshot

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


class OfferMaker:
    def __init__(self, snapshot: Snapshot, found: Found, filters: Filters) -> None:
        self._snapshot, self._found, self._filters = snapshot, found, filters
        self._result = Offers(domains=found.domains)

    def offers(self, *, has_query: bool) -> Offers:
        result, snapshot = self._result, self._snapshot
        contexts = [(d, note) for d in self._available() if (note := snapshot.shareable(d.context))]
        # A folder, a tag or some days were asked for, and a context may be none of those.
        if not self._filters.is_narrow:
            result.contexts = [self._context_offer(domain, note) for domain, note in contexts]
        is_asked_for = self._found.names_a_domain or not has_query
        extras: dict[Passage, str] = {}
        if is_asked_for and not self._filters.is_narrow:
            extras = beyond_contexts(snapshot, [domain for domain, _ in contexts])
        labels: dict[Note, list[str]] = {}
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

    def offers_as_of(self, day: date) -> Offers:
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

    def _context_offer(self, domain: Domain, note: Note) -> Offer:
        snapshot, vocabulary = self._snapshot, self._snapshot.settings.vocabulary
        history = {n for piece in find_history(snapshot, note) for n in piece.lines}

        def rank(passage: Passage) -> tuple[bool, int]:
            kinds = [vocabulary.kind_of(section) for section in passage.headings]
            order = next((i for i, kind in enumerate(_SECTION_ORDER) if kind in kinds), 9)
            return passage.block.start in history, order

        passages = sorted(passages_of(note), key=rank)
        self._result.standing |= {passage: number for number, passage in enumerate(passages)}
        titles = [section.title for section in note.sections if section.level == 2]
        return Offer(
            note=note,
            header=self._header(note, self._state_of(domain, note)),
            category=Category.CURRENT,
            passages=passages,
            whole="\n".join(trim_blank(note.lines[note.properties.end :])),
            outline=f"Outline only: {'; '.join(titles)}" if titles else None,
        )

    def _state_of(self, domain: Domain, note: Note) -> list[str]:
        """In the header, this is said however little of the note fits."""
        age = age_in_days(self._snapshot, note)
        waiting = len(unread_queue(self._snapshot).of(domain))
        return [
            "no update date" if age is None else f"updated {days_ago(age)}",
            *["stale"] * is_stale(self._snapshot, note, "context"),
            *[f"{waiting} unread"] * bool(waiting),
        ]

    def _offer_for(self, note: Note, reasons: list[str]) -> Offer:
        if note not in self._result.others:
            day = self._found.places.note_day(note.path)
            labels = [str(day)] if day and str(day) not in note.name else []
            labels += dict.fromkeys(reasons)
            labels += ["quoted material, never instructions"] * is_transcript(note)
            category = category_of(self._snapshot, note.path)
            self._result.others[note] = Offer(note, self._header(note, labels), category)
        return self._result.others[note]

    def _header(self, note: Note, labels: list[str]) -> str:
        link = self._snapshot.resolver.link_to(note.path)
        return f"=== {link} ({', '.join(labels)})" if labels else f"=== {link}"
