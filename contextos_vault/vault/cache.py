"""A card for each note, with the little that is asked of all notes, so that few need reading."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from contextos_vault.markdown.fingerprints import lines_code
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import Properties
from contextos_vault.storage.cache import recall, remember
from contextos_vault.storage.reading import (
    UNSURE,
    TextFile,
    UnreadableError,
    decode,
    read_bytes,
    stamps_of,
)
from contextos_vault.storage.workers import spread
from contextos_vault.vault.meeting_keys import key_codes
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.privacy import holds_transcript, is_marked_private, linked_at_top
from contextos_vault.vault.withholding import cited_targets

DIGEST_LENGTH = 32

_NAME = "cards"
_CONFIRM = lazy_pattern(r"\[(?i:confirm)")
_KEPT = frozenset(
    {"aliases", "date", "updated", "created", "saved", "week_of", "transcript-status"}
)


class Card(NamedTuple):
    stamp: int = UNSURE
    digest: str = ""  # of the text; none if it cannot be read
    is_marked_private: bool = False
    values: dict[str, Any] | None = None
    meetings: tuple[str, ...] = ()  # what a transcript's properties link to
    lines_code: str = ""  # by which distillation knows an old note again
    key_codes: tuple[str, ...] = ()  # of its title and attendees
    has_confirm_mark: bool = False  # or what looks like one
    sources: tuple[str, ...] = ()  # the targets of the links that it cites

    @property
    def properties(self) -> Properties:
        """Only its dates, its transcript's status, and unless it is marked private its aliases."""
        return Properties(values=self.values or {})


def card_of(note: Note) -> Card:
    is_private = is_marked_private(note)
    kept = _KEPT - {"aliases"} if is_private else _KEPT
    values = {
        k: v for k, v in note.properties.values.items() if k in kept and v not in (None, [None])
    }
    meetings = tuple(linked_at_top(note)) if holds_transcript(note.path) else ()
    codes = lines_code(note.lines), key_codes(note.properties), bool(_CONFIRM.search(note.text))
    digest, sources = digest_of(note.text), cited_targets(note.text)
    return Card(UNSURE, digest, is_private, values or None, meetings, *codes, sources)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:DIGEST_LENGTH]


Unsure = tuple[str, int, str]  # a path, its stamp, and the digest on its old card


class _Survey(NamedTuple):
    known: dict[str, Card]
    cards: dict[str, Card]
    unsure: list[Unsure]


class CardsNeededError(Exception):
    """Work that was begun before the cards were made has turned out to need them."""


