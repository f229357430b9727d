"""Planning what `vault connect` changes. Every file is read before any is written."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path
from typing import Any

from contextos_vault.errors import InputError, RefusedError
from contextos_vault.setup import entries, hooks
from contextos_vault.setup.clients import Client
from contextos_vault.setup.config_file import ConfigFile
from contextos_vault.setup.entries import Entry, recognised
from contextos_vault.setup.skills import plan_skills
from contextos_vault.storage.user_files import Replacement
from contextos_vault.vault.content.ritual_specs import InvalidSpecError, Spec

Specs = Mapping[str, Spec | InvalidSpecError]


@dataclass
class Plan:
    replacements: list[Replacement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    diff: str = ""  # of our own parts alone: the lines around them may hold keys

    def add(self, replacement: Replacement, before: str, after: str) -> None:
        self.replacements.append(replacement)
        name = str(replacement.file)
        lines = unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm="")
        self.diff += "".join(f"{'@@' if line[:2] == '@@' else line}\n" for line in lines)

    def add_config(self, config: ConfigFile, before: Any, after: Any) -> None:
        if replacement := config.replacement(drop_mark=bool(after)):
            self.add(replacement, _shown(before), _shown(after))
            if config.has_mark:
                self.notes.append(f"{config.file} is saved as plain UTF-8, which clients expect.")


def plan_connect(client: Client, root: Path, name: str, specs: Specs, *, read_only: bool) -> Plan:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", name):
        raise InputError("bad-name", "A name is up to 32 letters (a-z), digits, - and _.")
    wanted = entries.entry_for(root, read_only=read_only)
    _require_plain_paths(client, [wanted["command"], str(root), *wanted["env"].values()])
    plan, config = Plan(), ConfigFile(client.config)
    servers = config.part(dict, client.servers_key)
    old = _ours(client, servers, name, root, "Choose another name, as in --name my-notes.")
    if old:
        plan.notes += _what_is_replaced(old, name, read_only)
        wanted["args"] += old.other_options
        wanted["env"] = config.part(dict, client.servers_key, name, "env") | wanted["env"]
    config.values[client.servers_key] = servers | {name: servers.get(name, {}) | wanted}
    new = recognised(wanted)
    assert new
    plan.add_config(config, _entry_view(name, old), _entry_view(name, new))
    plan.notes += [
        f"Kept {variable} in the entry, though this terminal uses another folder. "
        "To drop it, run this with --remove, then again without."
        for variable in entries.other_folders(new, root)
    ]
    if client.extras:
        gone = old.vault if old and not old.serves(root) else None
        _plan_hooks(plan, client.extras, lambda vault: vault == gone, new)
        _plan_skills(plan, client.extras, name, {} if read_only else specs)
    if not (client.extras or client.config.parent.exists()):
        plan.notes.append(f"{client.title} has no folder here yet. Check that it is installed.")
    if client.project and plan.replacements:
        plan.notes.append("These files name folders of this computer. Keep them out of git.")
    return plan


def plan_removal(client: Client, root: Path, name: str) -> Plan:
    plan, config = Plan(), ConfigFile(client.config)
    servers = config.part(dict, client.servers_key)
    old = _ours(client, servers, name, root, "Check --vault and --name.")
    servers.pop(name, None)
    plan.add_config(config, _entry_view(name, old), None)
    left = [key for key, values in servers.items() if (e := recognised(values)) and e.serves(root)]
    plan.notes += [f'This vault is still connected as "{key}": see --name.' for key in left]

    def is_unused(vault: str) -> bool:
        return not left if entries.is_same_folder(vault, root) else bool(old and old.vault == vault)

    if client.extras:
        _plan_hooks(plan, client.extras, is_unused, None)
        _plan_skills(plan, client.extras, name, {})
    return plan


def _require_plain_paths(client: Client, paths: list[str]) -> None:
    for path in paths:
        if re.search("[\ud800-\udfff]", path):
            raise InputError("bad-path", f"{path!r} is not Unicode text. Rename the folder.")
        if "${" in path and client.id in ("claude-code", "cursor"):
            message = f"{client.title} would take the ${{ in {path} for a variable."
            raise InputError("bad-path", f"{message} Rename the folder.")


def _ours(
    client: Client, servers: dict[str, Any], name: str, root: Path, advice: str
) -> Entry | None:
    """The entry of that name, which must be one that we may replace."""
    entry = recognised(servers.get(name))
    if name not in servers or (
        entry and (entry.serves(root) or entry.lost_vault or entry.lost_program)
    ):
        return entry
    what = f"is for the vault {entry.vault}" if entry else "was not made by `vault connect`"
    message = f'The entry "{name}" in {client.config} {what}. Nothing was written. {advice}'
    raise RefusedError("name-taken", message)


def _what_is_replaced(old: Entry, name: str, read_only: bool) -> list[str]:
    notes = []
    if old.lost_vault or old.lost_program:
        lost = "that folder" if old.lost_vault else f"its program, {old.command},"
        notes.append(f'This replaces the entry "{name}" for {old.vault}: {lost} no longer exists.')
    if old.read_only and not read_only:
        notes.append("The entry was read-only, and this lets it write. --read-only keeps it so.")
    return notes


def _plan_hooks(
    plan: Plan, folder: Path, is_unused: Callable[[str], bool], entry: Entry | None
) -> None:
    settings = ConfigFile(folder / "settings.json")
    before = _hooks_view(settings)
    hooks.remove_hooks(settings, is_unused)
    if entry:
        hooks.add_hooks(settings, entry)
    plan.add_config(settings, before, _hooks_view(settings))


def _plan_skills(plan: Plan, folder: Path, name: str, specs: Specs) -> None:
    skills = plan_skills(folder / "skills", name, specs)
    plan.notes += skills.notes
    for one in skills.replacements:
        plan.add(one, (one.before or b"").decode(), (one.after or b"").decode())


def _entry_view(name: str, entry: Entry | None) -> dict[str, Any]:
    if not entry:
        return {}
    env = {k: v if k in entries.OWN_VARIABLES else "[not shown]" for k, v in entry.env.items()}
    return {name: {"command": entry.command, "args": entry.args, "env": env}}


def _hooks_view(settings: ConfigFile) -> list[dict[str, str]]:
    return [{hook.event: hook.values["command"]} for hook in hooks.our_hooks(settings)]


def _shown(view: Any) -> str:
    return json.dumps(view, ensure_ascii=False, indent=2) if view else ""
