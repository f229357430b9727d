"""Run one distillation, from gathering the evidence to writing the report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

from contextos_vault.editing.distill.distiller import distill_owner
from contextos_vault.editing.distill.evidence import Evidence, gather_evidence
from contextos_vault.editing.distill.quoting import task_text
from contextos_vault.editing.distill.recovery import (
    give_up_missing,
    notes_from_elsewhere,
    report_missing,
)
from contextos_vault.editing.distill.report import DistillOutcome, DistillReport, write_reports
from contextos_vault.editing.distill.results import Results
from contextos_vault.editing.distill.skip_cache import UNROUTED, Ledgers
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.tasks import TaskList
from contextos_vault.editing.unread import (
    UsedLines,
    mark_lines_read,
    migrate_review_lists,
    start_read_ledger,
)
from contextos_vault.errors import RefusedError
from contextos_vault.hints import Hint, Message, restore_commands
from contextos_vault.markdown.dates import monday_of
from contextos_vault.vault.content.conflicts import (
    HOW_TO_MERGE,
    conflict_reminders,
    has_merge_conflict,
)
from contextos_vault.vault.content.domains import Domain, DomainOrProject, domains
from contextos_vault.vault.content.items import Item, ItemKind
from contextos_vault.vault.content.journals import WEEK, last_closed_week
from contextos_vault.vault.content.ledger import Ledger
from contextos_vault.vault.content.receipts import Receipt
from contextos_vault.vault.content.routing import Router
from contextos_vault.vault.content.status import why_no_context
from contextos_vault.vault.content.tasks import overdue_tasks
from contextos_vault.vault.content.unread import first_window_day, ledger_of_read_passages
from contextos_vault.vault.forgotten import has_forgotten
from contextos_vault.vault.tokens import note_tokens

_MAX_CONFLICTS = 5  # that a report names


def distill(
    draft: Draft,
    only: Sequence[DomainOrProject] = (),
    *,
    late: bool = False,
    just_said: bool = False,
    ends_the_week: bool = False,
) -> DistillReport:
    """Distil the given domains and projects, or else every domain and live project.

    A `late` run closes the weeks that are over and leaves this one open. With `just_said`, the user
    has only now given all that is new, so it outranks other values of the same day. With
    `ends_the_week`, the report is the week's final one even before its last working day.
    """
    if domains(draft.snapshot):
        start_read_ledger(draft)
        migrate_review_lists(draft)
    last_working_day = max(draft.snapshot.settings.working_days, default=0)
    is_early = not ends_the_week and draft.snapshot.today.weekday() < last_working_day
    report = DistillReport(draft.snapshot, is_partial=bool(only), is_late=late, is_early=is_early)
    return _Distillation(draft, only, report, just_said).run()


class _Distillation:
    """Holds the state of one run. An owner, here, is a domain or a project."""

    def __init__(
        self, draft: Draft, only: Sequence[DomainOrProject], report: DistillReport, just_said: bool
    ) -> None:
        self._draft = draft
        self._just_said = just_said
        self._start = draft.snapshot
        self._router = Router(self._start)
        self._last_closed = last_closed_week(self._start)
        private = [p for p in self._router.projects if self._start.is_private(p.home)]
        live = [p for p in self._router.projects if p.is_live and p not in private]
        # An item that belongs to none of these is unrouted.
        self._known_owners: set[DomainOrProject] = {*self._router.domains, *live, *private}
        self._owners: list[DomainOrProject] = list(only) or [*self._router.domains, *live]
        self._report = report
        self._used_lines: list[UsedLines] = []
        self._receipts: set[Receipt] = set()
        self._read_ledger = ledger_of_read_passages(self._start)
        self._filed_ledger = Ledger(self._start, "filed", self._start.today)

    def run(self) -> DistillReport:
        """Distil each owner in turn, then deal with unrouted actions and write the report."""
        report = self._report
        if not self._router.domains:
            report.notes.append(
                Message("This vault has no domains to distil. ", Hint.INIT, " adds them.")
            )
            return report
        outcomes = {owner: DistillOutcome(owner.name) for owner in self._owners}
        ledgers = {}
        for owner, outcome in outcomes.items():
            if ledger := self._open_ledger(owner, outcome):
                ledgers[owner] = ledger
        earliest = min((ledger.since for ledger in ledgers.values()), default=self._start.today)
        unrouted = Ledger(self._start, "unrouted", earliest)
        since = min(earliest, unrouted.since)
        evidence = self._gather_evidence(ledgers, unrouted, since)
        if self._give_up_lost_results(ledgers, unrouted, evidence):
            evidence = self._gather_evidence(ledgers, unrouted, since)
        report.notes += evidence.skipped
        for owner, outcome in outcomes.items():
            listed = report.domains if isinstance(owner, Domain) else report.projects
            listed.append(outcome)
            if owner in ledgers:
                self._distill_one(owner, ledgers[owner], evidence, unrouted, outcome)
        if not report.is_partial:
            self._add_unrouted_tasks(unrouted, evidence.take_unrouted(self._known_owners, unrouted))
        self._mark_used_lines_read()
        if not report.is_partial:
            report.notes += conflict_reminders(self._start)[:_MAX_CONFLICTS]
            with suppress(RefusedError), self._draft.all_or_nothing():  # a ledger is unreadable
                report.notes += report_missing(self._draft)
        self._report_overdue(outcomes)
        report.snapshot = self._draft.snapshot
        for owner, outcome in outcomes.items():
            report.count_filing(owner, outcome)
        write_reports(self._draft, report, self._last_closed, since)
        return report

    def _gather_evidence(
        self, ledgers: dict[DomainOrProject, Ledger], unrouted: Ledger, since: date
    ) -> Evidence:
        """Gather the evidence for the ledgers that this run will really write to."""
        by_home = {o.home: ledger for o, ledger in ledgers.items() if not self._why_skipped(o)}
        if not self._report.is_partial:
            by_home[UNROUTED] = unrouted
        recent_since = since
        if self._last_closed:
            recent_since = min(self._last_closed + WEEK, monday_of(self._start.today))
        homes = frozenset(owner.home for owner in self._known_owners)
        return gather_evidence(
            self._draft, self._router, Ledgers(by_home, homes, since, recent_since)
        )

    def _give_up_lost_results(
        self, ledgers: dict[DomainOrProject, Ledger], unrouted: Ledger, evidence: Evidence
    ) -> bool:
        """Make new again what a context or the task list lost in a sync. Return whether any did."""
        notes: set[str] = set()
        for owner, ledger in ledgers.items():
            notes |= notes_from_elsewhere(self._start, owner.home, evidence.new_for(owner, ledger))
        if not notes:
            return False
        read = self._read_ledger
        for ledger in (*ledgers.values(), unrouted, read):
            give_up_missing(self._start, ledger, notes)
        with suppress(RefusedError):  # the later write of this ledger reports that
            self._draft.write(read.path, read.text())
        return True

    def _open_ledger(self, owner: DomainOrProject, outcome: DistillOutcome) -> Ledger | None:
        """Return an owner's ledger. If it cannot be written, skip the owner and return None."""
        kind = "domain" if isinstance(owner, Domain) else "project"
        since = first_window_day(self._start, owner, self._last_closed)
        ledger = Ledger(self._start, f"{kind}-{owner.name}", since)
        try:
            # Saved even when the rest fails: closing the week would otherwise move the window.
            self._draft.write(ledger.path, ledger.text())
        except RefusedError as error:
            _mark_skipped(outcome, restore_commands(str(error)))
            return None
        outcome.since = ledger.since
        return ledger

    def _why_skipped(self, owner: DomainOrProject) -> str | None:
        if isinstance(owner, Domain) and (reason := why_no_context(self._start, owner)):
            return reason
        for path in (owner.home, owner.log) if isinstance(owner, Domain) else (owner.home,):
            if has_merge_conflict(self._start, path):
                return f"{path} has a merge conflict. {HOW_TO_MERGE}"
        return None

    def _distill_one(
        self,
        owner: DomainOrProject,
        ledger: Ledger,
        evidence: Evidence,
        unrouted: Ledger,
        outcome: DistillOutcome,
    ) -> None:
        """Apply an owner's new evidence. If an edit is refused, drop all and skip the owner."""
        draft = self._draft
        if reason := self._why_skipped(owner):
            _mark_skipped(outcome, reason)
            outcome.is_private = self._start.is_private(owner.home)
            return
        outcome.tokens_before = note_tokens(draft.open(owner.home))
        try:
            with draft.all_or_nothing():
                items = [
                    replace(item, is_latest=self._just_said)
                    for item in evidence.take_for(owner, ledger)
                    if self._is_news(item) and not _was_listed(unrouted, item)
                ]
                results = Results(draft, ledger, self._read_ledger)
                used_lines = distill_owner(draft, owner, items, outcome, results)
                receipts = results.receipts()
                ledger.add_receipts(receipts)
                draft.write(ledger.path, ledger.text())
            self._receipts |= receipts
            self._used_lines.append(used_lines)
        except RefusedError as error:
            _mark_skipped(outcome, restore_commands(str(error)))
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
        return self._filed_ledger.is_new or bool(
            self._filed_ledger.unknown_lines(item.note, item.day, item.lines)
        )

    def _add_unrouted_tasks(self, ledger: Ledger, items: list[Item]) -> None:
        """Put the open actions that fit no domain on the task list. All else stays unread."""
        draft = self._draft
        tasks = TaskList(draft)
        added = 0
        actions = [i for i in items if _is_users_action(i) and self._is_news(i)]
        results = Results(draft, ledger, self._read_ledger)
        for item in actions:
            if item.task and not tasks.has(item.task, item.day):
                text = task_text(draft.snapshot, item, None)
                tasks.add(text, item.task.status)
                results.add(item, draft.snapshot.layout.tasks, text)
                added += 1
        try:
            with draft.all_or_nothing():
                tasks.save()
                ledger.add_receipts(results.receipts())
                draft.write(ledger.path, ledger.text())
            lines = {(item.note.path, number) for item in actions for number in item.lines}
            self._used_lines.append(UsedLines(draft.snapshot, lines))
            self._report.stray_tasks = added
        except RefusedError as error:
            self._report.notes.append(f"Actions that fit no domain were not added: {error}.")

    def _mark_used_lines_read(self) -> None:
        """Take the used passages out of the unread queue, in one write for the whole run."""
        try:
            mark_lines_read(self._draft, self._used_lines, self._receipts)
        except RefusedError as error:
            self._report.notes.append(f"What was distilled still counts as unread: {error}.")

    def _report_overdue(self, outcomes: dict[DomainOrProject, DistillOutcome]) -> None:
        """List each overdue task under its owners, or in a full run under the report itself."""
        for task in overdue_tasks(self._draft.snapshot):
            text = f"{task.title} (due {task.due})"
            task_list = self._draft.open(self._draft.snapshot.layout.tasks)
            owners = self._router.route(task_list, [task.line]) & outcomes.keys()
            for owner in owners:
                outcomes[owner].overdue.append(text)
            if not owners and not self._report.is_partial:
                self._report.overdue.append(text)


def _mark_skipped(outcome: DistillOutcome, reason: str) -> None:
    outcome.skipped = True
    outcome.changed = False
    outcome.deeds = []
    outcome.notes = [Message("Not distilled: ", reason.rstrip("."), ".")]


def _was_listed(unrouted: Ledger, item: Item) -> bool:
    """Return whether an action reached the task list before it was given a domain."""
    return _is_users_action(item) and not unrouted.unknown_lines(
        item.note, item.day, item.lines[:1]
    )


def _is_users_action(item: Item) -> bool:
    return item.kind is ItemKind.ACTION and not item.imported