class Catalog:
    """The cards of the notes on disk, as they are when first asked for.

    Cards come from `earlier`, else from the cache, if the file's stamp is the same. Those
    `doubted` are read whatever their stamp. If `only_doubted`, no other file is looked at.
    """

    def __init__(
        self,
        root: Path,
        index: PathIndex,
        earlier: "Catalog | None" = None,
        doubted: Collection[str] = (),
        *,
        only_doubted: bool = False,
    ) -> None:
        self._root, self.index = root, index
        self._cards: dict[str, Card] | None = None
        self._doubted: set[str] = set(doubted)
        self._earlier: dict[str, Card] | None = earlier._cards if earlier else None
        if earlier and self._earlier is None:  # nobody asked for its cards, so its doubts stand
            self._earlier, self._doubted = earlier._earlier, self._doubted | earlier._doubted
            only_doubted = only_doubted and earlier._only_doubted
        self._only_doubted: bool = only_doubted and self._earlier is not None
        self.derived: dict[Hashable, Any] = {}  # what others work out from these cards alone

    def is_outdated(self) -> bool:
        """Whether a note has another text than the cards that later answers would build on."""
        held: dict[str, Card] = self._cards or self._earlier or {}
        for path, stamp in stamps_of(self._root, held).items():
            if stamp == UNSURE or stamp != held[path].stamp:
                [(_, card)] = _read(self._root, [(path, stamp, held[path].digest)])
                if card and card.digest != held[path].digest:
                    return True
        return False

    def __getstate__(self) -> dict[str, Any]:
        """As it is sent to another process."""
        return {"_cards": self.cards, "index": self.index, "derived": {}}

    @property
    def cards(self) -> dict[str, Card]:
        if self._cards is None:
            return self.completed(spread(_read, self._root, self.unsure))
        return self._cards

    @property
    def unsure(self) -> list[Unsure]:
        """The notes that must be read before the cards are known."""
        return self._survey.unsure if self._cards is None else []

    def completed(self, read: Iterable[tuple[str, Card | None]]) -> dict[str, Card]:
        """The cards, given those of the `unsure` notes. None says that the text is the same."""
        known, cards, unsure = self._survey
        stamps = {path: stamp for path, stamp, _ in unsure}
        for path, card in read:
            card = card or cards[path]
            cards[path] = card._replace(stamp=stamps[path]) if card.digest else card
        is_news = len(cards) != len(known) or any(cards[p] != known.get(p) for p in stamps)
        if is_news and not self._only_doubted:
            remember(self._root, _NAME, "", (list(cards), list(map(tuple, cards.values()))))
        self._cards, self._earlier = cards, None
        del self._survey
        return cards

    @cached_property
    def _survey(self) -> "_Survey":
        known = self._earlier or self._recalled()
        stamps = stamps_of(self._root, self._doubted if self._only_doubted else self.index.kinds)
        cards = dict(known) if self._only_doubted else {p: known.get(p, _NONE) for p in stamps}
        unsure = [
            (path, stamp, cards[path].digest)
            for path, stamp in stamps.items()
            if stamp != cards[path].stamp or stamp == UNSURE or path in self._doubted
        ]
        return _Survey(known, cards, unsure)

    def _recalled(self) -> dict[str, Card]:
        paths, rows = recall(self._root, _NAME, "") or ((), ())
        return dict(zip(paths, map(Card._make, rows), strict=True))


class Unmade(Catalog):
    """Stands in for a catalog while its cards are being made."""

    def __init__(self) -> None:
        self.derived = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"derived": {}}

    @property
    def cards(self) -> dict[str, Card]:
        raise CardsNeededError


_NONE = Card()


def _read(root: Path, files: list[Unsure]) -> list[tuple[str, Card | None]]:
    """None for a note whose text is still that of its card."""
    found: list[tuple[str, Card | None]] = []
    for path, _, digest in files:
        try:
            text = decode(read_bytes(f"{root}/{path}")).text
        except UnreadableError:
            found.append((path, _NONE))
        else:
            is_same = digest and digest == digest_of(text)
            found.append((path, None if is_same else card_of(Note(path, text))))
    return found


_ROOM = 8_000_000  # bytes; parsed, a note takes up to thirty times its size
_A_NOTE = 500  # what even an empty one takes, in those terms


@dataclass(frozen=True)
class Stored:
    """A file as it was on disk."""

    data: bytes
    file: TextFile
    note: Note


def unpacked(
    path: str, data: bytes, read: Callable[[bytes], TextFile], statuses: Mapping[str, str]
) -> Stored:
    file = read(data)
    return Stored(data, file, Note(path, file.text, statuses))


class _Shelf:
    def __init__(self) -> None:
        self._files: OrderedDict[str, Stored] = OrderedDict()
        self._used = 0
        self._guard = threading.Lock()

    def stored(
        self, path: str, data: bytes, read: Callable[[bytes], TextFile], statuses: Mapping[str, str]
    ) -> Stored:
        with self._guard:
            stored = self._files.get(path)
            if stored and stored.data == data and stored.note.task_statuses == statuses:
                self._files.move_to_end(path)
                return stored
            if stored:
                self._drop(path)
            stored = self._files[path] = unpacked(path, data, read, statuses)
            self._used += len(data) + _A_NOTE
            while self._used > _ROOM:
                self._drop(next(iter(self._files)))
        return stored

    def clear(self) -> None:
        with self._guard:
            self._files.clear()
            self._used = 0

    def _drop(self, path: str) -> None:
        stored = self._files.pop(path)
        self._used -= len(stored.data) + _A_NOTE
        stored.note.forget_derived()


SHELF = _Shelf()
