"""How time and memory grow with the vault. Prints a Markdown table. Linux only.

python benchmarks/growth.py hub obsidian-hub    # the Hub, and ten times the Hub
python benchmarks/growth.py years               # Northwind, and five years of daily use
"""

import argparse
import tempfile
from pathlib import Path

from growth_hub import compare_sizes
from growth_years import compare_ages
from measuring import hardware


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
    options = parser.parse_args()
    if options.vault and not options.vault.is_dir():
        parser.error(f"{options.vault} is not a folder")
    with tempfile.TemporaryDirectory() as folder:
        if options.kind == "hub":
            compare_sizes(options.vault, Path(folder), options.times, options.runs)
        else:
            compare_ages(options.vault, Path(folder), options.only, options.runs)
    print(f"\n{hardware()}.")


if __name__ == "__main__":
    main()
