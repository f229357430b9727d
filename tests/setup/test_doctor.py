import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from platforms import symlink
from support import CONTEXT, REPOSITORY, SETTINGS, Folder, event

from contextos_vault.setup.doctor import run_checks
from contextos_vault.setup.entries import ServerEntry
from contextos_vault.setup.handshake import HandshakeError, list_server_tools
from contextos_vault.vault.snapshot import Snapshot

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "serverInfo": {"name": "stand-in", "version": "1"},
}
GONE = Path("/gone").absolute()
TOOL = '{"name": "t", "inputSchema": {"type": "object"}}'
ANSWERS = f"""input(); print('{{"jsonrpc": "2.0", "id": 1, "result": {json.dumps(HELLO)}}}')
input(); input(); print('{{"jsonrpc": "2.0", "id": 2, "result": {{"tools": [{TOOL}]}}}}')
sys.stdin.read()
"""
REFUSAL = '{"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "no"}}'


def faults(folder, area):
    checks = folder.json("doctor")["checks"]
    # Without the `semantic` extra, search is fine and still says how to add that.
    assert all(c["fix"] for c in checks if c["status"] != "ok")
    assert {c["area"] for c in checks if c["status"] == "ok" and c["fix"]} <= {"search"}
    found = [c for c in checks if c["area"] == area and c["status"] != "ok"]
    return "\n".join(f"{check['status']}: {check['message']}" for check in found)


def edit(file, **changes):
    values = json.loads(file.read_bytes())
    entry = values["mcpServers"]["contextos"]
    entry |= changes | {"env": entry["env"] | changes.get("env", {})}
    file.write_text(json.dumps(values))


@pytest.fixture
def started(tmp_path, python_program, monkeypatch):
    """A file in which a stand-in server records how it was started."""
    record = tmp_path / "started"
    script = f"""seen = [os.getenv(name, "") for name in ("PATH", "PYTHONUTF8", "MINE")]
seen += [pathlib.Path.cwd().name, str(pathlib.Path.home())]
pathlib.Path({str(record)!r}).write_text("|".join(seen), "utf-8")
"""
    monkeypatch.setattr(sys, "executable", python_program(script + ANSWERS))
    return record


def test_the_real_server_starts_with_no_path_and_the_root_as_its_folder(folder):
    folder.run("connect", "claude-desktop")
    before = folder.contents()
    result = folder.run("doctor")
    assert "Its server started and offers 10 tools" in result.stdout
    assert (result.exit_code, folder.contents()) == (0, before)


def test_a_server_gets_only_its_own_environment_and_only_when_asked(folder, started, monkeypatch):
    monkeypatch.setenv("MINE", "1")
    folder.run("connect", "codex")
    checks = run_checks(Snapshot.load(folder.root), start_servers=False)
    assert "not started" in checks[-1].message and not started.exists()
    assert faults(folder, "codex") == ""
    assert started.read_text("utf-8") == f"|1|||{Path.home()}"


def test_other_servers_and_other_vaults_are_not_started(folder, cursor, home, started):
    cursor.write_text(json.dumps({"mcpServers": {"contextos": {"command": sys.executable}}}))
    Folder(home).run("connect", "codex")
    assert "another vault" in folder.run("doctor").stdout
    assert "No connection" in faults(folder, "clients") and not started.exists()


def test_a_check_through_the_server_never_says_that_nothing_is_connected(folder):
    checks = run_checks(Snapshot.load(folder.root, confined=True), start_servers=False)
    assert "No connection" not in str(checks)


