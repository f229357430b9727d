"""Find the other words that the notes may use for what a query names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from contextos_vault.markdown.text import plain, words
from contextos_vault.search.index.search_index import SearchIndex
from contextos_vault.search.index.terms import query_terms, stop_words
from contextos_vault.vault.content.domains import aliases_of
from contextos_vault.vault.content.people import glossary_entries
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.short_names import initials, short_forms
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

_MAX_MEANING = 6  # words; a longer entry in the glossary is an explanation, and no name
_MAX_GUESSED_WORDS = 12
# A guessed short form counts only if the notes use it at least this often for each use of the name.
_MIN_USE = 0.5

# For each further term, the terms of the query that it stands for.
Alternatives = dict[str, set[str]]


@dataclass(frozen=True)
class _Names:
    """Holds the names of one person or thing, each as its `words`."""

    stated: tuple[str, ...]
    guessed: tuple[str, ...] = ()


def alternative_terms(index: SearchIndex, router: Router, query: str) -> Alternatives:
    """Return the terms of other names for the domains, projects, people and words in a query.

    Aliases and the glossary count in both directions. Short forms of names are guessed, and kept
    only if the notes use them.
    """
    snapshot = index.snapshot
    groups = [
        _Names((words(named.name), *map(words, aliases_of(snapshot, named))))
        for named in router.named_in(query)
    ]
    padded = f" {words(query.replace(chr(39), ' ').replace('’', ' '))} {words(query)} "
    stated: Alternatives = {}
    guessed: Alternatives = {}
    for group in (*groups, *snapshot.cached(_people_and_glossary), *_unknown_names(query)):
        used = [name for name in (*group.stated, *group.guessed) if f" {name} " in padded]
        own_terms = {term for name in used for term in query_terms(name)}
        if own_terms:
            for found, names in ((stated, group.stated), (guessed, group.guessed)):
                for term in query_terms(" ".join(names)):
                    if term not in own_terms and term not in stop_words():
                        found.setdefault(term, set()).update(own_terms)
    if guessed:
        terms = {*guessed, *(term for own in guessed.values() for term in own)}
        count = index.backend.frequencies(sorted(terms)).passages_with
        for term, own_terms in guessed.items():
            if count.get(term, 0) >= max(_MIN_USE * max(count.get(t, 0) for t in own_terms), 1):
                stated.setdefault(term, own_terms)
    return dict(sorted(stated.items()))


def _people_and_glossary(snapshot: Snapshot) -> list[_Names]:
    """Return the names of each public person, and each term of the glossary with its meaning."""
    groups = []
    for path in sorted(set(snapshot.paths_of(Kind.PERSON)) - snapshot.private_paths):
        name = words(path.rpartition("/")[2][: -len(".md")])
        aliases = map(words, snapshot.metadata[path].properties.texts("aliases"))
        first = name.partition(" ")[0]
        guesses = (first, *_short_forms(first), *_initials(name.split()))
        groups.append(_Names((name, *aliases), guesses))
    for entry in glossary_entries(snapshot):
        meaning = words(re.split(r"[,;(]|\. ", plain(snapshot.redact(entry.value)))[0])
        if len(meaning.split()) <= _MAX_MEANING:
            groups.append(_Names((words(entry.key), meaning)))
    return groups


def _unknown_names(query: str) -> Iterator[_Names]:
    """Yield each run of uncommon words in a query, as the name of somebody who may have no note."""
    run: list[str] = []
    for word in [*re.findall(r"[^\W\d_]{2,}", query.lower())[:_MAX_GUESSED_WORDS], "the"]:
        if not is_common_word(word) and query_terms(word):
            run.append(word)
            continue
        for start, first in enumerate(run):
            name = run[start : start + 3]
            letters = [form for size in (2, 3) for form in _initials(name[:size])]
            yield _Names((first,), (*_short_forms(first), *letters))
        run = []


def _short_forms(first_name: str) -> list[str]:
    """Return the obvious short forms of a first name, without those that are common words."""
    return [form for form in short_forms(first_name) if not is_common_word(form)]


def _initials(parts: list[str]) -> list[str]:
    return [form for form in initials(parts) if form not in stop_words()]
