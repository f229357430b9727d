"""How time and memory grow with the vault. Prints a Markdown table. Linux only.

python benchmarks/growth.py hub obsidian-hub    # the Hub, and ten times the Hub
python benchmarks/growth.py years               # Northwind, and five years of daily use
python benchmarks/growth.py windows obsidian-hub PYTHON    # both sizes, on Linux and under Wine
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

from growth_hub import compare_sizes
from growth_years import compare_ages
from measuring import Program, duration, hardware, our_program, print_head, print_row, settle

REPOSITORY = Path(__file__).resolve().parents[1]
# What the `vault` program runs.
START = ("-c", "from contextos_vault.frontends.cli.main import main; main()")
# Under Wine, Python cannot start with a file for its output.
THROUGH_PIPE = ("bash", "-o", "pipefail", "-c", '"$0" "$@" 2>&1 | cat')
WARM_WORK = {"validate": ["validate"], "search": ["search", "how do I track a weekly review"]}


def on_both_systems(vault: Path, home: Path, windows_python: Path) -> list[Program]:
    """Linux's Python and Windows's, each with this checkout's code and folders of its own."""
    linux, windows = (our_program(vault, home / name) for name in ("linux", "windows"))
    env = {**windows.env, "PYTHONPATH": str(REPOSITORY)}
    paths = {k: f"Z:{v}" for k, v in env.items() if k.startswith(("CONTEXTOS_", "PYTHONPATH"))}
    return [
        replace(linux, command=[sys.executable], env={**linux.env, "PYTHONPATH": str(REPOSITORY)}),
        replace(windows, command=[*THROUGH_PIPE, windows_python], env=env | paths),
    ]


@contextmanager
def wine_running(python: Path) -> Iterator[None]:
    """Wine's own start would otherwise count as Python's, and flatter every ratio."""
    pipe = subprocess.PIPE
    command = [python, "-c", "import sys; print(flush=True); sys.stdin.read()"]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        assert process.stdout
        process.stdout.readline()
        yield


def compare_systems(hub: Path, windows_python: Path, scratch: Path, runs: int) -> None:
    """Print warm commands as multiples of a bare Python start. All take turns."""
    vaults = {"Northwind": scratch / "northwind", "Hub": shutil.copytree(hub, scratch / "hub")}
    maker = our_program(vaults["Northwind"], scratch / "maker")
    maker.run("init", vaults["Northwind"], "--example", "--yes")
    settle()
    print_head("Work", "Linux", "To its Python", "Wine", "To its Python", "Ratio of the two")
    for name, vault in vaults.items():
        systems = on_both_systems(vault, scratch / f"home-{name}", windows_python)
        for system in systems:  # a search would index only a part of a large vault
            system.run(*START, "index")
        for work, words in WARM_WORK.items():
            findings = "files? checked" if work == "validate" else ""
            rounds = [
                [
                    system.run(*arguments, findings=closing).seconds
                    for system in systems
                    for arguments, closing in (([*START, *words], findings), (["-c", "pass"], ""))
                ]
                for _ in range(1 + runs)  # the first fills the caches
            ]
            linux, linux_bare, wine, wine_bare = map(median, zip(*rounds[1:], strict=True))
            print_row(
                f"`{work}`, {name}",
                duration(linux),
                f"{linux / linux_bare:.1f}× {duration(linux_bare)}",
                duration(wine),
                f"{wine / wine_bare:.1f}× {duration(wine_bare)}",
                f"{wine / wine_bare / (linux / linux_bare):.2f}×",
            )


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)
    hub, years = kinds.add_parser("hub"), kinds.add_parser("years")
    hub.add_argument("vault", type=Path, help="the unpacked Hub, which is left as it is")
    hub.add_argument("--times", type=positive, default=10)
    hub.add_argument("--runs", type=positive, default=1, help="of the cold work")
    years.add_argument("--runs", type=positive, default=5)
    years.add_argument("--only", nargs="+", choices=("briefing", "distill", "log", "context"))
    years.add_argument(
        "--vault", type=Path, help="one that five_years.py made, for its default day"
    )
    windows = kinds.add_parser("windows")
    windows.add_argument("vault", type=Path, help="the unpacked Hub, which is left as it is")
    windows.add_argument("python", type=Path, help="a program that starts Python under Wine")
    windows.add_argument("--runs", type=positive, default=5)
    options = parser.parse_args()
    if options.vault and not options.vault.is_dir():
        parser.error(f"{options.vault} is not a folder")
    with tempfile.TemporaryDirectory() as folder:
        if options.kind == "hub":
            compare_sizes(options.vault, Path(folder), options.times, options.runs)
        elif options.kind == "windows":
            with wine_running(options.python.absolute()):
                compare_systems(
                    options.vault, options.python.absolute(), Path(folder), options.runs
                )
        else:
            compare_ages(options.vault, Path(folder), options.only, options.runs)
    print(f"\n{hardware()}.")


if __name__ == "__main__":
    main()
