"""The workshop: one method for each `vault code` command."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from contextos_vault.code import browsing, changing, handoff
from contextos_vault.code.codebase import Codebase
from contextos_vault.code.context import code_context
from contextos_vault.code.replacing import Edit
from contextos_vault.code.repo import Repo
from contextos_vault.code.result import CommandResult
from contextos_vault.code.running import program_of
from contextos_vault.code.shipping import Shipment
from contextos_vault.code.top_k import top_k
from contextos_vault.code.verifying import read_log, verify
from contextos_vault.config import required_model
from contextos_vault.editing.workspace import WriteResult
from contextos_vault.errors import InputError
from contextos_vault.search.context.build import MIN_BUDGET, checked_budget
from contextos_vault.search.context.results import Context
from contextos_vault.storage.transaction import Store
from contextos_vault.vault.secrets import masked_source
from contextos_vault.vault.settings import Settings
from contextos_vault.vault.tokens import count_tokens


class RepoService:
    """Make one for each call: it holds the vault as it was then."""

    def __init__(self, repo: Repo) -> None:
        self._repo, self.root, self.link = repo, repo.root, repo.link
        self._snapshot = repo.workspace.snapshot() if repo.workspace else None
        self._settings = self._snapshot.settings if self._snapshot else Settings()
        self._never_store = self._settings.secret_patterns
        store = Store(self.root)
        store.recover()
        self.notices = store.notices

    def codebase(self) -> Codebase:
        return Codebase(self.root, self._never_store)

    def context(self, task: str, file: str | None = None, budget: int | None = None) -> Context:
        budget = self.budget(budget)
        return code_context(
            self.codebase(), self.link, self._snapshot, task, file, budget, self._room(budget)
        )

    def prompt(
        self, task: str, file: str | None, budget: int | None, *, is_for_model: bool = False
    ) -> tuple[Context, str]:
        """The context and then the task, together within the budget."""
        ending = f"\nThe task: {masked_source(task, self._never_store)}\n"
        left = self.budget(budget) - count_tokens(ending + handoff.SYSTEM * is_for_model)
        if left < MIN_BUDGET:
            raise InputError(
                "budget-too-small", "The task itself leaves no room for code. Raise the budget."
            )
        context = self.context(task, file, left)
        return context, context.text + ending

    def pipe(self, command: str, prompt: str) -> int:
        return handoff.pipe(self.root, command, prompt)

    def ask(self, prompt: str) -> str:
        return handoff.ask(required_model("--ask"), prompt)

    def top_k(self, task: str, budget: int) -> dict[str, Any]:
        return top_k(self.codebase(), task, budget)

    def drawing(self) -> dict[str, Any]:
        codebase = self.codebase()
        return {"modules": browsing.drawn_modules(codebase), "unread": len(codebase.skipped)}

    def budget(self, given: int | None) -> int:
        return checked_budget(self._settings, given)

    def explore(self, task: str, file: str | None = None, limit: int = 10) -> CommandResult:
        return browsing.explore(self.codebase(), task, file, self.link.depth, limit)

    def show(self, target: str, budget: int | None = None) -> CommandResult:
        return browsing.show(self.codebase(), target, self._room(budget))

    def map(self) -> CommandResult:
        return browsing.module_map(self.codebase())

    def run(
        self, command: Sequence[str], timeout: float | None = None, *, with_model: bool = False
    ) -> CommandResult:
        """One word may be the name of a command in the config."""
        words = self.link.commands.get(command[0], command) if len(command) == 1 else command
        model = required_model("--model") if with_model else None
        return verify(self.root, words, timeout or self.link.timeout, self._never_store, model)

    def log(
        self, run: str, first: int | None = None, find: str = "", budget: int | None = None
    ) -> CommandResult:
        return read_log(self.root, run, first, find, self._room(budget or 1500))

    def change(
        self,
        edits: Sequence[dict[str, Any]],
        check: str = "",
        timeout: float | None = None,
        *,
        restore: bool = False,
        dry_run: bool = False,
        call: str = "",
    ) -> CommandResult:
        """Each edit has the fields of an `Edit`."""
        if restore and not check:
            raise InputError(
                "bad-option", "Restoring needs a command to verify by. Nothing was written."
            )
        checking = self._checking(check, timeout)
        wanted = [Edit(**edit) for edit in edits]
        return changing.change(
            self.root,
            self._never_store,
            wanted,
            checking,
            restore=restore,
            dry_run=dry_run,
            call=call,
        )

    def undo(self, number: int | None = None, *, only_the_servers: bool = False) -> CommandResult:
        return changing.undo(self.root, number, only_the_servers=only_the_servers)

    def ship(
        self,
        summary: str,
        next_step: str = "",
        *,
        dry_run: bool = False,
        write: Callable[..., WriteResult[str]] | None = None,
    ) -> CommandResult:
        workspace, project = self._repo.workspace, self.link.project
        if not (workspace and project):
            lacking = (
                "a vault. Name it with --vault" if project else "a project. Name it with --project"
            )
            raise InputError("no-project", f"There is no log to write to without {lacking}.")
        shipment = Shipment(self.codebase())
        write = write or partial(workspace.write, dry_run=dry_run, checked=True)
        written = write(
            f"code ship {project}",
            lambda d: shipment.record(d, project, summary, next_step, dry_run=dry_run),
        )
        if not dry_run:
            shipment.close()
        fields = {
            "changed": written.change.paths,
            "files": shipment.files,
            "verified": shipment.is_verified,
        }
        return CommandResult(written.result, fields | ({"dry_run": True} if dry_run else {}))

    def _checking(self, check: str, timeout: float | None) -> Callable[[], CommandResult] | None:
        if not check:
            return None
        words = self.link.commands.get(check) or handoff.words_of(check)
        program_of(self.root, words)  # before anything is written
        return partial(verify, self.root, words, timeout or self.link.timeout, self._never_store)

    def _room(self, budget: int | None) -> int:
        return self._settings.token_limit(self.budget(budget))
