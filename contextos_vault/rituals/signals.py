"""Find what needs attention in mail, chat, trackers and assistant chats.

A signal is one line of news from those sources, tied to a domain where possible. An assistant chat
also needs attention until a session in a journal has wrapped it up.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import clipped, escape, words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.rituals.work_done import cites_chat, has_session_covering
from contextos_vault.sources.items import SourceItem, SourceKind
from contextos_vault.vault.content.domains import Domain, Project
from contextos_vault.vault.content.journals import notes_by_day
from contextos_vault.vault.content.people import find_person, people
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

_SOURCE_KINDS = (SourceKind.MAIL, SourceKind.CHAT, SourceKind.TRACKER, SourceKind.ASSISTANT)
_EXCERPT = 70
_ADDRESSED_WEIGHT = 3  # the weight of being addressed, which counts even with no domain
_ROUTING_LENGTH = 2000  # characters


@dataclass(frozen=True)
class Signal:
    """Holds one line of news from an outside source."""

    code: str  # identifies it, and changes when there is more news
    text: str
    domain: Domain | None
    weight: int  # higher is more important


class DomainClassifier:
    """Guesses which public domain an item from an outside source belongs to."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._router = Router(snapshot)
        self._domains = [d for d in self._router.domains if not snapshot.is_private(d.context)]
        self.people = people(snapshot)

    def domain_of(self, item: SourceItem) -> Domain | None:
        """Return the domain that the item names, else its project's, else its people's."""
        labels = [*item.details.get("labels", ()), item.details.get("project", "")]
        heading = " | ".join([item.title, *labels]).replace("#", " ")  # a channel is no tag
        body = item.text[:_ROUTING_LENGTH]
        for text, is_prose in ((heading, False), (body, True)):
            owners = self._router.named_in(text, whole_names_only=is_prose)
            names = {words(owner.name) for owner in owners if isinstance(owner, Domain)} or {
                words(name)
                for owner in owners
                if isinstance(owner, Project)
                for name in owner.domains[:1]
            }
            if found := [domain for domain in self._domains if words(domain.name) in names]:
                return found[0]
        authors = (find_person(self.people, p.name, p.email) for p in item.people[:1])
        for text in (*(person.name for person in authors if person), f"{item.title} {body}"):
            name = self._router.suggest(Note("", f"x {escape(text)}"), [0])
            if found := [domain for domain in self._domains if domain.name == name]:
                return found[0]
        return None


def is_from_others(item: SourceItem) -> bool:
    """Return whether an item was written by another person, and is not bulk or automated."""
    return not any(item.details.get(mark) for mark in ("mine", "bulk", "bot"))


def signals_since(run: Run, since: date) -> list[Signal]:
    """Return the signals from `since` to the run's day: the most important first, then the newest.

    Raises SkippedError if none of the sources could be read.
    """
    ends = dict.fromkeys(_SOURCE_KINDS, run.day)
    ends[SourceKind.TRACKER] += 6 * DAY  # a ticket counts from a week before it is due
    results = {kind: run.sources.read(kind, since, until) for kind, until in ends.items()}
    if all(found is None for found in results.values()):
        raise SkippedError("no mail, chat, tracker or assistant chat was read")
    items = {kind: [sourced.item for sourced in found or ()] for kind, found in results.items()}
    classifier = DomainClassifier(run.snapshot)
    signals = [
        *_thread_signals(classifier, items[SourceKind.MAIL], "mail"),
        *_thread_signals(classifier, items[SourceKind.CHAT], "chat"),
        *_ticket_signals(run, classifier, items[SourceKind.TRACKER]),
        *_chat_signals(classifier, items[SourceKind.ASSISTANT]),
    ]
    signals.reverse()
    return sorted(signals, key=lambda s: (not s.domain and s.weight < _ADDRESSED_WEIGHT, -s.weight))


