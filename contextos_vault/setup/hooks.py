"""Our two hooks in Claude Code's settings."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contextos_vault.setup.config_file import ConfigFile
from contextos_vault.setup.entries import MODULE, OWN_VARIABLES, Entry, is_same_folder

EVENTS = {
    "SessionStart": ("start", "startup|resume|clear|compact"),
    "PostToolUse": ("edited", "Write|Edit|MultiEdit"),
}
_SECONDS = 30
# Python and click exit with 2 on wrong use, and Claude Code takes 2 as an order to stop.
_ENDING = " || exit 1"


@dataclass(frozen=True)
class Hook:
    event: str
    vault: str
    values: dict[str, Any]
    group: dict[str, Any]


def command_for(event: str, entry: Entry) -> str:
    variables = [f"{k}={shlex.quote(entry.env[k])}" for k in OWN_VARIABLES if k in entry.env]
    words = [entry.command, *MODULE, "hook", EVENTS[event][0], "--vault", entry.vault]
    return " ".join([*variables, shlex.join(words)]) + _ENDING


def our_hooks(settings: ConfigFile) -> Iterator[Hook]:
    for event, (verb, _) in EVENTS.items():
        for group in settings.part(list, "hooks", event):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for values in hooks if isinstance(hooks, list) else ():
                if isinstance(values, dict) and (vault := _vault_of(values.get("command"), verb)):
                    yield Hook(event, vault, values, group)


def add_hooks(settings: ConfigFile, entry: Entry) -> None:
    present = [h for h in our_hooks(settings) if is_same_folder(h.vault, Path(entry.vault))]
    for hook in present:
        hook.values["command"] = command_for(hook.event, entry)
    for event, (_, matcher) in EVENTS.items():
        if not any(hook.event == event for hook in present):
            values = {"type": "command", "command": command_for(event, entry), "timeout": _SECONDS}
            groups = settings.values.setdefault("hooks", {}).setdefault(event, [])
            groups.append({"matcher": matcher, "hooks": [values]})


def remove_hooks(settings: ConfigFile, is_for: Callable[[str], bool]) -> None:
    for hook in [hook for hook in our_hooks(settings) if is_for(hook.vault)]:
        events = settings.values["hooks"]
        hook.group["hooks"].remove(hook.values)
        if not hook.group["hooks"]:
            events[hook.event].remove(hook.group)
        if not events[hook.event]:
            del events[hook.event]
        if not events:
            del settings.values["hooks"]


def _vault_of(command: Any, verb: str) -> str | None:
    """A command that does anything more than ours is the user's own."""
    if not isinstance(command, str) or not command.endswith(_ENDING):
        return None
    try:
        words = shlex.split(command.removesuffix(_ENDING))
    except ValueError:
        return None
    words = [word for word in words if word.partition("=")[0] not in OWN_VARIABLES]
    return words[-1] if words[1:-1] == [*MODULE, "hook", verb, "--vault"] else None
