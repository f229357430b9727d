"""Define what an index back end does: it stores search terms and vectors by content, not by path.

A *note key* is a digest of a note's title and text. A *passage key* is a digest of the text that
the passage's vector is made from. A vector is little-endian float32 and has length 1.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from contextos_vault.errors import VaultError


class IndexUnavailableError(VaultError):
    """Reports that a back end cannot be used now, with the cause and the next step."""


class PassageEntry(NamedTuple):
    """Holds what a back end stores for one passage."""

    key: str
    terms: str  # separated by spaces: lower-case letters and digits only, with repeats


class NoteEntry(NamedTuple):
    """Holds what a back end stores for one note."""

    key: str
    passages: Sequence[PassageEntry]
    record: bytes = b""  # a packed `IndexRecord`, which a back end may keep to save a later parse


class SyncTarget(NamedTuple):
    """Names the notes that a back end should hold."""

    note_keys: Collection[str]
    digest: str = ""  # of those keys, so that an unchanged vault is recognised at once
    # A digest of what is kept out of the index. When it changes, deleted terms must be purged.
    privacy_digest: str = ""


# Builds the entries for some note keys. It may skip a note that has just changed on disk, and
# it may stop early when time is up.
EntryReader = Callable[[Sequence[str]], Iterable[NoteEntry]]


@dataclass(frozen=True)
class Frequencies:
    """Holds the statistics of the whole index that BM25 needs."""

    passages: int
    mean_length: float  # of a passage, in terms
    passages_with: Mapping[str, int]  # by term; a term that no passage has is absent

    def fts5_idf(self, term: str) -> float:
        """Return an indexed term's inverse document frequency, as SQLite's FTS5 computes it."""
        count = self.passages_with[term]
        return max(math.log((self.passages - count + 0.5) / (count + 0.5)), 1e-6)


class Backend(Protocol):
    """Stores the terms and vectors of passages, and finds notes by them.

    After `sync`, each method sees only the notes of the target. `among` narrows that further, to
    the given note keys. Any method may raise IndexUnavailableError.
    """

    name: str
    is_lasting: bool  # what it stores is still there for the next search

    def sync(self, target: SyncTarget, read: EntryReader) -> int:
        """Store the target's notes that are not stored yet, and return how many that was."""

    def records(self, note_keys: Collection[str]) -> dict[str, bytes]:
        """Return the packed record of each of these notes for which one is kept."""

    def frequencies(self, terms: Sequence[str]) -> Frequencies:
        """Count all passages, and those that have each of the terms."""

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Return the keys of notes that have any of the terms, ordered by their best passage."""

    def unembedded(self, model: str) -> list[tuple[str, str]]:
        """Return a note key and the passage key for each distinct passage that has no vector."""

    def add_vectors(self, model: str, vectors: Mapping[str, bytes]) -> None:
        """Store vectors by passage key, and commit at once so that an interrupted build resumes."""

    def vectors(self, model: str, keys: Collection[str]) -> dict[str, bytes]:
        """Return the vector of each of these passage keys that has one."""

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Return the keys of notes, ordered by their passage that is nearest to the vector."""

    def tidy(self) -> None:
        """Delete what is unlikely to be needed again. This is too slow to do on every search."""

    def verify(self) -> None:
        """Raise if there is damage that a search would miss. This is slow, for `vault doctor`."""

    def close(self) -> None:
        """Close the connection to the database."""
