"""What is kept of runs and of the last `ship`, beside the repository's undo copies.

<state folder>/<repository key>/runs/<id>.log and <id>.json, and shipped.json
"""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from contextos_vault.code.listing import list_repo
from contextos_vault.errors import InputError
from contextos_vault.storage import disk
from contextos_vault.storage.journal import Journal
from contextos_vault.storage.user_files import replace_file
from contextos_vault.vault.settings import require_known_format

FORMAT = 1
KEEP_RUNS, KEEP_BYTES = 50, 100_000_000

T = TypeVar("T")


@dataclass(frozen=True)
class RunRecord:
    id: str
    command: str
    result: str  # in a few words
    passed: bool
    files: str  # a digest of the repository's files when it ended


@dataclass(frozen=True)
class Shipped:
    versions: dict[str, str] = field(default_factory=dict)
    run: str = ""  # the latest then


def files_digest(root: Path) -> str:
    """Empty if that cannot be told. A run must not fail for it."""
    with suppress(InputError):
        return sha256(ascii(list_repo(root).stamps).encode()).hexdigest()[:16]
    return ""


class Records:
    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, Journal(root).folder

    def keep_run(self, command: str, result: str, passed: bool, log: str) -> RunRecord:
        record = RunRecord(
            f"r{secrets.token_hex(3)}", command, result, passed, files_digest(self._root)
        )
        replace_file(self.log_file(record.id), log.encode(errors="replace"))
        _save(self.log_file(record.id).with_suffix(".json"), record)
        size = 0
        for number, file in enumerate(self._logs()):
            with suppress(FileNotFoundError):  # another run is tidying too
                size += file.stat().st_size
                if number and (number >= KEEP_RUNS or size > KEEP_BYTES):
                    disk.remove(file.with_suffix(".json"))
                    disk.remove(file)
        return record

    def log_file(self, run: str) -> Path:
        return self._folder / "runs" / f"{run}.log"

    def log(self, run: str) -> str:
        if re.fullmatch(r"\w{1,40}", run) and self.log_file(run).is_file():
            return self.log_file(run).read_bytes().decode(errors="replace")
        known = ", ".join(file.stem for file in self._logs()[:3]) or "none"
        raise InputError(
            "unknown-run", f'This repository has no log "{run[:40]}". The latest: {known}.'
        )

    def runs(self) -> Iterator[RunRecord]:
        """Newest first."""
        return filter(None, (_load(file.with_suffix(".json"), RunRecord) for file in self._logs()))

    def shipped(self) -> Shipped | None:
        return _load(self._folder / "shipped.json", Shipped)

    def keep_shipped(self, shipped: Shipped) -> None:
        _save(self._folder / "shipped.json", shipped)

    def _logs(self) -> list[Path]:
        times = {}
        for file in (self._folder / "runs").glob("*.log"):
            with suppress(FileNotFoundError):
                times[file] = file.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)


def _save(file: Path, record: Any) -> None:
    replace_file(file, json.dumps({"format": FORMAT, **asdict(record)}).encode())


def _load(file: Path, kind: type[T]) -> T | None:
    """A damaged one is as good as none."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        values = json.loads(file.read_bytes())
        require_known_format(values.pop("format"), FORMAT, str(file))
        return kind(**values)
    return None
