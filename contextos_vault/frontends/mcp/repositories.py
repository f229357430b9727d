"""Open a linked repository for an assistant, within what the link allows."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from contextos_vault.code.opening import repo_service_for
from contextos_vault.code.repo import Repo, linked_repos
from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.frontends.mcp.tool import ToolResult
from contextos_vault.frontends.mcp.wording import already_written, for_tools
from contextos_vault.search.context.build import MIN_BUDGET
from contextos_vault.storage.journal import Journal
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import clip_to_tokens, line_cost

_RETRY_WINDOW = timedelta(minutes=30)  # longer than a verifying command may take by default


class LinkedRepo:
    """Gives one tool call access to a project's repository.

    It is made anew for each call, so a change to the link's `allow` takes effect at once.
    """

    def __init__(self, workspace: Workspace, snapshot: Snapshot, project: str) -> None:
        """Open the repository of `project`, which may be empty if only one is linked."""
        links = linked_repos(snapshot)
        matching = [link for link in links if project in ("", link.project)]
        if len(matching) != 1:
            names = ", ".join(link.project for link in links)
            raise InputError("no-repo", f"Give `project`, one of: {names}.")
        self._link = matching[0]
        if not self._link.path.is_dir():
            raise InputError(
                "no-repo", "The linked folder is gone. The owner can correct the link."
            )
        self.service = repo_service_for(Repo(self._link, workspace))

    def reply(self, text: str) -> ToolResult:
        """Return the text as a tool's result, after any notices from opening the repository."""
        return ToolResult(
            "\n".join(map(for_tools, [*self.service.notices, text])), is_verbatim=True
        )

    def context(self, task: str, file: str, budget: int | None) -> str:
        """Return the code for a task, after its notices, which count towards the budget."""
        context = self.service.context(task, file, budget)
        if not context.notices:
            return context.text
        notices = " ".join(map(for_tools, context.notices))
        allowance = context.budget - MIN_BUDGET
        fits = line_cost(notices) <= allowance
        lines = [notices] if fits else clip_to_tokens(notices, allowance)
        room = context.budget - sum(map(line_cost, lines))
        if context.tokens > room:
            context = self.service.context(task, file, max(room, MIN_BUDGET))
        return "\n".join([*lines, context.text])

    def run(self, command: str) -> ToolResult:
        """Run one of the link's named commands."""
        self._require_command(command)
        return self.reply(self.service.run([command]).text)

    def change_once(
        self, edits: Sequence[dict[str, Any]], verify: str, *, restore: bool, call_id: str
    ) -> ToolResult:
        """Apply the edits and run `verify`. If the call is a retry, only run `verify` again."""
        if number := self._change_made_by(call_id):
            lines = [already_written(number)]
            if verify:
                lines.append(self.run(verify).text)
            return self.reply("\n".join(lines))
        if verify:
            self._require_command(verify)
        return self.reply(self.service.change(edits, verify, restore=restore, call=call_id).text)

    def require_permission(self, permission: str) -> None:
        """Raise unless the link's `allow` has that permission, "run" or "change"."""
        if permission not in self._link.allow:
            why = f"The owner has not put `{permission}` under `allow` for {self._link.project}."
            raise RefusedError("not-allowed", f"{why} Nothing was done.")

    def _require_command(self, command: str) -> None:
        self.require_permission("run")
        if command not in self._link.commands:
            known = ", ".join(self._link.commands) or "none"
            raise RefusedError("not-allowed", f"{self._link.project} has these commands: {known}.")

    def _change_made_by(self, call_id: str) -> int | None:
        """Return the number of a recent change by the same call, if its files are unchanged."""
        journal = Journal(self._link.path)
        record = journal.made_by(call_id, _RETRY_WINDOW)
        if record is None:
            return None
        for changed in journal.files_of(record):
            file = self._link.path / changed.path
            if not file.is_file() or file.read_bytes() != changed.after:
                return None
        return record.number
