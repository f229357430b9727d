import json
import os
import shlex
import subprocess
from datetime import date

import pytest
import yaml
from platforms import WINDOWS
from support import REPOSITORY, Folder

from contextos_vault.setup.clients import Machine, client_named

MINE = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo 'mine"}]}
RITUAL = "z_contextos/rituals/ritual-month end.md"


def hooks(home):
    """Return the words of each hook, by event."""
    events = json.loads((home / ".claude/settings.json").read_text("utf-8"))["hooks"]
    return {
        event: [[h["command"], *h.get("args", [])] for group in groups for h in group["hooks"]]
        for event, groups in events.items()
    }


def test_hooks_need_no_shell_and_no_environment(folder, home):
    vault = Folder(folder.root.rename(folder.root.with_name("Zoë's $HOME `id` & notes")))
    vault.run("connect", "claude-code")
    [start] = hooks(home)["SessionStart"]
    # Python needs SYSTEMROOT on Windows, and Wine reads file names by LC_ALL.
    needed = {"SYSTEMROOT", "LC_ALL"} if WINDOWS else set()
    env = {name: value for name, value in os.environ.items() if name in needed}
    env["PYTHONPATH"] = str(REPOSITORY)
    ran = subprocess.run(start, input=b"{}", capture_output=True, env=env, cwd="/")
    assert ran.returncode == 0 and b"green-buying" in ran.stdout
    assert vault.json("stats", today=str(date.today()))["calls"] == 1  # it shares our state folder
    assert vault.json("connect", "claude-code")["changed"] == []


@pytest.mark.parametrize("mine", [[], MINE["hooks"]])
def test_the_released_shell_hooks_are_replaced_or_removed(folder, home, mine):
    def group(matcher, verb, others):
        words = ["/old/python", "-P", "-m", "contextos_vault", "hook", verb, "--vault"]
        command = f"PYTHONUTF8=1 {shlex.join([*words, str(folder.root)])} || exit 1"
        return [{"matcher": matcher, "hooks": [*others, {"type": "command", "command": command}]}]

    old = "startup|resume|clear|compact"
    released = {
        "SessionStart": group(old, "start", mine),
        "PostToolUse": group("Write|Edit|MultiEdit", "edited", []),
    }
    files, kept = Folder(home), [{"matcher": old, "hooks": mine}] if mine else []
    files.write(".claude/settings.json", json.dumps({"hooks": released}))
    folder.run("connect", "claude-code")
    *others, ours = json.loads(files.read(".claude/settings.json"))["hooks"]["SessionStart"]
    assert (others, ours["matcher"], len(ours["hooks"])) == (kept, f"{old}|fork", 1)
    assert "exit 1" not in files.read(".claude/settings.json")
    files.write(".claude/settings.json", json.dumps({"hooks": released}))
    folder.run("connect", "claude-code", "--remove")
    left = json.loads(files.read(".claude/settings.json"))
    assert left == ({"hooks": {"SessionStart": kept}} if mine else {})


def test_only_an_entry_that_may_write_saves_the_resume_note(folder, home):
    folder.run("connect", "claude-code")
    folder.run("connect", "claude-code", "--name", "viewer", "--read-only")
    assert [len(found) for found in hooks(home).values()] == [1, 1, 1, 1]
    folder.run("connect", "claude-code", "--read-only")
    assert list(hooks(home)) == ["SessionStart", "PostToolUse"]


def test_the_extension_counts_as_connected_and_an_entry_beside_it_as_double(folder, home):
    desktop = client_named("claude-desktop", Machine(home=home)).config.parent
    settings = "Claude Extensions Settings/local.mcpb.contextos.contextos-vault.json"
    values = {"isEnabled": True, "userConfig": {"vault": str(folder.root)}}
    Folder(desktop).write(settings, json.dumps(values))
    assert "No connection" not in folder.run("doctor").stdout
    assert "this vault twice" in folder.run("connect", "claude-desktop", "--dry-run").stdout
    Folder(desktop).write(settings, json.dumps(values | {"isEnabled": False}))
    assert "No connection" in folder.run("doctor").stdout


