import os

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test here may reach a real client's config."""
    home = tmp_path / "home"
    home.mkdir()
    for name in list(os.environ):
        if name.startswith("XDG_") or name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def cursor(home):
    (home / ".cursor").mkdir()
    return home / ".cursor/mcp.json"


@pytest.fixture
def program(tmp_path):
    """Makes a shell script that stands in for an interpreter."""

    def make(body, name="python"):
        file = tmp_path / name
        file.write_text(f"#!/bin/sh\n{body}\n")
        file.chmod(0o755)
        return str(file)

    return make
