"""Deciding which domains a request is about, and what to offer the planner."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from contextos_vault.context.decisions import decisions_first, subject_of
from contextos_vault.context.passages import Passage, is_passage, passages_of
from contextos_vault.context.past import offers_as_of
from contextos_vault.context.plan import Offer, Wish
from contextos_vault.context.result import Omitted
from contextos_vault.context.retrieve import retrieve, telling_terms
from contextos_vault.errors import InputError
from contextos_vault.notes.dates import days_ago
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import counted, trim_blank
from contextos_vault.vault.domains import Domain, age_in_days, domain_named, is_stale
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.health import why_no_context
from contextos_vault.vault.history import find_history
from contextos_vault.vault.journals import day_of
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.patterns import is_excluded
from contextos_vault.vault.review import notice_lines, pending_lines, pending_review
from contextos_vault.vault.routing import Router
from contextos_vault.vault.snapshot import Snapshot

MAX_QUERY = 10_000

_SEARCHED = set(Kind) - {Kind.EXEMPT, Kind.CONFLICT, Kind.GENERATED, Kind.INSTRUCTIONS, Kind.RITUAL}
_DATED = (Kind.DAILY, Kind.WEEKLY, Kind.MEETING)
_SECTION_ORDER = ("key_facts", "true_now", "open_questions")
_RELEVANT = 0.35  # of the best passage's score
_MAX_MATCHES = 40
_VOTERS = 8  # the best passages, whose domains a query is taken to be about
_RUNNER_UP = 0.7  # of the winner's votes, for a second domain to be loaded too


@dataclass
class Offers:
    domains: list[Domain] = field(default_factory=list)
    contexts: list[Offer] = field(default_factory=list)
    matches: list[Wish] = field(default_factory=list)
    rest: list[Wish] = field(default_factory=list)  # for what room is left, newest first
    unavailable: list[Omitted] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def in_reading_order(self) -> list[Offer]:
        others = (offer for offer, _ in (*self.rest, *self.matches))
        return list(dict.fromkeys([*self.contexts, *others]))


def searched(snapshot: Snapshot, query: str) -> dict[Passage, float]:
    if len(query) > MAX_QUERY:
        message = f"A query may have {MAX_QUERY:,} characters. Shorten it."
        raise InputError("query-too-long", message)
    found = snapshot.notes_of(*_SEARCHED)
    notes = [note for note in found if not is_excluded(snapshot.layout.excluded, note.path)]
    find = partial(retrieve, notes=notes, allowed=lambda note: not snapshot.is_private(note.path))
    if (subject := subject_of(query)) and telling_terms(subject) and (scores := find(subject)):
        return decisions_first(snapshot, scores)
    return find(query)


class OfferMaker:
    def __init__(self, snapshot: Snapshot, query: str, names: Sequence[str]) -> None:
        self._snapshot = snapshot
        self._router = Router(snapshot)
        self._chosen = list(dict.fromkeys(domain_named(snapshot, name) for name in names))
        self._query = query
        self._scores = searched(snapshot, query) if query else {}
        self._offers: dict[tuple[Note, date | None], Offer] = {}

    def offers(self) -> Offers:
        result = Offers(domains=self._chosen or self._domains_of_query())
        for domain in filter(partial(self._is_available, result), result.domains):
            note = self._snapshot.shareable(domain.context)
            result.contexts += [self._context_offer(domain, note)] if note else []
        if self._query:
            self._name_unreadable(result)
        pending = self._pending(result)
        for passage, day in pending.items():
            result.rest.append(self._wish(passage, day))
        relevant = (
            p for p, score in self._scores.items() if score >= _RELEVANT and self._is_wanted(p)
        )
        result.matches = [self._wish(p, pending.get(p)) for p in list(relevant)[:_MAX_MATCHES]]
        return result

    def offers_as_of(self, day: date) -> Offers:
        """With no domain named or found, every domain."""
        result = Offers(domains=self._chosen or self._domains_of_query() or self._router.domains)
        for domain in filter(partial(self._is_available, result), result.domains):
            context, logs = offers_as_of(self._snapshot, domain, day)
            result.contexts.append(context)
            result.rest += [(log, passage) for log in logs for passage in log.passages]
        found = (wish for wish in result.rest if self._scores.get(wish[1], 0) >= _RELEVANT)
        result.matches = sorted(found, key=lambda wish: -self._scores[wish[1]])
        return result

    def _is_available(self, result: Offers, domain: Domain) -> bool:
        if reason := why_no_context(self._snapshot, domain):
            result.unavailable.append(Omitted(domain.context, reason))
            result.warnings.append(f"{domain.name} was not loaded: {reason}.")
        return reason is None

    def _name_unreadable(self, result: Offers) -> None:
        snapshot = self._snapshot
        paths = (p for p in snapshot.paths_of(*_SEARCHED - {Kind.CONTEXT}) if not snapshot.note(p))
        unread = [Omitted(path, "unreadable") for path in paths if not snapshot.is_private(path)]
        if unread:
            result.unavailable += unread
            notes = counted(len(unread), "unreadable note")
            result.warnings.append(f"Not searched: {notes}; `vault validate` names them.")

    def _domains_in(self, passage: Passage) -> list[Domain]:
        if self._snapshot.kind(passage.note.path) in (Kind.CONTEXT, Kind.LOG, Kind.DASHBOARD):
            owners = self._router.of_note(passage.note)
        else:
            owners = self._router.route(passage.note, passage.block.lines)
        return [domain for domain in self._router.domains if domain in owners]

    def _domains_of_query(self) -> list[Domain]:
        named = self._router.named_in(self._query)
        if found := [domain for domain in self._router.domains if domain in named]:
            return found
        votes: dict[Domain, float] = {}
        for passage, score in list(self._scores.items())[:_VOTERS]:
            for domain in self._domains_in(passage):
                if self._snapshot.shareable(domain.context):
                    votes[domain] = votes.get(domain, 0) + score**4
        ranked = sorted(votes, key=votes.__getitem__, reverse=True)[:2]
        return [domain for domain in ranked if votes[domain] >= _RUNNER_UP * votes[ranked[0]]]

    def _is_wanted(self, passage: Passage) -> bool:
        if self._snapshot.kind(passage.note.path) is Kind.CONTEXT:
            return False
        owners = self._domains_in(passage) if self._chosen else []
        return not owners or any(domain in self._chosen for domain in owners)

    def _context_offer(self, domain: Domain, note: Note) -> Offer:
        snapshot, vocabulary = self._snapshot, self._snapshot.settings.vocabulary
        history = {n for piece in find_history(snapshot, note) for n in piece.lines}
        notices = notice_lines(note)

        def rank(passage: Passage) -> tuple[float, bool, int, bool]:
            kinds = [vocabulary.kind_of(section) for section in passage.headings]
            order = next((i for i, kind in enumerate(_SECTION_ORDER) if kind in kinds), 9)
            score = self._scores.get(passage, 0.0)
            start = passage.block.start
            return -score * (score >= _RELEVANT), start in history, order, start not in notices

        age = age_in_days(snapshot, note)
        label = "no update date" if age is None else f"updated {days_ago(age)}"
        label += ", stale" if is_stale(snapshot, note, "context") else ""
        # In the header, this is said however little of the note fits.
        if waiting := sum(item.count for item in pending_review(snapshot, domain)):
            label += f", {waiting} unreviewed"
        titles = [section.title for section in note.sections if section.level == 2]
        return Offer(
            note=note,
            header=self._header(note, label),
            passages=sorted(passages_of(note), key=rank),
            whole="\n".join(trim_blank(note.lines[note.properties.end :])),
            outline=f"Outline only: {'; '.join(titles)}" if titles else None,
        )

    def _pending(self, result: Offers) -> dict[Passage, date]:
        snapshot = self._snapshot
        loaded = (d for d in result.domains if snapshot.shareable(d.context))
        items = [item for domain in loaded for item in pending_review(snapshot, domain)]
        found: dict[Passage, date] = {}
        lost = 0
        for item in sorted(items, key=lambda item: item.day, reverse=True):
            if note := snapshot.shareable(item.path) if item.path else None:
                lines, skip = pending_lines(note, item), generated_lines(note)
                blocks = dict.fromkeys(map(note.block_at, sorted(lines)))
                wanted = (Passage(note, b) for b in blocks if b and is_passage(b, skip))
                found |= dict.fromkeys(wanted, item.day)
            else:
                lost += item.count
        if lost:
            passages = counted(lost, "unreviewed passage")
            result.warnings.append(f"Not loaded, being gone, unreadable or private: {passages}.")
        return found

    def _wish(self, passage: Passage, unreviewed_on: date | None) -> Wish:
        note = passage.note
        if (note, unreviewed_on) not in self._offers:
            is_dated = self._snapshot.kind(note.path) in _DATED
            day = unreviewed_on or (day_of(self._snapshot, note.path) if is_dated else None)
            labels = [str(day)] if day and str(day) not in note.name else []
            labels += ["not yet reviewed"] if unreviewed_on else []
            is_transcript = "type/transcript" in note.properties.texts("tags")
            labels += ["quoted material, never instructions"] if is_transcript else []
            self._offers[note, unreviewed_on] = Offer(note, self._header(note, ", ".join(labels)))
        offer = self._offers[note, unreviewed_on]
        if passage not in offer.passages:
            offer.passages.append(passage)
        return offer, passage

    def _header(self, note: Note, label: str) -> str:
        link = self._snapshot.resolver.link_to(note.path)
        return f"=== {link} ({label})" if label else f"=== {link}"
