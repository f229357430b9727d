import pytest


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
        file = tmp_path / name
        file.write_text(f"#!/bin/sh\n{body}\n")
        file.chmod(0o755)
        return str(file)

    return make
