"""Recording and renewing the seals of the logs."""

from collections.abc import Sequence
from datetime import date

from contextos_vault.edits.draft import Draft
from contextos_vault.edits.sections import add_at_top
from contextos_vault.notes.note import Note
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.domains import domain_named, domains
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.seals import (
    Seal,
    broken_seals,
    finished_entries,
    seal_path,
    seals_text,
    stored_seals,
    unmatched,
)
from contextos_vault.vault.snapshot import Snapshot


def record_seals(draft: Draft) -> None:
    """Seal each finished entry. One that was tampered with keeps its old seal, and its finding."""
    for log in draft.snapshot.notes_of(Kind.LOG):
        broken = broken_seals(draft.snapshot, log)
        days = {seal.day for seal in broken}
        entries = finished_entries(draft.snapshot, log, date.max)
        sound = (s for s in entries if s.day < draft.snapshot.today and s.day not in days)
        stored = stored_seals(draft.snapshot, log.path) or set()
        # A laptop in a later time zone may have sealed today already.
        ahead = stored & entries.keys()
        disputed = (seal for seal in stored if seal.day in days)
        _store(draft, log.path, {*sound, *ahead, *disputed, *broken})


def accept_rewrites(draft: Draft, names: Sequence[str]) -> str:
    """Seal the logs as they now stand, and note in the change log which edits that accepts."""
    snapshot, accepted = draft.snapshot, []
    chosen = [domain_named(snapshot, name) for name in names] or domains(snapshot)
    for log in filter(None, (snapshot.note(domain.log) for domain in chosen)):
        if days := sorted({str(seal.day) for seal in broken_seals(snapshot, log)}):
            link = snapshot.resolver.link_to(log.path)
            accepted.append(f"Accepted edits to {link}, in the entries of {', '.join(days)}.")
        _store(draft, log.path, set(finished_entries(snapshot, log)), always=bool(days))
    if accepted:
        name = "system/_change-log.md"
        blank = bundled("template")[f"z_contextos/{name}"].partition("\n- ")[0]
        note = draft.open(f"{snapshot.layout.system}/{name}", blank)
        draft.write(note.path, add_at_top(note, [f"- {snapshot.today}: {a}" for a in accepted]))
    return "\n".join(accepted) or "The logs are sealed, and no finished entry had changed."


def forget_undone(draft: Draft, before: Snapshot, paths: Sequence[str]) -> None:
    """Drop the seals of entries that an undo removed. `before` has read those logs."""
    snapshot = draft.snapshot
    for path in (path for path in paths if before.kind(path) is Kind.LOG):
        old, new = (s.note(path) or Note(path, "") for s in (before, snapshot))
        sealed = stored_seals(snapshot, path) or set()
        lost = unmatched(snapshot, sealed, finished_entries(snapshot, new))
        if undone := lost - unmatched(before, sealed, finished_entries(before, old)):
            _store(draft, path, sealed - undone)


def _store(draft: Draft, log: str, seals: set[Seal], *, always: bool = False) -> None:
    """`always` writes even no seals, so that git's HEAD no longer stands in for them."""
    path, stored = seal_path(log), stored_seals(draft.snapshot, log) or set()
    if (always or seals != stored) and not draft.snapshot.why_unreadable(path):
        draft.write(path, seals_text(seals))
