"""Keep a repository's runs and its last `ship`, beside its undo copies.

They are in <state folder>/<repository key>/, as runs/<id>.log, runs/<id>.json and shipped.json.
"""

import json
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import TypeVar

from contextos_vault.code.listing import list_repo
from contextos_vault.errors import InputError, require_known_format
from contextos_vault.storage import disk
from contextos_vault.storage.journal import Journal
from contextos_vault.storage.user_files import replace_file

FORMAT = 1
KEEP_RUNS = 50
KEEP_BYTES = 100_000_000

T = TypeVar("T")


@dataclass(frozen=True)
class CommandRecord:
    """Holds what is stored about one run of a command. Its fields are the stored keys."""

    id: str
    command: str
    result: str  # in a few words
    passed: bool
    files: str  # a digest of the repository's files when it ended


@dataclass(frozen=True)
class LastShip:
    """Holds the state of a repository at its last `ship`. Its fields are the stored keys."""

    versions: dict[str, str] = field(default_factory=dict)  # by path
    run: str = ""  # the id of the latest run at that time


def files_digest(root: Path) -> str:
    """Return a digest of the files' paths, sizes and times, or "" if they cannot be listed."""
    with suppress(InputError):  # a run must not fail for this
        return sha256(ascii(list_repo(root).signatures).encode()).hexdigest()[:16]
    return ""


class RepoRecords:
    """Reads and writes the stored runs and the last `ship` of one repository."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = Journal(root).folder

    def save_run(
        self, command: str, result: str, passed: bool, lines: Iterable[str]
    ) -> CommandRecord:
        """Store a run and its log under a new id, and delete the oldest beyond the limits."""
        run_id = f"r{secrets.token_hex(3)}"
        record = CommandRecord(run_id, command, result, passed, files_digest(self._root))
        log = BytesIO()
        log.writelines(f"{line}\n".encode(errors="replace") for line in lines)
        replace_file(self.log_file(run_id), log.getvalue())
        _save(self.log_file(run_id).with_suffix(".json"), record)
        self._delete_old_runs()
        return record

    def log_file(self, run_id: str) -> Path:
        """Return the path of a run's log."""
        return self._folder / "runs" / f"{run_id}.log"

    def read_log(self, run_id: str) -> list[str]:
        """Return the lines of a run's log, or raise if there is no such run."""
        if re.fullmatch(r"\w{1,40}", run_id) and self.log_file(run_id).is_file():
            with self.log_file(run_id).open(encoding="utf-8", errors="replace") as log:
                return [line.removesuffix("\n") for line in log]
        latest = ", ".join(file.stem for file in self._log_files()[:3]) or "none"
        message = f'This repository has no log "{run_id[:40]}". The latest: {latest}.'
        raise InputError("unknown-run", message)

    def runs(self) -> list[CommandRecord]:
        """Return the stored runs, newest first."""
        records = (_load(file.with_suffix(".json"), CommandRecord) for file in self._log_files())
        return [record for record in records if record]

    def last_ship(self) -> LastShip | None:
        """Return the state at the last `ship`, or None before the first."""
        return _load(self._folder / "shipped.json", LastShip)

    def save_last_ship(self, state: LastShip) -> None:
        """Store the state that the next `ship` is compared with."""
        _save(self._folder / "shipped.json", state)

    def _log_files(self) -> list[Path]:
        """Return the logs, newest first."""
        times = {}
        for file in (self._folder / "runs").glob("*.log"):
            with suppress(FileNotFoundError):
                times[file] = file.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)

    def _delete_old_runs(self) -> None:
        """Delete the runs beyond the limits of number and size, but never the newest."""
        total_size = 0
        for index, file in enumerate(self._log_files()):
            with suppress(FileNotFoundError):  # another run is deleting them too
                total_size += file.stat().st_size
                if index > 0 and (index >= KEEP_RUNS or total_size > KEEP_BYTES):
                    disk.remove(file.with_suffix(".json"))
                    disk.remove(file)


def _save(file: Path, record: CommandRecord | LastShip) -> None:
    replace_file(file, json.dumps({"format": FORMAT, **asdict(record)}).encode())


def _load(file: Path, record_type: type[T]) -> T | None:
    """Return the record in a file, or None if the file is absent or damaged."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        values = json.loads(file.read_bytes())
        require_known_format(values.pop("format"), FORMAT, str(file))
        return record_type(**values)
    return None
