"""Record each transaction outside the vault, for recovery, `undo` and `history`.

<state folder>/<vault key>/<number>/pending.json     renamed to done.json when complete
                                   /<n>.before, <n>.after
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from pathlib import Path

from contextos_vault.errors import InputError, require_known_format
from contextos_vault.storage import disk
from contextos_vault.storage.cache import vault_key
from contextos_vault.storage.change import BOOKKEEPING, Change, FileChange
from contextos_vault.storage.in_use import InUseError
from contextos_vault.storage.reading import read_when_free
from contextos_vault.storage.user_dirs import state_folder

# Version 2 has no `respelled` or `automatic`.
# Version 1 also has no `token`, `root`, `other_paths` or `mtimes`.
FORMAT = 3
KEEP_DAYS = 90
KEEP_BYTES = 200_000_000


@dataclass(frozen=True)
class ChangeRecord:
    """Describes one transaction in the undo history. Its field names are stored keys.

    `number` is its id, `time` is in ISO 8601, and `summary` names the command. If it is an undo,
    `undoes` is the id of the change that it took back. `token` is in the names of its temporary
    files, and tells them from those of any other vault or computer. `respelled` and `automatic` are
    as in `Change`.
    """

    number: int
    time: str
    summary: str
    paths: tuple[str, ...]
    made_folders: tuple[str, ...]
    undoes: int | None
    vacated: tuple[str, ...]
    call: str = ""
    token: str = ""
    respelled: tuple[str, ...] = ()
    automatic: bool = False

    @property
    def changed(self) -> list[str]:
        """Return the changed files, without the toolkit's own records."""
        return [path for path in self.paths if not path.startswith(BOOKKEEPING)]


def not_undone(records: Sequence[ChangeRecord]) -> list[ChangeRecord]:
    """Return the records that are neither undone nor an undo themselves."""
    undone = {record.undoes for record in records}
    return [r for r in records if r.undoes is None and r.number not in undone]


def later_changes(standing: Sequence[ChangeRecord]) -> dict[int, ChangeRecord]:
    """Return, by each change's number, the newest later change to any of its files."""
    newest: dict[str, ChangeRecord] = {}
    found = {}
    for record in standing:
        if later := [newest[path] for path in record.changed or record.paths if path in newest]:
            found[record.number] = max(later, key=lambda other: other.number)
        for path in record.paths:
            newest.setdefault(path, record)
    return found


