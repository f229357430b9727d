"""Generate the Claude Code plugin's manifest and skills. `references.py` runs this too."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

from contextos_vault.markdown.note import Note
from contextos_vault.setup.claude_code import HOOK_EVENTS, hook_values, skill_text
from contextos_vault.setup.packaged import PLUGIN_NAME
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.ritual_specs import read_spec

ROOT = Path(__file__).resolve().parents[1]
_SERVER = "vault"
_TOOL_SERVER = f"plugin_{PLUGIN_NAME}_{_SERVER}"  # as Claude Code spells it in a tool's name
_VAULT = "${user_config.vault}"
# --directory keeps the uv settings of the folder that Claude works in from applying.
_LAUNCH = ["run", "--quiet", "--directory", "${CLAUDE_PLUGIN_ROOT}", "--script", "plugin/launch.py"]
_LAUNCH.append("${CLAUDE_PLUGIN_DATA}")
_INSTALL_SECONDS = 600
_SETTINGS = {
    "vault": {
        "type": "directory",
        "title": "Notes folder",
        "description": "The full path of your Obsidian vault, other notes, or an empty folder.",
        "required": True,
    },
    "read_only": {
        "type": "boolean",
        "title": "Read only",
        "description": "ContextOS looks things up, but changes no note and runs no ritual.",
        "default": False,
    },
    "calendar_url": {
        "type": "string",
        "title": "Calendar address (optional)",
        "description": "Your calendar's secret iCal address, so that briefings know your meetings.",
        "sensitive": True,
    },
    "exports": {
        "type": "directory",
        "title": "Exports folder (optional)",
        "description": "A folder only for exported calendars, mail, chats, tasks and transcripts. "
        "Claude may see what is in them.",
    },
}
_SETUP_SKILL = f"""\
---
name: setup
description: "Set up a notes folder for ContextOS. Use for \\"set up my vault\\"."
---

1. Call the tool `mcp__{_TOOL_SERVER}__setup` with no arguments. It writes nothing yet.
2. Tell the user what it found, and ask them what it says to ask.
3. Once they agree, call it again with their answers and `confirm`, and show them the briefing.

If the server has other tools but not that one, the folder is set up already or the plugin is \
read-only: say so. If it has no tools, ask the user to start Claude Code again.
"""


def plugin_files() -> dict[str, str]:
    """Return the text of each generated file, by its path in the repository."""
    files = {
        ".claude-plugin/marketplace.json": json.dumps(_marketplace(), indent=2) + "\n",
        "plugin/skills/setup/SKILL.md": _SETUP_SKILL,
    }
    for path, text in sorted(bundled("rituals").items()):
        if path.startswith("ritual-"):
            spec = read_spec(Note(path, text))
            skill = skill_text(spec.name, _TOOL_SERVER, spec, "ContextOS")
            files[f"plugin/skills/{spec.name}/SKILL.md"] = skill.rstrip() + "\n"
    return files


def _marketplace() -> dict[str, Any]:
    """Return the marketplace, whose one entry is also the plugin's manifest.

    The plugin is the whole repository, since an installed plugin cannot reach above its folder.
    """
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    server = {
        "command": "uv",
        "args": [*_LAUNCH, "serve", "--vault", _VAULT],
        "env": {
            "CONTEXTOS_READ_ONLY": "${user_config.read_only}",
            "CONTEXTOS_CALENDAR_URL": "${user_config.calendar_url}",
            "CONTEXTOS_EXPORTS_DIR": "${user_config.exports}",
            "CONTEXTOS_DOWNLOAD_MODEL": "true",
        },
    }
    plugin = {
        "name": PLUGIN_NAME,
        "version": project["version"],
        "description": f"{project['description']} Needs uv.",
        "author": {"name": "ContextOS"},
        "license": project["license"],
        "source": "./",
        "strict": False,
        "userConfig": _SETTINGS,
        "skills": "./plugin/skills",
        "mcpServers": {_SERVER: server},
        "hooks": {event: [_hook_group(event)] for event in HOOK_EVENTS},
    }
    return {
        "name": PLUGIN_NAME,
        "description": "The ContextOS Vault plugin for Claude Code.",
        "owner": {"name": "ContextOS"},
        "plugins": [plugin],
    }


def _hook_group(event: str) -> dict[str, Any]:
    values = hook_values(event, ["uv", *_LAUNCH], _VAULT, _TOOL_SERVER)
    if event == "SessionStart":  # it finishes a first install that outlasts the server's start
        values["timeout"] = _INSTALL_SECONDS
    return {"matcher": HOOK_EVENTS[event].matcher, "hooks": [values]}


def main() -> None:
    for path, text in plugin_files().items():
        file = ROOT / path
        if not file.exists() or file.read_text("utf-8") != text:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8", newline="\n")
            sys.stdout.write(f"Rewrote {path}\n")


if __name__ == "__main__":
    main()
