"""Runs tests on Windows CPython under Wine. Arguments go to pytest, in place of the usual tests.

It needs Linux on x86-64, with Wine, binutils and micromamba. It installs into `.wine`, and the
package is installed as a link to this clone, so every run tests the current source.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from environment import ROOT, VENV, prepare

FOLDER = ROOT / ".wine"
PYTHON = FOLDER / "python"
LAUNCHER = FOLDER / "run-python"
LOCK = "requirements-dev.lock"
TOOLS = ["editables", "hatchling", "hypothesis", "pytest", "pytest-xdist"]
USUAL_TESTS = [
    "tests/test_main_job.py",
    "tests/storage",
    "tests/editing",
    "tests/setup",
    "tests/frontends/mcp",
]
WINE_VARIABLES = {
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    # No offers to install .NET or a browser, and no menu entries on the host. CPython gets
    # Microsoft's own C runtime, which comes with it, in place of Wine's.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b",
    # Wine takes the encoding of file names from this. Programs still get Windows-1252.
    "LC_ALL": "C.UTF-8",
}


def main() -> int:
    missing = [name for name in ("wine", "ld", "micromamba") if not shutil.which(name)]
    if missing:
        sys.exit(f"Install {' and '.join(missing)} first. See Tests in docs/architecture.md.")
    prepare(LOCK)
    os.environ.update(WINE_VARIABLES)
    try:
        install()
        return windows_python("-m", "pytest", *(sys.argv[1:] or USUAL_TESTS))
    finally:
        # This ends only the programs of our own prefix.
        subprocess.run(["wineserver", "--kill"], check=False)


def install() -> None:
    """Set up `.wine` afresh, unless it was made from the same lock, settings and script."""
    stamp = FOLDER / "installed"
    inputs = (ROOT / LOCK, ROOT / "pyproject.toml", Path(__file__))
    wanted = bytes(ROOT) + b"".join(file.read_bytes() for file in inputs)
    if stamp.is_file() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {FOLDER} ...", flush=True)
    if FOLDER.exists():
        shutil.rmtree(FOLDER)
    FOLDER.mkdir()
    (FOLDER / ".gitignore").write_text("*\n", "utf-8")
    install_python()
    install_dependencies()
    add_random_bytes_library()
    write_launcher()
    run("wine", "winecfg", "-v", "win10")
    # Windows' own pip installs the package, so that it makes the `vault.exe` that users get.
    quiet = ["--quiet", "--no-warn-script-location"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if windows_python("-m", "pip", "--isolated", "install", *quiet, *offline, "--editable", "."):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_bytes(wanted)


def install_python() -> None:
    """Unpack conda-forge's CPython for Windows."""
    downloads = FOLDER / "downloads"
    channel = ["--override-channels", "--channel", "conda-forge", "--platform", "win-64"]
    folders = [f"--root-prefix={downloads}", f"--prefix={PYTHON}"]
    run("micromamba", "create", "--quiet", "--yes", *channel, *folders, "python=3.11")
    shutil.rmtree(downloads)
    # micromamba puts pip where Linux would have it, and Windows cannot tell `lib` from `Lib`.
    shutil.rmtree(PYTHON / "lib")


def install_dependencies() -> None:
    """Install the locked Windows wheels. pip would choose the dependencies that Linux needs."""
    platform = ["--python-platform", "windows", "--python-version", "3.11", "--only-binary=:all:"]
    wanted = ["--requirements", "pyproject.toml", "--extra=code", "--extra=llm", "pip", *TOOLS]
    target = ["--target", str(PYTHON / "Lib/site-packages"), "--link-mode", "copy"]
    run(VENV / "bin/uv", "pip", "install", "-q", *platform, *target, *wanted, "--constraints", LOCK)


def add_random_bytes_library() -> None:
    """Supply the one function that wheels written in Rust need and Wine 8 lacks.

    The library has no code. It only points `ProcessPrng` at Windows' older `RtlGenRandom`.
    """
    exports = FOLDER / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n", "utf-8")
    library = PYTHON / "bcryptprimitives.dll"
    run("ld", "-m", "i386pep", "--shared", "--entry", "0", "--output", library, exports)


def write_launcher() -> None:
    """Write a script that starts the Windows Python, which the benchmarks use too."""
    variables = [f"{name}={value}" for name, value in WINE_VARIABLES.items()]
    command = shlex.join(["env", *variables, "wine", str(PYTHON / "python.exe")])
    LAUNCHER.write_text(f'#!/bin/sh\nexec {command} "$@"\n', "utf-8")
    LAUNCHER.chmod(0o755)


def windows_python(*arguments: str) -> int:
    """Run the Windows Python and return its exit code.

    Its output goes through a pipe, since under Wine it cannot start on every kind of stream.
    """
    with subprocess.Popen(
        [LAUNCHER, *arguments],
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdout
        while output := os.read(process.stdout.fileno(), 4096):
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()
    return process.returncode


def run(*command: str | Path) -> None:
    if subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(f"The installation failed; the message of {Path(command[0]).name} is above.")


if __name__ == "__main__":
    sys.exit(main())
