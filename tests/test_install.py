"""A wheel and a git URL each install outside the checkout and run the main job."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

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


def source_files(*paths):
    """Return the files under these paths that git has, or would add."""
    options = ["-z", "--cached", "--others", "--exclude-standard"]
    return set(run("git", "ls-files", *options, *paths, cwd=REPOSITORY).split("\0")[:-1])


def test_the_source_archive_and_its_wheel_hold_their_files_and_no_others(tmp_path):
    if not (shutil.which("git") and (REPOSITORY / ".git").exists()):
        pytest.skip("this is not a git checkout")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, cwd=REPOSITORY)
    (archive,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(archive) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    package = source_files("contextos_vault")
    shipped = source_files("template", "rituals", "examples/northwind")
    top = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "SETUP.md", "pyproject.toml"}
    assert names == package | shipped | source_files("docs", "examples") | top

    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, archive)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == package | {f"contextos_vault/bundled/{name}" for name in shipped}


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
