"""What git knows of a checkout. Without git, or outside a checkout, it knows nothing."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path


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
