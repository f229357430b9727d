"""What an index back end does. It holds search terms and vectors by content, and no paths."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from contextos_vault.errors import VaultError


class IndexUnavailableError(VaultError):
    """The back end cannot be used now. The message gives the cause and the next step."""


class Entry(NamedTuple):
    """One passage of a note."""

    key: str  # a digest of the text that its vector is made from
    terms: str  # with spaces between: lower-case letters and digits only, with repeats


class Indexed(NamedTuple):
    note: str
    entries: Sequence[Entry]
    record: bytes = b""  # which a back end may keep, to spare the reader a parse


class Wanted(NamedTuple):
    notes: Collection[str]
    state: str = ""  # a digest of them, by which to see at once that nothing has changed
    secrecy: str = ""  # a digest of what is kept from the index. It changes, so no trace may stay.


Reader = Callable[[Sequence[str]], Iterable[Indexed]]  # it may leave out some of those asked for


@dataclass(frozen=True)
class Frequencies:
    passages: int
    mean_length: float  # in terms
    holding: Mapping[str, int]  # how many passages hold each term


class Backend(Protocol):
    """A note is named by a digest of its content. A vector is little-endian float32, of length 1.

    After `sync`, each method speaks only of the notes that it was given, or of those `among` them.
    Any method may raise IndexUnavailableError.
    """

    name: str

    def sync(self, wanted: Wanted, read: Reader) -> int:
        """Store those that are not stored yet, and say how many that was."""

    def records(self, notes: Collection[str]) -> dict[str, bytes]:
        """Those that it has kept."""

    def frequencies(self, terms: Sequence[str]) -> Frequencies: ...

    def by_keyword(
        self, terms: Sequence[str], limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Notes that hold any of the terms, the one with the best passage first."""

    def unembedded(self, model: str) -> list[tuple[str, str]]:
        """The note and the key of each passage that has no vector, each key once."""

    def add_vectors(self, model: str, vectors: Mapping[str, bytes]) -> None:
        """They are kept at once, so an interrupted build resumes."""

    def vectors(self, model: str, keys: Collection[str]) -> dict[str, bytes]: ...

    def by_vector(
        self, model: str, vector: bytes, limit: int, among: Collection[str] | None = None
    ) -> list[str]:
        """Notes, the one with the nearest passage first."""

    def tidy(self) -> None:
        """Drop what nobody is likely to need again. Only `vault index` calls this."""

    def verify(self) -> None:
        """Look for damage that a search would not notice. It is slow, and for `vault doctor`."""

    def close(self) -> None: ...
