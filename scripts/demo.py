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


def run(*arguments: str) -> None:
    if status := python(*arguments):
        sys.exit(status)


def vault(*step: str) -> None:
    print(f"\n$ vault {shlex.join(step)}", flush=True)
    run("-m", "contextos_vault", *step, "--vault", folder)


vault("init", folder, "--example")
vault("status")
print('\nThe owner says "file my notes". The answers were recorded from a model.\n', flush=True)
run(str(ROOT / "scripts" / "replay_filing.py"), folder)
vault("unread")
vault("distill")
vault("validate")
vault("briefing")
vault("context", QUESTION, "--budget", "1000")
print(f"\nOpen {ROOT / folder} in Obsidian, or look at it in your browser:")
print(shlex.join([str(PYTHON.with_stem("vault")), "ui", "--vault", str(ROOT / folder)]))
