"""What Claude Code gets besides the server: two hooks, and a skill for each ritual.

A skill's last line is a signature, which shows that the skill is ours and has not been edited.
"""

import hashlib
import json
import os
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from contextos_vault.markdown.text import clipped
from contextos_vault.setup.clients import DEFAULT_NAME
from contextos_vault.setup.config_file import ConfigFile
from contextos_vault.setup.entries import (
    MANAGED_VARIABLES,
    PYTHON_ARGS,
    ServerEntry,
    is_same_folder,
)
from contextos_vault.storage.encoding import UnreadableError
from contextos_vault.storage.reading import read_bytes
from contextos_vault.storage.user_files import Replacement
from contextos_vault.vault.content.ritual_specs import InvalidSpecError, Spec


class HookDefinition(NamedTuple):
    """Says which `vault hook` command an event runs, and for what."""

    subcommand: str
    matcher: str


HOOK_EVENTS = {
    "SessionStart": HookDefinition("start", "startup|resume|clear|compact"),
    "PostToolUse": HookDefinition("edited", "Write|Edit|MultiEdit"),
}

_HOOK_TIMEOUT_SECONDS = 30
# Python and click exit with 2 on wrong use, and Claude Code takes 2 as an order to stop.
_HOOK_SUFFIX = " || exit 1"
_SIGNATURE = re.compile(r"<!-- vault connect: ([\w-]+) (\w+) -->\n")
_MAX_SKILL_NAME = 64
_MAX_TRIGGERS = 4
_SKILL_BODY = """\
1. Call the `ritual` tool of the MCP server `{server}` with the name "{ritual}". Its `input` is \
this text, if there is any: $ARGUMENTS
2. Show the user the result.
3. Answer each of its questions with the `answer` tool. Ask the user what only they can know, \
and invent nothing.

"""


@dataclass(frozen=True)
class InstalledHook:
    """Points to one of our hooks in the settings. Changing its dicts changes the settings."""

    event: str
    vault: str
    values: dict[str, Any]
    group: dict[str, Any]  # the matcher's object, whose list of hooks holds `values`


@dataclass
class SkillsPlan:
    """Holds the skill files to write or remove, and what to tell the user."""

    replacements: list[Replacement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def hook_command(event: str, entry: ServerEntry) -> str:
    """Return the shell command for an event, with the server's Python, folders and vault."""
    variables = [
        f"{name}={shlex.quote(entry.env[name])}" for name in MANAGED_VARIABLES if name in entry.env
    ]
    subcommand = HOOK_EVENTS[event].subcommand
    words = [entry.command, *PYTHON_ARGS, "hook", subcommand, "--vault", entry.vault]
    return " ".join([*variables, shlex.join(words)]) + _HOOK_SUFFIX


def installed_hooks(settings: ConfigFile) -> Iterator[InstalledHook]:
    """Yield each hook of ours in the settings, for any vault."""
    for event, definition in HOOK_EVENTS.items():
        for group in settings.get(list, "hooks", event):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(hooks, list):
                continue
            for values in hooks:
                command = values.get("command") if isinstance(values, dict) else None
                if vault := _hook_vault(command, definition.subcommand):
                    yield InstalledHook(event, vault, values, group)


def add_hooks(settings: ConfigFile, entry: ServerEntry) -> None:
    """Update the hooks for the entry's vault, and add those that are missing."""
    root = Path(entry.vault)
    present = [hook for hook in installed_hooks(settings) if is_same_folder(hook.vault, root)]
    for hook in present:
        hook.values["command"] = hook_command(hook.event, entry)
    for event, definition in HOOK_EVENTS.items():
        if not any(hook.event == event for hook in present):
            command = hook_command(event, entry)
            values = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}
            groups = settings.values.setdefault("hooks", {}).setdefault(event, [])
            groups.append({"matcher": definition.matcher, "hooks": [values]})


def remove_hooks(settings: ConfigFile, is_unused: Callable[[str], bool]) -> None:
    """Remove our hooks for each vault that `is_unused`, and whatever that leaves empty."""
    unused = [hook for hook in installed_hooks(settings) if is_unused(hook.vault)]
    for hook in unused:
        events = settings.values["hooks"]
        hook.group["hooks"].remove(hook.values)
        if not hook.group["hooks"]:
            events[hook.event].remove(hook.group)
        if not events[hook.event]:
            del events[hook.event]
        if not events:
            del settings.values["hooks"]


