"""The clients that a vault can be connected to, and where each keeps its config."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from contextos_vault.errors import InputError, did_you_mean
from contextos_vault.storage.quoting import command_line

DEFAULT_NAME = "contextos"
CLIENT_TITLES = {
    "claude-desktop": "Claude Desktop",
    "claude-code": "Claude Code",
    "cursor": "Cursor",
    "codex": "Codex",
}


@dataclass(frozen=True)
class Machine:
    """Holds what a config's path depends on, so that every system's paths can be tested on one."""

    platform: str = sys.platform
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    home: Path = field(default_factory=Path.home)

    def folder(self, variable: str, default: str) -> Path:
        """Return the folder in an environment variable, or else `default` under the home folder."""
        value = self.environ.get(variable)
        return Path(value).expanduser().absolute() if value else self.home / default


@dataclass(frozen=True)
class ClientApp:
    """Holds one client, such as Claude Desktop, and the paths of its config."""

    id: str
    config: Path
    settings_folder: Path | None = None  # only Claude Code has one, for hooks and skills
    project: Path | None = None
    user_settings: Path | None = None  # where Claude Code lists its plugins, even for a project

    @property
    def title(self) -> str:
        return CLIENT_TITLES[self.id]

    @property
    def servers_key(self) -> str:
        """Return the key under which the config lists MCP servers."""
        return "mcp_servers" if self.id == "codex" else "mcpServers"

    def connect_command(
        self, root: Path, name: str = DEFAULT_NAME, *, read_only: bool = False
    ) -> str:
        """Return the command line that connects the vault to this client."""
        words = ["vault", "connect", self.id, "--vault", str(root)]
        if self.project:
            words += ["--project", str(self.project)]
        if name != DEFAULT_NAME:
            words += ["--name", name]
        if read_only:
            words.append("--read-only")
        return command_line(words)


def client_named(name: str, machine: Machine, project: Path | None = None) -> ClientApp:
    """Return the client with that id. With `project`, use Claude Code's config in that folder."""
    if name not in CLIENT_TITLES:
        hint = did_you_mean(name, CLIENT_TITLES) or f" Use one of: {', '.join(CLIENT_TITLES)}."
        raise InputError("unknown-client", f'There is no client "{name}".{hint}')
    claude_folder = machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    user_settings = claude_folder / "settings.json"
    if project:
        if name != "claude-code":
            raise InputError("bad-project", "--project is for claude-code only. Leave it out.")
        if not project.is_dir():
            raise InputError("bad-project", f"{project} is not a folder. Check the path.")
        return ClientApp(name, project / ".mcp.json", project / ".claude", project, user_settings)
    if name == "claude-code":
        config = machine.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return ClientApp(name, config, claude_folder, user_settings=user_settings)
    if name == "cursor":
        return ClientApp(name, machine.home / ".cursor/mcp.json")
    if name == "codex":
        return ClientApp(name, machine.folder("CODEX_HOME", ".codex") / "config.toml")
    return ClientApp(name, _desktop_config(machine))


def _desktop_config(machine: Machine) -> Path:
    """Return the path of Claude Desktop's config."""
    file = "Claude/claude_desktop_config.json"
    if machine.platform == "darwin":
        return machine.home / "Library/Application Support" / file
    if machine.platform != "win32":
        return machine.folder("XDG_CONFIG_HOME", ".config") / file
    packages = (machine.folder("LOCALAPPDATA", "AppData/Local") / "Packages").glob("Claude_*")
    copies = [package / "LocalCache/Roaming" / file for package in sorted(packages)]
    candidates = [*copies, machine.folder("APPDATA", "AppData/Roaming") / file]
    # An MSIX install reads its package's copy. Making a new one would hide an older config.
    return next((path for path in candidates if path.exists()), candidates[0])
