"""Reading a file as it was last committed, where the vault is in a git repository."""

from pathlib import Path

from contextos_vault.storage.reading import UnreadableError, decode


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
