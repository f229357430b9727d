"""A card for each note, with the little that is asked of all notes, so that few need reading."""

import hashlib
import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache

from contextos_vault.markdown.fingerprints import lines_code
from contextos_vault.markdown.lazy import lazy_pattern
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import Properties
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.storage.encoding import TextFile, UnreadableError, decode
from contextos_vault.storage.reading import NO_SIGNATURE, file_signatures, read_bytes
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.meeting_keys import key_codes
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.privacy import privacy_marks
from contextos_vault.vault.withholding import cited_targets

DIGEST_LENGTH = 32

_NAME = "metadata"
_PARSED_BYTES = 8_000_000  # of notes kept in memory; parsed, they take up to thirty times that
_BYTES_A_NOTE = 500  # what even an empty note takes, in those terms
_CONFIRM = lazy_pattern(r"\[(?i:confirm)")
_KEPT = frozenset(
    {"aliases", "date", "updated", "created", "saved", "week_of", "transcript-status"}
)


class NoteMetadata(NamedTuple):
    stamp: int = NO_SIGNATURE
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


def metadata_of(note: Note) -> NoteMetadata:
    """Extract a note's metadata, without its file signature."""
    marks = privacy_marks(note)
    kept = _KEPT - {"aliases"} if marks.is_marked_private else _KEPT
    values = {
        name: value
        for name, value in note.properties.values.items()
        if name in kept and value not in (None, [None])
    }
    return NoteMetadata(
        digest=digest_of(note.text),
        is_marked_private=marks.is_marked_private,
        values=values or None,
        meetings=marks.meetings,
        lines_code=lines_code(note.lines),
        key_codes=key_codes(note.properties),
        has_confirm_mark=bool(_CONFIRM.search(note.text)),
        sources=cited_targets(note.text),
    )


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:DIGEST_LENGTH]


Unsure = tuple[str, int, str]  # a path, its stamp, and the digest on its old card


class _Survey(NamedTuple):
    known: dict[str, NoteMetadata]
    metadata: dict[str, NoteMetadata]
    unsure: list[Unsure]


class CardsNeededError(Exception):
    """Work that was begun before the cards were made has turned out to need them."""


class MetadataCache:
    """The cards of the notes on disk, as they are when first asked for.

    Cards come from `earlier`, else from the cache, if the file's stamp is the same. Those
    `doubted` are read whatever their stamp. If `only_doubted`, no other file is looked at.
    """

    def __init__(
        self,
        root: Path,
        index: PathIndex,
        earlier: "MetadataCache | None" = None,
        dirty_paths: Collection[str] = (),
        *,
        only_dirty: bool = False,
    ) -> None:
        self._root, self.index = root, index
        self._metadata: dict[str, NoteMetadata] | None = None
        self._dirty_paths: set[str] = set(dirty_paths)
        self._earlier: dict[str, NoteMetadata] | None = earlier._metadata if earlier else None
        if earlier and self._earlier is None:  # nobody asked for its cards, so its doubts stand
            self._earlier, self._dirty_paths = (
                earlier._earlier,
                self._dirty_paths | earlier._dirty_paths,
            )
            only_dirty = only_dirty and earlier._only_dirty
        self._only_dirty: bool = only_dirty and self._earlier is not None
        self.results: dict[Hashable, Any] = {}  # for `Snapshot.cached`

    def is_outdated(self) -> bool:
        """Whether a note has another text than the cards that later answers would build on."""
        held: dict[str, NoteMetadata] = self._metadata or self._earlier or {}
        for path, stamp in file_signatures(self._root, held).items():
            if stamp == NO_SIGNATURE or stamp != held[path].stamp:
                [(_, card)] = _read(self._root, [(path, stamp, held[path].digest)])
                if card and card.digest != held[path].digest:
                    return True
        return False

    def __getstate__(self) -> dict[str, Any]:
        """As it is sent to another process."""
        return {"_metadata": self.metadata, "index": self.index, "results": {}}

    @property
    def metadata(self) -> dict[str, NoteMetadata]:
        if self._metadata is None:
            return self.completed(parallel_map(_read, self._root, self.unsure))
        return self._metadata

    @property
    def unsure(self) -> list[Unsure]:
        """The notes that must be read before the cards are known."""
        return self._survey.unsure if self._metadata is None else []

    def completed(self, read: Iterable[tuple[str, NoteMetadata | None]]) -> dict[str, NoteMetadata]:
        """The cards, given those of the `unsure` notes. None says that the text is the same."""
        known, metadata, unsure = self._survey
        stamps = {path: stamp for path, stamp, _ in unsure}
        for path, card in read:
            card = card or metadata[path]
            metadata[path] = card._replace(stamp=stamps[path]) if card.digest else card
        is_news = len(metadata) != len(known) or any(metadata[p] != known.get(p) for p in stamps)
        if is_news and not self._only_dirty:
            save_cached(
                self._root, _NAME, "", (list(metadata), list(map(tuple, metadata.values())))
            )
        self._metadata, self._earlier = metadata, None
        del self._survey
        return metadata

    @cached_property
    def _survey(self) -> "_Survey":
        known = self._earlier or self._recalled()
        stamps = file_signatures(
            self._root, self._dirty_paths if self._only_dirty else self.index.kinds
        )
        metadata = dict(known) if self._only_dirty else {p: known.get(p, _NONE) for p in stamps}
        unsure = [
            (path, stamp, metadata[path].digest)
            for path, stamp in stamps.items()
            if stamp != metadata[path].stamp or stamp == NO_SIGNATURE or path in self._dirty_paths
        ]
        return _Survey(known, metadata, unsure)

    def _recalled(self) -> dict[str, NoteMetadata]:
        paths, rows = load_cached(self._root, _NAME, "") or ((), ())
        return dict(zip(paths, map(NoteMetadata._make, rows), strict=True))


