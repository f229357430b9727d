"""Find the lines that this computer wrote straight into a log, and that a sync has overwritten.

Such a line, from `vault log` or from a conversation, has no source from which it could be taken
again, and one from the inbox has left it. If the sync left no conflict copy, only this computer's
undo history still has it.
"""

from contextlib import suppress
from datetime import date, timedelta

from contextos_vault.errors import InputError
from contextos_vault.markdown.note import Note
from contextos_vault.storage.encoding import UnreadableError, decode
from contextos_vault.storage.journal import ChangeRecord, Journal
from contextos_vault.vault.content.logs import entry_headings
from contextos_vault.vault.content.receipts import is_rewording
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.paths import possible_originals
from contextos_vault.vault.snapshot import Snapshot

_RECENT = timedelta(days=14)
_MAX_CHANGES = 200  # the latest in the history


def overwritten_lines(snapshot: Snapshot) -> list[tuple[str, str]]:
    """Return the log and the text of each recent line that is gone, oldest first. Not redacted."""
    journal = Journal(snapshot.root)
    records: list[ChangeRecord] = []
    with suppress(InputError):  # `vault history` reports a damaged history
        records = journal.done()[:_MAX_CHANGES]
    found: list[tuple[str, str]] = []
    for position, record in enumerate(records):
        if record.summary == "seal":  # the owner has accepted the logs as they stood
            break
        # Receipts cover a change to a ledger, but the inbox can win a sync without its ledger.
        has_ledger = any("/_taken-" in path for path in record.paths)
        if has_ledger and snapshot.layout.inbox not in record.paths:
            continue
        for path in record.paths:
            if snapshot.kind(path) is Kind.LOG:
                gone = _missing_lines(snapshot, path, _versions(journal, record, path))
                for later in records[:position] if gone else ():
                    before, after = _versions(journal, later, path)
                    gone = [
                        line for line in gone if line not in before.lines or line in after.lines
                    ]
                found[:0] = [(path, line) for line in gone]
    return list(dict.fromkeys(found))


def _versions(journal: Journal, record: ChangeRecord, path: str) -> tuple[Note, Note]:
    """Return a log before and after a change. Both are empty if the change did not edit it."""
    with suppress(UnreadableError):
        copies = list(journal.copies_of(record, path)) if path in record.paths else []
        if len(copies) == 2:
            return Note(path, decode(copies[0]).text), Note(path, decode(copies[1]).text)
    return Note(path, ""), Note(path, "")


def _missing_lines(snapshot: Snapshot, path: str, versions: tuple[Note, Note]) -> list[str]:
    """Return the bullets that a change added to recent entries, and that no copy of the log has."""
    before, after = versions
    log = snapshot.note_including_private(path)
    added = set(after.lines).difference(before.lines, log.lines) if log else set()
    if not log or not any(line.startswith("- ") for line in added):
        return []
    since = snapshot.today - _RECENT
    recent = (entry.lines for day, entry in entry_headings(after) if (day or date.min) >= since)
    lines = [after.lines[number] for numbers in recent for number in numbers]
    present = [line for note in (log, *_copies_of(snapshot, path)) for line in note.lines]
    later = set(present).difference(after.lines)
    missing = (line for line in lines if line in added and line.startswith("- "))
    return [
        line
        for line in missing
        if line not in present and not any(is_rewording(line, other) for other in later)
    ]


def _copies_of(snapshot: Snapshot, log: str) -> list[Note]:
    """Return a log's conflict copies, even those that the owner has moved to the archive."""
    paths = snapshot.paths_of(Kind.CONFLICT, Kind.EXEMPT)
    named = (path for path in paths if "/_log" in path)
    copies = (p for p in named if any(other.endswith(log) for other in possible_originals(p)))
    return [note for note in map(snapshot.note_including_private, copies) if note]
