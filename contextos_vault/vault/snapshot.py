"""Give a read-only view of a vault at one moment, in which notes are public by default."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from contextos_vault.markdown.conflicts import merge_conflicts
from contextos_vault.markdown.memoize import Arguments, T
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import fold
from contextos_vault.storage.change import BOOKKEEPING
from contextos_vault.storage.encoding import TextFile, UnreadableError, decode
from contextos_vault.storage.reading import HeldOpenError, list_files, read_bytes
from contextos_vault.vault.cache import (
    LoadedFile,
    MetadataCache,
    NoteMetadata,
    load_file,
    metadata_of,
    parsed_note_cache,
)
from contextos_vault.vault.conflict_copies import (
    find_conflict_copies,
    suspected_copies,
)
from contextos_vault.vault.layout import Kind, Layout, read_layout
from contextos_vault.vault.own_layout import OwnLayout
from contextos_vault.vault.path_index import PathIndex
from contextos_vault.vault.paths import matches, possible_originals
from contextos_vault.vault.privacy import PrivacyMarks, PrivacyRules, PublicNote, privacy_marks
from contextos_vault.vault.resolver import Resolver
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.settings import (
    Settings,
    load_settings,
    with_own_layout,
)
from contextos_vault.vault.withholding import (
    MaskedNote,
    Openings,
    PrivateText,
    cited_texts,
    masked,
    may_hold_copies,
    quotable_texts,
    withheld_lines,
)


@dataclass(frozen=True, eq=False, repr=False)  # a repr would print private notes
class Snapshot:
    """Shows a vault at one moment. A file is read when first asked for, and never again.

    Paths are relative to the vault, with forward slashes. A snapshot may also show planned edits
    that are not yet on disk.
    """

    root: Path
    today: date
    settings: Settings
    layout: Layout
    index: PathIndex
    metadata_cache: MetadataCache
    unreadable_folders: Mapping[str, str]
    confined: bool = False  # nothing outside the vault may be read, not even through a link
    bypass_cache: bool = False  # each note is parsed from its bytes, and none is kept for later
    edited: Mapping[str, Note] = field(default_factory=dict)  # planned, and not yet on disk
    origins: Mapping[str, str] = field(default_factory=dict)  # where each moved file is on disk
    _loaded: dict[str, LoadedFile | UnreadableError] = field(default_factory=dict)

    @classmethod
    def load(
        cls,
        root: Path,
        today: date | None = None,
        *,
        confined: bool = False,
        earlier: "Snapshot | None" = None,
        dirty_paths: Collection[str] = (),
    ) -> "Snapshot":
        """List a vault's files and read its settings.

        An `earlier` snapshot only saves work. The `dirty_paths` are known to have been touched
        since it.
        """
        listing = list_files(root, follow_links=not confined)
        unmapped = PathIndex(listing.files, read_layout(root, listing.files))
        settings = load_settings(root, unmapped, confined=confined)
        layout = with_own_layout(root, unmapped, settings.layout)
        layout = layout.with_journal_names(listing.files, settings.language)
        copies = find_conflict_copies(listing.files, layout, partial(_read_note, root))
        index = PathIndex(listing.files, layout, earlier.index if earlier else None, copies)
        metadata_cache = MetadataCache(
            root, index, earlier.metadata_cache if earlier else None, dirty_paths
        )
        day = _day(today, settings)
        return cls(
            root, day, settings, layout, index, metadata_cache, listing.unreadable_folders, confined
        )

    def refreshed(self, touched: Collection[str], today: date | None = None) -> "Snapshot":
        """Return the vault as it is now, if only `touched` changed and no file came or went."""
        root, index, metadata_cache = self.root, self.index, self.metadata_cache
        may_change_copies = not index.cached(_compared_notes).isdisjoint(touched)
        settings = load_settings(root, index, confined=self.confined)
        layout = read_layout(root, index.system_paths)
        layout = replace(layout, own=self.layout.own, journal_names=self.layout.journal_names)
        old = (self.layout, self.settings.layout, self.settings.language)
        if may_change_copies or (layout, settings.layout, settings.language) != old:
            return self.load(root, today, confined=self.confined, earlier=self, dirty_paths=touched)
        if notes := {path for path in touched if path in index.kinds}:
            metadata_cache = MetadataCache(root, index, metadata_cache, notes, only_dirty=True)
        day = _day(today, settings)
        return replace(
            self, today=day, settings=settings, metadata_cache=metadata_cache, _loaded={}
        )

    def without_loaded_notes(self) -> "Snapshot":
        """Return a copy that holds no note, to limit memory in long loops."""
        lighter = replace(self, _loaded={})
        if self.edited or self.origins:
            vars(lighter).update(metadata=self.metadata, _planned_results=self._planned_results)
        return lighter

    def __getstate__(self) -> dict[str, Any]:
        """Return what a worker process needs."""
        return {**vars(self.without_loaded_notes()), "_planned_results": {}}

    @property
    def resolver(self) -> Resolver:
        return self.index.resolver

    @cached_property
    def metadata(self) -> Mapping[str, NoteMetadata]:
        """Return every note's metadata, for filtering. What is shown is read from the note."""
        metadata = self.metadata_cache.metadata
        if not self.edited and not self.origins:
            return metadata
        planned = {
            path: note.cached(metadata_of)
            for path, note in self.edited.items()
            if path in self.index.kinds
        }
        return {
            path: planned.get(path) or metadata.get(path, NoteMetadata())
            for path in self.index.kinds
        }

    def cached(self, compute: Callable[["Snapshot", *Arguments], T], *arguments: *Arguments) -> T:
        """Return `compute(self, *arguments)`, shared by snapshots of the same notes and settings.

        If the result depends on the day, pass the day as an argument.
        """
        key = (compute, *arguments)
        if self.edited or self.origins:
            results, state = self._planned_results, None
        else:
            results, state = self.metadata_cache.results, (self.settings, self.layout)
        entry = results.get(key)  # read once, since another thread may replace it
        if entry is None or entry[0] != state:
            entry = results[key] = state, compute(self, *arguments)
        found: T = entry[1]
        return found

    @cached_property
    def _planned_results(self) -> dict[Hashable, Any]:
        return {}

    @property
    def private_paths(self) -> set[str]:
        """Return the private notes by the metadata. `is_private` has the last word on a note."""
        return self.cached(_private_paths)

    @property
    def aliases(self) -> dict[str, list[str]]:
        """Return the public notes that have each alias, by the folded alias."""
        return self.cached(_aliases)

    def spelled(self, path: str) -> str:
        """Return `path` as the disk spells it, as far as it exists."""
        return self.index.spelled(path)

    def exists(self, path: str) -> bool:
        """Return whether a file exists, in any letter case."""
        return self.spelled(path) in self.index.known

    def kind(self, path: str) -> Kind:
        """Return the kind of note at a path."""
        return self.index.kinds.get(path, Kind.OTHER)

    def paths_of(self, *kinds: Kind) -> list[str]:
        """Return the sorted paths of the notes of those kinds, private ones included."""
        return sorted(path for kind in set(kinds) for path in self.index.by_kind[kind])

    def notes_of(self, *kinds: Kind) -> Iterator[PublicNote]:
        """Yield the public notes of those kinds."""
        return filter(None, map(self.note, self.paths_of(*kinds)))

    def bookkeeping_file(self, path: str) -> Note | None:
        """Return a file of `.contextos/`. It may hold private text, so `note` never gives it."""
        return self.note_including_private(path) if _is_record(path) else None

    def redact(self, text: str, *, keep_lines: bool = False) -> str:
        """Return the text with each secret and each forgotten sentence masked.

        Redact before clipping and before counting tokens, since half a secret is not recognised.
        """
        return redacted(text, self.settings.never_store, keep_lines=keep_lines)

    def notes_including_private(self, *kinds: Kind) -> Iterator[Note]:
        """Yield the readable notes of those kinds. See `note_including_private`."""
        return (
            note for path in self.paths_of(*kinds) if (note := self.note_including_private(path))
        )

    def note_including_private(self, path: str) -> Note | None:
        """Return a note as it is, or None if it is absent or unreadable.

        Only the modules listed in tests/test_architecture.py may call this. All others use `note`.
        """
        path = self.spelled(path)
        if path in self.edited:
            return self.edited[path]
        stored = self.load_from_disk(path) if path in self.index.known or _is_record(path) else None
        return stored.note if isinstance(stored, LoadedFile) else None

    def note(self, path: str) -> PublicNote | None:
        """Return a note as a model may see it, or None if it is private, absent or unreadable.

        Lines that came from a private note are masked, and so are both sides of a merge conflict.
        So edit only what `Draft.open` gives.
        """
        note = self.note_including_private(path)
        if note is None or _is_record(note.path) or self.is_private(note.path):
            return None
        if note.path not in self._public_notes:
            shown = masked(note, self._withheld_lines(note), note.cached(merge_conflicts))
            self._public_notes[note.path] = PublicNote(shown)
        return self._public_notes[note.path]

    def session_note(self, path: str, key: str) -> PublicNote | None:
        """Return the note of the session with this key, unless it is private for another reason."""

        def marks_at(other: str) -> PrivacyMarks:
            return self._marks_at(other)._replace(session="")

        note = self.note_including_private(path)
        rules = PrivacyRules(self.index, self.settings.private, marks_at)
        if note is None or self._marks_at(path).session != key or rules.is_private(path):
            return None
        return PublicNote(masked(note, self._withheld_lines(note), note.cached(merge_conflicts)))

    def mask(self, note: Note) -> Note:
        """Return the note with a placeholder for each line that came from a private note."""
        return masked(note, self._withheld_lines(note))

    def _withheld_lines(self, note: Note) -> frozenset[int]:
        if not note.cached(may_hold_copies) or not self.private_text.paths:
            return frozenset()
        return withheld_lines(note, self.private_text, partial(self._leads_to_private, note.path))

    def mask_report(self, text: str) -> str:
        """Return text that the toolkit wrote earlier, less what came from a private note."""
        if not self.private_text.paths:
            return text
        note, is_private = Note("", text), partial(self._leads_to_private, "")
        withheld = withheld_lines(note, self.private_text, is_private, is_report=True)
        return masked(note, withheld).text

    def holds_private_text(self, path: str) -> bool:
        """Return whether a file is unfit to be passed on as it is on disk."""
        if self.is_private(path) or _is_record(fold(path)):
            return True
        return path in self.index.kinds and isinstance(self.note(path), MaskedNote)

    @cached_property
    def private_text(self) -> PrivateText:
        """Return what is private by the files on disk, so that no planned edit reveals it."""
        on_disk = self
        if self.edited or self.origins:
            on_disk = replace(self, index=self.metadata_cache.index, edited={}, origins={})
        return on_disk.cached(_private_text)

    @cached_property
    def _public_notes(self) -> dict[str, PublicNote]:
        return {}

    def _leads_to_private(self, home: str, target: str) -> bool:
        """Return whether a link in the note `home` leads to a private note."""
        path = self.resolver.resolve_even_if_moved(target, home)
        if path is None:
            return False
        is_planned = path in self.edited or path in self.origins
        return self.is_private(path) if is_planned else path in self.private_text.paths

    def why_unreadable(self, path: str) -> str | None:
        """Return why a file that exists gives no text, or None if there is no such problem."""
        path = self.spelled(path)
        stored = self.load_from_disk(self.origins.get(path, path))
        return str(stored) if isinstance(stored, UnreadableError) else None

    def held_open(self) -> list[str]:
        """Return the files that were asked for and gave no text, as another program had them."""
        return [path for path, file in self._loaded.items() if isinstance(file, HeldOpenError)]

    def load_from_disk(
        self, path: str, *, once: bool = False
    ) -> LoadedFile | UnreadableError | None:
        """Load a file from disk, private or not. With `once`, keep it for no later snapshot."""
        is_planned = path in self.edited or path in self.origins
        if path not in self._loaded and not is_planned and self._is_on_disk(path):
            try:
                data = read_bytes(f"{self.root}/{path}")
                read = _as_latin if path.startswith(f"{BOOKKEEPING}seals/") else decode
                make = load_file if self.bypass_cache or once else parsed_note_cache.load
                self._loaded[path] = make(path, data, read, self.layout)
            except UnreadableError as error:
                self._loaded[path] = error
        return self._loaded.get(path)

    def is_private(self, path: str) -> bool:
        """Return whether a file is private, going by the notes as they are now."""
        return PrivacyRules(self.index, self.settings.private, self._marks_at).is_private(path)

    def _marks_at(self, path: str) -> PrivacyMarks:
        note = self.note_including_private(path)
        return note.cached(privacy_marks) if note else PrivacyMarks()

    def under_private_path(self, path: str) -> bool:
        """Return whether the `private` setting covers a file, or the one that it is a copy of."""
        entries = self.settings.private
        paths = (path, *possible_originals(path)) if entries else ()
        return any(matches(entry, candidate) for entry in entries for candidate in paths)

    def _is_on_disk(self, path: str) -> bool:
        return path in self.index.known or (_is_record(path) and (self.root / path).is_file())

    def with_moves(self, moves: Mapping[str, str]) -> "Snapshot":
        """Return the vault as it would be with these files moved."""
        notes = {
            new: note for old, new in moves.items() if (note := self.note_including_private(old))
        }
        edited = {path: note for path, note in self.edited.items() if path not in moves}
        edited |= {new: replace(note, path=new) for new, note in notes.items()}
        origins = {new: old for new, old in self.origins.items() if new not in moves}
        origins |= {new: self.origins.get(old, old) for old, new in moves.items()}
        paths = sorted(moves.get(path, path) for path in self.index.paths)
        index = PathIndex(paths, self.layout, self.index)
        return replace(self, index=index, edited=edited, origins=origins)

    def as_contextos(self, own: OwnLayout | None = None) -> "Snapshot":
        """Return the same files as a ContextOS vault, even before it has a system folder.

        `own` is a layout that the settings do not hold yet. If it cannot be used, this raises.
        """
        layout = with_own_layout(self.root, self.index, own or self.layout.own)
        layout = replace(layout, is_contextos=True)
        layout = layout.with_journal_names(self.index.paths, self.settings.language)
        return replace(self, layout=layout, index=PathIndex(self.index.paths, layout, self.index))

    def with_texts(self, texts: Mapping[str, str]) -> "Snapshot":
        """Return the vault as it would be with these files written."""
        for path in texts:
            self.load_from_disk(path)
        added = {path for path in texts if not _is_record(path)} - self.index.known
        index = self.index
        if added:
            index = PathIndex(sorted([*index.paths, *added]), self.layout, index)
        notes = {path: self.layout.note(path, text) for path, text in texts.items()}
        return replace(self, index=index, edited={**self.edited, **notes})


