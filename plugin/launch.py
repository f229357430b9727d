# /// script
# requires-python = ">=3.11,<3.15"
# ///
"""Start ContextOS for the Claude Code plugin, and install it first if need be.

uv runs this file with a bare Python, so it uses only the standard library. The first argument is
the plugin's data folder, and the others are those of the `vault` command.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements-dev.lock"  # the tested versions, as in the extension
PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
QUICK_HOOKS = ("edited", "save")  # they leave installing, and reporting a fault, to the start hook
SECONDS_TO_SAVE = 1.0  # Claude Code ends a plugin's SessionEnd hook after 1.5 seconds
SECONDS_A_DAY = 86_400
RENAME_TRIES = 20  # one a second


def environment_folder(data: Path) -> Path:
    """Return the folder of the environment for this copy of the plugin and this Python."""
    parts = [os.fsencode(ROOT), os.fsencode(sys.base_prefix), LOCK.read_bytes()]
    parts.append((ROOT / "pyproject.toml").read_bytes())
    return data / f"env-{hashlib.sha256(b' '.join(parts)).hexdigest()[:12]}"


def install(folder: Path) -> None:
    """Build the environment beside `folder` and rename it, so that it is whole or absent.

    The server and the start hook may both do this at once, and either may be ended halfway.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.parent.glob("partial-*"):
        with suppress(OSError):
            if time.time() - abandoned.stat().st_mtime > SECONDS_A_DAY:
                shutil.rmtree(abandoned)
    partial = Path(tempfile.mkdtemp(prefix="partial-", dir=folder.parent))
    try:
        run_uv("venv", "--no-project", "--relocatable", "--python", sys.executable, partial)
        wanted = ["--constraints", LOCK.name, "--editable", ".[semantic]"]
        run_uv("pip", "install", "--python", partial / PYTHON, *wanted)
        put_in_place(partial, folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def put_in_place(partial: Path, folder: Path) -> None:
    """Rename the new environment, unless another process was first.

    Windows refuses while a virus scanner has any of the new files open, so this tries again.
    """
    for tries_left in reversed(range(RENAME_TRIES)):
        try:
            partial.rename(folder)
        except OSError as error:
            if (folder / PYTHON).exists():
                return
            if not (tries_left and isinstance(error, PermissionError)):
                raise
            time.sleep(1)
        else:
            return


def run_uv(*arguments: str | Path) -> None:
    """Run uv away from standard input and output, which carry Claude Code's messages."""
    command = [os.environ["UV"], "--quiet", *arguments]
    subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def leave_script_environment() -> None:
    """Undo uv's activation of this script's Python, which a repository's commands would get."""
    os.environ.pop("VIRTUAL_ENV", None)
    own = Path(sys.executable).parent
    os.environ["PATH"] = os.pathsep.join(part for part in os.get_exec_path() if Path(part) != own)


def save_resume_note(command: list[str]) -> int:
    """Run the hook in a process that goes on if it needs longer than Claude Code waits."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        return 1 if process.wait(SECONDS_TO_SAVE) else 0
    except subprocess.TimeoutExpired:
        return 0


def main(data: str, *arguments: str) -> int:
    """Return the exit status. A hook's is never 2, since that would block Claude."""
    folder = environment_folder(Path(data))
    hook = arguments[1] if arguments[0] == "hook" else None
    vault = arguments[arguments.index("--vault") + 1]
    # Any other path would start from the plugin's own folder, which an update replaces.
    if not Path(os.path.expanduser(vault)).is_absolute():  # noqa: PTH111 (Path's can raise)
        if hook in QUICK_HOOKS:
            return 0
        sys.stderr.write(
            f'ContextOS did not start, because its notes folder "{vault}" is not a full path. '
            "Give the full path in /plugin configure contextos@contextos.\n"
        )
        return 1
    if not folder.exists():
        if hook in QUICK_HOOKS:
            return 0
        try:
            install(folder)
        except (OSError, subprocess.CalledProcessError) as error:
            cause = error if isinstance(error, OSError) else "uv gives the cause above"
            sys.stderr.write(
                f"ContextOS could not be installed ({cause}). Your notes are unchanged. "
                "The first start needs the internet: connect, and start Claude Code again.\n"
            )
            return 1
    leave_script_environment()
    command = [str(folder / PYTHON), "-I", "-X", "utf8", "-m", "contextos_vault", *arguments]
    if hook is None and sys.platform != "win32":
        os.execv(command[0], command)  # so that Claude Code's signals reach the server itself
    # Claude Code refuses to run a hook whose arguments name a setting that was left at its default.
    if read_only := os.environ.get("CLAUDE_PLUGIN_OPTION_READ_ONLY"):
        os.environ["CONTEXTOS_READ_ONLY"] = read_only
    if hook == "save":
        return save_resume_note(command)
    return 1 if subprocess.call(command) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
