"""When the watch writes, and the writing itself."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.seals import record_seals
from contextos_vault.editing.sections import put_generated
from contextos_vault.editing.watch.generated_notes import blank_page, is_page, page_lines
from contextos_vault.editing.watch.tracker import State
from contextos_vault.errors import VaultError
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.content.map_page import page_path
from contextos_vault.vault.layout import Kind
from contextos_vault.vault.snapshot import Snapshot

# Obsidian saves as one types, and an entry sealed half-written would count as rewritten.
SEAL_AFTER_SECONDS = 60.0
PATIENCE_SECONDS = 0.1

Plan = Callable[[Draft], None]
_SEALS = "seals"


@dataclass
class Outcome:
    written: list[str] = field(default_factory=list)
    problems: list[VaultError] = field(default_factory=list)


class Keeper:
    """A write is owed only for a cause outside the pages, and stays owed until it is made."""

    def __init__(self, store: Store, today: date | None, *, waits_for_lock: bool) -> None:
        self._store = store
        self._today = today
        self._waits_for_lock = waits_for_lock
        self._owed: dict[str, Plan] = {}
        self._lines: dict[str, list[str]] = {}
        self._seal_at = 0.0

    @property
    def owes(self) -> bool:
        return bool(self._due())

    def keep(self, state: State) -> Outcome:
        outcome = Outcome()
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
