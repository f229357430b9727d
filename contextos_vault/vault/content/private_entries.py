"""Notice that a folder or note in the `private` setting has gone, as after a rename in Obsidian."""

from contextos_vault.hints import Hint, Message
from contextos_vault.vault.paths import matches, normalize_vault_path
from contextos_vault.vault.snapshot import Snapshot


def lost_private_entries(snapshot: Snapshot) -> list[str]:
    """Return the entries that name a folder or note which is not there. Globs name none."""
    return [
        entry
        for entry in snapshot.settings.private
        if not {"*", "?"} & set(entry)
        and not snapshot.root.joinpath(normalize_vault_path(entry).lstrip("/")).is_dir()
        and not any(matches(entry, path) for path in snapshot.index.paths)
    ]


def lost_private_alarm(snapshot: Snapshot) -> str:
    """Return a warning if an entry is lost, or else nothing. Claude sees it, so it names none."""
    if not lost_private_entries(snapshot):
        return ""
    return Message(
        "A folder or note on your private list is no longer there. If it was renamed or moved, "
        "it is not private now, and Claude can read it. Put that right with ",
        Hint.PRIVATE_LIST,
        ".",
    )