class Journal:
    """Stores the old and new bytes of each of a vault's transactions."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = state_folder() / vault_key(root)

    def begin(
        self, change: Change, made_folders: list[str], undoes: int | None, token: str = ""
    ) -> ChangeRecord:
        """Save a change's old and new bytes durably, and mark it as pending."""
        record = ChangeRecord(
            number=max(self._numbers(), default=0) + 1,
            time=datetime.now().astimezone().isoformat(timespec="seconds"),
            summary=change.summary,
            paths=tuple(file.path for file in change.files),
            made_folders=tuple(made_folders),
            undoes=undoes,
            vacated=change.vacated,
            call=change.call,
            token=token or os.urandom(6).hex(),
            respelled=change.respelled,
            automatic=change.automatic,
        )
        folder = self._folder_of(record.number)
        disk.make_folder(folder)
        copies = {}
        for index, file in enumerate(change.files):
            for side, data in (("before", file.before), ("after", file.after)):
                if data is not None:
                    disk.write(folder / f"{index}.{side}", data)
                    copies[f"{index}.{side}"] = _checksum(data)
        manifest = {
            "format": FORMAT,
            **vars(record),
            "root": str(self._root),
            "copies": copies,
            "modes": [file.mode for file in change.files],
            "other_paths": [file.other_path for file in change.files],
            "mtimes": [file.before_mtime for file in change.files],
        }
        disk.write(folder / "new.json", json.dumps(manifest).encode())
        disk.rename(folder / "new.json", folder / "pending.json")
        return record

    def finish(self, record: ChangeRecord) -> None:
        """Mark a pending change as done."""
        folder = self._folder_of(record.number)
        disk.rename(folder / "pending.json", folder / "done.json")

    def discard(self, number: int) -> None:
        """Remove a change's record and its copies."""
        # The manifest goes first, so that a half-removed record is never trusted.
        for name in ("pending.json", "done.json"):
            disk.remove(self._folder_of(number) / name)
        disk.remove_tree(self._folder_of(number))

    def pending(self) -> list[ChangeRecord]:
        """Return the changes that were begun and never finished.

        A writer recovers these before it begins, so none is older than a complete record.
        """
        found = []
        for folder in map(self._folder_of, self._numbers()):
            if record := _read_record(folder / "pending.json"):
                found.append(record)
            elif (folder / "done.json").exists():
                break
        return found

    def adopt(self, token: str) -> None:
        """Take over the unfinished change with this token from the journal of another path."""
        for manifest in self.folder.parent.glob("*/*/pending.json"):
            with suppress(InputError, OSError):
                record = _read_record(manifest)
                if record is None or record.token != token:
                    continue
                files = tuple(_read_files(manifest, record))
                change = Change(record.summary, files, respelled=record.respelled)
                self.begin(change, list(record.made_folders), record.undoes, token)
                _discard_if_vault_is_gone(manifest)  # this vault may be only a copy of that one
                return

    def done(self, *, with_automatic: bool = False) -> list[ChangeRecord]:
        """Return the completed changes, newest first. History ends where a record is damaged."""
        records: list[ChangeRecord] = []
        try:
            records.extend(self._records("done.json"))
        except InputError:
            if not records:
                raise
        return [record for record in records if with_automatic or not record.automatic]

    def made_by(self, call: str, window: timedelta) -> ChangeRecord | None:
        """Return the change that this server call made within `window`, unless it was undone."""
        since, undone = datetime.now().astimezone() - window, set()
        with suppress(InputError, ValueError):
            for record in self._records("done.json"):
                if datetime.fromisoformat(record.time) < since:
                    break
                if record.call == call and record.number not in undone:
                    return record
                undone.add(record.undoes)
        return None

    def files_of(self, record: ChangeRecord) -> list[FileChange]:
        """Load a change's old and new bytes, and raise if any copy is damaged."""
        folder = self._folder_of(record.number)
        manifest = next(f for f in (folder / "done.json", folder / "pending.json") if f.exists())
        return _read_files(manifest, record)

    def copies_of(self, record: ChangeRecord, path: str) -> Iterator[bytes]:
        """Yield one file's bytes before and after a change, for display. Nothing is verified."""
        for side in ("before", "after"):
            with suppress(OSError):
                name = f"{record.paths.index(path)}.{side}"
                yield (self._folder_of(record.number) / name).read_bytes()

    def prune(self) -> None:
        """Drop abandoned records, and old ones past the age or size kept. The newest stays."""
        size = 0
        oldest = time.time() - KEEP_DAYS * 86_400
        for position, number in enumerate(self._numbers()):
            folder = self._folder_of(number)
            with os.scandir(folder) as files:
                sizes = {file.name: file.stat().st_size for file in files}
            size += sum(sizes.values())
            expired = position > 0 and (size > KEEP_BYTES or folder.stat().st_mtime < oldest)
            if expired or "done.json" not in sizes:
                self.discard(number)
        # No command opens the journal of a vault that was moved or deleted, so prune those too.
        for other in self.folder.parent.iterdir():
            if other.is_dir() and other.stat().st_mtime < oldest:
                for manifest in other.glob("*/done.json"):
                    _discard_if_vault_is_gone(manifest)

    def _folder_of(self, number: int) -> Path:
        return self.folder / f"{number:06}"

    def _numbers(self) -> list[int]:
        names = os.listdir(self.folder) if self.folder.is_dir() else ()  # noqa: PTH208
        return sorted((int(name) for name in names if name.isdecimal()), reverse=True)

    def _records(self, name: str) -> Iterator[ChangeRecord]:
        manifests = (self._folder_of(number) / name for number in self._numbers())
        return filter(None, map(_read_record, manifests))


def _read_record(manifest: Path) -> ChangeRecord | None:
    try:
        data = json.loads(read_when_free(manifest))
        require_known_format(data["format"], FORMAT, f"The undo history in {manifest.parents[1]}")
        values = (data[field.name] for field in fields(ChangeRecord) if field.name in data)
        return ChangeRecord(*(tuple(v) if isinstance(v, list) else v for v in values))  # type: ignore[arg-type]
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise _damaged(manifest.parent) from None


def _read_files(manifest: Path, record: ChangeRecord) -> list[FileChange]:
    folder = manifest.parent
    try:
        data = json.loads(read_when_free(manifest))
        copies = {name: read_when_free(folder / name) for name in data["copies"]}
    except InUseError:
        raise
    except OSError:
        raise _damaged(folder) from None
    if {name: _checksum(copy) for name, copy in copies.items()} != data["copies"]:
        raise _damaged(folder)
    unknown = [None] * len(record.paths)
    return [
        FileChange(
            path,
            copies.get(f"{index}.before"),
            copies.get(f"{index}.after"),
            mode=data["modes"][index],
            other_path=data.get("other_paths", unknown)[index],
            before_mtime=data.get("mtimes", unknown)[index],
        )
        for index, path in enumerate(record.paths)
    ]


def _discard_if_vault_is_gone(manifest: Path) -> None:
    """Remove another journal's record, if nothing is at its vault's path any more."""
    with suppress(ValueError, KeyError, TypeError):
        if not Path(json.loads(manifest.read_bytes())["root"]).exists():
            disk.remove(manifest)
            disk.remove_tree(manifest.parent)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _damaged(folder: Path) -> InputError:
    return InputError(
        "history-damaged",
        f"The record of an earlier change is damaged. Nothing was written. "
        f"Move {folder} somewhere else and try again.",
    )
