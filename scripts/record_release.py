"""Use a vault with the installed release, and save all that it stored as a test fixture.

    python scripts/record_release.py tests/releases/COMMIT.zip

Run it with the Python of the release. `tests/test_releases.py` opens every such file, so that
each later version is checked against what earlier ones left on users' disks.
"""

import inspect
import json
import os
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from contextos_vault import Vault

TODAY = "2026-03-13"
COMMANDS = (
    "init --example --yes",
    "distill",
    "ritual run eow",
    "briefing",
    "capture 'Ask about decaf'",
    "ritual run inbox",
    "task add 'Order filter papers' --due 2026-03-20",
    "fact hiring Places 2",
    "fact hiring Places 3",
    "connect cursor",
)


def main(target: str) -> None:
    """Run the commands in a temporary folder, and write the archive to `target`."""
    with tempfile.TemporaryDirectory() as temporary:
        base = Path(temporary).resolve()
        (base / "vault").mkdir()
        (base / "home/.cursor").mkdir(parents=True)
        for command in COMMANDS:
            run(base, command)
        # The undo history is in a folder named after the vault's path, which will differ.
        [history] = (base / "state").iterdir()
        config = (base / "home/.cursor/mcp.json").read_text("utf-8")
        config = config.replace(sys.executable, "PYTHON").replace(str(base), "BASE")
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, folder in (("vault", base / "vault"), ("history", history)):
                for file in sorted(folder.rglob("*")):
                    archive.write(file, f"{name}/{file.relative_to(folder).as_posix()}")
            archive.writestr("mcp.json", config)
            archive.writestr("runs.json", run(base, "ritual status --json"))
            archive.writestr("methods.json", json.dumps(public_methods()))


def public_methods() -> dict[str, list[str]]:
    """Return the parameter names of each public method of `Vault`."""
    return {
        name: list(inspect.signature(method).parameters)
        for name, method in inspect.getmembers(Vault, callable)
        if not name.startswith("_")
    }


def run(base: Path, command: str) -> str:
    """Run one `vault` command with all of its folders under `base`, and return its output."""
    folders = {f"CONTEXTOS_{n.upper()}_DIR": str(base / n) for n in ("state", "config", "cache")}
    options = ["--vault", str(base / "vault"), "--today", TODAY]
    return subprocess.check_output(
        [sys.executable, "-P", "-m", "contextos_vault", *shlex.split(command), *options],
        env={**os.environ, **folders, "HOME": str(base / "home")},
        text=True,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
