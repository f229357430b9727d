"""The Claude Code plugin and the hooks of `connect`, under the real `claude` with no sign-in."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
from datetime import UTC, datetime, timedelta
from pathlib import Path
from string import Template
from threading import Timer

import anyio
import pytest
from mcp import Client, StdioServerParameters
from model_stand_in import model_that_calls
from platforms import skip_under_wine
from server_support import said
from support import REPOSITORY

CLAUDE = Path(__file__).parent / "claude/node_modules/@anthropic-ai/claude-code/bin/claude.exe"
RESUME = "z_contextos/system/_resume.md"
NO_TRAFFIC = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
# Read before `home` hides them: uv needs this computer's own cache and package index.
UV_FOLDERS = {
    "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
    "XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config")),
}
needs_registry = pytest.mark.skipif(
    not os.environ.get("CONTEXTOS_TEST_REGISTRY"),
    reason="It installs from PyPI. Set CONTEXTOS_TEST_REGISTRY=1.",
)


class Setting(Template):
    idpattern = r"[\w.]+"


@pytest.fixture
def claude(home, monkeypatch):
    """Runs Claude Code with an empty config folder, and returns what it printed."""
    skip_under_wine("Claude Code, since npm installed it for Linux")
    if not CLAUDE.exists() and not os.environ.get("CONTEXTOS_TEST_REGISTRY"):
        pytest.skip("Run `npm ci` in tests/setup/claude.")
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "ANTHROPIC")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)  # it has uv
    for name, value in (dict.fromkeys(NO_TRAFFIC, "1") | UV_FOLDERS).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "config"))

    def run(*arguments):
        ran = subprocess.run([CLAUDE, *arguments], input="", capture_output=True, encoding="utf-8")
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr

    return run


@pytest.fixture
def marketplace(tmp_path):
    """Copies what the plugin needs, since installing would also copy a checkout's `.venv`."""
    copy = tmp_path / "Zoë's copy"
    for name in (".claude-plugin", "plugin", "contextos_vault", "template", "rituals", "examples"):
        shutil.copytree(REPOSITORY / name, copy / name)
    for name in ("pyproject.toml", "requirements-dev.lock", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, copy)
    return copy


def install(claude, marketplace, folder):
    claude("plugin", "marketplace", "add", marketplace)
    claude("plugin", "install", "contextos@contextos", "--config", f"vault={folder.root}")


def start_log(claude, home):
    """Return Claude Code's log of a start, after checking that no hook complained."""
    assert claude("--init-only", "--debug-file", home / "debug.log") == ""
    return (home / "debug.log").read_text("utf-8")


def test_the_manifest_and_the_skills_are_current():
    files = runpy.run_path(str(REPOSITORY / "scripts/plugin_files.py"))["plugin_files"]()
    on_disk = [*REPOSITORY.glob(".claude-plugin/*.json"), *REPOSITORY.glob("plugin/skills/*/*.md")]
    found = {f.relative_to(REPOSITORY).as_posix(): f.read_text("utf-8") for f in on_disk}
    assert found == files, "Run `.venv/bin/python scripts/references.py`."


def test_claude_code_accepts_the_plugin_and_its_skills(claude):
    for path in (REPOSITORY, REPOSITORY / "plugin/skills"):
        assert "Validation passed" in claude("plugin", "validate", path, "--strict")


@pytest.mark.parametrize("command", [["serve"], ["hook", "start"]])
def test_a_notes_folder_inside_the_plugin_is_refused(tmp_path, command):
    launch = [sys.executable, REPOSITORY / "plugin/launch.py", tmp_path, *command]
    ran = subprocess.run([*launch, "--vault", "Notes"], input="", capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "") and "not a full path" in ran.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_new_environment_waits_for_a_file_that_is_open(tmp_path):
    put_in_place = runpy.run_path(str(REPOSITORY / "plugin/launch.py"))["put_in_place"]
    (tmp_path / "partial").mkdir()
    with (tmp_path / "partial/scanned").open("w") as held:
        Timer(0.2, held.close).start()
        put_in_place(tmp_path / "partial", tmp_path / "env")
    assert (tmp_path / "env/scanned").exists()


