"""Build our server's entry for a client's config, and recognise such an entry again."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from contextos_vault.storage.journal import Journal
from contextos_vault.storage.user_dirs import cache_folder, config_folder

# -P keeps a folder called contextos_vault, in the client's working folder, from being run.
PYTHON_ARGS = ["-P", "-m", "contextos_vault"]
FOLDER_VARIABLES = ("CONTEXTOS_STATE_DIR", "CONTEXTOS_CONFIG_DIR", "CONTEXTOS_CACHE_DIR")
MANAGED_VARIABLES = ("PYTHONUTF8", *FOLDER_VARIABLES)  # any other is the user's, and may be secret


@dataclass(frozen=True)
class ServerEntry:
    """Holds an entry of a client's config that starts our server."""

    command: str
    args: list[str]
    env: dict[str, str]
    vault: str  # the value of --vault, as written
    other_options: list[str]  # all but --vault and --read-only

    @property
    def read_only(self) -> bool:
        return "--read-only" in self.args

    @property
    def is_program_missing(self) -> bool:
        """Return whether the command is a full path that leads nowhere."""
        return Path(self.command).is_absolute() and not os.path.exists(self.command)  # noqa: PTH110

    @property
    def has_full_vault_path(self) -> bool:
        return self.vault.startswith("~") or Path(self.vault).is_absolute()

    @property
    def is_vault_missing(self) -> bool:
        """Return whether the vault is named by a full path that leads to no folder."""
        folder = os.path.expanduser(self.vault)  # noqa: PTH111
        return self.has_full_vault_path and not os.path.isdir(folder)  # noqa: PTH112

    def serves(self, root: Path) -> bool:
        """Return whether this entry is for the vault at `root`."""
        return is_same_folder(self.vault, root)


def build_entry(root: Path, *, read_only: bool) -> dict[str, Any]:
    """Return the config values that start a server which uses this process's Python and folders."""
    args = [*PYTHON_ARGS, "serve", "--vault", str(root)]
    if read_only:
        args.append("--read-only")
    folders = {
        name: str(folder) for name, folder in _current_folders(root).items() if _is_overridden(name)
    }
    return {"command": sys.executable, "args": args, "env": {"PYTHONUTF8": "1", **folders}}


def parse_entry(values: Any) -> ServerEntry | None:
    """Return config values as an entry of ours, or None if they start anything else.

    An entry that was written by hand, as `vault serve --vault DIR`, counts as ours.
    """
    if not isinstance(values, dict):
        return None
    command, args, env = values.get("command"), values.get("args"), values.get("env")
    if not isinstance(args, list) or not all(isinstance(word, str) for word in (command, *args)):
        return None
    options = _serve_options(str(command), args)
    if "--vault" not in options[:-1]:
        return None
    index = options.index("--vault")
    others = [word for word in options[:index] + options[index + 2 :] if word != "--read-only"]
    variables = {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}
    return ServerEntry(str(command), args, variables, options[index + 1], others)


def is_same_folder(path: str, root: Path) -> bool:
    """Return whether a path from a config is a full path that leads to `root`."""
    try:
        folder = Path(path).expanduser()
        return folder.is_absolute() and folder.samefile(root)
    except (OSError, ValueError, RuntimeError):
        return False


def differing_folders(entry: ServerEntry, root: Path) -> list[str]:
    """Return the variables for which the entry's server would use other folders than we do."""
    return [
        name
        for name, folder in _current_folders(root).items()
        if (Path(entry.env[name]) != folder if name in entry.env else _is_overridden(name))
    ]


def _serve_options(command: str, args: list[str]) -> list[str]:
    """Return the words after our `serve` command, with `--name=value` split in two."""
    prefixes = [[*PYTHON_ARGS, "serve"], [*PYTHON_ARGS[1:], "serve"]]
    if PureWindowsPath(command).stem in ("vault", "contextos"):
        prefixes.append(["serve"])
    rest = next((args[len(prefix) :] for prefix in prefixes if args[: len(prefix)] == prefix), [])
    options = []
    for word in rest:
        options += word.split("=", 1) if word.startswith("--") else [word]
    return options


def _current_folders(root: Path) -> dict[str, Path]:
    """Return the folders that this process uses, by the variable that sets each."""
    folders = (Journal(root).folder.parent.absolute(), config_folder(), cache_folder())
    return dict(zip(FOLDER_VARIABLES, folders, strict=True))


def _is_overridden(variable: str) -> bool:
    """Return whether a server with no environment would look for that folder elsewhere."""
    if os.environ.get(variable) or os.environ.get(f"XDG_{variable.split('_')[1]}_HOME"):
        return True
    if sys.platform == "win32":
        return False
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir) != Path.home()
    except KeyError:
        return True
