"""Answer a query about what is open with somebody, which no search can, from their summary."""

import re

from contextos_vault.markdown.text import words
from contextos_vault.search.index.terms import stop_words
from contextos_vault.vault.content.nicknames import PeopleDirectory, people_directory
from contextos_vault.vault.content.people import Person
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import count_tokens

# A query asks for a summary if it has one of these, or else is nothing but a name.
_ASKS_FOR_SUMMARY = re.compile(
    r"\b(?:(?:whats|is|anything|still|have) open|open (?:with|for|between|items?|tasks?|actions?)"
    r"|owe[sd]?|owing|waiting|outstanding|pending|overdue|promised?|promises|chase|follow ups?"
    r"|on \w+ plate|(?:stand|we|i) with|who is|whos"
    r"|last (?:contact|meet|met|see|saw|speak|spoke|talk|talked))\b"
)
_MAX_NAME_WORDS = 4
_CUT = "(Cut short for the budget.)"


def person_lead(snapshot: Snapshot, query: str, token_limit: int) -> tuple[str, list[str]]:
    """Return the text that opens the context for such a query, and the notes of its people.

    For any other query, or if nothing fits the limit, the text is empty.
    """
    asks = bool(_ASKS_FOR_SUMMARY.search(words(query)))
    if not asks and len(query.split()) > _MAX_NAME_WORDS:
        return "", []
    directory = people_directory(snapshot)
    if not asks and not _is_a_name(directory, query):
        return "", []
    names = _names_in(directory, query) if asks else [query]
    people = directory.all_named(names)
    lines = [directory.doubt_about(name) for name in names if not directory.named(name)]
    for person in people:
        lines += ["", *_summary(snapshot, person)]
    lines = snapshot.redact("\n".join(lines).strip()).splitlines()
    for shown in range(len(lines), 0, -1):
        text = "\n".join([*lines[:shown], *([_CUT] if shown < len(lines) else []), "", ""])
        if count_tokens(text) <= token_limit:
            return text, [person.path for person in people]
    return "", []


def _names_in(directory: PeopleDirectory, query: str) -> list[str]:
    """Return the names in a query. If it has no clear one, a common word such as "ben" may be."""
    if names := directory.names_in(query):
        return list(dict.fromkeys(names))
    said = dict.fromkeys(_ASKS_FOR_SUMMARY.sub("", words(query)).split())
    return [word for word in said if _is_a_name(directory, word)]


def _is_a_name(directory: PeopleDirectory, text: str) -> bool:
    return words(text) not in stop_words() and bool(directory.candidates(text))


def _summary(snapshot: Snapshot, person: Person) -> list[str]:
    """Return a person's summary under a link to their note."""
    # It is imported here, since most queries never need it.
    from contextos_vault.vault.content.summaries import Summaries, summary_lines

    parts = Summaries(snapshot, has_old_boxes=True).of_person(person, says_if_none_open=True)
    return [f"# {snapshot.resolver.link_to(person.path)} (summary)", *summary_lines(parts)]
