"""A vault at one moment. A file is read when first asked for, and never read again."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from posixpath import dirname

from contextos_vault.notes.note import Note
from contextos_vault.notes.text import fold
from contextos_vault.store.change import BOOKKEEPING
from contextos_vault.store.reading import TextFile, UnreadableError, decode, list_files, read_bytes
from contextos_vault.vault.layout import Kind, Layout, read_layout
from contextos_vault.vault.patterns import matches
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.resolver import Resolver
from contextos_vault.vault.settings import Settings, bad_settings, read_settings


@dataclass(frozen=True)
class Stored:
    """A file as it was on disk."""

    file: TextFile
    note: Note


class PathIndex:
    """All that can be known from paths alone."""

    def __init__(self, paths: list[str], layout: Layout) -> None:
        self.paths = paths
        self.known = set(paths)
        self._layout = layout

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.paths)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {p: self._layout.kind(p) for p in self.paths if p.lower().endswith(".md")}

    @cached_property
    def spellings(self) -> dict[str, str]:
        folders = {path.rpartition("/")[0] for path in self.paths}
        folders |= {str(parent) for path in folders for parent in PurePosixPath(path).parents}
        return {fold(path): path for path in (*sorted(folders), *self.paths)}


@dataclass(frozen=True, eq=False)
class Snapshot:
    root: Path
    today: date
    settings: Settings
    layout: Layout
    index: PathIndex
    unreadable_folders: Mapping[str, str]
    confined: bool = False  # nothing outside the vault may be read, not even through a link
    edited: Mapping[str, Note] = field(default_factory=dict)  # planned, and not yet on disk
    origins: Mapping[str, str] = field(default_factory=dict)  # where each moved file is on disk
    _stored: dict[str, Stored | UnreadableError] = field(default_factory=dict)

    @classmethod
    def load(cls, root: Path, today: date | None = None, *, confined: bool = False) -> "Snapshot":
        listing = list_files(root, follow_links=not confined)
        layout = read_layout(root, listing.files)
        index = PathIndex(listing.files, layout)
        settings = Settings()
        if path := index.spellings.get(fold(layout.settings)):
            try:
                settings = read_settings(decode(read_bytes(root / path)).text, path)
            except UnreadableError as error:
                raise bad_settings(path, f"It cannot be read: {error}.") from None
        elif confined and os.path.lexists(root / layout.settings):  # it may name private paths
            raise bad_settings(layout.settings, "It is a link. Put the file itself there.")
        for ending in () if path else ("yml", "yaml.txt", "yaml.md"):
            if near := index.spellings.get(fold(layout.settings.removesuffix("yaml") + ending)):
                raise bad_settings(near, "Settings are read only from contextos.yaml. Rename it.")
        today = today or datetime.now(settings.zone if settings.timezone else None).date()
        return cls(root, today, settings, layout, index, listing.unreadable_folders, confined)

    @property
    def resolver(self) -> Resolver:
        return self.index.resolver

    @cached_property
    def aliases(self) -> dict[str, list[str]]:
        """The notes that have each alias, by its folded form. This reads every note."""
        found: dict[str, list[str]] = {}
        for note in self.notes_of(*set(Kind) - {Kind.EXEMPT, Kind.CONFLICT}):
            for alias in set(map(fold, note.properties.texts("aliases"))):
                if not self.is_private(note.path):
                    found.setdefault(alias, []).append(note.path)
        return found

    def spelled(self, path: str) -> str:
        """`path` as the disk spells it, or as far as it exists."""
        if path in self.index.known:
            return path
        folder, _, name = path.rpartition("/")
        found = self.index.spellings.get(fold(path))
        return found or (f"{self.spelled(folder)}/{name}" if folder else path)

    def exists(self, path: str) -> bool:
        return self.spelled(path) in self.index.known

    def kind(self, path: str) -> Kind:
        return self.index.kinds.get(path, Kind.OTHER)

    def paths_of(self, *kinds: Kind) -> list[str]:
        return [path for path, kind in self.index.kinds.items() if kind in kinds]

    def notes_of(self, *kinds: Kind) -> Iterator[Note]:
        """The readable notes of those kinds, private ones included."""
        return (note for path in self.paths_of(*kinds) if (note := self.note(path)))

    def note(self, path: str) -> Note | None:
        """None when the file is absent or unreadable."""
        path = self.spelled(path)
        if path in self.edited:
            return self.edited[path]
        stored = self.stored(path) if path in self.index.known or _is_record(path) else None
        return stored.note if isinstance(stored, Stored) else None

    def shareable(self, path: str) -> Note | None:
        """The note, if a model may see it."""
        note = self.note(path)
        return note if note and not self.is_private(note.path) else None

    def why_unreadable(self, path: str) -> str | None:
        path = self.spelled(path)
        stored = self.stored(self.origins.get(path, path))
        return str(stored) if isinstance(stored, UnreadableError) else None

    def stored(self, path: str) -> Stored | UnreadableError | None:
        is_planned = path in self.edited or path in self.origins
        if path not in self._stored and not is_planned and self._is_on_disk(path):
            try:
                data = read_bytes(self.root / path)
                is_seal = path.startswith(f"{BOOKKEEPING}seals/")
                file = _as_latin(data) if is_seal else decode(data)
                self._stored[path] = Stored(file, Note(path, file.text, self.layout.task_statuses))
            except UnreadableError as error:
                self._stored[path] = error
        return self._stored.get(path)

    def is_private(self, path: str) -> bool:
        if self.under_private_path(path):
            return True
        if self.kind(path) is Kind.LOG and self.is_private(f"{dirname(path)}/_context.md"):
            return True  # a log holds its context's past
        note = self.note(path)
        if note and fold(path).startswith(fold(f"{self.layout.transcripts}/")):
            linked = (
                self.resolver.resolve(x.target, path)
                for x in note.links
                if x.line < note.properties.end
            )
            if any(
                self.kind(p) is Kind.MEETING and self.is_private(p) for p in filter(None, linked)
            ):
                return True  # a transcript holds its meeting
        return note is not None and is_marked_private(note)

    def under_private_path(self, path: str) -> bool:
        return any(matches(entry, path) for entry in self.settings.private)

    def _is_on_disk(self, path: str) -> bool:
        return path in self.index.known or (_is_record(path) and (self.root / path).is_file())

    def reloaded(self, changed: Collection[str], today: date | None = None) -> "Snapshot":
        """The vault as it is now, keeping what was parsed of the notes not in `changed`."""
        fresh = Snapshot.load(self.root, today, confined=self.confined)
        if fresh.layout == self.layout:
            kept = (fresh.index.known & self._stored.keys()) - set(changed)
            fresh._stored.update((path, self._stored[path]) for path in kept)
        return fresh

    def with_moves(self, moves: Mapping[str, str]) -> "Snapshot":
        """The vault as it would be with these files moved."""
        notes = {new: note for old, new in moves.items() if (note := self.note(old))}
        edited = {path: note for path, note in self.edited.items() if path not in moves}
        edited |= {new: replace(note, path=new) for new, note in notes.items()}
        origins = {new: old for new, old in self.origins.items() if new not in moves}
        origins |= {new: self.origins.get(old, old) for old, new in moves.items()}
        paths = sorted(moves.get(path, path) for path in self.index.paths)
        return replace(self, index=PathIndex(paths, self.layout), edited=edited, origins=origins)

    def as_contextos(self) -> "Snapshot":
        """The same files, read as a ContextOS vault even before it has a system folder."""
        layout = replace(self.layout, is_contextos=True)
        return replace(self, layout=layout, index=PathIndex(self.index.paths, layout))

    def with_texts(self, texts: Mapping[str, str]) -> "Snapshot":
        """The vault as it would be with these files written."""
        for path in texts:
            self.stored(path)
        added = {path for path in texts if not _is_record(path)} - self.index.known
        index = PathIndex(sorted([*self.index.paths, *added]), self.layout) if added else self.index
        notes = {path: Note(path, text, self.layout.task_statuses) for path, text in texts.items()}
        return replace(self, index=index, edited={**self.edited, **notes})


def _is_record(path: str) -> bool:
    return path.startswith(BOOKKEEPING)


def _as_latin(data: bytes) -> TextFile:
    """Any bytes are Latin-1, so a damaged seal file can be read past and replaced."""
    return TextFile(data.decode("latin-1"), encoding="latin-1")
