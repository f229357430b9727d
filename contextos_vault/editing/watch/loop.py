"""The watch itself: wait, look, write what is owed, report."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.seals import record_seals
from contextos_vault.editing.sections import put_generated
from contextos_vault.editing.watch.generated_notes import blank_page, is_page, page_lines
from contextos_vault.editing.watch.tracker import State, Tracker, Update, not_among
from contextos_vault.errors import VaultError
from contextos_vault.storage.file_events import EventQueue, listening
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.content.status import page_path
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.validate import Validation

# Obsidian saves as one types, and an entry sealed half-written would count as rewritten.
SEAL_AFTER_SECONDS = 60.0
PATIENCE_SECONDS = 0.1

Plan = Callable[[Draft], None]
_SEALS = "seals"


@dataclass
class GeneratedWrite:
    written: list[str] = field(default_factory=list)
    problems: list[VaultError] = field(default_factory=list)


class GeneratedNoteWriter:
    """A write is owed only for a cause outside the pages, and stays owed until it is made."""

    def __init__(self, store: Store, today: date | None, *, waits_for_lock: bool) -> None:
        self._store = store
        self._today = today
        self._waits_for_lock = waits_for_lock
        self._owed: dict[str, Plan] = {}
        self._lines: dict[str, list[str]] = {}
        self._seal_at = 0.0

    @property
    def has_pending(self) -> bool:
        return bool(self._due())

    def keep(self, state: State) -> GeneratedWrite:
        outcome = GeneratedWrite()
        if not state.snapshot.layout.is_contextos:
            self._owed, self._lines = {}, {}
            return outcome
        self._take_on(state)
        for name in self._due():
            try:
                outcome.written += self._write(state.snapshot, self._owed[name])
                del self._owed[name]
            except VaultError as error:
                outcome.problems.append(error)
        return outcome

    def _due(self) -> list[str]:
        return [name for name in self._owed if name != _SEALS or time.monotonic() >= self._seal_at]

    def _take_on(self, state: State) -> None:
        snapshot = state.snapshot
        changed = [path for path in state.changed if not is_page(snapshot, path)]
        log_saved = Kind.LOG in map(snapshot.kind, changed)
        if log_saved:
            self._seal_at = time.monotonic() + SEAL_AFTER_SECONDS
        # Never for a change to the seals alone: laptops that differ on the day would take turns.
        if log_saved or state.is_new_day or (changed and state.has_other_files):
            self._owed[_SEALS] = record_seals
        for name, lines in page_lines(snapshot, state.findings).items():
            if changed or state.is_new_day or lines != self._lines.get(name):
                self._owed[name] = partial(_put_page, name, lines)
            self._lines[name] = lines

    def _write(self, snapshot: Snapshot, plan: Plan) -> list[str]:
        trial = Draft(snapshot)
        plan(trial)
        if trial.snapshot is trial.original:
            return []
        # While it waits for the lock, no save is reported.
        with self._store.locked(None if self._waits_for_lock else PATIENCE_SECONDS):
            fresh = Snapshot.load(snapshot.root, self._today, earlier=snapshot)
            if not fresh.layout.is_contextos:
                return []
            draft = Draft(fresh)
            plan(draft)
            change = draft.change("watch")
            self._store.commit(change, undoable=False)
        return [file.path for file in change.files]


def _put_page(name: str, lines: list[str], draft: Draft) -> None:
    note = draft.open(page_path(draft.snapshot, name), blank_page(name))
    draft.write(note.path, put_generated(note, None, name, lines))


__all__ = ["Update", "watch"]

RESCAN_SECONDS = 30.0  # for a missed event, and for midnight
RETRY_SECONDS = 3.0
TICK_SECONDS = 0.2


def watch(
    store: Store, today: date | None, *, stop: threading.Event | None = None, once: bool = False
) -> Iterator[Update]:
    """A full pass, then an update whenever there is news, until `stop` is set."""
    watcher = _Watcher(store, today, once)
    if once:
        yield watcher.look(()) or Update()
        return
    stop = stop or threading.Event()
    with listening(store.root) as inbox:  # before the first pass, so that no save falls between
        first = watcher.look(()) or Update()
        yield replace(first, notices=(*inbox.notices, *first.notices))
        while (heard := _wait(inbox, watcher.keeper, stop)) is not None:
            if update := watcher.look(heard):
                yield update


def _wait(inbox: EventQueue, keeper: GeneratedNoteWriter, stop: threading.Event) -> set[str] | None:
    """The paths heard of, which are none when it is simply time to look. None means stop."""
    since = time.monotonic()
    while not stop.is_set():
        heard = inbox.take(TICK_SECONDS)
        pause = min(RETRY_SECONDS, RESCAN_SECONDS) if keeper.has_pending else RESCAN_SECONDS
        if heard or time.monotonic() - since >= pause:
            return heard
    return None


class _Watcher:
    def __init__(self, store: Store, today: date | None, once: bool) -> None:
        self.keeper = GeneratedNoteWriter(store, today, waits_for_lock=once)
        self._store = store
        self._tracker = Tracker(store.root, today)
        self._findings: tuple[Finding, ...] | None = None
        self._problems: tuple[tuple[str, str], ...] = ()

    def look(self, heard: Collection[str]) -> Update | None:
        """None when there is nothing new to say. A problem that lasts is no news."""
        update, outcome = Update(), GeneratedWrite()
        try:
            self._store.recover()
            state = self._tracker.refresh(heard)
            update = self._compared(state)
            outcome = self.keeper.keep(state)
        except VaultError as error:
            outcome.problems.append(error)
        except OSError as error:
            outcome.problems.append(VaultError("system", f"{error}. The watch will try again."))
        problems = tuple(dict.fromkeys((error.code, error.message) for error in outcome.problems))
        notices = tuple(self._store.notices)
        self._store.notices.clear()
        news = (update.first, update.changed, update.appeared, update.cleared, outcome.written)
        is_news = any(news) or notices or problems != self._problems
        self._problems = problems
        update = replace(update, written=tuple(outcome.written), problems=problems, notices=notices)
        return update if is_news else None

    def _compared(self, state: State) -> Update:
        before, self._findings = self._findings, state.findings
        return Update(
            Validation(len(state.snapshot.index.kinds), state.findings),
            first=before is None,
            changed=tuple(sorted(p for p in state.changed if not is_page(state.snapshot, p))),
            appeared=not_among(state.findings, before or ()),
            cleared=not_among(before or (), state.findings),
        )
