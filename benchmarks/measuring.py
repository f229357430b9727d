"""Time and memory of commands, start-up and worker processes included. Linux only."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles

# A cache never trusts a file that changed less than this long ago.
SETTLING_SECONDS = 3
_SAMPLING_SECONDS = 0.05


class Memory:
    """The peak, in MB, of the resident memory of a process and all its descendants together."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self.peak = 0.0

    def now(self) -> float:
        total = 0.0
        for pid in _tree(self._pid):
            with suppress(OSError):  # it has just ended
                status = Path(f"/proc/{pid}/status").read_text()
                sizes = dict(re.findall(r"Vm(RSS|HWM):\s*(\d+)", status))
                total += int(sizes.get("RSS", 0)) * 1024 / 1e6
                # The kernel's own mark catches a spike between two samples.
                self.peak = max(self.peak, total, int(sizes.get("HWM", 0)) * 1024 / 1e6)
        return total

    @contextmanager
    def sampled(self) -> Iterator[None]:
        if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
            sys.exit("Measuring memory needs Linux, with /proc/PID/task/TID/children.")
        over = threading.Event()

        def sample() -> None:
            while not over.wait(_SAMPLING_SECONDS):
                self.now()

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield
        finally:
            over.set()
            sampler.join()


def _tree(pid: int) -> Iterator[int]:
    yield pid
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                for child in (thread / "children").read_text().split():
                    yield from _tree(int(child))


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # 0 unless asked for
    output: str


@dataclass(frozen=True)
class Program:
    """A command, with a folder of its own for whatever it keeps between runs."""

    command: Sequence[str | Path]
    env: Mapping[str, str]
    folder: Path
    cache: Path

    def forget(self) -> None:
        shutil.rmtree(self.cache)
        self.cache.mkdir()

    def run(self, *arguments: str | Path, findings: str = "", memory: bool = False) -> Run:
        """A checker exits with 1 on findings, as on a crash: `findings` is its closing words."""
        command = [*self.command, *arguments]
        with tempfile.TemporaryFile() as file:
            started = time.perf_counter()
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=self.env,
                cwd=self.folder,
            )
            used = Memory(process.pid)
            with used.sampled() if memory else nullcontext():
                status = process.wait()
                seconds = time.perf_counter() - started
            file.seek(0)
            output = file.read().decode(errors="replace")
        if status not in ((0, 1) if findings else (0,)) or not re.search(findings, output[-2000:]):
            sys.exit(f"{' '.join(map(str, command))} failed ({status}):\n{output[-2000:]}")
        return Run(seconds, used.peak, output)


def environment(**settings: str | Path) -> dict[str, str]:
    """Without the user's own settings, and with bytecode kept as in any installation."""
    dropped = ("CONTEXTOS_", "QMD_", "RUMDL_", "INDEX_PATH", "PYTHONDONTWRITEBYTECODE")
    kept = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
    return kept | {key: str(value) for key, value in settings.items()}


def our_program(vault: Path, home: Path) -> Program:
    """`vault` in keyword mode, keeping its cache, settings and state under `home`."""
    folders = {
        f"CONTEXTOS_{kind.upper()}_DIR": home / kind for kind in ("cache", "config", "state")
    }
    for folder in folders.values():
        folder.mkdir(parents=True)
    (home / "config/config.yaml").write_text("embeddings: off\n")
    env = environment(CONTEXTOS_VAULT=vault, **folders)
    return Program([Path(sys.executable).with_name("vault")], env, home, home / "cache")


def validate(ours: Program, memory: bool = False) -> Run:
    return ours.run("validate", findings=r"files? checked", memory=memory)


def settle() -> None:
    time.sleep(SETTLING_SECONDS)


def p90(values: Sequence[float]) -> float:
    return quantiles(values, n=10, method="inclusive")[-1]


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.1 else 1}f} ms"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|", flush=True)


def hardware() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{gigabytes:.0f} GB, {platform.system()}, Python {platform.python_version()}"
    )
