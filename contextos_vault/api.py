"""`Vault`, the one door to the library. A method imports what it needs, so commands start fast."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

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
    from contextos_vault.rituals.seed import SeedReport
    from contextos_vault.rituals.service import RitualService
    from contextos_vault.search.context.evaluate import Evaluation
    from contextos_vault.search.context.results import Context
    from contextos_vault.search.context.search import SearchResults
    from contextos_vault.search.index.search_index import IndexReport, Progress
    from contextos_vault.setup.init import InitAnswers
    from contextos_vault.setup.service import Setup
    from contextos_vault.setup.upgrade import UpgradeReport
    from contextos_vault.sources.service import Sources
    from contextos_vault.storage.change import Change
    from contextos_vault.storage.journal import ChangeRecord
    from contextos_vault.vault.content.confirms import Unconfirmed
    from contextos_vault.vault.content.fact_history import FactValue
    from contextos_vault.vault.content.status import Status
    from contextos_vault.vault.validation.check import Finding
    from contextos_vault.vault.validation.validate import Validation

PathLike = str | os.PathLike[str]


class Vault:
    """A vault on disk. Each call sees the notes as they are at that moment.

    `open`, `context`, `search` and `add` are stable. The other methods serve the command line
    and may change.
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
        """Open `path`, else `$CONTEXTOS_VAULT`, else the vault around the working folder."""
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
    ) -> Context:
        """The text to give a model for `query`, or for `domains`; with neither, the map."""
        from contextos_vault.search.context.build import build_context
        from contextos_vault.search.context.filters import filters_for
        from contextos_vault.search.context.retrieve import Strategy

        snapshot = self._snapshot()
        filters = filters_for(snapshot, domains, folder, tag, since, until)
        return build_context(
            snapshot, query or "", filters, budget, as_date(as_of), Strategy(fusion=fusion)
        )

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
        from contextos_vault.search.context.filters import filters_for
        from contextos_vault.search.context.retrieve import Strategy
        from contextos_vault.search.context.search import search

        snapshot = self._snapshot()
        filters = filters_for(snapshot, domains, folder, tag, since, until)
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
    ) -> str:
        """Keep `text`, which may be Markdown, as a note of its own. Returns its path."""
        from contextos_vault.editing.create import add_item

        day, names = as_date(date), [tags] if isinstance(tags, str) else tags or ()
        plan = partial(
            add_item,
            text=text,
            title=title,
            folder=folder,
            day=day,
            domain=domain,
            tags=names,
            pinned=pinned,
        )
        return self._write("add", plan, checked=True).result

    def index(self, progress: Progress | None = None) -> IndexReport:
        from contextos_vault.search.index.search_index import build_index

        return build_index(self._snapshot(), progress)

    def evaluate(self, questions: PathLike, budget: int | None = None) -> Evaluation:
        from contextos_vault.search.context.evaluate import evaluate, read_questions

        return evaluate(self._snapshot(), read_questions(Path(questions)), budget)

    @classmethod
    def at(cls, path: PathLike, today: date | str | None = None) -> Vault:
        """A place for `init`, which need not exist yet."""
        root = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        if root.exists() and not root.is_dir():
            raise InputError("no-vault", f"{path} is a file. Give `init` a folder.")
        require_outermost(root)
        return cls(root, today)

    @property
    def notices(self) -> list[str]:
        """What the caller should pass on, such as a crash recovery made on the way."""
        return self._store.notices

    def is_set_up(self) -> bool:
        snapshot = self._snapshot()
        return snapshot.exists(snapshot.layout.settings)

    def init(
        self, answers: InitAnswers, *, example: bool = False, dry_run: bool = False
    ) -> WriteResult[list[str]]:
        from contextos_vault.editing.seals import record_seals
        from contextos_vault.setup.example import add_example
        from contextos_vault.setup.init import scaffold

        def plan(draft: Draft) -> list[str]:
            if example:
                add_example(draft, answers)
            notices = scaffold(draft, answers)
            record_seals(draft)
            return notices

        return self._write("init", plan, dry_run)

    def validate(self, paths: Sequence[str] = ()) -> Validation:
        from contextos_vault.vault.validation.validate import validate

        return validate(self._snapshot(), paths)

    def fix(
        self, paths: Sequence[str] = (), *, dry_run: bool = False
    ) -> WriteResult[tuple[Validation, list[Finding]]]:
        from contextos_vault.editing.fixes import fix

        return self._write("validate --fix", lambda draft: fix(draft, paths), dry_run)

    def why(self, domain: str, key: str) -> list[FactValue]:
        from contextos_vault.vault.content.domains import domain_named
        from contextos_vault.vault.content.fact_history import FactHistory

        snapshot = self._snapshot()
        return FactHistory(snapshot, domain_named(snapshot, domain)).of(key)

    def tasks(self) -> list[Task]:
        from contextos_vault.vault.content.tasks import open_tasks, why_no_tasks

        snapshot = self._snapshot()
        if reason := why_no_tasks(snapshot):
            raise InputError("no-tasks", reason)
        return open_tasks(snapshot)

    def unconfirmed(self) -> list[Unconfirmed]:
        from contextos_vault.vault.content.confirms import unconfirmed

        return unconfirmed(self._snapshot())

    def edits(self, *, dry_run: bool = False) -> Edits:
        from contextos_vault.editing.service import Edits

        return Edits(lambda summary, plan: self._write(summary, plan, dry_run, checked=True))

    def sources(self, *, dry_run: bool = False) -> Sources:
        from contextos_vault.sources.service import Sources

        return Sources(
            self._snapshot,
            lambda summary, plan: self._write(summary, plan, dry_run, checked=True),
            dry_run,
        )

    def setup(self, *, dry_run: bool = False) -> Setup:
        from contextos_vault.setup.service import Setup

        return Setup(self.root, self._snapshot, dry_run)

    def upgrade(self, *, dry_run: bool = False) -> WriteResult[UpgradeReport]:
        from contextos_vault.setup.upgrade import upgrade

        return self._write("upgrade", upgrade, dry_run, checked=True)

    def watch(self, *, stop: Event | None = None, once: bool = False) -> Iterator[Update]:
        from contextos_vault.editing.watch.loop import watch

        return watch(self._store, self._today, stop=stop, once=once)

    def status(self) -> Status:
        from contextos_vault.editing.draft import Draft
        from contextos_vault.rituals.questions import unfinished_runs
        from contextos_vault.vault.content.status import vault_status

        snapshot = self._snapshot()
        return vault_status(snapshot, *unfinished_runs(Draft(snapshot)))

    def distill(
        self, domains: Sequence[str] = (), *, dry_run: bool = False
    ) -> WriteResult[DistillReport]:
        from contextos_vault.editing.distill.run import distill
        from contextos_vault.vault.content.domains import domain_named

        def plan(draft: Draft) -> DistillReport:
            chosen = dict.fromkeys(domain_named(draft.snapshot, name) for name in domains)
            return distill(draft, list(chosen))

        return self._write("distill", plan, dry_run)

    def rituals(self, by: str = "assistant", *, dry_run: bool = False) -> RitualService:
        from contextos_vault.rituals.filing.operation import Answerer
        from contextos_vault.rituals.service import RitualService

        return RitualService(self._snapshot, partial(self._write, dry_run=dry_run), Answerer(by))

    def filing(self, *, dry_run: bool = False) -> FilingService:
        from contextos_vault.rituals.filing.service import FilingService

        return FilingService(self._workspace, dry_run=dry_run)

    def seed(self, *, dry_run: bool = False) -> WriteResult[SeedReport]:
        from contextos_vault.rituals.seed import seed

        return self._write("seed", seed, dry_run, checked=True)

    def diff(self, change: Change) -> str:
        from contextos_vault.editing.draft import shown_diff

        return shown_diff(self._snapshot(), change)

    def undo(
        self, number: int | None = None, *, dry_run: bool = False
    ) -> WriteResult[ChangeRecord]:
        self._store.recover()
        if dry_run:
            return WriteResult(*self._store.plan_undo(number))
        return self._workspace.undo(number=number)

    def history(self) -> list[tuple[ChangeRecord, bool]]:
        return self._workspace.history()

    def board(self, repo: str | None = None) -> DashboardApi:
        from contextos_vault.frontends.dashboard.api import DashboardApi

        return DashboardApi(self._workspace, repo)

    def code(self, repo: str | None = None, project: str | None = None) -> RepoService:
        from contextos_vault.code.opening import open_repo_service

        return open_repo_service(self._workspace, repo, project)

    @staticmethod
    def code_alone(repo: str | None = None, project: str | None = None) -> RepoService:
        """A repository needs no vault."""
        from contextos_vault.code.opening import open_repo_service

        return open_repo_service(None, repo, project)

    def desk(self, *, read_only: bool = False, lasting: bool = False) -> ToolHandlers:
        from contextos_vault.frontends.mcp.handlers import ToolHandlers

        return ToolHandlers(self.root, self._today, read_only=read_only, lasting=lasting)
