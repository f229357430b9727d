"""One distillation, from the evidence to the report."""

from collections.abc import Sequence
from dataclasses import replace

from contextos_vault.editing.distill.distiller import distill_owner
from contextos_vault.editing.distill.evidence import Evidence, gather_evidence
from contextos_vault.editing.distill.quoting import task_text
from contextos_vault.editing.distill.report import DistillOutcome, DistillReport, write_reports
from contextos_vault.editing.distill.skip_cache import STRAYS, Ledgers
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.tasks import TaskList
from contextos_vault.editing.unread import (
    UsedLines,
    mark_lines_read,
    migrate_review_lists,
    start_read_ledger,
)
from contextos_vault.errors import RefusedError
from contextos_vault.markdown.dates import monday_of
from contextos_vault.vault.content.domains import Domain, DomainOrProject, domains
from contextos_vault.vault.content.items import Item, ItemKind
from contextos_vault.vault.content.journals import WEEK, last_closed_week
from contextos_vault.vault.content.ledger import Ledger
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.status import why_no_context
from contextos_vault.vault.content.tasks import overdue_tasks
from contextos_vault.vault.content.unread import first_day
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.tokens import note_tokens


def distill(
    draft: Draft,
    only: Sequence[DomainOrProject] = (),
    *,
    late: bool = False,
    just_said: bool = False,
    ends_the_week: bool = False,
) -> DistillReport:
    """Distil the given domains and projects, or every domain and live project.

    A `late` run closes the weeks that are over and leaves this one open. With `just_said`, all
    that is new was said this moment, so it outranks other values of the same day.
    """
    if domains(draft.snapshot):
        start_read_ledger(draft)
        migrate_review_lists(draft)
    today, working = draft.snapshot.today, draft.snapshot.settings.working_days
    is_early = not ends_the_week and today.weekday() < max(working, default=0)
    report = DistillReport(draft.snapshot, is_partial=bool(only), is_late=late, is_early=is_early)
    return _Run(draft, only, report, just_said).run()


