"""Plan what `vault connect` changes. Every file is read before any is written."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path
from typing import Any

from contextos_vault.errors import InputError, RefusedError
from contextos_vault.setup.claude_code import (
    InstalledHook,
    add_hooks,
    installed_hooks,
    plan_skills,
    remove_hooks,
)
from contextos_vault.setup.clients import ClientApp
from contextos_vault.setup.config_file import ConfigFile
from contextos_vault.setup.entries import (
    MANAGED_VARIABLES,
    ServerEntry,
    build_entry,
    differing_folders,
    is_same_folder,
    parse_entry,
)
from contextos_vault.setup.packaged import double_install_text, packaged_install
from contextos_vault.storage.user_files import Replacement
from contextos_vault.vault.content.ritual_specs import InvalidSpecError, Spec

_RitualSpecs = Mapping[str, Spec | InvalidSpecError]


@dataclass
class ConnectPlan:
    """Holds the files to replace, what to tell the user, and a diff to show."""

    replacements: list[Replacement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    diff: str = ""  # of our own parts alone: the lines around them may hold keys

    def add_file(self, replacement: Replacement, before: str, after: str) -> None:
        """Add a file's replacement, and show it as a diff from `before` to `after`."""
        self.replacements.append(replacement)
        name = str(replacement.file)
        for line in unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm=""):
            # The line numbers are those of the excerpt, not of the file, so they are left out.
            self.diff += "@@\n" if line.startswith("@@") else f"{line}\n"

    def add_config(self, config: ConfigFile, before: Any, after: Any) -> None:
        """Add a config if it has changed. `before` and `after` are the values to show."""
        # A client cannot read a file with a byte-order mark, which matters only while we are in it.
        if replacement := config.replacement(drop_bom=bool(after)):
            self.add_file(replacement, _as_json(before), _as_json(after))
            if config.has_bom:
                self.notes.append(f"{config.file} is saved as plain UTF-8, which clients expect.")


