"""Cache the metadata of every note on disk, and the notes parsed lately in memory.

Code that filters the whole vault goes by the metadata, so that it need not open every file.
"""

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
from contextos_vault.storage.reading import HeldOpenError, read_bytes
from contextos_vault.storage.signatures import NO_SIGNATURE, file_signatures
from contextos_vault.storage.workers import parallel_map
from contextos_vault.vault.layout import Layout
from contextos_vault.vault.meeting_keys import key_codes
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.privacy import privacy_marks
from contextos_vault.vault.withholding import cited_targets

DIGEST_LENGTH = 32

_NAME = "metadata"
_PARSED_BYTES = 8_000_000  # of notes kept in memory; parsed, they take up to thirty times that
_BYTES_A_NOTE = 500  # what even an empty note takes, in those terms
_CONFIRM = lazy_pattern(r"\[(?i:confirm)")
_OPEN_BOX = lazy_pattern(r"\[(?<=[ \t]\[)[^xX\]\n-]\][ \t].*")
_YEAR = lazy_pattern(r"20[0-9][0-9]")
_KEPT = frozenset(
    {"aliases", "date", "updated", "created", "saved", "week_of", "transcript-status"}
    | {"due", "deadline"}
)


class NoteMetadata(NamedTuple):
    """Holds the few things that are asked of every note, and none of its prose."""

    signature: int = NO_SIGNATURE
    digest: str = ""  # of the text; empty if it cannot be read
    is_marked_private: bool = False
    values: dict[str, Any] | None = None
    meetings: tuple[str, ...] = ()  # what a transcript's properties link to
    lines_code: str = ""  # by which distillation knows an old note again
    key_codes: tuple[str, ...] = ()  # of its title and attendees
    has_confirm_mark: bool = False  # or what looks like one
    sources: tuple[str, ...] = ()  # the targets of the links that it cites
    has_conflict_marker: bool = False  # or what looks like one
    has_open_box: bool = False  # or what looks like one
    has_dated_box: bool = False  # one of those has a year on its line
    session: str = ""  # the key of the session whose turns it holds

    @property
    def properties(self) -> Properties:
        """Return its dates, its transcript status and, unless marked private, its aliases."""
        return Properties(values=self.values or {})


def metadata_of(note: Note) -> NoteMetadata:
    """Extract a note's metadata, without its file signature."""
    marks = privacy_marks(note)
    kept = _KEPT - {"aliases"} if marks.is_marked_private or marks.session else _KEPT
    values = {
        name: value
        for name in sorted(kept)
        if (value := note.properties.value(name)) not in (None, [None])
    }
    boxes = _OPEN_BOX.findall(note.text)
    return NoteMetadata(
        digest=digest_of(note.text),
        is_marked_private=marks.is_marked_private,
        values=values or None,
        meetings=marks.meetings,
        lines_code=lines_code(note.lines),
        key_codes=key_codes(note.properties),
        has_confirm_mark=bool(_CONFIRM.search(note.text)),
        sources=cited_targets(note.text),
        has_conflict_marker="<<<<<<<" in note.text,
        has_open_box=bool(boxes),
        has_dated_box=any(map(_YEAR.search, boxes)),
        session=marks.session,
    )


def unreadable_metadata(error: object) -> NoteMetadata:
    """Return the metadata of a note that gives no text, given what loading it gave.

    A note that another program has open may be private, so its lines elsewhere are withheld.
    """
    return NoteMetadata(is_marked_private=isinstance(error, HeldOpenError))


def digest_of(text: str) -> str:
    """Return the hash by which a text is known to be unchanged."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:DIGEST_LENGTH]


StaleEntry = tuple[str, int, str]  # a path, its signature now, and the digest that was cached


class _Scan(NamedTuple):
    """Holds the result of comparing the files' signatures with the cached ones."""

    cached: dict[str, NoteMetadata]
    metadata: dict[str, NoteMetadata]  # for the notes that exist now, stale entries included
    stale: list[StaleEntry]


class MetadataNeededError(Exception):
    """Says that work which began before the metadata was built turned out to need it."""


