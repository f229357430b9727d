"""Connecting the vault to a client, and checking the whole setup."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from contextos_vault.errors import VaultError
from contextos_vault.markdown.text import counted
from contextos_vault.setup.clients import DEFAULT_NAME, Client, Machine, client_named
from contextos_vault.setup.connect import Plan, plan_connect, plan_removal
from contextos_vault.setup.doctor import Check, examine, examine_unopened
from contextos_vault.storage.user_files import replace_all
from contextos_vault.vault.content.ritual_specs import all_specs
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class Connected:
    message: str
    plan: Plan
    backups: list[Path]
    next_step: str
    dry_run: bool

    def as_json(self) -> dict[str, Any]:
        return {
            "message": self.message,
            "changed": [str(one.file) for one in self.plan.replacements],
            "backups": list(map(str, self.backups)),
            "notes": self.plan.notes,
            "next": self.next_step,
        } | ({"dry_run": True, "diff": self.plan.diff} if self.dry_run else {})

    @property
    def lines(self) -> list[str]:
        if self.dry_run:
            return [*self.plan.diff.splitlines(), self.message, *self.plan.notes]
        files = [
            f"{'Created' if one.before is None else 'Changed'} {one.file}"
            for one in self.plan.replacements
            if one.backed_up
        ]
        skills = Counter(
            ("Wrote" if one.after else "Removed", one.file.parents[1])
            for one in self.plan.replacements
            if not one.backed_up
        )
        files += [f"{verb} {counted(n, 'skill')} in {place}" for (verb, place), n in skills.items()]
        files += [f"Backup: {backup}" for backup in self.backups]
        closing = [*self.plan.notes, *filter(None, [self.next_step])]
        return [self.message, *(f"  {line}" for line in files), *closing]


@dataclass(frozen=True)
class Examined:
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.status != "problem" for check in self.checks)

    def as_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "checks": [asdict(check) for check in self.checks]}

    @property
    def lines(self) -> list[str]:
        lines = []
        for check in self.checks:
            lines.append(f"{check.status:8} {check.area}: {check.message}")
            lines += [f"{'':8} Fix: {check.fix}"] if check.fix else []
        counts = Counter(check.status for check in self.checks)
        total = f"{counted(counts['problem'], 'problem')}, {counted(counts['warning'], 'warning')}."
        return [*lines, "", total]


class Setup:
    def __init__(self, root: Path, snapshot: Callable[[], Snapshot], dry_run: bool) -> None:
        self._root, self._snapshot, self._dry_run = root, snapshot, dry_run

    def connect(
        self,
        client: str,
        *,
        name: str = DEFAULT_NAME,
        project: str | None = None,
        read_only: bool = False,
    ) -> Connected:
        found, specs = _client(client, project), all_specs(self._snapshot())
        plan = plan_connect(found, self._root, name, specs, read_only=read_only)
        verb = "Would connect" if self._dry_run else "Connected"
        what = f'{self._root} to {found.title} as "{name}"{", read-only" if read_only else ""}'
        said = f"{verb} {what}."
        if not plan.replacements:
            said = f"Nothing to change: {found.config} already connects {what}."
        approval = " Approve the server when it asks." if project else ""
        return self._apply(found, plan, said, f"{approval} `vault doctor` tests the connection.")

    def disconnect(
        self, client: str, *, name: str = DEFAULT_NAME, project: str | None = None
    ) -> Connected:
        found = _client(client, project)
        plan = plan_removal(found, self._root, name)
        said = f'{"Would remove" if self._dry_run else "Removed"} "{name}" from {found.title}.'
        if not plan.replacements:
            said = f'Nothing to remove: {found.config} has no entry "{name}".'
        return self._apply(found, plan, said, "")

    def doctor(self) -> Examined:
        try:
            snapshot = self._snapshot()
        except VaultError as error:
            return Examined(examine_unopened(self._root, error))
        return Examined(examine(snapshot, start_servers=True))

    def _apply(self, client: Client, plan: Plan, said: str, then: str) -> Connected:
        if self._dry_run or not plan.replacements:
            return Connected(said, plan, [], "", self._dry_run)
        how = "" if client.id in ("claude-code", "codex") else " (closing its window is not enough)"
        restart = f"Now quit {client.title} fully{how} and start it again.{then}"
        return Connected(said, plan, replace_all(plan.replacements), restart, dry_run=False)


def _client(name: str, project: str | None) -> Client:
    folder = None if project is None else Path(os.path.realpath(Path(project).expanduser()))
    return client_named(name, Machine(), folder)