class _Run:
    def __init__(
        self, draft: Draft, only: Sequence[DomainOrProject], report: DistillReport, just_said: bool
    ) -> None:
        self._draft = draft
        self._just_said = just_said
        self._start = draft.snapshot
        self._router = Router(self._start)
        self._closed = last_closed_week(self._start)
        private = [p for p in self._router.projects if self._start.is_private(p.home)]
        live = [p for p in self._router.projects if p.is_live and p not in private]
        self._claimants: set[DomainOrProject] = {
            *self._router.domains,
            *live,
            *private,
        }  # the rest is stray
        self._owners: list[DomainOrProject] = list(only) or [*self._router.domains, *live]
        self._report = report
        self._used_lines: list[UsedLines] = []
        self._filed = Ledger(self._start, "filed", self._start.today)

    def run(self) -> DistillReport:
        report = self._report
        if not self._router.domains:
            report.notes.append("This vault has no domains to distil. `vault init` adds them.")
            return report
        outcomes = {owner: DistillOutcome(owner.name) for owner in self._owners}
        ledgers = {o: ledger for o in self._owners if (ledger := self._ledger_of(o, outcomes[o]))}
        first = min((ledger.since for ledger in ledgers.values()), default=self._start.today)
        strays = Ledger(self._start, "unrouted", first)
        since = min(first, strays.since)
        opened = min(self._closed + WEEK, monday_of(report.today)) if self._closed else since
        taking = {o.home: ledger for o, ledger in ledgers.items() if not self._why_skipped(o)}
        taking |= {} if report.is_partial else {STRAYS: strays}
        homes = frozenset(owner.home for owner in self._claimants)
        evidence = gather_evidence(self._draft, self._router, Ledgers(taking, homes, since, opened))
        report.notes += evidence.skipped
        for owner, outcome in outcomes.items():
            (report.domains if isinstance(owner, Domain) else report.projects).append(outcome)
            if ledger := ledgers.get(owner):
                self._distill_one(owner, ledger, evidence, strays, outcome)
        if not report.is_partial:
            self._add_stray_tasks(strays, evidence.take_unrouted(self._claimants, strays))
        self._mark_used_lines_read()
        self._name_overdue(outcomes)
        report.snapshot = self._draft.snapshot
        for owner, outcome in outcomes.items():
            report.count_filing(owner, outcome)
        write_reports(self._draft, report, self._closed, since)
        return report

    def _ledger_of(self, owner: DomainOrProject, outcome: DistillOutcome) -> Ledger | None:
        kind = "domain" if isinstance(owner, Domain) else "project"
        since = first_day(self._start, owner, self._closed)
        ledger = Ledger(self._start, f"{kind}-{owner.name}", since)
        try:
            # Saved even when the rest fails: closing the week would otherwise move the window.
            self._draft.write(ledger.path, ledger.text())
        except RefusedError as error:
            _skip(outcome, str(error))
            return None
        outcome.since = ledger.since
        return ledger

    def _why_skipped(self, owner: DomainOrProject) -> str | None:
        return why_no_context(self._start, owner) if isinstance(owner, Domain) else None

    def _distill_one(
        self,
        owner: DomainOrProject,
        ledger: Ledger,
        evidence: Evidence,
        strays: Ledger,
        outcome: DistillOutcome,
    ) -> None:
        draft = self._draft
        if reason := self._why_skipped(owner):
            _skip(outcome, reason)
            outcome.is_private = self._start.is_private(owner.home)
            return

        outcome.tokens_before = note_tokens(draft.open(owner.home))
        try:
            with draft.all_or_nothing():
                taken = evidence.take_for(owner, ledger)
                new = (
                    item for item in taken if self._is_news(item) and not _was_listed(strays, item)
                )
                items = [replace(item, is_latest=self._just_said) for item in new]
                used_lines = distill_owner(draft, owner, items, outcome)
                draft.write(ledger.path, ledger.text())
            self._used_lines.append(used_lines)
        except RefusedError as error:
            _skip(outcome, str(error))

        outcome.tokens_after = note_tokens(draft.open(owner.home))
        limit = self._start.settings.context_limit
        if isinstance(owner, Domain) and outcome.tokens_after > limit:
            outcome.notes.append(
                f"Over its limit of {limit:,} tokens. The end-of-week review asks what to retire."
            )

    def _is_news(self, item: Item) -> bool:
        """Return whether an item is still to be used: no reader filed it, nor is it forgotten."""
        text = "\n".join(item.note.lines[number] for number in item.lines)
        if has_forgotten(text, self._start.settings.never_store):
            return False
        return self._filed.is_new or bool(
            self._filed.unknown_lines(item.note, item.day, item.lines)
        )

    def _add_stray_tasks(self, ledger: Ledger, strays: list[Item]) -> None:
        """Put the open actions that fit no domain on the task list. All else stays unread."""
        draft, tasks, added = self._draft, TaskList(self._draft), 0
        actions = [i for i in strays if _is_action(i) and self._is_news(i)]
        for item in actions:
            if item.task and not tasks.has(item.task, item.day):
                tasks.add(task_text(draft.snapshot, item, None), item.task.status)
                added += 1
        try:
            with draft.all_or_nothing():
                tasks.save()
                draft.write(ledger.path, ledger.text())
            lines = {(item.note.path, number) for item in actions for number in item.lines}
            self._used_lines.append(UsedLines(draft.snapshot, lines))
            self._report.stray_tasks = added
        except RefusedError as error:
            self._report.notes.append(f"Actions that fit no domain were not added: {error}.")

    def _mark_used_lines_read(self) -> None:
        """Take the used passages out of the unread queue, in one write for the whole run."""
        try:
            mark_lines_read(self._draft, self._used_lines)
        except RefusedError as error:
            self._report.notes.append(f"What was distilled still counts as unread: {error}.")

    def _name_overdue(self, outcomes: dict[DomainOrProject, DistillOutcome]) -> None:
        snapshot = self._draft.snapshot
        for task in overdue_tasks(snapshot):
            owners = self._router.route(self._draft.open(TASKS), [task.line]) & outcomes.keys()
            elsewhere = [] if self._report.is_partial else [self._report.overdue]
            for overdue in [outcomes[owner].overdue for owner in owners] or elsewhere:
                overdue.append(f"{task.title} (due {task.due})")


def _skip(outcome: DistillOutcome, reason: str) -> None:
    outcome.skipped = True
    outcome.changed = False
    outcome.deeds = []
    outcome.notes = [f"Not distilled: {reason.rstrip('.')}."]


def _was_listed(strays: Ledger, item: Item) -> bool:
    """Return whether an action reached the task list before it was given a domain."""
    return _is_action(item) and not strays.unknown_lines(item.note, item.day, item.lines[:1])


def _is_action(item: Item) -> bool:
    return item.kind is ItemKind.ACTION and not item.imported
