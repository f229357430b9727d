"""The watch itself: wait, look, write what is owed, report."""

import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date

from contextos_vault.editing.watch.generated_notes import is_page
from contextos_vault.editing.watch.keeper import Keeper, Outcome
from contextos_vault.editing.watch.tracker import State, Tracker
from contextos_vault.editing.watch.update import Update, not_among
from contextos_vault.errors import VaultError
from contextos_vault.storage.file_events import Inbox, listening
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.validation.check import Finding
from contextos_vault.vault.validation.validate import Validation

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


def _wait(inbox: Inbox, keeper: Keeper, stop: threading.Event) -> set[str] | None:
    """The paths heard of, which are none when it is simply time to look. None means stop."""
    since = time.monotonic()
    while not stop.is_set():
        heard = inbox.take(TICK_SECONDS)
        pause = min(RETRY_SECONDS, RESCAN_SECONDS) if keeper.owes else RESCAN_SECONDS
        if heard or time.monotonic() - since >= pause:
            return heard
    return None


class _Watcher:
    def __init__(self, store: Store, today: date | None, once: bool) -> None:
        self.keeper = Keeper(store, today, waits_for_lock=once)
        self._store = store
        self._tracker = Tracker(store.root, today)
        self._findings: tuple[Finding, ...] | None = None
        self._problems: tuple[tuple[str, str], ...] = ()

    def look(self, heard: Collection[str]) -> Update | None:
        """None when there is nothing new to say. A problem that lasts is no news."""
        update, outcome = Update(), Outcome()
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
