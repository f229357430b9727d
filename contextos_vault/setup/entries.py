"""Our entry in a client's config: what we write, and how we know it again."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from contextos_vault.storage.journal import Journal
from contextos_vault.storage.user_dirs import cache_folder, config_folder

# -P keeps a folder called contextos_vault, in the client's working folder, from being run.
MODULE = ["-P", "-m", "contextos_vault"]
OWN_VARIABLES = ("PYTHONUTF8", "CONTEXTOS_STATE_DIR", "CONTEXTOS_CONFIG_DIR", "CONTEXTOS_CACHE_DIR")


@dataclass(frozen=True)
class Entry:
    """One that starts our server."""

    command: str
    args: list[str]
    env: dict[str, str]
    vault: str
    other_options: list[str]

    @property
    def read_only(self) -> bool:
        return "--read-only" in self.args

    @property
    def lost_program(self) -> bool:
        return Path(self.command).is_absolute() and not os.path.exists(self.command)  # noqa: PTH110

    @property
    def has_full_path(self) -> bool:
        return self.vault.startswith("~") or Path(self.vault).is_absolute()

    @property
    def lost_vault(self) -> bool:
        folder = os.path.expanduser(self.vault)  # noqa: PTH111
        return self.has_full_path and not os.path.isdir(folder)  # noqa: PTH112

    def serves(self, root: Path) -> bool:
        return is_same_folder(self.vault, root)


def entry_for(root: Path, *, read_only: bool) -> dict[str, Any]:
    moved = {name: str(folder) for name, folder in folders(root).items() if is_moved(name)}
    return {
        "command": sys.executable,
        "args": [*MODULE, "serve", "--vault", str(root), *["--read-only"] * read_only],
        "env": {"PYTHONUTF8": "1", **moved},
    }


def recognised(values: Any) -> Entry | None:
    """Also one that was written by hand, as `vault serve --vault DIR`."""
    if not isinstance(values, dict):
        return None
    command, args, env = values.get("command"), values.get("args"), values.get("env")
    if not isinstance(args, list) or not all(isinstance(word, str) for word in (command, *args)):
        return None
    starts = [[*MODULE, "serve"], [*MODULE[1:], "serve"]]
    starts += [["serve"]] if PureWindowsPath(str(command)).stem in ("vault", "contextos") else []
    options = next((args[len(start) :] for start in starts if args[: len(start)] == start), [])
    options = [w for arg in options for w in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
    if "--vault" not in options[:-1]:
        return None
    at = options.index("--vault")
    others = [word for word in options[:at] + options[at + 2 :] if word != "--read-only"]
    variables = {k: str(v) for k, v in env.items()} if isinstance(env, dict) else {}
    return Entry(str(command), args, variables, options[at + 1], others)


def is_same_folder(named: str, root: Path) -> bool:
    try:
        folder = Path(named).expanduser()
        return folder.is_absolute() and folder.samefile(root)
    except (OSError, ValueError, RuntimeError):
        return False


def folders(root: Path) -> dict[str, Path]:
    """Those that this process uses, by the variable that sets each."""
    found = (Journal(root).folder.parent.absolute(), config_folder(), cache_folder())
    return dict(zip(OWN_VARIABLES[1:], found, strict=True))


def is_moved(variable: str) -> bool:
    """Whether a server that starts with no environment would look elsewhere."""
    if os.environ.get(variable) or os.environ.get(f"XDG_{variable.split('_')[1]}_HOME"):
        return True
    if sys.platform == "win32":
        return False
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir) != Path.home()
    except KeyError:
        return True


def other_folders(entry: Entry, root: Path) -> list[str]:
    """The variables by which the server's folders differ from this process's."""
    return [
        name
        for name, folder in folders(root).items()
        if (Path(entry.env[name]) != folder if name in entry.env else is_moved(name))
    ]