@pytest.mark.parametrize("linked", [False, True])
def test_an_entry_inside_the_vault_is_started_only_as_we_wrote_it(folder, cursor, started, linked):
    file = folder.root / ("mcp.json" if linked else ".mcp.json")
    if linked:
        symlink(cursor, file)
    folder.run(
        "connect", *(["cursor"] if linked else ["claude-code", "--project", str(folder.root)])
    )
    folder.run("doctor")
    started.unlink()
    edit(file, env={"PYTHONPATH": str(folder.root)})
    assert "not started" in faults(folder, "cursor" if linked else "claude-code")
    assert not started.exists()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            f'sys.exit("oops " + os.environ["MINE"] + " ghp_{"a1B2" * 9}")',
            "It said: oops [secret] [secret]",
        ),
        ("sys.exit('Authorization: Basic dXNlcg==')", "It said: Authorization: [secret]"),
        ("print('Welcome'); input()", "ended before it answered `initialize`"),
        (ANSWERS.replace("serverInfo", "other"), "`initialize` that is not MCP"),
        (f"input(); print('{REFUSAL}'); sys.stdin.read()", "refused `initialize`. It said: no"),
        (ANSWERS.replace(TOOL, ""), "offers no tools"),
    ],
)
def test_a_failing_server_is_quoted_without_secrets(folder, cursor, python_program, script, said):
    folder.run("connect", "cursor")
    edit(cursor, command=python_program(script), env={"MINE": "hunter2-hunter2"})
    assert said in faults(folder, "cursor")


def test_a_silent_server_times_out(python_program):
    entry = ServerEntry(python_program("time.sleep(600)"), [], {}, "", [])
    with pytest.raises(HandshakeError, match="did not answer `initialize`"):
        list_server_tools(entry, seconds=0.1)


def test_a_program_that_cannot_be_started_is_reported(tmp_path):
    with pytest.raises(HandshakeError, match=r"cannot be started \(.*\)\.$"):
        list_server_tools(ServerEntry(str(tmp_path), [], {}, "", []))


def test_what_a_server_prints_is_not_logged_to_the_terminal(folder, cursor, python_program):
    folder.run("connect", "cursor")
    server = python_program("print('hunter2-hunter2'); input()")
    edit(cursor, command=server, env={"MINE": "hunter2-hunter2"})
    command = [sys.executable, "-m", "contextos_vault", "doctor", "--vault", folder.root]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert "ended before" in ran.stdout and "hunter2" not in ran.stdout + ran.stderr


def test_a_servers_children_are_ended_too(python_program, tmp_path):
    lock = tmp_path / "lock"
    child = f"""import filelock, time
with filelock.FileLock({str(lock)!r}):
    print(flush=True)
    time.sleep(600)"""
    script = f"""command = [sys.executable, "-c", {child!r}]
child = subprocess.Popen(command, stdout=subprocess.PIPE)
assert child.stdout.readline()
{ANSWERS}child.wait()"""
    assert list_server_tools(ServerEntry(python_program(script), [], {}, "", [])) == ["t"]
    with FileLock(lock, timeout=120):
        pass  # the lock is free once the child has ended


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"command": "python3"}, "problem: .* not a full path"),
        ({"command": str(GONE / "python")}, "problem: .* no longer exists"),
        (
            {"args": ["-m", "contextos_vault", "serve", f"--vault={GONE}"]},
            "warning: .* cannot find",
        ),
    ],
)
def test_the_fix_for_a_broken_entry_mends_it(folder, cursor, started, changes, said):
    folder.run("connect", "cursor")
    edit(cursor, **changes)
    assert re.match(said, faults(folder, "cursor"))
    assert f"vault connect cursor --vault {folder.root}`" in folder.run("doctor").stdout
    folder.run("connect", "cursor")
    assert faults(folder, "cursor") == ""


def test_an_entry_with_a_relative_vault_is_neither_started_nor_replaced(folder, cursor):
    entry = {"command": "vault", "args": ["serve", "--vault", "Notes"]}
    cursor.write_text(json.dumps({"mcpServers": {"contextos": entry}}))
    assert "`Notes`, so it was not checked" in faults(folder, "cursor")
    assert folder.run("connect", "cursor").exit_code == 1


