"""One distillation, from the evidence to the report."""

from collections.abc import Sequence
from datetime import date, timedelta

from contextos_vault.distill.evidence import Evidence, gather_evidence
from contextos_vault.distill.items import Item, ItemKind
from contextos_vault.distill.ledger import Ledger
from contextos_vault.distill.outcome import Outcome
from contextos_vault.distill.owners import distill_domain, distill_project
from contextos_vault.distill.quoting import list_task
from contextos_vault.distill.report import Report, Unrouted
from contextos_vault.distill.weekly import write_reports
from contextos_vault.edits.draft import Draft
from contextos_vault.errors import RefusedError
from contextos_vault.notes.dates import monday_of
from contextos_vault.vault.domains import Domain, Owner
from contextos_vault.vault.health import why_no_context
from contextos_vault.vault.journals import WEEK, last_closed_week
from contextos_vault.vault.layout import TASKS
from contextos_vault.vault.routing import Router
from contextos_vault.vault.task_list import overdue_tasks
from contextos_vault.vault.tokens import note_tokens

_DAY = timedelta(days=1)


def distill(draft: Draft, only: Sequence[Domain] = ()) -> Report:
    """Distil the given domains, or every domain and live project."""
    return _Run(draft, only).run()


class _Run:
    def __init__(self, draft: Draft, only: Sequence[Domain]) -> None:
        self._draft = draft
        self._start = draft.snapshot
        self._router = Router(self._start)
        self._closed = last_closed_week(self._start)
        live = [
            p for p in self._router.projects if p.is_live and not self._start.is_private(p.home)
        ]
        self._owners: list[Owner] = list(only) or [*self._router.domains, *live]
        self._report = Report(
            self._start.today, self._start.resolver.link_to, is_partial=bool(only)
        )

    def run(self) -> Report:
        report = self._report
        if not self._router.domains:
            report.notes.append("This vault has no domains to distil. `vault init` adds them.")
            return report
        outcomes = {owner: Outcome(owner.name) for owner in self._owners}
        ledgers = {o: ledger for o in self._owners if (ledger := self._ledger_of(o, outcomes[o]))}
        first = min((ledger.since for ledger in ledgers.values()), default=self._start.today)
        strays = None if report.is_partial else self._stray_ledger(first)
        since = min(first, strays.since) if strays else first
        evidence = gather_evidence(self._start, self._router, since)
        report.notes += evidence.skipped
        for owner, outcome in outcomes.items():
            (report.domains if isinstance(owner, Domain) else report.projects).append(outcome)
            if owner in ledgers:
                self._distill_one(owner, ledgers[owner], evidence, outcome)
        if strays:
            self._take_strays(strays, evidence)
        write_reports(self._draft, report, self._closed, since)
        return report

    def _ledger_of(self, owner: Owner, outcome: Outcome) -> Ledger | None:
        kind = "domain" if isinstance(owner, Domain) else "project"
        try:
            ledger = Ledger(self._draft, f"{kind}-{owner.name}", self._first_day(owner))
        except RefusedError as error:
            _skip(outcome, str(error))
            return None
        # Saved even when the rest fails: closing the week would otherwise move the window.
        ledger.save()
        outcome.since = ledger.since
        return ledger

    def _first_day(self, owner: Owner) -> date:
        home = self._start.note(owner.home)
        updated = home.properties.date("updated") if home else None
        if self._closed:
            return min(self._closed + WEEK, self._start.today, (updated or date.max - _DAY) + _DAY)
        # With no closed week to go by, the day of `updated` counts: a new vault's first day.
        return min(updated, self._start.today) if updated else date(1970, 1, 1)

    def _stray_ledger(self, first: date) -> Ledger | None:
        since = min(self._closed + WEEK, self._start.today) if self._closed else first
        try:
            return Ledger(self._draft, "unrouted", since)
        except RefusedError as error:
            self._report.notes.append(f"What fits no domain is not listed: {error}.")
            return None

    def _distill_one(
        self, owner: Owner, ledger: Ledger, evidence: Evidence, outcome: Outcome
    ) -> None:
        draft = self._draft
        if isinstance(owner, Domain) and (reason := why_no_context(self._start, owner)):
            _skip(outcome, reason)
            return
        paths = (owner.home, *([owner.log] if isinstance(owner, Domain) else []))
        before = [draft.snapshot.note(path) for path in paths]
        outcome.tokens_before = note_tokens(draft.open(owner.home))
        try:
            with draft.all_or_nothing():
                items = ledger.take([item for item, owners in evidence.items if owner in owners])
                if isinstance(owner, Domain):
                    distill_domain(draft, owner, items, outcome)
                else:
                    distill_project(draft, owner, items, outcome)
                ledger.save()
        except RefusedError as error:
            _skip(outcome, str(error))
        outcome.changed = before != [draft.snapshot.note(path) for path in paths]
        outcome.tokens_after = note_tokens(draft.open(owner.home))
        limit = self._start.settings.context_limit
        if isinstance(owner, Domain) and outcome.tokens_after > limit:
            outcome.notes.append(f"Still over its limit of {limit:,} tokens. Shorten it by hand.")
        outcome.overdue = self._overdue(owner)

    def _overdue(self, owner: Owner) -> list[str]:
        snapshot = self._draft.snapshot
        note = snapshot.note(TASKS)
        return [
            f"{task.title} (due {task.due})"
            for task in overdue_tasks(snapshot)
            if note and owner in self._router.route(note, [task.line])
        ]

    def _take_strays(self, ledger: Ledger, evidence: Evidence) -> None:
        """List what fits no domain. None takes it, so a tag added later still routes it."""
        kept = {
            *self._owners,
            *(p for p in self._router.projects if self._start.is_private(p.home)),
        }
        strays = [
            item
            for item, owners in evidence.items
            if not owners & kept and item.kind is not ItemKind.VALUE and item.day >= ledger.since
        ]
        fresh = ledger.take(strays)
        actions = [item for item in fresh if item.kind is ItemKind.ACTION and not item.imported]
        try:
            with self._draft.all_or_nothing():
                self._report.stray_tasks = sum(list_task(self._draft, i, None) for i in actions)
                ledger.save()
        except RefusedError as error:
            self._report.notes.append(f"Actions that fit no domain were not added: {error}.")
        new = {(item.note.path, number) for item in fresh for number in item.lines}
        for item in (item for item in strays if item.kind is not ItemKind.ACTION or item.imported):
            is_new = any((item.note.path, number) in new for number in item.lines)
            if is_new or item.day >= monday_of(self._start.today):
                self._report.unrouted.append(self._unrouted(item, is_new))

    def _unrouted(self, item: Item, is_new: bool) -> Unrouted:
        return Unrouted.of(item, self._router.suggest(item.note, item.lines), is_new=is_new)


def _skip(outcome: Outcome, reason: str) -> None:
    outcome.skipped, outcome.deeds, outcome.unreviewed = True, [], 0
    outcome.notes = [f"Not distilled: {reason.rstrip('.')}."]
