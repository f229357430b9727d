"""A note as the index and the ranking see it. Secrets are no part of that."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from contextos_vault.index.backend import Entry
from contextos_vault.index.passages import Passage, passages_of
from contextos_vault.index.terms import terms_of
from contextos_vault.notes.dates import ISO_DATE
from contextos_vault.notes.note import Note
from contextos_vault.notes.text import plain, without_prefix
from contextos_vault.vault.secrets import redacted

# Part of every digest: a change to how notes are cut or words are read builds the index anew.
_VERSION = 1
_LABEL = re.compile(r"([^:.!?]{1,40})::? ")
_EMBEDDED = 2000  # characters; a small model reads no more


@dataclass(frozen=True, eq=False)
class Analysed:
    passage: Passage
    terms: Counter[str]
    length: int
    setting: frozenset[str]  # the terms of its headings, and of its note's name and properties
    label: frozenset[str]  # of "Name:" or "Key:" at its start
    prose: str  # what a model is given
    section: int  # the line of the heading above it

    @property
    def key(self) -> str:
        return _digest(self.prose)

    @property
    def entry(self) -> Entry:
        return Entry(self.key, [*self.terms.elements(), *sorted(self.setting)])


def note_key(note: Note, never_store: Sequence[str]) -> str:
    return _digest(f"{_VERSION} {never_store} {title_of(note)}\n{note.text}")


def title_of(note: Note) -> str:
    """A `_context` or an `_index` is known by its folder."""
    *_, folder, _ = f"/{note.path}".split("/")
    return folder if note.name.startswith("_") and folder else note.name


@lru_cache(maxsize=1024)
def analysed(note: Note, never_store: tuple[str, ...]) -> list[Analysed]:
    title = ISO_DATE.sub("", title_of(note)).strip()
    names = f"{redacted(title_of(note), never_store)} {_property_values(note, never_store)}"
    found = []
    for passage in passages_of(note):
        text = redacted(passage.text, never_store)
        headings = [redacted(section.title, never_store) for section in passage.headings]
        terms, label = (
            terms_of(text),
            _LABEL.match(plain(without_prefix(text[:200].partition("\n")[0]))),
        )
        setting = terms_of(" ".join([names, *headings]))
        place = ", ".join(filter(None, [redacted(title, never_store), *map(plain, headings[-1:])]))
        prose = f"{place}: {plain(without_prefix(text[:_EMBEDDED]))}".lstrip(": ")
        labelled = frozenset(terms_of(label[1]) if label else ())
        above = max((section.start for section in passage.headings), default=-1)
        found.append(
            Analysed(
                passage, Counter(terms), len(terms), frozenset(setting), labelled, prose, above
            )
        )
    return found


def sections_of(notes: Sequence[Sequence[Analysed]]) -> list[list[Analysed]]:
    """The runs of passages that no heading divides."""
    return [list(run) for note in notes for _, run in groupby(note, lambda one: one.section)]


def _property_values(note: Note, never_store: Sequence[str]) -> str:
    """A value is masked together with its name, which may be what makes it a secret."""
    pairs = ((name, v) for name in note.properties.values for v in note.properties.texts(name))
    lines = (f"{name}: {v}" for name, v in pairs if not ISO_DATE.match(v) and not v.isdigit())
    masked = redacted("\n".join(lines), never_store).split("\n")
    return " ".join(line.partition(": ")[2] for line in masked)[:_EMBEDDED]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
