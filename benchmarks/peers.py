"""Our speed beside rumdl's and qmd's on the Obsidian Hub. Prints a Markdown table. Linux only.

python benchmarks/peers.py obsidian-hub --only validate-cached help --ours-only
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import count, cycle
from pathlib import Path
from statistics import median

from hub_queries import OTHERS, TIMED, WARM_UP
from mcp_client import Reply, serving
from measuring import (
    Program,
    Run,
    duration,
    hardware,
    our_program,
    p90,
    print_head,
    print_row,
    settle,
    validate,
)
from peer_programs import qmd_program, rumdl_program, versions

Ask = Callable[[str], Reply]
Timed = Callable[[], Run]
SAVED_NOTE = "00 - Start here.md"


@dataclass
class Bench:
    vault: Path
    scratch: Path
    peers: Path
    runs: int
    ours_only: bool

    def __post_init__(self) -> None:
        self.ours = our_program(self.vault, self.scratch / "ours")
        self.python = replace(self.ours, command=[sys.executable, "-c"])
        self.indexed = cache(self._index)
        self._saves = count()

    @cached_property
    def rumdl(self) -> Program:
        return rumdl_program(self.peers, self.scratch / "rumdl")

    @cached_property
    def qmd(self) -> Program:
        return qmd_program(self.peers, self.scratch / "qmd")

    def lint(self, *options: str) -> Run:
        return self.rumdl.run(
            "check", "--no-config", *options, self.vault, findings="Issues|Success"
        )

    def qmd_index(self, memory: bool = False) -> Run:
        self.qmd.forget()
        return self.qmd.run("collection", "add", self.vault, "--name", "hub", memory=memory)

    def _index(self) -> None:
        self.ours.run("index")
        if not self.ours_only and "qmd://hub" not in self.qmd.run("collection", "list").output:
            self.qmd_index()

    def save(self, words: str = "") -> str:
        """Add a line to one note, and return a word that only that line holds."""
        word = f"saved{next(self._saves)}x"
        with (self.vault / SAVED_NOTE).open("a", encoding="utf-8") as file:
            file.write(f"\n{word} {words}\n")
        return word

    def in_turns(self, ours: Timed, peer: Timed, warm: bool = True) -> list[list[Run]]:
        """Taking turns, so that a busy moment of the machine hits both."""
        sides = [ours] if self.ours_only else [ours, peer]
        rounds = [[side() for side in sides] for _ in range(warm + self.runs)]
        return [list(runs) for runs in zip(*rounds[warm:], strict=True)]

    @contextmanager
    def servers(self, tool: str) -> Iterator[list[Ask]]:
        """New for each row, so that no row gains from the queries of another."""
        self.indexed()
        with ExitStack() as stack:
            ours = stack.enter_context(serving(self.ours, "serve"))
            sides: list[Ask] = [lambda query: ours.call(tool, query=query)]
            if not self.ours_only:
                qmd = stack.enter_context(serving(self.qmd, "mcp"))
                sides.append(
                    lambda query: qmd.call(
                        "query", searches=[{"type": "lex", "query": query}], rerank=False
                    )
                )
            if not all(any(r.has_results for r in side) for side in asked(sides, WARM_UP)):
                sys.exit("A server found nothing. Is this the Obsidian Hub?")
            yield sides


def asked(sides: Sequence[Ask], queries: Sequence[str]) -> list[list[Reply]]:
    def in_peace(ask: Ask, query: str) -> Reply:
        time.sleep(0.1)  # ours counts what it served after answering, which would slow the peer
        return ask(query)

    rounds = [[in_peace(ask, query) for ask in sides] for query in queries]
    return [list(replies) for replies in zip(*rounds, strict=True)]


def report(
    work: str,
    peer: str,
    sides: Sequence[Sequence[Run | Reply]],
    targets: tuple[str, str] = ("", ""),
    more: Sequence[str] = ("", ""),
) -> None:
    times = [median(run.seconds for run in side) for side in sides]
    cells = [duration(seconds) + extra for seconds, extra in zip(times, more, strict=False)]
    beside = (f"{peer} {cells[1]}", f"{times[0] / times[1]:.2f}×") if times[1:] else ("", "")
    print_row(work, cells[0], *beside, *targets)


def validate_cold(bench: Bench) -> None:
    def ours() -> Run:
        bench.ours.forget()
        return validate(bench.ours)

    def peer() -> Run:
        with tempfile.TemporaryDirectory(dir=bench.scratch) as empty:
            return bench.lint("--cache-dir", empty)

    report("`validate`, no cache", "rumdl", bench.in_turns(ours, peer), ("0.9×", "0.5×"))
    sides = bench.in_turns(ours, lambda: bench.lint("--no-cache"))
    report("The same, beside `--no-cache`", "rumdl", sides)


def validate_cached(bench: Bench) -> None:
    sides = bench.in_turns(lambda: validate(bench.ours), bench.lint)
    report("`validate`, cached", "rumdl", sides, ("0.75×", "0.4×"))


def validate_saved(bench: Bench) -> None:
    def ours() -> Run:
        bench.save()
        return validate(bench.ours)

    report("`validate`, one note saved", "rumdl", bench.in_turns(ours, bench.lint))


def index_cold(bench: Bench) -> None:
    def ours() -> Run:
        bench.ours.forget()
        return bench.ours.run("index", memory=True)

    sides = bench.in_turns(ours, lambda: bench.qmd_index(memory=True), warm=False)
    peaks = [f", {max(run.megabytes for run in side):.0f} MB" for side in sides]
    report("Index from nothing", "qmd", sides, ("0.5×, under 300 MB", "0.25×"), peaks)


def index_again(bench: Bench) -> None:
    bench.indexed()
    sides = bench.in_turns(lambda: bench.ours.run("index"), lambda: bench.qmd.run("update"))
    report("Re-index, nothing changed", "qmd", sides, ("0.2×", "0.1×"))


def from_shell(bench: Bench, command: str, peer: str, targets: tuple[str, str] = ("", "")) -> None:
    bench.indexed()
    ours, theirs = cycle(OTHERS), cycle(OTHERS)
    sides = bench.in_turns(
        lambda: bench.ours.run(command, next(ours)),
        lambda: bench.qmd.run("search", next(theirs), "-n", "10"),
    )
    found = [answered([Reply(run.seconds, run.output) for run in side]) for side in sides]
    report(f"`{command}` from the shell", peer, sides, targets, found)


def answered(replies: Sequence[Reply]) -> str:
    if not (found := sum(reply.has_results for reply in replies)):
        sys.exit(f"No query found anything:\n{replies[0].text}")
    return f", {found} of {len(replies)} answered"


def over_mcp(bench: Bench, tool: str, peer: str, targets: tuple[str, str]) -> None:
    with bench.servers(tool) as servers:
        for title, wanted in (("warm", targets), ("the same queries again", ("", ""))):
            sides = asked(servers, TIMED)
            tails = [f" (p90 {duration(p90([r.seconds for r in s]))}){answered(s)}" for s in sides]
            report(f"`{tool}` over MCP, {title}", peer, sides, wanted, tails)


def search_saved(bench: Bench) -> None:
    ours, theirs, seen = [], [], 0
    with bench.servers("search") as (ask, *peers):
        for query in OTHERS:
            word = bench.save(query)
            ours.append(ask(f"{word} {query}"))
            seen += word in ours[-1].text
            # qmd sees no change until `qmd update`, so this is its ordinary search.
            theirs += [peer(query) for peer in peers]
    more = [f", {seen} of {len(OTHERS)} saves seen", ", not re-indexed"]
    sides = [ours, theirs] if theirs else [ours]
    report("`search` over MCP, one note saved", "qmd", sides, ("1.5×", ""), more)


def handshake(bench: Bench) -> None:
    def start(program: Program, subcommand: str) -> Run:
        with serving(program, subcommand) as server:
            return Run(server.handshake, 0, "")

    def ours() -> Run:
        return start(bench.ours, "serve")

    bench.indexed()
    work = "Server start to handshake"
    report(work, "qmd", bench.in_turns(ours, lambda: start(bench.qmd, "mcp")), ("", "1.0×"))
    # Python itself needs no installing, so it is measured even without the peers.
    rounds = [
        (ours(), bench.python.run("import mcp.server.lowlevel, mcp.server.stdio"))
        for _ in range(bench.runs)
    ]
    server, sdk = (median(run.seconds for run in side) for side in zip(*rounds, strict=True))
    beside = f"importing the SDK {duration(sdk)}", f"{server - sdk:+.2f} s"
    print_row(work, duration(server), *beside, "+0.15 s", "")


def help_text(bench: Bench) -> None:
    # So short a time needs more runs to be steady.
    rounds = [
        (bench.ours.run("--help"), bench.python.run("import click")) for _ in range(4 * bench.runs)
    ]
    sides = list(zip(*rounds, strict=True))
    report("`vault --help`", '`python -c "import click"`', sides, ("1.5×", "1.2×"))


# The rows that empty our cache come first, and those that change a note last.
ROWS: dict[str, Callable[[Bench], None]] = {
    "validate-cold": validate_cold,
    "validate-cached": validate_cached,
    "index-cold": index_cold,
    "index-again": index_again,
    "search-shell": lambda bench: from_shell(bench, "search", "qmd", ("0.75×", "0.4×")),
    "context-shell": lambda bench: from_shell(bench, "context", "qmd's search"),
    "search-mcp": lambda bench: over_mcp(bench, "search", "qmd", ("1.0×", "0.5×")),
    "context-mcp": lambda bench: over_mcp(bench, "context", "qmd's search", ("1.5×", "1×")),
    "handshake": handshake,
    "help": help_text,
    "validate-saved": validate_saved,
    "search-saved": search_saved,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path, help="the unpacked Hub, which is left as it is")
    default = Path(tempfile.gettempdir(), "contextos-peers")
    parser.add_argument("--peers", type=Path, default=default, help="where they are installed")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--ours-only", action="store_true")
    options = parser.parse_args()
    if not (options.vault / SAVED_NOTE).is_file():
        parser.error(f"{options.vault} is not the Obsidian Hub: it has no {SAVED_NOTE}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    with tempfile.TemporaryDirectory() as folder:
        vault = shutil.copytree(options.vault, Path(folder, "vault"))
        bench = Bench(vault, Path(folder), options.peers.resolve(), options.runs, options.ours_only)
        about = bench.ours.run("--version").output.strip()
        if not bench.ours_only:
            for peer in (bench.rumdl, bench.qmd):
                peer.run("--version")
            about += f", {versions(bench.peers)}"
        settle()
        print_head("Work", "Ours", "Peer", "Ratio", "Reach", "Goal")
        for name, row in ROWS.items():
            if name in options.only:
                row(bench)
        notes = sum(1 for _ in vault.rglob("*.md"))
    print(f"\n{notes:,} notes, medians of {bench.runs} runs. {about}. {hardware()}.")


if __name__ == "__main__":
    main()
