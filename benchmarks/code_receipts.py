"""Measure whether a receipt keeps the real failure, in programs that really fail.

npm ci --prefix benchmarks/code
python benchmarks/code_receipts.py [--show]
python benchmarks/code_receipts.py --memory   # the peak for vast logs instead; needs Linux
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from contextos_vault import Vault
from contextos_vault.vault.tokens import count_tokens

DATA = Path(__file__).resolve().parent / "code"
MODULES = DATA / "node_modules"
RUNS = json.loads((DATA / "failures.json").read_text("utf-8"))["runs"]
# Each is an expression for a block of bytes, which is printed until there are 60 MB.
VAST_LOGS = {
    "random bytes": "random.randbytes(1_000_000)",
    "one endless line": "b'x' * 1_000_000",
    "lines of 15 MB": "'word 🙂 '.encode() * 1_500_000 + b'\\n'",
    "short lines": "b'no\\n' * 300_000",
    "colour codes": "b'\\x1b[31mab\\x1b[0m' * 5 + b'\\n'",
    "lines with an emoji": "('🙂 error ' + 'x' * 50 + '\\n').encode()",
    "compiler errors": "b'a%d.c:1:1: error: no\\n' % random.getrandbits(99)",
    "tracebacks": """b'  File "a.py", line 1\\nError: %d\\n' % random.getrandbits(99)""",
}
PRINTER = """\
import random, sys
random.seed(1)
written = 0
with open(1, "wb") as out:
    while written < 60_000_000:
        written += out.write({block})
sys.exit(1)
"""


def measure_memory():
    """Print the peak memory of `vault code run` for each kind of vast log."""
    for name, block in VAST_LOGS.items():
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as state:
            os.environ["CONTEXTOS_STATE_DIR"] = state
            command = [sys.executable, "-m", "contextos_vault", "code", "run", "--repo", folder]
            printer = [sys.executable, "-c", PRINTER.format(block=block)]
            with subprocess.Popen([*command, "--", *printer], stdout=subprocess.PIPE) as process:
                receipt = process.stdout.read()
                usage = os.wait4(process.pid, 0)[2]
        if b"(exit 1)" not in receipt:
            sys.exit(f"{name}: there is no receipt.")
        print(f"{name}: {usage.ru_maxrss * 1024 / 1e6:.0f} MB", flush=True)


def receipt_for(run, folder):
    """Write a failing program's files into the folder, run it, and return the result."""
    for path, text in run["files"].items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    command = [
        word.replace("{python}", sys.executable).replace("{bin}", str(MODULES / ".bin"))
        for word in run["command"]
    ]
    return Vault.code_alone(str(folder)).run(command)


def main():
    os.environ["NODE_PATH"] = str(MODULES)
    kept = 0
    logs, receipts = [], []
    for run in RUNS:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as state:
            os.environ["CONTEXTOS_STATE_DIR"] = state
            result = receipt_for(run, Path(folder))
            logs.append(count_tokens(Path(result.fields["log"]).read_text("utf-8")))
        receipts.append(result.fields["tokens"])
        lost = [piece for piece in run["keep"] if piece not in result.text]
        if result.has_failed and not lost:
            kept += 1
        warning = f"; LOST {lost}" if lost else ""
        print(f"{run['name']}: {logs[-1]:,} → {receipts[-1]} tokens{warning}")
        if "--show" in sys.argv:
            print(f"{result.text}\n")
    longer = sum(receipt > log for receipt, log in zip(receipts, logs, strict=True))
    print(f"Kept: {kept} of {len(RUNS)}. Longer than their log: {longer}.")
    print(f"Median: {median(logs):,} → {median(receipts)}. Most: {max(logs):,} → {max(receipts)}.")


if __name__ == "__main__":
    if "--memory" in sys.argv:
        measure_memory()
    else:
        main()