class MetadataCache:
    """Gives the metadata of the notes on disk, as they are when it is first asked for.

    A note's metadata comes from `earlier`, else from the disk cache, if its file signature is the
    same. The `dirty_paths` are read whatever their signature. With `only_dirty`, no other file is
    looked at.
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
        self.index = index
        self.results: dict[Hashable, Any] = {}  # for `Snapshot.cached`
        self._root = root
        self._names = index.layout.property_names
        self._basis = repr(self._names) if self._names else ""
        if earlier and earlier._basis != self._basis:
            earlier = None
        self._building = threading.RLock()  # the server's threads share one cache
        self._metadata: dict[str, NoteMetadata] | None = None
        self._dirty_paths: set[str] = set(dirty_paths)
        self._earlier: dict[str, NoteMetadata] | None = earlier._metadata if earlier else None
        if earlier and self._earlier is None:  # it never scanned, so its dirty paths still are
            self._earlier = earlier._earlier
            self._dirty_paths |= earlier._dirty_paths
            only_dirty = only_dirty and earlier._only_dirty
        self._only_dirty: bool = only_dirty and self._earlier is not None

    def is_outdated(self) -> bool:
        """Return whether any note's text differs from the one that its metadata came from."""
        cached: dict[str, NoteMetadata] = self._metadata or self._earlier or {}
        for path, signature in file_signatures(self._root, cached).items():
            if signature == NO_SIGNATURE or signature != cached[path].signature:
                stale = (path, signature, cached[path].digest)
                [(_, entry)] = _read((self._root, self._names), [stale])
                if entry and entry.digest != cached[path].digest:
                    return True
        return False

    def __getstate__(self) -> dict[str, Any]:
        """Return what a worker process needs."""
        return {"_metadata": self.metadata, "index": self.index, "results": {}}

    @property
    def metadata(self) -> dict[str, NoteMetadata]:
        """Return each note's metadata by path, reading the notes that changed."""
        if self._metadata is None:
            with self._building:
                vault = (self._root, self._names)
                return self.complete(parallel_map(_read, vault, self.stale_entries))
        return self._metadata

    @property
    def stale_entries(self) -> list[StaleEntry]:
        """Return the notes that must be read before the metadata is complete."""
        if self._metadata is not None:
            return []
        with self._building:
            return self._scan.stale if self._metadata is None else []

    def complete(self, read: Iterable[tuple[str, NoteMetadata | None]]) -> dict[str, NoteMetadata]:
        """Take the stale notes' new metadata, save the whole, and return it.

        None in place of a note's metadata says that its text has not changed.
        """
        with self._building:
            if self._metadata is None:
                self._metadata = self._merged(read)
                self._earlier = None
                del self._scan
            return self._metadata

    def _merged(self, read: Iterable[tuple[str, NoteMetadata | None]]) -> dict[str, NoteMetadata]:
        cached, metadata, stale = self._scan
        signatures = {path: signature for path, signature, _ in stale}
        for path, entry in read:
            entry = entry or metadata[path]
            metadata[path] = entry._replace(signature=signatures[path]) if entry.digest else entry
        is_changed = len(metadata) != len(cached) or any(
            metadata[path] != cached.get(path) for path in signatures
        )
        if is_changed and not self._only_dirty:
            rows = list(map(tuple, metadata.values()))
            save_cached(self._root, _NAME, self._basis, (list(metadata), rows))
        return metadata

    @cached_property
    def _scan(self) -> _Scan:
        cached = self._earlier or self._load_from_disk()
        if self._only_dirty:
            signatures = file_signatures(self._root, self._dirty_paths)
            metadata = dict(cached)
        else:
            signatures = file_signatures(self._root, self.index.kinds)
            metadata = {path: cached.get(path, _NONE) for path in signatures}
        stale = [
            (path, now, metadata[path].digest)
            for path, now in signatures.items()
            if now != metadata[path].signature or now == NO_SIGNATURE or path in self._dirty_paths
        ]
        return _Scan(cached, metadata, stale)

    def _load_from_disk(self) -> dict[str, NoteMetadata]:
        paths, rows = load_cached(self._root, _NAME, self._basis) or ((), ())
        return dict(zip(paths, map(NoteMetadata._make, rows), strict=True))


class UnbuiltMetadataCache(MetadataCache):
    """Stands in for a `MetadataCache` in a worker that must not load the vault's metadata."""

    def __init__(self) -> None:
        self.results = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"results": {}}

    @property
    def metadata(self) -> dict[str, NoteMetadata]:
        raise MetadataNeededError


_NONE = NoteMetadata()


def _read(
    vault: tuple[Path, Mapping[str, str]], files: list[StaleEntry]
) -> list[tuple[str, NoteMetadata | None]]:
    """Read the metadata of these notes. Give None for one whose text has not changed.

    `vault` is the vault's folder and its own names for properties.
    """
    root, names = vault
    found: list[tuple[str, NoteMetadata | None]] = []
    for path, _, digest in files:
        try:
            text = decode(read_bytes(f"{root}/{path}")).text
        except UnreadableError as error:
            found.append((path, unreadable_metadata(error)))
        else:
            is_same = digest and digest == digest_of(text)
            note = Note(path, text, property_names=names)
            found.append((path, None if is_same else metadata_of(note)))
    return found


@dataclass(frozen=True)
class LoadedFile:
    """Holds a file as it was on disk: its bytes, its decoded text and its note."""

    data: bytes
    file: TextFile
    note: Note


def load_file(
    path: str, data: bytes, read: Callable[[bytes], TextFile], layout: Layout
) -> LoadedFile:
    """Decode a file's bytes with `read`, and wrap the text in a `Note`."""
    file = read(data)
    return LoadedFile(data, file, layout.note(path, file.text))


class ParsedNoteCache(LRUCache[str, LoadedFile]):
    """Holds the files read lately, so that bytes that are read again are not parsed again."""

    def __init__(self) -> None:
        super().__init__(_PARSED_BYTES, lambda loaded: len(loaded.data) + _BYTES_A_NOTE)
        self._lock = threading.Lock()

    def load(
        self, path: str, data: bytes, read: Callable[[bytes], TextFile], layout: Layout
    ) -> LoadedFile:
        """Return what `load_file` would, reusing the note if the bytes are the same."""
        with self._lock:
            loaded = self.get(path)
            if loaded and loaded.data == data and layout.reads_alike(loaded.note):
                return loaded
            self.pop(path, None)
            loaded = load_file(path, data, read, layout)
            if self.getsizeof(loaded) <= self.maxsize:
                self[path] = loaded
        return loaded

    def __delitem__(self, path: str) -> None:
        self[path].note.clear_cached()
        super().__delitem__(path)


parsed_note_cache = ParsedNoteCache()
