"""Record the seals of the logs: the hashes that reveal a change to a finished entry."""

from collections.abc import Sequence, Set
from datetime import date

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.receipts import (
    drop_receipts,
    drop_receipts_of_removed_lines,
    stored_receipts,
)
from contextos_vault.editing.sections import add_at_top
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.text import counted
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.cache import digest_of
from contextos_vault.vault.content.domains import domain_named, domains
from contextos_vault.vault.content.overwritten import overwritten_lines
from contextos_vault.vault.content.receipts import Receipt, is_in_a_copy, lost_results
from contextos_vault.vault.content.seals import (
    Seal,
    broken_seals,
    finished_entries,
    seal_path,
    sealed_targets,
    seals_text,
    stored_seals,
    unmatched_seals,
)
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.link_cache import LinkAwareCache, name_codes
from contextos_vault.vault.snapshot import Snapshot


def record_seals(draft: Draft) -> None:
    """Seal each finished entry. One that was changed keeps its old seal, and so its finding.

    Every write ends here, so this also drops the receipts of the lines that the write removes.
    """
    drop_receipts_of_removed_lines(draft)
    # For each log that agrees with its seals, this has the ordinal of its first unsealed day.
    cache = LinkAwareCache(draft.snapshot, "seals")
    for log in draft.snapshot.notes_including_private(Kind.LOG):
        unsealed_since = cache.get(log.path, _cache_digest(draft.snapshot, log))
        if unsealed_since and unsealed_since >= draft.snapshot.today.toordinal():
            continue
        entries = finished_entries(draft.snapshot, log, date.max).keys()
        seals = _seals_to_keep(draft.snapshot, log, entries)
        _write_seals(draft, log.path, seals)
        if draft.snapshot.bookkeeping_file(seal_path(log.path)) and seals <= entries:
            first = min((seal.day for seal in entries - seals), default=date.max)
            linked = name_codes(sealed_targets(draft.snapshot, log))
            cache.put(log.path, _cache_digest(draft.snapshot, log), linked, first.toordinal())
    cache.save()


def accept_rewrites(draft: Draft, names: Sequence[str]) -> str:
    """Seal the logs as they now stand, and note in the change log which edits that accepts."""
    snapshot = draft.snapshot
    accepted = []
    chosen = [domain_named(snapshot, name) for name in names] or domains(snapshot)
    for domain in chosen:
        log = snapshot.note_including_private(domain.log)
        if log is None:
            continue
        if days := sorted({str(seal.day) for seal in broken_seals(snapshot, log)}):
            link = snapshot.resolver.link_to(log.path)
            accepted.append(f"Accepted edits to {link}, in the entries of {', '.join(days)}.")
        _write_seals(draft, log.path, set(finished_entries(snapshot, log)), always=bool(days))
    logs = {domain.log for domain in chosen}
    count = _accept_missing_lines(draft, logs if names else None)
    count += sum(path in logs for path, _ in overwritten_lines(snapshot))
    if count:
        accepted.append(f"Accepted the removal or rewording of {counted(count, 'logged line')}.")
    if accepted:
        name = "system/_change-log.md"
        blank = bundled("template")[f"z_contextos/{name}"].partition("\n- ")[0]
        note = draft.open(f"{snapshot.layout.system}/{name}", blank)
        draft.write(note.path, add_at_top(note, [f"- {snapshot.today}: {a}" for a in accepted]))
    return "\n".join(accepted) or "The logs are sealed, and no finished entry had changed."


def receipts_of_missing_lines(snapshot: Snapshot, logs: set[str] | None) -> set[Receipt]:
    """Return the receipts of the lines that are gone from these logs, or from all.

    A line that a conflict copy still has was lost in a sync, and so does not count.
    """
    receipts = [r for r in stored_receipts(snapshot) if logs is None or r.destination in logs]
    return {r for r in lost_results(snapshot, receipts) if not is_in_a_copy(snapshot, r)}


def _accept_missing_lines(draft: Draft, logs: set[str] | None) -> int:
    """Keep what is missing from these logs, or from all, from coming back. Return how much is."""
    missing = receipts_of_missing_lines(draft.snapshot, logs)
    drop_receipts(draft, lambda receipt: receipt in missing)
    return len({(receipt.destination, receipt.result) for receipt in missing})


def reseal(draft: Draft, before: Snapshot, paths: Sequence[str]) -> None:
    """Drop the seals of the entries that the toolkit itself has changed since `before`.

    A seal that was already broken in `before` stays broken.
    """
    for path in dict.fromkeys(paths):
        if before.kind(path) is not Kind.LOG:
            continue
        log = before.note_including_private(path)
        if log and stored_seals(before, path) is None:  # git's HEAD would stand in for them
            seals = _seals_to_keep(before, log, finished_entries(before, log).keys())
            _write_seals(draft, path, seals, always=True)
        drop_newly_broken_seals(draft, before, [path])


def preload_logs(snapshot: Snapshot) -> None:
    """Read every log now, so that the snapshot still has their old text after an undo."""
    for path in snapshot.paths_of(Kind.LOG):
        snapshot.note_including_private(path)


def drop_newly_broken_seals(draft: Draft, before: Snapshot, paths: Sequence[str]) -> None:
    """Drop the seals that matched an entry in `before` and match none now, as after an undo.

    `before` must have read these logs before they changed on disk.
    """
    snapshot = draft.snapshot
    for path in paths:
        if before.kind(path) is not Kind.LOG:
            continue
        old_log = before.note_including_private(path) or Note(path, "")
        new_log = snapshot.note_including_private(path) or Note(path, "")
        seals = stored_seals(snapshot, path) or set()
        broken_before = unmatched_seals(before, seals, finished_entries(before, old_log))
        broken_now = unmatched_seals(snapshot, seals, finished_entries(snapshot, new_log))
        if newly_broken := broken_now - broken_before:
            _write_seals(draft, path, seals - newly_broken)


def _seals_to_keep(snapshot: Snapshot, log: Note, entries: Set[Seal]) -> set[Seal]:
    """Return the seals that a log should have now, given the seal of each entry as it stands.

    A day with a broken seal keeps its stored seals and gets no new one.
    """
    broken = broken_seals(snapshot, log)
    broken_days = {seal.day for seal in broken}
    intact = (seal for seal in entries if seal.day < snapshot.today and seal.day not in broken_days)
    stored = stored_seals(snapshot, log.path) or set()
    # A laptop in a later time zone may have sealed today already.
    sealed_early = stored & entries
    disputed = (seal for seal in stored if seal.day in broken_days)
    return {*intact, *sealed_early, *disputed, *broken}


def _cache_digest(snapshot: Snapshot, log: Note) -> str:
    """Return a digest of a log together with its seals, or "" if it has no seal file."""
    seals = snapshot.bookkeeping_file(seal_path(log.path))
    return digest_of(log.text) + digest_of(seals.text) if seals else ""


def _write_seals(draft: Draft, log: str, seals: set[Seal], *, always: bool = False) -> None:
    """Write a log's seals if they have changed.

    With `always`, even an empty set is written, so that git's HEAD no longer stands in for them.
    """
    path = seal_path(log)
    stored = stored_seals(draft.snapshot, log) or set()
    if (always or seals != stored) and not draft.snapshot.why_unreadable(path):
        draft.write(path, seals_text(seals))
