"""What Claude Code gets besides the server: hooks, and a skill for each ritual.

A skill's last line is a signature, which shows that the skill is ours and has not been edited.
"""

import hashlib
import json
import os
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from contextos_vault.markdown.text import clipped
from contextos_vault.setup.clients import DEFAULT_NAME
from contextos_vault.setup.config_file import ConfigFile
from contextos_vault.setup.entries import (
    FOLDER_VARIABLES,
    MANAGED_VARIABLES,
    PYTHON_ARGS,
    ServerEntry,
    is_same_folder,
)
from contextos_vault.storage.encoding import UnreadableError
from contextos_vault.storage.host_settings import READ_ONLY
from contextos_vault.storage.reading import read_bytes
from contextos_vault.storage.user_files import Replacement
from contextos_vault.vault.content.ritual_specs import InvalidSpecError, Spec


class HookDefinition(NamedTuple):
    """Says which `vault hook` command an event runs, and for what."""

    subcommand: str
    matcher: str


HOOK_EVENTS = {
    "SessionStart": HookDefinition("start", "startup|resume|clear|compact|fork"),
    "PostToolUse": HookDefinition("edited", "Write|Edit|MultiEdit"),
    "PreCompact": HookDefinition("save", "*"),
    "SessionEnd": HookDefinition("save", "*"),
}

_HOOK_TIMEOUT_SECONDS = 30
_HOOK_PYTHON_ARGS = ["-X", "utf8", *PYTHON_ARGS]
# Earlier releases wrote a hook as one shell command with this ending, and this start matcher.
_SHELL_SUFFIX = " || exit 1"
_SHELL_START_MATCHER = "startup|resume|clear|compact"
_SIGNATURE = re.compile(r"<!-- vault connect: ([\w-]+) (\w+) -->\n")
_MAX_SKILL_NAME = 64
_MAX_TRIGGERS = 4
_SKILL_BODY = """\
1. Call the tool `mcp__{server}__ritual` with the name "{ritual}". Its `input` is this text, if \
there is any: $ARGUMENTS
2. Show the user the result.
3. Answer each of its questions with `mcp__{server}__answer`. Ask the user what only they can \
know, and invent nothing.

"""


@dataclass(frozen=True)
class InstalledHook:
    """Points to one of our hooks in the settings. Changing its dicts changes the settings."""

    event: str
    vault: str
    server: str | None  # only a hook that saves the resume note belongs to one server
    values: dict[str, Any]
    group: dict[str, Any]  # the matcher's object, whose list of hooks holds `values`


