"""A vault with planned edits laid over it. Nothing here touches the disk."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from contextos_vault.errors import RefusedError, VaultError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.paths import confined
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.cache import LoadedFile
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import WITHHELD, is_marked_private
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import require_no_new_error
from contextos_vault.vault.withholding import MaskedNote

MAX_MOVED_BYTES = 200_000_000  # an undo copy is kept of each


class Draft:
    def __init__(self, snapshot: Snapshot) -> None:
        self.original = snapshot
        self.snapshot = snapshot  # always shows the edits made so far
        self._folders: list[str] = []
        self._vacated: list[str] = []

    def open(self, path: str, default: str = "") -> Note:
        """The note to edit, or one holding `default` when there is no such file."""
        if reason := self.snapshot.why_unreadable(path):
            raise RefusedError("file-unreadable", f"{path} cannot be read: {reason}")
        return self.snapshot.note_including_private(path) or Note(
            self.snapshot.spelled(path), default
        )

    def write(self, path: str, text: str) -> None:
        note = self.open(path)
        if text != note.text:
            confined(self.snapshot.root, note.path)
            self._require_withheld_kept(note, text)
            self.snapshot = self.snapshot.with_texts({note.path: text})

    def _require_withheld_kept(self, note: Note, text: str) -> None:
        """Refuse text in which a placeholder has taken the place of the line that it stood for."""
        if text.count(WITHHELD) <= note.text.count(WITHHELD):
            return
        shown = self.snapshot.mask(note)
        if isinstance(shown, MaskedNote):
            kept = set(split_lines(text))
            if any(note.lines[n] not in kept for n in shown.withheld - generated_lines(note)):
                message = f"That would overwrite a withheld line of {note.path}."
                raise RefusedError("private", f"{message} Nothing was written. Edit it by hand.")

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

    def has_changed(self, path: str, since: Snapshot) -> bool:
        """Return whether the file was written after `since`, an earlier snapshot of this draft."""
        path = self.snapshot.spelled(path)
        return self.snapshot.edited.get(path) is not since.edited.get(path)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Forget the edits made inside if one of them is refused."""
        before = self.snapshot
        try:
            yield
        except VaultError:
            self.snapshot = before
            raise

    def move(self, moves: Mapping[str, str]) -> None:
        """Move files as they are. Keeping links true is the caller's part."""
        for path in (*moves, *moves.values()):
            confined(self.snapshot.root, path)
        self.snapshot = self.snapshot.with_moves(moves)

    def vacate(self, folder: str) -> None:
        self._vacated.append(folder)

    def check(self, since: Snapshot | None = None) -> None:
        """Refuse the edits, or those made after `since`, if they add an error."""
        moves = {old: new for new, old in self.snapshot.origins.items()}
        require_no_new_error(since or self.original, self.snapshot, moves)

    def change(self, summary: str) -> Change:
        snapshot = self.snapshot
        written, removed = [], []
        for path in sorted({*snapshot.edited, *snapshot.origins}):
            origin = snapshot.origins.get(path, path)
            stored, note = snapshot.stored(origin), snapshot.edited.get(path)
            if isinstance(stored, LoadedFile) and note:
                before, after = map(stored.file.encode, (stored.file.text, note.text))
            elif note:
                written.append(FileChange(path, None, note.text.encode(errors="replace")))
                continue
            else:
                before = after = self._bytes_of(origin)
            if origin != path:
                mode = stat.S_IMODE((snapshot.root / origin).stat().st_mode)
                written.append(FileChange(path, None, after, mode))
                removed.append(FileChange(origin, before, None, mode))
            elif before != after:
                written.append(FileChange(path, before, after))
        # A moved file is in its new place before it leaves the old.
        return Change(summary, (*written, *removed), tuple(self._folders), tuple(self._vacated))

    def _bytes_of(self, path: str) -> bytes:
        try:
            return read_bytes(self.snapshot.root / path, MAX_MOVED_BYTES)
        except UnreadableError as error:
            message = f"{path} cannot be moved: {error}. Nothing was written."
            raise RefusedError("file-unreadable", message) from None


def shown_diff(snapshot: Snapshot, change: Change) -> str:
    hidden = private_files(snapshot, change)
    files = tuple(masked_file(snapshot, file) for file in change.files)
    return snapshot.redact(replace(change, files=files).diff(hidden))


def masked_file(snapshot: Snapshot, file: FileChange) -> FileChange:
    """Return the change of one file with its withheld lines masked on both sides."""
    before, after = (_masked(snapshot, file.path, data) for data in (file.before, file.after))
    return replace(file, before=before, after=after)


def _masked(snapshot: Snapshot, path: str, data: bytes | None) -> bytes | None:
    if data and path.lower().endswith(".md"):
        with suppress(UnreadableError):
            file = decode(data)
            shown = snapshot.mask(Note(path, file.text))
            return file.encode(shown.text) if isinstance(shown, MaskedNote) else data
    return data


def private_files(snapshot: Snapshot, change: Change) -> set[str]:
    hidden = [file for file in change.files if _is_private(snapshot, file)]
    # A note that is private by its place, or by its domain, is the same note in its new place.
    texts = {data for file in hidden for data in (file.before, file.after) if data}
    hidden += [file for file in change.files if texts & {file.before, file.after}]
    return {file.path for file in hidden}


def _is_private(snapshot: Snapshot, file: FileChange) -> bool:
    for data in filter(None, (file.before, file.after)):
        with suppress(UnreadableError):
            if is_marked_private(Note(file.path, decode(data).text)):
                return True
    return snapshot.is_private(file.path)
