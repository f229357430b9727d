"""The people in the vault."""

from dataclasses import dataclass

from contextos_vault.markdown.text import fold, words
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Person:
    name: str
    path: str
    aliases: tuple[str, ...]
    emails: tuple[str, ...]

    @property
    def first_name(self) -> str:
        return words(self.name).partition(" ")[0]


def people(snapshot: Snapshot) -> list[Person]:
    notes = (note for note in snapshot.notes_of(Kind.PERSON) if not snapshot.is_private(note.path))
    return [
        Person(
            name=note.name,
            path=note.path,
            aliases=tuple(note.properties.texts("aliases")),
            emails=tuple(
                map(fold, note.properties.texts("email") + note.properties.texts("emails"))
            ),
        )
        for note in notes
    ]


def person_called(known: list[Person], name: str, email: str) -> Person | None:
    """The one person with that address, or else that full name or alias. Nobody is guessed."""
    matches = [person for person in known if fold(email) in person.emails] or [
        person for person in known if words(name) in map(words, (person.name, *person.aliases))
    ]
    return matches[0] if len(matches) == 1 else None
