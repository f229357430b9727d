"""Check each client's config, and the server that it starts."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from contextos_vault.hints import Hint
from contextos_vault.markdown.text import counted
from contextos_vault.setup.claude_code import entry_hooks, installed_hooks, plan_skills
from contextos_vault.setup.clients import CLIENT_TITLES, ClientApp, Machine, client_named
from contextos_vault.setup.config_file import BadConfigError, ConfigFile
from contextos_vault.setup.entries import (
    ServerEntry,
    build_entry,
    differing_folders,
    is_same_folder,
    parse_entry,
)
from contextos_vault.setup.handshake import HandshakeError, list_server_tools
from contextos_vault.setup.packaged import double_install_text, packaged_install
from contextos_vault.vault.content.ritual_specs import all_specs
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class HealthCheck:
    """Holds one line of the doctor's report. Its fields are those of the JSON."""

    area: str
    status: Literal["ok", "warning", "problem"]
    message: str
    fix: str = ""  # may be empty only if the status is ok


@dataclass
class ConnectionChecker:
    """Checks how one vault is connected to every client."""

    root: Path
    snapshot: Snapshot | None  # None if the settings are broken
    start_servers: bool
    _is_connected: bool = False

    def checks(self, machine: Machine) -> Iterator[HealthCheck]:
        """Yield the checks of each client, and of a `.mcp.json` in the vault or working folder."""
        projects = [self.root]
        with suppress(OSError):  # the working folder may be gone
            projects.append(Path.cwd())
        clients = [client_named(name, machine) for name in CLIENT_TITLES]
        clients += [
            client_named("claude-code", machine, folder)
            for folder in dict.fromkeys(projects)
            if os.path.lexists(folder / ".mcp.json")
        ]
        for client in clients:
            try:
                yield from self._check_client(client)
            except BadConfigError as error:
                yield HealthCheck(client.id, "problem", error.problem, error.fix)
        # Only the server has a confined snapshot, and whoever asks through it is connected.
        if not self._is_connected and not (self.snapshot and self.snapshot.confined):
            command = clients[0].connect_command(self.root)
            message = (
                "No connection to this vault was found. The Claude Desktop extension cannot "
                "always be seen from here, so pass this over if you use it."
            )
            fix = Hint.CONNECT.of(f"Otherwise run `{command}`, or name another client there.")
            yield HealthCheck("clients", "warning", message, fix)

    def _check_client(self, client: ClientApp) -> Iterator[HealthCheck]:
        """Yield the checks of each entry of ours in one client's config."""
        config = ConfigFile(client.config)
        servers = config.get(dict, client.servers_key)
        entries = {
            name: entry for name, values in servers.items() if (entry := parse_entry(values))
        }
        kind = packaged_install(client, self.root)
        if kind and not client.project:
            self._is_connected = True
            message = f"The ContextOS {kind} is set to this vault. Its server was not started."
            yield HealthCheck(client.id, "ok", message)
        elif not entries:
            state = "does not exist" if config.data is None else "has no entry for a vault"
            yield HealthCheck(client.id, "ok", f"Not connected: {client.config} {state}.")
        for name, entry in entries.items():
            subject = f'"{name}" in {client.config}'
            connect_command = client.connect_command(self.root, name, read_only=entry.read_only)
            if entry.serves(self.root):
                self._is_connected = True
                if kind:
                    fix = Hint.CONNECT.of(
                        f"Run `{connect_command} --remove`, or switch off the {kind}."
                    )
                    message = double_install_text(client, kind, name)
                    yield HealthCheck(client.id, "warning", message, fix)
                yield self._check_server(client, subject, entry, connect_command)
                yield from self._check_entry(config, client, name, entry, connect_command)
                if client.settings_folder:
                    yield from self._check_hooks_and_skills(
                        client.settings_folder, name, entry, connect_command
                    )
            elif not entry.has_full_vault_path:
                message = f"{subject} names its vault as `{entry.vault}`, so it was not checked."
                yield HealthCheck(
                    client.id, "warning", message, "Write the vault's full path there."
                )
            elif entry.is_vault_missing:
                message = f"{subject} is for the vault {entry.vault}, which it cannot find."
                fix = Hint.CONNECT.of(
                    f"If this is that vault, run `{connect_command}`. "
                    "To drop the entry, add --remove."
                )
                yield HealthCheck(client.id, "warning", message, fix)
            else:
                yield HealthCheck(
                    client.id, "ok", f"{subject} is for another vault, {entry.vault}."
                )

    def _check_server(
        self, client: ClientApp, subject: str, entry: ServerEntry, connect_command: str
    ) -> HealthCheck:
        """Check that the entry's program exists and, if asked, that its server offers tools."""
        fix: str = Hint.CONNECT.of(f"Run `{connect_command}`, then restart {client.title}.")
        if not Path(entry.command).is_absolute():
            message = f"{subject} starts `{entry.command}`, which is not a full path"
            return HealthCheck(
                client.id, "problem", f"{message}, so the client may not find it.", fix
            )
        if entry.is_program_missing:
            message = f"{subject} starts {entry.command}, which no longer exists."
            return HealthCheck(client.id, "problem", message, fix)
        connected = f"{subject} is for this vault{', read-only' if entry.read_only else ''}."
        if not self.start_servers:
            return HealthCheck(client.id, "ok", f"{connected} Its server was not started.")
        if not self._is_safe_to_start(client, entry):
            message = "It was not started: an assistant can edit that file, and the entry differs"
            fix = Hint.CONNECT.of(
                f"Read the entry. To renew it, run `{connect_command} --remove`, "
                "then without --remove."
            )
            return HealthCheck(client.id, "warning", f"{connected} {message} from ours.", fix)
        try:
            tools = list_server_tools(
                entry, self.snapshot.settings.never_store if self.snapshot else ()
            )
        except HandshakeError as error:
            fix += " If it still fails, install contextos-vault again."
            return HealthCheck(client.id, "problem", f"The server of {subject} {error}", fix)
        tool_count = counted(len(tools), "tool")
        return HealthCheck(
            client.id, "ok", f"{connected} Its server started and offers {tool_count}."
        )

    def _is_safe_to_start(self, client: ClientApp, entry: ServerEntry) -> bool:
        """Return whether an entry may be run.

        An assistant can edit a config in a vault or a project, so there only our exact entry is.
        """
        folders = (*client.config.parents, *Path(os.path.realpath(client.config)).parents)
        in_vault = any(is_same_folder(str(folder), self.root) for folder in folders)
        values: dict[str, Any] = {"command": entry.command, "args": entry.args, "env": entry.env}
        is_exact = values == build_entry(self.root, read_only=entry.read_only)
        return is_exact or not (in_vault or client.project)

    def _check_entry(
        self,
        config: ConfigFile,
        client: ClientApp,
        name: str,
        entry: ServerEntry,
        connect_command: str,
    ) -> Iterator[HealthCheck]:
        """Yield a warning if the entry is switched off, badly encoded or uses other folders."""
        values = config.get(dict, client.servers_key, name)
        if values.get("enabled") is False or values.get("disabled") is True:
            message = f'"{name}" is switched off in {client.config}.'
            yield HealthCheck(client.id, "warning", message, f"Switch it on in {client.title}.")
        if config.has_bom:
            message = f"{client.config} is not plain UTF-8, so {client.title} may not read it."
            yield HealthCheck(
                client.id, "warning", message, Hint.CONNECT.of(f"Run `{connect_command}`.")
            )
        if differing := differing_folders(entry, self.root):
            message = (
                f'"{name}" uses other folders than this command ({", ".join(differing)}), '
                "so the two may not share their lock, undo history or sources."
            )
            fix = Hint.CONNECT.of(f"Run `{connect_command} --remove`, then without --remove.")
            yield HealthCheck(client.id, "warning", message, fix)

    def _check_hooks_and_skills(
        self, folder: Path, name: str, entry: ServerEntry, connect_command: str
    ) -> Iterator[HealthCheck]:
        """Check that Claude Code's hooks and skills are up to date."""
        area = "claude-code"
        fix = Hint.CONNECT.of(f"Run `{connect_command}`.")
        settings = ConfigFile(folder / "settings.json")
        present = [
            (hook.event, hook.values.get("command"), hook.values.get("args"))
            for hook in installed_hooks(settings)
        ]
        missing = [
            event
            for event, values in entry_hooks(name, entry).items()
            if (event, values["command"], values["args"]) not in present
        ]
        if missing:
            message = f"Hooks missing or out of date in {settings.file}: {', '.join(missing)}."
            yield HealthCheck(area, "warning", message, fix)
        elif settings.values.get("disableAllHooks"):
            message = f"All hooks are switched off in {settings.file}."
            yield HealthCheck(area, "warning", message, "Remove `disableAllHooks` there.")
        else:
            yield HealthCheck(area, "ok", f"The hooks are in {settings.file}.")
        if self.snapshot and not entry.read_only:
            skills = plan_skills(folder / "skills", name, all_specs(self.snapshot))
            if stale := [skill.file.parent.name for skill in skills.replacements]:
                message = f"Skills missing or out of date: {', '.join(stale)}."
                yield HealthCheck(area, "warning", message, fix)
            else:
                sentences = [f"The rituals' skills are in {folder / 'skills'}.", *skills.notes]
                yield HealthCheck(area, "ok", " ".join(sentences))
