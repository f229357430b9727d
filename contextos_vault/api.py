"""Offer the library as one class, `Vault`.

Each method imports what it needs, so that commands start fast.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from contextos_vault.editing.workspace import Workspace, WriteResult
from contextos_vault.errors import InputError
from contextos_vault.markdown.dates import as_date
from contextos_vault.vault.layout import find_vault, require_outermost

if TYPE_CHECKING:
    from threading import Event

    from contextos_vault.code.service import RepoService
    from contextos_vault.editing.distill.report import DistillReport
    from contextos_vault.editing.draft import Draft
    from contextos_vault.editing.service import Edits
    from contextos_vault.editing.watch.loop import Update
    from contextos_vault.frontends.dashboard.api import DashboardApi
    from contextos_vault.frontends.mcp.handlers import ToolHandlers
    from contextos_vault.markdown.tasks import Task
    from contextos_vault.rituals.filing.service import FilingService
    from contextos_vault.rituals.result import RunResult
    from contextos_vault.rituals.seed import SeedReport
    from contextos_vault.rituals.service import RitualService
    from contextos_vault.search.context.evaluate import Evaluation
    from contextos_vault.search.context.results import Context
    from contextos_vault.search.context.search import SearchResults
    from contextos_vault.search.index.search_index import IndexReport, Progress
    from contextos_vault.setup.adopt.apply import Adoption
    from contextos_vault.setup.adopt.proposal import AdoptAnswers, Proposal
    from contextos_vault.setup.init import InitAnswers
    from contextos_vault.setup.service import Setup
    from contextos_vault.setup.upgrade import UpgradeReport
    from contextos_vault.sources.service import SourceService
    from contextos_vault.storage.change import Change
    from contextos_vault.storage.journal import ChangeRecord
    from contextos_vault.vault.content.confirms import Unconfirmed
    from contextos_vault.vault.content.fact_history import FactValue
    from contextos_vault.vault.content.status import VaultStatus
    from contextos_vault.vault.validation.check import Finding
    from contextos_vault.vault.validation.validate import Validation

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class EditResult:
    """Describes what one edit changed, or in a dry run would change."""

    message: str  # one sentence, for a person
    changed: tuple[str, ...]  # paths, relative to the vault
    change_id: int  # for `Vault.undo`; 0 in a dry run, or if nothing changed
    diff: str  # a unified diff, with no private text and no secret


class Vault:
    """Reads and changes a vault on disk. Each call sees the notes as they are at that moment.

    A method that writes makes one transaction, which `undo` can take back. Those that take
    `dry_run` then write nothing. A date may be a `date` or a "YYYY-MM-DD" string. Whatever cannot
    be done raises `VaultError`. docs/scripting.md lists the methods that are meant for scripts.
    """

    def __init__(self, root: PathLike, today: date | str | None = None) -> None:
        self.root = Path(root)
        self._today = as_date(today)
        self._workspace = Workspace(self.root, self._today)
        self._store = self._workspace.store
        self._snapshot = self._workspace.snapshot
        self._write = self._workspace.write

    @classmethod
    def open(cls, path: PathLike | None = None, today: date | str | None = None) -> Vault:
        """Open `path`, else `$CONTEXTOS_VAULT`, else the vault around the working folder.

        `today` makes the vault act as if it were that day.
        """
        return cls(find_vault(path), today)

    def context(
        self,
        query: str | None = None,
        *,
        domains: str | Sequence[str] | None = None,
        budget: int | None = None,
        as_of: date | str | None = None,
        folder: str | None = None,
        tag: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        fusion: Literal["sum", "rrf"] = "sum",
        session: str | None = None,
    ) -> Context:
        """Return the text to give a model for a query or for domains. With neither, list them.

        The text has at most `budget` tokens, by default the vault's `budget` setting. `as_of` gives
        the key facts and the log as they stood on that day. A `session` adds that conversation's
        latest turns, and any older ones that fit the query. The other arguments are those of
        `search`.
        """
        from contextos_vault.search.context.build import build_context
        from contextos_vault.search.context.filters import parse_filters
        from contextos_vault.search.context.retrieve import Strategy

        snapshot = self._snapshot()
        filters = parse_filters(snapshot, domains, folder, tag, since, until)
        day, strategy = as_date(as_of), Strategy(fusion=fusion)
        return build_context(snapshot, query or "", filters, budget, day, strategy, session=session)

    async def acontext(self, query: str | None = None, **options: Any) -> Context:
        """Do what `context` does, on another thread, so that the event loop goes on."""
        from asyncio import to_thread

        return await to_thread(self.context, query, **options)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        domains: str | Sequence[str] | None = None,
        folder: str | None = None,
        tag: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        fusion: Literal["sum", "rrf"] = "sum",
    ) -> SearchResults:
        """Return the `limit` passages that fit a query best.

        `domains`, `folder`, `tag`, `since` and `until` narrow the search. `fusion` says how keyword
        and vector scores are joined, if an embedding model is installed.
        """
        from contextos_vault.search.context.filters import parse_filters
        from contextos_vault.search.context.retrieve import Strategy
        from contextos_vault.search.context.search import search

        snapshot = self._snapshot()
        filters = parse_filters(snapshot, domains, folder, tag, since, until)
        return search(snapshot, query, limit, filters, Strategy(fusion=fusion))

    def add(
        self,
        text: str,
        *,
        title: str = "",
        folder: str = "Items",
        date: date | str | None = None,
        domain: str = "",
        tags: Sequence[str] = (),
        pinned: bool = False,
        importance: float | None = None,
        session: str | None = None,
        role: str | None = None,
    ) -> str:
        """Keep a text, which may be Markdown, as a note of its own, and return its path.

        The same item is added only once. A `pinned` item ranks higher in a search, and so does one
        whose `importance`, from 0 to 1, is above 0.5.

        With a `session`, the text is that conversation's next turn, spoken by `role` or else by
        "user". A turn is added each time, and `undo` does not take it back.
        """
        return self.write_item(
            text,
            title=title,
            folder=folder,
            date=date,
            domain=domain,
            tags=_listed(tags),
            pinned=pinned,
            importance=importance,
            session=session,
            role=role,
        ).result

    async def aadd(self, text: str, **options: Any) -> str:
        """Do what `add` does, on another thread. Cancelling it does not stop the write."""
        from asyncio import to_thread

        return await to_thread(self.add, text, **options)

    def log(self, domain: str, text: str, *, dry_run: bool = False) -> EditResult:
        """Add a line to a domain's log, under today's date."""
        return self._edit_result(self.edits(dry_run=dry_run).log(domain, text))

    def fact(
        self, domain: str, key: str, value: str, *, source: str = "", dry_run: bool = False
    ) -> EditResult:
        """Set one of a domain's key facts. The log keeps the value that it replaces.

        `source` says where the value comes from, such as "[[2026-03-04 Sync]]".
        """
        return self._edit_result(self.edits(dry_run=dry_run).fact(domain, key, value, source))

    def capture(self, text: str, *, dry_run: bool = False) -> EditResult:
        """Put a thought in the inbox, to be sorted later."""
        return self._edit_result(self.edits(dry_run=dry_run).capture(text))

    def add_task(
        self, text: str, *, due: date | str | None = None, domain: str = "", dry_run: bool = False
    ) -> EditResult:
        """Add a task to the task list, with a deadline and a domain's tag if they are given."""
        day = None if due is None else str(as_date(due))
        return self._edit_result(self.edits(dry_run=dry_run).add_task(text, day, domain))

    def finish_task(self, task: str, *, dry_run: bool = False) -> EditResult:
        """Tick the one open task that has these words."""
        return self._edit_result(self.edits(dry_run=dry_run).finish_task(task))

    def move(self, source: str, target: str, *, dry_run: bool = False) -> EditResult:
        """Move or rename a file or folder, and update every link to it."""
        return self._edit_result(self.edits(dry_run=dry_run).move(source, target))

    def validate(self, paths: str | Sequence[str] = ()) -> Validation:
        """Check the whole vault against its rules, or only the given files and folders."""
        from contextos_vault.vault.validation.validate import validate

        return validate(self._snapshot(), _listed(paths))

    def distill(
        self, domains: str | Sequence[str] = (), *, dry_run: bool = False
    ) -> WriteResult[DistillReport]:
        """Move history to the logs, and bring the contexts up to date with the marked lines.

        With `domains`, only those are distilled.
        """
        from contextos_vault.editing.distill.run import distill
        from contextos_vault.vault.content.domains import domain_named

        def plan(draft: Draft) -> DistillReport:
            chosen = dict.fromkeys(domain_named(draft.snapshot, name) for name in _listed(domains))
            return distill(draft, list(chosen))

        return self._write("distill", plan, dry_run)

    def run_ritual(self, name: str, text: str = "", *, date: date | str | None = None) -> RunResult:
        """Run a ritual, by its name or by a phrase that calls it.

        `text` is what it works on, such as a meeting's title, and `date` is the day that it is
        about. Steps that need a reader wait in the result's `pending`, for `answer`.
        """
        return self.rituals().run(name, text, date).result

    def answer(self, run: str, step: str, answer: dict[str, Any]) -> RunResult:
        """Answer a waiting step with a value that fits its `schema`, and return the run's state.

        The answer is trusted as an assistant's is. It is applied whole or refused whole.
        """
        return self.rituals().answer(run, step, answer).result

    def status(self) -> VaultStatus:
        """Return each domain's health, the overdue tasks, and the waiting and missed rituals."""
        from contextos_vault.editing.draft import Draft
        from contextos_vault.rituals.questions import unfinished_runs
        from contextos_vault.vault.content.status import vault_status

        snapshot = self._snapshot()
        return vault_status(snapshot, *unfinished_runs(Draft(snapshot)))

    def history(self) -> list[tuple[ChangeRecord, bool]]:
        """Return this computer's changes, newest first, each with whether it was undone."""
        return self._workspace.history()

    def undo(
        self, number: int | None = None, *, dry_run: bool = False
    ) -> WriteResult[ChangeRecord]:
        """Take back the change with that id, or else the latest one.

        It is refused if that would discard a later edit.
        """
        self._store.recover()
        if dry_run:
            return WriteResult(*self._store.plan_undo(number))
        return self._workspace.undo(number=number)

    def diff(self, change: Change) -> str:
        """Return a result's `change` as a unified diff, with no private text and no secret."""
        from contextos_vault.editing.draft import public_diff

        return public_diff(self._snapshot(), change)

    # The remaining methods serve the command line, and return internal types.

    def write_item(self, text: str, **options: Any) -> WriteResult[str]:
        """Do what `add` does, given all of its options, and return the change with the path."""
        from contextos_vault.editing.items import write_item

        return write_item(self._workspace, text, **options)

    def index(self, progress: Progress | None = None) -> IndexReport:
        """Build the search index now, with its vectors if a model is installed."""
        from contextos_vault.search.index.search_index import build_index

        return build_index(self._snapshot(), progress)

    def evaluate(self, questions: PathLike, budget: int | None = None) -> Evaluation:
        """Measure how much of the evidence in a file of questions each strategy finds."""
        from contextos_vault.search.context.evaluate import evaluate, read_questions

        return evaluate(self._snapshot(), read_questions(Path(questions)), budget)

    @classmethod
    def at(cls, path: PathLike, today: date | str | None = None) -> Vault:
        """Return a vault for `init`, in a folder that need not exist yet."""
        root = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        if root.exists() and not root.is_dir():
            raise InputError("no-vault", f"{path} is a file. Give `init` a folder.")
        require_outermost(root)
        return cls(root, today)

    @property
    def notices(self) -> list[str]:
        """Return what the caller should pass on, such as a crash recovery made on the way."""
        return self._store.notices

    def is_set_up(self) -> bool:
        """Return whether the vault has a settings file."""
        snapshot = self._snapshot()
        return snapshot.exists(snapshot.layout.settings)

    def init(
        self, answers: InitAnswers, *, example: bool = False, dry_run: bool = False
    ) -> WriteResult[list[str]]:
        """Add whatever a ContextOS vault lacks, and return remarks for the owner."""
        from contextos_vault.editing.seals import record_seals
        from contextos_vault.setup.example import add_example
        from contextos_vault.setup.init import scaffold

        def plan(draft: Draft) -> list[str]:
            if example:
                add_example(draft, answers)
            notices = scaffold(draft, answers)
            record_seals(draft)
            return notices

        return self._write("init", plan, dry_run, by_owner=True)

    def can_adopt(self) -> bool:
        """Return whether the folder has notes, and has not been set up."""
        from contextos_vault.setup.adopt.proposal import can_adopt

        return can_adopt(self._snapshot())

    def propose_adoption(self, answers: AdoptAnswers) -> Proposal:
        """Return the mapping of the owner's folders that `adopt` would store."""
        from contextos_vault.setup.adopt.proposal import propose

        return propose(self._snapshot(), answers)

    def adopt(self, answers: AdoptAnswers, *, dry_run: bool = False) -> WriteResult[Adoption]:
        """Set the toolkit up around the owner's own folders, and change none of their files."""
        from contextos_vault.setup.adopt.apply import adopt

        return self._write("adopt", partial(adopt, answers=answers), dry_run)

    def fix(
        self, paths: Sequence[str] = (), *, dry_run: bool = False
    ) -> WriteResult[tuple[Validation, list[Finding]]]:
        """Make the safe fixes, and return the new validation and the findings that were fixed."""
        from contextos_vault.editing.fixes import apply_fixes

        return self._write(
            "validate --fix", partial(apply_fixes, paths=paths), dry_run, by_owner=True
        )

    def why(self, domain: str, key: str) -> list[FactValue]:
        """Return each value that a key fact has had, oldest first."""
        from contextos_vault.vault.content.domains import domain_named
        from contextos_vault.vault.content.fact_history import VALUES_WITHHELD, FactHistory

        snapshot = self._snapshot()
        history = FactHistory(snapshot, domain_named(snapshot, domain))
        values = history.values_of(key)
        if history.has_withheld_lines:
            self.notices.append(VALUES_WITHHELD)
        return values

    def tasks(self) -> list[Task]:
        """Return the open tasks of the task list."""
        from contextos_vault.vault.content.tasks import open_tasks, why_no_tasks

        snapshot = self._snapshot()
        if reason := why_no_tasks(snapshot):
            raise InputError("no-tasks", reason)
        return open_tasks(snapshot)

    def unconfirmed(self) -> list[Unconfirmed]:
        """Return the lines that are marked `[confirm]`."""
        from contextos_vault.vault.content.confirms import unconfirmed_lines

        return unconfirmed_lines(self._snapshot())

    def edits(self, *, dry_run: bool = False) -> Edits:
        """Return all the edits that the command line offers."""
        from contextos_vault.editing.service import Edits

        return Edits(partial(self._write, dry_run=dry_run, checked=True, by_owner=True))

    def sources(self, *, dry_run: bool = False) -> SourceService:
        """Return the commands for calendars, mail and other exports."""
        from contextos_vault.sources.service import SourceService

        return SourceService(
            self._snapshot,
            lambda summary, plan: self._write(summary, plan, dry_run, checked=True),
            dry_run,
        )

    def setup(self, *, dry_run: bool = False) -> Setup:
        """Return the commands that connect a client and check the setup."""
        from contextos_vault.setup.service import Setup

        return Setup(self.root, self._snapshot, dry_run)

    def upgrade(
        self, *, dry_run: bool = False, take_new: bool = False
    ) -> WriteResult[UpgradeReport]:
        """Bring the template and ritual files up to this version.

        With `take_new`, a file that cannot be merged is archived and replaced.
        """
        from contextos_vault.setup.upgrade import upgrade

        return self._write(
            "upgrade",
            lambda draft: upgrade(draft, take_new=take_new),
            dry_run,
            checked=True,
            by_owner=True,
        )

    def watch(
        self, *, stop: Event | None = None, once: bool = False, report_only: bool = False
    ) -> Iterator[Update]:
        """Check the vault after each save, and yield what changed, until `stop` is set.

        With `report_only`, it writes no seals and no generated notes.
        """
        from contextos_vault.editing.watch.loop import watch

        return watch(self._store, self._today, stop=stop, once=once, report_only=report_only)

    def rituals(self, by: str = "assistant", *, dry_run: bool = False) -> RitualService:
        """Return the commands for rituals. `by` says who will answer their questions."""
        from contextos_vault.rituals.filing.operation import Answerer
        from contextos_vault.rituals.service import RitualService

        return RitualService(self._snapshot, partial(self._write, dry_run=dry_run), Answerer(by))

    def filing(self, *, dry_run: bool = False) -> FilingService:
        """Return the commands for filing and forgetting, as a person gives them."""
        from contextos_vault.rituals.filing.service import FilingService

        return FilingService(self._workspace, dry_run=dry_run)

    def seed(self, *, dry_run: bool = False) -> WriteResult[SeedReport]:
        """Draft first contexts and people from the sources."""
        from contextos_vault.rituals.seed import seed

        return self._write("seed", seed, dry_run, checked=True)

    def code(self, repo: str | None = None, project: str | None = None) -> RepoService:
        """Return the commands for a repository, named by its folder or its project."""
        from contextos_vault.code.opening import open_repo_service

        return open_repo_service(self._workspace, repo, project)

    @staticmethod
    def code_alone(repo: str | None = None, project: str | None = None) -> RepoService:
        """Return the commands for a repository, for use without a vault."""
        from contextos_vault.code.opening import open_repo_service

        return open_repo_service(None, repo, project)

    # The first release had these two, so they remain. They only forward to the front ends.
    def board(self, repo: str | None = None) -> DashboardApi:
        from contextos_vault.frontends.dashboard.api import DashboardApi

        return DashboardApi(self._workspace, repo)

    def desk(self, *, read_only: bool = False, lasting: bool = False) -> ToolHandlers:
        from contextos_vault.frontends.mcp.handlers import ToolHandlers

        return ToolHandlers(self.root, self._today, read_only=read_only, lasting=lasting)

    def _edit_result(self, written: WriteResult[str]) -> EditResult:
        change = written.change
        return EditResult(written.result, tuple(change.paths), written.change_id, self.diff(change))


def _listed(values: str | Sequence[str] | None) -> Sequence[str]:
    """Return a single string as a list of one, so that it is not read letter by letter."""
    return [values] if isinstance(values, str) else values or ()