def test_missing_hooks_and_skills_and_other_folders_are_named(folder, home, started):
    folder.run("connect", "claude-code")
    assert faults(folder, "claude-code") == ""
    (home / ".claude/settings.json").unlink()
    (home / ".claude/skills/vault-eow/SKILL.md").unlink()
    edit(home / ".claude.json", env={"CONTEXTOS_STATE_DIR": str(home)}, disabled=True)
    found = faults(folder, "claude-code")
    assert all(s in found for s in ("SessionStart", "vault-eow", "STATE_DIR", "switched off"))


def test_broken_settings_still_give_a_report(folder, cursor):
    folder.write(SETTINGS, "timezone: [")
    cursor.write_text("{,}")
    assert "contextos.yaml" in faults(folder, "vault") and "line 1" in faults(folder, "cursor")
    assert folder.run("doctor").exit_code == 1


def test_the_vault_its_state_and_its_search(folder, home, monkeypatch):
    folder.write(SETTINGS, "timezone: Europe/Berlin")
    assert "`me.name`, `me.emails`" in faults(folder, "vault")
    assert "index is current" in folder.run("doctor").stdout
    folder.write(CONTEXT, "---\n: [\n---\n")
    (home / "file").touch()
    monkeypatch.setenv("CONTEXTOS_STATE_DIR", str(home / "file/state"))
    assert re.search(r"problem: .* error.*\nproblem: Undo copies cannot", faults(folder, "vault"))


def test_old_and_missing_sources(folder):
    folder.calendar(event("Sync", 9, "DTSTAMP:20260301T120000Z", day=1))
    assert faults(folder, "sources").startswith("warning: work: old, newest record 12 days ago")
    (folder.root / "work.ics").unlink()
    assert faults(folder, "sources").startswith("problem: work: unreadable")


def test_the_model_is_checked_and_never_asked(folder, started):
    config = Folder(Path(os.environ["CONTEXTOS_CONFIG_DIR"]))
    config.write("config.yaml", f"model: {{provider: command, command: [{sys.executable}]}}")
    assert faults(folder, "model") == "" and not started.exists()
    config.write("config.yaml", "model: {provider: openai, name: m, key_env: NO_SUCH_KEY}")
    assert "NO_SUCH_KEY is not set" in faults(folder, "model")
    config.write("config.yaml", "model: {provider: nobody}")
    assert faults(folder, "model").startswith("problem")


def test_each_phase_of_the_setup_guide_ends_as_it_says(home, program, tmp_path):
    program(f'exec "{sys.executable}" -m contextos_vault "$@"', "vault")
    program("", "pipx")  # installing has tests of its own
    ics = f"BEGIN:VEVENT\nUID:1\n{event('Sales sync', 9, 'RRULE:FREQ=YEARLY')}\nEND:VEVENT"
    ics = ics.replace("UID:1", "UID:1\nDTSTAMP:20990101T000000Z")
    Folder(home).write(
        "Downloads/work.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\n{ics}\nEND:VCALENDAR\n"
    )
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}

    def run(script):
        place = home / "Notes" if (home / "Notes").exists() else home
        ran = subprocess.run(["sh", "-ec", script], cwd=place, env=env, capture_output=True)
        assert ran.returncode == 0, (script, ran.stdout, ran.stderr)
        return ran.stdout.decode()

    phases = (REPOSITORY / "SETUP.md").read_text("utf-8").split("\n## ")[1:]
    assert len(phases) == 6
    for phase in phases:
        blocks = re.findall(r"```sh\n(.*?)```", phase, re.S)
        for block in (block for block in blocks if "vault adopt" in block):  # instead of `init`
            Folder(home).write("Own/Journal/2026-03-09.md", "A quiet day.\n")
            run(block.replace("~/Notes", "~/Own"))
        run("".join(block for block in blocks if "vault adopt" not in block))
        done = re.search(r"Done when\*\* `(.+?)` prints `(.+?)`(?: and `(.+?)`)?", phase)
        printed = run(done[1])
        assert done[2] in printed and (done[3] or "") in printed
