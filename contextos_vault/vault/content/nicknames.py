"""Guess the short forms of names, and tell which person a name or a text refers to."""

import re
from collections.abc import Iterable, Sequence
from posixpath import basename

from contextos_vault.markdown.dates import WEEKDAYS
from contextos_vault.markdown.text import plain, words
from contextos_vault.vault.content.people import Person, glossary_entries, people
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.short_names import guessed_forms, initials
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

_POSSESSIVE = re.compile(r"['’]s\b")
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
# After one of these, a common word in lower case is a name too, as in "told ben".
_BEFORE_A_NAME = ("ask", "asked", "tell", "told", "chase", "ring", "rang", "remind", "with")
_NEVER_A_NAME = ("the", "and", "any", "all", "her", "his", "she", "our", "for", "new", "them")
_SENTENCE_ENDS = ("", ".", "!", "?", ":")


class PeopleDirectory:
    """Finds people by their names, their stated nicknames, and guessed ones.

    A stated name comes before a guess. A guess that fits two people refers to neither, even if
    one of them is the owner or has a private note.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.people = people(snapshot)
        self._stated: dict[str, list[Person]] = {}
        self._guessed: dict[str, list[Person]] = {}
        self._nicknames = {person: list(person.aliases) for person in self.people}
        by_name = {words(person.name): person for person in self.people}
        for person in self.people:
            self._nicknames[person] += glossary_terms_for(snapshot, person.name)
        for person in self.people:
            for name in {words(person.name), *map(words, self._nicknames[person])} - {""}:
                self._stated.setdefault(name, []).append(person)
            for form in guessed_forms(person.name):
                self._guessed.setdefault(form, []).append(person)
        public = {person.path for person in self.people}
        hidden = (path for path in snapshot.paths_of(Kind.PERSON) if path not in public)
        others = [snapshot.settings.name, *(basename(path).removesuffix(".md") for path in hidden)]
        self._others = [name for name in others if words(name) not in by_name]
        self._taken = {form for name in self._others for form in guessed_forms(name)}
        self._longest = max((name.count(" ") + 1 for name in self._stated), default=1)

    def nicknames(self, person: Person) -> list[str]:
        """Return the other names that the person's note and the glossary state."""
        return list(dict.fromkeys(self._nicknames[person]))

    def candidates(self, name: str) -> list[Person]:
        """Return everybody with a public note whom a name may mean."""
        key = words(_POSSESSIVE.sub("", name))
        if key in self._stated:
            return self._stated[key]
        guessed = self._guessed.get(key, [])
        # "Dan" is Dan's own name, and only a guess for Daniel.
        return [person for person in guessed if person.first_name == key] or guessed

    def named(self, name: str) -> Person | None:
        """Return the one person whom a name means, or None if it may mean several or nobody."""
        key = words(_POSSESSIVE.sub("", name))
        found = self.candidates(key)
        if len(found) != 1:
            return None
        if key in self._taken and key not in self._stated:
            is_own_name = found[0].first_name == key
            if not is_own_name or any(key in words(other).split() for other in self._others):
                return None
        return found[0]

    def doubt_about(self, name: str) -> str:
        """Return a sentence on a name that may mean several people."""
        options = [person.name for person in self.candidates(name)]
        return doubt_between(name, options if len(options) > 1 else [*options, "somebody else"])

    def all_named(self, names: Iterable[str]) -> list[Person]:
        """Return the people whom these names mean, each once."""
        return list(dict.fromkeys(filter(None, map(self.named, names))))

    def mentioned_in(self, text: str) -> list[Person]:
        """Return the people whom a text names, each once."""
        return self.all_named(self.names_in(text))

    def names_in(self, text: str) -> list[str]:
        """Return the words of a text that are used as the name of one or more people."""
        if not self.people:
            return []
        text = _POSSESSIVE.sub(",", plain(text))
        matches = list(_WORD.finditer(text))
        keys = [words(match[0]) for match in matches]
        found = []
        position = 0
        while position < len(keys):
            sizes = range(min(self._longest, len(keys) - position), 0, -1)
            phrases = (" ".join(keys[position : position + size]) for size in sizes)
            stated = next((phrase for phrase in phrases if phrase in self._stated), "")
            if stated:
                found.append(stated)
            elif keys[position] in self._guessed and self._reads_as_name(matches, position):
                found.append(keys[position])
            position += stated.count(" ") + 1
        return found

    def _reads_as_name(self, matches: Sequence[re.Match[str]], position: int) -> bool:
        """Return whether a word that fits a guess is no ordinary word, and no stranger's name."""
        match = matches[position]
        word, key = match[0], words(match[0])
        fitting = self._guessed[key]
        is_first_name = any(person.first_name == key for person in fitting)
        is_surname = not is_first_name and any(key in words(p.name).split() for p in fitting)
        # "Priya Shah" is not Priya Nair, and "Tom Nair" is not either.
        beside = position - 1 if is_surname else position + 1
        if 0 <= beside < len(matches) and _is_one_name(match, matches[beside]):
            return False
        if word.isupper() and any([key] == initials(words(p.name).split()) for p in fitting):
            return True
        if len(key) <= 2 and not is_first_name:
            return word.istitle() and not is_common_word(key)
        if not is_common_word(key) and not is_surname:
            return True
        before = words(matches[position - 1][0]) if position else ""
        if before in _BEFORE_A_NAME and key not in _NEVER_A_NAME and not is_surname:
            return True
        opens_sentence = match.string[: match.start()].rstrip()[-1:] in _SENTENCE_ENDS
        return word[0].isupper() and (is_first_name or not opens_sentence)


def people_directory(snapshot: Snapshot) -> PeopleDirectory:
    """Return the directory of a vault's people."""
    return snapshot.cached(PeopleDirectory)


def glossary_terms_for(snapshot: Snapshot, name: str) -> list[str]:
    """Return the terms that the glossary says stand for a name."""
    return snapshot.cached(_terms_by_meaning).get(words(name), [])


def _terms_by_meaning(snapshot: Snapshot) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {}
    for entry in glossary_entries(snapshot):
        terms.setdefault(words(re.split(r"[,;(]", plain(entry.value))[0]), []).append(entry.key)
    return terms


def doubt_between(name: str, options: Sequence[str]) -> str:
    """Return a sentence that asks which of these people a name means."""
    return f"“{name}” may be {' or '.join(options)}. Give the full name."


def _is_one_name(name: re.Match[str], beside: re.Match[str]) -> bool:
    """Return whether the word beside a name looks like another part of that name."""
    first, second = sorted((name, beside), key=lambda match: match.start())
    if name.string[first.end() : second.start()] != " " or beside[0] in WEEKDAYS:
        return False
    return name[0].istitle() and beside[0].istitle() and not is_common_word(beside[0].lower())
