"""What each release left on a user's disk still works. `scripts/record_release.py` records it."""

import inspect
import json
import sys
import zipfile

import anyio
import pytest
from mcp import Client, StdioServerParameters
from server_support import said
from support import DATA, REPOSITORY, Folder, question

from contextos_vault import Vault
from contextos_vault.storage.journal import Journal

RELEASES = sorted((REPOSITORY / "tests/releases").glob("*.zip"))


@pytest.fixture(params=RELEASES, ids=lambda file: file.stem)
def used(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    history = Journal(tmp_path / "vault").folder
    history.parent.mkdir()
    (tmp_path / "history").rename(history)
    return Folder(tmp_path / "vault")


def test_there_is_a_release_to_check():
    assert "07b1456" in [file.stem for file in RELEASES]


def test_waiting_runs_can_be_answered(used):
    def states(listing):
        return {run["run"]: run["status"] for run in listing["runs"]}

    assert states(used.json("ritual", "status")) == states(json.loads(used.read("../runs.json")))
    run = used.json("ritual", "status", "morning-2026-03-13")
    assert question(run, "focus")
    assert "error" not in used.answer(run, "focus", {"priorities": ["Ring Oskar"]})
    assert "Ring Oskar" in used.read(f"{DATA}/Daily-Journal/2026-03-13.md")


def test_the_seals_still_guard_the_logs(used):
    assert [found for found in used.findings() if found["severity"] == "error"] == []
    log = f"{DATA}/Domains/wholesale/_log.md"
    used.write(log, used.read(log).replace(" the ", " a "))
    assert used.findings("log-rewritten")


def test_the_ledgers_keep_lines_from_being_taken_twice(used):
    def lines():
        """Return the lines of contexts and logs, less the notice that a migration removes."""
        notes = sorted(p for p in used.contents() if p.endswith(("_context.md", "_log.md")))
        found = [line for path in notes for line in used.read(path).splitlines()]
        return [line for line in found if line and "Not yet reviewed" not in line]

    before = lines()
    used.distill()
    assert lines() == before
    assert used.distill()["changed"] == []


def test_every_change_can_be_undone(used):
    changes = used.json("history")["history"]
    assert len(changes) == 8
    for _ in changes:
        assert used.run("undo").exit_code == 0
    assert [path for path in used.contents() if path.endswith(".md")] == []


def test_the_client_config_starts_the_server(used):
    base = json.dumps(used.root.parent.as_posix())[1:-1]
    entry = json.loads(used.read("../mcp.json").replace("BASE", base))["mcpServers"]["contextos"]
    server = StdioServerParameters(command=sys.executable, args=entry["args"], env=entry["env"])

    async def ask():
        async with Client(server) as session:
            return await said(session, "context", domain="hiring")

    assert "Places: 3" in anyio.run(ask)


def test_every_method_keeps_its_parameters(used):
    for name, released in json.loads(used.read("../methods.json")).items():
        now = list(inspect.signature(getattr(Vault, name)).parameters)
        assert now[: len(released)] == released, name