def _day(today: date | None, settings: Settings) -> date:
    return today or datetime.now(settings.zone if settings.timezone else None).date()


def _read_note(root: Path, path: str) -> Note | None:
    try:
        return parsed_note_cache.load(path, read_bytes(f"{root}/{path}"), decode, Layout()).note
    except UnreadableError:
        return None


def _compared_notes(index: PathIndex) -> set[str]:
    """Return the notes whose text can decide whether a note is a conflict copy."""
    suspects = {path for pair in suspected_copies(index.paths) for path in pair}
    return {*suspects, *filter(index.layout.is_template, index.paths)} if suspects else set()


def _private_paths(snapshot: Snapshot) -> set[str]:
    metadata, patterns = snapshot.metadata, snapshot.settings.private
    if not patterns and not any(e.is_marked_private or e.session for e in metadata.values()):
        return set()

    def marks_at(path: str) -> PrivacyMarks:
        entry = metadata.get(path)
        if entry is None:
            return PrivacyMarks()
        return PrivacyMarks(entry.is_marked_private, entry.meetings, entry.session)

    return set(filter(PrivacyRules(snapshot.index, patterns, marks_at).is_private, metadata))


def _private_text(snapshot: Snapshot) -> PrivateText:
    """Collect the private notes, and the opening words of each line that cites one."""
    private = snapshot.private_paths
    if not private:
        return PrivateText()

    def leads_to_private(home: str, target: str) -> bool:
        return snapshot.resolver.resolve_even_if_moved(target, home) in private

    citing = [
        path
        for path, entry in snapshot.metadata.items()
        if path not in private and any(leads_to_private(path, target) for target in entry.sources)
    ]
    cited: list[str] = []
    for note in filter(None, map(snapshot.note_including_private, citing)):
        cited += cited_texts(note, partial(leads_to_private, note.path))
    # Rituals quote these notes in journals and meeting notes, without a link on each line.
    quotable = {
        snapshot.spelled(snapshot.layout.tasks),
        snapshot.spelled(snapshot.layout.inbox),
        *snapshot.paths_of(Kind.CONTEXT),
    }
    quoted: list[str] = []
    for note in filter(None, map(snapshot.note_including_private, quotable & private)):
        quoted += quotable_texts(note)
    return PrivateText(private, citing, Openings(cited), Openings(quoted))


def _aliases(snapshot: Snapshot) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    private, kinds = snapshot.private_paths, snapshot.index.kinds
    for path, entry in snapshot.metadata.items():
        if entry.values and path not in private and kinds[path] not in (Kind.EXEMPT, Kind.CONFLICT):
            for alias in set(map(fold, entry.properties.texts("aliases"))):
                found.setdefault(alias, []).append(path)
    return found


def _is_record(path: str) -> bool:
    return path.startswith(BOOKKEEPING)


def _as_latin(data: bytes) -> TextFile:
    """Decode as Latin-1, which fits any bytes, so that a damaged seal file can be replaced."""
    return TextFile(data.decode("latin-1"), encoding="latin-1")
