"""Builds the Claude Desktop extension into `dist/`, or into the folder that is given.

It needs the development packages, Node.js, and `npm ci --prefix extension`.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path
from typing import Any

import tomlkit

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "extension"
MCPB = SOURCES / "node_modules/@anthropic-ai/mcpb/dist/cli/cli.js"
# uv uses a Python of this range that the computer has, and otherwise downloads the newest of them.
# Later versions lack wheels for some of the dependencies.
PYTHONS = ">=3.11,<3.15"


def project() -> dict[str, Any]:
    """Return the `project` table of our own pyproject.toml."""
    return dict(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"])


def extension_pyproject() -> str:
    """Return the bundle's pyproject.toml, from which uv installs the dependencies."""
    ours = project()
    lock = (ROOT / "requirements-dev.lock").read_text("utf-8").splitlines()
    table = {
        "name": f"{ours['name']}-extension",
        "version": ours["version"],
        "requires-python": PYTHONS,
        # A host may install no extras, so search by meaning is an ordinary dependency here.
        "dependencies": ours["dependencies"] + ours["optional-dependencies"]["semantic"],
    }
    uv = {
        "package": False,  # the code runs from `src`, so that nothing has to be built
        "no-build": True,  # users have no compiler
        "constraint-dependencies": [line for line in lock if line[:1].isalnum()],  # as tested
    }
    return tomlkit.dumps({"project": table, "tool": {"uv": uv}})


def extension_manifest() -> str:
    """Return the bundle's manifest.json, with the project's name, version and description."""
    ours = project()
    manifest = json.loads((SOURCES / "manifest.json").read_text("utf-8"))
    manifest |= {key: ours[key] for key in ("name", "version", "description", "license")}
    return json.dumps(manifest, indent=2) + "\n"


def build(folder: Path) -> Path:
    """Build, check and pack the extension, and return its file in `folder`."""
    if not (shutil.which("node") and MCPB.is_file()):
        sys.exit("This needs Node.js and the mcpb tool. Run `npm ci --prefix extension` first.")
    ours = project()
    packed = folder.resolve() / f"{ours['name']}-{ours['version']}.mcpb"
    with tempfile.TemporaryDirectory() as temporary:
        bundle = Path(temporary, "bundle")
        # The wheel has the package, its data and its metadata, and nothing else from the checkout.
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", temporary)
        with zipfile.ZipFile(next(Path(temporary).glob("*.whl"))) as wheel:
            wheel.extractall(bundle / "src")
        shutil.copy(SOURCES / "start.py", bundle / "src")
        shutil.copy(SOURCES / "icon.png", bundle)
        shutil.copy(ROOT / "LICENSE", bundle)
        (bundle / "pyproject.toml").write_text(extension_pyproject(), "utf-8")
        (bundle / "manifest.json").write_text(extension_manifest(), "utf-8")
        run("node", MCPB, "validate", bundle / "manifest.json")
        run("node", MCPB, "pack", bundle, packed)
    return packed


def run(*command: str | Path) -> None:
    """Run a command, and show its output only if it fails."""
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}The extension was not built.")


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
