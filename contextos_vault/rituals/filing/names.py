"""Teaching a name: an alias on a person's note, or else a line in the glossary."""

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import replace_value
from contextos_vault.editing.key_facts import given_fact
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.sections import add_at_top
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.properties import add_to_list
from contextos_vault.markdown.text import plain, words
from contextos_vault.rituals.filing.operation import Operation, Origin, require
from contextos_vault.vault.content.facts import comparable
from contextos_vault.vault.content.names import glossary_entries
from contextos_vault.vault.content.people import people, person_called

_BLANK_GLOSSARY = """\
# Glossary

Nicknames and acronyms, one to a line. A person who has a note keeps theirs under `aliases` there.
"""


def teach_name(draft: Draft, operation: Operation, origin: Origin) -> str:
    require(operation, "key", "text")
    snapshot = draft.snapshot
    entry, meaning = given_fact(snapshot, operation.key, operation.text)
    everyone, short = people(snapshot), plain(operation.key)
    person, bearer = (person_called(everyone, name, "") for name in (entry.value, short))
    if person and bearer == person:
        return f"{short} is {person.name} already"
    if person and bearer:
        raise RefusedError("name-taken", f'"{short}" already stands for {bearer.name}.')
    if person and not origin.doubt:
        draft.write(person.path, add_to_list(draft.open(person.path).text, "aliases", short))
        return f"Name: {short} is {person.name}"
    if snapshot.is_private(snapshot.layout.glossary):
        raise RefusedError("private", "The glossary is private, so no name can be added to it.")
    glossary = draft.open(snapshot.layout.glossary, _BLANK_GLOSSARY)
    old = next((e for e in glossary_entries(snapshot) if words(e.key) == words(short)), None)
    if old and comparable(old.value) == comparable(entry.value):
        return f"{short} is {old.value} already"
    if old and not origin.doubt:
        draft.write(glossary.path, replace_value(glossary, old, origin.cited(meaning)))
        return f"Name: {short} is {old.value} → {entry.value}"
    draft.write(glossary.path, add_at_top(glossary, [f"- {entry.key}: {origin.cited(meaning)}"]))
    if not snapshot.exists(glossary.path):
        Relinker(draft, snapshot, {}).run()
    return f"Name: {short} is {entry.value}"