def plan_connect(
    client: ClientApp, root: Path, name: str, specs: _RitualSpecs, *, read_only: bool
) -> ConnectPlan:
    """Plan to add the vault to a client under that name, or to update its entry.

    What the user added to an existing entry is kept.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", name):
        raise InputError("bad-name", "A name is up to 32 letters (a-z), digits, - and _.")
    values = build_entry(root, read_only=read_only)
    _require_plain_paths(client, [values["command"], str(root), *values["env"].values()])
    plan = ConnectPlan()
    config = ConfigFile(client.config)
    servers = config.get(dict, client.servers_key)
    old = _replaceable_entry(
        client, servers, name, root, "Choose another name, as in --name my-notes."
    )
    if old:
        plan.notes += _replacement_notes(old, name, read_only)
        values["args"] += old.other_options
        values["env"] = config.get(dict, client.servers_key, name, "env") | values["env"]
    config.values[client.servers_key] = servers | {name: servers.get(name, {}) | values}
    new = parse_entry(values)
    assert new
    plan.add_config(config, _entry_excerpt(name, old), _entry_excerpt(name, new))
    plan.notes += [
        f"Kept {variable} in the entry, though this terminal uses another folder. "
        "To drop it, run this with --remove, then again without."
        for variable in differing_folders(new, root)
    ]
    if kind := packaged_install(client, root):
        advice = f"Switch off the {kind}, or run this again with --remove."
        plan.notes.append(f"{double_install_text(client, kind, name)} {advice}")
    replaced_vault = old.vault if old and not old.serves(root) else None

    def is_unused(hook: InstalledHook) -> bool:
        return hook.vault == replaced_vault or (read_only and hook.server == name)

    if client.settings_folder:
        _plan_hooks(plan, client.settings_folder, is_unused, name, new)
        _plan_skills(plan, client.settings_folder, name, {} if read_only else specs)
    elif not client.config.parent.exists():
        plan.notes.append(f"{client.title} has no folder here yet. Check that it is installed.")
    if client.project and plan.replacements:
        plan.notes.append("These files name folders of this computer. Keep them out of git.")
    return plan


def plan_removal(client: ClientApp, root: Path, name: str) -> ConnectPlan:
    """Plan to remove an entry and its skills, and the hooks that no other entry needs."""
    plan = ConnectPlan()
    config = ConfigFile(client.config)
    servers = config.get(dict, client.servers_key)
    old = _replaceable_entry(client, servers, name, root, "Check --vault and --name.")
    servers.pop(name, None)
    plan.add_config(config, _entry_excerpt(name, old), None)
    remaining = [
        key
        for key, values in servers.items()
        if (entry := parse_entry(values)) and entry.serves(root)
    ]
    plan.notes += [f'This vault is still connected as "{key}": see --name.' for key in remaining]

    def is_unused(hook: InstalledHook) -> bool:
        if is_same_folder(hook.vault, root):
            return not remaining or hook.server == name
        return old is not None and old.vault == hook.vault

    if client.settings_folder:
        _plan_hooks(plan, client.settings_folder, is_unused, name, None)
        _plan_skills(plan, client.settings_folder, name, {})
    return plan


def _require_plain_paths(client: ClientApp, paths: list[str]) -> None:
    """Raise if the client could not read a path from its config as it is."""
    for path in paths:
        if re.search("[\ud800-\udfff]", path):
            raise InputError("bad-path", f"{path!r} is not Unicode text. Rename the folder.")
        if "${" in path and client.id in ("claude-code", "cursor"):
            message = f"{client.title} would take the ${{ in {path} for a variable."
            raise InputError("bad-path", f"{message} Rename the folder.")


def _replaceable_entry(
    client: ClientApp, servers: dict[str, Any], name: str, root: Path, advice: str
) -> ServerEntry | None:
    """Return the entry of that name, if any. Raise unless it is for this vault or is broken."""
    if name not in servers:
        return None
    entry = parse_entry(servers[name])
    if entry and (entry.serves(root) or entry.is_vault_missing or entry.is_program_missing):
        return entry
    problem = f"is for the vault {entry.vault}" if entry else "was not made by `vault connect`"
    message = f'The entry "{name}" in {client.config} {problem}. Nothing was written. {advice}'
    raise RefusedError("name-taken", message)


def _replacement_notes(old: ServerEntry, name: str, read_only: bool) -> list[str]:
    """Return what the user should know about the entry that is being replaced."""
    notes = []
    if old.is_vault_missing or old.is_program_missing:
        lost = "that folder" if old.is_vault_missing else f"its program, {old.command},"
        notes.append(f'This replaces the entry "{name}" for {old.vault}: {lost} no longer exists.')
    if old.read_only and not read_only:
        notes.append("The entry was read-only, and this lets it write. --read-only keeps it so.")
    return notes


def _plan_hooks(
    plan: ConnectPlan,
    folder: Path,
    is_unused: Callable[[InstalledHook], bool],
    name: str,
    entry: ServerEntry | None,
) -> None:
    """Plan to remove the unused hooks, and to add those for `entry`."""
    settings = ConfigFile(folder / "settings.json")
    before = _hooks_excerpt(settings)
    remove_hooks(settings, is_unused)
    if entry:
        add_hooks(settings, name, entry)
    plan.add_config(settings, before, _hooks_excerpt(settings))


def _plan_skills(plan: ConnectPlan, folder: Path, name: str, specs: _RitualSpecs) -> None:
    skills = plan_skills(folder / "skills", name, specs)
    plan.notes += skills.notes
    for skill in skills.replacements:
        plan.add_file(skill, (skill.before or b"").decode(), (skill.after or b"").decode())


def _entry_excerpt(name: str, entry: ServerEntry | None) -> dict[str, Any]:
    """Return an entry as the diff shows it, without the values of the user's own variables."""
    if not entry:
        return {}
    env = {
        key: value if key in MANAGED_VARIABLES else "[not shown]"
        for key, value in entry.env.items()
    }
    return {name: {"command": entry.command, "args": entry.args, "env": env}}


def _hooks_excerpt(settings: ConfigFile) -> list[dict[str, str]]:
    """Return our hooks as the diff shows them."""
    return [
        {hook.event: " ".join([str(hook.values.get("command")), *hook.values.get("args", [])])}
        for hook in installed_hooks(settings)
    ]


def _as_json(excerpt: Any) -> str:
    return json.dumps(excerpt, ensure_ascii=False, indent=2) if excerpt else ""
