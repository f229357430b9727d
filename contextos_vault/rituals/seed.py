"""First drafts of contexts and people, from a month of titles and subjects. All is `[confirm]`."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from contextos_vault.editing.create import require_contextos, suggest_person
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import add_bullets, with_section
from contextos_vault.errors import InputError
from contextos_vault.markdown.text import clipped, counted, escape, words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.propagate import open_domains
from contextos_vault.rituals.signals import Sorter
from contextos_vault.rituals.source_reader import Found, SourceReader
from contextos_vault.sources.items import Contact, SourceKind
from contextos_vault.vault.content.domains import Domain
from contextos_vault.vault.content.people import people, person_called
from contextos_vault.vault.content.templates import unwritten_lines
from contextos_vault.vault.snapshot import Snapshot

DAYS = 30

_CATCH_ALL = "personal-ops"
_MAX_PEOPLE = 25
_MAX_TOPICS = 6  # of each kind, in each context
_MAX_NAMES = 5
_NOUNS = {
    "event": "meeting",
    "mail": "mail",
    "message": "chat message",
    "task": "tracker task",
    "conversation": "assistant chat",
}
_REPLY = re.compile(r"^(?:(?:re|fwd?|aw|wg|tr|sv)\s*:\s*)+", re.I)
_ROBOT = re.compile(r"no.?reply|notif|mailer-daemon|^(?:info|support|team|billing|news\w*)@", re.I)


@dataclass
class SeedReport:
    contexts: list[str] = field(default_factory=list)  # domain names
    people: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def seed(draft: Draft) -> SeedReport:
    """A context that says anything, and a person who has a note, are left as they are."""
    require_contextos(draft)
    snapshot, feed = draft.snapshot, SourceReader(draft.snapshot)
    kinds = (kind for kind in SourceKind if kind is not SourceKind.TRANSCRIPT)
    read = [
        feed.read(kind, snapshot.today - DAYS * DAY, snapshot.today, overdue=False)
        for kind in kinds
    ]
    if all(found is None for found in read):
        message = f"There is no source to draft from. {' '.join(feed.notices)} Nothing was written."
        raise InputError("no-sources", message)
    marks = ("private", "bulk", "bot")
    found = [
        Found(one.source, replace(one.item, text=""))
        for one in (one for some in read for one in some or ())
        if one.item.start and not any(one.item.details.get(mark) for mark in marks)
    ]
    result = SeedReport(notes=feed.notices)
    if not snapshot.settings.emails:
        result.notes.append("Set `me` in the settings, or you may be among the people added.")
    _draft_people(draft, found, result)
    _draft_contexts(draft, found, result)
    return result


def _draft_people(draft: Draft, found: list[Found], result: SeedReport) -> None:
    contacts: dict[str, list[tuple[Contact, Found]]] = {}
    for one in found:
        for contact in _people_in(draft.snapshot, one):
            contacts.setdefault(words(contact.name), []).append((contact, one))
    known = people(draft.snapshot)
    regular = [
        seen
        for seen in sorted(contacts.values(), key=len, reverse=True)
        if len(seen) > 1 and not any(person_called(known, c.name, c.email) for c, _ in seen)
    ]
    for seen in regular[:_MAX_PEOPLE]:
        shared = [one for _, one in seen]
        email = next((contact.email for contact, _ in seen if contact.email), "")
        amounts = Counter(_NOUNS[one.item.kind] for one in shared)
        topics = ", ".join(f"“{title}”" for title, _ in _topics(shared)[:3])
        where = ", ".join(counted(number, noun) for noun, number in amounts.items())
        claim = f"Seen in {where}, such as {topics}"
        if suggest_person(draft, seen[0][0].name, email, claim, _sources(draft, shared)):
            result.people.append(seen[0][0].name)
    if len(regular) > _MAX_PEOPLE:
        left = len(regular) - _MAX_PEOPLE
        result.notes.append(f"{left} more people came up less often. Run it again to add them.")


def _draft_contexts(draft: Draft, found: list[Found], result: SeedReport) -> None:
    sorter, domains = Sorter(draft.snapshot), open_domains(draft.snapshot)
    groups: dict[Domain | None, list[Found]] = {}
    for one in found:
        groups.setdefault(sorter.domain_of(one.item), []).append(one)
    strays = [some for _, some in _topics(groups.get(None, [])) if len(some) > 1]
    empty = [domain for domain in domains if _is_empty(draft.snapshot, domain)]
    for domain in empty:
        own = groups.get(domain, [])
        own += [one for some in strays for one in some] if domain.name == _CATCH_ALL else []
        lines, left = _lines(draft, own)
        if left:
            result.notes.append(f"Left out of {domain.name}: {counted(left, 'rarer title')}.")
        if lines:
            vocabulary = draft.snapshot.settings.vocabulary
            note, section = with_section(draft.open(domain.context), vocabulary, "true_now")
            draft.write(note.path, add_bullets(note, section, lines))
            result.contexts.append(domain.name)
    if kept := [domain.name for domain in domains if domain not in empty]:
        result.notes.append(f"Left alone, as they have text: {', '.join(kept)}.")
    if bare := [domain.name for domain in empty if domain.name not in result.contexts]:
        result.notes.append(
            f"No title names {', '.join(bare)}. Other words for one go in its `aliases`."
        )
    if strays:
        titles = ", ".join(f"“{_title(some[0])}”" for some in strays[:_MAX_NAMES])
        titles += f" and {len(strays) - _MAX_NAMES} more" * (len(strays) > _MAX_NAMES)
        result.notes.append(
            f"These recur and fit no domain: {titles}. `vault new domain` adds one."
        )


def _lines(draft: Draft, found: list[Found]) -> tuple[list[str], int]:
    """And how many titles got none."""
    lines, left = [], 0
    for kind, noun in _NOUNS.items():
        topics = _topics([one for one in found if one.item.kind == kind])
        left += len(topics[_MAX_TOPICS:])
        for title, some in topics[:_MAX_TOPICS]:
            names = _names(draft.snapshot, some)
            claim = f"“{title}”: {counted(len(some), noun)}" + (f", with {names}" if names else "")
            lines.append(f"[confirm] {claim} (source: {_sources(draft, some)})")
    return lines, left


def _topics(found: list[Found]) -> list[tuple[str, list[Found]]]:
    """By title, the most frequent first, and of those the newest."""
    groups: dict[str, list[Found]] = {}
    for one in reversed(found):
        groups.setdefault(words(_title(one)), []).append(one)
    ranked = sorted((some for key, some in groups.items() if key), key=len, reverse=True)
    return [(_title(some[0]), some) for some in ranked]


def _title(one: Found) -> str:
    return escape(clipped(_REPLY.sub("", one.item.title), 70))


def _people_in(snapshot: Snapshot, one: Found) -> list[Contact]:
    """Those met or written to, and of other people's mail only the sender."""
    item, settings = one.item, snapshot.settings
    involved = item.people[:1] if item.kind == "mail" and not item.details["mine"] else item.people
    mine = {email.lower() for email in settings.emails}
    return [
        contact
        for contact in (involved if len(involved) <= _MAX_PEOPLE else ())
        if words(contact.name) not in ("", words(settings.name)) and "@" not in contact.name
        if contact.email.lower() not in mine and not _ROBOT.search(contact.email)
    ]


def _names(snapshot: Snapshot, found: list[Found]) -> str:
    known, contacts = people(snapshot), (c for one in found for c in _people_in(snapshot, one))
    names = Counter(
        snapshot.resolver.link_to(person.path)
        if (person := person_called(known, c.name, c.email))
        else escape(c.name)
        for c in contacts
    )
    return ", ".join(name for name, _ in names.most_common(_MAX_NAMES))


def _sources(draft: Draft, found: list[Found]) -> str:
    names = ", ".join(dict.fromkeys(escape(one.source) for one in found))
    return f"{names}, {DAYS} days to {draft.snapshot.today}"


def _is_empty(snapshot: Snapshot, domain: Domain) -> bool:
    note = snapshot.note(domain.context)
    assert note
    hints = unwritten_lines(snapshot, note, "Domain-Context") | {s.start for s in note.sections}
    return not any(words(line) for number, line in enumerate(note.visible) if number not in hints)
