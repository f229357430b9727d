"""Cold work and the server, on the Hub and on many times the Hub."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from hub_copies import multiply
from hub_queries import TIMED, WARM_UP
from mcp_client import serving
from measuring import (
    Program,
    Run,
    duration,
    our_program,
    p90,
    print_head,
    print_row,
    settle,
    validate,
)

# What was measured, its value, how to show it, and its limit at ten times the Hub.
Figure = tuple[str, float, Callable[[float], str], str]


def size(megabytes: float) -> str:
    return f"{megabytes:.0f} MB"


def cold(ours: Program, work: str, run: Callable[[], Run], runs: int) -> Iterator[Figure]:
    done = []
    for _ in range(runs):
        ours.forget()
        done.append(run())
    yield f"{work}: time", median(one.seconds for one in done), duration, "12×"
    yield f"{work}: peak memory", max(one.megabytes for one in done), size, "12×"


def served(ours: Program, start: str) -> Iterator[Figure]:
    with serving(ours, "serve") as server, server.memory.sampled():
        first, *_ = (server.call("context", query=query) for query in WARM_UP)
        replies = [server.call("context", query=query) for query in TIMED]
        server.call("validate")
        after = server.memory.now()
    if not (found := sum(reply.has_results for reply in replies)):
        sys.exit("No query found anything. Is this the Obsidian Hub?")
    times, title = [reply.seconds for reply in replies], f"Server {start}"
    yield f"{title}: first `context`", first.seconds, duration, ""
    yield f"{title}: warm `context`, median", median(times), duration, "150 ms"
    yield f"{title}: warm `context`, p90", p90(times), duration, ""
    yield f"{title}: queries answered, of {len(TIMED)}", found, str, ""
    yield f"{title}: memory after those and `validate`", after, size, "500 MB"
    yield f"{title}: peak memory", server.memory.peak, size, "500 MB"


def figures(source: Path, folder: Path, times: int, runs: int) -> Iterator[Figure]:
    vault = folder / "vault"
    multiply(source, vault, times)
    ours = our_program(vault, folder)
    ours.run("--version")
    settle()
    yield "Notes", sum(1 for _ in vault.rglob("*.md")), "{:,}".format, ""
    yield from cold(ours, "`validate`, no cache", lambda: validate(ours, memory=True), runs)
    yield from cold(ours, "Index from nothing", lambda: ours.run("index", memory=True), runs)
    ours.forget()
    yield from served(ours, "with no cache")
    yield from served(ours, "started again")


def compare_sizes(source: Path, scratch: Path, times: int, runs: int) -> None:
    small = list(figures(source, scratch / "small", 1, runs))
    large = figures(source, scratch / "large", times, runs)
    print_head("Work", "1×", f"{times}×", "Factor", "Limit at 10×")
    for (work, before, show, limit), (_, after, *_) in zip(small, large, strict=True):
        print_row(work, show(before), show(after), f"{after / before:.1f}×", limit)
