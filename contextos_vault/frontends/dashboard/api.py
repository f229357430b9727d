"""Connect the dashboard's page to the library."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

from contextos_vault.editing.conflicts import settle_copy
from contextos_vault.editing.distill.run import distill
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.fixes import apply_fixes
from contextos_vault.editing.private_marks import (
    mark_private,
    markable_paths,
    remove_private_entry,
    unmark_note,
)
from contextos_vault.editing.remedies import (
    changed_meanwhile,
    close_listed_task,
    fix_finding,
    mark_reviewed,
)
from contextos_vault.editing.seals import accept_rewrites
from contextos_vault.editing.service import Edits, Plan
from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.errors import InputError, RefusedError
from contextos_vault.frontends.dashboard import settings
from contextos_vault.frontends.dashboard.canvas import COLOURS, save_canvas
from contextos_vault.frontends.dashboard.changes import (
    change_digest,
    diff_view,
    history_view,
    pending_view,
)
from contextos_vault.frontends.dashboard.comparison import RepoViews, compare_with_top_k
from contextos_vault.frontends.dashboard.forms import FormsApi
from contextos_vault.frontends.dashboard.health import conflict_view, health_view
from contextos_vault.frontends.dashboard.inline_text import Json, line_rows, spans, split_lines
from contextos_vault.frontends.dashboard.metro import metro_map
from contextos_vault.frontends.dashboard.titles import ritual_title
from contextos_vault.frontends.dashboard.today import hidden_view, today_view, unread_view
from contextos_vault.frontends.dashboard.wording import for_page
from contextos_vault.hints import join_messages
from contextos_vault.markdown.text import counted
from contextos_vault.rituals.filing.operation import Answerer
from contextos_vault.rituals.filing.service import FilingService
from contextos_vault.rituals.service import RitualService
from contextos_vault.search.index.background import BackgroundIndexer
from contextos_vault.search.index.search_index import build_index
from contextos_vault.setup.first_run import add_what_is_missing
from contextos_vault.setup.upgrade import upgrade
from contextos_vault.sources.service import SourceService
from contextos_vault.storage.change import Change
from contextos_vault.storage.file_events import listening
from contextos_vault.vault.content.domains import domains, public_domains
from contextos_vault.vault.content.hidden import hidden_fingerprints


class DashboardApi:
    """Answers the page: one method for each thing that it can ask for or do.

    Each call sees the notes as they are at that moment. One thread at a time may call it. A method
    that writes returns its message and the number of its change, which `undo` takes.
    """

    def __init__(self, workspace: Workspace, repo: str | None = None) -> None:
        """Serve a vault. `repo` is a folder to show beside the linked repositories."""
        self._workspace = workspace
        self._repos = RepoViews(workspace, repo)
        self._journal = workspace.store.journal
        self._edits = Edits(partial(workspace.write, checked=True, by_owner=True))
        self._rituals = RitualService(workspace.snapshot, workspace.write, Answerer.PERSON)
        self._filing = FilingService(workspace)
        write_checked = partial(workspace.write, checked=True)
        self._sources = SourceService(workspace.snapshot, write_checked, dry_run=False)
        self.forms = FormsApi(workspace)

    @contextmanager
    def following(self) -> Iterator[Callable[[], int]]:
        """Follow file events and keep the index current. Yield a function that counts the changes.

        An edit in a repository that was shown counts too. Any thread may call that function.
        """
        with listening(self._workspace.root) as events, BackgroundIndexer(self._workspace.root):
            changes = 0

            def version() -> int:
                nonlocal changes
                if events.drain() or self._repos.have_changed():
                    changes += 1
                return changes

            yield version

    def notices(self) -> list[str]:
        """Return and clear the notices for the user, such as of a recovery after a crash."""
        notices = self._workspace.store.notices
        self._workspace.store.notices = []
        return list(map(for_page, notices))

    def about(self) -> Json:
        """Return the vault's name, folder and repositories, even if its settings are broken."""
        root = self._workspace.root
        return {"name": root.name, "root": root.as_posix(), "repos": self._repos.names()}

    def today(self) -> Json:
        """Return the Today view."""
        snapshot = self._workspace.snapshot()
        return today_view(snapshot) | {"unread": unread_view(snapshot, self._filing)}

    def next_passage(self, put_off: list[str], backlog: bool) -> Json | None:
        """Return the next passage to file whose id is not in `put_off`, or None."""
        return self._filing.next_passage(put_off, backlog=backlog)

    def question(self, run: str, step: str) -> Json:
        """Return a waiting step's question, with the schema of its answer."""
        for question in self._rituals.status(run, step).pending:
            if question.step == step:
                return asdict(question)
        raise RefusedError("not-waiting", f"{step} no longer waits for an answer.")

    def health(self) -> Json:
        """Return the Health view."""
        return health_view(self._workspace.snapshot(), self._journal)

    def context(self, query: str = "", budget: int | None = None) -> Json:
        """Return the Context view for a question about the vault."""
        snapshot = self._workspace.snapshot()
        names = [domain.name for domain in public_domains(snapshot)]
        return compare_with_top_k(snapshot, query, budget) | {"domains": names}

    def map(self) -> Json:
        """Return the Map view of the vault."""
        snapshot = self._workspace.snapshot()
        return metro_map(snapshot) | {"colours": COLOURS, "is_set_up": snapshot.layout.is_contextos}

    def code_context(self, repo: str, query: str, file: str, budget: int | None = None) -> Json:
        """Return the Context view for a task in a repository."""
        return self._repos.compare_with_top_k(repo, query, file, budget)

    def code_map(self, repo: str, folder: str | None = None) -> Json:
        """Return the Map view of a repository, or of one of its folders."""
        return self._repos.module_map(repo, folder or "") | {"colours": COLOURS}

    def pending(self) -> Json:
        """Return what distillation would change now. Nothing is written."""
        snapshot = self._workspace.snapshot()
        if not domains(snapshot):
            return {"has_domains": False, "files": [], "is_set_up": snapshot.layout.is_contextos}
        planned = self._workspace.write("distill", distill, dry_run=True)
        return pending_view(snapshot, planned.result, planned.change)

    def history(self) -> Json:
        """Return the changes that are on record on this computer, newest first."""
        self._workspace.store.recover()
        return {"changes": list(history_view(self._workspace.snapshot(), self._journal.done()))}

    def change(self, number: int) -> Json:
        """Return the diff of a past change."""
        snapshot = self._workspace.snapshot()
        for record in self._journal.done():
            if record.number == number:
                return diff_view(snapshot, Change("", tuple(self._journal.files_of(record))))
        raise InputError("unknown-id", f"Change {number} is no longer on record.")

    def settings(self) -> Json:
        """Return the Settings view."""
        snapshot = self._workspace.snapshot()
        hidden = hidden_view(snapshot, self._filing)
        return settings.settings_view(self._workspace, snapshot) | {"hidden": hidden}

    def log_edits(self, domain: str) -> Json:
        """Return what accepting the edits to a domain's log would accept."""
        return settings.log_edits_view(self._workspace.snapshot(), domain)

    def upgrade_preview(self) -> Json:
        """Return what an upgrade would change. Nothing is written."""
        return settings.upgrade_view(self._workspace)

    def exports(self, folder: str) -> Json:
        """Return the possible exports in a folder of this computer, or in the usual places."""
        return settings.exports_view(folder)

    def source_preview(self, place: str, options: Json) -> Json:
        """Read a source on trial, and return the result. Nothing is written."""
        chosen = settings.read_options(options)
        return settings.source_preview(self._workspace, settings.typed_place(place), chosen)

    def markable(self) -> list[str]:
        """Return the folders and notes that can be marked as private."""
        return markable_paths(self._workspace.snapshot())

    def private_preview(self, path: str) -> Json:
        """Return the files that would become private with this one. Nothing is written."""
        paths = mark_private(Draft(self._workspace.snapshot(), by_owner=True), path)
        return {"count": len(paths), "paths": paths[: settings.MAX_LISTED]}

    def run_briefing(self) -> Json:
        """Run the morning ritual, whose output is already on the page."""
        return self.run_ritual("morning", "") | {"output": []}

    def run_ritual(self, name: str, text: str) -> Json:
        """Run a ritual on a text, which may be empty. The reply is a warning if a step failed."""
        written = self._rituals.run(name, text)
        result = written.result
        title = ritual_title(result.ritual)
        failed = [step for step in result.steps if step.status == "failed"]
        if failed:
            message = " ".join(
                f"A step of “{title}” failed: {for_page(step.detail)}" for step in failed
            )
        else:
            message = f"“{title}” ran, and changed {counted(len(written.change.paths), 'note')}."
        if result.pending:
            message += " What it asks of you is under Today."
        # The first line is the ritual's name and day.
        lines = [line for line in split_lines(result.text) if not line.startswith("# ")]
        output = line_rows(self._workspace.snapshot(), lines)
        shown = {"is_warning": bool(failed), "title": title, "output": output}
        return self._reply(written, message) | shown

    def close_task(self, line: int, text: str, is_done: bool) -> Json:
        """Tick or cancel a task that the Today view listed."""
        plan = partial(close_listed_task, line=line, text=text, is_done=is_done)
        return self._edit("task done" if is_done else "task cancel", plan)

    def fix(self, rule: str, path: str, line: int) -> Json:
        """Make the safe fix for one finding."""
        return self._edit("validate --fix", partial(fix_finding, rule=rule, path=path, line=line))

    def fix_all(self) -> Json:
        """Make every safe fix."""
        plan = partial(apply_fixes, paths=())
        written = self._workspace.write("validate --fix", plan, by_owner=True)
        return self._reply(written, f"Fixed {counted(len(written.result[1]), 'finding')}.")

    def conflict(self, path: str) -> Json:
        """Return what a sync tool's conflict copy holds that its original lacks."""
        return conflict_view(self._workspace.snapshot(), path)

    def settle_copy(self, path: str, keep: list[int] | None, seen: str) -> Json:
        """Add the lines `keep` of a copy to its original, or all for None, and archive the copy.

        `seen` comes from `conflict`, so that no line is archived that the page did not offer.
        """

        def plan(draft: Draft) -> str:
            if conflict_view(draft.snapshot, path)["seen"] != seen:
                raise changed_meanwhile(path)
            return settle_copy(draft, path, keep)

        return self._edit("settled a conflict copy", plan)

    def mark_reviewed(self, path: str) -> Json:
        """Record that a stale note still holds."""
        return self._edit("marked as reviewed", partial(mark_reviewed, path=path))

    def seal(self, domain: str, seen: str | None = None) -> Json:
        """Accept the edits to a domain's log, if they are still those that `log_edits` showed."""

        def plan(draft: Draft) -> str:
            if seen and settings.log_edits_view(draft.snapshot, domain)["seen"] != seen:
                raise changed_meanwhile("The log")
            return accept_rewrites(draft, [domain])

        return self._edit("seal", plan)

    def ship(self, project: str) -> Json:
        """Mark a project as shipped, and move it to the completed ones."""
        written = self._edits.ship(project)
        return self._reply(written, written.result)

    def set_up(self, domain: str) -> Json:
        """Set the folder up, or add what the vault lacks, with a domain if one is named."""
        plan = partial(add_what_is_missing, domain=domain)
        written = self._workspace.write("init", plan, by_owner=True)
        added = f"Added {counted(len(written.change.paths), 'file')}."
        return self._reply(written, join_messages("\n", [added, *written.result]))

    def new_domain(self, name: str) -> Json:
        """Create a domain."""
        written = self._edits.new_domain(name)
        return self._reply(written, written.result)

    def new_project(self, name: str, domain: str) -> Json:
        """Create a project, in a domain if one is named."""
        written = self._edits.new_project(name, [domain] if domain else [])
        return self._reply(written, written.result)

    def add_source(self, place: str, options: Json | None = None) -> Json:
        """Add an export's path or a calendar's address as a source."""
        chosen = settings.read_options(options)
        return self._plain_reply(self._sources.add(settings.typed_place(place), None, chosen))

    def remove_source(self, name: str) -> Json:
        """Stop reading a source."""
        return self._plain_reply(self._sources.remove(name))

    def mark_private(self, path: str) -> Json:
        """Make a note or a folder private. No validation error may stand in the way of that."""
        plan = partial(mark_private, path=path)
        written = self._workspace.write("marked as private", plan, by_owner=True)
        return self._plain_reply(written, f"{path} is private.")

    def unmark_private(self, path: str, is_entry: bool) -> Json:
        """Take off a note's private mark, or an entry of the `private` setting."""
        unmark = remove_private_entry if is_entry else unmark_note
        summary = "took off a private mark"
        return self._plain_reply(
            self._workspace.write(summary, lambda draft: unmark(draft, path), by_owner=True)
        )

    def upgrade(self, take: list[str] | None = None, keep: list[str] | None = None) -> Json:
        """Upgrade the templates and rituals, with the owner's choices for the files that differ."""
        plan = partial(upgrade, take=take or (), keep=keep or ())
        written = self._workspace.write(
            "upgrade", plan, checked=True, by_owner=True, always_undoable=bool(keep)
        )
        files = counted(len(written.change.paths), "file")
        output = line_rows(self._workspace.snapshot(), written.result.lines)
        shown = {"title": "Upgrade", "output": output}
        return self._reply(written, f"The upgrade changed {files}.") | shown

    def build_index(self) -> Json:
        """Build the search index, and download its models if need be."""
        report = build_index(self._workspace.snapshot())
        message = f"The index has {counted(report.passages, 'passage')}."
        unchanged = WriteResult(None, Change(""))
        return self._reply(unchanged, join_messages("\n", [message, *report.notices]))

    def answer(self, run: str, step: str, answer: dict[str, Any]) -> Json:
        """Apply the user's answer to a waiting step."""
        written = self._rituals.answer(run, step, answer)
        return self._reply(written, written.result.text)

    def skip(self, run: str, step: str) -> Json:
        """Give up a step that waits or failed."""
        written = self._rituals.skip(run, step, "skipped by hand")
        return self._reply(written, "Skipped.")

    def confirm(self, item: str, accept: bool) -> Json:
        """Accept or reject the `[confirm]` line whose id is `item`."""
        written = self._edits.confirm([item], accept=accept)
        return self._reply(written, written.result)

    def file_passage(self, passage: str, operations: list[Json]) -> Json:
        """Apply filing operations for the passage with that id, which then counts as read."""
        written = self._filing.file(passage, operations)
        return self._reply(written, written.result)

    def take_back(self, change: str) -> Json:
        """Take back one line that filing changed, given its id."""
        written = self._filing.take_back([change])
        return self._reply(written, written.result)

    def forget_hidden(self, seen: list[str], own_notes: bool) -> Json:
        """Forget for good what an assistant hid, if that is still the fingerprints in `seen`."""
        if hidden_fingerprints(self._workspace.snapshot()) != seen:
            message = "What is hidden has changed since it was shown. Nothing was written."
            raise RefusedError("edit-conflict", message)
        written = self._filing.forget("", own_notes=own_notes)
        return self._reply(written, "\n".join(["Forgotten.", *written.result.notes]))

    def show_hidden_again(self) -> Json:
        """Bring back what an assistant hid."""
        written = self._filing.show_hidden_again()
        return self._reply(written, written.result)

    def save_canvas(self) -> Json:
        """Write the map into the vault as an Obsidian canvas."""
        written = self._workspace.write("export map", save_canvas)
        return self._reply(written, f"The map is in [[{written.result}]].")

    def distill(self, seen: str) -> Json:
        """Distil, but only if that makes the very change whose digest `pending` gave as `seen`."""

        def plan(draft: Draft) -> None:
            distill(draft)
            if change_digest(draft.change("")) != seen:
                raise RefusedError(
                    "edit-conflict",
                    "The notes have changed since this diff was made. Nothing was written. "
                    "Read the new diff, then apply that.",
                )

        written = self._workspace.write("distill", plan)
        files = counted(len(written.change.paths), "note")
        return self._reply(written, f"Distilled: {files} changed.")

    def undo(self, number: int) -> Json:
        """Take back the change with that number."""
        written = self._workspace.undo(number=number)
        return self._reply(written, f"Took back change {number}.")

    def _edit(self, summary: str, plan: Plan) -> Json:
        written = self._workspace.write(summary, plan, checked=True, by_owner=True)
        return self._reply(written, written.result)

    def _plain_reply(self, written: WriteResult[Any], message: str = "") -> Json:
        lines = settings.plain_lines(self._workspace.snapshot(), message or written.result)
        return {"said": [[{"text": line}] for line in lines], "change": written.number}

    def _reply(self, written: WriteResult[Any], message: str) -> Json:
        snapshot = self._workspace.snapshot()
        lines = [spans(snapshot, line) for line in split_lines(message)]
        return {"said": lines, "change": written.number}
