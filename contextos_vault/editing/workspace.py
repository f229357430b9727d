"""A workspace reads a vault on disk as snapshots, and writes to it in transactions."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from contextos_vault.errors import NOTHING_WRITTEN, InputError
from contextos_vault.storage.change import Change
from contextos_vault.storage.in_use import in_use_refusal
from contextos_vault.storage.journal import ChangeRecord
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.snapshot import Snapshot

if TYPE_CHECKING:
    from contextos_vault.editing.draft import Draft

T = TypeVar("T")


@dataclass(frozen=True)
class WriteResult(Generic[T]):
    """Holds what a write returned, and the change that it made or in a dry run would make."""

    result: T
    change: Change = field(repr=False)  # it may hold a private note's bytes
    number: int | None = None  # the change's number in the history, if it can be undone

    @property
    def change_id(self) -> int:
        """Return the id for `undo`, or 0 if there is none, since None would undo the latest."""
        return self.number or 0


class Workspace:
    """Reads and writes one vault for a front end.

    If `confined` is set, no symbolic link that leaves the vault is followed.
    """

    def __init__(self, root: Path, today: date | None, *, confined: bool = False) -> None:
        self.root = root
        self.today = today
        self.store = Store(root)
        self._confined = confined
        self._existed_at_start = root.is_dir()

    def snapshot(self) -> Snapshot:
        """Return the vault as it is now, after rolling back any write that was cut short."""
        if self._existed_at_start and not self.root.is_dir():
            message = f"{self.root} has been moved or removed. Start again from where it is now."
            raise InputError("no-vault", message)
        self.store.recover()
        return self.require_valid_rules(
            Snapshot.load(self.root, self.today, confined=self._confined)
        )

    def require_valid_rules(self, snapshot: Snapshot) -> Snapshot:
        """Return the snapshot, or raise if its settings name a rule that does not exist."""
        if snapshot.settings.rules or snapshot.settings.overrides:
            from contextos_vault.vault.validation.check import require_known_rules

            require_known_rules(snapshot)
        return snapshot

    def write(
        self,
        summary: str,
        plan: Callable[[Draft], T],
        dry_run: bool = False,
        *,
        checked: bool = False,
        by_owner: bool = False,
        always_undoable: bool = False,
        undoable: bool = True,
        automatic: bool = False,
        call: str = "",
    ) -> WriteResult[T]:
        """Run `plan` on a new draft, and commit its edits as one transaction.

        The plan runs under the vault's lock, so that no other writer can make it stale. With
        `checked`, edits that add a validation error are refused. A change enters the undo history
        if it is `undoable` and touches a note or folder, or with `always_undoable` even if it
        touches none. An `automatic` one is undone only with an earlier change to the same note.
        `call` is stored with the change, so that a repeat can be recognised.
        Active content is disarmed, and a notice says so, unless all new text is `by_owner`.
        """
        from contextos_vault.editing.draft import Draft
        from contextos_vault.editing.seals import record_seals

        with nullcontext() if dry_run else self.store.locked():
            if not dry_run:
                self.store.recover_leftovers()
            draft = Draft(replace(self.snapshot(), bypass_cache=True), by_owner=by_owner)
            result = plan(draft)
            if checked:
                draft.check()
            if draft.snapshot is not draft.original:
                record_seals(draft)
            if held := draft.snapshot.held_open():  # the plan has passed over its text
                raise in_use_refusal(held[0], NOTHING_WRITTEN)
            change = replace(draft.change(summary), call=call, automatic=automatic)
            is_visible = bool(change.paths or change.folders or change.respelled)
            undoable = undoable and (always_undoable or is_visible)
            if dry_run:
                return WriteResult(result, change)
            number = self.store.commit(change, undoable=undoable, keep_mtimes=True)
        for path, kinds in draft.disarmer.disarmed_kinds.items():
            if path in change.paths and path != draft.snapshot.layout.resume:
                what = ", ".join(sorted(kinds))
                self.store.notices.append(f"Saved as plain text in {path}, for safety: {what}.")
        return WriteResult(result, change, number)

    def undo(
        self,
        allow: Callable[[Snapshot, ChangeRecord], None] | None = None,
        number: int | None = None,
    ) -> WriteResult[ChangeRecord]:
        """Undo the change with this number, or else the latest one.

        `allow` is called first with the change that is about to be undone, and may raise to refuse.
        """
        from contextos_vault.editing.draft import Draft
        from contextos_vault.editing.links import notes_with_newly_broken_links
        from contextos_vault.editing.seals import drop_newly_broken_seals, preload_logs

        with self.store.locked():
            before = Snapshot.load(self.root, self.today)
            preload_logs(before)
            if allow:
                allow(before, self.store.to_undo(number))
            record, change = self.store.undo(number)
            draft = Draft(Snapshot.load(self.root, self.today))
            drop_newly_broken_seals(draft, before, change.paths)
            self.store.commit(draft.change("unseal"), undoable=False)
        if dangling := notes_with_newly_broken_links(before, draft.snapshot):
            notice = f"These now link to a file that is gone: {', '.join(dangling)}."
            self.store.notices.append(notice)
        return WriteResult(record, change)

    def history(self) -> list[tuple[ChangeRecord, bool]]:
        """Return each recorded change, newest first, and whether it was undone."""
        self.store.recover()
        records = self.store.journal.done()
        undone = {record.undoes for record in records}
        return [(record, record.number in undone) for record in records]
