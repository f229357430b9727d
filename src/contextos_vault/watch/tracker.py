"""The vault and its findings, brought up to date without parsing what did not change."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from contextos_vault.contracts.registry import RULES
from contextos_vault.contracts.validate import Finding, findings_in, require_known_rules
from contextos_vault.store.reading import list_files
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.watch.affected import affected, affects_all
from contextos_vault.watch.events import matters
from contextos_vault.watch.pages import with_pages

Stamp = tuple[int, int, int, int]


@dataclass(frozen=True)
class State:
    snapshot: Snapshot
    findings: tuple[Finding, ...]
    changed: frozenset[str]  # since the state before: added, removed, or with another text
    is_new_day: bool  # the first state counts as one
    has_other_files: bool


class Tracker:
    def __init__(self, root: Path, today: date | None) -> None:
        self._root = root
        self._today = today
        self._state: State | None = None
        self._stamps: dict[str, Stamp] = {}
        self._heard: set[str] = set()

    def refresh(self, heard: Collection[str]) -> State:
        """If this fails, the next call still sees all that changed since the last success."""
        # A coarse clock can give two saves one stamp, so what was heard of is read again anyway.
        self._heard.update(heard)
        stamps = _stamps(self._root)  # before reading, so that a save in between shows next time
        if self._state:
            touched = {path for path, _ in stamps.items() ^ self._stamps.items()}
            state = self._following(self._state, touched | self._heard)
        else:
            state = self._first()
        self._state, self._stamps, self._heard = state, stamps, set()
        return state

    def _first(self) -> State:
        snapshot = _usable(Snapshot.load(self._root, self._today))
        return State(snapshot, _all_findings(snapshot), frozenset(), True, True)

    def _following(self, state: State, touched: set[str]) -> State:
        old = state.snapshot
        new = _usable(old.reloaded(touched, self._today))
        moved = old.index.known ^ new.index.known
        changed = moved | {path for path in touched if _differs(old, new, path)}
        if affects_all(old, new, changed):
            findings = _all_findings(new)
        else:
            findings = _rechecked(new, state.findings, affected(old, new, changed, state.findings))
        shown = frozenset(filter(matters, changed))
        return State(new, findings, shown, old.today != new.today, bool(moved & shown))


def _usable(snapshot: Snapshot) -> Snapshot:
    require_known_rules(snapshot)
    return with_pages(snapshot)


def _stamps(root: Path) -> dict[str, Stamp]:
    stamps = {}
    for path in list_files(root).files:
        with suppress(OSError):
            status = os.stat(f"{root}/{path}")  # noqa: PTH116  (a Path for each doubles the time)
            stamps[path] = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return stamps


def _differs(old: Snapshot, new: Snapshot, path: str) -> bool:
    if path == new.spelled(new.layout.settings):
        return old.settings != new.settings
    return path in new.index.kinds and _content(old, path) != _content(new, path)


def _content(snapshot: Snapshot, path: str) -> tuple[str | None, str | None]:
    note = snapshot.note(path)
    return note.text if note else None, snapshot.why_unreadable(path)


def _all_findings(snapshot: Snapshot) -> tuple[Finding, ...]:
    for path in snapshot.index.kinds:
        snapshot.note(path)  # read now, since a later save is told by comparing with this text
    return _rechecked(snapshot, (), set(snapshot.index.kinds))


def _rechecked(
    snapshot: Snapshot, earlier: Collection[Finding], paths: set[str]
) -> tuple[Finding, ...]:
    notes = snapshot.index.kinds.keys()
    standing = (
        finding
        for finding in earlier
        if finding.path in notes and finding.path not in paths
        if not RULES[finding.rule].check_vault
    )
    checked = [*sorted(paths & notes), *snapshot.unreadable_folders]
    findings = {*standing, *findings_in(snapshot, checked, lambda _: True)}
    return tuple(sorted(findings, key=lambda f: (f.path, f.line, f.rule, f.message)))
