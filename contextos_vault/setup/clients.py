"""Where each client keeps its config."""

import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from contextos_vault.errors import InputError, did_you_mean

DEFAULT_NAME = "contextos"
TITLES = {
    "claude-desktop": "Claude Desktop",
    "claude-code": "Claude Code",
    "cursor": "Cursor",
    "codex": "Codex",
}


@dataclass(frozen=True)
class Machine:
    """What the places depend on, so that those of every system can be tested on one."""

    platform: str = sys.platform
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    home: Path = field(default_factory=Path.home)

    def folder(self, variable: str, default: str) -> Path:
        named = self.environ.get(variable)
        return Path(named).expanduser().absolute() if named else self.home / default


@dataclass(frozen=True)
class Client:
    id: str
    config: Path
    extras: Path | None = None  # Claude Code's folder of settings and skills
    project: Path | None = None

    @property
    def title(self) -> str:
        return TITLES[self.id]

    @property
    def servers_key(self) -> str:
        return "mcp_servers" if self.id == "codex" else "mcpServers"

    def command(self, root: Path, name: str = DEFAULT_NAME, *, read_only: bool = False) -> str:
        """What to type to connect the vault to it."""
        words = ["vault", "connect", self.id, "--vault", str(root)]
        words += ["--project", str(self.project)] if self.project else []
        words += ["--name", name] if name != DEFAULT_NAME else []
        words += ["--read-only"] if read_only else []
        if sys.platform == "win32":
            return " ".join(f'"{word}"' if " " in word else word for word in words)
        return shlex.join(words)


def client_named(name: str, machine: Machine, project: Path | None = None) -> Client:
    if name not in TITLES:
        hint = did_you_mean(name, TITLES) or f" Use one of: {', '.join(TITLES)}."
        raise InputError("unknown-client", f'There is no client "{name}".{hint}')
    if project:
        if name != "claude-code":
            raise InputError("bad-project", "--project is for claude-code only. Leave it out.")
        if not project.is_dir():
            raise InputError("bad-project", f"{project} is not a folder. Check the path.")
        return Client(name, project / ".mcp.json", project / ".claude", project)
    if name == "claude-code":
        config = machine.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return Client(name, config, machine.folder("CLAUDE_CONFIG_DIR", ".claude"))
    if name == "cursor":
        return Client(name, machine.home / ".cursor/mcp.json")
    if name == "codex":
        return Client(name, machine.folder("CODEX_HOME", ".codex") / "config.toml")
    return Client(name, _desktop_config(machine))


def _desktop_config(machine: Machine) -> Path:
    file = "Claude/claude_desktop_config.json"
    if machine.platform == "darwin":
        return machine.home / "Library/Application Support" / file
    if machine.platform != "win32":
        return machine.folder("XDG_CONFIG_HOME", ".config") / file
    packages = (machine.folder("LOCALAPPDATA", "AppData/Local") / "Packages").glob("Claude_*")
    copies = [package / "LocalCache/Roaming" / file for package in sorted(packages)]
    places = [*copies, machine.folder("APPDATA", "AppData/Roaming") / file]
    # An MSIX install reads its package's copy. Making a new one would hide an older config.
    return next((place for place in places if place.exists()), places[0])
