"""A wheel and a git URL each install outside the checkout and run the main job."""

import os
import shutil
import subprocess
import sys

import pytest
from support import REPOSITORY

from contextos_vault.vault.bundled import bundled

PIP = [sys.executable, "-m", "pip", "--quiet"]
# The locked dependencies and build tools are here already, so this needs no network.
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options
    ).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(tmp_path, source):
    if source == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, REPOSITORY)
        (requirement,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (REPOSITORY / ".git").exists():
        requirement = f"git+{REPOSITORY.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", site, requirement)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    imported = run(
        sys.executable, "-c", "import contextos_vault as v; print(v.__file__)", **options
    )
    assert imported.startswith(str(site))
    assert {script.stem for script in (site / "bin").iterdir()} == {"vault", "contextos"}
    assert all(
        (site / "contextos_vault/bundled/template" / path).exists() for path in bundled("template")
    )
    for step in (
        ["init", "--example"],
        ["distill"],
        ["validate"],
        ["briefing"],
        ["context", "wholesale"],
    ):
        output = run(shutil.which("vault", path=site / "bin"), *step, "--vault", "demo", **options)
    assert "## Key Facts" in output
