"""A draft lays planned edits over a snapshot of the vault. Nothing here writes to the disk."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from contextos_vault.editing.disarming import Disarmer
from contextos_vault.errors import RefusedError, VaultError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.splice import Splice
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.change import BOOKKEEPING, Change, FileChange
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.paths import path_inside_vault
from contextos_vault.storage.reading import read_bytes
from contextos_vault.vault.cache import LoadedFile
from contextos_vault.vault.generated import generated_lines
from contextos_vault.vault.privacy import WITHHELD, is_marked_private
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import require_no_new_error
from contextos_vault.vault.withholding import MaskedNote

MAX_MOVED_BYTES = 200_000_000  # an undo copy is kept of each


class Draft:
    """Collects planned edits, and turns them into one `Change`.

    `original` is the vault before any edit. `snapshot` shows the edits made so far, so each step
    of a command sees the steps before it. Active content in new text is disarmed, unless all of
    that text is `by_owner`.
    """

    def __init__(self, snapshot: Snapshot, *, by_owner: bool = False) -> None:
        self.original = snapshot
        self.snapshot = snapshot
        self.disarmer = Disarmer(snapshot, by_owner=by_owner)
        self._new_folders: list[str] = []
        self._emptied_folders: list[str] = []
        self._removed_records: list[str] = []
        self._respelled: tuple[str, ...] = ()

    def open(self, path: str, default: str = "") -> Note:
        """Return a note for editing, or a note that holds `default` if there is no such file.

        The note may be private and is not masked, so do not show its text to a model.
        """
        if reason := self.snapshot.why_unreadable(path):
            raise RefusedError("file-unreadable", f"{path} cannot be read: {reason}")
        note = self.snapshot.note_including_private(path)
        if note is None:
            return Note(self.snapshot.spelled(path), default)
        if note.path not in self.snapshot.edited:
            self.disarmer.trust(note)  # an edit may move its lines to another note
        return note

    def write(self, path: str, text: str) -> None:
        """Plan to replace the whole text of a file, or to create the file."""
        note = self.open(path)
        if text != note.text:
            text = self.disarmer.disarmed(note, self._with_relative_links(note, text))
        if text != note.text:
            path_inside_vault(self.snapshot.root, note.path)
            if not self.snapshot.exists(note.path):
                self.disarmer.require_inert_name(note.path)
            self._require_withheld_kept(note, text)
            self.snapshot = self.snapshot.with_texts({note.path: text})

    def _with_relative_links(self, note: Note, text: str) -> str:
        """Make the links on a note's new lines relative, if Obsidian is set to write them so."""
        snapshot = self.snapshot
        if snapshot.layout.link_style.path_format != "relative" or not note.path.endswith(".md"):
            return text
        new, splice, old_lines = Note(note.path, text), Splice(text), set(note.lines)
        for number, line in enumerate(new.lines):
            if ("[[/" in line or "](/" in line) and line not in old_lines:
                masked = new.visible[number]
                splice.set(number, snapshot.resolver.with_relative_links(line, masked, note.path))
        return splice.text()

    def _require_withheld_kept(self, note: Note, text: str) -> None:
        """Refuse text in which a placeholder has taken the place of the line that it stood for."""
        if text.count(WITHHELD) <= note.text.count(WITHHELD):
            return
        masked = self.snapshot.mask(note)
        if isinstance(masked, MaskedNote):
            kept = set(split_lines(text))
            if any(note.lines[n] not in kept for n in masked.withheld - generated_lines(note)):
                message = f"That would overwrite a withheld line of {note.path}."
                raise RefusedError("private", f"{message} Nothing was written. Edit it by hand.")

    def create(self, path: str, text: str) -> None:
        """Plan to write a file, unless something of that name exists."""
        if not self.is_taken(path):
            self.write(path, text)

    def create_folder(self, path: str) -> None:
        """Plan to make a folder, unless something of that name exists."""
        if not self.is_taken(path):
            self._new_folders.append(self.snapshot.spelled(path))

    def is_taken(self, path: str) -> bool:
        """Return whether this path is on the disk already, or is that of a planned file."""
        snapshot = self.snapshot
        return snapshot.exists(path) or os.path.lexists(snapshot.root / snapshot.spelled(path))

    def has_changed(self, path: str, since: Snapshot) -> bool:
        """Return whether the file was written after `since`, an earlier snapshot of this draft."""
        path = self.snapshot.spelled(path)
        return self.snapshot.edited.get(path) is not since.edited.get(path)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Discard the file edits made inside the `with` block if it raises a `VaultError`."""
        before = self.snapshot
        try:
            yield
        except VaultError:
            self.snapshot = before
            raise

    def move(self, moves: Mapping[str, str]) -> None:
        """Plan to move files, given as old path to new path. The caller must update links."""
        for path in (*moves, *moves.values()):
            path_inside_vault(self.snapshot.root, path)
        for old, new in moves.items():
            self.disarmer.require_inert_name(new.removesuffix(old.rpartition("/")[2]))
        self.snapshot = self.snapshot.with_moves(moves)

    def respell(self, old: str, new: str) -> None:
        """Plan to make the moves from `old` to `new` as one rename, of letter case alone."""
        self._respelled = (old, new)

    def remove_folder_if_empty(self, folder: str) -> None:
        """Plan to remove a folder, provided that the moves leave it empty."""
        self._emptied_folders.append(folder)

    def remove_record(self, path: str) -> None:
        """Plan to remove a file of `.contextos/`. No note is ever removed."""
        assert path.startswith(BOOKKEEPING)
        self._removed_records.append(path)

    def edited_paths(self) -> list[str]:
        """Return the paths that this draft has written."""
        original = self.original.note_including_private
        return [path for path, note in self.snapshot.edited.items() if note is not original(path)]

    def check(self, since: Snapshot | None = None) -> None:
        """Raise if the edits, or only those made after `since`, add a validation error."""
        moves = {old: new for new, old in self.snapshot.origins.items()}
        require_no_new_error(since or self.original, self.snapshot, moves)

    def change(self, summary: str) -> Change:
        """Return the edits as a `Change`, with each file's bytes before and after.

        An existing file keeps its encoding. A move is a new file plus the removal of the old one.
        """
        snapshot = self.snapshot
        written = []
        removed = [FileChange(path, self._bytes_of(path), None) for path in self._removed_records]
        for path in sorted({*snapshot.edited, *snapshot.origins}):
            origin = snapshot.origins.get(path, path)
            stored = snapshot.load_from_disk(origin)
            note = snapshot.edited.get(path)
            if isinstance(stored, LoadedFile) and note:
                before, after = map(stored.file.encode, (stored.file.text, note.text))
            elif note:
                written.append(FileChange(path, None, note.text.encode(errors="replace")))
                continue
            else:
                before = after = self._bytes_of(origin)
            if origin != path:
                mode = stat.S_IMODE((snapshot.root / origin).stat().st_mode)
                written.append(FileChange(path, None, after, mode, other_path=origin))
                removed.append(FileChange(origin, before, None, mode, other_path=path))
            elif before != after:
                written.append(FileChange(path, before, after))
        folders, vacated = tuple(self._new_folders), tuple(self._emptied_folders)
        return Change(summary, (*written, *removed), folders, vacated, respelled=self._respelled)

    def _bytes_of(self, path: str) -> bytes:
        try:
            return read_bytes(self.snapshot.root / path, MAX_MOVED_BYTES)
        except UnreadableError as error:
            message = f"{path} cannot be moved: {error}. Nothing was written."
            raise RefusedError("file-unreadable", message) from None


def public_diff(snapshot: Snapshot, change: Change) -> str:
    """Return a change as a diff that leaves out private notes, withheld lines and secrets."""
    hidden = private_paths_in(snapshot, change)
    return snapshot.redact(replace(change, files=masked_files(snapshot, change)).diff(hidden))


def masked_files(snapshot: Snapshot, change: Change) -> tuple[FileChange, ...]:
    """Return the files of a change, with the withheld lines masked on both sides of each."""
    files = tuple(_mask_file_change(snapshot, file) for file in change.files)
    # One side links to a moved private note by a name that it does not have in the snapshot.
    moves = {
        file.path: file.other_path
        for file in change.files
        if file.other_path and snapshot.exists(file.path) and snapshot.is_private(file.path)
    }
    if not moves:
        return files
    moved = snapshot.with_moves(moves)
    return tuple(_mask_file_change(moved, file) for file in files)


def _mask_file_change(snapshot: Snapshot, file: FileChange) -> FileChange:
    """Return the change of one file with its withheld lines masked on both sides."""
    before, after = (_masked(snapshot, file.path, data) for data in (file.before, file.after))
    return replace(file, before=before, after=after)


def _masked(snapshot: Snapshot, path: str, data: bytes | None) -> bytes | None:
    if data and path.lower().endswith(".md"):
        with suppress(UnreadableError):
            file = decode(data)
            note = snapshot.mask(Note(path, file.text))
            return file.encode(note.text) if isinstance(note, MaskedNote) else data
    return data


def private_paths_in(snapshot: Snapshot, change: Change) -> set[str]:
    """Return the paths of the files in a change whose text must not be shown."""
    hidden = [file for file in change.files if _is_private(snapshot, file)]
    # A note that is private by its place, or by its domain, is the same note in its new place.
    texts = {data for file in hidden for data in (file.before, file.after) if data}
    hidden += [file for file in change.files if texts & {file.before, file.after}]
    return {file.path for file in hidden}


def _is_private(snapshot: Snapshot, file: FileChange) -> bool:
    """Return whether a file is private now, or is marked private on either side of the change."""
    for data in filter(None, (file.before, file.after)):
        with suppress(UnreadableError):
            if is_marked_private(Note(file.path, decode(data).text)):
                return True
    return snapshot.is_private(file.path)
