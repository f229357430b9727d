import json
import subprocess
import sys

import pytest
import yaml
from support import Folder

MINE = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo 'mine"}]}
RITUAL = "z_contextos/rituals/ritual-month end.md"


def commands(settings):
    events = json.loads(settings.read_text())["hooks"]
    return [groups[-1]["hooks"][0]["command"] for groups in events.values()]


def test_hooks_survive_odd_paths_and_never_exit_with_2(tmp_path, home, program, monkeypatch):
    vault = Folder(tmp_path / 'Zoë\'s "$HOME" `id` notes')
    vault.root.mkdir()
    monkeypatch.setattr(sys, "executable", program('printf "%s\\n" "$@"; exit 2', "it's $a python"))
    vault.run("connect", "claude-code")
    found = commands(home / ".claude/settings.json")
    for verb, command in zip(("start", "edited"), found, strict=True):
        ran = subprocess.run(command, shell=True, capture_output=True, text=True, env={})
        assert ran.stdout.splitlines()[3:] == ["hook", verb, "--vault", str(vault.root)]
        assert ran.returncode == 1
    assert vault.json("connect", "claude-code")["changed"] == []


def test_the_start_hook_runs_with_no_environment(folder, home):
    folder.run("connect", "claude-code")
    command = commands(home / ".claude/settings.json")[0]
    ran = subprocess.run(command, shell=True, input=b"{}", capture_output=True, env={}, cwd="/")
    assert ran.returncode == 0 and b"green-buying" in ran.stdout


def test_removing_takes_out_only_what_was_added(folder, home):
    files, settings = Folder(home), json.dumps({"hooks": {"SessionStart": [MINE]}}, indent=4)
    files.write(".claude/settings.json", settings)
    files.write(".claude/skills/vault-eod/SKILL.md", "Mine")
    assert "vault-eod" in folder.json("connect", "claude-code")["notes"][0]
    files.append(".claude/skills/vault-wrap/SKILL.md", "Be brief.\n")
    for options in ([], ["--remove"]):
        assert (
            "vault-wrap/SKILL.md, which was edited"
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
    _, head, body = (skills / "vault-month-end/SKILL.md").read_text().split("---\n")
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
    assert str(folder.root) not in (home / ".claude/settings.json").read_text()
    assert (home / ".claude/skills/vault-work-morning").exists()
    assert work.json("connect", "claude-code", "--name", "work")["changed"] == []


def test_a_moved_vault_leaves_no_hook_behind(folder, home, tmp_path):
    folder.run("connect", "claude-code")
    Folder(folder.root.rename(tmp_path / "moved")).run("connect", "claude-code")
    settings = (home / ".claude/settings.json").read_text()
    assert (settings.count(f"{tmp_path}/moved"), settings.count(f"{folder.root} ")) == (2, 0)


@pytest.mark.parametrize(
    ("options", "config", "extras"),
    [([], "c/.claude.json", "c"), (["--project", "."], ".mcp.json", ".claude")],
)
def test_scopes(folder, home, monkeypatch, options, config, extras):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "c"))
    changed = folder.json("connect", "claude-code", *options)["changed"]
    wanted = (config, f"{extras}/settings.json", f"{extras}/skills/vault-context-audit/SKILL.md")
    assert changed[:3] == [str(home / path) for path in wanted]
