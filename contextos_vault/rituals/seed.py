"""Draft contexts and notes on people from a month of event titles and mail subjects.

Every line that is written is marked `[confirm]`.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from contextos_vault.editing.create import require_set_up, suggest_person
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import add_bullets, ensure_section
from contextos_vault.errors import InputError
from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import clipped, counted, escape, words
from contextos_vault.rituals.days import DAY
from contextos_vault.rituals.signals import DomainClassifier
from contextos_vault.rituals.source_reader import RitualSources, SourcedItem
from contextos_vault.sources.items import Contact, SourceKind
from contextos_vault.vault.content.domains import Domain, public_domains
from contextos_vault.vault.content.people import find_person, people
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
_AUTOMATED_ADDRESS = re.compile(
    r"no.?reply|notif|mailer-daemon|^(?:info|support|team|billing|news\w*)@", re.I
)


@dataclass
class SeedReport:
    """Reports what `seed` drafted."""

    contexts: list[str] = field(default_factory=list)  # domain names
    people: list[str] = field(default_factory=list)  # the names of those who got a note
    notes: list[str] = field(default_factory=list)  # remarks for the user


def seed(draft: Draft) -> SeedReport:
    """Fill each empty context, and add a note for each frequent contact who has none."""
    require_set_up(draft)
    snapshot = draft.snapshot
    reader = RitualSources(snapshot)
    results = [
        reader.read(kind, snapshot.today - DAYS * DAY, snapshot.today, overdue=False)
        for kind in SourceKind
        if kind is not SourceKind.TRANSCRIPT
    ]
    if all(entries is None for entries in results):
        message = (
            f"There is no source to draft from. {' '.join(reader.notices)} Nothing was written."
        )
        raise InputError("no-sources", message)
    usable = [
        SourcedItem(entry.source, replace(entry.item, text=""))
        for entries in results
        for entry in entries or ()
        if entry.item.start
        and not any(entry.item.details.get(flag) for flag in ("private", "bulk", "bot"))
    ]
    report = SeedReport(notes=reader.notices)
    if not snapshot.settings.emails:
        report.notes.append("Set `me` in the settings, or you may be among the people added.")
    _draft_people(draft, usable, report)
    _draft_contexts(draft, usable, report)
    return report


def _draft_people(draft: Draft, entries: list[SourcedItem], report: SeedReport) -> None:
    """Add a note for each unknown person who appears more than once, the most frequent first."""
    contacts: dict[str, list[tuple[Contact, SourcedItem]]] = {}
    for entry in entries:
        for contact in _people_in(draft.snapshot, entry):
            contacts.setdefault(words(contact.name), []).append((contact, entry))
    known = people(draft.snapshot)
    regular = [
        appearances
        for appearances in sorted(contacts.values(), key=len, reverse=True)
        if len(appearances) > 1
        and not any(find_person(known, c.name, c.email) for c, _ in appearances)
    ]
    for appearances in regular[:_MAX_PEOPLE]:
        shared = [entry for _, entry in appearances]
        email = next((contact.email for contact, _ in appearances if contact.email), "")
        amounts = Counter(_NOUNS[entry.item.kind] for entry in shared)
        topics = ", ".join(f"“{title}”" for title, _ in _group_by_title(shared)[:3])
        where = ", ".join(counted(number, noun) for noun, number in amounts.items())
        claim = f"Seen in {where}, such as {topics}"
        name = appearances[0][0].name
        if suggest_person(draft, name, email, claim, _source_label(draft, shared)):
            report.people.append(name)
    if len(regular) > _MAX_PEOPLE:
        left = len(regular) - _MAX_PEOPLE
        report.notes.append(f"{left} more people came up less often. Run it again to add them.")


def _draft_contexts(draft: Draft, entries: list[SourcedItem], report: SeedReport) -> None:
    """List the most frequent titles of each domain in its context, if that is empty."""
    classifier = DomainClassifier(draft.snapshot)
    domains = public_domains(draft.snapshot)
    groups: dict[Domain | None, list[SourcedItem]] = {}
    for entry in entries:
        groups.setdefault(classifier.domain_of(entry.item), []).append(entry)
    recurring_unsorted = [
        group for _, group in _group_by_title(groups.get(None, [])) if len(group) > 1
    ]
    empty = [domain for domain in domains if _is_empty(draft.snapshot, domain)]
    for domain in empty:
        relevant = groups.get(domain, [])
        if domain.name == _CATCH_ALL:
            relevant += [entry for group in recurring_unsorted for entry in group]
        lines, left = _context_lines(draft, relevant)
        if left:
            report.notes.append(f"Left out of {domain.name}: {counted(left, 'rarer title')}.")
        if lines:
            vocabulary = draft.snapshot.settings.vocabulary
            note, section = ensure_section(draft.open(domain.context), vocabulary, "true_now")
            draft.write(note.path, add_bullets(note, section, lines))
            report.contexts.append(domain.name)
    if kept := [domain.name for domain in domains if domain not in empty]:
        report.notes.append(f"Left alone, as they have text: {', '.join(kept)}.")
    if unfilled := [domain.name for domain in empty if domain.name not in report.contexts]:
        report.notes.append(
            f"No title names {', '.join(unfilled)}. Other words for one go in its `aliases`."
        )
    if recurring_unsorted:
        titles = ", ".join(f"“{_title(group[0])}”" for group in recurring_unsorted[:_MAX_NAMES])
        if len(recurring_unsorted) > _MAX_NAMES:
            titles += f" and {len(recurring_unsorted) - _MAX_NAMES} more"
        report.notes.append(
            Message(f"These recur and fit no domain: {titles}. ", Hint.NEW_DOMAIN, " adds one.")
        )


def _context_lines(draft: Draft, entries: list[SourcedItem]) -> tuple[list[str], int]:
    """Return a context's line for each frequent title, and the number of titles left out."""
    lines = []
    left_out = 0
    for kind, noun in _NOUNS.items():
        topics = _group_by_title([entry for entry in entries if entry.item.kind == kind])
        left_out += len(topics[_MAX_TOPICS:])
        for title, group in topics[:_MAX_TOPICS]:
            names = _frequent_names(draft.snapshot, group)
            claim = f"“{title}”: {counted(len(group), noun)}" + (f", with {names}" if names else "")
            lines.append(f"[confirm] {claim} (source: {_source_label(draft, group)})")
    return lines, left_out


