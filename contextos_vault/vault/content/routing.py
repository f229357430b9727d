"""Which domains and projects a passage belongs to.

A domain tag on the passage settles it. Otherwise the passage belongs where its heading or its note
does, and also to whatever it links to or names in full. A one-word name or alias in running text
("wholesale") is too easily an ordinary word, so it counts only when nothing else does. One that is
a common word ("it", "support") counts only where it is written as a name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.links import links_in
from contextos_vault.markdown.note import Note, Section
from contextos_vault.markdown.tags import tags_in, without_tags
from contextos_vault.markdown.text import fold, without_prefix, words
from contextos_vault.vault.content.domains import (
    Domain,
    DomainOrProject,
    Project,
    aliases_of,
    domains,
    projects,
)
from contextos_vault.vault.content.people import people
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

UNSPACED_SCRIPT = lazy_pattern(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_NOT_A_NAME = lazy_pattern(r"://\S+|['’]s\b")  # an address, or a possessive ending
_LONGEST_PRONOUN = 2  # letters: "It" and "Us" are names only in capitals
_TITLE_WORDS = 2  # as in "Support sync"


class Router:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.domains = domains(snapshot)
        self.projects = projects(snapshot)
        self._by_folder: dict[str, DomainOrProject] = {}
        self._by_name: dict[str, set[DomainOrProject]] = {}
        self._inherited: dict[Note | Section, set[DomainOrProject]] = {}
        owners: list[DomainOrProject] = [*self.domains, *self.projects]
        for owner in owners:
            self._by_folder.update(dict.fromkeys(map(fold, owner.folders), owner))
            for name in filter(None, map(words, (owner.name, *aliases_of(snapshot, owner)))):
                self._by_name.setdefault(name, set()).add(owner)
        self._as_written = {n: n if UNSPACED_SCRIPT.search(n) else f" {n} " for n in self._by_name}

    def route(self, note: Note, lines: Sequence[int]) -> set[DomainOrProject]:
        text = "\n".join(note.visible[number] for number in lines)
        linked = list(self._linked_files(note, lines))
        named = self.named_in(text, whole_names_only=True) | self._in_folders(linked)
        if tagged := self._tagged(text):
            return tagged | {owner for owner in named if isinstance(owner, Project)}
        label, colon, _ = without_prefix(note.visible[lines[0]]).partition(":")
        labelled = self._by_name.get(words(label), set()) if colon else set()
        found = named | (labelled or self._above(note, lines[0]))
        if not any(isinstance(owner, Domain) for owner in found):
            meetings = (p for p in linked if self._snapshot.kind(p) is Kind.MEETING)
            notes = filter(None, map(self._snapshot.note, meetings))
            found = found.union(self.named_in(text), *map(self.of_note, notes))
        return found

    def of_note(self, note: Note) -> set[DomainOrProject]:
        """Where a whole note belongs: by folder, properties, or a line of tags at its top."""
        if note not in self._inherited:
            properties = note.properties
            keys = ("domain", "domains", "project", "projects")
            names = (name for key in keys for name in properties.texts(key))
            found = self._in_folders([note.path]).union(*map(self._called, names))
            tags = " ".join(f"#{tag.removeprefix('#')}" for tag in properties.texts("tags"))
            first = next((line for line in note.visible if line.strip()), "")
            found |= self._tagged(tags if without_tags(first) else f"{tags} {first}")
            self._inherited[note] = found
        return self._inherited[note]

    def named_in(self, text: str, *, whole_names_only: bool = False) -> set[DomainOrProject]:
        padded = _padded_words(text) if self._by_name else ""
        return {
            owner
            for name, written in self._as_written.items()
            if written in padded
            if " " in name or (not whole_names_only and _is_meant_as_name(name, text))
            for owner in self._by_name[name]
        }

    def suggest(self, note: Note, lines: Sequence[int]) -> str | None:
        """The one domain that the people and projects in a passage point to."""
        text = "\n".join(note.visible[number] for number in lines)
        padded = _padded_words(text)
        votes: defaultdict[str, float] = defaultdict(float)
        for names, associated in self._associations:
            if any(f" {name} " in padded for name in names):
                for domain in associated:
                    votes[domain] += 1 / len(associated)
        for project in (o for o in self.route(note, lines) if isinstance(o, Project)):
            for owner in set().union(*map(self._called, project.domains)):
                votes[owner.name] += 2
        ranked = sorted(votes.items(), key=lambda vote: -vote[1])
        is_clear = len(ranked) == 1 or (ranked and ranked[0][1] > ranked[1][1])
        return ranked[0][0] if is_clear else None

    def is_label(self, note: Note, line: int) -> bool:
        return bool(self._labelled(without_prefix(note.visible[line])))

    def _labelled(self, title: str) -> set[DomainOrProject]:
        return self._tagged(title) | self._by_name.get(words(title), set())

    def _above(self, note: Note, line: int) -> set[DomainOrProject]:
        """A bullet that is just a domain's name or tag heads its sub-bullets like a heading."""
        for parent in note.items_around(line):
            if found := self._labelled(without_prefix(note.visible[parent.start])):
                return found
        return self._around(note, note.section_at(line))

    def _around(self, note: Note, section: Section | None) -> set[DomainOrProject]:
        if section is None:
            return self.of_note(note)
        if section not in self._inherited:
            outer = self._around(note, section.parent)
            title = note.visible[section.start].lstrip("# ")
            exact = self._labelled(title)
            exact |= self._in_folders(self._linked_files(note, [section.start]))
            replaces = any(isinstance(owner, Domain) for owner in exact)
            mentioned = exact or self.named_in(title)
            self._inherited[section] = exact if replaces else outer | mentioned
        return self._inherited[section]

    def _called(self, name: str) -> set[DomainOrProject]:
        """The owners that a property's value names, be it a name, a tag or a link."""
        found = self._by_name.get(words(name), set())
        parts = (words(part) for part in re.split(r"[/|,]", name))
        return found or set().union(*(self._by_name.get(part, ()) for part in parts))

    def _tagged(self, text: str) -> set[DomainOrProject]:
        found: set[DomainOrProject] = set()
        for tag in tags_in(text):
            family, _, rest = fold(tag.name).partition("/")
            if family in ("domain", "project"):
                named = self._by_name.get(words(rest.partition("/")[0]), set())
                found |= {o for o in named if isinstance(o, Domain) == (family == "domain")}
        return found

    def _linked_files(self, note: Note, lines: Iterable[int]) -> Iterable[str]:
        links = (link for n in lines for link in links_in(note.lines[n], note.visible[n]))
        resolver = self._snapshot.resolver
        return filter(None, (resolver.resolve(link.target, note.path) for link in links))

    def _in_folders(self, paths: Iterable[str]) -> set[DomainOrProject]:
        folders = (
            "/".join(parts[:depth])
            for parts in (fold(path).split("/") for path in paths)
            for depth in range(2, len(parts))
        )
        return {self._by_folder[folder] for folder in folders if folder in self._by_folder}

    @cached_property
    def _associations(self) -> list[tuple[set[str], set[str]]]:
        """For each person, the names they go by and the domains whose notes link to them."""
        linked: dict[str, set[str]] = {}
        for domain in self.domains:
            for note in filter(None, map(self._snapshot.note, (domain.home, domain.dashboard))):
                for path in self._linked_files(note, range(len(note.lines))):
                    linked.setdefault(path, set()).add(domain.name)
        known = people(self._snapshot)
        first_names = Counter(person.first_name for person in known)
        found = []
        for person in (person for person in known if person.path in linked):
            first = person.first_name
            names = {*map(words, (person.name, *person.aliases))}
            found.append(
                (names | ({first} if first_names[first] == 1 else set()), linked[person.path])
            )
        return found


def _padded_words(text: str) -> str:
    return f" {words(without_tags(_NOT_A_NAME.sub(' ', text)))} "


def _is_meant_as_name(word: str, text: str) -> bool:
    """Return whether a one-word name that stands in `text` is more than an ordinary word there."""
    if not is_common_word(word) or words(text) == word:
        return True
    if not text.isupper() and re.search(rf"\b{re.escape(word.upper())}\b", text):
        return True
    if len(word) <= _LONGEST_PRONOUN:
        return False
    is_title = len(words(text).split()) <= _TITLE_WORDS and words(text).startswith(f"{word} ")
    # A capital in mid-sentence makes a name. At a sentence's start it tells nothing.
    return is_title or bool(re.search(rf"[\w,] {re.escape(word.capitalize())}\b", text))