def test_the_start_hook_of_connect_runs(claude, folder, home):
    folder.run("connect", "claude-code")
    assert "green-buying" in start_log(claude, home)


def test_the_doctor_sees_the_plugin_and_a_double_installation(claude, marketplace, folder):
    install(claude, marketplace, folder)
    assert "No connection" not in folder.run("doctor").stdout
    assert "this vault twice" in folder.run("connect", "claude-code").stdout
    [double] = [c for c in folder.json("doctor")["checks"] if "twice" in c["message"]]
    assert double["status"] == "warning" and "--remove" in double["fix"]
    claude("plugin", "uninstall", "contextos@contextos")
    assert "twice" not in folder.run("doctor").stdout


@needs_registry
def test_the_plugin_installs_itself_and_then_works_offline(
    claude, marketplace, folder, home, monkeypatch
):
    install(claude, marketplace, folder)
    assert "green-buying" in start_log(claude, home)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(home / "empty-cache"))
    [plugin] = json.loads((marketplace / ".claude-plugin/marketplace.json").read_bytes())["plugins"]
    settings = {
        "CLAUDE_PLUGIN_ROOT": marketplace,
        "CLAUDE_PLUGIN_DATA": home / "config/plugins/data/contextos-contextos",
        "user_config.vault": folder.root,
        "user_config.read_only": "false",
        "user_config.calendar_url": "",
        "user_config.exports": "",
    }

    def filled(words):
        return [Setting(word).substitute(settings) for word in words]

    server = plugin["mcpServers"]["vault"]
    env = os.environ | dict(zip(server["env"], filled(server["env"].values()), strict=True))

    async def ask():
        start = StdioServerParameters(
            command=server["command"], args=filled(server["args"]), env=env
        )
        async with Client(start) as session:
            return await said(session, "record", kind="next-step", text="Ring Oskar")

    reply = anyio.run(ask)
    assert "next conversation" in reply and "downloading a model for search by meaning" in reply

    tool = "mcp__plugin_contextos_vault__search"
    blocks = [
        {"type": "tool_use", "id": "t", "name": tool, "input": {"query": "sample roast"}},
        {"type": "tool_result", "tool_use_id": "t"},
    ]
    time = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    (home / "log").write_text(json.dumps({"timestamp": time, "message": {"content": blocks}}))
    [hook] = plugin["hooks"]["SessionEnd"][0]["hooks"]
    event = json.dumps({"transcript_path": str(home / "log")})

    def end_session(read_only):
        # Standard error closes only when the process that saves has ended too.
        command = [hook["command"], *filled(hook["args"])]
        variables = env | {"CLAUDE_PLUGIN_OPTION_READ_ONLY": read_only}
        ran = subprocess.run(command, input=event, env=variables, capture_output=True, text=True)
        assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
        return folder.read(RESUME)

    assert "sample roast" not in end_session("true")
    assert "sample roast" in end_session("false")
    assert "sample roast" in start_log(claude, home)


def test_stats_agree_with_claude_codes_own_totals(claude, folder, monkeypatch):
    def converse(*calls):
        with model_that_calls(list(calls)) as address:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", address)
            options = ["--output-format", "json", "--allowedTools", "Agent,mcp__work"]
            return json.JSONDecoder().raw_decode(claude("-p", "Any orders?", *options))[0]

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    task = {"description": "Look", "prompt": "Look", "run_in_background": False}
    theirs = converse(("Agent", task))
    folder.run("connect", "claude-code", "--name", "work")
    ours = converse(("mcp__work__search", {"query": "orders"}))
    report = folder.json("stats", "--with", ours["session_id"], "--without", theirs["session_id"])
    for side, printed in (("with", ours), ("without", theirs)):
        [own] = printed["modelUsage"].values()
        keys = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
        found = [report[side][kind] for kind in ("input", "cache_writes", "cache_reads", "output")]
        assert found == [own[key] for key in keys]
        assert (report[side]["turns"], report[side]["notes"]) == (1, [])
    assert (report["with"]["toolkit_calls"], report["without"]["subagents"]) == (1, 1)
    assert report["with"]["hook_output"] > 0 and report["warnings"] == []