def _group_by_title(entries: list[SourcedItem]) -> list[tuple[str, list[SourcedItem]]]:
    """Return each title with its entries: the most frequent first, and of those the newest."""
    groups: dict[str, list[SourcedItem]] = {}
    for entry in reversed(entries):
        groups.setdefault(words(_title(entry)), []).append(entry)
    ranked = sorted((group for key, group in groups.items() if key), key=len, reverse=True)
    return [(_title(group[0]), group) for group in ranked]


def _title(entry: SourcedItem) -> str:
    """Return an entry's title, shortened and without a prefix such as "Re:"."""
    return escape(clipped(_REPLY.sub("", entry.item.title), 70))


def _people_in(snapshot: Snapshot, entry: SourcedItem) -> list[Contact]:
    """Return the people met or written to. For received mail, that is only the sender."""
    item = entry.item
    settings = snapshot.settings
    involved = item.people[:1] if item.kind == "mail" and not item.details["mine"] else item.people
    if len(involved) > _MAX_PEOPLE:
        return []
    my_emails = {email.lower() for email in settings.emails}
    return [
        contact
        for contact in involved
        if words(contact.name) not in ("", words(settings.name)) and "@" not in contact.name
        if contact.email.lower() not in my_emails and not _AUTOMATED_ADDRESS.search(contact.email)
    ]


def _frequent_names(snapshot: Snapshot, entries: list[SourcedItem]) -> str:
    """Return the most frequent people as one phrase, with a link for each who has a note."""
    known = people(snapshot)
    contacts = (contact for entry in entries for contact in _people_in(snapshot, entry))
    names = Counter(
        snapshot.resolver.link_to(person.path)
        if (person := find_person(known, contact.name, contact.email))
        else escape(contact.name)
        for contact in contacts
    )
    return ", ".join(name for name, _ in names.most_common(_MAX_NAMES))


def _source_label(draft: Draft, entries: list[SourcedItem]) -> str:
    names = ", ".join(dict.fromkeys(escape(entry.source) for entry in entries))
    return f"{names}, {DAYS} days to {draft.snapshot.today}"


def _is_empty(snapshot: Snapshot, domain: Domain) -> bool:
    """Return whether a public domain's context holds only headings and its template's hints."""
    note = snapshot.note(domain.context)
    assert note
    hints = unwritten_lines(snapshot, note, "Domain-Context") | {s.start for s in note.sections}
    return not any(words(line) for number, line in enumerate(note.visible) if number not in hints)
