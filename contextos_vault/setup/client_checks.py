"""Checking each client's config, and the server that it starts."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from contextos_vault.markdown.text import counted
from contextos_vault.setup import entries, hooks
from contextos_vault.setup.clients import TITLES, Client, Machine, client_named
from contextos_vault.setup.config_file import BadConfigError, ConfigFile
from contextos_vault.setup.entries import Entry
from contextos_vault.setup.handshake import HandshakeError, tools_of
from contextos_vault.setup.skills import plan_skills
from contextos_vault.vault.content.ritual_specs import all_specs
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Check:
    area: str
    status: Literal["ok", "warning", "problem"]
    message: str
    fix: str = ""  # empty only when it is ok


@dataclass
class Connections:
    root: Path
    snapshot: Snapshot | None  # none if the settings are broken
    start_servers: bool
    _found: bool = False

    def checks(self, machine: Machine) -> Iterator[Check]:
        projects = [self.root]
        with suppress(OSError):  # the working folder may be gone
            projects.append(Path.cwd())
        clients = [client_named(name, machine) for name in TITLES]
        clients += [
            client_named("claude-code", machine, folder)
            for folder in dict.fromkeys(projects)
            if os.path.lexists(folder / ".mcp.json")
        ]
        for client in clients:
            try:
                yield from self._of_client(client)
            except BadConfigError as error:
                yield Check(client.id, "problem", error.problem, error.fix)
        if not self._found:
            fix = f"Run `{clients[0].command(self.root)}`, or name another client there."
            yield Check("clients", "warning", "No connection to this vault was found.", fix)

    def _of_client(self, client: Client) -> Iterator[Check]:
        config = ConfigFile(client.config)
        servers = config.part(dict, client.servers_key)
        ours = {name: e for name, values in servers.items() if (e := entries.recognised(values))}
        if not ours:
            state = "does not exist" if config.data is None else "has no entry for a vault"
            yield Check(client.id, "ok", f"Not connected: {client.config} {state}.")
        for name, entry in ours.items():
            subject = f'"{name}" in {client.config}'
            connect = client.command(self.root, name, read_only=entry.read_only)
            if entry.serves(self.root):
                self._found = True
                yield self._of_server(client, subject, entry, connect)
                yield from self._of_entry(config, client, name, entry, connect)
                if client.extras:
                    yield from self._of_extras(client.extras, name, entry, connect)
            elif not entry.has_full_path:
                message = f"{subject} names its vault as `{entry.vault}`, so it was not checked."
                yield Check(client.id, "warning", message, "Write the vault's full path there.")
            elif entry.lost_vault:
                message = f"{subject} is for the vault {entry.vault}, which it cannot find."
                fix = f"If this is that vault, run `{connect}`. To drop the entry, add --remove."
                yield Check(client.id, "warning", message, fix)
            else:
                yield Check(client.id, "ok", f"{subject} is for another vault, {entry.vault}.")

    def _of_server(self, client: Client, subject: str, entry: Entry, connect: str) -> Check:
        fix = f"Run `{connect}`, then restart {client.title}."
        if not Path(entry.command).is_absolute():
            message = f"{subject} starts `{entry.command}`, which is not a full path"
            return Check(client.id, "problem", f"{message}, so the client may not find it.", fix)
        if entry.lost_program:
            message = f"{subject} starts {entry.command}, which no longer exists."
            return Check(client.id, "problem", message, fix)
        connected = f"{subject} is for this vault{', read-only' if entry.read_only else ''}."
        if not self.start_servers:
            return Check(client.id, "ok", f"{connected} Its server was not started.")
        if not self._may_start(client, entry):
            message = "It was not started: an assistant can edit that file, and the entry differs"
            fix = f"Read the entry. To renew it, run `{connect} --remove`, then without --remove."
            return Check(client.id, "warning", f"{connected} {message} from ours.", fix)
        try:
            tools = tools_of(entry, self.snapshot.settings.never_store if self.snapshot else ())
        except HandshakeError as error:
            fix += " If it still fails, install contextos-vault again."
            return Check(client.id, "problem", f"The server of {subject} {error}", fix)
        offered = counted(len(tools), "tool")
        return Check(client.id, "ok", f"{connected} Its server started and offers {offered}.")

    def _may_start(self, client: Client, entry: Entry) -> bool:
        folders = (*client.config.parents, *Path(os.path.realpath(client.config)).parents)
        in_vault = any(entries.is_same_folder(str(folder), self.root) for folder in folders)
        found: dict[str, Any] = {"command": entry.command, "args": entry.args, "env": entry.env}
        is_exact = found == entries.entry_for(self.root, read_only=entry.read_only)
        return is_exact or not (in_vault or client.project)

    def _of_entry(
        self, config: ConfigFile, client: Client, name: str, entry: Entry, connect: str
    ) -> Iterator[Check]:
        values = config.part(dict, client.servers_key, name)
        if values.get("enabled") is False or values.get("disabled") is True:
            message = f'"{name}" is switched off in {client.config}.'
            yield Check(client.id, "warning", message, f"Switch it on in {client.title}.")
        if config.has_mark:
            message = f"{client.config} is not plain UTF-8, so {client.title} may not read it."
            yield Check(client.id, "warning", message, f"Run `{connect}`.")
        if differing := entries.other_folders(entry, self.root):
            message = (
                f'"{name}" uses other folders than this command ({", ".join(differing)}), '
                "so the two may not share their lock, undo history or sources."
            )
            fix = f"Run `{connect} --remove`, then without --remove."
            yield Check(client.id, "warning", message, fix)

    def _of_extras(self, folder: Path, name: str, entry: Entry, connect: str) -> Iterator[Check]:
        area, fix = "claude-code", f"Run `{connect}`."
        settings = ConfigFile(folder / "settings.json")
        present = {hook.values["command"] for hook in hooks.our_hooks(settings)}
        if lacking := [e for e in hooks.EVENTS if hooks.command_for(e, entry) not in present]:
            message = f"Hooks missing or out of date in {settings.file}: {', '.join(lacking)}."
            yield Check(area, "warning", message, fix)
        elif settings.values.get("disableAllHooks"):
            message = f"All hooks are switched off in {settings.file}."
            yield Check(area, "warning", message, "Remove `disableAllHooks` there.")
        else:
            yield Check(area, "ok", f"Both hooks are in {settings.file}.")
        if self.snapshot and not entry.read_only:
            skills = plan_skills(folder / "skills", name, all_specs(self.snapshot))
            if stale := [one.file.parent.name for one in skills.replacements]:
                message = f"Skills missing or out of date: {', '.join(stale)}."
                yield Check(area, "warning", message, fix)
            else:
                said = [f"The rituals' skills are in {folder / 'skills'}.", *skills.notes]
                yield Check(area, "ok", " ".join(said))
