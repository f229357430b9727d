"""A change as it may be shown, to a model too: with no private text and no secret."""

from contextlib import suppress

from contextos_vault.notes.note import Note
from contextos_vault.store.change import Change, FileChange
from contextos_vault.store.reading import UnreadableError, decode
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot


def shown_diff(snapshot: Snapshot, change: Change) -> str:
    return redacted(change.diff(private_files(snapshot, change)), snapshot.settings.never_store)


def private_files(snapshot: Snapshot, change: Change) -> set[str]:
    hidden = [file for file in change.files if _is_private(snapshot, file)]
    # A note that is private by its place, or by its domain, is the same note in its new place.
    texts = {data for file in hidden for data in (file.before, file.after) if data}
    hidden += [file for file in change.files if texts & {file.before, file.after}]
    return {file.path for file in hidden}


def _is_private(snapshot: Snapshot, file: FileChange) -> bool:
    for data in filter(None, (file.before, file.after)):
        with suppress(UnreadableError):
            if is_marked_private(Note(file.path, decode(data).text)):
                return True
    return snapshot.is_private(file.path)
