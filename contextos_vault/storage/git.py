"""Reading a file as it was last committed, where the vault is in a git repository."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from contextos_vault.storage.encoding import UnreadableError, decode


def committed_text(root: Path, path: str) -> str | None:
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    import subprocess

    # `cat-file` runs no hook or filter, so the repository cannot make this run a command.
    command = ["git", "-C", str(root), "cat-file", "blob", f"HEAD:./{path}"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True
        )
        return decode(done.stdout).text
    except (OSError, subprocess.SubprocessError, UnreadableError):
        return None


def uncommitted(root: Path) -> set[str]:
    changed = _answer(root, "diff", "--name-only", "--relative", "-z", "HEAD")
    new = _answer(root, "ls-files", "--others", "-z", "--exclude-standard")
    return set(f"{changed}{new}".split("\0"))


def exclude_files(top: Path) -> list[Path]:
    """The user's own ignore file, and the checkout's, which a worktree shares."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    general = _answer(top, "config", "--path", "core.excludesFile").strip() or usual
    is_worktree = (top / ".git").is_file()
    own = _answer(top, "rev-parse", "--git-path", "info/exclude").strip() if is_worktree else ""
    return [top / general, top / (own or ".git/info/exclude")]


def _answer(root: Path, *question: str) -> str:
    git = ["git", "-C", str(root), "-c", "core.fsmonitor=false", "--no-optional-locks"]
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            [*git, *question], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
        )
        return os.fsdecode(done.stdout)
    return ""
