"""Installs the peers from their registries, each in a folder of its own, unless it is there."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from measuring import Program, environment

RUMDL, QMD, NODE = "0.3.5", "2.8.3", 22


def rumdl_program(peers: Path, home: Path) -> Program:
    binary = peers / "rumdl/bin/rumdl"
    if not binary.exists() or RUMDL not in _said(binary, "--version").split():
        _install(sys.executable, "-m", "venv", peers / "rumdl")
        _install(binary.with_name("python"), "-m", "pip", "install", f"rumdl=={RUMDL}")
    cache = home / "cache"
    cache.mkdir(parents=True)
    return Program([binary], environment(HOME=home, RUMDL_CACHE_DIR=cache), home, cache)


def qmd_program(peers: Path, home: Path) -> Program:
    """Only its keyword commands may be run: the others download models."""
    path = f"{node_for(peers).parent}{os.pathsep}{os.environ['PATH']}"
    modules = peers / "qmd/node_modules"
    manifest = modules / "@tobilu/qmd/package.json"
    if not manifest.exists() or json.loads(manifest.read_bytes())["version"] != QMD:
        # Its install scripts only set up the model runtime; SQLite comes prebuilt.
        options = ("--ignore-scripts", "--prefix", modules.parent)
        _install("npm", "install", *options, f"@tobilu/qmd@{QMD}", path=path)
    # Its list of collections is a setting, so that has to be forgotten with the index.
    kept = home / "kept"
    kept.mkdir(parents=True)
    folders = {f"XDG_{kind}_HOME": kept / kind for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
    env = environment(HOME=home, PATH=path, **folders)
    return Program([modules / ".bin/qmd"], env, home, kept)


def node_for(peers: Path) -> Path:
    own = peers / "node/bin/node"
    for node in (shutil.which("node"), shutil.which(own)):
        if node and int(_said(node, "--version").lstrip("v").partition(".")[0]) >= NODE:
            return Path(node)
    if not shutil.which("micromamba"):
        sys.exit(f"qmd needs Node {NODE} or later. Put it on PATH, or micromamba to install it.")
    _install(
        "micromamba", "create", "-y", "-p", peers / "node", "-c", "conda-forge", f"nodejs={NODE}"
    )
    return own


def versions(peers: Path) -> str:
    return f"rumdl {RUMDL}, qmd {QMD} on Node {_said(node_for(peers), '--version').lstrip('v')}"


def _said(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def _install(*command: str | Path, path: str = "") -> None:
    env = os.environ | ({"PATH": path} if path else {})
    if subprocess.run(command, stdout=sys.stderr, env=env).returncode:
        sys.exit(f"{' '.join(map(str, command))} failed")