def test_removing_takes_out_only_what_was_added(folder, home):
    files, settings = Folder(home), json.dumps({"hooks": {"SessionStart": [MINE]}}, indent=4)
    files.write(".claude/settings.json", settings)
    files.write(".claude/skills/vault-eod/SKILL.md", "Mine")
    assert "vault-eod" in folder.json("connect", "claude-code")["notes"][0]
    files.append(".claude/skills/vault-wrap/SKILL.md", "Be brief.\n")
    for options in ([], ["--remove"]):
        assert (
            f"vault-wrap{os.sep}SKILL.md, which was edited"
            in folder.run("connect", "claude-code", *options).stdout
        )
    assert files.read(".claude/settings.json") == settings
    assert sorted(p.name for p in (home / ".claude/skills").iterdir()) == [
        "vault-eod",
        "vault-wrap",
    ]
    assert json.loads(files.read(".claude.json")) == {"mcpServers": {}}


def test_skills_follow_the_rituals(folder, home):
    folder.write(RITUAL, '---\ntriggers: ["close: it", "!`id`"]\nsteps: [tasks]\n---\n')
    folder.write("z_contextos/rituals/ritual-!`id`.md", "---\nsteps: [tasks]\n---\n")
    folder.write("z_contextos/rituals/ritual-bad.md", "---\nsteps: [nonsense]\n---\n")
    notes = folder.json("connect", "claude-code")["notes"]
    assert [note.startswith("No skill") for note in notes] == [True, True]
    skills = home / ".claude/skills"
    _, head, body = (skills / "vault-month-end/SKILL.md").read_text("utf-8").split("---\n")
    assert yaml.safe_load(head) == {
        "name": "vault-month-end",
        "description": 'ContextOS month end ritual. Use for "close: it", "! id".',
    }
    assert '"month end"' in body and "$ARGUMENTS" in body
    (folder.root / RITUAL).unlink()
    folder.run("connect", "claude-code")
    assert len(list(skills.iterdir())) == 13
    folder.run("connect", "claude-code", "--read-only")
    assert list(skills.iterdir()) == []


def test_two_vaults_keep_their_own_hooks_and_skills(folder, home, tmp_path):
    (tmp_path / "work").mkdir()
    work = Folder(tmp_path / "work")
    folder.run("connect", "claude-code")
    work.run("connect", "claude-code", "--name", "work")
    folder.run("connect", "claude-code", "--remove")
    assert json.dumps(str(folder.root))[:-1] not in (home / ".claude/settings.json").read_text(
        "utf-8"
    )
    assert (home / ".claude/skills/vault-work-morning").exists()
    assert work.json("connect", "claude-code", "--name", "work")["changed"] == []


def test_a_moved_vault_leaves_no_hook_behind(folder, home, tmp_path):
    folder.run("connect", "claude-code")
    Folder(folder.root.rename(tmp_path / "moved")).run("connect", "claude-code")
    settings = (home / ".claude/settings.json").read_text("utf-8")
    new, old = (json.dumps(str(root)) for root in (tmp_path / "moved", folder.root))
    assert (settings.count(new), settings.count(old)) == (4, 0)


@pytest.mark.parametrize(
    ("options", "config", "extras"),
    [([], "c/.claude.json", "c"), (["--project", "."], ".mcp.json", ".claude")],
)
def test_scopes(folder, home, monkeypatch, options, config, extras):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "c"))
    changed = folder.json("connect", "claude-code", *options)["changed"]
    wanted = (config, f"{extras}/settings.json", f"{extras}/skills/vault-context-audit/SKILL.md")
    assert changed[:3] == [str(home / path) for path in wanted]
