"""The vault and its findings, and what changed since the last look."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from contextos_vault.editing.watch.generated_notes import with_pages
from contextos_vault.storage.file_events import matters
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.validation.check import Finding, require_known_rules
from contextos_vault.vault.validation.validate import validate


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
        self._last: Snapshot | None = None
        self._heard: set[str] = set()

    def refresh(self, heard: Collection[str]) -> State:
        """If this fails, the next call still sees all that changed since the last success."""
        self._heard.update(heard)
        old = self._last
        new = Snapshot.load(self._root, self._today, earlier=old, doubted=self._heard)
        require_known_rules(new)
        new = with_pages(new)
        findings = validate(new).findings
        self._last, self._heard = new, set()
        if old is None:
            return State(new, findings, frozenset(), True, True)
        moved = old.index.known ^ new.index.known
        both = old.cards.keys() & new.cards.keys()
        changed = moved | {p for p in both if old.cards[p].digest != new.cards[p].digest}
        if old.settings != new.settings:
            changed.add(new.spelled(new.layout.settings))
        shown = frozenset(filter(matters, changed))
        return State(new, findings, shown, old.today != new.today, bool(moved & shown))
