"""Decide which domains and projects a passage belongs to.

A domain tag on the passage settles it. Otherwise the passage belongs where its heading or its note
does, and also to whatever it links to or names in full. A one-word name or alias in running text
("wholesale") is too easily an ordinary word, so it counts only when nothing else does. One that is
a common word ("it", "support") counts only where it is written as a name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename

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
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import is_common_word

UNSPACED_SCRIPT = lazy_pattern(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_NOT_A_NAME = lazy_pattern(r"://\S+|['’]s\b")  # an address, or a possessive ending
_LONGEST_PRONOUN = 2  # letters: "It" and "Us" are names only in capitals
_TITLE_WORDS = 2  # at most, in a title such as "Support sync"
_PROJECT_VOTES = 2  # a project says twice as much about a passage's domain as a person does


class Router:
    """Finds the domains and projects that notes and passages belong to."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.domains = domains(snapshot)
        self.projects = projects(snapshot)
        self._by_folder: dict[str, DomainOrProject] = {}
        self._by_name: dict[str, set[DomainOrProject]] = {}
        self._inherited: dict[Note | Section, set[DomainOrProject]] = {}
        owners: list[DomainOrProject] = [*self.domains, *self.projects]
        for owner in owners:
            # An area or a project of the owner's may be a single note.
            main_note = owner.dashboard if isinstance(owner, Domain) else owner.home
            self._by_folder.update(dict.fromkeys(map(fold, (*owner.folders, main_note)), owner))
            area = basename(owner.area) if isinstance(owner, Domain) else ""
            for name in (owner.name, area, *aliases_of(snapshot, owner)):
                if key := words(name):
                    self._by_name.setdefault(key, set()).add(owner)
        # Spaces around a name make it match whole words, except in a script that has no spaces.
        self._needles = {n: n if UNSPACED_SCRIPT.search(n) else f" {n} " for n in self._by_name}

    def route(self, note: Note, lines: Sequence[int]) -> set[DomainOrProject]:
        """Return the domains and projects that these lines of a note belong to."""
        text = "\n".join(note.visible[number] for number in lines)
        linked = list(self._linked_files(note, lines))
        named = self.named_in(text, whole_names_only=True) | self._in_folders(linked)
        if tagged := self._tagged(text):
            return tagged | {owner for owner in named if isinstance(owner, Project)}
        label, colon, _ = without_prefix(note.visible[lines[0]]).partition(":")
        labelled = self._by_name.get(words(label), set()) if colon else set()
        found = named | (labelled or self._inherited_by_line(note, lines[0]))
        if not any(isinstance(owner, Domain) for owner in found):
            found |= self.named_in(text)
            for path in linked:
                is_meeting = self._snapshot.kind(path) is Kind.MEETING
                if is_meeting and (meeting := self._snapshot.note(path)):
                    found |= self.of_note(meeting)
        return found

    def of_note(self, note: Note) -> set[DomainOrProject]:
        """Return where a whole note belongs, by its folder, properties, or opening line of tags."""
        if note not in self._inherited:
            properties = note.properties
            keys = ("domain", "domains", "project", "projects")
            names = (name for key in keys for name in properties.texts(key))
            found = self._in_folders([note.path]).union(*map(self._named_by_property, names))
            tags = " ".join(f"#{tag.removeprefix('#')}" for tag in properties.texts("tags"))
            first = next((line for line in note.visible if line.strip()), "")
            found |= self._tagged(tags if without_tags(first) else f"{tags} {first}")
            self._inherited[note] = found
        return self._inherited[note]

    def named_in(self, text: str, *, whole_names_only: bool = False) -> set[DomainOrProject]:
        """Return the domains and projects whose name or alias is in a text.

        With `whole_names_only`, a name of just one word does not count.
        """
        padded = _padded_words(text) if self._by_name else ""
        return {
            owner
            for name, needle in self._needles.items()
            if needle in padded
            if " " in name or (not whole_names_only and _is_meant_as_name(name, text))
            for owner in self._by_name[name]
        }

    def suggest(self, note: Note, lines: Sequence[int]) -> str | None:
        """Return the domain that a passage's people and projects point to most, unless tied."""
        text = "\n".join(note.visible[number] for number in lines)
        padded = _padded_words(text)
        votes: defaultdict[str, float] = defaultdict(float)
        for names, associated in self._domains_by_person:
            if any(f" {name} " in padded for name in names):
                for domain in associated:
                    votes[domain] += 1 / len(associated)
        for project in (o for o in self.route(note, lines) if isinstance(o, Project)):
            for owner in set().union(*map(self._named_by_property, project.domains)):
                votes[owner.name] += _PROJECT_VOTES
        ranked = sorted(votes.items(), key=lambda vote: -vote[1])
        is_clear = len(ranked) == 1 or (ranked and ranked[0][1] > ranked[1][1])
        return ranked[0][0] if is_clear else None

    def is_label(self, note: Note, line: int) -> bool:
        """Return whether a line is just the name of a domain or project, or has its tag."""
        return bool(self._named_by_label(without_prefix(note.visible[line])))

    def _named_by_label(self, title: str) -> set[DomainOrProject]:
        """Return the domains and projects that a title is tagged with, or is the name of."""
        return self._tagged(title) | self._by_name.get(words(title), set())

    def _inherited_by_line(self, note: Note, line: int) -> set[DomainOrProject]:
        """Return where a line belongs by its parent bullets, or else by its section.

        A bullet that is just a name, or has a tag, applies to its sub-bullets as a heading would.
        """
        for parent in note.items_around(line):
            if found := self._named_by_label(without_prefix(note.visible[parent.start])):
                return found
        return self._inherited_by_section(note, note.section_at(line))

    def _inherited_by_section(self, note: Note, section: Section | None) -> set[DomainOrProject]:
        """Return where a section belongs, by its heading and by what is around it.

        A heading that names, tags or links to a domain overrides the outer sections. Any other adds
        to them.
        """
        if section is None:
            return self.of_note(note)
        if section not in self._inherited:
            outer = self._inherited_by_section(note, section.parent)
            title = note.visible[section.start].lstrip("# ")
            exact = self._named_by_label(title)
            exact |= self._in_folders(self._linked_files(note, [section.start]))
            overrides = any(isinstance(owner, Domain) for owner in exact)
            mentioned = exact or self.named_in(title)
            self._inherited[section] = exact if overrides else outer | mentioned
        return self._inherited[section]

    def _named_by_property(self, name: str) -> set[DomainOrProject]:
        """Return what a property's value names, whether it is a name, a tag or a link."""
        found = self._by_name.get(words(name), set())
        parts = (words(part) for part in re.split(r"[/|,]", name))
        return found or set().union(*(self._by_name.get(part, ()) for part in parts))

    def _tagged(self, text: str) -> set[DomainOrProject]:
        """Return the domains and projects of the `#domain/…` and `#project/…` tags in a text."""
        found: set[DomainOrProject] = set()
        for tag in tags_in(text):
            family, _, rest = fold(tag.name).partition("/")
            if family in ("domain", "project"):
                named = self._by_name.get(words(rest.partition("/")[0]), set())
                found |= {o for o in named if isinstance(o, Domain) == (family == "domain")}
        return found

    def _linked_files(self, note: Note, lines: Iterable[int]) -> Iterable[str]:
        """Return the paths that the visible links on these lines lead to."""
        links = (link for n in lines for link in links_in(note.lines[n], note.visible[n]))
        resolver = self._snapshot.resolver
        return filter(None, (resolver.resolve(link.target, note.path) for link in links))

    def _in_folders(self, paths: Iterable[str]) -> set[DomainOrProject]:
        """Return the domains and projects whose folders hold any of these paths."""
        folders = (
            "/".join(parts[:depth])
            for parts in (fold(path).split("/") for path in paths)
            for depth in range(2, len(parts) + 1)
        )
        return {self._by_folder[folder] for folder in folders if folder in self._by_folder}

    @cached_property
    def _domains_by_person(self) -> list[tuple[set[str], set[str]]]:
        """Return each person's names, with the domains whose context or dashboard links to them."""
        linked_from: dict[str, set[str]] = {}
        for domain in self.domains:
            for note in filter(None, map(self._snapshot.note, (domain.context, domain.dashboard))):
                written = sorted(set(range(len(note.lines))) - generated_lines(note))
                for path in self._linked_files(note, written):
                    linked_from.setdefault(path, set()).add(domain.name)
        everyone = people(self._snapshot)
        first_names = Counter(person.first_name for person in everyone)
        found = []
        for person in everyone:
            if person.path in linked_from:
                names = set(map(words, (person.name, *person.aliases)))
                if first_names[person.first_name] == 1:
                    names.add(person.first_name)
                found.append((names, linked_from[person.path]))
        return found


def _padded_words(text: str) -> str:
    """Return a text's `words` between two spaces, without tags, addresses or possessives."""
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
