"""Installs the toolkit, then runs its main job on a new copy of the example vault."""

import shlex
import sys
from itertools import count

from environment import PYTHON, ROOT, prepare, python

QUESTION = "Why did we raise the minimum order?"

prepare("requirements.lock")
# An earlier copy may have been written in, so it is left alone.
names = ("demo-vault" if number == 1 else f"demo-vault-{number}" for number in count(1))
folder = next(name for name in names if not (ROOT / name).exists())
for step in (
    ["init", folder, "--example"],
    ["status"],
    ["distill"],
    ["validate"],
    ["briefing"],
    ["context", QUESTION, "--budget", "1000"],
):
    print(f"\n$ vault {shlex.join(step)}", flush=True)
    if status := python("-m", "contextos_vault", *step, "--vault", folder):
        sys.exit(status)
print(f"\nOpen {ROOT / folder} in Obsidian, or look at it in your browser:")
print(shlex.join([str(PYTHON.with_stem("vault")), "ui", "--vault", str(ROOT / folder)]))
