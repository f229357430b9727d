"""Read the people in a vault, and the other names and terms that it defines."""

from dataclasses import dataclass
from functools import cached_property

from contextos_vault.markdown.text import fold, plain, words
from contextos_vault.vault.facts import CONFIRM, Fact, facts_in
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.short_names import initials, short_forms
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Person:
    """Holds a person's name and note, with the aliases and addresses in that note."""

    name: str
    path: str
    aliases: tuple[str, ...]
    emails: tuple[str, ...]

    @property
    def first_name(self) -> str:
        return words(self.name).partition(" ")[0]


def people(snapshot: Snapshot) -> list[Person]:
    """Return the people who have a public note."""
    found = []
    for note in snapshot.notes_of(Kind.PERSON):
        aliases = tuple(note.properties.texts("aliases"))
        emails = note.properties.texts("email") + note.properties.texts("emails")
        found.append(Person(note.name, note.path, aliases, tuple(map(fold, emails))))
    return found


def find_person(known: list[Person], name: str, email: str) -> Person | None:
    """Return the person with this address, or else this full name or alias.

    If several people match, return None rather than guess.
    """
    matches = [person for person in known if fold(email) in person.emails]
    if not matches:
        matches = [p for p in known if words(name) in map(words, (p.name, *p.aliases))]
    return matches[0] if len(matches) == 1 else None


@dataclass(frozen=True)
class KnownName:
    """Holds the name of a person or a term, with the short forms that stand for it."""

    name: str
    aliases: tuple[str, ...]
    is_person: bool = False

    def is_mentioned_in(self, text_words: str) -> bool:
        """Return whether a text, given as its `words`, uses the name or any form of it."""
        padded = f" {text_words} "
        return any(form in padded for form in self._padded_forms)

    @cached_property
    def _padded_forms(self) -> list[str]:
        """Return each way to write the name, with a space on both sides.

        A person is also known by each part of the name, by initials, and by a shortened first name.
        """
        parts = words(self.name).split()
        forms = [" ".join(parts), *map(words, self.aliases)]
        if self.is_person and len(parts) > 1:
            forms += [*parts, *initials(parts)]
        forms += [f"{form}s" for form in forms]
        if self.is_person:
            forms += short_forms(parts[0])
        return [f" {form} " for form in forms]


def known_names(snapshot: Snapshot) -> list[KnownName]:
    """Return the people, the other notes that have aliases, and the glossary's confirmed terms."""
    names = [KnownName(person.name, person.aliases, is_person=True) for person in people(snapshot)]
    paths = dict.fromkeys(path for paths in snapshot.aliases.values() for path in paths)
    for path in paths:
        if snapshot.kind(path) is Kind.OTHER and (note := snapshot.note(path)):
            names.append(KnownName(note.name, tuple(note.properties.texts("aliases"))))
    names += [KnownName(plain(entry.value), (entry.key,)) for entry in glossary_entries(snapshot)]
    return [name for name in names if words(name.name)]


def glossary_entries(snapshot: Snapshot) -> list[Fact]:
    """Return the glossary's `term: meaning` lines, without those marked `[confirm]`."""
    note = snapshot.note(snapshot.layout.glossary)
    if note is None:
        return []
    return [entry for entry in facts_in(note, None) if not CONFIRM.search(note.lines[entry.line])]