class Unmade(MetadataCache):
    """Stands in for a catalog while its cards are being made."""

    def __init__(self) -> None:
        self.results = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"results": {}}

    @property
    def metadata(self) -> dict[str, NoteMetadata]:
        raise CardsNeededError


_NONE = NoteMetadata()


def _read(root: Path, files: list[Unsure]) -> list[tuple[str, NoteMetadata | None]]:
    """None for a note whose text is still that of its card."""
    found: list[tuple[str, NoteMetadata | None]] = []
    for path, _, digest in files:
        try:
            text = decode(read_bytes(f"{root}/{path}")).text
        except UnreadableError:
            found.append((path, _NONE))
        else:
            is_same = digest and digest == digest_of(text)
            found.append((path, None if is_same else metadata_of(Note(path, text))))
    return found


@dataclass(frozen=True)
class LoadedFile:
    """A file as it was on disk."""

    data: bytes
    file: TextFile
    note: Note


def load_file(
    path: str, data: bytes, read: Callable[[bytes], TextFile], statuses: Mapping[str, str]
) -> LoadedFile:
    file = read(data)
    return LoadedFile(data, file, Note(path, file.text, statuses))


class ParsedNoteCache(LRUCache[str, LoadedFile]):
    """Holds the files read lately, so that bytes that are read again are not parsed again."""

    def __init__(self) -> None:
        super().__init__(_PARSED_BYTES, lambda loaded: len(loaded.data) + _BYTES_A_NOTE)
        self._lock = threading.Lock()

    def load(
        self, path: str, data: bytes, read: Callable[[bytes], TextFile], statuses: Mapping[str, str]
    ) -> LoadedFile:
        """Return what `load_file` would, reusing the note if the bytes are the same."""
        with self._lock:
            loaded = self.get(path)
            if loaded and loaded.data == data and loaded.note.task_statuses == statuses:
                return loaded
            self.pop(path, None)
            loaded = load_file(path, data, read, statuses)
            if self.getsizeof(loaded) <= self.maxsize:
                self[path] = loaded
        return loaded

    def __delitem__(self, path: str) -> None:
        self[path].note.clear_cached()
        super().__delitem__(path)


parsed_note_cache = ParsedNoteCache()
