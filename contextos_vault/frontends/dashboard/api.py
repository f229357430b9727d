"""The board: one method for each thing that the page can ask for or do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from contextos_vault.editing.confirms import settle
from contextos_vault.editing.distill.run import distill
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.frontends.dashboard.canvas import COLOURS, save_canvas
from contextos_vault.frontends.dashboard.changes import (
    diff_view,
    fingerprint,
    history_view,
    pending_view,
)
from contextos_vault.frontends.dashboard.comparison import comparison
from contextos_vault.frontends.dashboard.health import health_view
from contextos_vault.frontends.dashboard.inline_text import Json, spans
from contextos_vault.frontends.dashboard.metro import metro_map
from contextos_vault.frontends.dashboard.repos import Repos
from contextos_vault.frontends.dashboard.sizes import Sizes
from contextos_vault.frontends.dashboard.today import today_view, unread_view
from contextos_vault.hints import Hint, worded
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.filing.service import FilingService
from contextos_vault.rituals.service import RitualService
from contextos_vault.storage.change import Change
from contextos_vault.storage.file_events import listening
from contextos_vault.vault.content.domains import domains
from contextos_vault.vault.content.status import hidden_fingerprints


class DashboardApi:
    """Each call sees the notes as they are at that moment. One thread at a time may call it."""

    def __init__(self, workspace: Workspace, repo: str | None = None) -> None:
        """`repo` is a folder to show beside the linked repositories."""
        self._workspace = workspace
        self._repos = Repos(workspace, repo)
        self._journal = workspace.store.journal
        self._rituals = RitualService(workspace.snapshot, workspace.write, Answerer.PERSON)
        self._filing = FilingService(workspace)

    @contextmanager
    def following(self) -> Iterator[Callable[[], int]]:
        """Gives a function whose number rises when a file has changed. Any thread may call it."""
        with listening(self._workspace.root) as inbox:
            changes = 0

            def version() -> int:
                nonlocal changes
                changes += bool(inbox.drain())
                return changes

            yield version

    def notices(self) -> list[str]:
        """What must be passed on, such as a recovery after a crash. Each is given once."""
        told, self._workspace.store.notices = self._workspace.store.notices, []
        return told

    def about(self) -> Json:
        """It never fails, so that the page can stand even when the settings are broken."""
        root = self._workspace.root
        return {"name": root.name, "root": root.as_posix(), "repos": self._repos.names()}

    def today(self) -> Json:
        snapshot = self._workspace.snapshot()
        return today_view(snapshot) | {"unread": unread_view(snapshot, self._filing)}

    def next_passage(self, put_off: list[str], backlog: bool) -> Json | None:
        return self._filing.next_passage(put_off, backlog=backlog)

    def question(self, run: str, step: str) -> Json:
        for question in self._rituals.status(run, step).pending:
            if question.step == step:
                return asdict(question)
        raise RefusedError("not-waiting", f"{step} no longer waits for an answer.")

    def health(self) -> Json:
        snapshot, records = self._workspace.snapshot(), []
        with suppress(InputError):  # the Changes view says what is wrong with the history
            records = self._journal.done()
        return health_view(snapshot, Sizes(snapshot, self._journal, records))

    def context(self, query: str = "", budget: int | None = None) -> Json:
        snapshot = self._workspace.snapshot()
        names = [domain.name for domain in domains(snapshot) if snapshot.note(domain.context)]
        return comparison(snapshot, query, budget) | {"domains": names}

    def map(self) -> Json:
        return metro_map(self._workspace.snapshot()) | {"colours": COLOURS}

    def code_context(self, repo: str, query: str, file: str, budget: int | None = None) -> Json:
        return self._repos.comparison(repo, query, file, budget)

    def code_map(self, repo: str) -> Json:
        return self._repos.map(repo) | {"colours": COLOURS}

    def pending(self) -> Json:
        snapshot = self._workspace.snapshot()
        if not domains(snapshot):
            return {"has_domains": False, "files": []}
        planned = self._workspace.write("distill", distill, dry_run=True)
        return pending_view(snapshot, planned.result, planned.change)

    def history(self) -> Json:
        self._workspace.store.recover()
        return {"changes": list(history_view(self._journal.done()))}

    def change(self, number: int) -> Json:
        snapshot = self._workspace.snapshot()
        for record in (record for record in self._journal.done() if record.number == number):
            return diff_view(snapshot, Change("", tuple(self._journal.files_of(record))))
        raise InputError("unknown-id", f"Change {number} is no longer on record.")

    def run_briefing(self) -> Json:
        written = self._rituals.run("morning")
        if failed := [step for step in written.result.steps if step.status == "failed"]:
            said = " ".join(f"The step {step.id} failed: {step.detail}" for step in failed)
            return self._done(written, said) | {"is_warning": True}
        files = counted(len(written.change.paths), "note")
        return self._done(written, f"The morning ritual ran, and changed {files}.")

    def answer(self, run: str, step: str, answer: dict[str, Any]) -> Json:
        written = self._rituals.answer(run, step, answer)
        return self._done(written, written.result.text)

    def skip(self, run: str, step: str) -> Json:
        written = self._rituals.skip(run, step, "skipped by hand")
        return self._done(written, written.result.text)

    def confirm(self, item: str, accept: bool) -> Json:
        summary = f"confirm {'accept' if accept else 'reject'}"
        written = self._workspace.write(
            summary, lambda draft: settle(draft, [item], accept=accept), checked=True
        )
        return self._done(written, written.result)

    def file_passage(self, passage: str, operations: list[Json]) -> Json:
        written = self._filing.file(passage, operations)
        # The page has a button for taking a line back, and so needs no command for it.
        return self._done(written, worded(written.result, {Hint.TAKE_BACK: ""}))

    def take_back(self, change: str) -> Json:
        written = self._filing.take_back([change])
        return self._done(written, written.result)

    def forget_hidden(self, seen: list[str], own_notes: bool) -> Json:
        if hidden_fingerprints(self._workspace.snapshot()) != seen:
            message = "What is hidden has changed since it was shown. Nothing was written."
            raise RefusedError("edit-conflict", message)
        written = self._filing.forget("", own_notes=own_notes)
        return self._done(written, "\n".join(["Forgotten.", *written.result.notes]))

    def show_hidden_again(self) -> Json:
        written = self._filing.show_hidden_again()
        return self._done(written, written.result)

    def save_canvas(self) -> Json:
        written = self._workspace.write("export map", save_canvas)
        return self._done(written, f"The map is in [[{written.result}]].")

    def distill(self, seen: str) -> Json:
        def plan(draft: Draft) -> None:
            distill(draft)
            if fingerprint(draft.change("")) != seen:
                raise RefusedError(
                    "edit-conflict",
                    "The notes have changed since this diff was made. Nothing was written. "
                    "Read the new diff, then apply that.",
                )

        written = self._workspace.write("distill", plan)
        return self._done(
            written, f"Distilled: {counted(len(written.change.paths), 'note')} changed."
        )

    def undo(self, number: int) -> Json:
        written = self._workspace.undo(number=number)
        return self._done(written, f"Took back change {number}.")

    def _done(self, written: WriteResult[Any], said: str) -> Json:
        snapshot = self._workspace.snapshot()
        lines = [spans(snapshot, line) for line in said.splitlines() if line.strip()]
        return {"said": lines, "change": written.number}