def plan_skills(
    folder: Path, server: str, specs: Mapping[str, Spec | InvalidSpecError]
) -> SkillsPlan:
    """Plan for `folder` to hold one skill for each ritual in `specs`, and no other of this server.

    A skill that was edited, or that is not this server's, is kept as it is.
    """
    plan = SkillsPlan()
    skills: dict[Path, bytes] = {}
    for ritual, spec in specs.items():
        name = _skill_name(server, ritual)
        if isinstance(spec, InvalidSpecError):
            plan.notes.append(f"No skill for the ritual {ritual}, which cannot run. {spec.message}")
        elif not name or folder / name / "SKILL.md" in skills:
            advice = "Give it a short name of its own, in a-z, digits and dashes."
            plan.notes.append(f'No skill for the ritual "{ritual}". {advice}')
        else:
            skills[folder / name / "SKILL.md"] = _skill_text(name, server, spec).encode()
    for file in sorted({*skills, *folder.glob("vault-*/SKILL.md")}):
        before, after = _read_skill(file), skills.get(file)
        text = (before or b"").decode(errors="replace").replace("\r\n", "\n")
        signature = _SIGNATURE.search(text)
        if before is not None and not (signature and signature[1] == server):
            if after:
                plan.notes.append(f"Kept {file}, which is not this connection's.")
        elif signature and text != _sign(text[: signature.start()], server):
            plan.notes.append(f"Kept {file}, which was edited. Delete it if you do not want it.")
        elif after != text.encode():
            plan.replacements.append(Replacement(file, before, after, backed_up=False))
    return plan


def _hook_vault(command: Any, subcommand: str) -> str | None:
    """Return the vault in a hook command of ours, or None if the command does anything more."""
    if not isinstance(command, str) or not command.endswith(_HOOK_SUFFIX):
        return None
    try:
        words = shlex.split(command.removesuffix(_HOOK_SUFFIX))
    except ValueError:
        return None
    words = [word for word in words if word.partition("=")[0] not in MANAGED_VARIABLES]
    return words[-1] if words[1:-1] == [*PYTHON_ARGS, "hook", subcommand, "--vault"] else None


def _read_skill(file: Path) -> bytes | None:
    """Return a skill's bytes, or None if there is no such file."""
    try:
        return read_bytes(file) if os.path.lexists(file) else None
    except UnreadableError:
        return b""  # this has no signature, so the file is kept


def _skill_name(server: str, ritual: str) -> str | None:
    """Return a name such as `vault-eow`, or None if the ritual's name gives no safe one."""
    # Claude Code runs !`commands` that stand in a skill, and an assistant can name a ritual.
    if not re.fullmatch(r"[\w .-]+", ritual):
        return None
    letters = unicodedata.normalize("NFKD", ritual).encode("ascii", "ignore").decode()
    ritual_words = re.findall(r"[a-z0-9]+", letters.lower())
    server_words = [] if server == DEFAULT_NAME else re.findall(r"[a-z0-9]+", server.lower())
    name = "-".join(["vault", *server_words, *ritual_words])
    return name if ritual_words and len(name) <= _MAX_SKILL_NAME else None


def _skill_text(name: str, server: str, spec: Spec) -> str:
    """Return the signed SKILL.md for one ritual."""
    phrases = ", ".join(f'"{_sanitize(phrase, 40)}"' for phrase in spec.triggers[:_MAX_TRIGGERS])
    usage = f"Use for {phrases}." if phrases else _sanitize(spec.purpose, 100)
    label = "ContextOS" if server == DEFAULT_NAME else server
    description = json.dumps(f"{label} {spec.name} ritual. {usage}".strip(), ensure_ascii=False)
    frontmatter = f"---\nname: {name}\ndescription: {description}\n---\n\n"
    return _sign(frontmatter + _SKILL_BODY.format(server=server, ritual=spec.name), server)


def _sanitize(text: str, length: int) -> str:
    """Return a text on one clipped line, without the characters that mean something in a skill."""
    plain = re.sub(r'[`$<>@"\\\x00-\x1f\x7f-\x9f]|-{3,}', " ", text)
    return clipped(" ".join(plain.split()), length)


def _sign(text: str, server: str) -> str:
    """Return the text with a last line that holds the server's name and the text's checksum."""
    checksum = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"{text}<!-- vault connect: {server} {checksum} -->\n"
