"""Check that files can be read, and hold no secrets or sync conflicts."""

from collections.abc import Iterator

from contextos_vault.markdown.blocks import MAX_DEPTH
from contextos_vault.markdown.conflicts import merge_conflicts
from contextos_vault.markdown.note import Note
from contextos_vault.vault.content.conflicts import HOW_TO_MERGE, describe_copy
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import matches
from contextos_vault.vault.secrets import lines_to_scan, secrets_in
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.registry import (
    CHECKED_KINDS,
    Severity,
    Violation,
    note_rule,
    path_rule,
    vault_rule,
)

_MAX_BYTES = 200_000


@path_rule("file-unreadable", Severity.ERROR)
def file_unreadable(snapshot: Snapshot, path: str) -> Iterator[Violation]:
    """A note or folder cannot be read: it is not text, is past a limit, or is not downloaded."""
    if reason := snapshot.unreadable_folders.get(path):
        yield Violation(path, 0, f"This folder cannot be read: {reason}.")
        return
    kind = snapshot.kind(path)
    if path not in snapshot.index.kinds or kind is Kind.EXEMPT:
        return
    if reason := snapshot.why_unreadable(path):
        yield Violation(path, 0, f"This note cannot be read: {reason}.")
    note = snapshot.note_including_private(path) if kind in CHECKED_KINDS else None
    if note and (line := note.too_deep_at) is not None:
        problem = f"Lists or quotes nest more than {MAX_DEPTH} deep"
        yield Violation(path, line, f"{problem}, so what follows may be misread. Flatten them.")


@note_rule("secret-in-note", Severity.ERROR)
def secret_in_note(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A note holds a key, token or password, or matches a `never_store` pattern."""
    never_store = snapshot.settings.never_store
    for number in lines_to_scan(note.lines, never_store):
        if found := next(secrets_in(note.lines[number], never_store), None):
            advice = "Keep it out of the vault, and replace it if it was ever shared."
            yield Violation(note.path, number, f"This line matches {found[0]}. {advice}")


@note_rule("file-too-large", Severity.WARNING)
def file_too_large(snapshot: Snapshot, note: Note) -> Iterator[Violation]:
    """A note other than a log is over 200 KB."""
    size = len(note.text.encode())
    if size > _MAX_BYTES and snapshot.kind(note.path) is not Kind.LOG:
        yield Violation(
            note.path, 0, f"This note is {size // 1000} KB. Split it into smaller notes."
        )


@vault_rule("private-unmatched", Severity.WARNING)
def private_unmatched(snapshot: Snapshot) -> Iterator[Violation]:
    """An entry in the `private` setting covers no file, so a misspelling may be exposing notes."""
    for entry in snapshot.settings.private:
        if not any(matches(entry, path) for path in snapshot.index.paths):
            message = (
                f'"{entry}" under `private` covers no file. If it was renamed or is misspelt, '
                "its notes are not private. Correct it, or remove it."
            )
            yield Violation(snapshot.layout.settings, 0, message)


@path_rule("sync-conflict", Severity.WARNING)
def sync_conflict(snapshot: Snapshot, path: str) -> Iterator[Violation]:
    """A sync tool left a conflict copy, or git left conflict markers in a note."""
    if snapshot.kind(path) is Kind.EXEMPT:
        return
    if path in snapshot.index.copies:
        yield Violation(path, 0, f"This is {describe_copy(snapshot, path)}")
    elif note := snapshot.note_including_private(path):
        for lines in merge_conflicts(note):
            yield Violation(path, lines.start, f"A merge conflict. {HOW_TO_MERGE}")
