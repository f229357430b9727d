"""Running a command with no shell, within limits of time and output."""

import os
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from contextos_vault.errors import InputError
from contextos_vault.storage.processes import Limit, find_program, run_limited
from contextos_vault.vault.secrets import masked_log

HEAD, TAIL = 16_000_000, 4_000_000  # bytes of output that are kept
HEAD_LINES, TAIL_LINES = 300_000, 100_000  # each costs memory, however short
ENDLESS = 1_000_000_000  # bytes, at which the command is stopped
_DRAIN_SECONDS = 2
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)?|[ -/]*[0-~]?)"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Outcome:
    status: int  # negative for a signal
    seconds: float
    log: str
    stopped: str = ""  # why it was not let finish
    dropped: int = 0  # bytes from the middle


class _Output:
    """Both ends of all that was printed: a failure is mostly at one of them."""

    def __init__(self) -> None:
        self.head, self.tail, self.size = bytearray(), bytearray(), 0

    def collect(self, pipe: IO[bytes]) -> None:
        lines = 0
        with pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self.size += len(chunk)
                if len(self.head) < HEAD and lines < HEAD_LINES:
                    self.head += chunk
                    lines += _line_count(chunk)
                else:
                    self.tail += chunk
                    del self.tail[:-TAIL]

    def text(self) -> tuple[str, int]:
        head, tail = bytes(self.head), bytes(self.tail)
        while _line_count(tail) > TAIL_LINES:
            tail = tail[len(tail) // 4 :]
        if self.size <= len(head) + len(tail):
            return (head + tail).decode(errors="replace"), 0
        # Whole lines only, since half of a secret would not be recognised.
        head, tail = head.rpartition(b"\n")[0] or head[:1000], tail.partition(b"\n")[2]
        dropped = self.size - len(head) - len(tail)
        gap = f"\n[{dropped:,} bytes are left out here]\n".encode()
        return (head + gap + tail).decode(errors="replace"), dropped


def _line_count(data: bytes) -> int:
    return max(data.count(b"\n"), data.count(b"\r"))


def program_of(root: Path, command: Sequence[str]) -> str:
    if not command or not command[0]:
        raise InputError(
            "no-command", "Give a command after `--`, as in `vault code run -- pytest`."
        )
    if found := find_program(name := command[0], root):
        return found
    hint = (
        "No shell runs it, so give each word apart."
        if " " in name
        else "Install it, or give its path."
    )
    raise InputError("no-command", f'There is no program "{name[:100]}". {hint} Nothing was run.')


def run(root: Path, command: Sequence[str], timeout: float, never_store: Sequence[str]) -> Outcome:
    """Run a command in the repository, and kill whatever it leaves running."""
    arguments = [program_of(root, command), *command[1:]]
    output = _Output()
    read_end, write_end = os.pipe()
    reader = threading.Thread(target=output.collect, args=(os.fdopen(read_end, "rb"),), daemon=True)
    reader.start()
    started = time.monotonic()
    try:
        with os.fdopen(write_end, "wb") as pipe:
            status, exceeded = run_limited(
                arguments,
                cwd=root,
                stdin=None,
                stdout=pipe,
                stderr=pipe,
                timeout=timeout,
                is_output_too_large=lambda: output.size >= ENDLESS,
                extra_env={"PYTHONUNBUFFERED": "1"},  # or a hang would show nothing
            )
    except (OSError, ValueError) as error:
        raise InputError("no-command", f"{command[0]} cannot be started: {error}.") from None
    seconds = time.monotonic() - started
    reader.join(_DRAIN_SECONDS)  # a child that left the group may hold the pipe for ever
    text, dropped = output.text()
    stopped = ""
    if exceeded is Limit.TIME:
        stopped = f"timed out after {timeout:g} s"
    elif exceeded is Limit.OUTPUT:
        stopped = f"stopped after {ENDLESS // 10**9} GB of output"
    return Outcome(status, seconds, masked_log(_plain(text), never_store), stopped, dropped)


def _plain(text: str) -> str:
    """No colours, and a progress bar's frames as lines."""
    return _CONTROL.sub("", _ESCAPE.sub("", text)).replace("\r\n", "\n").replace("\r", "\n")
