"""Measure whether a receipt keeps the real failure, in programs that really fail.

npm ci --prefix benchmarks/code
python benchmarks/code_receipts.py [--show]
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from contextos_vault import Vault
from contextos_vault.vault.tokens import count_tokens

DATA = Path(__file__).resolve().parent / "code"
MODULES = DATA / "node_modules"
RUNS = json.loads((DATA / "failures.json").read_text("utf-8"))["runs"]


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
    main()
