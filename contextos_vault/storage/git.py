"""Ask git about a folder. Where git is missing or fails, the answer is empty."""

import os
from pathlib import Path

from contextos_vault.storage.encoding import UnreadableError, decode


def committed_text(root: Path, path: str) -> str | None:
    """Return a file's text as it was last committed, or None if git has no such text."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    # `cat-file` runs no hook or filter, so the repository cannot make this run a command.
    data = _run_git(root, "cat-file", "blob", f"HEAD:./{path}", timeout=10)
    try:
        return None if data is None else decode(data).text
    except UnreadableError:
        return None


def uncommitted(root: Path) -> set[str]:
    """Return the paths under `root` that differ from the last commit, or are new."""
    changed = _git_text(root, "diff", "--name-only", "--relative", "-z", "HEAD")
    untracked = _git_text(root, "ls-files", "--others", "-z", "--exclude-standard")
    return set(f"{changed}{untracked}".split("\0"))


def exclude_files(top: Path) -> list[Path]:
    """Return the user's global ignore file, and the exclude file of the checkout at `top`."""
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    global_file = _git_text(top, "config", "--path", "core.excludesFile").strip() or default
    local_file = ""
    if (top / ".git").is_file():  # a worktree, which shares the main checkout's exclude file
        local_file = _git_text(top, "rev-parse", "--git-path", "info/exclude").strip()
    return [top / global_file, top / (local_file or ".git/info/exclude")]


def _git_text(root: Path, *arguments: str) -> str:
    """Return git's output decoded as file names are, or "" if git fails."""
    return os.fsdecode(_run_git(root, *arguments) or b"")


def _run_git(root: Path, *arguments: str, timeout: float = 30) -> bytes | None:
    """Run git in `root` and return its output, or None if it fails."""
    import subprocess  # slow to import, and most commands never get here

    git = ["git", "-C", str(root), "-c", "core.fsmonitor=false", "--no-optional-locks"]
    try:
        return subprocess.run(
            [*git, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
