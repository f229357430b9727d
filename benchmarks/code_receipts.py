"""Whether a receipt keeps the real failure, in programs that really fail.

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
    for path, text in run["files"].items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    command = [
        w.replace("{python}", sys.executable).replace("{bin}", str(MODULES / ".bin"))
        for w in run["command"]
    ]
    return Vault.code_alone(str(folder)).run(command)


def main():
    os.environ["NODE_PATH"] = str(MODULES)
    kept, logs, receipts = 0, [], []
    for run in RUNS:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as state:
            os.environ["CONTEXTOS_STATE_DIR"] = state
            said = receipt_for(run, Path(folder))
            logs.append(count_tokens(Path(said.fields["log"]).read_text("utf-8")))
        receipts.append(said.fields["tokens"])
        lost = [piece for piece in run["keep"] if piece not in said.text]
        kept += said.has_failed and not lost
        print(f"{run['name']}: {logs[-1]:,} → {receipts[-1]} tokens{f'; LOST {lost}' * bool(lost)}")
        if "--show" in sys.argv:
            print(f"{said.text}\n")
    dearer = sum(receipt > log for receipt, log in zip(receipts, logs, strict=True))
    print(f"Kept: {kept} of {len(RUNS)}. Longer than their log: {dearer}.")
    print(f"Median: {median(logs):,} → {median(receipts)}. Most: {max(logs):,} → {max(receipts)}.")


if __name__ == "__main__":
    main()
