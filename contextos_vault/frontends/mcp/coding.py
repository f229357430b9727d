"""An assistant in a linked repository. The link's `allow` is read anew for each call."""

from datetime import timedelta
from typing import Any

from contextos_vault.code.opening import repo_service_for
from contextos_vault.code.repo import Repo, links_of
from contextos_vault.editing.workspace import Workspace
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.frontends.mcp.reading import ToolResult
from contextos_vault.frontends.mcp.wording import for_tools
from contextos_vault.frontends.mcp.writer import GuardedWriter
from contextos_vault.storage.journal import Journal
from contextos_vault.vault.snapshot import Snapshot
from contextos_vault.vault.tokens import fit_lines

_RETRY_WINDOW = timedelta(minutes=30)  # longer than a verifying command may take by default


class Coding:
    def __init__(
        self, workspace: Workspace, snapshot: Snapshot, scribe: GuardedWriter, project: str
    ) -> None:
        links = [link for link in links_of(snapshot) if project in ("", link.project)]
        if len(links) != 1:
            names = ", ".join(link.project for link in links_of(snapshot))
            raise InputError("no-repo", f"Give `project`, one of: {names}.")
        self._link, self._snapshot, self._scribe = links[0], snapshot, scribe
        if not self._link.path.is_dir():
            raise InputError(
                "no-repo", "The linked folder is gone. The owner can correct the link."
            )
        self._workshop = repo_service_for(Repo(self._link, workspace))

    def read(
        self,
        action: str,
        task: str = "",
        file: str = "",
        target: str = "",
        find: str = "",
        from_line: int | None = None,
        budget: int | None = None,
    ) -> ToolResult:
        workshop, budget = self._workshop, budget and int(budget)
        if action in ("show", "log") and not target.strip():
            raise InputError("bad-option", f"{action} needs `target`.")
        if action == "context":
            return self._served(workshop.context(task, file, budget).text)
        if action == "show":
            return self._served(workshop.show(target, budget).text)
        if action == "log":
            text = workshop.log(target, from_line and int(from_line), find, budget).text
            return self._served(text)
        said = workshop.map() if action == "map" else workshop.explore(task, file)
        token_limit = self._snapshot.settings.token_limit(budget)
        return self._served(
            fit_lines(said.text.split("\n"), token_limit, "Raise `budget`, or use explore.")
        )

    def run(self, command: str) -> ToolResult:
        return self._served(self._workshop.run([self._named(command)]).text)

    def change(
        self,
        edits: list[dict[str, Any]] | None = None,
        verify: str = "",
        restore: bool = False,
        undo: int | None = None,
        ship: str = "",
        next_step: str = "",
    ) -> ToolResult:
        self._require("change")
        if sum(map(bool, (edits, undo, ship))) != 1:
            raise InputError("bad-option", "Give exactly one of `edits`, `undo` and `ship`.")
        if undo:
            said = self._workshop.undo(int(undo), only_the_servers=True)
        elif ship:
            said = self._workshop.ship(
                ship,
                next_step,
                write=lambda summary, plan: self._scribe.edit(summary, plan, additive=True),
            )
        elif earlier := self._sent_before():
            again = f"That was written already, as change {earlier}, and not again."
            return self._served("\n".join([again, *([self.run(verify).text] if verify else [])]))
        else:
            check = verify and self._named(verify)
            said = self._workshop.change(
                edits or [], check, restore=restore, call=self._scribe.call
            )
        return self._served(said.text)

    def _sent_before(self) -> int | None:
        journal = Journal(self._link.path)
        record = journal.made_by(self._scribe.call, _RETRY_WINDOW)
        files = (
            [(self._link.path / f.path, f.after) for f in journal.files_of(record)]
            if record
            else []
        )
        stands = all(file.is_file() and file.read_bytes() == after for file, after in files)
        return record.number if record and stands else None

    def _named(self, command: str) -> str:
        self._require("run")
        if command not in self._link.commands:
            known = ", ".join(self._link.commands) or "none"
            raise RefusedError("not-allowed", f"{self._link.project} has these commands: {known}.")
        return command

    def _require(self, deed: str) -> None:
        if deed not in self._link.allow:
            why = f"The owner has not put `{deed}` under `allow` for {self._link.project}."
            raise RefusedError("not-allowed", f"{why} Nothing was done.")

    def _served(self, text: str) -> ToolResult:
        return ToolResult("\n".join([*self._workshop.notices, for_tools(text)]), is_verbatim=True)
