"""A vault with planned edits laid over it. Nothing here touches the disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from contextos_vault.errors import RefusedError
from contextos_vault.notes.note import Note
from contextos_vault.store.change import Change, FileChange
from contextos_vault.store.paths import confined
from contextos_vault.vault.snapshot import Snapshot, Stored


class Draft:
    def __init__(self, snapshot: Snapshot) -> None:
        self.original = snapshot
        self.snapshot = snapshot  # always shows the edits made so far
        self._folders: list[str] = []

    def open(self, path: str, default: str = "") -> Note:
        """The note to edit, or one holding `default` when there is no such file."""
        if reason := self.snapshot.why_unreadable(path):
            raise RefusedError("file-unreadable", f"{path} cannot be read: {reason}")
        return self.snapshot.note(path) or Note(self.snapshot.spelled(path), default)

    def write(self, path: str, text: str) -> None:
        note = self.open(path)
        if text != note.text:
            confined(self.snapshot.root, note.path)
            self.snapshot = self.snapshot.with_texts({note.path: text})

    def create(self, path: str, text: str) -> None:
        """Write a file only if nothing of that name exists."""
        if not self.is_taken(path):
            self.write(path, text)

    def create_folder(self, path: str) -> None:
        if not self.is_taken(path):
            self._folders.append(self.snapshot.spelled(path))

    def is_taken(self, path: str) -> bool:
        snapshot = self.snapshot
        return snapshot.exists(path) or os.path.lexists(snapshot.root / snapshot.spelled(path))

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Forget the edits made inside if one of them is refused."""
        before = self.snapshot
        try:
            yield
        except RefusedError:
            self.snapshot = before
            raise

    def change(self, summary: str) -> Change:
        files = []
        for path, note in sorted(self.snapshot.edited.items()):
            stored = self.snapshot.stored(path)
            if not isinstance(stored, Stored):
                files.append(FileChange(path, None, note.text.encode(errors="replace")))
            elif note.text != stored.file.text:
                encode = stored.file.encode
                files.append(FileChange(path, encode(stored.file.text), encode(note.text)))
        return Change(summary, tuple(files), tuple(self._folders))
