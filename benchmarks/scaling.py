"""How time and memory grow with the size of one note. Prints a Markdown table. POSIX only."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

CONTEXT = "z_contextos/_data/Domains/sales/_context.md"
LOG = "z_contextos/_data/Domains/sales/_log.md"
TODAY = "2026-03-13"
SENTENCE = "The vans went out late, see [[Plan]], and nobody minded much.\n\n"


def entries(count: int, extra: str = "") -> str:
    days = (f"{2025 - n // 336}-{12 - n // 28 % 12:02}-{28 - n % 28:02}" for n in range(count))
    return "".join(f"\n## {day}\n\n{SENTENCE}{extra.format(day)}" for day in days)


# What is measured, the file that grows, its text at a scale, and the command.
CASES: list[tuple[str, str, Callable[[int], str], list[str]]] = [
    ("`validate`, a note of 90 KB", "a.md", lambda k: SENTENCE * 1400 * k, ["validate"]),
    ("`validate`, one line of 90 KB", "a.md", lambda k: "[a] `b` $c _d " * 6400 * k, ["validate"]),
    ("`mv`, 1,400 links", "a.md", lambda k: SENTENCE * 1400 * k, ["mv", "Plan", "Road"]),
    ("`log`, 300 entries", LOG, lambda k: entries(300 * k), ["log", "sales", "More"]),
    ("`distill`, 20 dated sections", CONTEXT, lambda k: entries(20 * k, "- [ ] {}\n"), ["distill"]),
]


def run(*arguments: str) -> tuple[float, float]:
    """Seconds and peak megabytes of one command, start-up included."""
    command = [sys.executable, "-m", "contextos_vault", *arguments, "--today", TODAY]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"vault {' '.join(arguments)} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e6


def measure(path: str, text: str, command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CONTEXTOS_STATE_DIR"] = f"{folder}/state"
        vault = Path(folder, "vault")
        run("init", str(vault), "--domain", "sales", "--yes")
        (vault / "Plan.md").touch()
        with (vault / path).open("a", encoding="utf-8") as file:
            file.write(text)
        seconds, megabytes = run(*command, "--vault", str(vault))
    return f"{seconds:.1f} s, {megabytes:.0f} MB"


print("| Work at 1× | 1× | 10× | 100× |\n|---|---|---|---|")
for title, path, text, command in CASES:
    cells = (measure(path, text(scale), command) for scale in (1, 10, 100))
    print(f"| {title} | {' | '.join(cells)} |", flush=True)
