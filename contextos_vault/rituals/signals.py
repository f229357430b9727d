"""Signals: what mail, chat, trackers and assistant chats have to say, each tied to a domain."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from contextos_vault.markdown.fingerprints import digest
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import clipped, escape, words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.run import Run, SkippedError
from contextos_vault.sources.items import Item, SourceKind
from contextos_vault.vault.content.domains import Domain, Project
from contextos_vault.vault.content.people import people, person_called
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.snapshot import Snapshot

_KINDS = (SourceKind.MAIL, SourceKind.CHAT, SourceKind.TRACKER, SourceKind.ASSISTANT)
_EXCERPT = 70
_PERSONAL = 3  # the weight of being addressed, which counts even with no domain
_READ_FOR_ROUTING = 2000  # characters


@dataclass(frozen=True)
class Signal:
    code: str  # it changes when there is news
    text: str
    domain: Domain | None
    weight: int


class Sorter:
    """Tells the domain of outside text: by what it names, else by its projects, else its author."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._router = Router(snapshot)
        self._domains = [d for d in self._router.domains if not snapshot.is_private(d.context)]
        self.people = people(snapshot)

    def domain_of(self, item: Item) -> Domain | None:
        labels = [*item.details.get("labels", ()), item.details.get("project", "")]
        heading = " | ".join([item.title, *labels]).replace("#", " ")  # a channel is no tag
        body = item.text[:_READ_FOR_ROUTING]
        for text, is_prose in ((heading, False), (body, True)):
            owners = self._router.named_in(text, whole_names_only=is_prose)
            names = {words(o.name) for o in owners if isinstance(o, Domain)} or {
                words(name) for o in owners if isinstance(o, Project) for name in o.domains[:1]
            }
            if found := [domain for domain in self._domains if words(domain.name) in names]:
                return found[0]
        authors = (person_called(self.people, p.name, p.email) for p in item.people[:1])
        for text in (*(person.name for person in authors if person), f"{item.title} {body}"):
            name = self._router.suggest(Note("", f"x {escape(text)}"), [0])
            if found := [domain for domain in self._domains if domain.name == name]:
                return found[0]
        return None


def is_from_others(item: Item) -> bool:
    return not any(item.details.get(mark) for mark in ("mine", "bulk", "bot"))


def signals_since(run: Run, since: date) -> list[Signal]:
    """The weightiest first, and of those the newest."""
    # A ticket counts from a week before it is due.
    ends = {kind: run.day + 6 * DAY * (kind is SourceKind.TRACKER) for kind in _KINDS}
    read = {kind: run.feed.read(kind, since, until) for kind, until in ends.items()}
    if all(found is None for found in read.values()):
        raise SkippedError("no mail, chat, tracker or assistant chat was read")
    items = {kind: [one.item for one in found or ()] for kind, found in read.items()}
    sorter = Sorter(run.snapshot)
    signals = [
        *_threads(sorter, items[SourceKind.MAIL], "mail"),
        *_threads(sorter, items[SourceKind.CHAT], "chat"),
        *_tickets(run, sorter, items[SourceKind.TRACKER]),
        *_chats(sorter, items[SourceKind.ASSISTANT]),
    ]
    signals.reverse()
    return sorted(signals, key=lambda s: (not s.domain and s.weight < _PERSONAL, -s.weight))


def _threads(sorter: Sorter, items: list[Item], medium: str) -> Iterator[Signal]:
    """One signal for each thread in which somebody else had the last word."""
    threads: dict[str, list[Item]] = {}
    for item in items:
        key = f"{item.details.get('channel')} {item.details.get('thread') or item.id}"
        threads[key] = [*threads.pop(key, []), item]
    for thread in (thread for thread in threads.values() if is_from_others(thread[-1])):
        last = thread[-1]
        author = last.people[0] if last.people else None
        to_me = any(i.details.get("direct") or i.details.get("mentions_me") for i in thread)
        is_known = bool(author and person_called(sorter.people, author.name, author.email))
        said = last.title if medium == "mail" else last.text
        channel = "direct" if last.details.get("direct") else f"in {last.title.lstrip('#')}"
        place = medium if medium == "mail" else f"chat, {channel}"
        where = escape(place) + (f", {len(thread)} messages" if len(thread) > 1 else "")
        who = escape(clipped(author.name, 40)) if author else "Someone"
        text = f"{who}: {_quoted(said)} ({where})"
        domain = next(filter(None, map(sorter.domain_of, thread)), None)
        weight = _PERSONAL * to_me + is_known * (2 if medium == "mail" else 1) + (len(thread) > 2)
        yield Signal(digest(f"{medium} {last.id}", 5), text, domain, weight)


def _tickets(run: Run, sorter: Sorter, items: list[Item]) -> Iterator[Signal]:
    """One's own open tickets that the task list does not have."""
    listed = {words(task.title) for task in (run.snapshot.note(TASKS) or Note(TASKS, "")).tasks}
    for item in (i for i in items if i.details["mine"] and not i.details["done"]):
        if words(item.title) not in listed:
            due = item.details["due"] or ""
            is_late = bool(due) and due < str(run.day)
            when = "today" if due == str(run.day) else due
            state = f"{'was due' if is_late else 'due'} {when}" if due else "yours"
            code = digest(f"{item.id} {item.title} {state}", 5)
            weight = 4 if due and due <= str(run.day) else int(due <= str(run.day + 6 * DAY))
            text = f"{_quoted(item.title)} (tracker, {state})"
            yield Signal(code, text, sorter.domain_of(item), weight)


def _chats(sorter: Sorter, items: list[Item]) -> Iterator[Signal]:
    for item in (item for item in items if item.end):
        text = f"{_quoted(item.title)} (your chat with {item.details['tool']})"
        yield Signal(digest(f"{item.id} {item.end}", 5), text, sorter.domain_of(item), 0)


def _quoted(text: str) -> str:
    return f"“{escape(clipped(text, _EXCERPT))}”"