def _thread_signals(
    classifier: DomainClassifier, items: list[SourceItem], medium: str
) -> Iterator[Signal]:
    """Yield a signal for each thread in which somebody else wrote the last message."""
    threads: dict[str, list[SourceItem]] = {}
    for item in items:
        key = f"{item.details.get('channel')} {item.details.get('thread') or item.id}"
        threads[key] = [*threads.pop(key, []), item]
    for thread in (thread for thread in threads.values() if is_from_others(thread[-1])):
        last = thread[-1]
        author = last.people[0] if last.people else None
        to_me = any(
            message.details.get("direct") or message.details.get("mentions_me")
            for message in thread
        )
        is_known = bool(author and find_person(classifier.people, author.name, author.email))
        subject = last.title if medium == "mail" else last.text
        channel = "direct" if last.details.get("direct") else f"in {last.title.lstrip('#')}"
        place = medium if medium == "mail" else f"chat, {channel}"
        where = escape(place) + (f", {len(thread)} messages" if len(thread) > 1 else "")
        who = escape(clipped(author.name, 40)) if author else "Someone"
        text = f"{who}: {_quoted(subject)} ({where})"
        domain = next((domain for domain in map(classifier.domain_of, thread) if domain), None)
        weight = _ADDRESSED_WEIGHT if to_me else 0
        if is_known:
            weight += 2 if medium == "mail" else 1
        if len(thread) > 2:
            weight += 1
        yield Signal(digest(f"{medium} {last.id}", 5), text, domain, weight)


def _ticket_signals(
    run: Run, classifier: DomainClassifier, items: list[SourceItem]
) -> Iterator[Signal]:
    """Yield a signal for each of the user's open tickets that the task list does not have."""
    task_list = run.snapshot.note(run.snapshot.layout.tasks)
    listed = {words(task.title) for task in task_list.tasks} if task_list else set()
    for item in items:
        if item.details["mine"] and not item.details["done"] and words(item.title) not in listed:
            due = item.details["due"] or ""
            is_late = bool(due) and due < str(run.day)
            when = "today" if due == str(run.day) else due
            state = f"{'was due' if is_late else 'due'} {when}" if due else "yours"
            code = digest(f"{item.id} {item.title} {state}", 5)
            if due and due <= str(run.day):
                weight = 4
            elif not due or due <= str(run.day + 6 * DAY):
                weight = 1
            else:
                weight = 0
            text = f"{_quoted(item.title)} (tracker, {state})"
            yield Signal(code, text, classifier.domain_of(item), weight)


def _chat_signals(classifier: DomainClassifier, items: list[SourceItem]) -> Iterator[Signal]:
    """Yield a signal of the lowest weight for each assistant chat that has ended."""
    for item in (item for item in items if item.end):
        text = f"{_quoted(item.title)} (your chat with {item.details['tool']})"
        yield Signal(digest(f"{item.id} {item.end}", 5), text, classifier.domain_of(item), 0)


def _quoted(text: str) -> str:
    return f"“{escape(clipped(text, _EXCERPT))}”"


def chat_code(chat: SourceItem) -> str:
    """Return a short code for an assistant chat, which changes when the chat goes on."""
    return digest(f"{chat.id} {chat.end}", 6)


def unwrapped_chats(run: Run, since: date) -> list[SourceItem] | None:
    """Return the assistant chats that nobody wrapped up, or None if no chats could be read."""
    found = run.sources.read(SourceKind.ASSISTANT, since, run.day)
    if found is None:
        return None
    journals = {
        day: path for day, path in notes_by_day(run.snapshot, Kind.DAILY).items() if day >= since
    }
    return [
        sourced.item for sourced in found if _needs_wrapping(run.snapshot, sourced.item, journals)
    ]


def _needs_wrapping(snapshot: Snapshot, chat: SourceItem, journals: dict[date, str]) -> bool:
    """Return whether a chat has ended, and no session in these journals accounts for it."""
    if chat.end is None:
        return False
    if isinstance(chat.end, datetime):
        journal = journals.get(chat.end.date())
        if journal and has_session_covering(snapshot, journal, chat.end):
            return False
    code = chat_code(chat)
    return not any(cites_chat(snapshot, path, code) for path in journals.values())
