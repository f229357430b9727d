"""Find a program, and run it within limits of time and output."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import IO, NamedTuple

_POLL_SECONDS = 0.02


class Limit(Enum):
    """Names the limit that a program exceeded."""

    TIME = auto()
    OUTPUT = auto()


class ProcessExit(NamedTuple):
    """Holds how a program ended."""

    status: int  # negative for a signal
    exceeded: Limit | None


def find_program(name: str, base: Path) -> str | None:
    """Return the full path of a program, or None if there is no such program.

    A bare name is looked up on PATH, never in the working folder. A relative path starts at `base`.
    """
    name = os.path.expanduser(name)  # noqa: PTH111 (Path would drop a leading ./)
    folders = map(Path, os.get_exec_path()) if Path(name).name == name else [base]
    extensions = os.environ.get("PATHEXT", "").split(";") if sys.platform == "win32" else []
    for folder in filter(Path.is_absolute, folders):
        for extension in (*extensions, ""):
            if program := shutil.which(f"{folder / name}{extension}"):
                return program
    return None


def run_limited(
    command: Sequence[str],
    *,
    cwd: str | Path,
    stdin: IO[bytes] | None,
    stdout: IO[bytes],
    stderr: IO[bytes],
    timeout: float,
    is_output_too_large: Callable[[], bool],
    extra_env: Mapping[str, str] | None = None,
    spare_children: bool = False,
) -> ProcessExit:
    """Run a command with no shell until it ends or exceeds a limit.

    The program and all that it started are then killed, also after an interrupt. With
    `spare_children`, a program that ends within its limits may leave other processes running.
    Raises OSError or ValueError if the program cannot be started.
    """
    process = subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, "PWD": str(cwd), **(extra_env or {})},
        stdin=stdin or subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )
    try:
        exceeded = _wait(process, timeout, is_output_too_large)
    except BaseException:
        _kill_group(process)
        raise
    if exceeded or not spare_children:
        _kill_group(process)
    return ProcessExit(process.returncode, exceeded)


def _wait(
    process: subprocess.Popen[bytes], timeout: float, is_output_too_large: Callable[[], bool]
) -> Limit | None:
    """Wait until the process ends or exceeds a limit, and return that limit, if any."""
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        if is_output_too_large():
            return Limit.OUTPUT
        if process.returncode is not None:
            return None
        if time.monotonic() > deadline:
            return Limit.TIME


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    """Kill a process that was started in a new session, and every process that it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
            subprocess.run([taskkill, "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
