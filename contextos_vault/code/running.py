"""Run a command in a repository with no shell, to collect its log or to hand it a prompt."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from contextos_vault.config import command_words
from contextos_vault.errors import InputError
from contextos_vault.markdown.text import split_lines
from contextos_vault.storage.cancellation import raise_if_cancelled
from contextos_vault.storage.processes import Limit, find_program, run_limited
from contextos_vault.vault.secrets import MAX_SECRET_LENGTH, masked_log, masked_log_blocks

# How much of each end of the output is kept. A line costs memory, however short it is.
HEAD_BYTES = 16_000_000
TAIL_BYTES = 4_000_000
HEAD_LINES = 300_000
TAIL_LINES = 100_000
MAX_OUTPUT_BYTES = 1_000_000_000  # at which the command is stopped
# Text takes up to four times the room of its bytes, and cleaning it makes several copies. So a log
# is cleaned a block at a time, and a line that is longer than a block keeps only its ends.
BLOCK_BYTES = 1_000_000
_LINE_END_BYTES = 200_000

_LINE_END = re.compile(rb"\r?\n|\r|\Z")
_DRAIN_SECONDS = 2
_TERMINAL_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)?|[ -/]*[0-~]?)"
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class FinishedCommand:
    """Holds how a command ended, and its log with secrets masked."""

    status: int  # negative for a signal
    seconds: float
    lines: list[str]
    stop_reason: str  # empty if it ended by itself
    dropped_bytes: int  # from the middle of the log

    @property
    def passed(self) -> bool:
        return not (self.status or self.stop_reason)

    @property
    def ending(self) -> str:
        """Return how it ended in a few words, such as "exit 1"."""
        if self.stop_reason:
            return self.stop_reason
        return f"exit {self.status}" if self.status >= 0 else f"ended by signal {-self.status}"


class _OutputBuffer:
    """Keeps both ends of all that a command prints, since a failure is mostly at one of them."""

    def __init__(self) -> None:
        self.total_bytes = 0
        self._head = bytearray()
        self._tail = bytearray()

    def read_all(self, pipe: IO[bytes]) -> None:
        """Read from a pipe until every writer has closed it."""
        head_lines = 0
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                self.total_bytes += len(data)
                if len(self._head) < HEAD_BYTES and head_lines < HEAD_LINES:
                    self._head += data
                    head_lines += _count_lines(data)
                else:
                    self._tail += data
                    del self._tail[:-TAIL_BYTES]

    def contents(self) -> tuple[bytes, int]:
        """Hand over what was kept, with a line that marks any gap, and the gap's size in bytes."""
        head, tail = bytes(self._head), bytes(self._tail)
        self._head, self._tail = bytearray(), bytearray()
        while _count_lines(tail) > TAIL_LINES:
            tail = tail[len(tail) // 4 :]
        if self.total_bytes <= len(head) + len(tail):
            return head + tail, 0
        # Whole lines only, since half of a secret would not be recognised.
        head = head.rpartition(b"\n")[0] or head[:1000]
        tail = tail.partition(b"\n")[2]
        dropped = self.total_bytes - len(head) - len(tail)
        return head + f"\n[{dropped:,} bytes are left out here]\n".encode() + tail, dropped


def split_command(command: str) -> tuple[str, ...]:
    """Return a command line as its arguments, or raise if it needs a shell."""
    try:
        return command_words(command)
    except ValueError as error:
        message = f"That command cannot be used: {str(error).lower()}."
        raise InputError("no-command", message) from None


def require_program(root: Path, command: Sequence[str]) -> str:
    """Return the full path of a command's program, or raise if there is none."""
    if not command or not command[0]:
        raise InputError(
            "no-command", "Give a command after `--`, as in `vault code run -- pytest`."
        )
    name = command[0]
    if program := find_program(name, root):
        return program
    hint = "Install it, or give its path."
    if " " in name:
        hint = "No shell runs it, so give each word apart."
    raise InputError("no-command", f'There is no program "{name[:100]}". {hint} Nothing was run.')


def run_command(
    root: Path, command: Sequence[str], timeout: float, never_store: Sequence[str]
) -> FinishedCommand:
    """Run a command in the repository, and kill whatever it leaves running."""
    arguments = [require_program(root, command), *command[1:]]
    output = _OutputBuffer()
    read_end, write_end = os.pipe()
    reader = threading.Thread(
        target=output.read_all, args=(os.fdopen(read_end, "rb"),), daemon=True
    )
    reader.start()
    started = time.monotonic()

    def is_output_too_large() -> bool:
        # This is asked many times a second, and an exception from it kills the command.
        raise_if_cancelled(even_after_writing=True)
        return output.total_bytes >= MAX_OUTPUT_BYTES

    try:
        with os.fdopen(write_end, "wb") as pipe:
            status, exceeded = run_limited(
                arguments,
                cwd=root,
                stdin=None,
                stdout=pipe,
                stderr=pipe,
                timeout=timeout,
                is_output_too_large=is_output_too_large,
                extra_env={"PYTHONUNBUFFERED": "1"},  # or a hang would show nothing
            )
    except (OSError, ValueError) as error:
        raise InputError("no-command", f"{command[0]} cannot be started: {error}.") from None
    seconds = time.monotonic() - started
    reader.join(_DRAIN_SECONDS)  # a child that left the group may hold the pipe for ever
    data, dropped = output.contents()
    stop_reason = ""
    if exceeded is Limit.TIME:
        stop_reason = f"timed out after {timeout:g} s"
    elif exceeded is Limit.OUTPUT:
        stop_reason = f"stopped after {MAX_OUTPUT_BYTES // 10**9} GB of output"
    blocks = masked_log_blocks(_plain_blocks(data, never_store), never_store)
    lines = [line for block in blocks for line in split_lines(block)]
    return FinishedCommand(status, seconds, lines, stop_reason, dropped)


def pipe_to_command(root: Path, command: str, prompt: str) -> int:
    """Run a command on this terminal with the prompt as its input, and return its exit status."""
    words = split_command(command)
    arguments = [require_program(root, words), *words[1:]]
    data = prompt.encode(errors="replace")
    return subprocess.run(arguments, input=data, cwd=root, check=False).returncode


def _count_lines(data: bytes) -> int:
    return max(data.count(b"\n"), data.count(b"\r"))


def _plain_blocks(output: bytes, never_store: Sequence[str]) -> Iterator[str]:
    """Yield the output as plain text, in blocks of whole lines."""
    start = 0
    while len(output) - start > BLOCK_BYTES:
        limit = start + BLOCK_BYTES
        if output.find(b"\n", start, limit) >= 0:
            end = output.rfind(b"\n", start, limit) + 1
        else:  # a progress bar; the last byte is left out, as it may be half of a line end
            end = output.rfind(b"\r", start, limit - 1) + 1
        if end:
            yield _plain_text(output[start:end])
        else:
            line_end = next(_LINE_END.finditer(output, start))
            yield _ends_of_line(output[start : line_end.start()], never_store)
            end = line_end.end()
        start = end
    yield _plain_text(output[start:])


def _ends_of_line(line: bytes, never_store: Sequence[str]) -> str:
    """Return both ends of a very long line as plain text.

    Half of a secret would not be recognised, so each end is masked and then cut back further.
    """
    first = masked_log(_plain_text(line[:_LINE_END_BYTES]), never_store)[:-MAX_SECRET_LENGTH]
    last = masked_log(_plain_text(line[-_LINE_END_BYTES:]), never_store)[MAX_SECRET_LENGTH:]
    return f"{first} [the middle of this line is left out] {last}\n"


def _plain_text(output: bytes) -> str:
    """Return terminal output without colours, and with each frame of a progress bar as a line."""
    # Always UTF-8: many programs write to one log, so a mark at its start says nothing of the rest.
    text = output.decode(errors="replace")
    text = _CONTROL_CHARACTER.sub("", _TERMINAL_ESCAPE.sub("", text))
    return text.replace("\r\n", "\n").replace("\r", "\n")
