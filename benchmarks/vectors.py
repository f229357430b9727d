"""Time and memory of search by meaning on the Obsidian Hub. It downloads the model once.

python benchmarks/vectors.py obsidian-hub [--embeddings multilingual]
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from hub_queries import TIMED, WARM_UP
from mcp_client import serving
from measuring import Program, duration, hardware, our_program, p90, print_head, print_row, settle


def report(work: str, seconds: float, megabytes: float = 0, remark: str = "") -> None:
    memory = f"{megabytes:.0f} MB" if megabytes else ""
    print_row(work, duration(seconds), memory, f"{os.getloadavg()[0]:.1f}", remark)


def forget(ours: Program) -> None:
    """Empty the cache, except for the model."""
    for folder in ours.cache.iterdir():
        if folder.name != "models":
            shutil.rmtree(folder)


def served(ours: Program, state: str) -> None:
    with serving(ours, "serve") as server, server.memory.sampled():
        first, *_ = (server.call("context", query=query) for query in WARM_UP)
        times = [server.call("context", query=query).seconds for query in TIMED]
    report(f"First `context` over MCP, {state}", first.seconds)
    slowest = f"90th percentile {duration(p90(times))}"
    report(f"Later ones, {state}", median(times), server.memory.peak, slowest)


def measure(hub: Path, scratch: Path, embeddings: str) -> None:
    ours = our_program(shutil.copytree(hub, scratch / "vault"), scratch)
    (scratch / "config/config.yaml").write_text(f"embeddings: {embeddings}\n")
    (scratch / "empty").mkdir()
    ours.run("index", "--vault", scratch / "empty")
    settle()
    print_head("Work", "Time", "Peak memory", "Load", "")

    first = ours.run("context", TIMED[0], memory=True)
    report("First `context` from the shell, empty cache", first.seconds, first.megabytes)
    forget(ours)
    served(ours, "empty cache")
    forget(ours)

    built = ours.run("index", memory=True)
    report(
        "`vault index` from nothing", built.seconds, built.megabytes, built.output.split("\n")[1]
    )
    if "none missing" not in built.output:
        sys.exit("No vectors were made. Install the `semantic` extra.")
    served(ours, "all vectors")
    runs = [ours.run("context", query, memory=True) for query in TIMED[:5]]
    peak = max(run.megabytes for run in runs)
    report("`context` from the shell, all vectors", median(run.seconds for run in runs), peak)

    copy = ours.run("index", "--vault", shutil.copytree(hub, scratch / "copy"), memory=True)
    report("`vault index` in a copy", copy.seconds, copy.megabytes, copy.output.split("\n")[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hub", type=Path)
    parser.add_argument("--embeddings", default="on", help="as in config.yaml")
    arguments = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.hub, Path(scratch), arguments.embeddings)


if __name__ == "__main__":
    main()