@dataclass
class SkillsPlan:
    """Holds the skill files to write or remove, and what to tell the user."""

    replacements: list[Replacement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def hook_values(event: str, program: Sequence[str], vault: str, server: str) -> dict[str, Any]:
    """Return an event's hook, which needs no shell. `program` starts the `vault` command."""
    subcommand = HOOK_EVENTS[event].subcommand
    args = [*program[1:], "hook", subcommand, "--vault", vault]
    if subcommand == "save":
        args += ["--server", server]
    values = {"type": "command", "command": program[0], "args": args}
    if event == "PreCompact":
        # Otherwise status 2, with which uv and click report their errors, would stop a compaction.
        return values | {"async": True, "timeout": _HOOK_TIMEOUT_SECONDS}
    return values | {"timeout": _HOOK_TIMEOUT_SECONDS}


def entry_hooks(name: str, entry: ServerEntry) -> dict[str, dict[str, Any]]:
    """Return the hooks that an entry needs, by event, with its server's Python and folders."""
    hooks = {}
    for event, definition in HOOK_EVENTS.items():
        if definition.subcommand == "save" and entry.read_only:
            continue
        hooks[event] = hook_values(event, [entry.command, *_HOOK_PYTHON_ARGS], entry.vault, name)
        for variable in (*FOLDER_VARIABLES, READ_ONLY):
            if variable in entry.env:  # a hook has no `env` of its own
                hooks[event]["args"] += ["--env", f"{variable}={entry.env[variable]}"]
    return hooks


def installed_hooks(settings: ConfigFile) -> Iterator[InstalledHook]:
    """Yield each hook of ours in the settings, for any vault."""
    for event, definition in HOOK_EVENTS.items():
        for group in settings.get(list, "hooks", event):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(hooks, list):
                continue
            for values in hooks:
                options = _hook_options(values, definition.subcommand)
                if vault := options.get("--vault"):
                    yield InstalledHook(event, vault, options.get("--server"), values, group)


def add_hooks(settings: ConfigFile, name: str, entry: ServerEntry) -> None:
    """Update the hooks for the entry's vault, and add those that are missing."""
    present = [
        hook
        for hook in installed_hooks(settings)
        if is_same_folder(hook.vault, Path(entry.vault)) and hook.server in (None, name)
    ]
    for event, values in entry_hooks(name, entry).items():
        matcher = HOOK_EVENTS[event].matcher
        existing = [hook for hook in present if hook.event == event]
        for hook in existing:
            if "args" not in hook.values and hook.group.get("matcher") == _SHELL_START_MATCHER:
                if len(hook.group["hooks"]) == 1:
                    hook.group["matcher"] = matcher
                else:  # the user's hooks in that group keep their matcher
                    hook.group["hooks"].remove(hook.values)
                    _add_group(settings, event, hook.values)
            hook.values.update(command=values["command"], args=values["args"])
        if not existing:
            _add_group(settings, event, values)


def remove_hooks(settings: ConfigFile, is_unused: Callable[[InstalledHook], bool]) -> None:
    """Remove each hook of ours that `is_unused`, and whatever that leaves empty."""
    unused = [hook for hook in installed_hooks(settings) if is_unused(hook)]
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
            label = "ContextOS" if server == DEFAULT_NAME else server
            signed = _sign(skill_text(name, server, spec, label), server)
            skills[folder / name / "SKILL.md"] = signed.encode()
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


def skill_text(name: str, server: str, spec: Spec, label: str) -> str:
    """Return the SKILL.md for one ritual, whose description begins with `label`."""
    phrases = ", ".join(f'"{_sanitize(phrase, 40)}"' for phrase in spec.triggers[:_MAX_TRIGGERS])
    usage = f"Use for {phrases}." if phrases else _sanitize(spec.purpose, 100)
    description = json.dumps(f"{label} {spec.name} ritual. {usage}".strip(), ensure_ascii=False)
    frontmatter = f"---\nname: {name}\ndescription: {description}\n---\n\n"
    return frontmatter + _SKILL_BODY.format(server=server, ritual=spec.name)


def _add_group(settings: ConfigFile, event: str, values: dict[str, Any]) -> None:
    groups = settings.values.setdefault("hooks", {}).setdefault(event, [])
    groups.append({"matcher": HOOK_EVENTS[event].matcher, "hooks": [values]})


def _hook_options(values: Any, subcommand: str) -> dict[str, str]:
    """Return the options of a hook of ours, or none if the hook does anything more."""
    if not isinstance(values, dict):
        return {}
    if "args" in values:
        args, prefix = values["args"], [*_HOOK_PYTHON_ARGS, "hook", subcommand]
    else:
        args, prefix = _shell_arguments(values.get("command")), [*PYTHON_ARGS, "hook", subcommand]
    if not isinstance(args, list) or not all(isinstance(word, str) for word in args):
        return {}
    rest = args[len(prefix) :]
    if args[: len(prefix)] != prefix or len(rest) % 2:
        return {}
    options = dict(zip(rest[::2], rest[1::2], strict=True))
    return options if set(options) <= {"--vault", "--server", "--env"} else {}


def _shell_arguments(command: Any) -> list[str]:
    """Return Python's arguments in a hook that an earlier release wrote, or else none."""
    if not isinstance(command, str) or not command.endswith(_SHELL_SUFFIX):
        return []
    try:
        words = shlex.split(command.removesuffix(_SHELL_SUFFIX))
    except ValueError:
        return []
    return [word for word in words if word.partition("=")[0] not in MANAGED_VARIABLES][1:]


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


def _sanitize(text: str, length: int) -> str:
    """Return a text on one clipped line, without the characters that mean something in a skill."""
    plain = re.sub(r'[`$<>@"\\\x00-\x1f\x7f-\x9f]|-{3,}', " ", text)
    return clipped(" ".join(plain.split()), length)


def _sign(text: str, server: str) -> str:
    """Return the text with a last line that holds the server's name and the text's checksum."""
    checksum = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"{text}<!-- vault connect: {server} {checksum} -->\n"
