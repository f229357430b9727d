"""Sets up `.venv` from a lock file. It needs nothing but Python."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(lock: str) -> None:
    """Install the package and what `lock` pins. Once that is done, the network is not used."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"This needs Python 3.11 or later, and {sys.executable} is older.")
    stamp = VENV / f"{lock}.installed"
    wanted = bytes(ROOT) + (ROOT / lock).read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if stamp.is_file() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {VENV} ...", flush=True)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if python("-m", "pip", "install", "--quiet", "--requirement", lock, "--editable", "."):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def python(*arguments: str) -> int:
    return subprocess.run([str(PYTHON), *arguments], cwd=ROOT, check=False).returncode
