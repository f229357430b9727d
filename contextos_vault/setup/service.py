"""The entry point for `vault connect` and `vault doctor`."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from contextos_vault.errors import VaultError
from contextos_vault.markdown.text import counted
from contextos_vault.setup.client_checks import HealthCheck
from contextos_vault.setup.clients import DEFAULT_NAME, ClientApp, Machine, client_named
from contextos_vault.setup.connect import ConnectPlan, plan_connect, plan_removal
from contextos_vault.setup.doctor import run_checks, run_checks_without_vault
from contextos_vault.storage.user_files import replace_all
from contextos_vault.vault.content.ritual_specs import all_specs
from contextos_vault.vault.snapshot import Snapshot


@dataclass(frozen=True)
class ConnectResult:
    """Holds what connecting or disconnecting changed, or in a dry run would change."""

    message: str
    plan: ConnectPlan
    backups: list[Path]
    next_step: str
    dry_run: bool

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            "message": self.message,
            "changed": [str(replacement.file) for replacement in self.plan.replacements],
            "backups": list(map(str, self.backups)),
            "notes": self.plan.notes,
            "next": self.next_step,
        } | ({"dry_run": True, "diff": self.plan.diff} if self.dry_run else {})

    @property
    def lines(self) -> list[str]:
        """Return the report as the command line prints it."""
        if self.dry_run:
            return [*self.plan.diff.splitlines(), self.message, *self.plan.notes]
        details = []
        skills: Counter[tuple[str, Path]] = Counter()
        for replacement in self.plan.replacements:
            if replacement.backed_up:  # a config; a skill has no backup
                details.append(
                    f"{'Created' if replacement.before is None else 'Changed'} {replacement.file}"
                )
            else:
                skills[
                    "Wrote" if replacement.after else "Removed", replacement.file.parents[1]
                ] += 1
        for (verb, folder), count in skills.items():
            details.append(f"{verb} {counted(count, 'skill')} in {folder}")
        details += [f"Backup: {backup}" for backup in self.backups]
        lines = [self.message, *(f"  {line}" for line in details), *self.plan.notes]
        return [*lines, self.next_step] if self.next_step else lines


@dataclass(frozen=True)
class DoctorReport:
    """Holds the doctor's checks."""

    checks: list[HealthCheck]

    @property
    def passed(self) -> bool:
        """Return whether no check found a problem. Warnings do not count."""
        return all(check.status != "problem" for check in self.checks)

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {"passed": self.passed, "checks": [asdict(check) for check in self.checks]}

    @property
    def lines(self) -> list[str]:
        """Return the report as the command line prints it."""
        lines = []
        for check in self.checks:
            lines.append(f"{check.status:8} {check.area}: {check.message}")
            if check.fix:
                lines.append(f"{'':8} Fix: {check.fix}")
        counts = Counter(check.status for check in self.checks)
        total = f"{counted(counts['problem'], 'problem')}, {counted(counts['warning'], 'warning')}."
        return [*lines, "", total]


class Setup:
    """Connects one vault to its clients, and checks the whole setup."""

    def __init__(self, root: Path, snapshot: Callable[[], Snapshot], dry_run: bool) -> None:
        self._root = root
        self._load_snapshot = snapshot
        self._dry_run = dry_run

    def connect(
        self,
        client: str,
        *,
        name: str = DEFAULT_NAME,
        project: str | None = None,
        read_only: bool = False,
    ) -> ConnectResult:
        """Add the vault to a client's config. `project` is a folder with a Claude Code config."""
        app = _find_client(client, project)
        specs = all_specs(self._load_snapshot())
        plan = plan_connect(app, self._root, name, specs, read_only=read_only)
        verb = "Would connect" if self._dry_run else "Connected"
        connection = f'{self._root} to {app.title} as "{name}"{", read-only" if read_only else ""}'
        message = f"{verb} {connection}."
        if not plan.replacements:
            message = f"Nothing to change: {app.config} already connects {connection}."
        approval = " Approve the server when it asks." if project else ""
        return self._apply(app, plan, message, f"{approval} `vault doctor` tests the connection.")

    def disconnect(
        self, client: str, *, name: str = DEFAULT_NAME, project: str | None = None
    ) -> ConnectResult:
        """Remove the entry of that name from a client's config."""
        app = _find_client(client, project)
        plan = plan_removal(app, self._root, name)
        message = f'{"Would remove" if self._dry_run else "Removed"} "{name}" from {app.title}.'
        if not plan.replacements:
            message = f'Nothing to remove: {app.config} has no entry "{name}".'
        return self._apply(app, plan, message, "")

    def doctor(self) -> DoctorReport:
        """Run every check, even if the vault's settings are broken."""
        try:
            snapshot = self._load_snapshot()
        except VaultError as error:
            return DoctorReport(run_checks_without_vault(self._root, error))
        return DoctorReport(run_checks(snapshot, start_servers=True))

    def _apply(
        self, client: ClientApp, plan: ConnectPlan, message: str, after_restart: str
    ) -> ConnectResult:
        """Write the plan's files, unless this is a dry run, and say how to restart the client."""
        if self._dry_run or not plan.replacements:
            return ConnectResult(message, plan, [], "", self._dry_run)
        aside = (
            "" if client.id in ("claude-code", "codex") else " (closing its window is not enough)"
        )
        restart = f"Now quit {client.title} fully{aside} and start it again.{after_restart}"
        return ConnectResult(message, plan, replace_all(plan.replacements), restart, dry_run=False)


def _find_client(name: str, project: str | None) -> ClientApp:
    folder = None if project is None else Path(os.path.realpath(Path(project).expanduser()))
    return client_named(name, Machine(), folder)
