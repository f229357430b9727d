"""A change as it may be shown, to a model too: with no private text and no secret."""

from contextlib import suppress
from dataclasses import replace

from contextos_vault.markdown.note import Note
from contextos_vault.storage.change import Change, FileChange
from contextos_vault.storage.reading import UnreadableError, decode
from contextos_vault.vault.privacy import is_marked_private
from contextos_vault.vault.secrets import redacted
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.withholding import MaskedNote


def shown_diff(snapshot: Snapshot, change: Change) -> str:
    hidden = private_files(snapshot, change)
    files = tuple(masked_file(snapshot, file) for file in change.files)
    return redacted(replace(change, files=files).diff(hidden), snapshot.settings.never_store)


def masked_file(snapshot: Snapshot, file: FileChange) -> FileChange:
    """Return the change of one file with its withheld lines masked on both sides."""
    before, after = (_masked(snapshot, file.path, data) for data in (file.before, file.after))
    return replace(file, before=before, after=after)


def _masked(snapshot: Snapshot, path: str, data: bytes | None) -> bytes | None:
    if data and path.lower().endswith(".md"):
        with suppress(UnreadableError):
            file = decode(data)
            shown = snapshot.mask(Note(path, file.text))
            return file.encode(shown.text) if isinstance(shown, MaskedNote) else data
    return data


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
