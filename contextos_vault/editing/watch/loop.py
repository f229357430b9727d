"""The watch loop waits for changes, validates the vault, writes what is pending, and reports."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.seals import record_seals
from contextos_vault.editing.sections import set_generated_block
from contextos_vault.editing.watch.generated_notes import blank_page, is_page, page_lines
from contextos_vault.editing.watch.tracker import (
    Update,
    VaultState,
    VaultTracker,
    findings_not_in,
    findings_of_changed_files,
)
from contextos_vault.errors import VaultError
from contextos_vault.storage.file_events import EventQueue, listening
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.content.status import generated_note_path
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.validate import Validation

__all__ = ["Update", "watch"]

RESCAN_SECONDS = 30.0  # catches a missed event, and midnight
RETRY_SECONDS = 3.0  # before a pending write is tried again
TICK_SECONDS = 0.2  # between checks of the stop signal
LOCK_WAIT_SECONDS = 0.1
# Obsidian saves while the user types, and an entry sealed half-written would count as rewritten.
SEAL_AFTER_SECONDS = 60.0

Plan = Callable[[Draft], None]
_SEALS = "seals"


@dataclass
class _WriteAttempt:
    """Holds the paths that were written, and the errors that prevented other writes."""

    written: list[str] = field(default_factory=list)
    problems: list[VaultError] = field(default_factory=list)


class GeneratedNoteWriter:
    """Regenerates the two pages and the seals when other notes change, and retries failed writes.

    A change to a page itself never causes a write.
    """

    def __init__(self, store: Store, today: date | None, *, waits_for_lock: bool) -> None:
        self._store = store
        self._today = today
        self._waits_for_lock = waits_for_lock
        self._pending: dict[str, Plan] = {}
        self._lines: dict[str, list[str]] = {}
        self._seal_time = 0.0

    @property
    def has_pending(self) -> bool:
        return bool(self._due_names())

    def write_pending(self, state: VaultState) -> _WriteAttempt:
        """Schedule the writes that this state calls for, and try each one that is due."""
        attempt = _WriteAttempt()
        if not state.snapshot.layout.is_contextos:
            self._pending.clear()
            self._lines.clear()
            return attempt
        self._schedule(state)
        for name in self._due_names():
            try:
                attempt.written += self._write(state.snapshot, self._pending[name])
                del self._pending[name]
            except VaultError as error:
                attempt.problems.append(error)
        return attempt

    def _due_names(self) -> list[str]:
        """Return the pending writes that may be made now. Seals wait until typing has stopped."""
        return [
            name for name in self._pending if name != _SEALS or time.monotonic() >= self._seal_time
        ]

    def _schedule(self, state: VaultState) -> None:
        """Mark the seals and the pages as pending if this state may have changed them."""
        snapshot = state.snapshot
        changed = [path for path in state.changed if not is_page(snapshot, path)]
        log_saved = Kind.LOG in map(snapshot.kind, changed)
        if log_saved:
            self._seal_time = time.monotonic() + SEAL_AFTER_SECONDS
        # A change to the seals alone is no reason to seal. Two laptops that disagree on the date
        # would overwrite each other's seals for ever.
        if log_saved or state.is_new_day or (changed and state.has_added_or_removed_files):
            self._pending[_SEALS] = record_seals
        for name, lines in page_lines(snapshot, state.findings).items():
            if changed or state.is_new_day or lines != self._lines.get(name):
                self._pending[name] = partial(_put_page, name, lines)
            self._lines[name] = lines

    def _write(self, snapshot: Snapshot, plan: Plan) -> list[str]:
        """Commit a plan and return the paths written. Lock only if it changes something."""
        trial = Draft(snapshot)
        plan(trial)
        if trial.snapshot is trial.original:
            return []
        # The wait is short, because no save is reported while it lasts.
        with self._store.locked(None if self._waits_for_lock else LOCK_WAIT_SECONDS):
            fresh = Snapshot.load(snapshot.root, self._today, earlier=snapshot)
            if not fresh.layout.is_contextos:
                return []
            draft = Draft(fresh)
            plan(draft)
            change = draft.change("watch")
            self._store.commit(change, undoable=False)
        return [file.path for file in change.files]


def _put_page(name: str, lines: list[str], draft: Draft) -> None:
    note = draft.open(generated_note_path(draft.snapshot, name), blank_page(name))
    draft.write(note.path, set_generated_block(note, None, name, lines))


def watch(
    store: Store,
    today: date | None,
    *,
    stop: threading.Event | None = None,
    once: bool = False,
    report_only: bool = False,
) -> Iterator[Update]:
    """Yield the result of a full check, and then an update for each change until `stop` is set.

    With `report_only`, nothing is written to the vault.
    """
    watcher = _Watcher(store, today, once, report_only)
    if once:
        yield watcher.check(()) or Update()
        return
    stop = stop or threading.Event()
    with listening(store.root) as events:  # before the first pass, so that no save falls between
        first = watcher.check(()) or Update()
        yield replace(first, notices=(*events.notices, *first.notices))
        while (changed_paths := _wait_for_changes(events, watcher.writer, stop)) is not None:
            if update := watcher.check(changed_paths):
                yield update


def _wait_for_changes(
    events: EventQueue, writer: GeneratedNoteWriter, stop: threading.Event
) -> set[str] | None:
    """Wait and return the changed paths: an empty set if a rescan is due, or None to stop."""
    since = time.monotonic()
    while not stop.is_set():
        changed_paths = events.take(TICK_SECONDS)
        pause = min(RETRY_SECONDS, RESCAN_SECONDS) if writer.has_pending else RESCAN_SECONDS
        if changed_paths or time.monotonic() - since >= pause:
            return changed_paths
    return None


class _Watcher:
    """Runs one check of the vault at a time, and reports how it differs from the last."""

    def __init__(self, store: Store, today: date | None, once: bool, report_only: bool) -> None:
        self.writer = GeneratedNoteWriter(store, today, waits_for_lock=once)
        self._store = store
        self._report_only = report_only
        self._tracker = VaultTracker(store.root, today)
        self._findings: tuple[Finding, ...] | None = None
        self._problems: tuple[tuple[str, str], ...] = ()

    def check(self, changed_paths: Collection[str]) -> Update | None:
        """Validate the vault and make the pending writes. Return None if there is no news.

        A problem that is the same as at the last check is not reported again.
        """
        update = Update()
        attempt = _WriteAttempt()
        try:
            if not self._report_only:
                self._store.recover()
            state = self._tracker.refresh(changed_paths)
            update = self._update_from(state)
            if not self._report_only:
                attempt = self.writer.write_pending(state)
        except VaultError as error:
            attempt.problems.append(error)
        except OSError as error:
            attempt.problems.append(VaultError("system", f"{error}. The watch will try again."))
        problems = tuple(dict.fromkeys((error.code, error.message) for error in attempt.problems))
        notices = tuple(self._store.notices)
        self._store.notices.clear()
        news = (update.first, update.changed, update.findings, attempt.written)
        is_news = any(news) or notices or problems != self._problems
        self._problems = problems
        update = replace(update, written=tuple(attempt.written), problems=problems, notices=notices)
        return update if is_news else None

    def _update_from(self, state: VaultState) -> Update:
        """Return how a state's findings differ from the last ones, and remember them."""
        before = self._findings
        self._findings = state.findings
        return Update(
            Validation(len(state.snapshot.index.kinds), state.findings),
            first=before is None,
            changed=tuple(sorted(p for p in state.changed if not is_page(state.snapshot, p))),
            appeared=findings_not_in(state.findings, before or ()),
            cleared=findings_not_in(before or (), state.findings),
            findings=findings_of_changed_files(state.findings, before or ()),
        )
