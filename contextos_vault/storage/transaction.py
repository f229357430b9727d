"""Apply a change to all of its files or to none, and take it back.

The order of writes keeps these true at every instant:
1. No note is touched until the old and new bytes of every file are safe in the journal.
2. A note is replaced by renaming a complete copy over it, so it is never half-written.
3. A note is replaced only if it holds exactly the bytes expected, checked just before.
4. A transaction that is not marked done is rolled back, under rule 3.
5. Text is in its new file before it leaves the old one, also in an undo and in a rollback.
6. A name that changes only in letter case is changed last, by renaming and with no copy.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from contextos_vault.errors import RefusedError
from contextos_vault.hints import Hint, Message
from contextos_vault.storage import disk
from contextos_vault.storage.change import BOOKKEEPING, Change, FileChange, in_place
from contextos_vault.storage.in_use import InUseError, in_use_refusal
from contextos_vault.storage.journal import ChangeRecord, Journal, later_changes, not_undone
from contextos_vault.storage.leftovers import find_leftovers, temporary_name
from contextos_vault.storage.paths import is_read_only, path_inside_vault
from contextos_vault.storage.reading import is_evicted, names_in, read_when_free
from contextos_vault.storage.write_order import holding_text_of, write_order

LOCK_SECONDS = 60


class Store:
    """Commits, recovers and undoes the transactions of one vault."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.journal = Journal(root)
        self.notices: list[str] = []  # what recovery did, for the caller to pass on
        self._reported_leftovers: set[str] = set()

    @contextmanager
    def locked(self, seconds: float | None = None) -> Iterator[None]:
        """Keep other writers out. Plan inside this, so that the plan cannot go stale."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.journal.folder / "lock", timeout=seconds or LOCK_SECONDS)
        try:
            disk.make_folder(self.journal.folder, mode=0o700)
            lock.acquire()
        except Timeout:
            raise RefusedError(
                "vault-busy",
                "Another command is writing to this vault. "
                "Nothing was written. Try again when it has finished.",
            ) from None
        except OSError as error:
            raise RefusedError(
                "state-unwritable",
                f"Undo copies cannot be kept in {self.journal.folder} ({error.strerror}). Nothing "
                "was written. Set CONTEXTOS_STATE_DIR to a writable folder outside the vault.",
            ) from None
        try:
            for record in self.journal.pending():
                self._recover(record)
            yield
        finally:
            lock.release()

    def recover(self) -> None:
        """Roll back what a crash left half-done: the one write that a reader may make."""
        if self.journal.pending():
            with self.locked():
                pass

    def recover_leftovers(self) -> None:
        """Roll back a change that was cut short before the vault moved. The caller holds the lock.

        Temporary files that no journal on this computer explains are reported, and left alone.
        """
        leftovers = find_leftovers(self.root)
        if not leftovers:
            return
        for token in set(leftovers.values()):
            self.journal.adopt(token)
        for record in self.journal.pending():
            self._recover(record)
        if paths := sorted(find_leftovers(self.root).keys() - self._reported_leftovers):
            self._reported_leftovers.update(paths)
            others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
            self.notices.append(
                Message(
                    "An earlier change was interrupted, and this computer has no record to roll "
                    "it back with. What it had not saved yet is in the hidden file "
                    f"{paths[0]}{others}. ",
                    Hint.VALIDATE,
                    " says what to do.",
                )
            )

    def commit(
        self,
        change: Change,
        undoes: int | None = None,
        *,
        undoable: bool = True,
        keep_mtimes: bool = False,
    ) -> int | None:
        """Apply a change and return its number. The caller holds the lock.

        Housekeeping is not `undoable`, and gets no number. With `keep_mtimes`, a moved file keeps
        its modification time, and an undo restores each file's. That is wrong for source code, as a
        build tool would take an undone file to be older than what it made from the change.
        """
        if not change:
            return None
        record = None
        try:
            for file in in_place(change.files, change.respelled):
                self._require_unchanged(file)
                self._require_writable(file)
            if keep_mtimes:
                change = replace(change, files=tuple(map(self._with_mtimes, change.files)))
            record = self.journal.begin(change, self._missing_folders(change), undoes)
            self._apply(change, record)
            self.journal.finish(record)
        except BaseException as error:
            if record:
                with suppress(OSError):  # the record stays pending, so the next command retries
                    self._roll_back(record)
            if isinstance(error, OSError):
                raise self._write_failed(error) from None
            raise
        for folder in sorted(change.vacated, reverse=True):
            disk.remove_folder_if_empty(path_inside_vault(self.root, folder))
        with suppress(OSError):
            if not undoable:
                self.journal.discard(record.number)
            self.journal.prune()
        return record.number if undoable else None

    def to_undo(self, number: int | None = None) -> ChangeRecord:
        """Return the change of that number, else the latest, and raise if it cannot be undone."""
        standing = not_undone(self.journal.done())
        record = next((r for r in standing if number in (None, r.number)), None)
        if record is None:
            which = "nothing" if number is None else f"no change {number}"
            raise RefusedError(
                "nothing-to-undo",
                Message(f"There is {which} to undo.", Hint.LIST_HISTORY),
            )
        if later := later_changes(standing).get(record.number):
            raise RefusedError(
                "undo-conflict",
                f"Change {later.number} changed the same files later. "
                "Nothing was changed. Undo that one first.",
            )
        return record

    def plan_undo(self, number: int | None = None) -> tuple[ChangeRecord, Change]:
        """Return that change or the latest, and the change that takes it back."""
        record = self.to_undo(number)
        respelled = record.respelled[::-1]
        try:
            files = in_place([f.reversed() for f in self._as_left_since(record)], respelled)
            files = [f for f in files if f.before == f.after or not self._holds(f.path, f.after)]
            moved_on = {file.path for file in files if not self._holds(file.path, file.before)}
        except InUseError as error:
            raise self._write_failed(error) from None
        files = [file for file in files if file.path not in moved_on]
        if edited := sorted(path for path in moved_on if not path.startswith(BOOKKEEPING)):
            raise RefusedError(
                "undo-conflict",
                f"Undoing change {record.number} would discard later edits to {', '.join(edited)}. "
                "Nothing was changed. Take those edits back first, or restore what you need by "
                f"hand: the earlier texts are in {self.journal.folder / f'{record.number:06}'}.",
            )
        summary = f"undo {record.summary}"
        return record, Change(summary, tuple(files), record.vacated, respelled=respelled)

    def undo(self, number: int | None = None) -> tuple[ChangeRecord, Change]:
        """Take back that change or the latest. The caller holds the lock."""
        record, change = self.plan_undo(number)
        if change:
            self.commit(change, undoes=record.number, keep_mtimes=True)
        else:
            self.journal.discard(record.number)
        self._remove_made_folders(record)
        return record, change

    def _as_left_since(self, record: ChangeRecord) -> list[FileChange]:
        """Return a change's files, with what automatic changes alone have made of them since.

        An undo then takes those back too. After anyone else's edit, a file is as recorded.
        """
        files = {file.path: file for file in self.journal.files_of(record)}
        versions = {path: {file.after} for path, file in files.items()}
        for later in reversed(self.journal.done(with_automatic=True)):
            if later.automatic and later.number > record.number and files.keys() & later.paths:
                for file in self.journal.files_of(later):
                    if file.before in versions.get(file.path, ()):
                        versions[file.path].add(file.after)
                        if self._holds(file.path, file.after):
                            files[file.path] = replace(files[file.path], after=file.after)
        return list(files.values())

    def _apply(self, change: Change, record: ChangeRecord) -> None:
        for folder in record.made_folders:
            disk.make_folder(path_inside_vault(self.root, folder))
        # Every copy is written before any is renamed, so that a full disk changes no note.
        files = _writes(change.files, record)
        for index, file in enumerate(files):
            self._stage(file, index, record)
        for index in _order_of(files, record):
            self._require_unchanged(files[index])
            self._swap(files[index], index, record)
        if record.respelled and not self._respell(record.respelled[0], record.respelled[1], record):
            message = f"{record.respelled[1]} exists already. No file was modified."
            raise RefusedError("exists", f"{message} Move it away, and try again.")

    def _respell(self, old: str, new: str, record: ChangeRecord) -> bool:
        """Change the letter case of a name. Return False if another file has the new spelling."""
        folder = path_inside_vault(self.root, str(PurePosixPath(old).parent))
        source, target = (folder / PurePosixPath(path).name for path in (old, new))
        # It is named like a sync tool's copy, so that after a crash it is visible, and as private.
        named = PurePosixPath(record.respelled[0])
        interim = folder / f"{named.stem} (case conflict {record.token}){named.suffix}"
        if os.path.lexists(source):
            if target.name in names_in(folder):
                return source.name not in names_in(folder)
            disk.move(source, target)
            if source.name in names_in(folder):  # some drives take that rename for no change
                disk.move(source, interim)
        if interim.name in names_in(folder):
            if os.path.lexists(target):
                return False
            disk.move(interim, target)
        return True

    def _roll_back(self, record: ChangeRecord) -> list[str]:
        """Restore the old bytes, and return the files that are left alone.

        Those are the files that someone has edited since, and any that hold text that they lost.
        """
        if record.respelled:
            self._respell(record.respelled[1], record.respelled[0], record)
        files = _writes(self.journal.files_of(record), record)
        kept = {
            index
            for index, file in enumerate(files)
            if not (self._holds(file.path, file.before) or self._holds(file.path, file.after))
        }
        if kept:
            current = [replace(file, after=self._bytes_at(file.path)) for file in files]
            kept |= holding_text_of(current, kept)
        for index, file in enumerate(files):
            disk.remove(self._staged(file, index, record))
        for index in reversed(_order_of(files, record)):
            file = files[index]
            if index not in kept and self._holds(file.path, file.after):
                self._stage(file.reversed(), index, record)
                self._swap(file.reversed(), index, record)
        self._remove_made_folders(record)
        self.journal.discard(record.number)
        return [files[index].path for index in sorted(kept)]

    def _recover(self, record: ChangeRecord) -> None:
        try:
            kept = self._roll_back(record)
        except OSError as error:
            raise self._write_failed(error) from None
        notice = f'"{record.summary}" was interrupted and has been rolled back. Run it again.'
        if kept:
            notice += (
                " These are left as they are, since they were edited afterwards or hold text from "
                f"a file that was: {', '.join(kept)}."
            )
        self.notices.append(notice)

    def _staged(self, file: FileChange, index: int, record: ChangeRecord) -> Path:
        """Return the temporary file, beside its target, that holds a file's new bytes."""
        return path_inside_vault(self.root, file.path).with_name(temporary_name(record, index))

    def _stage(self, file: FileChange, index: int, record: ChangeRecord) -> None:
        """Write a file's new bytes, with its old metadata, to its temporary file."""
        staged = self._staged(file, index, record)
        if file.after is not None:
            original = path_inside_vault(self.root, file.other_path or file.path)
            disk.write(staged, file.after, original, file.mode, file.after_mtime)
        else:
            disk.write(staged, b"")  # shows that the change is unfinished, wherever the vault goes

    def _swap(self, file: FileChange, index: int, record: ChangeRecord) -> None:
        """Rename a file's temporary copy into place, or remove the file."""
        target = path_inside_vault(self.root, file.path)
        if file.after is None:
            disk.remove(target)
            disk.remove(self._staged(file, index, record))
        else:
            disk.rename(self._staged(file, index, record), target)

    def _with_mtimes(self, file: FileChange) -> FileChange:
        """Add the time that a file has now, or that a moved file takes along."""
        if file.before is not None:
            return replace(file, before_mtime=(self.root / file.path).stat().st_mtime_ns)
        if file.other_path and file.after_mtime is None:
            with suppress(FileNotFoundError):  # in an undo, the moved file may be gone
                return replace(file, after_mtime=(self.root / file.other_path).stat().st_mtime_ns)
        return file

    def _bytes_at(self, path: str) -> bytes | None:
        target = path_inside_vault(self.root, path)
        return read_when_free(target) if target.is_file() else None

    def _holds(self, path: str, data: bytes | None) -> bool:
        """Return whether a file has exactly these bytes. None means that it does not exist."""
        target = path_inside_vault(self.root, path)
        if data is None:
            return not os.path.lexists(target) and not is_evicted(target)
        return target.is_file() and read_when_free(target) == data

    def _require_unchanged(self, file: FileChange) -> None:
        if not self._holds(file.path, file.before):
            raise RefusedError(
                "edit-conflict",
                f"{file.path} changed after this edit was planned. No file was modified. "
                "Try again, to plan from the current text.",
            )

    def _require_writable(self, file: FileChange) -> None:
        # A rename would go through regardless, but the person locked the file on purpose.
        target = path_inside_vault(self.root, file.path)
        is_edit = None not in (file.before, file.after) and file.before != file.after
        if is_edit and is_read_only(target):
            raise RefusedError(
                "read-only",
                f"{file.path} is read-only. No file was modified. Make it writable and try again.",
            )

    def _missing_folders(self, change: Change) -> list[str]:
        files = in_place(change.files, change.respelled)
        wanted = {PurePosixPath(file.path).parent for file in files if file.after is not None}
        wanted |= {PurePosixPath(folder) for folder in change.folders}
        folders = {str(folder) for path in wanted for folder in (path, *path.parents)}
        return sorted(
            folder for folder in folders if not path_inside_vault(self.root, folder).is_dir()
        )

    def _remove_made_folders(self, record: ChangeRecord) -> None:
        for folder in reversed(record.made_folders):
            disk.remove_folder_if_empty(path_inside_vault(self.root, folder))

    def _write_failed(self, error: OSError) -> RefusedError:
        state = (
            "The next command will finish rolling it back."
            if self.journal.pending()
            else "No file was modified."
        )
        if isinstance(error, InUseError):
            file = Path(error.filename)
            is_note = file.is_relative_to(self.root)
            return in_use_refusal(
                file.relative_to(self.root).as_posix() if is_note else str(file), state
            )
        return RefusedError(
            "write-failed",
            f"The change could not be written ({error.strerror or error}: "
            f"{error.filename or self.root}). {state} "
            "Check the free space and permissions, then try again.",
        )


def _writes(files: Sequence[FileChange], record: ChangeRecord) -> list[FileChange]:
    """Return the files whose bytes a transaction writes or removes."""
    return [file for file in in_place(files, record.respelled) if file.before != file.after]


def _order_of(files: Sequence[FileChange], record: ChangeRecord) -> list[int]:
    """Return the order in which a transaction writes. An undo retraces its change backwards."""
    if record.undoes is None:
        return write_order(files)
    return write_order([file.reversed() for file in files])[::-1]
