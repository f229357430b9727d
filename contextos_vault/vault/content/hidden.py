"""List the texts that an assistant has hidden, and that the user has yet to confirm."""

from contextos_vault.hints import Hint, Message
from contextos_vault.markdown.text import counted
from contextos_vault.vault.forgotten import ForgottenFingerprint, rows_in
from contextos_vault.vault.snapshot import Snapshot


def hidden_fingerprints(snapshot: Snapshot) -> list[ForgottenFingerprint]:
    """Return the fingerprints of the hidden texts. The list counts even if its note is private."""
    note = snapshot.note_including_private(snapshot.layout.forgotten)
    rows = rows_in(note.lines if note else [])
    return [row.fingerprint for row in rows if not row.is_confirmed]


def hidden_text_reminders(snapshot: Snapshot) -> list[str]:
    """Return a reminder to confirm the hidden texts, or an empty list if there are none."""
    fingerprints = hidden_fingerprints(snapshot)
    if not fingerprints:
        return []
    texts = counted(len(fingerprints), "text")
    return [Message(f"Hidden and not yet removed: {texts}. ", Hint.FORGET, ".")]
