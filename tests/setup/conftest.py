import sys

import pytest
from platforms import WINDOWS

PYTHON = sys.executable  # before any test replaces it


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


@pytest.fixture
def cursor(home):
    (home / ".cursor").mkdir()
    return home / ".cursor/mcp.json"


@pytest.fixture
def program(tmp_path):
    """Makes a shell script that stands in for an interpreter."""

    def make(body, name="python"):
        if WINDOWS:
            pytest.skip("Windows has no POSIX shell")
        file = tmp_path / name
        file.write_text(f"#!/bin/sh\n{body}\n")
        file.chmod(0o755)
        return str(file)

    return make


@pytest.fixture
def python_program(tmp_path, program):
    """Makes a program for any system from Python code. It ignores its arguments."""

    def make(code):
        script = tmp_path / "program.py"
        script.write_text(f"import os, pathlib, subprocess, sys, time\n{code}\n", "utf-8")
        if not WINDOWS:
            return program(f'exec "{PYTHON}" -u "{script}"')
        file = tmp_path / "python.cmd"
        file.write_text(f'@"{PYTHON}" -u "%~dp0program.py"\n', "oem")
        return str(file)

    return make
