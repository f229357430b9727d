"""Recording and renewing the seals of the logs."""

from collections.abc import Sequence, Set
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.sections import add_at_top
from contextos_vault.markdown.note import Note
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.cache import digest_of
from contextos_vault.vault.content.domains import domain_named, domains
from contextos_vault.vault.content.seals import (
    Seal,
    broken_seals,
    finished_entries,
    seal_path,
    sealed_targets,
    seals_text,
    stored_seals,
    unmatched,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.link_cache import LinkAwareCache, name_codes
from contextos_vault.vault.snapshot import Snapshot


def record_seals(draft: Draft) -> None:
    """Seal each finished entry. One that was tampered with keeps its old seal, and its finding."""
    # For each log that agrees with its seals, the day of its first entry that has none.
    memo = LinkAwareCache(draft.snapshot, "seals")
    for log in draft.snapshot.notes_including_private(Kind.LOG):
        open_since = memo.get(log.path, _state_of(draft.snapshot, log))
        if open_since and open_since >= draft.snapshot.today.toordinal():
            continue
        entries = finished_entries(draft.snapshot, log, date.max).keys()
        seals = _due_seals(draft.snapshot, log, entries)
        _store(draft, log.path, seals)
        if draft.snapshot.record(seal_path(log.path)) and seals <= entries:
            first = min((seal.day for seal in entries - seals), default=date.max)
            linked = name_codes(sealed_targets(draft.snapshot, log))
            memo.put(log.path, _state_of(draft.snapshot, log), linked, first.toordinal())
    memo.save()


def accept_rewrites(draft: Draft, names: Sequence[str]) -> str:
    """Seal the logs as they now stand, and note in the change log which edits that accepts."""
    snapshot, accepted = draft.snapshot, []
    chosen = [domain_named(snapshot, name) for name in names] or domains(snapshot)
    for log in filter(None, (snapshot.note_including_private(domain.log) for domain in chosen)):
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


def reseal(draft: Draft, before: Snapshot, paths: Sequence[str]) -> None:
    """Accept the toolkit's own removals from logs, and no edit that someone had made before."""
    for path in (path for path in dict.fromkeys(paths) if before.kind(path) is Kind.LOG):
        log = before.note_including_private(path)
        if log and stored_seals(before, path) is None:  # git's HEAD would stand in for them
            seals = _due_seals(before, log, finished_entries(before, log).keys())
            _store(draft, path, seals, always=True)
        forget_undone(draft, before, [path])


def preload_logs(snapshot: Snapshot) -> None:
    """Read every log now, so that the snapshot still has their old text after an undo."""
    for path in snapshot.paths_of(Kind.LOG):
        snapshot.note_including_private(path)


def forget_undone(draft: Draft, before: Snapshot, paths: Sequence[str]) -> None:
    """Drop the seals of entries that an undo removed. `before` has read those logs."""
    snapshot = draft.snapshot
    for path in (path for path in paths if before.kind(path) is Kind.LOG):
        old, new = (s.note_including_private(path) or Note(path, "") for s in (before, snapshot))
        sealed = stored_seals(snapshot, path) or set()
        lost = unmatched(snapshot, sealed, finished_entries(snapshot, new))
        if undone := lost - unmatched(before, sealed, finished_entries(before, old)):
            _store(draft, path, sealed - undone)


def _due_seals(snapshot: Snapshot, log: Note, entries: Set[Seal]) -> set[Seal]:
    broken = broken_seals(snapshot, log)
    days = {seal.day for seal in broken}
    sound = (seal for seal in entries if seal.day < snapshot.today and seal.day not in days)
    stored = stored_seals(snapshot, log.path) or set()
    # A laptop in a later time zone may have sealed today already.
    ahead = stored & entries
    disputed = (seal for seal in stored if seal.day in days)
    return {*sound, *ahead, *disputed, *broken}


def _state_of(snapshot: Snapshot, log: Note) -> str:
    seals = snapshot.record(seal_path(log.path))
    return digest_of(log.text) + digest_of(seals.text) if seals else ""


def _store(draft: Draft, log: str, seals: set[Seal], *, always: bool = False) -> None:
    """`always` writes even no seals, so that git's HEAD no longer stands in for them."""
    path, stored = seal_path(log), stored_seals(draft.snapshot, log) or set()
    if (always or seals != stored) and not draft.snapshot.why_unreadable(path):
        draft.write(path, seals_text(seals))
